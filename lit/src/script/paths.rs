//! The built-in substitutions, and how a path stays one word whatever characters it has.
//!
//! Where a path lands, bare or inside quotes, is known only once all substitutions are made. So
//! its special characters travel as private-use characters, which [`unprotect`] then spells out.

use crate::text::{as_path, bytes_of};
use bstr::{BString, ByteSlice, ByteVec};
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};

#[derive(Serialize, Deserialize)]
pub(crate) struct Paths {
    pub source: BString,
    pub temp_dir: BString,
    /// `%t` without its `.tmp`.
    pub temp_base: BString,
}

#[derive(Clone, Copy)]
enum Subject {
    Source,
    SourceDir,
    Temp,
    TempBase,
    TempDir,
}

#[derive(Clone, Copy)]
enum Form {
    Whole,
    Real,
    ForSed,
    Rootless,
    Name,
    Stem,
}

#[derive(Clone, Copy)]
pub(crate) struct Builtin(Result<(Subject, Form), &'static str>);

/// Each built-in substitution by its name, in the order in which they apply.
pub(crate) fn builtins() -> Vec<(String, Builtin)> {
    use {Form::*, Subject::*};
    let fixed = [
        ("%{pathsep}", Err(":")),
        ("%basename_t", Ok((TempBase, Name))),
        ("%{s:basename}", Ok((Source, Name))),
        ("%{s:stem}", Ok((Source, Stem))),
        ("%{t:stem}", Ok((TempBase, Name))),
        ("%{fs-src-root}", Err("/")),
        ("%{fs-tmp-root}", Err("/")),
        ("%{fs-sep}", Err("/")),
        ("%/et", Ok((Temp, Whole))),
    ];
    let mut all: Vec<_> = fixed.map(|(name, value)| (name.to_owned(), Builtin(value))).into();
    let forms = [
        ("%X", Whole),
        ("%/X", Whole),
        ("%{X:real}", Real),
        ("%{/X:real}", Real),
        ("%{/X:regex_replacement}", ForSed),
        ("%:X", Rootless),
    ];
    for (letter, subject) in
        [("s", Source), ("S", SourceDir), ("p", SourceDir), ("t", Temp), ("T", TempDir)]
    {
        all.extend(
            forms.map(|(name, form)| (name.replace('X', letter), Builtin(Ok((subject, form))))),
        );
    }
    all
}

impl Builtin {
    pub(crate) fn value(self, paths: &Paths) -> BString {
        let (subject, form) = match self.0 {
            Ok(path) => path,
            Err(fixed) => return fixed.into(),
        };
        let source = as_path(&paths.source);
        let path: PathBuf = match subject {
            Subject::Source => source.into(),
            Subject::SourceDir => source.parent().unwrap_or(source).into(),
            Subject::Temp => as_path(&[&paths.temp_base[..], b".tmp"].concat()).into(),
            Subject::TempBase => as_path(&paths.temp_base).into(),
            Subject::TempDir => as_path(&paths.temp_dir).into(),
        };
        let whole = bytes_of(&path);
        match form {
            Form::Whole => whole.into(),
            Form::Real => bytes_of(&real(&path)).into(),
            Form::ForSed => whole.replace("&", "\\&").replace("@", "\\@").into(),
            Form::Rootless => whole.strip_prefix(b"/").unwrap_or(whole).into(),
            Form::Name => bytes_of(path.file_name().unwrap_or_default()).into(),
            Form::Stem => bytes_of(path.file_stem().unwrap_or_default()).into(),
        }
    }
}

/// Resolves the links in as much of `path` as exists.
pub(crate) fn real(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| match (path.parent(), path.file_name()) {
        (Some(parent), Some(name)) => real(parent).join(name),
        _ => path.to_owned(),
    })
}

/// Stands for `%` where it must start no substitution.
pub(super) const PERCENT: &str = "\u{f0025}";
const PROTECTED: u32 = 0xf0000;

pub(crate) fn protect(path: &[u8]) -> BString {
    let mut result = BString::new(Vec::with_capacity(path.len()));
    for &byte in path {
        if !byte.is_ascii_alphanumeric() && b" \t\n\r\"'`\\$&|;<>()[]{}*?#%".contains(&byte) {
            result.push_char(char::from_u32(PROTECTED + u32::from(byte)).expect("a private use"));
        } else {
            result.push(byte);
        }
    }
    result
}

/// Spells each protected character so that both shells read it as itself, in its place's quotes.
pub(crate) fn unprotect(text: &[u8]) -> BString {
    if text.is_ascii() {
        return text.into();
    }
    let mut result = BString::default();
    let (mut quote, mut is_escaped) = (None, false);
    for (start, end, c) in text.char_indices() {
        let protected = u32::from(c).checked_sub(PROTECTED).and_then(|c| u8::try_from(c).ok());
        let Some(byte) = protected else {
            result.extend(&text[start..end]);
            match c {
                _ if std::mem::take(&mut is_escaped) => {}
                '\\' => is_escaped = quote != Some('\''),
                '\'' | '"' if quote.is_none() => quote = Some(c),
                _ if quote == Some(c) => quote = None,
                _ => {}
            }
            continue;
        };
        is_escaped = false;
        let (before, after) = match (quote, byte) {
            (_, b'%') => ("", ""),
            // The internal shell takes no backslash at the start of a word.
            (None, b'\'') => ("\"", "\""),
            (None, _)
                if byte == b'\n' || result.last().is_none_or(|last| b" \t|&;<>".contains(last)) =>
            {
                ("'", "'")
            }
            (None, _) | (Some('"'), b'"' | b'\\' | b'$') => ("\\", ""),
            (Some('"'), b'`') => ("\"'", "'\""),
            (Some('\''), b'\'') => ("'\\", "'"),
            _ => ("", ""),
        };
        result.extend(before.bytes().chain([byte]).chain(after.bytes()));
    }
    result
}
