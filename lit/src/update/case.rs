//! Runs a test as a draft would have it, without touching the real files: the changed ones are
//! copied under their whole paths into a temporary folder, and the commands get the copies' names.

use super::{Draft, Goal, recorder};
use crate::authoring::Call;
use crate::config::Config;
use crate::discovery::Test;
use crate::outcome::PASS;
use crate::script::paths::{Paths, real};
use crate::script::{Command, Script};
use crate::session::Session;
use crate::shell::{self, outline, spliced};
use crate::shtest::{self, Execution};
use crate::temporaries::Refusal;
use crate::text::{as_path, bytes_of, os_error, owned_bytes, shell_quote};
use bstr::{BString, ByteSlice};
use std::path::{Path, PathBuf};
use std::{fs, io};

/// File times come from a coarser clock.
const CLOCK_LAG: std::time::Duration = std::time::Duration::from_millis(5);

/// A test whose checks are to be written or repaired.
pub struct Case<'a> {
    pub(super) test: &'a Test,
    pub(super) session: &'a Session,
    config: &'a Config,
    source: Vec<u8>,
    paths: Paths,
    start: std::time::SystemTime,
}

impl<'a> Case<'a> {
    pub(super) fn new(
        test: &'a Test,
        config: &'a Config,
        session: &'a Session,
    ) -> Result<Self, String> {
        if config.format.python_runs || config.format.is_missing || test.python.is_some() {
            return Err("only tests of the ShTest format can be updated".into());
        }
        let source = shtest::read_source(&test.file()).map_err(|error| error.message)?;
        let paths = shtest::paths(&test.file(), &test.exec_path());
        // What was saved just before this run must not look as if a test had written it.
        static WAIT: std::sync::Once = std::sync::Once::new();
        WAIT.call_once(|| std::thread::sleep(CLOCK_LAG));
        Ok(Case { test, session, config, source, paths, start: std::time::SystemTime::now() })
    }

    pub(super) fn reread(&self) -> Result<Self, String> {
        Case::new(self.test, self.config, self.session)
    }

    /// The test's real path.
    pub fn file(&self) -> PathBuf {
        real(&self.test.file())
    }

    /// A path as messages have it.
    pub fn shown(&self, path: &Path) -> String {
        self.session.shown(path)
    }

    /// Whether a file is one of the suite's sources, and not something that the test writes.
    pub fn is_source(&self, path: &Path) -> bool {
        let is_fresh = path
            .metadata()
            .and_then(|file| file.modified())
            .is_ok_and(|time| time + CLOCK_LAG > self.start && time.elapsed().is_ok());
        let is_written = || {
            let commands = self.commands(&self.source).unwrap_or_default();
            let outlines = commands.iter().flat_map(|command| outline(&command.text));
            outlines
                .flat_map(|outline| outline.outputs())
                .any(|name| real(&self.cwd().join(as_path(&name))) == path)
        };
        let is_inside = path.starts_with(real(&self.test.suite.source_root))
            && !path.starts_with(real(as_path(&self.paths.temp_dir)));
        path == self.file() || is_inside && !is_fresh && !is_written()
    }

    /// The folders whose names differ from one checkout or run to the next.
    pub fn folders(&self) -> Vec<BString> {
        let suite = &self.test.suite;
        let own = [as_path(&self.paths.temp_dir), &suite.source_root, &suite.exec_root];
        let scratch = self.session.scratch_variables().take(1).map(|(_, folder)| folder);
        own.into_iter()
            .flat_map(|path| [owned_bytes(path), owned_bytes(real(path))])
            .chain(scratch)
            .collect()
    }

    pub(super) fn script(&self, source: &[u8]) -> Result<Script, String> {
        Script::parse(source, self.config.format.preamble.is_empty()).map_err(|error| error.message)
    }

    pub(super) fn own_script(&self) -> Result<Script, String> {
        self.script(&self.source)
    }

    fn commands(&self, source: &[u8]) -> Result<Vec<Command>, String> {
        shtest::commands(&self.script(source)?, self.config, &self.paths)
            .map_err(|error| error.message)
    }

    /// The name by which commands know a file; the test's own may lead through a link.
    fn name_of(&self, path: &Path) -> PathBuf {
        if path == self.file() { self.test.file() } else { path.into() }
    }

    fn cwd(&self) -> PathBuf {
        self.test.exec_path().with_file_name("")
    }

    /// Runs the test with a recorder in the place of each FileCheck and, for a repair, each `diff`.
    /// In what is recorded, the files have their real names.
    pub fn record(&self, draft: &Draft, goal: Goal) -> Result<Vec<Call>, String> {
        let root = self.stage(draft)?;
        let folder = root.path().join(".calls");
        fs::create_dir(&folder).map_err(|error| os_error(&error, &folder))?;
        let recorder = [
            bytes_of(&self.session.tools.binary),
            b"lit",
            recorder::FLAG.as_bytes(),
            bytes_of(&folder),
        ];
        let recorder = bstr::join(" ", recorder.map(shell_quote));
        self.run(draft, root.path(), &|command, outline| {
            let is_flat = || {
                !outline
                    .words
                    .iter()
                    .any(|word| word.text == "-r" || word.text == "-ur" || word.text == "-ru")
            };
            let is_diff = goal == Goal::Repair && outline.program() == b"diff" && is_flat();
            let words =
                [&recorder[..], format!(" {} ", command.line().unwrap_or(0)).as_bytes()].concat();
            (outline.is_verdict() && (outline.is_file_check() || is_diff)).then(|| words.into())
        })?;
        let (mut calls, copies) = (recorder::load(&folder), owned_bytes(real(root.path())));
        let restore = |text: &[u8]| text.replace(&copies, "").replace(bytes_of(root.path()), "");
        for call in &mut calls {
            call.args.iter_mut().for_each(|arg| *arg = restore(arg).into());
            call.stdin = restore(&call.stdin);
            for (path, bytes) in &mut call.files {
                (*path, *bytes) = (real(as_path(&restore(bytes_of(path)))), restore(bytes));
            }
        }
        Ok(calls)
    }

    /// The error is the failure's report.
    pub fn verify(&self, draft: &Draft) -> Result<(), String> {
        self.run(draft, self.stage(draft)?.path(), &|_, _| None)
    }

    /// Copies the changed files. Links stand for what is around them, which they may include.
    fn stage(&self, draft: &Draft) -> Result<tempfile::TempDir, String> {
        let stage = || {
            let root = tempfile::Builder::new().prefix("lit-draft-").tempdir()?;
            let suite = &self.test.suite.source_root;
            for (path, _, new) in draft.changes() {
                let copy = copy_of(&self.name_of(path), root.path());
                fs::create_dir_all(copy.with_file_name(""))?;
                fs::write(&copy, new)?;
                path.metadata()
                    .map_or(Ok(()), |old| fs::set_permissions(&copy, old.permissions()))?;
            }
            let names: Vec<_> = draft.changes().map(|(path, ..)| self.name_of(path)).collect();
            let folders = names.iter().flat_map(|name| name.ancestors().skip(1));
            for entry in folders
                .filter(|f| f.starts_with(suite))
                .flat_map(Path::read_dir)
                .flatten()
                .flatten()
            {
                let name = entry.file_name();
                if !self.config.is_test_name(bytes_of(&name))
                    || self.source.contains_str(bytes_of(&name))
                {
                    // It fails where a copy, or a copy's folder, has the name.
                    let _ = std::os::unix::fs::symlink(
                        entry.path(),
                        copy_of(&entry.path(), root.path()),
                    );
                }
            }
            Ok(root)
        };
        stage().map_err(|error: io::Error| {
            format!("cannot try the change: {}", litkit_tool::describe(&error))
        })
    }

    /// `stand_in` gives the words to put before a program's name.
    fn run(
        &self,
        draft: &Draft,
        root: &Path,
        stand_in: &dyn Fn(&Command, &shell::Outline) -> Option<BString>,
    ) -> Result<(), String> {
        let source = draft.files.get(&self.file()).map_or(&self.source, |(_, new)| new);
        let mut commands = self.commands(source)?;
        for command in &mut commands {
            let mut edits = Vec::new();
            for outline in outline(&command.text) {
                let start = outline.call().first().map_or(0, |program| program.span.start);
                edits.extend(stand_in(command, &outline).map(|words| (start..start, words)));
                for word in outline.all_words() {
                    let renamed =
                        self.renamed(&command.text[word.span.clone()], &word.text, draft, root);
                    edits.extend(renamed.map(|new| (word.span.clone(), new)));
                }
            }
            command.text = spliced(&command.text, edits);
        }
        let Case { session, config, .. } = *self;
        let (name, paths, cwd) = (&self.test.name, &self.paths, &self.cwd());
        let execution = Execution {
            session,
            config,
            name,
            paths,
            cwd,
            external: config.format.external,
            is_raw: false,
            explains: true,
        };
        let _claim = execution.claim(&commands).map_err(|refusal| match refusal {
            Refusal::Problem(message) => message,
            Refusal::Expired => "the run was stopped".into(),
        })?;
        let timeout = session.timeout(config);
        let mut finished = execution.run(&commands, session.stop.watch(timeout));
        // Without pipefail, a test can pass on what a crash left.
        let blame = finished.blame.take().filter(|blame| blame.is_crash || finished.status != 0);
        let place = format!(
            "RUN line {}",
            blame.as_ref().and_then(|b| b.line).or(finished.line).unwrap_or(0)
        );
        let outcome = shtest::judge(finished, timeout, &paths.source);
        let report = match blame {
            Some(blame) => format!("at {place}, {}\n{}", blame.headline, blame.output),
            None if outcome.code == PASS => return Ok(()),
            None => format!("at {place}, it ended as {}\n{}", outcome.code.name, outcome.output),
        };
        Err(report.replace(&*root.to_string_lossy(), ""))
    }

    /// A word of a command, with the copies' names in it for those of the changed files.
    fn renamed(&self, written: &[u8], text: &[u8], draft: &Draft, root: &Path) -> Option<BString> {
        let own = self.test.file();
        for (path, ..) in draft.changes() {
            let name = &self.name_of(path);
            let copy = owned_bytes(copy_of(name, root));
            let swap = |text: &[u8], name: &[u8]| {
                let is_name = |at: usize| {
                    text.get(at).is_some_and(|b| b.is_ascii_alphanumeric() || b"._-/".contains(b))
                };
                let whole = text.find_iter(name).filter(|&at| !is_name(at + name.len()));
                let edits: Vec<_> = whole.map(|at| (at..at + name.len(), copy.clone())).collect();
                (!edits.is_empty()).then(|| spliced(text, edits))
            };
            let name = bytes_of(name);
            let is_it = |folder: &Path| real(&folder.join(as_path(text))) == *path;
            if let Some(new) = swap(written, name).filter(|_| shell_quote(&copy) == copy) {
                return Some(new);
            } else if let Some(new) = swap(text, name) {
                return Some(shell_quote(&new));
            } else if as_path(text).file_name() == path.file_name()
                && (is_it(&self.cwd()) || is_it(&own.with_file_name("")))
            {
                return Some(shell_quote(&copy));
            }
        }
        None
    }
}

fn copy_of(path: &Path, root: &Path) -> PathBuf {
    root.join(path.strip_prefix("/").unwrap_or(path))
}

impl Call {
    /// The two operands of a `diff` that fails; `-` is standard input.
    pub fn differing(&self) -> Option<[BString; 2]> {
        let operands = shell::diff_operands(&self.args[1..])?;
        (self.replay(shell::diff_main) != 0).then_some(operands)
    }
}
