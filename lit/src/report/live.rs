//! What is printed as each test ends.

use super::github;
use super::progress::Progress;
use super::streams::{has_colour, paint};
use crate::cli::Level;
use crate::discovery::Test;
use crate::outcome::{Outcome, PASS};
use crate::session::Session;
use bstr::ByteSlice;
use std::fmt::Write;
use termcolor::Color;

const STARS: &str = "********************";

pub(crate) struct Live<'a> {
    session: &'a Session,
    total: usize,
    done: usize,
    progress: Option<Progress>,
    has_colour: bool,
    annotates: bool,
}

impl<'a> Live<'a> {
    pub(crate) fn start(
        tests: &[Test],
        discovered: usize,
        workers: usize,
        session: &'a Session,
    ) -> Self {
        let (total, options) = (tests.len(), &session.options);
        let mut progress = Progress::new(tests, options);
        if options.print_result_after != Level::Off || progress.is_some() {
            let of = if total == discovered { String::new() } else { format!(" of {discovered}") };
            session.out.hold(format!("-- Testing: {total}{of} tests, {workers} workers --\n"));
        }
        session.out.write(progress.as_mut().map(Progress::draw).unwrap_or_default());
        Live {
            session,
            total,
            done: 0,
            progress,
            has_colour: has_colour(),
            annotates: github::is_host(),
        }
    }

    pub(crate) fn show(&mut self, test: &Test, outcome: &Outcome) {
        self.done += 1;
        let mut text = String::new();
        if is_covered(outcome, self.session.options.print_result_after) || self.volunteers(outcome)
        {
            text += self.progress.as_mut().map_or("", Progress::clear);
            self.describe(test, outcome, &mut text);
        }
        if self.annotates && outcome.code.is_failure {
            text += self.progress.as_mut().map_or("", Progress::clear);
            text += &github::annotation(test, outcome);
        }
        if let Some(progress) = &mut self.progress {
            text += &progress.advance(test, outcome);
        }
        if self.session.options.no_execute {
            self.session.out.hold(text);
        } else if !text.is_empty() {
            self.session.out.write(text);
        }
    }

    pub(crate) fn finish(self, is_cut_short: bool) {
        self.session
            .out
            .write(self.progress.map(|bar| bar.finish(is_cut_short)).unwrap_or_default());
    }

    /// Whether the output is shown although no option asks for it.
    fn volunteers(&self, outcome: &Outcome) -> bool {
        outcome.is_shown && !self.session.options.has_chosen_output
    }

    fn describe(&self, test: &Test, outcome: &Outcome, text: &mut String) {
        let Outcome { code, attempts, max_attempts, .. } = *outcome;
        let colour = match code {
            _ if code.is_failure => Color::Red,
            _ if code == PASS => Color::Green,
            _ => Color::Yellow,
        };
        let (verdict, name) =
            (paint(code.name, self.has_colour.then_some(colour)), self.defuse(&test.name));
        let tries = if attempts > 1 {
            format!(", {attempts} of {max_attempts} attempts")
        } else {
            String::new()
        };
        writeln!(text, "{verdict}: {name} ({} of {}{tries})", self.done, self.total).unwrap();
        let length = text.len();
        if is_covered(outcome, self.session.options.test_output) || self.volunteers(outcome) {
            if code.is_failure {
                writeln!(text, "{STARS} TEST '{name}' FAILED {STARS}").unwrap();
            }
            *text += &self.quote(&outcome.output.to_str_lossy());
        }
        let part = |text: &mut String| {
            if text.len() > length {
                writeln!(text, "{}", &STARS[10..]).unwrap();
            }
        };
        if !outcome.updates.is_empty() {
            part(text);
        }
        for (attempt, update) in &outcome.updates {
            let heading =
                if max_attempts > 1 { format!("[Attempt {attempt}]\n") } else { String::new() };
            *text += &self.quote(&(heading + update));
        }
        if !outcome.metrics.is_empty() {
            part(text);
            writeln!(text, "{0} TEST '{name}' RESULTS {0}", &STARS[10..]).unwrap();
            for (name, metric) in &outcome.metrics {
                *text += &self.quote(&format!("{name}: {} ", metric.text));
            }
        }
        if !outcome.micro.is_empty() {
            part(text);
        }
        let mut micro: Vec<_> = outcome.micro.iter().collect();
        micro.sort_by_key(|(name, _)| name);
        for (name, outcome) in micro {
            *text += &self.quote(&format!("*** MICRO-TEST: {name}"));
            for (name, metric) in &outcome.metrics {
                *text += &self.quote(&format!("    {name}:  {} ", metric.text));
            }
        }
        if text.len() > length {
            writeln!(text, "{STARS}").unwrap();
        }
    }

    /// A test's output, as lines that nobody can take for the runner's own.
    fn quote(&self, output: &str) -> String {
        let mut text = String::with_capacity(output.len() + 8);
        let mut is_coloured = false;
        for line in output.replace("\r\n", "\n").split(['\n', '\r']) {
            let (shown, plain) = without_controls(line, &mut is_coloured);
            if is_forgery(plain.trim_start()) {
                text += "# | ";
            }
            text += &self.defuse(&shown);
            text.push('\n');
        }
        if is_coloured {
            text.insert_str(text.len() - 1, "\x1b[0m");
        }
        text
    }

    /// GitHub obeys this older form of command anywhere in a line.
    fn defuse(&self, text: &str) -> String {
        if self.annotates { text.replace("##[", "## [") } else { text.to_owned() }
    }
}

fn is_covered(outcome: &Outcome, level: Level) -> bool {
    match level {
        Level::Off => false,
        Level::Failed => outcome.code.is_failure,
        Level::FailedOrFlaky => outcome.code.is_failure || outcome.attempts > 1,
        Level::All => true,
    }
}

/// The line with its colours but nothing that moves the cursor, and the line as it reads.
fn without_controls(mut line: &str, is_coloured: &mut bool) -> (String, String) {
    let (mut shown, mut plain) = (String::new(), String::new());
    while let Some(start) = line.find(['\x1b', '\x08', '\x0b', '\x0c', '\u{85}', '\u{9b}']) {
        shown += &line[..start];
        plain += &line[..start];
        line = &line[start..];
        let rest = line
            .strip_prefix("\x1b[")
            .map(|rest| rest.trim_start_matches(|c| matches!(c, '0'..=';')));
        let length = match rest {
            Some(rest) if rest.starts_with('m') || line.starts_with("\x1b[K") => {
                let sequence = &line[..=line.len() - rest.len()];
                *is_coloured = if sequence == "\x1b[K" {
                    *is_coloured
                } else {
                    !matches!(sequence, "\x1b[0m" | "\x1b[m")
                };
                shown += sequence;
                sequence.len()
            }
            // `tput sgr0` has this before its reset. It chooses the usual characters.
            None if line.starts_with("\x1b(B") => {
                shown += &line[..3];
                3
            }
            _ => {
                let control = line.chars().next().expect("found above");
                write!(shown, "\\x{:02x}", u32::from(control)).unwrap();
                control.len_utf8()
            }
        };
        line = &line[length..];
    }
    (shown + line, plain + line)
}

fn is_forgery(line: &str) -> bool {
    let is_result = line.split_once(": ").is_some_and(|(word, rest)| {
        let is_code = || crate::outcome::all_codes().iter().any(|code| code.name == word);
        (rest.contains(" :: ") || rest.trim_end().ends_with(')')) && is_code()
    });
    let is_frame = line.starts_with("****") && line.contains("* TEST '");
    is_result
        || is_frame
        || ["::", "##[", "##vso[", "##teamcity[", "@@@"].iter().any(|start| line.starts_with(start))
}
