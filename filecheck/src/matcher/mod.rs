//! Finds a pattern in the input with the answers of LLVM's POSIX matcher: the leftmost match, then
//! the longest, with its rules for captures. Common regex libraries prefer the first alternative
//! instead, and take longer to compile a pattern than we take to match it.
//!
//! A search looks for a [`literal`] that every match contains, and tries only the starts that this
//! leaves. It tries them with the [`chain`] matcher where that can do the pattern, and with the
//! [`general`] one otherwise.

mod backtrack;
mod bracket;
mod byte_set;
mod chain;
mod general;
mod items;
mod literal;
mod program;
mod syntax;
#[cfg(test)]
mod tests;
mod threads;

pub(crate) use items::Fragment;
pub(crate) use syntax::MAX_NESTING;

use crate::pulse::Pulse;
use chain::{Chain, TooSlow};
use general::General;
use items::{Item, Items, Lead};
use literal::{Finder, LiteralSearch};
use rustc_hash::FxHashMap;
use std::ops::{Range, RangeInclusive};

/// Patterns with variables are seldom seen twice, so compiled ones are not kept without limit.
const MAX_COMPILED: usize = 256;

/// A pattern is a list of these, with the values of variables filled in.
#[derive(Clone, Copy)]
pub(crate) enum Piece<'a> {
    Literal(&'a [u8]),
    Regex(&'a Fragment),
    /// The parentheses of a group, by its number among all the groups of the pattern.
    Open(usize),
    Close(usize),
    Backref(usize),
}

/// The pattern as one regular expression.
pub(crate) fn source(pieces: &[Piece]) -> Vec<u8> {
    let mut source = Vec::new();
    for piece in pieces {
        match *piece {
            Piece::Literal(text) => syntax::escape(text, &mut source),
            Piece::Regex(fragment) => source.extend_from_slice(&fragment.source),
            Piece::Open(_) => source.push(b'('),
            Piece::Close(_) => source.push(b')'),
            Piece::Backref(group) => source.extend([b'\\', b'0' + group as u8]),
        }
    }
    source
}

/// What each group matched, by its number.
type Groups = Vec<Range<usize>>;

#[derive(Clone, Copy)]
pub(crate) struct Haystack<'t> {
    /// In lower case when case is ignored.
    pub text: &'t [u8],
    /// As it was given. A back-reference never ignores case.
    pub exact: &'t [u8],
}

pub(crate) struct Searcher<'t> {
    haystack: Haystack<'t>,
    ignore_case: bool,
    pulse: &'t Pulse<'t>,
    literals: LiteralSearch<'t>,
    items: Items,
    scratch: chain::Scratch,
    compiled: FxHashMap<Vec<u8>, Option<General>>,
    /// Of the last match, from `origin`.
    groups: Groups,
    origin: usize,
}

impl<'t> Searcher<'t> {
    pub(crate) fn new(haystack: Haystack<'t>, ignore_case: bool, pulse: &'t Pulse<'t>) -> Self {
        Searcher {
            haystack,
            ignore_case,
            pulse,
            literals: LiteralSearch::new(haystack.text),
            items: Items::default(),
            scratch: chain::Scratch::default(),
            compiled: FxHashMap::default(),
            groups: Groups::new(),
            origin: 0,
        }
    }

    /// What a group that the pattern opens with a [`Piece::Open`] matched in the last search.
    pub(crate) fn group(&self, number: usize) -> Range<usize> {
        shifted(self.groups[number].clone(), self.origin)
    }

    /// The first match in a range, whose edges count as the edges of lines.
    pub(crate) fn find(&mut self, pieces: &[Piece], range: Range<usize>) -> Option<Range<usize>> {
        if let ([Piece::Literal(text @ [_, ..])], false) = (pieces, self.ignore_case) {
            let start = self.literals.finder(text, &range).find(range)?;
            return Some(start..start + text.len());
        }
        self.flatten(pieces);
        self.origin = range.start;
        let Searcher { haystack, literals, items, scratch, compiled, groups, pulse, .. } = self;
        let haystack =
            Haystack { text: &haystack.text[range.clone()], exact: &haystack.exact[range.clone()] };
        let required = items.literals().min_by_key(|(text, _)| literals.frequency(text));
        let required = required.map(|(text, lead)| (literals.finder(text, &range), lead));
        let mut candidates = Candidates { required, text: haystack.text, origin: range.start };

        let mut starts = candidates.from(0)?;
        let mut chain = chain::suits(items).then(|| Chain::new(items, haystack, scratch, pulse));
        while let Some(chain) = &mut chain {
            match chain.first_match(starts.clone(), groups) {
                Ok(Some(found)) => return Some(shifted(found, range.start)),
                Ok(None) => starts = candidates.from(starts.end() + 1)?,
                Err(TooSlow(start)) => {
                    starts = start..=*starts.end();
                    break;
                }
            }
        }

        if compiled.len() > MAX_COMPILED {
            compiled.clear();
        }
        let entry = compiled.entry(source(pieces));
        let general =
            entry.or_insert_with_key(|text| General::new(text, self.ignore_case)).as_ref()?;
        if general.is_forgetful() {
            candidates.required = None;
            starts = candidates.from(0)?;
        }
        let mut threads = general.threads(haystack.text);
        loop {
            let untried = match general.search(&mut threads, haystack.text, starts, pulse) {
                Err(untried) => untried,
                Ok(found) if !general.regex.has_backrefs => {
                    if pieces.iter().any(|piece| matches!(piece, Piece::Open(_))) {
                        general.divide(haystack.text, found.clone(), groups);
                    }
                    return Some(shifted(found, range.start));
                }
                // So far a back-reference has matched whatever its group could.
                Ok(likely) if let Some(chain) = &mut chain => {
                    chain.be_patient();
                    match chain.first_match(likely.start..=likely.end, groups).ok()? {
                        Some(found) => return Some(shifted(found, range.start)),
                        None => likely.end + 1,
                    }
                }
                Ok(likely) => {
                    groups.resize(general.regex.groups + 1, 0..0);
                    let ends = general.ends(&mut threads, haystack.text, likely.clone());
                    let exact = ends.into_iter().map(|end| likely.start..end).rfind(|found| {
                        backtrack::matches(&general.program, haystack, found.clone(), groups, pulse)
                    });
                    match exact {
                        Some(found) => return Some(shifted(found, range.start)),
                        None => likely.start + 1,
                    }
                }
            };
            starts = candidates.from(untried)?;
        }
    }

    fn flatten(&mut self, pieces: &[Piece]) {
        let items = &mut self.items;
        items.clear();
        let mut is_open = false;
        let whole = pieces.iter().try_for_each(|piece| {
            match *piece {
                Piece::Literal(text) => items.push_literal(text),
                Piece::Regex(fragment) => items.append(fragment.items.as_ref()?),
                Piece::Open(group) => items.list.push(Item::Open(group)),
                Piece::Close(group) => items.list.push(Item::Close(group)),
                Piece::Backref(group) => items.list.push(Item::Backref(group)),
            }
            is_open =
                matches!(piece, Piece::Open(_)) || is_open && !matches!(piece, Piece::Close(_));
            Some(())
        });
        // Only the text of the whole can say what such a pattern means, or that it is invalid.
        if whole.is_none() || is_open || items.list.is_empty() {
            items.clear();
            items.list.push(Item::Other { crosses_lines: true, step: None });
        }
        if self.ignore_case {
            items.bytes.make_ascii_lowercase();
        }
    }
}

/// The places where a match may start, going by a literal that it must contain.
struct Candidates<'a> {
    required: Option<(Finder<'a>, Lead)>,
    text: &'a [u8],
    origin: usize,
}

impl Candidates<'_> {
    /// The first run of such places, from `first` on.
    fn from(&self, first: usize) -> Option<RangeInclusive<usize>> {
        let Some((finder, lead)) = &self.required else {
            return (first <= self.text.len()).then_some(first..=self.text.len());
        };
        let hit =
            finder.find(shifted(first + lead.min..self.text.len(), self.origin))? - self.origin;
        let (mut earliest, latest) = (hit.saturating_sub(lead.max).max(first), hit - lead.min);
        if !lead.crosses_lines && earliest < latest {
            earliest += memchr::memrchr(b'\n', &self.text[earliest..latest]).map_or(0, |at| at + 1);
        }
        Some(earliest..=latest)
    }
}

fn shifted(range: Range<usize>, by: usize) -> Range<usize> {
    range.start + by..range.end + by
}
