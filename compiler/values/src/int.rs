//! Integers of up to 128 bits that wrap. Unlike [`ApInt`] they are `Copy` and have operators,
//! which keeps rules short and free of allocation.

use crate::Comparison;
use litkit_ir::{ApInt, Predicate};
use std::ops::{Add, BitAnd, BitOr, BitXor, Mul, Neg, Not, Sub};

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Int {
    value: u128,
    bits: u32,
}

/// A number of places to shift by.
pub trait Amount {
    fn amount(self) -> u32;
}

impl Amount for u32 {
    fn amount(self) -> u32 {
        self
    }
}

impl Amount for Int {
    fn amount(self) -> u32 {
        Int::amount(self)
    }
}

impl Int {
    pub const MAX_BITS: u32 = 128;

    /// Truncates `value`.
    #[inline]
    pub fn new(bits: u32, value: u128) -> Int {
        Int { value: value & u128::MAX >> (128 - bits.clamp(1, 128)), bits }
    }

    /// Truncates `value`.
    #[inline]
    pub fn of(bits: u32, value: impl Into<i128>) -> Int {
        Int::new(bits, value.into() as u128)
    }

    pub fn from_ap(value: &ApInt) -> Option<Int> {
        let bits = Some(value.bits()).filter(|&bits| bits <= Int::MAX_BITS)?;
        Some(Int::new(bits, value.to_u64().map(u128::from).or_else(|| value.to_u128())?))
    }

    pub fn bool(value: bool) -> Int {
        Int { value: value.into(), bits: 1 }
    }

    pub fn zero(bits: u32) -> Int {
        Int { value: 0, bits }
    }

    pub fn ones(bits: u32) -> Int {
        Int::new(bits, u128::MAX)
    }

    /// Only this bit is set, if there is such a bit.
    pub fn bit(bits: u32, index: u32) -> Int {
        Int::new(bits, 1u128.unbounded_shl(index))
    }

    /// The lowest `count` bits are set.
    pub fn low(bits: u32, count: u32) -> Int {
        Int::new(bits, !u128::MAX.unbounded_shl(count))
    }

    /// The highest `count` bits are set.
    pub fn high(bits: u32, count: u32) -> Int {
        !Int::low(bits, bits.saturating_sub(count))
    }

    pub fn signed_min(bits: u32) -> Int {
        Int::high(bits, 1)
    }

    pub fn signed_max(bits: u32) -> Int {
        !Int::signed_min(bits)
    }

    pub fn bits(self) -> u32 {
        self.bits
    }

    pub fn unsigned(self) -> u128 {
        self.value
    }

    #[inline]
    pub fn signed(self) -> i128 {
        let unused = 128 - self.bits.clamp(1, 128);
        (self.value << unused) as i128 >> unused
    }

    /// As a shift amount or a count. It saturates low enough for a few to be added.
    pub fn amount(self) -> u32 {
        self.value.min(1 << 24) as u32
    }

    pub fn is_negative(self) -> bool {
        self.signed() < 0
    }

    pub fn is_signed_min(self) -> bool {
        self == Int::signed_min(self.bits)
    }

    pub fn is_signed_max(self) -> bool {
        self == Int::signed_max(self.bits)
    }

    pub fn is_power_of_two(self) -> bool {
        self.value.is_power_of_two()
    }

    /// Whether it is some ones, with only zeros above.
    pub fn is_mask(self) -> bool {
        self.value != 0 && self.value & self.value.wrapping_add(1) == 0
    }

    pub fn is_subset_of(self, other: Int) -> bool {
        self.value & !other.value == 0
    }

    pub fn count_ones(self) -> u32 {
        self.value.count_ones()
    }

    pub fn active_bits(self) -> u32 {
        128 - self.value.leading_zeros()
    }

    pub fn leading_zeros(self) -> u32 {
        self.bits - self.active_bits()
    }

    pub(crate) fn leading_ones(self) -> u32 {
        (!self).leading_zeros()
    }

    pub fn trailing_zeros(self) -> u32 {
        self.value.trailing_zeros().min(self.bits)
    }

    pub fn trailing_ones(self) -> u32 {
        self.value.trailing_ones()
    }

    /// How many of the highest bits are equal.
    pub fn sign_bits(self) -> u32 {
        self.leading_zeros().max(self.leading_ones())
    }

    /// The exponent of a power of two, in the same width.
    pub fn log2(self) -> Option<Int> {
        self.is_power_of_two().then(|| Int::of(self.bits, self.trailing_zeros()))
    }

    /// Zero-extends or truncates.
    pub fn zext(self, bits: u32) -> Int {
        Int::new(bits, self.value)
    }

    /// Sign-extends or truncates.
    pub fn sext(self, bits: u32) -> Int {
        Int::of(bits, self.signed())
    }

    /// The same number in fewer bits, if it fits.
    pub fn narrowed(self, bits: u32, signed: bool) -> Option<Int> {
        let narrow = self.zext(bits);
        (self == if signed { narrow.sext(self.bits) } else { narrow.zext(self.bits) })
            .then_some(narrow)
    }

    #[expect(clippy::should_implement_trait, reason = "it stands beside `lshr` and `ashr`")]
    pub fn shl(self, amount: impl Amount) -> Int {
        Int::new(self.bits, self.value.unbounded_shl(amount.amount()))
    }

    pub fn lshr(self, amount: impl Amount) -> Int {
        Int::new(self.bits, self.value.unbounded_shr(amount.amount()))
    }

    pub fn ashr(self, amount: impl Amount) -> Int {
        Int::of(self.bits, self.signed().unbounded_shr(amount.amount()))
    }

    /// Zero, in the same width.
    pub fn cleared(self) -> Int {
        Int::zero(self.bits)
    }

    pub fn abs(self) -> Int {
        if self.is_negative() { -self } else { self }
    }

    pub fn swap_bytes(self) -> Int {
        Int::new(self.bits, self.value.swap_bytes() >> (128 - self.bits))
    }

    pub fn reverse_bits(self) -> Int {
        Int::new(self.bits, self.value.reverse_bits() >> (128 - self.bits))
    }

    /// The quotient and the remainder, unless they are undefined.
    pub fn divide(self, by: Int, signed: bool) -> Option<(Int, Int)> {
        let quotient = match signed {
            true => self.checked_signed(by, i128::checked_div)?,
            false => Int::new(self.bits, self.value.checked_div(by.value)?),
        };
        Some((quotient, self - quotient * by))
    }

    /// The quotient, if nothing remains.
    pub fn divide_exactly(self, by: Int, signed: bool) -> Option<Int> {
        self.divide(by, signed).filter(|(_, rest)| *rest == 0).map(|(quotient, _)| quotient)
    }

    fn checked_signed(self, other: Int, operation: fn(i128, i128) -> Option<i128>) -> Option<Int> {
        let exact = operation(self.signed(), other.signed())?;
        Some(Int::of(self.bits, exact)).filter(|result| result.signed() == exact)
    }

    fn checked_unsigned(
        self,
        other: Int,
        operation: fn(u128, u128) -> Option<u128>,
    ) -> Option<Int> {
        let exact = operation(self.value, other.value)?;
        Some(Int::new(self.bits, exact)).filter(|result| result.value == exact)
    }

    /// The greatest or least number.
    pub fn extreme(bits: u32, signed: bool, greatest: bool) -> Int {
        let least = if signed { Int::signed_min(bits) } else { Int::zero(bits) };
        if greatest { !least } else { least }
    }

    #[inline]
    pub fn compare(self, predicate: Predicate, other: Int) -> bool {
        predicate.accepts(match predicate.is_signed() {
            true => self.signed().cmp(&other.signed()),
            false => self.value.cmp(&other.value),
        })
    }

    pub fn is_less(self, other: Int, signed: bool) -> bool {
        if signed { self.signed() < other.signed() } else { self.value < other.value }
    }

    pub(crate) fn lesser(self, other: Int, signed: bool) -> Int {
        if self.is_less(other, signed) { self } else { other }
    }

    pub fn greater(self, other: Int, signed: bool) -> Int {
        if self.is_less(other, signed) { other } else { self }
    }
}

macro_rules! checked {
    ($($checked:ident $saturating:ident |$a:ident, $b:ident, $signed:ident| $is_above:expr;)*) => {
        impl Int {$(
            pub fn $checked(self, other: Int, signed: bool) -> Option<Int> {
                match signed {
                    true => self.checked_signed(other, i128::$checked),
                    false => self.checked_unsigned(other, u128::$checked),
                }
            }

            pub fn $saturating(self, other: Int, $signed: bool) -> Int {
                let ($a, $b) = (self, other);
                self.$checked(other, $signed).unwrap_or_else(|| Int::extreme(self.bits, $signed, $is_above))
            }
        )*}
    };
}

checked! {
    checked_add saturating_add |_a, b, signed| !signed || !b.is_negative();
    checked_sub saturating_sub |_a, b, signed| signed && b.is_negative();
    checked_mul saturating_mul |a, b, signed| !signed || a.is_negative() == b.is_negative();
}

macro_rules! operators {
    ($($name:ident $method:ident $word:ident,)*) => {$(
        impl $name for Int {
            type Output = Int;

            #[inline]
            fn $method(self, other: Int) -> Int {
                Int::new(self.bits, self.value.$word(other.value))
            }
        }

        impl $name<i32> for Int {
            type Output = Int;

            #[inline]
            fn $method(self, other: i32) -> Int {
                self.$method(Int::of(self.bits, other))
            }
        }
    )*};
}

operators! {
    Add add wrapping_add,
    Sub sub wrapping_sub,
    Mul mul wrapping_mul,
    BitAnd bitand bitand,
    BitOr bitor bitor,
    BitXor bitxor bitxor,
}

impl Not for Int {
    type Output = Int;

    #[inline]
    fn not(self) -> Int {
        Int::new(self.bits, !self.value)
    }
}

impl Neg for Int {
    type Output = Int;

    #[inline]
    fn neg(self) -> Int {
        Int::new(self.bits, self.value.wrapping_neg())
    }
}

impl PartialEq<i32> for Int {
    #[inline]
    fn eq(&self, &other: &i32) -> bool {
        if other < 0 { self.signed() == other.into() } else { self.value == other as u128 }
    }
}
