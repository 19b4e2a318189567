//! Comparisons of integers and pointers with each other.

use crate::prelude::*;
use crate::{compare_constant, float};
use Predicate::*;
use litkit_ir::Detail;

rules! {
    fn booleans(c: &mut Combiner) {
        eq(x, false) => not(x);
        ne(x, true) => not(x);
        eq.fixed(x, y) => not(xor(x, y));
        ne.fixed(x, y) => xor(x, y);
        ult|sgt(x, y) => and(not(x), y);
        ule|sge(x, y) => or(not(x), y);
    }

    fn equalities(c: &mut Combiner) {
        p:eq|ne(add|xor(x, y), x) => p(y, 0);
        p:eq|ne(sub(x, y), x) => p(y, 0);
        p:eq|ne(op:add|xor(x, y), op:add|xor(x, z)) => p(y, z);
        p:eq|ne(sub(x, y), sub(x, z)) => p(y, z);
        p:eq|ne(sub(x, z), sub(y, z)) => p(x, y);
        p:eq|ne(xor.one(x, K1), xor(y, K2)) => p(xor(x, xor(K1, K2)), y);
        p:eq|ne(and.one(x, z), and.one(y, z)) => p(and(xor(x, y), z), 0);
        p:eq|ne(op:lshr|ashr.one(x, C), op:lshr|ashr.one(y, C)) if C.amount() < C.bits()
            => { Ult.given(p == Eq) }(xor(x, y), { Int::bit(C.bits(), C.amount()) });
        p:eq|ne(shl.one(x, C), shl.one(y, C))
            => p(and(xor(x, y), { Int::ones(C.bits()).lshr(C) }), 0);
        p:eq|ne(mul(x, C), mul(y, C)) if C & 1 == 1 => p(x, y);
        p:eq|ne(op:bswap|bitreverse(x), op:bswap|bitreverse(y)) => p(x, y);
        p:eq|ne(and.one(x, C), x) if C.is_mask() => { Ule.given(p == Eq) }(x, C);
        p:eq|ne(and.one(x, C), x) => p(and(x, { !C }), 0);
        p:eq|ne(and.one(add(x, -1), x), 0) => { Ult.given(p == Eq) }(ctpop(x), 2);
        p:eq|ne(and.one(neg(x), x), x) if q.bits(x) > 1 => { Ult.given(p == Eq) }(ctpop(x), 2);
        p:eq|ne(zext.one(x), and(y, C)) if C == Int::low(C.bits(), q.bits(x)) => p(x, trunc(y, x));
        p:eq|ne(ashr.one(shl(x, C), C), x)
            if C != 0 && C.amount() < C.bits()
            && let half = Int::bit(C.bits(), C.bits() - C.amount() - 1)
            => { Ult.given(p == Eq) }(add(x, half), { half + half });
        p:eq|ne(sext.one(v @ trunc(x)), x) if let half = Int::bit(q.bits(x), q.bits(v) - 1)
            => { Ult.given(p == Eq) }(add(x, half), { half + half });
    }

    fn orderings(c: &mut Combiner) {
        p:icmp.fixed(not(x), not(y)) => { p.swapped() }(x, y);
        p:icmp.fixed(zext(x), zext(y)) if q.ty(x) == q.ty(y) => { p.with_sign(false) }(x, y);
        p:icmp.fixed(sext(x), sext(y)) if q.ty(x) == q.ty(y) => p(x, y);
        p:icmp(sext(x), zext.nneg(y)) if q.ty(x) == q.ty(y) => p(x, y);
        p:icmp(op:zext|sext.one(x), op:zext|sext(y)) if q.bits(x) < q.bits(y)
            => { if op == Opcode::ZExt { p.with_sign(false) } else { p } }(op(x, y), y);
        p:icmp.fixed(trunc.nsw(x), trunc.nsw(y)) if q.ty(x) == q.ty(y) => p(x, y);
        p:icmp.fixed(trunc.nuw(x), trunc.nuw(y)) if q.ty(x) == q.ty(y) && !p.is_signed() => p(x, y);
        p:icmp.fixed(v @ ptrtoint(x), ptrtoint(y)) if q.ty(x) == q.ty(y) && q.bits(v) == q.bits(x)
            => p(x, y);
        p:icmp(v @ add(x, y), x) if q.keeps_order(v, p) => p(y, 0);
        p:icmp(v @ sub(x, y), x) if q.keeps_order(v, p) => p(0, y);
        p:icmp(a @ add(x, y), b @ add(x, z)) if q.keeps_order(a, p) && q.keeps_order(b, p)
            => p(y, z);
        p:icmp(a @ sub(x, z), b @ sub(y, z)) if q.keeps_order(a, p) && q.keeps_order(b, p)
            => p(x, y);
        p:icmp(a @ sub(x, y), b @ sub(x, z)) if q.keeps_order(a, p) && q.keeps_order(b, p)
            => p(z, y);
        p:icmp(a @ add.one(x, C1), b @ add(y, C2))
            if q.keeps_order(a, p) && q.keeps_order(b, p) && !C2.is_negative()
            && C2.is_less(C1, true)
            => p(add.{q.flags(a) & when(!p.is_equality(), if p.is_signed() { Flags::NSW } else { Flags::NUW })}(x, { C1 - C2 }), y);
        p:sle|sgt(add.nsw(x, 1), y) => { p.other_strictness() }(x, y);
        p:slt|sge(add.nsw(x, -1), y) => { p.other_strictness() }(x, y);
        p:ule|ugt(add.nuw(x, 1), y) => { p.other_strictness() }(x, y);
        p:ult|uge(add(x, C), x) if C != 0 => { Ugt.given(p == Ult) }(x, { !C });
        p:ugt|ule(add(x, C), x) if C != 0 => { Ult.given(p == Ugt) }(x, { -C });
        p:slt|sge(add(x, C), x) if C != 0
            => { Sgt.given(p == Slt) }(x, { Int::signed_max(C.bits()) - C });
        p:ugt|ule(sub(x, y), x) => p(y, x);
        p:icmp(a @ shl(x, z), b @ shl(y, z))
            if let both = q.flags(a) & q.flags(b)
            && (both.contains(Flags::NSW) || both.contains(Flags::NUW) && !p.is_signed())
            => p(x, y);
        p:icmp(ashr.exact(x, z), ashr.exact(y, z)) => p(x, y);
        p:icmp(op:lshr|udiv.exact(x, z), op:lshr|udiv.exact(y, z)) if !p.is_signed() => p(x, y);
        p:icmp(sdiv.exact(x, C), sdiv.exact(y, C)) if !C.is_negative() => p(x, y);
        p:icmp(mul.nsw(x, C), mul.nsw(y, C)) if C != 0 && !p.is_unsigned()
            => { if C.is_negative() { p.swapped() } else { p } }(x, y);
        p:icmp(mul.nuw(x, C), mul.nuw(y, C)) if C != 0 && !p.is_signed() => p(x, y);
        p:icmp(xor(x, MIN), xor(y, MIN)) => { p.with_sign(!p.is_signed()) }(x, y);
        p:ule|ugt(v @ or(x, _), x) => { Eq.given(p == Ule) }(v, x);
        p:uge|ult(v @ and(x, _), x) => { Eq.given(p == Uge) }(v, x);
        p:icmp(op:smin|smax|umin|umax(x, y), x)
            if let Some(picks) = op.picks_by()
            && (p.is_equality() || p.is_signed() == picks.is_signed())
            => { picks.other_strictness().given(p.accepts_equal()) }(x, y);
    }

    fn pointers(c: &mut Combiner) {
        p:icmp(v @ inttoptr(x), 0) if q.bits(v) == q.bits(x) => p(x, 0);
        p:icmp.fixed(v @ inttoptr(x), inttoptr(y)) if q.ty(x) == q.ty(y) && q.bits(v) == q.bits(x)
            => p(x, y);
        p:eq|ne(x, 0)
            if let Some(address) = q.address(x) && address.is_in_bounds()
            && q.ty(address.base()) == q.ty(x) && !q.null_is_valid(q.ty(x))
            => p({ address.base() }, 0);
        p:icmp(x, y) if !p.is_signed() => { c.compare_addresses(p, x, y) };
    }
}

impl Combiner<'_> {
    pub(crate) fn comparison(&mut self, inst: Inst, root: &Term) -> Option<Value> {
        let (predicate, [x, y, _]) = (root.kind.compared(), root.args);
        if self.order_operands(inst) {
            self.f.op_mut(inst).detail = Detail::Predicate(predicate.swapped());
            return Some(root.value);
        }
        let q = self.query();
        let rewritten = match () {
            _ if predicate.is_float() => float::compare(self, root),
            _ if !q.is_int(x) => pointers(self, root),
            _ if q.is_bool(x) => booleans(self, root),
            _ if let Some(bound) = q.int_lanes(y, true) => {
                self.compare_with_constant(inst, root, bound)
            }
            _ => predicate
                .is_equality()
                .then(|| equalities(self, root))
                .flatten()
                .or_else(|| orderings(self, root)),
        };
        if let Some(result) = rewritten.or_else(|| self.push_into_choice(inst)) {
            return Some(result);
        }
        if matches!(predicate, Ne | Ule | Uge | Sle | Sge | One | Ole | Oge)
            && self.users_can_invert(inst)
        {
            return self.invert_with_users(inst);
        }
        let q = self.query();
        if predicate.is_float()
            || predicate.is_equality()
            || !q.is_int(x)
            || predicate.is_unsigned() && root.flags.contains(Flags::SAMESIGN)
        {
            return None;
        }
        // Between numbers of one sign, the unsigned comparison is the canonical one.
        let sign = |value| {
            Some(q.known(value)).filter(|known| known.mask().is_negative()).map(Known::is_negative)
        };
        sign(y).filter(|&negative| sign(x) == Some(negative))?;
        let op = self.f.op_mut(inst);
        (op.detail, op.flags) = (Detail::Predicate(predicate.with_sign(false)), Flags::SAMESIGN);
        Some(root.value)
    }

    fn compare_with_constant(&mut self, inst: Inst, root: &Term, bound: Int) -> Option<Value> {
        let (predicate, x) = (root.kind.compared(), root.args[0]);
        let region = Range::allowed(predicate, bound);
        if region.is_empty() || region.is_full() {
            return Some(self.test_range(x, region));
        }
        let (canonical, constant, _) = region.as_comparison();
        if (canonical, constant) != (predicate, bound) {
            return Some(self.with_int(canonical, x, constant));
        }
        // Only the sign matters to a test of the sign, and no bit below the bound's lowest to `<`.
        let needed = match predicate {
            _ if predicate.sign_test(bound).is_some() => Int::signed_min(bound.bits()),
            Ult => Int::ones(bound.bits()).shl(bound.trailing_zeros()),
            Ugt => Int::ones(bound.bits()).shl(bound.trailing_ones()),
            _ => Int::ones(bound.bits()),
        };
        if needed != -1 && self.demand_operand(inst, 0, needed, 0).is_err() {
            self.drop_promises(inst);
            return Some(root.value);
        }
        let by_rules = compare_constant::compare(self, root, region);
        by_rules
            .or_else(|| predicate.is_equality().then(|| equalities(self, root))?)
            .or_else(|| self.as_single_value(root, region))
    }

    /// An ordering that only one of the possible values passes, or fails.
    fn as_single_value(&mut self, root: &Term, region: Range) -> Option<Value> {
        let (q, predicate, x) = (self.query(), root.kind.compared(), root.args[0]);
        let is_choice = || {
            self.f.users(root.value).take(2).any(|user| {
                self.f.opcode(user) == Opcode::Select && self.f.operands(user).contains(&x)
            })
        };
        if predicate.is_equality()
            || predicate.sign_test(q.int(root.args[1])?).is_some()
            || is_choice()
        {
            return None;
        }
        let possible = q.tight_range(x, predicate.is_signed());
        let mut sides = [(region, Eq), (region.inverse(), Ne)].into_iter();
        let (value, predicate) = sides.find_map(|(side, predicate)| {
            Some((
                possible.exact_intersection(side).filter(|it| !it.is_empty())?.single()?,
                predicate,
            ))
        })?;
        Some(self.with_int(predicate, x, value))
    }
}
