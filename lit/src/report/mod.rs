//! Everything that a run tells its users. Reporters read outcomes and change nothing.

mod github;
mod json;
pub(crate) mod listing;
pub(crate) mod live;
pub(crate) mod merge;
mod progress;
mod streams;
pub(crate) mod summary;
mod xunit;

pub(crate) use streams::{Log, Out};

use crate::discovery::Test;
use crate::files;
use crate::outcome::Outcome;
use crate::select::Shard;
use crate::session::Session;
use litkit_tool::describe;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

pub(crate) struct Record {
    pub test: Test,
    pub outcome: Outcome,
}

impl From<(Test, Outcome)> for Record {
    fn from((test, outcome): (Test, Outcome)) -> Self {
        Record { test, outcome }
    }
}

#[derive(Default)]
pub(crate) struct Results {
    pub records: Vec<Record>,
    pub elapsed: f64,
    pub shard: Option<Shard>,
    /// The tests that were chosen, but that the run ended before.
    pub unfinished: usize,
}

/// Puts the tests that a batch ran in its place.
pub(crate) fn split_batches(records: &mut Vec<Record>) {
    let batches: Vec<_> = records.extract_if(.., |record| record.outcome.parts.is_some()).collect();
    for Record { test: batch, outcome } in batches {
        for mut part in outcome.parts.into_iter().flatten() {
            part.outcome.worker = outcome.worker;
            let test = Test {
                python: batch.python.clone(),
                ..Test::new(&batch.suite, batch.config, part.path)
            };
            records.push(Record { test, outcome: part.outcome });
        }
    }
}

/// What a report is made from.
struct Contents<'a> {
    results: &'a Results,
    /// Sorted by name.
    records: Vec<&'a Record>,
    /// Configs that could not be read, and other errors outside any test.
    errors: usize,
}

type Writer = fn(&Contents, &mut dyn Write) -> io::Result<()>;

/// Writes the reports that were asked for, and says whether all could be.
pub(crate) fn write_files(results: &Results, session: &Session) -> bool {
    let options = &session.options;
    let all: [(&Option<PathBuf>, Writer); 5] = [
        (&options.output, json::write),
        (&options.xunit_xml_output, xunit::write),
        (&options.resultdb_output, json::write_resultdb),
        (&options.time_trace_output, json::write_trace),
        (&options.write_times, write_times),
    ];
    let mut is_written = true;
    for (path, write) in all.into_iter().filter_map(|(path, write)| Some((path.as_ref()?, write))) {
        let is_wanted =
            |record: &&Record| !options.report_failures_only || record.outcome.code.is_failure;
        let mut records: Vec<_> = results.records.iter().filter(is_wanted).collect();
        records.sort_by_key(|record| (record.test.suite.config, &record.test.name));
        let contents = Contents { results, records, errors: session.log.errors() };
        let target =
            if options.use_unique_output_file_name { unique(path) } else { Ok(path.clone()) };
        session.out.flush();
        if let Err(error) =
            target.and_then(|path| files::replace(&path, |file| write(&contents, file)))
        {
            session.log.fatal(&format!("cannot write {}: {}", path.display(), describe(&error)));
            is_written = false;
        }
    }
    github::write_summary(results, session);
    is_written
}

/// Makes `name.RANDOM.ext` for `name.ext`.
fn unique(path: &Path) -> io::Result<PathBuf> {
    let path = std::path::absolute(path)?;
    let prefix = format!("{}.", path.file_stem().unwrap_or_default().display());
    let suffix = path.extension().map(|text| format!(".{}", text.display())).unwrap_or_default();
    let file = tempfile::Builder::new()
        .prefix(&prefix)
        .suffix(&suffix)
        .tempfile_in(path.parent().unwrap_or(&path))?;
    Ok(file.keep()?.1)
}

fn write_times(contents: &Contents, file: &mut dyn Write) -> io::Result<()> {
    let mut timed = contents
        .records
        .iter()
        .filter_map(|record| Some((record.outcome.elapsed?, &record.test.name)));
    timed.try_for_each(|(time, name)| writeln!(file, "{time:.6} {name}"))
}
