//! Standard output and standard error.

use crate::cli::{Options, Severity};
use crate::session::Exit;
use litkit_tool::describe;
use std::io::{self, IsTerminal, Write};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock};
use termcolor::{Ansi, Color, ColorSpec, WriteColor};

/// Standard output, which remembers that it has failed.
#[derive(Default)]
pub(crate) struct Out {
    pending: Mutex<Vec<u8>>,
    failure: OnceLock<io::Error>,
}

impl Out {
    pub(crate) fn write(&self, text: impl AsRef<[u8]>) {
        self.hold(text);
        self.flush();
    }

    /// Writes in large pieces, for output that nobody watches line by line.
    pub(crate) fn hold(&self, text: impl AsRef<[u8]>) {
        let mut pending = self.pending.lock().unwrap();
        pending.extend(text.as_ref());
        if pending.len() > 1 << 15 {
            drop(pending);
            self.flush();
        }
    }

    pub(crate) fn flush(&self) {
        let (mut pending, mut stdout) = (self.pending.lock().unwrap(), io::stdout().lock());
        if self.is_open()
            && let Err(error) = stdout.write_all(&pending).and_then(|()| stdout.flush())
        {
            let _ = self.failure.set(error);
        }
        pending.clear();
    }

    pub(crate) fn is_open(&self) -> bool {
        self.failure.get().is_none()
    }

    /// The exit code, if the output was lost.
    pub(crate) fn close(&self, log: &Log) -> Option<Exit> {
        self.flush();
        self.failure.get().map(|error| match error.kind() {
            io::ErrorKind::BrokenPipe => 128 + libc::SIGPIPE as u8,
            _ => log.fatal(&format!("cannot write to standard output: {}", describe(error))),
        })
    }
}

pub(super) fn is_terminal() -> bool {
    io::stdout().is_terminal() && std::env::var_os("TERM").is_some_and(|term| term != "dumb")
}

pub(super) fn has_colour() -> bool {
    is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
}

pub(super) fn paint(text: &str, colour: Option<Color>) -> String {
    let Some(colour) = colour else { return text.to_owned() };
    let mut painted = Ansi::new(Vec::new());
    let _ = painted.set_color(ColorSpec::new().set_fg(Some(colour)).set_bold(true));
    let _ = painted.write_all(text.as_bytes()).and_then(|()| painted.reset());
    String::from_utf8_lossy(&painted.into_inner()).into_owned()
}

/// Messages about the run itself.
pub(crate) struct Log {
    tool: &'static str,
    level: Severity,
    is_debugging: bool,
    errors: AtomicUsize,
    warnings: AtomicUsize,
}

impl Log {
    pub(crate) fn new(options: &Options, tool: &'static str) -> Self {
        let (errors, warnings) = Default::default();
        Log { tool, level: options.diagnostic_level, is_debugging: options.debug, errors, warnings }
    }

    pub(crate) fn raw(&self, text: &str) {
        let _ = io::stderr().write_all(format!("{text}\n").as_bytes());
    }

    pub(crate) fn debug(&self, text: impl FnOnce() -> String) {
        if self.is_debugging {
            self.raw(&format!("{}: debug: {}", self.tool, text()));
        }
    }

    pub(crate) fn note(&self, text: &str) {
        if self.level >= Severity::Note {
            self.raw(&format!("{}: note: {text}", self.tool));
        }
    }

    pub(crate) fn warning(&self, text: &str) {
        self.count(0, 1);
        if self.level >= Severity::Warning {
            self.raw(&format!("{}: warning: {text}", self.tool));
        }
    }

    /// An error that the run goes on after, but cannot pass with. `text` has its own place.
    pub(crate) fn config_error(&self, text: &str) {
        self.count(1, 0);
        self.raw(&format!("{}: {text}", self.tool));
    }

    pub(crate) fn fatal(&self, text: &str) -> Exit {
        self.raw(&format!("{}: error: {text}", self.tool));
        2
    }

    pub(crate) fn count(&self, errors: usize, warnings: usize) {
        self.errors.fetch_add(errors, Relaxed);
        self.warnings.fetch_add(warnings, Relaxed);
    }

    pub(crate) fn errors(&self) -> usize {
        self.errors.load(Relaxed)
    }

    pub(crate) fn warnings(&self) -> usize {
        self.warnings.load(Relaxed)
    }
}
