//! The tables of `-stats` and `-time-passes`.

use crate::log::Records;
use std::time::Duration;

pub(crate) fn write(records: &Records, out: &mut Vec<u8>) {
    if !records.counts.is_empty() {
        statistics(records, out);
    }
    for (analyses, title) in
        [(false, "Pass execution timing report"), (true, "Analysis execution timing report")]
    {
        let rows = records.times.iter().filter(|((is_analysis, _), _)| *is_analysis == analyses);
        times(title, rows.map(|((_, class), &time)| (time, class.as_str())).collect(), out);
    }
}

fn banner(title: &str, out: &mut Vec<u8>) {
    let rule = format!("==={}===", "-".repeat(73));
    put!(out, "{rule}\n{}{title}\n{rule}\n", " ".repeat((80 - title.len()) / 2));
}

fn statistics(records: &Records, out: &mut Vec<u8>) {
    banner("... Statistics Collected ...", out);
    let digits = records.counts.values().map(|count| count.to_string().len()).max().unwrap_or(0);
    let width = records.counts.keys().map(|statistic| statistic.topic.len()).max().unwrap_or(0);
    for (statistic, count) in &records.counts {
        put!(out, "\n{count:digits$} {:width$} - {}", statistic.topic, statistic.description);
    }
    put!(out, "\n\n");
}

/// The times of all threads are added up.
fn times(title: &str, mut rows: Vec<(Duration, &str)>, out: &mut Vec<u8>) {
    if rows.is_empty() {
        return;
    }
    banner(title, out);
    rows.sort_by(|a, b| b.cmp(a));
    let total: Duration = rows.iter().map(|row| row.0).sum();
    let seconds = total.as_secs_f64();
    put!(out, "  Total Execution Time: {seconds:.4} seconds ({seconds:.4} wall clock)\n\n");
    put!(out, "   ---Wall Time---  --- Name ---\n");
    for (time, name) in rows.into_iter().chain([(total, "Total")]) {
        let share = 100.0 * time.as_secs_f64() / seconds.max(f64::MIN_POSITIVE);
        put!(out, "  {:7.4} ({share:5.1}%)  {name}\n", time.as_secs_f64());
    }
    put!(out, "\n");
}
