//! Running the arms of an `if` in any case, and choosing among their results with selects.

use super::{Applied, Simplifier};
use crate::utils::branches::{as_conditional, is_predictable};
use crate::utils::cost::{cost, ephemeral};
use crate::utils::debug_info::merged_location;
use crate::utils::merging::distinct_predecessors;
use crate::utils::phis::phis_of;
use crate::utils::terminators::{as_jump, copy_attachments, end_of};
use crate::utils::{drop_guarantees, ensure, is_speculatable, simplified};
use litkit_analysis::effects::may_write_memory;
use litkit_ir::{Access, Block, Function, Inst, MdKind, Opcode, Position, Value};
use smallvec::SmallVec;

/// The instructions that have to run early, and what they cost.
#[derive(Default)]
struct Needed {
    insts: SmallVec<[Inst; 8]>,
    cost: u32,
}

/// The branch that decides by which of its two edges a block is entered, and the sources of those
/// edges if it is taken and if it is not.
fn deciding_branch(f: &Function, join: Block) -> Option<(Inst, [Block; 2])> {
    let [a, b] = distinct_predecessors(f, join)[..] else { return None };
    let above = |arm| {
        if as_jump(f, end_of(f, arm)).is_some() { f.single_predecessor(arm) } else { Some(arm) }
    };
    let top = above(a).filter(|&top| Some(top) == above(b) && top != join)?;
    let (_, targets) = as_conditional(f, end_of(f, top))?;
    Some((end_of(f, top), targets.map(|target| if target == join { top } else { target })))
}

/// A select that has the weights of a branch.
pub(super) fn select_like(f: &mut Function, branch: Inst, at: Inst, [yes, no]: [Value; 2]) -> Inst {
    let condition = f.operand(branch, 0);
    let select = f.builder(Position::Before(at)).select(condition, yes, no);
    copy_attachments(f, branch, select, &[MdKind::PROF, MdKind::UNPREDICTABLE]);
    select
}

impl Simplifier<'_> {
    pub(super) fn flatten_if(&mut self, join: Block) -> Applied {
        const MAX_PHIS: usize = 3;
        let f = &*self.f;
        ensure(
            f.operands(f.phis(join).next()?).len() == 2 && f.phis(join).nth(MAX_PHIS).is_none(),
        )?;
        let (branch, sources) = deciding_branch(f, join)?;
        let (top, condition) = (f.block_of(branch), f.operand(branch, 0));
        let is_skipped_mostly =
            |side: usize| sources[1 - side] != top && is_predictable(f, branch, side);
        ensure(condition.is_local() && !is_skipped_mostly(0) && !is_skipped_mostly(1))?;
        let (mut needed, mut changed) = (Needed::default(), None);
        for phi in phis_of(f, join) {
            if let Some(value) = simplified(self.module, self.f, phi) {
                self.f.replace_all_uses(phi, value);
                self.f.erase(phi);
                changed = Some(());
            } else if !self
                .f
                .operands(phi)
                .iter()
                .all(|&value| self.can_have_early(value, join, &mut needed, 0))
            {
                return changed;
            }
        }
        let f = &*self.f;
        let Some(phi) = f.phis(join).next() else { return changed };
        let arms = sources.into_iter().filter(|&arm| arm != top);
        let is_needed = |inst| needed.insts.contains(&inst) || f.opcode(inst) == Opcode::Br;
        if self.is_short_circuit(phi, condition)
            || !arms.clone().all(|arm| !f.is_address_taken(arm) && f.insts(arm).all(is_needed))
        {
            return changed;
        }
        let f = &mut *self.f;
        let is_first_taken = f.incoming_blocks(phi)[0] == sources[0];
        for arm in if is_first_taken { Vec::from_iter(arms) } else { arms.rev().collect() } {
            while let Some(inst) = f.first_inst(arm).filter(|&inst| f.opcode(inst) != Opcode::Br) {
                f.records_using(inst)
                    .collect::<Vec<_>>()
                    .into_iter()
                    .for_each(|record| f.erase_record(record));
                f.erase_records(inst);
                drop_guarantees(f, inst);
                f.insert(inst, Position::Before(branch));
                f.set_location(inst, f.location(branch));
            }
        }
        for phi in phis_of(f, join) {
            let values = [f.incoming_value(phi, sources[0])?, f.incoming_value(phi, sources[1])?];
            let select = select_like(f, branch, branch, values);
            f.op_mut(select).flags = f.op(phi).flags;
            f.replace_all_uses(phi, select);
            f.take_name(select, phi);
            f.erase(phi);
        }
        f.builder(Position::Before(branch)).jump(join);
        f.erase(branch);
        Some(())
    }

    /// A chain of `&&` and `||` is better left to become a switch, or to be merged branch by branch.
    fn is_short_circuit(&self, phi: Inst, condition: Value) -> bool {
        let (f, query) = (&*self.f, self.query());
        let is_logic = |value: Value| {
            value.as_inst().is_some_and(|inst| match (f.opcode(inst), f.operands(inst)) {
                (Opcode::Select, [_, arms @ ..]) => arms.iter().any(|arm| !arm.is_local()),
                (opcode, _) => opcode.is_binary(),
            })
        };
        let is_not = |value: &Value| query.as_not(*value).is_some();
        let values = f.operands(phi);
        let shares_not = values.iter().any(is_not)
            && values.iter().all(|value| is_not(value) || f.cx.as_u64(*value).is_some());
        f.ty(phi) == litkit_ir::Type::I1
            && values.iter().copied().chain([condition]).any(is_logic)
            && !shares_not
    }

    /// Whether a value is there before the branch, or is cheap and safe to compute there.
    fn can_have_early(&self, value: Value, join: Block, needed: &mut Needed, depth: u32) -> bool {
        const MAX_DEPTH: u32 = 10;
        let (f, Some(inst)) = (&*self.f, value.as_inst()) else { return true };
        let home = f.block_of(inst);
        if home == join || as_jump(f, end_of(f, home)) != Some(join) || needed.insts.contains(&inst)
        {
            return home != join;
        }
        needed.cost += cost(self.module, f, inst);
        // One expensive instruction is let through, for the sake of the rules that it may enable.
        let is_affordable =
            needed.cost <= self.options.diamond_budget || needed.insts.is_empty() && depth == 0;
        let at = f.single_predecessor(home).map(|top| end_of(f, top));
        let can = is_affordable
            && depth < MAX_DEPTH
            && is_speculatable(self.module, f, inst, at)
            && f.operands(inst)
                .iter()
                .all(|&operand| self.can_have_early(operand, join, needed, depth + 1));
        needed.insts.push(inst);
        can
    }

    /// For an arm with one instruction, that jumps to the branch's other target.
    pub(super) fn speculate_block(&mut self, branch: Inst, arm: Block, join: Block) -> Applied {
        const MAX_SIZE: usize = 16;
        let (module, f, top) = (self.module, &*self.f, self.f.block_of(branch));
        let (condition, targets) = as_conditional(f, branch)?;
        let (jump, side) = (end_of(f, arm), usize::from(targets[1] == arm));
        ensure(
            self.options.speculates
                && as_jump(f, jump) == Some(join)
                && f.as_opcode(condition, Opcode::FCmp).is_none(),
        )?;
        ensure(!is_predictable(f, branch, 1 - side) && f.insts(arm).nth(MAX_SIZE).is_none())?;
        let free = ephemeral(module, f, f.insts(arm));
        let mut insts = f.insts(arm).filter(|inst| *inst != jump && !free.contains(inst));
        let (only, None) = (insts.next(), insts.next()) else { return None };
        drop(insts);
        let old_value = only.and_then(|store| self.value_before_store(store, top));
        if let Some(inst) = only {
            // What only the arm uses could have been sunk into it, so it counts too.
            let could_sink = |operand: Inst| {
                f.block_of(operand) == top
                    && !may_write_memory(module, f, operand)
                    && f.users(operand).all(|user| user == inst)
            };
            let is_cheap = || {
                is_speculatable(module, f, inst, Some(branch))
                    && cost(module, f, inst) <= self.options.speculation_budget
            };
            ensure(
                (old_value.is_some() || is_cheap())
                    && !f.operands(inst).iter().filter_map(|o| o.as_inst()).any(could_sink),
            )?;
        }
        let values = |f: &Function, phi| {
            Some([f.incoming_value(phi, arm)?, f.incoming_value(phi, top)?]).filter(|[a, b]| a != b)
        };
        let selects: SmallVec<[_; 4]> =
            f.phis(join).filter_map(|phi| Some((phi, values(f, phi)?))).collect();
        let is_doomed = |&(phi, values): &(Inst, [Value; 2])| {
            values.iter().any(|&value| self.is_undefined_with(value, phi, false))
        };
        ensure(
            (old_value.is_some() || !selects.is_empty())
                && selects.len() <= self.options.speculation_budget as usize
                && !selects.iter().any(is_doomed),
        )?;

        let f = &mut *self.f;
        let ordered = |mut values: [Value; 2]| {
            values.rotate_left(side);
            values
        };
        free.into_iter().for_each(|inst| f.erase(inst));
        if let Some(inst) = only {
            f.insert(inst, Position::Before(branch));
            drop_guarantees(f, inst);
            f.set_location(
                inst,
                old_value.and(merged_location(f.cx, f.location(branch), f.location(inst))),
            );
            if let Some(old) = old_value {
                let select = select_like(f, branch, inst, ordered([f.operand(inst, 0), old]));
                f.set_name(select, "spec.store.select");
                f.set_operand(inst, 0, select);
            }
        }
        for (phi, values) in selects {
            let select = select_like(f, branch, branch, ordered(values));
            f.set_name(select, "spec.select");
            for from in [top, arm] {
                f.set_operand(phi, f.incoming_index(phi, from)?, select);
            }
        }
        Some(())
    }

    /// What a store would overwrite, if the end of `top` shows that writing it back is harmless.
    fn value_before_store(&self, store: Inst, top: Block) -> Option<Value> {
        const WINDOW: usize = 10;
        let f = &*self.f;
        let (Opcode::Store, &[value, pointer]) = (f.opcode(store), f.operands(store)) else {
            return None;
        };
        let plain =
            |inst| f.op(inst).access().filter(|&access| access == Access::plain(access.align));
        let writes = |&inst: &Inst| may_write_memory(self.module, f, inst);
        let earlier = f.insts_backwards(top).take(WINDOW).find(writes)?;
        let (Opcode::Store, &[old, same]) = (f.opcode(earlier), f.operands(earlier)) else {
            return None;
        };
        (same == pointer
            && f.ty(old) == f.ty(value)
            && plain(earlier)?.align >= plain(store)?.align)
            .then_some(old)
    }
}
