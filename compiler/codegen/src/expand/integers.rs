//! Integer arithmetic: wide division, overflow, saturation and fixed point.

use super::build::Beside;
use super::{Build, Site};
use litkit_ir::Intrinsic::{self, *};
use litkit_ir::Predicate::*;
use litkit_ir::{ApInt, Opcode, Type, Value};

/// For more than 64 bits.
pub(super) fn divide(b: &Build, site: &Site) -> Value {
    let (opcode, bits) = (site.op.opcode, b.bits(site.operands[0]));
    let (signed, wants_quotient) = (
        matches!(opcode, Opcode::SDiv | Opcode::SRem),
        matches!(opcode, Opcode::SDiv | Opcode::UDiv),
    );
    let [left, right] = [site.operands[0], site.operands[1]];
    if bits <= 128 {
        let name = format!(
            "__{}{}ti3",
            if signed { "" } else { "u" },
            if wants_quotient { "div" } else { "mod" }
        );
        return b.resize(
            b.library(&name, Type::I128, &[left, right].map(|value| b.resize(value, 128, signed))),
            bits,
            false,
        );
    }
    let [dividend, divisor] =
        [left, right].map(|value| if signed { magnitude(b, value) } else { value });
    let top = i64::from(bits) - 1;
    // The dividend moves into the remainder a bit at a time, and the quotient takes its place.
    let start = [dividend, b.zero(site.op.ty), b.int(Type::I32, bits.into())];
    let [quotient, remainder, _] = b.repeat(start, |[quotient, remainder, steps]| {
        let grown = b.or(b.shl(remainder, 1), b.lshr(quotient, top));
        let fits = b.or(b.is(grown, Uge, divisor), b.is(remainder, Slt, 0));
        let steps = b.minus(steps, 1);
        (
            [
                b.or(b.shl(quotient, 1), b.resize(fits, bits, false)),
                b.select(fits, b.minus(grown, divisor), grown),
                steps,
            ],
            b.is(steps, Ne, 0),
        )
    });
    let (result, sign) =
        if wants_quotient { (quotient, b.xor(left, right)) } else { (remainder, left) };
    if signed { b.select(b.is(sign, Slt, 0), b.negative(result), result) } else { result }
}

fn magnitude(b: &Build, value: Value) -> Value {
    b.select(b.is(value, Slt, 0), b.negative(value), value)
}

/// The result, and whether it has overflowed.
fn checked(b: &Build, id: Intrinsic, left: Value, right: Value) -> [Value; 2] {
    let is_negative = |value| b.is(value, Slt, 0);
    match id {
        UaddWithOverflow => {
            let sum = b.plus(left, right);
            [sum, b.is(sum, Ult, left)]
        }
        UsubWithOverflow => [b.minus(left, right), b.is(left, Ult, right)],
        SaddWithOverflow => {
            let sum = b.plus(left, right);
            [sum, is_negative(b.and(b.xor(sum, left), b.xor(sum, right)))]
        }
        SsubWithOverflow => {
            let difference = b.minus(left, right);
            [difference, is_negative(b.and(b.xor(left, right), b.xor(difference, left)))]
        }
        _ => {
            let (bits, signed) = (b.bits(left), id == SmulWithOverflow);
            let widen = |value| b.resize(value, 2 * bits, signed);
            let whole = b.times(widen(left), widen(right));
            let product = b.resize(whole, bits, false);
            [product, b.is(whole, Ne, widen(product))]
        }
    }
}

/// The least and the greatest number of `bits` bits, at a width of `room`.
pub(super) fn bounds(bits: u32, signed: bool, room: u32) -> [ApInt; 2] {
    match signed {
        true => [ApInt::signed_min(bits).sext(room), ApInt::signed_max(bits).sext(room)],
        false => [ApInt::zero(room), ApInt::all_ones(bits).zext(room)],
    }
}

/// A wider number, as the nearest one of `bits` bits.
fn saturate(b: &Build, wide: Value, bits: u32, signed: bool) -> Value {
    let [least, greatest] =
        bounds(bits, signed, b.bits(wide)).each_ref().map(|bound| bound.beside(b, wide));
    let clamped = if signed {
        b.apply(Smax, &[b.apply(Smin, &[wide, greatest]), least])
    } else {
        b.apply(Umin, &[wide, greatest])
    };
    b.resize(clamped, bits, false)
}

fn fixed_point(b: &Build, id: Intrinsic, args: &[Value]) -> Value {
    let (bits, scale) = (b.bits(args[0]), b.cx.as_i64(args[2]).unwrap_or(0));
    let signed = matches!(id, SmulFix | SmulFixSat | SdivFix | SdivFixSat);
    let [left, right] =
        [args[0], args[1]].map(|value| b.resize(value, (2 * bits + 1).next_power_of_two(), signed));
    let wide = match id {
        SmulFix | SmulFixSat | UmulFix | UmulFixSat => b.ashr(b.times(left, right), scale),
        _ => {
            // Rounded down, as a shift would.
            let dividend = b.shl(left, scale);
            let quotient = b.binary(Opcode::SDiv, dividend, right);
            let is_inexact = b.is(b.times(quotient, right), Ne, dividend);
            b.select(
                b.and(is_inexact, b.is(b.xor(left, right), Slt, 0)),
                b.minus(quotient, 1),
                quotient,
            )
        }
    };
    if matches!(id, SmulFix | UmulFix | SdivFix | UdivFix) {
        b.resize(wide, bits, false)
    } else {
        saturate(b, wide, bits, signed)
    }
}

/// `None` if it is not one of these.
pub(super) fn expand(b: &Build, site: &Site, id: Intrinsic) -> Option<Value> {
    let (&left, ty) = (site.operands.first()?, site.op.ty);
    let (right, bits) = (site.operands.get(1).copied().unwrap_or(left), b.bits(left));
    let choose = |predicate| b.select(b.is(left, predicate, right), left, right);
    // The limit on the side of the first operand's sign.
    let signed_limit = || b.xor(b.ashr(left, i64::from(bits) - 1), &ApInt::signed_max(bits));
    let unless_overflow = |id, limit: Value| {
        let [result, overflows] = checked(b, id, left, right);
        b.select(overflows, limit, result)
    };
    Some(match id {
        Abs => magnitude(b, left),
        Smax => choose(Sgt),
        Smin => choose(Slt),
        Umax => choose(Ugt),
        Umin => choose(Ult),
        Scmp | Ucmp => {
            let [greater, less] = if id == Scmp { [Sgt, Slt] } else { [Ugt, Ult] };
            b.select(
                b.is(left, less, right),
                -1,
                b.cast(Opcode::ZExt, b.is(left, greater, right), ty),
            )
        }
        UaddWithOverflow | UsubWithOverflow | SaddWithOverflow | SsubWithOverflow
        | UmulWithOverflow | SmulWithOverflow => b.aggregate(ty, &checked(b, id, left, right)),
        UaddSat => unless_overflow(UaddWithOverflow, b.int(ty, -1)),
        UsubSat => unless_overflow(UsubWithOverflow, b.int(ty, 0)),
        SaddSat => unless_overflow(SaddWithOverflow, signed_limit()),
        SsubSat => unless_overflow(SsubWithOverflow, signed_limit()),
        UshlSat | SshlSat => {
            let shifted = b.shl(left, right);
            let (back, limit) = if id == UshlSat {
                (b.lshr(shifted, right), b.int(ty, -1))
            } else {
                (b.ashr(shifted, right), signed_limit())
            };
            b.select(b.is(back, Ne, left), limit, shifted)
        }
        SmulFix | SmulFixSat | UmulFix | UmulFixSat | SdivFix | SdivFixSat | UdivFix
        | UdivFixSat => fixed_point(b, id, &site.operands),
        _ => return None,
    })
}
