//! A tool's view of the world, so that the same code runs as a process and inside the test runner.

use std::ffi::{CStr, OsString};
use std::io::{self, BufRead, IsTerminal, Read, Write};
use std::path::{Path, PathBuf};

/// One of a tool's two output streams.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Stream {
    Stdout,
    Stderr,
}

/// The environment, working directory, files and streams of one run of a tool.
///
/// A host may give up on a run: its reads then fail and [`Host::should_stop`] holds. The tool
/// returns as it would after any error, and the host discards what it wrote.
pub trait Host {
    fn env(&self, name: &str) -> Option<OsString>;

    /// The path that this process must use for what the tool's user calls `path`.
    fn resolve(&self, path: &Path) -> PathBuf;

    fn read_stdin(&mut self) -> io::Result<Vec<u8>>;

    /// Shows standard input piece by piece, for a tool that need not keep it.
    fn scan_stdin(&mut self, visit: &mut dyn FnMut(&[u8])) -> io::Result<()> {
        self.read_stdin().map(|bytes| visit(&bytes))
    }

    fn read_file(&mut self, path: &Path) -> io::Result<Vec<u8>>;

    /// An unbuffered stream.
    fn output(&mut self, stream: Stream) -> &mut dyn Write;

    fn is_terminal(&self, stream: Stream) -> bool;

    /// Polled during long work, some thousand times a second at most.
    fn should_stop(&self) -> bool;
}

impl dyn Host + '_ {
    /// Reads a file, or standard input for `-`.
    pub fn read_input(&mut self, path: &Path) -> io::Result<Vec<u8>> {
        if path.as_os_str() == "-" { self.read_stdin() } else { self.read_file(path) }
    }

    /// Writes a message. A stream that is closed has no reader left to tell.
    pub fn print(&mut self, stream: Stream, message: impl AsRef<[u8]>) {
        let _ = self.output(stream).write_all(message.as_ref());
    }
}

/// The host of a tool that has a process to itself.
pub struct Process {
    stdout: io::Stdout,
    stderr: io::Stderr,
}

impl Default for Process {
    fn default() -> Self {
        Process { stdout: io::stdout(), stderr: io::stderr() }
    }
}

impl Host for Process {
    fn env(&self, name: &str) -> Option<OsString> {
        std::env::var_os(name)
    }

    fn resolve(&self, path: &Path) -> PathBuf {
        path.to_owned()
    }

    fn read_stdin(&mut self) -> io::Result<Vec<u8>> {
        // Room for most inputs, which then take one read.
        let mut bytes = Vec::with_capacity(1 << 15);
        io::stdin().lock().read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    fn scan_stdin(&mut self, visit: &mut dyn FnMut(&[u8])) -> io::Result<()> {
        let mut stdin = io::BufReader::with_capacity(1 << 16, io::stdin().lock());
        while let piece @ [_, ..] = stdin.fill_buf()? {
            let length = piece.len();
            visit(piece);
            stdin.consume(length);
        }
        Ok(())
    }

    fn read_file(&mut self, path: &Path) -> io::Result<Vec<u8>> {
        std::fs::read(path)
    }

    fn output(&mut self, stream: Stream) -> &mut dyn Write {
        match stream {
            Stream::Stdout => &mut self.stdout,
            Stream::Stderr => &mut self.stderr,
        }
    }

    fn is_terminal(&self, stream: Stream) -> bool {
        match stream {
            Stream::Stdout => self.stdout.is_terminal(),
            Stream::Stderr => self.stderr.is_terminal(),
        }
    }

    fn should_stop(&self) -> bool {
        false
    }
}

/// The system's words for an error, as LLVM's tools print them: without Rust's "(os error 2)".
pub fn describe(error: &io::Error) -> String {
    let mut text = error.to_string();
    text.truncate(text.rfind(" (os error ").unwrap_or(text.len()));
    text
}

/// The system's words for a signal, such as "Segmentation fault".
pub fn signal_name(signal: i32) -> String {
    // SAFETY: `strsignal` takes any number, and returns null or a string that lives until this
    // thread's next call.
    let name = unsafe { libc::strsignal(signal).as_ref().map(|name| CStr::from_ptr(name)) };
    name.map_or_else(|| format!("signal {signal}"), |name| name.to_string_lossy().into_owned())
}
