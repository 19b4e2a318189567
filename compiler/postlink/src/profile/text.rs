//! The two text formats of profiles.

use super::{Branch, Place, Records};
use crate::Result;
use rustc_hash::FxHashMap;
use std::borrow::Cow;
use std::collections::BTreeMap;

/// With more events than this, the sums of counts could overflow.
const MOST_EVENTS: u64 = 1 << 56;
/// An address in another object, or an unknown one.
const ELSEWHERE: u64 = u64::MAX;

/// A line of a pre-aggregated profile.
pub(super) enum Event {
    Taken {
        from: u64,
        to: u64,
        mispredicted: u64,
    },
    /// From one instruction up to and including another, with no branch taken.
    Run(u64, u64),
    Sample(u64),
    /// What the samples are of: whether a block gets more for being longer.
    Source {
        measures_time: bool,
    },
}

/// The rest of a line.
struct Fields<'t, 'e> {
    rest: &'t [u8],
    events: &'e mut u64,
}

impl<'t> Fields<'t, '_> {
    fn word(&mut self, what: &str) -> Result<&'t [u8]> {
        let rest = self.rest.trim_ascii_start();
        let is_end = |at: usize| rest[at].is_ascii_whitespace() && rest[at - 1] != b'\\';
        let word;
        (word, self.rest) =
            rest.split_at((1..rest.len()).find(|&at| is_end(at)).unwrap_or(rest.len()));
        if word.is_empty() { Err(format!("expected {what}, but the line ends")) } else { Ok(word) }
    }

    fn number(&mut self, what: &str, radix: u32) -> Result<u64> {
        let word = self.word(what)?;
        number(word, radix).ok_or_else(|| unexpected(what, word))
    }

    fn count(&mut self) -> Result<u64> {
        let count = self.number("a count", 10)?;
        *self.events = self.events.saturating_add(count);
        if *self.events > MOST_EVENTS {
            Err("the counts add up to more than 2^56".into())
        } else {
            Ok(count)
        }
    }

    /// Takes the rest of the line, which may name events.
    fn names_time(&mut self) -> bool {
        let events = String::from_utf8_lossy(std::mem::take(&mut self.rest));
        ["cycles", "instructions", "clock"].iter().any(|event| events.contains(event))
    }

    /// It may have an object's build id and a colon before it.
    fn address(&mut self, build_id: &str) -> Result<u64> {
        const WHAT: &str = "a hexadecimal address";
        let word = self.word(WHAT)?;
        let (object, digits) =
            word.split_at(word.iter().position(|&byte| byte == b':').map_or(0, |at| at + 1));
        let is_ours = object
            .split_last()
            .is_none_or(|(_, id)| id.is_empty() || build_id.as_bytes().starts_with(id));
        match number(digits, 16) {
            Some(address) => Ok(if is_ours { address } else { ELSEWHERE }),
            None if matches!(digits, b"-1" | b"-2" | b"-3") => Ok(ELSEWHERE),
            None => Err(unexpected(WHAT, word)),
        }
    }

    /// The name is `None` unless the place is in a function.
    fn named_place(&mut self) -> Result<(Option<Cow<'t, str>>, u64)> {
        const WHAT: &str =
            "0 or 1 before a name, as in .fdata (a pre-aggregated profile needs -pa -p)";
        let kind = self.word(WHAT)?;
        if !matches!(kind, [b'0'..=b'5']) {
            return Err(unexpected(WHAT, kind));
        }
        let mut name = String::from_utf8_lossy(self.word("a name")?);
        if name.contains('\\') {
            name = name.replace("\\ ", " ").replace("\\\\", "\\").into();
        }
        let is_linkers = name.ends_with("@PLT") || name.starts_with("__BOLT_PSEUDO_");
        let name = (matches!(kind, b"1" | b"2") && !is_linkers).then_some(name);
        Ok((name, self.number("a hexadecimal offset", 16)?))
    }
}

fn number(word: &[u8], radix: u32) -> Option<u64> {
    let digits = word.strip_prefix(b"0x").filter(|_| radix == 16).unwrap_or(word);
    let add = |value: u64, &digit: &u8| {
        value.checked_mul(radix.into())?.checked_add(char::from(digit).to_digit(radix)?.into())
    };
    digits.iter().try_fold(0, add).filter(|_| !digits.is_empty())
}

fn unexpected(what: &str, word: &[u8]) -> String {
    format!("expected {what}, but found '{}'", word[..word.len().min(40)].escape_ascii())
}

/// Reads each line that is not blank, to its end.
fn lines<'t>(
    text: &'t [u8],
    mut read: impl FnMut(&mut Fields<'t, '_>) -> Result<()>,
) -> Result<()> {
    let (text, mut events) = (text.strip_prefix(b"\xef\xbb\xbf").unwrap_or(text), 0);
    for (number, line) in (1..).zip(text.split(|&byte| byte == b'\n')) {
        let fields = &mut Fields { rest: line.trim_ascii(), events: &mut events };
        if !fields.rest.is_empty() {
            let done = read(fields).and_then(|()| match fields.rest.trim_ascii() {
                [] => Ok(()),
                more => Err(unexpected("the end of the line", more)),
            });
            done.map_err(|fault| format!("{number}: {fault}"))?;
        }
    }
    Ok(())
}

pub(super) fn read_events(
    text: &[u8],
    build_id: &str,
    mut add: impl FnMut(Event, u64),
) -> Result<()> {
    const WHAT: &str =
        "B, F, f, r, T, R, S or E, as in a pre-aggregated profile (.fdata needs -data)";
    lines(text, |fields| {
        let kind = fields.word(WHAT)?;
        let mut address = || fields.address(build_id);
        match kind {
            b"E" => add(Event::Source { measures_time: fields.names_time() }, 0),
            b"S" => add(Event::Sample(address()?), fields.count()?),
            b"F" | b"f" | b"r" => add(Event::Run(address()?, address()?), fields.count()?),
            b"B" => {
                let (from, to, count) = (address()?, address()?, fields.count()?);
                add(Event::Taken { from, to, mispredicted: fields.count()? }, count);
            }
            b"T" | b"R" => {
                let (from, to, end, count) = (address()?, address()?, address()?, fields.count()?);
                add(Event::Taken { from, to, mispredicted: 0 }, count);
                add(Event::Run(to, end), count);
            }
            _ => return Err(unexpected(WHAT, kind)),
        }
        Ok(())
    })
}

pub(super) fn read_fdata(text: &[u8], functions: &FxHashMap<&str, usize>) -> Result<Records> {
    let (mut records, mut has_samples) = (Records::default(), false);
    lines(text, |fields| {
        // A record that starts with 3, 4 or 5 is of an access to memory.
        if [&b"no_lbr"[..], b"boltedcollection", b"3 ", b"4 ", b"5 "]
            .iter()
            .any(|word| fields.rest.starts_with(word))
        {
            has_samples |= fields.rest.starts_with(b"no_lbr");
            records.measures_time |= fields.names_time();
            return Ok(());
        }
        let mut is_stray = false;
        let mut place = |fields: &mut Fields| -> Result<Place> {
            let (name, offset) = fields.named_place()?;
            let function = name.as_ref().and_then(|name| functions.get(&name[..]));
            is_stray |= name.is_some() && function.is_none();
            Ok(function.map(|&function| (function, offset)))
        };
        let from = place(fields)?;
        if has_samples {
            records.samples.push((from, fields.count()?));
        } else {
            let (to, mispredicted, count) = (place(fields)?, fields.count()?, fields.count()?);
            records.branches.extend((!is_stray).then_some(Branch {
                from,
                to,
                count,
                mispredicted,
            }));
        }
        records.strays += usize::from(is_stray);
        Ok(())
    })?;
    Ok(records)
}

pub(super) fn write_fdata(records: &Records, names: &[String]) -> String {
    let show = |place: Place| match place {
        Some((f, offset)) => {
            format!("1 {} {offset:x}", names[f].replace('\\', "\\\\").replace(' ', "\\ "))
        }
        None => "0 [unknown] 0".into(),
    };
    let (mut sums, mut out) = (BTreeMap::<_, (u64, u64)>::new(), String::new());
    if records.branches.is_empty() && !records.samples.is_empty() {
        out += if records.measures_time { "no_lbr cycles\n" } else { "no_lbr\n" };
        records
            .samples
            .iter()
            .for_each(|&(at, count)| sums.entry((at, None)).or_default().0 += count);
        sums.iter().for_each(|(&(at, _), (count, _))| put!(&mut out, "{} {count}\n", show(at)));
        return out;
    }
    for branch in &records.branches {
        let sum = sums.entry((branch.from, branch.to)).or_default();
        *sum = (sum.0 + branch.count, sum.1 + branch.mispredicted);
    }
    for ((from, to), (count, mispredicted)) in sums {
        put!(&mut out, "{} {} {mispredicted} {count}\n", show(from), show(to));
    }
    out
}
