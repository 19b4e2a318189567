//! Runs a tool on the test's own thread, as long as that is safe and cheap.
//!
//! A thread cannot be killed, and its memory is the runner's. So the run is given up, and the
//! shell starts the tool as a child, once it could block, grow large or last long.

use super::job::Job;
use crate::files;
use crate::process::Environment;
use crate::text::{as_path, bytes_of};
use litkit_tool::{Host, Main, Stream};
use std::cell::Cell;
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::os::fd::OwnedFd;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

const MAX_INPUT: usize = 4 << 20;
const MAX_TIME: Duration = Duration::from_secs(1);

/// A command's standard input.
pub(super) enum Input {
    File(File),
    /// Bytes that the runner has, and then whatever the pipe yields.
    Piped(Vec<u8>, Option<OwnedFd>),
}

impl Default for Input {
    fn default() -> Self {
        Input::Piped(Vec::new(), None)
    }
}

#[derive(Default)]
pub(super) struct Output {
    pub status: i32,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
}

pub(super) struct Request<'a, 'w> {
    pub cwd: &'a Path,
    pub environment: &'a Environment,
    pub job: &'a mut Job<'w>,
    /// Is left as it was if the run is given up, and is emptied if the tool reads it.
    pub input: &'a mut Input,
    /// Only the last command may wait for all its input: the others must stream.
    pub is_last: bool,
    pub merges_output: bool,
    /// The command that is to keep a copy of what it piped in.
    pub writer: Option<usize>,
}

struct Inside<'a, 'w> {
    request: Request<'a, 'w>,
    output: Output,
    room: usize,
    since: Instant,
    has_read_stdin: bool,
    given_up: Cell<bool>,
}

pub(super) fn run(main: Main, args: &[OsString], request: Request) -> Option<Output> {
    let mut host = Inside {
        request,
        output: Output::default(),
        room: MAX_INPUT,
        since: Instant::now(),
        has_read_stdin: false,
        given_up: Cell::new(false),
    };
    let status = catch_unwind(AssertUnwindSafe(|| main(args, &mut host))).ok()?;
    if host.given_up.get() {
        return None;
    }
    if host.has_read_stdin {
        let input = std::mem::take(host.request.input);
        if let (Input::Piped(bytes, _), Some(writer)) = (input, host.request.writer) {
            let copy = &mut host.request.job.commands[writer].piped;
            if copy.total == 0 {
                copy.push(&bytes);
            }
        }
    }
    Some(Output { status: status.into(), ..host.output })
}

impl Inside<'_, '_> {
    fn accept(&mut self, bytes: Option<Vec<u8>>) -> io::Result<Vec<u8>> {
        let Some(bytes) = bytes.filter(|bytes| bytes.len() <= self.room) else {
            self.given_up.set(true);
            return Err(io::ErrorKind::Interrupted.into());
        };
        self.room -= bytes.len();
        Ok(bytes)
    }
}

/// The contents of a regular file of at most `room` bytes, which is left at its start.
fn read_small(mut file: &File, room: usize) -> io::Result<Option<Vec<u8>>> {
    let metadata = file.metadata()?;
    if !metadata.is_dir() && (!metadata.is_file() || metadata.len() > room as u64) {
        return Ok(None);
    }
    let mut bytes = Vec::with_capacity(metadata.len() as usize + 1);
    file.take(room as u64 + 1).read_to_end(&mut bytes)?;
    file.rewind()?;
    Ok(Some(bytes))
}

impl Host for Inside<'_, '_> {
    fn env(&self, name: &str) -> Option<OsString> {
        self.request.environment.get(name.as_bytes()).map(|value| as_path(value).into())
    }

    fn resolve(&self, path: &Path) -> PathBuf {
        self.request.cwd.join(path)
    }

    fn read_stdin(&mut self) -> io::Result<Vec<u8>> {
        if std::mem::replace(&mut self.has_read_stdin, true) {
            return Ok(Vec::new());
        }
        let bytes = match self.request.input {
            Input::File(file) => read_small(file, self.room)?,
            Input::Piped(bytes, pipe) => {
                if let Some(source) = pipe.take_if(|_| self.request.is_last) {
                    let Ok(flow) = self.request.job.collect(source, self.room) else {
                        return self.accept(None);
                    };
                    (*bytes, *pipe, self.since) = (flow.pending, flow.source, Instant::now());
                }
                pipe.is_none().then(|| bytes.clone())
            }
        };
        self.accept(bytes)
    }

    fn read_file(&mut self, path: &Path) -> io::Result<Vec<u8>> {
        let path = self.resolve(path);
        let names_this_process = ["/dev/std", "/dev/fd/", "/proc/"]
            .iter()
            .any(|p| bytes_of(&path).starts_with(p.as_bytes()));
        // Merely opening a FIFO would wake its writer.
        let is_special = path.metadata().is_ok_and(|file| !file.is_file() && !file.is_dir());
        if names_this_process || is_special {
            return self.accept(None);
        }
        let bytes = read_small(&files::open(&path)?, self.room)?;
        self.accept(bytes)
    }

    fn output(&mut self, stream: Stream) -> &mut dyn Write {
        match stream {
            Stream::Stderr if !self.request.merges_output => &mut self.output.stderr,
            _ => &mut self.output.stdout,
        }
    }

    fn is_terminal(&self, _: Stream) -> bool {
        false
    }

    fn should_stop(&self) -> bool {
        if self.since.elapsed() > MAX_TIME || self.request.job.watch.check().is_err() {
            self.given_up.set(true);
        }
        self.given_up.get()
    }
}
