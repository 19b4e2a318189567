//! `--merge`: the JSON reports of a run's shards, as the results of one run.

use super::json::{Completeness, Entry, Report};
use super::{Record, Results};
use crate::config::Suite;
use crate::discovery::Test;
use crate::outcome::{self, Metric, Outcome};
use crate::select::Shard;
use crate::session::{Exit, Session};
use crate::text::{one_line, os_error};
use rustc_hash::{FxHashMap, FxHashSet};
use std::path::Path;
use std::sync::Arc;

/// How many missing shards or repeated tests are named.
const MAX_NAMED: usize = 20;

pub(crate) fn merge(session: &Session) -> Result<Results, Exit> {
    let complain = |text: String| session.log.config_error(&format!("error: {text}"));
    let (mut results, mut shards, mut suites) =
        (Results::default(), Vec::new(), FxHashMap::default());
    let (mut origins, mut repeats) = (FxHashMap::default(), 0);
    for (number, path) in session.options.inputs.iter().enumerate() {
        let Report { elapsed, litkit, tests, .. } =
            read(path).map_err(|why| session.log.fatal(&why))?;
        let Completeness { shard, unfinished, errors, codes } = litkit.unwrap_or_default();
        if unfinished > 0 {
            complain(format!(
                "the run of {} ended before {unfinished} of its tests",
                path.display()
            ));
        }
        if errors > 0 {
            complain(format!(
                "the run of {} had {errors} error(s) outside its tests",
                path.display()
            ));
        }
        for (name, (label, is_failure)) in &codes {
            outcome::code_named(name, label, *is_failure);
        }
        for record in without_micro_results(tests).map(|entry| record(entry, &mut suites)) {
            if let Some(first) =
                origins.insert(record.test.name.clone(), number).filter(|&first| first != number)
            {
                repeats += 1;
                if repeats <= MAX_NAMED {
                    let (name, first) =
                        (&record.test.name, session.options.inputs[first].display());
                    complain(format!("'{name}' ran twice: in {first} and in {}", path.display()));
                }
            }
            results.records.push(record);
        }
        results.elapsed = results.elapsed.max(elapsed);
        shards.push(shard);
    }
    shard_problems(&shards).into_iter().for_each(complain);
    Ok(results)
}

fn read(path: &Path) -> Result<Report<Entry<'static>>, String> {
    let bytes = std::fs::read(path).map_err(|error| os_error(&error, path))?;
    let text = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
    serde_json::from_slice(text)
        .map_err(|why| format!("{} is not a report from lit -o: {why}", path.display()))
}

/// A micro-result is listed as `test:name` just before its test, and is no test of its own.
fn without_micro_results(entries: Vec<Entry>) -> impl Iterator<Item = Entry> {
    let mut owner = String::new();
    let is_test = move |entry: &Entry| {
        let is_micro = !owner.is_empty()
            && entry.name.strip_prefix(&owner).is_some_and(|rest| rest.starts_with(':'));
        if !is_micro {
            owner = entry.name.to_string();
        }
        !is_micro
    };
    entries.into_iter().rev().filter(is_test)
}

fn record(entry: Entry, suites: &mut FxHashMap<String, Arc<Suite>>) -> Record {
    let (name, path) = entry.name.rsplit_once(" :: ").unwrap_or(("", &entry.name));
    let config = suites.len();
    let new = || Arc::new(Suite { name: one_line(name.as_bytes()), config, ..Suite::default() });
    let test = Test::new(suites.entry(name.to_owned()).or_insert_with(new), 0, path.into());
    let metric = |value: serde_json::Value| Metric { text: value.to_string(), value };
    let metrics =
        entry.metrics.into_iter().map(|(name, value)| (name.into_owned(), metric(value))).collect();
    // A code that no report explains must not pass for a success.
    let code = outcome::code_named(&entry.code, &entry.code, true);
    Record {
        test,
        outcome: Outcome { elapsed: entry.elapsed, metrics, ..Outcome::new(code, &*entry.output) },
    }
}

fn shard_problems(reports: &[Option<Shard>]) -> Vec<String> {
    let shards: Vec<_> = reports.iter().flatten().collect();
    let Some(&&Shard { count, all_tests, .. }) = shards.first() else { return Vec::new() };
    if shards.len() < reports.len()
        || shards.iter().any(|shard| (shard.count, shard.all_tests) != (count, all_tests))
    {
        return vec![
            "these reports are not shards of one run: their numbers of shards or tests differ"
                .into(),
        ];
    }
    let mut seen = FxHashSet::default();
    let twice = shards.iter().filter(|shard| !seen.insert(shard.index));
    let mut problems: Vec<_> =
        twice.map(|shard| format!("shard {} of {count} is given twice", shard.index)).collect();
    let missing = (1..=count).filter(|index| !seen.contains(index)).take(MAX_NAMED);
    problems.extend(missing.map(|index| format!("shard {index} of {count} is missing")));
    let covered: usize = shards.iter().map(|shard| shard.tests).sum();
    if problems.is_empty() && covered != all_tests {
        problems.push(format!("the shards hold {covered} tests, but the run has {all_tests}"));
    }
    problems
}
