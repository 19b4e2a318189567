//! A failure in a few lines, and the failure that an `XFAIL` test expects.

use crate::outcome::{FAIL, Outcome, XFAIL};
use crate::pattern::Pattern;
use crate::script::directives::{Keywords, Kind};
use crate::shell::Blame;
use bstr::{BString, ByteSlice, ByteVec};

pub(crate) const EXPECTATION: &str = "XFAIL-WITH:";

/// `place` is the RUN line's file and line.
pub(crate) fn brief(blame: &Blame, place: &str) -> BString {
    let Blame { headline, command, output, rerun, .. } = blame;
    let mut text = BString::from(format!("{place}: RUN: {headline}\n$ "));
    text.push_str([command, &b"\n"[..], output, b"To reproduce:\n  ", rerun].concat());
    text
}

/// Each `XFAIL-WITH:` with its line.
pub(crate) fn expectations(source: &[u8]) -> Vec<(u32, BString)> {
    let names = [EXPECTATION, "END."].map(|name| (name.to_owned(), Kind::Custom));
    let keywords = Keywords::new(names.into());
    let lines =
        keywords.scan(source).take_while(|l| l.keyword == 0 || !l.text.trim_ascii().is_empty());
    lines.filter(|l| l.keyword == 0).map(|l| (l.number, l.text.trim_ascii().into())).collect()
}

/// Text in which `{{…}}` is a regular expression, and any run of blanks is like another.
pub(crate) fn pattern(text: &[u8]) -> Result<&'static Pattern, String> {
    let literal = |text: &str| {
        let is_blank = |byte: &u8| b" \t".contains(byte);
        let runs = text.as_bytes().chunk_by(|a, b| is_blank(a) == is_blank(b));
        let piece = |run: &[u8]| {
            if is_blank(&run[0]) { "[ \\t]+".into() } else { regex::escape(&run.to_str_lossy()) }
        };
        runs.map(piece).collect::<String>()
    };
    let (text, mut regex) = (text.to_str_lossy(), String::new());
    let mut rest = &text[..];
    while let Some((before, after)) = rest.split_once("{{") {
        let inner;
        (inner, rest) = after.split_once("}}").ok_or("this '{{' is never closed")?;
        regex += &format!("{}(?:{inner})", literal(before));
    }
    match regex + &literal(rest) {
        regex if regex.is_empty() => Err("it names no text".into()),
        regex => Pattern::checked(&regex),
    }
}

/// A failure is the expected one if its report has the text of every `XFAIL-WITH:`.
pub(crate) fn expect(mut outcome: Outcome, expectations: &[(u32, BString)]) -> Outcome {
    let evidence = outcome.evidence.as_ref().unwrap_or(&outcome.output);
    let complaint = |(line, text): &(u32, BString)| {
        let holds =
            |pattern: &Pattern| evidence.lines().any(|line| pattern.is_match(line) == Ok(true));
        let problem = match pattern(text) {
            Ok(pattern) if holds(pattern) => return None,
            Ok(_) => format!("The test is expected to fail with '{text}', but it failed otherwise"),
            Err(why) => format!("The expected failure cannot be read: {why}"),
        };
        Some(format!("{problem} ({EXPECTATION} at line {line}).\n"))
    };
    let complaints: String = expectations.iter().filter_map(complaint).collect();
    outcome.code = if complaints.is_empty() { XFAIL } else { FAIL };
    outcome.output.insert_str(0, complaints);
    outcome.is_beyond_repair = true;
    outcome
}
