//! Integers of more than 64 bits, as limbs of 64 with the lowest first.

use super::{Parts, Selector};
use crate::machine::Class;
use litkit_aarch64::{Cond, Op, Reg, Shift, Size};
use litkit_ir::{self as ir, Opcode, Predicate, Value};
use smallvec::smallvec;

const X: Size = Size::X;

impl Selector<'_> {
    pub(super) fn wide_operation(&mut self, inst: ir::Inst) -> Parts {
        use Opcode::*;
        let (opcode, operands) = (self.f.opcode(inst), self.f.operands(inst));
        let count = self.bits(inst.into()).div_ceil(64) as usize;
        let limbs = match opcode {
            Add | Sub | And | Or | Xor => {
                let (left, right) =
                    (self.limbs_or_zero(operands[0]), self.limbs_or_zero(operands[1]));
                let [first, middle, last] = match opcode {
                    Add => [Op::Adds, Op::Adcs, Op::Adc],
                    Sub => [Op::Subs, Op::Sbcs, Op::Sbc],
                    And => [Op::And; 3],
                    Or => [Op::Orr; 3],
                    _ => [Op::Eor; 3],
                };
                let op = |at| {
                    if at == 0 {
                        first
                    } else if at + 1 < count {
                        middle
                    } else {
                        last
                    }
                };
                let limb = |at: usize| match (opcode, left[at], right[at]) {
                    (Or | Xor, Reg::ZR, other) | (Or | Xor, other, Reg::ZR) => other,
                    (And, Reg::ZR, _) | (And, _, Reg::ZR) => Reg::ZR,
                    (_, left, right) => self.make(op(at), X, (left, right)),
                };
                (0..count).map(limb).collect()
            }
            Mul => self.wide_product(operands[0], operands[1], count),
            Shl | LShr | AShr => self.wide_shift(opcode, operands[0], operands[1], count),
            ZExt | SExt | PtrToInt | PtrToAddr => {
                self.extended_limbs(operands[0], opcode == SExt, count)
            }
            _ => self.parts(operands[0])[..count].into(),
        };
        limbs.into_iter().map(|limb| if limb == Reg::ZR { self.int(0) } else { limb }).collect()
    }

    /// With the zero register for limbs that are plainly zero.
    fn limbs_or_zero(&mut self, value: Value) -> Parts {
        let count = self.bits(value).div_ceil(64) as usize;
        if let Some(words) = self.cx.as_int(value).map(|number| number.words()) {
            return (0..count)
                .map(|at| {
                    words.get(at).filter(|&&word| word != 0).map_or(Reg::ZR, |&word| self.int(word))
                })
                .collect();
        }
        let shifted = self
            .only_for_here(value, Opcode::Shl)
            .filter(|&[_, amount]| self.cx.as_u64(amount).is_some());
        match (self.defined_by(value, Opcode::ZExt), shifted) {
            (Some([source]), _) => self.extended_limbs(source, false, count),
            (_, Some([source, amount])) => self.wide_shift(Opcode::Shl, source, amount, count),
            _ => self.parts(value),
        }
    }

    /// `count` limbs whose bits are all right. Some may be the zero register.
    pub(super) fn extended_limbs(&mut self, value: Value, signed: bool, count: usize) -> Parts {
        let bits = self.bits(value);
        let mut limbs: Parts = if bits <= 64 {
            smallvec![self.extended_to(value, signed, 64)]
        } else {
            self.limbs_or_zero(value)
        };
        let last = limbs.len() - 1;
        if bits > 64 && limbs[last] != Reg::ZR {
            limbs[last] = self.extend(limbs[last], bits - 64 * last as u32, signed, X);
        }
        let filling = if signed && count > limbs.len() {
            self.shift_by(Shift::Asr, limbs[last], 63, X)
        } else {
            Reg::ZR
        };
        limbs.resize(count, filling);
        limbs
    }

    fn wide_product(&mut self, left: Value, right: Value, count: usize) -> Parts {
        let narrow = |value| {
            self.defined_by(value, Opcode::SExt)
                .map(|[source]| source)
                .filter(|&source| self.bits(source) <= 64)
        };
        if let (Some(left), Some(right), 2) = (narrow(left), narrow(right), count) {
            let [left, right] = [left, right].map(|value| self.extended_to(value, true, 64));
            return smallvec![
                self.make(Op::Madd, X, (left, right, Reg::ZR)),
                self.make(Op::Smulh, X, (left, right))
            ];
        }
        let (left, right) = (self.limbs_or_zero(left), self.limbs_or_zero(right));
        let mut sum: Parts = smallvec![Reg::ZR; count];
        for (row, &factor) in right.iter().enumerate().filter(|(_, factor)| **factor != Reg::ZR) {
            let mut carry = Reg::ZR;
            for (at, &limb) in (row..count).zip(&left) {
                if at + 1 == count {
                    let rest = self.sum_of(sum[at], carry);
                    sum[at] = if limb == Reg::ZR {
                        rest
                    } else {
                        self.make(Op::Madd, X, (limb, factor, rest))
                    };
                    break;
                }
                // The product, the old limb and the carry together still fit into two limbs.
                let (mut low, mut high) = (
                    self.make(Op::Madd, X, (limb, factor, Reg::ZR)),
                    self.make(Op::Umulh, X, (limb, factor)),
                );
                for addend in [sum[at], carry].into_iter().filter(|&addend| addend != Reg::ZR) {
                    low = self.make(Op::Adds, X, (low, addend));
                    high = self.make(Op::Adc, X, (high, Reg::ZR));
                }
                (sum[at], carry) = (low, high);
            }
        }
        sum
    }

    fn sum_of(&mut self, one: Reg, other: Reg) -> Reg {
        match (one, other) {
            (Reg::ZR, only) | (only, Reg::ZR) => only,
            _ => self.make(Op::Add, X, (one, other)),
        }
    }

    fn wide_shift(&mut self, opcode: Opcode, value: Value, amount: Value, count: usize) -> Parts {
        let (is_left, signed) = (opcode == Opcode::Shl, opcode == Opcode::AShr);
        // Turned so that bits always move towards the first limb.
        let mut limbs = if is_left {
            self.limbs_or_zero(value).into_iter().rev().collect()
        } else {
            self.extended_limbs(value, signed, count)
        };
        let filling =
            if signed { self.shift_by(Shift::Asr, limbs[count - 1], 63, X) } else { Reg::ZR };
        let limb = |limbs: &Parts, at: usize| limbs.get(at).copied().unwrap_or(filling);
        if let Some(amount) = self
            .cx
            .as_int(amount)
            .map(|amount| amount.to_u64().unwrap_or(0).min(64 * count as u64) as usize)
        {
            let (whole, bits) = (amount / 64, amount as u32 % 64);
            let joined = |at| match (limb(&limbs, at + whole), limb(&limbs, at + whole + 1)) {
                (own, next) if bits == 0 || own == Reg::ZR && next == Reg::ZR => own,
                (own, next) if is_left => self.make(Op::Extr, X, (own, next, 64 - bits)),
                (own, next) => self.make(Op::Extr, X, (next, own, bits)),
            };
            limbs = (0..count).map(joined).collect();
        } else {
            let amount = self.parts(amount)[0];
            let (rest, [towards, back]) = (
                self.make(Op::Orn, X, (Reg::ZR, amount)),
                if is_left { [Op::Lsl, Op::Lsr] } else { [Op::Lsr, Op::Lsl] },
            );
            let joined = |at: usize| {
                if at + 1 == count {
                    return self.make(
                        if signed { Op::Asr } else { towards },
                        X,
                        (limbs[at], amount),
                    );
                }
                // In two steps, since the machine cannot shift by 64.
                let once = self.shift_by(
                    if is_left { Shift::Lsr } else { Shift::Lsl },
                    limbs[at + 1],
                    1,
                    X,
                );
                let (own, carried) =
                    (self.make(towards, X, (limbs[at], amount)), self.make(back, X, (once, rest)));
                self.make(Op::Orr, X, (own, carried))
            };
            limbs = (0..count).map(joined).collect();
            for step in (0..).map(|power| 1usize << power).take_while(|&step| step < count) {
                self.test_bits(amount, 64 * step as u64, X);
                limbs = (0..count)
                    .map(|at| {
                        self.make(Op::Csel, X, (limb(&limbs, at + step), limbs[at], Cond::Ne))
                    })
                    .collect();
            }
        }
        if is_left { limbs.into_iter().rev().collect() } else { limbs }
    }

    pub(super) fn compare_limbs(&mut self, left: &[Reg], right: &[Reg], is_equality: bool) {
        self.put(Op::Subs, X, (Reg::ZR, left[0], right[0]));
        for (&left, &right) in left.iter().zip(right).skip(1) {
            if is_equality {
                self.put(Op::Ccmp, X, (left, right, 0, Cond::Eq))
            } else {
                self.put(Op::Sbcs, X, (Reg::ZR, left, right))
            }
        }
    }

    /// A subtraction with borrow leaves the zero flag useless, so `>` is an exchanged `<`.
    pub(super) fn wide_condition(
        &mut self,
        predicate: Predicate,
        left: Value,
        right: Value,
    ) -> Cond {
        let (cond, count) =
            (super::conditions::of_predicate(predicate), self.bits(left).div_ceil(64) as usize);
        let [left, right] = [left, right]
            .map(|value| self.extended_limbs(value, predicate >= Predicate::Sgt, count));
        let swaps = matches!(cond, Cond::Hi | Cond::Ls | Cond::Gt | Cond::Le);
        self.compare_limbs(
            if swaps { &right } else { &left },
            if swaps { &left } else { &right },
            matches!(cond, Cond::Eq | Cond::Ne),
        );
        if swaps { cond.swapped() } else { cond }
    }

    /// The same bytes in the registers of another type.
    pub(super) fn bit_cast(&mut self, value: Value, to: ir::Type) -> Parts {
        let parts = self.parts(value);
        self.reinterpret(parts, to)
    }

    pub(super) fn reinterpret(&mut self, parts: Parts, to: ir::Type) -> Parts {
        let (class, count) = crate::shape::leaf_parts(self.cx, to);
        let bits = self.cx.primitive_bits(to).unwrap_or(64);
        let size = if bits > 32 { X } else { Size::W };
        match (self.out.class(parts[0]) == Class::General, class == Class::General) {
            (true, false) => {
                let joined = |pair: &[Reg]| {
                    let low = self.make(Op::FmovFromGeneral, size, (pair[0],));
                    pair.get(1)
                        .map_or(low, |&high| self.update(Class::Vector, low, Op::Ins, X, (high, 1)))
                };
                parts.chunks(2).map(joined).collect()
            }
            (false, true) => {
                (0..count).map(|at| self.general_lane(size, parts[at / 2], at as u32 % 2)).collect()
            }
            _ => parts,
        }
    }
}
