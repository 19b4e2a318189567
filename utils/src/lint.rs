//! Lints the check files of a test: works out which calls read which text, for FileCheck's rules.

use crate::file_check::Usage;
use crate::split_file;
use bstr::ByteSlice;
use filecheck::Options;
use filecheck::lint::{self, Readers};
use lit::{Call, Subject};
use litkit_tool::lint::Finding;
use std::ops::Range;
use std::path::{Path, PathBuf};

#[derive(PartialEq)]
enum Target {
    Test,
    /// What `split-file` writes from these bytes of the test.
    Part(Range<usize>),
    File(PathBuf),
}

pub(crate) fn check_files(subject: &Subject) -> lit::Findings {
    let source = subject.source;
    let parts =
        if source.contains_str("split-file") { split_file::places(source) } else { Vec::new() };
    let mut targets = vec![(Target::Test, Vec::new(), Vec::new())];
    // Calls that cannot be judged: they are meant to fail, or read a file that the test makes.
    let (mut other_prefixes, mut is_all_unclear) = (Vec::new(), false);
    for call in &subject.calls {
        let Some(Usage { options, check_file, input_file, .. }) = Usage::of(call) else {
            is_all_unclear = true;
            continue;
        };
        is_all_unclear |= input_file.is_some_and(|input| input == subject.file);
        let Some(target) = target(call, &check_file, subject, &parts).filter(|_| call.is_verdict)
        else {
            other_prefixes.extend(options.checking_prefixes().into_iter().map(<[u8]>::to_vec));
            continue;
        };
        let index = targets.iter().position(|(known, ..)| *known == target).unwrap_or_else(|| {
            targets.push((target, Vec::new(), Vec::new()));
            targets.len() - 1
        });
        targets[index].1.push(options);
        targets[index].2.push(call.line);
    }
    let is_read_elsewhere = |prefix: &str| {
        let may_have_it = |text: &bstr::BString| prefix == "CHECK" || text.contains_str(prefix);
        // As in `sed s/.T1://`, which brings lines of the input to life.
        let is_edited = |line: &[u8]| {
            let command = line.split_once_str("RUN:").map_or(&b""[..], |(_, command)| command);
            let mut filters = command.split_str("|").filter(|part| {
                ["sed ", "grep ", "awk "].iter().any(|tool| part.contains_str(tool))
            });
            filters.any(|part| {
                part.split(|byte| !byte.is_ascii_alphanumeric() && !b"-_".contains(byte))
                    .any(|word| word == prefix.as_bytes())
            })
        };
        is_all_unclear
            || source.lines().any(is_edited)
            || other_prefixes.iter().any(|other| prefix.as_bytes().starts_with(other))
            || subject.unclear.iter().any(may_have_it)
    };
    let mut findings = Vec::new();
    for (target, calls, lines) in &targets {
        let check = |text: &[u8], comment_sign| {
            let is_shared = matches!(target, Target::File(_));
            lint::check(
                text,
                &Readers { calls, is_read_elsewhere: &is_read_elsewhere, is_shared, comment_sign },
            )
        };
        let (file, mut report) = match target {
            Target::Test => (None, check(source, subject.comment_sign)),
            Target::Part(range) => (None, check(&source[range.clone()], None)),
            Target::File(path) => {
                let Ok(text) = std::fs::read(path) else { continue };
                (Some(path.clone()), check(&text, None))
            }
        };
        if *target == Target::Test {
            // A part may be another test, a check file of its own, or mere data.
            let is_foreign = |part: &Range<usize>| {
                source[part.clone()].contains_str("RUN:")
                    || targets.iter().any(|(target, ..)| *target == Target::Part(part.clone()))
                    || !report.directives.iter().any(|offset| part.contains(offset))
            };
            let foreign: Vec<_> =
                parts.iter().map(|(_, part)| part).filter(|part| is_foreign(part)).collect();
            report
                .findings
                .retain(|finding| !foreign.iter().any(|part| part.contains(&finding.offset)));
        }
        let shift = if let Target::Part(range) = target { range.start } else { 0 };
        for (call, prefix) in &report.unused {
            // If its directives are there but misspelt, that is the finding.
            let is_explained =
                |finding: &Finding| finding.help.contains(&format!("mean '{prefix}"));
            if !report.findings.iter().any(is_explained) {
                findings.push((None, unused(prefix, &calls[*call], subject, lines[*call])));
            }
        }
        findings.extend(
            report.findings.into_iter().map(|finding| (file.clone(), finding.shifted(shift))),
        );
    }
    findings
}

fn target(
    call: &Call,
    name: &Path,
    subject: &Subject,
    parts: &[(&Path, Range<usize>)],
) -> Option<Target> {
    if name == subject.file {
        return Some(Target::Test);
    }
    let path = call.locate(name);
    let is_temporary = name.starts_with(subject.temp_dir);
    let part = parts
        .iter()
        .filter(|(part, _)| name.ends_with(part))
        .max_by_key(|(part, _)| part.iter().count());
    match part {
        _ if path == call.locate(subject.file) => Some(Target::Test),
        Some((_, range)) if is_temporary || name.is_relative() => Some(Target::Part(range.clone())),
        _ => (name.is_absolute() && !is_temporary && path.is_file()).then_some(Target::File(path)),
    }
}

fn unused(prefix: &[u8], options: &Options, subject: &Subject, line: usize) -> Finding {
    let word = if options.check_prefixes.is_empty() { b"FileCheck" } else { prefix };
    let prefix = prefix.as_bstr();
    let cause = format!("the prefix '{prefix}' has no checks");
    let help = format!("write a '{prefix}:' line, run litkit update-checks, or drop the prefix");
    Finding::new("unused-prefix", subject.place(line, word), cause, help)
}
