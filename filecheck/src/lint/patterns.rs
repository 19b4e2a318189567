//! Patterns that cannot mean what they say.

use crate::checks::Kind;
use crate::parse::block_length;
use crate::parse::inspect::Written;
use bstr::ByteSlice;
use litkit_tool::lint::Finding;
use std::ops::Range;

pub(super) fn check(text: &[u8], directive: &Written, prefix: &[u8], findings: &mut Vec<Finding>) {
    let name = || format!("{}{}", prefix.as_bstr(), directive.kind.suffix());
    if let Some((offset, message)) = &directive.error {
        let (rule, cause, help) = match &text[*offset..] {
            [b'{', b'{', ..] if message.contains_str("no end") => (
                "unclosed",
                "this '{{' is never closed".into(),
                "end the expression with '}}', or write {{[{][{]}} for the braces themselves",
            ),
            [b'[', b'[', ..] if message.contains_str("no ]]") => (
                "unclosed",
                "this '[[' is never closed".into(),
                "end the variable with ']]', or write {{\\[\\[}} for the brackets themselves",
            ),
            _ if message.starts_with(b"invalid regex") => (
                "bad-pattern",
                message.to_string(),
                "expressions are POSIX ones, without Perl's (?…) and *?",
            ),
            _ => ("bad-pattern", message.to_string(), "FileCheck refuses the whole file for this"),
        };
        findings.push(Finding::new(rule, *offset, cause, help));
    }
    for use_ in &directive.undefined {
        let variable = text[use_.clone()].as_bstr();
        let effect = if directive.kind == Kind::Not { "exclude" } else { "match" };
        let cause =
            format!("'{variable}' is undefined here, so this {} can {effect} nothing", name());
        let help =
            format!("define it on an earlier line with [[{variable}:…]], or with -D{variable}=…");
        findings.push(Finding::new("undefined-variable", use_.start, cause, help));
    }
    let Range { start: mut at, end } = directive.pattern.clone();
    if directive.is_literal || directive.kind != Kind::Not && !text[at..end].contains(&b'\\') {
        return;
    }
    while at < end {
        let length = block_length(&text[at..end]);
        if let Some(length) = length.filter(|_| text[at + 2] != b'#' || text[at] == b'{') {
            perl_escapes(text, at + 2..at + length - 2, findings);
        }
        // Any other directive would fail, and so give itself away.
        let mut bare = [".*", "[0-9]", "[a-z]", "[A-Z]", "\\d+", "\\w+", "\\s+"].into_iter();
        if let Some(bare) =
            bare.find(|bare| directive.kind == Kind::Not && text[at..end].starts_with_str(bare))
        {
            let cause = format!(
                "'{bare}' is plain text outside {{{{…}}}}, so this {} excludes nothing",
                name()
            );
            return findings.push(Finding::new(
                "bad-pattern",
                at,
                cause,
                "put the expression in {{…}}",
            ));
        }
        at += length.unwrap_or(1);
    }
}

/// What Perl means by an escape: in words, as an expression, and as part of a bracket.
fn meaning(letter: u8) -> Option<(&'static str, Option<&'static str>, Option<&'static str>)> {
    Some(match letter {
        b'd' => ("a digit", Some("[0-9]"), Some("0-9")),
        b'D' => ("anything but a digit", Some("[^0-9]"), None),
        b'w' => ("a word's character", Some("[[:alnum:]_]"), Some("[:alnum:]_")),
        b'W' => ("anything but a word's character", Some("[^[:alnum:]_]"), None),
        b's' => ("white space", Some("[[:space:]]"), Some("[:space:]")),
        b'S' => ("anything but white space", Some("[^[:space:]]"), None),
        b't' => ("a tab", Some("[[:blank:]]"), Some("[:blank:]")),
        b'n' | b'r' => ("a line's end; for that, write $ or use CHECK-NEXT", None, None),
        b'b' | b'B' => ("a word's edge; for that, write [[:<:]] or [[:>:]]", None, None),
        b'A' | b'z' | b'Z' => ("the start or the end; for those, write ^ or $", None, None),
        b'x' | b'p' | b'h' => ("a character or a class; write it out", None, None),
        _ => return None,
    })
}

fn perl_escapes(
    text: &[u8],
    Range { start: mut at, end }: Range<usize>,
    findings: &mut Vec<Finding>,
) {
    // Where the members of the open bracket start.
    let mut bracket = None;
    while at < end {
        let rest = &text[at..end];
        at += match (rest, bracket) {
            ([b'\\', letter, ..], _) if letter.is_ascii_alphabetic() => {
                findings.extend(meaning(*letter).map(|(words, alone, member)| {
                    let letter = char::from(*letter);
                    let is =
                        if bracket.is_some() { "a backslash or the letter" } else { "the letter" };
                    let cause =
                        format!("'\\{letter}' is {is} {letter} in a POSIX expression, not {words}");
                    let posix = if bracket.is_some() { member } else { alone };
                    let (cause, way) =
                        cause.split_once("; ").unwrap_or((&cause, "list the characters"));
                    let help = posix.map_or(way.into(), |posix| format!("write {posix}"));
                    Finding::new("perl-escape", at, cause.into(), help)
                        .with_fix(posix.map(|posix| (at..at + 2, posix.into())))
                }));
                2
            }
            ([b'\\', ..], None) | ([b'\\', b'\\', ..], _) => 2,
            ([b'[', after @ ..], None) => {
                bracket = Some(at + 1 + usize::from(after.starts_with(b"^")));
                1
            }
            ([b'[', b':', ..], Some(_)) => rest.find(":]").map_or(1, |close| close + 2),
            ([b']', ..], Some(first)) if at > first => {
                bracket = None;
                1
            }
            _ => 1,
        };
    }
}
