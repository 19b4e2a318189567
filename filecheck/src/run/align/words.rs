//! Finds the words in which a line differs from a pattern. What is left of the pattern still
//! defines its variables, so that one wrong line does not make the later ones wrong.

use super::Change;
use super::walk::Walk;
use crate::checks::{Definition, Directive, Kind, Part};
use crate::matcher::Piece;
use crate::parse::block_length;
use crate::variables::Value;
use std::ops::Range;

/// Of elements times bytes. A larger pair differs as a whole.
const MAX_WORK: usize = 1 << 20;
/// How many words a `{{…}}` or `[[…]]` may take, other than up to the text that follows it.
const MAX_WORDS: usize = 6;

/// A word of the pattern, or one of its `{{…}}` and `[[…]]`.
struct Element<'a> {
    source: Range<usize>,
    want: Want<'a>,
    is_block: bool,
    defines: Option<&'a Definition>,
}

enum Want<'a> {
    Text(Vec<u8>),
    Regex(Piece<'a>),
    /// What a group of this pattern took.
    Repeat(usize),
    Nothing,
}

fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || !byte.is_ascii() || b"_.%@$!-".contains(&byte)
}

fn word_end(text: &[u8], at: usize) -> usize {
    at + text[at..].iter().take_while(|&&byte| is_word(byte)).count().max(1)
}

fn elements<'a>(walk: &Walk<'a, '_>, directive: &'a Directive) -> Vec<Element<'a>> {
    let (run, checks) = (&walk.run, walk.run.checks);
    let (pattern, mut parts) = (checks.pattern(directive), checks.parts(directive));
    if directive.kind == Kind::Empty {
        parts = &[];
    } else if checks.options.match_full_lines && !directive.is_fixed {
        parts = &parts[1..parts.len() - 1];
    }
    let (mut elements, mut at) = (Vec::new(), 0);
    while let Some(first) = parts.first() {
        let closing = |part: &Part| matches!(part, Part::Close(_) | Part::Define(_));
        let length = if let Part::Open(_) = first { parts.iter().position(closing) } else { None };
        let group;
        (group, parts) = parts.split_at(length.unwrap_or(0) + 1);
        let want = match group[group.len() / 2] {
            Part::Text(span) => {
                let end = pattern.len().min(at + checks.spanned(directive, span).len());
                while at < end {
                    let source = at..word_end(&pattern[..end], at);
                    at = source.end;
                    let want = Want::Text(pattern[source.clone()].to_vec());
                    elements.push(Element { source, want, is_block: false, defines: None });
                }
                continue;
            }
            Part::Regex(index) => Want::Regex(Piece::Regex(&checks.fragments[index])),
            Part::Backref(group) => Want::Repeat(group),
            Part::Use(variable, _) => {
                run.string(variable).map_or(Want::Nothing, |v| Want::Text(v.into()))
            }
            Part::Number(index) => (checks.expressions[index]
                .text(&run.variables, &mut Vec::new()))
            .map_or(Want::Nothing, |value| Want::Text(value.into())),
            _ => Want::Text(Vec::new()),
        };
        let defines = match group[group.len() - 1] {
            Part::Define(index) => Some(&checks.definitions[index]),
            _ => None,
        };
        let source = at..at + block_length(&pattern[at..]).unwrap_or(0);
        at = source.end;
        elements.push(Element { source, want, is_block: true, defines });
    }
    elements
}

/// Returns the changes, and the bytes of the input that the changed pattern would match.
pub(super) fn compare<'a>(
    walk: &mut Walk<'a, '_>,
    directive: &'a Directive,
    range: Range<usize>,
    ends_line: bool,
) -> (Vec<Change>, Range<usize>) {
    let (checks, input) = (walk.run.checks, walk.run.input);
    let whole = &input[range.clone()];
    let is_exact = checks.options.match_full_lines && checks.options.strict_whitespace;
    let text = if is_exact { whole } else { whole.trim_ascii() };
    let origin =
        range.start + if is_exact { 0 } else { whole.len() - whole.trim_ascii_start().len() };
    let elements = elements(walk, directive);
    let mut places = vec![None; elements.len()];
    let mut covered = 0..text.len();
    if elements.len() * text.len() <= MAX_WORK {
        covered = cheapest(walk, &elements, origin..origin + text.len(), &mut places);
    }
    for (index, element) in elements.iter().enumerate() {
        if let Want::Repeat(group) = element.want {
            let is_source = |e: &Element| e.defines.is_some_and(|defined| defined.group == group);
            let value = |index: usize| places[index].clone().map(|place| &text[place]);
            if elements.iter().position(is_source).and_then(value) != value(index) {
                places[index] = None;
            }
        }
        if let Some((definition, place)) = element.defines.zip(places[index].clone()) {
            let value = match definition.format {
                Some(format) => Value::Number(format.read(&text[place])),
                None => Value::Captured(origin + place.start..origin + place.end),
            };
            walk.run.variables.set(definition.variable, value);
        }
    }
    // A pattern whose first or last word is gone must not come to check less than it did.
    let is_whole = checks.options.match_full_lines;
    if is_whole || places.first().is_none_or(Option::is_none) {
        let word = text[..covered.start].iter().rposition(u8::is_ascii_whitespace);
        covered.start = word.filter(|_| !is_whole && !ends_line).map_or(0, |at| at + 1);
    }
    if is_whole || places.last().is_none_or(Option::is_none) {
        let word = text[covered.end..].iter().position(u8::is_ascii_whitespace);
        covered.end =
            word.filter(|_| !is_whole && !ends_line).map_or(text.len(), |n| covered.end + n);
    }

    let length = checks.pattern(directive).len();
    let kept =
        elements.iter().zip(places).filter_map(|(e, place)| Some((e.source.clone(), place?)));
    let (mut changes, mut last) = (Vec::new(), (0, covered.start));
    for (source, place) in kept.chain([(length..length, covered.end..covered.end)]) {
        if (source.start, place.start) != last {
            changes.push(Change { pattern: last.0..source.start, actual: last.1..place.start });
        }
        last = (source.end, place.end);
    }
    if changes.is_empty() {
        changes.push(Change { pattern: 0..length, actual: 0..text.len() });
        covered = 0..text.len();
    }
    let indent = origin - walk.starts[walk.line_of(origin)];
    changes.iter_mut().for_each(|c| c.actual = c.actual.start + indent..c.actual.end + indent);
    (changes, origin + covered.start..origin + covered.end)
}

/// Fills in the bytes that each element matches, and returns those that the whole covers.
fn cheapest(
    walk: &mut Walk,
    elements: &[Element],
    range: Range<usize>,
    places: &mut [Option<Range<usize>>],
) -> Range<usize> {
    const NEVER: usize = usize::MAX / 2;
    let text = &walk.run.input[range.clone()];
    let ignore_case = walk.run.checks.options.ignore_case;
    let has = |at: usize, word: &[u8]| {
        let there = text.get(at..at + word.len());
        there.is_some_and(|there| there == word || ignore_case && there.eq_ignore_ascii_case(word))
    };
    let is_edge =
        |at: usize| at == 0 || at == text.len() || !is_word(text[at - 1]) || !is_word(text[at]);
    let margin = |at: usize, length: usize| length.min(8) + if is_edge(at) { 0 } else { 120 };
    let weight = |word: &[u8]| if word == b" " { 30 } else { 100 };
    // For so many elements and bytes: the least cost, the state before, and whether it matched.
    let width = text.len() + 1;
    let mut table = vec![(NEVER, None, false); (elements.len() + 1) * width];
    (0..width).for_each(|at| table[at].0 = margin(at, at));
    for state in 0..table.len() {
        let (index, at, cost) = (state / width, state % width, table[state].0);
        if cost >= NEVER {
            continue;
        }
        let mut go = |elements: usize, end: usize, price: usize, is_match: bool| {
            let next = &mut table[(index + elements) * width + end];
            if cost + price < next.0 {
                *next = (cost + price, Some(state), is_match);
            }
        };
        let word = (at < text.len() && is_edge(at)).then(|| &text[at..word_end(text, at)]);
        word.into_iter().for_each(|word| go(0, at + word.len(), weight(word), false));
        let Some(element) = elements.get(index) else { continue };
        let loss = match &element.want {
            Want::Text(own) if !element.is_block => weight(own),
            _ => 140,
        };
        if is_edge(at) {
            go(1, at, loss, false);
            word.filter(|w| *w != b" ")
                .into_iter()
                .for_each(|w| go(1, at + w.len(), loss.max(100) - 10, false));
        }
        match &element.want {
            Want::Text(own) if has(at, own) => go(1, at + own.len(), 0, true),
            Want::Repeat(_) => word.into_iter().for_each(|word| go(1, at + word.len(), 0, true)),
            Want::Regex(piece) if !walk.run.pulse.stopped() => {
                let Piece::Regex(fragment) = piece else { continue };
                let source = fragment.source();
                let mut find = |end: usize| {
                    let found =
                        walk.run.searcher.find(&[*piece], range.start + at..range.start + end)?;
                    (found.start == range.start + at).then(|| found.end - range.start)
                };
                let longest = find(text.len()).filter(|_| at == 0 || !source.starts_with(b"^"));
                let mut words = 0;
                for end in at..longest.map_or(at, |longest| longest + 1) {
                    words += usize::from(end > at && matches!(text[end - 1], b' ' | b','));
                    let is_likely = match elements.get(index + 1).map(|next| &next.want) {
                        _ if source.ends_with(b"$") => end == text.len(),
                        Some(Want::Text(next)) if has(end, next) && next != b" " => true,
                        _ => is_edge(end) && words <= MAX_WORDS || Some(end) == longest,
                    };
                    if is_likely && (Some(end) == longest || find(end) == Some(end)) {
                        // A variable is meant for one word, though its expression may take many.
                        go(1, end, words * if element.defines.is_some() { 250 } else { 5 }, true);
                    }
                }
            }
            _ => {}
        }
    }
    let last = elements.len() * width;
    let end =
        (0..width).min_by_key(|&at| table[last + at].0 + margin(at, text.len() - at)).unwrap_or(0);
    let mut state = last + end;
    while let (_, Some(before), is_match) = table[state] {
        if is_match {
            places[before / width] = Some(before % width..state % width);
        }
        state = before;
    }
    state % width..end
}
