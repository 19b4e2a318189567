//! Floating point. `half` and `bfloat` are computed as `float`, and `fp128` by the run-time library.

use super::integers::bounds;
use super::{Build, Site};
use crate::shape::width;
use litkit_ir::Intrinsic::{self, *};
use litkit_ir::Predicate::{self, *};
use litkit_ir::{ApInt, Constant, Op, Opcode, Type, Value};
use smallvec::SmallVec;

fn is_short(scalar: Type) -> bool {
    matches!(scalar, Type::HALF | Type::BFLOAT)
}

/// As the run-time library's names have it.
fn mode(ty: Type) -> &'static str {
    match (ty, width(ty)) {
        (Type::BFLOAT, _) => "bf",
        (Type::HALF, _) => "hf",
        (Type::FLOAT, _) => "sf",
        (Type::DOUBLE, _) => "df",
        (Type::FP128, _) => "tf",
        (_, 32) => "si",
        (_, 64) => "di",
        _ => "ti",
    }
}

/// Calls the C library's function for the type of the first argument.
fn math(b: &Build, name: &str, result: Type, args: &[Value]) -> Value {
    let suffix = match b.ty(args[0]) {
        Type::FLOAT => "f",
        Type::FP128 => "l",
        _ => "",
    };
    b.library(
        &format!("{}{name}{suffix}", if name == "exp10" && b.target.is_apple { "__" } else { "" }),
        result,
        args,
    )
}

fn sign_bit(b: &Build, value: Value) -> ApInt {
    ApInt::signed_min(b.bits(value))
}

/// The same operation on a wider type, if it is on a short one.
pub(super) fn promote(b: &Build, site: &Site, id: Option<Intrinsic>) -> Option<Value> {
    let is_promoted = |ty| is_short(b.cx.scalar(ty));
    // Twice the precision and more makes rounding twice harmless, except for a fused product.
    let wide = if id == Some(Fma) { Type::DOUBLE } else { Type::FLOAT };
    site.operands.iter().find(|&&value| is_promoted(b.ty(value)))?;
    let widen = |&value: &Value| {
        if is_promoted(b.ty(value)) {
            b.cast(Opcode::FpExt, value, b.like(value, wide))
        } else {
            value
        }
    };
    let operands: SmallVec<[_; 4]> = site.operands.iter().map(widen).collect();
    let ty = if is_promoted(site.op.ty) { b.cx.with_scalar(site.op.ty, wide) } else { site.op.ty };
    let result = id.map_or_else(
        || b.add(Op { ty, ..site.op }, &operands),
        |id| b.intrinsic(id, ty, &operands),
    );
    Some(b.cast(Opcode::FpTrunc, result, site.op.ty))
}

/// For a scalar instruction.
pub(super) fn expand(b: &Build, site: &Site) -> Option<Value> {
    use Opcode::*;
    let (opcode, to, &first) = (site.op.opcode, site.op.ty, site.operands.first()?);
    let from = b.ty(first);
    let is_quad = from == Type::FP128 || to == Type::FP128;
    Some(match opcode {
        FNeg if is_quad || is_short(to) => negate(b, first),
        FpExt | FpTrunc => return convert(b, first, to),
        FAdd | FSub | FMul | FDiv | FRem | FCmp | FpToSi | FpToUi if is_short(from) => {
            return promote(b, site, None);
        }
        FRem => math(b, "fmod", to, &site.operands),
        FAdd | FSub | FMul | FDiv if is_quad => {
            b.library(&format!("__{}tf3", &opcode.name()[1..]), to, &site.operands)
        }
        FCmp => return compare(b, site.op.predicate()?, first, site.operands[1]),
        FpToSi | FpToUi => return to_integer(b, first, to, opcode == FpToSi),
        SiToFp | UiToFp => return from_integer(b, first, to, opcode == SiToFp),
        _ => return None,
    })
}

pub(super) fn negate(b: &Build, value: Value) -> Value {
    b.reinterpret(b.xor(b.as_int(value), &sign_bit(b, value)), b.ty(value))
}

fn convert(b: &Build, value: Value, to: Type) -> Option<Value> {
    let from = b.ty(value);
    Some(match (from, to) {
        (Type::BFLOAT, _) => b.cast(
            Opcode::FpExt,
            b.reinterpret(b.shl(b.resize(b.as_int(value), 32, false), 16), Type::FLOAT),
            to,
        ),
        (Type::FLOAT, Type::BFLOAT) => {
            let bits = b.as_int(value);
            let rounded = b.plus(b.plus(bits, 0x7fff), b.and(b.lshr(bits, 16), 1));
            let quiet_or_rounded = b.select(b.is(value, Uno, value), b.or(bits, 1 << 22), rounded);
            b.reinterpret(b.resize(b.lshr(quiet_or_rounded, 16), 16, false), to)
        }
        (Type::FP128, _) | (_, Type::BFLOAT) => {
            b.library(&format!("__trunc{}{}2", mode(from), mode(to)), to, &[value])
        }
        (_, Type::FP128) => b.library(&format!("__extend{}tf2", mode(from)), to, &[value]),
        _ => return None,
    })
}

/// Each comparison that stays is one condition of the flags.
fn compare(b: &Build, predicate: Predicate, left: Value, right: Value) -> Option<Value> {
    let either = |one, other| b.or(b.is(left, one, right), b.is(left, other, right));
    let (routine, test) = match predicate {
        False | True => return Some(Constant::bool(predicate == True).into()),
        One => return Some(either(Olt, Ogt)),
        Ueq => return Some(either(Oeq, Uno)),
        _ if b.ty(left) != Type::FP128 => return None,
        Oeq => ("eq", Eq),
        Une => ("ne", Ne),
        Ogt => ("gt", Sgt),
        FUle => ("gt", Sle),
        Oge => ("ge", Sge),
        FUlt => ("ge", Slt),
        Olt => ("lt", Slt),
        FUge => ("lt", Sge),
        Ole => ("le", Sle),
        FUgt => ("le", Sgt),
        Ord => ("unord", Eq),
        _ => ("unord", Ne),
    };
    Some(b.is(b.library(&format!("__{routine}tf2"), Type::I32, &[left, right]), test, 0))
}

/// The bits of a type's fraction, and the bias of its exponent.
fn format(scalar: Type) -> (u32, u32) {
    match scalar {
        Type::HALF => (10, 15),
        Type::BFLOAT => (7, 127),
        Type::FLOAT => (23, 127),
        Type::DOUBLE => (52, 1023),
        _ => (112, 16383),
    }
}

/// Infinity, if the type has no such number.
fn power_of_two(b: &Build, ty: Type, exponent: u32, is_negative: bool) -> Value {
    let (fraction, bias) = format(ty);
    let bits = u128::from((bias + exponent).min(2 * bias + 1)) << fraction
        | u128::from(is_negative) << (width(ty) - 1);
    b.cx.float(ty, bits).into()
}

fn to_integer(b: &Build, value: Value, to: Type, signed: bool) -> Option<Value> {
    let (from, bits) = (b.ty(value), width(to));
    if bits > 128 {
        let ((fraction, bias), raw) = (format(from), b.as_int(value));
        let field =
            b.and(b.resize(b.lshr(raw, i64::from(fraction)), 32, false), i64::from(2 * bias + 1));
        let exponent = b.minus(field, i64::from(bias + fraction));
        let one = ApInt::new(width(from), 1).shl(fraction);
        let digits =
            b.resize(b.or(b.and(raw, &one.sub(&ApInt::new(width(from), 1))), &one), bits, false);
        let amount = |value| b.resize(b.apply(Smax, &[value, b.int(Type::I32, 0)]), bits, false);
        let whole = b.lshr(b.shl(digits, amount(exponent)), amount(b.negative(exponent)));
        let whole = b.select(b.is(field, Ult, i64::from(bias)), 0, whole);
        return Some(b.select(b.is(raw, Slt, 0), b.negative(whole), whole));
    }
    let room = Type::int(bits.next_power_of_two().max(32));
    let name = format!("__fix{}{}{}", if signed { "" } else { "uns" }, mode(from), mode(room));
    (bits > 64 || from == Type::FP128)
        .then(|| b.resize(b.library(&name, room, &[value]), bits, false))
}

fn from_integer(b: &Build, value: Value, to: Type, signed: bool) -> Option<Value> {
    let (bits, opcode) = (b.bits(value), if signed { Opcode::SiToFp } else { Opcode::UiToFp });
    if is_short(to) {
        // A `float` holds every integer that is finite as a `half`.
        let exact = if to == Type::HALF || bits <= 24 {
            Type::FLOAT
        } else if bits <= 53 {
            Type::DOUBLE
        } else {
            Type::FP128
        };
        return Some(b.cast(Opcode::FpTrunc, b.cast(opcode, value, exact), to));
    }
    if bits > 128 {
        // The top 128 bits, with a lowest bit that stands for the others, round as the whole does.
        let size =
            if signed { b.apply(Abs, &[value, Constant::bool(false).into()]) } else { value };
        let used = b.minus(
            b.int(b.ty(value), bits.into()),
            b.apply(Ctlz, &[size, Constant::bool(false).into()]),
        );
        let dropped = b.apply(UsubSat, &[used, b.int(b.ty(value), 128)]);
        let top = b.lshr(size, dropped);
        let top = b.or(
            b.resize(top, 128, false),
            b.resize(b.is(b.shl(top, dropped), Ne, size), 128, false),
        );
        let result =
            b.apply(Ldexp, &[b.cast(Opcode::UiToFp, top, to), b.resize(dropped, 32, false)]);
        return Some(if signed {
            b.select(b.is(value, Slt, 0), negate(b, result), result)
        } else {
            result
        });
    }
    let room = bits.next_power_of_two().max(32);
    let name =
        format!("__float{}{}{}", if signed { "" } else { "un" }, mode(Type::int(room)), mode(to));
    (bits > 64 || to == Type::FP128).then(|| b.library(&name, to, &[b.resize(value, room, signed)]))
}

fn saturating_integer(b: &Build, value: Value, to: Type, signed: bool) -> Value {
    let (from, bits) = (b.ty(value), width(to));
    let [least, greatest] = bounds(bits, signed, bits);
    let (limit, floor) = (
        power_of_two(b, from, bits - u32::from(signed), false),
        power_of_two(b, from, bits - 1, true),
    );
    let plain = b.cast(if signed { Opcode::FpToSi } else { Opcode::FpToUi }, value, to);
    let above_floor =
        b.select(b.is(value, Ole, if signed { floor } else { b.zero(from) }), &least, plain);
    b.select(b.is(value, Uno, value), 0, b.select(b.is(value, Oge, limit), &greatest, above_floor))
}

/// `llvm.is.fpclass`. From NaN down to zero, each class is a range of magnitudes.
fn classify(b: &Build, value: Value, classes: u64) -> Value {
    let (bits, (fraction, bias)) = (b.bits(value), format(b.cx.scalar(b.ty(value))));
    let (normal, infinity) = (1u128 << fraction, u128::from(2 * bias + 1) << fraction);
    let (sign, quiet) = (1u128 << (bits - 1), infinity + normal / 2);
    let finite = [(infinity, infinity + 1), (normal, infinity), (1, normal), (0, 1)];
    let raw = b.as_int(value);
    let size = b.and(raw, &ApInt::signed_max(bits));
    let within = |of, start: u128, end: u128| {
        b.is(b.minus(of, &ApInt::from_u128(bits, start)), Ult, &ApInt::from_u128(bits, end - start))
    };
    let has = |bit: usize| classes >> bit & 1 != 0;
    let nans = (has(0) || has(1)).then(|| {
        within(size, if has(0) { infinity + 1 } else { quiet }, if has(1) { sign } else { quiet })
    });
    let others = finite.into_iter().enumerate().filter_map(|(at, (start, end))| {
        match (has(2 + at), has(9 - at)) {
            (true, true) => Some(within(size, start, end)),
            (true, false) => Some(within(raw, sign + start, sign + end)),
            (false, true) => Some(within(raw, start, end)),
            (false, false) => None,
        }
    });
    others
        .chain(nans)
        .reduce(|one, other| b.or(one, other))
        .unwrap_or_else(|| b.zero(b.like(value, Type::I1)))
}

/// For scalars and vectors. `None` if it is not one of these.
pub(super) fn expand_with_integers(b: &Build, site: &Site, id: Intrinsic) -> Option<Value> {
    let (&first, ty) = (site.operands.first()?, site.op.ty);
    let size = || b.and(b.as_int(first), &sign_bit(b, first).not());
    Some(match id {
        Fabs => b.reinterpret(size(), ty),
        Copysign => {
            b.reinterpret(b.or(size(), b.and(b.as_int(site.operands[1]), &sign_bit(b, first))), ty)
        }
        IsFpclass => classify(b, first, b.cx.as_u64(site.operands[1])?),
        _ => return None,
    })
}

/// For a scalar. `None` if it is not one of these.
pub(super) fn expand_intrinsic(b: &Build, site: &Site, id: Intrinsic) -> Option<Value> {
    let (args, ty) = (&site.operands, site.op.ty);
    let from = b.ty(*args.first()?);
    let name = id.name().rsplit('.').next()?;
    if matches!(id, Frexp | Modf | Sincos) {
        let first =
            if is_short(from) { b.cast(Opcode::FpExt, args[0], Type::FLOAT) } else { args[0] };
        let (own, other) = (b.ty(first), if id == Frexp { Type::I32 } else { b.ty(first) });
        let [one, two] = if id == Sincos {
            [Sin, Cos].map(|id| b.apply(id, &[first]))
        } else {
            let slot = b.temporary(other);
            [math(b, name, own, &[first, slot]), b.load(other, slot)]
        };
        let second = b.cx.type_at(ty, &[1])?;
        let two = if id == Frexp {
            b.resize(two, width(second), true)
        } else {
            b.cast(Opcode::FpTrunc, two, from)
        };
        return Some(b.aggregate(ty, &[b.cast(Opcode::FpTrunc, one, from), two]));
    }
    let call = |name: &str| math(b, name, ty, args);
    let with_exponent = || [args[0], b.resize(args[1], 32, true)];
    Some(match id {
        ConvertFromFp16 => b.cast(Opcode::FpExt, b.reinterpret(args[0], Type::HALF), ty),
        ConvertToFp16 => b.as_int(b.cast(Opcode::FpTrunc, args[0], Type::HALF)),
        _ if !from.is_float() => return None,
        _ if is_short(from) && !matches!(id, Target(_)) => promote(b, site, Some(id))?,
        Sin | Cos | Tan | Asin | Acos | Atan | Atan2 | Sinh | Cosh | Tanh | Exp | Exp2 | Exp10
        | Log | Log2 | Log10 | Pow => call(name),
        Sqrt | Fma | Floor | Ceil | Trunc | Rint | Nearbyint | Round | Roundeven => call(name),
        Lround | Llround | Lrint | Llrint => {
            b.resize(math(b, name, Type::I64, args), width(ty), true)
        }
        Ldexp => math(b, name, ty, &with_exponent()),
        Powi => b.library(&format!("__powi{}2", mode(ty)), ty, &with_exponent()),
        Fmuladd => b.binary(Opcode::FAdd, b.binary(Opcode::FMul, args[0], args[1]), args[2]),
        Minnum => call("fmin"),
        Maxnum => call("fmax"),
        Minimum => call("fminimum"),
        Maximum => call("fmaximum"),
        Minimumnum | Maximumnum => {
            let quiet = |at: usize| b.apply(Canonicalize, &[args[at]]);
            b.apply(if id == Minimumnum { Minnum } else { Maxnum }, &[quiet(0), quiet(1)])
        }
        Canonicalize => b.binary(Opcode::FMul, args[0], power_of_two(b, ty, 0, false)),
        FptosiSat | FptouiSat => saturating_integer(b, args[0], ty, id == FptosiSat),
        _ => return None,
    })
}
