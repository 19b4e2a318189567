//! Joins two neighbouring accesses into `ldp` or `stp`, and a step of the base into an access.
//!
//! It runs before allocation, where no reuse of a register is in the way, and again after it.

use super::{compact, erase};
use crate::{MachinePass, MachineUnit};
use litkit_aarch64::{Addressing, Effects, Inst, Marks, Op, Operand, Reg, Size};
use litkit_passes::Preserved;

pub(crate) static PASS: MachinePass =
    MachinePass::new("aarch64-ldst-opt", "AArch64 load / store optimization pass", run);

const WINDOW: usize = 16;
/// Each pair, followed by its forms that move the base before and after.
const PAIRS: [[Op; 3]; 5] = [
    [Op::Ldp, Op::LdpPre, Op::LdpPost],
    [Op::Stp, Op::StpPre, Op::StpPost],
    [Op::Ldpsw, Op::LdpswPre, Op::LdpswPost],
    [Op::LdpFp, Op::LdpFpPre, Op::LdpFpPost],
    [Op::StpFp, Op::StpFpPre, Op::StpFpPost],
];

/// A load or store at a base plus a number.
#[derive(Clone, Copy)]
struct Access {
    /// The scaled form, or the pair.
    op: Op,
    /// Which operand the base is. The offset follows it.
    position: usize,
    base: Operand,
    offset: i32,
    bytes: i32,
}

fn as_access(inst: &Inst) -> Option<Access> {
    let (op, position) = match inst.op.addressing() {
        Some((op, Addressing::Scaled | Addressing::Unscaled)) => (op, 1),
        _ if inst.has(Effects::LOADS | Effects::STORES)
            && PAIRS.iter().any(|forms| forms[0] == inst.op) =>
        {
            (inst.op, 2)
        }
        _ => return None,
    };
    let bytes = inst.size.bytes() as i32 * position as i32;
    Some(Access {
        op,
        position,
        base: inst.operands[position],
        offset: inst.number(position + 1)?,
        bytes,
    })
}

fn is_barrier(inst: &Inst) -> bool {
    inst.has(Effects::OTHER | Effects::BRANCHES)
        || inst.marks.intersects(Marks::VOLATILE | Marks::FRAME)
}

/// Whether two instructions must stay in their order.
fn conflict(one: &Inst, other: &Inst) -> bool {
    let overwrites = |writer: &Inst, user: &Inst| {
        writer
            .written()
            .any(|written| written != Reg::ZR && user.regs().any(|(_, reg)| reg == written))
    };
    let memory = Effects::LOADS | Effects::STORES;
    let may_overlap = || match (as_access(one), as_access(other)) {
        _ if one.marks.contains(Marks::SPILL) != other.marks.contains(Marks::SPILL) => false,
        (Some(a), Some(b)) if a.base == b.base => {
            a.offset < b.offset + b.bytes && b.offset < a.offset + a.bytes
        }
        (Some(a), Some(b)) => a.base.as_slot().is_none() || b.base.as_slot().is_none(),
        _ => true,
    };
    overwrites(one, other)
        || overwrites(other, one)
        || one.has(memory)
            && other.has(memory)
            && (one.has(Effects::STORES) || other.has(Effects::STORES))
            && may_overlap()
}

/// One instruction for two of the same kind, the lower first.
fn joined(low: &Inst, high: &Inst, access: Access) -> Option<Inst> {
    let ([one, base, offset, _], other) = (low.operands, high.operands[0]);
    let (is_slot, at) = (base.as_slot().is_some(), i64::from(low.number(2)?));
    if one == Reg::ZR.into() && other == one && low.size != Size::X {
        let size = low.size.doubled();
        return Some(Inst::new(
            if is_slot { Op::Str } else { Op::Str.with_offset(size, at)? },
            size,
            (one, base, offset),
        ));
    }
    let op = match access.op {
        Op::Ldr => Op::Ldp,
        Op::Str => Op::Stp,
        Op::LdrSignedX => Op::Ldpsw,
        Op::LdrFp => Op::LdpFp,
        Op::StrFp => Op::StpFp,
        _ => return None,
    };
    let is_distinct = one != other || low.has(Effects::STORES);
    (op.has_size(low.size) && op.takes(low.size, 3, at) && is_distinct)
        .then(|| Inst::new(op, low.size, (one, other, base, offset)))
}

/// Returns where the joined instruction is.
fn pair(insts: &mut [Inst], at: usize) -> Option<usize> {
    let (first, own) = (insts[at], as_access(&insts[at]).filter(|access| access.position == 1)?);
    if first.written().any(|reg| own.base == reg.into()) {
        return None;
    }
    for later in (at + 1..insts.len()).take(WINDOW) {
        let (second, between) = (insts[later], &insts[at + 1..later]);
        if is_barrier(&second)
            || second.op.writes(0) && second.operands[0] == own.base && as_access(&second).is_none()
        {
            return None;
        }
        let is_neighbour = |other: &Access| {
            other.op == own.op
                && other.base == own.base
                && second.size == first.size
                && other.offset.abs_diff(own.offset) == own.bytes as u32
        };
        let Some(other) = as_access(&second).filter(is_neighbour) else { continue };
        let Some(both) = (if own.offset < other.offset {
            joined(&first, &second, own)
        } else {
            joined(&second, &first, own)
        }) else {
            continue;
        };
        let (kept, erased) = match [&second, &first]
            .map(|moved| between.iter().all(|inst| !conflict(moved, inst)))
        {
            [true, _] => (at, later),
            [_, true] => (later, at),
            _ => continue,
        };
        insts[kept] =
            Inst { marks: first.marks & second.marks, origin: insts[kept].origin, ..both };
        erase(&mut insts[erased]);
        return Some(kept);
    }
    None
}

/// What an instruction adds to a register in place.
fn step_of(inst: &Inst, base: Reg) -> Option<i32> {
    let sign = [(Op::AddImm, 1), (Op::SubImm, -1)].into_iter().find(|&(op, _)| op == inst.op)?.1;
    (inst.size == Size::X && inst.reg(0) == Some(base) && inst.reg(1) == Some(base))
        .then(|| Some(sign * inst.number(2)?))?
}

fn move_base(insts: &mut [Inst], at: usize) -> Option<()> {
    let (inst, access) = (insts[at], as_access(&insts[at])?);
    let base = access.base.as_reg().filter(|&base| {
        base < Reg::FP && !inst.operands[..access.position].contains(&access.base)
    })?;
    let next_mention = |positions: &mut dyn Iterator<Item = usize>| {
        let found = positions.take(WINDOW).find(|&other| {
            is_barrier(&insts[other]) || insts[other].regs().any(|(_, reg)| reg == base)
        })?;
        Some((found, step_of(&insts[found], base)?))
    };
    let after = next_mention(&mut (at + 1..insts.len()))
        .filter(|&(_, step)| access.offset == 0 || access.offset == step);
    let (found, step) = after.or_else(|| {
        next_mention(&mut (0..at).rev())
            .filter(|&(_, step)| access.offset == 0 || access.offset == -step)
    })?;
    let is_post = (found > at) == (access.offset == 0);
    let op = match PAIRS.iter().find(|forms| forms[0] == access.op) {
        Some(forms) => forms[1 + usize::from(is_post)],
        None => access.op.addressed(if is_post { Addressing::Post } else { Addressing::Pre }),
    };
    op.takes(inst.size, access.position + 1, step.into()).then(|| {
        (insts[at].op, insts[at].operands[access.position + 1]) = (op, step.into());
        erase(&mut insts[found]);
    })
}

fn run(unit: &mut MachineUnit) -> Preserved {
    let (f, mut changed) = (&mut *unit.f, false);
    let is_allocated = f.classes.is_empty();
    let is_candidate =
        |inst: &Inst| inst.has(Effects::LOADS | Effects::STORES) && !is_barrier(inst);
    for &block in &f.order {
        let insts = &mut f.blocks[block].insts;
        for at in 0..insts.len() {
            // Zeros that were joined may be joined again.
            while is_candidate(&insts[at]) && pair(insts, at) == Some(at) {}
            if is_allocated && is_candidate(&insts[at]) {
                move_base(insts, at);
            }
        }
        changed |= compact(insts);
    }
    Preserved::GRAPH.if_changed(changed)
}
