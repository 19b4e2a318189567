//! What one thread has to say: text for standard error, counts, times and files.

use crate::observers::{self, Observer};
use crate::{Detail, Finished, Options, reports};
use bstr::BString;
use rayon::prelude::*;
use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::time::{Duration, Instant};

/// What all threads of a run share.
pub(crate) struct Session {
    pub options: Options,
    pub observers: Vec<Box<dyn Observer>>,
}

/// Something that a pass counts, for `-stats`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Statistic {
    pub topic: &'static str,
    pub description: &'static str,
}

#[derive(Default)]
pub(crate) struct Records {
    pub text: Vec<u8>,
    pub counts: BTreeMap<Statistic, usize>,
    /// By whether it is an analysis, and its class.
    pub times: BTreeMap<(bool, String), Duration>,
    /// Names and contents.
    pub files: Vec<(BString, Vec<u8>)>,
    /// As YAML.
    pub remarks: Vec<u8>,
    pub failed: bool,
}

pub struct Log {
    pub(crate) session: &'static Session,
    pub(crate) records: RefCell<Records>,
    /// The time that has been given to some pass or analysis.
    accounted: Cell<Duration>,
}

/// When something began, and how much time was accounted for by then.
#[derive(Clone, Copy)]
pub(crate) struct Timer(Instant, Duration);

impl Log {
    pub(crate) fn new(session: &'static Session) -> Self {
        Log { session, records: RefCell::default(), accounted: Cell::default() }
    }

    /// Begins a run.
    pub fn start(options: Options) -> Self {
        // A process makes one run, and this spares every unit a lifetime.
        Log::new(Box::leak(Box::new(Session {
            observers: observers::for_options(&options),
            options,
        })))
    }

    pub fn finish(self) -> Finished {
        let (records, mut reports) = (self.records.into_inner(), Vec::new());
        reports::write(&records, &mut reports);
        Finished { failed: records.failed, reports, files: records.files, remarks: records.remarks }
    }

    /// Runs `work` on each item, with a log of its own, and adds those logs in the items' order.
    /// With `size`, the items run in parallel.
    pub fn each<T: Send, R: Send>(
        &self,
        items: &mut [T],
        size: Option<impl Fn(&T) -> usize>,
        work: impl Fn(&mut T, &Log) -> R + Sync,
    ) -> Vec<R> {
        let session = self.session;
        let run = |item: &mut T| {
            let log = Log::new(session);
            (work(item, &log), log.records.into_inner())
        };
        let is_free = !session.observers.iter().any(|observer| observer.needs_one_thread());
        let results: Vec<_> = match size.filter(|_| is_free && items.len() > 1) {
            Some(size) => {
                // The large ones come first, so that no thread is left with one at the end.
                let large = items.iter().map(&size).sum::<usize>() / 64;
                let (first, rest): (Vec<_>, Vec<_>) =
                    items.iter_mut().enumerate().partition(|(_, item)| size(item) > large);
                let run = |(index, item)| (index, run(item));
                let (mut done, others): (Vec<_>, Vec<_>) = rayon::join(
                    || first.into_par_iter().with_max_len(1).map(run).collect(),
                    || rest.into_par_iter().map(run).collect(),
                );
                done.extend(others);
                done.sort_by_key(|&(index, _)| index);
                done.into_iter().map(|(_, result)| result).collect()
            }
            None => items.iter_mut().map(run).collect(),
        };
        let keep = |(result, records)| {
            self.append(records);
            result
        };
        results.into_iter().map(keep).collect()
    }

    pub fn options(&self) -> &'static Options {
        &self.session.options
    }

    /// `write` appends to what goes to standard error.
    pub fn write(&self, write: impl FnOnce(&mut Vec<u8>)) {
        write(&mut self.records.borrow_mut().text);
    }

    /// The same, if `-debug-only` names the topic.
    pub fn debug(&self, topic: &str, write: impl FnOnce(&mut Vec<u8>)) {
        if self.options().debug.has(topic) {
            self.write(write);
        }
    }

    pub fn count(&self, statistic: Statistic, more: usize) {
        if self.options().statistics && more > 0 {
            *self.records.borrow_mut().counts.entry(statistic).or_default() += more;
        }
    }

    /// Ends the run with an error, after the present pass.
    pub fn fail(&self, message: impl AsRef<[u8]>) {
        self.write(|out| out.extend([message.as_ref(), b"\n"].concat()));
        self.records.borrow_mut().failed = true;
    }

    pub fn has_failed(&self) -> bool {
        self.records.borrow().failed
    }

    pub(crate) fn trace_analysis(&self, verb: &str, class: &str, unit: impl FnOnce() -> BString) {
        if self.options().trace >= Some(Detail::Analyses) {
            self.write(|out| {
                out.extend(
                    [verb.as_bytes(), b" analysis: ", class.as_bytes(), b" on ", &unit(), b"\n"]
                        .concat(),
                )
            });
        }
    }

    pub(crate) fn start_timer(&self) -> Timer {
        Timer(Instant::now(), self.accounted.get())
    }

    /// What was timed in between does not count twice.
    pub(crate) fn stop_timer(
        &self,
        Timer(start, accounted): Timer,
        class: &str,
        is_analysis: bool,
    ) {
        let total = start.elapsed();
        let own = total.saturating_sub(self.accounted.replace(accounted + total) - accounted);
        *self.records.borrow_mut().times.entry((is_analysis, class.into())).or_default() += own;
    }

    /// Adds another thread's records. Those that follow a failure would not exist on one thread.
    pub(crate) fn append(&self, other: Records) {
        let mut own = self.records.borrow_mut();
        if !own.failed {
            own.text.extend(other.text);
            other
                .counts
                .into_iter()
                .for_each(|(key, count)| *own.counts.entry(key).or_default() += count);
            other
                .times
                .into_iter()
                .for_each(|(key, time)| *own.times.entry(key).or_default() += time);
            own.remarks.extend(other.remarks);
            own.files.extend(other.files);
            own.failed = other.failed;
        }
    }
}
