//! `LINT-ALLOW: rule: reason` allows one finding on the next line.

use super::Sheet;
use bstr::ByteSlice;
use litkit_tool::lint::{Finding, lines};

pub(super) const KEYWORD: &str = "LINT-ALLOW:";

pub(super) fn apply(Sheet { text, findings, .. }: &mut Sheet) {
    findings.sort_by_key(|finding| finding.offset);
    findings.dedup_by(|a, b| (a.offset, &a.cause) == (b.offset, &b.cause));
    // Past `END.` the file may hold other tests, whose comments these are.
    let own_end = super::keywords::end(text);
    let mut waiting = Vec::new();
    let mut problems = Vec::new();
    for (offset, line) in lines(text).chain([(text.len() + 1, &b""[..])]) {
        let is_first_word = |&at: &usize| !line[..at].iter().any(u8::is_ascii_alphanumeric);
        if let Some(at) = line.find(KEYWORD).filter(is_first_word) {
            waiting.push((offset + at, line[at + KEYWORD.len()..].trim_ascii().to_str_lossy()));
            continue;
        }
        for (place, words) in waiting.drain(..) {
            let (rule, reason) = words.split_once([':', ' ', '\t']).unwrap_or((&words, ""));
            let is_here =
                |finding: &&Finding| (offset..=offset + line.len()).contains(&finding.offset);
            let found =
                findings.iter().position(|finding| finding.rule == rule && is_here(&finding));
            let (cause, help) = match found {
                None if place > own_end => continue,
                _ if !reason.contains(char::is_alphanumeric) => (
                    "this comment gives no reason".into(),
                    format!("write '{KEYWORD} RULE: REASON'"),
                ),
                Some(index) => {
                    findings.remove(index);
                    continue;
                }
                None => {
                    let other = findings
                        .iter()
                        .find(is_here)
                        .map(|f| format!("did you mean '{}'?", f.rule));
                    let cause = format!("the next line has no finding of the rule '{rule}'");
                    (cause, other.unwrap_or("remove this comment".into()))
                }
            };
            problems.push(Finding::new("allow", place, cause, help));
        }
    }
    findings.append(&mut problems);
    findings.sort_by_key(|finding| finding.offset);
}
