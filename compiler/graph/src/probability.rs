//! The probability of an edge, in 31 bits after the point.

use std::fmt;

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub struct Probability(u32);

impl Probability {
    pub const ONE: Probability = Probability(1 << 31);

    /// The nearest to `part / whole`. `whole` is not zero, and no smaller than `part`.
    pub const fn new(part: u64, whole: u64) -> Probability {
        Probability(((((part as u128) << 31) + whole as u128 / 2) / whole as u128) as u32)
    }

    /// From a numerator of 2³¹.
    pub const fn from_raw(numerator: u32) -> Probability {
        Probability(numerator)
    }

    pub const fn raw(self) -> u32 {
        self.0
    }

    /// This share of a quantity, rounded down.
    pub fn of(self, quantity: u64) -> u64 {
        u64::try_from((u128::from(quantity) * u128::from(self.0)) >> 31).unwrap_or(u64::MAX)
    }
}

impl fmt::Display for Probability {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let hundredths =
            (f64::from(self.0) / f64::from(Self::ONE.0) * 100.0 * 100.0).round_ties_even();
        write!(out, "{:#010x} / {:#010x} = {:.2}%", self.0, Self::ONE.0, hundredths / 100.0)
    }
}
