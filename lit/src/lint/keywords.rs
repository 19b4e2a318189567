//! Lines that were meant as one of lit's keywords and are none.

use crate::config::Config;
use crate::expression::{self, Features};
use crate::failure::{self, EXPECTATION};
use bstr::ByteSlice;
use litkit_tool::lint::{Finding, comment_start, is_prose, lines, typos};

const KEYWORDS: [&str; 8] = [
    "RUN",
    "XFAIL",
    "REQUIRES",
    "UNSUPPORTED",
    "ALLOW_RETRIES",
    "DEFINE",
    "REDEFINE",
    "XFAIL-WITH",
];

/// Where lit stops reading.
pub(super) fn end(source: &[u8]) -> usize {
    let ends_line = |at: &usize| {
        source[at + 4..].lines().next().is_none_or(|rest| rest.trim_ascii().is_empty())
    };
    source.find_iter("END.").find(ends_line).unwrap_or(source.len())
}

pub(super) fn check(source: &[u8], sign: Option<&[u8]>, config: &Config) -> Vec<Finding> {
    let source = &source[..end(source)];
    let mut findings = Vec::new();
    for (offset, line) in lines(source) {
        if let Some(start) = comment_start(line, sign.unwrap_or_default()) {
            findings.extend(lookalike(&line[start..], config).map(|f| f.shifted(offset + start)));
        }
    }
    if let Some(first) = source.find(EXPECTATION) {
        let mut add = |line: u32, cause, help| {
            findings.push(Finding::new(
                "keyword",
                super::place(source, line as usize, b""),
                cause,
                help,
            ));
        };
        for (line, text) in failure::expectations(source) {
            if let Err(why) = failure::pattern(&text) {
                add(
                    line,
                    format!("this failure can never be seen: {why}"),
                    "write a part of the failure's report",
                );
            }
        }
        if !source.contains_str("XFAIL:") {
            let cause = format!("{EXPECTATION} does nothing in a test without XFAIL:");
            findings.push(Finding::new(
                "keyword",
                first,
                cause,
                "add 'XFAIL: *', or remove the line",
            ));
        }
    }
    findings
}

fn lookalike(line: &[u8], config: &Config) -> Option<Finding> {
    let is_word = |byte: &&u8| byte.is_ascii_alphanumeric() || b"-_".contains(byte);
    let (word, after) = line.split_at(line.iter().take_while(is_word).count());
    // Few words start with the first or the second letter of a keyword, in their first two.
    let starts_alike = |keyword: &&str| {
        let front = &keyword.as_bytes()[..2];
        keyword.len().abs_diff(word.len()) <= 2
            && word.iter().take(2).any(|byte| front.contains(&byte.to_ascii_uppercase()))
    };
    let mut candidates = KEYWORDS.into_iter().filter(starts_alike).peekable();
    let word = candidates.peek().and_then(|_| word.to_str().ok())?;
    let (slips, keyword) = candidates.map(|keyword| (typos(word, keyword), keyword)).min()?;
    let is_upper = !word.contains(char::is_lowercase);
    // `RUNX:` and `XUN:` are how people turn a line off.
    let is_turned_off =
        word.contains('X') && !keyword.contains('X') || word == format!("X{keyword}");
    if slips > keyword.len() / 8 + 1
        || is_turned_off
        || word.ends_with(keyword) && after.starts_with(b":")
    {
        return None;
    }
    let (has_colon, rest) = match after.trim_ascii_start() {
        [b':', rest @ ..] => (true, rest),
        [b';', rest @ ..] => (false, rest),
        _ if after.starts_with(b" ") || after.starts_with(b"\t") => (false, after),
        _ => return None,
    };
    let is_exact = word == keyword;
    let text = rest.trim_ascii().to_str_lossy();
    let is_condition = || {
        let is_valid =
            |part: &str| part.trim() == "*" || expression::evaluate(part, &Features::new()).is_ok();
        let is_known =
            || expression::operands(&text).any(|name| super::features::is_known(name, config));
        text.split(',').all(is_valid)
            && !text.ends_with('.')
            && (is_upper || text == "*" || is_known())
    };
    let is_meant = match keyword {
        _ if text.is_empty()
            || KEYWORDS.iter().any(|other| text.contains(&format!("{other}:"))) =>
        {
            false
        }
        _ if is_exact && has_colon => true,
        _ if !has_colon && (!is_upper || slips > 0) => false,
        "RUN" => {
            let is_command =
                ["%s", "%t", "%S", "| FileCheck"].iter().any(|sign| text.contains(sign));
            let is_plain =
                !is_prose(rest) && (slips == 0 || word == "RNU" || word == "URN" || word == "RUNN");
            is_command
                && !(is_prose(rest) && !has_colon && is_prose(text.split(' ').next()?.as_bytes()))
                || is_plain && (is_upper || word == "run" && text.contains(' '))
        }
        "ALLOW_RETRIES" => text.parse::<u32>().is_ok(),
        "DEFINE" | "REDEFINE" => text.starts_with("%{"),
        "XFAIL-WITH" => has_colon || !is_prose(rest),
        _ => is_condition(),
    };
    let problem = match has_colon {
        true if is_exact => "has a space before its colon",
        false if is_exact => "has no colon",
        _ => "is not a keyword",
    };
    let cause = format!("'{word}' {problem}, so lit ignores this line");
    let fix = (0..line.len() - rest.len(), format!("{keyword}:"));
    let finding = Finding::new("keyword", 0, cause, format!("did you mean '{keyword}:'?"));
    is_meant.then(|| finding.with_fix(Some(fix)))
}
