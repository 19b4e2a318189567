//! Handlers that do nothing, or the same as another.

use super::{Applied, Simplifier};
use crate::utils::ensure;
use crate::utils::merging::distinct_predecessors;
use crate::utils::phis::add_edges;
use crate::utils::terminators::{as_jump, end_of};
use crate::utils::unreachable::{cut_off_at, erase_blocks};
use crate::utils::unwinding::remove_unwind_edge;
use litkit_ir::{Block, Inst, Intrinsic, Opcode, Position};

impl Simplifier<'_> {
    /// Whether only ends of lifetimes stand between an instruction and its block's terminator.
    fn is_idle_after(&self, inst: Option<Inst>, block: Block) -> bool {
        let f = &*self.f;
        let between = f
            .insts_backwards(block)
            .skip(1)
            .take_while(|&other| Some(other) != inst && f.opcode(other) != Opcode::Phi);
        { between }
            .all(|other| self.module.called_intrinsic(f, other) == Some(Intrinsic::LifetimeEnd))
    }

    fn unwind_to_caller_instead(&mut self, handler: Block) {
        distinct_predecessors(self.f, handler)
            .into_iter()
            .for_each(|from| remove_unwind_edge(self.f, from));
    }

    /// A landing pad that only resumes is no better than none.
    pub(super) fn simplify_resume(&mut self, block: Block, resume: Inst) -> Applied {
        let f = &*self.f;
        let exception = f.operand(resume, 0).as_inst().filter(|&inst| f.block_of(inst) == block)?;
        let is_idle_pad = |pad: Inst, home| {
            f.opcode(pad) == Opcode::LandingPad
                && f.block_of(pad) == home
                && self.is_idle_after(Some(pad), home)
        };
        if is_idle_pad(exception, block) {
            self.unwind_to_caller_instead(block);
            erase_blocks(self.f, &[block]);
            return Some(());
        }
        ensure(f.opcode(exception) == Opcode::Phi && self.is_idle_after(None, block))?;
        let is_idle = |&(value, from): &(litkit_ir::Value, Block)| {
            as_jump(f, end_of(f, from)).is_some()
                && value.as_inst().is_some_and(|pad| is_idle_pad(pad, from))
        };
        let idle: Vec<_> = f.incoming(exception).filter(is_idle).map(|(_, from)| from).collect();
        for &handler in &idle {
            self.unwind_to_caller_instead(handler);
            cut_off_at(self.f, end_of(self.f, handler));
        }
        ensure(!idle.is_empty())
    }

    /// Of two blocks that only have the same landing pad and jump to the same place, one is enough.
    pub(super) fn merge_landing_pad(&mut self, block: Block, pad: Inst, next: Block) -> Applied {
        const MAX_COMPARED: usize = 64;
        let f = &mut *self.f;
        ensure(f.first_inst(block) == Some(pad) && f.phis(next).next().is_none())?;
        let is_same = |&other: &Block| {
            let is_bare =
                |first: Inst| f.next_inst(first).and_then(|jump| as_jump(f, jump)).is_some();
            other != block
                && f.first_inst(other).is_some_and(|first| {
                    f.op(first) == f.op(pad)
                        && f.operands(first) == f.operands(pad)
                        && is_bare(first)
                })
        };
        let other = f.predecessors(next).take(MAX_COMPARED).find(is_same)?;
        f.replace_uses_if(block, other, |_, _| true);
        f.erase_records(end_of(f, other));
        cut_off_at(f, end_of(f, block));
        Some(())
    }

    pub(super) fn simplify_cleanup(&mut self, block: Block, end: Inst) -> Applied {
        let (f, pad, next) =
            (&*self.f, self.f.operand(end, 0).as_inst()?, self.f.unwind_target(end));
        let follower = next
            .filter(|&next| f.single_predecessor(next).is_some())
            .and_then(|next| f.first_inst(next));
        if let Some(follower) = follower.filter(|&follower| {
            f.opcode(follower) == Opcode::CleanupPad && f.parent_pad(follower) == f.parent_pad(pad)
        }) {
            let f = &mut *self.f;
            f.replace_all_uses(follower, pad);
            f.erase(follower);
            f.builder(Position::Before(end)).jump(next?);
            f.erase(end);
            return Some(());
        }
        ensure(
            f.first_inst(block) == Some(pad)
                && f.has_one_use(pad)
                && self.is_idle_after(Some(pad), block)
                && next != Some(block),
        )?;
        match next {
            None => self.unwind_to_caller_instead(block),
            Some(next) => {
                distinct_predecessors(self.f, block)
                    .into_iter()
                    .for_each(|from| add_edges(self.f, &[next], block, from));
                self.f.replace_uses_if(block, next, |_, _| true);
            }
        }
        erase_blocks(self.f, &[block]);
        Some(())
    }
}
