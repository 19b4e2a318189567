//! `select`.

use crate::prelude::*;
use Predicate::*;

rules! {
    /// The condition and the result have the same type.
    fn conditions(c: &mut Combiner) {
        select(b, true, y) if q.implies_poison(y, b) => or(b, y);
        select(b, x, false) if q.implies_poison(x, b) => and(b, x);
        select(b, true, y) => { c.join_conditions(false, true, b, y) };
        select(b, x, false) => { c.join_conditions(true, true, b, x) };
        select(b, false, true) => not(b);
        select(b, false, y) => select(not(b), y, false);
        select(b, x, true) => select(not(b), true, x);
        select(b, b, y) => select(b, true, y);
        select(b, x, b) => select(b, x, false);
        select(b, n @ not(b), y) => select(n, y, false);
        select(b, x, n @ not(b)) => select(n, true, x);
        select(not.one(x), not(y), false) => not(select(x, true, y));
        select(not.one(x), true, not(y)) => not(select(x, y, false));
        select(b, not(y), y) => xor(b, y);
    }

    fn constants(c: &mut Combiner) {
        select(b, 1, 0) => zext(b);
        select(b, -1, 0) => sext(b);
        select(b, 0, 1) => zext(not(b));
        select(b, 0, -1) => sext(not(b));
        select(p:eq|ne(v @ and(_, C), 0), C1, C2)
            if C.is_power_of_two() && C.bits() == bits && C1 ^ C2 == C
            => xor(v, { if p == Eq { C1 } else { C2 } });
        select(p:eq|ne.one(v @ and(_, C), 0), C1, C2)
            if C.is_power_of_two() && let (if_clear, if_set) =
            if p == Eq { (C1, C2) } else { (C2, C1) } && if_clear == 0 && if_set.is_power_of_two()
            => { c.moved_bit(v, C.trailing_zeros(), if_set.trailing_zeros(), ty) };
    }

    fn compared(c: &mut Combiner) {
        select(p:icmp(x, y), x, y) if !p.is_equality() && q.is_int(x) => { Kind::picking(p) }(x, y);
        select(p:icmp(x, C1), x, C2) if let Some(kind) = clamping(p, C1, C2) => { kind }(x, C2);
        select(p:icmp(x, C1), C2, x) if let Some(kind) = clamping(p.inverse(), C1, C2)
            => { kind }(x, C2);
        select(p:icmp(x, C), n @ neg(x), x) if splits_at_zero(p, C)
            => abs(x, { q.flags(n).contains(Flags::NSW) });
        select(p:icmp(x, C), x, n @ neg(x)) if splits_at_zero(p.inverse(), C)
            => abs(x, { q.flags(n).contains(Flags::NSW) });
        select(p:icmp(x, C), x, neg.one(x)) if splits_at_zero(p, C) => neg(abs(x, false));
        select(p:icmp(x, C), neg.one(x), x) if splits_at_zero(p.inverse(), C) => neg(abs(x, false));
        select(sgt|sge(x, y), d @ sub.nsw(x, y), sub.nsw(y, x)) if !q.flags(d).contains(Flags::NUW)
            => abs(d, true);
        select(ugt|uge(x, y), sub(x, y), 0) => usub_sat(x, y);
        select(ult|ule(x, y), 0, sub(x, y)) => usub_sat(x, y);
        select(ugt(x, C1), add(x, C2), 0) if C1 == -C2 || C1 + 1 == -C2 => usub_sat(x, { -C2 });
        select(eq(x, 0), 0, add(x, -1)) => usub_sat(x, 1);
        select(ult(s @ add(x, y), x), -1, s) => uadd_sat(x, y);
        select(ult|ule(not(x), y), -1, add(x, y)) => uadd_sat(x, y);
        select(eq(x, 0), C, op:ctlz|cttz(x, _)) if C.amount() == bits => op(x, false);
        select(eq(x, 0), C, op1:zext|trunc(op:ctlz|cttz(x, _))) if C.amount() == q.bits(x)
            => op1(op(x, false));
        select(eq(x, K), x, _)
            if q.is_int(x) && q.is_well_defined(K) && let Some(inst) = root.value.as_inst()
            => { c.set_operand(inst, 1, K) };
        select(ne(x, K), _, x)
            if q.is_int(x) && q.is_well_defined(K) && let Some(inst) = root.value.as_inst()
            => { c.set_operand(inst, 2, K) };
        select(eq(v @ and(_, C), 0), y, op:or|xor.one(y, C)) if C.is_power_of_two() && q.ty(v) == ty
            => op(y, v);
        select(eq(n, 0), x, or.one(shl.one(x, n), lshr.one(x, sub(C, n)))) if C.amount() == bits
            => fshl(x, x, n);
        select(p:slt|ult(x, y), -1, zext(ne(x, y))) if bits > 1 && q.is_int(x)
            => { if p == Slt { Intrinsic::Scmp } else { Intrinsic::Ucmp } }(x, y);
        select(p:slt|ult(x, y), -1, zext(p1:sgt|ugt(x, y)))
            if bits > 1 && q.is_int(x) && p1 == p.swapped()
            => { if p == Slt { Intrinsic::Scmp } else { Intrinsic::Ucmp } }(x, y);
        select(p:slt|ult(x, C), K, op:smin|umin.one(x, C2))
            if op.picks_by() == Some(p) && q.int(K) == Some(C) && C.compare(p, C2)
            => { Kind::picking(p.swapped()) }({ root.args[2] }, C);
        select(p:sgt|ugt(x, C), K, op:smax|umax.one(x, C2))
            if op.picks_by() == Some(p) && q.int(K) == Some(C) && C.compare(p, C2)
            => { Kind::picking(p.swapped()) }({ root.args[2] }, C);
    }

    /// Both arms do the same, or one arm is made of the other.
    fn arms(c: &mut Combiner) {
        select(b, select(b2, x, y), _)
            if let Some(holds) = q.implies(b, true, b2) && let Some(inst) = root.value.as_inst()
            => { c.set_operand(inst, 1, if holds { x } else { y }) };
        select(b, _, select(b2, x, y))
            if let Some(holds) = q.implies(b, false, b2) && let Some(inst) = root.value.as_inst()
            => { c.set_operand(inst, 2, if holds { x } else { y }) };
        select(b, select.one(b2, x, y), y) if q.ty(b) == q.ty(b2) && bits != 1
            => select(select(b, b2, false), x, y);
        select(b, x, select.one(b2, x, y)) if q.ty(b) == q.ty(b2) && bits != 1
            => select(select(b, true, b2), x, y);
        select(land(b1, b2), x, select(b2, x, y)) => { root.args[2] };
        select(b, zext(b), y) => select(b, 1, y);
        select(b, x, zext|sext(b)) => select(b, x, 0);
        select(b, t @ op:zext|sext|trunc|fpext|fptrunc|sitofp|uitofp|ptrtoint|inttoptr.one(x), e @ op:zext|sext|trunc|fpext|fptrunc|sitofp|uitofp|ptrtoint|inttoptr.one(y))
            if q.ty(x) == q.ty(y)
            => op.{q.flags(t) & q.flags(e)}({ c.select_like(root.value, b, x, y) });
        select(b, t @ op:fneg|fabs.one(x), e @ op:fneg|fabs(y))
            => op.{q.flags(t) & q.flags(e)}({ c.select_like(root.value, b, x, y) });
        select(b, t @ op:add|mul|and|or|xor|fadd|fmul|smin|smax|umin|umax.one(x, y), e @ op:add|mul|and|or|xor|fadd|fmul|smin|smax|umin|umax.one(x, z))
            => op.{q.flags(t) & q.flags(e)}(x, { c.select_like(root.value, b, y, z) });
        select(b, t @ op:sub|shl|lshr|ashr|fsub|fdiv.one(x, y), e @ op:sub|shl|lshr|ashr|fsub|fdiv.one(x, z))
            => op.{q.flags(t) & q.flags(e)}(x, { c.select_like(root.value, b, y, z) });
        select(b, t @ op:sub|shl|lshr|ashr|fsub|fdiv|udiv|urem.one(y, x), e @ op:sub|shl|lshr|ashr|fsub|fdiv|udiv|urem.one(z, x))
            => op.{q.flags(t) & q.flags(e)}({ c.select_like(root.value, b, y, z) }, x);
        select(b, add.one(x, y), sub.one(x, z)) => add(x, select(b, y, neg(z)));
        select(b, sub.one(x, z), add.one(x, y)) => add(x, select(b, neg(z), y));
        select(b, v @ op:add|or|xor.one(x, y), x) if is_cheap_choice(&q, x, y)
            => op.{q.flags(v)}(x, { c.select_like(root.value, b, y, c.cx.zero(ty).into()) });
        select(b, x, v @ op:add|or|xor.one(x, y)) if is_cheap_choice(&q, x, y)
            => op.{q.flags(v)}(x, { c.select_like(root.value, b, c.cx.zero(ty).into(), y) });
        select(b, v @ op:sub|shl|lshr|ashr.one(x, y), x) if is_cheap_choice(&q, x, y)
            => op.{q.flags(v)}(x, { c.select_like(root.value, b, y, c.cx.zero(ty).into()) });
        select(b, x, v @ op:sub|shl|lshr|ashr.one(x, y)) if is_cheap_choice(&q, x, y)
            => op.{q.flags(v)}(x, { c.select_like(root.value, b, c.cx.zero(ty).into(), y) });
        select(b, op:zext|sext.one(x), C)
            if is_compared_in(&q, b, x)
            && let Some(narrow) = C.narrowed(q.bits(x), op == Opcode::SExt)
            => op({ c.select_like(root.value, b, x, c.query().constant(ty, narrow)) });
        select(b, C, op:zext|sext.one(x))
            if is_compared_in(&q, b, x)
            && let Some(narrow) = C.narrowed(q.bits(x), op == Opcode::SExt)
            => op({ c.select_like(root.value, b, c.query().constant(ty, narrow), x) });
        select(b, x, y) if ty.is_ptr() => { c.select_of_addresses(root) };
    }

    fn floats(c: &mut Combiner) {
        select.nnan.nsz(p:fcmp(x, y), x, y) if p.is_less() || p.is_greater()
            => { if p.is_less() { Intrinsic::Minnum } else { Intrinsic::Maxnum } }.{root.flags}(x, y);
        select.nnan.nsz(p:fcmp(x, 0.0), fneg(x), x) if p.is_less() => fabs.{root.flags}(x);
        select.nnan.nsz(p:fcmp(x, 0.0), x, fneg(x)) if p.is_greater() => fabs.{root.flags}(x);
    }
}

/// The minimum or maximum that `x predicate bound ? x : other` is.
fn clamping(predicate: Predicate, bound: Int, other: Int) -> Option<Kind> {
    let region = Range::allowed(predicate, bound);
    let is_same = |picks: &Predicate| {
        [*picks, picks.other_strictness()]
            .iter()
            .any(|&picks| Range::allowed(picks, other) == region)
    };
    [Slt, Sgt, Ult, Ugt].into_iter().find(is_same).map(Kind::picking)
}

/// Whether a comparison passes the negative numbers and no positive one.
fn splits_at_zero(predicate: Predicate, bound: Int) -> bool {
    [Slt, Sle]
        .iter()
        .any(|&test| Range::allowed(test, bound.cleared()) == Range::allowed(predicate, bound))
}

/// Whether a choice between `operand` and zero is no more than an extension, or else not a constant.
fn is_cheap_choice(q: &Query, other: Value, operand: Value) -> bool {
    other.as_constant().is_none()
        && (operand.as_constant().is_none()
            || q.int(operand).is_some_and(|number| number == 1 || number == -1))
}

/// Whether a condition compares values of the type that `value` has, or that is `i1`.
fn is_compared_in(q: &Query, condition: Value, value: Value) -> bool {
    let test = q.term(condition);
    q.is_bool(value) || test.kind.predicate().is_some() && q.ty(test.args[0]) == q.ty(value)
}

impl Combiner<'_> {
    pub(crate) fn selection(&mut self, inst: Inst, root: &Term) -> Option<Value> {
        let (q, [condition, x, y]) = (self.query(), root.args);
        let is_logical = q.as_logical(root, true).or(q.as_logical(root, false)).is_some();
        if let Some(opposite) = q.as_not(condition).filter(|_| !is_logical) {
            self.swap_arms(inst);
            return self.set_operand(inst, 0, opposite);
        }
        let same_shape = q.ty(condition).is_vector() == root.ty.is_vector();
        let (is_int, is_tested) = (q.is_int(x), matches!(q.term(condition).kind, Kind::ICmp(_)));
        let special = match () {
            _ if !same_shape => None,
            _ if q.is_bool(x) => conditions(self, root),
            _ if is_int && x.as_constant().and(y.as_constant()).is_some() => constants(self, root),
            _ if is_tested => compared(self, root),
            _ => floats(self, root),
        };
        special.or_else(|| arms(self, root)).or_else(|| self.select_by_branch(inst, root))
    }

    /// A value that has only the bit `from`, with that bit moved to `to` in another type.
    fn moved_bit(&mut self, value: Value, from: u32, to: u32, ty: Type) -> Value {
        let lowered = self.with_int(
            Opcode::LShr,
            value,
            Int::of(self.query().bits(value), from.saturating_sub(to)),
        );
        let resized = self.resize(lowered, ty, false);
        self.with_int(
            Opcode::Shl,
            resized,
            Int::of(self.query().bits_of(ty), to.saturating_sub(from)),
        )
    }

    /// A `select` of what the branch before its block has tested is a phi.
    fn select_by_branch(&mut self, inst: Inst, root: &Term) -> Option<Value> {
        let block = self.f.block_of(inst);
        let sides = self.sides_of_branch(block, root.args[0])?;
        let first = self.f.first_inst(block)?;
        let input = |&(from, holds): &(_, bool)| {
            let arm = root.args[if holds { 1 } else { 2 }];
            match arm.as_inst() {
                Some(phi) if self.f.block_of(phi) == block && self.f.opcode(phi) == Opcode::Phi => {
                    self.f.incoming_value(phi, from)
                }
                _ => self.query().dominates_phi(arm, first).then_some(arm),
            }
            .map(|value| (value, from))
        };
        let inputs: Vec<_> = sides.iter().map(input).collect::<Option<_>>()?;
        Some(self.phi_of(block, root.ty, inputs).into())
    }
}
