//! Moving what all successors of a block do into that block.

use super::speculate::select_like;
use super::{Applied, Simplifier};
use crate::utils::debug_info::merged_location;
use crate::utils::merging::distinct;
use crate::utils::phis::{copy_edge, phis_of, remove_edge};
use crate::utils::terminators::erase_terminator;
use crate::utils::{absorb, ensure, is_same_operation, is_speculatable};
use litkit_analysis::effects::{always_continues, call_has, may_read_memory, may_write_memory};
use litkit_ir::{Attr, Block, Function, Inst, Intrinsic, MdKind, Opcode, Position, TailKind};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// What the instructions do that were left behind in one successor.
#[derive(Clone, Copy, Default)]
struct Passed {
    reads: bool,
    has_effects: bool,
    may_leave: bool,
}

fn are_alike(f: &Function, a: Inst, b: Inst) -> bool {
    let is_swapped = || {
        let (&[x, y], op) = (f.operands(a), f.op(a)) else { return false };
        let mirrored = op.predicate().map(litkit_values::Comparison::swapped);
        f.operands(b) == [y, x]
            && op.opcode == f.opcode(b)
            && (op.opcode.is_commutative() || mirrored.is_some() && mirrored == f.op(b).predicate())
    };
    f.opcode(a) != Opcode::Phi
        && f.attachment(a, MdKind::MMRA) == f.attachment(b, MdKind::MMRA)
        && (f.operands(a) == f.operands(b) && is_same_operation(f, a, b) || is_swapped())
}

impl Simplifier<'_> {
    /// Unless the options say so, only whole blocks are hoisted.
    pub(super) fn hoist_common(&mut self, block: Block, branch: Inst) -> Applied {
        let f = &*self.f;
        ensure(f.targets(branch).all(|arm| {
            !f.is_address_taken(arm) && f.single_predecessor(arm).is_some() && arm != block
        }))?;
        let arms = f.targets(branch).filter_map(|arm| f.first_inst(arm));
        let mut row: SmallVec<[Inst; 4]> =
            arms.filter(|&first| f.opcode(first) != Opcode::Unreachable).collect();
        let is_whole = |&other: &Inst| {
            f.insts(f.block_of(row[0]))
                .zip(f.insts(f.block_of(other)))
                .all(|(a, b)| are_alike(f, a, b))
        };
        ensure(row.len() > 1 && (self.options.hoists || row[1..].iter().all(is_whole)))?;
        let (mut passed, mut skipped, mut changed) = (vec![Passed::default(); row.len()], 0, None);
        loop {
            let f = &*self.f;
            let is_common = row[1..].iter().all(|&other| are_alike(f, row[0], other));
            let Some(next) = row.iter().map(|&inst| f.next_inst(inst)).collect() else {
                return (is_common && skipped == 0)
                    .then(|| self.hoist_terminator(block, branch, &row))
                    .flatten()
                    .or(changed);
            };
            if is_common
                && row.iter().zip(&passed).all(|(&inst, &passed)| self.can_hoist(inst, passed))
            {
                self.hoist_records(branch, &row);
                self.f.insert(row[0], Position::Before(branch));
                self.unite(&row, true);
                changed = Some(());
            } else if skipped < self.options.skip_limit {
                skipped += 1;
                for (&inst, passed) in row.iter().zip(&mut passed) {
                    let continues = always_continues(self.module, f, inst);
                    passed.reads |= may_read_memory(self.module, f, inst);
                    passed.has_effects |= !continues
                        || may_write_memory(self.module, f, inst)
                        || f.opcode(inst) == Opcode::Alloca;
                    passed.may_leave |= !continues;
                }
            } else {
                return changed;
            }
            row = next;
        }
    }

    /// Lets the first of some equal instructions stand for them all.
    pub(super) fn unite(&mut self, row: &[Inst], has_moved: bool) {
        let f = &mut *self.f;
        for &other in &row[1..] {
            absorb(self.module, f, row[0], other, has_moved);
            f.set_location(row[0], merged_location(f.cx, f.location(row[0]), f.location(other)));
            f.replace_all_uses(other, row[0]);
            f.erase(other);
        }
    }

    /// Moves the debug records that all of the instructions have before them.
    fn hoist_records(&mut self, branch: Inst, row: &[Inst]) {
        let f = &mut *self.f;
        let content = |f: &Function, inst| {
            let record = f.record(*f.records(inst).first()?);
            let values = record
                .value
                .and_then(|value| value.as_wrapped())
                .map(|held| f.wrapped_values(held).to_vec());
            Some((record.kind, record.variable, record.expression, record.location, values))
        };
        while content(f, row[0]).is_some()
            && row.iter().all(|&inst| content(f, inst) == content(f, row[0]))
        {
            row.iter()
                .for_each(|&inst| f.move_record(f.records(inst)[0], Position::Before(branch)));
        }
    }

    pub(super) fn must_stay_apart(&self, inst: Inst) -> bool {
        let (module, f) = (self.module, &*self.f);
        [Attr::NoMerge, Attr::Convergent].iter().any(|&attr| call_has(module, f, inst, attr))
            || f.op(inst).call().is_some_and(|call| call.tail == Some(TailKind::MustTail))
            || module.called_intrinsic(f, inst) == Some(Intrinsic::Deoptimize)
    }

    fn can_hoist(&self, inst: Inst, passed: Passed) -> bool {
        let (module, f) = (self.module, &*self.f);
        let writes = may_write_memory(module, f, inst);
        let is_ordered = writes
            || may_read_memory(module, f, inst)
            || !always_continues(module, f, inst)
            || f.opcode(inst) == Opcode::Alloca;
        let is_blocked = passed.reads && writes
            || passed.has_effects && is_ordered
            || passed.may_leave && !is_speculatable(module, f, inst, None);
        let is_local = |operand: Inst| f.block_of(operand) == f.block_of(inst);
        !is_blocked
            && !self.must_stay_apart(inst)
            && !f.operands(inst).iter().filter_map(|o| o.as_inst()).any(is_local)
    }

    /// The arms are left without predecessors. Where phis tell them apart, selects now do.
    fn hoist_terminator(&mut self, block: Block, branch: Inst, row: &[Inst]) -> Applied {
        let f = &*self.f;
        let (first, arms) = (row[0], Vec::from_iter(row.iter().map(|&end| f.block_of(end))));
        ensure(f.opcode(first) != Opcode::CallBr && !self.must_stay_apart(first))?;
        let phis: Vec<_> =
            distinct(f.targets(first)).into_iter().flat_map(|target| phis_of(f, target)).collect();
        let mut choices = Vec::new();
        for phi in phis {
            let values: SmallVec<[_; 2]> =
                arms.iter().filter_map(|&arm| f.incoming_value(phi, arm)).collect();
            if values.iter().any(|&value| value != values[0]) {
                let is_result = |value: &litkit_ir::Value| {
                    value.as_inst().is_some_and(|inst| row.contains(&inst))
                };
                let is_doomed = |&value: &_| self.is_undefined_with(value, phi, false);
                ensure(
                    f.opcode(branch) == Opcode::Br
                        && !values.iter().any(|v| is_result(v) || is_doomed(v)),
                )?;
                choices.push((phi, [values[0], values[1]]));
            }
        }
        self.hoist_records(branch, row);
        let f = &mut *self.f;
        let mut selects = FxHashMap::default();
        for (phi, values) in choices {
            let select = *selects.entry(values).or_insert_with(|| {
                let select = select_like(f, branch, branch, values);
                f.op_mut(select).flags = f.op(phi).flags;
                f.set_name(select, [f.name(values[0]), b".", f.name(values[1])].concat());
                select
            });
            for index in 0..f.operands(phi).len() {
                if arms.contains(&f.incoming_blocks(phi)[index]) {
                    f.set_operand(phi, index, select);
                }
            }
        }
        let hoisted = f.duplicate(first);
        f.insert(hoisted, Position::Before(branch));
        f.take_name(hoisted, first);
        for &end in row {
            if f.opcode(end) == Opcode::Invoke && end != first {
                absorb(self.module, f, hoisted, end, true);
            }
            f.set_location(hoisted, merged_location(f.cx, f.location(hoisted), f.location(end)));
            f.replace_all_uses(end, hoisted);
        }
        f.targets(first)
            .collect::<Vec<_>>()
            .into_iter()
            .for_each(|target| copy_edge(f, target, arms[0], block));
        for target in f.targets(branch).collect::<Vec<_>>() {
            remove_edge(f, block, target);
        }
        erase_terminator(self.module, f, branch);
        Some(())
    }
}
