//! The processes of one pipeline and the data that moves between them and the runner.
//!
//! One loop on the test's own thread serves every descriptor and never blocks on one, so a
//! pipeline cannot deadlock on the runner and always ends at its deadline.

use super::transcript::Executed;
use crate::process;
use crate::stop::{Expired, Watch};
use litkit_tool::{Stream, describe};
use rustix::event::{PollFd, PollFlags};
use rustix::io::Errno;
use rustix::process::Pid;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::process::Child;
use std::time::Duration;

/// How much is read of what a command writes after its reader has gone. lit reads it all, so
/// that `seq 100000 | head -1` passes; the limit ends `yes | head -1`.
const MAX_UNREAD: u64 = 256 << 20;

pub(super) enum Sink {
    /// A stream of the transcript.
    Capture(usize, Stream),
    /// The transcript too, for what the command before `reader` wrote and `reader` left unread.
    Unread { reader: usize },
    /// A descriptor that does not block, written on behalf of a command.
    Descriptor(usize, OwnedFd),
    /// Kept for a tool that runs inside the runner.
    Hold,
}

pub(super) struct Flow {
    pub source: Option<OwnedFd>,
    pub pending: Vec<u8>,
    sent: usize,
    sink: Sink,
    /// The command that keeps a copy of what the source yields.
    copier: Option<usize>,
}

struct Running {
    command: usize,
    child: Child,
    /// Readable once the child has ended. Without one, the loop looks now and then.
    handle: Option<OwnedFd>,
}

pub(super) struct Job<'a> {
    pub commands: Vec<Executed>,
    /// The groups in which something outlived the command that started it.
    pub survivors: Vec<Pid>,
    pub watch: Watch<'a>,
    flows: Vec<Flow>,
    running: Vec<Running>,
}

impl<'a> Job<'a> {
    pub(super) fn new(commands: usize, limit: usize, watch: Watch<'a>) -> Self {
        let commands = (0..commands).map(|_| Executed::new(limit)).collect();
        Job { commands, survivors: Vec::new(), watch, flows: Vec::new(), running: Vec::new() }
    }

    pub(super) fn add_child(&mut self, command: usize, child: Child) {
        #[cfg(target_os = "linux")]
        let handle = rustix::process::pidfd_open(
            Pid::from_child(&child),
            rustix::process::PidfdFlags::empty(),
        );
        #[cfg(not(target_os = "linux"))]
        let handle = Err::<OwnedFd, _>(());
        self.running.push(Running { command, child, handle: handle.ok() });
    }

    /// Sends `pending`, and then all that `source` yields, to `sink`.
    pub(super) fn add_flow(&mut self, pending: Vec<u8>, source: Option<OwnedFd>, sink: Sink) {
        let mut flow = Flow { source, pending, sent: 0, sink, copier: None };
        flow.deliver(&mut self.commands);
        if !flow.is_done() {
            self.flows.push(flow);
        }
    }

    /// Passes what a command writes on to a pipe that does not block, and keeps a copy.
    pub(super) fn add_relay(&mut self, command: usize, source: OwnedFd, pipe: OwnedFd) {
        let (source, sink) = (Some(source), Sink::Descriptor(command, pipe));
        self.flows.push(Flow { source, pending: Vec::new(), sent: 0, sink, copier: Some(command) });
    }

    /// Reads `source` to its end, or until it has given more than `limit` bytes.
    pub(super) fn collect(&mut self, source: OwnedFd, limit: usize) -> Result<Flow, Expired> {
        self.add_flow(Vec::new(), Some(source), Sink::Hold);
        while self
            .flows
            .last()
            .is_some_and(|held| held.source.is_some() && held.pending.len() <= limit)
        {
            self.step()?;
        }
        Ok(self.flows.pop().expect("a held flow stays last"))
    }

    pub(super) fn finish(&mut self) -> Result<(), Expired> {
        while !self.flows.is_empty() || !self.running.is_empty() {
            self.step()?;
        }
        Ok(())
    }

    /// Ends whatever still runs, and keeps what it had written.
    pub(super) fn kill(&mut self) {
        for Running { command, mut child, .. } in self.running.drain(..) {
            process::kill_group(Pid::from_child(&child));
            let _ = child.kill();
            self.commands[command].status =
                child.wait().map_or(-libc::SIGKILL, process::status_number);
        }
        for mut flow in self.flows.drain(..) {
            if let Some(source) = &flow.source
                && rustix::io::ioctl_fionread(source).is_ok_and(|bytes| bytes > 0)
            {
                flow.advance(&mut self.commands);
            }
        }
    }

    fn step(&mut self) -> Result<(), Expired> {
        let is_waiting = |flow: &Flow| match flow.sink {
            Sink::Unread { reader } => self.running.iter().any(|child| child.command == reader),
            _ => false,
        };
        let interests = self.flows.iter().map(|flow| flow.interest().filter(|_| !is_waiting(flow)));
        let exits =
            self.running.iter().map(|child| Some((child.handle.as_ref()?.as_fd(), PollFlags::IN)));
        let slots: Vec<_> = interests.chain(exits).collect();
        let mut fds: Vec<_> = slots
            .iter()
            .flatten()
            .map(|&(fd, flags)| PollFd::from_borrowed_fd(fd, flags))
            .collect();
        let is_blind = self.running.iter().any(|child| child.handle.is_none());
        self.watch.wait(&mut fds, is_blind.then_some(Duration::from_millis(1)))?;
        let mut events = fds.iter().map(|fd| !fd.revents().is_empty());
        let ready: Vec<_> = slots.iter().map(|slot| slot.and_then(|_| events.next())).collect();

        let mut ready = ready.into_iter();
        self.flows.retain_mut(|flow| {
            if ready.next().flatten() == Some(true) {
                flow.advance(&mut self.commands);
            }
            !flow.is_done()
        });
        self.running.retain_mut(|Running { command, child, .. }| {
            if ready.next().flatten() == Some(false) {
                return true;
            }
            let Some(status) = child.try_wait().transpose() else { return true };
            self.commands[*command].status = status.map_or(127, process::status_number);
            let group = Pid::from_child(child);
            self.survivors
                .extend(rustix::process::test_kill_process_group(group).ok().map(|()| group));
            false
        });
        Ok(())
    }
}

impl Flow {
    fn is_done(&self) -> bool {
        self.source.is_none() && self.pending.is_empty() && !matches!(self.sink, Sink::Hold)
    }

    fn interest(&self) -> Option<(BorrowedFd<'_>, PollFlags)> {
        match &self.sink {
            Sink::Descriptor(_, fd) if !self.pending.is_empty() => {
                Some((fd.as_fd(), PollFlags::OUT))
            }
            _ => Some((self.source.as_ref()?.as_fd(), PollFlags::IN)),
        }
    }

    fn advance(&mut self, commands: &mut [Executed]) {
        if let Some(source) = &self.source
            && (self.pending.is_empty() || matches!(self.sink, Sink::Hold))
        {
            let mut buffer = [std::mem::MaybeUninit::uninit(); 1 << 16];
            match rustix::io::read(source, &mut buffer) {
                Err(Errno::INTR | Errno::AGAIN) => {}
                Ok(([], _)) | Err(_) => self.source = None,
                Ok((bytes, _)) => {
                    self.copier.into_iter().for_each(|command| commands[command].piped.push(bytes));
                    self.pending.extend(&*bytes);
                }
            }
        }
        self.deliver(commands);
    }

    fn deliver(&mut self, commands: &mut [Executed]) {
        match &self.sink {
            _ if self.pending.is_empty() => return,
            Sink::Hold => return,
            Sink::Capture(command, Stream::Stdout) => commands[*command].stdout.push(&self.pending),
            Sink::Capture(command, Stream::Stderr) => commands[*command].stderr.push(&self.pending),
            Sink::Unread { reader } => {
                let unread = &mut commands[reader - 1].stdout;
                unread.push(&self.pending);
                self.source.take_if(|_| unread.total > MAX_UNREAD);
            }
            Sink::Descriptor(command, fd) => {
                match rustix::io::write(fd, &self.pending[self.sent..]) {
                    Err(Errno::INTR | Errno::AGAIN) => return,
                    Ok(count) if self.sent + count < self.pending.len() => {
                        return self.sent += count;
                    }
                    Ok(_) => {}
                    Err(error) => {
                        let message = format!("cannot write: {}\n", describe(&error.into()));
                        commands[*command].stderr.push(message.as_bytes());
                        commands[*command].status = 1;
                        self.source = None;
                    }
                }
            }
        }
        self.pending.clear();
        self.sent = 0;
    }
}
