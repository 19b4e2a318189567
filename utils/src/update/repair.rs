//! `lit --update-tests`: changes the words of the checks that no longer match, and nothing else.

use super::ir::{self, Scope};
use super::pattern::{Token, directive, render};
use super::share::{self, Prefixes};
use super::style::Style;
use super::{Document, Reading, asm, text};
use bstr::{BString, ByteSlice};
use filecheck::{Change, Entry, Fit, Kind};
use litkit_tool::lint::{comment_sign, lines};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeMap;

/// One repair can show the need for the next, as when a variable has come to be another.
const MAX_ROUNDS: usize = 8;
const PLAIN: Kind = Kind::Plain { count: 1 };

/// What one call needs in the place of a directive: checks before it, and its kind and pattern.
#[derive(Clone, PartialEq)]
struct Edit {
    before: Vec<(Kind, BString)>,
    own: Option<(Kind, BString)>,
}

/// A directive's line, in its parts.
#[derive(Clone, Copy)]
struct Written<'a> {
    offset: usize,
    line: &'a [u8],
    /// Where the prefix, the colon and the pattern are.
    name: usize,
    colon: usize,
    pattern: usize,
    kind: Kind,
}

impl Written<'_> {
    fn pattern(&self) -> &[u8] {
        &self.line[self.pattern..]
    }
}

pub(super) fn refusal(entry: &Entry) -> String {
    let name =
        format!("{}{}: {}", entry.prefix.as_bstr(), entry.kind.suffix(), entry.pattern.as_bstr());
    let place = entry.line.map(|line| format!(" at line {line}")).unwrap_or_default();
    match entry.fit {
        Fit::Forbidden { .. } => format!("'{name}'{place} fires, which is a real failure"),
        Fit::Unusable => format!("'{name}'{place} has a variable without a value"),
        Fit::TooEarly { .. } => format!("'{name}'{place} matches on the line before its own"),
        _ => format!("no line of the output is like '{name}'{place}"),
    }
}

pub(super) fn repair(document: &Document) -> Result<Vec<u8>, String> {
    let (prefixes, style) =
        (Prefixes::of(document.readings), Style::of(document.text).unwrap_or_default());
    let mut text = document.text.to_vec();
    for _ in 0..MAX_ROUNDS {
        if document.readings.iter().all(|reading| reading.passes(&text)) {
            break;
        }
        let current = Document { text: &text, ..*document };
        let mut edits: BTreeMap<usize, (Written, Vec<(usize, Edit)>)> = BTreeMap::new();
        for (call, reading) in document.readings.iter().enumerate() {
            for (written, edit) in needs(reading, &current, &style, &prefixes.names())? {
                edits.entry(written.offset).or_insert((written, Vec::new())).1.push((call, edit));
            }
        }
        let mut splices = Vec::new();
        for (written, edits) in edits.into_values() {
            splices.extend(rewrite(&written, edits, &current, &prefixes)?);
        }
        text = lit::spliced(&text, splices).into();
    }
    Ok(text)
}

/// The edit of each directive that a call reads; for most, one that changes nothing.
fn needs<'a>(
    reading: &Reading,
    document: &Document<'a>,
    style: &Style,
    names: &[BString],
) -> Result<Vec<(Written<'a>, Edit)>, String> {
    let options = &reading.options;
    let unreadable = || format!("FileCheck cannot use the checks of RUN line {}", reading.line);
    let (checks, input) = reading.prepare(document.text).ok_or_else(unreadable)?;
    let entries = checks.align(&input, &|| false).entries;
    let source: Vec<_> = lines(document.text).collect();
    let (is_ir, is_generated) =
        (ir::is_ir(&reading.input), super::style::note(document.text).is_some());
    let mut writer = Writer {
        output: input.bytes().lines().collect(),
        // Checks that name the values of IR go on doing so.
        scope: (is_ir && (document.text.contains_str("[[") || is_generated))
            .then(|| Scope::new(&reading.input, style, options, names, document.folders)),
        is_code: is_ir || !asm::functions(&reading.input).is_empty(),
        defined: FxHashSet::default(),
        folders: document.folders,
        names,
    };
    let is_global =
        |value: &[u8]| !value.starts_with(b"%") && value.last().is_some_and(u8::is_ascii_digit);
    writer.reserve(
        entries.iter().flat_map(|entry| &entry.captured).filter(|(_, value)| is_global(value)),
    );
    let (mut edits, mut has_positive) = (Vec::new(), false);
    for block in entries.chunk_by(|_, next| next.kind != Kind::Label) {
        writer.start_block(block);
        for entry in block {
            let place = entry
                .line
                .and_then(|line| source.get(line - 1))
                .filter(|_| entry.kind != Kind::Not);
            let &(offset, line) = place.ok_or_else(|| refusal(entry))?;
            // FileCheck counts a byte-order mark as part of the first line.
            let mark = if entry.line == Some(1) { offset } else { 0 };
            let pattern = options.original_offset(line, entry.column - mark);
            let colon = line[..pattern].rfind_byte(b':').ok_or_else(unreadable)?;
            let name = line[..colon].rfind(entry.prefix).ok_or_else(unreadable)?;
            let name = line[..colon].rfind([entry.prefix, b"-"].concat()).unwrap_or(name);
            let written = Written { offset, line, name, colon, pattern, kind: entry.kind };
            let mut edit = Edit {
                before: writer.unexpected(entry),
                own: Some((entry.kind, written.pattern().into())),
            };
            writer.learn(entry);
            let is_blank = |line: usize| writer.output[line].trim_ascii().is_empty();
            match &entry.fit {
                Fit::Holds { .. } => {}
                Fit::Differs { line, changes } => {
                    let kind = if entry.kind == Kind::Empty { Kind::Next } else { entry.kind };
                    let original = |at| options.original_offset(written.pattern(), at);
                    edit.own = Some((
                        kind,
                        writer.reword(entry, *line, changes, written.pattern(), &original),
                    ));
                }
                Fit::TooFew { found } => {
                    edit.own = Some((Kind::Plain { count: *found }, written.pattern().into()))
                }
                // A check that somebody chose to write goes only if no line could be meant.
                Fit::Missing { among }
                    if !matches!(entry.kind, Kind::Label | Kind::Dag) && is_generated
                        || entry.kind != Kind::Label && among.clone().all(is_blank) =>
                {
                    edit.own = None
                }
                _ => return Err(refusal(entry)),
            }
            for (kind, _) in
                edit.before.iter_mut().chain(&mut edit.own).filter(|(kind, _)| *kind != Kind::Dag)
            {
                *kind = if matches!(kind, Kind::Next | Kind::Same) && !has_positive {
                    PLAIN
                } else {
                    *kind
                };
                has_positive = true;
            }
            edits.push((written, edit));
        }
    }
    Ok(edits)
}

/// Makes patterns from the output, with the variables that the checks have defined so far.
struct Writer<'a> {
    output: Vec<&'a [u8]>,
    scope: Option<Scope<'a>>,
    is_code: bool,
    defined: FxHashSet<String>,
    folders: &'a [BString],
    names: &'a [BString],
}

impl Writer<'_> {
    /// A new variable must not take the name of one that is still to be used.
    fn reserve<'e>(&mut self, captured: impl Iterator<Item = &'e (&'e [u8], &'e [u8])>) {
        if let Some(scope) = &mut self.scope {
            scope.taken.extend(captured.map(|(name, _)| name.to_str_lossy().into_owned()));
        }
    }

    fn start_block(&mut self, block: &[Entry]) {
        let Some(scope) = &mut self.scope else { return };
        scope.end_function();
        self.defined.retain(|name| scope.taken.contains(name));
        if block.iter().any(Entry::is_mismatch) {
            let own = || block.iter().flat_map(|entry| &entry.captured);
            let values: FxHashMap<_, _> = own().copied().collect();
            // A new line may be the first to have a value that a later one names.
            for (name, value) in
                own().filter(|(name, value)| value.starts_with(b"%") && values[name] == *value)
            {
                scope.bind(value, name.to_str_lossy().into());
            }
            self.reserve(own());
        }
    }

    fn learn(&mut self, entry: &Entry) {
        let Some(scope) = &mut self.scope else { return };
        for (name, value) in entry.captured.iter().filter(|(_, value)| !value.is_empty()) {
            let name = name.to_str_lossy().into_owned();
            let is_kind =
                |(stem, _): &(&str, &str)| name.contains(stem) && value[0].is_ascii_digit();
            let sign = [("ATTR", "#"), ("GLOB", "@")]
                .into_iter()
                .find(is_kind)
                .map_or("", |(_, sign)| sign);
            self.defined.insert(name.clone());
            scope.rebind(&[sign.as_bytes(), value].concat(), name);
        }
    }

    fn plain(&self, text: &[u8]) -> Vec<Token> {
        match self.is_code && !self.folders.iter().any(|folder| text.contains_str(folder)) {
            true => vec![Token::Text(text.into())],
            false => text::tokens(text, self.folders),
        }
    }

    /// Checks for the lines that have come in before a `CHECK-NEXT`.
    fn unexpected(&mut self, entry: &Entry) -> Vec<(Kind, BString)> {
        let (mut checks, mut kind) = (Vec::new(), Kind::Next);
        for number in entry.unexpected.clone() {
            let line = self.output[number];
            let line =
                if line.starts_with(b" ") && self.is_code { &[b" ", line].concat() } else { line };
            let is_last = number + 1 == entry.unexpected.end;
            let tokens = self.scope.as_mut().and_then(|scope| scope.line(line));
            if line.is_empty() && self.scope.is_some() && !is_last {
                kind = PLAIN;
            } else if line.is_empty() {
                checks.push((Kind::Empty, BString::default()));
            } else {
                let tokens = match tokens {
                    None if line.trim_ascii().is_empty() => vec![Token::Regex("^[[:blank:]]+$")],
                    _ => tokens.unwrap_or_else(|| self.plain(line.trim_ascii_end())),
                };
                checks.push((
                    std::mem::replace(&mut kind, Kind::Next),
                    render(&tokens, &mut self.defined, self.names),
                ));
            }
        }
        checks
    }

    fn reword(
        &mut self,
        entry: &Entry,
        line: usize,
        changes: &[Change],
        pattern: &[u8],
        original: &dyn Fn(usize) -> usize,
    ) -> BString {
        let line = self.output[line];
        let mut splices = Vec::new();
        for Change { pattern: old, actual } in changes {
            let (before, new) = (&line[..actual.start], &line[actual.clone()]);
            // A variable that has lost its definition is defined by its next use.
            let lone = entry.pattern[old.clone()]
                .strip_prefix(b"[[")
                .and_then(|rest| rest.strip_suffix(b"]]"));
            let lone = lone
                .map(|name| name.to_str_lossy().into_owned())
                .filter(|name| !self.defined.contains(name));
            let is_value = new.starts_with(b"%") && !new.contains(&b' ');
            if let (Some(scope), Some(name)) =
                (&mut self.scope, lone.filter(|name| is_value && !name.contains([':', '[', '#'])))
            {
                scope.bind(new, name);
            }
            let tokens = match &mut self.scope {
                _ if entry.kind == Kind::Label => vec![Token::Text(new.into())],
                Some(scope) => scope
                    .tokens(before, ir::without_comment(line).get(actual.clone()).unwrap_or(new)),
                None => self.plain(new),
            };
            let text = if entry.is_literal {
                new.into()
            } else {
                render(&tokens, &mut self.defined, self.names)
            };
            splices.push((original(old.start)..original(old.end), text));
        }
        lit::spliced(pattern, splices)
    }
}

/// The new text of a directive's line. Calls that need different things get a line each.
fn rewrite(
    written: &Written,
    edits: Vec<(usize, Edit)>,
    document: &Document,
    prefixes: &Prefixes,
) -> Result<Option<(std::ops::Range<usize>, BString)>, String> {
    let Written { offset, line, name, colon, pattern, .. } = *written;
    let unchanged =
        Edit { before: Vec::new(), own: Some((written.kind, written.pattern().into())) };
    if edits.iter().all(|(_, edit)| *edit == unchanged) {
        return Ok(None);
    }
    let options = &document.readings[edits[0].0].options;
    let own_prefix = prefixes.0.iter().map(|(prefix, _)| prefix).filter(|prefix| {
        line[name..].starts_with(prefix) && options.checking_prefixes().contains(&&prefix[..])
    });
    let own_prefix = own_prefix.max_by_key(|prefix| prefix.len()).expect("a call has read it");
    let sign = comment_sign(document.text, offset + name);
    let (code, indent) =
        (&line[..name - sign.len()], &line[..name - line[..name].trim_ascii_start().len()]);
    let lead =
        if code.trim_ascii().is_empty() { line[..name].to_vec() } else { [indent, sign].concat() };
    let owners = |calls: &[usize]| {
        let cover = prefixes.cover(calls);
        match cover.iter().map(|(_, calls)| calls.len()).sum::<usize>() == calls.len() {
            _ if calls.len() == edits.len() => Ok(vec![own_prefix]),
            true => Ok(cover.into_iter().map(|(prefix, _)| prefix).collect()),
            false => Err(format!(
                "RUN lines that share the prefix {own_prefix} now differ at '{}'; give each its \
                 own with --check-prefixes",
                written.pattern().as_bstr()
            )),
        }
    };
    let is_generated = super::style::note(document.text).is_some();
    let mut new: Vec<Vec<u8>> = Vec::new();
    for (before, calls) in share::agreeing(edits.iter().map(|(call, edit)| (*call, &edit.before))) {
        for prefix in if before.is_empty() { Vec::new() } else { owners(&calls)? } {
            for (kind, text) in before {
                // It is spaced like its neighbour, unless it has an indentation of its own.
                let name = [prefix, kind.suffix().as_bytes(), b":"].concat();
                let gap = match &line[colon + 1..pattern] {
                    _ if text.is_empty() => None,
                    b" " => Some(1),
                    gap if gap.is_empty() || is_generated || text.starts_with(b" ") => None,
                    _ => Some((pattern - written.name).saturating_sub(name.len()).max(1)),
                };
                let text = match gap {
                    Some(gap) => {
                        [&name, " ".repeat(gap).as_bytes(), text.trim_ascii_start()].concat().into()
                    }
                    None => directive(prefix, *kind, text, options),
                };
                new.push([&lead, &text[..]].concat());
            }
        }
    }
    let mut first_lead = Some(&line[..name]);
    for (own, calls) in share::agreeing(edits.iter().map(|(call, edit)| (*call, &edit.own))) {
        let Some((kind, text)) = own else { continue };
        let suffix = match kind {
            _ if *kind == written.kind => line[name + own_prefix.len()..colon].to_vec(),
            Kind::Plain { count: count @ 2.. } => format!("-COUNT-{count}").into(),
            _ => kind.suffix().into(),
        };
        let gap = if written.kind == Kind::Empty && *kind != Kind::Empty {
            b": "
        } else {
            &line[colon..pattern]
        };
        for prefix in owners(&calls)? {
            new.push([first_lead.take().unwrap_or(&lead), prefix, &suffix, gap, text].concat());
        }
    }
    if first_lead.is_some() && !code.trim_ascii().is_empty() {
        new.push(code.trim_ascii_end().to_vec());
    }
    let rest = &document.text[offset + line.len()..];
    let ending = if rest.starts_with(b"\r") || rest.is_empty() && document.text.contains_str("\r\n")
    {
        "\r\n"
    } else {
        "\n"
    };
    let end = offset + line.len() + if new.is_empty() { ending.len().min(rest.len()) } else { 0 };
    Ok(Some((offset..end, bstr::join(ending, new).into())))
}
