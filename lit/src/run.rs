//! Runs the chosen tests on a pool of threads. One dispatcher holds the run's state.

use crate::config::Config;
use crate::discovery::Test;
use crate::outcome::{Outcome, SKIPPED, UNRESOLVED};
use crate::python::{Interpreter, Worker};
use crate::report::live::Live;
use crate::session::Session;
use crate::{shtest, update};
use rustc_hash::FxHashMap;
use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Condvar, Mutex};
use std::time::{Duration, Instant, SystemTime};

/// As much as a process has, since tools run on these threads.
pub(crate) const STACK_SIZE: usize = 8 << 20;

struct Dispatcher<'a> {
    /// The first test that no worker has looked at.
    next: usize,
    /// For each limited group: its free places, and the tests that wait for one.
    groups: FxHashMap<&'a str, (usize, VecDeque<usize>)>,
    outcomes: Vec<Outcome>,
    failures: usize,
    live: Live<'a>,
}

struct Run<'a> {
    session: &'a Session,
    tests: &'a [Test],
    configs: &'a [Config],
    python: Option<&'a Interpreter>,
    dispatcher: Mutex<Dispatcher<'a>>,
    place_freed: Condvar,
}

/// Does `work(0)` on this thread, and each further number on one of its own.
fn in_parallel(count: usize, work: impl Fn(usize) + Sync) {
    std::thread::scope(|scope| {
        for number in 1..count {
            let work = &work;
            // With fewer threads than asked for, the tests still all run.
            let _ = std::thread::Builder::new()
                .stack_size(STACK_SIZE)
                .spawn_scoped(scope, move || work(number));
        }
        work(0);
    });
}

/// The workers are one pool, unless lit's variable limits a pool's size.
fn pool_sizes(workers: usize, session: &Session) -> Vec<usize> {
    let limit =
        std::env::var("LIT_WINDOWS_MAX_WORKERS_PER_POOL").ok().and_then(|text| text.parse().ok());
    let pools = workers.div_ceil(limit.map_or(usize::MAX, std::num::NonZeroUsize::get)).max(1);
    let sizes: Vec<_> = (0..pools).map(|pool| (workers - pool).div_ceil(pools)).collect();
    if pools > 1 {
        session.log.note(&format!(
            "Using {pools} pools balancing {workers} workers total distributed as {sizes:?}"
        ));
    }
    sizes
}

/// The outcome of each test; `SKIPPED` if the run ended before it did.
pub(crate) fn run(
    tests: &[Test],
    discovered: usize,
    configs: &[Config],
    python: Option<&Interpreter>,
    session: &Session,
) -> Vec<Outcome> {
    let workers = session.options.workers().min(tests.len());
    let pools = pool_sizes(workers, session);
    let limited =
        session.settings().groups.iter().filter_map(|(name, size)| Some((name.as_str(), (*size)?)));
    let dispatcher = Dispatcher {
        next: 0,
        groups: limited.map(|(name, size)| (name, (size.max(1), VecDeque::new()))).collect(),
        outcomes: tests.iter().map(|_| Outcome::default()).collect(),
        failures: 0,
        live: Live::start(tests, discovered, workers, session),
    };
    if let Some(seconds) = session.options.max_time {
        session.stop.after(Duration::from_secs(seconds as u64));
    }
    let run = Run {
        session,
        tests,
        configs,
        python,
        dispatcher: Mutex::new(dispatcher),
        place_freed: Condvar::new(),
    };
    in_parallel(pools.len(), |pool| {
        let first: usize = pools[..pool].iter().sum();
        in_parallel(pools[pool], |worker| run.work(first + worker));
    });
    let Dispatcher { outcomes, failures, live, .. } = run.dispatcher.into_inner().unwrap();
    let is_cut_short =
        outcomes.iter().any(|outcome| outcome.code == SKIPPED && outcome.elapsed.is_none());
    live.finish(is_cut_short);
    let reason = if session.stop.signal().is_some() {
        "interrupted by user"
    } else if Some(failures) == session.options.max_failures {
        "warning: reached maximum number of test failures"
    } else if is_cut_short && session.out.is_open() {
        "warning: reached timeout"
    } else {
        return outcomes;
    };
    session.log.raw(&format!("{reason}, skipping remaining tests"));
    outcomes
}

impl<'a> Run<'a> {
    fn work(&self, number: usize) {
        let mut python = Worker::default();
        let mut last = None;
        while let Some(index) = self.exchange(last.take()) {
            let (start, clock) =
                (SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default(), Instant::now());
            let test = &self.tests[index];
            let execute = AssertUnwindSafe(|| match self.execute(test, &mut python) {
                outcome if !self.session.options.update_tests => outcome,
                outcome => update::repair(outcome, test, self.tests, self.configs, self.session),
            });
            let mut outcome = catch_unwind(execute).unwrap_or_else(|_| {
                Outcome::new(UNRESOLVED, "litkit failed on this test; see standard error")
            });
            outcome.elapsed = Some(clock.elapsed().as_secs_f64());
            (outcome.start, outcome.worker) = (start.as_secs_f64(), number as u32);
            last = Some((index, outcome));
        }
    }

    fn execute(&self, test: &Test, worker: &mut Worker) -> Outcome {
        let config = &self.configs[test.config];
        match self.python {
            _ if config.format.is_missing && test.python.is_none() => {
                Outcome::new(UNRESOLVED, "The suite's config sets no test_format")
            }
            Some(python) if config.format.python_runs || test.python.is_some() => {
                let outcome = worker.execute(test, self.configs, python, self.session);
                let is_linted = self.session.options.lint && !config.format.python_finds;
                match is_linted.then(|| shtest::read_source(&test.file())) {
                    Some(Ok(source)) => {
                        shtest::linted(outcome, test, &source, config, self.session)
                    }
                    _ => outcome,
                }
            }
            _ => shtest::execute(test, config, self.session),
        }
    }

    /// Takes a worker's last outcome and gives it its next test.
    fn exchange(&self, last: Option<(usize, Outcome)>) -> Option<usize> {
        let mut dispatcher = self.dispatcher.lock().unwrap();
        if let Some((index, outcome)) = last {
            if let Some((free, _)) = self.group(&mut dispatcher, index) {
                *free += 1;
                self.place_freed.notify_all();
            }
            if !self.session.stop.is_due() {
                self.accept(&mut dispatcher, index, outcome);
            }
        }
        while !self.session.stop.is_due() {
            if let Some(index) = self.take(&mut dispatcher) {
                return Some(index);
            }
            if dispatcher.groups.values().all(|(_, waiting)| waiting.is_empty()) {
                break;
            }
            dispatcher = self.place_freed.wait(dispatcher).unwrap();
        }
        None
    }

    fn group<'d>(
        &self,
        dispatcher: &'d mut Dispatcher<'a>,
        index: usize,
    ) -> Option<&'d mut (usize, VecDeque<usize>)> {
        dispatcher.groups.get_mut(self.tests[index].group.as_deref()?)
    }

    /// The next test that may start. One whose group is full holds up no other.
    fn take(&self, dispatcher: &mut Dispatcher<'a>) -> Option<usize> {
        loop {
            let ready = dispatcher
                .groups
                .values_mut()
                .find(|(free, waiting)| *free > 0 && !waiting.is_empty());
            if let Some((free, waiting)) = ready {
                *free -= 1;
                return waiting.pop_front();
            }
            let index = Some(dispatcher.next).filter(|&next| next < self.tests.len())?;
            dispatcher.next += 1;
            let Some((_, waiting)) = self.group(dispatcher, index) else { return Some(index) };
            waiting.push_back(index);
        }
    }

    fn accept(&self, dispatcher: &mut Dispatcher, index: usize, mut outcome: Outcome) {
        dispatcher.live.show(&self.tests[index], &outcome);
        dispatcher.failures += usize::from(outcome.code.is_failure);
        let options = &self.session.options;
        if Some(dispatcher.failures) == options.max_failures || !self.session.out.is_open() {
            self.session.stop.request();
        }
        let is_reported = options.output.is_some() || options.resultdb_output.is_some();
        if outcome.code == crate::outcome::PASS && !is_reported {
            outcome.output = Default::default();
        }
        dispatcher.outcomes[index] = outcome;
    }
}
