//! Intrinsics on integers.

use crate::prelude::*;

rules! {
    pub(crate) fn integers(c: &mut Combiner) {
        smin|smax|umin|umax(_, _) => { extremes(c, root) };
        abs(n @ neg(x), p) => abs(x, { q.flags(n).contains(Flags::NSW) || !q.is_null(p) });
        abs(select(_, x, neg(x)), p) => abs(x, p);
        abs(select(_, neg(x), x), p) => abs(x, p);
        abs(x, _) if q.is_non_negative(x) => x;
        abs(x, p) if q.is_negative(x) => neg.{when(!q.is_null(p), Flags::NSW)}(x);
        abs(sext.one(x), _) => zext(abs(x, false));
        ctlz|cttz(x.bool, false) => not(x);
        ctlz(bitreverse(x), p) => cttz(x, p);
        cttz(bitreverse(x), p) => ctlz(x, p);
        cttz(neg(x), p) => cttz(x, p);
        cttz(and(neg(x), x), p) => cttz(x, p);
        cttz(abs(x, _), p) => cttz(x, p);
        cttz(sext.one(x), p) => cttz(zext(x), p);
        cttz(zext.one(x), true) => zext(cttz(x, true));
        cttz(x, _) if let known = q.known(x) && known.trailing_zeros() == known.one.trailing_zeros()
            => { known.trailing_zeros() };
        ctlz(x, _) if let known = q.known(x) && known.leading_zeros() == known.one.leading_zeros()
            => { known.leading_zeros() };
        op:ctlz|cttz(x, false) if q.is_non_zero(x) => op(x, true);
        ctpop(bswap|bitreverse(x)) => ctpop(x);
        ctpop(fshl|fshr(x, x, _)) => ctpop(x);
        ctpop(zext.one(x)) => zext(ctpop(x));
        ctpop(and(not(x), add(x, -1))) => cttz(x, false);
        ctpop(x) if q.is_power_of_two(x, true) => zext(ne(x, 0));
        bswap(op:shl|lshr.one(x, C)) if C.trailing_zeros() >= 3
            => { if op == Opcode::Shl { Opcode::LShr } else { Opcode::Shl } }(bswap(x), C);
        bswap(trunc(bswap(x))) => trunc(lshr(x, { q.bits(x) - bits }));
        op1:bswap|bitreverse(op:and|or|xor.one(op1:bswap|bitreverse.one(x), y))
            if y.as_constant().is_none()
            => op(x, op1(y));
        op:fshl|fshr(x, y, C) if C.amount() >= bits
            => op(x, y, { (C.unsigned() % u128::from(bits)) as u32 });
        fshr(x, y, C) => fshl(x, y, { bits - C.amount() });
        fshl(x, y, C) if q.is_null(y) || q.is_undef(y) => shl(x, C);
        fshl(x, y, C) if q.is_null(x) || q.is_undef(x) => lshr(y, { bits - C.amount() });
        fshl(_, _, C) => { c.permutation(root) };
        op:fshl|fshr(x, y, and(n, C)) if bits.is_power_of_two() && C.trailing_ones() >= bits.ilog2()
            => op(x, y, n);
        fshl(x, x, neg(n)) if bits.is_power_of_two() => fshr(x, x, n);
        fshr(x, x, neg(n)) if bits.is_power_of_two() => fshl(x, x, n);
        op:uadd_sat|sadd_sat|usub_sat|ssub_sat(x, y)
            if let Some((opcode, signed)) = op.checked_operation()
            && q.never_overflows(opcode, x, y, signed)
            => { opcode }.{if signed { Flags::NSW } else { Flags::NUW }}(x, y);
        ssub_sat(x, C) if !C.is_signed_min() => sadd_sat(x, { -C });
        op:uadd_sat|usub_sat(op:uadd_sat|usub_sat(x, C1), C2)
            => op(x, { C1.saturating_add(C2, false) });
        ssub_with_overflow(x, C) if !C.is_signed_min() => sadd_with_overflow(x, { -C });
        _ if ty.is_struct() => { c.checked_arithmetic(root) };
        ptrmask(ptrmask.one(x, K1), K2)
            => {
                let mask = c.apply(Opcode::And, NONE, &[K1, K2]);
                c.call_intrinsic(Intrinsic::Ptrmask, NONE, &[ty, c.f.ty(mask)], &[x, mask])
            };
    }

    fn extremes(c: &mut Combiner) {
        umin(x, 1) => zext(ne(x, 0));
        umin|smax(x.bool, y) => and(x, y);
        umax|smin(x.bool, y) => or(x, y);
        op:umin|umax.fixed(zext.one(x), zext(y)) if q.ty(x) == q.ty(y) => zext(op(x, y));
        op:umin|umax(zext.one(x), C) => zext(op(x, { C.narrowed(q.bits(x), false) }));
        op:smin|smax.fixed(sext.one(x), sext(y)) if q.ty(x) == q.ty(y) => sext(op(x, y));
        op:smin|smax(sext.one(x), C) => sext(op(x, { C.narrowed(q.bits(x), true) }));
        op:smin|smax|umin|umax(op:smin|smax|umin|umax(x, K1), K2) => op(x, op(K1, K2));
        op:smin|smax(add.nsw.one(x, C1), C2) => add.nsw(op(x, { C2.checked_sub(C1, true) }), C1);
        op:umin|umax(add.nuw.one(x, C1), C2) => add.nuw(op(x, { C2.checked_sub(C1, false) }), C1);
        op:smin|smax|umin|umax(not.one(x), y)
            if let Some(p) = op.picks_by() && (q.is_immediate(y) || q.as_not(y).is_some())
            => not({ Kind::picking(p.swapped()) }(x, not(y)));
        smax(n @ neg(x), x) => abs(x, { q.flags(n).contains(Flags::NSW) });
        op:smin|smax(x, y)
            if let Some(p) = op.picks_by() && q.is_non_negative(y) && q.is_non_negative(x)
            => { Kind::picking(p.with_sign(false)) }(x, y);
        op:smin|smax|umin|umax(op:smin|smax|umin|umax.one(x, K), y) if y.as_constant().is_none()
            => op(op(x, y), K);
        smin(smax.one(op:add|sub.one(sext(x), sext(y)), C1), C2)
            if q.ty(x) == q.ty(y) && C2 == Int::signed_max(q.bits(x)).zext(bits) && C1 == !C2
            => sext({ if op == Opcode::Add { Intrinsic::SaddSat } else { Intrinsic::SsubSat } }(x, y));
    }
}

impl Combiner<'_> {
    /// An operation that reports overflow, where there is none.
    fn checked_arithmetic(&mut self, root: &Term) -> Option<Value> {
        let (q, [x, y, _], (opcode, signed)) =
            (self.query(), root.args, root.kind.checked_operation()?);
        let is_neutral =
            q.int(y).is_some_and(|y| y == i32::from(opcode == Opcode::Mul) && y.bits() > 1);
        if !is_neutral && !q.never_overflows(opcode, x, y, signed) {
            return None;
        }
        let result = self.apply(opcode, if signed { Flags::NSW } else { Flags::NUW }, &[x, y]);
        let rest = self.cx.aggregate(
            root.ty,
            &[self.cx.poison(self.f.ty(x)), self.cx.zero(self.cx.element_type(root.ty, 1)?)],
        );
        Some(self.insert_at(rest.into(), result, &[0]))
    }
}
