//! Comparisons and what depends on them. Each user compares for itself, so that the flags are
//! never live for long.

use super::integers::{ADDS, SUBS};
use super::{Parts, Selector, word};
use crate::machine::Class;
use crate::shape::width;
use litkit_aarch64::immediate::{self, is_arithmetic, mask};
use litkit_aarch64::{Cond, Inst, Op, Operand, Reg, Size};
use litkit_ir::{self as ir, ConstantKind, Opcode, Predicate, Type, Value};
use smallvec::smallvec;

/// How many comparisons are joined, at most, before their truth is put in a register.
pub(super) const LONGEST_CHAIN: u32 = 6;

pub(super) fn of_predicate(predicate: Predicate) -> Cond {
    use Predicate::*;
    match predicate {
        Eq | Oeq => Cond::Eq,
        Ne | Une => Cond::Ne,
        Ugt | FUgt => Cond::Hi,
        Uge => Cond::Hs,
        Ult => Cond::Lo,
        Ule | Ole => Cond::Ls,
        Sgt | Ogt => Cond::Gt,
        Sge | Oge => Cond::Ge,
        Slt | FUlt => Cond::Lt,
        Sle | FUle => Cond::Le,
        Olt => Cond::Mi,
        FUge => Cond::Pl,
        Uno => Cond::Vs,
        Ord => Cond::Vc,
        False | True | One | Ueq => unreachable!("it has been expanded"),
    }
}

/// A comparison of scalars that take one register each, with a constant on the right.
#[derive(Clone, Copy)]
pub(super) struct Comparison {
    pub left: Value,
    pub right: Value,
    pub cond: Cond,
    pub is_float: bool,
}

impl Comparison {
    fn is_signed(self) -> bool {
        matches!(self.cond, Cond::Lt | Cond::Le | Cond::Gt | Cond::Ge)
    }

    pub(super) fn is_equality(self) -> bool {
        !self.is_float && matches!(self.cond, Cond::Eq | Cond::Ne)
    }

    fn swapped(self) -> Comparison {
        Comparison { left: self.right, right: self.left, cond: self.cond.swapped(), ..self }
    }
}

impl Selector<'_> {
    pub(super) fn as_comparison(&self, value: Value) -> Option<Comparison> {
        let inst = value.as_inst()?;
        let (predicate, left) = (self.f.op(inst).predicate()?, self.f.operand(inst, 0));
        let found = Comparison {
            left,
            right: self.f.operand(inst, 1),
            cond: of_predicate(predicate),
            is_float: predicate.is_float(),
        };
        (self.bits(left) <= 64).then(|| {
            if !found.is_float && self.number(left).is_some() { found.swapped() } else { found }
        })
    }

    /// Two truths, and whether both must hold or only one.
    pub(super) fn as_junction(&self, value: Value) -> Option<(Value, Value, bool)> {
        let inst = value.as_inst().filter(|&inst| {
            self.f.op(inst).ty == Type::I1 && self.f.block_of(inst) == self.source
        })?;
        match (self.f.opcode(inst), self.f.operands(inst)) {
            (Opcode::And, &[one, other]) => Some((one, other, true)),
            (Opcode::Or, &[one, other]) => Some((one, other, false)),
            (Opcode::Select, &[one, other, otherwise]) if self.number(otherwise) == Some(0) => {
                Some((one, other, true))
            }
            (Opcode::Select, &[one, then, other]) if self.number(then) == Some(-1) => {
                Some((one, other, false))
            }
            _ => None,
        }
    }

    /// The same with a comparison second, which `ccmp` can do.
    fn as_chain(&self, value: Value) -> Option<(Value, Comparison, bool)> {
        let (one, other, needs_both) = self.as_junction(value)?;
        let link = |last| self.as_comparison(last).filter(|_| self.f.has_one_use(last));
        let is_cheap = |comparison: &Comparison| {
            self.number(comparison.right).is_none_or(|number| number.unsigned_abs() < 32)
        };
        let choices = [(one, link(other)), (other, link(one))]
            .map(|(first, last)| Some((first, last?, needs_both)));
        choices.into_iter().flatten().min_by_key(|(_, last, _)| !is_cheap(last))
    }

    /// Whether its truth is in the flags before it is in a register.
    pub(super) fn is_comparison(&self, value: Value) -> bool {
        value.as_inst().is_some_and(|inst| self.f.op(inst).predicate().is_some())
            || self.as_chain(value).is_some()
    }

    /// 0 or 1.
    pub(super) fn truth(&mut self, value: Value) -> Reg {
        let holds = self.computed_condition(value, LONGEST_CHAIN);
        self.flag(holds)
    }

    pub(super) fn flag(&mut self, holds: Cond) -> Reg {
        self.make(Op::Csinc, Size::W, (Reg::ZR, Reg::ZR, holds.inverted()))
    }

    /// Sets the flags last of all, and says under which the value is true.
    pub(super) fn condition(&mut self, value: Value) -> Cond {
        self.bounded_condition(value, LONGEST_CHAIN)
    }

    fn bounded_condition(&mut self, value: Value, budget: u32) -> Cond {
        let is_compared = value.as_inst().is_some_and(|inst| self.f.op(inst).predicate().is_some());
        if is_compared || budget > 0 && self.as_chain(value).is_some() && self.f.has_one_use(value)
        {
            return self.computed_condition(value, budget);
        }
        if let Some(source) = self.as_inverted(value).filter(|_| budget > 0) {
            return self.bounded_condition(source, budget - 1).inverted();
        }
        if let Some(call) = self.as_overflow(value) {
            return self.checked_arithmetic(call, false).1;
        }
        let reg = self.reg(value);
        self.test_bits(reg, 1, Size::W);
        Cond::Ne
    }

    fn computed_condition(&mut self, value: Value, budget: u32) -> Cond {
        if let Some(comparison) = self.as_comparison(value) {
            return self.compare(comparison);
        }
        if let Some((first, last, needs_both)) = self.as_chain(value) {
            let (op, size, left, right) = self.conditional_comparison(last);
            let so_far = self.bounded_condition(first, budget - 1);
            let (goes_on, otherwise) = if needs_both {
                (so_far, last.cond)
            } else {
                (so_far.inverted(), last.cond.inverted())
            };
            self.put(op, size, (left, right, otherwise.failing_flags(), goes_on));
            return last.cond;
        }
        let inst = value.as_inst().expect("a comparison");
        self.wide_condition(
            self.f.op(inst).predicate().expect("a comparison"),
            self.f.operand(inst, 0),
            self.f.operand(inst, 1),
        )
    }

    pub(super) fn test_bits(&mut self, reg: Reg, bits: u64, size: Size) {
        match immediate::logical(bits, size) {
            Some(pattern) => self.put(Op::AndsImm, size, (Reg::ZR, reg, pattern)),
            None => {
                let other = self.int(bits);
                self.put(Op::Ands, size, (Reg::ZR, reg, other));
            }
        }
    }

    /// A constant as it compares with a value that fills its register.
    fn compared_number(&self, value: Value, signed: bool) -> Option<i64> {
        let bits = self.bits(value);
        self.number(value).map(|number| {
            if signed || bits == 32 { number } else { (number as u64 & mask(bits)) as i64 }
        })
    }

    fn conditional_comparison(&mut self, comparison: Comparison) -> (Op, Size, Reg, Operand) {
        let (Comparison { left, right, .. }, bits) = (comparison, self.bits(comparison.left));
        if comparison.is_float {
            return (Op::Fccmp, Size::of_bits(bits), self.reg(left), self.reg(right).into());
        }
        let first = self.extended(left, comparison.is_signed());
        match self.compared_number(right, comparison.is_signed()) {
            Some(number @ 0..32) => (Op::CcmpImm, word(bits), first, number.into()),
            Some(number @ -31..0) => (Op::CcmnImm, word(bits), first, (-number).into()),
            _ => (Op::Ccmp, word(bits), first, self.extended(right, comparison.is_signed()).into()),
        }
    }

    pub(super) fn compare_with_number(&mut self, reg: Reg, number: i64, size: Size) {
        let number = immediate::signed(number as u64, size.bits());
        if is_arithmetic(number.unsigned_abs()) {
            return self.put(
                if number < 0 { Op::AddsImm } else { Op::SubsImm },
                size,
                (Reg::ZR, reg, number.unsigned_abs()),
            );
        }
        let other = self.int(number as u64 & mask(size.bits()));
        self.put(Op::Subs, size, (Reg::ZR, reg, other));
    }

    fn compare(&mut self, comparison: Comparison) -> Cond {
        let (Comparison { left, right, cond, .. }, bits, signed) =
            (comparison, self.bits(comparison.left), comparison.is_signed());
        let (size, fills) = (word(bits), matches!(bits, 32 | 64));
        if comparison.is_float {
            let first = self.reg(left);
            if right
                .as_constant()
                .is_some_and(|zero| self.cx.constant(zero) == ConstantKind::Float(0))
            {
                self.put(Op::FcmpZero, Size::of_bits(bits), (first,));
            } else {
                let second = self.reg(right);
                self.put(Op::Fcmp, Size::of_bits(bits), (first, second));
            }
            return cond;
        }
        if let Some(number) = self.compared_number(right, signed) {
            if number == 0 && comparison.is_equality() && self.test_against_zero(left) {
                return cond;
            }
            // `x < c` is `x <= c - 1`, and one of the two may fit into the instruction.
            let (neighbour, adjusted) = match cond {
                Cond::Lt => (number.wrapping_sub(1), Cond::Le),
                Cond::Lo => (number.wrapping_sub(1), Cond::Ls),
                Cond::Gt => (number.wrapping_add(1), Cond::Ge),
                Cond::Hi => (number.wrapping_add(1), Cond::Hs),
                _ => (number, cond),
            };
            let fits = |number: i64| is_arithmetic(number.unsigned_abs());
            let (number, cond) = if !fits(number) && fits(neighbour) {
                (neighbour, adjusted)
            } else {
                (number, cond)
            };
            let first = self.extended(left, signed);
            self.compare_with_number(first, number, size);
            return cond;
        }
        if fills && !self.folds_into_operand(right) && self.folds_into_operand(left) {
            return self.compare(comparison.swapped());
        }
        let first = self.extended(left, signed);
        let negated = self
            .defined_by(right, Opcode::Sub)
            .filter(|&[zero, _]| self.number(zero) == Some(0) && comparison.is_equality());
        let (op, second, modifier) = match negated {
            _ if !fills => (Op::Subs, self.extended(right, signed), Operand::default()),
            Some([_, source]) => self.second_operand(source, ADDS),
            None => self.second_operand(right, SUBS),
        };
        self.put(op, size, (Reg::ZR, first, second, modifier));
        cond
    }

    /// Uses `tst`, if that saves an instruction.
    pub(super) fn test_against_zero(&mut self, value: Value) -> bool {
        let bits = self.bits(value);
        match self.only_for_here(value, Opcode::And) {
            Some([source, kept]) if let Some(kept) = self.number(kept) => {
                let reg = self.reg(source);
                self.test_bits(reg, kept as u64 & mask(bits), word(bits));
            }
            Some([one, other]) if matches!(bits, 32 | 64) => {
                let (first, (second, shift)) = (self.reg(one), self.shifted_operand(other));
                self.put(Op::Ands, word(bits), (Reg::ZR, first, second, shift));
            }
            _ if !matches!(bits, 32 | 64) && self.f.as_opcode(value, Opcode::Load).is_none() => {
                let reg = self.reg(value);
                self.test_bits(reg, mask(bits), word(bits));
            }
            _ => return false,
        }
        true
    }

    /// The instruction that makes a value out of its second source, and that source.
    fn as_alternative(&self, value: Value) -> Option<(Op, Option<Value>)> {
        match self.number(value) {
            Some(1) => return Some((Op::Csinc, None)),
            Some(-1) => {
                return Some((if self.bits(value) == 1 { Op::Csinc } else { Op::Csinv }, None));
            }
            _ if !self.is_only_for_here(value) => return None,
            _ => {}
        }
        let inst = value.as_inst()?;
        let &[left, right] = self.f.operands(inst) else { return None };
        match (self.f.opcode(inst), self.number(left), self.number(right)) {
            (Opcode::Add, _, Some(1)) => Some((Op::Csinc, Some(left))),
            (Opcode::Xor, _, Some(-1)) => Some((Op::Csinv, Some(left))),
            (Opcode::Sub, Some(0), _) => Some((Op::Csneg, Some(right))),
            _ => None,
        }
    }

    /// A `select` with one condition.
    pub(super) fn choice(&mut self, inst: ir::Inst) -> Parts {
        let (ty, &[test, if_true, if_false]) = (self.f.op(inst).ty, self.f.operands(inst)) else {
            unreachable!("a select")
        };
        if ty == Type::I1 && self.as_chain(inst.into()).is_some() {
            return smallvec![self.truth(inst.into())];
        }
        if ty.is_ptr() || ty.is_int() && width(ty) <= 64 {
            return smallvec![self.scalar_choice(test, if_true, if_false)];
        }
        let [one, other] = [if_true, if_false].map(|value| match self.lanes_of(inst.into()) {
            Some(lanes) => self.vector(value, lanes.lane),
            None => self.parts(value),
        });
        let (holds, mut chosen) = (self.condition(test), None);
        let each = |(one, other): (Reg, Reg)| match self.out.class(one).max(self.out.class(other)) {
            Class::General => self.make(Op::Csel, Size::X, (one, other, holds)),
            Class::Float => self.make(
                Op::Fcsel,
                if ty == Type::FLOAT { Size::S } else { Size::D },
                (one, other, holds),
            ),
            Class::Vector => {
                let ones = *chosen.get_or_insert_with(|| {
                    let ones = self.make(Op::Csinv, Size::W, (Reg::ZR, Reg::ZR, holds.inverted()));
                    self.make(Op::VDup, Size::B16, (ones,))
                });
                self.update(Class::Vector, ones, Op::VBsl, Size::B16, (one, other))
            }
        };
        one.into_iter().zip(other).map(each).collect()
    }

    fn scalar_choice(&mut self, test: Value, if_true: Value, if_false: Value) -> Reg {
        let is_successor = |value, of| {
            self.number(value)
                .zip(self.number(of))
                .is_some_and(|(value, of)| of != 0 && value.checked_sub(of) == Some(1))
        };
        let alternative = |value, other| {
            self.as_alternative(value)
                .or(is_successor(value, other).then_some((Op::Csinc, Some(other))))
        };
        let (kept, (op, source), inverts) =
            match (alternative(if_false, if_true), alternative(if_true, if_false)) {
                (Some(found), _) => (if_true, found, false),
                (_, Some(found)) => (if_false, found, true),
                _ => (if_true, (Op::Csel, Some(if_false)), false),
            };
        let first = self.reg_or_zero(kept);
        let second =
            source.map_or(
                Reg::ZR,
                |source| if source == kept { first } else { self.reg_or_zero(source) },
            );
        let holds = self.condition(test);
        self.make(
            op,
            word(self.bits(kept)),
            (first, second, if inverts { holds.inverted() } else { holds }),
        )
    }

    /// A branch that needs no flags, without its targets: it is taken if the value is true.
    pub(super) fn as_direct_branch(&self, value: Value) -> Option<(Value, Inst)> {
        let bit = |source: Value, bit: u32, is_set: bool| {
            let shifted = self.as_shifted(source).filter(|&(_, shift, amount)| {
                shift != litkit_aarch64::Shift::Lsl && bit + amount < self.bits(source)
            });
            let (source, bit) =
                shifted.map_or((source, bit), |(inner, _, amount)| (inner, bit + amount));
            Some((
                source,
                Inst::new(if is_set { Op::Tbnz } else { Op::Tbz }, word(bit + 1), (Reg::ZR, bit)),
            ))
        };
        let Some(comparison) = self.as_comparison(value) else {
            return if self.is_comparison(value) || self.as_overflow(value).is_some() {
                None
            } else {
                bit(value, 0, true)
            };
        };
        let (Comparison { left, cond, .. }, bits) = (comparison, self.bits(comparison.left));
        let kept = self
            .defined_by(left, Opcode::And)
            .and_then(|[source, kept]| Some((source, self.number(kept)? as u64 & mask(bits))));
        match (cond, self.number(comparison.right)?) {
            (Cond::Lt, 0) | (Cond::Gt, -1) => bit(left, bits - 1, cond == Cond::Lt),
            (Cond::Eq | Cond::Ne, 0) => match kept {
                Some((source, kept)) if kept.is_power_of_two() => {
                    bit(source, kept.ilog2(), cond == Cond::Ne)
                }
                _ => Some((
                    left,
                    Inst::new(
                        if cond == Cond::Eq { Op::Cbz } else { Op::Cbnz },
                        word(bits),
                        (Reg::ZR,),
                    ),
                )),
            },
            _ => None,
        }
    }
}
