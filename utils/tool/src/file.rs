//! Replacing a file in one step.

use std::fs::{File, Permissions};
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

/// Writes a file so that a reader sees either all of the old one or all of the new.
pub fn replace_file(
    path: &Path,
    contents: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    let write = |file: &File| {
        let mut buffer = BufWriter::with_capacity(1 << 16, file);
        contents(&mut buffer)?;
        buffer.flush()
    };
    let old = path.metadata().ok();
    if path.starts_with("/dev") && !path.starts_with("/dev/shm")
        || old.as_ref().is_some_and(|old| !old.is_file())
    {
        return write(&File::options().append(true).open(path)?);
    }
    let path = if old.is_some() { path.canonicalize()? } else { std::path::absolute(path)? };
    let mode = old.as_ref().map_or(Permissions::from_mode(0o666), |old| old.permissions());
    let folder = path.parent().unwrap_or(&path);
    let new = tempfile::Builder::new().prefix(".lit-").permissions(mode).tempfile_in(folder)?;
    if let Some(old) = old {
        // The umask has had its say in the mode above.
        new.as_file().set_permissions(old.permissions())?;
    }
    write(new.as_file())?;
    new.persist(&path)?;
    Ok(())
}
