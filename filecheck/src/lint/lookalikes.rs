//! Lines that were meant as directives and are none. Prose that mentions a prefix is left alone.

use super::Readers;
use crate::options::is_word_byte;
use bstr::ByteSlice;
use litkit_tool::lint::{Finding, comment_sign, comment_start, is_prose, lines, typos};

const SUFFIXES: [&str; 6] = ["NEXT", "SAME", "NOT", "DAG", "LABEL", "EMPTY"];
/// Words that people put before a remark, or before a directive to turn it off.
const REMARKS: [&str; 22] = [
    "NOTE",
    "NOTES",
    "TODO",
    "FIXME",
    "XXX",
    "BUG",
    "NB",
    "WARNING",
    "HACK",
    "COM",
    "RUN",
    "RUNX",
    "DISABLED",
    "DISABLE",
    "XFAIL",
    "REQUIRES",
    "UNSUPPORTED",
    "DEFINE",
    "REDEFINE",
    "LINT",
    "SPDX",
    "ARGS",
];

/// What a word that opens a comment may have been meant as.
enum Reading<'a> {
    /// A directive's name, so that what follows it is wrong.
    Right,
    /// This directive, but for its case or its dash.
    Variant(String),
    /// Whether it can be no other.
    Misspelt(String, bool),
    UnknownSuffix,
    /// A directive with a prefix that no call has, and whether it cannot be anything else.
    Foreign(&'a str, bool),
}

#[derive(PartialEq)]
enum Ending {
    Colon,
    SpacedColon,
    None,
}

struct Lint<'a> {
    text: &'a [u8],
    readers: &'a Readers<'a>,
    /// The longest first.
    prefixes: Vec<&'a str>,
    reported: Vec<&'a str>,
}

pub(super) fn check(text: &[u8], readers: &Readers, real: &[usize], findings: &mut Vec<Finding>) {
    let all = readers.calls.iter().flat_map(|call| call.checking_prefixes());
    let mut prefixes: Vec<_> = all.filter_map(|prefix| prefix.to_str().ok()).collect();
    prefixes.sort_by_key(|&prefix| (std::cmp::Reverse(prefix.len()), prefix));
    prefixes.dedup();
    let first = real.first().map(|&offset| comment_sign(text, offset));
    let sign = first.or(readers.comment_sign).unwrap_or_default();
    let mut lint = Lint { text, readers, prefixes, reported: Vec::new() };
    let (mut real, mut follows_check) = (real, false);
    for (offset, line) in lines(text) {
        let end = offset + line.len();
        let own = real.iter().take_while(|&&start| start < end).count();
        real = &real[own..];
        if own == 0 {
            let start = comment_start(line, sign);
            let precedes_check =
                || real.first().is_some_and(|&at| text[end..at].find_iter("\n").nth(1).is_none());
            let finding = match start {
                Some(start) => {
                    lint.line(offset + start..end, &|| follows_check || precedes_check())
                }
                None => None,
            };
            let finding =
                finding.or_else(|| lint.line(offset + after_code(line, sign)?..end, &|| false));
            findings.extend(finding);
        }
        follows_check = own > 0;
    }
}

/// Where the first word of a comment that follows code is, if a colon comes after it.
fn after_code(line: &[u8], sign: &[u8]) -> Option<usize> {
    let sign = sign.trim_ascii();
    let at = line.rfind_byte(b':').and_then(|colon| line[..colon].find(sign))?;
    let is_apart = !sign.is_empty() && line[..at].last()?.is_ascii_whitespace();
    let is_code = line[..at].iter().any(u8::is_ascii_alphanumeric);
    comment_start(&line[at..], sign).filter(|_| is_apart && is_code).map(|start| at + start)
}

fn is_suffix(word: &str) -> bool {
    let is_count = |digits: &str| digits.parse::<u32>().is_ok_and(|count| count > 0);
    SUFFIXES.contains(&word) || word.strip_prefix("COUNT-").is_some_and(is_count)
}

/// Splits `PREFIX-SUFFIX` before the dash.
fn split_suffix(word: &str) -> (&str, &str) {
    let at = word.match_indices('-').map(|(at, _)| at).find(|&at| is_suffix(&word[at + 1..]));
    word.split_at(at.unwrap_or(word.len()))
}

impl<'a> Lint<'a> {
    fn read(&self, word: &'a str) -> Option<Reading<'a>> {
        let (stem, suffix) = split_suffix(word);
        if self.prefixes.contains(&stem) || self.prefixes.contains(&word) {
            return Some(Reading::Right);
        }
        let is_comment =
            |call: &crate::Options| call.commenting_prefixes().contains(&stem.as_bytes());
        if word.split(['-', '_']).any(|part| REMARKS.contains(&part))
            || self.readers.calls.iter().any(is_comment)
        {
            return None;
        }
        let is_upper = !stem.bytes().any(|byte| byte.is_ascii_lowercase());
        let mut extends = stem.starts_with("CHECK");
        for &prefix in self.prefixes.iter().filter(|prefix| prefix.len() <= word.len()) {
            let (head, tail) = word.split_at(prefix.len());
            if !head.replace('_', "-").eq_ignore_ascii_case(&prefix.replace('_', "-")) {
                continue;
            }
            let rest = tail.trim_start_matches(['-', '_']).to_ascii_uppercase().replace('_', "-");
            let count =
                rest.strip_prefix("COUNT").map(|n| format!("COUNT-{}", n.trim_start_matches('-')));
            match count.clone().unwrap_or(rest.clone()) {
                rest if rest.is_empty() => return Some(Reading::Variant(prefix.into())),
                rest if is_suffix(&rest) => {
                    return Some(Reading::Variant(format!("{prefix}-{rest}")));
                }
                _ if head != prefix || !tail.starts_with(['-', '_']) => continue,
                _ => extends = true,
            }
            let (name, number) = rest.rsplit_once('-').unwrap_or((&rest, ""));
            if is_suffix(&format!("COUNT-{number}")) && typos(name, "COUNT") == 1 {
                return Some(Reading::Misspelt(format!("{prefix}-COUNT-{number}"), true));
            } else if count.is_some() || SUFFIXES.contains(&name) && is_suffix(number) {
                return Some(Reading::UnknownSuffix);
            }
            let near: Vec<_> =
                SUFFIXES.iter().filter(|s| typos(&rest, s) <= s.len() / 5 + 1).collect();
            let is_prefix = || self.text.contains_str(format!("{word}-"));
            if let Some(meant) = near.first().filter(|_| suffix.is_empty() && !is_prefix()) {
                // `CHECK-NO` and `CHECK-NOT2` are as likely prefixes of their own.
                let is_sure = near.len() == 1 && rest != "NO" && typos(&rest, meant) == 1;
                let is_sure = is_sure && !rest.ends_with(|c: char| c.is_ascii_digit());
                return Some(Reading::Misspelt(format!("{prefix}-{meant}"), is_sure));
            }
        }
        let is_near = |prefix: &&&str| prefix.len() > 3 && is_upper && typos(stem, prefix) == 1;
        let has_digit = |word: &str| word.contains(|c: char| c.is_ascii_digit());
        if let Some(&prefix) = self.prefixes.iter().find(is_near).filter(|_| !has_digit(stem)) {
            let is_sure = prefix == "CHECK" && !stem.contains(prefix);
            if is_sure || !suffix.is_empty() || extends {
                return Some(Reading::Misspelt(format!("{prefix}{suffix}"), is_sure));
            }
        }
        let is_sure = extends || !suffix.is_empty() && stem != "DO";
        // `PR1234:` names a bug report.
        let is_number = stem.bytes().filter(u8::is_ascii_digit).count() > 3;
        (is_sure || is_upper && stem.len() > 1 && !is_number)
            .then_some(Reading::Foreign(stem, is_sure))
    }

    fn line(
        &mut self,
        range: std::ops::Range<usize>,
        is_among_checks: &dyn Fn() -> bool,
    ) -> Option<Finding> {
        let (start, line) = (range.start, &self.text[range]);
        let word_at = |at: usize| {
            let length = line[at..].iter().take_while(|&&byte| is_word_byte(byte)).count();
            line[at..at + length].to_str().unwrap_or_default()
        };
        let blanks_at =
            |at: usize| line[at..].iter().take_while(|byte| b" \t".contains(byte)).count();
        let word = word_at(0);
        let mut end = word.len();
        // `CHECK NEXT:` and `CHECK - NEXT:`
        let gap = line[end..].iter().take_while(|byte| b" \t-".contains(byte)).count();
        let second = word_at(end + gap);
        let is_split =
            gap > 0 && is_suffix(second) && line[end + gap + second.len()..].starts_with(b":");
        end += if is_split { gap + second.len() } else { 0 };
        let close = line[end..].strip_prefix(b"{").and_then(|rest| rest.find_byte(b'}'));
        let modifier =
            close.filter(|&n| typos(&line[end + 1..][..n].to_str_lossy(), "LITERAL") <= 2);
        end += modifier.map_or(0, |length| length + 2);
        let (ending, after) = match line.get(end + blanks_at(end)) {
            Some(b':') if blanks_at(end) == 0 => (Ending::Colon, end + 1),
            Some(b':') => (Ending::SpacedColon, end + blanks_at(end) + 1),
            Some(b';') => (Ending::None, end + blanks_at(end) + 1),
            _ if end == line.len() || blanks_at(end) > 0 => (Ending::None, end),
            _ => return None,
        };
        // Most comments start with a plain word that is no prefix.
        let is_prefix = |prefix: &&str| word.starts_with(prefix);
        if ending == Ending::None
            && !word.contains(['-', '_'])
            && !self.prefixes.iter().any(is_prefix)
        {
            return None;
        }
        let (written, rest) = (line[..end].as_bstr(), &line[after..]);
        // The key beside the colon's.
        let slip = word.strip_suffix('L').filter(|stem| {
            ending == Ending::None
                && !is_prose(rest)
                && self.prefixes.contains(&split_suffix(stem).0)
        });
        if let Some(meant) = slip.filter(|_| !rest.is_empty() && !self.prefixes.contains(&word)) {
            let cause = format!("'{word}' has no colon, so this line checks nothing");
            let finding =
                Finding::new("directive", start, cause, format!("did you mean '{meant}:'?"));
            return Some(finding.with_fix(Some((start..start + end, format!("{meant}:")))));
        }
        let reading = match self.read(word)? {
            Reading::Right if is_split => Reading::Variant(format!("{word}-{second}")),
            Reading::Variant(prefix) if is_split => Reading::Variant(format!("{prefix}-{second}")),
            reading => reading,
        };
        let name = match &reading {
            Reading::Variant(name) | Reading::Misspelt(name, _) => name,
            _ => word,
        };
        let has_suffix = !split_suffix(name).1.is_empty();
        let has_pattern = rest.contains_str("{{") || rest.contains_str("[[");
        let is_blank = rest.trim_ascii().is_empty();
        let is_meant = match (&reading, &ending) {
            _ if is_blank && !name.ends_with("-EMPTY") => false,
            (Reading::Foreign(_, true) | Reading::UnknownSuffix, Ending::Colon) => true,
            (Reading::Foreign(..), Ending::Colon) => {
                has_pattern || !is_prose(rest) && is_among_checks()
            }
            (Reading::Foreign(..) | Reading::UnknownSuffix, _) => false,
            (Reading::Variant(_), Ending::Colon) if !has_suffix => {
                !is_prose(rest) && (name.starts_with("CHECK") || has_pattern || is_among_checks())
            }
            (_, Ending::Colon) => true,
            (Reading::Right, Ending::SpacedColon) => true,
            (_, Ending::SpacedColon) => has_suffix || !is_prose(rest),
            (Reading::Right, _) if has_suffix => !opens_sentence(rest),
            (Reading::Right, _) if word.starts_with("CHECK") => {
                !is_prose(rest) || is_among_checks() && !opens_sentence(rest)
            }
            (Reading::Right, _) => has_pattern || !is_prose(rest) && is_among_checks(),
            _ => has_suffix && !is_prose(rest) && word.starts_with(char::is_uppercase),
        };
        let stem = split_suffix(word).0;
        let is_own =
            matches!(reading, Reading::Right | Reading::Variant(_) | Reading::UnknownSuffix);
        let is_sure = is_own || matches!(reading, Reading::Misspelt(_, true));
        if !is_meant || !is_sure && (self.readers.is_read_elsewhere)(stem) {
            return None;
        }
        let right = format!("{name}{}:", if modifier.is_some() { "{LITERAL}" } else { "" });
        let problem = match (&reading, &ending) {
            (Reading::Foreign(prefix, _), _) => return self.foreign(prefix, start),
            (Reading::UnknownSuffix, _) => "has no suffix that FileCheck knows",
            (Reading::Right, Ending::SpacedColon) => "has a space before its colon",
            (Reading::Right, Ending::None) => "has no colon",
            (Reading::Right, _) if right.as_bytes() == &line[..after] => return None,
            _ => "is not a directive",
        };
        let cause = format!("'{written}' {problem}, so this line checks nothing");
        let help = match reading {
            Reading::UnknownSuffix => {
                format!("the suffixes are -{} and -COUNT-n", SUFFIXES.join(", -"))
            }
            _ => format!("did you mean '{right}'?"),
        };
        // Without a colon or a suffix, the line may yet be a remark.
        let is_fixable = is_sure && !matches!(reading, Reading::UnknownSuffix);
        let is_fixable = is_fixable && (ending != Ending::None || has_suffix || !is_prose(rest));
        let fix = is_fixable.then(|| (start..start + after, right));
        Some(Finding::new("directive", start, cause, help).with_fix(fix))
    }

    /// One finding stands for all the lines with the prefix.
    fn foreign(&mut self, prefix: &'a str, offset: usize) -> Option<Finding> {
        if self.readers.is_shared || self.reported.contains(&prefix) {
            return None;
        }
        self.reported.push(prefix);
        if self.readers.calls.is_empty() {
            let cause =
                format!("no RUN line gives this file to FileCheck, so '{prefix}' checks nothing");
            let flag =
                if prefix == "CHECK" { String::new() } else { format!(" --check-prefix={prefix}") };
            let help = format!("end a RUN line with '| FileCheck %s{flag}', or remove the checks");
            return Some(Finding::new("no-filecheck", offset, cause, help));
        }
        let cause =
            format!("no RUN line enables the prefix '{prefix}', so its lines check nothing");
        let nearest = self.prefixes.iter().min_by_key(|known| typos(prefix, known));
        let mut help =
            format!("add {prefix} to a RUN line's --check-prefixes, or remove the lines");
        if let Some(known) = nearest.filter(|known| typos(prefix, known) <= 2.min(prefix.len() / 2))
        {
            help = format!("did you mean '{known}'? If not, {help}");
        } else if prefix.rsplit_once('-').is_some_and(|(head, _)| self.prefixes.contains(&head)) {
            help += &format!("; FileCheck's suffixes are -{} and -COUNT-n", SUFFIXES.join(", -"));
        }
        Some(Finding::new("unknown-prefix", offset, cause, help))
    }
}

/// Whether the word before this text is the subject or the verb of a sentence.
fn opens_sentence(text: &[u8]) -> bool {
    let words = || text.fields_with(char::is_whitespace);
    let first = words().next().unwrap_or_default();
    let is_plain = |word: &[u8]| word.iter().all(|b| b.is_ascii_alphabetic() || b"-'.".contains(b));
    let goes_on = first.ends_with(b"s") && is_plain(first)
        || ["and", "or", "to", "line"].iter().any(|word| first == word.as_bytes());
    match is_prose(text) {
        true => goes_on || is_prose(first) || text.trim_ascii_end().ends_with(b"."),
        false => goes_on && words().count() > 1 && words().all(is_plain),
    }
}
