//! `litkit link DIR`: a link to this binary under the name of each tool.

use crate::tools::TOOLS;
use litkit_tool::{Host, Stream, describe};
use std::ffi::OsString;
use std::path::Path;
use std::{fs, io};

pub(crate) fn main(args: &[OsString], host: &mut dyn Host) -> u8 {
    match link_all(Path::new(&args[1])) {
        Ok(()) => 0,
        Err(error) => {
            host.print(Stream::Stderr, format!("link: error: {}\n", describe(&error)));
            1
        }
    }
}

fn link_all(folder: &Path) -> io::Result<()> {
    let binary = std::env::current_exe()?;
    fs::create_dir_all(folder)?;
    for tool in TOOLS.iter().filter(|tool| tool.linked) {
        std::os::unix::fs::symlink(&binary, folder.join(tool.name))?;
    }
    Ok(())
}
