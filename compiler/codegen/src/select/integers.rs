//! Integers of at most 64 bits.

use super::{Selector, word};
use litkit_aarch64::immediate::{self, is_arithmetic, mask};
use litkit_aarch64::{Cond, Extend, Op, Operand, Reg, Shift, Size};
use litkit_ir::{self as ir, EntityRef, Flags, Opcode, Value};

/// The forms of an addition or a subtraction: with a number, a shifted and an extended register.
pub(super) type Forms = [Op; 3];
pub(super) const ADD: Forms = [Op::AddImm, Op::Add, Op::AddExt];
pub(super) const SUB: Forms = [Op::SubImm, Op::Sub, Op::SubExt];
pub(super) const ADDS: Forms = [Op::AddsImm, Op::Adds, Op::AddsExt];
pub(super) const SUBS: Forms = [Op::SubsImm, Op::Subs, Op::SubsExt];

impl Selector<'_> {
    pub(super) fn integer_operation(&mut self, inst: ir::Inst) -> Reg {
        use Opcode::*;
        let (opcode, operands, value) =
            (self.f.opcode(inst), self.f.operands(inst), Value::from(inst));
        let (left, bits) = (operands[0], self.bits(value));
        if opcode == SExt && self.is_comparison(left) {
            let holds = self.condition(left);
            return self.make(Op::Csinv, word(bits), (Reg::ZR, Reg::ZR, holds.inverted()));
        }
        if let Some(field) = matches!(opcode, And | Shl | LShr | AShr | ZExt | SExt)
            .then(|| self.bit_field(value))
            .flatten()
        {
            return field;
        }
        match opcode {
            Add => self.add(left, operands[1], bits),
            Or if self.f.op(inst).flags.contains(Flags::DISJOINT)
                && self.number(operands[1]).is_some_and(|number| is_arithmetic(number as u64)) =>
            {
                self.add(left, operands[1], bits)
            }
            Sub => self.subtract(left, operands[1], bits),
            Mul => self.multiply([left, operands[1]], None, false, bits),
            And | Or | Xor => self.logic(value, opcode, left, operands[1]),
            Shl | LShr | AShr => self.shift(opcode, left, operands[1], bits),
            UDiv | SDiv | URem | SRem => self.divide(inst),
            _ => self.extended_to(left, opcode == SExt, bits),
        }
    }

    /// The lowest `bits` of a register, extended to fill `size`.
    pub(super) fn extend(&mut self, reg: Reg, bits: u32, signed: bool, size: Size) -> Reg {
        match bits {
            _ if bits >= size.bits() => reg,
            _ if signed => self.make(Op::Sbfm, size, (reg, 0, bits - 1)),
            32 => self.make(Op::Orr, Size::W, (Reg::ZR, reg)),
            _ => self.and_number(reg, mask(bits), word(bits)),
        }
    }

    /// A value whose bits are right up to `to`.
    pub(super) fn extended_to(&mut self, value: Value, signed: bool, to: u32) -> Reg {
        let bits = self.bits(value);
        if bits >= to {
            return self.reg(value);
        }
        if let Some(number) = self.number(value) {
            return self.int(number as u64 & mask(if signed { word(to).bits() } else { bits }));
        }
        let is_extended = match value.as_inst().map(|inst| (inst, self.f.opcode(inst))) {
            Some((_, Opcode::Load | Opcode::ICmp | Opcode::FCmp)) if !signed => true,
            Some((load, Opcode::Load)) if self.can_load_signed(load) => {
                self.facts[load.index()].extends_sign = true;
                true
            }
            _ => false,
        };
        let reg = self.reg(value);
        if is_extended { reg } else { self.extend(reg, bits, signed, word(to)) }
    }

    /// A value that fills its register.
    pub(super) fn extended(&mut self, value: Value, signed: bool) -> Reg {
        self.extended_to(value, signed, word(self.bits(value)).bits())
    }

    pub(super) fn and_number(&mut self, reg: Reg, number: u64, size: Size) -> Reg {
        if let Some(pattern) = immediate::logical(number, size) {
            return self.make(Op::AndImm, size, (reg, pattern));
        }
        let other = self.int(number);
        self.make(Op::And, size, (reg, other))
    }

    pub(super) fn add_number(&mut self, reg: Reg, number: i64, size: Size) -> Reg {
        let (op, amount) =
            (if number < 0 { Op::SubImm } else { Op::AddImm }, number.unsigned_abs());
        if number == 0 {
            reg
        } else if is_arithmetic(amount) {
            self.make(op, size, (reg, amount))
        } else {
            let other = self.int(number as u64 & mask(size.bits()));
            self.make(Op::Add, size, (reg, other))
        }
    }

    /// A value as another that is shifted by a constant.
    pub(super) fn as_shifted(&self, value: Value) -> Option<(Value, Shift, u32)> {
        let (inst, bits) = (value.as_inst()?, self.bits(value));
        let &[source, amount] = self.f.operands(inst) else { return None };
        let (shift, amount) = match (self.f.opcode(inst), self.number(amount)? as u64) {
            (Opcode::Shl, amount) => (Shift::Lsl, amount),
            (Opcode::Mul, factor) if factor.is_power_of_two() => {
                (Shift::Lsl, factor.ilog2().into())
            }
            (Opcode::LShr, amount) if matches!(bits, 32 | 64) => (Shift::Lsr, amount),
            (Opcode::AShr, amount) if matches!(bits, 32 | 64) => (Shift::Asr, amount),
            _ => return None,
        };
        (amount < bits.into()).then_some((source, shift, amount as u32))
    }

    /// A value as the lowest bits of another, how many they are, and whether with their sign.
    pub(super) fn as_extension(&self, value: Value) -> Option<(Value, u32, bool)> {
        let inst = value.as_inst()?;
        let (source, bits, signed) = match (self.f.opcode(inst), self.f.operands(inst)) {
            (opcode @ (Opcode::ZExt | Opcode::SExt), &[source]) => {
                (source, self.bits(source), opcode == Opcode::SExt)
            }
            (Opcode::And, &[source, kept]) => (
                source,
                [8, 16, 32]
                    .into_iter()
                    .find(|&bits| self.number(kept) == Some(mask(bits) as i64))?,
                false,
            ),
            (Opcode::AShr, &[shifted, amount]) => {
                let [source, _] =
                    self.defined_by(shifted, Opcode::Shl).filter(|&[_, left]| left == amount)?;
                (source, self.bits(value).checked_sub(self.number(amount)?.try_into().ok()?)?, true)
            }
            _ => return None,
        };
        (matches!(bits, 8 | 16 | 32) && self.bits(source) <= 64).then_some((source, bits, signed))
    }

    /// The same with a small shift after it, as `add` takes it. A load extends by itself.
    fn as_extended_operand(&self, value: Value) -> Option<(Value, Operand)> {
        let shifted =
            self.as_shifted(value).filter(|&(_, shift, amount)| shift == Shift::Lsl && amount <= 4);
        let (inner, amount) = shifted.map_or((value, 0), |(inner, _, amount)| (inner, amount));
        let (source, bits, signed) = self.as_extension(inner)?;
        let is_free = bits == self.bits(source)
            && self
                .f
                .as_opcode(source, Opcode::Load)
                .is_some_and(|load| !signed || self.can_load_signed(load));
        Some((source, Extend::from_bits(bits, signed).filter(|_| !is_free)?.by(amount)))
    }

    pub(super) fn folds_into_operand(&self, value: Value) -> bool {
        self.as_shifted(value).is_some() || self.as_extended_operand(value).is_some()
    }

    /// The form and the last two operands that stand for a value.
    pub(super) fn second_operand(
        &mut self,
        value: Value,
        [_, shifted, extended]: Forms,
    ) -> (Op, Reg, Operand) {
        if let Some((source, extension)) = self.as_extended_operand(value) {
            return (extended, self.reg(source), extension);
        }
        let (reg, shift) = self.shifted_operand(value);
        (shifted, reg, shift)
    }

    pub(super) fn shifted_operand(&mut self, value: Value) -> (Reg, Operand) {
        let (source, shift, amount) = self.as_shifted(value).unwrap_or((value, Shift::Lsl, 0));
        (self.reg(source), shift.by(amount))
    }

    fn arithmetic(&mut self, forms: Forms, left: Value, right: Value, bits: u32) -> Reg {
        let first = self.reg(left);
        let (op, second, modifier) = self.second_operand(right, forms);
        self.make(op, word(bits), (first, second, modifier))
    }

    fn as_product(&self, value: Value) -> Option<[Value; 2]> {
        self.only_for_here(value, Opcode::Mul).filter(|_| self.as_shifted(value).is_none())
    }

    fn add(&mut self, left: Value, right: Value, bits: u32) -> Reg {
        for (one, other) in [(left, right), (right, left)] {
            if let Some(number) = self.number(other) {
                let reg = self.reg(one);
                return self.add_number(reg, number, word(bits));
            }
            if let Some(factors) = self.as_product(other) {
                let addend = self.reg(one);
                return self.multiply(factors, Some(addend), false, bits);
            }
            if let Some([test]) =
                self.only_for_here(other, Opcode::ZExt).filter(|&[test]| self.is_comparison(test))
            {
                let (reg, holds): (_, Cond) = (self.reg(one), self.condition(test));
                return self.make(Op::Csinc, word(bits), (reg, reg, holds.inverted()));
            }
        }
        let swaps = !self.folds_into_operand(right) && self.folds_into_operand(left);
        if swaps {
            self.arithmetic(ADD, right, left, bits)
        } else {
            self.arithmetic(ADD, left, right, bits)
        }
    }

    fn subtract(&mut self, left: Value, right: Value, bits: u32) -> Reg {
        if let Some(number) = self.number(right) {
            let reg = self.reg(left);
            return self.add_number(reg, number.wrapping_neg(), word(bits));
        }
        if let Some(factors) = self.as_product(right) {
            let minuend = self.reg_or_zero(left);
            return self.multiply(factors, Some(minuend), true, bits);
        }
        if self.number(left) == Some(0) {
            let (reg, shift) = self.shifted_operand(right);
            return self.make(Op::Sub, word(bits), (Reg::ZR, reg, shift));
        }
        self.arithmetic(SUB, left, right, bits)
    }

    /// A 64-bit value as the 32 bits that it is the extension of.
    pub(super) fn as_word(&self, value: Value, signed: bool) -> Option<Value> {
        match self.number(value) {
            Some(number) => {
                (if signed { i32::try_from(number).is_ok() } else { u32::try_from(number).is_ok() })
                    .then_some(value)
            }
            None if !signed && matches!(self.as_shifted(value), Some((_, Shift::Lsr, 32..))) => {
                Some(value)
            }
            None => self
                .as_extension(value)
                .and_then(|found| (found == (found.0, 32, signed)).then_some(found.0)),
        }
    }

    fn multiply(
        &mut self,
        [left, right]: [Value; 2],
        addend: Option<Reg>,
        subtracts: bool,
        bits: u32,
    ) -> Reg {
        let size = word(bits);
        if let Some(factor) = self
            .number(right)
            .filter(|&factor| factor > 1 && addend.is_none())
            .map(|factor| factor as u64)
        {
            if factor.is_power_of_two() {
                let reg = self.reg(left);
                return self.shift_by(Shift::Lsl, reg, factor.ilog2(), size);
            }
            if (factor - 1).is_power_of_two() {
                let reg = self.reg(left);
                return self.make(Op::Add, size, (reg, reg, Shift::Lsl.by((factor - 1).ilog2())));
            }
        }
        let long = |signed, ops| {
            Some((ops, [self.as_word(left, signed)?, self.as_word(right, signed)?]))
                .filter(|_| bits == 64)
        };
        let found =
            long(true, [Op::Smaddl, Op::Smsubl]).or_else(|| long(false, [Op::Umaddl, Op::Umsubl]));
        let (ops, factors) = found.unwrap_or(([Op::Madd, Op::Msub], [left, right]));
        let [one, other] = factors.map(|factor| self.reg(factor));
        self.make(ops[usize::from(subtracts)], size, (one, other, addend.unwrap_or(Reg::ZR)))
    }

    pub(super) fn as_inverted(&self, value: Value) -> Option<Value> {
        self.defined_by(value, Opcode::Xor)
            .and_then(|[source, ones]| (self.number(ones) == Some(-1)).then_some(source))
    }

    fn logic(&mut self, value: Value, opcode: Opcode, left: Value, right: Value) -> Reg {
        let bits = self.bits(value);
        if bits == 1 && self.is_comparison(value) {
            return self.truth(value);
        }
        let (size, [with_number, plain, inverting]) = (
            word(bits),
            match opcode {
                Opcode::And => [Op::AndImm, Op::And, Op::Bic],
                Opcode::Or => [Op::OrrImm, Op::Orr, Op::Orn],
                _ => [Op::EorImm, Op::Eor, Op::Eon],
            },
        );
        if let Some(number) = self.number(right).map(|number| number as u64) {
            if opcode == Opcode::Xor && number == u64::MAX && bits >= 32 {
                let (reg, shift) = self.shifted_operand(left);
                return self.make(Op::Orn, size, (Reg::ZR, reg, shift));
            }
            if let Some(pattern) = [number & mask(bits), number]
                .into_iter()
                .find_map(|number| immediate::logical(number, size))
            {
                let reg = self.reg(left);
                return self.make(with_number, size, (reg, pattern));
            }
        }
        if let Some(inserted) = (opcode == Opcode::Or)
            .then(|| self.bit_insertion(left, right).or_else(|| self.bit_insertion(right, left)))
            .flatten()
        {
            return inserted;
        }
        let folds = |value| {
            self.as_inverted(value).is_some()
                || self.as_shifted(value).is_some()
                || self.as_rotation(value).is_some()
        };
        let (left, right) =
            if !folds(right) && folds(left) { (right, left) } else { (left, right) };
        let (op, right) =
            self.as_inverted(right).map_or((plain, right), |source| (inverting, source));
        let first = self.reg(left);
        let (second, shift) = match self.as_rotation(right) {
            Some((source, amount)) => (self.reg(source), Shift::Ror.by(amount)),
            None => self.shifted_operand(right),
        };
        self.make(op, size, (first, second, shift))
    }

    /// A value as another that is rotated to the right by a constant.
    fn as_rotation(&self, value: Value) -> Option<(Value, u32)> {
        let (call, bits) = (self.f.as_opcode(value, Opcode::Call)?, self.bits(value));
        let (id, &[high, low, amount]) =
            (self.module.called_intrinsic(self.f, call)?, self.f.call_args(call))
        else {
            return None;
        };
        let amount = self.number(amount).filter(|_| high == low)? as u32;
        match id {
            ir::Intrinsic::Fshl => Some((high, amount.wrapping_neg() % bits)),
            ir::Intrinsic::Fshr => Some((high, amount % bits)),
            _ => None,
        }
    }

    pub(super) fn shift_by(&mut self, shift: Shift, reg: Reg, amount: u32, size: Size) -> Reg {
        let top = size.bits() - 1;
        match shift {
            _ if amount == 0 => reg,
            Shift::Lsl => self.make(Op::Ubfm, size, (reg, size.bits() - amount, top - amount)),
            Shift::Lsr => self.make(Op::Ubfm, size, (reg, amount, top)),
            Shift::Asr => self.make(Op::Sbfm, size, (reg, amount, top)),
            Shift::Ror => self.make(Op::Extr, size, (reg, reg, amount)),
        }
    }

    /// The machine looks only at as many bits of an amount as can be needed.
    pub(super) fn shift_amount(&mut self, amount: Value, size: Size) -> Reg {
        let needed = i64::from(size.bits()) - 1;
        let mut amount = amount;
        while let Some(inst) = amount.as_inst() {
            amount = match (self.f.opcode(inst), self.f.operands(inst)) {
                (Opcode::And, &[source, kept])
                    if self.number(kept).is_some_and(|kept| kept & needed == needed) =>
                {
                    source
                }
                (Opcode::ZExt | Opcode::SExt, &[source]) if self.bits(source) >= 6 => source,
                _ => break,
            };
        }
        self.extended_to(amount, false, 6)
    }

    fn shift(&mut self, opcode: Opcode, value: Value, amount: Value, bits: u32) -> Reg {
        let (op, source) = match opcode {
            Opcode::Shl => (Op::Lsl, self.reg(value)),
            Opcode::LShr => (Op::Lsr, self.extended(value, false)),
            _ => (Op::Asr, self.extended(value, true)),
        };
        let amount = self.shift_amount(amount, word(bits));
        self.make(op, word(bits), (source, amount))
    }
}
