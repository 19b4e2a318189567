//! Expands `*` and `?`, the same for built-ins as for other commands.

use super::parse::Word;
use crate::text::{as_path, bytes_of, owned_bytes};
use bstr::{BString, ByteSlice};
use std::ffi::CString;
use std::path::{Path, PathBuf};

/// The absolute paths that match, sorted, or else the word itself.
pub(super) fn expand(word: &Word, cwd: &Path) -> Vec<BString> {
    let Some(glob) = &word.glob else { return vec![word.text.clone()] };
    let mut found = vec![PathBuf::from(if glob.starts_with(b"/") { "/".as_ref() } else { cwd })];
    for (pattern, text) in glob.split_str("/").zip(word.text.split_str("/")) {
        found = if pattern.find_byteset("*?[").is_some() {
            found.iter().flat_map(|folder| entries_matching(folder, pattern)).collect()
        } else {
            found.iter().map(|folder| folder.join(as_path(text))).collect()
        };
    }
    found.retain(|path| path.symlink_metadata().is_ok());
    let mut paths: Vec<_> = found.iter().map(owned_bytes).collect();
    paths.sort();
    if paths.is_empty() { vec![word.text.clone()] } else { paths }
}

fn entries_matching(folder: &Path, pattern: &[u8]) -> Vec<PathBuf> {
    let (Ok(entries), Ok(pattern)) = (folder.read_dir(), CString::new(pattern)) else {
        return Vec::new();
    };
    let matches = |entry: &std::fs::DirEntry| {
        CString::new(bytes_of(&entry.file_name())).is_ok_and(|name| {
            // SAFETY: both are C strings that outlive the call.
            unsafe { libc::fnmatch(pattern.as_ptr(), name.as_ptr(), libc::FNM_PERIOD) == 0 }
        })
    };
    entries.flatten().filter(matches).map(|entry| entry.path()).collect()
}
