//! Integers of any width that wrap. Up to 64 bits they are one word and never allocate.

use num_bigint::{BigInt, BigUint, Sign};
use smallvec::{SmallVec, smallvec};
use std::cmp::Ordering;

/// The operands of a binary operation must have the same width.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct ApInt {
    bits: u32,
    repr: Repr,
}

#[derive(Clone, PartialEq, Eq, Hash, Debug)]
enum Repr {
    Word(u64),
    Wide(Box<BigUint>),
}

use Repr::{Wide, Word};

fn wide_mask(bits: u32) -> BigUint {
    (BigUint::from(1u8) << bits) - 1u8
}

impl ApInt {
    /// Truncates or zero-extends `value`.
    #[inline]
    pub fn new(bits: u32, value: u64) -> ApInt {
        let repr = match bits {
            0 => Word(0),
            1..=64 => Word(value & (u64::MAX >> (64 - bits))),
            _ => Wide(Box::new(value.into())),
        };
        ApInt { bits, repr }
    }

    /// Truncates or sign-extends `value`.
    #[inline]
    pub fn from_signed(bits: u32, value: i64) -> ApInt {
        if bits <= 64 {
            ApInt::new(bits, value as u64)
        } else {
            ApInt::from_big(bits, value.into())
        }
    }

    /// Truncates or sign-extends `value`.
    pub fn from_big(bits: u32, value: BigInt) -> ApInt {
        let (sign, magnitude) = value.into_parts();
        let magnitude = ApInt::from_unsigned(bits, magnitude);
        if sign == Sign::Minus { magnitude.neg() } else { magnitude }
    }

    fn from_unsigned(bits: u32, mut value: BigUint) -> ApInt {
        if bits <= 64 {
            return ApInt::new(bits, value.iter_u64_digits().next().unwrap_or(0));
        }
        if value.bits() > bits.into() {
            value &= wide_mask(bits);
        }
        ApInt { bits, repr: Wide(Box::new(value)) }
    }

    pub fn from_u128(bits: u32, value: u128) -> ApInt {
        ApInt::from_unsigned(bits, value.into())
    }

    /// From 64-bit words, least significant first.
    pub(crate) fn from_words(bits: u32, words: &[u64]) -> ApInt {
        let halves = words.iter().flat_map(|&word| [word as u32, (word >> 32) as u32]);
        ApInt::from_unsigned(bits, BigUint::new(halves.collect()))
    }

    pub fn zero(bits: u32) -> ApInt {
        ApInt::new(bits, 0)
    }

    pub fn all_ones(bits: u32) -> ApInt {
        ApInt::zero(bits).not()
    }

    pub fn signed_min(bits: u32) -> ApInt {
        ApInt::new(bits, 1).shl(bits - 1)
    }

    pub fn signed_max(bits: u32) -> ApInt {
        ApInt::signed_min(bits).not()
    }

    #[inline]
    pub fn bits(&self) -> u32 {
        self.bits
    }

    /// The 64-bit words, least significant first. A wide value has none above its highest one.
    pub fn words(&self) -> SmallVec<[u64; 2]> {
        match &self.repr {
            Word(word) => smallvec![*word],
            Wide(value) => value.iter_u64_digits().collect(),
        }
    }

    pub fn to_unsigned(&self) -> BigUint {
        match &self.repr {
            Word(word) => (*word).into(),
            Wide(value) => (**value).clone(),
        }
    }

    pub fn to_signed(&self) -> BigInt {
        if self.is_negative() {
            -BigInt::from(self.neg().to_unsigned())
        } else {
            self.to_unsigned().into()
        }
    }

    /// The unsigned value, if it fits.
    #[inline]
    pub fn to_u64(&self) -> Option<u64> {
        match &self.repr {
            Word(word) => Some(*word),
            Wide(value) => u64::try_from(&**value).ok(),
        }
    }

    pub fn to_u128(&self) -> Option<u128> {
        u128::try_from(self.to_unsigned()).ok()
    }

    /// The signed value, if it fits.
    #[inline]
    pub fn to_i64(&self) -> Option<i64> {
        match self.repr {
            Word(word) => Some(sign_extend(word, self.bits)),
            Wide(_) => i64::try_from(self.to_signed()).ok(),
        }
    }

    #[inline]
    pub fn bit(&self, index: u32) -> bool {
        match &self.repr {
            Word(word) => word.checked_shr(index).is_some_and(|rest| rest & 1 == 1),
            Wide(value) => value.bit(index.into()),
        }
    }

    #[inline]
    pub fn is_zero(&self) -> bool {
        self.to_u64() == Some(0)
    }

    #[inline]
    pub fn is_all_ones(&self) -> bool {
        self.count_ones() == self.bits
    }

    #[inline]
    pub fn is_negative(&self) -> bool {
        self.bit(self.bits.wrapping_sub(1))
    }

    #[inline]
    pub fn count_ones(&self) -> u32 {
        match &self.repr {
            Word(word) => word.count_ones(),
            Wide(value) => value.count_ones() as u32,
        }
    }

    /// How many bits the unsigned value needs.
    #[inline]
    pub fn active_bits(&self) -> u32 {
        match &self.repr {
            Word(word) => 64 - word.leading_zeros(),
            Wide(value) => value.bits() as u32,
        }
    }

    #[inline]
    pub fn trailing_zeros(&self) -> u32 {
        match &self.repr {
            Word(word) => word.trailing_zeros().min(self.bits),
            Wide(value) => value.trailing_zeros().map_or(self.bits, |count| count as u32),
        }
    }

    /// Zero-extends or truncates.
    #[inline]
    pub fn zext(&self, bits: u32) -> ApInt {
        match &self.repr {
            Word(word) => ApInt::new(bits, *word),
            Wide(_) => ApInt::from_unsigned(bits, self.to_unsigned()),
        }
    }

    /// Sign-extends or truncates.
    #[inline]
    pub fn sext(&self, bits: u32) -> ApInt {
        match self.repr {
            Word(word) => ApInt::from_signed(bits, sign_extend(word, self.bits)),
            Wide(_) => ApInt::from_big(bits, self.to_signed()),
        }
    }

    #[inline]
    pub fn not(&self) -> ApInt {
        match &self.repr {
            Word(word) => ApInt::new(self.bits, !word),
            Wide(value) => ApInt::from_unsigned(self.bits, wide_mask(self.bits) ^ &**value),
        }
    }

    #[inline]
    pub fn neg(&self) -> ApInt {
        self.not().add(&ApInt::new(self.bits, 1))
    }

    #[inline]
    fn combine(
        &self,
        other: &ApInt,
        narrow: impl FnOnce(u64, u64) -> u64,
        wide: impl FnOnce(BigUint, BigUint) -> BigUint,
    ) -> ApInt {
        debug_assert_eq!(self.bits, other.bits);
        match (&self.repr, &other.repr) {
            (Word(a), Word(b)) => ApInt::new(self.bits, narrow(*a, *b)),
            _ => ApInt::from_unsigned(self.bits, wide(self.to_unsigned(), other.to_unsigned())),
        }
    }

    #[inline]
    pub fn add(&self, other: &ApInt) -> ApInt {
        self.combine(other, u64::wrapping_add, |a, b| a + b)
    }

    #[inline]
    pub fn sub(&self, other: &ApInt) -> ApInt {
        self.combine(other, u64::wrapping_sub, |a, b| a + wide_mask(self.bits) + 1u8 - b)
    }

    #[inline]
    pub fn mul(&self, other: &ApInt) -> ApInt {
        self.combine(other, u64::wrapping_mul, |a, b| a * b)
    }

    #[inline]
    pub fn and(&self, other: &ApInt) -> ApInt {
        self.combine(other, |a, b| a & b, |a, b| a & b)
    }

    #[inline]
    pub fn or(&self, other: &ApInt) -> ApInt {
        self.combine(other, |a, b| a | b, |a, b| a | b)
    }

    #[inline]
    pub fn xor(&self, other: &ApInt) -> ApInt {
        self.combine(other, |a, b| a ^ b, |a, b| a ^ b)
    }

    /// `None` for a division by zero, as for the other three.
    pub fn udiv(&self, other: &ApInt) -> Option<ApInt> {
        (!other.is_zero()).then(|| self.combine(other, |a, b| a / b, |a, b| a / b))
    }

    pub fn urem(&self, other: &ApInt) -> Option<ApInt> {
        (!other.is_zero()).then(|| self.combine(other, |a, b| a % b, |a, b| a % b))
    }

    pub fn sdiv(&self, other: &ApInt) -> Option<ApInt> {
        let quotient = self.abs().udiv(&other.abs())?;
        Some(if self.is_negative() == other.is_negative() { quotient } else { quotient.neg() })
    }

    pub fn srem(&self, other: &ApInt) -> Option<ApInt> {
        let remainder = self.abs().urem(&other.abs())?;
        Some(if self.is_negative() { remainder.neg() } else { remainder })
    }

    pub fn abs(&self) -> ApInt {
        if self.is_negative() { self.neg() } else { self.clone() }
    }

    /// A shift by the width or more shifts everything out.
    #[inline]
    pub fn shl(&self, amount: u32) -> ApInt {
        match &self.repr {
            Word(word) => ApInt::new(self.bits, word.unbounded_shl(amount)),
            Wide(value) => ApInt::from_unsigned(self.bits, &**value << amount.min(self.bits)),
        }
    }

    #[inline]
    pub fn lshr(&self, amount: u32) -> ApInt {
        match &self.repr {
            Word(word) => ApInt::new(self.bits, word.unbounded_shr(amount)),
            Wide(value) => ApInt::from_unsigned(self.bits, &**value >> amount),
        }
    }

    #[inline]
    pub fn ashr(&self, amount: u32) -> ApInt {
        if self.is_negative() { self.not().lshr(amount).not() } else { self.lshr(amount) }
    }

    #[inline]
    pub fn cmp_unsigned(&self, other: &ApInt) -> Ordering {
        match (&self.repr, &other.repr) {
            (Word(a), Word(b)) => a.cmp(b),
            _ => self.to_unsigned().cmp(&other.to_unsigned()),
        }
    }

    #[inline]
    pub fn cmp_signed(&self, other: &ApInt) -> Ordering {
        other.is_negative().cmp(&self.is_negative()).then_with(|| self.cmp_unsigned(other))
    }
}

/// The signed value of the low `bits` bits of a word.
#[inline]
pub(crate) fn sign_extend(word: u64, bits: u32) -> i64 {
    let unused = 64 - bits.max(1);
    (word << unused) as i64 >> unused
}
