//! What litkit's tools share: the host that they run in, LLVM's flag syntax, and its diagnostics.

pub mod color;
mod file;
pub mod flags;
pub mod github;
mod host;
pub mod lint;
pub mod source;

pub use file::replace_file;
pub use host::{Host, Process, Stream, describe, signal_name};

use std::ffi::OsString;

/// A tool's whole life. It gets its arguments, the first being the name that it was called by,
/// and returns its exit code.
pub type Main = fn(&[OsString], &mut dyn Host) -> u8;

/// A tool that the test runner may run on one of its own threads, because it reaches the world
/// only through its [`Host`].
#[derive(Clone, Copy)]
pub struct Builtin {
    pub name: &'static str,
    pub main: Main,
}
