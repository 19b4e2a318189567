//! The one binary: `litkit TOOL ARGS…`, or a link that is named after a tool.

#![no_main]

mod count;
mod file_check;
mod link;
mod lint;
mod manuals;
mod not;
mod pass_order;
mod split_file;
mod tools;
mod update;

use litkit_tool::{Host, Process, Stream};
use std::ffi::{CStr, OsStr, OsString, c_char, c_int};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

#[global_allocator]
static HEAP: litkit_driver::Heap = litkit_driver::Heap;

/// What Rust exits with after a panic.
const PANICKED: u8 = 101;

/// C's entry point. Rust's own reads `/proc/self/maps` and sets up a signal stack, which is a
/// twentieth of an average FileCheck call.
#[unsafe(no_mangle)]
extern "C" fn main(count: c_int, words: *const *const c_char) -> c_int {
    // SAFETY: C's `main` is given `count` pointers to strings that outlive it.
    let word = |index| unsafe { CStr::from_ptr(*words.add(index)) };
    let args: Vec<OsString> =
        (0..count as usize).map(|index| OsStr::from_bytes(word(index).to_bytes()).into()).collect();
    // SAFETY: ignoring a signal installs no handler. A closed pipe is then an error to handle.
    unsafe { libc::signal(libc::SIGPIPE, libc::SIG_IGN) };
    occupy_standard_streams();
    let code = std::panic::catch_unwind(|| dispatch(&args, &mut Process::default()));
    // Unlike a return, this flushes Rust's standard output.
    std::process::exit(code.unwrap_or(PANICKED).into())
}

/// A stream that the caller has closed must not come to mean the next file that is opened.
fn occupy_standard_streams() {
    for stream in 0..3 {
        // SAFETY: neither call touches memory, and the new descriptor is meant to stay open.
        unsafe {
            if libc::fcntl(stream, libc::F_GETFD) < 0 {
                libc::open(c"/dev/null".as_ptr(), libc::O_RDWR);
            }
        }
    }
}

fn dispatch(args: &[OsString], host: &mut dyn Host) -> u8 {
    let link_name = args.first().and_then(|path| Path::new(path).file_name());
    if let Some(tool) = link_name.and_then(tools::find).filter(|tool| tool.is_linked()) {
        return (tool.main)(args, host);
    }
    let Some(name) = args.get(1) else {
        host.print(Stream::Stderr, tools::overview());
        return 2;
    };
    if let Some(tool) = tools::find(name) {
        return (tool.main)(&args[1..], host);
    }
    match name.to_str() {
        Some("help" | "-h" | "-help" | "--help") => host.print(Stream::Stdout, tools::overview()),
        Some("-V" | "-version" | "--version") => {
            host.print(Stream::Stdout, concat!("litkit ", env!("CARGO_PKG_VERSION"), "\n"));
        }
        _ => {
            let name = name.display();
            host.print(Stream::Stderr, format!("litkit: error: no tool is named '{name}'\n\n"));
            host.print(Stream::Stderr, tools::overview());
            return 2;
        }
    }
    0
}
