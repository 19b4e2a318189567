//! Division. By a constant it is a multiplication, after Granlund and Montgomery.

use super::{Selector, word};
use litkit_aarch64::immediate::mask;
use litkit_aarch64::{Cond, Op, Reg, Shift, Size};
use litkit_ir::{self as ir, Flags, Opcode};

/// The quotient is the upper half of the product with `factor`, shifted to the right.
pub(crate) struct Magic {
    pub factor: u64,
    pub shift: u32,
    /// The factor lacks its top bit, so the dividend must be added to that half.
    pub is_short: bool,
}

impl Magic {
    /// For a divisor above 1, and below 2^63.
    pub(crate) fn new(divisor: u64, bits: u32, signed: bool) -> Magic {
        let (divisor, magnitude) = (u128::from(divisor), bits - u32::from(signed));
        let factor = |shift: u32| (1u128 << (bits + shift)) / divisor + 1;
        // Rounding the factor up must add less than one part in the divisor to any quotient.
        let is_exact = |shift: u32| {
            factor(shift) * divisor - (1 << (bits + shift)) <= 1 << (bits + shift - magnitude)
        };
        let shift = (0..bits).find(|&shift| is_exact(shift)).unwrap_or(bits);
        Magic {
            factor: factor(shift) as u64 & mask(bits),
            shift,
            is_short: factor(shift) >> magnitude != 0,
        }
    }
}

impl Selector<'_> {
    pub(super) fn divide(&mut self, inst: ir::Inst) -> Reg {
        let (op, left, right) = (self.f.op(inst), self.f.operand(inst, 0), self.f.operand(inst, 1));
        let (bits, signed) = (self.bits(left), matches!(op.opcode, Opcode::SDiv | Opcode::SRem));
        let (size, wants_remainder) =
            (word(bits), matches!(op.opcode, Opcode::URem | Opcode::SRem));
        let dividend = self.extended(left, signed);
        let known = self
            .number(right)
            .map(|number| if signed { number } else { (number as u64 & mask(bits)) as i64 });
        let known = known
            .filter(|&number| number > 1 && self.out.traits.optimizes)
            .map(|number| number as u64);
        let quotient = match known {
            Some(divisor) if divisor.is_power_of_two() && !signed && wants_remainder => {
                return self.and_number(dividend, divisor - 1, size);
            }
            Some(divisor) if divisor.is_power_of_two() => {
                let rounded = if signed && !op.flags.contains(Flags::EXACT) {
                    self.rounded_to_zero(dividend, divisor, size)
                } else {
                    dividend
                };
                let quotient = self.shift_by(
                    if signed { Shift::Asr } else { Shift::Lsr },
                    rounded,
                    divisor.ilog2(),
                    size,
                );
                if wants_remainder {
                    return self.make(
                        Op::Sub,
                        size,
                        (dividend, quotient, Shift::Lsl.by(divisor.ilog2())),
                    );
                }
                quotient
            }
            Some(divisor) if op.flags.contains(Flags::EXACT) => {
                self.exact_quotient(dividend, divisor, signed, size)
            }
            Some(divisor) if !self.out.traits.wants_small_code => {
                self.quotient(dividend, divisor, signed, size)
            }
            _ => {
                let divisor = self.extended(right, signed);
                self.make(if signed { Op::Sdiv } else { Op::Udiv }, size, (dividend, divisor))
            }
        };
        if !wants_remainder {
            return quotient;
        }
        let divisor = self.reg(right);
        self.make(Op::Msub, size, (quotient, divisor, dividend))
    }

    /// What a shift rounds down to the quotient by a power of two.
    fn rounded_to_zero(&mut self, dividend: Reg, divisor: u64, size: Size) -> Reg {
        if divisor == 2 {
            return self.make(Op::Add, size, (dividend, dividend, Shift::Lsr.by(size.bits() - 1)));
        }
        let raised = self.add_number(dividend, divisor as i64 - 1, size);
        self.put(Op::SubsImm, size, (Reg::ZR, dividend, 0));
        self.make(Op::Csel, size, (raised, dividend, Cond::Lt))
    }

    /// An odd number has an inverse modulo 2^64, and each of Newton's steps doubles its right bits.
    fn exact_quotient(&mut self, dividend: Reg, divisor: u64, signed: bool, size: Size) -> Reg {
        let odd = divisor >> divisor.trailing_zeros();
        let inverse = (0..5)
            .fold(odd, |guess, _| guess.wrapping_mul(2u64.wrapping_sub(odd.wrapping_mul(guess))));
        let shifted = self.shift_by(
            if signed { Shift::Asr } else { Shift::Lsr },
            dividend,
            divisor.trailing_zeros(),
            size,
        );
        let factor = self.int(inverse & mask(size.bits()));
        self.make(Op::Madd, size, (shifted, factor, Reg::ZR))
    }

    fn quotient(&mut self, dividend: Reg, divisor: u64, signed: bool, size: Size) -> Reg {
        let Magic { factor, shift, is_short } = Magic::new(divisor, size.bits(), signed);
        let (factor, right) = (self.int(factor), if signed { Shift::Asr } else { Shift::Lsr });
        let (product, half) = match size {
            Size::X => {
                (self.make(if signed { Op::Smulh } else { Op::Umulh }, size, (dividend, factor)), 0)
            }
            _ => (
                self.make(
                    if signed { Op::Smaddl } else { Op::Umaddl },
                    Size::X,
                    (dividend, factor, Reg::ZR),
                ),
                32,
            ),
        };
        let high = self.shift_by(right, product, half + if is_short { 0 } else { shift }, Size::X);
        let rounded_down = match (is_short, signed) {
            (false, _) => high,
            (true, true) => {
                let whole = self.make(Op::Add, size, (high, dividend));
                self.shift_by(right, whole, shift, size)
            }
            (true, false) => {
                let difference = self.make(Op::Sub, size, (dividend, high));
                let halved = self.make(Op::Add, size, (high, difference, Shift::Lsr.by(1)));
                self.shift_by(right, halved, shift - 1, size)
            }
        };
        if signed {
            self.make(Op::Add, size, (rounded_down, dividend, Shift::Lsr.by(size.bits() - 1)))
        } else {
            rounded_down
        }
    }
}
