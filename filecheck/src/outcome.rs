//! What a run found. The printers in [`report`](crate::report) read only this.

use crate::Text;
use crate::checks::{CheckFile, Directive, Span};
use crate::number::Problem;
use bstr::BString;
use std::ops::Range;

pub struct Outcome<'a> {
    pub(crate) checks: &'a CheckFile,
    pub(crate) input: &'a Text,
    pub(crate) events: Vec<Event<'a>>,
    pub(crate) passed: bool,
}

impl Outcome<'_> {
    pub fn passed(&self) -> bool {
        self.passed
    }
}

/// One search for a directive's pattern.
pub(crate) struct Event<'a> {
    pub directive: &'a Directive,
    /// Which of a `CHECK-COUNT`'s matches this is, from 1.
    pub ordinal: u32,
    pub verdict: Verdict,
    /// The match, or else the range that was searched.
    pub range: Range<usize>,
    pub substitutions: Vec<Substitution>,
    pub captures: Vec<Capture>,
}

pub(crate) enum Verdict {
    Matched,
    /// A `CHECK-DAG` match that overlaps the earlier one in this range.
    Discarded(Range<usize>),
    /// A `CHECK-NOT` that holds.
    Absent,
    /// A `CHECK-NOT` that does not.
    Excluded,
    WrongLine(WrongLine),
    /// With the place of the most similar text, if that is similar enough.
    NotFound {
        similar: Option<usize>,
    },
    /// A variable or expression in the pattern has no value.
    Invalid {
        problems: Vec<Problem>,
        similar: Option<usize>,
    },
}

#[derive(Clone, Copy)]
pub(crate) struct WrongLine {
    pub previous_end: usize,
    /// The start of the line after the previous match, unless the match is on the same line.
    pub next_line: Option<usize>,
}

pub(crate) struct Substitution {
    pub name: Span,
    pub value: BString,
}

pub(crate) struct Capture {
    pub name: Span,
    pub range: Range<usize>,
}

impl Verdict {
    pub(crate) fn is_failure(&self) -> bool {
        !matches!(self, Verdict::Matched | Verdict::Discarded(_) | Verdict::Absent)
    }

    pub(crate) fn similar(&self) -> Option<usize> {
        match self {
            Verdict::NotFound { similar } | Verdict::Invalid { similar, .. } => *similar,
            _ => None,
        }
    }
}
