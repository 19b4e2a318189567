//! Values whose complement or negation costs no more instructions than they do.

use crate::prelude::*;
use litkit_ir::{Detail, MdKind};

const MAX_DEPTH: u32 = 3;

impl Combiner<'_> {
    /// `None` if `~value` is not free; otherwise whether making it gets rid of a `not`.
    fn complement_cost(&self, value: Value, depth: u32) -> Option<bool> {
        use Opcode::*;
        let q = self.query();
        if q.as_not(value).is_some() || q.is_immediate(value) {
            return Some(value.as_constant().is_none());
        }
        let term = Some(q.term(value)).filter(|_| depth < MAX_DEPTH && q.is_one(value))?;
        let ([a, b, c], cost) = (term.args, |value| self.complement_cost(value, depth + 1));
        match term.kind.opcode() {
            ICmp | FCmp => Some(false),
            Add | Xor => cost(b).or_else(|| cost(a)),
            Sub | AShr | SExt => cost(a),
            _ if let Some(both) = q.as_logical(&term, true).or(q.as_logical(&term, false)) => {
                Some(cost(both.args[0])? | cost(both.args[1])?)
            }
            Select => Some(cost(b)? | cost(c)?),
            _ if term.kind.picks_by().is_some() || matches!(term.kind.opcode(), And | Or) => {
                Some(cost(a)? | cost(b)?)
            }
            _ => None,
        }
    }

    pub(crate) fn is_free_to_invert(&self, value: Value) -> bool {
        self.complement_cost(value, 0).is_some()
    }

    /// `~value`, which must be free.
    pub(crate) fn inverted(&mut self, value: Value) -> Value {
        use Opcode::*;
        let (q, term) = (self.query(), self.term(value));
        let [a, b, c] = term.args;
        match term.kind.opcode() {
            _ if let Some(inner) = q.as_not(value) => inner,
            _ if value.as_constant().is_some() || !self.is_free_to_invert(value) => self.not(value),
            ICmp | FCmp => self.apply(term.kind.compared().inverse(), term.flags, &[a, b]),
            opcode @ (Add | Xor) => {
                let (kept, free) = if self.is_free_to_invert(b) { (a, b) } else { (b, a) };
                let inverted = self.inverted(free);
                if opcode == Add {
                    self.apply(Sub, NONE, &[inverted, kept])
                } else {
                    self.apply(Xor, NONE, &[kept, inverted])
                }
            }
            opcode @ (Sub | AShr | SExt) => {
                let inverted = self.inverted(a);
                if opcode == SExt {
                    self.cast_with(SExt, NONE, inverted, term.ty)
                } else {
                    self.apply(if opcode == Sub { Add } else { AShr }, NONE, &[inverted, b])
                }
            }
            Select
                if let Some(is_and) = [true, false]
                    .into_iter()
                    .find(|&is_and| q.as_logical(&term, is_and).is_some()) =>
            {
                let [x, y] = [a, if is_and { b } else { c }].map(|operand| self.inverted(operand));
                self.logical(!is_and, x, y)
            }
            Select => {
                let [x, y] = [b, c].map(|arm| self.inverted(arm));
                self.select_like(value, a, x, y)
            }
            opcode => {
                let opposite = term
                    .kind
                    .picks_by()
                    .map_or(if opcode == And { Or } else { And }.into(), |picks| {
                        Kind::picking(picks.swapped())
                    });
                let operands = [a, b].map(|operand| self.inverted(operand));
                self.apply(opposite, NONE, &operands)
            }
        }
    }

    /// Whether all users of a condition would as soon have its opposite.
    pub(crate) fn users_can_invert(&self, condition: Inst) -> bool {
        let (q, f) = (self.query(), &*self.f);
        f.uses(condition).enumerate().all(|(count, operand)| {
            let user = q.term(f.user(operand).into());
            count < 16
                && match user.kind.opcode() {
                    Opcode::Br => true,
                    Opcode::Select => {
                        f.operand_index(operand) == 0
                            && q.as_logical(&user, true).or(q.as_logical(&user, false)).is_none()
                    }
                    _ => q.as_not(user.value).is_some(),
                }
        })
    }

    /// Inverts a comparison, and its users to make up for that.
    pub(crate) fn invert_with_users(&mut self, compare: Inst) -> Option<Value> {
        let op = self.f.op_mut(compare);
        op.detail = Detail::Predicate(op.predicate()?.inverse());
        for user in self.f.users(compare).collect::<Vec<_>>() {
            match self.f.opcode(user) {
                Opcode::Xor => self.replace(user, compare.into()),
                _ => self.swap_arms(user),
            }
        }
        self.f.replace_debug_uses(compare, self.cx.poison(self.f.ty(compare)));
        Some(compare.into())
    }

    /// Exchanges the targets of a branch or the values of a `select`, with their weights.
    pub(crate) fn swap_arms(&mut self, inst: Inst) {
        self.f.swap_operands(inst, 1, 2);
        if let Some(weights) = self.f.attachment(inst, MdKind::PROF) {
            let mut operands: Vec<_> = self.cx.node(weights).operands().collect();
            if let [_, .., first, second] = &mut operands[..] {
                std::mem::swap(first, second);
            }
            self.f.set_attachment(inst, MdKind::PROF, Some(self.cx.tuple(&operands)));
        }
    }

    fn negation_is_free(&self, value: Value, depth: u32) -> bool {
        use Opcode::*;
        let (q, term) = (self.query(), self.term(value));
        let ([a, b, c], is_free) =
            (term.args, |value| depth < MAX_DEPTH && self.negation_is_free(value, depth + 1));
        match term.kind.opcode() {
            _ if value.as_constant().is_some() => q.is_immediate(value),
            Sub if q.is_null(a) => true,
            _ if !q.is_one(value) => false,
            Sub => true,
            ZExt | SExt => q.is_bool(a),
            LShr | AShr => q.is_literal(b, Operand::SignIndex, false),
            Xor => q.as_not(value).is_some(),
            SDiv => q.int(b).is_some_and(|by| by != 1 && !by.is_signed_min()),
            Mul => is_free(b) || is_free(a),
            Shl | Trunc => is_free(a),
            Add => is_free(a) && is_free(b),
            Select => is_free(b) && is_free(c),
            _ => false,
        }
    }

    pub(crate) fn is_free_to_negate(&self, value: Value) -> bool {
        self.negation_is_free(value, 0)
    }

    /// `-value`, which must be free.
    pub(crate) fn negated(&mut self, value: Value) -> Value {
        use Opcode::*;
        let (term, zero) = (self.term(value), self.cx.zero(self.f.ty(value)).into());
        let [a, b, c] = term.args;
        let (opcode, flags, operands) = match term.kind.opcode() {
            _ if value.as_constant().is_some() || !self.is_free_to_negate(value) => {
                (Sub, NONE, [zero, value])
            }
            Sub if a == zero => return b,
            Sub => (Sub, NONE, [b, a]),
            opcode @ (ZExt | SExt) => {
                return self.cast_with(if opcode == ZExt { SExt } else { ZExt }, NONE, a, term.ty);
            }
            opcode @ (LShr | AShr) => {
                (if opcode == LShr { AShr } else { LShr }, term.flags, [a, b])
            }
            Xor => (Add, NONE, [self.inverted(value), self.cx.int(term.ty, 1).into()]),
            SDiv => (SDiv, term.flags, [a, self.negated(b)]),
            Mul if self.is_free_to_negate(b) => (Mul, NONE, [a, self.negated(b)]),
            opcode @ (Mul | Shl) => (opcode, NONE, [self.negated(a), b]),
            Add => (Add, NONE, [self.negated(a), self.negated(b)]),
            Trunc => {
                let wide = self.negated(a);
                return self.cast_with(Trunc, NONE, wide, term.ty);
            }
            _ => {
                let [x, y] = [b, c].map(|arm| self.negated(arm));
                return self.select_like(value, a, x, y);
            }
        };
        self.apply(opcode, flags, &operands)
    }
}
