//! `and`, `or` and `xor`, of bits and of conditions.

use crate::prelude::*;

rules! {
    pub(super) fn and(q: &Query) {
        and(_, undef) => 0;
        and(x, x) => x;
        and(_, 0) => 0;
        and(x, -1) => x;
        and(x, not(x)) => 0;
        and(or(x, _), x) => x;
        and(not(or(x, _)), x) => 0;
        and(or(x, not(y)), or(x, y)) => x;
        and(xor(x, C1), xor(x, C2)) if C1 == !C2 => 0;
        and(xor(or(x, y), x), xor(or(x, y), y)) => 0;
        and(add(x, C1), sub(C2, x)) if C1 == !C2 => 0;
        and(x, neg(x)) if q.is_power_of_two(x, true) => x;
        and(x, add(x, -1)) if q.is_power_of_two(x, true) => 0;
        and(add(shl(x, y), -1), shl(x, z))
            if q.is_power_of_two(x, true) && q.is_at_most(y, z, false)
            => 0;
        and(x, C) if q.is_clear(x, !C) => x;
        and(or(shifted @ shl.nuw(_, C1), y), C2)
            if let low = Int::low(bits, C1.amount()) && q.is_clear(y, !low)
            => {
            [(y, shifted), (shifted, y)].into_iter()
                .find(|&(kept, lost)| q.is_clear(kept, !C2) && q.is_clear(lost, C2))
                    .map(|pair| pair.0)
        };
        and.bool(x, y) => { q.joined_conditions(x, y, true) };
        and(x, inner @ or|xor(_, _)) => { q.distributed(root, inner, x) };
    }

    pub(super) fn or(q: &Query) {
        or(_, undef) => -1;
        or(_, -1) => -1;
        or(x, x) => x;
        or(x, 0) => x;
        or(x, not(x)) => -1;
        or(x, not(and(x, _))) => -1;
        or(x, and(x, _)) => x;
        or(xor(x, y), v @ or(x, y)) => v;
        or(not(xor(x, y)), or(x, y)) => -1;
        or(and(x, not(y)), v @ xor(x, y)) => v;
        or(v @ xor(not(x), y), and(x, y)) => v;
        or(or(not(x), y), xor(x, y)) => -1;
        or(and(v @ not(x), y), not(or(x, y))) => v;
        or(land(v @ not(x), y), not(lor(x, y))) => v;
        or(v @ not(xor(x, y)), and(x, y)) => v;
        or(v @ not(and(x, y)), xor(x, y)) => v;
        or(xor(x, C1), xor(x, C2)) if C1 == !C2 => -1;
        or(add(x, C1), sub(C2, x)) if C1 == !C2 => -1;
        or(shl(-1, x), lshr(-1, sub(C, x))) if C.amount() <= bits => -1;
        or(shl(-1, sub(C, x)), lshr(-1, x)) if C.amount() <= bits => -1;
        or(v @ fshl(x, _, y), shl(x, y)) => v;
        or(v @ fshr(_, x, y), lshr(x, y)) => v;
        or(and(sum @ add(x, y), C1), and(x, C2)) if C1 == !C2 && C2.is_mask() && q.is_clear(y, C2)
            => sum;
        or.bool(v @ ne(x, 0), y) if q.requires_non_zero(&q.term(y), true, x) => v;
        or.bool(x, y) => { q.joined_conditions(x, y, false) };
        or(x, inner @ and(_, _)) => { q.distributed(root, inner, x) };
    }

    pub(super) fn xor(q: &Query) {
        xor(_, u @ undef) => u;
        xor(x, 0) => x;
        xor(x, x) => 0;
        xor(x, not(x)) => -1;
        xor(and(not(x), y), or(x, y)) => x;
        xor(or(v @ not(x), y), and(x, y)) => v;
        xor(add(x, C1), sub(C2, x)) if C1 == !C2 => -1;
        xor(sub.nuw(C, x), C) if C.is_mask() => x;
    }

    /// What a comparison with zero is known to be where another condition has the value `holds`.
    fn zero_test_given(q: &Query, known: &Term, holds: bool) {
        p:eq|ne(x, 0) if q.requires_non_zero(known, holds, x) => { p == Predicate::Ne };
    }
}

impl Query<'_> {
    /// `x && y` or `x || y`, where the one decides the other.
    fn joined_conditions(&self, x: Value, y: Value, is_and: bool) -> Option<Value> {
        let (first, second) = (self.term(x), self.term(y));
        let by_zero = || Some(self.int(zero_test_given(self, &second, &first, is_and)?)? == 1);
        let by_order = || {
            // `ord x, 0` says nothing that an ordered comparison of `x` does not.
            let tests_nan = second.kind == Kind::FCmp(Predicate::Ord.given(is_and))
                && self.is_never(second.args[1], FpClass::NAN);
            let is_ordered = matches!(first.kind, Kind::FCmp(predicate) if !predicate.given(is_and).accepts_unordered());
            (tests_nan && is_ordered && first.other(second.args[0]).is_some()).then_some(is_and)
        };
        let by_equality = || {
            let [old, new, _] = first.args;
            let are_equal = first.kind == Kind::ICmp(Predicate::Eq.given(is_and))
                && self.is_int(old)
                && !self.is_undef(new);
            Some(self.int(self.substituted(y, old, Some(new).filter(|_| are_equal)?, true)?)? == 1)
        };
        let decided = self
            .term_implies(&first, is_and, &second)
            .or_else(by_zero)
            .or_else(by_order)
            .or_else(by_equality)?;
        Some(if decided == is_and { x } else { self.constant(first.ty, Int::bool(decided)) })
    }

    /// Whether a condition can only have the value `holds` if `x` is not zero.
    fn requires_non_zero(&self, known: &Term, holds: bool, x: Value) -> bool {
        if known.kind == Opcode::ExtractValue {
            let product = self.term(known.args[0]);
            let multiplies = matches!(product.kind.checked_operation(), Some((Opcode::Mul, _)));
            return holds && multiplies && product.other(x).is_some() && self.bits(x) > 1;
        }
        if let Some(inner) = self.as_not(known.value) {
            return self
                .deeper()
                .is_some_and(|q| q.requires_non_zero(&self.term(inner), !holds, x));
        }
        let (Kind::ICmp(predicate), [a, b, _]) = (known.kind, known.args) else { return false };
        let difference = self.term(x);
        if difference.kind == Opcode::Sub && difference.other(a) == Some(b) {
            return !predicate.given(holds).accepts_equal();
        }
        [(a, predicate.given(holds), b), (b, predicate.given(holds).swapped(), a)].into_iter().any(|(tested, predicate, bound)| {
            let part = self.term(tested);
            let is_from_x = |value| value == x || matches!(self.term(value), Term { kind: Kind::Op(Opcode::PtrToInt), args: [pointer, ..], .. } if pointer == x);
            (tested == x || part.kind == Opcode::And && part.args[..2].iter().any(|&factor| is_from_x(factor)))
                && (predicate == Predicate::Ugt || predicate == Predicate::Ne && self.is_null(bound) || predicate == Predicate::Uge && self.is_non_zero(bound))
        })
    }

    /// `(a inner b) root x`, as `(a root x) inner (b root x)` where both are simpler.
    fn distributed(&self, root: &Term, inner: Value, x: Value) -> Option<Value> {
        let (term, q) =
            (self.term(inner), Query { attempts: self.attempts.min(1), ..self.without_undef() });
        let [a, b, _] = term.args;
        let right = q.retry(root, b, x)?;
        let left = q.retry(root, a, x)?;
        if term.other(left) == Some(right) {
            Some(inner)
        } else {
            q.try_binary(term.kind.opcode(), left, right)
        }
    }
}
