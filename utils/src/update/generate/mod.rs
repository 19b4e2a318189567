//! `update-checks`: replaces a file's checks by ones made from the output.

mod blocks;
mod clear;
mod layout;
mod names;
mod output;

use super::pattern::{Check, directive, render};
use super::share::{self, Calls, Prefixes};
use super::style::{self, OWN_NOTE, Style};
use super::{Document, Reading, repair};
use bstr::BString;
use filecheck::Fit;
use layout::{Layout, UNUSED_NOTE};
use output::Output;
use rustc_hash::FxHashSet;

struct Generator<'a> {
    document: &'a Document<'a>,
    style: &'a Style,
    prefixes: &'a Prefixes,
    names: &'a [BString],
    layout: Layout<'a>,
    /// The functions whose checks stay.
    kept: FxHashSet<&'a [u8]>,
    /// For each call, the variables that have a value.
    defined: Vec<FxHashSet<String>>,
    /// The prefixes that have a check.
    used: FxHashSet<BString>,
    warnings: &'a mut Vec<String>,
}

pub(super) fn generate(document: &Document, warnings: &mut Vec<String>) -> Result<Vec<u8>, String> {
    let style = &Style::of(document.text)?;
    if !style.is_known {
        warnings.push("litkit lacks the style of its note's script, and only repairs it".into());
        return repair::repair(document);
    }
    document.readings.iter().try_for_each(|reading| heed_exclusions(reading, document.text))?;
    let mut text = write(document, style, warnings)?;
    let passes = |text: &[u8]| document.readings.iter().all(|reading| reading.passes(text));
    if !passes(&text) && passes(document.text) {
        return Err("its hand-written checks pass as they are, and would not among new ones".into());
    }
    // What was written by hand stays, and may need a repair.
    text = repair::repair(&Document { text: &text, ..*document })?;
    // Where checks go depends on those that are there, so a second run must find nothing to move.
    if text != document.text {
        let again = write(&Document { text: &text, ..*document }, style, &mut Vec::new());
        text = again.ok().filter(|again| passes(again)).unwrap_or(text);
    }
    Ok(text)
}

/// New checks would take in the very text that a `CHECK-NOT` is there to catch.
fn heed_exclusions(reading: &Reading, text: &[u8]) -> Result<(), String> {
    let Some((checks, input)) = reading.prepare(text).filter(|_| !reading.passes(text)) else {
        return Ok(());
    };
    let entries = checks.align(&input, &|| false).entries;
    // `--implicit-check-not={{.}}` only asks for the checks to cover everything.
    let is_specific = |pattern: &[u8]| pattern.iter().any(u8::is_ascii_alphanumeric);
    let fired = entries.iter().find(|e| {
        matches!(e.fit, Fit::Forbidden { .. }) && (e.line.is_some() || is_specific(e.pattern))
    });
    fired.map_or(Ok(()), |entry| Err(repair::refusal(entry)))
}

fn write(
    document: &Document,
    style: &Style,
    warnings: &mut Vec<String>,
) -> Result<Vec<u8>, String> {
    let prefixes = &Prefixes::of(document.readings);
    let names = &prefixes.names();
    let mut layout = Layout::new(document, names);
    layout.remove_unused_list();
    let mut kept = layout.disabled.clone();
    kept.extend(layout.old.iter().filter(|old| old.is_by_hand).filter_map(|old| old.owner));
    if let Some(only) = &style.only_function {
        kept.extend(layout.functions.keys().filter(|name| !only.is_match(name)));
    }
    let (defined, used) =
        (vec![FxHashSet::default(); document.readings.len()], FxHashSet::default());
    let mut generator =
        Generator { document, style, prefixes, names, layout, kept, defined, used, warnings };
    let outputs = generator.outputs();
    let first_line = generator.clear(&outputs);
    generator.write_lines(&outputs, first_line)?;
    generator.write_blocks(&outputs);
    generator.list_unused()?;
    let is_written = outputs.iter().any(|output| !matches!(output, Output::ByHand));
    if style::note(document.text).is_none() && document.is_test && is_written {
        generator.layout.add_note(OWN_NOTE);
    }
    let is_strict = document.readings.iter().any(|reading| reading.options.strict_whitespace);
    Ok(generator.layout.finish(style, is_strict))
}

impl<'a> Generator<'a> {
    fn conflict(&self, call: usize, what: &str) -> String {
        format!(
            "RUN line {} shares each of its prefixes with one that differs in {what}; give it its \
             own with --check-prefixes",
            self.document.readings[call].line
        )
    }

    /// The prefixes for what these calls agree on, and a call that none of them reaches.
    fn cover(&self, calls: &[usize]) -> (Vec<&'a (BString, Calls)>, Option<usize>) {
        let cover = self.prefixes.cover(calls);
        let left =
            calls.iter().copied().find(|call| !cover.iter().any(|(_, own)| own.contains(call)));
        (cover, left)
    }

    /// A check's whole line. One that stands alone is not lined up with others.
    fn spell(
        &mut self,
        check: &Check,
        (prefix, calls): &(BString, Calls),
        is_alone: bool,
    ) -> BString {
        // A variable counts as defined only if it is for every call.
        let is_known =
            |name: &&String| calls.iter().all(|&call| self.defined[call].contains(*name));
        let mut defined =
            check.variables().map(|(name, _)| name).filter(is_known).cloned().collect();
        let pattern = render(&check.tokens, &mut defined, self.names);
        calls.iter().for_each(|&call| self.defined[call].extend(defined.iter().cloned()));
        self.used.insert(prefix.clone());
        let options = &self.document.readings[calls[0]].options;
        self.layout.comment(&match is_alone && !options.strict_whitespace {
            true => [prefix, &b": "[..], &pattern].concat().into(),
            false => directive(prefix, check.kind, &pattern, options),
        })
    }

    fn write_lines(&mut self, outputs: &[Output], first_line: Option<usize>) -> Result<(), String> {
        let lists = outputs.iter().enumerate().filter_map(|(call, output)| match output {
            Output::Lines(checks) => Some((call, checks.clone())),
            _ => None,
        });
        let mut lines = Vec::new();
        for (check, calls) in share::interleave(lists.collect(), self.prefixes) {
            match self.cover(&calls) {
                (_, Some(call)) => return Err(self.conflict(call, "its output")),
                (cover, None) => {
                    lines.extend(cover.into_iter().map(|p| self.spell(&check, p, false)))
                }
            }
        }
        let place = first_line.unwrap_or(self.layout.end());
        let follows_text = place > 0 && !self.layout.is(place - 1, b"");
        if first_line.is_none() && !lines.is_empty() && follows_text {
            lines.insert(0, BString::default());
        }
        self.layout.add(place, lines);
        Ok(())
    }

    /// FileCheck refuses a prefix without a check, so each of those gets one that always holds.
    fn list_unused(&mut self) -> Result<(), String> {
        let Generator { layout, used, prefixes, document, .. } = self;
        let staying = layout.old.iter().filter(|old| !layout.removed.contains(&old.line));
        used.extend(staying.map(|old| old.prefix.clone()));
        let (checked, mut unused): (Vec<_>, Vec<_>) =
            prefixes.0.iter().partition(|(name, _)| used.contains(name));
        let is_checked = |call: &usize| checked.iter().any(|(_, calls)| calls.contains(call));
        let unchecked = (0..document.readings.len()).find(|call| !is_checked(call));
        unused.retain(|(_, calls)| {
            calls.iter().any(|&call| !document.readings[call].options.allow_unused_prefixes)
        });
        unused.sort();
        if !unused.is_empty() && self.style.lists_unused {
            let note = [layout.comment(b""), layout.comment(UNUSED_NOTE.as_bytes())];
            let mut lines = vec![BString::from(bstr::concat(note))];
            lines.extend(
                unused.iter().map(|(name, _)| layout.comment(&[name, &b": {{.*}}"[..]].concat())),
            );
            layout.add(layout.last_place(), lines);
        }
        match unchecked {
            Some(call) if !self.style.is_llvm => Err(self.conflict(call, "its output")),
            _ => Ok(()),
        }
    }
}
