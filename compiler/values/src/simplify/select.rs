//! `select`.

use crate::prelude::*;

rules! {
    pub(super) fn select(q: &Query) {
        select(true, x, _) => x;
        select(false, _, y) => y;
        select(poison, _, _) => poison;
        select(undef, x, y) => { if y.as_constant().is_some() { y } else { x } };
        select(_, x, x) => x;
        select(_, poison, y) => y;
        select(_, x, poison) => x;
        select(c, undef, y) if q.implies_poison(y, c) => y;
        select(c, x, undef) if q.implies_poison(x, c) => x;
        select(_, K1, K2) if ty.is_vector() => { q.merged_lanes(K1, K2) };
        select(c, _, _) if q.ty(c) == ty => { conditions(&q, root) };
        select(icmp(_, _), _, _) => { compared(&q, root) };
        select(fcmp(_, _), _, _) => { compared_floats(&q, root) };
        select(c, x, y) => { q.decided(c).map(|holds| if holds { x } else { y }) };
    }

    fn conditions(q: &Query) {
        select(c, true, false) => c;
        select(c, c, false) => c;
        select(c, true, c) => c;
        select(c, c, true) => true;
        select(c, false, c) => false;
        land(not(lor(x, _)), x) => false;
        land(lor(x, not(y)), lor(x, y)) => x;
        land(lor(x, _), x) => x;
        lor(not(land(x, _)), x) => true;
        lor(land(x, _), x) => x;
        select(c, v @ select(c, _, false), false) => v;
        select(c, true, v @ select(c, true, _)) => v;
        select(land(_, y), true, y) => y;
        select(c, x, false)
            => {
                q.implies(c, true, x)
                    .map(|holds| if holds { c } else { q.constant(ty, Int::bool(false)) })
            };
        select(c, true, y)
            => {
                q.implies(c, false, y)
                    .map(|holds| if holds { q.constant(ty, Int::bool(true)) } else { c })
            };
        select(c, x, false) if q.implies(x, true, c) == Some(true) && q.implies_poison(x, c) => x;
        select(c, true, y) if q.implies(y, false, c) == Some(false) && q.implies_poison(y, c) => y;
    }

    fn compared(q: &Query) {
        select(p:icmp(x, y), v @ op:smin|smax|umin|umax(x, y), x)
            => { q.chosen_extreme(p, op, v, x) };
        select(p:icmp(x, y), x, v @ op:smin|smax|umin|umax(x, y))
            => { q.chosen_extreme(p.inverse(), op, v, x) };
        select(c, a, b) if let Some((x, mask, is_clear)) = q.as_bit_test(c)
            => {
                if is_clear { q.chosen_by_bits(x, mask, a, b) } else { q.chosen_by_bits(x, mask, b, a) }
            };
        select(eq(n, 0), v @ fshl(x, _, n), x) => x;
        select(eq(n, 0), v @ fshr(_, x, n), x) => x;
        select(eq(n, 0), x, v @ fshl|fshr(x, x, n)) => v;
        select(ne(n, 0), v @ fshl|fshr(x, x, n), x) => v;
        select(eq(x, y), a, b) => { q.chosen_when_equal(x, y, a, b) };
        select(ne(x, y), a, b) => { q.chosen_when_equal(x, y, b, a) };
    }

    fn compared_floats(q: &Query) {
        select(oeq(x, y), x, y) if q.equal_floats_are_same(root, x, y) => y;
        select(une(x, y), x, y) if q.equal_floats_are_same(root, x, y) => x;
        select(oeq(x, K), a, b)
            if q.equal_floats_are_same(&q.term(K), x, K) && q.substituted(a, x, K, true) == Some(b)
            => b;
        select(une(x, K), a, b)
            if q.equal_floats_are_same(&q.term(K), x, K) && q.substituted(b, x, K, true) == Some(a)
            => a;
    }

    /// The simplifications whose result is poison exactly when the operation is.
    pub(super) fn exactly(q: &Query) {
        add|or|xor(x, 0) => x;
        add|or|xor(0, x) => x;
        sub|shl|lshr|ashr(x, 0) => x;
        mul|udiv|sdiv(x, 1) => x;
        mul(1, x) => x;
        and(x, -1) => x;
        and(-1, x) => x;
        and|or(x, x) if root.flags.is_empty() => x;
        sub|xor(x, x) if x.as_constant().is_some() || q.is_never_poison(x) => 0;
    }
}

impl Query<'_> {
    /// A condition as a test of whether some bits are all clear: the value, the bits, and the result if they are.
    pub(crate) fn as_bit_test(&self, condition: Value) -> Option<(Value, Int, bool)> {
        let test = self.term(condition);
        let [x, bound, _] = test.args;
        if test.kind == Opcode::Trunc && self.is_int(x) {
            return Some((x, Int::of(self.bits(x), 1), false));
        }
        let (Kind::ICmp(predicate), Some(bound)) = (test.kind, self.int(bound)) else {
            return None;
        };
        let masked = self.term(x);
        match predicate {
            _ if let Some(is_negative) = predicate.sign_test(bound) => {
                Some((x, Int::signed_min(bound.bits()), !is_negative))
            }
            Predicate::Eq | Predicate::Ne if bound == 0 && masked.kind == Opcode::And => {
                Some((masked.args[0], self.int(masked.args[1])?, predicate == Predicate::Eq))
            }
            Predicate::Ult if bound.is_power_of_two() => Some((x, -bound, true)),
            Predicate::Ugt if bound.is_mask() && bound != -1 => Some((x, !bound, false)),
            _ => None,
        }
    }

    /// A choice between `x` and `x` with the tested bits cleared or set.
    fn chosen_by_bits(&self, x: Value, mask: Int, if_clear: Value, if_set: Value) -> Option<Value> {
        let changed = self.term(if if_clear == x {
            if_set
        } else {
            Some(if_clear).filter(|_| if_set == x)?
        });
        let by = self.int(changed.args[1]).filter(|_| changed.args[0] == x)?;
        match changed.kind.opcode() {
            Opcode::And if by == !mask => Some(if_set),
            Opcode::Or
                if by == mask
                    && mask.is_power_of_two()
                    && (if_clear == x || changed.flags.is_empty()) =>
            {
                Some(if_clear)
            }
            _ => None,
        }
    }

    /// `x predicate y ? extreme(x, y) : x`
    fn chosen_extreme(
        &self,
        predicate: Predicate,
        kind: Kind,
        extreme: Value,
        x: Value,
    ) -> Option<Value> {
        let picks_x = kind.picks_by()?.other_strictness();
        if predicate.implies(picks_x) == Some(true) {
            return Some(x);
        }
        (predicate.inverse().implies(picks_x) == Some(true)).then_some(extreme)
    }

    /// `x == y ? equal : unequal` is `unequal`, if the two agree where the condition holds.
    fn chosen_when_equal(&self, x: Value, y: Value, equal: Value, unequal: Value) -> Option<Value> {
        // Equal pointers need not be derived from the same object.
        let is_pointer = self.cx.scalar(self.ty(x)).is_ptr();
        let may_replace = !is_pointer
            || self.is_null(y)
            || self.is_null(x)
            || self.underlying_object(x) == self.underlying_object(y);
        if x.as_constant().is_some()
            || !may_replace
            || self.has_lane(y, |lane| {
                self.cx.is_undef_or_poison(lane.as_constant().unwrap_or(Constant::FALSE))
            })
        {
            return None;
        }
        let exact = self.substituted(unequal, x, y, false).unwrap_or(unequal);
        (exact == equal || self.substituted(equal, x, y, true) == Some(exact)).then_some(unequal)
    }

    /// Whether two numbers that compare equal can stand for each other in a choice.
    fn equal_floats_are_same(&self, choice: &Term, x: Value, y: Value) -> bool {
        let is_plain =
            |value| self.float(value).is_some_and(|float| float.is_normal() || float.is_infinite());
        choice.flags.contains(Flags::NSZ) || is_plain(x) || is_plain(y)
    }

    /// Two constant vectors that agree wherever both are defined.
    fn merged_lanes(&self, a: Value, b: Value) -> Option<Constant> {
        let (cx, x, y) = (self.cx, a.as_constant()?, b.as_constant()?);
        self.folder().elements(self.ty(a), |index| {
            match (cx.element(x, index)?, cx.element(y, index)?) {
                (x, y) if x == y || cx.is_poison(y) => Some(x),
                (x, y) if self.is_undef(x.into()) => Some(y),
                (x, y) => self.is_undef(y.into()).then_some(x),
            }
        })
    }
}
