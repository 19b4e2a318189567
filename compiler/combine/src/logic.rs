//! `and`, `or` and `xor`.

use crate::prelude::*;

rules! {
    pub(crate) fn bitwise(c: &mut Combiner) {
        op:and|or.bool.fixed(x, y) => { c.join_conditions(op == Opcode::And, false, x, y) };
        and(_, _) => { and(c, root) };
        or(_, _) => { or(c, root) };
        not(_) => { not(c, root) };
        xor(_, _) => { xor(c, root) };
        op:and|or|xor(zext.one(x), C) => zext(op(x, { C.narrowed(q.bits(x), false) }));
        op:and|or|xor(sext.one(x), C) => sext(op(x, { C.narrowed(q.bits(x), true) }));
        op:and|or|xor(op1:zext|sext.one(x), op1:zext|sext(y)) if q.ty(x) == q.ty(y)
            => op1(op(x, y));
        op:and|or|xor(op1:bswap|bitreverse.one(x), op1:bswap|bitreverse.one(y)) => op1(op(x, y));
        op:and|or|xor(bswap.one(x), C) => bswap(op(x, { C.swap_bytes() }));
        op:and|or|xor(add.one(x, C1), C2) if let untouched =
            if op == Opcode::And { !C2 } else { C2 }
            && untouched.active_bits() <= C1.trailing_zeros()
            => add(op(x, C2), C1);
        op:and|or|xor(op:and|or|xor.one(x, K), y)
            if y.as_constant().is_none()
            && (op != Opcode::Xor || q.int(K).is_none_or(|mask| mask != -1))
            => op(op(x, y), K);
    }

    fn and(c: &mut Combiner) {
        and(shl.one(1, x), 1) => zext(eq(x, 0));
        and(lshr.one(1, x), 1) => zext(eq(x, 0));
        and(neg(and(x, 1)), y) if q.is_one(root.args[0]) => select(eq(and(x, 1), 0), 0, y);
        and(xor.one(x, C1), C2) => xor(and(x, C2), { C1 & C2 });
        and(or.one(x, C1), C2) => or(and(x, { C2 & !C1 }), { C1 & C2 });
        and(add.one(x, C1), C2)
            if C2.is_power_of_two() && C1.trailing_zeros() == C2.trailing_zeros()
            => xor(and(x, C2), C2);
        and(sext(x), C) if C == Int::low(bits, q.bits(x)) => zext(x);
        and(ashr(x, C1), C2) if C2 == Int::ones(bits).lshr(C1) => lshr(x, C1);
        and(op:add|mul|lshr|shl.one(zext.one(x), C1), C2)
            if let from = q.bits(x) && let Some(mask) = C2.narrowed(from, false)
            && (op == Opcode::Add || op == Opcode::Mul || C1.amount() < from)
            && c.may_resize(ty, q.ty(x))
            => zext(and(op(x, { C1.zext(from) }), mask));
        and(not.one(x), not.one(y)) if !c.is_free_to_invert(x) && !c.is_free_to_invert(y)
            => not(or(x, y));
        and(or(x, y), not(and(x, y))) => xor(x, y);
        and(or.one(x, not(y)), or(not(x), y)) => not(xor(x, y));
        and(xor.one(x, y), x) if y.as_constant().is_none() => and(x, not(y));
        and(or(not(x), y), x) => and(x, y);
        and(or(x, y), not(x)) if q.is_one(root.args[0]) && q.is_one(root.args[1]) => and(y, not(x));
        and(not(and(x, y)), x) if q.is_one(root.args[0]) && q.is_one(root.args[1])
            => and(x, not(y));
        and(not(xor(x, y)), x) => and(x, y);
        and(xor(not(x), y), x) => and(x, y);
        and(or(x, y), xor(not(x), y)) => and(x, y);
        and(or(x, y), v @ xor(x, y)) => v;
        and(xor(x, y), xor.one(xor(y, z), x)) => and(xor(x, y), not(z));
        and(sext(b.bool), x) => select(b, x, 0);
        and(zext.one(b.bool), x) if x.as_constant().is_none() => select(b, and(x, 1), 0);
        and(ashr.one(x, TOP), y) => select(slt(x, 0), y, 0);
    }

    fn or(c: &mut Combiner) {
        or(_, _) => { c.funnel_shift(root).or_else(|| c.permutation(root)) };
        or(xor.one(x, C1), C2) => xor(or(x, C2), { C1 & !C2 });
        or(not.one(x), not.one(y)) if !c.is_free_to_invert(x) && !c.is_free_to_invert(y)
            => not(and(x, y));
        or(and(x, not(y)), and(not(x), y)) => xor(x, y);
        or(and.one(x, y), not(or(x, y))) => not(xor(x, y));
        or(xor(x, y), not.one(or(x, y))) => not(and(x, y));
        or(and(x, y), xor(x, y)) => or(x, y);
        or(xor(x, y), x) => or(x, y);
        or(and(not(x), y), x) => or(x, y);
        or(and(x, y), v @ not(x)) => or(y, v);
        or(xor.one(x, y), not(x)) => not(and(x, y));
        or(not.one(or(x, y)), x) => or(x, not(y));
        or(not.one(xor(x, y)), x) => or(x, not(y));
        or(v @ xor(x, y), xor(xor(y, z), x)) => or(v, z);
        or(and(or(x, y), z), x) if q.is_one(root.args[0]) && q.is_one(root.args[1])
            => or(and(y, z), x);
        or(and(x, C1), and(or(x, y), C2)) if C1 & C2 == 0 && q.is_clear(y, !C2)
            => and(or(x, y), { C1 | C2 });
        or(sext.one(b.bool), x) => select(b, -1, x);
        or(select.one(b, x, 0), select.one(b, 0, y)) => select(b, x, y);
        or(select(b, x, 0), and(not(sext(b)), y)) => select(b, x, y);
        or(land(b, x), land(not(b), y)) if q.is_well_defined(x) && q.is_well_defined(y)
            => select(b, x, y);
    }

    fn not(c: &mut Combiner) {
        not(x)
            if q.term(x).kind.predicate().is_some() && let Some(compare) = x.as_inst()
            && c.users_can_invert(compare)
            => { c.invert_with_users(compare).map(|_| root.value) };
        not(x) if c.is_free_to_invert(x) => { c.inverted(x) };
        not(and.one(not(x), y)) => or(x, not(y));
        not(or.one(not(x), y)) => and(x, not(y));
        not(select.one(not(x), y, false)) => select(x, true, not(y));
        not(select.one(not(x), true, y)) => select(x, not(y), false);
        not(lshr.one(C, y)) if !C.is_negative() => ashr({ !C }, y);
        not(op:smin|smax|umin|umax.one(not(x), y)) if let Some(p) = op.picks_by()
            => { Kind::picking(p.swapped()) }(x, not(y));
    }

    fn xor(c: &mut Combiner) {
        xor(and(x, y), or(x, y)) => xor(x, y);
        xor(and(x, not(y)), and(not(x), y)) => xor(x, y);
        xor(or(x, not(y)), or(not(x), y)) => xor(x, y);
        xor(or(x, y), xor(x, y)) => and(x, y);
        xor(and(x, y), xor(x, y)) => or(x, y);
        xor(sub(C, x), MIN) => sub({ C ^ Int::signed_min(bits) }, x);
        xor(add(x, C), MIN) => add(x, { C ^ Int::signed_min(bits) });
        xor(or.disjoint(x, C1), C2) => xor(x, { C1 ^ C2 });
        xor(or.one(x, C1), C2) if C2 != -1 => xor(and(x, { !C1 }), { C1 ^ C2 });
        xor(or.one(x, y), y) if y.as_constant().is_none() => and(x, not(y));
        xor(and.one(x, y), y) if y.as_constant().is_none() => and(not(x), y);
        xor(and(not(x), y), x) => or(x, y);
        xor(not(x), not(y)) => xor(x, y);
        xor(not.one(x), y) if y.as_constant().is_none() => not(xor(x, y));
        xor(add.one(x, s @ ashr(x, TOP)), s) => abs(x, false);
        xor(p1:icmp.fixed(x, y), p2:icmp(x, y))
            => { c.with_outcomes(p1, p2, p1.outcomes() ^ p2.outcomes(), x, y) };
        xor(p1:icmp.one(x, C1), p2:icmp(y, C2))
            if q.ty(x) == q.ty(y)
            && let Some((first, second)) = p1.sign_test(C1).zip(p2.sign_test(C2))
            => { Predicate::Slt.given(first == second) }(xor(x, y), 0);
    }
}
