//! The sentences that both the messages and the dump say about an event.

use crate::checks::CheckFile;
use crate::number::Problem;
use crate::outcome::{Event, Verdict};
use bstr::{BString, ByteVec};
use std::ops::Range;

/// Each variable or expression that has no value, with its offset in the directive's text.
pub(super) fn problems<'e>(
    checks: &'e CheckFile,
    event: &'e Event,
) -> impl Iterator<Item = (usize, BString)> {
    let problems = match &event.verdict {
        Verdict::Invalid { problems, .. } => &problems[..],
        _ => &[],
    };
    problems.iter().map(|problem| match problem {
        Problem::Undefined(name) => {
            (name.start(), message!("undefined variable: ", checks.spanned(event.directive, *name)))
        }
        Problem::Overflow(span) => (
            span.start(),
            "unable to substitute variable or numeric expression: overflow error".into(),
        ),
    })
}

/// The values that went into the search and came out of it, each with its range of the input.
pub(super) fn variables<'e>(
    checks: &'e CheckFile,
    event: &'e Event,
) -> impl Iterator<Item = (Range<usize>, BString)> {
    let name = |span| checks.spanned(event.directive, span);
    let used = event.substitutions.iter().map(move |used| {
        let is_plain = used.value.iter().all(|&byte| is_printable(byte) && byte != b'"');
        let value = match is_plain {
            true => message!("\"", used.value, "\""),
            false => message!("\"", escaped(&used.value), "\" (escaped value)"),
        };
        let note = message!("with \"", escaped(name(used.name)), "\" equal to ", value);
        (event.range.start..event.range.start, note)
    });
    let captured = event.captures.iter().map(move |capture| {
        (capture.range.clone(), message!("captured var \"", name(capture.name), "\""))
    });
    used.chain(captured)
}

fn is_printable(byte: u8) -> bool {
    matches!(byte, b' '..=b'~')
}

fn escaped(text: &[u8]) -> Vec<u8> {
    let mut escaped = Vec::with_capacity(text.len());
    for &byte in text {
        match byte {
            b'\\' | b'"' => escaped.extend([b'\\', byte]),
            b'\t' => escaped.push_str("\\t"),
            b'\n' => escaped.push_str("\\n"),
            _ if is_printable(byte) => escaped.push(byte),
            _ => escaped.push_str(format!("\\{byte:03o}")),
        }
    }
    escaped
}
