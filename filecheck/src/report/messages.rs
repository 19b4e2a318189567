//! Errors, remarks and notes that point into the check file and the input.

use super::notes;
use crate::checks::{CheckFile, Diagnostic, Directive, Kind};
use crate::outcome::{Event, Outcome, Verdict, WrongLine};
use crate::{ParseError, Text, Verbosity};
use litkit_tool::source::{Severity, Source};
use std::io;
use std::ops::Range;
use termcolor::WriteColor;

pub fn parse_error(error: &ParseError, out: &mut dyn WriteColor) -> io::Result<()> {
    diagnostics(&error.texts, &error.diagnostics, out)
}

/// The errors that did not keep the check file from being used.
pub fn warnings(checks: &CheckFile, out: &mut dyn WriteColor) -> io::Result<()> {
    diagnostics(&checks.texts, &checks.warnings, out)
}

fn diagnostics(texts: &[Text], list: &[Diagnostic], out: &mut dyn WriteColor) -> io::Result<()> {
    for Diagnostic { place, message, spaced } in list {
        match *place {
            Some((text, offset)) => {
                texts[text].source().report(out, Severity::Error, offset, 0..0, message)?
            }
            None => out.write_all(&message!(message, "\n"))?,
        }
        if *spaced {
            out.write_all(b"\n")?;
        }
    }
    Ok(())
}

/// Which of an outcome's events are printed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shown {
    /// For when a dump shows the others.
    Failures,
    All,
}

pub fn llvm_style(outcome: &Outcome, shown: Shown, out: &mut dyn WriteColor) -> io::Result<()> {
    let checks = outcome.checks;
    let texts = checks.texts.iter().map(Text::source).collect();
    let mut printer = Printer { checks, texts, input: outcome.input.source(), shown, out };
    let mut events =
        outcome.events.iter().filter(|event| shown == Shown::All || event.verdict.is_failure());
    events.try_for_each(|event| printer.event(event))
}

struct Printer<'a> {
    checks: &'a CheckFile,
    texts: Vec<Source<'a>>,
    input: Source<'a>,
    shown: Shown,
    out: &'a mut dyn WriteColor,
}

impl Printer<'_> {
    fn event(&mut self, event: &Event) -> io::Result<()> {
        let start = event.range.start;
        match event.verdict {
            Verdict::Matched => self.found(event, Severity::Remark),
            Verdict::Excluded => self.found(event, Severity::Error),
            Verdict::Discarded(ref earlier) => {
                self.found(event, Severity::Remark)?;
                self.note(earlier.clone(), b"match discarded, overlaps earlier DAG match here")
            }
            Verdict::WrongLine(wrong) => {
                if self.shown == Shown::All && self.checks.options.verbosity > Verbosity::Failures {
                    self.found(event, Severity::Remark)?;
                }
                self.wrong_line(event.directive, start, wrong)
            }
            Verdict::Absent | Verdict::NotFound { .. } => {
                let severity =
                    if event.verdict.is_failure() { Severity::Error } else { Severity::Remark };
                self.headline(event, severity, "not found")?;
                self.note(start..start, b"scanning from here")?;
                self.details(event)
            }
            Verdict::Invalid { .. } => {
                for (offset, message) in notes::problems(self.checks, event) {
                    self.texts[event.directive.text()].report(
                        self.out,
                        Severity::Error,
                        offset,
                        0..0,
                        &message,
                    )?;
                }
                self.details(event)
            }
        }
    }

    fn found(&mut self, event: &Event, severity: Severity) -> io::Result<()> {
        self.headline(event, severity, "found")?;
        self.note(event.range.clone(), b"found here")?;
        self.details(event)
    }

    fn headline(&mut self, event: &Event, severity: Severity, found: &str) -> io::Result<()> {
        let directive = event.directive;
        let wanted = if directive.kind == Kind::Not { "excluded" } else { "expected" };
        let progress = match directive.kind.count() {
            1 => String::new(),
            count => format!(" ({} out of {count})", event.ordinal),
        };
        let name = self.checks.describe(directive);
        self.at(
            directive,
            severity,
            &message!(name, ": ", wanted, " string ", found, " in input", progress),
        )
    }

    fn details(&mut self, event: &Event) -> io::Result<()> {
        for (range, note) in notes::variables(self.checks, event) {
            self.note(range, &note)?;
        }
        let similar = event.verdict.similar();
        similar.map_or(Ok(()), |at| self.note(at..at, b"possible intended match here"))
    }

    fn wrong_line(
        &mut self,
        directive: &Directive,
        found: usize,
        wrong: WrongLine,
    ) -> io::Result<()> {
        let skipped_line = wrong.next_line.filter(|_| directive.kind != Kind::Same);
        let cause = match skipped_line {
            _ if directive.kind == Kind::Same => "is not on the same line as the previous match",
            Some(_) => "is not on the line after the previous match",
            None => "is on the same line as previous match",
        };
        let message = message!(self.checks.prefix(directive), directive.kind.suffix(), ": ", cause);
        self.at(directive, Severity::Error, &message)?;
        self.note(found..found, b"'next' match was here")?;
        self.note(wrong.previous_end..wrong.previous_end, b"previous match ended here")?;
        skipped_line.map_or(Ok(()), |at| {
            self.note(at..at, b"non-matching line after previous match is here")
        })
    }

    fn at(&mut self, directive: &Directive, severity: Severity, message: &[u8]) -> io::Result<()> {
        self.texts[directive.text()].report(self.out, severity, directive.offset(), 0..0, message)
    }

    fn note(&mut self, range: Range<usize>, message: &[u8]) -> io::Result<()> {
        self.input.report(self.out, Severity::Note, range.start, range, message)
    }
}
