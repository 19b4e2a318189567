//! Which prefix a check gets, so that it reaches the calls that it is for, each once, and no others.

use super::Reading;
use super::pattern::Check;
use bstr::BString;
use similar::{Algorithm, DiffTag};

/// Indices into the readings, in order.
pub(super) type Calls = Vec<usize>;

/// Each prefix with the calls that have it, the most widely shared first.
pub(super) struct Prefixes(pub Vec<(BString, Calls)>);

impl Prefixes {
    pub(super) fn of(readings: &[Reading]) -> Prefixes {
        let mut all: Vec<(BString, Calls)> = Vec::new();
        for (call, reading) in readings.iter().enumerate() {
            for prefix in reading.options.checking_prefixes() {
                match all.iter_mut().find(|(known, _)| known == prefix) {
                    Some((_, calls)) => calls.push(call),
                    None => all.push((prefix.into(), vec![call])),
                }
            }
        }
        all.sort_by_key(|(_, calls)| std::cmp::Reverse(calls.len()));
        Prefixes(all)
    }

    pub(super) fn names(&self) -> Vec<BString> {
        self.0.iter().map(|(name, _)| name.clone()).collect()
    }

    /// Prefixes that reach as many of these calls as can be reached.
    pub(super) fn cover(&self, calls: &[usize]) -> Vec<&(BString, Calls)> {
        let usable: Vec<_> =
            self.0.iter().filter(|(_, own)| own.iter().all(|call| calls.contains(call))).collect();
        // The widest prefix can stand in the way of two narrower ones.
        let without = |first: usize| {
            let mut chosen: Vec<&(BString, Calls)> = Vec::new();
            for &prefix in &usable[first..] {
                if chosen.iter().all(|other| other.1.iter().all(|call| !prefix.1.contains(call))) {
                    chosen.push(prefix);
                }
            }
            chosen
        };
        let reach = |chosen: &Vec<&(BString, Calls)>| {
            chosen.iter().map(|(_, calls)| calls.len()).sum::<usize>()
        };
        (0..usable.len()).rev().map(without).max_by_key(reach).unwrap_or_default()
    }
}

/// Groups the calls by what each has.
pub(super) fn agreeing<T: PartialEq>(
    items: impl IntoIterator<Item = (usize, T)>,
) -> Vec<(T, Calls)> {
    let mut groups: Vec<(T, Calls)> = Vec::new();
    for (call, item) in items {
        match groups.iter_mut().find(|(other, _)| *other == item) {
            Some((_, calls)) => calls.push(call),
            None => groups.push((item, vec![call])),
        }
    }
    groups
}

/// One list in which each call finds its own checks in order, and calls share what they can.
pub(super) fn interleave(
    lists: Vec<(usize, Vec<Check>)>,
    prefixes: &Prefixes,
) -> Vec<(Check, Calls)> {
    let mut merged: Vec<(Check, Calls)> = Vec::new();
    let mut groups = agreeing(lists);
    for (checks, calls) in groups.drain(..) {
        let shares = |(_, own): &(BString, Calls)| {
            own.contains(&calls[0]) && merged.iter().any(|(_, c)| own.contains(&c[0]))
        };
        let known: Vec<_> = merged
            .iter()
            .filter(|_| prefixes.0.iter().any(shares))
            .map(|(check, _)| check)
            .collect();
        let edits = similar::capture_diff_slices(
            Algorithm::Myers,
            &known,
            &checks.iter().collect::<Vec<_>>(),
        );
        let mut old = std::mem::take(&mut merged);
        let unrelated = old.len() - edits.iter().map(|edit| edit.old_range().len()).sum::<usize>();
        merged.extend(old.drain(..unrelated));
        let mut old = old.into_iter();
        for edit in edits {
            let more = if edit.tag() == DiffTag::Equal { &calls[..] } else { &[] };
            merged.extend(
                old.by_ref()
                    .take(edit.old_range().len())
                    .map(|(check, own)| (check, [&own, more].concat())),
            );
            if more.is_empty() {
                merged.extend(
                    checks[edit.new_range()].iter().map(|check| (check.clone(), calls.clone())),
                );
            }
        }
    }
    merged
}
