//! What kind of text each call reads, and the checks for it.

use super::Generator;
use crate::update::ir::{self, Scope};
use crate::update::pattern::Check;
use crate::update::style::Globals;
use crate::update::{Reading, asm, text};
use bstr::ByteSlice;
use rustc_hash::FxHashSet;

/// What a block of checks is about, in the order of the kinds in a module.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Key<'a> {
    Variables,
    Function(&'a [u8]),
    Attributes,
    Metadata,
}

pub(super) enum Output<'a> {
    Blocks {
        /// In the order of the output.
        blocks: Vec<(Key<'a>, Vec<Check>)>,
        is_assembly: bool,
    },
    Lines(Vec<Check>),
    /// Its checks stay, and are only repaired.
    ByHand,
}

impl Output<'_> {
    /// Whether a bare comment line ends each block, and does not only stand between two.
    pub(super) fn has_ended_blocks(&self) -> bool {
        matches!(self, Output::Blocks { is_assembly: false, .. })
    }
}

impl<'a> Generator<'a> {
    pub(super) fn outputs(&self) -> Vec<Output<'a>> {
        let mut outputs: Vec<_> = self.document.readings.iter().map(|r| self.output(r)).collect();
        // A call that shares a prefix with one that is left alone is left alone too.
        let is_mixed = |outputs: &[Output], calls: &[usize]| {
            let by_hand = calls.iter().filter(|&&call| matches!(outputs[call], Output::ByHand));
            (1..calls.len()).contains(&by_hand.count())
        };
        while let Some((_, calls)) = self.prefixes.0.iter().find(|(_, c)| is_mixed(&outputs, c)) {
            calls.iter().for_each(|&call| outputs[call] = Output::ByHand);
        }
        outputs
    }

    fn is_wanted(&self, function: &[u8]) -> bool {
        let known = &self.layout.functions;
        let is_in_source = known.is_empty() || known.contains_key(function);
        !self.kept.contains(function) && (is_in_source || self.style.includes_generated)
    }

    fn output(&self, reading: &'a Reading) -> Output<'a> {
        let (style, folders, input) = (self.style, self.document.folders, &reading.input[..]);
        let (mut blocks, mut is_assembly) = (Vec::new(), false);
        let has_functions;
        if ir::is_ir(input) {
            let mut scope = Scope::new(input, style, &reading.options, self.names, folders);
            has_functions = input.lines().any(|line| line.starts_with(b"define "));
            let mode = if has_functions || style.is_llvm { style.globals } else { Globals::All };
            let only_if_all = if mode == Globals::All { mode } else { Globals::None };
            blocks.push((Key::Variables, scope.globals(input, "@", only_if_all)));
            let functions = scope.functions(input, &|name| self.is_wanted(name));
            blocks
                .extend(functions.into_iter().map(|(name, checks)| (Key::Function(name), checks)));
            let attributes = if style.is_llvm { only_if_all } else { mode };
            blocks.push((Key::Attributes, scope.globals(input, "attributes ", attributes)));
            blocks.push((Key::Metadata, scope.globals(input, "!", mode)));
        } else {
            let mut functions = asm::functions(input);
            is_assembly = !functions.is_empty();
            if !is_assembly {
                functions = asm::analyses(input);
            }
            has_functions = !functions.is_empty();
            for function in functions.iter().filter(|function| self.is_wanted(function.name)) {
                blocks
                    .push((Key::Function(function.name), function.checks(reading, style, folders)));
            }
        }
        blocks.retain(|(_, checks)| !checks.is_empty());
        // A function that is printed twice, as by -print-after-all, has no one block.
        let keys: FxHashSet<_> = blocks.iter().map(|(key, _)| key).collect();
        let has_blocks = !blocks.is_empty() || has_functions && !self.kept.is_empty();
        if has_blocks && keys.len() == blocks.len() {
            return Output::Blocks { blocks, is_assembly };
        }
        let prefixes = reading.options.checking_prefixes();
        let mut own = self.layout.old.iter().filter(|old| prefixes.contains(&&old.prefix[..]));
        match own.any(|old| old.is_by_hand || style.is_llvm) || input.trim_ascii().is_empty() {
            true => Output::ByHand,
            false => Output::Lines(text::checks(input, &reading.options, folders)),
        }
    }
}
