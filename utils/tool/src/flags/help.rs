//! `--help` and `--version` in LLVM's layout, from a tool's `clap` definition.

use super::{dashed, has_optional_value, is_switch};
use clap::{Arg, Command};
use std::collections::BTreeMap;

#[derive(Clone, Copy)]
pub(super) enum Request {
    Help { hidden: bool, by_heading: bool },
    Version,
}

impl Request {
    pub(super) fn named(flag: &[u8]) -> Option<Request> {
        Some(match flag {
            b"h" | b"help" => Request::Help { hidden: false, by_heading: true },
            b"help-hidden" => Request::Help { hidden: true, by_heading: true },
            b"help-list" => Request::Help { hidden: false, by_heading: false },
            b"help-list-hidden" => Request::Help { hidden: true, by_heading: false },
            b"version" => Request::Version,
            _ => return None,
        })
    }
}

/// A flag or one of its values, and what it does.
type Row = (String, String);

pub(super) fn answer(request: Request, command: &Command, program: &str) -> String {
    let Request::Help { hidden, by_heading } = request else {
        return format!(
            "litkit {} {program}, compatible with LLVM version 22.1\n",
            env!("CARGO_PKG_VERSION")
        );
    };
    let mut text =
        command.get_about().map(|about| format!("OVERVIEW: {about}\n\n")).unwrap_or_default();
    text += &format!("USAGE: {program} [options]");
    for slot in command.get_positionals() {
        text += &format!(" {}", value_name(slot));
    }
    text += "\n\nOPTIONS:\n";

    let generic = [
        ("help", "Show the options (--help-hidden shows more)"),
        ("help-list", "Show the options as one list"),
        ("version", "Show the version"),
    ]
    .map(|(name, help)| {
        let flag = Arg::new(name).long(name).action(clap::ArgAction::SetTrue);
        flag.help(help).help_heading("Generic Options")
    });
    let mut sections: BTreeMap<Option<&str>, BTreeMap<String, Vec<Row>>> = BTreeMap::new();
    for arg in command.get_arguments().chain(&generic) {
        if !arg.is_positional() && (hidden || !arg.is_hide_set()) {
            let heading = by_heading.then(|| arg.get_help_heading().unwrap_or("General options"));
            sections.entry(heading).or_default().insert(name(arg), rows(arg));
        }
    }
    let all_rows = sections.values().flat_map(|flags| flags.values().flatten());
    let width = all_rows.map(|(flag, _)| flag.len()).max().unwrap_or(0);
    for (heading, flags) in &sections {
        text += &heading.map(|heading| format!("\n{heading}:\n\n")).unwrap_or_default();
        for (flag, help) in flags.values().flatten() {
            text += format!("  {flag:width$} - {help}").trim_end();
            text += "\n";
        }
    }
    text + &command.get_after_help().map(|more| format!("\n{more}\n")).unwrap_or_default()
}

fn name(arg: &Arg) -> String {
    arg.get_long().map_or_else(|| arg.get_short().into_iter().collect(), str::to_owned)
}

fn value_name(arg: &Arg) -> &str {
    arg.get_value_names().and_then(<[_]>::first).map_or("value", |name| name.as_str())
}

fn rows(arg: &Arg) -> Vec<Row> {
    let value = match value_name(arg) {
        _ if is_switch(arg) => String::new(),
        value if has_optional_value(arg) => format!("[=<{value}>]"),
        value if arg.get_long().is_none() => format!("<{value}>"),
        value => format!("=<{value}>"),
    };
    let text = |help: Option<_>| help.map(ToString::to_string).unwrap_or_default();
    let mut rows = vec![(dashed(&name(arg)) + &value, text(arg.get_help()))];
    for choice in arg.get_possible_values().iter().filter(|choice| choice.get_help().is_some()) {
        let help = choice.get_help().map(ToString::to_string).unwrap_or_default();
        rows.push((format!("  ={}", choice.get_name()), format!("  {help}")));
    }
    rows
}
