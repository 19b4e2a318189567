//! Tidies the copies that allocation leaves: drops those that change nothing, and moves the others
//! to where they cost least.

use super::{compact, erase, is_pure};
use crate::machine::{Block, Cfg, MachineFunction};
use crate::{MachinePass, MachineUnit};
use cranelift_entity::EntityRef;
use litkit_aarch64::{Effects, Inst, Op, Operand, Reg, RegSet, Size};
use litkit_passes::Preserved;
use smallvec::SmallVec;

pub(crate) static PASS: MachinePass =
    MachinePass::new("machine-cp", "Machine Copy Propagation Pass", run);

/// Copies whose two sides are still equal.
type Equal = SmallVec<[(Operand, Operand, Size); 8]>;

const REMEMBERED: usize = 8;
/// The allocator never uses these, and their uses are not all in the code.
const UNMANAGED: RegSet = RegSet::of(Reg::FP)
    .union(RegSet::of(Reg::SP))
    .union(RegSet::span(Reg::x(16), Reg::x(17)))
    .union(RegSet::of(Reg::v(31)));

fn run(unit: &mut MachineUnit) -> Preserved {
    let (cfg, f) = (Cfg::new(unit.f), &mut *unit.f);
    propagate(f, &cfg);
    f.find_live_registers(&cfg);
    for position in 0..f.order.len() {
        sink(f, &cfg, f.order[position]);
    }
    for position in 0..f.order.len() {
        hoist(f, &cfg, f.order[position]);
    }
    Preserved::GRAPH
}

/// Reads the source of a copy in the place of its result, through blocks with one predecessor.
fn propagate(f: &mut MachineFunction, cfg: &Cfg) {
    let mut at_end = vec![Equal::new(); if f.order.len() > 1 { f.blocks.len() } else { 0 }];
    for &block in &f.order {
        let mut equal = if let [only] = cfg.before(block) {
            at_end[only.index()].clone()
        } else {
            Equal::new()
        };
        let mut insts = std::mem::take(&mut f.blocks[block].insts);
        for inst in &mut insts {
            let [to, from, ..] = inst.operands;
            let is_known = |&(a, b, size): &(Operand, Operand, Size)| {
                ((a, b) == (to, from) || (b, a) == (to, from)) && size.bits() >= inst.size.bits()
            };
            if inst.op == Op::Copy && (to == from || equal.iter().any(is_known)) {
                erase(inst);
                continue;
            }
            if !equal.is_empty() {
                let is_free =
                    |position: usize| !inst.op.writes(position) && !inst.has(Effects::IMPLICIT);
                for (position, reg) in inst
                    .regs()
                    .filter(|&(position, reg)| is_free(position) && !reg.is_vector())
                    .collect::<SmallVec<[_; 4]>>()
                {
                    let source = equal
                        .iter()
                        .find(|copy| copy.0 == reg.into())
                        .and_then(|copy| copy.1.as_reg());
                    // An access that moves its base must not also store it, nor a store its status.
                    source
                        .filter(|_| !inst.has(Effects::STORES) || inst.written().next().is_none())
                        .inspect(|&source| inst.operands[position] = source.into());
                }
                let (writes, is_call) = (f.touched(inst).1, f.is_call(inst));
                let is_changed = |side: Operand| {
                    side.as_reg().map_or(inst.op == Op::Copy && side == to, |reg| {
                        writes.has(reg) || is_call && reg.is_vector()
                    })
                };
                equal.retain(|copy| !is_changed(copy.0) && !is_changed(copy.1));
            }
            let [to, from, ..] = inst.operands;
            if inst.op == Op::Copy && to != from && !inst.regs().any(|(_, reg)| UNMANAGED.has(reg))
            {
                equal.drain(..usize::from(equal.len() == REMEMBERED));
                equal.push((to, from, inst.size));
            }
        }
        f.blocks[block].insts = insts;
        at_end
            .get_mut(block.index())
            .into_iter()
            .for_each(|known| *known = std::mem::take(&mut equal));
    }
}

/// Whether it only computes one register, from others or from a spill.
fn is_movable(inst: &Inst) -> bool {
    is_pure(inst)
        && inst.op.writes(0)
        && inst.reg(0).is_some()
        && !inst.regs().any(|(_, reg)| UNMANAGED.has(reg))
}

/// Erases what nothing reads, and moves what only one successor reads into it. So a path that needs
/// no frame does not touch a register that would have to be saved.
fn sink(f: &mut MachineFunction, cfg: &Cfg, block: Block) {
    let (mut insts, successors) = (std::mem::take(&mut f.blocks[block].insts), cfg.after(block));
    let is_fork = successors.len() == 2
        && insts.last().is_some_and(|last| last.has(Effects::BRANCHES) && !last.has(Effects::ENDS));
    let (mut live, mut read_later, mut written_later) =
        (f.live_out(block), RegSet::EMPTY, RegSet::EMPTY);
    let mut sunk: [Vec<Inst>; 2] = Default::default();
    for inst in insts.iter_mut().rev() {
        let (reads, writes) = f.touched(inst);
        if is_movable(inst)
            && !writes.meets(f.traits.reserved)
            && !(f.traits.is_strict_float && inst.regs().any(|(_, reg)| reg.is_vector()))
        {
            let is_alone = is_fork
                && !writes.meets(read_later | written_later)
                && !reads.meets(written_later)
                && inst.operands[1].as_slot().is_none();
            let needs = |side: usize| f.blocks[successors[side]].live_in.meets(writes);
            let side = (0..2).find(|&side| {
                is_alone
                    && needs(side)
                    && !needs(1 - side)
                    && cfg.before(successors[side]).len() == 1
            });
            if side.is_some() || !live.meets(writes) {
                if let Some(side) = side {
                    f.blocks[successors[side]].live_in =
                        (f.blocks[successors[side]].live_in - writes) | reads;
                    live = (live - writes) | reads;
                    sunk[side].push(*inst);
                }
                erase(inst);
                continue;
            }
        }
        let halved =
            if f.is_call(inst) { RegSet::span(Reg::v(0), Reg::v(31)) } else { RegSet::EMPTY };
        (live, read_later, written_later) =
            ((live - writes) | reads, read_later | reads, written_later | writes | halved);
    }
    compact(&mut insts);
    f.blocks[block].insts = insts;
    for (&successor, sunk) in successors.iter().zip(sunk) {
        f.blocks[successor].insts.splice(0..0, sunk.into_iter().rev());
    }
}

/// Empties a block that is only on an edge, if running its few instructions on the other edge too
/// costs less than the jump.
fn hoist(f: &mut MachineFunction, cfg: &Cfg, block: Block) {
    let (&[before], &[after], [body @ .., jump]) =
        (cfg.before(block), cfg.after(block), &f.blocks[block].insts[..])
    else {
        return;
    };
    let (&[one, two], branch) = (cfg.after(before), f.terminator(before)) else { return };
    let other = if one == block { two } else { one };
    let is_plain = jump.op == Op::B
        && branch.has(Effects::BRANCHES)
        && !branch.has(Effects::ENDS)
        && cfg.before(after).len() > 1;
    let is_worth =
        body.len() as f32 * f.edge_frequency(before, other) <= f.edge_frequency(before, block);
    let in_use = f.blocks[other].live_in
        | f.touched(&branch).0
        | if before == f.entry() { RegSet::span(Reg::x(19), Reg::LR) } else { RegSet::EMPTY };
    let is_cheap = |inst: &Inst| {
        is_movable(inst)
            && !in_use.meets(f.touched(inst).1)
            && inst.operands[1].as_slot().is_none()
            && (inst.op == Op::Copy || inst.read().next().is_none())
    };
    if is_plain && is_worth && body.iter().all(is_cheap) {
        let count = body.len();
        let moved: Vec<_> = f.blocks[block].insts.drain(..count).collect();
        let earlier = &mut f.blocks[before].insts;
        earlier.splice(earlier.len() - 1..earlier.len() - 1, moved);
        f.blocks[block].live_in = f.blocks[after].live_in;
    }
}
