//! Takes out the old checks that new ones will stand for. All others stay.

use super::Generator;
use super::layout::Old;
use super::output::Output;
use crate::update::style::{self, Globals};
use crate::update::{Reading, asm, ir};
use bstr::ByteSlice;
use filecheck::{Fit, Kind};
use rustc_hash::FxHashSet;

/// The lines of the checks that are about something other than a function, such as a remark.
fn beside_functions(reading: &Reading, text: &[u8]) -> Vec<usize> {
    let Some((checks, input)) = reading.prepare(text) else { return Vec::new() };
    let output = &reading.input;
    let functions = match ir::is_ir(output) {
        true => ir::spans(&output.lines().collect::<Vec<_>>()),
        false => asm::functions(output)
            .into_iter()
            .chain(asm::analyses(output))
            .map(|f| f.lines)
            .collect(),
    };
    let entries = checks.align(&input, &|| false).entries;
    let beside = entries.iter().filter(|entry| match entry.fit {
        Fit::Holds { line } | Fit::Differs { line, .. } => {
            !functions.iter().any(|span| span.contains(&line))
        }
        _ => false,
    });
    beside.filter_map(|entry| Some(entry.line? - 1)).collect()
}

impl Generator<'_> {
    /// Returns the place of the first check that was for plain lines.
    pub(super) fn clear(&mut self, outputs: &[Output]) -> Option<usize> {
        let Generator { layout, document, style, .. } = self;
        let (fence, bare) = (layout.fence(), layout.comment(b""));
        let has_note = style::note(document.text).is_some();
        let has_blocks = |output: &Output| matches!(output, Output::Blocks { .. });
        let readings = document
            .readings
            .iter()
            .zip(outputs)
            .filter(|(_, output)| has_blocks(output) && !style.is_llvm);
        let beside: FxHashSet<_> =
            readings.flat_map(|(reading, _)| beside_functions(reading, document.text)).collect();
        let is_ended = outputs.iter().any(Output::has_ended_blocks);
        let is_old = |line: usize| layout.old.binary_search_by_key(&line, |old| old.line).is_ok();
        let (mut first_line, mut is_fenced, mut removed) = (None, false, Vec::new());
        for &Old { line, ref prefix, kind, pattern, is_by_hand, owner, is_labelled } in &layout.old
        {
            is_fenced = line > 0 && (layout.is(line - 1, &fence) || is_fenced && is_old(line - 1));
            let output = &outputs[self.prefixes.0.iter().find(|(name, _)| name == prefix)?.1[0]];
            let is_replaced = match (output, owner) {
                _ if is_by_hand || kind == Kind::Not => false,
                (Output::ByHand, _) => false,
                (Output::Lines(_), _) => {
                    first_line.get_or_insert(line);
                    true
                }
                (_, None) if is_fenced => style.globals != Globals::None,
                _ if beside.contains(&line)
                    && !(style.checks_attributes && pattern.starts_with(b"Function Attrs:")) =>
                {
                    false
                }
                (_, Some(function)) => !self.kept.contains(function),
                _ if is_labelled => style.includes_generated || layout.functions.is_empty(),
                _ => {
                    !has_note || style.checks_attributes && pattern.starts_with(b"Function Attrs:")
                }
            };
            let has_end =
                !bare.is_empty() && layout.is(line + 1, &bare) && (is_ended || is_old(line + 2));
            if is_replaced {
                removed.extend(line..=line + usize::from(has_end && has_blocks(output)));
            }
        }
        let removed: FxHashSet<_> = removed.into_iter().collect();
        let stays = |line: usize| is_old(line) && !removed.contains(&line);
        let is_spent = |&line: &usize| {
            layout.is(line, &fence) && !stays(line + 1) && !(line > 0 && stays(line - 1))
        };
        let has_fences = fence.len() > 1 && outputs.iter().any(has_blocks);
        let spent: Vec<_> =
            (0..layout.lines.len()).filter(|_| has_fences).filter(is_spent).collect();
        layout.removed.extend(removed.into_iter().chain(spent));
        first_line
    }
}
