//! What operations do to ranges. A result leaves out what would be poison.

use super::Range;
use crate::Int;
use litkit_ir::{Flags, Intrinsic, Opcode, Predicate};

impl Range {
    /// Zero-extends or truncates.
    pub fn zext(self, bits: u32) -> Range {
        self.resize(bits, false)
    }

    /// Extends or truncates.
    pub fn resize(self, bits: u32, signed: bool) -> Range {
        let resize = |value: Int| if signed { value.sext(bits) } else { value.zext(bits) };
        match () {
            _ if self.is_empty => Range::empty(bits),
            _ if bits > self.bits() => {
                Range::new(resize(self.min(signed)), resize(self.max(signed)))
            }
            _ if self.span() > Int::ones(bits).unsigned() => Range::full(bits),
            _ => Range::new(resize(self.first), resize(self.last)),
        }
    }

    /// The results at the extremes of both operands.
    fn corners<T>(self, other: Range, signed: bool, operation: impl Fn(Int, Int) -> T) -> [T; 4] {
        let ([a, b], [c, d]) =
            ([self.min(signed), self.max(signed)], [other.min(signed), other.max(signed)]);
        [operation(a, c), operation(a, d), operation(b, c), operation(b, d)]
    }

    fn hull(corners: [Int; 4], signed: bool) -> Range {
        let pick = |better: fn(Int, Int, bool) -> Int| {
            corners.into_iter().fold(corners[0], |a, b| better(a, b, signed))
        };
        Range::new(pick(Int::lesser), pick(Int::greater))
    }

    /// Whether an `add`, `sub`, `mul` or `shl` is exact for all their numbers.
    pub fn never_overflows(self, opcode: Opcode, other: Range, signed: bool) -> bool {
        let operation = match opcode {
            Opcode::Add => Int::checked_add,
            Opcode::Sub => Int::checked_sub,
            Opcode::Mul => Int::checked_mul,
            Opcode::Shl => {
                let room = match signed {
                    true => self.min(true).sign_bits().min(self.max(true).sign_bits()) - 1,
                    false => self.max(false).leading_zeros(),
                };
                return other.max(false).amount() <= room;
            }
            _ => return false,
        };
        self.corners(other, signed, |a, b| operation(a, b, signed).is_some()) == [true; 4]
    }

    fn saturating(self, opcode: Opcode, other: Range, signed: bool) -> Range {
        let (least, most) = (self.min(signed), self.max(signed));
        match opcode {
            Opcode::Add => Range::new(
                least.saturating_add(other.min(signed), signed),
                most.saturating_add(other.max(signed), signed),
            ),
            Opcode::Sub => Range::new(
                least.saturating_sub(other.max(signed), signed),
                most.saturating_sub(other.min(signed), signed),
            ),
            _ => {
                Range::hull(self.corners(other, signed, |a, b| a.saturating_mul(b, signed)), signed)
            }
        }
    }

    fn arithmetic(self, opcode: Opcode, flags: Flags, other: Range) -> Range {
        let fits = self
            .span()
            .checked_add(other.span())
            .is_some_and(|span| span < Int::ones(self.bits()).unsigned());
        let mut result = match opcode {
            Opcode::Add if fits => Range::new(self.first + other.first, self.last + other.last),
            Opcode::Sub if fits => Range::new(self.first - other.last, self.last - other.first),
            _ => Range::full(self.bits()),
        };
        for (flag, signed) in [(Flags::NSW, true), (Flags::NUW, false)] {
            if flags.contains(flag)
                || opcode == Opcode::Mul && self.never_overflows(opcode, other, signed)
            {
                result = result.intersect(self.saturating(opcode, other, signed));
            }
        }
        result
    }

    fn shift(self, opcode: Opcode, flags: Flags, other: Range) -> Range {
        let bits = self.bits();
        let limit = Int::of(bits, bits - 1);
        let (least, most) =
            (other.min(false).lesser(limit, false), other.max(false).lesser(limit, false));
        let power = |amount| Int::of(bits, 1).shl(amount);
        match opcode {
            Opcode::LShr => Range::new(self.min(false).lshr(most), self.max(false).lshr(least)),
            Opcode::AShr => {
                Range::hull(self.corners(Range::new(least, most), true, |a, b| a.ashr(b)), true)
            }
            // The greatest power of two is negative as a factor, but not as a shift.
            _ if most == limit && flags.contains(Flags::NSW) && self.is_non_negative() => {
                Range::new(self.min(true), Int::signed_max(bits))
            }
            _ => {
                let flags = if most == limit { flags & Flags::NUW } else { flags };
                let aligned = Range::new(Int::zero(bits), Int::ones(bits).shl(least));
                self.arithmetic(Opcode::Mul, flags, Range::new(power(least), power(most)))
                    .intersect(aligned)
            }
        }
    }

    fn signed_quotient(self, other: Range) -> Range {
        let bits = self.bits();
        let side = |predicate| {
            let half = Range::allowed(predicate, Int::zero(bits));
            let divisors = other.exact_intersection(half).unwrap_or(half);
            let quotient = |a: Int, b| {
                a.divide(b, true).map_or(Int::signed_max(bits), |(quotient, _)| quotient)
            };
            if divisors.is_empty {
                divisors
            } else {
                Range::hull(self.corners(divisors, true, quotient), true)
            }
        };
        side(Predicate::Sgt).union(side(Predicate::Slt))
    }

    pub fn binary(self, opcode: Opcode, flags: Flags, other: Range) -> Range {
        let (bits, zero) = (self.bits(), Int::zero(self.bits()));
        let by_bits = || self.known().binary(opcode, Flags::empty(), other.known()).range(false);
        let quotient = |a: Int, b: Int| a.divide(b, false).map_or(a, |(quotient, _)| quotient);
        match opcode {
            _ if self.is_empty || other.is_empty => Range::empty(bits),
            _ if self.is_full() && other.is_full() => self,
            Opcode::Add | Opcode::Sub | Opcode::Mul => self.arithmetic(opcode, flags, other),
            Opcode::Shl | Opcode::LShr | Opcode::AShr => self.shift(opcode, flags, other),
            Opcode::And => by_bits()
                .intersect(Range::new(zero, self.max(false).lesser(other.max(false), false))),
            Opcode::Or => by_bits()
                .intersect(Range::new(self.min(false).greater(other.min(false), false), !zero)),
            Opcode::Xor if other.single() == Some(!zero) => Range::new(!self.last, !self.first),
            Opcode::Xor => by_bits(),
            Opcode::UDiv => Range::new(
                quotient(self.min(false), other.max(false)),
                quotient(self.max(false), other.min(false)),
            ),
            Opcode::SDiv => self.signed_quotient(other),
            Opcode::URem if self.max(false).is_less(other.min(false), false) => self,
            Opcode::URem => Range::new(zero, self.max(false).lesser(other.max(false) - 1, false)),
            Opcode::SRem => {
                let limit = (other.abs(false).max(false) - 1).lesser(Int::signed_max(bits), false);
                let least = self.min(true).greater(-limit, true).lesser(zero, true);
                Range::new(least, self.max(true).lesser(limit, true).greater(zero, true))
            }
            _ => Range::full(bits),
        }
    }

    pub fn abs(self, min_is_poison: bool) -> Range {
        let (least, most) = (self.min(true), self.max(true));
        let crosses = least.is_negative() && !most.is_negative();
        let first = if crosses { least.cleared() } else { least.abs().lesser(most.abs(), false) };
        let last = least.abs().greater(most.abs(), false);
        Range::new(
            first,
            if min_is_poison && last.is_signed_min() && first != last { last - 1 } else { last },
        )
    }

    /// The result of an intrinsic that gives an integer of `bits` bits, from its first operands.
    pub fn intrinsic(id: Intrinsic, bits: u32, operand: impl Fn(usize) -> Range) -> Range {
        use Intrinsic::*;
        let signed = matches!(id, Smin | Smax | SaddSat | SsubSat);
        let count = |least: u32, most: u32| Range::new(Int::of(bits, least), Int::of(bits, most));
        let is_promised = || operand(1).single().is_some_and(|flag| flag == 1);
        match id {
            Smin | Smax | Umin | Umax => {
                let pick = if matches!(id, Smin | Umin) { Int::lesser } else { Int::greater };
                let (a, b) = (operand(0), operand(1));
                Range::new(
                    pick(a.min(signed), b.min(signed), signed),
                    pick(a.max(signed), b.max(signed), signed),
                )
            }
            UaddSat | SaddSat => operand(0).saturating(Opcode::Add, operand(1), signed),
            UsubSat | SsubSat => operand(0).saturating(Opcode::Sub, operand(1), signed),
            Abs => operand(0).abs(is_promised()),
            Ctpop => count(0, operand(0).max(false).active_bits()),
            Ctlz => {
                let source = operand(0);
                let least = source.max(false).leading_zeros();
                count(
                    least,
                    source
                        .min(false)
                        .leading_zeros()
                        .min(bits - u32::from(is_promised()))
                        .max(least),
                )
            }
            Cttz => count(0, bits - u32::from(is_promised())),
            Scmp | Ucmp => Range::new(Int::ones(bits), Int::of(bits, 1)),
            _ => Range::full(bits),
        }
    }
}
