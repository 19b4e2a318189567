//! Moving what does not change to one side of a comparison, where it is computed once.

use super::Mover;
use crate::utils::ensure;
use crate::utils::erase::{erase_if_dead, erase_if_unused};
use crate::utils::terminators::end_of;
use litkit_ir::{Op, Position};
use litkit_values::prelude::*;

impl Mover<'_> {
    /// A comparison by order that has the operand that changes first.
    fn as_bound(&self, test: Value) -> Option<(Predicate, Value, Value)> {
        let test = self.f.as_opcode(test, Opcode::ICmp)?;
        let (predicate, (x, bound)) = (self.f.op(test).predicate()?, self.split_operands(test)?);
        let predicate = if self.f.operand(test, 0) == x { predicate } else { predicate.swapped() };
        (!predicate.is_equality() && self.f.ty(x).is_int()).then_some((predicate, x, bound))
    }

    /// `x + a < b` is `x < b - a`, if nothing wraps. The same goes for `x - a` and `a - x`.
    pub(super) fn isolate_variant(&mut self, test: Inst) -> Option<()> {
        let (predicate, sum, b) = self.as_bound(test.into())?;
        let (q, is_signed) = (self.query(), predicate.is_signed());
        let (term, exact) = (q.term(sum), if is_signed { Flags::NSW } else { Flags::NUW });
        let sum = sum.as_inst().filter(|_| q.is_one(sum) && term.flags.contains(exact))?;
        let (x, a) = self.split_operands(sum)?;
        let (opcode, [left, right], predicate) = match term.kind.opcode() {
            Opcode::Add => (Opcode::Sub, [b, a], predicate),
            Opcode::Sub if term.args[0] == x => (Opcode::Add, [a, b], predicate),
            Opcode::Sub => (Opcode::Sub, [a, b], predicate.swapped()),
            _ => return None,
        };
        let q = q.at(end_of(self.f, self.shape.preheader));
        ensure(q.never_overflows(opcode, left, right, is_signed))?;
        let bound = self.in_preheader().flagged(opcode, exact, left, right, "invariant.op");
        self.replace_by_comparison(test, predicate, x, bound);
        erase_if_dead(self.module, self.f, sum);
        Some(())
    }

    /// `x < a && x < b` is `x < min(a, b)`.
    pub(super) fn join_bounds(&mut self, both: Inst) -> Option<()> {
        let q = self.query();
        let term = q.term(both.into());
        let (is_and, [first, second, _]) = [true, false]
            .into_iter()
            .find_map(|is_and| Some((is_and, q.as_logical(&term, is_and)?.args)))?;
        ensure(q.is_one(first) && q.is_one(second))?;
        let ((predicate, x, a), (other, y, mut b)) =
            (self.as_bound(first)?, self.as_bound(second)?);
        let fits = |test, own: Predicate, wanted: Predicate| {
            own == wanted
                || q.flags(test).contains(Flags::SAMESIGN)
                    && own.with_sign(wanted.is_signed()) == wanted
        };
        let predicate = [predicate, other].into_iter().find(|&wanted| {
            x == y && fits(first, predicate, wanted) && fits(second, other, wanted)
        })?;
        let pick = match (predicate.is_less() == is_and, predicate.is_signed()) {
            (true, true) => (Intrinsic::Smin, "invariant.smin"),
            (true, false) => (Intrinsic::Umin, "invariant.umin"),
            (false, true) => (Intrinsic::Smax, "invariant.smax"),
            (false, false) => (Intrinsic::Umax, "invariant.umax"),
        };
        let mut out = self.in_preheader();
        // A `select` hides the second test's poison where the first decides.
        if term.kind == Opcode::Select {
            let frozen = out.inst(Op::new(Opcode::Freeze, out.f.ty(b)), &[b], "");
            out.f.set_name(frozen, out.f.derived_name(b, ".fr"));
            b = frozen.into();
        }
        let bound = out.pick(pick.0, a, b);
        bound.as_inst().inspect(|&inst| self.f.set_name(inst, pick.1));
        self.replace_by_comparison(both, predicate, x, bound);
        [first, second].into_iter().for_each(|test| erase_if_unused(self.module, self.f, test));
        Some(())
    }

    fn replace_by_comparison(&mut self, old: Inst, predicate: Predicate, x: Value, bound: Value) {
        let f = &mut *self.f;
        let new = f.builder(Position::Before(old)).compare(predicate, x, bound);
        f.set_location(new, f.location(old));
        f.take_name(new, old);
        f.replace_all_uses(old, new);
        f.erase(old);
    }
}
