//! Shifts.

use crate::prelude::*;

rules! {
    pub(crate) fn shift(c: &mut Combiner) {
        op:shl|lshr|ashr(x, sext.one(y)) => op.{root.flags}(x, zext(y));
        op:shl|lshr|ashr(x, srem.one(y, C)) if C.is_power_of_two()
            => op.{root.flags}(x, and(y, { C - 1 }));
        op:shl|lshr|ashr(K, add.nuw(y, C)) if C.amount() < bits => op(op(K, C), y);
        op:shl|lshr|ashr(op:shl|lshr|ashr.one(K, y), C) => op(op(K, C), y);
        shl(_, C) if C.amount() < bits => { left(c, root, C) };
        lshr(_, C) if C.amount() < bits => { right(c, root, C) };
        ashr(_, C) if C.amount() < bits => { signed_right(c, root, C) };
        shl(lshr|ashr.one(x, y), y) => and(x, shl(-1, y));
        lshr(shl.one(x, y), y) => and(x, lshr(-1, y));
        shl(1, sub(TOP, x)) => lshr.exact(MIN, x);
        op:shl|lshr|ashr(op1:and|or|xor.one(op:shl|lshr|ashr.one(x, C1), y), C2)
            if C1.amount() + C2.amount() < bits && y.as_constant().is_none()
            => op1(op(x, { C1 + C2 }), op(y, C2));
        op:shl|lshr|ashr(v @ op1:and|or|xor.one(x, C1), C2)
            if q.as_not(v).is_none() && C2.amount() < bits
            => op1(op(x, C2), op(C1, C2));
        ashr(x, y) if q.is_non_negative(x) => lshr.{root.flags}(x, y);
        ashr(not.one(x), y) => not(ashr(x, y));
    }

    fn left(c: &mut Combiner, by: Int) {
        shl(shl(_, C), _) if C.amount() + by.amount() >= bits => 0;
        shl(v @ shl(x, C), _) => shl.{root.flags & q.flags(v)}(x, { C + by });
        shl(lshr|ashr(x, C), C) => and(x, { Int::ones(bits).shl(C) });
        shl(op:lshr|ashr.exact(x, C), _) if by.is_less(C, false) => op.exact(x, { C - by });
        shl(lshr|ashr.exact(x, C), _) => shl(x, { by - C });
        shl(op:lshr|ashr.one(x, C), _) if by.is_less(C, false)
            => and(op(x, { C - by }), { Int::ones(bits).shl(by) });
        shl(lshr|ashr.one(x, C), _) => and(shl(x, { by - C }), { Int::ones(bits).shl(by) });
        shl(zext(b.bool), _) => select(b, { Int::bit(bits, by.amount()) }, 0);
        shl(zext.one(x), _)
            if let from = q.bits(x) && by.amount() < from
            && q.is_clear(x, Int::high(from, by.amount()))
            => zext(shl.nuw(x, { by.zext(from) }));
        shl(mul(x, C), _) => mul(x, { C.shl(by) });
        shl(add.one(x, C), _) => add(shl(x, by), { C.shl(by) });
        shl(sub.one(C, x), _) => sub({ C.shl(by) }, shl(x, by));
        shl(op:add|and|or|xor.one(lshr|ashr.one(x, C), y), C) if y.as_constant().is_none()
            => and(op(shl(y, C), x), { Int::ones(bits).shl(C) });
    }

    fn right(c: &mut Combiner, by: Int) {
        lshr(lshr(_, C), _) if C.amount() + by.amount() >= bits => 0;
        lshr(v @ lshr(x, C), _) => lshr.{root.flags & q.flags(v)}(x, { C + by });
        lshr(shl(x, C), C) => and(x, { Int::ones(bits).lshr(C) });
        lshr(shl.nuw(x, C), _) if C.is_less(by, false) => lshr.{root.flags}(x, { by - C });
        lshr(shl.nuw(x, C), _) => shl.nuw.nsw(x, { C - by });
        lshr(shl.one(x, C), _) if C.is_less(by, false)
            => and(lshr.{root.flags}(x, { by - C }), { Int::ones(bits).lshr(by) });
        lshr(shl.one(x, C), _) => and(shl(x, { C - by }), { Int::ones(bits).lshr(by) });
        lshr(zext.one(x), _)
            if by.amount() < q.bits(x) && (ty.is_vector() || c.may_resize(ty, q.ty(x)))
            => zext(lshr(x, { by.zext(q.bits(x)) }));
        lshr(sext(b.bool), _) => select(b, { Int::ones(bits).lshr(by) }, 0);
        lshr(sext.one(x), TOP) if ty.is_vector() || c.may_resize(ty, q.ty(x)) => zext(lshr(x, TOP));
        lshr(ashr(x, _), TOP) => lshr(x, TOP);
        lshr(not.one(x), TOP) => zext(sgt(x, -1));
        lshr(sub.nsw.one(x, y), TOP) => zext(slt(x, y));
        lshr(or.one(neg(x), x), TOP) => zext(ne(x, 0));
        lshr(trunc.one(lshr.one(x, C)), _) if C.amount() + by.amount() < C.bits()
            => and(trunc(lshr(x, { C + by.zext(C.bits()) })), { Int::ones(bits).lshr(by) });
        lshr(mul.nuw.one(x, C), _) if C.trailing_zeros() >= by.amount()
            => mul.nuw.nsw(x, { C.lshr(by) });
        lshr(ctlz|cttz(x, _), _) if 1u32.checked_shl(by.amount()) == Some(bits) => zext(eq(x, 0));
        lshr(ctpop(x), _) if 1u32.checked_shl(by.amount()) == Some(bits) => zext(eq(x, -1));
        lshr(bswap.one(zext.one(x)), _) if q.bits(x) % 16 == 0 && by.amount() == bits - q.bits(x)
            => zext(bswap(x));
    }

    fn signed_right(c: &mut Combiner, by: Int) {
        ashr(shl(zext(x), C), C) if C.amount() == bits - q.bits(x) => sext(x);
        ashr(shl.nsw(x, C), _) if C.is_less(by, false) => ashr.{root.flags}(x, { by - C });
        ashr(shl.nsw(x, C), _) => shl.nsw(x, { C - by });
        ashr(ashr(x, C), _) => ashr(x, { (C.amount() + by.amount()).min(bits - 1) });
        ashr(sext.one(x), _) if ty.is_vector() || c.may_resize(ty, q.ty(x))
            => sext(ashr(x, { by.amount().min(q.bits(x) - 1) }));
        ashr(or.one(neg(x), x), TOP) => sext(ne(x, 0));
        ashr(sub.nsw.one(x, y), TOP) => sext(slt(x, y));
        ashr(shl.one(x, TOP), TOP) => neg(and(x, 1));
    }
}
