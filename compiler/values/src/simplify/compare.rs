//! Comparisons of integers.

use crate::prelude::*;
use Predicate::*;

rules! {
    pub(super) fn integers(q: &Query) {
        p:icmp.fixed(x, x) => { p.accepts_equal() };
        eq|ne(_, undef) => undef;
        p:icmp(_, undef) => { p.accepts_equal() };
        p:icmp(x.bool, C) => { q.tested_bool(p, x, C) };
        icmp(_.bool, _) => { of_conditions(&q, root) };
        p:icmp(x, C) => { q.compare_with_constant(p, x, C) };
        p:ult|uge(_, 0) => { p == Uge };
        p:eq|ne|ugt|ule(x, 0)
            if q.at_depth(q.depth.max(if q.is_int(x) { 2 } else { 0 })).is_non_zero(x)
            => { !p.accepts_equal() };
        _ => { q.decided_comparison(root) };
        icmp.fixed(x, y) if is_computed(&q, x) || is_computed(&q, y) => { of_operations(&q, root) };
        p:icmp.fixed(x, y) if q.cx.scalar(q.ty(x)).is_ptr() => { q.compare_pointers(p, x, y) };
        p:icmp.fixed(x, y) if q.is_int(x) && q.int(y).is_none() => { q.compare_variables(p, x, y) };
    }

    fn of_conditions(q: &Query) {
        p:ule|sge.fixed(x, y) if q.implies(x, true, y) == Some(true) => true;
        p:uge|sle.fixed(x, y) if q.implies(y, true, x) == Some(true) => true;
        p:icmp(not(x), C) => { q.tested_bool(p.swapped(), x, !C) };
    }

    fn of_operations(q: &Query) {
        p:icmp.fixed(op:zext|sext(x), op:zext|sext(y)) if q.ty(x) == q.ty(y)
            => { q.try_compare(if op == Opcode::ZExt { p.with_sign(false) } else { p }, x, y) };
        p:icmp(op:zext|sext(x), C)
            if let signed = op == Opcode::SExt && let Some(narrow) = C.narrowed(q.bits(x), signed)
            => {
                q.try_compare(if signed { p } else { p.with_sign(false) }, x, q.constant(ty, narrow))
            };
        p:icmp(zext(x), sext(x)) => { if p.is_signed() { Sge } else { Ule }.implies(p) };
        p:icmp.fixed(ptrtoint(x), ptrtoint(y))
            if q.ty(x) == q.ty(y) && q.bits(x) == q.bits(root.args[0])
            => { q.try_compare(p, x, y) };
        p:icmp(n @ ptrtoint(x), 0) if q.bits(x) == q.bits(n)
            => { q.try_compare(p, x, q.cx.zero(q.ty(x)).into()) };
        p:icmp(sum @ add(x, y), x) if q.keeps_order(sum, p)
            => { q.try_compare(p, y, q.cx.zero(q.ty(y)).into()) };
        p:icmp.fixed(a @ add(x, y), b @ add(x, z)) if q.keeps_order(a, p) && q.keeps_order(b, p)
            => { q.try_compare(p, y, z) };
        p:icmp.fixed(a @ shl(x, z), b @ shl(y, z))
            if !p.is_equality() && q.keeps_order(a, p) && q.keeps_order(b, p)
            => { q.try_compare(p, x, y) };
        p:icmp.fixed(udiv.exact(x, z), udiv.exact(y, z)) if !p.is_signed()
            => { q.try_compare(p, x, y) };
        p:icmp.fixed(lshr.exact(x, z), lshr.exact(y, z)) if !p.is_signed()
            => { q.try_compare(p, x, y) };
        p:icmp.fixed(ashr.exact(x, z), ashr.exact(y, z)) => { q.try_compare(p, x, y) };
        p:icmp(urem(_, y), y)
            => { Ult.implies(p).or_else(|| Slt.implies(p).filter(|_| q.is_non_negative(y))) };
        p:icmp(lshr(x, C), x) if C != 0 && q.is_non_zero(x) => { Ult.implies(p) };
        p:icmp(udiv(x, C), x) if C != 1 && q.is_non_zero(x) => { Ult.implies(p) };
        p:icmp(udiv(mul(x, C1), C2), x) if !C2.is_less(C1, false) => { Ule.implies(p) };
        p:icmp(sub(C, x), x) if C & 1 == 1 => { Ne.implies(p) };
        p:icmp(or(x, y), x) if p.is_signed() && q.is_non_negative(y) => { Sge.implies(p) };
        p:icmp(or(x, y), x) if p.is_signed() && q.is_non_negative(x) && q.is_negative(y)
            => { Slt.implies(p) };
        p:eq|ne(shl(C1, _), C2) if C1.is_power_of_two() && C2 != 0 && !C2.is_power_of_two()
            => { p == Ne };
        p:eq|ne(v @ mul(_, C1), C2)
            if let Some(signed) = q.exactness(v) && C1 != 0 && C1 != -1
            && C2.divide_exactly(C1, signed).is_none()
            => { p == Ne };
        p:icmp(uadd_sat(x, y), add(x, y)) => { Uge.implies(p) };
        p:icmp(usub_sat(x, y), sub(x, y)) => { Ule.implies(p) };
        // The choice that a minimum or maximum makes may be known, or be a comparison that exists.
        p:icmp(op:smin|smax|umin|umax(x, y), x)
            if let Some(picks) = op.picks_by()
            && (p.is_equality() || p.is_signed() == picks.is_signed())
            => {
            picks.other_strictness().implies(p).map(|holds| q.constant(ty, Int::bool(holds)))
                .or_else(|| q.try_compare(picks.other_strictness().given(p.accepts_equal()), x, y))
        };
        p:icmp(select(c @ p1:icmp(x, y), x, y), z) if !p1.is_equality() && (z == x || z == y)
            => { q.compared_choice(p, c, p1, z == x) };
    }
}

fn is_computed(q: &Query, value: Value) -> bool {
    value.as_inst().is_some_and(|inst| {
        !matches!(q.f.opcode(inst), Opcode::Load | Opcode::Phi | Opcode::GetElementPtr)
    })
}

impl Query<'_> {
    /// Whether an operation does not overflow as signed, or else as unsigned.
    pub(crate) fn exactness(&self, value: Value) -> Option<bool> {
        let flags = self.flags(value);
        flags.intersects(Flags::NSW | Flags::NUW).then_some(flags.contains(Flags::NSW))
    }

    /// Whether an operation wraps nowhere that matters to a comparison.
    pub fn keeps_order(&self, value: Value, predicate: Predicate) -> bool {
        predicate.is_equality()
            || self.flags(value).contains(if predicate.is_signed() {
                Flags::NSW
            } else {
                Flags::NUW
            })
    }

    fn tested_bool(&self, predicate: Predicate, x: Value, bound: Int) -> Option<Value> {
        match [false, true].map(|value| Int::bool(value).compare(predicate, bound)) {
            [false, true] => Some(x),
            [a, b] => (a == b).then(|| self.constant(self.ty(x), Int::bool(a))),
        }
    }

    fn compare_with_constant(&self, predicate: Predicate, x: Value, bound: Int) -> Option<bool> {
        Some(self.at_depth(self.depth.max(1)).range(x))
            .filter(|range| !range.is_full() || !predicate.is_equality())
            .and_then(|range| range.compare(predicate, bound.into()))
            .or_else(|| {
                let known = self.known(x);
                match predicate {
                    _ if known.mask() == 0 => None,
                    Eq | Ne if known.both(bound.into()).has_conflict() => Some(predicate == Ne),
                    _ => known
                        .range(predicate.is_signed())
                        .compare(predicate, bound.into())
                        .or_else(|| {
                            let is_positive = bound == 0
                                && known.is_non_negative()
                                && predicate.is_signed()
                                && self.is_non_zero(x);
                            Sgt.implies(predicate).filter(|_| is_positive)
                        }),
                }
            })
    }

    fn compare_variables(&self, predicate: Predicate, x: Value, y: Value) -> Option<bool> {
        if predicate.is_equality() && self.are_unequal(x, y) {
            return Some(predicate == Ne);
        }
        let signed = predicate.is_signed();
        let by_order = |a, b, order: Predicate| {
            order.with_sign(signed).implies(predicate).filter(|_| self.is_at_most(a, b, signed))
        };
        by_order(x, y, Ule).or_else(|| by_order(y, x, Uge)).or_else(|| {
            let right = Some(self.range(y)).filter(|range| !range.is_full())?;
            self.range(x).compare(predicate, right)
        })
    }

    /// `select(x picks y, x, y) predicate z`, where `z` is `x` if `is_first` and else `y`.
    fn compared_choice(
        &self,
        predicate: Predicate,
        condition: Value,
        picks: Predicate,
        is_first: bool,
    ) -> Option<Value> {
        let weak = if picks.accepts_equal() { picks } else { picks.other_strictness() };
        let is_comparable = predicate.is_equality() || predicate.is_signed() == picks.is_signed();
        if let Some(holds) = weak.implies(predicate) {
            return Some(self.constant(self.ty(condition), Int::bool(holds)));
        }
        // The result is `x` exactly when `x weak y`, and differs from `y` when that is strict.
        let is_same = is_comparable
            && predicate.accepts_equal() == is_first
            && picks.accepts_equal() == is_first;
        is_same.then_some(condition)
    }
}
