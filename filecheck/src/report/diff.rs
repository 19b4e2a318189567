//! `--diff`: every mismatch, as the expected line above the actual one.

use crate::checks::{CHECK_TEXT, Kind};
use crate::{Alignment, Entry, Fit};
use bstr::{BString, ByteSlice};
use litkit_tool::color::paint;
use std::io;
use std::ops::Range;
use termcolor::{Color, WriteColor};

/// Of a longer run of lines, the middle is left out.
const MAX_RUN: usize = 8;

/// `checks` and `input` are the texts as they were given, since lines are shown unchanged.
pub fn diff(
    alignment: &Alignment,
    checks: &[u8],
    input: &[u8],
    out: &mut dyn WriteColor,
) -> io::Result<()> {
    let (checks, input): (Vec<_>, Vec<_>) = (checks.lines().collect(), input.lines().collect());
    let width = checks.len().max(input.len()).to_string().len();
    let mut printer = Printer { alignment, checks, input, width, out };
    let mut previous = None;
    // Mismatches that follow each other line by line are one hunk.
    let are_joined = |a: &Entry, b: &Entry| {
        a.is_mismatch()
            && b.is_mismatch()
            && matches!(b.kind, Kind::Next | Kind::Empty | Kind::Same)
    };
    let mut shown = None;
    for hunk in alignment.entries.chunk_by(are_joined) {
        if hunk[0].is_mismatch() {
            printer.headline(hunk)?;
            let is_chained = matches!(hunk[0].kind, Kind::Next | Kind::Empty);
            if let Some(line) = previous.filter(|_| is_chained && previous != shown) {
                printer.actual(b' ', line, &[])?;
            }
            hunk.iter().try_for_each(|entry| printer.entry(entry))?;
        }
        for entry in hunk {
            if let Fit::Holds { line } | Fit::Differs { line, .. } = entry.fit {
                previous = Some(line);
                shown = if entry.is_mismatch() { previous } else { shown };
            }
        }
    }
    Ok(())
}

struct Printer<'a> {
    alignment: &'a Alignment<'a>,
    checks: Vec<&'a [u8]>,
    input: Vec<&'a [u8]>,
    width: usize,
    out: &'a mut dyn WriteColor,
}

impl<'a> Printer<'a> {
    /// The line that a directive is on, and where its pattern starts there.
    fn source(&self, entry: &Entry<'a>) -> (&'a [u8], usize) {
        match entry.line.and_then(|line| self.checks.get(line - 1)) {
            Some(line) => (line, self.alignment.checks.options.original_offset(line, entry.column)),
            None => (entry.pattern, 0),
        }
    }

    fn headline(&mut self, hunk: &[Entry<'a>]) -> io::Result<()> {
        let (entry, Alignment { checks, input, .. }) = (&hunk[0], self.alignment);
        let at = |line: usize| format!("{}:{}", input.name, line + 1);
        let problem = match &entry.fit {
            _ if !entry.unexpected.is_empty() => {
                format!("unexpected text before its line, at {}", at(entry.unexpected.start))
            }
            Fit::Holds { line } | Fit::Differs { line, .. } => {
                format!("does not match {}", at(*line))
            }
            Fit::Missing { .. } => format!("no such line in {}", input.name),
            Fit::TooFew { found } => format!("found {found} of {} matches", entry.kind.count()),
            Fit::TooEarly { line } => format!("matches on the previous line, {}", at(*line)),
            Fit::Forbidden { line, .. } => format!("excluded text at {}", at(*line)),
            Fit::Unusable => "a variable has no value".into(),
        };
        let place = match entry.line {
            Some(line) => {
                format!("{}:{line}:{}: ", checks.texts[CHECK_TEXT].name, self.source(entry).1 + 1)
            }
            None => "command line: ".into(),
        };
        paint(self.out, None, place.as_bytes())?;
        paint(self.out, Some(Color::Red), b"error: ")?;
        paint(self.out, None, &message!(checks.describe(entry.directive), ": ", problem, "\n"))
    }

    fn entry(&mut self, entry: &Entry<'a>) -> io::Result<()> {
        self.lines(b'+', entry.unexpected.clone())?;
        match &entry.fit {
            Fit::Holds { line } => return self.actual(b' ', *line, &[]),
            Fit::Differs { line, changes } => {
                let (own, theirs): (Vec<_>, Vec<_>) =
                    changes.iter().map(|c| (c.pattern.clone(), c.actual.clone())).unzip();
                // Carets go under the pattern only for words that have nothing in their place.
                let is_lost =
                    |index: &usize| self.out.supports_color() || theirs[*index].is_empty();
                let own: Vec<_> = (0..own.len()).filter(is_lost).map(|i| own[i].clone()).collect();
                self.expected(entry, &own)?;
                self.actual(b'+', *line, &theirs)?;
            }
            Fit::Missing { among } => {
                self.expected(entry, &[])?;
                self.lines(b'?', among.clone())?;
            }
            Fit::TooEarly { line } => {
                self.expected(entry, &[]).and(self.actual(b'+', *line, &[]))?
            }
            Fit::Forbidden { line, bytes } => {
                self.expected(entry, &[])?;
                self.actual(b'+', *line, std::slice::from_ref(bytes))?;
            }
            Fit::TooFew { .. } | Fit::Unusable => self.expected(entry, &[])?,
        }
        let mut values: Vec<BString> = Vec::new();
        for (name, value) in &entry.used {
            let value = value.as_ref().map_or("undefined".into(), |value| format!("{value:?}"));
            let value = message!(name, " is ", value);
            values.extend((!values.contains(&value)).then_some(value));
        }
        match values[..] {
            [] => Ok(()),
            _ => self.row(b' ', None, &message!("where ", bstr::join(", ", values)), &[]),
        }
    }

    fn expected(&mut self, entry: &Entry<'a>, marks: &[Range<usize>]) -> io::Result<()> {
        let (line, start) = self.source(entry);
        let pattern = if entry.kind == Kind::Empty { b"(an empty line)" } else { &line[start..] };
        // The pattern lines up with the text that it is about.
        let actual = match entry.fit {
            Fit::Differs { line, .. } | Fit::Forbidden { line, .. } => {
                self.input.get(line).copied()
            }
            _ => None,
        };
        let actual = actual.unwrap_or_default();
        let indent = &actual[..actual.len() - actual.trim_ascii_start().len()];
        let marks = self.original(pattern, marks, indent.len());
        self.row(b'-', entry.line, &[indent, pattern].concat(), &marks)
    }

    fn actual(&mut self, sign: u8, line: usize, marks: &[Range<usize>]) -> io::Result<()> {
        let text = self.input.get(line).copied().unwrap_or_default();
        self.row(sign, Some(line + 1), text, &self.original(text, marks, 0))
    }

    fn original(&self, line: &[u8], marks: &[Range<usize>], shift: usize) -> Vec<Range<usize>> {
        let offset = |at| shift + self.alignment.checks.options.original_offset(line, at);
        let filled = marks.iter().filter(|mark| !mark.is_empty());
        filled.map(|mark| offset(mark.start)..offset(mark.end)).collect()
    }

    fn lines(&mut self, sign: u8, lines: Range<usize>) -> io::Result<()> {
        let hidden = lines.start + MAX_RUN / 2..lines.end.saturating_sub(MAX_RUN / 2);
        if hidden.len() < 2 {
            return lines.into_iter().try_for_each(|line| self.actual(sign, line, &[]));
        }
        self.lines(sign, lines.start..hidden.start)?;
        self.row(sign, None, format!("[{} more lines]", hidden.len()).as_bytes(), &[])?;
        self.lines(sign, hidden.end..lines.end)
    }

    fn row(
        &mut self,
        sign: u8,
        number: Option<usize>,
        text: &[u8],
        marks: &[Range<usize>],
    ) -> io::Result<()> {
        let (number, width) = (number.map(|n| n.to_string()).unwrap_or_default(), self.width);
        let color = match sign {
            b'-' => Some(Color::Red),
            b'+' => Some(Color::Green),
            _ => None,
        };
        paint(self.out, color, format!("{} {number:>width$} | ", char::from(sign)).as_bytes())?;
        let (mut at, mut carets) = (0, Vec::new());
        for mark in marks {
            self.out.write_all(&text[at..mark.start])?;
            paint(self.out, color, &text[mark.clone()])?;
            for (part, filler) in [(at..mark.start, b' '), (mark.clone(), b'^')] {
                carets.extend(text[part].chars().map(|c| if c == '\t' { b'\t' } else { filler }));
            }
            at = mark.end;
        }
        self.out.write_all(&[&text[at..], b"\n"].concat())?;
        match carets.trim_ascii_end() {
            carets if carets.is_empty() || self.out.supports_color() => Ok(()),
            carets => self.row(b' ', None, carets, &[]),
        }
    }
}
