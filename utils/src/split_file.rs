//! `split-file FILE DIR`: writes each `#--- NAME` part of a file to `DIR/NAME`.

use bstr::{BString, ByteSlice};
use litkit_tool::source::without_bom;
use litkit_tool::{Host, Stream, describe, flags};
use rustc_hash::FxHashSet;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

#[derive(clap::Parser)]
#[command(
    about = "Split input into parts: a line that matches '^(.|//)--- NAME' starts the part NAME",
    after_help = "Example:\n  split-file two-modules.ll parts",
    next_help_heading = "split-file Options"
)]
struct Flags {
    #[arg(value_name = "filename")]
    input: Option<PathBuf>,
    #[arg(value_name = "directory")]
    output: Option<PathBuf>,
    /// Start each part with empty lines, so that it keeps its line numbers
    #[arg(long)]
    leading_lines: bool,
    /// Start each part at line 1 (default)
    #[arg(long)]
    no_leading_lines: bool,
}

struct Part<'a> {
    name: &'a [u8],
    lines_before: usize,
    text: &'a [u8],
}

pub(crate) fn command() -> clap::Command {
    <Flags as clap::CommandFactory>::command()
}

pub(crate) fn main(args: &[OsString], host: &mut dyn Host) -> u8 {
    let flags: Flags = match flags::parse(args, host) {
        Ok(flags) => flags,
        Err(code) => return code,
    };
    match split_file(&flags, host) {
        Ok(code) => code,
        Err(cause) => {
            host.print(Stream::Stderr, format!("{}: error: {cause}\n", flags::program_name(args)));
            1
        }
    }
}

fn split_file(flags: &Flags, host: &mut dyn Host) -> Result<u8, String> {
    let input = flags.input.as_deref().ok_or("input filename is not specified")?;
    let output = flags.output.as_deref().ok_or("output directory is not specified")?;
    let failed_on = |path: &Path, error| format!("{}: {}", path.display(), describe(&error));
    let text = host.read_input(input).map_err(|error| failed_on(input, error))?;
    let folder = host.resolve(output);
    make_way(&folder).map_err(|error| failed_on(output, error))?;

    let (parts, errors) = parts(without_bom(&text));
    for (line, cause) in &errors {
        host.print(Stream::Stderr, format!("{}:{line}: error: {cause}\n", input.display()));
    }
    if parts.is_empty() {
        return Err(format!("{}: no part separator was found", input.display()));
    }
    if !errors.is_empty() {
        return Ok(1);
    }
    let line_end = line_end(&text);
    for part in parts {
        let name = Path::new(OsStr::from_bytes(part.name.trim_start_with(|c| c == '/')));
        let mut contents = line_end.repeat(if flags.leading_lines { part.lines_before } else { 0 });
        contents.extend_from_slice(part.text);
        write_part(&folder.join(name), &contents)
            .map_err(|error| failed_on(&output.join(name), error))?;
    }
    Ok(0)
}

/// Removes a file that stands where the folder goes, unless it is special: `/dev/null` must stay.
fn make_way(folder: &Path) -> io::Result<()> {
    match fs::metadata(folder) {
        Ok(found) if found.is_file() => fs::remove_file(folder),
        Ok(found) if !found.is_dir() => Err(io::Error::other("output cannot be a special file")),
        _ => Ok(()),
    }
}

fn write_part(path: &Path, contents: &[u8]) -> io::Result<()> {
    // Opening a pipe could block for ever, and inside the test runner nothing could end that.
    if fs::metadata(path).is_ok_and(|found| !found.is_file() && !found.is_dir()) {
        return Err(io::Error::other("output cannot be a special file"));
    }
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    // Emptying the file of an earlier run first would make ext4 start writing it to the disk.
    let mut file = fs::File::options().write(true).create(true).truncate(false).open(path)?;
    file.write_all(contents)?;
    file.set_len(contents.len() as u64)
}

/// Each part's name, and where its text is.
pub(crate) fn places(text: &[u8]) -> Vec<(&Path, std::ops::Range<usize>)> {
    let parts = if text.contains_str("--- ") { parts(text).0 } else { Vec::new() };
    let place = |part: &[u8]| {
        let start = part.as_ptr().addr() - text.as_ptr().addr();
        start..start + part.len()
    };
    parts.iter().map(|part| (Path::new(OsStr::from_bytes(part.name)), place(part.text))).collect()
}

/// The parts, and the line and cause of each separator that is wrong.
fn parts(text: &[u8]) -> (Vec<Part<'_>>, Vec<(usize, BString)>) {
    let (mut parts, mut errors) = (Vec::<Part>::new(), Vec::new());
    let mut names = FxHashSet::default();
    let mut rest = text;
    for (line, number) in text.lines_with_terminator().zip(1..) {
        let from_here = rest;
        rest = &rest[line.len()..];
        let line = line.lines().next().unwrap_or_default();
        let marked = line.strip_prefix(b"//").or(line.get(1..));
        let Some(name) = marked.and_then(|marked| marked.strip_prefix(b"--- ")) else { continue };
        if name.is_empty() {
            errors.push((number, "empty part name".into()));
        } else if name.trim_ascii() != name {
            errors.push((number, "part name cannot have leading or trailing space".into()));
        } else if !names.insert(name) {
            errors.push((number, [b"'", line, b"' occurs more than once"].concat().into()));
        } else {
            if let Some(last) = parts.last_mut() {
                last.text = &last.text[..last.text.len() - from_here.len()];
            }
            parts.push(Part { name, lines_before: number, text: rest });
        }
    }
    (parts, errors)
}

/// The line ending at the first carriage return, if there is one.
fn line_end(text: &[u8]) -> &'static [u8] {
    match text.find_byte(b'\r') {
        None => b"\n",
        Some(at) if text.get(at + 1) == Some(&b'\n') => b"\r\n",
        Some(at) if text[..at].ends_with(b"\n") => b"\n\r",
        Some(_) => b"\r",
    }
}
