//! Lets the caller end a long run.

use std::cell::Cell;

const BEATS_PER_POLL: u32 = 1024;

pub(crate) struct Pulse<'a> {
    should_stop: &'a dyn Fn() -> bool,
    beats: Cell<u32>,
    stopped: Cell<bool>,
}

impl<'a> Pulse<'a> {
    pub(crate) fn new(should_stop: &'a dyn Fn() -> bool) -> Self {
        Pulse { should_stop, beats: Cell::new(0), stopped: Cell::new(false) }
    }

    /// Called at each small step of work. Once true, it stays so, and no result can be trusted.
    #[inline]
    pub(crate) fn stopped(&self) -> bool {
        self.beats.set(self.beats.get().wrapping_add(1));
        if self.beats.get().is_multiple_of(BEATS_PER_POLL) && (self.should_stop)() {
            self.stopped.set(true);
        }
        self.stopped.get()
    }
}
