//! The reports that are JSON: lit's own, ResultDB's, and Chrome's trace.

use super::{Contents, Record};
use crate::outcome::{self, Outcome};
use crate::select::Shard;
use base64::Engine;
use bstr::ByteSlice;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use std::borrow::Cow;
use std::collections::BTreeMap;
use std::io::{self, Write};
use std::time::{Duration, SystemTime};

/// The release of lit whose formats these are.
const VERSION: [u32; 3] = [23, 1, 8];

#[derive(Serialize, Deserialize)]
pub(super) struct Report<T> {
    #[serde(rename = "__version__", skip_deserializing)]
    version: [u32; 3],
    pub elapsed: f64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub litkit: Option<Completeness>,
    pub tests: Vec<T>,
}

/// What `--merge` needs beyond lit's format. Left out when there is nothing to say.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Completeness {
    pub shard: Option<Shard>,
    pub unfinished: usize,
    pub errors: usize,
    /// For each code that a config defined: its label, and whether it is a failure.
    pub codes: BTreeMap<String, (String, bool)>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Entry<'a> {
    pub code: Cow<'a, str>,
    pub elapsed: Option<f64>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub metrics: BTreeMap<Cow<'a, str>, Value>,
    pub name: Cow<'a, str>,
    #[serde(default)]
    pub output: Cow<'a, str>,
}

fn entry<'a>(name: Cow<'a, str>, outcome: &'a Outcome) -> Entry<'a> {
    let metrics =
        outcome.metrics.iter().map(|(name, metric)| (name.into(), metric.value.clone())).collect();
    Entry {
        code: outcome.code.name.into(),
        elapsed: outcome.elapsed,
        metrics,
        name,
        output: outcome.output.to_str_lossy(),
    }
}

fn executed<'a>(contents: &'a Contents) -> impl Iterator<Item = &'a Record> {
    contents.records.iter().copied().filter(|record| record.outcome.ran())
}

fn print(value: &impl Serialize, file: &mut dyn Write) -> io::Result<()> {
    serde_json::to_writer_pretty(&mut *file, value)?;
    file.write_all(b"\n")
}

pub(super) fn write(contents: &Contents, file: &mut dyn Write) -> io::Result<()> {
    let mut tests = Vec::new();
    for Record { test, outcome } in executed(contents) {
        tests.extend(
            outcome
                .micro
                .iter()
                .map(|(name, micro)| entry(format!("{}:{name}", test.name).into(), micro)),
        );
        tests.push(entry(test.name.as_str().into(), outcome));
    }
    let (results, errors) = (contents.results, contents.errors);
    let litkit = (results.shard.is_some() || results.unfinished > 0 || errors > 0).then(|| {
        let custom = outcome::all_codes().into_iter().skip(outcome::STANDARD.len());
        let codes =
            custom.map(|code| (code.name.into(), (code.label.into(), code.is_failure))).collect();
        Completeness { shard: results.shard, unfinished: results.unfinished, errors, codes }
    });
    print(&Report { version: VERSION, elapsed: results.elapsed, litkit, tests }, file)
}

pub(super) fn write_resultdb(contents: &Contents, file: &mut dyn Write) -> io::Result<()> {
    let mut tests = Vec::new();
    for Record { test, outcome } in executed(contents) {
        tests.push(resultdb_entry(&test.name, outcome, outcome));
        let micro = outcome.micro.iter();
        tests.extend(micro.map(|(name, micro)| {
            resultdb_entry(&format!("{}:{name}microres", test.name), micro, outcome)
        }));
    }
    print(
        &Report { version: VERSION, elapsed: contents.results.elapsed, litkit: None, tests },
        file,
    )
}

fn resultdb_entry(name: &str, outcome: &Outcome, parent: &Outcome) -> Value {
    let start =
        SystemTime::UNIX_EPOCH + Duration::try_from_secs_f64(parent.start).unwrap_or_default();
    let log = base64::engine::general_purpose::STANDARD.encode(&outcome.output);
    let mut entry = json!({
        "artifacts": {"artifact-content-in-request": {"contents": log}},
        "duration": format!("{:.9}s", outcome.elapsed.or(parent.elapsed).unwrap_or(0.0)),
        "expected": !outcome.code.is_failure,
        "start_time": humantime::format_rfc3339_micros(start).to_string(),
        "summary_html": "<p><text-artifact artifact-id=\"artifact-content-in-request\"></p>",
        "testId": name,
    });
    entry["status"] = match outcome.code.name {
        "PASS" | "XPASS" | "FLAKYPASS" | "FIXED" => "PASS",
        "FAIL" | "XFAIL" => "FAIL",
        "UNSUPPORTED" => "SKIP",
        "UNRESOLVED" | "TIMEOUT" => "ABORT",
        _ => return entry,
    }
    .into();
    entry
}

pub(super) fn write_trace(contents: &Contents, file: &mut dyn Write) -> io::Result<()> {
    let first = executed(contents).map(|record| record.outcome.start).fold(f64::INFINITY, f64::min);
    let event = |Record { test, outcome }: &Record| {
        let (start, length) = ((outcome.start - first) * 1e6, outcome.elapsed.unwrap_or(0.0) * 1e6);
        json!({"dur": length as u64, "name": test.name, "ph": "X", "pid": outcome.worker + 1, "tid": 1, "ts": start as u64})
    };
    Ok(serde_json::to_writer_pretty(
        file,
        &json!({"traceEvents": executed(contents).map(event).collect::<Vec<_>>()}),
    )?)
}
