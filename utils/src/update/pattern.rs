//! A check that is being made: text from the output, with variables and expressions in it.

use bstr::{BString, ByteVec};
use filecheck::{Kind, Options};
use rustc_hash::FxHashSet;

/// lit reads these anywhere in a line, so a check must never spell one out.
const KEYWORDS: [&str; 9] = [
    "RUN",
    "XFAIL",
    "REQUIRES",
    "UNSUPPORTED",
    "ALLOW_RETRIES",
    "DEFINE",
    "XFAIL-WITH",
    "LINT-ALLOW",
    "UTC_ARGS",
];
/// FileCheck can refer back to no more groups of one pattern.
const MAX_GROUPS: usize = 9;

#[derive(Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) enum Token {
    Text(BString),
    Regex(&'static str),
    /// Its first place defines it, with this expression.
    Variable(String, &'static str),
}

#[derive(Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct Check {
    pub kind: Kind,
    pub tokens: Vec<Token>,
}

impl Check {
    /// Each with whether its value outlasts the function, as those of numbered things do.
    pub(super) fn variables(&self) -> impl Iterator<Item = (&String, bool)> {
        self.tokens.iter().filter_map(|token| match token {
            Token::Variable(name, regex) => Some((name, regex.ends_with("[0-9]+"))),
            _ => None,
        })
    }
}

pub(super) fn push_text(tokens: &mut Vec<Token>, text: &[u8]) {
    match tokens.last_mut() {
        Some(Token::Text(last)) => last.push_str(text),
        _ if text.is_empty() => {}
        _ => tokens.push(Token::Text(text.into())),
    }
}

/// A line with single spaces between its words and, if it is indented at all, two in front.
pub(super) fn tidy(line: &[u8], options: &Options) -> Vec<u8> {
    if options.strict_whitespace {
        return line.to_vec();
    }
    let words = line.split(|byte| b" \t".contains(byte)).filter(|word| !word.is_empty());
    let is_indented = line.starts_with(b" ") || line.starts_with(b"\t");
    [if is_indented { &b"  "[..] } else { b"" }, &bstr::join(" ", words)].concat()
}

/// Whether `WORD:` would be a keyword, or a directive with one of the prefixes.
pub(super) fn is_reserved(word: &[u8], prefixes: &[BString]) -> bool {
    let has_prefix = |prefix: &BString| {
        word.strip_prefix(&prefix[..]).is_some_and(|rest| matches!(rest, [] | [b'-' | b'_', ..]))
    };
    KEYWORDS.iter().any(|keyword| word.ends_with(keyword.as_bytes()))
        || prefixes.iter().any(has_prefix)
}

/// Spells tokens out. `defined` has the variables that have a value, and gains the new ones.
pub(super) fn render(
    tokens: &[Token],
    defined: &mut FxHashSet<String>,
    prefixes: &[BString],
) -> BString {
    let (mut text, mut groups, mut own) = (BString::default(), 0, Vec::new());
    for (index, token) in tokens.iter().enumerate() {
        match token {
            Token::Text(literal) => escape(literal, tokens.get(index + 1), prefixes, &mut text),
            Token::Variable(name, regex) if defined.insert(name.clone()) => {
                groups += 1;
                own.push((name, groups));
                text.push_str(format!("[[{name}:{regex}]]"));
            }
            Token::Variable(name, _)
                if !own.iter().any(|&(own, group)| own == name && group > MAX_GROUPS) =>
            {
                text.push_str(format!("[[{name}]]"));
            }
            Token::Variable(_, regex) | Token::Regex(regex) => {
                groups += usize::from(
                    tokens.iter().any(|t| matches!(t, Token::Text(text) if text.contains(&b'|'))),
                );
                text.push_str(format!("{{{{{regex}}}}}"));
            }
        }
    }
    text
}

fn escape(literal: &[u8], next: Option<&Token>, prefixes: &[BString], out: &mut BString) {
    let mut at = 0;
    while at < literal.len() {
        let (before, rest) = literal.split_at(at);
        let word = || {
            let is_word = |byte: &&u8| byte.is_ascii_alphanumeric() || b"-_".contains(byte);
            &before[at - before.iter().rev().take_while(is_word).count()..]
        };
        let (length, regex) = match rest {
            [b'[', b'[', ..] => (2, "\\[\\["),
            [b'{', b'{', ..] => (2, "[{][{]"),
            [b':', ..] if is_reserved(word(), prefixes) => (1, ":"),
            [b'.'] if before.ends_with(b"END") => (1, "\\."),
            // In C, the comment would go on in the next line.
            [b'\\'] if next.is_none() => (1, "[\\]"),
            [b'\r' | 0, ..] => (1, "."),
            _ => (0, ""),
        };
        if length == 0 {
            out.push(literal[at]);
        } else {
            open_braces(out);
            out.push_str(format!("{{{{{regex}}}}}"));
        }
        at += length.max(1);
    }
    if let Some(Token::Regex(_)) = next {
        open_braces(out);
    }
}

/// A brace in front of `{{` would be taken as its first.
fn open_braces(out: &mut BString) {
    if out.pop_if(|last| *last == b'{').is_some() {
        out.push_str("{{[{]}}");
    }
}

/// A whole line of a check file, but for its comment sign. The patterns of a block line up.
pub(super) fn directive(prefix: &[u8], kind: Kind, pattern: &[u8], options: &Options) -> BString {
    let name = format!("{}:", kind.suffix());
    let gap = match kind {
        _ if pattern.is_empty() || options.strict_whitespace && options.match_full_lines => 0,
        Kind::Same => 1,
        _ => 8 - name.len(),
    };
    [prefix, name.as_bytes(), " ".repeat(gap).as_bytes(), pattern].concat().into()
}

/// Turns lines into a chain of checks. `None` is a line that goes unchecked.
pub(super) fn chain(
    lines: impl IntoIterator<Item = Option<Vec<Token>>>,
    mut is_tight: bool,
) -> Vec<Check> {
    let mut checks = Vec::new();
    for line in lines {
        match line {
            Some(tokens) if tokens.is_empty() && is_tight => {
                checks.push(Check { kind: Kind::Empty, tokens })
            }
            Some(tokens) if !tokens.is_empty() => {
                checks.push(Check {
                    kind: if is_tight { Kind::Next } else { Kind::Plain { count: 1 } },
                    tokens,
                });
                is_tight = true;
            }
            _ => is_tight = false,
        }
    }
    checks
}
