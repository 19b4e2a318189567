//! The input with annotations under its lines. Lines that are left out cost only their counting.

use super::annotations::{Annotation, annotations};
use crate::checks::CHECK_TEXT;
use crate::{Outcome, Verbosity};
use bstr::ByteSlice;
use litkit_tool::color::paint;
use std::io;
use std::iter::Peekable;
use std::ops::Range;
use termcolor::{Color, ColorSpec, WriteColor};

/// How many rows stand for the lines that are left out; no more than this are ever left out.
const ELLIPSIS_ROWS: usize = 3;

/// Which lines of the input are shown, with their context. Each shows more than the one before.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub enum Filter {
    /// Those where an error's annotation starts.
    Error,
    /// Those where any annotation starts.
    Annotation,
    /// Those that any annotation covers.
    AnnotationFull,
    All,
}

pub fn dump(
    outcome: &Outcome,
    filter: Filter,
    context: usize,
    out: &mut dyn WriteColor,
) -> io::Result<()> {
    let Outcome { input, checks, .. } = outcome;
    out.write_all(&message!(
        "\nInput file: ",
        input.name,
        "\nCheck file: ",
        if checks.texts[CHECK_TEXT].name == "<stdin>" {
            b"-"
        } else {
            &checks.texts[CHECK_TEXT].name[..]
        },
        "\n\n-dump-input=help explains the following input dump.\n\nInput was:\n<<<<<<\n"
    ))?;
    paint(out, None, b"")?;

    let annotations = annotations(outcome);
    let text = &input.bytes[..];
    let text_lines = memchr::memchr_iter(b'\n', text).count()
        + usize::from(!text.is_empty() && !text.ends_with(b"\n"));
    let last_line = annotations.iter().map(|a| a.last_line).fold(text_lines, usize::max);
    let digits = text_lines.max(1).ilog10() as usize + 1;
    let mut by_first_line: Vec<usize> = (0..annotations.len()).collect();
    by_first_line.sort_by_key(|&index| annotations[index].first_line);

    let shown = shown_lines(&annotations, filter, context, last_line);
    let mut printer = Printer {
        out,
        label_width: annotations.iter().map(|a| a.label.len()).fold(digits, usize::max) + 3,
        shades_unmatched: checks.options.verbosity > Verbosity::Failures,
        annotations: &annotations,
        upcoming: by_first_line.into_iter().peekable(),
        active: Vec::new(),
        rest: text,
        rest_line: 1,
    };
    let mut next = 1;
    for lines in shown {
        printer.gap(next..lines.start)?;
        next = lines.end;
        lines.into_iter().try_for_each(|line| printer.line(line))?;
    }
    printer.gap(next..last_line + 1)?;
    out.write_all(b">>>>>>\n")
}

/// Separate ranges of lines, in order.
fn shown_lines(
    annotations: &[Annotation],
    filter: Filter,
    context: usize,
    last_line: usize,
) -> Vec<Range<usize>> {
    let selected = annotations.iter().filter_map(|annotation| match filter {
        Filter::Error if !annotation.style.is_error => None,
        Filter::Error | Filter::Annotation => Some((annotation.first_line, annotation.first_line)),
        Filter::AnnotationFull | Filter::All => Some((annotation.first_line, annotation.last_line)),
    });
    let mut selected: Vec<_> =
        selected.chain((filter == Filter::All).then_some((1, last_line))).collect();
    selected.sort_unstable();
    let mut shown: Vec<Range<usize>> = Vec::new();
    for (first, last) in selected {
        let lines = first.saturating_sub(context).max(1)..(last + context).min(last_line) + 1;
        match shown.last_mut() {
            Some(previous) if lines.start <= previous.end => {
                previous.end = previous.end.max(lines.end)
            }
            _ => shown.push(lines),
        }
    }
    shown
}

struct Printer<'a> {
    out: &'a mut dyn WriteColor,
    label_width: usize,
    shades_unmatched: bool,
    annotations: &'a [Annotation],
    /// Indices of the annotations that have not begun yet, and of those on the present line.
    upcoming: Peekable<std::vec::IntoIter<usize>>,
    active: Vec<usize>,
    /// The input from the start of the line `rest_line`.
    rest: &'a [u8],
    rest_line: usize,
}

impl<'a> Printer<'a> {
    /// Prints lines that were not selected if that is no longer than an ellipsis.
    fn gap(&mut self, lines: Range<usize>) -> io::Result<()> {
        let annotations = self.annotations;
        let rows_of = |index: usize| {
            let Annotation { first_line, last_line, .. } = annotations[index];
            (first_line.max(lines.start)..(last_line + 1).min(lines.end)).len()
        };
        let begun = |index: &usize| annotations[*index].first_line < lines.end;
        while let Some(index) = self.upcoming.next_if(begun) {
            self.active.push(index);
        }
        let rows = lines.len() + self.active.iter().map(|&index| rows_of(index)).sum::<usize>();
        if rows <= ELLIPSIS_ROWS {
            return lines.into_iter().try_for_each(|line| self.line(line));
        }
        for _ in 0..ELLIPSIS_ROWS {
            let dot = format!("{:>1$}", ".", self.label_width);
            paint(self.out, Some(Color::Black), dot.as_bytes())?;
            self.out.write_all(b"\n")?;
        }
        Ok(())
    }

    /// The text of a line that comes after those taken before, with its newline.
    fn take_line(&mut self, line: usize) -> &'a [u8] {
        let mut lines = self.rest.lines_with_terminator();
        let text = lines.nth(line - self.rest_line).unwrap_or_default();
        (self.rest, self.rest_line) = (lines.as_bytes(), line + 1);
        text
    }

    fn line(&mut self, line: usize) -> io::Result<()> {
        let annotations = self.annotations;
        while let Some(index) =
            self.upcoming.next_if(|&index| annotations[index].first_line <= line)
        {
            self.active.push(index);
        }
        self.active.retain(|&index| annotations[index].last_line >= line);
        self.active.sort();
        let here = self.active.iter().map(|&index| &annotations[index]);
        let here: Vec<_> = here.filter(|annotation| annotation.first_line <= line).collect();

        let text = self.take_line(line);
        let number = format!("{line:>0$}: ", self.label_width);
        paint(self.out, Some(Color::Black), number.as_bytes())?;
        self.input_row(text, line, &here)?;
        here.iter().try_for_each(|annotation| self.annotation_row(annotation, line, text.len()))
    }

    /// A space stands for the newline, so that it can be marked.
    fn input_row(&mut self, text: &[u8], line: usize, here: &[&Annotation]) -> io::Result<()> {
        let row = match text.strip_suffix(b"\n") {
            Some(text) => [text, b" "].concat(),
            None => text.to_vec(),
        };
        self.out.set_color(ColorSpec::new().set_bold(true))?;
        if self.shades_unmatched && self.out.supports_color() {
            let mut is_matched = vec![false; row.len()];
            for annotation in here.iter().filter(|annotation| annotation.style.is_good_match) {
                let Range { start, end } = annotation.columns(line);
                is_matched
                    .iter_mut()
                    .take(end - 1)
                    .skip(start - 1)
                    .for_each(|matched| *matched = true);
            }
            let mut shade = ColorSpec::new();
            self.out.set_color(shade.set_bold(true).set_bg(Some(Color::Cyan)))?;
            let mut was_matched = false;
            for (byte, is_matched) in row.into_iter().zip(is_matched) {
                match (std::mem::replace(&mut was_matched, is_matched), is_matched) {
                    (false, true) => self.out.reset()?,
                    (true, false) => self.out.set_color(&shade)?,
                    _ => {}
                }
                self.out.write_all(&[byte])?;
            }
        } else {
            self.out.write_all(&row)?;
        }
        self.out.reset()?;
        self.out.write_all(b"\n")
    }

    fn annotation_row(
        &mut self,
        annotation: &Annotation,
        line: usize,
        width: usize,
    ) -> io::Result<()> {
        let Annotation { label, style, first_line, .. } = annotation;
        let columns = annotation.columns(line);
        // The row's byte for column 1.
        let margin = self.label_width + 2;
        let mut row = label.clone().into_bytes();
        let mut fill_to = |length: usize, byte| row.resize(row.len().max(length), byte);
        fill_to(margin + columns.start - 1, b' ');
        fill_to(margin + columns.start, if line == *first_line { style.lead } else { b'~' });
        fill_to(margin + width.min(columns.end - 1), b'~');
        if line == *first_line && !style.note.is_empty() {
            fill_to(margin + width, b' ');
            row.push(b' ');
            row.extend_from_slice(&style.note);
        }
        row.push(b'\n');
        paint(self.out, Some(style.color), &row)
    }
}

/// Explains the dump.
pub fn dump_legend(out: &mut dyn WriteColor) -> io::Result<()> {
    out.write_all(include_bytes!("dump_legend.txt"))?;
    out.write_all(b"  - colors ")?;
    let colors = [
        (Color::Green, "success"),
        (Color::Red, "error"),
        (Color::Magenta, "fuzzy match"),
        (Color::Cyan, "discarded match"),
    ];
    for (color, meaning) in colors {
        paint(out, Some(color), meaning.as_bytes())?;
        out.write_all(b", ")?;
    }
    out.set_color(ColorSpec::new().set_bold(true).set_bg(Some(Color::Cyan)))?;
    out.write_all(b"unmatched input")?;
    out.reset()?;
    out.write_all(b"\n")
}
