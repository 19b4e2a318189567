//! A check file or an input, in the form that is matched.

use crate::Options;
use bstr::BString;
use litkit_tool::source::Source;
use std::fmt;

/// A named text whose line ends are `\n` and, by default, whose runs of blanks are one space.
#[derive(Debug)]
pub struct Text {
    pub(crate) name: BString,
    pub(crate) bytes: Vec<u8>,
}

/// The text starts with a UTF-16 byte-order mark. No pattern would match in it, so every
/// `CHECK-NOT` would pass unseen.
#[derive(Debug)]
pub struct Utf16Error {
    name: BString,
}

impl fmt::Display for Utf16Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "'{}' is UTF-16 text, which FileCheck cannot match: save it as UTF-8", self.name)
    }
}

impl std::error::Error for Utf16Error {}

impl Text {
    /// `name` is what diagnostics call the text.
    pub fn new(
        name: impl Into<Vec<u8>>,
        bytes: impl Into<Vec<u8>>,
        options: &Options,
    ) -> Result<Text, Utf16Error> {
        let (name, mut bytes) = (BString::new(name.into()), bytes.into());
        if matches!(bytes[..], [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..]) {
            return Err(Utf16Error { name });
        }
        drop_carriage_returns(&mut bytes);
        if !options.strict_whitespace {
            collapse_blanks(&mut bytes);
        }
        Ok(Text { name, bytes })
    }

    pub(crate) fn source(&self) -> Source<'_> {
        Source::new(&self.name, &self.bytes)
    }
}

fn drop_carriage_returns(bytes: &mut Vec<u8>) {
    let (mut kept, mut next) = (0, 0);
    while let Some(length) = memchr::memchr(b'\r', &bytes[next..]) {
        let keep = length + usize::from(bytes.get(next + length + 1) != Some(&b'\n'));
        bytes.copy_within(next..next + keep, kept);
        (kept, next) = (kept + keep, next + length + 1);
    }
    bytes.drain(kept..next);
}

/// Works on blocks, so that the compiler can use vector instructions: most bytes stay, and only
/// move up.
fn collapse_blanks(bytes: &mut Vec<u8>) {
    const BLOCK: usize = 32;
    let (mut kept, mut next, mut after_blank) = (0, 0, false);
    // Twice as long, so that a piece of it can be copied at a fixed length.
    let mut block = [0; 2 * BLOCK];
    while let Some(source) = bytes[next..].first_chunk::<BLOCK>() {
        let mut blanks = 0u32;
        for (at, &byte) in source.iter().enumerate() {
            block[at] = if byte == b'\t' { b' ' } else { byte };
        }
        for (word, at) in block[..BLOCK].as_chunks().0.iter().zip((0..).step_by(8)) {
            blanks |= spaces(u64::from_le_bytes(*word)) << at;
        }
        let mut dropped = u64::from(blanks & (blanks << 1 | u32::from(after_blank))) | 1 << BLOCK;
        after_blank = blanks >> (BLOCK - 1) != 0;
        next += BLOCK;

        let mut packed = [0; 2 * BLOCK];
        let (mut length, mut from) = (0, 0);
        while from < BLOCK {
            let until = dropped.trailing_zeros() as usize;
            packed[length..length + BLOCK].copy_from_slice(&block[from..from + BLOCK]);
            length += until - from;
            from = until + (dropped >> until).trailing_ones() as usize;
            dropped &= !0 << from;
        }
        bytes[kept..kept + BLOCK].copy_from_slice(&packed[..BLOCK]);
        kept += length;
    }
    for at in next..bytes.len() {
        let is_blank = matches!(bytes[at], b' ' | b'\t');
        bytes[kept] = if is_blank { b' ' } else { bytes[at] };
        kept += usize::from(!(is_blank && after_blank));
        after_blank = is_blank;
    }
    bytes.truncate(kept);
}

/// A bit for each byte of a word that is a space.
fn spaces(word: u64) -> u32 {
    const LOW_BITS: u64 = u64::from_ne_bytes([0x7F; 8]);
    let differences = word ^ u64::from_ne_bytes([b' '; 8]);
    let zeros = !(((differences & LOW_BITS) + LOW_BITS) | differences | LOW_BITS);
    ((zeros >> 7).wrapping_mul(0x0102_0408_1020_4080) >> 56) as u32
}
