//! The commands that the shell itself carries out.

use super::getopt::Arguments;
use super::inside::Output;
use super::parse::Redirect;
use super::resolve::{self, Invocation};
use super::{Failure, Shell};
use crate::files;
use crate::pattern::control_escape;
use crate::text::{as_path, bytes_of, normalize, os_error, repr};
use bstr::{BString, ByteSlice, ByteVec};
use litkit_tool::{Host, Stream};
use rustix::process::Resource;
use std::ffi::OsString;
use std::rc::Rc;
use std::{fs, io};

pub(super) type Builtin = fn(&mut Shell, &Invocation) -> Result<Output, Failure>;

pub(super) fn find(
    invocation: &Invocation,
    redirects: &[Redirect],
    is_alone: bool,
) -> Result<Option<Builtin>, Failure> {
    let Some(name) = invocation.args.first() else { return Ok(Some(print_environment)) };
    let builtin: Builtin = match name.as_slice() {
        b"echo" if !is_alone => return Ok(None),
        b"echo" | b"@echo" => echo,
        b":" => |_, _| Ok(Output::default()),
        b"cd" => cd,
        b"pushd" => pushd,
        b"popd" => popd,
        b"export" => export,
        b"mkdir" => mkdir,
        b"rm" => rm,
        b"umask" => umask,
        b"ulimit" => ulimit,
        _ => return Ok(None),
    };
    let is_stdin_or_stderr = |r: &Redirect| {
        r.descriptor == Some(2)
            || matches!(r.operator, "<" | "&>")
            || r.descriptor.is_none() && r.operator == ">&"
    };
    Err(if invocation.has_env {
        format!("Error: 'env' cannot call '{name}'").into()
    } else if invocation.negation.expects_crash() {
        format!("Error: 'not --crash' cannot call '{name}'").into()
    } else if !is_alone {
        format!("Unsupported: '{name}' cannot be part of a pipeline").into()
    } else if name.ends_with(b"echo") && redirects.iter().any(is_stdin_or_stderr) {
        format!("stdin and stderr redirects not supported for {name}").into()
    } else {
        return Ok(Some(builtin));
    })
}

fn print_environment(_: &mut Shell, invocation: &Invocation) -> Result<Output, Failure> {
    let lines =
        invocation.environment.iter().map(|(name, value)| [name, &b"="[..], value, b"\n"].concat());
    Ok(Output { stdout: bstr::concat(lines), ..Output::default() })
}

fn only_argument<'a>(invocation: &'a Invocation) -> Result<&'a BString, Failure> {
    match &invocation.args[..] {
        [_, argument] => Ok(argument),
        args => Err(format!("'{}' supports only one argument", args[0]).into()),
    }
}

fn cd(shell: &mut Shell, invocation: &Invocation) -> Result<Output, Failure> {
    let target = as_path(only_argument(invocation)?);
    shell.cwd = if target.is_absolute() {
        target.to_owned()
    } else {
        shell.cwd.join(target).canonicalize().unwrap_or_else(|_| normalize(&shell.cwd, target))
    };
    Ok(Output::default())
}

fn pushd(shell: &mut Shell, invocation: &Invocation) -> Result<Output, Failure> {
    shell.folder_stack.push(shell.cwd.clone());
    cd(shell, invocation)
}

fn popd(shell: &mut Shell, invocation: &Invocation) -> Result<Output, Failure> {
    if invocation.args.len() > 1 {
        return Err("'popd' does not support arguments".into());
    }
    shell.cwd = shell.folder_stack.pop().ok_or("popd: directory stack empty")?;
    Ok(Output::default())
}

fn export(shell: &mut Shell, invocation: &Invocation) -> Result<Output, Failure> {
    let assignment = std::slice::from_ref(only_argument(invocation)?);
    resolve::update(Rc::make_mut(&mut shell.environment), assignment);
    Ok(Output::default())
}

fn number(name: &str, text: &[u8], base: u32) -> Result<u64, String> {
    u64::from_str_radix(&text.to_str_lossy(), base).map_err(|_| {
        format!("Error: '{name}': invalid literal for int() with base {base}: {}", repr(text))
    })
}

fn umask(shell: &mut Shell, invocation: &Invocation) -> Result<Output, Failure> {
    shell.limits.umask = Some((number("umask", only_argument(invocation)?, 8)? & 0o777) as u32);
    Ok(Output::default())
}

fn ulimit(shell: &mut Shell, invocation: &Invocation) -> Result<Output, Failure> {
    let [_, option, value] = &invocation.args[..] else {
        return Err("'ulimit' requires two arguments".into());
    };
    let value = if value == "unlimited" { None } else { Some(number("ulimit", value, 10)?) };
    let (resource, unit) = match option.as_slice() {
        b"-v" => (Resource::As, 1024),
        b"-s" => (Resource::Stack, 1024),
        b"-n" => (Resource::Nofile, 1),
        b"-f" => (Resource::Fsize, 1),
        _ => return Err(format!("'ulimit' does not support option: {option}").into()),
    };
    shell.limits.resources.retain(|(other, _)| *other != resource);
    shell.limits.resources.push((resource, value.map(|value| value.saturating_mul(unit))));
    Ok(Output::default())
}

/// Calls `action` with the options and each operand's path, and collects its complaints.
fn for_each_path(
    shell: &Shell,
    invocation: &Invocation,
    (short, long): (&str, &[&str]),
    action: impl Fn(&Arguments, &std::path::Path) -> Result<(), String>,
) -> Result<Output, Failure> {
    let name = &invocation.args[0];
    let arguments = Arguments::parse(&invocation.args[1..], short, long)
        .map_err(|problem| format!("Unsupported: '{name}':  {problem}"))?;
    if arguments.operands.is_empty() {
        return Err(format!("Error: '{name}' is missing an operand").into());
    }
    let mut output = Output::default();
    for operand in &arguments.operands {
        // An empty word must not come to mean the working directory.
        let path = if operand.is_empty() { "".into() } else { shell.cwd.join(as_path(operand)) };
        if let Err(message) = action(&arguments, &path) {
            output.stderr.push_str(message + "\n");
            output.status = 1;
        }
    }
    Ok(output)
}

fn mkdir(shell: &mut Shell, invocation: &Invocation) -> Result<Output, Failure> {
    for_each_path(shell, invocation, ("p", &[]), |arguments, path| {
        match if arguments.has("p") { fs::create_dir_all(path) } else { fs::create_dir(path) } {
            Err(error) if !path.is_dir() => {
                Err(format!("Error: 'mkdir' command failed, {}", os_error(&error, path)))
            }
            _ => Ok(()),
        }
    })
}

fn rm(shell: &mut Shell, invocation: &Invocation) -> Result<Output, Failure> {
    for_each_path(shell, invocation, ("frR", &["recursive"]), |arguments, path| {
        let is_recursive = ["r", "R", "recursive"].iter().any(|option| arguments.has(option));
        if !is_recursive && path.symlink_metadata().is_ok_and(|file| file.is_dir()) {
            return Err(format!("Error: {} is a directory", path.display()));
        }
        match files::remove(path) {
            Err(error) if arguments.has("f") && is_absent(&error) => Ok(()),
            result => result
                .map_err(|error| format!("Error: 'rm' command failed, {}", os_error(&error, path))),
        }
    })
}

fn is_absent(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory)
}

fn echo(_: &mut Shell, invocation: &Invocation) -> Result<Output, Failure> {
    let args = &invocation.args[1..];
    let (options, words) =
        args.split_at(args.iter().take_while(|a| *a == "-e" || *a == "-n").count());
    let has = |option: &str| options.iter().any(|given| given == option);
    let mut stdout = bstr::join(" ", words);
    if has("-e") {
        stdout = unescape(&stdout);
    }
    if !has("-n") {
        stdout.push(b'\n');
    }
    Ok(Output { stdout, ..Output::default() })
}

/// The system's `echo`, given no options.
pub(super) fn plain_echo(args: &[OsString], host: &mut dyn Host) -> u8 {
    host.print(Stream::Stdout, bstr::join(" ", args[1..].iter().map(bytes_of)));
    host.print(Stream::Stdout, "\n");
    0
}

/// The escapes of a Python string; a number is a character, not a byte.
fn unescape(mut text: &[u8]) -> Vec<u8> {
    let mut result = Vec::new();
    while let Some((before, escape)) = text.split_once_str("\\") {
        result.extend(before);
        let octal = escape.iter().take(3).take_while(|byte| matches!(byte, b'0'..=b'7')).count();
        let numbered = |start: usize, end: usize, base: u32| {
            let number = u32::from_str_radix(escape.get(start..end)?.to_str().ok()?, base).ok()?;
            Some((char::from_u32(number)?, end))
        };
        let decoded = escape.first().and_then(|&first| match first {
            b'x' => numbered(1, 3, 16),
            b'u' => numbered(1, 5, 16),
            b'U' => numbered(1, 9, 16),
            b'0'..=b'7' => numbered(0, octal, 8),
            b'\'' | b'"' => Some((first.into(), 1)),
            _ => Some((control_escape(first)?.into(), 1)),
        });
        let (character, length) = decoded.unwrap_or(('\\', 0));
        result.push_char(character);
        text = &escape[length..];
    }
    result.extend(text);
    result
}
