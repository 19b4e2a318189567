//! A group of `CHECK-DAG`s: each takes its first match that overlaps none of the earlier ones.

use super::Run;
use crate::Verbosity;
use crate::checks::{Directive, Part};
use crate::matcher;
use crate::outcome::Verdict;
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use std::ops::Range;

/// The matches so far: each end with its start. They do not overlap, so both are in order.
#[derive(Default)]
pub(super) struct Taken(BTreeMap<usize, usize>);

impl Taken {
    pub(super) fn first_overlap(&self, found: &Range<usize>) -> Option<Range<usize>> {
        let (&end, &start) = self.0.range(found.start + 1..).next()?;
        (start < found.end).then_some(start..end)
    }

    pub(super) fn insert(&mut self, found: Range<usize>) {
        // An empty match at the end of another one blocks nothing more than that one does.
        let start = self.0.entry(found.end).or_insert(found.start);
        *start = found.start.min(*start);
    }
}

/// How the last search for some pattern went. The next directive with the same pattern would
/// discard the same matches, so it can skip them, and many equal patterns take linear time.
#[derive(Default)]
pub(super) struct Trail {
    /// Where the search started that found the match it kept.
    resume: usize,
    /// The discarded matches that a later one may come to overlap further left, which changes
    /// where the search goes on.
    unsettled: Vec<Discard>,
}

struct Discard {
    searched_from: usize,
    found: Range<usize>,
    overlap: Range<usize>,
}

impl Trail {
    fn resume(&mut self, taken: &Taken) -> usize {
        let has_changed = |d: &Discard| taken.first_overlap(&d.found).as_ref() != Some(&d.overlap);
        if let Some(changed) = self.unsettled.iter().position(has_changed) {
            self.resume = self.unsettled[changed].searched_from;
            self.unsettled.truncate(changed);
        }
        self.resume
    }
}

impl<'a> Run<'a, '_> {
    /// Returns the range from the first match to the last.
    pub(super) fn dag_group(
        &mut self,
        group: &'a [Directive],
        range: Range<usize>,
    ) -> Option<Range<usize>> {
        let mut taken = Taken::default();
        let mut trails = FxHashMap::default();
        let mut hull = range.end..range.start;
        for directive in group {
            let found = self.first_free_match(directive, range.clone(), &taken, &mut trails)?;
            self.record(directive, Verdict::Matched, found.clone(), 1);
            hull = hull.start.min(found.start)..hull.end.max(found.end);
            if !self.checks.options.allow_deprecated_dag_overlap {
                taken.insert(found);
            }
        }
        Some(hull)
    }

    pub(super) fn first_free_match(
        &mut self,
        directive: &'a Directive,
        range: Range<usize>,
        taken: &Taken,
        trails: &mut FxHashMap<Vec<u8>, Trail>,
    ) -> Option<Range<usize>> {
        let mut found = self.expect(directive, range.clone(), 1)?;
        if taken.first_overlap(&found).is_none() {
            return Some(found);
        }
        let mut unshared = Trail::default();
        let trail =
            self.trail_key(directive).map_or(&mut unshared, |key| trails.entry(key).or_default());
        let mut from = trail.resume(taken).max(range.start);
        if from > range.start {
            found = self.expect(directive, from..range.end, 1)?;
        }
        while let Some(overlap) = taken.first_overlap(&found) {
            self.record(directive, Verdict::Discarded(overlap.clone()), found.clone(), 1);
            let searched_from = std::mem::replace(&mut from, overlap.end);
            if found.start < overlap.start {
                trail.unsettled.push(Discard { searched_from, found, overlap });
            }
            found = self.expect(directive, from..range.end, 1)?;
        }
        trail.resume = from;
        Some(found)
    }

    /// What directives that may share a trail have in common. There is none when each discarded
    /// match is to be reported, or changes the pattern through a variable that it defines.
    fn trail_key(&mut self, directive: &'a Directive) -> Option<Vec<u8>> {
        let checks = self.checks;
        let defines = |variable| self.definitions(directive).any(|d| d.variable == variable);
        let feeds_itself = checks.parts(directive).iter().any(|part| match part {
            Part::Use(variable, _) => defines(*variable),
            Part::Number(index) => checks.expressions[*index].variables().any(defines),
            _ => false,
        });
        if feeds_itself || checks.options.verbosity == Verbosity::Everything {
            return None;
        }
        self.with_pieces(directive, |_, pieces| matcher::source(pieces)).ok()
    }
}
