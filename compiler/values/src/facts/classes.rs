//! Which classes a floating-point value may be in.

use crate::{Comparison, Float, Kind, Query, Term};
use litkit_ir::{Attr, ConstantKind, Flags, FpClass, Intrinsic, Opcode, Predicate, Value};

pub trait Classes {
    const NAN: FpClass = FpClass::SNAN.union(FpClass::QNAN);
    const INF: FpClass = FpClass::POS_INF.union(FpClass::NEG_INF);
    const ZERO: FpClass = FpClass::POS_ZERO.union(FpClass::NEG_ZERO);
    const SUBNORMAL: FpClass = FpClass::POS_SUBNORMAL.union(FpClass::NEG_SUBNORMAL);
    const BELOW_ZERO: FpClass =
        FpClass::NEG_INF.union(FpClass::NEG_NORMAL).union(FpClass::NEG_SUBNORMAL);
    const NEGATIVE: FpClass = Self::BELOW_ZERO.union(FpClass::NEG_ZERO);

    fn negated(self) -> FpClass;
    fn absolute(self) -> FpClass;
}

impl Classes for FpClass {
    fn negated(self) -> FpClass {
        let numbers = ((self.bits() >> 2) as u8).reverse_bits();
        self & FpClass::NAN | FpClass::from_bits_truncate(u16::from(numbers) << 2)
    }

    fn absolute(self) -> FpClass {
        (self | self.negated()) - FpClass::NEGATIVE
    }
}

type C = FpClass;

fn only_if(condition: bool, classes: C) -> C {
    if condition { classes } else { C::empty() }
}

impl Query<'_> {
    /// Whether no lane is in one of these classes.
    pub fn is_never(&self, value: Value, classes: C) -> bool {
        !self.classes(value).intersects(classes)
    }

    /// The classes that its lanes may be in, unless they are poison.
    pub fn classes(&self, value: Value) -> C {
        if let Some(constant) = value.as_constant() {
            return match (self.float(value), self.cx.constant(constant)) {
                (Some(float), _) => float.class(),
                (_, ConstantKind::Poison) => C::empty(),
                (_, ConstantKind::Aggregate(lanes)) => {
                    lanes.iter().map(|&lane| self.classes(lane.into())).collect()
                }
                _ => C::all(),
            };
        }
        let term = self.term(value);
        let excluded =
            self.attributes(value).into_iter().filter_map(|set| set.int(self.cx, Attr::NoFpClass));
        let excluded: C = excluded.map(|bits| C::from_bits_truncate(bits as u16)).collect();
        let q = self.deeper().filter(|_| Float::supports(self.cx.scalar(term.ty)));
        let mut classes = q.and_then(|q| q.operation_classes(&term)).unwrap_or(C::all()) - excluded;
        self.each_condition(value, |test, holds| {
            if let (Kind::FCmp(predicate), true) = (test.kind, test.args[0] == value) {
                classes &= self.classes_that_may_pass(predicate.given(holds), test.args[1]);
            }
        });
        classes
            - only_if(term.flags.contains(Flags::NNAN), C::NAN)
            - only_if(term.flags.contains(Flags::NINF), C::INF)
    }

    /// The classes of the `x` for which `x predicate bound` can hold.
    pub(crate) fn classes_that_may_pass(&self, predicate: Predicate, bound: Value) -> C {
        let nan = only_if(predicate.accepts_unordered(), C::NAN);
        let Some(bound) = self.float(bound) else { return !C::NAN | nan };
        let flushes = || self.folder().flushes_subnormals(bound.ty);
        let level = match bound.class() {
            _ if bound.is_nan() => return only_if(predicate.accepts_unordered(), C::all()),
            _ if (bound.is_zero() || bound.is_subnormal()) && flushes() => C::ZERO | C::SUBNORMAL,
            _ if bound.is_zero() => C::ZERO,
            class => class,
        };
        let below = C::from_bits_truncate((1 << level.bits().trailing_zeros()) - 1) - C::NAN;
        let spread = only_if(!(C::ZERO | C::INF).contains(level), level);
        let sides = [level, (!below - level - C::NAN) | spread, below | spread];
        (0..3).map(|bit| only_if(predicate.outcomes() >> bit & 1 == 1, sides[bit])).collect::<C>()
            | nan
    }

    fn operation_classes(&self, term: &Term) -> Option<C> {
        use {Intrinsic as I, Opcode::*};
        let [a, b, c] = term.args;
        let of = |value| self.classes(value);
        // Arithmetic may take a subnormal for a zero.
        let input = |value| match of(value) {
            classes
                if classes.intersects(C::SUBNORMAL)
                    && self.folder().flushes_subnormals(self.cx.scalar(self.ty(value))) =>
            {
                classes | C::POS_ZERO | only_if(classes.contains(C::NEG_SUBNORMAL), C::NEG_ZERO)
            }
            classes => classes,
        };
        let nan_from = |classes: C, causes: C| only_if(classes.intersects(C::NAN | causes), C::NAN);
        let same_sign = |classes: C| {
            only_if(classes.intersects(C::NEGATIVE), C::NEGATIVE)
                | only_if(classes.intersects(C::NEGATIVE.negated()), C::NEGATIVE.negated())
        };
        let positive = C::NEGATIVE.negated();
        let classes = match term.kind {
            Kind::Op(FNeg) => of(a).negated(),
            Kind::Call(I::Fabs) => return Some(of(a).absolute()),
            Kind::Call(I::Copysign) => match (of(a).absolute(), of(b)) {
                (size, sign) if !sign.intersects(C::NAN | C::NEGATIVE) => size,
                (size, sign) if C::NEGATIVE.contains(sign) => size.negated(),
                (size, _) => size | size.negated(),
            },
            Kind::Op(Select) => of(b) | of(c),
            Kind::Op(Phi) => {
                self.incoming(term.value.as_inst()?)?.map(|(value, q)| q.classes(value)).collect()
            }
            Kind::Op(ExtractElement) | Kind::Call(I::ArithmeticFence) => of(a),
            Kind::Op(InsertElement | ShuffleVector) => of(a) | of(b),
            Kind::Op(opcode @ (SiToFp | UiToFp)) => {
                let overflows = self.bits(a) - u32::from(opcode == SiToFp)
                    > Float::max_exponent(self.cx.scalar(term.ty));
                let sizes = C::POS_NORMAL | only_if(overflows, C::POS_INF);
                C::POS_ZERO | sizes | only_if(opcode == SiToFp, sizes.negated())
            }
            Kind::Op(FpExt) | Kind::Call(I::Canonicalize) => {
                let x = input(a);
                x | nan_from(x, C::empty())
                    | only_if(x.intersects(C::SUBNORMAL), same_sign(x) - C::INF - C::ZERO)
            }
            Kind::Op(FpTrunc) | Kind::Call(I::Ldexp) => {
                same_sign(input(a)) | nan_from(of(a), C::empty())
            }
            Kind::Op(opcode @ (FAdd | FSub)) => {
                let (x, y) = (input(a), if opcode == FSub { input(b).negated() } else { input(b) });
                let cancels = x.negated().intersects(y & C::INF);
                let flushes = self.folder().flushes_subnormals(self.cx.scalar(term.ty));
                positive
                    | only_if(cancels || (x | y).intersects(C::NAN), C::NAN)
                    | only_if((x | y).intersects(C::BELOW_ZERO), C::BELOW_ZERO)
                    | only_if((x & y).contains(C::NEG_ZERO) || flushes, C::NEG_ZERO)
            }
            Kind::Op(opcode @ (FMul | FDiv)) => {
                let (x, y) = (input(a), input(b));
                let meet = |these, those| x.intersects(these) && y.intersects(those);
                let is_invalid = match opcode {
                    FMul => a != b && (meet(C::ZERO, C::INF) || meet(C::INF, C::ZERO)),
                    _ => meet(C::ZERO, C::ZERO) || meet(C::INF, C::INF),
                };
                let signs_differ =
                    a != b && (meet(C::NEGATIVE, positive) || meet(positive, C::NEGATIVE));
                positive
                    | only_if(signs_differ, C::NEGATIVE)
                    | only_if(is_invalid, C::NAN)
                    | nan_from(x | y, C::empty())
            }
            Kind::Op(FRem) => same_sign(input(a)) | C::NAN,
            Kind::Call(I::Fma | I::Fmuladd) if a == b => {
                positive | C::NAN | only_if(of(c).intersects(C::BELOW_ZERO), C::NEGATIVE)
            }
            Kind::Call(I::Sqrt) => {
                let x = input(a);
                (positive - C::POS_INF)
                    | x & (C::POS_INF | C::NEG_ZERO)
                    | nan_from(x, C::BELOW_ZERO)
            }
            Kind::Call(I::Exp | I::Exp2 | I::Exp10) => positive | nan_from(of(a), C::empty()),
            Kind::Call(I::Sin | I::Cos) => (!C::NAN - C::INF) | nan_from(of(a), C::INF),
            Kind::Call(I::Log | I::Log2 | I::Log10) => {
                let x = input(a);
                (!C::NAN - C::INF)
                    | x & C::POS_INF
                    | only_if(x.intersects(C::ZERO), C::NEG_INF)
                    | nan_from(x, C::BELOW_ZERO)
            }
            Kind::Call(
                I::Floor | I::Ceil | I::Trunc | I::Rint | I::Nearbyint | I::Round | I::Roundeven,
            ) => {
                let x = input(a);
                (same_sign(x) - C::INF - C::SUBNORMAL) | x & C::INF | nan_from(x, C::empty())
            }
            Kind::Call(
                id @ (I::Minnum
                | I::Maxnum
                | I::Minimum
                | I::Maximum
                | I::Minimumnum
                | I::Maximumnum),
            ) => {
                let (x, y) = (input(a), input(b));
                let is_nan = match id {
                    I::Minimum | I::Maximum => (x | y).intersects(C::NAN),
                    _ => x.intersects(C::NAN) && y.intersects(C::NAN),
                };
                let is_floor = |classes: C| {
                    !classes.intersects(C::BELOW_ZERO | only_if(id != I::Maximum, C::NAN))
                };
                let is_raised = matches!(id, I::Maxnum | I::Maximum | I::Maximumnum)
                    && (is_floor(x) || is_floor(y));
                ((x | y) - C::NAN - only_if(is_raised, C::BELOW_ZERO)) | only_if(is_nan, C::NAN)
            }
            Kind::Call(I::Powi) if self.known(b).trailing_zeros() > 0 => positive | C::NAN,
            _ => return None,
        };
        Some(
            classes
                | only_if(term.flags.contains(Flags::NSZ) && classes.intersects(C::ZERO), C::ZERO),
        )
    }
}
