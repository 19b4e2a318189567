//! The compiler's tools. They do all of its input and output.

pub mod bolt;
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
        grow_heaps_in_large_steps();
        Run { host, program: flags::program_name(args) }
    }

    fn fail(&mut self, message: impl std::fmt::Display) -> Reported {
        self.host.print(Stream::Stderr, format!("{}: {message}\n", self.program));
        Reported
    }
}

/// glibc grows a thread's heap by a page at a time, with a system call that stalls the other
/// threads. That costs a twelfth of the time of `opt -S`; pages that are not touched cost nothing.
fn grow_heaps_in_large_steps() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it only sets a number in the allocator, under the allocator's own lock.
    unsafe {
        libc::mallopt(libc::M_TOP_PAD, 64 << 20);
    }
}
