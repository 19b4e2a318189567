//! Computes each value once, and outside the loops that it does not depend on. This is what hoists
//! constants and addresses. If registers then run short, the allocator computes them again.

use super::{compact, erase, is_pure};
use crate::machine::{Block, recomputation_cost};
use crate::{MachinePass, MachineUnit};
use litkit_aarch64::{Inst, Marks, Op, Operand, Reg, Size};
use litkit_passes::Preserved;
use rustc_hash::FxHashMap;

pub(crate) static PASS: MachinePass = MachinePass::new(
    "machine-cse",
    "Machine Common Subexpression Elimination and Loop Invariant Code Motion",
    run,
);

#[derive(Clone, Copy)]
struct Known {
    reg: Reg,
    block: Block,
    /// The stretch without calls or branches that it is in, unless it was hoisted.
    stretch: Option<u32>,
}

fn run(unit: &mut MachineUnit) -> Preserved {
    let (f, analyses) = (&mut *unit.f, &unit.analyses);
    let (Some(dominators), Some(loops), true) =
        (&analyses.dominators, &analyses.loops, f.traits.optimizes)
    else {
        return Preserved::ALL;
    };
    // By virtual register: how often it is written, where its value begins, and what replaces it.
    let mut writes = vec![0u8; f.classes.len()];
    let (mut homes, mut replacements) = (
        vec![f.entry(); writes.len()],
        (0..writes.len()).map(Reg::new_virtual).collect::<Vec<_>>(),
    );
    for &block in &f.order {
        for index in
            f.blocks[block].insts.iter().flat_map(Inst::written).filter_map(Reg::virtual_index)
        {
            (writes[index], homes[index]) = (writes[index].saturating_add(1), block);
        }
    }
    for (index, block) in
        f.phis.iter().filter_map(|&(reg, block)| Some((reg.virtual_index()?, block)))
    {
        (writes[index], homes[index]) = (u8::MAX, block);
    }

    let mut known = FxHashMap::<(Op, Size, [Operand; 3]), Known>::with_capacity_and_hasher(
        writes.len() / 2,
        Default::default(),
    );
    let (mut stretch, mut changed) = (0, false);
    for block in dominators.preorder() {
        let mut insts = std::mem::take(&mut f.blocks[block].insts);
        stretch += 1;
        for inst in &mut insts {
            for (position, reg) in inst.regs() {
                reg.virtual_index()
                    .inspect(|&index| inst.operands[position] = replacements[index].into());
            }
            stretch += u32::from(inst.op == Op::Call);
            let result = inst
                .reg(0)
                .and_then(Reg::virtual_index)
                .filter(|&index| writes[index] == 1 && inst.op.writes(0));
            let is_movable = is_pure(inst)
                && inst.regs().all(|(_, reg)| reg >= Reg::ZR)
                && inst.op != Op::Undefined;
            let rounds = f.traits.is_strict_float
                && (0..2).any(|at| inst.op.is_vector_operand(at) == Some(true));
            let Some(index) =
                result.filter(|_| is_movable && !rounds && !inst.marks.contains(Marks::PARALLEL))
            else {
                continue;
            };
            let [_, a, b, c] = inst.operands;
            let (key, is_cheap) =
                ((inst.op, inst.size, [a, b, c]), recomputation_cost(inst).is_some());
            // Holding a constant across a call or a branch costs more than making it again.
            let is_in_reach = |known: &&Known| match known.stretch {
                Some(own) if is_cheap => own == stretch,
                _ => dominators.dominates(known.block, block),
            };
            let same = if inst.op == Op::Copy {
                inst.reg(1)
            } else {
                known.get(&key).filter(is_in_reach).map(|known| known.reg)
            };
            if let Some(same) =
                same.filter(|&same| same.is_virtual() && f.class(same) >= f.classes[index])
            {
                replacements[index] = same;
                erase(inst);
                continue;
            }
            let (mut target, mut enclosing) = (block, loops.loop_of(block));
            while let Some(before) = enclosing.and_then(|of| dominators.parent(loops.header(of))) {
                let is_ready = inst
                    .read()
                    .filter_map(Reg::virtual_index)
                    .all(|source| dominators.dominates(homes[source], before));
                enclosing = enclosing.filter(|_| is_ready).and_then(|of| loops.parent(of));
                if is_ready && 1.5 * f.blocks[before].frequency < f.blocks[target].frequency {
                    target = before;
                }
            }
            known.insert(
                key,
                Known {
                    reg: Reg::new_virtual(index),
                    block: target,
                    stretch: (target == block).then_some(stretch),
                },
            );
            if target != block {
                let earlier = &mut f.blocks[target].insts;
                earlier.insert(earlier.len() - 1, Inst { origin: 0, ..*inst });
                homes[index] = target;
                erase(inst);
            }
        }
        changed |= compact(&mut insts);
        f.blocks[block].insts = insts;
    }
    Preserved::GRAPH.if_changed(changed)
}
