//! One search for one directive: fills in its variables, finds it, and defines what it captures.

use super::{Run, similar};
use crate::Verbosity;
use crate::checks::{DEFINES_TEXT, Definition, Directive, Kind, Part};
use crate::matcher::{self, Piece};
use crate::number::Problem;
use crate::outcome::{Capture, Event, Substitution, Verdict};
use crate::variables::{Value, Variable};
use smallvec::SmallVec;
use std::ops::Range;

/// A match, or none; the error is the variables and expressions that have no value.
pub(super) type Search = Result<Option<Range<usize>>, Vec<Problem>>;

type Pieces<'p> = SmallVec<[Piece<'p>; 24]>;

impl<'a> Run<'a, '_> {
    pub(super) fn search(&mut self, directive: &'a Directive, range: Range<usize>) -> Search {
        if directive.kind == Kind::EndOfFile {
            return Ok(Some(range.end..range.end));
        }
        if self.pulse.stopped() {
            return Ok(None);
        }
        let found = self.with_pieces(directive, |run, pieces| run.searcher.find(pieces, range))?;
        let Some(mut found) = found else { return Ok(None) };
        for definition in self.definitions(directive) {
            let range = self.searcher.group(definition.group);
            let value = match definition.format {
                Some(format) => Value::Number(format.read(&self.input[range])),
                None => Value::Captured(range),
            };
            self.variables.set(definition.variable, value);
        }
        // The newline in front of an empty line is not part of it.
        found.start += usize::from(directive.kind == Kind::Empty);
        Ok(Some(found))
    }

    /// Calls `action` on the pattern with the present values of its variables.
    pub(super) fn with_pieces<T>(
        &mut self,
        directive: &'a Directive,
        action: impl FnOnce(&mut Self, &[Piece]) -> T,
    ) -> Result<T, Vec<Problem>> {
        let (mut numbers, mut problems) = (Vec::new(), Vec::new());
        for part in self.checks.parts(directive) {
            // An implicit CHECK-NOT has no line, and sees that of the last directive with a variable.
            let needs_line = matches!(part, Part::Number(_))
                || matches!(part, Part::Use(..)) && !self.implicit.is_empty();
            if let Some(line) = directive.line.filter(|_| needs_line) {
                self.variables.set(self.checks.line_variable, Value::Number(line.into()));
            }
            match part {
                Part::Number(index) => {
                    numbers.extend(
                        self.checks.expressions[*index].text(&self.variables, &mut problems),
                    );
                }
                Part::Use(variable, name) if self.string(*variable).is_none() => {
                    problems.push(Problem::Undefined(*name));
                }
                _ => {}
            }
        }
        if !problems.is_empty() {
            return Err(problems);
        }
        let mut numbers = numbers.iter().map(String::as_bytes);
        let pieces = self.pieces(directive, |part| match part {
            Part::Use(variable, _) => self.string(*variable),
            _ => numbers.next(),
        });
        Ok(action(self, &pieces))
    }

    fn pieces<'p>(
        &self,
        directive: &Directive,
        mut value: impl FnMut(&Part) -> Option<&'p [u8]>,
    ) -> Pieces<'p>
    where
        'a: 'p,
    {
        let checks = self.checks;
        let pieces = checks.parts(directive).iter().map(|part| {
            let fixed = checks.fixed_piece(directive, part);
            fixed.unwrap_or_else(|| Piece::Literal(value(part).unwrap_or_default()))
        });
        pieces.collect()
    }

    pub(super) fn string(&self, variable: Variable) -> Option<&'a [u8]> {
        match self.variables.get(variable)? {
            Value::Captured(range) => Some(&self.input[range.clone()]),
            Value::Defined(range) => Some(range.of(&self.checks.texts[DEFINES_TEXT].bytes)),
            Value::Number(_) => None,
        }
    }

    pub(super) fn definitions(
        &self,
        directive: &Directive,
    ) -> impl DoubleEndedIterator<Item = &'a Definition> + use<'a> {
        let checks = self.checks;
        checks.parts(directive).iter().filter_map(|part| match part {
            Part::Define(index) => Some(&checks.definitions[*index]),
            _ => None,
        })
    }

    /// Searches for what must be there. Failing to find it is recorded; finding it is not yet.
    pub(super) fn expect(
        &mut self,
        directive: &'a Directive,
        range: Range<usize>,
        ordinal: u32,
    ) -> Option<Range<usize>> {
        let problems = match self.search(directive, range.clone()) {
            Ok(Some(found)) => return Some(found),
            Ok(None) => None,
            Err(problems) => Some(problems),
        };
        let pieces = self.pieces(directive, |_| None);
        let pattern = match pieces[..] {
            [Piece::Literal(text)] if directive.is_fixed => text.to_vec(),
            _ => matcher::source(&pieces),
        };
        let similar =
            similar::most_similar(&pattern, &self.input[range.clone()]).map(|at| range.start + at);
        let verdict = match problems {
            Some(problems) => Verdict::Invalid { problems, similar },
            None => Verdict::NotFound { similar },
        };
        self.record(directive, verdict, range, ordinal);
        None
    }

    /// Adds an event for the last search, if the verbosity asks for it.
    pub(super) fn record(
        &mut self,
        directive: &'a Directive,
        verdict: Verdict,
        range: Range<usize>,
        ordinal: u32,
    ) {
        let needed = match verdict {
            Verdict::Matched if directive.kind != Kind::EndOfFile => Verbosity::Matches,
            _ if verdict.is_failure() => Verbosity::Failures,
            _ => Verbosity::Everything,
        };
        if self.checks.options.verbosity < needed {
            return;
        }
        let (substitutions, captures) = match verdict {
            Verdict::WrongLine(_) => Default::default(),
            Verdict::Absent | Verdict::NotFound { .. } | Verdict::Invalid { .. } => {
                (self.substitutions(directive), Vec::new())
            }
            _ => (self.substitutions(directive), self.captures(directive)),
        };
        self.events.push(Event { directive, ordinal, verdict, range, substitutions, captures });
    }

    fn substitutions(&self, directive: &Directive) -> Vec<Substitution> {
        let substitution = |part: &Part| match part {
            Part::Use(variable, name) => {
                Some(Substitution { name: *name, value: self.string(*variable)?.into() })
            }
            Part::Number(index) => {
                let expression = &self.checks.expressions[*index];
                let value = expression.text(&self.variables, &mut Vec::new())?.into();
                Some(Substitution { name: expression.span, value })
            }
            _ => None,
        };
        self.checks.parts(directive).iter().filter_map(substitution).collect()
    }

    /// The last capture of each variable, in the order of the input.
    fn captures(&self, directive: &Directive) -> Vec<Capture> {
        let name = |definition: &Definition| self.checks.spanned(directive, definition.name);
        let mut definitions: Vec<_> = self.definitions(directive).rev().collect();
        definitions.sort_by_key(|definition| (definition.format.is_some(), name(definition)));
        definitions.dedup_by_key(|definition| definition.variable);
        definitions.sort_by_key(|definition| self.searcher.group(definition.group).start);
        let capture = |definition: &Definition| Capture {
            name: definition.name,
            range: self.searcher.group(definition.group),
        };
        definitions.into_iter().map(capture).collect()
    }
}
