//! Operations on constants.

mod addresses;
mod casts;
mod intrinsics;
mod math;
mod memory;

pub(crate) use intrinsics::is_lanewise;

use crate::{Comparison, Float, Int};
use litkit_analysis::fold as wide;
use litkit_ir::{
    ApInt, AttrSet, Constant, ConstantExpr, ConstantKind, Context, Flags, Global, Module, Op,
    Opcode, Predicate, Type,
};
use smallvec::SmallVec;

/// Each method gives `None` where the result has no form as a constant. Promises such as `nsw` are
/// ignored, so a result may be a number where it could have been poison.
#[derive(Clone, Copy)]
pub struct Folder<'a> {
    module: &'a Module,
    cx: &'static Context,
    /// Its attributes say what becomes of subnormal numbers.
    function: Option<Global>,
}

type Constants = SmallVec<[Constant; 4]>;

/// Wider vectors are not spelled out lane by lane.
const MAX_LANES: u64 = 1 << 12;

impl<'a> Folder<'a> {
    pub fn new(module: &'a Module) -> Folder<'a> {
        Folder { module, cx: module.cx, function: None }
    }

    pub(crate) fn for_function(module: &'a Module, function: Global) -> Folder<'a> {
        Folder { function: Some(function), ..Folder::new(module) }
    }

    fn ty(&self, constant: Constant) -> Type {
        self.cx.constant_type(constant)
    }

    /// An integer in each lane of `shape`, or alone if that is no vector.
    pub fn int(&self, shape: Type, value: Int) -> Constant {
        let ty = self.cx.with_scalar(shape, Type::int(value.bits()));
        match i64::try_from(value.signed()) {
            Ok(small) => self.cx.int(ty, small),
            Err(_) => self.cx.ap_int(ty, &ApInt::from_u128(value.bits(), value.unsigned())),
        }
    }

    fn float(&self, value: Float) -> Constant {
        self.cx.float(value.ty, value.bits)
    }

    pub fn as_int(&self, constant: Constant) -> Option<Int> {
        Int::from_ap(&self.cx.as_int(constant)?)
    }

    pub(crate) fn as_float(&self, constant: Constant) -> Option<Float> {
        let (ConstantKind::Float(bits), ty) = (self.cx.constant(constant), self.ty(constant))
        else {
            return None;
        };
        Float::supports(ty).then_some(Float { ty, bits })
    }

    fn as_expr(&self, constant: Constant) -> Option<ConstantExpr<'static>> {
        if let ConstantKind::Expr(expr) = self.cx.constant(constant) { Some(expr) } else { None }
    }

    fn is_undef(&self, constant: Constant) -> bool {
        self.cx.constant(constant) == ConstantKind::Undef
    }

    /// Whether it has no addresses or expressions in it.
    pub fn is_immediate(&self, constant: Constant) -> bool {
        use ConstantKind::*;
        match self.cx.constant(constant) {
            Int(_) | WideInt(_) | Float(_) | Zero | Undef | Poison | Bytes(_) => true,
            Splat(lane) => self.is_immediate(lane),
            Aggregate(elements) => elements.iter().all(|&element| self.is_immediate(element)),
            _ => false,
        }
    }

    /// What the function does to subnormal results and operands, as its attribute says.
    fn subnormal_modes(&self, ty: Type) -> [&'static [u8]; 2] {
        let attrs = self
            .function
            .map_or(AttrSet::EMPTY, |function| self.module[function].attrs().function(self.cx));
        let single = attrs.string(self.cx, "denormal-fp-math-f32").filter(|_| ty == Type::FLOAT);
        let mut modes = single
            .or_else(|| attrs.string(self.cx, "denormal-fp-math"))
            .unwrap_or(b"ieee")
            .split(|&byte| byte == b',');
        let output = modes.next().unwrap_or_default();
        [output, modes.next().unwrap_or(output)]
    }

    /// Whether a subnormal number may be taken for a zero.
    pub(crate) fn flushes_subnormals(&self, ty: Type) -> bool {
        self.subnormal_modes(ty) != [b"ieee"; 2]
    }

    fn flushed(&self, value: Float, is_operand: bool) -> Option<Float> {
        let zero = Float { bits: 0, ..value };
        match value.is_subnormal().then(|| self.subnormal_modes(value.ty)[usize::from(is_operand)])
        {
            None | Some(b"ieee") => Some(value),
            Some(b"preserve-sign") => Some(zero.with_sign(value.is_negative())),
            Some(b"positive-zero") => Some(zero),
            Some(_) => None,
        }
    }

    fn float_operand(&self, constant: Constant) -> Option<Float> {
        self.flushed(self.as_float(constant)?, true)
    }

    /// Applies a scalar operation in each lane of `ty`. Operands that are scalars go to every lane.
    fn lanewise(
        &self,
        ty: Type,
        operands: &[Constant],
        scalar: &dyn Fn(&[Constant]) -> Option<Constant>,
    ) -> Option<Constant> {
        if !ty.is_vector() {
            return scalar(operands);
        }
        if let Some(lanes) = operands
            .iter()
            .map(|&operand| self.cx.splat_lane(operand))
            .collect::<Option<Constants>>()
        {
            return Some(self.cx.splat(ty, scalar(&lanes)?));
        }
        self.elements(ty, |index| {
            let lane = |&operand: &Constant| {
                if self.ty(operand).is_vector() {
                    self.cx.element(operand, index)
                } else {
                    Some(operand)
                }
            };
            scalar(&operands.iter().map(lane).collect::<Option<Constants>>()?)
        })
    }

    /// A vector or an aggregate that is made of `element(0)`, `element(1)`, …
    pub fn elements(
        &self,
        ty: Type,
        element: impl FnMut(u64) -> Option<Constant>,
    ) -> Option<Constant> {
        let count = self.cx.element_count(ty).filter(|&count| count <= MAX_LANES)?;
        Some(self.cx.aggregate(ty, &(0..count).map(element).collect::<Option<Vec<_>>>()?))
    }

    /// The result of an instruction other than a phi. A call must be to an intrinsic.
    pub fn fold(&self, op: &Op, operands: &[Constant]) -> Option<Constant> {
        use Opcode::*;
        let cx = self.cx;
        match (op.opcode, operands) {
            (opcode, &[a, b]) if opcode.is_binary() => self.binary(opcode, a, b),
            (opcode, &[source]) if opcode.is_cast() => self.cast(opcode, source, op.ty),
            (ICmp | FCmp, &[a, b]) => self.compare(op.predicate()?, a, b),
            (FNeg, &[_]) => self.lanewise(op.ty, operands, &|lanes| match lanes[0] {
                undefined if cx.is_undef_or_poison(undefined) => Some(undefined),
                number => Some(self.float(self.as_float(number)?.negated())),
            }),
            (Select, &[condition, ..]) if self.ty(condition).is_vector() => {
                self.lanewise(op.ty, operands, &|lanes| self.select(lanes))
            }
            (Select, _) => self.select(operands),
            (GetElementPtr, _) => self.address(
                op.ty,
                ConstantExpr {
                    flags: op.flags,
                    source_type: op.source_type(),
                    ..ConstantExpr::new(GetElementPtr, operands)
                },
            ),
            (ExtractElement | InsertElement, _) => {
                Some(cx.expr(op.ty, ConstantExpr::new(op.opcode, operands)))
            }
            (ShuffleVector, &[a, b]) => {
                let (mask, len) = (op.mask()?, cx.element_count(self.ty(a)));
                let lane = |index| match cx.as_u64(cx.element(mask, index)?) {
                    Some(source) => cx.element(if source < len? { a } else { b }, source % len?),
                    None => Some(cx.poison(cx.scalar(op.ty))),
                };
                self.elements(op.ty, lane).or_else(|| {
                    Some(cx.expr(op.ty, ConstantExpr::new(ShuffleVector, &[a, b, mask])))
                })
            }
            (ExtractValue, &[whole]) => cx
                .indices(op.path()?)
                .iter()
                .try_fold(whole, |part, &index| cx.element(part, index.into())),
            (InsertValue, &[whole, part]) => self.insert_value(whole, part, cx.indices(op.path()?)),
            (Load, &[pointer]) if !op.access()?.volatile => self.load(op.ty, pointer),
            (Freeze, &[value]) => {
                litkit_analysis::values::is_defined_constant(cx, value).then_some(value)
            }
            (Call, [args @ .., callee]) => {
                self.intrinsic(self.module[callee.as_global()?].intrinsic()?, op.ty, args)
            }
            _ => None,
        }
    }

    /// A constant with the expressions in it folded as far as the data layout allows.
    pub fn refold(&self, constant: Constant) -> Constant {
        let ty = self.ty(constant);
        let all =
            |parts: &[Constant]| parts.iter().map(|&part| self.refold(part)).collect::<Constants>();
        match self.cx.constant(constant) {
            ConstantKind::Aggregate(lanes) if ty.is_vector() => self.cx.aggregate(ty, &all(lanes)),
            ConstantKind::Expr(expr) => {
                let expr = ConstantExpr { operands: &all(expr.operands), ..expr };
                let folded = match expr.opcode {
                    Opcode::GetElementPtr => self.address(ty, expr),
                    Opcode::ShuffleVector => None,
                    _ if !expr.flags.is_empty() => None,
                    opcode => self.fold(&Op::new(opcode, ty), expr.operands),
                };
                folded.unwrap_or_else(|| self.cx.expr(ty, expr))
            }
            _ => constant,
        }
    }

    fn insert_value(&self, whole: Constant, part: Constant, path: &[u32]) -> Option<Constant> {
        let Some((&first, rest)) = path.split_first() else { return Some(part) };
        self.elements(self.ty(whole), |index| {
            let old = self.cx.element(whole, index)?;
            if index == first.into() { self.insert_value(old, part, rest) } else { Some(old) }
        })
    }

    fn select(&self, operands: &[Constant]) -> Option<Constant> {
        let (cx, &[condition, a, b]) = (self.cx, operands) else { return None };
        let is_number = |value| {
            self.is_immediate(value) && litkit_analysis::values::is_defined_constant(cx, value)
        };
        match cx.as_u64(condition) {
            Some(holds) => Some(if holds == 1 { a } else { b }),
            None if cx.is_poison(condition) => Some(cx.poison(self.ty(a))),
            None if self.is_undef(condition) => Some(if cx.is_undef_or_poison(a) { a } else { b }),
            None if a == b || cx.is_poison(b) || self.is_undef(b) && is_number(a) => Some(a),
            None => (cx.is_poison(a) || self.is_undef(a) && is_number(b)).then_some(b),
        }
    }

    pub fn binary(&self, opcode: Opcode, a: Constant, b: Constant) -> Option<Constant> {
        let ty = self.ty(a);
        let folded = match ty.is_vector() {
            true => self.lanewise(ty, &[a, b], &|lanes| self.binary(opcode, lanes[0], lanes[1])),
            false if self.cx.is_poison(a) || self.cx.is_poison(b) => Some(self.cx.poison(ty)),
            false if ty.is_float() => self.float_binary(opcode, a, b),
            false => self.int_binary(opcode, a, b),
        };
        folded.or_else(|| {
            ConstantExpr::supports(opcode)
                .then(|| self.cx.expr(ty, ConstantExpr::new(opcode, &[a, b])))
        })
    }

    fn int_binary(&self, opcode: Opcode, a: Constant, b: Constant) -> Option<Constant> {
        use Opcode::*;
        let (cx, ty) = (self.cx, self.ty(a));
        let (left, right) = (cx.as_int(a), cx.as_int(b));
        if let (Some(x), Some(y)) = (&left, &right) {
            let overflows = matches!(opcode, SDiv | SRem)
                && y.is_all_ones()
                && *x == ApInt::signed_min(x.bits());
            return Some(
                wide::binary(opcode, x, y)
                    .filter(|_| !overflows)
                    .map_or_else(|| cx.poison(ty), |result| cx.ap_int(ty, &result)),
            );
        }
        let (is_a_undef, is_b_undef) = (self.is_undef(a), self.is_undef(b));
        if !is_a_undef && !is_b_undef {
            return self.symbolic_binary(opcode, a, b);
        }
        let number = left.or(right);
        let is = |wanted: fn(&ApInt) -> bool| number.as_ref().is_some_and(wanted);
        Some(match opcode {
            UDiv | SDiv | URem | SRem if is_b_undef || is(ApInt::is_zero) => cx.poison(ty),
            Shl | LShr | AShr if is_b_undef => cx.poison(ty),
            Xor if a == b => cx.zero(ty),
            Add | Sub | Xor => cx.undef(ty),
            _ if a == b => a,
            And if is(ApInt::is_all_ones) => cx.undef(ty),
            Mul if is(|number| number.bit(0)) => cx.undef(ty),
            UDiv | SDiv if is(|number| number.to_u64() == Some(1)) => a,
            Or | Shl | LShr | AShr if is(ApInt::is_zero) => cx.undef(ty),
            Or => cx.int(ty, -1),
            _ => cx.zero(ty),
        })
    }

    fn float_binary(&self, opcode: Opcode, a: Constant, b: Constant) -> Option<Constant> {
        let ty = self.ty(a);
        if self.is_undef(a) || self.is_undef(b) {
            let negates = opcode == Opcode::FSub && self.as_float(a) == Some(Float::of(ty, -0.0));
            return if a == b || negates {
                Some(b)
            } else {
                Float::supports(ty).then(|| self.float(Float::of(ty, f64::NAN)))
            };
        }
        let result = self.float_operand(a)?.binary(opcode, self.float_operand(b)?);
        Some(self.float(self.flushed(result, false)?))
    }

    pub fn compare(&self, predicate: Predicate, a: Constant, b: Constant) -> Option<Constant> {
        let (cx, ty) = (self.cx, self.cx.with_scalar(self.ty(a), Type::I1));
        if ty.is_vector() {
            return self
                .lanewise(ty, &[a, b], &|lanes| self.compare(predicate, lanes[0], lanes[1]));
        }
        let holds = match predicate {
            Predicate::False | Predicate::True => predicate == Predicate::True,
            _ if cx.is_poison(a) || cx.is_poison(b) => return Some(cx.poison(ty)),
            _ if self.is_undef(a) || self.is_undef(b) => match predicate {
                _ if predicate.is_float() => predicate.accepts_unordered(),
                _ if predicate.is_equality() || a == b => return Some(cx.undef(ty)),
                _ => predicate.accepts_equal(),
            },
            _ if predicate.is_float() => {
                let order = self.float_operand(a)?.order(self.float_operand(b)?);
                order.map_or(predicate.accepts_unordered(), |order| predicate.accepts(order))
            }
            _ if let (Some(x), Some(y)) = (cx.as_int(a), cx.as_int(b)) => {
                wide::compare(predicate, &x, &y)?
            }
            _ => self.compare_addresses(predicate, a, b)?,
        };
        Some(Constant::bool(holds))
    }
}

/// The flags of an address that is computed in one step instead of two.
pub(crate) fn merged_address_flags(first: Flags, second: Flags) -> Flags {
    let both = first & second;
    if both.contains(Flags::INBOUNDS) { both } else { both - Flags::INBOUNDS }
}
