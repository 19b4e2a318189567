//! Runs the tests of a Python format in a process that is forked from the configs' interpreter.

use super::Interpreter;
use super::callbacks::Callbacks;
use super::channel::{Broken, Channel, decode};
use crate::config::Config;
use crate::discovery::Test;
use crate::outcome::{Outcome, TIMEOUT, UNRESOLVED};
use crate::process;
use crate::session::Session;
use crate::text::owned_bytes;
use rustix::net::{SendAncillaryBuffer, SendAncillaryMessage, SendFlags, sendmsg};
use rustix::process::Pid;
use std::io::IoSlice;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;

/// The seconds in which a format that keeps the timeout itself can still say so in its own words.
const GRACE: f64 = 1.0;

#[derive(Default)]
pub(crate) struct Worker(Option<Forked>);

struct Forked {
    channel: Channel,
    pid: Pid,
}

impl Drop for Forked {
    fn drop(&mut self) {
        process::kill_group(self.pid);
    }
}

impl Worker {
    pub(crate) fn execute(
        &mut self,
        test: &Test,
        configs: &[Config],
        python: &Interpreter,
        session: &Session,
    ) -> Outcome {
        let timeout = session.timeout(&configs[test.config]);
        let broken = match self.try_execute(test, configs, python, session) {
            Ok(outcome) => return outcome,
            Err(broken) => broken,
        };
        self.0 = None;
        match broken {
            Broken::Expired => {
                Outcome::new(TIMEOUT, format!("Reached timeout of {timeout} seconds"))
            }
            Broken::Closed => Outcome::new(
                UNRESOLVED,
                "The Python process that ran this test ended without a result",
            ),
            Broken::Raised(message) => Outcome::new(UNRESOLVED, message),
        }
    }

    fn try_execute(
        &mut self,
        test: &Test,
        configs: &[Config],
        python: &Interpreter,
        session: &Session,
    ) -> Result<Outcome, Broken> {
        let forked = match &mut self.0 {
            Some(forked) => forked,
            empty => empty.insert(fork(python, session)?),
        };
        let timeout = session.timeout(&configs[test.config]);
        let mut callbacks =
            Callbacks::new(session, if timeout > 0.0 { timeout + GRACE } else { 0.0 });
        forked.channel.call("execute", &(describe(test, configs), test.marks), &mut callbacks)
    }
}

/// What Python needs to find, or to make, the test's object.
pub(super) fn describe(test: &Test, configs: &[Config]) -> impl serde::Serialize {
    let crate::config::Suite { config, source_root, exec_root, .. } = &*test.suite;
    let suite = (configs[*config].python, owned_bytes(source_root), owned_bytes(exec_root));
    (
        test.python.as_ref().map(|found| found.0),
        suite,
        configs[test.config].python,
        test.path.clone(),
    )
}

fn fork(python: &Interpreter, session: &Session) -> Result<Forked, Broken> {
    let failed =
        |error: std::io::Error| Broken::Raised(format!("Cannot start a Python worker: {error}"));
    let (ours, theirs) = UnixStream::pair().map_err(failed)?;
    let (mut parent, callbacks) =
        (python.channel.lock().unwrap(), &mut Callbacks::new(session, 0.0));
    parent.call::<()>("fork", &[(); 0], callbacks)?;
    let mut space = [std::mem::MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let (mut control, fds) = (SendAncillaryBuffer::new(&mut space), [theirs.as_fd()]);
    control.push(SendAncillaryMessage::ScmRights(&fds));
    sendmsg(&parent.socket, &[IoSlice::new(b"!")], &mut control, SendFlags::empty())
        .map_err(|e| failed(e.into()))?;
    let pid = decode(&parent.serve(callbacks)?).map_err(Broken::Raised)?;
    let pid = Pid::from_raw(pid).ok_or(Broken::Closed)?;
    Ok(Forked { channel: Channel::new(ours), pid })
}
