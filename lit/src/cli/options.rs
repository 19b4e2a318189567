//! The options, and their help.

use crate::pattern::Pattern;
use clap::ValueEnum;
use std::path::PathBuf;

/// For which tests something is shown.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, ValueEnum)]
pub(crate) enum Level {
    Off,
    Failed,
    FailedOrFlaky,
    All,
}

#[derive(Clone, Copy, PartialEq, PartialOrd, ValueEnum, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Severity {
    Error,
    Warning,
    Note,
}

#[derive(Clone, Copy, ValueEnum, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Order {
    Lexical,
    Random,
    Smart,
}

#[derive(Clone, Copy, Default, PartialEq, ValueEnum, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Failures {
    /// The command that failed, its output, and a line to reproduce it
    Brief,
    /// Every command and its output, as LLVM's lit shows them
    #[default]
    Transcript,
}

#[derive(clap::Parser)]
#[command(
    name = "lit",
    about = "Run the tests in files and folders",
    version = concat!("23.1.8 (litkit ", env!("CARGO_PKG_VERSION"), ")"),
    help_template = "usage: lit [-h] [options] TEST_PATH [TEST_PATH ...]\n\n{about}\n\n{all-args}{after-help}",
    after_help = "@FILE stands for the lines of FILE. LIT_OPTS holds more options, which come last.\n\n\
        Example:\n  litkit lit -sv --filter=loops test",
    infer_long_args = true,
    args_override_self = true,
    allow_negative_numbers = true
)]
pub(crate) struct Options {
    /// A test, or a folder of tests
    #[arg(value_name = "TEST_PATH")]
    pub inputs: Vec<PathBuf>,
    /// How many tests run at once [default: one for each core]
    #[arg(short = 'j', long, visible_alias = "threads", value_name = "N", value_parser = positive)]
    pub workers: Option<usize>,
    /// Look for NAME.toml, NAME.cfg and so on
    #[arg(long, value_name = "NAME", default_value = "lit")]
    pub config_prefix: String,
    /// Give the configs a parameter
    #[arg(short = 'D', long, value_name = "NAME=VAL")]
    pub param: Vec<String>,
    /// The interpreter for Python configs [default: python3; LIT_PYTHON]
    #[arg(long, value_name = "PROGRAM")]
    pub python: Option<PathBuf>,
    /// Print the folder that holds the Python package `lit`, and exit
    #[arg(long)]
    pub python_path: bool,
    /// Answer the calls of a Python program that imports `lit` by itself
    #[arg(long, hide = true)]
    pub serve_python: bool,
    /// The socket of the Python program that started this run
    #[arg(long, hide = true)]
    pub driver_socket: Option<i32>,
    /// The name of the script that started this run, for the configs' messages
    #[arg(long, hide = true)]
    pub called_as: Option<String>,
    /// Join the JSON reports of shards, given in the place of tests
    #[arg(long)]
    pub merge: bool,

    /// Whose commands and output are shown
    #[arg(long, value_name = "TESTS", default_value = "off", help_heading = "Output")]
    pub test_output: Level,
    /// Whose result lines are shown
    #[arg(long, value_name = "TESTS", default_value = "all", help_heading = "Output")]
    pub print_result_after: Level,
    /// The mildest message that is shown
    #[arg(long, value_name = "LEVEL", default_value = "note", help_heading = "Output")]
    pub diagnostic_level: Severity,
    /// Count only failures in the summary
    #[arg(long, help_heading = "Output")]
    pub terse_summary: bool,
    /// Count every result, and give the time
    #[arg(long, help_heading = "Output")]
    no_terse_summary: bool,
    /// Show only failures and errors
    #[arg(short, long, help_heading = "Output")]
    quiet: bool,
    /// Show only failures, and a progress bar
    #[arg(short, long, help_heading = "Output")]
    succinct: bool,
    /// Show the commands and output of tests that fail
    #[arg(short, long, alias = "echo-all-commands", help_heading = "Output")]
    verbose: bool,
    /// Show the commands and output of all tests
    #[arg(short = 'a', long, help_heading = "Output")]
    show_all: bool,
    /// How a failure is shown [default: brief in a lit.toml suite]
    #[arg(long, value_name = "STYLE", help_heading = "Output")]
    pub failures: Option<Failures>,
    /// Name tests in the summary by their paths from here
    #[arg(short, long, help_heading = "Output")]
    pub relative_paths: bool,
    /// Show a progress bar [default on a terminal]
    #[arg(long, help_heading = "Output")]
    pub progress_bar: bool,
    /// Show no progress bar
    #[arg(long, help_heading = "Output")]
    pub no_progress_bar: bool,
    /// Redraw the progress bar at most this often
    #[arg(long, value_name = "SECONDS", value_parser = interval, help_heading = "Output")]
    pub min_output_interval: Option<f64>,
    /// List the excluded tests in the summary
    #[arg(long, help_heading = "Output")]
    pub show_excluded: bool,
    /// List the skipped tests
    #[arg(long, help_heading = "Output")]
    pub show_skipped: bool,
    /// List the unsupported tests
    #[arg(long, help_heading = "Output")]
    pub show_unsupported: bool,
    /// List the tests that passed
    #[arg(long, help_heading = "Output")]
    pub show_pass: bool,
    /// List the tests that passed on a retry
    #[arg(long, help_heading = "Output")]
    pub show_flakypass: bool,
    /// List the tests that passed after an update
    #[arg(long, help_heading = "Output")]
    pub show_fixed: bool,
    /// List the tests that failed as expected
    #[arg(long, help_heading = "Output")]
    pub show_xfail: bool,
    /// List the N slowest tests, or all, and draw a histogram
    #[arg(long, value_name = "N", num_args = 0..=1, require_equals = true, default_missing_value = "20")]
    #[arg(value_parser = count_or_all, help_heading = "Output")]
    pub time_tests: Option<usize>,

    /// Write a JSON report
    #[arg(short, long, value_name = "PATH", help_heading = "Reports")]
    pub output: Option<PathBuf>,
    /// Write an xUnit report
    #[arg(long, value_name = "PATH", help_heading = "Reports")]
    pub xunit_xml_output: Option<PathBuf>,
    /// Write a ResultDB report
    #[arg(long, value_name = "PATH", help_heading = "Reports")]
    pub resultdb_output: Option<PathBuf>,
    /// Write a Chrome trace of the run
    #[arg(long, value_name = "PATH", help_heading = "Reports")]
    pub time_trace_output: Option<PathBuf>,
    /// Write the tests' times, for --shard-times
    #[arg(long, value_name = "PATH", help_heading = "Reports")]
    pub write_times: Option<PathBuf>,
    /// Put only failures in the reports
    #[arg(long, help_heading = "Reports")]
    pub report_failures_only: bool,
    /// Give each report a name that no file has yet
    #[arg(long, help_heading = "Reports")]
    pub use_unique_output_file_name: bool,

    /// Put a folder first on the tests' PATH
    #[arg(long, value_name = "DIR", help_heading = "Execution")]
    pub path: Vec<PathBuf>,
    /// Seconds that one test may take; 0 for no limit
    #[arg(long, value_name = "N", value_parser = non_negative, help_heading = "Execution")]
    pub timeout: Option<usize>,
    /// Retry a failed test, unless it or its config says how often
    #[arg(long, value_name = "N", value_parser = retries, help_heading = "Execution")]
    pub max_retries_per_test: Option<u32>,
    /// Stop after this many failures
    #[arg(long, value_name = "N", value_parser = positive, help_heading = "Execution")]
    pub max_failures: Option<usize>,
    /// Stop after this many seconds
    #[arg(long, value_name = "N", value_parser = positive, help_heading = "Execution")]
    pub max_time: Option<usize>,
    /// Read the tests, but take their commands to succeed
    #[arg(long, help_heading = "Execution")]
    pub no_execute: bool,
    /// Exit with 0 when the filters leave no test
    #[arg(long, help_heading = "Execution")]
    pub allow_empty_runs: bool,
    /// Exit with 0 when tests fail
    #[arg(long, help_heading = "Execution")]
    pub ignore_fail: bool,
    /// Give each RUN line its own LLVM_PROFILE_FILE
    #[arg(long, help_heading = "Execution")]
    pub per_test_coverage: bool,
    /// Leave .lit_test_times.txt as it is
    #[arg(long, help_heading = "Execution")]
    pub skip_test_time_recording: bool,
    /// Run each GoogleTest program in several parts [default]
    #[arg(long, help_heading = "Execution")]
    gtest_sharding: bool,
    /// Run each GoogleTest program whole
    #[arg(long, help_heading = "Execution")]
    pub no_gtest_sharding: bool,
    /// Use litkit's FileCheck, count and split-file, whichever ones a RUN line names
    #[arg(long, help_heading = "Execution")]
    pub builtin_tools: bool,
    /// Run external shells and GoogleTest programs under valgrind
    #[arg(long, help_heading = "Execution")]
    pub vg: bool,
    /// Have valgrind look for leaks
    #[arg(long, help_heading = "Execution")]
    pub vg_leak: bool,
    /// An argument for valgrind
    #[arg(long, value_name = "ARG", help_heading = "Execution")]
    pub vg_arg: Vec<String>,
    /// Let no test with a lint finding pass [default in a lit.toml suite]
    #[arg(long, help_heading = "Execution")]
    pub lint: bool,
    /// Do not lint the tests
    #[arg(long, help_heading = "Execution")]
    pub no_lint: bool,
    /// Repair the checks and expected files of the tests that fail
    #[arg(long, help_heading = "Execution")]
    pub update_tests: bool,
    /// With --update-tests: only print the repairs, as diffs
    #[arg(long, alias = "check", help_heading = "Execution")]
    pub dry_run: bool,
    /// Keep running, and rerun the tests that a changed file or tool affects
    #[arg(long, help_heading = "Execution")]
    pub watch: bool,
    /// The file through which one round of --watch talks with its parent
    #[arg(long, hide = true)]
    pub watch_round: Option<PathBuf>,

    /// Run only the tests whose names match [LIT_FILTER]
    #[arg(long, value_name = "REGEX", value_parser = filter, help_heading = "Selection")]
    pub filter: Option<&'static Pattern>,
    /// Leave out the tests whose names match [LIT_FILTER_OUT]
    #[arg(long, value_name = "REGEX", value_parser = filter, help_heading = "Selection")]
    pub filter_out: Option<&'static Pattern>,
    /// Run only the tests that failed last time
    #[arg(long, help_heading = "Selection")]
    pub filter_failed: bool,
    /// Run at most this many tests
    #[arg(long, value_name = "N", value_parser = positive, help_heading = "Selection")]
    pub max_tests: Option<usize>,
    /// smart is last failed first, then slowest first
    #[arg(long, default_value = "smart", help_heading = "Selection")]
    pub order: Order,
    #[arg(long, hide = true)]
    pub shuffle: bool,
    #[arg(short, long, hide = true)]
    pub incremental: bool,
    /// Expect these tests, with ; between them, to fail [LIT_XFAIL]
    #[arg(long, value_name = "LIST", help_heading = "Selection")]
    pub xfail: Option<String>,
    /// Expect these tests to pass, whatever they say [LIT_XFAIL_NOT]
    #[arg(long, value_name = "LIST", help_heading = "Selection")]
    pub xfail_not: Option<String>,
    /// Leave out the tests that are expected to fail
    #[arg(long, help_heading = "Selection")]
    pub exclude_xfail: bool,
    /// Take these tests as unsupported [LIT_UNSUPPORTED]
    #[arg(long, value_name = "LIST", help_heading = "Selection")]
    pub unsupported: Option<String>,
    /// Ignore the UNSUPPORTED lines of these tests [LIT_UNSUPPORTED_NOT]
    #[arg(long, value_name = "LIST", help_heading = "Selection")]
    pub unsupported_not: Option<String>,
    /// Split the tests into M shards [LIT_NUM_SHARDS]
    #[arg(long, value_name = "M", value_parser = positive, help_heading = "Selection")]
    pub num_shards: Option<usize>,
    /// Run shard N, from 1 to M [LIT_RUN_SHARD]
    #[arg(long, value_name = "N", value_parser = positive, help_heading = "Selection")]
    pub run_shard: Option<usize>,
    /// Make the shards equal in time, by this times file
    #[arg(long, value_name = "PATH", help_heading = "Selection")]
    pub shard_times: Option<PathBuf>,

    /// Say which configs are read
    #[arg(long, help_heading = "Inspection")]
    pub debug: bool,
    /// List the suites, and exit
    #[arg(long, help_heading = "Inspection")]
    pub show_suites: bool,
    /// List the tests, and exit
    #[arg(long, help_heading = "Inspection")]
    pub show_tests: bool,
    /// List the features that tests name, and exit
    #[arg(long, help_heading = "Inspection")]
    pub show_used_features: bool,

    /// Under Bazel, the one folder that may be written.
    #[arg(skip)]
    pub scratch: Option<PathBuf>,
    /// An option says whose output is shown, so none is shown unasked.
    #[arg(skip)]
    pub has_chosen_output: bool,
    /// A file outside any suite is taken as a test all the same.
    #[arg(skip)]
    pub needs_no_suite: bool,
}

fn positive(text: &str) -> Result<usize, String> {
    let number = text.parse().ok().filter(|&number| number > 0);
    number.ok_or(format!("requires positive integer, but found '{text}'"))
}

fn non_negative(text: &str) -> Result<usize, String> {
    text.parse().map_err(|_| format!("requires non-negative integer, but found '{text}'"))
}

fn retries(text: &str) -> Result<u32, String> {
    positive(text).map(|count| count.try_into().unwrap_or(u32::MAX))
}

fn count_or_all(text: &str) -> Result<usize, String> {
    if text == "all" { Ok(usize::MAX) } else { positive(text) }
}

fn interval(text: &str) -> Result<f64, String> {
    let problem = format!("requires non-negative float, but found '{text}'");
    let seconds: f64 = text.parse().map_err(|_| format!("conversion error - {problem}"))?;
    if seconds >= 0.0 { Ok(seconds) } else { Err(problem) }
}

fn filter(text: &str) -> Result<&'static Pattern, String> {
    Pattern::checked(&format!("(?i){text}"))
        .map_err(|why| format!("invalid regular expression: '{text}', {why}"))
}
