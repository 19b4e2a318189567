//! The table of tools.

use litkit_tool::{Builtin, Main};
use std::ffi::OsStr;

pub(crate) struct Tool {
    pub name: &'static str,
    pub summary: &'static str,
    pub main: Main,
    /// Whether `litkit link` gives it a link: only the tools that stand in for one of LLVM's.
    pub linked: bool,
}

pub(crate) const TOOLS: &[Tool] = &[
    Tool {
        name: "lit",
        summary: "Run test suites",
        main: |args, _| lit::main(args, toolbox()),
        linked: true,
    },
    Tool {
        name: "FileCheck",
        summary: "Check text against the directives in a file",
        main: crate::file_check::main,
        linked: true,
    },
    Tool {
        name: "not",
        summary: "Succeed when a command fails",
        main: crate::not::main,
        linked: true,
    },
    Tool {
        name: "count",
        summary: "Check the number of lines of the input",
        main: crate::count::main,
        linked: true,
    },
    Tool {
        name: "split-file",
        summary: "Split a file into named parts",
        main: crate::split_file::main,
        linked: true,
    },
    Tool {
        name: "opt",
        summary: "Read LLVM IR, run passes on it, and print it",
        main: litkit_driver::opt::main,
        linked: true,
    },
    Tool {
        name: "llvm-opt-report",
        summary: "Show in the source what was inlined, unrolled and vectorised",
        main: litkit_driver::opt_report::main,
        linked: true,
    },
    Tool {
        name: "llc",
        summary: "Compile LLVM IR for AArch64",
        main: litkit_driver::llc::main,
        linked: true,
    },
    Tool {
        name: "llvm-bolt",
        summary: "Lay a linked AArch64 program out again, by a profile",
        main: litkit_driver::bolt::main,
        linked: true,
    },
    Tool { name: "init", summary: "Write a small test suite", main: lit::init, linked: false },
    Tool {
        name: "lint",
        summary: "Find the lines of tests that check nothing",
        main: |args, _| lit::lint(args, toolbox()),
        linked: false,
    },
    Tool {
        name: "update-checks",
        summary: "Write tests' checks from their output",
        main: |args, _| lit::update_checks(args, toolbox()),
        linked: false,
    },
    Tool {
        name: "pass-order",
        summary: "Compare a trace of passes with a baseline",
        main: crate::pass_order::main,
        linked: false,
    },
    Tool {
        name: "link",
        summary: "Make a link for each tool in a folder",
        main: crate::link::main,
        linked: false,
    },
];

/// The tools that the test runner runs on its own threads.
pub(crate) const BUILTINS: &[Builtin] = &[
    Builtin { name: "FileCheck", main: crate::file_check::main },
    Builtin { name: "count", main: crate::count::main },
    Builtin { name: "split-file", main: crate::split_file::main },
];

fn toolbox() -> lit::Toolbox {
    let links = TOOLS.iter().filter(|tool| tool.linked).map(|tool| tool.name).collect();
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
    let rows: String =
        TOOLS.iter().map(|tool| format!("  {:<17}{}\n", tool.name, tool.summary)).collect();
    format!("Usage: litkit TOOL [ARGS...]\n\nTools:\n{rows}\nFor one tool: litkit TOOL --help\n")
}
