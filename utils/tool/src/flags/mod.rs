//! LLVM's flag syntax in front of `clap`: one or two dashes, `-flag=value` or `-flag value`,
//! `-flag=0`, `@file`, and LLVM's wording for errors and `--help`.
//!
//! Declare a tool's flags with `clap`, as follows:
//!
//! | Flag | Declaration |
//! | --- | --- |
//! | `-v`, `-v=0` | `#[arg(long)] v: bool` |
//! | on unless `-flag=0` | `#[arg(long, num_args = 0..=1, default_missing_value = "true", value_parser = flags::boolean)] flag: Option<bool>` |
//! | `-o FILE`, `-o=FILE` | `#[arg(long)] o: PathBuf` |
//! | `-flag`, `-flag=value` | `#[arg(long, num_args = 0..=1, default_missing_value = "…")]` |
//! | `-count=3` | `#[arg(long, value_parser = flags::unsigned)]` |
//! | `-DVALUE`, always attached | `#[arg(short = 'D')]` |
//!
//! A flag may be repeated: the last value holds, unless it is declared as a list.

mod help;
mod words;

use crate::{Host, Stream};
use bstr::{BString, ByteSlice, ByteVec};
use clap::error::{ContextKind, ErrorKind};
use clap::{Arg, Command};
use std::error::Error as _;
use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;

/// Parses a tool's arguments. The error is the exit code, once a message or the help is printed.
pub fn parse<T: clap::Parser>(args: &[OsString], host: &mut dyn Host) -> Result<T, u8> {
    parse_after(b"", args, host)
}

/// Like [`parse`], with further flags from an environment variable in front of the arguments.
pub fn parse_with_env<T: clap::Parser>(
    variable: &str,
    args: &[OsString],
    host: &mut dyn Host,
) -> Result<T, u8> {
    parse_after(host.env(variable).unwrap_or_default().as_bytes(), args, host)
}

fn parse_after<T: clap::Parser>(
    leading: &[u8],
    args: &[OsString],
    host: &mut dyn Host,
) -> Result<T, u8> {
    let mut command = T::command()
        .disable_help_flag(true)
        .disable_version_flag(true)
        .args_override_self(true)
        .no_binary_name(true);
    let invoked_as = args.first().map_or(Path::new(""), Path::new);
    let program = program_name(args);
    let mut given = words::split(leading);
    given.extend(args.iter().skip(1).map(|arg| arg.as_bytes().into()));

    let mut translation = Translation::new(&command, invoked_as, &program);
    match words::expand_response_files(given, host) {
        Ok(words) => translation.translate(words),
        Err(cause) => translation.complain(format!("{program}: {cause}")),
    }
    let Translation { request, errors, mut flags, positionals, .. } = translation;
    if let Some(request) = request {
        host.print(Stream::Stdout, help::answer(request, &command, &program));
        return Err(0);
    }
    if !errors.is_empty() {
        host.print(Stream::Stderr, errors);
        return Err(1);
    }
    flags.push("--".into());
    let words = flags.into_iter().chain(positionals).map(|word| OsString::from_vec(word.into()));
    command
        .try_get_matches_from_mut(words)
        .and_then(|mut matches| T::from_arg_matches_mut(&mut matches))
        .map_err(|error| {
            host.print(Stream::Stderr, format!("{program}: {}\n", reworded(&error)));
            1
        })
}

/// The name that a tool puts in front of its messages.
pub fn program_name(args: &[OsString]) -> String {
    let name = args.first().and_then(|path| Path::new(path).file_name());
    name.unwrap_or_default().to_string_lossy().into_owned()
}

/// A value parser for a flag that is true or false.
pub fn boolean(text: &str) -> Result<bool, String> {
    match text {
        "" | "1" | "true" | "True" | "TRUE" => Ok(true),
        "0" | "false" | "False" | "FALSE" => Ok(false),
        _ => Err(format!("'{text}' is invalid value for boolean argument! Try 0 or 1")),
    }
}

/// A value parser for a count, which may be written as in C: `12`, `0xC`, `0b1100` or `014`.
pub fn unsigned(text: &str) -> Result<u32, String> {
    let (digits, radix) = split_radix(text.as_bytes());
    let digits = &text[text.len() - digits.len()..];
    u32::from_str_radix(digits, radix)
        .ok()
        .filter(|_| !digits.starts_with('+'))
        .ok_or_else(|| format!("'{text}' value invalid for uint argument!"))
}

/// A value parser for a number that may be negative.
pub fn signed(text: &str) -> Result<i32, String> {
    let (sign, magnitude) = text.strip_prefix('-').map_or((1, text), |rest| (-1, rest));
    unsigned(magnitude)
        .ok()
        .and_then(|magnitude| i32::try_from(sign * i64::from(magnitude)).ok())
        .ok_or_else(|| format!("'{text}' value invalid for integer argument!"))
}

/// Takes the radix off the front of a number, by LLVM's conventions.
pub fn split_radix(text: &[u8]) -> (&[u8], u32) {
    match text {
        [b'0', b'x' | b'X', digits @ ..] => (digits, 16),
        [b'0', b'b' | b'B', digits @ ..] => (digits, 2),
        [b'0', b'o', digits @ ..] => (digits, 8),
        [b'0', b'0'..=b'9', ..] => (&text[1..], 8),
        _ => (text, 10),
    }
}

/// LLVM's words on their way to becoming `clap`'s.
struct Translation<'a> {
    command: &'a Command,
    invoked_as: &'a Path,
    program: &'a str,
    flags: Vec<BString>,
    positionals: Vec<BString>,
    errors: String,
    request: Option<help::Request>,
}

impl<'a> Translation<'a> {
    fn new(command: &'a Command, invoked_as: &'a Path, program: &'a str) -> Self {
        let (flags, positionals, errors) = Default::default();
        Translation { command, invoked_as, program, flags, positionals, errors, request: None }
    }

    fn translate(&mut self, words: Vec<BString>) {
        let mut words = words.into_iter();
        while let Some(word) = words.next().filter(|_| self.request.is_none()) {
            match word.as_slice() {
                b"--" => self.positionals.extend(&mut words),
                [b'-', b'-', body @ ..] | [b'-', body @ ..] if !body.is_empty() => {
                    self.flag(&word, body, &mut words);
                }
                _ => self.positionals.push(word),
            }
        }
        let slots = || self.command.get_positionals();
        let most = slots().count();
        if self.positionals.len() > most && !slots().any(is_list) {
            self.complain(format!(
                "{}: Too many positional arguments specified!\n\
                 Can specify at most {most} positional arguments: See: {} --help",
                self.program,
                self.invoked_as.display(),
            ));
        }
    }

    fn flag(&mut self, word: &[u8], body: &[u8], rest: &mut impl Iterator<Item = BString>) {
        let (name, value) = body.split_once_str("=").map_or((body, None), |(n, v)| (n, Some(v)));
        if let Some(arg) = self.find(name) {
            self.known(arg, name, value, rest);
        } else if let Some(request) = help::Request::named(name) {
            match value {
                None => self.request = Some(request),
                Some(value) => self.refuse(
                    name,
                    &format!("does not allow a value! '{}' specified.", value.as_bstr()),
                ),
            }
        } else if self.command.get_arguments().any(|arg| arg.get_short() == Some(body[0].into())) {
            match body.split_at(1) {
                (name, b"") => self.refuse(name, "requires a value!"),
                (name, value) => self.flags.push([b"-", name, b"=", value].concat().into()),
            }
        } else if let Some(switches) = self.grouped_switches(body) {
            self.flags.extend(switches);
        } else {
            self.unknown(word, name, value);
        }
    }

    fn find(&self, name: &[u8]) -> Option<&'a Arg> {
        self.command.get_arguments().find(|arg| names(arg).any(|known| known.as_bytes() == name))
    }

    fn known(
        &mut self,
        arg: &Arg,
        name: &[u8],
        value: Option<&[u8]>,
        rest: &mut impl Iterator<Item = BString>,
    ) {
        let mut flag = BString::from(format!("--{}", arg.get_long().unwrap_or_default()));
        if is_switch(arg) {
            return match boolean(&value.unwrap_or_default().to_str_lossy()) {
                Ok(true) => self.flags.push(flag),
                Ok(false) => self.flags.retain(|earlier| *earlier != flag),
                Err(cause) => self.refuse(name, &cause),
            };
        }
        let value = match value {
            Some(value) => value.into(),
            // A bare `--flag` would take the next word, but that is always another flag.
            None if has_optional_value(arg) => return self.flags.push(flag),
            None => match rest.next() {
                Some(value) => value,
                None => return self.refuse(name, "requires a value!"),
            },
        };
        flag.push(b'=');
        flag.push_str(value);
        self.flags.push(flag);
    }

    /// `-abc` for `-a -b -c`.
    fn grouped_switches(&self, letters: &[u8]) -> Option<Vec<BString>> {
        let switch = |letter| self.find(letter).filter(|arg| is_switch(arg))?.get_long();
        letters.chunks(1).map(|letter| Some(format!("--{}", switch(letter)?).into())).collect()
    }

    fn unknown(&mut self, word: &[u8], name: &[u8], value: Option<&[u8]>) {
        let (program, invoked_as) = (self.program, self.invoked_as.display());
        let word = word.as_bstr();
        self.complain(format!(
            "{program}: Unknown command line argument '{word}'.  Try: '{invoked_as} --help'"
        ));
        let name = name.to_str_lossy();
        let known = self.command.get_arguments().flat_map(names).chain(["h", "help", "version"]);
        if let Some(nearest) = known.min_by_key(|known| strsim::levenshtein(known, &name)) {
            let value = value.map(|value| format!("={}", value.as_bstr())).unwrap_or_default();
            let meant = dashed(&format!("{nearest}{value}"));
            self.complain(format!("{program}: Did you mean '{meant}'?"));
        }
    }

    fn refuse(&mut self, name: &[u8], cause: &str) {
        let flag = dashed(&name.to_str_lossy());
        self.complain(format!("{}: for the {flag} option: {cause}", self.program));
    }

    fn complain(&mut self, line: String) {
        self.errors += &(line + "\n");
    }
}

/// LLVM's message for a value that `clap` refused.
fn reworded(error: &clap::Error) -> String {
    let context = |kind| error.get(kind).map(ToString::to_string).unwrap_or_default();
    let cause = match (error.kind(), error.source()) {
        (ErrorKind::InvalidValue, _) => {
            format!("Cannot find option named '{}'!", context(ContextKind::InvalidValue))
        }
        (ErrorKind::ValueValidation, Some(cause)) => cause.to_string(),
        _ => return error.to_string().trim_end().to_owned(),
    };
    let usage = context(ContextKind::InvalidArg);
    let name = usage.trim_start_matches('-').split([' ', '[', '=']).next().unwrap_or_default();
    format!("for the {} option: {cause}", dashed(name))
}

fn names(arg: &Arg) -> impl Iterator<Item = &str> {
    arg.get_long().into_iter().chain(arg.get_all_aliases().unwrap_or_default())
}

fn is_switch(arg: &Arg) -> bool {
    !arg.get_action().takes_values()
}

fn is_list(arg: &Arg) -> bool {
    matches!(arg.get_action(), clap::ArgAction::Append)
}

fn has_optional_value(arg: &Arg) -> bool {
    arg.get_num_args().is_some_and(|range| range.min_values() == 0)
}

fn dashed(name: &str) -> String {
    format!("{}{name}", if name.len() == 1 { "-" } else { "--" })
}
