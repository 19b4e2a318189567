//! Reading the YAML documents of a file of remarks, in parallel.

use bstr::ByteSlice;
use rayon::prelude::*;
use regex::Regex;
use saphyr_parser::{Event, Parser};
use std::borrow::Cow;

/// What one thread reads at a time.
const PIECE: usize = 256 << 10;
/// YAML allows this line nowhere but at the end of a document.
const END: &str = "\n...\n";
/// Arguments as compilers write them, which are sure to be well-formed.
const PLAIN_ARGUMENTS: &str = r"(?x-u) ^ \nArgs: (?:
    \n\ \ -\ \w+:\ + (?:[\w$][\w$.]* | '(?:[\ -&(-~]|'')*')
    (?: \n\ {4}DebugLoc:\ +\{\ File:\ (?:[\w.]+ | '[\ -&(-~]*'),
        (?:\n\ )?\ +Line:\ \d+, (?:\n\ )?\ +Column:\ \d+\ \} )?
)+ \n\.\.\.\n";

/// Why a file is not one of remarks.
pub struct Damage {
    pub line: usize,
    pub cause: String,
}

/// The scalars of one remark, each under the keys that lead to it, joined by dots.
#[derive(Default)]
pub(crate) struct Document {
    pub kind: String,
    fields: Vec<(String, String)>,
}

impl Document {
    pub(crate) fn get(&self, key: &str) -> Option<&str> {
        self.fields.iter().find(|(other, _)| other == key).map(|(_, value)| value.as_str())
    }
}

/// What `digest` makes of each document. It may not see a list of arguments that has none of `wanted`.
pub(crate) fn read<T: Send>(
    yaml: &str,
    wanted: &[&str],
    digest: fn(&Document) -> Result<Option<T>, String>,
) -> Result<Vec<T>, Damage> {
    let piece_from = |start: usize| {
        let end = yaml.as_bytes().get(start + PIECE..).and_then(|rest| rest.find(END));
        start..end.map_or(yaml.len(), |at| start + PIECE + at + END.len())
    };
    let next = |last: &std::ops::Range<_>| (last.end < yaml.len()).then(|| piece_from(last.end));
    let pieces: Vec<_> = std::iter::successors(Some(piece_from(0)), next).collect();
    if let [_] = pieces[..] {
        return parse(yaml, digest);
    }
    let plain = Regex::new(PLAIN_ARGUMENTS).expect("a valid pattern");
    let results: Vec<_> = (pieces.into_par_iter())
        .map_with(plain, |plain, piece| {
            parse(&without_arguments(&yaml[piece.clone()], plain, wanted), digest).map_err(
                |damage| Damage {
                    line: damage.line + yaml[..piece.start].lines().count(),
                    ..damage
                },
            )
        })
        .collect();
    Ok(results.into_iter().collect::<Result<Vec<_>, _>>()?.into_iter().flatten().collect())
}

/// Most of a file is arguments that nobody needs. Blank lines keep the numbers of the others.
fn without_arguments(yaml: &str, plain: &Regex, wanted: &[&str]) -> String {
    let (mut kept, mut done) = (String::with_capacity(yaml.len()), 0);
    for start in yaml.as_bytes().find_iter("\nArgs:\n") {
        let Some(length) = plain.shortest_match(&yaml[start..]) else { continue };
        let arguments = &yaml[start..start + length - END.len()];
        if !wanted.iter().any(|key| arguments.contains(key)) {
            kept.push_str(&yaml[done..start]);
            kept.extend(arguments.matches('\n'));
            done = start + arguments.len();
        }
    }
    kept + &yaml[done..]
}

fn parse<T>(
    yaml: &str,
    digest: fn(&Document) -> Result<Option<T>, String>,
) -> Result<Vec<T>, Damage> {
    let (mut digests, mut document) = (Vec::new(), Document::default());
    // For each open collection: whether it is a mapping, and the key that awaits its value.
    let mut path: Vec<(bool, Option<Cow<str>>)> = Vec::new();
    let mut start = 1;
    for event in Parser::new_from_str(yaml) {
        let (event, span) = event
            .map_err(|error| Damage { line: error.marker().line(), cause: error.info().into() })?;
        let mut is_value_complete = false;
        match event {
            Event::MappingStart(_, tag, ..) => {
                if path.is_empty() {
                    (start, document.kind) =
                        (span.start.line(), tag.map_or(String::new(), |tag| tag.suffix.clone()));
                }
                path.push((true, None));
            }
            Event::SequenceStart(..) | Event::Scalar(..) if path.is_empty() => {
                let cause = "document root is not of mapping type".into();
                return Err(Damage { line: span.start.line(), cause });
            }
            Event::SequenceStart(..) => path.push((false, None)),
            Event::MappingEnd | Event::SequenceEnd => is_value_complete = path.pop().is_some(),
            Event::Scalar(text, ..) => match path.last_mut() {
                Some((true, key @ None)) => *key = Some(text),
                _ => {
                    let keys: Vec<_> = path.iter().filter_map(|(_, key)| key.as_deref()).collect();
                    document.fields.push((keys.join("."), text.into()));
                    is_value_complete = true;
                }
            },
            Event::DocumentEnd => {
                let digest = digest(&std::mem::take(&mut document));
                digests.extend(digest.map_err(|cause| Damage { line: start, cause })?);
            }
            _ => {}
        }
        if let Some((_, key)) = path.last_mut().filter(|_| is_value_complete) {
            *key = None;
        }
    }
    Ok(digests)
}
