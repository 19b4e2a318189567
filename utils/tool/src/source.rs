//! Diagnostics in LLVM's form: file, line and column, then the line itself and a caret.

use crate::color::paint;
use memchr::{memchr_iter, memchr2, memrchr2};
use std::cell::Cell;
use std::io;
use std::ops::Range;
use termcolor::{Color, WriteColor};

const TAB_STOP: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Severity {
    Error,
    Warning,
    Remark,
    Note,
}

impl Severity {
    fn label(self) -> (&'static str, Color) {
        match self {
            Severity::Error => ("error: ", Color::Red),
            Severity::Warning => ("warning: ", Color::Magenta),
            Severity::Remark => ("remark: ", Color::Blue),
            Severity::Note => ("note: ", Color::Black),
        }
    }
}

/// Text without the UTF-8 byte-order mark that some editors put in front.
pub fn without_bom(text: &[u8]) -> &[u8] {
    text.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(text)
}

/// A named text that diagnostics point into, by byte offsets.
pub struct Source<'a> {
    name: &'a [u8],
    text: &'a [u8],
    /// The last offset that was located, and its line. Diagnostics come nearly in order, so
    /// counting from there needs no table of lines.
    cursor: Cell<(usize, usize)>,
}

impl<'a> Source<'a> {
    pub fn new(name: &'a [u8], text: &'a [u8]) -> Self {
        Source { name, text, cursor: Cell::new((0, 1)) }
    }

    pub fn text(&self) -> &'a [u8] {
        self.text
    }

    /// The line of an offset, from 1.
    pub fn line(&self, offset: usize) -> usize {
        let (from, line) = self.cursor.get();
        let newlines = |range: Range<usize>| memchr_iter(b'\n', &self.text[range]).count();
        let line = if offset >= from {
            line + newlines(from..offset)
        } else {
            line - newlines(offset..from)
        };
        self.cursor.set((offset, line));
        line
    }

    /// The column of an offset, from 1. A lone carriage return restarts it, but not the line.
    pub fn column(&self, offset: usize) -> usize {
        offset - self.line_start(offset) + 1
    }

    fn line_start(&self, offset: usize) -> usize {
        memrchr2(b'\n', b'\r', &self.text[..offset]).map_or(0, |at| at + 1)
    }

    /// Prints a message with a caret at `offset`, and tildes under `range`, which may be empty.
    pub fn report(
        &self,
        out: &mut dyn WriteColor,
        severity: Severity,
        offset: usize,
        range: Range<usize>,
        message: &[u8],
    ) -> io::Result<()> {
        let start = self.line_start(offset);
        let end =
            memchr2(b'\n', b'\r', &self.text[offset..]).map_or(self.text.len(), |n| offset + n);
        let line = &self.text[start..end];

        let place = format!(":{}:{}: ", self.line(offset), offset - start + 1);
        let (label, color) = severity.label();
        paint(out, None, &[self.name, place.as_bytes()].concat())?;
        paint(out, Some(color), label.as_bytes())?;
        paint(out, None, &[message, b"\n"].concat())?;

        let plain = expand_tabs(line, line, Some(b' '));
        out.write_all(&[&plain[..], b"\n"].concat())?;
        // The width of other text on a terminal is not known, so a caret could mislead.
        if !line.is_ascii() {
            return Ok(());
        }
        let mut marks = vec![b' '; line.len() + 1];
        let within = |at: usize| at.clamp(start, end) - start;
        marks[within(range.start)..within(range.end)].fill(b'~');
        marks[offset - start] = b'^';
        let marks = expand_tabs(marks.trim_ascii_end(), line, None);
        paint(out, Some(Color::Green), &[&marks[..], b"\n"].concat())
    }
}

/// Widens each byte of `row` that stands under a tab of `line`: to `filler`, or else by repeating.
fn expand_tabs(row: &[u8], line: &[u8], filler: Option<u8>) -> Vec<u8> {
    let mut wide = Vec::with_capacity(row.len());
    for (column, &byte) in row.iter().enumerate() {
        if line.get(column) == Some(&b'\t') {
            wide.resize((wide.len() / TAB_STOP + 1) * TAB_STOP, filler.unwrap_or(byte));
        } else {
            wide.push(byte);
        }
    }
    wide
}
