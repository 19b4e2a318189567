//! File operations that neither block nor leave things half done.

pub(crate) use litkit_tool::replace_file as replace;
use std::fs::{self, File, Permissions};
use std::io::{self, Read};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::Path;

/// Opens a file for reading without waiting, should it be a FIFO.
pub(crate) fn open(path: &Path) -> io::Result<File> {
    File::options().read(true).custom_flags(libc::O_NONBLOCK).open(path)
}

/// The contents of a regular file.
pub(crate) fn read(path: &Path) -> io::Result<Vec<u8>> {
    let file = open(path)?;
    let metadata = file.metadata()?;
    if !metadata.is_file() {
        return Err(io::Error::other("Not a regular file"));
    }
    let mut bytes = Vec::with_capacity(metadata.len() as usize);
    file.take(metadata.len()).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Removes a file or a whole folder, read-only parts included. Never follows a symbolic link.
pub(crate) fn remove(path: &Path) -> io::Result<()> {
    // With a slash at its end, the name of a link would stand for the link's target.
    let path = path.components().as_path();
    if !path.symlink_metadata()?.is_dir() {
        return fs::remove_file(path);
    }
    fs::remove_dir_all(path).or_else(|_| {
        open_up(path);
        fs::remove_dir_all(path)
    })
}

fn open_up(folder: &Path) {
    let _ = fs::set_permissions(folder, Permissions::from_mode(0o700));
    let entries = walkdir::WalkDir::new(folder).min_depth(1).max_depth(1).into_iter().flatten();
    entries.filter(|entry| entry.file_type().is_dir()).for_each(|entry| open_up(entry.path()));
}
