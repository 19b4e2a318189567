//! What one thread has to say: text for standard error, counts, times and files.

use crate::observers::Observer;
use crate::{Detail, Options};
use bstr::BString;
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

    pub(crate) fn has_failed(&self) -> bool {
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
