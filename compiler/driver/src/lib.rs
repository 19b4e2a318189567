//! The compiler's tools. They do all of its input and output.

pub mod bolt;
mod heap;
mod input;
pub mod llc;
pub mod opt;
pub mod opt_report;
mod output;
mod pipeline;
mod remarks;
mod settings;
mod target;
mod verify;
mod watch;

pub use heap::Heap;

use litkit_tool::{Host, Stream, flags};
use std::ffi::OsString;

/// One run of a tool.
struct Run<'h> {
    host: &'h mut dyn Host,
    /// The name that it was called by.
    program: String,
}

/// The run has failed, and has said why.
struct Reported;

impl<'h> Run<'h> {
    fn new(args: &[OsString], host: &'h mut dyn Host) -> Self {
        heap::start();
        Run { host, program: flags::program_name(args) }
    }

    fn fail(&mut self, message: impl std::fmt::Display) -> Reported {
        self.host.print(Stream::Stderr, format!("{}: {message}\n", self.program));
        Reported
    }
}
