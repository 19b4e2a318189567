//! The marks that the dump draws under the input: one for each event, and for each of its notes.

use super::notes;
use crate::checks::{CHECK_TEXT, Directive, FIRST_IMPLICIT_TEXT, Kind};
use crate::outcome::{Outcome, Verdict};
use bstr::BString;
use rustc_hash::FxHashMap;
use std::ops::Range;
use termcolor::Color;

pub(super) struct Annotation {
    /// Such as `next:12'0`.
    pub label: String,
    pub style: Style,
    pub first_line: usize,
    pub last_line: usize,
    pub first_column: usize,
    /// The column after the last one, on the last line.
    pub end_column: usize,
}

#[derive(Clone)]
pub(super) struct Style {
    pub lead: u8,
    pub color: Color,
    pub note: BString,
    pub is_error: bool,
    pub is_good_match: bool,
}

impl Annotation {
    /// The columns that are marked on one of its lines.
    pub(super) fn columns(&self, line: usize) -> Range<usize> {
        let start = if line == self.first_line { self.first_column } else { 1 };
        start..if line == self.last_line { self.end_column } else { usize::MAX }
    }
}

fn style(verdict: &Verdict) -> Style {
    let (lead, color, note) = match verdict {
        Verdict::Matched => (b'^', Color::Green, ""),
        Verdict::Absent => (b'X', Color::Green, ""),
        Verdict::Discarded(_) => (b'!', Color::Cyan, "discard: overlaps earlier match"),
        Verdict::Excluded => (b'!', Color::Red, "error: no match expected"),
        Verdict::WrongLine(_) => (b'!', Color::Red, "error: match on wrong line"),
        Verdict::NotFound { .. } => (b'X', Color::Red, "error: no match found"),
        Verdict::Invalid { .. } => (b'X', Color::Red, "error: match failed for invalid pattern"),
    };
    let is_good_match = matches!(verdict, Verdict::Matched);
    Style { lead, color, note: note.into(), is_error: verdict.is_failure(), is_good_match }
}

/// The annotations in the order of their events.
pub(super) fn annotations(outcome: &Outcome) -> Vec<Annotation> {
    let marks = marks(outcome);
    let key = |directive: &Directive| (directive.text(), directive.offset());
    // For each directive, how many marks it has and how many have been numbered.
    let mut tallies: FxHashMap<_, (usize, usize)> = FxHashMap::default();
    marks.iter().for_each(|(directive, ..)| tallies.entry(key(directive)).or_default().0 += 1);

    let (checks, input) = (outcome.checks.texts[CHECK_TEXT].source(), outcome.input.source());
    // Each has a cursor of its own, since starts and ends can be far apart.
    let ends = outcome.input.source();
    let annotate = |(directive, range, style): (&Directive, Range<usize>, Style)| {
        let mut label = match directive.text() {
            CHECK_TEXT => {
                format!("{}:{}", abbreviation(directive.kind), checks.line(directive.offset()))
            }
            text => format!("not:imp{}", text - FIRST_IMPLICIT_TEXT + 1),
        };
        if let Some((2.., numbered)) = tallies.get_mut(&key(directive)) {
            label += &format!("'{numbered}");
            *numbered += 1;
        }
        let (first_line, first_column) = (input.line(range.start), input.column(range.start));
        let end = if range.is_empty() { &input } else { &ends };
        let (last_line, end_column) = match (end.line(range.end), end.column(range.end)) {
            (line, column) if line == first_line => (line, column.max(first_column + 1)),
            (line, 1) if line > first_line => (line - 1, usize::MAX),
            place => place,
        };
        Annotation { label, style, first_line, last_line, first_column, end_column }
    };
    marks.into_iter().map(annotate).collect()
}

fn marks<'a>(outcome: &Outcome<'a>) -> Vec<(&'a Directive, Range<usize>, Style)> {
    let (checks, input) = (outcome.checks, outcome.input.source());
    let mut marks = Vec::new();
    for event in &outcome.events {
        let (style, start) = (style(&event.verdict), event.range.start);
        marks.push((event.directive, event.range.clone(), style.clone()));
        let problems = notes::problems(checks, event).map(|(_, note)| (start..start, note));
        for (range, note) in problems.chain(notes::variables(checks, event)) {
            let is_point = range.is_empty()
                || input.column(range.start) == input.column(range.end)
                    && !input.text()[range.clone()].contains(&b'\n');
            let lead = if is_point { b' ' } else { style.lead };
            marks.push((event.directive, range, Style { lead, note, ..style.clone() }));
        }
        if let Some(at) = event.verdict.similar() {
            let note = "possible intended match".into();
            marks.push((
                event.directive,
                at..at,
                Style { lead: b'?', color: Color::Magenta, note, ..style },
            ));
        }
    }
    marks
}

fn abbreviation(kind: Kind) -> &'static str {
    match kind {
        Kind::Plain { count: 1 } => "check",
        Kind::Plain { .. } => "count",
        Kind::Next => "next",
        Kind::Same => "same",
        Kind::Empty => "empty",
        Kind::Not => "not",
        Kind::Dag => "dag",
        Kind::Label => "label",
        Kind::EndOfFile => "eof",
    }
}
