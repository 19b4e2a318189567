//! The compiler's tools. They do all of its input and output.

mod input;
pub mod opt;
mod output;
mod target;

use litkit_tool::{Host, Stream};

/// One run of a tool.
struct Run<'h> {
    host: &'h mut dyn Host,
    /// The name that it was called by.
    program: String,
}

/// The run has failed, and has said why.
struct Reported;

impl Run<'_> {
    fn fail(&mut self, message: impl std::fmt::Display) -> Reported {
        self.host.print(Stream::Stderr, format!("{}: {message}\n", self.program));
        Reported
    }
}
