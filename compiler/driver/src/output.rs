//! Writing a result, so that a run that fails leaves an existing file as it was.

use crate::{Reported, Run};
use litkit_tool::{Stream, describe};
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

/// Sends what `produce` writes to a file, or to standard output for `-`.
pub(crate) fn write(
    run: &mut Run,
    path: &Path,
    produce: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<(), Reported> {
    let written = if path.as_os_str() == "-" {
        let out = run.host.output(Stream::Stdout);
        produce(out).and_then(|()| out.flush())
    } else {
        write_file(&run.host.resolve(path), produce)
    };
    report(run, path, written)
}

/// Adds to the end of a file, or writes to standard output for `-`.
pub(crate) fn append(run: &mut Run, path: &Path, bytes: &[u8]) -> Result<(), Reported> {
    if path.as_os_str() == "-" {
        return write(run, path, |out| out.write_all(bytes));
    }
    let file = File::options().append(true).create(true).open(run.host.resolve(path));
    report(run, path, file.and_then(|mut file| file.write_all(bytes)))
}

fn report(run: &mut Run, path: &Path, written: io::Result<()>) -> Result<(), Reported> {
    written.map_err(|error| match error.kind() {
        io::ErrorKind::BrokenPipe => Reported,
        _ => run.fail(format!(
            "{}: error: cannot write the output: {}",
            path.display(),
            describe(&error)
        )),
    })
}

fn write_file(
    path: &Path,
    produce: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    // A device or a pipe is written in place, and an empty file has nothing to lose.
    let Some(old) = fs::metadata(path).ok().filter(|old| old.is_file() && old.len() > 0) else {
        return produce(&mut File::create(path)?);
    };
    let target = fs::canonicalize(path)?;
    let mut new = tempfile::NamedTempFile::new_in(target.parent().unwrap_or(&target))?;
    produce(new.as_file_mut())?;
    new.as_file().set_permissions(old.permissions())?;
    new.persist(&target).map(drop).map_err(|failure| failure.error)
}
