//! Vectors on NEON, a register at a time.

use super::{Parts, Selector};
use crate::machine::Class;
use crate::shape::{Lanes, part_count};
use litkit_aarch64::immediate::{mask, signed};
use litkit_aarch64::{Op, Operands, Reg, Size};
use litkit_ir::{self as ir, EntityRef, Opcode, Predicate, Type, Value};
use smallvec::smallvec;

impl Selector<'_> {
    /// How an instruction leaves its result. A mask is as wide as what was compared.
    pub(super) fn lanes_of(&mut self, value: Value) -> Option<Lanes> {
        let ty = self.f.ty(value);
        let lanes = ty.is_vector().then(|| Lanes::of(self.cx, ty))??;
        Some(if self.cx.scalar(ty) == Type::I1 {
            lanes.with(self.mask_lane(value, 8).unwrap_or(lanes.lane))
        } else {
            lanes
        })
    }

    fn mask_lane(&mut self, value: Value, depth: u32) -> Option<Size> {
        use Opcode::*;
        let inst = value.as_inst()?;
        if self.facts[inst.index()].mask_lane.is_none() {
            let lane = |value| Lanes::of(self.cx, self.f.ty(value)).map(|lanes| lanes.lane);
            let found = match (self.f.opcode(inst), self.f.operands(inst)) {
                (ICmp | FCmp | Trunc, &[source, ..]) => lane(source),
                (And | Or | Xor | Freeze | ShuffleVector | Select, &[source, ..])
                    if depth > 0 && self.f.ty(source).is_vector() =>
                {
                    self.mask_lane(source, depth - 1)
                }
                _ => None,
            };
            self.facts[inst.index()].mask_lane =
                found.or(Lanes::of(self.cx, self.f.ty(value)).map(|lanes| lanes.lane));
        }
        self.facts[inst.index()].mask_lane
    }

    /// A packed vector. Only a mask can be had with other lanes than its own.
    pub(super) fn vector(&mut self, value: Value, lane: Size) -> Parts {
        let lanes = self.lanes_of(value).expect("a packed vector");
        match value.as_constant() {
            Some(constant) => self.vector_constant(constant, lanes.with(lane)),
            None => {
                let parts = self.demand(value);
                self.resize(parts, lanes, lane, true)
            }
        }
    }

    /// Extends or truncates each lane.
    pub(super) fn resize(
        &mut self,
        mut parts: Parts,
        mut lanes: Lanes,
        to: Size,
        signed: bool,
    ) -> Parts {
        while lanes.lane.bits() < to.bits() {
            lanes = lanes.with(lanes.lane.doubled());
            parts = self
                .long(lanes, if signed { Op::VSshll } else { Op::VUshll }, |at| (parts[at / 2], 0));
        }
        while lanes.lane.bits() > to.bits() {
            lanes = lanes.with(Size::of_bits(lanes.lane.bits() / 2));
            let narrowed = |pair: &[Reg]| match *pair {
                [low, high] => self.make(Op::VUzp1, lanes.lane.vector(true), (low, high)),
                _ => self.make(Op::VXtn, lanes.lane.vector(false), (pair[0],)),
            };
            parts = parts.chunks(2).map(narrowed).collect();
        }
        parts
    }

    /// The size for a register of a result whose sources have lanes half as wide.
    fn half_size(lanes: Lanes, at: usize) -> Size {
        Size::of_bits(lanes.lane.bits() / 2).vector(at % 2 == 1)
    }

    fn long<Sources: Operands>(
        &mut self,
        lanes: Lanes,
        op: Op,
        sources: impl Fn(usize) -> Sources,
    ) -> Parts {
        (0..lanes.registers())
            .map(|at| self.make_in(lanes.class(), op, Self::half_size(lanes, at), sources(at)))
            .collect()
    }

    pub(super) fn each<Sources: Operands>(
        &mut self,
        lanes: Lanes,
        op: Op,
        sources: impl Fn(usize) -> Sources,
    ) -> Parts {
        let size = if op.has_size(lanes.size()) { lanes.size() } else { lanes.size().as_bytes() };
        (0..lanes.registers()).map(|at| self.make(op, size, sources(at))).collect()
    }

    pub(super) fn each_into<Sources: Operands>(
        &mut self,
        lanes: Lanes,
        op: Op,
        initial: &[Reg],
        sources: impl Fn(usize) -> Sources,
    ) -> Parts {
        let size = if op.has_size(lanes.size()) { lanes.size() } else { lanes.size().as_bytes() };
        (0..lanes.registers())
            .map(|at| self.update(lanes.class(), initial[at], op, size, sources(at)))
            .collect()
    }

    /// An instruction on the registers of one or two vectors.
    pub(super) fn lanewise(&mut self, lanes: Lanes, op: Op, values: &[Value]) -> Parts {
        let one = self.vector(values[0], lanes.lane);
        if op.operand_count() == 2 {
            return self.each(lanes, op, |at| (one[at],));
        }
        let other = self.vector(values[1], lanes.lane);
        self.each(lanes, op, |at| (one[at], other[at]))
    }

    /// The number in every lane, without its sign.
    pub(super) fn splat_number(&self, value: Value) -> Option<u64> {
        self.cx.as_u64(self.cx.splat_lane(value.as_constant()?)?)
    }

    pub(super) fn general_lane(&mut self, size: Size, reg: Reg, lane: u32) -> Reg {
        if lane == 0 && size.bits() >= 32 {
            self.make(Op::FmovToGeneral, size, (reg,))
        } else {
            self.make(Op::Umov, size, (reg, lane))
        }
    }

    /// One register of a vector, with a scalar in a lane.
    pub(super) fn with_lane(&mut self, lanes: Lanes, reg: Reg, lane: u32, scalar: Reg) -> Reg {
        let op = if self.out.class(scalar) == Class::General { Op::Ins } else { Op::InsLane };
        self.update(lanes.class(), reg, op, lanes.lane, (scalar, lane, 0))
    }

    /// A scalar as a lane has it.
    pub(super) fn as_lane(&mut self, scalar: Value) -> Reg {
        if self.f.ty(scalar) == Type::I1 {
            self.extended_to(scalar, true, 64)
        } else {
            self.reg(scalar)
        }
    }

    fn lane_operation(&mut self, inst: ir::Inst) -> Parts {
        let (operands, ty) = (self.f.operands(inst), self.f.ty(self.f.operand(inst, 0)));
        let (vector, index) =
            (operands[0], self.cx.as_u64(operands[operands.len() - 1]).unwrap_or(0) as u32);
        let inserted = (operands.len() == 3).then(|| operands[1]);
        let Some(lanes) = self.lanes_of(if inserted.is_some() { inst.into() } else { vector })
        else {
            let (mut parts, each) =
                (self.parts(vector), part_count(self.cx, self.cx.scalar(ty)) as usize);
            let range = index as usize * each..(index as usize + 1) * each;
            let Some(inserted) = inserted else { return parts[range].into() };
            parts[range].copy_from_slice(&self.parts(inserted));
            return parts;
        };
        let (mut parts, (at, lane)) = (self.vector(vector, lanes.lane), lanes.locate(index));
        let Some(inserted) = inserted else {
            return smallvec![match self.cx.scalar(ty).is_float() {
                true if lane == 0 => parts[at],
                true => self.make(Op::MovFromLane, lanes.lane, (parts[at], lane)),
                false => self.general_lane(lanes.lane, parts[at], lane),
            }];
        };
        let is_fresh = lane == 0
            && vector.as_constant().is_some_and(|vector| self.cx.is_undef_or_poison(vector));
        let from_lane =
            self.defined_by(inserted, Opcode::ExtractElement).filter(|_| self.bits(inserted) > 1);
        parts[at] = match from_lane.and_then(|[source, index]| {
            Some((
                source,
                Lanes::of(self.cx, self.f.ty(source))?.locate(self.cx.as_u64(index)? as u32),
            ))
        }) {
            Some((source, (from, from_lane))) => {
                let source = self.vector(source, lanes.lane)[from];
                self.update(
                    lanes.class(),
                    parts[at],
                    Op::InsLane,
                    lanes.lane,
                    (source, lane, from_lane),
                )
            }
            None => match self.as_lane(inserted) {
                scalar if !is_fresh => self.with_lane(lanes, parts[at], lane, scalar),
                scalar if self.cx.scalar(ty).is_float() => scalar,
                scalar => self.make(Op::FmovFromGeneral, super::word(lanes.lane.bits()), (scalar,)),
            },
        };
        parts
    }

    pub(super) fn vector_operation(&mut self, inst: ir::Inst) -> Parts {
        use Opcode::*;
        let (opcode, operands) = (self.f.opcode(inst), self.f.operands(inst));
        let lanes = match (opcode, self.lanes_of(inst.into())) {
            (ExtractElement | InsertElement, _) => return self.lane_operation(inst),
            (ShuffleVector, _) => return self.shuffle(inst),
            (_, Some(lanes)) => lanes,
            (_, None) => return self.parts(operands[0]),
        };
        let op = match opcode {
            Freeze => return self.vector(operands[0], lanes.lane),
            Add | Sub | Mul if let Some(parts) = self.combined_arithmetic(inst, lanes) => {
                return parts;
            }
            FAdd | FSub if let Some(factors) = self.as_fusable(inst, operands[1]) => {
                return self.fused_vectors(lanes, factors, operands[0], opcode == FSub);
            }
            FAdd if let Some(factors) = self.as_fusable(inst, operands[0]) => {
                return self.fused_vectors(lanes, factors, operands[1], false);
            }
            Mul if lanes.lane == Size::D => return self.product_by_lanes(lanes, operands),
            Shl | LShr | AShr => return self.vector_shift(opcode, lanes, operands[0], operands[1]),
            ICmp | FCmp => return self.vector_comparison(inst, lanes),
            Select => {
                let [chosen, one, other] =
                    [0, 1, 2].map(|at| self.vector(operands[at], lanes.lane));
                return self.each_into(lanes, Op::VBsl, &chosen, |at| (one[at], other[at]));
            }
            Trunc | ZExt | SExt | PtrToInt | PtrToAddr | IntToPtr | AddrSpaceCast | FpExt
            | FpTrunc => return self.vector_cast(inst, lanes),
            Xor if self.as_inverted_vector(inst.into()).is_some() => Op::VMvn,
            And | Or
                if let Some(at) =
                    (0..2).find(|&at| self.as_inverted_vector(operands[at]).is_some()) =>
            {
                let values = [
                    operands[1 - at],
                    self.as_inverted_vector(operands[at]).expect("an inversion"),
                ];
                return self.lanewise(
                    lanes,
                    if opcode == And { Op::VBic } else { Op::VOrn },
                    &values,
                );
            }
            Sub if self.splat_number(operands[0]) == Some(0) => {
                return self.lanewise(lanes, Op::VNeg, &operands[1..]);
            }
            Add => Op::VAdd,
            Sub => Op::VSub,
            Mul => Op::VMul,
            And => Op::VAnd,
            Or => Op::VOrr,
            Xor => Op::VEor,
            FNeg => Op::VFneg,
            FAdd => Op::VFadd,
            FSub => Op::VFsub,
            FMul => Op::VFmul,
            FDiv => Op::VFdiv,
            SiToFp => Op::VScvtf,
            UiToFp => Op::VUcvtf,
            FpToSi => Op::VFcvtzs,
            FpToUi => Op::VFcvtzu,
            _ => unreachable!("{opcode:?} has been expanded"),
        };
        self.lanewise(lanes, op, operands)
    }

    fn as_inverted_vector(&self, value: Value) -> Option<Value> {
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

    fn product_by_lanes(&mut self, lanes: Lanes, factors: &[Value]) -> Parts {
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
    fn combined_arithmetic(&mut self, inst: ir::Inst, lanes: Lanes) -> Option<Parts> {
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

    fn as_shifted_vector(&self, value: Value, shift: Opcode) -> Option<(Value, u64)> {
        let [source, amount] = self.only_for_here(value, shift)?;
        Some((
            source,
            self.splat_number(amount)
                .filter(|amount| (1..self.bits(value).into()).contains(amount))?,
        ))
    }

    fn vector_shift(&mut self, opcode: Opcode, lanes: Lanes, value: Value, amount: Value) -> Parts {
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

    fn vector_comparison(&mut self, inst: ir::Inst, lanes: Lanes) -> Parts {
        use Predicate::*;
        let (predicate, left, right) = (
            self.f.op(inst).predicate().unwrap_or(Eq),
            self.f.operand(inst, 0),
            self.f.operand(inst, 1),
        );
        if let Some([one, other]) = self
            .only_for_here(left, Opcode::And)
            .filter(|_| matches!(predicate, Eq | Ne) && self.splat_number(right) == Some(0))
        {
            let shares_bits = self.lanewise(lanes, Op::VCmtst, &[one, other]);
            return if predicate == Ne {
                shares_bits
            } else {
                self.each(lanes, Op::VMvn, |at| (shares_bits[at],))
            };
        }
        // An unordered comparison is the opposite of an ordered one.
        let is_inverted = predicate == Ne || (Uno..=True).contains(&predicate);
        let plain = if predicate.is_float() && is_inverted {
            Predicate::ALL[True as usize - predicate as usize]
        } else {
            predicate
        };
        let (forwards, backwards) = match plain {
            Eq | Ne => (Some(Op::VCmeq), None),
            Sgt => (Some(Op::VCmgt), None),
            Sge => (Some(Op::VCmge), None),
            Ugt => (Some(Op::VCmhi), None),
            Uge => (Some(Op::VCmhs), None),
            Slt => (None, Some(Op::VCmgt)),
            Sle => (None, Some(Op::VCmge)),
            Ult => (None, Some(Op::VCmhi)),
            Ule => (None, Some(Op::VCmhs)),
            Oeq => (Some(Op::VFcmeq), None),
            Ogt => (Some(Op::VFcmgt), None),
            Oge => (Some(Op::VFcmge), None),
            Olt => (None, Some(Op::VFcmgt)),
            Ole => (None, Some(Op::VFcmge)),
            One => (Some(Op::VFcmgt), Some(Op::VFcmgt)),
            Ord => (Some(Op::VFcmge), Some(Op::VFcmgt)),
            _ => (None, None),
        };
        let holds = match (
            forwards.map(|op| self.lanewise(lanes, op, &[left, right])),
            backwards.map(|op| self.lanewise(lanes, op, &[right, left])),
        ) {
            (Some(one), Some(other)) => self.each(lanes, Op::VOrr, |at| (one[at], other[at])),
            (one, other) => one
                .or(other)
                .unwrap_or_else(|| self.vector_constant(self.cx.zero(self.f.op(inst).ty), lanes)),
        };
        if is_inverted { self.each(lanes, Op::VMvn, |at| (holds[at],)) } else { holds }
    }

    /// From lanes whose lowest bit counts.
    pub(super) fn as_mask(&mut self, lanes: Lanes, parts: &[Reg]) -> Parts {
        let raised = self.each(lanes, Op::VShl, |at| (parts[at], lanes.lane.bits() - 1));
        self.each(lanes, Op::VCmltZero, |at| (raised[at],))
    }

    fn vector_cast(&mut self, inst: ir::Inst, lanes: Lanes) -> Parts {
        let (opcode, source) = (self.f.opcode(inst), self.f.operand(inst, 0));
        let own = self.lanes_of(source).expect("a packed vector");
        let shifted = [Opcode::LShr, Opcode::AShr]
            .into_iter()
            .find_map(|shift| self.as_shifted_vector(source, shift));
        let half = own.lane.bits() / 2;
        if let Some((wide, amount)) = shifted.filter(|&(_, amount)| {
            opcode == Opcode::Trunc
                && own.registers() == 1
                && amount <= half.into()
                && self.bits(inst.into()) >= 8
        }) {
            let (wide, narrow) = (self.vector(wide, own.lane)[0], own.with(Size::of_bits(half)));
            let narrowed = self.make(Op::VShrn, narrow.lane.vector(false), (wide, amount));
            return self.resize(smallvec![narrowed], narrow, lanes.lane, false);
        }
        let parts = self.vector(source, own.lane);
        match opcode {
            Opcode::FpExt => self.long(lanes, Op::VFcvtl, |at| (parts[at / 2],)),
            Opcode::FpTrunc => {
                let joined = |pair: &[Reg]| {
                    let narrowed: Parts = pair
                        .iter()
                        .map(|&part| self.make(Op::VFcvtn, lanes.lane.vector(false), (part,)))
                        .collect();
                    narrowed.get(1).map_or(narrowed[0], |&high| {
                        self.update(Class::Vector, narrowed[0], Op::InsLane, Size::D, (high, 1, 0))
                    })
                };
                parts.chunks(2).map(joined).collect()
            }
            _ if self.bits(inst.into()) == 1 => {
                let resized = self.resize(parts, own, lanes.lane, false);
                self.as_mask(lanes, &resized)
            }
            _ if self.bits(source) == 1 => {
                let ones = self.resize(parts, own, lanes.lane, true);
                if opcode == Opcode::SExt {
                    ones
                } else {
                    self.each(lanes, Op::VNeg, |at| (ones[at],))
                }
            }
            _ => self.resize(parts, own, lanes.lane, opcode == Opcode::SExt),
        }
    }
}
