//! Regrouping an expression so that a part of it is the same in every round.

use super::Mover;
use crate::utils::emit::Emitter;
use crate::utils::ensure;
use crate::utils::erase::erase_if_dead;
use crate::utils::terminators::end_of;
use litkit_ir::{Flags, Inst, Op, Opcode, Position, Value};

impl Mover<'_> {
    pub(super) fn in_preheader(&mut self) -> Emitter<'_> {
        let entry = end_of(self.f, self.shape.preheader);
        Emitter::before(self.module, self.f, entry)
    }

    pub(super) fn reassociate(&mut self, inst: Inst) -> Option<()> {
        match self.f.opcode(inst) {
            Opcode::GetElementPtr => self.swap_offsets(inst),
            Opcode::Add | Opcode::Mul | Opcode::Xor => self.join_invariants(inst),
            Opcode::And | Opcode::Or => {
                self.join_bounds(inst).or_else(|| self.join_invariants(inst))
            }
            Opcode::Select => self.join_bounds(inst),
            Opcode::ICmp => self.isolate_variant(inst),
            Opcode::FDiv => self.multiply_by_reciprocal(inst),
            _ => None,
        }
    }

    /// The operand that changes, and the one that does not.
    pub(super) fn split_operands(&self, inst: Inst) -> Option<(Value, Value)> {
        let &[a, b] = self.f.operands(inst) else { return None };
        match [a, b].map(|operand| self.shape.is_invariant(self.f, operand)) {
            [false, true] => Some((a, b)),
            [true, false] => Some((b, a)),
            _ => None,
        }
    }

    /// `(x + a) + b` is `x + (a + b)`.
    fn join_invariants(&mut self, outer: Inst) -> Option<()> {
        let (op, (inner, b)) = (*self.f.op(outer), self.split_operands(outer)?);
        let inner =
            self.f.as_opcode(inner, op.opcode).filter(|&inner| self.f.has_one_use(inner))?;
        let (x, a) = self.split_operands(inner)?;
        let shared = op.flags & self.f.op(inner).flags;
        let flags =
            if op.opcode == Opcode::Mul || shared == Flags::NSW { Flags::empty() } else { shared };
        let joined = self.in_preheader().flagged(op.opcode, flags, a, b, "invariant.op");
        let f = &mut *self.f;
        f.op_mut(outer).flags = flags;
        f.set_operand(outer, 0, x);
        f.set_operand(outer, 1, joined);
        if !f.name(outer).is_empty() {
            f.set_name(outer, f.derived_name(outer, ".reass"));
        }
        ensure(erase_if_dead(self.module, f, inner))
    }

    /// `gep (gep p, i), a` is `gep (gep p, a), i`. A constant `a` is better left to the access.
    fn swap_offsets(&mut self, outer: Inst) -> Option<()> {
        let (f, query) = (&*self.f, self.query());
        let inner = f
            .as_opcode(f.operand(outer, 0), Opcode::GetElementPtr)
            .filter(|&inner| f.has_one_use(inner) && f.ty(outer).is_ptr())?;
        let (mut fixed, mut moving) = (f.operands(outer).to_vec(), f.operands(inner).to_vec());
        let is_fixed = |value: &Value| self.shape.is_invariant(f, *value);
        ensure(
            is_fixed(&moving[0])
                && fixed[1..].iter().all(is_fixed)
                && fixed[1..].iter().any(|index| index.is_local()),
        )?;
        let goes_up =
            fixed[1..].iter().chain(&moving[1..]).all(|&index| query.is_non_negative(index));
        let flags = if goes_up { f.op(outer).flags & f.op(inner).flags } else { Flags::empty() };
        let [fixed_op, moving_op] = [outer, inner].map(|inst| f.op(inst).with_flags(flags));
        fixed[0] = moving[0];
        moving[0] = self.in_preheader().value(fixed_op, &fixed, "invariant.gep");
        let new = self.f.builder(Position::Before(outer)).add(moving_op, &moving);
        self.f.set_name(new, "gep");
        self.f.replace_all_uses(outer, new);
        self.f.erase(outer);
        ensure(erase_if_dead(self.module, self.f, inner))
    }

    fn multiply_by_reciprocal(&mut self, division: Inst) -> Option<()> {
        let (op, divisor) = (*self.f.op(division), self.f.operand(division, 1));
        ensure(op.flags.contains(Flags::ARCP) && self.shape.is_invariant(self.f, divisor))?;
        let mut out = self.in_preheader();
        let one = out.cast(
            Opcode::SiToFp,
            out.int(out.f.cx.with_scalar(op.ty, litkit_ir::Type::I32), 1),
            op.ty,
            "",
        );
        let reciprocal = out.value(op, &[one, divisor], "");
        *self.f.op_mut(division) = Op { opcode: Opcode::FMul, ..op };
        self.f.set_operand(division, 1, reciprocal);
        Some(())
    }
}
