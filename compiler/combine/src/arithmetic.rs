//! Integer addition, subtraction, multiplication and division.

use crate::prelude::*;

rules! {
    pub(crate) fn add(c: &mut Combiner) {
        add(x.bool, y) => xor(x, y);
        add(x, x) => shl.{root.flags}(x, 1);
        add(_, K) => { add_constant(c, root) };
        add(neg(x), neg(y)) => neg(add(x, y));
        add(n @ neg(x), y) => sub.{root.flags & q.flags(n) & Flags::NSW}(y, x);
        add(add(x, 1), not(y)) => sub(x, y);
        add(add.one(not(y), x), 1) => sub(x, y);
        add(sub(x, y), sub(z, x)) => sub(z, y);
        add(not.one(x), not.one(y)) => sub(-2, add(x, y));
        add(mul.one(x, K), x) => mul(x, add(K, 1));
        add(mul.one(x, K1), mul(x, K2)) => mul(x, add(K1, K2));
        add(shl.one(x, K), x) => mul(x, add(shl(1, K), 1));
        add(mul.one(x, K1), shl.one(x, K2)) => mul(x, add(K1, shl(1, K2)));
        add(xor(x, y), and(x, y)) => or(x, y);
        add(or(x, y), and(x, y)) => add.{root.flags}(x, y);
        add(zext(x.bool), sext(x)) => 0;
        add(shl.one(neg.one(x), y), z) => sub(z, shl(x, y));
        add(urem(x, y), mul(udiv(x, y), y)) => x;
        add(srem(x, y), mul(sdiv(x, y), y)) => x;
        add(umax(x, y), umin(x, y)) => add(x, y);
        add(smax(x, y), smin(x, y)) => add(x, y);
        add(usub_sat.one(x, y), y) => umax(x, y);
        add(umin(x, not(y)), y) => uadd_sat(x, y);
        add(sub.one(K, x), y) if y.as_constant().is_none() => add(sub(y, x), K);
        add(add.one(x, K), y) if y.as_constant().is_none() && q.term(y).kind != Opcode::Phi
            => add(add(x, y), K);
        add.fixed(zext.one(x), zext(y))
            if q.ty(x) == q.ty(y) && q.never_overflows(Opcode::Add, x, y, false)
            => zext(add.nuw(x, y));
        add.fixed(sext.one(x), sext(y))
            if q.ty(x) == q.ty(y) && q.never_overflows(Opcode::Add, x, y, true)
            => sext(add.nsw(x, y));
        add(and(_, m), and(_, not(m))) if q.is_well_defined(m)
            => or.disjoint({ root.args[0] }, { root.args[1] });
    }

    fn add_constant(c: &mut Combiner) {
        add(sub(K1, x), K2) => sub(add(K1, K2), x);
        add(sub.one(x, y), -1) => add(not(y), x);
        add(zext(b.bool), K) => select(b, add(K, 1), K);
        add(sext(b.bool), K) => select(b, add(K, -1), K);
        add(not(x), K) => sub(add(K, -1), x);
        add(or.disjoint(x, C1), C2)
            => add.{root.flags & when(C1.checked_add(C2, true).is_some(), Flags::NSW) | root.flags & Flags::NUW}(x, { C1 + C2 });
        add(v @ or(_, C1), C2) if C1 == -C2 => xor(v, C1);
        add(x, MIN) => { if root.flags.is_empty() { Opcode::Xor } else { Opcode::Or } }(x, MIN);
        add(zext(xor(x, MIN)), C) if C == Int::signed_min(q.bits(x)).sext(bits) => sext(x);
        add(xor(x, MIN), C) => add(x, { C ^ Int::signed_min(bits) });
        add(xor(x, C1), C2) if C1.is_mask() && q.is_clear(x, !C1) => sub({ C1 + C2 }, x);
        add(ashr.one(shl(x, TOP), TOP), 1) => and(not(x), 1);
        add(ashr.one(x, TOP), 1) => zext(sgt(x, -1));
        add(shl.one(1, x), -1) => not(shl.nsw(-1, x));
        add(umax.one(x, C1), C2) if C1 == -C2 => usub_sat(x, C1);
        add(zext(add(x, -1)), 1) if q.is_non_zero(x) => zext(x);
        add(zext.one(add.nuw(x, C1)), C2)
            if C2.is_negative() && let sum = C1.zext(bits) + C2 && !sum.is_negative()
            => zext(add.nuw(x, { sum.zext(C1.bits()) }));
        add(zext.one(add.nuw(x, C1)), C2)
            if !C2.is_negative() && C2.narrowed(C1.bits(), false).is_none()
            => add(zext(x), { C1.zext(bits) + C2 });
        add(sext.one(add.nsw(x, C1)), C2) => add(sext(x), { C1.sext(bits) + C2 });
        add(op:zext|sext.one(x), C)
            if let signed = op == Opcode::SExt && let Some(narrow) = C.narrowed(q.bits(x), signed)
            && q.never_overflows(Opcode::Add, x, q.constant(ty, narrow), signed)
            => op(add.{if signed { Flags::NSW } else { Flags::NUW }}(x, narrow));
    }

    pub(crate) fn subtract(c: &mut Combiner) {
        sub(x.bool, y) => xor(x, y);
        sub(x, C) => add.{when(!C.is_signed_min(), root.flags & Flags::NSW)}(x, { -C });
        sub(x, K) => add(x, neg(K));
        sub(x, n @ neg(y)) => add.{root.flags & q.flags(n) & Flags::NSW}(x, y);
        sub(-1, x) => not(x);
        sub(K1, add(x, K2)) => sub(sub(K1, K2), x);
        sub(K1, sub(K2, x)) => add(x, sub(K1, K2));
        sub(K, not(x)) => add(x, add(K, 1));
        sub(K, zext(b.bool)) => select(b, add(K, -1), K);
        sub(K, sext(b.bool)) => select(b, add(K, 1), K);
        sub(0, v @ sub.one(x, y)) => sub.{root.flags & q.flags(v) & Flags::NSW}(y, x);
        sub(not(x), not(y)) => sub(y, x);
        sub(x, add(x, y)) => neg(y);
        sub(sub(x, y), x) => neg(y);
        sub(add(x, y), add(x, z)) => sub(y, z);
        sub(sub(x, y), sub(x, z)) => sub(z, y);
        sub(sub(x, z), sub(y, z)) => sub(x, y);
        sub(add(x, y), sub(x, z)) => add(y, z);
        sub(or(x, y), and(x, y)) => xor(x, y);
        sub(or(x, y), xor(x, y)) => and(x, y);
        sub(add(x, y), or(x, y)) => and(x, y);
        sub(add(x, y), and(x, y)) => or(x, y);
        sub(and(x, y), or.one(x, y)) => neg(xor(x, y));
        sub(xor(x, y), or.one(x, y)) => neg(and(x, y));
        sub(or.one(x, y), x) => and(y, not(x));
        sub(x, and(x, K)) => and(x, not(K));
        sub(x, and.one(x, y)) => and(x, not(y));
        sub(mul.one(x, K), x) => mul(x, add(K, -1));
        sub(shl.one(x, K), x) => mul(x, add(shl(1, K), -1));
        sub(x, mul.one(x, K)) => mul(x, sub(1, K));
        sub(x, mul.one(udiv(x, y), y)) if q.is_well_defined(x) => urem(x, y);
        sub(xor.one(x, s @ ashr(x, TOP)), s) => abs(x, { root.flags.contains(Flags::NSW) });
        sub(add(x, y), op:smin|smax|umin|umax.one(x, y)) if let Some(p) = op.picks_by()
            => { Kind::picking(p.swapped()) }(x, y);
        sub(umax.one(x, y), y) => usub_sat(x, y);
        sub(x, umin.one(x, y)) => usub_sat(x, y);
        sub(x, usub_sat.one(x, y)) => umin(x, y);
        sub(ptrtoint(x), ptrtoint(y)) => { c.pointer_distance(x, y, ty) };
        sub(C, x) if C.is_mask() && (root.flags.contains(Flags::NUW) || q.is_clear(x, !C))
            => xor(x, C);
        sub(0, shl.one(x, K)) if !c.is_free_to_negate(x) => mul(x, shl(-1, K));
        sub(x, y) if c.is_free_to_negate(y) => add({ c.negated(y) }, x);
        sub(add.one(x, K), y) => add(sub(x, y), K);
        sub(sub.one(x, y), z) => sub(x, add(y, z));
    }

    pub(crate) fn multiply(c: &mut Combiner) {
        mul(x.bool, y) => and(x, y);
        mul(x, -1) => neg.{root.flags & Flags::NSW}(x);
        mul(shl(x, K1), K2) => mul(x, shl(K2, K1));
        mul(x, C) => shl.{root.flags - when(C.is_signed_min(), Flags::NSW)}(x, { C.log2() });
        mul(neg(x), K) => mul(x, neg(K));
        mul(a @ neg(x), b @ neg(y))
            => mul.{root.flags & q.flags(a) & q.flags(b) & Flags::NSW}(x, y);
        mul(neg.one(x), y) => neg(mul(x, y));
        mul(add.one(x, K1), K2) => add(mul(x, K2), mul(K1, K2));
        mul(or.disjoint.one(x, K1), K2) => add(mul(x, K2), mul(K1, K2));
        mul(sub.one(x, y), C) if (-C).is_power_of_two() => mul(sub(y, x), { -C });
        mul(one @ shl(1, y), x) => shl.{root.flags & (Flags::NUW | q.flags(one))}(x, y);
        mul(a @ abs(x, _), a) => mul(x, x);
        mul(op:zext|sext.one(x.bool), op:zext|sext(y.bool)) => zext(and(x, y));
        mul(zext(b.bool), y) => select(b, y, 0);
        mul(sext.one(b.bool), y) => select(b, neg(y), 0);
        mul(lshr(x, TOP), y) => select(slt(x, 0), y, 0);
        mul(d @ udiv.one(x, y), y) if q.is_well_defined(x) => sub(x, urem(x, y));
        mul(d @ sdiv.one(x, y), y) if q.is_well_defined(x) => sub(x, srem(x, y));
        mul(select.one(b, 1, -1), x) => select(b, x, neg(x));
        mul(select.one(b, -1, 1), x) => select(b, neg(x), x);
    }

    pub(crate) fn divide(c: &mut Combiner) {
        op:udiv|sdiv|urem|srem(x, select(_, 0, y)) => op.{root.flags}(x, y);
        op:udiv|sdiv|urem|srem(x, select(_, y, 0)) => op.{root.flags}(x, y);
        op:udiv|sdiv(op:udiv|sdiv(x, C1), C2) => op(x, { C1.checked_mul(C2, op == Opcode::SDiv) });
        op:udiv|sdiv(v @ mul|shl(x, C), C2)
            if let signed = op == Opcode::SDiv
            && q.flags(v).contains(if signed { Flags::NSW } else { Flags::NUW })
            && let Some(factor) = factor(&q, v)
            => { c.divided_product(root, x, factor, C2, q.flags(v)) };
        udiv(x, y) if c.has_logarithm(y, 0) => lshr.{root.flags}(x, { c.logarithm(y) });
        udiv(lshr(x, C1), C2) if C2.leading_zeros() >= C1.amount() => udiv(x, { C2.shl(C1) });
        udiv(x, C) if C.is_negative() => zext(uge(x, C));
        udiv(x, sext(_.bool)) => zext(eq(x, -1));
        udiv(1, x) => zext(eq(x, 1));
        udiv(shl.nuw(x, y), x) => shl.nuw(1, y);
        udiv(mul.nuw(x, y), mul.nuw(x, z)) => udiv(y, z);
        urem(x, y) if q.is_power_of_two(y, true) => and(x, add(y, -1));
        urem(1, x) => zext(ne(x, 1));
        urem(x, C) if C.is_negative() && q.is_well_defined(x) => select(ult(x, C), x, sub(x, C));
        op:udiv|urem(zext.one(x), zext(y)) if q.ty(x) == q.ty(y) => zext(op.{root.flags}(x, y));
        op:udiv|urem(zext.one(x), C) => zext(op.{root.flags}(x, { C.narrowed(q.bits(x), false) }));
        sdiv(x, -1) => neg.nsw(x);
        sdiv(x, sext(_.bool)) => neg.nsw(x);
        sdiv(x, MIN) => zext(eq(x, MIN));
        sdiv.exact(x, C) => ashr.exact(x, { C.log2() });
        sdiv.exact(x, C) => neg.nsw(ashr.exact(x, { (-C).log2() }));
        sdiv(sext.one(x), C) if C != -1
            => sext(sdiv.{root.flags}(x, { C.narrowed(q.bits(x), true) }));
        sdiv(neg.nsw(x), C) if C != 1 => sdiv.{root.flags}(x, { -C });
        sdiv(1, x) if q.is_well_defined(x) => select(ult(add(x, 1), 3), x, 0);
        sdiv(shl.nsw(x, y), x) => shl.nsw(1, y);
        sdiv(x, y) if q.is_non_negative(x) && (q.is_non_negative(y) || q.is_power_of_two(y, true))
            => udiv.{root.flags}(x, y);
        srem(x, C) if C.is_negative() && !C.is_signed_min() => srem(x, { -C });
        srem(x, y) if q.is_non_negative(y) && q.is_non_negative(x) => urem(x, y);
        op:sdiv|srem(neg.nsw.one(x), y) if y.as_constant().is_none()
            => neg.nsw(op.{root.flags}(x, y));
    }

    /// What holds for several operations alike: constants come together, and common factors out.
    pub(crate) fn regroup(c: &mut Combiner) {
        op:add|mul(v @ op:add|mul(x, C1), C2)
            => { let flags = root.flags & q.flags(v); c.joined_constants(op, flags, x, C1, C2) };
        op:add|mul|and|or|xor(op:add|mul|and|or|xor(x, K1), K2) => op(x, op(K1, K2));
        op:add|mul|and|or|xor.fixed(op:add|mul|and|or|xor.one(x, K1), op:add|mul|and|or|xor.one(y, K2))
            => op(op(x, y), op(K1, K2));
        op:add|mul|and|or|xor(op:add|mul|and|or|xor(x, y), z) if z.as_constant().is_none()
            => op(x, { q.shallow().simplify_binary(op.opcode(), NONE, y, z).filter(|&joined| joined != y) });
        op:add|sub(mul.one(x, y), mul.one(x, z)) => mul(x, op(y, z));
        op:add|sub|and|or|xor(shl.one(x, z), shl.one(y, z)) => shl(op(x, y), z);
        op:and|or|xor(op1:lshr|ashr.one(x, z), op1:lshr|ashr(y, z)) => op1(op(x, y), z);
        op:or|xor(and.one(x, y), and.one(x, z)) => and(op(y, z), x);
        op:or|xor(and(x, K1), and(x, K2)) => and(x, op(K1, K2));
        and(or.one(x, y), or.one(x, z)) => or(and(y, z), x);
        op:add|sub|mul|and|or|xor(a @ select.one(b, x, y), select.one(b, z, w))
            if let Some(first) = q.simplify_binary(op.opcode(), NONE, x, z)
            => select(b, first, op(y, w));
        op:add|sub|mul|and|or|xor(a @ select.one(b, x, y), select.one(b, z, w))
            if let Some(second) = q.simplify_binary(op.opcode(), NONE, y, w)
            => select(b, op(x, z), second);
    }
}

/// The constant that a `mul` or a `shl` multiplies by.
fn factor(q: &Query, product: Value) -> Option<Int> {
    let term = q.term(product);
    let constant = q.int(term.args[1])?;
    if term.kind == Opcode::Mul {
        Some(constant)
    } else {
        (constant.amount() + 1 < constant.bits())
            .then(|| Int::bit(constant.bits(), constant.amount()))
    }
}

impl Combiner<'_> {
    /// `(x op first) op second`, with the promises that both made and that the constants keep.
    fn joined_constants(
        &mut self,
        kind: Kind,
        flags: Flags,
        x: Value,
        first: Int,
        second: Int,
    ) -> Value {
        let (joined, exact) = if kind == Opcode::Add {
            (first + second, first.checked_add(second, true))
        } else {
            (first * second, first.checked_mul(second, true))
        };
        let constant = self.query().constant(self.f.ty(x), joined);
        self.apply(kind, flags - when(exact.is_none(), Flags::NSW), &[x, constant])
    }

    /// `(x * factor) / divisor` for an exact product, where the one constant divides the other.
    fn divided_product(
        &mut self,
        root: &Term,
        x: Value,
        factor: Int,
        divisor: Int,
        flags: Flags,
    ) -> Option<Value> {
        let signed = root.kind == Opcode::SDiv;
        let (kind, flags, constant) = match divisor.divide_exactly(factor, signed) {
            Some(rest) => (root.kind, root.flags, rest),
            None => (
                Opcode::Mul.into(),
                flags & if signed { Flags::NSW } else { Flags::NUW },
                factor.divide_exactly(divisor, signed)?,
            ),
        };
        Some(self.apply(kind, flags, &[x, self.query().constant(root.ty, constant)]))
    }

    /// Whether a divisor is a power of two whose exponent is at hand.
    fn has_logarithm(&self, value: Value, depth: u32) -> bool {
        let (term, has) =
            (self.term(value), |value| depth < 3 && self.has_logarithm(value, depth + 1));
        match term.kind.opcode() {
            Opcode::Shl | Opcode::ZExt => has(term.args[0]),
            Opcode::Select => has(term.args[1]) && has(term.args[2]),
            _ => self.query().int(value).is_some_and(Int::is_power_of_two),
        }
    }

    fn logarithm(&mut self, value: Value) -> Option<Value> {
        let term = self.term(value);
        let [a, b, c] = term.args;
        Some(match term.kind.opcode() {
            Opcode::Shl => {
                let base = self.logarithm(a)?;
                self.apply(Opcode::Add, NONE, &[b, base])
            }
            Opcode::ZExt => {
                let narrow = self.logarithm(a)?;
                self.resize(narrow, term.ty, false)
            }
            Opcode::Select => {
                let (x, y) = (self.logarithm(b)?, self.logarithm(c)?);
                self.select_like(value, a, x, y)
            }
            _ => self.query().constant(term.ty, self.query().int(value)?.log2()?),
        })
    }
}
