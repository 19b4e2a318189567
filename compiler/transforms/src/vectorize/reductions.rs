//! Sums, products, minima and the like: each lane keeps its own, and they are combined at the end.

use crate::loops::Evolution;
use crate::utils::calls::call_intrinsic;
use crate::utils::emit::Emitter;
use crate::utils::ensure;
use litkit_ir::{Flags, Function, Inst, Intrinsic, Opcode, Predicate, Value};
use litkit_values::{Float, Kind};

pub(super) struct Reduction {
    pub phi: Inst,
    /// Its value for the next round.
    pub next: Inst,
    pub style: Style,
    /// The operation that combines two partial results.
    pub kind: Kind,
    /// The intrinsic that combines the lanes of one.
    pub across: Intrinsic,
    pub flags: Flags,
    /// The instructions from the phi to `next`.
    pub chain: Vec<Inst>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Style {
    InLanes,
    /// A sum of floating-point numbers that may not be reordered: each lane is added in its turn.
    InOrder,
    /// It becomes this value once a condition holds.
    Flag(Value),
}

fn across(kind: Kind) -> Option<Intrinsic> {
    use Intrinsic::*;
    let table: [(Kind, Intrinsic); 11] = [
        (Opcode::Add.into(), VectorReduceAdd),
        (Opcode::Mul.into(), VectorReduceMul),
        (Opcode::And.into(), VectorReduceAnd),
        (Opcode::Or.into(), VectorReduceOr),
        (Opcode::Xor.into(), VectorReduceXor),
        (Opcode::FAdd.into(), VectorReduceFadd),
        (Opcode::FMul.into(), VectorReduceFmul),
        (Smax.into(), VectorReduceSmax),
        (Smin.into(), VectorReduceSmin),
        (Umax.into(), VectorReduceUmax),
        (Umin.into(), VectorReduceUmin),
    ];
    table.into_iter().find(|row| row.0 == kind).map(|row| row.1)
}

impl Reduction {
    /// Each link of the chain has the one before it as one operand, and nothing else sees a link.
    pub(super) fn of(evolution: &Evolution, phi: Inst) -> Option<Reduction> {
        let Evolution { f, shape, .. } = *evolution;
        let next = shape.inner(f, shape.start_and_next(f, phi)?.1)?;
        ensure(f.users(next).all(|user| user == phi || !shape.contains(f.block_of(user))))?;
        if let Some(set) = Self::flag_value(evolution, phi, next) {
            let (kind, across) = (Opcode::Or.into(), Intrinsic::VectorReduceOr);
            return Some(Reduction {
                phi,
                next,
                style: Style::Flag(set),
                kind,
                across,
                flags: Flags::empty(),
                chain: Vec::new(),
            });
        }
        let (mut chain, mut last, mut kind, mut flags) = (Vec::new(), phi, None, Flags::FAST);
        while last != next {
            let link = f
                .users(last)
                .next()
                .filter(|&link| f.has_one_use(last) && shape.contains(f.block_of(link)))?;
            let term = evolution.query().term(link.into());
            let subtracts = term.kind == Opcode::Sub && term.args[0] == Value::from(last);
            let own = if subtracts { Opcode::Add.into() } else { term.kind };
            ensure(
                across(own).is_some()
                    && *kind.get_or_insert(own) == own
                    && shape.dominates(f.block_of(link), shape.latch),
            )?;

            flags &= term.flags;
            chain.push(link);
            last = link;
        }
        let is_free = f.ty(phi).is_int() || flags.contains(Flags::REASSOC);
        ensure(is_free || chain.len() == 1 && kind? == Opcode::FAdd)?;
        let style = if is_free { Style::InLanes } else { Style::InOrder };
        Some(Reduction { phi, next, style, kind: kind?, across: across(kind?)?, flags, chain })
    }

    fn flag_value(evolution: &Evolution, phi: Inst, next: Inst) -> Option<Value> {
        let Evolution { f, shape, .. } = *evolution;
        let (Opcode::Select, &[_, yes, no]) = (f.opcode(next), f.operands(next)) else {
            return None;
        };
        let set = if yes == phi.into() { no } else { Some(yes).filter(|_| no == phi.into())? };
        (f.has_one_use(phi) && f.ty(phi).is_int() && shape.is_invariant(f, set)).then_some(set)
    }

    /// The value that it needs in every lane.
    pub(super) fn widened_root(&self, f: &Function) -> Value {
        let addend = f.operands(self.next).iter().find(|&&operand| operand != self.phi.into());
        addend.copied().filter(|_| self.style == Style::InOrder).unwrap_or(self.next.into())
    }

    /// The value that changes nothing, for an operation that cannot take its start twice.
    pub(super) fn neutral(&self, out: &Emitter) -> Option<Value> {
        let ty = out.f.ty(self.phi);
        let float = |value| out.f.cx.float(ty, Float::of(ty, value).bits).into();
        match self.across {
            Intrinsic::VectorReduceAdd | Intrinsic::VectorReduceXor => Some(out.int(ty, 0)),
            Intrinsic::VectorReduceMul => Some(out.int(ty, 1)),
            Intrinsic::VectorReduceFadd => Some(float(-0.0)),
            Intrinsic::VectorReduceFmul => Some(float(1.0)),
            _ => None,
        }
    }

    /// The result, from that of each part.
    pub(super) fn combine(&self, out: &mut Emitter, start: Value, parts: &[Value]) -> Value {
        match (self.style, out.f.cx.vector_len(out.f.ty(parts[0]))) {
            (Style::Flag(set), Some((width, _))) => {
                let starts = out.splat(start, width, "");
                let changed: Vec<_> = parts
                    .iter()
                    .map(|&part| out.compare(Predicate::Ne, part, starts, ""))
                    .collect();
                let is_set = self.fold_lanes(out, &changed);
                out.select(is_set, set, start, "rdx.select")
            }
            (Style::InLanes, _) => self.fold_lanes(out, parts),
            _ => parts[0],
        }
    }

    fn fold_lanes(&self, out: &mut Emitter, parts: &[Value]) -> Value {
        let ty = out.f.ty(parts[0]);
        let all = parts[1..].iter().fold(parts[0], |all, &part| match self.kind {
            Kind::Call(pick) => out.pick(pick, all, part),
            kind => out.flagged(kind.opcode(), self.flags, all, part, "bin.rdx"),
        });
        let first = self.neutral(out).filter(|_| out.f.cx.scalar(ty).is_float());
        let args: Vec<_> = first.into_iter().chain([all]).collect();
        let call = call_intrinsic(out.module, out.f, out.position, self.across, &[ty], &args);
        out.f.op_mut(call).flags = self.flags;
        call.into()
    }
}
