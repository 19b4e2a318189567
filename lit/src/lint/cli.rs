//! `litkit lint`

use super::Sheet;
use crate::authoring::{self, Suites};
use crate::discovery::{Catalog, Test};
use crate::session::{self, Exit, Session};
use crate::shell::spliced;
use crate::text::os_error;
use crate::{Toolbox, files};
use litkit_tool::github;
use std::ffi::OsString;
use std::sync::Mutex;

/// A fix can bring a line to life that has a finding of its own.
const MAX_ROUNDS: usize = 5;

#[derive(clap::Parser)]
#[command(
    name = "lint",
    bin_name = "litkit lint",
    about = "Find the lines of tests that check nothing",
    after_help = "Example:\n  litkit lint --fix test"
)]
struct Flags {
    #[command(flatten)]
    suites: Suites,
    /// Apply the fixes that have one right answer
    #[arg(long)]
    fix: bool,
}

pub fn lint_command() -> clap::Command {
    <Flags as clap::CommandFactory>::command()
}

pub fn lint(args: &[OsString], toolbox: Toolbox) -> u8 {
    let run = |Flags { suites, fix }| {
        let mut options = suites.options();
        options.needs_no_suite = true;
        session::with(options, toolbox, "lint", |session| lint_all(session, fix))
    };
    authoring::parse(args).and_then(run).unwrap_or_else(|code| code)
}

fn lint_all(session: &Session, fix: bool) -> Result<u8, Exit> {
    let Catalog { configs, mut tests, python: _python } = session.sorted_catalog(false)?;
    tests.retain(|test| test.python.is_none() && !configs[test.config].format.python_finds);
    // Tests may share a check file, so they take turns to fix.
    let fixed = Mutex::new(0);
    let lint_one = |test: &Test| {
        let check = || {
            let source =
                files::read(&test.file()).map_err(|error| os_error(&error, test.file()))?;
            Ok::<_, String>(super::check(test, &source, &configs[test.config], session))
        };
        let can_fix = |sheets: &[Sheet]| {
            sheets.iter().flat_map(|s| &s.findings).any(|f| fix && f.fix.is_some())
        };
        let mut sheets = check()?;
        for _ in 0..MAX_ROUNDS {
            if can_fix(&sheets) {
                let mut fixed = fixed.lock().unwrap();
                for sheet in check()? {
                    *fixed += apply(&sheet).map_err(|error| os_error(&error, &sheet.file))?;
                }
                sheets = check()?;
            }
        }
        Ok::<_, String>(sheets)
    };
    let (mut seen, mut fixable) = (std::collections::BTreeSet::new(), 0);
    for result in session.map(&tests, lint_one) {
        let sheets = result.map_err(|why| session.log.config_error(&format!("error: {why}")));
        for sheet in sheets.iter().flatten() {
            for finding in sheet
                .findings
                .iter()
                .filter(|f| seen.insert((sheet.file.clone(), f.offset, f.cause.clone())))
            {
                fixable += usize::from(finding.fix.is_some());
                let text = sheet.describe(finding, session);
                session.out.hold(if github::is_host() {
                    text.replace("##[", "## [")
                } else {
                    text
                });
                if github::is_host() {
                    let message = format!("{}\n{}", finding.cause, finding.help);
                    session.out.hold(github::error(
                        &sheet.file,
                        sheet.position(finding).0,
                        "lint",
                        &message,
                    ));
                }
            }
        }
    }
    session.out.flush();
    let count = |number: usize, word: &str| {
        format!("{number} {word}{}", if number == 1 { "" } else { "s" })
    };
    let mut summary = format!("{} in {}", count(seen.len(), "finding"), count(tests.len(), "test"));
    if fix {
        summary += &format!("; fixed {}", fixed.lock().unwrap());
    } else if fixable > 0 {
        summary += &format!("; --fix fixes {fixable}");
    }
    session.log.raw(&format!("lint: {summary}"));
    Ok(if session.log.errors() > 0 { 2 } else { (!seen.is_empty()).into() })
}

/// Returns the number of fixes.
fn apply(sheet: &Sheet) -> std::io::Result<usize> {
    let fixes = sheet.findings.iter().filter_map(|finding| finding.fix.clone());
    let edits: Vec<_> = fixes.map(|(range, text)| (range, text.into())).collect();
    let count = edits.len();
    if count > 0 {
        let text = spliced(&sheet.text, edits);
        files::replace(&sheet.file, |file| file.write_all(&text))?;
    }
    Ok(count)
}
