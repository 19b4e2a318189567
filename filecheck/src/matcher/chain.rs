//! The fast matcher, for a chain of literals, repeated byte sets, line anchors and captures. It
//! compiles nothing, so a pattern with variables costs no more than one without.
//!
//! Of two ways to match such a chain from one start, taking the later position after each item is
//! a third way. So the first match that greedy backtracking finds is also the longest, and has the
//! captures that POSIX asks for. Back-references and alternatives break that argument: with them
//! every way is tried, and the first of the longest is kept.

use super::byte_set::ByteSet;
use super::general::General;
use super::items::{Item, Items};
use super::syntax::UNBOUNDED;
use super::{Groups, Haystack, Pulse};
use std::ops::{Range, RangeInclusive};

/// The matcher recurses once for each run.
const MAX_ITEMS: usize = 1000;
/// The steps allowed for each item and byte, before a matcher that never backtracks would do better.
const STEPS_PER_BYTE: usize = 4;
/// What it costs to start the general matcher on one item.
const SET_UP_STEPS: usize = 32;

/// Backtracking has stopped paying on this input, at a start that is not yet ruled out.
pub(super) struct TooSlow(pub usize);

pub(super) fn suits(items: &Items) -> bool {
    let has = |wanted: fn(&Item) -> bool| items.list.iter().any(wanted);
    // LLVM also looks for an anchor of a captured group where a back-reference repeats the group.
    let anchored_capture = || {
        let mut inside = false;
        items.list.iter().any(|item| {
            inside = matches!(item, Item::Open(_)) || inside && !matches!(item, Item::Close(_));
            inside && matches!(item, Item::Anchor(_))
        })
    };
    let has_other = || has(|item| matches!(item, Item::Other { .. }));
    items.list.len() <= MAX_ITEMS
        && !has(|item| matches!(item, Item::Other { step: None, .. }))
        // Beside a back-reference, LLVM prefers the first alternative to the longest.
        && !(has(|item| matches!(item, Item::Backref(_))) && (anchored_capture() || has_other()))
}

/// Memory that is kept from one search to the next.
#[derive(Default)]
pub(super) struct Scratch {
    /// For each unbounded run, the entries from which every way on has been tried: from the
    /// earliest one to where its bytes end.
    explored: Vec<Option<Range<usize>>>,
    groups: Groups,
}

pub(super) struct Chain<'a> {
    items: &'a Items,
    haystack: Haystack<'a>,
    scratch: &'a mut Scratch,
    pulse: &'a Pulse<'a>,
    /// For each group that is referred to, the index of the last item that does so.
    last_backref: [usize; 10],
    has_backrefs: bool,
    first_is_longest: bool,
    longest: Option<usize>,
    steps: usize,
    furthest: usize,
    patient: bool,
    abandoned: bool,
}

impl<'a> Chain<'a> {
    pub(super) fn new(
        items: &'a Items,
        haystack: Haystack<'a>,
        scratch: &'a mut Scratch,
        pulse: &'a Pulse<'a>,
    ) -> Self {
        let (mut last_backref, mut has_other) = ([0; 10], false);
        for (index, item) in items.list.iter().enumerate() {
            match *item {
                Item::Backref(group) => last_backref[group] = index,
                Item::Other { .. } => has_other = true,
                Item::Open(group) if group >= scratch.groups.len() => {
                    scratch.groups.resize(group + 1, 0..0);
                }
                _ => {}
            }
        }
        scratch.explored.clear();
        scratch.explored.resize(items.list.len(), None);
        Chain {
            items,
            haystack,
            scratch,
            pulse,
            last_backref,
            has_backrefs: last_backref != [0; 10],
            first_is_longest: last_backref == [0; 10] && !has_other,
            longest: None,
            steps: 0,
            furthest: 0,
            patient: false,
            abandoned: false,
        }
    }

    /// From now on, goes on however long it takes.
    pub(super) fn be_patient(&mut self) {
        self.scratch.explored.fill(None);
        (self.patient, self.abandoned, self.longest) = (true, false, None);
    }

    /// The match with the earliest of these starts.
    pub(super) fn first_match(
        &mut self,
        starts: RangeInclusive<usize>,
        groups: &mut Groups,
    ) -> Result<Option<Range<usize>>, TooSlow> {
        let (mut start, last) = starts.into_inner();
        let opening = self.opening_bytes(0);
        while start <= last {
            let window = &self.haystack.text[start..last];
            start += window.iter().take_while(|&&byte| !opening.contains(byte)).count();
            self.walk(0, start, groups);
            if self.abandoned {
                return Err(TooSlow(start));
            }
            if let Some(end) = self.longest {
                return Ok(Some(start..end));
            }
            start = self.start_after(start);
        }
        Ok(None)
    }

    /// The next start that could lead anywhere new.
    fn start_after(&self, start: usize) -> usize {
        let first = self.items.list.iter().position(|item| !matches!(item, Item::Open(_)));
        match first.and_then(|index| self.scratch.explored[index].as_ref()) {
            Some(explored) if !self.has_backrefs || first == Some(0) => explored.end.max(start) + 1,
            _ => start + 1,
        }
    }

    /// Matches the items from `first` on. True when the search from this start is over.
    fn walk(&mut self, first: usize, mut at: usize, found: &mut Groups) -> bool {
        let (items, Haystack { text, exact }) = (self.items, self.haystack);
        for (index, item) in items.list.iter().enumerate().skip(first) {
            let length = match *item {
                Item::Literal(ref range) => prefix(&text[at..], &items.bytes[range.clone()]),
                Item::Backref(group) => {
                    prefix(&exact[at..], &exact[self.scratch.groups[group].clone()])
                }
                Item::Run { ref set, min, max } if min == max => {
                    text.get(at..at + min).map(|bytes| set.span(bytes)).filter(|&n| n == min)
                }
                Item::Run { .. } => return self.run(index, at, found),
                Item::Anchor(anchor) if self.has_backrefs => {
                    anchor.holds_beside_backref(text, at).then_some(0)
                }
                Item::Anchor(anchor) => anchor.holds(text, at).then_some(0),
                Item::Open(group) => {
                    self.scratch.groups[group].start = at;
                    self.forget_what_depends_on(group, index);
                    Some(0)
                }
                Item::Close(group) => {
                    self.scratch.groups[group].end = at;
                    self.forget_what_depends_on(group, index);
                    Some(0)
                }
                Item::Other { ref step, .. } => {
                    return step.as_ref().is_some_and(|step| self.step(step, index, at, found));
                }
            };
            let Some(length) = length else { return false };
            at += length;
        }
        if self.longest.is_none_or(|end| at > end) {
            self.longest = Some(at);
            found.clone_from(&self.scratch.groups);
        }
        self.first_is_longest
    }

    fn forget_what_depends_on(&mut self, group: usize, index: usize) {
        if let Some(&last) = self.last_backref.get(group).filter(|&&last| last > index) {
            self.scratch.explored[index..last].fill(None);
        }
    }

    /// Tries each length of a run, longest first, and goes on from its end.
    fn run(&mut self, index: usize, entry: usize, found: &mut Groups) -> bool {
        let Item::Run { ref set, min, max } = self.items.list[index] else { unreachable!() };
        let text = self.haystack.text;
        let explored = self.scratch.explored[index].clone().filter(|known| entry <= known.end);
        let limit = match &explored {
            Some(known) if known.start <= entry => return false,
            Some(known) => known.start,
            None => entry.saturating_add(max).min(text.len()),
        };
        let scanned = entry + set.span(&text[entry..limit]);
        // One past the last exit that has not been tried before.
        let (end, mut untried) = match explored {
            Some(known) if scanned == known.start => {
                (known.end, (known.start + min).min(known.end + 1))
            }
            _ => (scanned, scanned + 1),
        };
        if max == UNBOUNDED {
            self.scratch.explored[index] = Some(entry..end);
        }
        self.furthest = self.furthest.max(scanned);
        self.steps += (scanned - entry) / 8;

        let opening = self.opening_bytes(index + 1);
        let next_byte = opening.only_byte();
        while untried > entry + min {
            let exit = match next_byte {
                Some(byte) if text.get(untried - 1) != Some(&byte) => {
                    let Some(found) = memchr::memrchr(byte, &text[entry + min..untried - 1]) else {
                        break;
                    };
                    entry + min + found
                }
                _ => untried - 1,
            };
            let may_go_on = text.get(exit).is_none_or(|&byte| opening.contains(byte));
            if may_go_on && (self.should_abandon() || self.walk(index + 1, exit, found)) {
                return true;
            }
            untried = exit;
        }
        self.should_abandon()
    }

    /// Tries each way to match a step, longest first, and goes on from its end.
    fn step(&mut self, step: &General, index: usize, entry: usize, found: &mut Groups) -> bool {
        let text = self.haystack.text;
        let mut threads = step.threads(text);
        let exits = step.ends(&mut threads, text, entry..text.len());
        self.furthest = self.furthest.max(entry + threads.rounds());
        self.steps += threads.rounds() + SET_UP_STEPS;
        self.should_abandon()
            || exits.into_iter().rev().any(|exit| self.walk(index + 1, exit, found))
    }

    /// The bytes that the items from `index` on can begin with.
    fn opening_bytes(&self, index: usize) -> ByteSet {
        let mut rest = self.items.list[index..].iter();
        match rest.find(|item| !matches!(item, Item::Open(_) | Item::Close(_))) {
            Some(Item::Literal(range)) => ByteSet::of([self.items.bytes[range.start]]),
            Some(Item::Run { set, min: 1.., .. }) => *set,
            Some(Item::Other { step: Some(step), .. }) => step.first_bytes,
            _ => ByteSet::ALL,
        }
    }

    fn should_abandon(&mut self) -> bool {
        self.steps += 1;
        let allowed = STEPS_PER_BYTE * self.items.list.len() * (self.furthest + 64);
        self.abandoned |= self.pulse.stopped() || !self.patient && self.steps > allowed;
        self.abandoned
    }
}

fn prefix(text: &[u8], wanted: &[u8]) -> Option<usize> {
    (text.first() == wanted.first() && text.starts_with(wanted) || wanted.is_empty())
        .then_some(wanted.len())
}
