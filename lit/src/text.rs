//! Bytes, paths and the few forms of quoting that lit's messages use.

use bstr::{BString, ByteSlice};
use std::ffi::OsStr;
use std::fmt::Write;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

pub(crate) fn as_path(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}

pub(crate) fn bytes_of(path: &(impl AsRef<OsStr> + ?Sized)) -> &[u8] {
    path.as_ref().as_bytes()
}

pub(crate) fn owned_bytes(path: impl AsRef<OsStr>) -> BString {
    bytes_of(&path).into()
}

/// `path` from `base`, with `.` and `..` folded away and symbolic links left alone.
pub(crate) fn normalize(base: &Path, path: &Path) -> PathBuf {
    let mut result = PathBuf::new();
    for part in base.join(path).components() {
        match part {
            Component::ParentDir => drop(result.pop()),
            _ => result.push(part),
        }
    }
    result
}

/// The way from the absolute `base` to the absolute `path`.
pub(crate) fn relative(path: &Path, base: &Path) -> PathBuf {
    let shared = path.iter().zip(base).take_while(|(a, b)| a == b).count();
    let up = base.iter().skip(shared).map(|_| OsStr::new(".."));
    up.chain(path.iter().skip(shared)).collect()
}

/// Text in which a byte that is not UTF-8, or a character that is `hidden`, reads `\xNN`.
pub(crate) fn escape(bytes: &[u8], hidden: impl Fn(char) -> bool) -> String {
    let mut text = String::with_capacity(bytes.len());
    for chunk in <[u8]>::utf8_chunks(bytes) {
        for c in chunk.valid().chars() {
            if hidden(c) { write!(text, "\\x{:02x}", u32::from(c)).unwrap() } else { text.push(c) }
        }
        chunk.invalid().iter().for_each(|byte| write!(text, "\\x{byte:02x}").unwrap());
    }
    text
}

/// A name as one line of text. Distinct names stay distinct.
pub(crate) fn one_line(name: &[u8]) -> String {
    escape(name, char::is_control)
}

/// A string as Python's `repr` shows it.
pub(crate) fn repr(text: impl AsRef<[u8]>) -> String {
    let text = text.as_ref();
    let quote = if text.contains(&b'\'') && !text.contains(&b'"') { "\"" } else { "'" };
    let text = text.replace("\\", "\\\\").replace(quote, format!("\\{quote}"));
    let text = text.replace("\n", "\\n").replace("\t", "\\t").replace("\r", "\\r");
    format!("{quote}{}{quote}", one_line(&text))
}

/// A failed file operation in Python's words, which tests of lit's built-ins match on.
pub(crate) fn os_error(error: &io::Error, path: impl AsRef<OsStr>) -> String {
    let (words, path) = (litkit_tool::describe(error), repr(bytes_of(&path)));
    match error.raw_os_error() {
        Some(number) => format!("[Errno {number}] {words}: {path}"),
        None => format!("{words}: {path}"),
    }
}

/// A word that a shell reads back unchanged.
pub(crate) fn shell_quote(word: &[u8]) -> BString {
    let plain = |byte: &u8| byte.is_ascii_alphanumeric() || b"_@%+=:,./-".contains(byte);
    if !word.is_empty() && word.iter().all(plain) {
        return word.into();
    }
    [b"'", &word.replace("'", "'\"'\"'")[..], b"'"].concat().into()
}
