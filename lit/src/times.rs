//! `.lit_test_times.txt`: a line for each test, with its seconds (negative if it failed) and path.

use crate::config::Suite;
use crate::discovery::Test;
use crate::files;
use crate::report::Record;
use crate::session::{Exit, Session};
use crate::text::{one_line, os_error};
use rustc_hash::FxHashMap;
use std::collections::hash_map::Entry;
use std::io;
use std::path::{Path, PathBuf};

const FILE_NAME: &str = ".lit_test_times.txt";

pub(crate) fn read(path: &Path) -> io::Result<String> {
    Ok(String::from_utf8_lossy(&files::read(path)?).into_owned())
}

/// A damaged line is passed over: it costs one test its place in the order.
pub(crate) fn entries(text: &str) -> impl Iterator<Item = (&str, f64)> {
    lines(text).flatten()
}

fn lines(text: &str) -> impl Iterator<Item = Option<(&str, f64)>> {
    let lines = text.trim_start_matches('\u{feff}').lines().map(str::trim_start);
    lines.filter(|line| !line.is_empty()).map(|line| {
        let (time, path) = line.split_once([' ', '\t'])?;
        Some((path, time.parse().ok().filter(|time: &f64| time.is_finite())?))
    })
}

fn read_for(suite: &Suite) -> (PathBuf, String) {
    let paths = [&suite.exec_root, &suite.source_root].map(|root| root.join(FILE_NAME));
    paths.into_iter().find_map(|path| Some((path.clone(), read(&path).ok()?))).unwrap_or_default()
}

/// Gives each test the time of its last run. Under a Python config a damaged file is an error, as in lit.
pub(crate) fn recall(tests: &mut [Test], session: &Session) -> Result<(), Exit> {
    let mut texts = FxHashMap::default();
    for test in &*tests {
        let Entry::Vacant(entry) = texts.entry(test.suite.config) else { continue };
        let (path, text) = read_for(&test.suite);
        if test.suite.is_python && lines(&text).any(|line| line.is_none()) {
            let path = path.display();
            session.log.raw(&format!("lit: fatal: found malformed timing data in {path}; remove the file to regenerate it"));
            return Err(2);
        }
        entry.insert(text);
    }
    let times: FxHashMap<_, FxHashMap<_, _>> =
        texts.iter().map(|(suite, text)| (suite, entries(text).collect())).collect();
    for test in tests {
        test.last_time = times[&test.suite.config].get(one_line(&test.path).as_str()).copied();
    }
    Ok(())
}

pub(crate) fn record(records: &[Record], session: &Session) {
    let mut by_root: FxHashMap<&Path, Vec<&Record>> = FxHashMap::default();
    for record in records.iter().filter(|record| record.outcome.elapsed.is_some()) {
        by_root.entry(&record.test.suite.exec_root).or_default().push(record);
    }
    for (root, records) in by_root {
        let path = root.join(FILE_NAME);
        if let Err(error) = update(&path, &records) {
            session.log.warning(&format!("Could not save test time: {}", os_error(&error, path)));
        }
    }
}

/// Keeps the lines of the tests that did not run, and their order.
fn update(path: &Path, records: &[&Record]) -> io::Result<()> {
    let suite = &records[0].test.suite;
    std::fs::create_dir_all(&suite.exec_root)?;
    // Two runs that end at once must not lose each other's lines.
    let folder = std::fs::File::open(&suite.exec_root)?;
    for _ in 0..200 {
        match folder.try_lock() {
            Err(std::fs::TryLockError::WouldBlock) => {
                std::thread::sleep(std::time::Duration::from_millis(5))
            }
            _ => break,
        }
    }
    let (_, old) = read_for(suite);
    let paths: Vec<_> = records.iter().map(|record| one_line(&record.test.path)).collect();
    let new = paths.iter().zip(records).map(|(path, Record { outcome, .. })| {
        let time = outcome.elapsed.unwrap_or_default();
        (path.as_str(), if outcome.code.is_failure { -time } else { time })
    });
    let mut latest: FxHashMap<_, _> = entries(&old).chain(new.clone()).collect();
    files::replace(path, |file| {
        for (path, _) in entries(&old).chain(new) {
            if let Some(time) = latest.remove(path) {
                writeln!(file, "{time:.6} {path}")?;
            }
        }
        Ok(())
    })
}
