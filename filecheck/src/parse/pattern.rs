//! Reads a directive's pattern into parts: text, `{{regex}}`, and `[[…]]` blocks.

use super::cursor::{Cursor, Errors, Style, is_blank};
use super::names::Names;
use super::numeric;
use crate::Options;
use crate::checks::{Definition, Directive, Kind, Part, Span};
use crate::matcher::Fragment;
use crate::number::Expression;
use crate::variables::Variable;
use bstr::ByteSlice;
use rustc_hash::FxHashMap;

/// The tables that the patterns of a check file share.
pub(super) struct Patterns<'a> {
    options: &'a Options,
    pub names: Names<'a>,
    pub parts: Vec<Part>,
    pub fragments: Vec<Fragment>,
    pub definitions: Vec<Definition>,
    pub expressions: Vec<Expression>,
    interned: FxHashMap<Box<[u8]>, usize>,
    /// How many groups the current pattern has so far.
    groups: usize,
    /// The string variables that it has defined, each with its group.
    captured: FxHashMap<Variable, usize>,
}

impl<'a> Patterns<'a> {
    pub(super) fn new(options: &'a Options, names: Names<'a>) -> Self {
        let (parts, fragments, definitions, expressions, interned, captured) = Default::default();
        Patterns {
            options,
            names,
            parts,
            fragments,
            definitions,
            expressions,
            interned,
            groups: 0,
            captured,
        }
    }

    /// Fills in a directive's parts. After an error, it has those that came before.
    pub(super) fn parse(
        &mut self,
        directive: &mut Directive,
        pattern: Cursor<'a>,
        prefix: &[u8],
    ) -> Result<(), Errors> {
        let first = self.parts.len();
        self.groups = 0;
        self.captured.clear();
        let result = self.pattern(directive, pattern, prefix);
        directive.parts = Span::new(first..self.parts.len());
        result
    }

    fn pattern(
        &mut self,
        directive: &mut Directive,
        mut rest: Cursor<'a>,
        prefix: &[u8],
    ) -> Result<(), Errors> {
        let Options { match_full_lines, strict_whitespace, .. } = *self.options;
        if !(match_full_lines && strict_whitespace) {
            rest.drop_trailing_blanks();
        }
        match (directive.kind == Kind::Empty, rest.is_empty()) {
            (true, true) => return self.regex(rest, b"(\n$)"),
            (true, false) => {
                let cause = "found non-empty check string for empty check with prefix '";
                return rest.error(message!(cause, prefix, ":'"));
            }
            (false, true) => {
                return rest.error(message!(
                    "found empty check string with prefix '",
                    prefix,
                    ":'"
                ));
            }
            (false, false) => {}
        }
        let full_line = match_full_lines && directive.kind != Kind::Not;
        if directive.is_literal || !full_line && next_block(rest.rest).is_none() {
            directive.is_fixed = true;
            self.parts.push(Part::Text(rest.span()));
            return Ok(());
        }
        if full_line {
            self.regex(rest, if strict_whitespace { b"^" } else { b"^ *" })?;
        }
        let last_bar = rest.rest.rfind_byte(b'|').map(|at| rest.offset + at);
        while !rest.is_empty() {
            if rest.starts_with("{{") {
                let is_grouped = last_bar.is_some_and(|bar| bar > rest.offset);
                self.braces(&mut rest, is_grouped)?;
            } else if rest.starts_with("[[") && !rest.starts_with("[[[") {
                self.block(take_block(&mut rest)?, directive.line)?;
            } else {
                let length = next_block(&rest.rest[1..]).map_or(rest.rest.len(), |at| at + 1);
                self.parts.push(Part::Text(rest.take(length).span()));
            }
        }
        if full_line {
            self.regex(rest, if strict_whitespace { b"$" } else { b" *$" })?;
        }
        Ok(())
    }

    /// LLVM puts `{{…}}` in a group if there is a `|` in it or anywhere after it. That shows in the
    /// numbers that back-references use.
    fn braces(&mut self, rest: &mut Cursor, is_grouped: bool) -> Result<(), Errors> {
        let Some(end) = rest.rest.windows(2).position(|pair| pair == b"}}") else {
            return rest.error("found start of regex string with no end '}}'");
        };
        rest.take(2);
        let source = rest.take(end - 2);
        rest.take(2);
        let group = is_grouped.then(|| self.open());
        self.regex(source, source.rest)?;
        self.parts.extend(group.map(Part::Close));
        Ok(())
    }

    fn open(&mut self) -> usize {
        self.groups += 1;
        self.parts.push(Part::Open(self.groups));
        self.groups
    }

    fn define(&mut self, definition: Definition) {
        self.parts.push(Part::Define(self.definitions.len()));
        self.definitions.push(definition);
    }

    /// Whether a pattern depends on a variable, or defines one that is not numeric.
    pub(super) fn has_variable(&self, directive: &Directive) -> bool {
        directive.parts.of(&self.parts).iter().any(|part| match part {
            Part::Define(index) => self.definitions[*index].format.is_none(),
            _ => matches!(part, Part::Use(..) | Part::Number(_)),
        })
    }

    fn regex(&mut self, place: Cursor, source: &[u8]) -> Result<(), Errors> {
        let index = match self.interned.get(source) {
            Some(&index) => index,
            None => {
                let fragment = Fragment::new(source, self.options.ignore_case);
                self.fragments.push(
                    fragment.or_else(|cause| place.error(message!("invalid regex: ", cause)))?,
                );
                self.interned.insert(source.into(), self.fragments.len() - 1);
                self.fragments.len() - 1
            }
        };
        self.groups += self.fragments[index].groups;
        self.parts.push(Part::Regex(index));
        Ok(())
    }

    fn block(&mut self, whole: Cursor<'a>, line: Option<u32>) -> Result<(), Errors> {
        let mut rest = whole;
        if rest.eat("#") {
            return self.numeric(rest, line, false);
        }
        let colon = rest.find(b':');
        let mut head = { rest }.take(colon.unwrap_or(rest.rest.len()));
        head.take_while(|byte| !is_blank(byte));
        if !head.is_empty() {
            return head.error("unexpected whitespace");
        }
        let name = rest.take_name().map_err(Errors::spaced)?;
        match (colon.is_some(), name.starts_with("@")) {
            (true, false) if rest.eat(":") => self.capture(name, rest),
            (true, _) => name.error("invalid name in string variable definition"),
            (false, true) => self.numeric(whole, line, true),
            (false, false) if rest.is_empty() => self.substitute(name),
            (false, false) => name.error("invalid name in string variable use"),
        }
    }

    fn capture(&mut self, name: Cursor<'a>, source: Cursor) -> Result<(), Errors> {
        let variable = self.names.define_string(name)?;
        let group = self.open();
        self.captured.insert(variable, group);
        if !source.is_empty() {
            self.regex(source, source.rest)?;
        }
        self.define(Definition { group, variable, name: name.span(), format: None });
        Ok(())
    }

    fn substitute(&mut self, name: Cursor<'a>) -> Result<(), Errors> {
        let variable = self.names.use_string(name);
        self.parts.push(match self.captured.get(&variable) {
            None => Part::Use(variable, name.span()),
            Some(&group @ 1..=9) => Part::Backref(group),
            Some(_) => return name.error("Can't back-reference more than 9 variables"),
        });
        Ok(())
    }

    fn numeric(
        &mut self,
        text: Cursor<'a>,
        line: Option<u32>,
        is_legacy: bool,
    ) -> Result<(), Errors> {
        let block =
            numeric::parse_block(text, &mut self.names, line, is_legacy).map_err(Errors::spaced)?;
        let group = block.definition.is_some().then(|| self.open());
        if let Some(expression) = block.expression {
            self.parts.push(Part::Number(self.expressions.len()));
            self.expressions.push(expression);
        } else {
            self.regex(text, block.format.wildcard().as_bytes())?;
        }
        if let Some((group, (name, variable))) = group.zip(block.definition) {
            self.define(Definition { group, variable, name, format: Some(block.format) });
        }
        Ok(())
    }
}

/// Where the next `{{` or `[[` is.
fn next_block(text: &[u8]) -> Option<usize> {
    memchr::memchr2_iter(b'{', b'[', text).find(|&at| text.get(at + 1) == Some(&text[at]))
}

/// The length of the `{{…}}` or `[[…]]` that a text starts with.
pub fn block_length(text: &[u8]) -> Option<usize> {
    let mut rest = Cursor::new(text, 0..text.len());
    match text {
        [b'{', b'{', ..] => Some(text.find("}}")? + 2),
        [b'[', b'[', next, ..] if *next != b'[' => take_block(&mut rest).ok().map(|_| rest.offset),
        _ => None,
    }
}

/// Takes `[[…]]` and returns its inside, in which brackets nest and a backslash quotes.
fn take_block<'a>(rest: &mut Cursor<'a>) -> Result<Cursor<'a>, Errors> {
    let start = *rest;
    rest.take(2);
    let (mut at, mut depth) = (0, 0usize);
    loop {
        match rest.rest.get(at..).unwrap_or_default() {
            [] => return start.error("Invalid substitution block, no ]] found"),
            [b']', b']', ..] if depth == 0 => break,
            [b']', ..] if depth == 0 => {
                let list =
                    vec![(rest.offset + at, "missing closing \"]\" for regex variable".into())];
                return Err(Errors { list, style: Style::Fatal });
            }
            [b']', ..] => depth -= 1,
            [b'[', ..] => depth += 1,
            [b'\\', ..] => at += 1,
            _ => {}
        }
        at += 1;
    }
    let inside = rest.take(at);
    rest.take(2);
    Ok(inside)
}
