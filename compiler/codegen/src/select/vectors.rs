//! Vectors on NEON, a register at a time.

use super::{Parts, Selector};
use crate::machine::Class;
use crate::shape::{Lanes, part_count};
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
    pub(super) fn half_size(lanes: Lanes, at: usize) -> Size {
        Size::of_bits(lanes.lane.bits() / 2).vector(at % 2 == 1)
    }

    pub(super) fn long<Sources: Operands>(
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
