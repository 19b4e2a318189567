//! Deadlines and cancellation. Whatever waits on behalf of a test waits through a [`Watch`].

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use std::io::{self, PipeReader, PipeWriter, Write};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

/// Ends a whole run: on a signal, at its deadline, or on request.
pub(crate) struct Stop {
    signal: Arc<AtomicUsize>,
    requested: AtomicBool,
    deadline: OnceLock<Instant>,
    /// Never read, so that one byte wakes every waiter.
    bell: (PipeReader, PipeWriter),
}

impl Stop {
    pub(crate) fn new() -> io::Result<Self> {
        let (signal, requested, deadline) = Default::default();
        Ok(Stop { signal, requested, deadline, bell: io::pipe()? })
    }

    pub(crate) fn catch_signals(&self) -> io::Result<()> {
        for signal in [libc::SIGINT, libc::SIGTERM, libc::SIGHUP, libc::SIGQUIT] {
            if signal == libc::SIGHUP && is_ignored(signal) {
                continue; // Started by nohup.
            }
            signal_hook::flag::register_usize(signal, self.signal.clone(), signal as usize)?;
            signal_hook::low_level::pipe::register(signal, self.bell.1.try_clone()?)?;
        }
        Ok(())
    }

    pub(crate) fn signal(&self) -> Option<u8> {
        u8::try_from(self.signal.load(SeqCst)).ok().filter(|&signal| signal != 0)
    }

    pub(crate) fn request(&self) {
        if !self.requested.swap(true, SeqCst) {
            let _ = (&self.bell.1).write(b"!");
        }
    }

    pub(crate) fn after(&self, time: Duration) {
        if let Some(deadline) = Instant::now().checked_add(time) {
            let _ = self.deadline.set(deadline);
        }
    }

    pub(crate) fn is_due(&self) -> bool {
        self.requested.load(SeqCst) || self.signal().is_some() || has_passed(self.deadline.get())
    }

    /// A watch that also ends after `seconds`, unless that is 0.
    pub(crate) fn watch(&self, seconds: f64) -> Watch<'_> {
        let time = Duration::try_from_secs_f64(seconds).ok().filter(|time| !time.is_zero());
        Watch { stop: self, deadline: time.and_then(|time| Instant::now().checked_add(time)) }
    }
}

fn is_ignored(signal: i32) -> bool {
    // SAFETY: a zeroed `sigaction` is valid, and the call only fills it in.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action);
        action.sa_sigaction == libc::SIG_IGN
    }
}

fn has_passed(deadline: Option<&Instant>) -> bool {
    deadline.is_some_and(|deadline| Instant::now() >= *deadline)
}

/// The test's time is up, or the run's.
#[derive(Debug)]
pub(crate) struct Expired;

#[derive(Clone, Copy)]
pub(crate) struct Watch<'a> {
    pub stop: &'a Stop,
    deadline: Option<Instant>,
}

impl<'a> Watch<'a> {
    pub(crate) fn check(&self) -> Result<(), Expired> {
        if self.stop.is_due() || has_passed(self.deadline.as_ref()) { Err(Expired) } else { Ok(()) }
    }

    /// Waits until one of `fds` is ready, or for at most `tick`. May return early.
    pub(crate) fn wait<'f>(
        &self,
        fds: &mut Vec<PollFd<'f>>,
        tick: Option<Duration>,
    ) -> Result<(), Expired>
    where
        'a: 'f,
    {
        let deadlines = [self.deadline, self.stop.deadline.get().copied()].into_iter().flatten();
        let left = deadlines.map(|end| end.saturating_duration_since(Instant::now()));
        let timeout = left.chain(tick).min().and_then(|time| Timespec::try_from(time).ok());
        fds.push(PollFd::new(&self.stop.bell.0, PollFlags::IN));
        let _ = poll(fds, timeout.as_ref());
        fds.pop();
        self.check()
    }

    pub(crate) fn sleep(&self, time: Duration) -> Result<(), Expired> {
        self.wait(&mut Vec::new(), Some(time))
    }

    pub(crate) fn until_readable(&self, fd: &impl std::os::fd::AsFd) -> Result<(), Expired> {
        let mut fds = vec![PollFd::new(fd, PollFlags::IN)];
        while fds[0].revents().is_empty() {
            self.wait(&mut fds, None)?;
        }
        Ok(())
    }
}
