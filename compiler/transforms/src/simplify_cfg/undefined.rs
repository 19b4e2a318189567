//! Paths that end in undefined behaviour are never taken.

use super::{Applied, Simplifier};
use crate::utils::branches::as_conditional;
use crate::utils::calls::call_intrinsic;
use crate::utils::emit::Emitter;
use crate::utils::ensure;
use crate::utils::merging::distinct_predecessors;
use crate::utils::phis::remove_edge;
use crate::utils::terminators::{end_of, jump_instead, remove_cases};
use crate::utils::unreachable::{cut_off_at, erase_blocks, is_null_valid};
use crate::utils::unwinding::remove_unwind_edge;
use litkit_analysis::effects::{always_continues, argument_has};
use litkit_ir::{Attr, Attribute, Block, Flags, Inst, Intrinsic, Opcode, Position, Value};

impl Simplifier<'_> {
    /// Whether the program is sure to misbehave soon after `inst` has got `value`, which is null or
    /// undefined. With `is_offset`, something has been added to that.
    pub(super) fn is_undefined_with(&self, value: Value, inst: Inst, is_offset: bool) -> bool {
        const WINDOW: usize = 32;
        let (f, Some(constant)) = (&*self.f, value.as_constant()) else { return false };
        if !f.cx.is_zero(constant) && !f.cx.is_undef_or_poison(constant) {
            return false;
        }
        let is_undef = f.cx.is_undef_or_poison(constant);
        for user in std::iter::successors(f.next_inst(inst), |&next| f.next_inst(next)).take(WINDOW)
        {
            let mut places =
                (0..f.operands(user).len()).filter(|&index| f.operand(user, index) == inst.into());
            if places.any(|index| self.misuses(value, is_undef, is_offset, user, index)) {
                return true;
            }
            if !always_continues(self.module, f, user) {
                break;
            }
        }
        false
    }

    fn misuses(
        &self,
        value: Value,
        is_undef: bool,
        is_offset: bool,
        user: Inst,
        index: usize,
    ) -> bool {
        let (module, f) = (self.module, &*self.f);
        let is_bad_pointer = || f.ty(value).is_ptr() && !is_null_valid(module, f, value);
        let breaks = |has: &dyn Fn(Attr) -> bool| {
            has(Attr::NoUndef) && (is_undef || has(Attr::NonNull) && !is_offset)
        };
        match f.opcode(user) {
            Opcode::GetElementPtr if index == 0 && f.ty(user).is_ptr() => {
                let moves = f.operands(user)[1..].iter().any(|&step| f.cx.as_u64(step) != Some(0));
                let stays_null = f.op(user).flags.contains(Flags::INBOUNDS) && is_bad_pointer();
                self.is_undefined_with(value, user, is_offset || moves && !stays_null)
            }
            opcode @ (Opcode::Load | Opcode::Store) => {
                index == usize::from(opcode == Opcode::Store)
                    && is_bad_pointer()
                    && f.op(user).access().is_some_and(|access| !access.volatile)
            }
            Opcode::Ret => breaks(&|attr| module[f.global()].attrs().result(f.cx).has(f.cx, attr)),
            Opcode::UDiv | Opcode::SDiv | Opcode::URem | Opcode::SRem => index == 1,
            Opcode::Call if module.called_intrinsic(f, user) == Some(Intrinsic::Assume) => {
                index == 0
            }
            Opcode::Call | Opcode::Invoke if is_undef || is_bad_pointer() => {
                let is_dereferenced = |attr| {
                    attr == Attr::NoUndef
                        && argument_has(module, f, user, index, Attr::Dereferenceable)
                };
                index == f.operands(user).len() - 1
                    || index < f.call_args(user).len()
                        && breaks(&|attr| {
                            argument_has(module, f, user, index, attr) || is_dereferenced(attr)
                        })
            }
            _ => false,
        }
    }

    pub(super) fn cut_undefined_edge(&mut self, block: Block) -> Applied {
        let f = &*self.f;
        let doomed = |phi| {
            let mut checked = None;
            let is_doomed = |&(value, from): &(Value, Block)| {
                value.as_constant().is_some_and(|c| f.cx.is_zero(c) || f.cx.is_undef_or_poison(c))
                    && matches!(f.opcode(end_of(f, from)), Opcode::Br | Opcode::Switch)
                    && checked.replace(value) != Some(value)
                    && self.is_undefined_with(value, phi, false)
            };
            f.incoming(phi).find(is_doomed)
        };
        let (_, from) = f.phis(block).find_map(doomed)?;
        let (end, f) = (end_of(self.f, from), &mut *self.f);
        if f.opcode(end) == Opcode::Br {
            return self.avoid_target(from, block);
        }
        let nowhere = f.add_block("unreachable", Some(block));
        f.builder(Position::End(nowhere)).unreachable();
        (0..f.targets(end).filter(|&target| target == block).count())
            .for_each(|_| remove_edge(f, from, block));
        f.replace_target(end, block, nowhere);
        Some(())
    }

    /// What a branch has tested is kept as an assumption.
    fn avoid_target(&mut self, from: Block, avoided: Block) -> Applied {
        let (branch, module, f) = (end_of(self.f, from), self.module, &mut *self.f);
        let Some((condition, targets)) = as_conditional(f, branch).filter(|(_, [a, b])| a != b)
        else {
            cut_off_at(f, branch);
            return Some(());
        };
        let is_negated = targets[0] == avoided;
        let holds = if is_negated {
            Emitter::before(module, f, branch).not(condition, "")
        } else {
            condition
        };
        call_intrinsic(module, f, Position::Before(branch), Intrinsic::Assume, &[], &[holds]);
        jump_instead(f, from, targets[usize::from(is_negated)]);
        Some(())
    }

    pub(super) fn simplify_unreachable(&mut self, block: Block, end: Inst) -> Applied {
        let (module, mut changed) = (self.module, false);
        let leads_on = |f: &litkit_ir::Function, inst| {
            always_continues(module, f, inst) && f.opcode(inst) != Opcode::CatchPad
        };
        let is_kept_pad = |f: &litkit_ir::Function, inst| {
            f.opcode(inst).is_eh_pad()
                && f.users(inst).next().is_some()
                && f.ty(inst) == litkit_ir::Type::TOKEN
        };
        while let Some(inst) = self
            .f
            .prev_inst(end)
            .filter(|&inst| leads_on(self.f, inst) && !is_kept_pad(self.f, inst))
        {
            self.f.erase_records(inst);
            self.f.erase(inst);
            changed = true;
        }
        if self.f.prev_inst(end).is_some() {
            return ensure(changed);
        }
        for from in distinct_predecessors(self.f, block) {
            let (edge, f) = (end_of(self.f, from), &mut *self.f);
            changed |= match f.opcode(edge) {
                Opcode::Br => self.avoid_target(from, block).is_some(),
                Opcode::Switch => remove_cases(f, edge, false, |_, _, target| target == block),
                Opcode::CleanupRet => {
                    cut_off_at(f, edge);
                    true
                }
                _ if f.unwind_target(edge) == Some(block) => {
                    remove_unwind_edge(f, from);
                    let cx = f.cx;
                    if let Some(call) = f.op_mut(edge).call_mut() {
                        call.attrs = call.attrs.with_function(
                            cx,
                            call.attrs.function(cx).with(cx, [Attribute::Flag(Attr::NoUnwind)]),
                        );
                    }
                    true
                }
                _ => false,
            };
        }
        if changed && block != self.f.entry() && self.f.predecessors(block).next().is_none() {
            erase_blocks(self.f, &[block]);
        }
        ensure(changed)
    }
}
