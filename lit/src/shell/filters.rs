//! `cat` and `diff`: built-ins that read, and so may have to be processes of their own.

use super::diff;
use super::getopt::Arguments;
use crate::text::{as_path, os_error, owned_bytes};
use bstr::BString;
use litkit_tool::{Host, Main, Process, Stream};
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::os::fd::AsFd;

/// `lit --builtin NAME ARGS…` runs one as a process.
pub(crate) const FLAG: &str = "--builtin";

pub(super) fn find(name: &[u8]) -> Option<Main> {
    match name {
        b"cat" => Some(cat_inside),
        b"diff" => Some(diff::main),
        _ => None,
    }
}

pub(crate) fn run_as_process(args: &[OsString]) -> u8 {
    let host = &mut Process::default();
    match args.first().and_then(|name| name.to_str()) {
        Some("cat") => cat(args, host, stream),
        Some("diff") => diff::main(args, host),
        _ => 127,
    }
}

fn cat_inside(args: &[OsString], host: &mut dyn Host) -> u8 {
    cat(args, host, |host, name, is_visible| {
        let bytes = match name {
            Some(name) => host.read_file(as_path(name))?,
            None => host.read_stdin()?,
        };
        host.output(Stream::Stdout).write_all(&if is_visible { visible(&bytes) } else { bytes })
    })
}

/// Copies each piece as it comes.
fn stream(_: &mut dyn Host, name: Option<&BString>, is_visible: bool) -> io::Result<()> {
    let file = match name {
        Some(name) => File::open(as_path(name))?,
        None => io::stdin().as_fd().try_clone_to_owned()?.into(),
    };
    let mut input = BufReader::with_capacity(1 << 16, file);
    let mut output = File::from(io::stdout().as_fd().try_clone_to_owned()?);
    loop {
        let bytes = input.fill_buf()?;
        let length = bytes.len();
        match is_visible {
            _ if length == 0 => return Ok(()),
            true => output.write_all(&visible(bytes))?,
            false => output.write_all(bytes)?,
        }
        input.consume(length);
    }
}

fn cat(
    args: &[OsString],
    host: &mut dyn Host,
    copy: fn(&mut dyn Host, Option<&BString>, bool) -> io::Result<()>,
) -> u8 {
    let args: Vec<_> = args[1..].iter().map(owned_bytes).collect();
    let result = Arguments::parse(&args, "v", &["show-nonprinting"])
        .map_err(|problem| format!("Unsupported: 'cat':  {problem}\n"))
        .and_then(|Arguments { options, operands }| {
            let mut names = operands.iter().map(Some).chain(operands.is_empty().then_some(None));
            names.try_for_each(|name| {
                let shown = as_path(name.map_or(b"-", |name| name));
                copy(host, name, !options.is_empty()).map_err(|error| os_error(&error, shown))
            })
        });
    result.map_err(|message| host.print(Stream::Stderr, message)).is_err().into()
}

/// Caret and `M-` notation.
fn visible(bytes: &[u8]) -> Vec<u8> {
    let mut result = Vec::with_capacity(bytes.len());
    for &byte in bytes {
        if !byte.is_ascii() {
            result.extend(b"M-");
        }
        match byte & 0x7f {
            _ if byte == b'\t' || byte == b'\n' => result.push(byte),
            control @ (0..0x20 | 0x7f) => result.extend([b'^', control ^ 0x40]),
            printable => result.push(printable),
        }
    }
    result
}
