//! One invocation, from its options to its exit code.

use crate::cli::Options;
use crate::config::Config;
use crate::discovery::{self, Catalog};
use crate::outcome::{EXCLUDED, Outcome};
use crate::report::{self, Log, Out, Record, Results};
use crate::select::{self, Selection};
use crate::stop::Stop;
use crate::temporaries::Temporaries;
use crate::text::{bytes_of, one_line, owned_bytes};
use crate::tools::{Toolbox, Tools};
use crate::{process, python, run, times, watch};
use bstr::BString;
use litkit_tool::describe;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::Instant;

/// The exit code of a run that ends early. Its cause has been reported.
pub(crate) type Exit = u8;

/// What holds for the whole run, and Python configs can change.
#[derive(Default, serde::Deserialize)]
pub(crate) struct Settings {
    pub output_limit: Option<usize>,
    pub per_test_coverage: bool,
    /// How many tests of each group may run at once.
    pub groups: BTreeMap<String, Option<usize>>,
}

pub(crate) struct Session {
    pub options: Options,
    pub cwd: PathBuf,
    pub tools: Tools,
    pub stop: Stop,
    pub log: Log,
    pub out: Out,
    pub temporaries: Temporaries,
    given_settings: Settings,
    final_settings: OnceLock<Settings>,
    /// The tests' `TMPDIR`, which goes when the run ends.
    scratch: OnceLock<tempfile::TempDir>,
}

/// Does the work of the tool `name` in a new session.
pub(crate) fn with(
    options: Options,
    toolbox: Toolbox,
    name: &'static str,
    work: impl FnOnce(&Session) -> Result<u8, Exit>,
) -> Result<u8, Exit> {
    let log = Log::new(&options, name);
    let start = || {
        Ok((std::env::current_dir()?, Tools::new(toolbox, options.builtin_tools)?, Stop::new()?))
    };
    let (cwd, tools, stop) =
        start().map_err(|error: std::io::Error| log.fatal(&describe(&error)))?;
    let output_limit = options.parameter("output_limit").map(str::parse).transpose();
    let output_limit =
        output_limit.map_err(|_| log.fatal("-D output_limit takes a number of bytes"))?;
    let given_settings = Settings {
        output_limit,
        per_test_coverage: options.per_test_coverage,
        groups: BTreeMap::new(),
    };
    let (out, temporaries, final_settings, scratch) = Default::default();
    let session = Session {
        options,
        cwd,
        tools,
        stop,
        log,
        out,
        temporaries,
        given_settings,
        final_settings,
        scratch,
    };
    let code = work(&session).unwrap_or_else(|code| code);
    let code = session.out.close(&session.log).unwrap_or(code);
    Ok(session.stop.signal().map_or(code, |signal| 128 + signal))
}

impl Session {
    pub(crate) fn dispatch(&self, args: &[std::ffi::OsString]) -> Result<u8, Exit> {
        let options = &self.options;
        if options.python_path {
            let folder = self.tools.python_folder().map_err(|why| self.log.fatal(&why))?;
            self.out.write([&owned_bytes(folder)[..], b"\n"].concat());
            return Ok(0);
        } else if options.merge {
            return Ok(self.conclude(report::merge::merge(self)?));
        }
        if options.serve_python {
            self.catch_signals()?;
            return python::serve(self);
        } else if options.watch && options.watch_round.is_none() {
            self.catch_signals()?;
            return watch::watch(args, self);
        }
        let is_listing = options.show_suites || options.show_tests || options.show_used_features;
        let mut catalog = self.catalog(!is_listing)?;
        if is_listing {
            report::listing::print(&mut catalog, self);
            return Ok(if self.log.errors() > 0 { 2 } else { 0 });
        }
        let Some(list) = &options.watch_round else { return self.run(catalog) };
        watch::narrow(&mut catalog, list, self)?;
        if catalog.tests.is_empty() {
            return Ok(0);
        }
        let code = self.run(catalog);
        self.check_signal()?;
        self.out.write("\n-- Watching for changes; Ctrl-C stops --\n");
        code
    }

    fn catch_signals(&self) -> Result<(), Exit> {
        self.stop.catch_signals().map_err(|error| self.log.fatal(&describe(&error)))
    }

    /// The tests, of which there is at least one, with their final configs.
    pub(crate) fn catalog(&self, will_run: bool) -> Result<Catalog, Exit> {
        self.catch_signals()?;
        let mut catalog = discovery::discover(self)?;
        if catalog.tests.is_empty() {
            if self.log.errors() == 0 {
                self.log.raw("error: did not discover any tests for provided path(s)");
            }
            return Err(2);
        }
        if will_run {
            self.make_scratch();
        }
        if let Some(settings) = python::finish(&mut catalog, self)? {
            self.final_settings.get_or_init(|| settings);
        }
        Ok(catalog)
    }

    /// A path for messages: from the working directory, if it is below that.
    pub(crate) fn shown(&self, path: &Path) -> String {
        one_line(bytes_of(path.strip_prefix(&self.cwd).unwrap_or(path)))
    }

    fn run(&self, Catalog { configs, tests, python }: Catalog) -> Result<u8, Exit> {
        let discovered = tests.len();
        let Selection { chosen, excluded, shard, has_match } = select::select(tests, self)?;
        if chosen.is_empty() {
            let code = self.explain_empty_run(has_match, discovered);
            let is_written = report::write_files(&Results { shard, ..Results::default() }, self);
            return Ok(if is_written && self.log.errors() == 0 { code } else { 2 });
        }
        let clock = Instant::now();
        let outcomes = run::run(&chosen, discovered, &configs, python.as_ref(), self);
        let elapsed = clock.elapsed().as_secs_f64();
        if self.stop.is_due() {
            self.kill_strays(None);
        }
        if let Some(python) = &python {
            python.collect_diagnostics(self);
        }
        let mut records: Vec<_> = chosen.into_iter().zip(outcomes).map(Record::from).collect();
        if !self.options.skip_test_time_recording && !self.options.no_execute {
            times::record(&records, self);
        }
        let unfinished = records.iter().filter(|record| record.outcome.elapsed.is_none()).count();
        report::split_batches(&mut records);
        records.extend(
            excluded.into_iter().map(|test| Record::from((test, Outcome::new(EXCLUDED, "")))),
        );
        Ok(self.conclude(Results { records, elapsed, shard, unfinished }))
    }

    fn explain_empty_run(&self, has_match: bool, discovered: usize) -> u8 {
        if has_match {
            self.log.raw("warning: shard does not contain any tests.  Consider decreasing the number of shards.");
            return 0;
        }
        let (advice, code) = match self.options.allow_empty_runs {
            true => ("Suppressing error because '--allow-empty-runs' was specified.", 0),
            false => ("Use '--allow-empty-runs' to suppress this error.", 2),
        };
        self.log.raw(&format!(
            "error: filter did not match any tests (of {discovered} discovered).  {advice}"
        ));
        code
    }

    fn conclude(&self, results: Results) -> u8 {
        // The files come first: the terminal's reader may be gone, or slow.
        let is_written = report::write_files(&results, self);
        report::summary::print(&results, self);
        let (errors, warnings) = (self.log.errors(), self.log.warnings());
        if errors > 0 {
            self.log.raw(&format!("\n{errors} error(s) in tests"));
        } else if warnings > 0 {
            self.log.raw(&format!("\n{warnings} warning(s) in tests"));
        }
        let has_failure = results.records.iter().any(|record| record.outcome.code.is_failure);
        // The process ends now, and freeing each record would take longer than printing it did.
        std::mem::forget(results);
        if errors > 0 || !is_written {
            return 2;
        }
        if has_failure && self.options.ignore_fail {
            self.log
                .raw("\nExiting with status 0 instead of 1 because '--ignore-fail' was specified.");
            return 0;
        }
        has_failure.into()
    }

    pub(crate) fn settings(&self) -> &Settings {
        self.final_settings.get().unwrap_or(&self.given_settings)
    }

    /// In seconds; 0 for none.
    pub(crate) fn timeout(&self, config: &Config) -> f64 {
        self.options.timeout.map_or(config.timeout, |seconds| seconds as f64)
    }

    pub(crate) fn check_signal(&self) -> Result<(), Exit> {
        self.stop.signal().map_or(Ok(()), |signal| Err(128 + signal))
    }

    fn make_scratch(&self) {
        if std::env::var_os("LIT_PRESERVES_TMP").is_some() {
            return;
        }
        let parent = self.options.scratch.clone().unwrap_or_else(std::env::temp_dir);
        match tempfile::Builder::new().prefix("lit-tmp-").tempdir_in(&parent) {
            Ok(folder) => drop(self.scratch.set(folder)),
            Err(error) => self.log.warning(&format!("tests get no TMPDIR of their own: {error}")),
        }
    }

    pub(crate) fn scratch_variables(&self) -> impl Iterator<Item = (BString, BString)> {
        let entries = |folder: &tempfile::TempDir| {
            ["TMPDIR", "TMP", "TEMP", "TEMPDIR"]
                .map(|name| (name.into(), owned_bytes(folder.path())))
        };
        self.scratch.get().into_iter().flat_map(entries)
    }

    /// Ends the daemons that this run's tests started, or those with `entry` in their environment.
    pub(crate) fn kill_strays(&self, entry: Option<BString>) {
        if let Some((name, folder)) = self.scratch_variables().next() {
            let mark = BString::from(bstr::join("=", [name, folder]));
            process::kill_marked(&std::iter::once(mark).chain(entry).collect::<Vec<_>>());
        }
    }
}
