//! Where an operand is in an instruction's word, and which values it can have.

use crate::immediate::{is_arithmetic, logical_value, mask, signed};
use crate::{Operand, OperandKind, Part, Reg, Size};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Field {
    Reg {
        at: u8,
        view: View,
        reads: bool,
        writes: bool,
    },
    /// So many bits at a place.
    Unsigned {
        at: u8,
        bits: u8,
        style: Style,
    },
    /// A distance from the instruction.
    Target {
        at: u8,
        bits: u8,
    },
    /// The distance of `adr`, or with 12 that of `adrp`.
    Split {
        scale: u8,
    },
    Arithmetic,
    Logical,
    /// Less than the width of the register.
    BitNumber {
        at: u8,
    },
    /// Of `tbz`.
    TestedBit,
    /// A multiple of 16, for `movz`.
    HalfShift,
    Shift {
        rotates: bool,
    },
    Extend,
    /// The same for the index in an address.
    IndexExtend,
    ScaledOffset,
    UnscaledOffset,
    PairOffset,
    /// Acquire is 1 and release 2.
    Ordering {
        acquire: u8,
        release: u8,
    },
    Lane,
    SourceLane,
    /// Of `ext`.
    ByteIndex,
    LeftShift,
    RightShift,
    /// The 8 bits of `movi`.
    VectorByte(Style),
    /// A multiple of 8, for `movi`.
    ByteShift,
    /// Of a pseudo-instruction.
    Any,
}

/// How a number is written.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Style {
    Decimal,
    Hexadecimal,
    Cond,
    Float,
    ByteMask,
    Barrier,
    Prefetch,
    SystemRegister,
}

/// Which register file an operand is in, and how it is written.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum View {
    /// `w` or `x`, by the size.
    General,
    /// The same, with the stack pointer in the place of the zero register.
    GeneralOrSp,
    W,
    X,
    Base,
    /// `w` or `x`, by the extension that follows.
    Extended,
    /// An even register and the next.
    EvenPair,
    Scalar,
    WideScalar,
    Fixed(Size),
    Vector,
    WideVector,
    /// With lanes twice as wide and half as many.
    Pairwise,
    /// A vector of one lane: `v0.1d`.
    Sole(Size),
    /// `v0.s`
    Element,
    /// So many registers in a row.
    List(u8),
    Table,
}

impl View {
    pub(crate) fn is_vector(self) -> bool {
        use View::*;
        !matches!(self, General | GeneralOrSp | W | X | Base | Extended | EvenPair)
    }

    fn register_31(self) -> Reg {
        if matches!(self, View::GeneralOrSp | View::Base) { Reg::SP } else { Reg::ZR }
    }

    pub(crate) fn admits(self, reg: Reg) -> bool {
        match self {
            _ if self.is_vector() => reg.is_vector(),
            View::EvenPair => reg < Reg::LR && reg.number().is_multiple_of(2),
            _ => reg < Reg::SP || reg == self.register_31(),
        }
    }
}

fn unsigned(value: i32, bits: u32) -> Option<u32> {
    (value as u32 >> bits == 0).then_some(value as u32)
}

/// `value`, which must be a multiple of `1 << scale`, as a signed number of those units.
fn scaled(value: impl Into<i64>, scale: u32, bits: u32) -> Option<u32> {
    let value = value.into();
    let units = (value >> scale) as u64 & mask(bits);
    (signed(units, bits) << scale == value).then_some(units as u32)
}

impl Field {
    /// An address is left for a relocation to fill in.
    #[inline]
    pub(crate) fn encode(self, operand: Operand, size: Size) -> Option<u32> {
        use Field::*;
        match (self, operand.kind()) {
            (Reg { at, view, .. }, OperandKind::Reg(reg)) => {
                view.admits(reg).then(|| reg.number() << at)
            }
            (_, OperandKind::Number(value)) => self.encode_number(value, size),
            (Arithmetic, OperandKind::Address(_, part)) => {
                Some(u32::from(part == Part::ThreadHigh) << 22)
            }
            (Target { .. } | Split { .. } | ScaledOffset, OperandKind::Address(..)) => Some(0),
            (Target { .. } | Split { .. }, OperandKind::Label(_)) => Some(0),
            _ => None,
        }
    }

    #[inline]
    fn encode_number(self, value: i32, size: Size) -> Option<u32> {
        use Field::*;
        let (log2, bits, plain) = (size.log2(), size.bits(), value as u32);
        let only = |holds: bool, encoded: u32| holds.then_some(encoded);
        match self {
            Reg { .. } | Any => None,
            Unsigned { at, bits, .. } => Some(unsigned(value, bits.into())? << at),
            Target { .. } | Split { .. } => self.encode_distance(value.into()),
            Arithmetic if plain < 0x1000 => Some(plain << 10),
            Arithmetic => only(is_arithmetic(plain.into()), 1 << 22 | plain >> 2),
            Logical => logical_value(unsigned(value, 13)?, size).map(|_| plain << 10),
            BitNumber { at } => only(plain < bits, plain << at),
            TestedBit => only(plain < bits, (plain >> 5) << 31 | (plain & 31) << 19),
            HalfShift => only(plain < bits && plain.is_multiple_of(16), plain << 17),
            Shift { rotates } => only(
                plain >> 6 < 3 + u32::from(rotates) && plain & 63 < bits,
                (plain >> 6) << 22 | (plain & 63) << 10,
            ),
            Extend => only(plain < 64 && plain & 7 <= 4, plain << 10),
            IndexExtend => only(
                plain < 64 && plain & 16 != 0 && [0, log2].contains(&(plain & 7)),
                (plain >> 3) << 13 | u32::from(plain & 7 != 0) << 12,
            ),
            ScaledOffset => {
                only(plain.is_multiple_of(size.bytes()), unsigned(value >> log2, 12)? << 10)
            }
            UnscaledOffset => Some(scaled(value, 0, 9)? << 12),
            PairOffset => Some(scaled(value, log2, 7)? << 15),
            Ordering { acquire, release } => {
                only(plain < 4, (plain & 1) << acquire | (plain >> 1) << release)
            }
            Lane => Some((unsigned(value, 4 - log2)? << 1 | 1) << (16 + log2)),
            SourceLane => Some(unsigned(value, 4 - log2)? << (11 + log2)),
            ByteIndex => only(plain < size.lanes(), plain << 11),
            LeftShift => only(plain < bits, bits.wrapping_add(plain) << 16),
            RightShift => only((1..=bits).contains(&plain), (2 * bits).wrapping_sub(plain) << 16),
            VectorByte(_) => only(plain < 256, (plain >> 5) << 16 | (plain & 31) << 5),
            ByteShift => only(
                plain < bits && plain.is_multiple_of(8),
                plain << 10 | u32::from(bits == 16) << 15,
            ),
        }
    }

    /// A distance can be greater than an operand holds.
    #[inline]
    pub(crate) fn encode_distance(self, distance: i64) -> Option<u32> {
        match self {
            Field::Target { at, bits } => Some(scaled(distance, 2, bits.into())? << at),
            Field::Split { scale } => scaled(distance, scale.into(), 21)
                .map(|units| (units & 3) << 29 | (units >> 2) << 5),
            _ => None,
        }
    }

    #[inline]
    pub(crate) fn decode_distance(self, word: u32) -> Option<i64> {
        let take = |at: u8, bits: u32| u64::from(word >> at) & mask(bits);
        match self {
            Field::Target { at, bits } => Some(signed(take(at, bits.into()), bits.into()) * 4),
            Field::Split { scale } => Some(signed(take(5, 19) << 2 | take(29, 2), 21) << scale),
            _ => None,
        }
    }

    /// Right only if encoding it gives the same bits.
    pub(crate) fn decode(self, word: u32, size: Size) -> Option<Operand> {
        use Field::*;
        let take = |at: u8, bits: u8| i64::from(word >> at & mask(bits.into()) as u32);
        let take_signed = |at: u8, bits: u8| signed(take(at, bits) as u64, bits.into());
        let (log2, bits) = (size.log2(), i64::from(size.bits()));
        let number = match self {
            Reg { at, view, .. } => {
                return Some(Operand::from(match take(at, 5) as u32 {
                    number if view.is_vector() => crate::Reg::v(number),
                    31 => view.register_31(),
                    number => crate::Reg::x(number),
                }));
            }
            Any => return None,
            Unsigned { at, bits, .. } => take(at, bits),
            Target { .. } | Split { .. } => self.decode_distance(word)?,
            Arithmetic => take(10, 12) << (12 * take(22, 1)),
            Logical => take(10, 13),
            BitNumber { at } => take(at, 6),
            TestedBit => take(31, 1) << 5 | take(19, 5),
            HalfShift => take(21, 2) * 16,
            Shift { .. } => take(22, 2) << 6 | take(10, 6),
            Extend => take(10, 6),
            IndexExtend => take(13, 3) << 3 | (take(12, 1) * i64::from(log2)),
            ScaledOffset => take(10, 12) << log2,
            UnscaledOffset => take_signed(12, 9),
            PairOffset => take_signed(15, 7) << log2,
            Ordering { acquire, release } => take(acquire, 1) | take(release, 1) << 1,
            Lane => take(17, 4) >> log2,
            SourceLane => take(11, 4) >> log2,
            ByteIndex => take(11, 4),
            LeftShift => take(16, 7) - bits,
            RightShift => 2 * bits - take(16, 7),
            VectorByte(_) => take(16, 3) << 5 | take(5, 5),
            ByteShift => take(13, 2) * 8,
        };
        Operand::holds(number).then(|| number.into())
    }
}
