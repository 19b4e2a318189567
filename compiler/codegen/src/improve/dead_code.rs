//! Erases instructions whose virtual registers nothing reads.

use super::{compact, erase};
use crate::{MachinePass, MachineUnit};
use litkit_aarch64::{Effects, Inst, Marks, Reg};
use litkit_passes::Preserved;

pub(crate) static PASS: MachinePass =
    MachinePass::new("dead-mi-elimination", "Remove dead machine instructions", run);

/// Without the one that it also writes.
fn sources(inst: &Inst) -> impl Iterator<Item = usize> + use<> {
    let op = inst.op;
    inst.regs()
        .filter(move |&(position, _)| !op.writes(position))
        .filter_map(|(_, reg)| reg.virtual_index())
}

fn run(unit: &mut MachineUnit) -> Preserved {
    let (f, mut changed) = (&mut *unit.f, false);
    let mut reads = vec![0u32; f.classes.len()];
    f.insts().flat_map(sources).for_each(|index| reads[index] += 1);
    for &block in f.order.iter().rev() {
        let (insts, mut are_flags_read) = (&mut f.blocks[block].insts, false);
        for inst in insts.iter_mut().rev() {
            let harmless = Effects::PSEUDO
                | Effects::LOADS
                | Effects::READS_FLAGS
                | if are_flags_read { Effects::empty() } else { Effects::SETS_FLAGS };
            let is_unread = |reg: Reg| {
                reg == Reg::ZR || reg.virtual_index().is_some_and(|index| reads[index] == 0)
            };
            let may_trap = f.traits.is_strict_float
                && (0..2).any(|at| inst.op.is_vector_operand(at) == Some(true));
            if !inst.has(!harmless)
                && !inst.marks.contains(Marks::VOLATILE)
                && inst.written().all(is_unread)
                && !may_trap
            {
                sources(inst).for_each(|index| reads[index] -= 1);
                erase(inst);
            }
            are_flags_read =
                inst.has(Effects::READS_FLAGS) || are_flags_read && !inst.has(Effects::SETS_FLAGS);
        }
        changed |= compact(insts);
    }
    Preserved::GRAPH.if_changed(changed)
}
