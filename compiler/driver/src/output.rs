//! Writing a result, so that a run that fails leaves an existing file as it was.

use crate::{Reported, Run};
use litkit_tool::{Stream, describe};
use std::fs::{self, File, Permissions};
use std::io::{self, Read, Write};
use std::os::unix::fs::{FileExt, PermissionsExt};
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

/// Writes an executable file in one step, from stretches in the order of their offsets. What is
/// between them is a hole.
pub(crate) fn write_program(
    run: &mut Run,
    path: &Path,
    stretches: &[(u64, Vec<u8>)],
) -> Result<(), Reported> {
    let target = run.host.resolve(path);
    let target = fs::canonicalize(&target).unwrap_or(target.to_path_buf());
    if path.as_os_str() == "-" || fs::metadata(&target).is_ok_and(|old| !old.is_file()) {
        return write(run, path, |out| {
            let mut end = 0;
            stretches.iter().try_for_each(|(offset, bytes)| {
                io::copy(&mut io::repeat(0).take(offset.saturating_sub(end)), out)?;
                end = offset + bytes.len() as u64;
                out.write_all(bytes)
            })
        });
    }
    let replace = || {
        let folder = target.parent().unwrap_or(&target);
        let new = tempfile::Builder::new()
            .permissions(Permissions::from_mode(0o777))
            .tempfile_in(folder)?;
        stretches
            .iter()
            .try_for_each(|(offset, bytes)| new.as_file().write_all_at(bytes, *offset))?;
        new.persist(&target).map(drop).map_err(|failure| failure.error)
    };
    report(run, path, replace())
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
