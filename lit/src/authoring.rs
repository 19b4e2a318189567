//! What `lint` and `update-checks` share: their options for finding tests, and the calls to
//! FileCheck that they pass to the binary, which knows FileCheck's language.

use crate::cli::Options;
use crate::discovery::Catalog;
use crate::lint::Subject;
use crate::session::{Exit, Session};
use crate::text::{as_path, bytes_of};
use crate::update::{Case, Draft, Goal};
use bstr::BString;
use clap::Parser;
use litkit_tool::lint::Finding;
use litkit_tool::{Host, Stream};
use std::ffi::OsString;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// Each with its file, if that is not the test's.
pub type Findings = Vec<(Option<PathBuf>, Finding)>;

/// What the runner asks of one who knows FileCheck's language.
#[derive(Clone, Copy)]
pub struct Author {
    pub lint: fn(&Subject) -> Findings,
    /// New contents for files, with which the test has been seen to pass.
    pub update: fn(&Case, Goal) -> Result<Draft, String>,
    /// The name of each part that `split-file` makes of a text, and where it is there.
    pub parts: fn(&[u8]) -> Parts<'_>,
}

type Parts<'a> = Vec<(&'a Path, std::ops::Range<usize>)>;

/// A command of a test and, if the test was run, what it was given.
#[derive(Default)]
pub struct Call {
    /// Of the RUN line.
    pub line: usize,
    pub args: Vec<BString>,
    pub cwd: PathBuf,
    /// `FILECHECK_OPTS`
    pub options: BString,
    /// Whether the test needs it to succeed, and does not read what it says.
    pub is_verdict: bool,
    pub stdin: Vec<u8>,
    /// The files that its arguments name, as they were then.
    pub files: Vec<(PathBuf, Vec<u8>)>,
}

impl Call {
    /// Runs a tool's code on what the call was given, and drops what it prints.
    pub fn replay<T>(&self, tool: impl FnOnce(&[OsString], &mut dyn Host) -> T) -> T {
        let args: Vec<OsString> = self.args.iter().map(|arg| as_path(arg).into()).collect();
        tool(&args, &mut Replay { call: self, sink: io::sink() })
    }

    /// The one name of a file that an argument names.
    pub fn locate(&self, name: &Path) -> PathBuf {
        crate::script::paths::real(&self.cwd.join(name))
    }
}

struct Replay<'a> {
    call: &'a Call,
    sink: io::Sink,
}

impl Host for Replay<'_> {
    fn env(&self, name: &str) -> Option<OsString> {
        (name == "FILECHECK_OPTS").then(|| as_path(&self.call.options).into())
    }

    fn resolve(&self, path: &Path) -> PathBuf {
        self.call.locate(path)
    }

    fn read_stdin(&mut self) -> io::Result<Vec<u8>> {
        Ok(self.call.stdin.clone())
    }

    fn read_file(&mut self, path: &Path) -> io::Result<Vec<u8>> {
        let path = self.resolve(path);
        let file = self.call.files.iter().find(|(known, _)| *known == path);
        file.map(|(_, bytes)| bytes.clone()).ok_or(io::ErrorKind::NotFound.into())
    }

    fn output(&mut self, _: Stream) -> &mut dyn Write {
        &mut self.sink
    }

    fn is_terminal(&self, _: Stream) -> bool {
        false
    }

    fn should_stop(&self) -> bool {
        false
    }
}

/// The options of lit that decide what a test's RUN lines are.
#[derive(clap::Args)]
pub(crate) struct Suites {
    /// A test, or a folder of tests
    #[arg(value_name = "PATH", required = true)]
    inputs: Vec<PathBuf>,
    /// Give the configs a parameter
    #[arg(short = 'D', long, value_name = "NAME=VAL")]
    param: Vec<String>,
    /// Put a folder first on the tests' PATH
    #[arg(long, value_name = "DIR")]
    path: Vec<PathBuf>,
    /// Look for NAME.toml, NAME.cfg and so on
    #[arg(long, value_name = "NAME", default_value = "lit")]
    config_prefix: String,
    /// The interpreter for Python configs [default: python3; LIT_PYTHON]
    #[arg(long, value_name = "PROGRAM")]
    python: Option<PathBuf>,
    /// How many tests are worked on at once [default: one for each core]
    #[arg(short = 'j', long, value_name = "N")]
    workers: Option<std::num::NonZero<usize>>,
}

impl Suites {
    pub(crate) fn options(self) -> Options {
        let Suites { inputs, param, path, config_prefix, python, workers } = self;
        let python =
            python.or(std::env::var_os("LIT_PYTHON").filter(|p| !p.is_empty()).map(Into::into));
        let mut options = Options::parse_from(["lit"]);
        (options.inputs, options.param, options.path) = (inputs, param, path);
        (options.config_prefix, options.python) = (config_prefix, python);
        options.workers = workers.map(Into::into);
        options
    }
}

pub(crate) fn parse<T: Parser>(args: &[OsString]) -> Result<T, Exit> {
    T::try_parse_from(args).map_err(|error| {
        let _ = error.print();
        if error.use_stderr() { 2 } else { 0 }
    })
}

impl Session {
    /// The tests in the order of their names. A path that has none is an error.
    pub(crate) fn sorted_catalog(&self, will_run: bool) -> Result<Catalog, Exit> {
        let mut catalog = self.catalog(will_run)?;
        let missing = self.options.inputs.iter().filter(|input| !input.exists());
        let mut is_lacking = false;
        for input in
            missing.filter(|input| !catalog.tests.iter().any(|t| t.exec_path().ends_with(input)))
        {
            is_lacking = true;
            self.log.fatal(&format!("{} does not exist", crate::text::repr(bytes_of(input))));
        }
        self.log.count(is_lacking.into(), 0);
        catalog.tests.sort_by_cached_key(|test| test.file());
        catalog.tests.dedup_by_key(|test| test.file());
        Ok(catalog)
    }

    /// Works on several items at once, until a signal comes. The results are in the items' order.
    pub(crate) fn map<T: Sync, R: Send>(
        &self,
        items: &[T],
        work: impl Fn(&T) -> R + Sync,
    ) -> Vec<R> {
        let next = AtomicUsize::new(0);
        let worker = || {
            let indices = std::iter::repeat_with(|| next.fetch_add(1, Relaxed));
            let indices = indices.take_while(|&index| index < items.len() && !self.stop.is_due());
            indices.map(|index| (index, work(&items[index]))).collect::<Vec<_>>()
        };
        let mut results = std::thread::scope(|scope| {
            let start = |_| {
                std::thread::Builder::new()
                    .stack_size(crate::run::STACK_SIZE)
                    .spawn_scoped(scope, worker)
            };
            let others: Vec<_> =
                (1..self.options.workers().min(items.len())).flat_map(start).collect();
            let mut results = worker();
            results.extend(others.into_iter().flat_map(|other| other.join().expect("no panic")));
            results
        });
        results.sort_by_key(|(index, _)| *index);
        results.into_iter().map(|(_, result)| result).collect()
    }
}
