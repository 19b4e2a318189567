//! Writing and repairing checks. The [`Author`](crate::Author) makes a [`Draft`] from the calls
//! that a [`Case`] records; here a draft is tried, shown and kept.

mod case;
mod cli;
pub(crate) mod expected;
pub(crate) mod recorder;

pub use case::Case;
pub use cli::{update_checks, update_command};

use crate::config::Config;
use crate::discovery::Test;
use crate::files;
use crate::outcome::{FAIL, FIXED, Outcome};
use crate::session::Session;
use crate::text::{bytes_of, os_error};
use bstr::{ByteSlice, ByteVec};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

#[derive(Clone, Copy, PartialEq)]
pub enum Goal {
    /// Write the checks anew.
    Generate,
    /// Change only the checks and expected files that fail.
    Repair,
}

/// Changes to files that are not written yet.
#[derive(Default)]
pub struct Draft {
    /// By real path: what the file has, if it exists, and what it is to have.
    files: BTreeMap<PathBuf, (Option<Vec<u8>>, Vec<u8>)>,
    /// For the user, whether or not anything changes.
    pub warnings: Vec<String>,
}

impl Draft {
    /// Empty for a file that does not exist.
    pub fn read(&mut self, path: &Path) -> Result<&mut Vec<u8>, String> {
        if !self.files.contains_key(path) {
            let old = current(path)?;
            self.files.insert(path.into(), (old.clone(), old.unwrap_or_default()));
        }
        Ok(&mut self.files.get_mut(path).expect("inserted above").1)
    }

    fn changes(&self) -> impl Iterator<Item = (&PathBuf, Option<&Vec<u8>>, &Vec<u8>)> {
        let all = self.files.iter().map(|(path, (old, new))| (path, old.as_ref(), new));
        all.filter(|(_, old, new)| *old != Some(new))
    }

    fn diff(&self, session: &Session) -> Vec<u8> {
        let mut text = Vec::new();
        for (path, old, new) in self.changes() {
            let name = session.shown(path);
            text.push_str(format!("--- {name}\n+++ {name}\n"));
            let split =
                |text| <[u8]>::split_inclusive(text, |&byte| byte == b'\n').collect::<Vec<_>>();
            crate::shell::unified(&split(old.map_or(&[][..], |old| old)), &split(new), &mut text);
        }
        text
    }

    /// Writes the files, and takes that back should the test pass only with their copies.
    fn keep(&self, case: &Case) -> Result<(), String> {
        self.write(case.session)?;
        let Err(report) = case.reread().and_then(|case| case.verify(&Draft::default())) else {
            return Ok(());
        };
        for (path, old, _) in self.changes() {
            let restored = match old {
                Some(old) => files::replace(path, |file| file.write_all(old)),
                None => std::fs::remove_file(path),
            };
            restored.map_err(|error| os_error(&error, path))?;
        }
        Err(format!("the test would still fail: {report}"))
    }

    /// Refuses if a file is no longer what the draft was made from.
    fn write(&self, session: &Session) -> Result<(), String> {
        static TURN: Mutex<()> = Mutex::new(());
        let _turn = TURN.lock().unwrap();
        for (path, old, new) in self.changes() {
            if current(path)?.is_none_or(|now| now != *new) && current(path)?.as_ref() != old {
                return Err(format!("{} has changed in the meantime", session.shown(path)));
            }
        }
        self.changes().try_for_each(|(path, _, new)| {
            files::replace(path, |file| file.write_all(new)).map_err(|error| os_error(&error, path))
        })
    }

    /// A file that several tests read must not be made to suit one of them alone.
    fn spares(&self, case: &Case, tests: &[Test], configs: &[Config]) -> Result<(), String> {
        for (path, ..) in self.changes().filter(|(path, ..)| **path != case.file()) {
            let name = bytes_of(path.file_name().unwrap_or_default());
            let reads_it =
                |test: &&Test| files::read(&test.file()).is_ok_and(|text| text.contains_str(name));
            for test in tests.iter().filter(|test| test.name != case.test.name).filter(reads_it) {
                let Ok(other) = Case::new(test, &configs[test.config], case.session) else {
                    continue;
                };
                if other.verify(self).is_err() && other.verify(&Draft::default()).is_ok() {
                    let path = case.session.shown(path);
                    return Err(format!(
                        "{} passes with {path} as it is, and then would not",
                        test.name
                    ));
                }
            }
        }
        Ok(())
    }
}

fn current(path: &Path) -> Result<Option<Vec<u8>>, String> {
    match files::read(path) {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(None),
        result => result.map(Some).map_err(|error| os_error(&error, path)),
    }
}

/// `lit --update-tests`, for a test that has just run.
pub(crate) fn repair(
    mut outcome: Outcome,
    test: &Test,
    tests: &[Test],
    configs: &[Config],
    session: &Session,
) -> Outcome {
    if outcome.code != FAIL || outcome.is_beyond_repair || !outcome.updates.is_empty() {
        return outcome;
    }
    let is_dry = session.options.dry_run;
    let attempt = || {
        let case = Case::new(test, &configs[test.config], session)?;
        let draft = (session.tools.author().update)(&case, Goal::Repair)?;
        if draft.changes().next().is_none() {
            return Err("it passed when it was run again".to_owned());
        }
        draft.spares(&case, tests, configs)?;
        if !is_dry {
            draft.keep(&case)?;
        }
        Ok(draft.diff(session))
    };
    match attempt() {
        Ok(diff) => {
            let headline = if is_dry { "--update-tests would repair it so:\n" } else { "" };
            outcome.output =
                [headline.as_bytes(), diff.trim_end_with(|c| c == '\n')].concat().into();
            outcome.code = if is_dry { FAIL } else { FIXED };
        }
        Err(why) => {
            let why = why.lines().next().unwrap_or_default();
            outcome.output.push_str(format!("\nNot repaired: {why}"));
        }
    }
    Outcome { is_shown: true, ..outcome }
}
