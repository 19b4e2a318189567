//! Finds tests, runs their RUN lines and reports the verdicts.
//!
//! The stages pass plain data: configs -> tests -> scripts -> commands -> outcomes -> reports.

mod cli;
mod config;
mod discovery;
mod expression;
mod files;
mod init;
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

pub use init::init;
pub use python::{LAUNCHER, is_foreign_launcher, write_launcher};
pub use tools::Toolbox;

use std::ffi::OsString;

/// The `lit` tool. `args` starts with the name that it was called by.
pub fn main(args: &[OsString], toolbox: Toolbox) -> u8 {
    if args.get(1).is_some_and(|flag| flag == shell::filters::FLAG) {
        return shell::filters::run_as_process(&args[2..]);
    }
    cli::parse(args).and_then(|options| session::main(options, toolbox)).unwrap_or_else(|code| code)
}
