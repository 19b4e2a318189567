//! Two conditions that are joined by `&&` or `||`, as one.
//!
//! Everything is stated for `&&`: `a || b` is `!(!a && !b)`.

use crate::prelude::*;
use Predicate::*;

/// A comparison, inverted if it is part of an `||`.
#[derive(Clone, Copy)]
struct Test {
    predicate: Predicate,
    left: Value,
    right: Value,
    constant: Option<Int>,
    has_one_use: bool,
}

impl Combiner<'_> {
    /// `x && y` or `x || y`, in which `y` may be poison where `x` decides.
    pub(crate) fn logical(&mut self, is_and: bool, x: Value, y: Value) -> Value {
        let fixed = self.query().constant(self.f.ty(x), Int::bool(!is_and));
        self.apply(Opcode::Select, NONE, &if is_and { [x, y, fixed] } else { [x, fixed, y] })
    }

    /// The comparison that accepts these outcomes, where two on the same operands agree on signs.
    pub(crate) fn with_outcomes(
        &mut self,
        first: Predicate,
        second: Predicate,
        outcomes: u8,
        x: Value,
        y: Value,
    ) -> Option<Value> {
        if first.is_float() {
            return Some(self.apply(Predicate::ALL[usize::from(outcomes)], NONE, &[x, y]));
        }
        if first.is_signed() && second.is_unsigned() || first.is_unsigned() && second.is_signed() {
            return None;
        }
        Some(match Predicate::from_outcomes(outcomes, first.is_signed() || second.is_signed()) {
            Some(predicate) => self.apply(predicate, NONE, &[x, y]),
            None => self.query().constant(self.f.ty(x), Int::bool(outcomes != 0)),
        })
    }

    /// Tests whether a value is in a range.
    pub(crate) fn test_range(&mut self, value: Value, range: Range) -> Value {
        if range.is_empty() || range.is_full() {
            return self.query().constant(self.f.ty(value), Int::bool(range.is_full()));
        }
        let (predicate, bound, offset) = range.as_comparison();
        let moved = if offset == 0 { value } else { self.with_int(Opcode::Add, value, offset) };
        self.with_int(predicate, moved, bound)
    }

    /// If `is_lazy`, `y` may be poison where `x` decides.
    pub(crate) fn join_conditions(
        &mut self,
        is_and: bool,
        is_lazy: bool,
        x: Value,
        y: Value,
    ) -> Option<Value> {
        if let Some(joined) = self.join_tests(is_and, is_lazy, x, y) {
            return Some(joined);
        }
        // `(a && b) && y`, where `b && y` or `a && y` is one test.
        let opcode = if is_and { Opcode::And } else { Opcode::Or };
        [(x, y), (y, x)].into_iter().take(if is_lazy { 1 } else { 2 }).find_map(
            |(nested, other)| {
                let inner = self
                    .query()
                    .as_logical(&self.term(nested), is_and)
                    .filter(|_| self.f.has_one_use(nested))?;
                let ([a, b, _], is_eager) = (inner.args, inner.kind == opcode && !is_lazy);
                let (first, second) = match self.join_tests(is_and, is_lazy, b, other) {
                    Some(joined) => (a, joined),
                    None if is_eager => (self.join_tests(is_and, false, a, other)?, b),
                    None => return None,
                };
                Some(if is_eager {
                    self.apply(opcode, NONE, &[first, second])
                } else {
                    self.logical(is_and, first, second)
                })
            },
        )
    }

    fn join_tests(&mut self, is_and: bool, is_lazy: bool, x: Value, y: Value) -> Option<Value> {
        let q = self.query();
        let test = |value| {
            let term = q.term(value);
            let (predicate, [left, right, _]) = (term.kind.predicate()?.given(is_and), term.args);
            Some(Test {
                predicate,
                left,
                right,
                constant: q.int(right),
                has_one_use: q.is_one(value),
            })
        };
        let (a, b) = (test(x)?, test(y)?);
        if q.ty(a.left) != q.ty(b.left) {
            return None;
        }
        let same_operands =
            [(b.left, b.predicate, b.right), (b.right, b.predicate.swapped(), b.left)]
                .into_iter()
                .find(|it| (it.0, it.2) == (a.left, a.right));
        if let Some((_, second, _)) = same_operands {
            let all = if second.is_float() { 15 } else { 7 };
            let outcomes = a.predicate.outcomes() & second.outcomes();
            return self.with_outcomes(
                a.predicate,
                second,
                if is_and { outcomes } else { outcomes ^ all },
                a.left,
                a.right,
            );
        }
        let may_run_both = !is_lazy || q.is_never_poison(b.left) && q.is_never_poison(b.right);
        if a.predicate.is_float() {
            let tests_nan =
                |test: Test| test.predicate == Ord && q.is_never(test.right, FpClass::NAN);
            return (tests_nan(a) && tests_nan(b) && may_run_both)
                .then(|| self.apply(Ord.given(is_and), NONE, &[a.left, b.left]));
        }
        if !q.is_int(a.left) {
            return None;
        }
        let joined = self.join_ranges(is_and, a, b).or_else(|| self.join_masks(is_and, a, b));
        joined.or_else(|| {
            may_run_both.then(|| {
                self.join_variables(is_and, a, b).or_else(|| self.join_variables(is_and, b, a))
            })?
        })
    }

    /// Two comparisons of one value with constants.
    fn join_ranges(&mut self, is_and: bool, a: Test, b: Test) -> Option<Value> {
        let q = self.query();
        let region = |test: Test| {
            let (value, offset) = if a.left == b.left {
                (a.left, test.constant?.cleared())
            } else {
                q.as_sum(test.left)
            };
            Some((value, Range::allowed(test.predicate, test.constant?).offset(-offset)))
        };
        let ((value, first), (_, second)) = region(a).zip(region(b)).filter(|(a, b)| a.0 == b.0)?;
        let given = |range: Range| if is_and { range } else { range.inverse() };
        if let Some(both) = first.exact_intersection(second) {
            return Some(self.test_range(value, given(both)));
        }
        // The two gaps are one, but for a bit.
        let (gap, other) = (first.inverse(), second.inverse());
        let bit = gap.first() ^ other.first();
        let is_plain = |range: Range| {
            !range.last().is_less(range.first(), false)
                && (range.first() ^ range.last()).active_bits() <= bit.trailing_zeros()
        };
        if !(a.has_one_use
            && b.has_one_use
            && bit.is_power_of_two()
            && gap.last() ^ other.last() == bit
            && gap.span() == other.span()
            && is_plain(gap))
        {
            return None;
        }
        let masked = self.with_int(Opcode::And, value, !bit);
        Some(self.test_range(masked, given(if gap.first() & bit == 0 { first } else { second })))
    }

    /// A test as `value & mask == wanted`.
    fn as_masked(&self, test: Test) -> Option<(Value, Int, Int)> {
        let (q, term, bound) = (self.query(), self.term(test.left), test.constant?);
        let (value, mask) = q
            .int(term.args[1])
            .filter(|_| term.kind == Opcode::And)
            .map_or((test.left, !bound.cleared()), |mask| (term.args[0], mask));
        let sign = Int::signed_min(bound.bits());
        match test.predicate {
            Eq if bound.is_subset_of(mask) => Some((value, mask, bound)),
            Ne if mask.is_power_of_two() && bound.is_subset_of(mask) => {
                Some((value, mask, bound ^ mask))
            }
            _ if let Some(is_negative) = test.predicate.sign_test(bound) => {
                Some((test.left, sign, if is_negative { sign } else { bound.cleared() }))
            }
            Ult if bound.is_power_of_two() => Some((test.left, -bound, bound.cleared())),
            Ule if bound.is_mask() => Some((test.left, !bound, bound.cleared())),
            _ => None,
        }
    }

    /// Two tests of some bits of one value.
    fn join_masks(&mut self, is_and: bool, a: Test, b: Test) -> Option<Value> {
        let ((value, first, one), (_, second, other)) =
            self.as_masked(a).zip(self.as_masked(b)).filter(|(a, b)| a.0 == b.0)?;
        if (one ^ other) & first & second != 0 {
            return Some(self.query().constant(self.f.ty(value), Int::bool(!is_and)));
        }
        let masked = self.with_int(Opcode::And, value, first | second);
        Some(self.with_int(Eq.given(is_and), masked, one | other))
    }

    /// Tests of different values, both of which may be computed.
    fn join_variables(&mut self, is_and: bool, a: Test, b: Test) -> Option<Value> {
        let q = self.query();
        let is = |test: Test, predicate, number: i32| {
            test.predicate == predicate && test.constant.is_some_and(|constant| constant == number)
        };
        let sign = |test: Test| test.predicate.sign_test(test.constant?);
        let (x, y) = (q.term(a.left), q.term(b.left));
        // `0 <= x && x < n` is `x <u n`, if `n` is not negative.
        let limit = [(b.left, b.predicate, b.right), (b.right, b.predicate.swapped(), b.left)]
            .into_iter()
            .find(|it| it.0 == a.left && matches!(it.1, Slt | Sle));
        if let (Some(false), Some((_, predicate, limit))) = (sign(a), limit)
            && q.is_non_negative(limit)
        {
            return Some(self.apply(
                predicate.with_sign(false).given(is_and),
                NONE,
                &[a.left, limit],
            ));
        }
        if is(a, Ne, 0)
            && is(b, Ult, 2) | is(b, Ule, 1)
            && y.kind == Intrinsic::Ctpop
            && y.args[0] == a.left
            && let Some(count) = b.left.as_inst()
        {
            let one = Int::of(q.bits(a.left), 1);
            self.drop_promises(count);
            return Some(self.with_int(Eq.given(is_and), b.left, one));
        }
        if !a.has_one_use && !b.has_one_use {
            return None;
        }
        if is(a, Eq, 0)
            && is(b, Eq, 0)
            && x.kind == Opcode::And
            && y.kind == Opcode::And
            && x.args[0] == y.args[0]
        {
            let mask = self.apply(Opcode::Or, NONE, &[x.args[1], y.args[1]]);
            let masked = self.apply(Opcode::And, NONE, &[x.args[0], mask]);
            return Some(self.apply(Eq.given(is_and), NONE, &[masked, a.right]));
        }
        let opcode = match (sign(a), sign(b)) {
            _ if a.predicate != b.predicate || a.right != b.right => return None,
            (Some(true), _) => Opcode::And,
            (Some(false), _) => Opcode::Or,
            _ if is(a, Eq, 0) => Opcode::Or,
            _ if is(a, Eq, -1) => Opcode::And,
            _ => return None,
        };
        let both = self.apply(opcode, NONE, &[a.left, b.left]);
        Some(self.apply(a.predicate.given(is_and), NONE, &[both, a.right]))
    }
}
