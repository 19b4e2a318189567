//! `litkit link DIR`: a link to this binary under the name of each tool.

use crate::tools::TOOLS;
use litkit_tool::{Host, Stream, describe, flags};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{fs, io};

#[derive(clap::Parser)]
#[command(
    about = "Make a link to litkit under the name of each tool",
    after_help = "Example:\n  litkit link ~/.local/bin"
)]
struct Flags {
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// Also replace files, and links to other programs, that have a tool's name
    #[arg(long)]
    force: bool,
}

pub(crate) fn command() -> clap::Command {
    <Flags as clap::CommandFactory>::command()
}

pub(crate) fn main(args: &[OsString], host: &mut dyn Host) -> u8 {
    let flags: Flags = match flags::parse(args, host) {
        Ok(flags) => flags,
        Err(code) => return code,
    };
    let Err(error) = link_all(&flags) else { return 0 };
    let folder = flags.folder.display();
    host.print(Stream::Stderr, format!("link: error: {folder}: {}\n", describe(&error)));
    1
}

fn link_all(flags: &Flags) -> io::Result<()> {
    let binary = std::env::current_exe()?;
    let names = || TOOLS.iter().filter(|tool| tool.is_linked()).map(|tool| tool.name);
    let mut taken: Vec<_> =
        names().filter(|name| is_foreign(&flags.folder.join(name), &binary)).collect();
    let launcher = flags.folder.join(lit::LAUNCHER);
    taken.extend(lit::is_foreign_launcher(&launcher).then_some(lit::LAUNCHER));
    if !taken.is_empty() && !flags.force {
        let taken = taken.join(", ");
        return Err(io::Error::other(format!(
            "already has {taken}; name another folder, or replace them with --force"
        )));
    }
    fs::create_dir_all(&flags.folder)?;
    for link in names().map(|name| flags.folder.join(name)) {
        if link.symlink_metadata().is_ok() {
            fs::remove_file(&link)?;
        }
        std::os::unix::fs::symlink(&binary, link)?;
    }
    lit::write_launcher(&launcher)
}

/// Whether something is there that is not a link to some build of litkit.
fn is_foreign(path: &Path, binary: &Path) -> bool {
    path.symlink_metadata().is_ok()
        && !fs::read_link(path).is_ok_and(|target| target.file_name() == binary.file_name())
}
