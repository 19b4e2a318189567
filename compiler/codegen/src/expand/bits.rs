//! Counting, reversing and rotating bits, at widths that no instruction has.

use super::Build;
use litkit_ir::Intrinsic::{self, *};
use litkit_ir::Predicate::*;
use litkit_ir::{ApInt, Constant, Type, Value};

/// `fshl` or `fshr`, with plain shifts.
pub(super) fn funnel(b: &Build, id: Intrinsic, [high, low, amount]: [Value; 3]) -> Value {
    let (bits, ty) = (i64::from(b.bits(high)), b.ty(high));
    let known = amount.as_constant().and_then(|amount| {
        b.cx.as_u64(if ty.is_vector() { b.cx.splat_lane(amount)? } else { amount })
    });
    if let Some(amount) =
        known.or((bits == 1).then_some(0)).map(|amount| (amount % bits as u64) as i64)
    {
        let left = if id == Fshl { amount } else { bits - amount };
        return match amount {
            0 => {
                if id == Fshl {
                    high
                } else {
                    low
                }
            }
            _ => b.or(b.shl(high, left), b.lshr(low, bits - left)),
        };
    }
    let amount =
        if bits & (bits - 1) == 0 { b.and(amount, bits - 1) } else { b.urem(amount, bits) };
    // In two steps, since a shift by the whole width is poison.
    let rest = b.minus(b.int(ty, bits - 1), amount);
    match id {
        Fshl => b.or(b.shl(high, amount), b.lshr(b.lshr(low, 1), rest)),
        _ => b.or(b.shl(b.shl(high, 1), rest), b.lshr(low, amount)),
    }
}

/// For a scalar of any width but 32 and 64.
pub(super) fn count_or_reverse(b: &Build, id: Intrinsic, value: Value) -> Value {
    let apply = |value| match id {
        Ctlz | Cttz => b.apply(id, &[value, Constant::bool(false).into()]),
        _ => b.apply(id, &[value]),
    };
    let bits = b.bits(value);
    let room = bits.next_power_of_two().max(32);
    if room > bits {
        let (wide, extra) = (b.resize(value, room, false), i64::from(room - bits));
        let result = match id {
            Ctlz => b.minus(apply(wide), extra),
            Cttz => apply(b.or(wide, &ApInt::new(room, 1).shl(bits))),
            Ctpop => apply(wide),
            _ => b.lshr(apply(wide), extra),
        };
        return b.resize(result, bits, false);
    }
    let half = bits / 2;
    let [low, high] =
        [value, b.lshr(value, i64::from(half))].map(|part| b.resize(part, half, false));
    let widen = |part| b.resize(part, bits, false);
    let count = |first, second| {
        b.select(b.is(first, Ne, 0), apply(first), b.plus(apply(second), i64::from(half)))
    };
    match id {
        Ctlz => widen(count(high, low)),
        Cttz => widen(count(low, high)),
        Ctpop => widen(b.plus(apply(low), apply(high))),
        _ => b.or(b.shl(widen(apply(low)), i64::from(half)), widen(apply(high))),
    }
}

/// The bytes of each lane in the opposite order.
pub(super) fn swap_vector_bytes(b: &Build, vector: Value) -> Value {
    let (each, ty) = (b.bits(vector) / 8, b.ty(vector));
    let count = each * b.len(vector);
    let bytes = b.reinterpret(vector, b.cx.vector_type(Type::I8, count, false));
    b.reinterpret(b.shuffle(bytes, bytes, (0..count).map(|byte| byte ^ (each - 1))), ty)
}
