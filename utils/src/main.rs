//! The one binary: `litkit TOOL ARGS…`, or a link that is named after a tool.

mod count;
mod file_check;
mod link;
mod not;
mod split_file;
mod tools;

use litkit_tool::{Host, Process, Stream};
use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;

fn main() -> ExitCode {
    let args: Vec<OsString> = std::env::args_os().collect();
    ExitCode::from(dispatch(&args, &mut Process::default()))
}

fn dispatch(args: &[OsString], host: &mut dyn Host) -> u8 {
    let link_name = args.first().and_then(|path| Path::new(path).file_name());
    if let Some(tool) = link_name.and_then(tools::find).filter(|tool| tool.linked) {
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
