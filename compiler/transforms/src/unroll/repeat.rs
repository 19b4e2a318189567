//! Chaining copies of a loop's body.

use crate::loops::{Shape, is_visible_in, join_blocks, leaving_values};
use crate::utils::branches::as_conditional;
use crate::utils::clone::{Copies, copy_blocks, mapped, mapped_block};
use crate::utils::erase::erase_if_dead;
use crate::utils::phis::{phis_of, take_incoming};
use crate::utils::simplified;
use crate::utils::terminators::{as_jump, copy_attachments, end_of};
use crate::utils::unreachable::cut_off_at;
use litkit_analysis::Loops;
use litkit_ir::{Block, Flags, Function, Inst, MdKind, Module, Opcode, Position, Value};
use litkit_values::Query;
use rustc_hash::FxHashMap;

pub(super) struct Unroller<'a> {
    pub module: &'a Module,
    pub f: &'a mut Function,
    pub loops: &'a mut Loops,
    /// The loops have changed in a way that is not worth following: they must be found again.
    pub is_stale: bool,
    /// The headers of inner loops, and of their copies, when the loop around them is gone.
    pub moved_up: Vec<Block>,
}

impl Unroller<'_> {
    /// A copy of the body in which each phi of the header is the value that `start` gives for it.
    pub(super) fn copy_round(
        &mut self,
        shape: &Shape,
        before: Option<Block>,
        suffix: &str,
        start: impl Fn(&Function, Inst) -> Option<Value>,
    ) -> (Copies, Vec<Block>) {
        let f = &mut *self.f;
        let mut copies: Copies =
            f.phis(shape.header).filter_map(|phi| Some((phi.into(), start(f, phi)?))).collect();
        let blocks = copy_blocks(self.module, f, &shape.blocks, before, suffix, &mut copies);
        (copies, blocks)
    }

    /// `is_taken` says whether a copy of an exit is known to be taken or not. With `is_whole`, the
    /// last copy does not loop. Returns the latch, if the loop is still one.
    pub(super) fn repeat(
        &mut self,
        shape: &Shape,
        count: u64,
        is_taken: &dyn Fn(Block, u64) -> Option<bool>,
        is_whole: bool,
    ) -> Option<Block> {
        let (leaving, exiting, after) =
            (leaving_values(self.f, shape), shape.exiting(self.f), self.f.next_block(shape.latch));
        let inner: Vec<_> =
            self.loops.children(shape.id).iter().map(|&child| self.loops.header(child)).collect();
        let (mut last, mut all) = (Copies::default(), shape.blocks.clone());
        let mut rounds = vec![(shape.header, shape.latch, exiting.clone())];
        let mut headers = inner.clone();
        for round in 1..count {
            let next = |f: &Function, phi| Some(mapped(&last, f.incoming_value(phi, shape.latch)?));
            let (copies, blocks) = self.copy_round(shape, after, &format!(".{round}"), next);
            for &(phi, value, from) in &leaving {
                self.f.add_incoming(phi, mapped(&copies, value), mapped_block(&copies, from));
            }
            let copy = |&block: &Block| mapped_block(&copies, block);
            rounds.push((
                copy(&shape.header),
                copy(&shape.latch),
                exiting.iter().map(copy).collect(),
            ));
            headers.extend(inner.iter().map(copy));
            blocks.iter().for_each(|&block| self.loops.add_node(block, Some(shape.id)));
            all.extend(blocks);
            last = copies;
        }
        let (f, last_latch) = (&mut *self.f, mapped_block(&last, shape.latch));
        for (index, (header, latch, _)) in rounds.iter().enumerate() {
            f.replace_target(
                end_of(f, *latch),
                *header,
                rounds.get(index + 1).unwrap_or(&rounds[0]).0,
            );
            if *latch != last_latch || is_whole {
                f.set_attachment(end_of(f, *latch), MdKind::LOOP, None);
            }
        }
        for phi in phis_of(f, shape.header) {
            let (start, next) = shape.start_and_next(f, phi)?;
            if is_whole {
                f.replace_all_uses(phi, start);
                f.erase(phi);
            } else {
                take_incoming(f, phi, |from| from == shape.latch);
                f.add_incoming(phi, mapped(&last, next), last_latch);
            }
        }
        let mut closed = FxHashMap::<Block, rustc_hash::FxHashSet<Block>>::default();
        for (round, (_, _, copies)) in (0..).zip(&rounds) {
            for (&original, &block) in exiting.iter().zip(copies) {
                let is_end = is_whole && block == last_latch;
                let Some((leaves, (_, targets))) = is_end
                    .then_some(true)
                    .or(is_taken(original, round))
                    .zip(as_conditional(f, end_of(f, block)))
                else {
                    continue;
                };
                let exit_side = usize::from(shape.exits.contains(&targets[1]));
                let (old, kept) =
                    (end_of(f, block), targets[if leaves { exit_side } else { 1 - exit_side }]);
                let jump = f.builder(Position::Before(old)).jump(kept);
                copy_attachments(f, old, jump, &[MdKind::LOOP]);
                f.erase(old);
                closed.entry(targets[exit_side]).or_default().extend((!leaves).then_some(block));
            }
        }
        for exit in &shape.exits {
            for phi in phis_of(f, *exit) {
                take_incoming(f, phi, |from| {
                    closed.get(exit).is_some_and(|sources| sources.contains(&from))
                });
            }
            if f.predecessors(*exit).next().is_none() {
                phis_of(f, *exit).into_iter().for_each(|phi| f.erase(phi));
                self.is_stale = true;
            }
        }
        if is_whole {
            self.dissolve(shape, last_latch);
            self.moved_up = headers;
        }
        let tail = self.f.successors(last_latch).next().filter(|_| is_whole);
        let end = end_of(self.f, last_latch);
        join_blocks(self.f, self.loops, rounds.iter().skip(1).map(|round| round.0).chain(tail));
        self.simplify(&all);
        self.f.placed_in(end).filter(|_| !is_whole)
    }

    fn dissolve(&mut self, shape: &Shape, last_latch: Block) {
        let end = end_of(self.f, last_latch);
        let runs_on = as_jump(self.f, end) == Some(shape.header);
        if runs_on {
            cut_off_at(self.f, end);
        }
        // A path that no longer leads back to the outer loop's header is no longer in that loop.
        let stays_inside =
            |outer| !runs_on && shape.exits.iter().all(|&exit| self.loops.contains(outer, exit));
        self.is_stale |= !self.loops.parent(shape.id).is_none_or(stays_inside);
        self.loops.dissolve(shape.id);
    }

    /// Folds what the copies have made constant.
    pub(super) fn simplify(&mut self, blocks: &[Block]) {
        let (module, f) = (self.module, &mut *self.f);
        let insts: Vec<_> = blocks
            .iter()
            .filter(|&&block| f.has_block(block))
            .flat_map(|&block| f.insts(block))
            .collect();
        for &inst in &insts {
            let is_visible = |&value: &Value| is_visible_in(f, self.loops, value, f.block_of(inst));
            if let Some(value) = simplified(module, f, inst).filter(is_visible) {
                f.replace_all_uses(inst, value);
            } else {
                join_additions(module, f, inst);
            }
        }
        insts.into_iter().rev().for_each(|inst| _ = erase_if_dead(module, f, inst));
    }
}

/// `(x + 1) + 1` is `x + 2`, so that each copy's counter is one step from the phi.
fn join_additions(module: &Module, f: &mut Function, outer: Inst) -> Option<()> {
    let query = Query::new(module, f);
    let inner = f
        .as_opcode(outer.into(), Opcode::Add)
        .and_then(|_| f.as_opcode(f.operand(outer, 0), Opcode::Add))?;
    let (a, b) = (query.int(f.operand(inner, 1))?, query.int(f.operand(outer, 1))?);
    let (sum, mut flags) =
        (query.constant(f.ty(outer), a + b), f.op(inner).flags & f.op(outer).flags);
    if a.signed().checked_add(b.signed()) != Some((a + b).signed()) {
        flags -= Flags::NSW;
    }
    f.op_mut(outer).flags = flags;
    f.set_operand(outer, 0, f.operand(inner, 0));
    f.set_operand(outer, 1, sum);
    Some(())
}
