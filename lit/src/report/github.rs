//! GitHub Actions: an annotation for each failure, and a summary of the step.

use super::summary::by_code;
use super::{Record, Results};
use crate::discovery::Test;
use crate::outcome::Outcome;
use crate::session::Session;
use crate::text::os_error;
use bstr::ByteSlice;
use litkit_tool::github;
pub(super) use litkit_tool::github::is_host;
use std::env;
use std::io::Write;

/// GitHub refuses a summary of more than 1 MiB.
const MAX_DETAILED: usize = 50;
const MAX_LOG: usize = 3000;

/// The end of a test's log, where its failure is.
fn excerpt(outcome: &Outcome) -> String {
    let log = &outcome.output[outcome.output.len().saturating_sub(MAX_LOG)..];
    log.trim_ascii().to_str_lossy().replace(|c: char| c.is_control() && c != '\n' && c != '\t', "")
}

pub(super) fn annotation(test: &Test, outcome: &Outcome) -> String {
    let title = format!("{}: {}", outcome.code.name, test.name);
    github::error(&test.file(), outcome.line.unwrap_or(1) as usize, &title, &excerpt(outcome))
}

pub(super) fn write_summary(results: &Results, session: &Session) {
    let Some(path) = env::var_os("GITHUB_STEP_SUMMARY").filter(|_| is_host()) else { return };
    // One line of HTML, so that no Markdown starts inside it.
    let html = |text: &str| {
        text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('\n', "&#10;")
    };
    let mut text = String::from("### lit\n\n| Result | Tests |\n| --- | ---: |\n");
    for (code, records) in by_code(results) {
        text += &format!("| {} | {} |\n", html(code.label).replace('|', "&#124;"), records.len());
    }
    let mut failures = results.records.iter().filter(|record| record.outcome.code.is_failure);
    for Record { test, outcome } in failures.by_ref().take(MAX_DETAILED) {
        let (title, log) =
            (html(&format!("{}: {}", outcome.code.name, test.name)), html(&excerpt(outcome)));
        text += &format!("\n<details><summary>{title}</summary><pre>{log}</pre></details>\n");
    }
    if let more @ 1.. = failures.count() {
        text += &format!("\n{more} more failures are in the log.\n");
    }
    let file = std::fs::File::options().append(true).create(true).open(&path);
    if let Err(error) = file.and_then(|mut file| writeln!(file, "{text}")) {
        session.log.warning(&format!("cannot write the step summary: {}", os_error(&error, path)));
    }
}
