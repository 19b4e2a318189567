//! The ways out of a loop.

use super::Simplifier;
use crate::utils::branches::{as_conditional, fold_into_common_target};
use crate::utils::unreachable::erase_blocks;
use litkit_analysis::effects::is_speculatable;
use litkit_analysis::{Cfg, exit_blocks};
use litkit_graph::Loop;
use litkit_ir::{Attachments, Block, Inst, Position};
use rustc_hash::FxHashMap;

/// How long a chain of operands is followed to hoist an instruction.
const MAX_HOISTED_CHAIN: u32 = 100;

/// The edges into an exit are taken in LLVM's order, unless it has more than this many: reading
/// them all for each loop that shares the exit would take quadratic time.
const CROWDED: usize = 200;

impl Simplifier<'_> {
    pub(super) fn dedicate_exits(&mut self, of: Loop) {
        let mut sources = FxHashMap::<Block, Vec<Block>>::default();
        self.loops
            .exit_edges(&Cfg(self.f), of)
            .for_each(|(from, to)| sources.entry(to).or_default().push(from));
        for exit in exit_blocks(self.f, self.loops, of) {
            let is_inside = |&from: &Block| self.loops.contains(of, from);
            if self.f.predecessors(exit).all(|from| is_inside(&from)) {
                continue;
            }
            let inside = match self.f.predecessors(exit).nth(CROWDED) {
                None => self.f.predecessors(exit).filter(is_inside).collect(),
                Some(_) => sources.remove(&exit).unwrap_or_default(),
            };
            self.split(exit, &inside, ".loopexit");
        }
    }

    /// Where all exits lead to one block, fewer exiting branches make the loop easier to rotate.
    pub(super) fn merge_exiting_branches(&mut self, of: Loop, preheader: Option<Block>) {
        let mut edges: Vec<_> = self.loops.exit_edges(&Cfg(self.f), of).collect();
        edges.dedup();
        if edges.iter().any(|&(_, exit)| exit != edges[0].1) {
            return;
        }
        let mut merged: Vec<_> = edges.into_iter().map(|(from, _)| from).collect();
        merged.retain(|&block| {
            let is_bare = self.f.single_predecessor(block).is_some()
                && self.leave_only_the_comparison(block, of, preheader).is_some();
            let folded = is_bare.then(|| fold_into_common_target(self.module, self.f, block, 0));
            folded.flatten().map(|()| erase_blocks(self.f, &[block])).is_some()
        });
        self.loops.remove_nodes(&merged);
        self.changed |= !merged.is_empty();
    }

    /// Hoists what else a block that compares and branches has.
    fn leave_only_the_comparison(
        &mut self,
        block: Block,
        of: Loop,
        preheader: Option<Block>,
    ) -> Option<()> {
        self.f.single_predecessor(block)?;
        let branch = self.f.terminator(block)?;
        let comparison = as_conditional(self.f, branch)?.0.as_inst();
        let comparison = comparison.filter(|&inst| {
            self.f.op(inst).predicate().is_some() && self.f.block_of(inst) == block
        })?;
        let others: Vec<_> =
            self.f.insts(block).filter(|&inst| inst != comparison && inst != branch).collect();
        others
            .into_iter()
            .try_for_each(|inst| self.hoist(inst, of, self.f.terminator(preheader?)?, 0))
    }

    /// Moves an instruction and its operands out of the loop, if they are the same in every round.
    fn hoist(&mut self, inst: Inst, of: Loop, before: Inst, depth: u32) -> Option<()> {
        if !self.loops.contains(of, self.f.block_of(inst)) {
            return Some(());
        }
        if depth == MAX_HOISTED_CHAIN || !is_speculatable(self.module, self.f, inst) {
            return None;
        }
        for operand in
            self.f.operands(inst).iter().filter_map(|operand| operand.as_inst()).collect::<Vec<_>>()
        {
            self.hoist(operand, of, before, depth + 1)?;
        }
        self.f.insert(inst, Position::Before(before));
        // What they promised may have held only under the loop's conditions.
        self.f.set_attachments(inst, Attachments::EMPTY);
        self.changed = true;
        Some(())
    }
}
