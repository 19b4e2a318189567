//! What is printed when the run is over.

use super::{Record, Results};
use crate::cli::Options;
use crate::outcome::{self, Code};
use crate::session::Session;
use crate::text::{bytes_of, one_line, relative};
use std::fmt::Write;

/// The records of each code that has any.
pub(super) fn by_code(results: &Results) -> Vec<(Code, Vec<&Record>)> {
    let group = |code: Code| {
        (code, results.records.iter().filter(|r| r.outcome.code == code).collect::<Vec<_>>())
    };
    outcome::all_codes().into_iter().map(group).filter(|(_, records)| !records.is_empty()).collect()
}

pub(crate) fn print(results: &Results, session: &Session) {
    let options = &session.options;
    let mut text = options.time_tests.map(|limit| times(results, limit)).unwrap_or_default();
    let mut groups = by_code(results);
    for (code, records) in groups.iter_mut().filter(|(code, _)| is_listed(code, options)) {
        writeln!(text, "{}\n{} Tests ({}):", "*".repeat(20), code.label, records.len()).unwrap();
        records.sort_by_key(|record| &record.test.name);
        for Record { test, .. } in records {
            let path = options
                .relative_paths
                .then(|| one_line(bytes_of(&relative(&test.file(), &session.cwd))));
            writeln!(text, "  {}", path.as_ref().unwrap_or(&test.name)).unwrap();
        }
        text.push('\n');
    }
    if !options.terse_summary {
        writeln!(text, "\nTesting Time: {:.2}s", results.elapsed).unwrap();
    }
    let total = results.records.len();
    writeln!(text, "\nTotal Discovered Tests: {total}").unwrap();
    groups.retain(|(code, _)| code.is_failure || !options.terse_summary);
    let label_width = groups.iter().map(|(code, _)| code.label.chars().count()).max().unwrap_or(0);
    let count_width =
        groups.iter().map(|(_, records)| records.len().to_string().len()).max().unwrap_or(0);
    for (code, records) in groups {
        let (count, share) = (records.len(), records.len() as f64 / total as f64 * 100.0);
        writeln!(text, "  {:label_width$}: {count:count_width$} ({share:.2}%)", code.label)
            .unwrap();
    }
    session.out.write(if super::github::is_host() { text.replace("##[", "## [") } else { text });
}

fn is_listed(code: Code, options: &Options) -> bool {
    match code.name {
        "EXCLUDED" => options.show_excluded,
        "SKIPPED" => options.show_skipped,
        "UNSUPPORTED" => options.show_unsupported,
        "PASS" => options.show_pass,
        "FLAKYPASS" => options.show_flakypass,
        "FIXED" => options.show_fixed,
        "XFAIL" => options.show_xfail,
        _ => code.is_failure,
    }
}

/// The slowest tests, and a histogram of all.
fn times(results: &Results, limit: usize) -> String {
    let timed = results
        .records
        .iter()
        .filter_map(|record| Some((record.outcome.elapsed?, &record.test.name)));
    let mut timed: Vec<_> = timed.filter(|(time, _)| *time > 0.0).collect();
    timed.sort_by(|a, b| b.0.total_cmp(&a.0));
    let Some(&(longest, _)) = timed.first() else { return String::new() };
    let (total, rule) = (timed.len(), "-".repeat(74));
    let mut text = format!("Slowest Tests ({} of {total}):\n{rule}\n", limit.min(total));
    for (time, name) in timed.iter().take(limit) {
        writeln!(text, "{time:.2}s: {name}").unwrap();
    }
    // The widest round step that makes more than ten bars.
    let power = longest.log10().ceil() as i32;
    let steps =
        (0..).flat_map(|less| [5.0, 2.5, 2.0, 1.0].map(|step| step * 10_f64.powi(power - less)));
    let step = steps.into_iter().find(|step| (longest / step).ceil() > 10.0).expect("steps shrink");
    let mut counts = vec![0; (longest / step).ceil() as usize];
    let last = counts.len() - 1;
    timed.iter().for_each(|(time, _)| counts[((time / step) as usize).min(last)] += 1);

    let whole_digits = longest.log10().ceil().max(0.0) as usize;
    let decimals = (3 - longest.log10().ceil() as i32).max(0) as usize;
    let width = whole_digits + decimals + usize::from(decimals > 0);
    let count_width = total.to_string().len();
    let range_width = 2 * (power + decimals as i32 + 2).max(0) as usize + 3;
    writeln!(text, "\nTest Times ({total}):\n{rule}").unwrap();
    let count_title = format!("{:^1$}", "Count", 2 * count_width + 1);
    writeln!(
        text,
        "[{:^range_width$}] :: [{:^40}] :: [{count_title}]\n{rule}",
        "Range", "Percentage"
    )
    .unwrap();
    for (index, count) in counts.iter().enumerate().rev() {
        let (from, to, bar) =
            (index as f64 * step, (index + 1) as f64 * step, "*".repeat(40 * count / total));
        let range = format!("[{from:width$.decimals$}s,{to:width$.decimals$}s)");
        writeln!(text, "{range} :: [{bar:40}] :: [{count:count_width$}/{total}]").unwrap();
    }
    text + &rule + "\n"
}
