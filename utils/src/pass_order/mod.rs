//! `litkit pass-order`: a trace -> the pipeline's shape -> its differences from a baseline.

mod baseline;
mod compare;
mod fold;
mod legacy;
mod manager;
mod pipeline;
mod rules;
mod shape;
mod trace;

use baseline::Baseline;
use litkit_tool::{Host, Stream, describe, flags, github, replace_file};
use rules::Rule;
use serde_json::json;
use std::ffi::OsString;
use std::io::ErrorKind;
use std::path::PathBuf;
use trace::Trace;

const DIFFERS: u8 = 1;
const UNUSABLE: u8 = 2;

#[derive(clap::Parser)]
#[command(
    about = "Compare the trace of passes on standard input with a baseline",
    after_help = "Rules:\n  A before B | A directly after B | A runs N times | A never runs\n  \
                  A runs inside B | A is computed at most N times\n\n\
                  Example:\n  opt -O2 -debug-pass-manager -disable-output in.ll 2>&1 \
                  | litkit pass-order --update O2.passes"
)]
struct Flags {
    #[arg(value_name = "BASELINE")]
    baseline: Option<PathBuf>,
    /// Write the trace's pipeline to the baseline, whose rules and comments stay
    #[arg(long)]
    update: bool,
    /// Count analyses too; the baseline remembers it
    #[arg(long, value_name = "bool", num_args = 0..=1, default_missing_value = "true", value_parser = flags::boolean)]
    analyses: Option<bool>,
    /// A rule that must hold, besides those of the baseline
    #[arg(long, value_name = "rule")]
    rule: Vec<String>,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

/// One reason for the gate to fail.
struct Finding {
    /// `moved`, `inserted`, `removed`, `changed`, `rule` or `trace`.
    kind: &'static str,
    pass: Option<String>,
    /// Of the baseline.
    line: Option<usize>,
    message: String,
}

pub(crate) fn command() -> clap::Command {
    <Flags as clap::CommandFactory>::command()
}

pub(crate) fn main(args: &[OsString], host: &mut dyn Host) -> u8 {
    let flags: Flags = match flags::parse(args, host) {
        Ok(flags) => flags,
        Err(code) => return if code == 0 { 0 } else { UNUSABLE },
    };
    match gate(&flags, host) {
        Ok(findings) => {
            report(&findings, &flags, host);
            if findings.is_empty() { 0 } else { DIFFERS }
        }
        Err(message) => {
            host.print(Stream::Stderr, format!("pass-order: error: {message}\n"));
            UNUSABLE
        }
    }
}

fn gate(flags: &Flags, host: &mut dyn Host) -> Result<Vec<Finding>, String> {
    let baseline = load(flags, host)?;
    let given = flags.rule.iter().map(|text| Rule::parse(text, None));
    let given: Vec<_> = given.collect::<Result<_, _>>()?;
    let has_analyses = flags.analyses.unwrap_or(baseline.has_analyses);
    if has_analyses && !baseline.has_analyses && baseline.pipeline.is_some() && !flags.update {
        return Err("the baseline has no analyses; add them with --update --analyses".into());
    }
    let rules = || baseline.rules.iter().chain(&given);
    let unusable = |message| Ok(vec![Finding { kind: "trace", pass: None, line: None, message }]);
    let trace = match Trace::read(host, has_analyses || rules().next().is_some()) {
        Ok(trace) => trace,
        Err(message) => return unusable(message),
    };
    let steps = trace.steps(has_analyses);
    if steps.is_empty() {
        return unusable("the trace has analyses, but no pass".into());
    }
    let mut findings = Vec::new();
    if let Some(expected) = baseline.steps(has_analyses).filter(|_| !flags.update) {
        if let Some(format) = baseline.format.filter(|&format| format != trace.format) {
            let (old, new) = (format.flag(), trace.format.flag());
            return unusable(format!("the baseline is from {old}, but this trace from {new}"));
        }
        findings = compare::differences(&expected, &steps);
    }
    findings.extend(rules().filter_map(|rule| rule.check(&trace)));
    if let Some(path) = flags.baseline.as_ref().filter(|_| flags.update && findings.is_empty()) {
        let text = baseline.updated(trace.format, has_analyses, &steps);
        let news = if baseline.pipeline.is_none() && !baseline.rules.is_empty() {
            "has only rules, which hold; add a line 'pipeline:' to record the order too"
        } else if text == baseline.text {
            "is up to date"
        } else {
            replace_file(&host.resolve(path), |file| file.write_all(text.as_bytes())).map_err(
                |error| format!("cannot write {}: {}", path.display(), describe(&error)),
            )?;
            "is updated"
        };
        host.print(Stream::Stderr, format!("pass-order: {} {news}\n", path.display()));
    }
    Ok(findings)
}

fn load(flags: &Flags, host: &mut dyn Host) -> Result<Baseline, String> {
    let Some(path) = &flags.baseline else {
        return match flags.rule.is_empty() || flags.update {
            true => Err("name a baseline, or give a --rule; see --help".into()),
            false => Ok(Baseline::default()),
        };
    };
    let name = path.display();
    let bytes = match host.read_file(path) {
        Ok(bytes) => bytes,
        Err(error) if error.kind() != ErrorKind::NotFound => {
            return Err(format!("cannot read {name}: {}", describe(&error)));
        }
        Err(_) if flags.update => Vec::new(),
        Err(_) => return Err(format!("{name} does not exist; write it with --update")),
    };
    let text = String::from_utf8(bytes).map_err(|_| format!("{name} is not UTF-8 text"))?;
    let baseline = Baseline::parse(text).map_err(|(line, why)| format!("{name}:{line}: {why}"))?;
    if baseline.pipeline.is_none() && baseline.rules.is_empty() && !flags.update {
        return Err(format!("{name} has neither a pipeline nor a rule; write it with --update"));
    }
    Ok(baseline)
}

fn report(findings: &[Finding], flags: &Flags, host: &mut dyn Host) {
    let path = flags.baseline.clone().unwrap_or_else(|| "pass-order".into());
    if flags.json {
        let entry = |Finding { kind, pass, line, message }: &Finding| json!({ "kind": kind, "pass": pass, "line": line, "message": message });
        let report = json!({
            "version": 1,
            "baseline": flags.baseline.as_ref().map(|path| path.to_string_lossy()),
            "passed": findings.is_empty(),
            "findings": findings.iter().map(entry).collect::<Vec<_>>(),
        });
        host.print(Stream::Stdout, format!("{report:#}\n"));
    }
    let mut text = String::new();
    for Finding { line, message, .. } in findings {
        if !flags.json {
            let place = line.map_or("pass-order".into(), |n| format!("{}:{n}", path.display()));
            text += &format!("{place}: error: {}\n", message.replace("##[", "## ["));
        }
        if github::is_host() {
            text += &github::error(&path, line.unwrap_or(1), "pass-order", message);
        }
    }
    if !flags.json && findings.iter().any(|finding| !["rule", "trace"].contains(&finding.kind)) {
        text += "  help: if the new order is intended, run this again with --update\n";
    }
    host.print(if flags.json { Stream::Stderr } else { Stream::Stdout }, text);
}
