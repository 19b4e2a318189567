//! The bits of an integer that are known, and what operations do to them.

use crate::{Int, Range};
use litkit_ir::{Flags, Opcode};

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Known {
    pub zero: Int,
    pub one: Int,
}

impl From<Int> for Known {
    fn from(value: Int) -> Known {
        Known { zero: !value, one: value }
    }
}

impl Known {
    pub fn nothing(bits: u32) -> Known {
        Known { zero: Int::zero(bits), one: Int::zero(bits) }
    }

    pub fn zeros(zero: Int) -> Known {
        Known { zero, one: Int::zero(zero.bits()) }
    }

    pub fn bits(self) -> u32 {
        self.zero.bits()
    }

    pub fn mask(self) -> Int {
        self.zero | self.one
    }

    /// Only poison, or code that cannot run, has a bit that is both.
    pub(crate) fn has_conflict(self) -> bool {
        self.zero & self.one != 0
    }

    pub fn constant(self) -> Option<Int> {
        (self.zero == !self.one).then_some(self.one)
    }

    pub fn is_negative(self) -> bool {
        self.one.is_negative()
    }

    pub fn is_non_negative(self) -> bool {
        self.zero.is_negative()
    }

    pub fn leading_zeros(self) -> u32 {
        self.zero.leading_ones()
    }

    pub fn trailing_zeros(self) -> u32 {
        self.zero.trailing_ones()
    }

    pub fn sign_bits(self) -> u32 {
        self.leading_zeros().max(self.one.leading_ones()).max(1)
    }

    /// What holds for a value that is either.
    pub fn either(self, other: Known) -> Known {
        Known { zero: self.zero & other.zero, one: self.one & other.one }
    }

    /// What holds for a value that is both.
    pub fn both(self, other: Known) -> Known {
        Known { zero: self.zero | other.zero, one: self.one | other.one }
    }

    pub fn inverted(self) -> Known {
        Known { zero: self.one, one: self.zero }
    }

    /// For an operation that only moves or copies bits.
    pub fn map(self, operation: impl Fn(Int) -> Int) -> Known {
        Known { zero: operation(self.zero), one: operation(self.one) }
    }

    /// Zero-extends or truncates.
    pub fn zext(self, bits: u32) -> Known {
        Known { zero: !(!self.zero).zext(bits), one: self.one.zext(bits) }
    }

    /// Sign-extends or truncates.
    pub fn sext(self, bits: u32) -> Known {
        self.map(|mask| mask.sext(bits))
    }

    pub fn with_sign(self, negative: bool) -> Known {
        let sign = Known::zeros(Int::signed_min(self.bits()));
        Some(self.both(if negative { sign.inverted() } else { sign }))
            .filter(|it| !it.has_conflict())
            .unwrap_or(self)
    }

    pub fn range(self, signed: bool) -> Range {
        if self.has_conflict() {
            return Range::full(self.bits());
        }
        let open_sign =
            if signed { Int::signed_min(self.bits()) & !self.mask() } else { self.zero.cleared() };
        Range::new(self.one | open_sign, !self.zero & !open_sign)
    }

    fn add_with_carry(self, other: Known, carry: i32) -> Known {
        let (greatest, least) = (!self.zero + !other.zero + carry, self.one + other.one + carry);
        let carries = !(greatest ^ self.zero ^ other.zero) | (least ^ self.one ^ other.one);
        let known = self.mask() & other.mask() & carries;
        Known { zero: !greatest & known, one: least & known }
    }

    fn multiply(self, other: Known) -> Known {
        let bits = self.bits();
        let high = (!self.zero).checked_mul(!other.zero, false).map_or(0, Int::leading_zeros);
        let spare = |it: Known| it.mask().trailing_ones() - it.trailing_zeros();
        let zeros = self.trailing_zeros() + other.trailing_zeros();
        let (low, product) =
            (Int::low(bits, zeros + spare(self).min(spare(other))), self.one * other.one);
        Known { zero: !product & low | Int::high(bits, high), one: product & low }
    }

    fn shift_by(self, opcode: Opcode, amount: u32) -> Known {
        match opcode {
            Opcode::Shl => Known { zero: !(!self.zero).shl(amount), one: self.one.shl(amount) },
            Opcode::LShr => Known { zero: !(!self.zero).lshr(amount), one: self.one.lshr(amount) },
            _ => self.map(|mask| mask.ashr(amount)),
        }
    }

    fn shift(self, opcode: Opcode, amount: Known) -> Known {
        let bits = self.bits();
        let (least, most) = (amount.one.amount(), (!amount.zero).amount().min(bits - 1));
        if least >= most || self.mask() == 0 && opcode != Opcode::AShr {
            return self.shift_by(opcode, least.min(bits - 1));
        }
        let is_possible = |&by: &u32| {
            amount.one.is_subset_of(Int::of(bits, by)) && Int::of(bits, by) & amount.zero == 0
        };
        let mut result = self.shift_by(opcode, least);
        for by in (least + 1..=most).filter(is_possible) {
            if result.mask() == 0 {
                break;
            }
            result = result.either(self.shift_by(opcode, by));
        }
        result
    }

    pub fn binary(self, opcode: Opcode, flags: Flags, other: Known) -> Known {
        let (a, b, bits) = (self, other, self.bits());
        // Without signed overflow, operands of one sign give a result of that sign.
        let signed = |known: Known, second: Known| match (a.zero & second.zero | a.one & second.one)
            .is_negative()
        {
            true if flags.contains(Flags::NSW) => {
                known.with_sign(a.is_negative() && opcode != Opcode::Mul)
            }
            _ => known,
        };
        let below = |zeros: u32| Known::zeros(Int::high(bits, zeros));
        match opcode {
            Opcode::And => Known { zero: a.zero | b.zero, one: a.one & b.one },
            Opcode::Or => Known { zero: a.zero & b.zero, one: a.one | b.one },
            Opcode::Xor => Known {
                zero: a.zero & b.zero | a.one & b.one,
                one: a.zero & b.one | a.one & b.zero,
            },
            Opcode::Add => signed(a.add_with_carry(b, 0), b),
            Opcode::Sub if flags.contains(Flags::NUW) => {
                a.add_with_carry(b.inverted(), 1).both(below(a.leading_zeros()))
            }
            Opcode::Sub => signed(a.add_with_carry(b.inverted(), 1), b.inverted()),
            Opcode::Mul => signed(a.multiply(b), b),
            Opcode::Shl if flags.contains(Flags::NSW) && a.mask().is_negative() => {
                a.shift(opcode, b).with_sign(a.is_negative())
            }
            Opcode::Shl | Opcode::LShr | Opcode::AShr => a.shift(opcode, b),
            Opcode::SDiv if !a.is_non_negative() || !b.is_non_negative() => Known::nothing(bits),
            Opcode::UDiv | Opcode::SDiv => below(
                (!a.zero)
                    .divide(b.one, false)
                    .map_or(a.leading_zeros(), |(most, _)| most.leading_zeros()),
            ),
            Opcode::URem | Opcode::SRem => {
                let low = a.map(|mask| mask & Int::low(bits, b.trailing_zeros().min(bits - 1)));
                let high = match opcode {
                    Opcode::URem => a.leading_zeros().max((!b.zero - 1).leading_zeros()),
                    _ if a.is_non_negative() && b.is_non_negative() => {
                        a.leading_zeros().max((!b.zero - 1).leading_zeros())
                    }
                    _ => a.leading_zeros(),
                };
                low.both(Known::zeros(Int::high(bits, high) & !low.one))
            }
            _ => Known::nothing(bits),
        }
    }
}
