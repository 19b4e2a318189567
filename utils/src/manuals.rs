//! `litkit completions` and `litkit man`: both are made from the tools' flags.

use crate::tools::TOOLS;
use clap::Command;
use litkit_tool::{Host, Stream, describe, flags};
use std::ffi::OsString;
use std::path::PathBuf;

#[derive(clap::Parser)]
#[command(
    about = "Print a script that completes litkit's commands in a shell",
    after_help = "Example:\n  litkit completions bash > ~/.local/share/bash-completion/completions/litkit"
)]
pub(crate) struct Completions {
    /// bash, elvish, fish, powershell or zsh
    #[arg(value_name = "SHELL")]
    shell: clap_complete::Shell,
    /// Complete the link to this tool instead
    #[arg(long, value_name = "NAME")]
    tool: Option<String>,
}

#[derive(clap::Parser)]
#[command(
    about = "Write a manual page for litkit, and one for each tool",
    after_help = "Example:\n  litkit man ~/.local/share/man/man1 && man litkit-lit"
)]
pub(crate) struct Man {
    /// The folder for the pages
    #[arg(value_name = "DIR")]
    folder: PathBuf,
}

fn litkit() -> Command {
    let tools = TOOLS.iter().map(|tool| (tool.command)().name(tool.name));
    let command = Command::new("litkit").about(env!("CARGO_PKG_DESCRIPTION"));
    command.version(env!("CARGO_PKG_VERSION")).disable_help_subcommand(true).subcommands(tools)
}

pub(crate) fn completions(args: &[OsString], host: &mut dyn Host) -> u8 {
    let Completions { shell, tool } = match flags::parse(args, host) {
        Ok(flags) => flags,
        Err(code) => return code,
    };
    let name = tool.as_deref().unwrap_or("litkit");
    let Some(mut command) =
        tool.as_ref().map_or(Some(litkit()), |name| litkit().find_subcommand(name).cloned())
    else {
        host.print(Stream::Stderr, format!("completions: error: no tool is named '{name}'\n"));
        return 1;
    };
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command, name, &mut script);
    host.print(Stream::Stdout, script);
    0
}

pub(crate) fn man(args: &[OsString], host: &mut dyn Host) -> u8 {
    let Man { folder } = match flags::parse(args, host) {
        Ok(flags) => flags,
        Err(code) => return code,
    };
    let written =
        std::fs::create_dir_all(&folder).and_then(|()| clap_mangen::generate_to(litkit(), &folder));
    let Err(error) = written else { return 0 };
    host.print(Stream::Stderr, format!("man: error: {}: {}\n", folder.display(), describe(&error)));
    1
}
