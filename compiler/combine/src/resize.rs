//! Computing an expression in another width, which makes a cast of its result needless.

use crate::prelude::*;
use Opcode::*;
use litkit_ir::Op;

const MAX_DEPTH: u32 = 8;

impl Combiner<'_> {
    /// Whether the bits that a value and a type have in common can be computed in that type.
    pub(crate) fn can_compute_in(&self, value: Value, ty: Type, depth: u32) -> bool {
        let (q, term) = (self.query(), self.term(value));
        let ([a, b, c], can) = (term.args, |value| self.can_compute_in(value, ty, depth + 1));
        let (from, to) = (q.bits_of(term.ty), q.bits_of(ty));
        let fits = |value| q.is_clear(value, !Int::low(from, to));
        let is_short = || q.range(b).max(false).amount() < to.min(from);
        match term.kind.opcode() {
            _ if value.as_constant().is_some() => q.is_immediate(value),
            Trunc | ZExt | SExt if q.ty(a) == ty => true,
            _ if !q.is_one(value) || depth == MAX_DEPTH => false,
            Trunc | ZExt | SExt => true,
            Add | Sub | Mul | And | Or | Xor => can(b) && can(a),
            Shl => can(a) && can(b) && is_short() && (to < from || b.as_constant().is_some()),
            UDiv | URem => to < from && can(a) && can(b) && fits(a) && fits(b),
            LShr => to < from && can(a) && can(b) && is_short() && fits(a),
            AShr => to < from && can(a) && can(b) && is_short() && q.sign_bits(a) > from - to,
            Select => can(b) && can(c),
            Phi => value.as_inst().is_some_and(|phi| {
                self.f.operands(phi).len() <= 8
                    && self.f.operands(phi).iter().all(|&input| can(input))
            }),
            _ => false,
        }
    }

    /// A wider result has anything in its upper bits; `signed` says how constants are extended.
    pub(crate) fn compute_in(&mut self, value: Value, ty: Type, signed: bool) -> Value {
        let (term, Some(inst)) = (self.term(value), value.as_inst()) else {
            return self.resize(value, ty, signed);
        };
        let [a, b, c] = term.args;
        let new = self.before(inst, |this| match term.kind.opcode() {
            opcode @ (Trunc | ZExt | SExt) => this.resize(a, ty, opcode == SExt),
            Select => {
                let [x, y] = [b, c].map(|arm| this.compute_in(arm, ty, signed));
                this.select_like(value, a, x, y)
            }
            Phi => {
                let phi = this.insert(Op::new(Phi, ty), &[]);
                for (input, from) in this.f.incoming(inst).collect::<Vec<_>>() {
                    let input = this.compute_in(input, ty, signed);
                    this.f.add_incoming(phi, input, from);
                }
                phi.into()
            }
            opcode => {
                let operands = [a, b].map(|operand| this.compute_in(operand, ty, signed));
                this.apply(opcode, term.flags & Flags::EXACT, &operands)
            }
        });
        if new.as_inst().is_some() && new != a {
            self.f.take_name(new, inst);
        }
        new
    }

    /// `trunc (x >> by)` in lanes that are only twice as wide as the result, which need fewer registers.
    pub(crate) fn shift_in_half(&mut self, x: Value, by: Int, ty: Type) -> Option<Value> {
        let bits = Some(2 * self.query().bits_of(ty)).filter(|bits| matches!(bits, 16 | 32))?;
        let half = self.f.cx.with_scalar(ty, Type::int(bits));
        self.can_compute_in(x, half, 0).then(|| {
            let narrow = self.compute_in(x, half, false);
            let shifted = self.with_int(LShr, narrow, by.zext(bits));
            self.resize(shifted, ty, false)
        })
    }

    /// A `trunc`, `zext` or `sext` of an expression that can be computed in the new width.
    pub(crate) fn resize_expression(&mut self, root: &Term) -> Option<Value> {
        let (source, ty, opcode) = (root.args[0], root.ty, root.kind.opcode());
        let is_worthwhile =
            self.may_resize(self.f.ty(source), ty) || ty.is_vector() && opcode == Trunc;
        if !is_worthwhile
            || source.as_inst().is_none()
            || self.term(source).kind.opcode().is_cast()
            || !self.can_compute_in(source, ty, 0)
        {
            return None;
        }
        let (from, to) = (self.query().bits(source), self.query().bits_of(ty));
        let result = self.compute_in(source, ty, opcode == SExt);
        Some(match opcode {
            Trunc => result,
            ZExt => self.with_int(And, result, Int::low(to, from)),
            _ if self.query().sign_bits(result) > to - from => result,
            _ => {
                let raised = self.with_int(Shl, result, Int::of(to, to - from));
                self.with_int(AShr, raised, Int::of(to, to - from))
            }
        })
    }
}
