//! Goes through the directives as a run does, and carries on past each that fails.

use super::plan::{self, Plan};
use super::{Entry, Fit, words};
use crate::checks::{Directive, Kind, Part};
use crate::matcher::{Fragment, Haystack, Searcher};
use crate::run::dag::Taken;
use crate::run::{Run, wrong_line};
use crate::variables::Value;
use rustc_hash::FxHashMap;
use std::ops::Range;

pub(super) fn entries<'a>(run: Run<'a, '_>, directives: &'a [Directive]) -> Vec<Entry<'a>> {
    let input = run.input;
    let ends = memchr::memchr_iter(b'\n', input).map(|at| at + 1);
    let mut walk = Walk {
        run,
        starts: [0].into_iter().chain(ends.filter(|&at| at < input.len())).collect(),
        anything: Fragment::new(b".*", false).expect("a valid expression"),
        entries: Vec::new(),
        at: 0,
        has_matched: false,
        reworded: None,
    };
    walk.blocks(directives);
    walk.entries
}

pub(super) struct Walk<'a, 's> {
    pub run: Run<'a, 's>,
    /// Of each line.
    pub starts: Vec<usize>,
    pub anything: Fragment,
    entries: Vec<Entry<'a>>,
    /// The end of the last match.
    at: usize,
    has_matched: bool,
    /// The last directive and its line, if they differ.
    reworded: Option<(&'a Directive, usize)>,
}

pub(super) fn is_tight(directive: &Directive) -> bool {
    matches!(directive.kind, Kind::Next | Kind::Empty)
}

pub(super) fn is_ordered(directive: &Directive) -> bool {
    !matches!(directive.kind, Kind::Dag | Kind::Not)
}

impl<'a> Walk<'a, '_> {
    pub(super) fn line_of(&self, offset: usize) -> usize {
        self.starts.partition_point(|&start| start <= offset) - 1
    }

    /// Without its line end.
    pub(super) fn line(&self, line: usize) -> Range<usize> {
        let (input, start) = (self.run.input, self.starts[line]);
        let end = self.starts.get(line + 1).copied().unwrap_or(input.len());
        start..end - usize::from(input[start..end].ends_with(b"\n"))
    }

    pub(super) fn is_blank(&self, line: usize) -> bool {
        self.run.input[self.line(line)].trim_ascii().is_empty()
    }

    /// The lines after the last match that end by `limit`.
    pub(super) fn free_lines(&self, limit: usize) -> Range<usize> {
        let first = if self.has_matched { self.line_of(self.at) + 1 } else { 0 };
        let last =
            if limit < self.run.input.len() { self.line_of(limit) } else { self.starts.len() };
        first..last.max(first)
    }

    fn find(&mut self, directive: &'a Directive, range: Range<usize>) -> Option<Range<usize>> {
        (range.start <= range.end).then(|| self.run.search(directive, range).ok())??
    }

    /// A label that is missing ends no block, and is one more directive of the next.
    fn blocks(&mut self, directives: &'a [Directive]) {
        let (mut first, end) = (0, self.run.input.len());
        for (index, directive) in directives.iter().enumerate() {
            let is_label = directive.kind == Kind::Label;
            let mut label = is_label.then(|| self.find(directive, self.at..end)).flatten();
            // `@f` whose own line has changed can match at `@f2`, and leave that one nothing.
            if let Some(found) = label.clone()
                && let Some(next) = directives[index + 1..].iter().find(|d| d.kind == Kind::Label)
                && self.find(next, self.at..end).is_some_and(|other| other.start < found.end)
                && self.find(next, found.end..end).is_none()
            {
                label = None;
            }
            if label.is_some() || index + 1 == directives.len() {
                if first > 0 && self.run.checks.options.enable_var_scope {
                    self.run.variables.end_scope();
                }
                self.block(&directives[first..=index], label);
                first = index + 1;
            }
        }
    }

    fn block(&mut self, block: &'a [Directive], label: Option<Range<usize>>) {
        let whole = self.run.input.len();
        let Range { start: end, end: label_end } = label.clone().unwrap_or(whole..whole);
        let variables = self.run.variables.clone();
        let passes = self.run.block(block, self.at..label_end);
        self.run.variables = variables;
        let body = &block[..block.len() - usize::from(label.is_some())];
        let mut plan = Plan::new(body, self.run.checks, passes);
        let mut index = 0;
        for step in block.split_inclusive(is_ordered) {
            index += step.len();
            let (directive, before) = step.split_last().expect("a step has a directive");
            let mut excluded = [self.run.implicit, &[]];
            for group in before.chunk_by(|a, b| a.kind == b.kind) {
                if group[0].kind == Kind::Not {
                    excluded[1] = group;
                    continue;
                }
                let (from, reworded) = (self.at, self.reworded.take());
                let first = self.unordered(group, end);
                self.exclude(std::mem::take(&mut excluded), from..first, [reworded, None]);
            }
            let (from, reworded, place) = (self.at, self.reworded.take(), self.entries.len());
            let until = match &label {
                _ if directive.kind == Kind::EndOfFile => whole,
                Some(found) if index == block.len() => self.holds(directive, found.clone(), 0..0),
                _ => self.ordered(body, index - 1, &mut plan, end),
            };
            let own = self.entries.len() - place;
            self.exclude(excluded, from..until.max(from), [reworded, self.reworded]);
            self.entries[place..].rotate_left(own);
        }
        self.run.events.clear();
    }

    /// Returns where the `CHECK-NOT`s before it end.
    fn ordered(
        &mut self,
        body: &'a [Directive],
        index: usize,
        plan: &mut Plan,
        end: usize,
    ) -> usize {
        let directive = &body[index];
        let guess = plan.guess(index, self, end);
        let limit = guess.limit.filter(|&limit| limit >= self.at).unwrap_or(end);
        let free = self.free_lines(limit);
        let planned = guess.line.filter(|line| free.contains(line));
        let next = body[index + 1..].iter().find(|next| is_ordered(next));
        let ends_line = next.map_or(is_tight(directive), |next| {
            next.kind != Kind::Same && (is_tight(directive) || is_tight(next))
        });
        if directive.kind == Kind::Same {
            let rest = self.at..self.line(self.line_of(self.at)).end.min(end).max(self.at);
            let last = self.entries.iter().rfind(|entry| entry.kind != Kind::Not);
            let is_orphan = last.is_some_and(|entry| matches!(entry.fit, Fit::Missing { .. }));
            return match self.find(directive, if plan.passes { self.at..end } else { rest.clone() })
            {
                Some(found) if !is_orphan => self.holds(directive, found, 0..0),
                _ if is_orphan || self.run.input[rest.clone()].trim_ascii().is_empty() => {
                    self.missing(directive, 0..0, self.at)
                }
                _ => self.differs(directive, rest, ends_line, 0..0),
            };
        }
        if is_tight(directive) {
            let line = planned.unwrap_or(free.start);
            let from = if line > free.start { self.starts[line] - 1 } else { self.at };
            let nearby = self.starts.get(line + 2).map_or(end, |&later| later.min(end));
            let unexpected = free.start..line;
            if let Some(found) = self.find(directive, from..if plan.passes { end } else { nearby })
                && (plan.passes || found.start < limit || limit == end)
            {
                match wrong_line(directive.kind, self.run.input, from..found.start) {
                    None => return self.holds(directive, found, unexpected),
                    Some(wrong) if wrong.next_line.is_none() => {
                        let line = self.line_of(found.start);
                        self.add(directive, Fit::TooEarly { line }, 0..0);
                        self.at = planned.map_or(self.at, |line| self.line(line).end);
                        return found.start;
                    }
                    Some(_) => {}
                }
            }
            return match planned {
                Some(line) => self.differs(directive, self.line(line), ends_line, unexpected),
                None => self.missing(directive, 0..0, self.at),
            };
        }
        let (mut hull, mut found) = (self.at..self.at, 0);
        while found < directive.kind.count()
            && let Some(next) = self.find(directive, hull.end..limit)
        {
            hull = if found == 0 { next } else { hull.start..next.end };
            found += 1;
        }
        if found > 0 {
            let start = self.holds(directive, hull, 0..0);
            if let Some(entry) = self.entries.last_mut().filter(|_| found < directive.kind.count())
            {
                entry.fit = Fit::TooFew { found };
            }
            return start;
        }
        // As many lines as directives are left here, so they go together however unlike they are.
        let mut filled = free.clone().filter(|&line| !self.is_blank(line));
        let is_even = filled.clone().take(guess.unplaced + 1).count() == guess.unplaced;
        match planned.or_else(|| filled.next().filter(|_| is_even)) {
            Some(line) => self.differs(directive, self.line(line), ends_line, 0..0),
            None => self.missing(directive, free, limit),
        }
    }

    /// A group of `CHECK-DAG`s. Returns where its first match starts.
    fn unordered(&mut self, group: &'a [Directive], end: usize) -> usize {
        let (range, free) = (self.at..end.max(self.at), self.free_lines(end));
        let (mut taken, mut trails, mut hull) = (Taken::default(), FxHashMap::default(), None);
        // What the others match is no counterpart for one that fails.
        let variables = self.run.variables.clone();
        let mut claimed = Taken::default();
        for directive in group {
            let found = self.run.first_free_match(directive, range.clone(), &claimed, &mut trails);
            found.into_iter().for_each(|found| claimed.insert(found));
        }
        (self.run.variables, trails) = (variables, FxHashMap::default());
        for directive in group {
            let found = self.run.first_free_match(directive, range.clone(), &taken, &mut trails);
            let found = match found {
                Some(found) => self.holds(directive, found, 0..0)..self.at,
                None => match plan::most_alike(self, directive, free.clone(), &claimed) {
                    Some(line) => {
                        claimed.insert(self.line(line));
                        self.differs(directive, self.line(line), false, 0..0)..self.at
                    }
                    None => {
                        self.missing(directive, free.clone(), end);
                        continue;
                    }
                },
            };
            let Range { start, end } = hull.unwrap_or(found.clone());
            hull = Some(start.min(found.start)..end.max(found.end));
            if !self.run.checks.options.allow_deprecated_dag_overlap {
                taken.insert(found);
            }
        }
        let hull = hull.unwrap_or(range.start..range.start);
        self.at = hull.end;
        hull.start
    }

    /// A neighbour whose line differs must not hide what is new in that line.
    fn exclude(
        &mut self,
        directives: [&'a [Directive]; 2],
        range: Range<usize>,
        neighbours: [Option<(&'a Directive, usize)>; 2],
    ) {
        for directive in directives.into_iter().flatten() {
            let Ok(mut found) = self.run.search(directive, range.clone()) else {
                self.add(directive, Fit::Unusable, 0..0);
                continue;
            };
            for (neighbour, line) in neighbours.into_iter().flatten() {
                if found.is_none() && !self.mentions(neighbour, directive) {
                    found = self.find(directive, self.line(line));
                }
            }
            if let Some(found) = found {
                let line = self.line_of(found.start);
                let whole = self.line(line);
                let bytes = found.start - whole.start..found.end.min(whole.end) - whole.start;
                self.add(directive, Fit::Forbidden { line, bytes }, 0..0);
            }
        }
    }

    /// Whether the text of one directive's pattern has a match for another.
    fn mentions(&mut self, directive: &Directive, excluded: &'a Directive) -> bool {
        let (checks, pulse) = (self.run.checks, self.run.pulse);
        let (exact, ignore_case) = (checks.pattern(directive), checks.options.ignore_case);
        let text = if ignore_case { &exact.to_ascii_lowercase() } else { exact };
        let mut searcher = Searcher::new(Haystack { text, exact }, ignore_case, pulse);
        let found =
            self.run.with_pieces(excluded, |_, pieces| searcher.find(pieces, 0..text.len()));
        found.is_ok_and(|found| found.is_some())
    }

    fn holds(
        &mut self,
        directive: &'a Directive,
        found: Range<usize>,
        unexpected: Range<usize>,
    ) -> usize {
        (self.at, self.has_matched) = (found.end, true);
        self.add(directive, Fit::Holds { line: self.line_of(found.start) }, unexpected);
        self.note_captures(directive, found.clone());
        found.start
    }

    fn differs(
        &mut self,
        directive: &'a Directive,
        range: Range<usize>,
        ends_line: bool,
        unexpected: Range<usize>,
    ) -> usize {
        let line = self.line_of(range.start);
        self.add(directive, Fit::Unusable, unexpected);
        let (changes, covered) = words::compare(self, directive, range.clone(), ends_line);
        self.entries.last_mut().expect("added above").fit = Fit::Differs { line, changes };
        self.note_captures(directive, range);
        (self.at, self.has_matched, self.reworded) = (covered.end, true, Some((directive, line)));
        covered.start
    }

    fn missing(&mut self, directive: &'a Directive, among: Range<usize>, limit: usize) -> usize {
        self.add(directive, Fit::Missing { among }, 0..0);
        limit
    }

    fn note_captures(&mut self, directive: &'a Directive, within: Range<usize>) {
        let Run { checks, input, variables, .. } = &self.run;
        let captured = self.run.definitions(directive).filter_map(|definition| {
            let Some(Value::Captured(range)) = variables.get(definition.variable) else {
                return None;
            };
            let name = checks.spanned(directive, definition.name);
            (range.start >= within.start).then(|| (name, &input[range.clone()]))
        });
        self.entries.last_mut().expect("just added").captured = captured.collect();
    }

    fn add(&mut self, directive: &'a Directive, fit: Fit, unexpected: Range<usize>) {
        let checks = self.run.checks;
        let used = |part: &Part| match part {
            _ if matches!(fit, Fit::Holds { .. }) => None,
            Part::Use(variable, name) => {
                Some((checks.spanned(directive, *name), self.run.string(*variable).map(Into::into)))
            }
            Part::Number(index) => {
                let expression = &checks.expressions[*index];
                let value = expression.text(&self.run.variables, &mut Vec::new());
                Some((checks.spanned(directive, expression.span), value.map(Into::into)))
            }
            _ => None,
        };
        let used = checks.parts(directive).iter().filter_map(used).collect();
        self.entries.push(Entry {
            directive,
            kind: directive.kind,
            prefix: checks.prefix(directive),
            line: directive.line.map(|line| line as usize),
            pattern: checks.pattern(directive),
            is_literal: directive.is_literal,
            column: checks.texts[directive.text()].source().column(directive.offset()) - 1,
            unexpected,
            fit,
            used,
            captured: Vec::new(),
        });
    }
}
