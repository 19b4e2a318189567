//! Floating-point constants of the IEEE formats and x87's, computed in software so that no result
//! depends on the host.

use crate::Int;
use litkit_ir::{FpClass, Opcode, Type};
use rustc_apfloat::ieee::{BFloat, Double, Half, Quad, Single, X87DoubleExtended};
use rustc_apfloat::{Float as Soft, FloatConvert, Round, Status};
use std::cmp::Ordering;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Float {
    pub ty: Type,
    pub bits: u128,
}

/// Evaluates an expression in which `F` is the software type for an IR type.
macro_rules! in_format {
    ($ty:expr, $body:expr) => {
        in_format!($ty, $body, HALF Half, BFLOAT BFloat, FLOAT Single, DOUBLE Double, X86_FP80 X87DoubleExtended)
    };
    ($ty:expr, $body:expr, $($name:ident $format:ident),*) => {
        match $ty {
            $(Type::$name => {
                type F = $format;
                $body
            })*
            _ => {
                type F = Quad;
                $body
            }
        }
    };
}

impl Float {
    pub fn supports(ty: Type) -> bool {
        ty.is_float() && ty != Type::PPC_FP128
    }

    /// The nearest value of a type.
    pub fn of(ty: Type, value: f64) -> Float {
        Float { ty: Type::DOUBLE, bits: value.to_bits().into() }.convert(ty).0
    }

    /// How many bits of a number a type holds.
    pub fn precision(ty: Type) -> u32 {
        in_format!(ty, F::PRECISION as u32)
    }

    pub fn max_exponent(ty: Type) -> u32 {
        in_format!(ty, F::MAX_EXP as u32)
    }

    pub fn to_f64(self) -> f64 {
        f64::from_bits(self.convert(Type::DOUBLE).0.bits as u64)
    }

    fn with(self, bits: u128) -> Float {
        Float { bits, ..self }
    }

    /// The nearest value of a type, and whether it is the same.
    pub fn convert(self, ty: Type) -> (Float, bool) {
        if ty == self.ty {
            return (self, true);
        }
        let mut is_inexact = false;
        let wide: Quad =
            in_format!(self.ty, F::from_bits(self.bits).convert(&mut is_inexact).value);
        let bits =
            in_format!(ty, FloatConvert::<F>::convert(wide, &mut is_inexact).value.to_bits());
        (Float { ty, bits }, !is_inexact && self.class() != FpClass::SNAN)
    }

    pub fn from_int(ty: Type, value: Int, signed: bool) -> Float {
        let bits = in_format!(ty, {
            if signed { F::from_i128(value.signed()) } else { F::from_u128(value.unsigned()) }
                .value
                .to_bits()
        });
        Float { ty, bits }
    }

    /// Rounds towards zero. Also says whether it fits; if not, it saturates.
    pub fn to_int(self, bits: u32, signed: bool) -> (Int, bool) {
        let (wide, width) = (Quad::from_bits(self.convert(Type::FP128).0.bits), bits as usize);
        let result = if signed {
            wide.to_i128(width).map(|value| value as u128)
        } else {
            wide.to_u128(width)
        };
        (Int::new(bits, result.value), !result.status.contains(Status::INVALID_OP))
    }

    fn sign(self) -> u128 {
        1 << (self.ty.float_bits().unwrap_or(128) - 1)
    }

    pub fn is_negative(self) -> bool {
        self.bits & self.sign() != 0
    }

    pub fn with_sign(self, negative: bool) -> Float {
        self.with(self.bits & !self.sign() | if negative { self.sign() } else { 0 })
    }

    pub fn negated(self) -> Float {
        self.with(self.bits ^ self.sign())
    }

    pub fn class(self) -> FpClass {
        use FpClass as C;
        let (negative, positive) = in_format!(
            self.ty,
            match F::from_bits(self.bits) {
                value if value.is_signaling() => (C::SNAN, C::SNAN),
                value if value.is_nan() => (C::QNAN, C::QNAN),
                value if value.is_infinite() => (C::NEG_INF, C::POS_INF),
                value if value.is_zero() => (C::NEG_ZERO, C::POS_ZERO),
                value if value.is_denormal() => (C::NEG_SUBNORMAL, C::POS_SUBNORMAL),
                _ => (C::NEG_NORMAL, C::POS_NORMAL),
            }
        );
        if self.is_negative() { negative } else { positive }
    }

    pub fn is_nan(self) -> bool {
        self.class().intersects(FpClass::SNAN | FpClass::QNAN)
    }

    pub fn is_zero(self) -> bool {
        self.bits & !self.sign() == 0
    }

    pub fn is_infinite(self) -> bool {
        self.with_sign(false).class() == FpClass::POS_INF
    }

    pub fn is_normal(self) -> bool {
        self.with_sign(false).class() == FpClass::POS_NORMAL
    }

    pub fn is_subnormal(self) -> bool {
        self.with_sign(false).class() == FpClass::POS_SUBNORMAL
    }

    /// A NaN without its signal; any other value as it is.
    pub(crate) fn quieted(self) -> Float {
        if self.is_nan() {
            self.with(self.bits | 1 << (Float::precision(self.ty) - 2))
        } else {
            self
        }
    }

    pub fn order(self, other: Float) -> Option<Ordering> {
        in_format!(self.ty, F::from_bits(self.bits).partial_cmp(&F::from_bits(other.bits)))
    }

    pub fn binary(self, opcode: Opcode, other: Float) -> Float {
        self.with(in_format!(self.ty, {
            let (a, b) = (F::from_bits(self.bits), F::from_bits(other.bits));
            let result = match opcode {
                Opcode::FAdd => a + b,
                Opcode::FSub => a - b,
                Opcode::FMul => a * b,
                Opcode::FDiv => a / b,
                _ => a.c_fmod(b),
            };
            result.value.to_bits()
        }))
    }

    /// The remainder of a division that rounds to the nearest.
    pub(crate) fn remainder(self, other: Float) -> Float {
        self.with(in_format!(
            self.ty,
            F::from_bits(self.bits).ieee_rem(F::from_bits(other.bits)).value.to_bits()
        ))
    }

    pub(crate) fn mul_add(self, factor: Float, addend: Float) -> Float {
        self.with(in_format!(self.ty, {
            F::from_bits(self.bits)
                .mul_add(F::from_bits(factor.bits), F::from_bits(addend.bits))
                .value
                .to_bits()
        }))
    }

    pub(crate) fn round(self, mode: Round) -> Float {
        self.with(in_format!(
            self.ty,
            F::from_bits(self.bits).round_to_integral(mode).value.to_bits()
        ))
    }

    pub(crate) fn scale(self, exponent: i32) -> Float {
        self.with(in_format!(self.ty, F::from_bits(self.bits).scalbn(exponent).to_bits()))
    }

    /// The fraction and the exponent, as C's `frexp` gives them.
    pub(crate) fn split(self) -> (Float, i32) {
        let mut exponent = 0;
        let fraction =
            self.with(in_format!(self.ty, F::from_bits(self.bits).frexp(&mut exponent).to_bits()));
        (fraction, if self.is_nan() || self.is_infinite() { 0 } else { exponent })
    }

    /// `1 / self`, if that is exact and normal.
    pub fn exact_inverse(self) -> Option<Float> {
        let inverse = Float::of(self.ty, 1.0).binary(Opcode::FDiv, self);
        let is_power = self.split().0.with_sign(false) == Float::of(self.ty, 0.5);
        (is_power && self.is_normal() && inverse.is_normal()).then_some(inverse)
    }
}
