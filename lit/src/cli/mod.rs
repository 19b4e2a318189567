//! lit's command line, and the environment variables that stand in for parts of it.

mod argparse;
mod options;

pub(crate) use options::{Failures, Level, Options, Order, Severity};

use crate::session::Exit;
use crate::text::os_error;
use argparse::fail;
use clap::parser::ValueSource;
use clap::{ArgMatches, FromArgMatches};
use std::env;
use std::ffi::OsString;
use std::path::PathBuf;

pub(crate) fn parse(args: &[OsString]) -> Result<Options, Exit> {
    let mut words: Vec<OsString> = vec!["lit".into()];
    words.extend(from_environment());
    argparse::expand_files(args[1..].iter().cloned(), &mut words, 0)?;
    if let Some(extra) = env::var_os("LIT_OPTS") {
        let extra = crate::shell::split_words(extra.as_encoded_bytes());
        let extra = extra.map_err(|why| fail(&format!("in LIT_OPTS, {why}")))?;
        argparse::expand_files(
            extra.iter().map(|word| crate::text::as_path(word).into()),
            &mut words,
            0,
        )?;
    }
    let matches = argparse::matches(&words)?;
    let mut options =
        Options::from_arg_matches(&matches).map_err(|error| fail(&error.to_string()))?;
    options.apply_in_order(&matches);
    options.check()?;
    if options.incremental {
        println!("WARNING: --incremental is deprecated. Failing tests now always run first.");
    }
    if let Some(scratch) = variable("TEST_TMPDIR") {
        options.scratch = Some(scratch.into());
        // Bazel takes a runner that leaves this file alone for one that cannot shard.
        if let Some(path) = variable("TEST_SHARD_STATUS_FILE") {
            std::fs::write(&path, "").map_err(|error| fail(&os_error(&error, path)))?;
        }
    }
    Ok(options)
}

fn variable(name: &str) -> Option<OsString> {
    env::var_os(name).filter(|value| !value.is_empty())
}

/// Options that come before the command line's, which override them.
fn from_environment() -> Vec<OsString> {
    let mut sources = vec![
        ("--workers", "LIT_MAX_WORKERS"),
        ("--filter", "LIT_FILTER"),
        ("--filter-out", "LIT_FILTER_OUT"),
        ("--xfail", "LIT_XFAIL"),
        ("--xfail-not", "LIT_XFAIL_NOT"),
        ("--unsupported", "LIT_UNSUPPORTED"),
        ("--unsupported-not", "LIT_UNSUPPORTED_NOT"),
        ("--num-shards", "LIT_NUM_SHARDS"),
        ("--run-shard", "LIT_RUN_SHARD"),
        ("--python", "LIT_PYTHON"),
    ];
    let mut words = Vec::new();
    if variable("TEST_TMPDIR").is_some() {
        sources.push(("--xunit-xml-output", "XML_OUTPUT_FILE"));
        sources.push(("--filter", "TESTBRIDGE_TEST_ONLY"));
        if let Some(index) =
            variable("TEST_SHARD_INDEX").and_then(|text| text.to_str()?.parse::<u32>().ok())
        {
            sources.push(("--num-shards", "TEST_TOTAL_SHARDS"));
            words.push(format!("--run-shard={}", u64::from(index) + 1).into());
        }
    }
    let option =
        |(flag, name): (&str, &str)| Some([flag.into(), variable(name)?].join("=".as_ref()));
    words.extend(sources.into_iter().filter_map(option));
    words
}

impl Options {
    /// Several options set the same few things, and the last one wins.
    fn apply_in_order(&mut self, matches: &ArgMatches) {
        let is_given = |id: &&str| matches.value_source(id) == Some(ValueSource::CommandLine);
        let mut given: Vec<_> = matches.ids().map(|id| id.as_str()).filter(is_given).collect();
        given.sort_by_key(|id| matches.indices_of(id).and_then(|mut indices| indices.next_back()));
        let Options { test_output, print_result_after, diagnostic_level, order, .. } = *self;
        (self.test_output, self.print_result_after) = (Level::Off, Level::All);
        let choosers = ["test_output", "print_result_after", "quiet"];
        self.has_chosen_output = given.iter().any(|id| choosers.contains(id));
        for id in given {
            match id {
                "test_output" => self.show_output(test_output),
                "verbose" => self.show_output(Level::Failed),
                "show_all" => self.show_output(Level::All),
                "print_result_after" => self.show_results(print_result_after),
                "diagnostic_level" => self.diagnostic_level = diagnostic_level,
                "quiet" => {
                    self.show_results(Level::Failed);
                    self.test_output = Level::Off;
                    (self.diagnostic_level, self.terse_summary) = (Severity::Error, true);
                }
                "succinct" => {
                    self.show_results(Level::Failed);
                    (self.progress_bar, self.no_progress_bar) = (true, false);
                }
                "progress_bar" | "no_progress_bar" => {
                    (self.progress_bar, self.no_progress_bar) =
                        (id == "progress_bar", id != "progress_bar");
                }
                "terse_summary" | "no_terse_summary" => self.terse_summary = id == "terse_summary",
                "gtest_sharding" | "no_gtest_sharding" => {
                    self.no_gtest_sharding = id != "gtest_sharding"
                }
                "lint" | "no_lint" => (self.lint, self.no_lint) = (id == "lint", id != "lint"),
                "order" => self.order = order,
                _ => {}
            }
        }
        if self.shuffle {
            self.order = Order::Random;
        }
    }

    fn show_output(&mut self, level: Level) {
        (self.test_output, self.print_result_after) = (level, self.print_result_after.max(level));
    }

    fn show_results(&mut self, level: Level) {
        (self.test_output, self.print_result_after) = (self.test_output.min(level), level);
    }

    fn check(&self) -> Result<(), Exit> {
        Err(fail(match (self.run_shard, self.num_shards) {
            _ if self.inputs.is_empty() && !self.python_path && !self.serve_python => {
                "the following arguments are required: TEST_PATH"
            }
            _ if self.time_tests.is_some() && self.skip_test_time_recording => {
                "argument --skip-test-time-recording: not allowed with argument --time-tests"
            }
            _ if self.dry_run && !self.update_tests => "--dry-run needs --update-tests",
            _ if self.watch && (self.merge || self.driver_socket.is_some()) => {
                "--watch needs tests to run, and lit's own command line"
            }
            (Some(_), None) | (None, Some(_)) => {
                "--num-shards and --run-shard must be used together"
            }
            (index, count) if index > count => {
                "--run-shard must be between 1 and --num-shards (inclusive)"
            }
            (None, None) if self.shard_times.is_some() => {
                "--shard-times needs --num-shards and --run-shard"
            }
            _ => return Ok(()),
        }))
    }

    pub(crate) fn parameters(&self) -> impl DoubleEndedIterator<Item = (&str, &str)> {
        self.param.iter().map(|text| text.split_once('=').unwrap_or((text, "")))
    }

    pub(crate) fn parameter(&self, name: &str) -> Option<&str> {
        self.parameters().rfind(|(other, _)| *other == name).map(|(_, value)| value)
    }

    pub(crate) fn workers(&self) -> usize {
        self.workers.unwrap_or_else(|| std::thread::available_parallelism().map_or(1, usize::from))
    }

    pub(crate) fn interpreter(&self) -> PathBuf {
        self.python.clone().unwrap_or_else(|| "python3".into())
    }

    pub(crate) fn valgrind_features(&self) -> impl Iterator<Item = &'static str> {
        let features = [("valgrind", self.vg), ("vg_leak", self.vg && self.vg_leak)];
        features.into_iter().filter(|(_, is_on)| *is_on).map(|(name, _)| name)
    }

    pub(crate) fn valgrind_command(&self) -> Vec<String> {
        let leaks = if self.vg_leak { "--leak-check=full" } else { "--leak-check=no" };
        let fixed = "valgrind -q --run-libc-freeres=no --tool=memcheck --trace-children=yes --error-exitcode=123";
        let words =
            fixed.split(' ').chain([leaks]).map(String::from).chain(self.vg_arg.iter().cloned());
        words.filter(|_| self.vg).collect()
    }
}
