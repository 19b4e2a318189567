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

    /// The text as it is matched.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub(crate) fn source(&self) -> Source<'_> {
        Source::new(&self.name, &self.bytes)
    }
}

impl Options {
    /// Where an offset into a line of a [`Text`] is in that line as it was given.
    pub fn original_offset(&self, original_line: &[u8], offset: usize) -> usize {
        let is_blank = |at: usize| matches!(original_line[at], b' ' | b'\t');
        let is_kept =
            |&at: &usize| self.strict_whitespace || at == 0 || !is_blank(at) || !is_blank(at - 1);
        (0..original_line.len()).filter(is_kept).nth(offset).unwrap_or(original_line.len())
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

/// Goes through small buffers in blocks of a fixed length, which become vector instructions.
fn collapse_blanks(bytes: &mut Vec<u8>) {
    const CHUNK: usize = 2048;
    const BLOCK: usize = 32;
    let (mut plain, mut packed) = ([0; CHUNK + BLOCK], [0; CHUNK + BLOCK]);
    let (mut kept, mut after_blank) = (0, false);
    for start in (0..bytes.len()).step_by(CHUNK) {
        let chunk = &bytes[start..bytes.len().min(start + CHUNK)];
        let padded = chunk.len().next_multiple_of(BLOCK);
        plain[chunk.len()..padded].fill(0);
        for (copy, &byte) in plain.iter_mut().zip(chunk) {
            *copy = if byte == b'\t' { b' ' } else { byte };
        }
        let mut length = 0;
        for block in (0..padded).step_by(BLOCK) {
            let words = plain[block..block + BLOCK].as_chunks().0.iter().rev();
            let blanks =
                words.fold(0, |later, word| later << 8 | spaces(u64::from_le_bytes(*word)));
            let mut dropped =
                u64::from(blanks & (blanks << 1 | u32::from(after_blank))) | 1 << BLOCK;
            after_blank = blanks >> (BLOCK - 1) != 0;
            let mut from = 0;
            while from < BLOCK {
                let until = dropped.trailing_zeros() as usize;
                packed[length..length + BLOCK].copy_from_slice(&plain[block + from..][..BLOCK]);
                length += until - from;
                from = until + (dropped >> until).trailing_ones() as usize;
                dropped &= !0 << from;
            }
        }
        length -= padded - chunk.len();
        bytes[kept..kept + length].copy_from_slice(&packed[..length]);
        kept += length;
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
