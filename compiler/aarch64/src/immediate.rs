//! Which numbers fit into an instruction, and how.

use crate::{Inst, Op, Reg, Size};
use smallvec::{SmallVec, smallvec};

/// The lowest `bits` bits.
#[inline]
pub const fn mask(bits: u32) -> u64 {
    if bits >= 64 { u64::MAX } else { (1 << bits) - 1 }
}

/// The lowest `bits` bits as a signed number.
#[inline]
pub const fn signed(value: u64, bits: u32) -> i64 {
    (value << (64 - bits)) as i64 >> (64 - bits)
}

/// Whether `add` takes it: 12 bits, perhaps shifted by 12.
#[inline]
pub fn is_arithmetic(value: u64) -> bool {
    value & !0xfff == 0 || value & !0xff_f000 == 0
}

/// The lowest `bits` bits, again and again.
pub fn repeated(value: u64, bits: u32) -> u64 {
    (value & mask(bits)).wrapping_mul(u64::MAX / mask(bits))
}

/// The operand of `and`, `orr` and `eor` for a run of ones that is rotated and repeated.
pub fn logical(value: u64, size: Size) -> Option<u32> {
    let value = repeated(value, size.bits());
    if value == 0 || value == u64::MAX {
        return None;
    }
    // Rotate the start of a run to bit 0. The period then follows from the two ends.
    let rotation = (value & !value.rotate_left(1)).trailing_zeros();
    let normal = value.rotate_right(rotation);
    let ones = normal.trailing_ones();
    let period = ones + normal.leading_zeros();
    (value.rotate_right(period) == value).then(|| {
        let length = (period.wrapping_neg() << 1 | (ones - 1)) & 0x3f;
        (period / 64) << 12 | (rotation.wrapping_neg() % period) << 6 | length
    })
}

/// What such an operand stands for.
pub fn logical_value(operand: u32, size: Size) -> Option<u64> {
    let period = 1 << (operand >> 6 & 0x40 | !operand & 0x3f).checked_ilog2()?;
    let (ones, rotation) = (operand % period + 1, (operand >> 6) % period);
    let value = repeated(mask(ones), period).rotate_right(rotation);
    (ones < period && period <= size.bits()).then_some(value & mask(size.bits()))
}

/// The operand of `fmov` for the number with these bits.
pub fn float(bits: u64, size: Size) -> Option<u32> {
    let fraction = fraction_bits(size);
    let operand = (bits >> (size.bits() - 1)) << 7 | bits >> (fraction - 4) & 0x7f;
    (float_bits(operand as u32, size) == bits).then_some(operand as u32)
}

pub(crate) fn float_bits(operand: u32, size: Size) -> u64 {
    let (operand, fraction) = (u64::from(operand), fraction_bits(size));
    let upper_exponent = size.bits() - fraction - 3;
    let upper = (1 << (upper_exponent - 1)) - (operand >> 6 & 1);
    (operand >> 7) << (size.bits() - 1)
        | upper << (fraction + 2)
        | (operand & 0x3f) << (fraction - 4)
}

fn fraction_bits(size: Size) -> u32 {
    match size.lane() {
        Size::H => 10,
        Size::S => 23,
        _ => 52,
    }
}

/// The operand of `movi` for a value whose bytes are each all ones or all zeros.
pub fn byte_mask(value: u64) -> Option<u32> {
    let operand = (0..8).fold(0, |bits, byte| bits | (value >> (8 * byte) & 1) << byte) as u32;
    (byte_mask_value(operand) == value).then_some(operand)
}

pub(crate) fn byte_mask_value(operand: u32) -> u64 {
    u64::from_le_bytes(std::array::from_fn(|byte| 0u8.wrapping_sub((operand >> byte & 1) as u8)))
}

/// The fewest instructions that put `value` in all 64 bits of `to`.
pub fn load(to: Reg, value: u64) -> SmallVec<[Inst; 4]> {
    let size = if value >> 32 == 0 { Size::W } else { Size::X };
    let half = |of: u64, at: u32| of >> at & 0xffff;
    let differing = move |base: u64| {
        (0..size.bits()).step_by(16).filter(move |&at| half(base, at) != half(value, at))
    };
    let inverts = differing(u64::MAX).count() < differing(0).count();
    let mut missing = differing(if inverts { u64::MAX } else { 0 });
    let count = missing.clone().count();
    let insert = |at| Inst::new(Op::Movk, size, (to, half(value, at), at));
    // A bit pattern may be the value, or be right in all but one place.
    for base in
        [value, repeated(value, 32), repeated(value >> 32, 32)].into_iter().filter(|_| count > 1)
    {
        if let Some(pattern) = logical(base, size).filter(|_| 1 + differing(base).count() < count) {
            let first = Inst::new(Op::OrrImm, size, (to, Reg::ZR, pattern));
            return [first].into_iter().chain(differing(base).map(insert)).collect();
        }
    }
    let at = missing.next().unwrap_or(0);
    let mut insts = smallvec![match inverts {
        true => Inst::new(Op::Movn, size, (to, half(!value, at), at)),
        false => Inst::new(Op::Movz, size, (to, half(value, at), at)),
    }];
    insts.extend(missing.map(insert));
    insts
}
