//! Vector arithmetic that folds its operands in: long, multiply-add and shifted forms.

use super::{Parts, Selector};
use crate::shape::Lanes;
use litkit_aarch64::immediate::{mask, signed};
use litkit_aarch64::{Op, Reg, Size};
use litkit_ir::{self as ir, Opcode, Value};

impl Selector<'_> {
    pub(super) fn as_inverted_vector(&self, value: Value) -> Option<Value> {
        self.defined_by(value, Opcode::Xor).and_then(|[source, ones]| {
            (self.splat_number(ones) == Some(mask(self.bits(value)))).then_some(source)
        })
    }

    pub(super) fn fused_vectors(
        &mut self,
        lanes: Lanes,
        factors: [Value; 2],
        addend: Value,
        subtracts: bool,
    ) -> Parts {
        let [one, other] = factors.map(|factor| self.without_sign(factor));
        let op = if subtracts ^ one.1 ^ other.1 { Op::VFmls } else { Op::VFmla };
        let [one, other, addend] =
            [one.0, other.0, addend].map(|value| self.vector(value, lanes.lane));
        self.each_into(lanes, op, &addend, |at| (one[at], other[at]))
    }

    pub(super) fn product_by_lanes(&mut self, lanes: Lanes, factors: &[Value]) -> Parts {
        let [one, other] = [0, 1].map(|at| self.vector(factors[at], Size::D));
        let register = |(one, other)| {
            let [low, high] = [0, 1].map(|lane| {
                let [one, other] = [one, other].map(|reg| self.general_lane(Size::X, reg, lane));
                self.make(Op::Madd, Size::X, (one, other, Reg::ZR))
            });
            let low = self.make(Op::FmovFromGeneral, Size::X, (low,));
            self.with_lane(lanes, low, 1, high)
        };
        one.into_iter().zip(other).map(register).collect()
    }

    /// Whether each lane is the extension of its lower half.
    fn is_long(&self, value: Value, is_signed: bool) -> bool {
        let half = self.bits(value) / 2;
        let fits = |number: u64| {
            if is_signed {
                signed(number, half) as u64 & mask(2 * half) == number
            } else {
                number <= mask(half)
            }
        };
        let Some(inst) = value.as_inst() else { return self.splat_number(value).is_some_and(fits) };
        match (self.f.opcode(inst), self.f.operands(inst)) {
            (Opcode::SExt, &[source]) => is_signed && self.bits(source) >= 8,
            (Opcode::ZExt, &[source]) => {
                self.bits(source) >= 8 && (!is_signed || self.bits(source) < half)
            }
            (Opcode::And, &[_, kept]) => {
                half == 32 && !is_signed && self.splat_number(kept).is_some_and(fits)
            }
            (Opcode::LShr, &[_, amount]) => {
                half == 32 && !is_signed && self.splat_number(amount) >= Some(32)
            }
            _ => false,
        }
    }

    /// Those lower halves.
    fn halves(&mut self, value: Value, lanes: Lanes) -> Parts {
        let half = Size::of_bits(lanes.lane.bits() / 2);
        let (source, signed) =
            match value.as_inst().map(|inst| (self.f.opcode(inst), self.f.operand(inst, 0))) {
                None => return self.vector(value, half),
                Some((opcode @ (Opcode::SExt | Opcode::ZExt), source)) => {
                    (source, opcode == Opcode::SExt)
                }
                _ => (value, false),
            };
        let own = self.lanes_of(source).expect("a packed vector");
        let parts = self.vector(source, own.lane);
        self.resize(parts, own, half, signed)
    }

    /// Whether both are long with their sign, or else without.
    fn are_long(&self, values: &[Value]) -> Option<bool> {
        let is_worth =
            self.bits(values[0]) > 8 && values.iter().any(|value| value.as_inst().is_some());
        [false, true]
            .into_iter()
            .find(|&signed| is_worth && values.iter().all(|&value| self.is_long(value, signed)))
    }

    /// Arithmetic that also extends, multiplies or shifts its operands.
    pub(super) fn combined_arithmetic(&mut self, inst: ir::Inst, lanes: Lanes) -> Option<Parts> {
        let (opcode, &[left, right]) = (self.f.opcode(inst), self.f.operands(inst)) else {
            return None;
        };
        let pick = |signed: bool, add: [Op; 2], subtract: [Op; 2]| {
            (if opcode == Opcode::Sub { subtract } else { add })[usize::from(signed)]
        };
        if let Some(signed) = self
            .are_long(&[left, right])
            .filter(|_| opcode == Opcode::Mul || right.as_inst().is_some())
        {
            let op = if opcode == Opcode::Mul {
                [Op::VUmull, Op::VSmull][usize::from(signed)]
            } else {
                pick(signed, [Op::VUaddl, Op::VSaddl], [Op::VUsubl, Op::VSsubl])
            };
            let [one, other] = [left, right].map(|value| self.halves(value, lanes));
            return Some(self.long(lanes, op, |at| (one[at / 2], other[at / 2])));
        }
        let orders = [(left, right), (right, left)];
        for &(whole, part) in
            &orders[..usize::from(opcode != Opcode::Mul) + usize::from(opcode == Opcode::Add)]
        {
            let factors = self.only_for_here::<2>(part, Opcode::Mul);
            if let Some((factors, signed)) =
                factors.and_then(|factors| Some((factors, self.are_long(&factors)?)))
            {
                let (sum, [one, other]) = (
                    self.vector(whole, lanes.lane),
                    factors.map(|value| self.halves(value, lanes)),
                );
                let op = pick(signed, [Op::VUmlal, Op::VSmlal], [Op::VUmlsl, Op::VSmlsl]);
                let each = |at: usize| {
                    self.update(
                        lanes.class(),
                        sum[at],
                        op,
                        Self::half_size(lanes, at),
                        (one[at / 2], other[at / 2]),
                    )
                };
                return Some((0..lanes.registers()).map(each).collect());
            }
            if let Some([one, other]) = factors.filter(|_| lanes.lane != Size::D) {
                let [sum, one, other] =
                    [whole, one, other].map(|value| self.vector(value, lanes.lane));
                return Some(self.each_into(
                    lanes,
                    pick(false, [Op::VMla; 2], [Op::VMls; 2]),
                    &sum,
                    |at| (one[at], other[at]),
                ));
            }
            let is_cast = part.as_inst().is_some_and(|part| self.f.opcode(part).is_cast());
            if let Some(signed) = self.are_long(&[part]).filter(|_| is_cast) {
                let (sum, halves) = (self.vector(whole, lanes.lane), self.halves(part, lanes));
                return Some(self.long(
                    lanes,
                    pick(signed, [Op::VUaddw, Op::VSaddw], [Op::VUsubw, Op::VSsubw]),
                    |at| (sum[at], halves[at / 2]),
                ));
            }
            for (shift, op) in [(Opcode::LShr, Op::VUsra), (Opcode::AShr, Op::VSsra)] {
                if let Some((source, amount)) =
                    self.as_shifted_vector(part, shift).filter(|_| opcode == Opcode::Add)
                {
                    let [sum, source] = [whole, source].map(|value| self.vector(value, lanes.lane));
                    return Some(self.each_into(lanes, op, &sum, |at| (source[at], amount)));
                }
            }
        }
        None
    }

    pub(super) fn as_shifted_vector(&self, value: Value, shift: Opcode) -> Option<(Value, u64)> {
        let [source, amount] = self.only_for_here(value, shift)?;
        Some((
            source,
            self.splat_number(amount)
                .filter(|amount| (1..self.bits(value).into()).contains(amount))?,
        ))
    }

    pub(super) fn vector_shift(
        &mut self,
        opcode: Opcode,
        lanes: Lanes,
        value: Value,
        amount: Value,
    ) -> Parts {
        let known = self.splat_number(amount).filter(|&amount| amount < lanes.lane.bits().into());
        let is_cast = value.as_inst().is_some_and(|value| self.f.opcode(value).is_cast());
        if let Some(amount) = known.filter(|&amount| {
            opcode == Opcode::Shl && is_cast && amount < u64::from(lanes.lane.bits() / 2)
        }) && let Some(signed) = self.are_long(&[value])
        {
            let halves = self.halves(value, lanes);
            return self.long(lanes, if signed { Op::VSshll } else { Op::VUshll }, |at| {
                (halves[at / 2], amount)
            });
        }
        let source = self.vector(value, lanes.lane);
        let [by_number, by_lane] = match opcode {
            Opcode::Shl => [Op::VShl, Op::VUshl],
            Opcode::LShr => [Op::VUshr, Op::VUshl],
            _ => [Op::VSshr, Op::VSshl],
        };
        let amounts = match known {
            Some(0) => return source,
            Some(amount) => return self.each(lanes, by_number, |at| (source[at], amount)),
            None if opcode == Opcode::Shl => self.vector(amount, lanes.lane),
            None => self.lanewise(lanes, Op::VNeg, &[amount]),
        };
        self.each(lanes, by_lane, |at| (source[at], amounts[at]))
    }
}
