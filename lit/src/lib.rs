//! Finds tests, runs their RUN lines and reports the verdicts.
//!
//! The stages pass plain data: configs -> tests -> scripts -> commands -> outcomes -> reports.

mod authoring;
mod cli;
mod config;
mod discovery;
mod expression;
mod failure;
mod files;
mod init;
mod lint;
mod outcome;
mod pattern;
mod process;
mod python;
mod report;
mod run;
mod script;
mod select;
mod session;
mod shell;
mod shtest;
mod stop;
mod temporaries;
mod text;
mod times;
mod tools;
mod update;
mod watch;

pub use authoring::{Author, Call, Findings};
pub use init::{init, init_command};
pub use lint::{Subject, lint, lint_command};
pub use python::{LAUNCHER, is_foreign_launcher, write_launcher};
pub use shell::{spliced, split_words};
pub use tools::Toolbox;
pub use update::{Case, Draft, Goal, update_checks, update_command};

use std::ffi::OsString;

/// The `lit` tool. `args` starts with the name that it was called by.
pub fn main(args: &[OsString], toolbox: Toolbox) -> u8 {
    if args.get(1).is_some_and(|flag| flag == shell::filters::FLAG) {
        return shell::filters::run_as_process(&args[2..]);
    } else if args.get(1).is_some_and(|flag| flag == update::recorder::FLAG) {
        return update::recorder::main(&args[2..]);
    }
    let run = |options| session::with(options, toolbox, "lit", |session| session.dispatch(args));
    cli::parse(args).and_then(run).unwrap_or_else(|code| code)
}

pub fn command() -> clap::Command {
    <cli::Options as clap::CommandFactory>::command()
}
