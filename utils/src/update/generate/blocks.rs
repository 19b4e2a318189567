//! Puts the blocks of checks in their places, each with the widest prefix that it can have.

use super::output::{Key, Output};
use super::{Generator, names};
use crate::update::pattern::Check;
use crate::update::share::{self, Calls};
use bstr::{BString, ByteSlice};
use filecheck::Kind;
use rustc_hash::FxHashMap;

type Blocks<'a> = [(Key<'a>, Vec<Check>)];

/// Every key once, in an order that agrees with each call's.
fn merged_keys<'a>(lists: &[(usize, &Blocks<'a>)]) -> Vec<Key<'a>> {
    let mut keys: Vec<Key> =
        lists.first().into_iter().flat_map(|(_, blocks)| *blocks).map(|(key, _)| *key).collect();
    for (_, blocks) in lists.iter().skip(1) {
        let mut next = 0;
        for (key, _) in *blocks {
            let known = (next..keys.len()).chain(0..next).find(|&place| keys[place] == *key);
            if known.is_none() {
                keys.insert(next, *key);
            }
            next = known.unwrap_or(next) + 1;
        }
    }
    keys.sort_by_key(|key| match key {
        Key::Variables => 0,
        Key::Function(_) => 1,
        Key::Attributes => 2,
        Key::Metadata => 3,
    });
    keys
}

/// The checks that a function had: their first line, and each one's prefix and pattern.
#[derive(Default)]
struct Former<'a> {
    line: usize,
    checks: Vec<(BString, &'a [u8])>,
}

impl<'a> Former<'a> {
    /// Where a prefix is new to the function, any other's names are the familiar ones.
    fn patterns(&self, prefix: &BString) -> Vec<&'a [u8]> {
        let model = self.checks.iter().find(|(own, _)| own == prefix).or(self.checks.first());
        let alike =
            self.checks.iter().filter(|(own, _)| model.is_some_and(|model| model.0 == *own));
        alike.map(|(_, pattern)| *pattern).collect()
    }
}

impl<'a> Generator<'a> {
    pub(super) fn write_blocks(&mut self, outputs: &[Output<'a>]) {
        let lists = outputs.iter().enumerate().filter_map(|(call, output)| match output {
            Output::Blocks { blocks, .. } => Some((call, &blocks[..])),
            _ => None,
        });
        let lists: Vec<_> = lists.collect();
        let keys = merged_keys(&lists);
        let by_key = lists.iter().map(|(call, blocks)| {
            (*call, blocks.iter().map(|(key, checks)| (*key, checks)).collect())
        });
        let by_key: Vec<(usize, FxHashMap<_, _>)> = by_key.collect();
        let mut formers: FxHashMap<_, Former> = FxHashMap::default();
        for old in self.layout.old.iter().filter(|old| self.layout.removed.contains(&old.line)) {
            let Some(function) = old.owner else { continue };
            let former = formers
                .entry(Key::Function(function))
                .or_insert(Former { line: old.line, checks: Vec::new() });
            former.checks.push((old.prefix.clone(), old.pattern));
        }
        let (fence, bare) = (self.layout.fence(), self.layout.comment(b""));
        let is_ended = outputs.iter().any(Output::has_ended_blocks);
        let (starts, mut fenced_at, mut unchecked) = (self.starts(&keys), None, Vec::new());
        for (index, key) in keys.iter().enumerate() {
            let mut chosen = Vec::new();
            let blocks =
                by_key.iter().filter_map(|(call, blocks)| Some((*call, *blocks.get(key)?)));
            for (checks, calls) in share::agreeing(blocks) {
                let (cover, left) = self.cover(&calls);
                unchecked.extend(left.map(|call| (call, *key)));
                chosen.extend(cover.into_iter().map(|prefix| (prefix, checks)));
            }
            chosen.sort_by_key(|((_, calls), _)| calls[0]);
            let former = formers.remove(key).unwrap_or_default();
            let next = starts[starts.partition_point(|&(other, _)| other < index)..].first();
            let own = next.filter(|(other, _)| *other == index).map(|(_, line)| *line);
            let place = self.place(*key, own, next.map(|(_, line)| *line), &former);
            let is_function = matches!(key, Key::Function(_));
            let mut lines = Vec::new();
            for (prefix, checks) in chosen {
                if !is_function && fenced_at.replace(place) != Some(place) {
                    lines.push(fence.clone());
                }
                lines.extend(self.block(checks, prefix, &former, is_function));
                lines.push(if is_function { bare.clone() } else { fence.clone() });
            }
            if is_function {
                fenced_at = None;
                lines.pop_if(|_| !is_ended);
                lines.retain(|line| !line.is_empty());
                // This is what stripping the checks from a file leaves of a block.
                if is_ended
                    && former.checks.is_empty()
                    && !bare.is_empty()
                    && self.layout.is(place, &bare)
                {
                    self.layout.removed.insert(place);
                }
            }
            self.layout.add(place, lines);
        }
        self.warn_of(unchecked);
    }

    /// The keys whose functions the source defines in the output's order, each with that line.
    fn starts(&self, keys: &[Key]) -> Vec<(usize, usize)> {
        let (definitions, mut starts) = (self.layout.definitions(), Vec::new());
        let end = self.layout.last_place();
        for (index, key) in keys.iter().enumerate() {
            let Key::Function(name) = key else { continue };
            let earliest = starts.last().map_or(0, |(_, line)| line + 1);
            let line = definitions.get(name).filter(|line| (earliest..end).contains(line));
            starts.extend(line.map(|&line| (index, line)));
        }
        starts
    }

    fn block(
        &mut self,
        checks: &[Check],
        prefix: &(BString, Calls),
        former: &Former,
        is_function: bool,
    ) -> Vec<BString> {
        let checks = names::inherit(checks, &former.patterns(&prefix.0));
        // Each block defines its own values anew.
        for (name, _) in
            checks.iter().flat_map(Check::variables).filter(|(_, is_global)| !is_global)
        {
            for &call in &prefix.1 {
                self.defined[call].remove(name);
            }
        }
        let label =
            checks.iter().position(|check| check.kind == Kind::Label).filter(|_| is_function);
        let is_alone = |index: usize| label.is_none_or(|label| index < label);
        checks
            .iter()
            .enumerate()
            .map(|(index, check)| self.spell(check, prefix, is_alone(index)))
            .collect()
    }

    fn warn_of(&mut self, mut unchecked: Vec<(usize, Key)>) {
        unchecked.sort_by_key(|(call, _)| *call);
        for group in unchecked.chunk_by(|a, b| a.0 == b.0) {
            let (call, key) = group[0];
            let mut what = match key {
                Key::Function(name) => format!("'{}'", name.as_bstr()),
                _ => "its globals".into(),
            };
            if group.len() > 1 {
                what += &format!(" and {} more", group.len() - 1);
            }
            self.warnings.push(format!("{}, or that goes unchecked", self.conflict(call, &what)));
        }
    }

    /// The line before which a block goes, given the next definition that it or a later one has.
    fn place(&self, key: Key, own: Option<usize>, next: Option<usize>, former: &Former) -> usize {
        let layout = &self.layout;
        let first = || layout.functions.values().copied().min();
        let place = match own {
            Some(line) => line + usize::from(!layout.functions.is_empty()),
            None if key == Key::Variables => first().or(next).unwrap_or(layout.last_place()),
            None => next.unwrap_or(layout.last_place()),
        };
        // Comments that open a function stay above its checks.
        let is_comment = |line: &&[u8]| line.trim_ascii_start().starts_with(&layout.comment(b""));
        let opening = layout.lines.get(place..former.line);
        if opening.is_some_and(|lines| lines.iter().all(is_comment)) { former.line } else { place }
    }
}
