//! An operation on a `select` or a phi, moved into its arms where that makes some of them constant.

use crate::prelude::*;
use litkit_ir::{MdKind, Op};
use smallvec::SmallVec;

impl Combiner<'_> {
    /// A `select` with the weights of `model`, whose condition it has.
    pub(crate) fn select_like(
        &mut self,
        model: Value,
        condition: Value,
        if_true: Value,
        if_false: Value,
    ) -> Value {
        let made = self.apply(Opcode::Select, NONE, &[condition, if_true, if_false]);
        if let (Some(model), Some(new)) = (model.as_inst(), made.as_inst()) {
            for kind in [MdKind::PROF, MdKind::UNPREDICTABLE] {
                self.f.set_attachment(new, kind, self.f.attachment(model, kind));
            }
        }
        made
    }

    fn operands_with(&self, inst: Inst, old: Value, new: Value) -> SmallVec<[Value; 4]> {
        self.f
            .operands(inst)
            .iter()
            .map(|&operand| if operand == old { new } else { operand })
            .collect()
    }

    /// A copy of an instruction that has `new` for `old`.
    fn copy_with(&mut self, inst: Inst, old: Value, new: Value) -> Value {
        let mut op = *self.f.op(inst);
        if let Some(call) = op.call_mut() {
            call.attrs = litkit_ir::AttrList::EMPTY;
        }
        self.emit(op, &self.operands_with(inst, old, new))
    }

    /// The instruction has no effect, and all its other operands must be constants.
    pub(crate) fn push_into_choice(&mut self, inst: Inst) -> Option<Value> {
        let mut variables =
            self.f.operands(inst).iter().filter(|operand| operand.as_constant().is_none());
        let choice = variables.next()?.as_inst().filter(|_| variables.next().is_none())?;
        let (from, to) = (self.f.ty(choice), self.f.ty(inst));
        let worsens_type =
            matches!(self.f.opcode(inst), Opcode::Trunc | Opcode::ZExt | Opcode::SExt)
                && from.is_int()
                && !self.may_resize(from, to);
        match self.f.opcode(choice) {
            Opcode::Select => self.push_into_select(inst, choice),
            Opcode::Phi if !worsens_type => self.push_into_phi(inst, choice),
            _ => None,
        }
    }

    fn push_into_select(&mut self, inst: Inst, select: Inst) -> Option<Value> {
        let (q, term) = (self.query(), self.term(select));
        let [condition, x, y] = term.args;
        let (test, is_compare) = (q.term(condition), self.f.op(inst).predicate().is_some());
        let keeps_lanes = q.ty(condition) == Type::I1
            || self.cx.vector_len(term.ty) == self.cx.vector_len(self.f.ty(inst));
        let is_extreme = matches!(test.kind, Kind::FCmp(_)) && test.other(x) == Some(y);
        let is_narrowed_apart = self.f.opcode(inst).is_cast()
            && self.f.opcode(inst) != Opcode::Trunc
            && test.kind.predicate().is_some()
            && q.ty(test.args[0]) == term.ty;
        if q.is_bool(x)
            || !keeps_lanes
            || is_extreme
            || is_narrowed_apart
            || !is_compare && x.as_constant().is_none() && y.as_constant().is_none()
        {
            return None;
        }
        let simpler = [x, y].map(|arm| {
            q.shallow()
                .simplify_with(inst, &self.operands_with(inst, term.value, arm))
                .filter(|result| result.as_constant().is_some())
        });
        let may_copy = q.is_one(term.value) && q.is_safe_to_speculate(inst);
        let is_free = simpler.iter().all(Option::is_some)
            && (is_compare || q.is_one(term.value) || self.f.opcode(inst).is_binary());
        if !(is_free || may_copy && simpler.iter().any(Option::is_some)) {
            return None;
        }
        let [x, y] = [(x, simpler[0]), (y, simpler[1])]
            .map(|(arm, simpler)| simpler.unwrap_or_else(|| self.copy_with(inst, term.value, arm)));
        Some(self.select_like(term.value, condition, x, y))
    }

    fn push_into_phi(&mut self, inst: Inst, phi: Inst) -> Option<Value> {
        let (q, f, block) = (self.query(), &*self.f, self.f.block_of(phi));
        if !f.has_one_use(phi)
            || f.operands(phi).iter().filter(|input| input.as_constant().is_none()).nth(1).is_some()
        {
            return None;
        }
        let folded = |input: Value| {
            input
                .as_constant()
                .and_then(|_| q.simplify_with(inst, &self.operands_with(inst, phi.into(), input)))
                .filter(|&result| q.is_immediate(result) || f.ty(result).is_ptr())
        };
        let inputs: SmallVec<[_; 4]> =
            f.incoming(phi).map(|(input, from)| (input, from, folded(input))).collect();
        let mut others = inputs.iter().filter(|input| input.2.is_none());
        if let Some(&(input, from, _)) = others.next() {
            // A copy in a loop's latch would come round again without end.
            let ends_in_jump = f
                .terminator(from)
                .is_some_and(|jump| f.opcode(jump) == Opcode::Br && f.operands(jump).len() == 1);
            let is_forward = !self.dominators.dominates(block, from)
                && input.as_inst().is_none_or(|inst| {
                    f.opcode(inst) != Opcode::Phi || !self.options.aliasing.is_in_cycle(&q, block)
                });
            if others.next().is_some()
                || inputs.len() == 1
                || !ends_in_jump
                || !is_forward
                || !q.is_safe_to_speculate(inst)
            {
                return None;
            }
        }
        let new = self.before(phi, |c| c.insert(Op::new(Opcode::Phi, c.f.ty(inst)), &[]));
        for (input, from, folded) in inputs {
            let end = self.f.terminator(from)?;
            let value = folded
                .unwrap_or_else(|| self.before(end, |c| c.copy_with(inst, phi.into(), input)));
            self.f.add_incoming(new, value, from);
        }
        self.f.set_location(new, self.f.location(phi));
        self.f.take_name(new, phi);
        Some(new.into())
    }

    pub(crate) fn freeze(&mut self, inst: Inst, root: &Term) -> Option<Value> {
        let (q, source) = (self.query(), root.args[0]);
        if let Some(constant) = source.as_constant() {
            let defined = |part: Constant| {
                if self.cx.is_undef_or_poison(part) {
                    self.cx.zero(self.cx.constant_type(part))
                } else {
                    part
                }
            };
            let frozen = if root.ty.is_vector() {
                q.folder().elements(root.ty, |lane| self.cx.element(constant, lane).map(defined))?
            } else {
                defined(constant)
            };
            return q.is_well_defined(frozen.into()).then_some(frozen.into());
        }
        // An operation that only passes poison on can have its one doubtful operand frozen instead.
        let operation = source.as_inst().filter(|_| q.is_one(source))?;
        let opcode = self.f.opcode(operation);
        let mut doubtful = self
            .f
            .operands(operation)
            .iter()
            .enumerate()
            .filter(|&(_, &operand)| !q.is_well_defined(operand));
        let passes_on = matches!(
            opcode,
            Opcode::Add
                | Opcode::Sub
                | Opcode::Mul
                | Opcode::And
                | Opcode::Or
                | Opcode::Xor
                | Opcode::ICmp
                | Opcode::Trunc
                | Opcode::ZExt
                | Opcode::SExt
                | Opcode::GetElementPtr
        );
        let (first, None, true) =
            (doubtful.next().map(|(index, &operand)| (index, operand)), doubtful.next(), passes_on)
        else {
            return self.push_into_choice(inst);
        };
        self.drop_promises(operation);
        if let Some((index, operand)) = first {
            let frozen = self.before(operation, |c| c.apply(Opcode::Freeze, NONE, &[operand]));
            self.set_operand(operation, index, frozen);
        }
        Some(source)
    }
}
