//! Keeps the names of variables when checks are written anew, so that one more instruction does
//! not rename all that follow it.

use crate::update::pattern::{Check, Token};
use bstr::ByteSlice;
use rustc_hash::{FxHashMap, FxHashSet};
use similar::{Algorithm, DiffOp};

/// A pattern without its spaces and its variables, and the names of those.
type Shape = (Vec<u8>, Vec<String>);

fn old_shape(mut pattern: &[u8]) -> Shape {
    let (mut text, mut names) = (Vec::new(), Vec::new());
    while let Some((&byte, rest)) = pattern.split_first() {
        let length = filecheck::block_length(pattern);
        match length.map(|length| &pattern[..length - 2]) {
            Some([b'[', b'[', inside @ ..]) => {
                names.push(inside.split_str(":").next().unwrap_or_default().to_str_lossy().into());
                text.push(0);
            }
            Some(_) => {}
            None => text.extend((!byte.is_ascii_whitespace()).then_some(byte)),
        }
        pattern = length.map_or(rest, |length| &pattern[length..]);
    }
    (text, names)
}

fn new_shape(check: &Check) -> Shape {
    let text = check.tokens.iter().flat_map(|token| match token {
        Token::Text(text) => &text[..],
        Token::Variable(..) => &[0],
        Token::Regex(_) => &[],
    });
    let names = check.variables().map(|(name, _)| name.clone()).collect();
    (text.copied().filter(|byte| !byte.is_ascii_whitespace()).collect(), names)
}

/// A function's checks, in which a value has the name that the old checks had for it.
pub(super) fn inherit(checks: &[Check], old: &[&[u8]]) -> Vec<Check> {
    let (old_texts, old_names): (Vec<_>, Vec<_>) =
        old.iter().map(|pattern| old_shape(pattern)).unzip();
    let (texts, names): (Vec<_>, Vec<_>) = checks.iter().map(new_shape).unzip();
    let variables = || checks.iter().flat_map(Check::variables);
    let locals: FxHashSet<_> =
        variables().filter(|(_, is_global)| !is_global).map(|(name, _)| name).collect();
    let is_local_name =
        |name: &String| name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_');
    let mut taken: FxHashSet<_> =
        variables().filter(|(_, is_global)| *is_global).map(|(name, _)| name.clone()).collect();
    let mut renamed = FxHashMap::default();
    for edit in similar::capture_diff_slices(Algorithm::Myers, &old_texts, &texts) {
        let lines = edit.old_range().zip(edit.new_range());
        // Lines that have only changed a word are still the same instruction.
        let is_pair = |&(from, to): &(usize, usize)| {
            let is_even = matches!(edit, DiffOp::Equal { .. })
                || edit.old_range().len() == edit.new_range().len();
            is_even && old_names[from].len() == names[to].len()
        };
        for (old, new) in
            lines.filter(is_pair).flat_map(|(from, to)| old_names[from].iter().zip(&names[to]))
        {
            if locals.contains(new)
                && is_local_name(old)
                && !renamed.contains_key(new)
                && taken.insert(old.clone())
            {
                renamed.insert(new, old.clone());
            }
        }
    }
    let mut next = 0;
    for (name, _) in variables().filter(|(name, _)| locals.contains(name)) {
        renamed.entry(name).or_insert_with(|| {
            let mut fresh = name.clone();
            while taken.contains(&fresh) || fresh != *name && locals.contains(&fresh) {
                next += 1;
                fresh = format!("{}{next}", name.trim_end_matches(|c: char| c.is_ascii_digit()));
            }
            taken.insert(fresh.clone());
            fresh
        });
    }
    let token = |token: &Token| match token {
        Token::Variable(name, regex) => {
            Token::Variable(renamed.get(name).unwrap_or(name).clone(), regex)
        }
        other => other.clone(),
    };
    checks
        .iter()
        .map(|check| Check { kind: check.kind, tokens: check.tokens.iter().map(token).collect() })
        .collect()
}
