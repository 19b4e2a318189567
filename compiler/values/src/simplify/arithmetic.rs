//! Integer arithmetic and shifts.

use crate::prelude::*;

rules! {
    pub(super) fn add(q: &Query) {
        add(_, u @ undef) => u;
        add(x, 0) => x;
        add(x, sub(y, x)) => y;
        add(x, not(x)) => -1;
        add(sub(x, y), sub(y, x)) => 0;
        add.nuw(_, y @ -1) => y;
        add(xor(y, MIN), MIN) => y;
        add(x.bool, y) => { q.try_binary(Opcode::Xor, x, y) };
    }

    pub(super) fn subtract(q: &Query) {
        sub(u @ undef, _) => u;
        sub(_, u @ undef) => u;
        sub(x, 0) => x;
        sub(x, x) => 0;
        sub.nuw(0, _) => 0;
        sub(0, x) if q.known(x).zero.is_signed_max()
            => { if root.flags.contains(Flags::NSW) { q.cx.zero(ty).into() } else { x } };
        sub(add(x, y), z)
            => {
                q.try_binary(Opcode::Sub, y, z).and_then(|rest| q.try_binary(Opcode::Add, x, rest))
            };
        sub(x, add(y, z))
            => {
                q.try_binary(Opcode::Sub, x, y).and_then(|rest| q.try_binary(Opcode::Sub, rest, z))
            };
        sub(z, sub(x, y))
            => {
                q.try_binary(Opcode::Sub, z, x).and_then(|rest| q.try_binary(Opcode::Add, rest, y))
            };
        sub(trunc(x), trunc(y))
            if q.ty(x) == q.ty(y) && let Some(wide) = q.try_binary(Opcode::Sub, x, y)
            => { q.simplify_op(&litkit_ir::Op::new(Opcode::Trunc, ty), &[wide]) };
        sub(ptrtoint(x), ptrtoint(y)) => { q.pointer_difference(x, y, ty) };
        sub.nuw(C, xor(x, C)) if C.is_mask() => x;
        sub(x.bool, y) => { q.try_binary(Opcode::Xor, x, y) };
    }

    pub(super) fn multiply(q: &Query) {
        mul(_, undef) => 0;
        mul(_, 0) => 0;
        mul(x, 1) => x;
        mul(udiv|sdiv.exact(x, y), y) => x;
        mul.nsw(_.bool, _) => 0;
        mul(x.bool, y) => { q.try_binary(Opcode::And, x, y) };
    }

    pub(super) fn divide(q: &Query) {
        udiv|sdiv|urem|srem(_, y) if q.has_lane(y, |lane| q.is_undef(lane) || q.is_null(lane))
            => poison;
        udiv|sdiv|urem|srem(undef, _) => 0;
        udiv|sdiv|urem|srem(0, _) => 0;
        udiv|sdiv(x, x) => 1;
        urem|srem(x, x) => 0;
        udiv|sdiv|urem|srem(_, y) if q.known(y).zero == -1 => poison;
        // A divisor of 0 is undefined, so one that is 0 or 1 is 1.
        udiv|sdiv(x, y) if q.known(y).zero | 1 == -1 => x;
        urem|srem(_, y) if q.known(y).zero | 1 == -1 => 0;
        srem(_, -1) => 0;
        srem(_, sext(_.bool)) => 0;
        udiv(mul.nuw(x, y), y) => x;
        sdiv(mul.nsw(x, y), y) => x;
        udiv(mul(x @ udiv(_, y), y), y) => x;
        sdiv(mul(x @ sdiv(_, y), y), y) => x;
        urem(mul.nuw(_, y), y) => 0;
        srem(mul.nsw(_, y), y) => 0;
        urem(mul(udiv(_, y), y), y) => 0;
        srem(mul(sdiv(_, y), y), y) => 0;
        urem(shl.nuw(y, _), y) => 0;
        srem(shl.nsw(y, _), y) => 0;
        urem(mul.nuw(_, C1), C2) if C1.divide_exactly(C2, false).is_some() => 0;
        srem(mul.nsw(_, C1), C2) if C1.divide_exactly(C2, true).is_some() => 0;
        op:urem|srem(x @ op:urem|srem(_, y), y) => x;
        udiv(urem(_, y), y) => 0;
        sdiv(srem(_, y), y) => 0;
        sdiv(x, y) if q.are_negations(x, y, Flags::NSW) => -1;
        srem(x, y) if q.are_negations(x, y, Flags::empty()) => 0;
        udiv|sdiv.exact(x, C) if q.known(x).one.trailing_zeros() < C.trailing_zeros() => poison;
        udiv|sdiv(x, y) if q.is_smaller(x, y, root.kind == Opcode::SDiv) => 0;
        urem|srem(x, y) if q.is_smaller(x, y, root.kind == Opcode::SRem) => x;
    }

    pub(super) fn shift(q: &Query) {
        shl|lshr|ashr(0, _) => 0;
        shl|lshr|ashr(x, 0) => x;
        shl|lshr|ashr(x, sext(_.bool)) => x;
        shl|lshr|ashr(_, K)
            if !q.has_lane(K, |lane| !q.is_undef(lane) && q.int(lane).is_none_or(|by| by.amount() < bits))
            => poison;
        shl|lshr|ashr(x, y) if !q.is_immediate(y) => { q.shift_by_known(root) };
        shl|lshr|ashr(x @ undef, _)
            => { if root.flags.is_empty() { q.cx.zero(ty).into() } else { x } };
        lshr|ashr(x, x) => 0;
        ashr(-1, _) => -1;
        ashr(shl(-1, y), y) => -1;
        shl(lshr|ashr.exact(x, y), y) => x;
        lshr(shl.nuw(x, y), y) => x;
        ashr(shl.nsw(x, y), y) => x;
        lshr(or(shl.nuw(x, C), y), C) if q.is_clear(y, !Int::low(bits, C.amount())) => x;
        shl.nuw(x @ C, _) if C.is_negative() => x;
        shl.nuw.nsw(_, TOP) => 0;
        shl.nsw(x, C)
            if let known = q.known(x) && let top = Int::high(bits, C.amount() + 1)
            && known.zero & top != 0 && known.one & top != 0
            => poison;
        lshr|ashr.exact(x, _) if q.known(x).one & 1 == 1 => x;
        ashr(x, _) if q.sign_bits(x) == bits => x;
    }
}

impl Query<'_> {
    /// Whether it is a constant and some lane of it passes a test.
    pub(crate) fn has_lane(&self, value: Value, test: impl Fn(Value) -> bool) -> bool {
        value.as_constant().is_some_and(|constant| match self.cx.constant(constant) {
            litkit_ir::ConstantKind::Aggregate(lanes) => {
                lanes.iter().any(|&lane| test(lane.into()))
            }
            _ => test(value),
        })
    }

    /// Whether one is `0 - other`, by subtractions that have these flags.
    pub(crate) fn are_negations(&self, a: Value, b: Value, flags: Flags) -> bool {
        let difference = |value| {
            Some(self.term(value))
                .filter(|term| term.kind == Opcode::Sub && term.flags.contains(flags))
                .map(|term| term.args)
        };
        match (difference(a), difference(b)) {
            (Some([x, y, _]), Some([z, w, _])) if (x, y) == (w, z) => true,
            (left, right) => [(left, b), (right, a)].iter().any(|&(sub, other)| {
                sub.is_some_and(|[zero, x, _]| {
                    x == other && self.is_literal(zero, Operand::Literal(0), true)
                })
            }),
        }
    }

    /// Whether a dividend is always of less magnitude than its divisor.
    fn is_smaller(&self, a: Value, b: Value, signed: bool) -> bool {
        let size = |value| {
            if signed {
                self.tight_range(value, true).abs(false)
            } else {
                self.tight_range(value, false)
            }
        };
        let least = size(b).min(false);
        least != 0 && size(a).max(false).is_less(least, false)
    }

    /// A shift by an amount that is too great, or else zero.
    fn shift_by_known(&self, root: &Term) -> Option<Value> {
        let (amount, bits) = (self.known(root.args[1]), self.bits_of(root.ty));
        if amount.one.amount() >= bits {
            return Some(self.cx.poison(root.ty).into());
        }
        (amount.trailing_zeros() >= bits.next_power_of_two().ilog2()).then_some(root.args[0])
    }
}
