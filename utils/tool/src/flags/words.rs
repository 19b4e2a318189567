//! Flags that come as text: from `@file` and from environment variables.

use crate::{Host, describe};
use bstr::{BString, ByteSlice};
use std::ffi::OsStr;
use std::io::ErrorKind;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

/// Far more than real use, and an end to files that include each other.
const MAX_RESPONSE_FILES: usize = 1000;

/// Splits text as GCC splits a response file. Unlike in a shell, a backslash also escapes inside
/// single quotes, and `#` starts no comment.
pub(super) fn split(text: &[u8]) -> Vec<BString> {
    let (mut words, mut word, mut quote) = (Vec::new(), BString::default(), None);
    let mut bytes = text.iter().copied();
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => word.push(bytes.next().unwrap_or(byte)),
            _ if quote == Some(byte) => quote = None,
            _ if quote.is_some() => word.push(byte),
            b'"' | b'\'' => quote = Some(byte),
            b' ' | b'\t' | b'\r' | b'\n' => words.push(std::mem::take(&mut word)),
            _ => word.push(byte),
        }
    }
    words.push(word);
    words.retain(|word| !word.is_empty());
    words
}

/// Replaces each `@file` by the words in that file. One that names no file is an ordinary word.
pub(super) fn expand_response_files(
    mut pending: Vec<BString>,
    host: &mut dyn Host,
) -> Result<Vec<BString>, String> {
    let mut words = Vec::with_capacity(pending.len());
    let mut files = 0;
    pending.reverse();
    while let Some(word) = pending.pop() {
        let Some(name) = word.strip_prefix(b"@") else {
            words.push(word);
            continue;
        };
        match host.read_file(Path::new(OsStr::from_bytes(name))) {
            Ok(_) if files == MAX_RESPONSE_FILES => {
                return Err(format!("recursive expansion of: '{}'", name.as_bstr()));
            }
            Ok(text) => {
                files += 1;
                pending.extend(split(crate::source::without_bom(&text)).into_iter().rev());
            }
            Err(error) if error.kind() == ErrorKind::NotFound => words.push(word),
            Err(error) => {
                return Err(format!("cannot open file '{}': {}", name.as_bstr(), describe(&error)));
            }
        }
    }
    Ok(words)
}
