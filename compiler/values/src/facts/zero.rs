//! Whether a value is zero, equal to another, or a power of two.

use crate::{Comparison, Int, Kind, Query, Range, Term};
use litkit_ir::{
    Attr, ConstantKind, Flags, GlobalKind, Intrinsic, Linkage, MdKind, Opcode, Predicate, Type,
    Value,
};

const NO_WRAP: Flags = Flags::NUW.union(Flags::NSW);

impl Query<'_> {
    /// Whether an object may be at address zero.
    pub fn null_is_valid(&self, pointer: Type) -> bool {
        self.cx.scalar(pointer).address_space() != Some(0)
            || self.function_has(Attr::NullPointerIsValid)
    }

    /// Whether no lane of an integer or a pointer is zero, unless it is poison.
    pub fn is_non_zero(&self, value: Value) -> bool {
        let term = self.term(value);
        if let (Some(constant), Kind::Leaf) = (value.as_constant(), term.kind) {
            return match self.cx.constant(constant) {
                ConstantKind::Int(_) | ConstantKind::WideInt(_) => !self.cx.is_zero(constant),
                ConstantKind::Poison | ConstantKind::BlockAddress(..) => true,
                ConstantKind::Splat(lane) => self.is_non_zero(lane.into()),
                ConstantKind::Aggregate(lanes) => {
                    lanes.iter().all(|&lane| self.is_non_zero(lane.into()))
                }
                ConstantKind::Global(global) => {
                    let data = &self.module[global];
                    term.ty == Type::PTR
                        && data.linkage != Linkage::ExternWeak
                        && !matches!(data.kind, GlobalKind::Alias(_))
                        && data.attachments.get(self.cx, MdKind::ABSOLUTE_SYMBOL).is_none()
                }
                _ => false,
            };
        }
        self.is_declared_non_zero(&term)
            || self.deeper().is_some_and(|q| q.is_non_zero_operation(&term))
            || self.depth < 3 && self.is_tested_non_zero(value)
            || self.depth < 2 && !term.ty.is_ptr() && self.known(value).one != 0
    }

    fn is_declared_non_zero(&self, term: &Term) -> bool {
        let value = term.value;
        if !term.ty.is_ptr() {
            return self.declared_range(value).is_some_and(|range| range.min(false) != 0);
        }
        let has =
            |kind| value.as_inst().is_some_and(|inst| self.f.attachment(inst, kind).is_some());
        let is_object = || {
            term.kind == Opcode::Alloca
                || has(MdKind::DEREFERENCEABLE)
                || [Attr::Dereferenceable, Attr::ByVal, Attr::InAlloca]
                    .iter()
                    .any(|&attr| self.has_attribute(value, attr))
        };
        has(MdKind::NONNULL)
            || self.has_attribute(value, Attr::NonNull)
            || is_object() && !self.null_is_valid(term.ty)
    }

    fn is_tested_non_zero(&self, value: Value) -> bool {
        let mut is_non_zero = false;
        self.each_condition(value, |test, holds| {
            let (Kind::ICmp(predicate), Some(other)) = (test.kind, test.other(value)) else {
                return;
            };
            let predicate =
                if test.args[0] == value { predicate } else { predicate.swapped() }.given(holds);
            is_non_zero |= predicate == Predicate::Ugt
                || self.is_null(other) && !predicate.accepts_equal()
                || self.int(other).is_some_and(|bound| {
                    !Range::allowed(predicate, bound).contains(bound.cleared())
                });
        });
        is_non_zero || self.ty(value).is_ptr() && self.was_accessed(value)
    }

    /// Whether a pointer has been used by now in a way that is undefined for null.
    fn was_accessed(&self, pointer: Value) -> bool {
        let (f, Some(context)) = (self.f, self.context) else { return false };
        if f.has_one_use(pointer) {
            return false;
        }
        let accesses = |user| match f.opcode(user) {
            Opcode::Load | Opcode::Store => {
                f.operands(user).last() == Some(&pointer)
                    && f.op(user).access().is_some_and(|access| !access.volatile)
                    && !self.null_is_valid(self.ty(pointer))
            }
            Opcode::Call => f.bundles(user).any(|bundle| bundle == (b"nonnull", &[pointer])),
            _ => false,
        };
        f.users(pointer).take(12).any(|user| accesses(user) && self.runs_before(user, context))
    }

    fn is_non_zero_operation(&self, term: &Term) -> bool {
        use {Intrinsic as I, Opcode::*};
        let ([a, b, c], flags) = (term.args, term.flags);
        let is = |value| self.is_non_zero(value);
        match term.kind {
            Kind::Op(GetElementPtr)
                if flags.contains(Flags::NUW)
                    || flags.contains(Flags::INBOUNDS) && !self.null_is_valid(term.ty) =>
            {
                is(a)
                    || self
                        .address(term.value)
                        .and_then(|address| address.constant_offset(self.module))
                        .is_some_and(|bytes| self.wrap_offset(term.ty, bytes) != 0)
            }
            Kind::Op(IntToPtr | PtrToInt) => self.bits(a) <= self.bits_of(term.ty) && is(a),
            Kind::Op(ZExt | SExt) | Kind::Call(I::Abs | I::Bswap | I::Bitreverse | I::Ctpop) => {
                is(a)
            }
            Kind::Op(Trunc | Shl) => {
                flags.intersects(NO_WRAP) && is(a) || term.kind == Shl && self.known(a).one & 1 == 1
            }
            Kind::Op(LShr | AShr) if self.is_negative(a) => true,
            Kind::Op(LShr | AShr | UDiv | SDiv) => flags.contains(Flags::EXACT) && is(a),
            Kind::Op(Or) | Kind::Call(I::Umax | I::UaddSat) => is(b) || is(a),
            Kind::Op(Add) => {
                (is(b) || is(a))
                    && (flags.contains(Flags::NUW)
                        || self.is_non_negative(b) && self.is_non_negative(a))
            }
            Kind::Op(Sub) if self.is_null(a) => is(b),
            Kind::Op(Sub | Xor) => self.are_unequal(a, b),
            Kind::Op(Mul) => {
                (flags.intersects(NO_WRAP) && is(b) || self.int(b).is_some_and(|b| b & 1 == 1))
                    && is(a)
            }
            Kind::Op(Select) => {
                let arm = |value, holds| {
                    let test = self.term(a);
                    is(value)
                        || self
                            .range_from(value, &test, holds)
                            .is_some_and(|range| range.min(false) != 0)
                            && self.is_well_defined(value)
                };
                arm(c, false) && arm(b, true)
            }
            Kind::Op(Phi) if let Some(phi) = term.value.as_inst() => match self.recurrence(phi) {
                Some((start, next, step)) if let Some(start) = self.int(start) => {
                    let moves_away = self
                        .int(step)
                        .is_some_and(|step| step.is_negative() == start.is_negative());
                    start != 0
                        && match next.kind.opcode() {
                            Add => {
                                next.flags.contains(Flags::NUW)
                                    || next.flags.contains(Flags::NSW) && moves_away
                            }
                            Shl => next.flags.intersects(NO_WRAP),
                            LShr | AShr => next.flags.contains(Flags::EXACT),
                            _ => false,
                        }
                }
                _ => self
                    .incoming(phi)
                    .is_some_and(|mut each| each.all(|(value, q)| q.is_non_zero(value))),
            },
            Kind::Op(Freeze) => is(a) && self.is_well_defined(a),
            Kind::Op(Call | Invoke) => {
                term.value.as_inst().and_then(|call| self.returned_argument(call)).is_some_and(is)
            }
            Kind::Call(I::Umin | I::Smin | I::Smax) => is(b) && is(a),
            Kind::Call(I::Fshl | I::Fshr) => a == b && is(a),
            Kind::Call(I::Vscale) => true,
            Kind::Call(
                I::ThreadlocalAddress | I::LaunderInvariantGroup | I::StripInvariantGroup,
            ) => is(a),
            _ => false,
        }
    }

    /// Whether two values differ in every lane.
    pub(crate) fn are_unequal(&self, a: Value, b: Value) -> bool {
        use Opcode::*;
        let Some(q) = self.deeper().filter(|_| a != b) else { return false };
        let (x, y) = (self.term(a), self.term(b));
        let is_changed = |from: Value, to: &Term| match to.kind.opcode() {
            Add | Xor => to.other(from).is_some_and(|by| q.is_non_zero(by)),
            Or if to.flags.contains(Flags::DISJOINT) => {
                to.other(from).is_some_and(|by| q.is_non_zero(by))
            }
            Sub => to.args[0] == from && q.is_non_zero(to.args[1]),
            opcode @ (Mul | Shl) => {
                let scales = |by: Int| by != 0 && (opcode == Shl || by != 1);
                to.args[0] == from
                    && to.flags.intersects(NO_WRAP)
                    && self.int(to.args[1]).is_some_and(scales)
                    && q.is_non_zero(from)
            }
            _ => false,
        };
        // An operation that is one-to-one keeps a difference.
        let keeps_difference = x.kind == y.kind
            && match x.kind.opcode() {
                Add | Xor | Sub if x.args[0] == y.args[0] => q.are_unequal(x.args[1], y.args[1]),
                Add | Xor | Sub => x.args[1] == y.args[1] && q.are_unequal(x.args[0], y.args[0]),
                Shl => {
                    (x.flags & y.flags).intersects(NO_WRAP)
                        && x.args[1] == y.args[1]
                        && q.are_unequal(x.args[0], y.args[0])
                }
                ZExt | SExt => {
                    self.ty(x.args[0]) == self.ty(y.args[0]) && q.are_unequal(x.args[0], y.args[0])
                }
                _ => false,
            };
        let differ_in_a_bit = || {
            let right = self.known(b);
            right.mask() != 0 && self.known(a).both(right).has_conflict()
        };
        keeps_difference || is_changed(a, &y) || is_changed(b, &x) || differ_in_a_bit()
    }

    /// Whether each lane has exactly one bit set; with `or_zero`, at most one.
    pub fn is_power_of_two(&self, value: Value, or_zero: bool) -> bool {
        use {Intrinsic as I, Opcode::*};
        if let Some(constant) = value.as_constant() {
            return match (self.int_lanes(value, true), self.cx.constant(constant)) {
                (Some(int), _) => int.is_power_of_two() || or_zero && int == 0,
                (_, ConstantKind::Aggregate(lanes)) => {
                    lanes.iter().all(|&lane| self.is_power_of_two(lane.into(), or_zero))
                }
                _ => false,
            };
        }
        let Some(q) = self.deeper() else { return false };
        let term = self.term(value);
        let [a, b, c] = term.args;
        let is = |value| q.is_power_of_two(value, or_zero);
        let is_negation = |of, negation| matches!(self.term(negation), Term { kind: Kind::Op(Sub), args: [zero, x, _], .. } if x == of && self.is_null(zero));
        match term.kind {
            Kind::Op(Shl) => {
                self.int(a).is_some_and(|a| a == 1)
                    || (or_zero || term.flags.intersects(NO_WRAP)) && is(a)
            }
            Kind::Op(LShr) => {
                self.int(a).is_some_and(Int::is_signed_min)
                    || (or_zero || term.flags.contains(Flags::EXACT)) && is(a)
            }
            Kind::Op(UDiv) => term.flags.contains(Flags::EXACT) && is(a),
            Kind::Op(Trunc) => or_zero && is(a),
            Kind::Op(Mul) => (or_zero || term.flags.intersects(NO_WRAP)) && is(b) && is(a),
            Kind::Op(And) if is_negation(a, b) || is_negation(b, a) => or_zero || q.is_non_zero(a),
            Kind::Op(And) => or_zero && (is(b) || is(a)),
            Kind::Op(Select) => is(b) && is(c),
            Kind::Op(Phi) => value
                .as_inst()
                .and_then(|phi| q.incoming(phi))
                .is_some_and(|mut each| each.all(|(value, q)| q.is_power_of_two(value, or_zero))),
            Kind::Op(ZExt) | Kind::Call(I::Bswap | I::Bitreverse) => is(a),
            Kind::Call(I::Umin | I::Umax | I::Smin | I::Smax) => is(a) && is(b),
            Kind::Call(I::Fshl | I::Fshr) => a == b && is(a),
            Kind::Call(I::Vscale) => self.function_has(Attr::VScaleRange),
            _ => or_zero && self.is_bool(value),
        }
    }
}
