//! lit's internal shell. Its working directory, environment and limits belong to one test.

mod blame;
mod builtins;
mod capture;
mod diff;
pub(crate) mod external;
pub(crate) mod filters;
mod getopt;
mod glob;
mod inside;
mod job;
mod outline;
mod parse;
mod pipeline;
mod redirect;
mod resolve;
mod transcript;

pub(crate) use blame::Blame;
pub(crate) use diff::{main as diff_main, operands as diff_operands, unified};
pub use outline::spliced;
pub(crate) use outline::{Outline, Placed, outline};
pub use parse::split_words;
pub(crate) use parse::syntax_error;

use crate::process::{self, Environment, Limits};
use crate::script::Command;
use crate::stop::{Expired, Watch};
use crate::text::as_path;
use crate::tools::Tools;
use bstr::{BString, ByteSlice};
use parse::{Line, Word};
use std::io::Read;
use std::path::PathBuf;
use std::rc::Rc;
use transcript::Transcript;

/// The most that `%{readfile:…}` reads; far more than a command line can hold.
const MAX_READFILE: u64 = 16 << 20;

/// What a script runs with.
pub(crate) struct Setup<'a> {
    pub tools: &'a Tools,
    pub watch: Watch<'a>,
    pub cwd: PathBuf,
    pub environment: Environment,
    pub pipefail: bool,
    /// How much is kept of each stream of each command.
    pub output_limit: usize,
    pub has_timeout: bool,
    /// Return the commands' own output, not a transcript.
    pub is_raw: bool,
    pub style: Style,
}

/// What is done so that a failure reads at a glance.
#[derive(Clone, Copy, Default)]
pub(crate) struct Style {
    /// Find the command to blame.
    pub explains: bool,
    /// Have our own FileCheck print a diff.
    pub diffs: bool,
}

#[derive(Default, serde::Serialize, serde::Deserialize)]
#[serde(default)]
pub(crate) struct Finished {
    pub out: BString,
    pub err: BString,
    pub status: i32,
    pub timed_out: bool,
    /// The script could not be run as it is written.
    pub is_unresolved: bool,
    /// The line of the last command that was started.
    pub line: Option<u32>,
    /// The cause of a failure; or of none, a crash that the script let pass.
    #[serde(skip)]
    pub blame: Option<Box<Blame>>,
}

/// What ends a script at once, whatever operator follows.
enum Failure {
    Command(String),
    Unresolved(String),
    Expired,
}

impl From<String> for Failure {
    fn from(message: String) -> Self {
        Failure::Command(message)
    }
}

impl From<&str> for Failure {
    fn from(message: &str) -> Self {
        Failure::Command(message.into())
    }
}

impl From<Expired> for Failure {
    fn from(_: Expired) -> Self {
        Failure::Expired
    }
}

struct Shell<'a> {
    tools: &'a Tools,
    watch: Watch<'a>,
    pipefail: bool,
    output_limit: usize,
    cwd: PathBuf,
    folder_stack: Vec<PathBuf>,
    environment: Rc<Environment>,
    limits: Limits,
    transcript: Transcript,
    style: Style,
    /// On the current line.
    blame: Option<Blame>,
    /// Process groups that may serve later commands, and end with the script.
    survivors: Vec<rustix::process::Pid>,
}

/// Runs `commands` until one fails. None runs unless all are well formed.
pub(crate) fn run(commands: &[Command], setup: Setup) -> Finished {
    let lines: Vec<_> = match commands.iter().map(parse_command).collect() {
        Ok(lines) => lines,
        Err(finished) => return finished,
    };
    let Setup {
        tools,
        watch,
        cwd,
        environment,
        pipefail,
        output_limit,
        has_timeout,
        is_raw,
        style,
    } = setup;
    let mut shell = Shell {
        tools,
        watch,
        pipefail,
        output_limit,
        cwd,
        folder_stack: Vec::new(),
        environment: Rc::new(environment),
        limits: Limits::default(),
        transcript: Transcript {
            out: Vec::with_capacity(1000).into(),
            err: BString::default(),
            is_raw,
            has_timeout,
        },
        style,
        blame: None,
        survivors: Vec::new(),
    };
    let mut finished = Finished::default();
    let mut lacking = None;
    for (command, line) in commands.iter().zip(&lines) {
        finished.line = command.line();
        lacking = line.as_ref().and_then(|line| line.lacking).or(lacking);
        let start = style.explains.then(|| (shell.cwd.clone(), shell.environment.clone()));
        let result = shell.run_line(command, line.as_ref());
        finished.timed_out = matches!(result, Err(Failure::Expired));
        finished.is_unresolved = matches!(result, Err(Failure::Unresolved(_)));
        finished.status = result.unwrap_or(if finished.timed_out { -libc::SIGKILL } else { 127 });
        let blame = shell.blame.take().filter(|blame| blame.is_crash || finished.status != 0);
        if let (Some(mut blame), Some((cwd, environment)), Some(line)) = (blame, start, line) {
            blame.rerun = blame::rerun(
                &cwd,
                &environment,
                &blame::spell_line(line),
                pipefail && blame.is_piped,
            );
            blame
                .output
                .extend(lacking.map(|lacking| hint(lacking) + "\n").unwrap_or_default().bytes());
            finished.blame = Some(Box::new(Blame { line: command.line(), ..blame }));
        } else if finished.status != 0 {
            finished.blame = None;
        }
        if finished.status != 0 {
            if let Some(lacking) = lacking {
                shell.transcript.line(hint(lacking));
            }
            break;
        }
    }
    shell.survivors.into_iter().for_each(process::kill_group);
    Finished { out: shell.transcript.out, err: shell.transcript.err, ..finished }
}

fn label(command: &Command) -> &str {
    command.label.as_deref().unwrap_or("command line")
}

fn hint((syntax, way_out): (&str, &str)) -> String {
    format!("# note: the internal shell has no {syntax}; {way_out}")
}

fn parse_command(command: &Command) -> Result<Option<Line>, Finished> {
    let text = command.text.trim_ascii();
    (!text.is_empty()).then(|| parse::parse(text)).transpose().map_err(|cause| {
        let (label, text) = (label(command), text.as_bstr());
        let mut out = BString::from(format!("# shell parser error on {label}: {text}\n"));
        // lit says no more of an open quote, which the line itself shows.
        if cause != parse::OPEN_QUOTE {
            out.extend(format!("# {cause}\n").bytes());
        }
        Finished {
            out,
            status: 1,
            is_unresolved: true,
            line: command.line(),
            ..Finished::default()
        }
    })
}

impl Shell<'_> {
    fn run_line(&mut self, command: &Command, line: Option<&Line>) -> Result<i32, Failure> {
        // In the line's text, a file's name may still have its quotes.
        let is_plain = !command.text.iter().any(|byte| b"\\'\"".contains(byte));
        let is_one_pipeline = line.is_some_and(|line| line.pipelines.len() == 1);
        self.announce(label(command), command.text.trim_ascii(), is_plain && is_one_pipeline)?;
        let mut status = 0;
        for pipeline in line.iter().flat_map(|line| &line.pipelines) {
            if !matches!((pipeline.after, status == 0), ("&&", false) | ("||", true)) {
                status = self.run_pipeline(&pipeline.commands)?;
            }
        }
        Ok(status)
    }

    fn announce(&mut self, label: &str, text: &[u8], needs_files: bool) -> Result<(), Failure> {
        if text.is_empty() {
            self.transcript.line(format!("# {label} has no command after substitutions"));
            return Ok(());
        }
        self.transcript.line(format!("# {label}"));
        match self.read_files_into(text) {
            Ok(shown) => self.transcript.line(shown),
            Err(Failure::Command(message)) if needs_files => {
                // lit shows a line with a command of this name, which is then the one that fails.
                let mut failed = transcript::Executed::new(self.output_limit);
                failed.status = 127;
                failed.stderr.push(message.as_bytes());
                let words =
                    ["@echo".as_bytes(), text].map(|text| Word { text: text.into(), glob: None });
                self.transcript.command(&words, &failed, false);
                return Err(Failure::Command(message));
            }
            // An earlier command of the line may be the one that writes the file.
            Err(_) => self.transcript.line(text),
        }
        Ok(())
    }

    fn expand(&self, words: &[Word]) -> Result<Vec<BString>, Failure> {
        let mut args = Vec::with_capacity(words.len() + 1);
        for word in words {
            match word.glob {
                Some(_) => args.extend(glob::expand(word, &self.cwd)),
                None => args.push(self.read_files_into(&word.text)?),
            }
        }
        Ok(args)
    }

    /// Expands `%{readfile:NAME}`.
    fn read_files_into(&self, mut text: &[u8]) -> Result<BString, Failure> {
        let mut result = Vec::new();
        while let Some((before, name, after)) = split_file_read(text) {
            let path = self.cwd.join(as_path(name));
            result.extend(before);
            let read = |file: std::fs::File| file.take(MAX_READFILE).read_to_end(&mut result);
            if let Err(error) = crate::files::open(&path).and_then(read) {
                let problem = match error.kind() {
                    std::io::ErrorKind::NotFound => "does not exist",
                    _ => "cannot be read",
                };
                let path = path.display();
                return Err(
                    format!("File specified in readfile substitution {problem}: {path}").into()
                );
            }
            text = after;
        }
        result.extend(text);
        Ok(result.into())
    }
}

/// Splits `before%{readfile:name}after`.
fn split_file_read(text: &[u8]) -> Option<(&[u8], &[u8], &[u8])> {
    let (before, rest) = text.contains(&b'%').then(|| text.split_once_str("%{readfile:"))??;
    let (name, after) = rest.split_once_str("}")?;
    Some((before, name, after))
}
