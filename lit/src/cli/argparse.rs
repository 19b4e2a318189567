//! The ways of Python's argparse that lit's users meet: `@file`, and the words of its errors.

use super::Options;
use crate::session::Exit;
use crate::text::{as_path, bytes_of, os_error};
use bstr::ByteSlice;
use clap::error::{ContextKind, ErrorKind};
use clap::{ArgMatches, CommandFactory};
use std::error::Error;
use std::ffi::OsString;
use std::io::{self, Write};

const MAX_FILE_DEPTH: usize = 100;

pub(super) fn fail(message: &str) -> Exit {
    let _ = writeln!(
        io::stderr(),
        "usage: lit [-h] [options] TEST_PATH [TEST_PATH ...]\nlit: error: {message}"
    );
    2
}

/// Replaces each `@file` by the file's lines.
pub(super) fn expand_files(
    args: impl Iterator<Item = OsString>,
    words: &mut Vec<OsString>,
    depth: usize,
) -> Result<(), Exit> {
    for arg in args {
        let Some(path) = bytes_of(&arg).strip_prefix(b"@").map(as_path) else {
            words.push(arg);
            continue;
        };
        if depth == MAX_FILE_DEPTH {
            return Err(fail(&format!("{} includes itself", path.display())));
        }
        let text = std::fs::read(path).map_err(|error| fail(&os_error(&error, path)))?;
        let lines = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&text).lines();
        let lines: Vec<_> = lines
            .filter(|line| !line.trim_ascii().is_empty())
            .map(|line| as_path(line).into())
            .collect();
        expand_files(lines.into_iter(), words, depth + 1)?;
    }
    Ok(())
}

pub(super) fn matches(words: &[OsString]) -> Result<ArgMatches, Exit> {
    let mut command = Options::command();
    command.try_get_matches_from_mut(words).map_err(|error| match error.kind() {
        ErrorKind::DisplayHelp | ErrorKind::DisplayVersion => {
            let _ = write!(io::stdout(), "{error}");
            0
        }
        _ => fail(&describe(&error, &command)),
    })
}

fn describe(error: &clap::Error, command: &clap::Command) -> String {
    let context = |kind| error.get(kind).map(ToString::to_string).unwrap_or_default();
    let (written, value) = (context(ContextKind::InvalidArg), context(ContextKind::InvalidValue));
    let long = written.split([' ', '=', '[']).next().unwrap_or_default().trim_start_matches('-');
    let Some(arg) = command.get_arguments().find(|arg| arg.get_long() == Some(long)) else {
        let longs = command.get_arguments().filter_map(|arg| arg.get_long());
        let near: Vec<_> =
            longs.filter(|name| name.starts_with(long)).map(|name| format!("--{name}")).collect();
        return match context(ContextKind::SuggestedArg) {
            _ if near.len() > 1 && written.starts_with("--") => {
                format!("ambiguous option: {written} could match {}", near.join(", "))
            }
            _ if error.kind() != ErrorKind::UnknownArgument => error.kind().to_string(),
            hint if hint.is_empty() => format!("unrecognized arguments: {written}"),
            hint => format!("unrecognized arguments: {written}\n  help: did you mean '{hint}'?"),
        };
    };
    let problem = match (error.source(), error.kind()) {
        (Some(cause), _) if long == "time-tests" => return cause.to_string(),
        (Some(cause), _) => cause.to_string(),
        (_, ErrorKind::InvalidValue) if value.is_empty() => "expected one argument".into(),
        (_, ErrorKind::InvalidValue) => {
            let choices: Vec<_> =
                arg.get_possible_values().iter().map(|v| format!("'{}'", v.get_name())).collect();
            format!("invalid choice: '{value}' (choose from {})", choices.join(", "))
        }
        (_, ErrorKind::TooManyValues) => format!("ignored explicit argument '{value}'"),
        (_, kind) => kind.to_string(),
    };
    let longs = arg
        .get_visible_aliases()
        .unwrap_or_default()
        .into_iter()
        .chain([long])
        .map(|name| format!("--{name}"));
    let names: Vec<_> =
        arg.get_short().map(|letter| format!("-{letter}")).into_iter().chain(longs).collect();
    format!("argument {}: {problem}", names.join("/"))
}
