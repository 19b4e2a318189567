//! Pairs each directive with the line that it was meant for, and so finds every mismatch where a
//! run stops at the first. `--diff` prints the result, and a repair edits the checks by it.
//!
//! In a block that fails, a [`plan`] guesses each directive's line. The [`walk`] then searches as a
//! run does, falls back on the plan where a search fails, and compares the [`words`] there.

mod plan;
mod walk;
mod words;

use crate::Text;
use crate::checks::{CHECK_TEXT, CheckFile, Directive, Kind};
use bstr::{BString, ByteSlice};
use std::ops::Range;

/// Lines of the input count from 0, and offsets are into the [`Text`]s.
pub struct Alignment<'a> {
    pub(crate) checks: &'a CheckFile,
    pub(crate) input: &'a Text,
    /// Each directive that must match, and each `CHECK-NOT` that does.
    pub entries: Vec<Entry<'a>>,
}

pub struct Entry<'a> {
    pub(crate) directive: &'a Directive,
    pub kind: Kind,
    pub prefix: &'a [u8],
    /// The line of the check file, from 1; none for an implicit `CHECK-NOT`.
    pub line: Option<usize>,
    pub pattern: &'a [u8],
    /// Whether the pattern is plain text by `{LITERAL}`.
    pub is_literal: bool,
    /// Where in its line the pattern starts.
    pub column: usize,
    /// The lines that stand where this `CHECK-NEXT` should have matched.
    pub unexpected: Range<usize>,
    pub fit: Fit,
    /// For a mismatch, the variables and expressions that it uses, each with its value.
    pub used: Vec<(&'a [u8], Option<BString>)>,
    pub captured: Vec<(&'a [u8], &'a [u8])>,
}

#[derive(Clone, PartialEq)]
pub enum Fit {
    Holds {
        line: usize,
    },
    Differs {
        line: usize,
        changes: Vec<Change>,
    },
    /// No line is its counterpart. These are the lines that no other directive claims there.
    Missing {
        among: Range<usize>,
    },
    /// A `CHECK-COUNT` that runs out of matches.
    TooFew {
        found: u32,
    },
    /// A `CHECK-NEXT` that matches on the line of the previous match.
    TooEarly {
        line: usize,
    },
    /// A `CHECK-NOT` that matches these bytes of a line.
    Forbidden {
        line: usize,
        bytes: Range<usize>,
    },
    /// A `CHECK-NOT` with a variable that has no value.
    Unusable,
}

/// Bytes of a pattern, and the bytes that a line has in their place. Either may be empty.
#[derive(Clone, PartialEq)]
pub struct Change {
    pub pattern: Range<usize>,
    pub actual: Range<usize>,
}

impl Entry<'_> {
    pub fn is_mismatch(&self) -> bool {
        !self.unexpected.is_empty() || !matches!(self.fit, Fit::Holds { .. })
    }
}

impl CheckFile {
    /// Polls `should_stop` as [`CheckFile::run_until`] does.
    pub fn align<'a>(&'a self, input: &'a Text, should_stop: &dyn Fn() -> bool) -> Alignment<'a> {
        let entries = self.with_run(input, should_stop, walk::entries);
        Alignment { checks: self, input, entries }
    }

    fn pattern(&self, directive: &Directive) -> &[u8] {
        let rest = &self.texts[directive.text()].bytes[directive.offset()..];
        match directive.text() {
            CHECK_TEXT => rest[..rest.find_byteset(b"\r\n").unwrap_or(rest.len())].trim_ascii_end(),
            _ => &rest[..rest.len() - 1],
        }
    }
}
