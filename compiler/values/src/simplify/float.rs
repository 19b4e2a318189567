//! Floating-point arithmetic and comparisons, in the default environment.

use crate::prelude::*;

rules! {
    pub(super) fn arithmetic(q: &Query) {
        _ => { q.with_special_operand(root, 2) };
        fadd(x, -0.0) => x;
        fadd(x, 0.0) if root.flags.contains(Flags::NSZ) || q.is_never(x, FpClass::NEG_ZERO) => x;
        fadd.nnan(_, y @ K) if q.float(K).is_some_and(Float::is_infinite) => y;
        fadd.nnan(x, y) if q.as_negation(y) == Some(x) => 0.0;
        fadd.nnan(x, fsub(0.0, x)) => 0.0;
        fadd.nsz.reassoc(fsub(x, y), y) => x;
        fsub(x, 0.0) => x;
        fsub(x, -0.0) if root.flags.contains(Flags::NSZ) || q.is_never(x, FpClass::NEG_ZERO) => x;
        fsub(-0.0, x) => { q.as_negation(x) };
        fsub.nsz(0.0, x) => { q.as_negation(x) };
        fsub.nsz(K, fsub(0.0, x)) if q.float(K).is_some_and(Float::is_zero) => x;
        fsub.nnan(x, x) => 0.0;
        fsub.nnan(K, _) if q.float(K).is_some_and(Float::is_infinite) => K;
        fsub.nnan(_, K) => { q.float(K).filter(|y| y.is_infinite()).map(Float::negated) };
        fsub.nsz.reassoc(y, fsub(y, x)) => x;
        fsub.nsz.reassoc(fadd(x, y), y) => x;
        fmul|fdiv(x, 1.0) => x;
        fmul(x, K) if let Some(zero) = q.float(K).filter(|y| y.is_zero())
            => { q.times_zero(root.flags, x, zero) };
        fmul.reassoc.nnan.nsz(sqrt(x), sqrt(x)) => x;
        fdiv.nnan.nsz(K, _) if q.float(K).is_some_and(Float::is_zero) => 0.0;
        fdiv.nnan(x, x) => 1.0;
        fdiv.nnan.reassoc(fmul(x, y), y) => x;
        fdiv.nnan(x, y) if q.as_negation(x) == Some(y) || q.as_negation(y) == Some(x) => -1.0;
        fdiv.nnan(x, fsub(0.0, x)) => -1.0;
        fdiv.nnan(fsub(0.0, x), x) => -1.0;
        fdiv.nnan.ninf(_, K) if q.float(K).is_some_and(Float::is_zero) => poison;
        frem.nnan(K, _) => { q.float(K).filter(|x| x.is_zero()) };
    }

    pub(super) fn compare(q: &Query) {
        p:fcmp.fixed(_, _) if matches!(p, Predicate::False | Predicate::True)
            => { p == Predicate::True };
        p:fcmp(_, undef) => { p.accepts_unordered() };
        p:fcmp.fixed(x, x) if p.accepts_equal() == p.accepts_unordered() => { p.accepts_equal() };
        p:fcmp.fixed(x, y) => { q.compare_classes(p, root.flags, x, y) };
        p:fcmp(op:minnum|maxnum(_, K1), K2)
            if let Some(order) = q.float(K1).zip(q.float(K2)).and_then(|(a, b)| a.order(b))
            && order.is_ne() && order.is_lt() == (op == Intrinsic::Minnum) => { p.accepts(order) };
        _ => { q.decided_comparison(root) };
    }

    pub(super) fn intrinsic(q: &Query) {
        op:fabs|floor|ceil|trunc|rint|nearbyint|round|roundeven|canonicalize(x)
            if q.term(x).kind == op
            => x;
        floor|ceil|trunc|rint|nearbyint|round|roundeven(x @ sitofp|uitofp|floor|ceil|trunc|rint|nearbyint|round|roundeven(_))
            => x;
        fabs(x) if q.is_never(x, FpClass::NEGATIVE | FpClass::NAN) => x;
        exp.reassoc(log(x)) => x;
        exp2.reassoc(log2(x)) => x;
        exp10.reassoc(log10(x)) => x;
        log.reassoc(exp(x)) => x;
        log2.reassoc(exp2(x)) => x;
        log10.reassoc(exp10(x)) => x;
        log2.reassoc(pow(2.0, x)) => x;
        log10.reassoc(pow(10.0, x)) => x;
        copysign(x, x) => x;
        copysign(x, y) if q.as_negation(x) == Some(y) || q.as_negation(y) == Some(x) => y;
        powi(_, 0) => 1.0;
        powi(x, 1) => x;
        ldexp(x, poison) => poison;
        ldexp(x @ poison, _) => x;
        ldexp(undef, _)
            => {
                Some(q.cx.scalar(ty)).filter(|&ty| Float::supports(ty))
                    .map(|ty| Float::of(ty, f64::NAN))
            };
        ldexp(x, undef) => x;
        ldexp(x, 0) => x;
        ldexp(K, _)
            => {
                q.float(K).filter(|x| x.is_zero() || x.is_infinite() || x.is_nan())
                    .map(Float::quieted)
            };
        fma|fmuladd(_, _, _) => { q.with_special_operand(root, 3) };
        is_fpclass(poison, _) => poison;
        is_fpclass(x, C) if let tested = FpClass::from_bits_truncate(C.amount() as u16) => {
            [(!tested, true), (tested, false)].into_iter()
                .find(|&(classes, _)| q.is_never(x, classes)).map(|pair| pair.1)
        };
        is_fpclass(undef, _) => undef;
        minnum|maxnum|minimum|maximum|minimumnum|maximumnum(x, x) => x;
        minnum|maxnum|minimum|maximum|minimumnum|maximumnum(x, undef) => x;
        minnum|maxnum|minimumnum|maximumnum(x, K)
            if q.float(K).is_some_and(|y| y.class() == FpClass::QNAN)
            => x;
        minimum|maximum(_, K) => { q.float(K).filter(|y| y.is_nan()).map(Float::quieted) };
        op:minnum|maxnum|minimum|maximum(x, K)
            if let Some(bound) = q.float(K).filter(|y| y.is_infinite())
            => {
            let passes_nan = op == Intrinsic::Minimum || op == Intrinsic::Maximum;
            let wins = bound.is_negative() == (op == Intrinsic::Minnum || op == Intrinsic::Minimum);
            (wins != passes_nan || root.flags.contains(Flags::NNAN))
                .then_some(if wins { K } else { x })
        };
        op:minnum|maxnum|minimum|maximum(v @ op:minnum|maxnum|minimum|maximum(x, _), x) => v;
    }
}

impl Query<'_> {
    /// What a floating-point value is the negation of.
    pub fn as_negation(&self, value: Value) -> Option<Value> {
        let term = self.term(value);
        let negates =
            |zero: Float| zero.is_zero() && (zero.is_negative() || term.flags.contains(Flags::NSZ));
        match term.kind.opcode() {
            Opcode::FNeg => Some(term.args[0]),
            Opcode::FSub => self.float(term.args[0]).is_some_and(negates).then_some(term.args[1]),
            _ => None,
        }
    }

    /// An operation of which one operand is undefined, a NaN, or promised not to be what it is.
    fn with_special_operand(&self, root: &Term, count: usize) -> Option<Value> {
        let (cx, lane, operands) = (self.cx, self.cx.scalar(root.ty), &root.args[..count]);
        let poison = Some(cx.poison(root.ty).into());
        if operands.iter().any(|&operand| self.is_poison(operand)) {
            return poison;
        }
        operands.iter().filter(|operand| operand.as_constant().is_some()).find_map(|&operand| {
            match self.float(operand) {
                _ if self.is_undef(operand) && root.flags.intersects(Flags::NNAN | Flags::NINF) => {
                    poison
                }
                _ if self.is_undef(operand) && Float::supports(lane) => {
                    Some(cx.float(root.ty, Float::of(lane, f64::NAN).bits).into())
                }
                Some(nan) if nan.is_nan() && root.flags.contains(Flags::NNAN) => poison,
                Some(nan) if nan.is_nan() => Some(if nan.quieted() == nan {
                    operand
                } else {
                    cx.float(root.ty, nan.quieted().bits).into()
                }),
                Some(infinity) if infinity.is_infinite() && root.flags.contains(Flags::NINF) => {
                    poison
                }
                _ => None,
            }
        })
    }

    fn times_zero(&self, flags: Flags, x: Value, zero: Float) -> Option<Float> {
        let classes = self.classes(x);
        match () {
            _ if flags.contains(Flags::NNAN | Flags::NSZ) => Some(zero.with_sign(false)),
            _ if classes.intersects(FpClass::NAN | FpClass::INF)
                && !flags.contains(Flags::NNAN) =>
            {
                None
            }
            _ if !classes.intersects(FpClass::NEGATIVE) || flags.contains(Flags::NSZ) => Some(zero),
            _ => (!classes.intersects(FpClass::NEGATIVE.negated())).then(|| zero.negated()),
        }
    }

    fn compare_classes(
        &self,
        predicate: Predicate,
        flags: Flags,
        x: Value,
        y: Value,
    ) -> Option<bool> {
        let promised = [(Flags::NNAN, FpClass::NAN), (Flags::NINF, FpClass::INF)]
            .into_iter()
            .filter(|pair| flags.contains(pair.0));
        let excluded: FpClass = promised.map(|pair| pair.1).collect();
        if [x, y].iter().any(|&side| self.is_never(side, !FpClass::NAN)) {
            return Some(predicate.accepts_unordered());
        }
        if self.float(y).is_none() {
            let is_ordered =
                || !((self.classes(x) | self.classes(y)) - excluded).intersects(FpClass::NAN);
            return (matches!(predicate, Predicate::Ord | Predicate::Uno) && is_ordered())
                .then_some(predicate == Predicate::Ord);
        }
        let classes = self.classes(x) - excluded;
        [false, true].into_iter().find(|&result| {
            !classes.intersects(self.classes_that_may_pass(predicate.given(!result), y))
        })
    }
}
