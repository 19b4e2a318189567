//! `not COMMAND…` succeeds when the command fails; `not --crash COMMAND…` when it crashes.
//!
//! A command that could not be started has done neither, so both forms fail on it.

use litkit_tool::{Host, Stream, describe, signal_name};
use std::ffi::OsString;
use std::io::ErrorKind;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::ExitStatusExt;
use std::process::Command;

#[derive(clap::Parser)]
#[command(
    name = "not",
    about = "Succeed when a command fails",
    after_help = "Example:\n  not opt -S broken.ll 2>&1 | FileCheck broken.ll"
)]
struct Flags {
    /// Succeed only when the command crashes
    #[arg(long)]
    crash: bool,
    /// The command and its arguments
    #[arg(required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

/// Only for the help: the words after `not` are taken as they are.
pub(crate) fn command() -> clap::Command {
    <Flags as clap::CommandFactory>::command()
}

pub(crate) fn main(args: &[OsString], host: &mut dyn Host) -> u8 {
    // No command has failed, so this fails too.
    if args[1..] == ["--help"] {
        host.print(Stream::Stdout, command().render_help().to_string());
        return 1;
    }
    let expect_crash = args.get(1).is_some_and(|arg| arg == "--crash");
    let Some((program, arguments)) = args[1 + usize::from(expect_crash)..].split_first() else {
        host.print(Stream::Stderr, "usage: not [--crash] COMMAND [ARGS...]\n");
        return 1;
    };
    let mut command = Command::new(program);
    if expect_crash {
        // An expected crash needs no report, symbolised backtrace or core file.
        for name in ["LLVM_DISABLE_CRASH_REPORT", "LLVM_DISABLE_SYMBOLIZATION"] {
            command.env(name, host.env(name).unwrap_or_else(|| "1".into()));
        }
        let none = rustix::process::Rlimit { current: Some(0), maximum: Some(0) };
        let _ = rustix::process::setrlimit(rustix::process::Resource::Core, none);
    }
    let (passed, problem) = match command.args(arguments).status() {
        Ok(status) => match (status.code(), status.signal()) {
            (_, Some(signal)) => {
                let core = if status.core_dumped() { " (core dumped)" } else { "" };
                (expect_crash, signal_name(signal) + core)
            }
            // A shell's codes for a command that it could not start.
            (Some(126), _) => (false, "Program could not be executed".to_owned()),
            (Some(127), _) => (false, "No such file or directory".to_owned()),
            _ => return u8::from(expect_crash || status.success()),
        },
        Err(error)
            if error.kind() == ErrorKind::NotFound && !program.as_bytes().contains(&b'/') =>
        {
            (false, format!("unable to find `{}' in PATH: {}", program.display(), describe(&error)))
        }
        Err(error) => (false, format!("posix_spawn failed: {}", describe(&error))),
    };
    host.print(Stream::Stderr, format!("error: {problem}\n"));
    u8::from(!passed)
}
