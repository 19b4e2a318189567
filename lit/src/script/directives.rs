//! Reads the lines of a test that hold a keyword, such as `RUN:`.

use super::{Command, Definition, Error, Step};
use crate::expression::{self, Features};
use aho_corasick::{AhoCorasick, MatchKind};
use bstr::{BString, ByteSlice};
use serde::{Deserialize, Serialize};
use std::sync::LazyLock;

/// How the text after a keyword is read. The names are those of Python's `ParserKind`.
#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub(crate) enum Kind {
    Tag,
    Command,
    List,
    SpaceList,
    BooleanExpr,
    Integer,
    Custom,
    Define,
    Redefine,
}

#[derive(Serialize)]
pub(crate) enum Item {
    /// Whether the tag ends its line.
    Tag(bool),
    Step(Step),
    Word(String),
    Integer(i64),
    Raw(u32, BString),
}

pub(crate) struct Line<'a> {
    pub number: u32,
    pub keyword: usize,
    pub text: &'a [u8],
}

pub(crate) struct Keywords {
    all: Vec<(String, Kind)>,
    searcher: AhoCorasick,
}

const STANDARD: [(&str, Kind); 8] = [
    ("RUN:", Kind::Command),
    ("XFAIL:", Kind::BooleanExpr),
    ("REQUIRES:", Kind::BooleanExpr),
    ("UNSUPPORTED:", Kind::BooleanExpr),
    ("ALLOW_RETRIES:", Kind::Integer),
    ("END.", Kind::Tag),
    ("DEFINE:", Kind::Define),
    ("REDEFINE:", Kind::Redefine),
];

impl Keywords {
    pub(crate) fn new(all: Vec<(String, Kind)>) -> Self {
        let names = all.iter().map(|(name, _)| name);
        let searcher = AhoCorasick::builder().match_kind(MatchKind::LeftmostFirst).build(names);
        Keywords { searcher: searcher.expect("keywords are few and short"), all }
    }

    pub(crate) fn standard() -> &'static Keywords {
        static ONCE: LazyLock<Keywords> = LazyLock::new(|| Keywords::with(Vec::new()));
        &ONCE
    }

    /// The standard keywords and then `more`.
    pub(crate) fn with(more: Vec<(String, Kind)>) -> Self {
        Keywords::new(
            STANDARD.iter().map(|&(name, kind)| (name.into(), kind)).chain(more).collect(),
        )
    }

    pub(crate) fn name(&self, keyword: usize) -> &str {
        &self.all[keyword].0
    }

    /// The first keyword of each line, and the text after it.
    pub(crate) fn scan<'a>(&self, source: &'a [u8]) -> impl Iterator<Item = Line<'a>> {
        let (mut rest, mut number) = (source, 1);
        std::iter::from_fn(move || {
            let found = self.searcher.find(rest)?;
            number += memchr::memchr_iter(b'\n', &rest[..found.start()]).count() as u32;
            let after = &rest[found.end()..];
            let text;
            (text, rest) = after.split_at(after.find_byte(b'\n').unwrap_or(after.len()));
            let text = text.trim_end_with(|c| c == '\r');
            Some(Line { number, keyword: found.pattern().as_usize(), text })
        })
    }

    /// What the lines say, in order, with continued lines joined.
    pub(crate) fn read(
        &self,
        source: &[u8],
        needs_command: bool,
    ) -> Result<Vec<(usize, Item)>, Error> {
        // Such a file would be one line, whose first command takes the others for arguments.
        if !source.trim_ascii_end().contains(&b'\n') && source.trim_ascii().contains(&b'\r') {
            return Err(Error::at(
                1,
                "The file's lines end in CR alone; save it with LF or CRLF".into(),
            ));
        }
        let mut reader = Reader { keywords: self, items: Vec::new(), open: Vec::new() };
        for line in self.scan(source) {
            if self.name(line.keyword) == "END." && line.text.trim_ascii().is_empty() {
                break;
            }
            reader.add(&line).map_err(|problem| {
                let (name, number) = (self.name(line.keyword), line.number);
                Error::at(number, format!("{problem}\nin {name} directive on test line {number}"))
            })?;
        }
        if needs_command && !reader.has_command() {
            let is_utf16 = source.starts_with(b"\xff\xfe") || source.starts_with(b"\xfe\xff");
            let cause = if is_utf16 { "\nThe file is UTF-16; save it as UTF-8" } else { "" };
            return Err(Error { message: format!("Test has no 'RUN:' line{cause}"), line: None });
        }
        reader.finish()
    }
}

/// A directive whose last line ended with a backslash.
struct Open {
    keyword: usize,
    lines: (u32, u32),
    text: Vec<u8>,
    /// False once another step came between it and its next line.
    may_continue: bool,
}

struct Reader<'a> {
    keywords: &'a Keywords,
    items: Vec<(usize, Item)>,
    open: Vec<Open>,
}

impl Reader<'_> {
    fn kind(&self, keyword: usize) -> Kind {
        self.keywords.all[keyword].1
    }

    fn add(&mut self, line: &Line) -> Result<(), String> {
        let text = line.text.to_str_lossy();
        let word = |word: &str| Item::Word(word.to_owned());
        let items = match self.kind(line.keyword) {
            Kind::Tag => vec![Item::Tag(text.trim().is_empty())],
            Kind::List => text.split(',').map(str::trim).map(word).collect(),
            Kind::SpaceList => text.split_whitespace().map(word).collect(),
            Kind::Custom => vec![Item::Raw(line.number, line.text.into())],
            Kind::Integer => vec![self.integer(line, &text)?],
            Kind::BooleanExpr => self.expressions(line, &text)?,
            Kind::Command | Kind::Define | Kind::Redefine => {
                self.step(line)?.map(Item::Step).into_iter().collect()
            }
        };
        self.items.extend(items.into_iter().map(|item| (line.keyword, item)));
        Ok(())
    }

    fn integer(&self, line: &Line, text: &str) -> Result<Item, String> {
        let value = text.trim().parse().map_err(|_| {
            format!("INTEGER parser requires the input to be an integer (got {text})")
        })?;
        if self.keywords.name(line.keyword) == "ALLOW_RETRIES:"
            && self.items.iter().any(|(keyword, _)| *keyword == line.keyword)
        {
            return Err("Test has more than one ALLOW_RETRIES lines".into());
        }
        Ok(Item::Integer(value))
    }

    /// The directive that `line` continues, or a new one.
    fn resume(&mut self, line: &Line) -> Open {
        let Line { number, keyword, .. } = *line;
        match self.open.iter().position(|open| open.keyword == keyword && open.may_continue) {
            Some(index) => {
                let open = self.open.remove(index);
                Open { lines: (open.lines.0, number), ..open }
            }
            None => Open { keyword, lines: (number, number), text: Vec::new(), may_continue: true },
        }
    }

    /// Returns the directive if it is complete, and otherwise keeps it for its next line.
    fn complete(&mut self, mut directive: Open) -> Option<Open> {
        if directive.text.pop_if(|last| *last == b'\\').is_none() {
            return Some(directive);
        }
        self.open.push(directive);
        None
    }

    fn expressions(&mut self, line: &Line, text: &str) -> Result<Vec<Item>, String> {
        let mut items = Vec::new();
        for part in text.split(',').map(str::trim).filter(|part| !part.is_empty()) {
            let mut directive = self.resume(line);
            directive.text.extend(part.bytes());
            let Some(directive) = self.complete(directive) else { continue };
            let text = directive.text.to_str_lossy().into_owned();
            if text != "*" {
                expression::evaluate(&text, &Features::new())?;
            }
            items.push(Item::Word(text));
        }
        Ok(items)
    }

    fn step(&mut self, line: &Line) -> Result<Option<Step>, String> {
        let (keywords, kind) = (self.keywords, self.kind(line.keyword));
        for open in self.open.iter_mut().filter(|open| open.keyword != line.keyword) {
            let other = keywords.all[open.keyword].1;
            let is_standard = |keyword: usize| keyword < STANDARD.len();
            open.may_continue &= other == Kind::BooleanExpr
                || !is_standard(open.keyword)
                || !is_standard(line.keyword);
        }
        let mut directive = self.resume(line);
        let text = with_line_numbers(line.text.trim_ascii_end(), line.number);
        if kind == Kind::Command {
            directive.text.extend(text);
        } else if directive.lines.0 != line.number && text.trim_ascii().is_empty() {
            return Err("Substitution's continuation is empty".into());
        } else {
            directive.text.truncate(directive.text.trim_ascii_end().len());
            directive.text.extend(b" ".iter().chain(text.trim_ascii()));
        }
        let Some(Open { lines, text, .. }) = self.complete(directive) else { return Ok(None) };
        let keyword = keywords.name(line.keyword).to_owned();
        if kind == Kind::Command {
            let label = Some(format!("{keyword} at line {}", lines.0));
            return Ok(Some(Step::Run(Command { label, text: [b" ", &text[..]].concat().into() })));
        }
        let (name, value) = split_definition(&text)?;
        let is_new = kind == Kind::Define;
        Ok(Some(Step::Define(Definition { keyword, is_new, lines, name, value })))
    }

    fn has_command(&self) -> bool {
        let mut keywords =
            self.items.iter().map(|x| x.0).chain(self.open.iter().map(|x| x.keyword));
        keywords.any(|keyword| self.keywords.name(keyword) == "RUN:")
    }

    fn finish(self) -> Result<Vec<(usize, Item)>, Error> {
        let Some(open) = self.open.first() else { return Ok(self.items) };
        let (name, place) = (self.keywords.name(open.keyword), place(open.lines));
        let message = match self.kind(open.keyword) {
            Kind::BooleanExpr => {
                format!("Test has unterminated '{name}' lines (with '\\') {place}")
            }
            _ => format!("Test has unterminated '{name}' directive (with '\\') {place}"),
        };
        Err(Error::at(open.lines.0, message))
    }
}

pub(super) fn place((first, last): (u32, u32)) -> String {
    if first == last { format!("at line {first}") } else { format!("from line {first} to {last}") }
}

fn split_definition(text: &[u8]) -> Result<(String, BString), String> {
    let (name, value) =
        text.split_once_str("=").ok_or("Substitution's definition does not contain '='")?;
    let name = name.trim_ascii().to_str_lossy().into_owned();
    let is_valid = name.strip_prefix("%{").and_then(|n| n.strip_suffix('}')).is_some_and(|inner| {
        inner.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
            && inner.chars().all(|c| c.is_ascii_alphanumeric() || "-_:".contains(c))
    });
    if !is_valid {
        return Err(format!(
            "Substitution name '{name}' is malformed as it must start with '%{{', it must end with \
             '}}', and the rest must start with a letter or underscore and contain only \
             alphanumeric characters, hyphens, underscores, and colons"
        ));
    }
    Ok((name, value.trim_ascii().into()))
}

/// Expands `%(line)`, `%(line+1)` and `%(line-1)`.
fn with_line_numbers(mut text: &[u8], number: u32) -> Vec<u8> {
    let offset = |text: &[u8]| match text.trim_ascii_start() {
        _ if text.is_empty() => Some(0),
        [sign @ (b'+' | b'-'), digits @ ..] => {
            let value = i64::from(digits.trim_ascii_start().to_str().ok()?.parse::<u32>().ok()?);
            Some(if *sign == b'-' { -value } else { value })
        }
        _ => None,
    };
    let mut result = Vec::new();
    while let Some((before, after)) = text.split_once_str("%(line") {
        result.extend(before);
        let length = after.iter().take_while(|byte| b"+- \t0123456789".contains(byte)).count();
        let inside = after[length..].strip_prefix(b")").map(|rest| (&after[..length], rest));
        let expansion = inside.and_then(|(inside, rest)| Some((offset(inside)?, rest)));
        match expansion {
            Some((offset, _)) => result.extend((i64::from(number) + offset).to_string().bytes()),
            None => result.extend(b"%(line"),
        }
        text = expansion.map_or(after, |(_, rest)| rest);
    }
    result.extend(text);
    result
}
