//! The narrow floating-point formats as doubles, which is how text writes them.

use crate::Type;

const DOUBLE_FRACTION: u32 = 52;
const DOUBLE_BIAS: i32 = 1023;

/// The widths of the exponent and the fraction.
fn format(ty: Type) -> (u32, u32) {
    match ty {
        Type::HALF => (5, 10),
        Type::BFLOAT => (8, 7),
        Type::FLOAT => (8, 23),
        _ => (11, DOUBLE_FRACTION),
    }
}

/// Whether every value of the type is also a double.
pub fn fits_double(ty: Type) -> bool {
    matches!(ty, Type::HALF | Type::BFLOAT | Type::FLOAT | Type::DOUBLE)
}

/// The bits of the double with the same value, or the same NaN payload.
pub fn widen(ty: Type, bits: u64) -> u64 {
    if ty == Type::DOUBLE {
        return bits;
    }
    let (exponent_bits, fraction_bits) = format(ty);
    let top = (1 << exponent_bits) - 1;
    let bias = top >> 1;
    let exponent = (bits >> fraction_bits) as i32 & top;
    let fraction = bits & ((1 << fraction_bits) - 1);
    let widened = fraction << (DOUBLE_FRACTION - fraction_bits);
    let magnitude = match exponent {
        0 => (fraction as f64 * 2f64.powi(1 - bias - fraction_bits as i32)).to_bits(),
        _ if exponent == top => f64::INFINITY.to_bits() | widened,
        _ => ((exponent - bias + DOUBLE_BIAS) as u64) << DOUBLE_FRACTION | widened,
    };
    (bits >> (exponent_bits + fraction_bits) & 1) << 63 | magnitude
}

/// The bits in `ty` of a double, if nothing is lost.
pub fn narrow_exactly(ty: Type, double: u64) -> Option<u64> {
    if ty == Type::DOUBLE {
        return Some(double);
    }
    let (exponent_bits, fraction_bits) = format(ty);
    let top = (1 << exponent_bits) - 1;
    let bias = top >> 1;
    let value = f64::from_bits(double).abs();
    let exponent = (value.to_bits() >> DOUBLE_FRACTION) as i32 - DOUBLE_BIAS + bias;
    let fraction = (double & ((1 << DOUBLE_FRACTION) - 1)) >> (DOUBLE_FRACTION - fraction_bits);
    let magnitude = if exponent > 0 {
        (exponent.min(top) as u64) << fraction_bits | fraction
    } else {
        (value * 2f64.powi(bias - 1 + fraction_bits as i32)) as u64
    };
    let bits = (double >> 63) << (exponent_bits + fraction_bits) | magnitude;
    (widen(ty, bits) == double).then_some(bits)
}
