//! Finds the directives in a check file.

use super::cursor::{Cursor, Errors};
use crate::Options;
use crate::checks::Kind;
use crate::options::is_word_byte;
use memchr::memmem::Finder;

pub(super) struct Found<'a> {
    /// An index into the check prefixes.
    pub prefix_index: usize,
    pub prefix: Cursor<'a>,
    pub kind: Kind,
    pub is_literal: bool,
    /// The rest of the line.
    pub pattern: Cursor<'a>,
}

struct Prefix<'a> {
    finder: Finder<'a>,
    /// `None` for a comment prefix.
    check_index: Option<usize>,
    /// Where it next occurs.
    next: Option<usize>,
}

pub(super) struct Scanner<'a> {
    text: &'a [u8],
    /// Longest first, since that one wins where two start together.
    prefixes: Vec<Prefix<'a>>,
    rest: Cursor<'a>,
}

impl<'a> Scanner<'a> {
    pub(super) fn new(text: &'a [u8], options: &'a Options) -> Self {
        let checking = options.checking_prefixes().into_iter().zip((0..).map(Some));
        let commenting = options.commenting_prefixes().into_iter().map(|prefix| (prefix, None));
        let prefixes = checking.chain(commenting).map(|(prefix, check_index)| {
            let finder = Finder::new(prefix);
            Prefix { next: finder.find(text), finder, check_index }
        });
        let mut prefixes: Vec<_> = prefixes.collect();
        prefixes.sort_by_key(|prefix| std::cmp::Reverse(prefix.finder.needle().len()));
        Scanner { text, prefixes, rest: Cursor::new(text, 0..text.len()) }
    }

    /// The end of the last directive, or of the last word that had a prefix in it.
    pub(super) fn offset(&self) -> usize {
        self.rest.offset
    }

    pub(super) fn next(&mut self) -> Result<Option<Found<'a>>, Errors> {
        while let Some((start, length, check_index)) = self.next_prefix() {
            let skipped = self.rest.take(start - self.rest.offset);
            let prefix = self.rest.take(length);
            if !skipped.rest.last().is_some_and(|&byte| is_word_byte(byte)) {
                if let Some(prefix_index) = check_index {
                    if let Some((kind, is_literal, after)) = suffix(prefix, self.rest)? {
                        let pattern = self.take_line(after);
                        return Ok(Some(Found { prefix_index, prefix, kind, is_literal, pattern }));
                    }
                } else if self.rest.starts_with(":") {
                    self.take_line(self.rest);
                }
            }
            self.rest.take_while(is_word_byte);
        }
        Ok(None)
    }

    fn next_prefix(&mut self) -> Option<(usize, usize, Option<usize>)> {
        let from = self.rest.offset;
        let occurrences = self.prefixes.iter_mut().filter_map(|prefix| {
            if prefix.next? < from {
                prefix.next = prefix.finder.find(&self.text[from..]).map(|at| from + at);
            }
            Some((prefix.next?, prefix.finder.needle().len(), prefix.check_index))
        });
        occurrences.min_by_key(|&(start, ..)| start)
    }

    fn take_line(&mut self, from: Cursor<'a>) -> Cursor<'a> {
        // When the file ends right at the colon, LLVM takes the suffix for the pattern.
        if !from.is_empty() {
            self.rest = from;
        }
        let rest = self.rest.rest;
        self.rest.take(memchr::memchr2(b'\n', b'\r', rest).unwrap_or(rest.len()))
    }
}

/// Reads what follows a prefix up to the colon: the kind, whether it is `{LITERAL}`, and the rest.
fn suffix<'a>(
    prefix: Cursor,
    start: Cursor<'a>,
) -> Result<Option<(Kind, bool, Cursor<'a>)>, Errors> {
    let mut rest = start;
    let misspelled = rest.eat("_");
    let kind = if misspelled || rest.eat("-") {
        kind(&mut rest)
    } else {
        Ok(Some(Kind::Plain { count: 1 }))
    };
    let found = kind.map(|kind| Some((kind?, modifiers(&mut rest)?)));
    match found {
        Ok(None) => Ok(None),
        _ if misspelled => prefix.error(message!(
            "misspelled directive '",
            prefix.rest,
            start.up_to(rest).rest,
            "'"
        )),
        Ok(Some((kind, is_literal))) => Ok(Some((kind, is_literal, rest))),
        Err(what) => {
            let place = if rest.is_empty() { start } else { rest };
            place.error(message!(what, " on prefix '", prefix.rest, "'"))
        }
    }
}

fn kind(rest: &mut Cursor) -> Result<Option<Kind>, &'static str> {
    const KINDS: [(&str, Kind); 6] = [
        ("NEXT", Kind::Next),
        ("SAME", Kind::Same),
        ("NOT", Kind::Not),
        ("DAG", Kind::Dag),
        ("LABEL", Kind::Label),
        ("EMPTY", Kind::Empty),
    ];
    if rest.eat("COUNT-") {
        let count = count(rest).ok_or("invalid count in -COUNT specification")?;
        return Ok(Some(Kind::Plain { count }));
    }
    let mut after = *rest;
    let word = |text: &mut Cursor| KINDS.iter().find(|(name, _)| text.eat(name)).map(|row| row.1);
    let Some(kind) = word(&mut after) else { return Ok(None) };
    let mut combined = after;
    if combined.eat("-")
        && let Some(second) = word(&mut combined)
        && combined.starts_with(":")
        && (kind == Kind::Not) != (second == Kind::Not)
        && ![kind, second].contains(&Kind::Label)
    {
        return Err("unsupported -NOT combo");
    }
    *rest = after;
    Ok(Some(kind))
}

fn count(rest: &mut Cursor) -> Option<u32> {
    let mut after = *rest;
    after.eat("-");
    after.take_while(|byte| byte.is_ascii_digit());
    let count: i64 = str::from_utf8(rest.up_to(after).rest).ok()?.parse().ok()?;
    *rest = after;
    let is_valid =
        (1..=i32::MAX.into()).contains(&count) && (rest.starts_with(":") || rest.starts_with("{"));
    is_valid.then_some(count as u32)
}

/// Reads `:` or `{LITERAL}:`, and says whether it was the latter.
fn modifiers(rest: &mut Cursor) -> Option<bool> {
    if rest.eat(":") {
        return Some(false);
    }
    let mut more = rest.eat("{").then_some(true)?;
    let is_space = |byte| matches!(byte, b'\t'..=b'\r' | b' ');
    while more {
        rest.take_while(is_space);
        rest.eat("LITERAL").then_some(())?;
        rest.take_while(is_space);
        more = rest.eat(",");
    }
    rest.eat("}:").then_some(true)
}
