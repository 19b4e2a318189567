//! Finds what makes a test check less than it seems to. The rules for lit's own lines are here;
//! those for FileCheck's come from the [`Author`](crate::Author).

mod allow;
mod cli;
mod commands;
mod features;
mod keywords;

pub use cli::{lint, lint_command};

use crate::authoring::Call;
use crate::config::Config;
use crate::discovery::Test;
use crate::outcome::{EXCLUDED, FAIL, Outcome, UNRESOLVED};
use crate::script::{Script, Step};
use crate::session::Session;
use crate::{files, shtest};
use bstr::{BString, ByteSlice, ByteVec};
use litkit_tool::lint::{Finding, comment_sign};
use std::path::{Path, PathBuf};

/// A test, as the rules for check files need it.
pub struct Subject<'a> {
    pub file: &'a Path,
    pub source: &'a [u8],
    /// The folder of its temporary files.
    pub temp_dir: &'a Path,
    /// Its calls to FileCheck, on any branch of an `%if`.
    pub calls: Vec<Call>,
    /// The commands that may run FileCheck in a way that the calls do not show, as `sh -c` does.
    pub unclear: Vec<BString>,
    pub comment_sign: Option<&'a [u8]>,
}

impl Subject<'_> {
    /// Where a word of a RUN line is, or else the RUN line.
    pub fn place(&self, line: usize, word: &[u8]) -> usize {
        place(self.source, line, word)
    }
}

/// The first whole `word` on a line or on those that continue it; or else the line's first word.
fn place(source: &[u8], line: usize, word: &[u8]) -> usize {
    let mut lines = litkit_tool::lint::lines(source).skip(line.saturating_sub(1)).peekable();
    let start = lines.peek().map_or(0, |(offset, text)| {
        offset + text.iter().position(u8::is_ascii_alphabetic).unwrap_or(0)
    });
    for (offset, text) in lines.filter(|_| !word.is_empty()) {
        let is_word = |at: usize| {
            text.get(at).is_some_and(|b| b.is_ascii_alphanumeric() || b"-_".contains(b))
        };
        let is_whole =
            |&at: &usize| !(at > 0 && is_word(at - 1) && is_word(at) || is_word(at + word.len()));
        match text.find_iter(word).find(is_whole) {
            Some(at) => return offset + at,
            None if text.trim_ascii_end().ends_with(b"\\") => {}
            None => break,
        }
    }
    start
}

/// The findings in one file.
pub(crate) struct Sheet {
    pub file: PathBuf,
    pub text: Vec<u8>,
    pub findings: Vec<Finding>,
}

impl Sheet {
    /// The line and the column, from 1.
    pub(crate) fn position(&self, finding: &Finding) -> (usize, usize) {
        let before = litkit_tool::source::without_bom(&self.text[..finding.offset]);
        let column = before.rsplit_str("\n").next().map_or(0, |line| line.chars().count());
        (before.find_iter("\n").count() + 1, column + 1)
    }

    pub(crate) fn describe(&self, finding: &Finding, session: &Session) -> String {
        let ((line, column), Finding { rule, cause, help, .. }) = (self.position(finding), finding);
        let (file, cause) = (session.shown(&self.file), crate::text::one_line(cause.as_bytes()));
        format!("{file}:{line}:{column}: error: {cause} [{rule}]\n  help: {help}\n")
    }
}

pub(crate) fn check(test: &Test, source: &[u8], config: &Config, session: &Session) -> Vec<Sheet> {
    let (file, exec_path) = (test.file(), test.exec_path());
    let paths = shtest::paths(&file, &exec_path);
    let sign = source.find("RUN:").map(|offset| comment_sign(source, offset));
    let mut subject = Subject {
        file: &file,
        source,
        temp_dir: crate::text::as_path(&paths.temp_dir),
        calls: Vec::new(),
        unclear: Vec::new(),
        comment_sign: sign,
    };
    let mut findings = keywords::check(source, sign, config);
    let mut others = Vec::new();
    let read = Script::parse(source, config.format.preamble.is_empty()).and_then(|script| {
        features::check(source, &script, config, &mut findings);
        let cwd = exec_path.parent().unwrap_or(&exec_path);
        commands::check(&script, config, &paths, cwd, &mut subject, &mut findings)?;
        Ok(script)
    });
    match read {
        Ok(script)
            if script.steps.iter().any(|step| matches!(step, Step::Run(_)))
                || !subject.calls.is_empty() =>
        {
            for (other, finding) in (session.tools.author().lint)(&subject) {
                match other {
                    Some(other) => others.push((other, finding)),
                    None => findings.push(finding),
                }
            }
        }
        Ok(_) => {}
        // A misspelt keyword is the better account of a test without a RUN line.
        Err(error) if error.line.is_none() && (config.unsupported || !findings.is_empty()) => {}
        Err(error) => {
            let offset = place(source, error.line.unwrap_or(1) as usize, b"");
            let cause = error.message.replace('\n', "; ");
            findings.push(Finding::new(
                "script",
                offset,
                cause,
                "lit cannot run the test like this",
            ));
        }
    }
    let may_have_allows = !findings.is_empty() || source.contains_str(allow::KEYWORD);
    let mut sheets =
        Vec::from_iter(may_have_allows.then(|| Sheet { file, text: source.into(), findings }));
    for (file, finding) in others {
        if !sheets.iter().any(|sheet| sheet.file == file) {
            let Ok(text) = files::read(&file) else { continue };
            sheets.push(Sheet { file: file.clone(), text, findings: Vec::new() });
        }
        let sheet = sheets.iter_mut().find(|sheet| sheet.file == file).expect("added above");
        sheet.findings.extend(Some(finding).filter(|finding| finding.offset <= sheet.text.len()));
    }
    sheets.iter_mut().for_each(allow::apply);
    sheets.retain(|sheet| !sheet.findings.is_empty());
    sheets
}

/// A test with a finding does not pass, nor is it passed over.
pub(crate) fn enforce(
    mut outcome: Outcome,
    sheets: &[Sheet],
    test: &Test,
    session: &Session,
) -> Outcome {
    // A test that cannot be run has been told so.
    let is_told = |sheet: &&Sheet| {
        outcome.code == UNRESOLVED && sheet.findings.iter().all(|f| f.rule == "script")
    };
    let Some(first) = sheets.iter().find(|sheet| outcome.code != EXCLUDED && !is_told(sheet))
    else {
        return outcome;
    };
    let mut text = BString::default();
    for sheet in sheets {
        sheet.findings.iter().for_each(|finding| text.push_str(sheet.describe(finding, session)));
    }
    let (keyword, rule) = (allow::KEYWORD, first.findings[0].rule);
    text.push_str(format!(
        "To allow a finding, write '{keyword} {rule}: REASON' in a comment above it."
    ));
    if outcome.code.is_failure {
        text.push_str([b"\n\n", &outcome.output[..]].concat());
    } else {
        let line = (first.file == test.file()).then(|| first.position(&first.findings[0]).0 as u32);
        (outcome.code, outcome.line, outcome.missing) = (FAIL, line, None);
    }
    Outcome { output: text, is_beyond_repair: true, ..outcome }
}
