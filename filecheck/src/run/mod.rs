//! Runs the directives against an input, in their order.
//!
//! Labels cut the input into blocks, and a failure ends only its block. In a block, the directives
//! come in steps: any `CHECK-DAG`s and `CHECK-NOT`s, and the directive that follows them.

pub(crate) mod align;
mod dag;
mod search;
mod similar;

use crate::Text;
use crate::checks::{CheckFile, Directive, Kind};
use crate::matcher::{Haystack, Searcher};
use crate::outcome::{Event, Outcome, Verdict, WrongLine};
use crate::pulse::Pulse;
use crate::variables::Variables;
use std::ops::Range;

impl CheckFile {
    pub fn run<'a>(&'a self, input: &'a Text) -> Outcome<'a> {
        self.run_until(input, &|| false)
    }

    /// Polls `should_stop` as it goes. A run that is stopped has not passed, and has no events.
    pub fn run_until<'a>(&'a self, input: &'a Text, should_stop: &dyn Fn() -> bool) -> Outcome<'a> {
        let (passed, events) = self.with_run(input, should_stop, |mut run, written| {
            let passed = run.blocks(written);
            if run.pulse.stopped() { (false, Vec::new()) } else { (passed, run.events) }
        });
        Outcome { checks: self, input, events, passed }
    }

    /// Calls `action` with a new run, and the directives that the file itself has.
    fn with_run<'a, T>(
        &'a self,
        input: &'a Text,
        should_stop: &dyn Fn() -> bool,
        action: impl FnOnce(Run<'a, '_>, &'a [Directive]) -> T,
    ) -> T {
        let ignore_case = self.options.ignore_case;
        let lower_case = ignore_case.then(|| input.bytes.to_ascii_lowercase());
        let haystack =
            Haystack { text: lower_case.as_ref().unwrap_or(&input.bytes), exact: &input.bytes };
        let pulse = Pulse::new(should_stop);
        let (implicit, written) = self.directives.split_at(self.options.implicit_check_not.len());
        let run = Run {
            checks: self,
            input: &input.bytes,
            implicit,
            searcher: Searcher::new(haystack, ignore_case, &pulse),
            pulse: &pulse,
            variables: self.variables.clone(),
            events: Vec::new(),
        };
        action(run, written)
    }
}

struct Run<'a, 's> {
    checks: &'a CheckFile,
    input: &'a [u8],
    /// The `CHECK-NOT`s that stand in front of every step.
    implicit: &'a [Directive],
    searcher: Searcher<'s>,
    pulse: &'s Pulse<'s>,
    variables: Variables,
    events: Vec<Event<'a>>,
}

impl<'a> Run<'a, '_> {
    fn blocks(&mut self, directives: &'a [Directive]) -> bool {
        let (mut start, mut passed) = (0, true);
        for (index, block) in directives.split_inclusive(|d| d.kind == Kind::Label).enumerate() {
            let mut end = self.input.len();
            // A block ends with its label, which is found now and again as its last step.
            if let Some(label) = block.last().filter(|last| last.kind == Kind::Label) {
                let Some(found) = self.positive(label, start..end) else { return false };
                end = found.end;
            }
            if index > 0 && self.checks.options.enable_var_scope {
                self.variables.end_scope();
            }
            passed &= self.block(block, start..end);
            start = end;
        }
        passed
    }

    fn block(&mut self, block: &'a [Directive], Range { start, end }: Range<usize>) -> bool {
        let mut steps = block.split_inclusive(|d| !matches!(d.kind, Kind::Dag | Kind::Not));
        steps.try_fold(start, |at, step| self.step(step, at..end)).is_some()
    }

    /// Returns where the step's last match ends.
    fn step(
        &mut self,
        step: &'a [Directive],
        Range { mut start, end }: Range<usize>,
    ) -> Option<usize> {
        let (directive, before) = step.split_last()?;
        let mut excluded = [self.implicit, &[]];
        for group in before.chunk_by(|a, b| a.kind == b.kind) {
            if group[0].kind == Kind::Not {
                excluded[1] = group;
            } else {
                let found = self.dag_group(group, start..end)?;
                self.exclude(std::mem::take(&mut excluded), start..found.start)?;
                start = found.end;
            }
        }
        let found = self.positive(directive, start..end)?;
        if let Some(wrong) = wrong_line(directive.kind, self.input, start..found.start) {
            match self.events.last_mut().filter(|last| last.is_match_of(directive, &found)) {
                Some(event) => event.verdict = Verdict::WrongLine(wrong),
                None => self.record(directive, Verdict::WrongLine(wrong), found, 1),
            }
            return None;
        }
        self.exclude(excluded, start..found.start)?;
        Some(found.end)
    }

    /// Returns the range from the directive's first match to its last.
    fn positive(&mut self, directive: &'a Directive, range: Range<usize>) -> Option<Range<usize>> {
        let (mut first, mut at) = (None, range.start);
        for ordinal in 1..=directive.kind.count() {
            let found = self.expect(directive, at..range.end, ordinal)?;
            first.get_or_insert(found.start);
            at = found.end;
            self.record(directive, Verdict::Matched, found, ordinal);
        }
        Some(first?..at)
    }

    /// Tries every `CHECK-NOT`, also after one has failed.
    fn exclude(&mut self, directives: [&'a [Directive]; 2], range: Range<usize>) -> Option<()> {
        let mut holds = true;
        for directive in directives.into_iter().flatten() {
            let (verdict, range) = match self.search(directive, range.clone()) {
                Ok(None) => (Verdict::Absent, range.clone()),
                Ok(Some(found)) => (Verdict::Excluded, found),
                Err(problems) => (Verdict::Invalid { problems, similar: None }, range.clone()),
            };
            holds &= !verdict.is_failure();
            self.record(directive, verdict, range, 1);
        }
        holds.then_some(())
    }
}

impl Event<'_> {
    fn is_match_of(&self, directive: &Directive, range: &Range<usize>) -> bool {
        std::ptr::eq(self.directive, directive) && self.range == *range
    }
}

/// Whether the text between two matches has the wrong number of line ends for a directive.
fn wrong_line(kind: Kind, input: &[u8], between: Range<usize>) -> Option<WrongLine> {
    let wanted = match kind {
        Kind::Next | Kind::Empty => 1,
        Kind::Same => 0,
        _ => return None,
    };
    let input = &input[..between.end];
    // A lone `\r` ends a line too, and next to a `\n` the two end one line.
    let next_line = |&from: &usize| {
        let at = from + memchr::memchr2(b'\n', b'\r', &input[from..])?;
        Some(
            at + if matches!(input[at..], [b'\n', b'\r', ..] | [b'\r', b'\n', ..]) { 2 } else { 1 },
        )
    };
    let first = next_line(&between.start);
    let lines = std::iter::successors(first, next_line).take(2).count();
    (lines != wanted).then_some(WrongLine { previous_end: between.start, next_line: first })
}
