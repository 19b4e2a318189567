//! The table of tools.

use crate::manuals;
use clap::CommandFactory;
use litkit_driver as driver;
use litkit_tool::{Builtin, Main};
use std::ffi::OsStr;

#[derive(Clone, Copy, PartialEq)]
enum Job {
    Run,
    Write,
    Compile,
    SetUp,
}

pub(crate) struct Tool {
    pub name: &'static str,
    job: Job,
    summary: &'static str,
    pub main: Main,
    /// Its flags, for completions and manual pages.
    pub command: fn() -> clap::Command,
}

impl Tool {
    /// Whether `litkit link` gives it a link: only the tools that stand in for one of LLVM's.
    pub(crate) fn is_linked(&self) -> bool {
        matches!(self.job, Job::Run | Job::Compile)
    }
}

pub(crate) const TOOLS: &[Tool] = &[
    Tool {
        name: "lit",
        job: Job::Run,
        summary: "Run test suites",
        main: |args, _| lit::main(args, toolbox()),
        command: lit::command,
    },
    Tool {
        name: "FileCheck",
        job: Job::Run,
        summary: "Check text against the directives in a file",
        main: crate::file_check::main,
        command: crate::file_check::command,
    },
    Tool {
        name: "not",
        job: Job::Run,
        summary: "Succeed when a command fails",
        main: crate::not::main,
        command: crate::not::command,
    },
    Tool {
        name: "count",
        job: Job::Run,
        summary: "Check the number of lines of the input",
        main: crate::count::main,
        command: crate::count::command,
    },
    Tool {
        name: "split-file",
        job: Job::Run,
        summary: "Split a file into named parts",
        main: crate::split_file::main,
        command: crate::split_file::command,
    },
    Tool {
        name: "init",
        job: Job::Write,
        summary: "Write a small test suite",
        main: lit::init,
        command: lit::init_command,
    },
    Tool {
        name: "lint",
        job: Job::Write,
        summary: "Find the lines of tests that check nothing",
        main: |args, _| lit::lint(args, toolbox()),
        command: lit::lint_command,
    },
    Tool {
        name: "update-checks",
        job: Job::Write,
        summary: "Write tests' checks from their output",
        main: |args, _| lit::update_checks(args, toolbox()),
        command: lit::update_command,
    },
    Tool {
        name: "pass-order",
        job: Job::Write,
        summary: "Compare a trace of passes with a baseline",
        main: crate::pass_order::main,
        command: crate::pass_order::command,
    },
    Tool {
        name: "opt",
        job: Job::Compile,
        summary: "Read LLVM IR, run passes on it, and print it",
        main: driver::opt::main,
        command: driver::opt::command,
    },
    Tool {
        name: "llc",
        job: Job::Compile,
        summary: "Compile LLVM IR for AArch64",
        main: driver::llc::main,
        command: driver::llc::command,
    },
    Tool {
        name: "llvm-opt-report",
        job: Job::Compile,
        summary: "Show in the source what was inlined, unrolled and vectorised",
        main: driver::opt_report::main,
        command: driver::opt_report::command,
    },
    Tool {
        name: "llvm-bolt",
        job: Job::Compile,
        summary: "Lay a linked AArch64 program out again, by a profile",
        main: driver::bolt::main,
        command: driver::bolt::command,
    },
    Tool {
        name: "link",
        job: Job::SetUp,
        summary: "Make a link for each tool in a folder",
        main: crate::link::main,
        command: crate::link::command,
    },
    Tool {
        name: "completions",
        job: Job::SetUp,
        summary: "Print a script for a shell's completions",
        main: manuals::completions,
        command: manuals::Completions::command,
    },
    Tool {
        name: "man",
        job: Job::SetUp,
        summary: "Write the manual pages",
        main: manuals::man,
        command: manuals::Man::command,
    },
];

/// The tools that the test runner runs on its own threads.
pub(crate) const BUILTINS: &[Builtin] = &[
    Builtin { name: "FileCheck", main: crate::file_check::main },
    Builtin { name: "count", main: crate::count::main },
    Builtin { name: "split-file", main: crate::split_file::main },
];

fn toolbox() -> lit::Toolbox {
    let links = TOOLS.iter().filter(|tool| tool.is_linked()).map(|tool| tool.name).collect();
    let author = lit::Author {
        lint: crate::lint::check_files,
        update: crate::update::update,
        parts: crate::split_file::places,
    };
    lit::Toolbox { builtins: BUILTINS, links, author }
}

pub(crate) fn find(name: &OsStr) -> Option<&'static Tool> {
    TOOLS.iter().find(|tool| name == tool.name)
}

pub(crate) fn overview() -> String {
    let mut text = String::from("Usage: litkit TOOL [ARGS...]\n");
    for tools in TOOLS.chunk_by(|one, next| one.job == next.job) {
        text += match tools[0].job {
            Job::Run => "\nRun tests:\n",
            Job::Write => "\nWrite and gate tests:\n",
            Job::Compile => "\nCompile:\n",
            Job::SetUp => "\nSet up:\n",
        };
        text.extend(tools.iter().map(|tool| format!("  {:<17}{}\n", tool.name, tool.summary)));
    }
    text + "\nTo start:      litkit init demo && litkit lit demo\nFor one tool:  litkit TOOL --help\n"
}
