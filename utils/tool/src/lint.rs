//! What the lint rules for lit's keywords and those for FileCheck's directives share.

use bstr::ByteSlice;
use std::ops::Range;

#[derive(Clone, PartialEq, Debug)]
pub struct Finding {
    /// The name by which a comment allows it.
    pub rule: &'static str,
    pub offset: usize,
    pub cause: String,
    pub help: String,
    /// Bytes to replace, if there is one right answer.
    pub fix: Option<(Range<usize>, String)>,
}

impl Finding {
    pub fn new(rule: &'static str, offset: usize, cause: String, help: impl Into<String>) -> Self {
        Finding { rule, offset, cause, help: help.into(), fix: None }
    }

    pub fn with_fix(self, fix: Option<(Range<usize>, String)>) -> Self {
        Finding { fix, ..self }
    }

    pub fn shifted(self, by: usize) -> Self {
        let fix = self.fix.map(|(range, text)| (range.start + by..range.end + by, text));
        Finding { offset: self.offset + by, fix, ..self }
    }
}

/// Each line with its offset, and without its end.
pub fn lines(text: &[u8]) -> impl Iterator<Item = (usize, &[u8])> {
    let mut start = text.len() - crate::source::without_bom(text).len();
    memchr::memchr_iter(b'\n', text).chain([text.len()]).map(move |end| {
        let line = &text[start..end];
        (std::mem::replace(&mut start, end + 1), line.strip_suffix(b"\r").unwrap_or(line))
    })
}

/// What stands before a word that opens a comment: `; `, `// `, or nothing in a file of bare lines.
pub fn comment_sign(text: &[u8], word: usize) -> &[u8] {
    let before = &text[text[..word].rfind_byte(b'\n').map_or(0, |at| at + 1)..word];
    let before = crate::source::without_bom(before);
    let signs = before.iter().rev().take_while(|byte| !byte.is_ascii_alphanumeric()).count();
    let sign = before[before.len() - signs..].trim_ascii_start();
    // After code, the sign is the last word alone.
    let last = sign.trim_ascii_end().rfind_byteset(b" \t").filter(|_| signs < before.len());
    &sign[last.map_or(0, |at| at + 1)..]
}

/// Where the first word of a comment is, if the line is one in a file with this comment sign.
pub fn comment_start(line: &[u8], sign: &[u8]) -> Option<usize> {
    let is_sign = |byte: &&u8| b" \t;/#".contains(byte) || sign.contains(byte);
    let start = line.iter().take_while(is_sign).count();
    let is_comment = sign.trim_ascii().is_empty() || !line[..start].trim_ascii().is_empty();
    (is_comment && line.get(start)?.is_ascii_alphabetic()).then_some(start)
}

/// Whether a text reads as a sentence, and not as a pattern or a command.
pub fn is_prose(text: &[u8]) -> bool {
    const WORDS: &str = " a about above also an are as be because been below both but by can cases \
        could did directive directives do does doesn't don't each for from has have here how if in \
        is it its lines may must need needs of on only prefix same should since so some tests than that the \
        their them then there these they this those used uses was we were what when whether which \
        will with without would you ";
    let has_pattern = ["{{", "[[", " %", " @", " = ", " | "].iter().any(|s| text.contains_str(s));
    let is_listed = |word: &[u8]| WORDS.split(' ').any(|w| w.as_bytes().eq_ignore_ascii_case(word));
    let words =
        || text.fields_with(char::is_whitespace).map(|w| w.trim_end_with(|c| ",.:".contains(c)));
    let common = words().filter(|word| !word.is_empty() && is_listed(word)).count();
    let ends_sentence = text.trim_ascii_end().ends_with(b".") && words().count() > 1;
    common + usize::from(ends_sentence) > if has_pattern { 2 } else { 0 }
}

/// The number of slips of the hand between two words, whatever their case, with `_` for `-`.
pub fn typos(one: &str, other: &str) -> usize {
    let plain = |word: &str| word.to_ascii_uppercase().replace('_', "-");
    match one.len().abs_diff(other.len()) {
        far @ 3.. => far,
        _ => strsim::osa_distance(&plain(one), &plain(other)),
    }
}
