//! Whether a loop can be vectorised, whether that pays, and with how many lanes.

use super::accesses::{Stream, streams};
use super::carried::is_recurrence;
use super::checks::{Check, overlap_checks};
use super::reductions::{Reduction, Style};
use super::{INTERLEAVE, Refusal, WIDTH};
use crate::loops::hints::Hints;
use crate::loops::{Count, Evolution};
use crate::utils::cost::cost;
use crate::utils::is_speculatable;
use litkit_ir::{Attr, Inst, Intrinsic, Opcode, Type, Value};
use litkit_memory::Aliasing;
use litkit_passes::Log;
use rustc_hash::FxHashSet;
use std::cell::RefCell;

const REGISTER_BITS: u32 = 128;
/// No value is spread over more registers than this.
const MAX_REGISTERS: u32 = 4;
const MAX_SIZE: usize = 512;
/// What any vector loop has besides its work: a step and a branch.
const OVERHEAD: u32 = 2;

pub(super) struct Plan {
    pub width: u32,
    /// How many vectors of that width each round works on.
    pub parts: u32,
    pub back_edges: Count,
    /// The phis that count, each with its step.
    pub inductions: Vec<(Inst, i64)>,
    pub reductions: Vec<Reduction>,
    /// The phis that keep a value for one round, each with that value.
    pub recurrences: Vec<(Inst, Value)>,
    pub streams: Vec<Stream>,
    pub checks: Vec<Check>,
    /// The instructions whose values are needed in every lane.
    pub widened: FxHashSet<Inst>,
}

pub(super) fn is_lane(ty: Type) -> bool {
    matches!(ty.int_bits(), Some(1 | 8 | 16 | 32 | 64))
        || ty == Type::FLOAT
        || ty == Type::DOUBLE
        || ty == Type::PTR
}

/// The intrinsics that are one instruction on vectors, and have no type but that of their result.
fn is_lanewise(intrinsic: Intrinsic) -> bool {
    use Intrinsic::*;
    matches!(
        intrinsic,
        Abs | Smax
            | Smin
            | Umax
            | Umin
            | UaddSat
            | UsubSat
            | SaddSat
            | SsubSat
            | Fshl
            | Fshr
            | Bswap
            | Ctpop
            | Fabs
            | Sqrt
            | Fma
            | Fmuladd
            | Minnum
            | Maxnum
            | Minimum
            | Maximum
            | Copysign
            | Floor
            | Ceil
            | Trunc
            | Round
            | Rint
    )
}

impl Plan {
    pub(super) fn new(
        evolution: Evolution,
        aliasing: &Aliasing,
        log: &Log,
    ) -> Result<Plan, Refusal> {
        let Evolution { module, f, shape } = evolution;
        let (hints, query) = (Hints::of(f, shape.latch), evolution.query());
        let given = |setting, hint| {
            log.number(setting)
                .map(i64::cast_unsigned)
                .or(hints.number(hint))
                .filter(|&n| n.is_power_of_two() && n <= 64)
                .map(|n| n as u32)
        };
        let (given_width, given_parts) =
            (given(WIDTH, "vectorize.width"), given(INTERLEAVE, "interleave.count"));
        let is_forced = hints.has("vectorize.enable") || given_width.is_some();
        let require = |condition: bool, reason| if condition { Ok(()) } else { Err(reason) };
        let is_disabled = hints.number("vectorize.enable") == Some(0)
            || given_width == Some(1)
            || hints.has("disable_nonforced") && !is_forced;
        require(!is_disabled, "vectorization is explicitly disabled")?;
        let has_vectors = module.triple.is_aarch64() || module.triple.is_x86_64();
        require(
            (has_vectors || is_forced) && !query.function_has(Attr::NoImplicitFloat),
            "the target has no vector registers to use",
        )?;
        require(
            is_forced || !query.function_has(Attr::OptSize) && !query.function_has(Attr::MinSize),
            "the function is optimized for size",
        )?;
        let is_plain = shape
            .blocks
            .iter()
            .all(|&block| f.terminator(block).is_some_and(|end| f.opcode(end) == Opcode::Br));
        require(
            is_plain
                && shape.exiting(f) == [shape.latch]
                && shape.is_acyclic(f)
                && shape.insts(f).nth(MAX_SIZE).is_none(),
            "loop control flow is not understood by vectorizer",
        )?;
        for inst in shape.insts(f) {
            let is_marker = matches!(
                module.called_intrinsic(f, inst),
                Some(Intrinsic::Assume | Intrinsic::NoaliasScopeDecl)
            );
            match f.opcode(inst) {
                Opcode::Phi | Opcode::Br => {}
                Opcode::Call if is_marker => {}
                Opcode::Call => require(
                    module.called_intrinsic(f, inst).is_some_and(is_lanewise),
                    "call instruction cannot be vectorized",
                )?,
                opcode => {
                    let is_always_run = shape.dominates(f.block_of(inst), shape.latch)
                        && matches!(opcode, Opcode::Load | Opcode::Store);
                    require(
                        is_always_run || is_speculatable(module, f, inst, None),
                        "control flow cannot be substituted for a select",
                    )?;
                }
            }
        }
        let count = evolution.exit_count(shape.latch);
        let back_edges = count.formula.ok_or("could not determine number of loop iterations")?;
        let (mut inductions, mut reductions, mut recurrences) =
            (Vec::new(), Vec::new(), Vec::new());
        for phi in f.phis(shape.header) {
            match evolution.of(phi.into()) {
                Some(counter) => inductions.push((phi, counter.stride() as i64)),
                None if is_recurrence(&evolution, phi) => {
                    recurrences.extend(shape.start_and_next(f, phi).map(|(_, next)| (phi, next)))
                }
                None => reductions.push(Reduction::of(&evolution, phi).ok_or(
                    "value that could not be identified as reduction is used outside the loop",
                )?),
            }
        }
        let assumed = RefCell::default();
        let streams = streams(&evolution, &assumed)?;
        let is_short =
            back_edges.bits() <= 32 || count.most <= Some(u32::MAX.into()) && count.most.is_some();
        require(is_short || assumed.borrow().is_empty(), "cannot identify array bounds")?;
        let mut plan = Plan {
            width: 0,
            parts: 0,
            back_edges,
            inductions,
            reductions,
            recurrences,
            streams,
            checks: Vec::new(),
            widened: FxHashSet::default(),
        };
        plan.find_widened(&evolution)?;

        let most = count
            .most
            .map_or(u64::MAX, |most| most.saturating_add(1))
            .min(1 << (plan.back_edges.bits() - 1));
        let widths = [2, 4, 8, 16]
            .into_iter()
            .filter(|&width| u64::from(width) <= most && plan.fits(&evolution, width));
        let best =
            widths.min_by_key(|&width| (plan.cost(&evolution, width) - OVERHEAD) * (16 / width));
        plan.width = given_width
            .or(best)
            .filter(|&width| u64::from(width) <= most)
            .ok_or("the loop has too few iterations")?;
        let scalar: u32 = shape.insts(f).map(|inst| cost(module, f, inst)).sum();
        let vector = plan.cost(&evolution, plan.width);
        require(
            is_forced || 5 * vector <= 4 * scalar * plan.width,
            "the cost-model indicates that vectorization is not beneficial",
        )?;
        let is_roomy = vector <= 24 && most >= 4 * u64::from(plan.width);
        plan.parts = given_parts
            .filter(|&parts| u64::from(parts * plan.width) <= most)
            .unwrap_or(if is_roomy { 2 } else { 1 });
        loop {
            match overlap_checks(&evolution, aliasing, &plan.streams, plan.width * plan.parts) {
                Ok(mut checks) => {
                    checks.extend(assumed.take().into_iter().map(Check::Wraps));
                    return Ok(Plan { checks, ..plan });
                }
                Err(_) if plan.parts > 1 => plan.parts /= 2,
                Err(_) if plan.width > 4 => plan.width /= 2,
                Err(reason) => return Err(reason),
            }
        }
    }

    /// What is stored, reduced or used afterwards, and all that goes into that.
    fn find_widened(&mut self, evolution: &Evolution) -> Result<(), Refusal> {
        let Evolution { f, shape, .. } = *evolution;
        let stored = shape
            .insts(f)
            .filter(|&inst| f.opcode(inst) == Opcode::Store)
            .map(|store| f.operand(store, 0));
        let leaving = f.phis(shape.exits[0]).map(|phi| f.operand(phi, 0)).filter(|&value| {
            self.as_counter(evolution, value).is_none()
                && self.reductions.iter().all(|reduction| value != reduction.next.into())
        });
        let mut pending: Vec<Value> = stored
            .chain(leaving)
            .chain(
                self.reductions
                    .iter()
                    .map(|reduction| reduction.widened_root(f))
                    .chain(self.recurrences.iter().map(|&(_, next)| next)),
            )
            .collect();
        while let Some(value) = pending.pop() {
            if !is_lane(f.ty(value)) {
                return Err("instruction return type cannot be vectorized");
            }
            let Some(inst) = shape.inner(f, value).filter(|&inst| self.widened.insert(inst)) else {
                continue;
            };
            match f.opcode(inst) {
                Opcode::Load => {}
                _ if evolution.counter(inst).is_some() => {}
                Opcode::Phi if self.inductions.iter().any(|&(phi, _)| phi == inst) => {
                    return Err("a pointer is needed in every lane");
                }
                Opcode::Phi if f.block_of(inst) == shape.header => {}
                Opcode::Phi => {
                    let conditions = shape
                        .blocks
                        .iter()
                        .filter(|&&block| block != shape.latch)
                        .filter_map(|&block| f.terminator(block));
                    pending.extend(
                        conditions
                            .map(|end| f.operand(end, 0))
                            .filter(|value| value.as_block().is_none())
                            .chain(f.operands(inst).iter().copied()),
                    );
                }
                Opcode::GetElementPtr | Opcode::ExtractValue | Opcode::ExtractElement => {
                    return Err("instruction cannot be vectorized");
                }
                Opcode::Call => pending.extend(f.call_args(inst)),
                _ => pending.extend(f.operands(inst)),
            }
        }
        Ok(())
    }

    /// The induction that a value is, and whether it is that of the next round.
    pub(super) fn as_counter(&self, evolution: &Evolution, value: Value) -> Option<(usize, bool)> {
        self.inductions.iter().enumerate().find_map(|(index, &(phi, _))| {
            let is_next = evolution.shape.start_and_next(evolution.f, phi)?.1 == value;
            (is_next || value == phi.into()).then_some((index, is_next))
        })
    }

    fn fits(&self, evolution: &Evolution, width: u32) -> bool {
        self.widened
            .iter()
            .all(|&inst| registers(evolution, evolution.f.ty(inst), width) <= MAX_REGISTERS)
    }

    /// Roughly the instructions of one round of the vector loop.
    fn cost(&self, evolution: &Evolution, width: u32) -> u32 {
        let f = evolution.f;
        let of_inst = |&inst: &Inst| {
            let own = registers(evolution, f.ty(inst), width);
            let read = || registers(evolution, f.ty(f.operand(inst, 0)), width);
            let is_narrow = evolution.module.layout.size_in_bits(f.ty(inst)).min * u64::from(width)
                < 64
                && f.ty(inst) != Type::I1;
            u32::from(is_narrow) * width
                + match f.opcode(inst) {
                    Opcode::Load => 0,
                    Opcode::Phi if f.block_of(inst) == evolution.shape.header => {
                        own * u32::from(evolution.counter(inst).is_some())
                    }
                    Opcode::Mul if f.ty(inst) == Type::I64 => 4 * width,
                    Opcode::UDiv | Opcode::SDiv | Opcode::URem | Opcode::SRem
                        if f.ty(inst) != Type::I64 =>
                    {
                        6 * own
                    }
                    Opcode::UDiv | Opcode::SDiv | Opcode::URem | Opcode::SRem | Opcode::FRem => {
                        8 * width
                    }
                    Opcode::Phi | Opcode::Select => 2 * own,
                    _ => own.max(read()),
                }
        };
        let of_stream = |stream: &Stream| match stream.is_scattered() {
            true => 2 * width,
            false => {
                registers(evolution, stream.ty, width)
                    * (stream.members.len() as u32 + u32::from(stream.start.stride() < 0) * 2)
            }
        };
        let in_order =
            self.reductions.iter().filter(|reduction| reduction.style == Style::InOrder).count()
                as u32;
        OVERHEAD
            + in_order * (2 * width - 1)
            + self.widened.iter().map(of_inst).sum::<u32>()
            + self.streams.iter().map(of_stream).sum::<u32>()
    }
}

fn registers(evolution: &Evolution, ty: Type, width: u32) -> u32 {
    (evolution.module.layout.size_in_bits(ty).min as u32 * width).div_ceil(REGISTER_BITS)
}

impl Evolution<'_> {
    /// An integer that moves by the same step in each round, and is cheaper to count than to compute.
    pub(super) fn counter(&self, inst: Inst) -> Option<crate::loops::Affine> {
        let is_candidate =
            self.f.ty(inst).is_int() && matches!(self.f.opcode(inst), Opcode::Phi | Opcode::Trunc);
        self.of(inst.into()).filter(|_| is_candidate)
    }
}
