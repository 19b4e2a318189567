//! A part of a text that is being read, and knows its place for errors.

use crate::checks::Span;
use bstr::{BString, ByteSlice};
use std::ops::Range;

#[derive(Clone, Copy)]
pub(super) struct Cursor<'a> {
    pub rest: &'a [u8],
    pub offset: usize,
}

/// Errors at offsets of the text that is being read.
pub(super) struct Errors {
    pub list: Vec<(usize, BString)>,
    pub style: Style,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Style {
    Plain,
    /// Followed by an empty line.
    Spaced,
    /// Ends the program with exit code 1, wherever it is found.
    Fatal,
}

impl Errors {
    pub(super) fn spaced(self) -> Errors {
        Errors { style: Style::Spaced, ..self }
    }
}

impl<'a> Cursor<'a> {
    pub(super) fn new(text: &'a [u8], span: Range<usize>) -> Self {
        Cursor { offset: span.start, rest: &text[span] }
    }

    pub(super) fn span(self) -> Span {
        Span::new(self.offset..self.end())
    }

    pub(super) fn end(self) -> usize {
        self.offset + self.rest.len()
    }

    pub(super) fn is_empty(self) -> bool {
        self.rest.is_empty()
    }

    pub(super) fn starts_with(self, token: &str) -> bool {
        self.rest.starts_with(token.as_bytes())
    }

    pub(super) fn find(self, byte: u8) -> Option<usize> {
        self.rest.find_byte(byte)
    }

    /// Takes the first bytes off.
    pub(super) fn take(&mut self, length: usize) -> Cursor<'a> {
        let (taken, rest) = self.rest.split_at(length);
        let taken = Cursor { rest: taken, offset: self.offset };
        *self = Cursor { rest, offset: self.offset + length };
        taken
    }

    pub(super) fn take_while(&mut self, belongs: impl Fn(u8) -> bool) -> Cursor<'a> {
        self.take(self.rest.iter().take_while(|&&byte| belongs(byte)).count())
    }

    pub(super) fn eat(&mut self, token: &str) -> bool {
        self.starts_with(token) && !self.take(token.len()).is_empty()
    }

    pub(super) fn skip_blanks(&mut self) -> &mut Self {
        self.take_while(is_blank);
        self
    }

    pub(super) fn drop_trailing_blanks(&mut self) -> &mut Self {
        let blanks = self.rest.iter().rev().take_while(|&&byte| is_blank(byte)).count();
        self.rest = &self.rest[..self.rest.len() - blanks];
        self
    }

    /// What has been read of this cursor, when it has become `later`.
    pub(super) fn up_to(mut self, later: Cursor) -> Cursor<'a> {
        self.take(later.offset - self.offset)
    }

    pub(super) fn error<T>(self, message: impl Into<BString>) -> Result<T, Errors> {
        Err(Errors { list: vec![(self.offset, message.into())], style: Style::Plain })
    }

    /// Takes the name of a variable, with its `$` or `@`.
    pub(super) fn take_name(&mut self) -> Result<Cursor<'a>, Errors> {
        let mut rest = *self;
        let kind = if rest.eat("$") {
            "global "
        } else if rest.eat("@") {
            "pseudo "
        } else {
            ""
        };
        match rest.rest.first() {
            None => rest.error(message!("empty ", kind, "variable name")),
            Some(first) if !first.is_ascii_alphabetic() && *first != b'_' => {
                self.error("invalid variable name")
            }
            Some(_) => {
                rest.take_while(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
                Ok(self.take(rest.offset - self.offset))
            }
        }
    }
}

pub(super) fn is_blank(byte: u8) -> bool {
    byte == b' ' || byte == b'\t'
}
