//! `litkit init DIR`: a small suite to start from.

use crate::text::{bytes_of, shell_quote};
use litkit_tool::{Host, Stream, describe, flags};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{fs, io};

const FILES: [(&str, &str); 4] = [
    ("lit.toml", include_str!("../template/lit.toml.in")),
    ("hello.test", include_str!("../template/hello.test")),
    ("several-files.test", include_str!("../template/several-files.test")),
    (".gitignore", "Output/\n.lit_test_times.txt\n"),
];

#[derive(clap::Parser)]
#[command(
    about = "Write a small test suite to start from",
    after_help = "Example:\n  litkit init test"
)]
struct Flags {
    #[arg(value_name = "DIR")]
    folder: PathBuf,
}

pub fn init_command() -> clap::Command {
    <Flags as clap::CommandFactory>::command()
}

pub fn init(args: &[OsString], host: &mut dyn Host) -> u8 {
    let Flags { folder } = match flags::parse(args, host) {
        Ok(flags) => flags,
        Err(code) => return code,
    };
    if let Err(error) = write_suite(&folder) {
        host.print(
            Stream::Stderr,
            format!("init: error: {}: {}\n", folder.display(), describe(&error)),
        );
        return 1;
    }
    let folder = shell_quote(bytes_of(&folder));
    host.print(
        Stream::Stdout,
        format!("Wrote a test suite. Run it with:\n  litkit lit {folder}\n"),
    );
    0
}

fn write_suite(folder: &Path) -> io::Result<()> {
    let is_there = |name: &&str| folder.join(name).symlink_metadata().is_ok();
    let ours = FILES.iter().map(|(name, _)| *name).filter(|name| !name.starts_with('.'));
    if let Some(name) = ours.chain(["lit.cfg", "lit.cfg.py"]).find(is_there) {
        return Err(io::Error::other(format!("already has {name}; name another folder")));
    }
    fs::create_dir_all(folder)?;
    FILES
        .iter()
        .filter(|(name, _)| !is_there(name))
        .try_for_each(|(name, text)| fs::write(folder.join(name), text))
}
