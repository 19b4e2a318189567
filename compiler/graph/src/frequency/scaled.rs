//! A floating-point number with 64 bits of precision, computed in integers so that it is the same
//! on every machine.

use num_bigint::BigUint;
use std::fmt;
use std::ops::{Div, Mul};

/// Exponents stop here, so that no nest of loops can overflow them.
const MAX_EXPONENT: i32 = 16383;

/// `digits × 2^exponent`. The top bit of `digits` is set, unless it is zero; so the derived order
/// is the numeric one.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub struct Scaled {
    exponent: i32,
    digits: u64,
}

impl Scaled {
    pub(super) const ZERO: Scaled = Scaled { exponent: i32::MIN / 4, digits: 0 };

    /// The nearest to `wide × 2^exponent`; halves round up.
    pub(super) fn new(wide: u128, exponent: i32) -> Scaled {
        let Some(top_bit) = wide.checked_ilog2() else { return Scaled::ZERO };
        let aligned = wide << (127 - top_bit);
        let (digits, carried) =
            ((aligned >> 64) as u64).overflowing_add((aligned >> 63) as u64 & 1);
        match exponent + top_bit as i32 - 63 + i32::from(carried) {
            exponent if exponent > MAX_EXPONENT => {
                Scaled { exponent: MAX_EXPONENT, digits: u64::MAX }
            }
            exponent if exponent < -MAX_EXPONENT - 63 => Scaled::ZERO,
            exponent => Scaled { exponent, digits: digits | u64::from(carried) << 63 },
        }
    }

    pub fn to_f64(self) -> f64 {
        self.digits as f64 * f64::from(self.exponent).exp2()
    }

    /// Rounded down, and at most `u64::MAX`.
    pub(super) fn to_u64(self) -> u64 {
        match self.exponent {
            1.. => u64::MAX,
            exponent => self.digits.checked_shr(exponent.unsigned_abs()).unwrap_or(0),
        }
    }

    /// The value times a power of ten, rounded half up.
    fn decimal(self, places: i32) -> String {
        let power = |base: u32, exponent: i32| BigUint::from(base).pow(exponent.max(0) as u32);
        let above = power(10, places) * power(2, self.exponent) * self.digits;
        let below = power(10, -places) * power(2, -self.exponent);
        ((above * 2u32 + &below) / (below * 2u32)).to_string()
    }
}

impl Mul for Scaled {
    type Output = Scaled;

    fn mul(self, other: Scaled) -> Scaled {
        Scaled::new(
            u128::from(self.digits) * u128::from(other.digits),
            self.exponent + other.exponent,
        )
    }
}

/// The divisor is not zero.
impl Div for Scaled {
    type Output = Scaled;

    fn div(self, other: Scaled) -> Scaled {
        let (dividend, divisor) = (u128::from(self.digits) << 64, u128::from(other.digits));
        // One more bit than is kept, to round by.
        let quotient = (dividend / divisor) << 1 | u128::from(dividend % divisor * 2 >= divisor);
        Scaled::new(quotient, self.exponent - other.exponent - 65)
    }
}

/// Five significant digits, and at least one after the point.
impl fmt::Display for Scaled {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        if self.digits == 0 {
            return out.write_str("0.0");
        }
        let spare_places = 30 - self.exponent.min(0) / 3;
        let magnitude = self.decimal(spare_places).len() as i32 - spare_places - 1;
        let is_plain = (-119..=0).contains(&self.exponent);
        let places = if is_plain { (4 - magnitude).max(1) } else { 4 - magnitude };
        let digits = self.decimal(places);
        let (digits, point) = match is_plain {
            true => (
                format!("{digits:0>0$}", places as usize + 1),
                digits.len().saturating_sub(places as usize).max(1),
            ),
            false => (digits, 1),
        };
        let fraction = digits[point..].trim_end_matches('0');
        write!(out, "{}.{fraction:0<1}", &digits[..point])?;
        if is_plain { Ok(()) } else { write!(out, "E{:+}", digits.len() as i32 - 1 - places) }
    }
}
