//! `count N`: succeeds when standard input has exactly N lines.

use litkit_tool::{Host, Stream, describe};
use std::ffi::OsString;

#[derive(clap::Parser)]
#[command(
    name = "count",
    about = "Check the number of lines of the input",
    after_help = "Example:\n  grep call out.ll | count 2"
)]
struct Flags {
    /// How many lines there must be
    lines: u64,
}

/// Only for the help: `count` has messages of its own.
pub(crate) fn command() -> clap::Command {
    <Flags as clap::CommandFactory>::command()
}

pub(crate) fn main(args: &[OsString], host: &mut dyn Host) -> u8 {
    // Nothing has been counted, so this fails.
    if args[1..] == ["--help"] {
        host.print(Stream::Stdout, command().render_help().to_string());
        return 2;
    }
    let Err((code, message)) = count(args, host) else { return 0 };
    host.print(Stream::Stderr, message + "\n");
    code
}

fn count(args: &[OsString], host: &mut dyn Host) -> Result<(), (u8, String)> {
    let program = args[0].display();
    let [_, wanted] = args else {
        return Err((2, format!("usage: {program} <expected line count>")));
    };
    let Some(wanted) = wanted.to_str().and_then(|text| text.trim_start().parse::<u64>().ok())
    else {
        return Err((2, format!("{program}: invalid count argument '{}'", wanted.display())));
    };
    let mut lines = 0;
    host.scan_stdin(&mut |piece| lines += memchr::memchr_iter(b'\n', piece).count() as u64)
        .map_err(|error| (3, format!("{program}: error reading stdin: {}", describe(&error))))?;
    if lines == wanted {
        Ok(())
    } else {
        Err((1, format!("Expected {wanted} lines, got {lines}.")))
    }
}
