//! Python's regular expressions, as substitutions, filters and features use them.
//!
//! A config has hundreds of patterns and a command matches few of them. So a pattern is compiled
//! only once some text holds the literal that every match needs, and a plain word never is.

use bstr::{BString, ByteSlice};
use memchr::memmem::Finder;
use rustc_hash::FxHashMap;
use std::ops::Range;
use std::sync::{LazyLock, Mutex, OnceLock};

/// The longest text that a replacement may build; a far longer command than a system would start.
const MAX_LENGTH: usize = 16 << 20;

pub(crate) struct Pattern {
    pub source: BString,
    /// What every match holds; may be empty.
    needle: Finder<'static>,
    /// The source in Rust's syntax, unless a match is just the needle.
    translation: Option<String>,
    engine: OnceLock<Result<Engine, String>>,
}

enum Engine {
    Automaton(regex::bytes::Regex),
    /// For look-around and back-references.
    Backtracking(Box<fancy_regex::Regex>),
}

/// The range of each group of one match.
type Groups = Vec<Option<Range<usize>>>;

impl Pattern {
    /// The one instance for `source`, so that all configs and tests share its compiled form.
    pub(crate) fn intern(source: &[u8]) -> &'static Pattern {
        static ALL: LazyLock<Mutex<FxHashMap<&[u8], &Pattern>>> = LazyLock::new(Mutex::default);
        let mut all = ALL.lock().unwrap();
        if let Some(pattern) = all.get(source) {
            return pattern;
        }
        let Translation { text, needle, is_plain, .. } = Translation::of(&source.to_str_lossy());
        let pattern = Box::leak(Box::new(Pattern {
            source: source.into(),
            needle: Finder::new(&needle).into_owned(),
            translation: (!is_plain).then_some(text),
            engine: OnceLock::new(),
        }));
        all.insert(&pattern.source, pattern);
        pattern
    }

    /// Like [`Pattern::intern`], but reports a malformed pattern at once.
    pub(crate) fn checked(source: &str) -> Result<&'static Pattern, String> {
        let pattern = Pattern::intern(source.as_bytes());
        pattern.engine().map(|_| pattern)
    }

    fn engine(&self) -> Result<Option<&Engine>, String> {
        let Some(text) = &self.translation else { return Ok(None) };
        let engine = self.engine.get_or_init(|| match regex::bytes::Regex::new(text) {
            Ok(regex) => Ok(Engine::Automaton(regex)),
            Err(_) => match fancy_regex::Regex::new(text) {
                Ok(regex) => Ok(Engine::Backtracking(Box::new(regex))),
                Err(error) => Err(error.to_string()),
            },
        });
        engine.as_ref().map(Some).map_err(String::clone)
    }

    /// False when `text` surely has no match.
    pub(crate) fn may_match(&self, text: &[u8]) -> bool {
        self.needle.find(text).is_some()
    }

    pub(crate) fn is_match(&self, text: &[u8]) -> Result<bool, String> {
        if !self.may_match(text) {
            return Ok(false);
        }
        match self.engine()? {
            None => Ok(true),
            Some(Engine::Automaton(regex)) => Ok(regex.is_match(text)),
            Some(Engine::Backtracking(_)) => Ok(!self.matches(text)?.is_empty()),
        }
    }

    fn matches(&self, text: &[u8]) -> Result<Vec<Groups>, String> {
        match self.engine()? {
            None => {
                let length = self.needle.needle().len();
                Ok(self.needle.find_iter(text).map(|at| vec![Some(at..at + length)]).collect())
            }
            Some(Engine::Automaton(regex)) => Ok(regex
                .captures_iter(text)
                .map(|groups| groups.iter().map(|group| Some(group?.range())).collect())
                .collect()),
            Some(Engine::Backtracking(regex)) => {
                // This engine reads only UTF-8. One stand-in for each other byte keeps the offsets.
                let mut readable = String::new();
                for chunk in <[u8]>::utf8_chunks(text) {
                    readable.push_str(chunk.valid());
                    readable.extend(chunk.invalid().iter().map(|_| '\x1a'));
                }
                let ranges = |groups: fancy_regex::Captures| {
                    groups.iter().map(|group| Some(group?.range())).collect()
                };
                let found = regex.captures_iter(&readable);
                found.map(|groups| groups.map(ranges).map_err(|error| error.to_string())).collect()
            }
        }
    }

    /// Replaces every match. In a template, `\1`, `\g<name>` and `\n` mean what `re.sub` says.
    pub(crate) fn replace(
        &self,
        text: &[u8],
        replacement: &[u8],
        is_template: bool,
    ) -> Result<Vec<u8>, String> {
        let (mut result, mut done) = (Vec::new(), 0);
        for groups in self.matches(text)? {
            let Some(whole) = &groups[0] else { continue };
            result.extend(&text[done..whole.start]);
            done = whole.end;
            if is_template {
                self.expand(replacement, text, &groups, &mut result)?;
            } else {
                result.extend(replacement);
            }
            if result.len() > MAX_LENGTH {
                return Err(format!("the command grew past {} MiB", MAX_LENGTH >> 20));
            }
        }
        result.extend(&text[done..]);
        Ok(result)
    }

    fn expand(
        &self,
        mut template: &[u8],
        text: &[u8],
        groups: &Groups,
        result: &mut Vec<u8>,
    ) -> Result<(), String> {
        while let Some((before, escape)) = template.split_once_str("\\") {
            result.extend(before);
            let digits = escape.iter().take(3).take_while(|byte| byte.is_ascii_digit()).count();
            let is_octal = escape.first() == Some(&b'0') || digits == 3;
            let (name, rest) = match escape {
                [b'g', b'<', rest @ ..] => {
                    rest.split_once_str(">").ok_or("missing > after \\g<")?
                }
                _ if digits > 0 && !is_octal => escape.split_at(digits),
                _ => {
                    template = unescape(escape, digits, result)?;
                    continue;
                }
            };
            let group = self.group_index(name).and_then(|index| groups.get(index));
            let group = group.ok_or(format!("invalid group reference {}", name.as_bstr()))?;
            result.extend(&text[group.clone().unwrap_or_default()]);
            template = rest;
        }
        result.extend(template);
        Ok(())
    }

    fn group_index(&self, name: &[u8]) -> Option<usize> {
        let name = name.to_str().ok()?;
        name.parse().ok().or_else(|| match self.engine().ok()?? {
            Engine::Automaton(regex) => regex.capture_names().position(|n| n == Some(name)),
            Engine::Backtracking(regex) => regex.capture_names().position(|n| n == Some(name)),
        })
    }
}

/// Appends the character that a template's escape stands for, and returns the rest.
fn unescape<'a>(escape: &'a [u8], digits: usize, result: &mut Vec<u8>) -> Result<&'a [u8], String> {
    let Some(&first) = escape.first() else { return Err("bad escape (end of pattern)".into()) };
    let bad = || format!("bad escape \\{}", char::from(first));
    if digits > 0 {
        result.push(u8::from_str_radix(&escape[..digits].to_str_lossy(), 8).map_err(|_| bad())?);
        return Ok(&escape[digits..]);
    }
    match control_escape(first) {
        Some(byte) => result.push(byte),
        None if first.is_ascii_alphabetic() => return Err(bad()),
        None => result.extend([b'\\', first]),
    }
    Ok(&escape[1..])
}

/// What a backslash before `letter` stands for in a Python string.
pub(crate) fn control_escape(letter: u8) -> Option<u8> {
    b"abfnrtv\\".find_byte(letter).map(|index| b"\x07\x08\x0c\n\r\t\x0b\\"[index])
}

#[derive(Default)]
struct Translation {
    text: String,
    needle: String,
    is_plain: bool,
    /// The literal characters just read outside any group.
    run: String,
    depth: usize,
}

impl Translation {
    fn of(source: &str) -> Self {
        let mut this = Translation { is_plain: !source.is_empty(), ..Self::default() };
        let (mut rest, mut has_needle) = (source, true);
        while let Some(c) = rest.chars().next() {
            rest = &rest[c.len_utf8()..];
            match c {
                '\\' => rest = this.escape(rest),
                '[' => rest = this.class(rest),
                '{' => rest = this.brace(rest),
                '*' | '?' | '+' => this.repeat(&c.to_string()),
                '(' if rest.starts_with("?#") => rest = rest.split_once(')').map_or("", |x| x.1),
                '(' => {
                    // Flags change what a literal matches.
                    let flags = rest.strip_prefix('?');
                    has_needle &=
                        !flags.is_some_and(|flags| flags.starts_with(['i', 'x', 'm', 's']));
                    let length = group_prefix(rest);
                    this.operator(&format!("({}", &rest[..length]));
                    this.depth += 1;
                    rest = &rest[length..];
                }
                ')' | '|' | '.' | '^' | '$' => {
                    this.operator(&c.to_string());
                    has_needle &= c != '|' || this.depth > 0;
                    this.depth = this.depth.saturating_sub(usize::from(c == ')'));
                }
                _ => this.literal(c, c == '}' || c == ']'),
            }
        }
        this.end_run();
        if !has_needle {
            this.needle.clear();
        }
        this
    }

    fn literal(&mut self, c: char, escaped: bool) {
        if escaped && c.is_ascii() {
            self.text += &format!("\\x{:02x}", u32::from(c));
        } else {
            self.text.push(c);
        }
        if self.depth == 0 {
            self.run.push(c);
        }
    }

    fn operator(&mut self, text: &str) {
        self.end_run();
        self.is_plain = false;
        self.text += text;
    }

    fn repeat(&mut self, text: &str) {
        self.run.pop();
        self.operator(text);
    }

    fn end_run(&mut self) {
        let run = std::mem::take(&mut self.run);
        if run.len() > self.needle.len() {
            self.needle = run;
        }
    }

    fn escape<'a>(&mut self, rest: &'a str) -> &'a str {
        let Some(c) = rest.chars().next() else {
            self.operator("\\");
            return rest;
        };
        let length = match c {
            'x' => 3,
            'u' => 5,
            'U' => 9,
            '0'..='9' => rest.bytes().take_while(u8::is_ascii_digit).count(),
            _ => c.len_utf8(),
        };
        let (escape, rest) = rest.split_at_checked(length).unwrap_or((rest, ""));
        let octal = u8::from_str_radix(escape, 8).ok().filter(|_| c == '0' || length == 3);
        match (c, octal) {
            (_, Some(byte)) => self.literal(byte.into(), true),
            ('Z', _) => self.operator("\\z"),
            _ if c.is_ascii_alphanumeric() => self.operator(&format!("\\{escape}")),
            _ => self.literal(c, true),
        }
        rest
    }

    /// In Python a brace that starts no count is a character, as in `%{name}`.
    fn brace<'a>(&mut self, rest: &'a str) -> &'a str {
        let is_count = |(count, _): &(&str, &str)| {
            !count.is_empty() && count.splitn(2, ',').all(|n| n.bytes().all(|b| b.is_ascii_digit()))
        };
        let Some((count, rest)) = rest.split_once('}').filter(is_count) else {
            self.literal('{', true);
            return rest;
        };
        self.repeat(&format!("{{{}{count}}}", if count.starts_with(',') { "0" } else { "" }));
        rest
    }

    /// Python's classes do not nest and have no set operators.
    fn class<'a>(&mut self, rest: &'a str) -> &'a str {
        let negated = rest.starts_with('^');
        let mut text = String::from(if negated { "[^" } else { "[" });
        let mut chars = rest[usize::from(negated)..].chars();
        let (mut is_first, mut may_start_range, mut in_range) = (true, false, false);
        while let Some(c) = chars.next() {
            if c == ']' && !is_first {
                text.push(']');
                break;
            }
            is_first = false;
            if c == '-' && may_start_range && !chars.as_str().starts_with(']') {
                text.push('-');
                (may_start_range, in_range) = (false, true);
                continue;
            }
            may_start_range = !std::mem::take(&mut in_range);
            let escaped = if c == '\\' { chars.next() } else { None };
            match escaped.unwrap_or(c) {
                'b' if escaped.is_some() => text += "\\x08",
                c if escaped.is_some() && c.is_ascii_alphanumeric() => text.extend(['\\', c]),
                c if c.is_ascii_punctuation() => text += &format!("\\x{:02x}", u32::from(c)),
                c => text.push(c),
            }
        }
        self.operator(&text);
        chars.as_str()
    }
}

/// The length of the `?…` that says what kind of group this is.
fn group_prefix(rest: &str) -> usize {
    if !rest.starts_with('?') {
        return 0;
    }
    let end = rest.find([':', '=', '!', '>', ')']).unwrap_or(rest.len() - 1);
    if rest[end..].starts_with(')') { end } else { rest.ceil_char_boundary(end + 1) }
}

impl<'de> serde::Deserialize<'de> for &'static Pattern {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        BString::deserialize(deserializer).map(|source| Pattern::intern(&source))
    }
}
