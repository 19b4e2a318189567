//! Puts a `bti` wherever a computed call or jump may land.

use super::signing::is_signing;
use crate::machine::{PAD, as_block};
use crate::target::Traits;
use crate::{MachinePass, MachineUnit};
use cranelift_entity::EntityRef;
use litkit_aarch64::{Inst, Marks, Op};
use litkit_passes::Preserved;

pub(crate) static PASS: MachinePass =
    MachinePass::new("aarch64-branch-targets", "AArch64 Branch Targets", run).required();

/// An assembler knows the name only with the feature.
pub(crate) fn landing(traits: &Traits, of_calls: bool, of_jumps: bool) -> Inst {
    let kind = usize::from(of_calls) + 2 * usize::from(of_jumps);
    if traits.has_bti {
        Inst::plain([Op::BtiC, Op::BtiJ, Op::BtiJc][kind - 1], ())
    } else {
        Inst::plain(Op::Hint, (32 + 2 * kind,))
    }
}

fn run(unit: &mut MachineUnit) -> Preserved {
    let f = &mut *unit.f;
    let entry = f.entry();
    let padding = std::iter::repeat_n(
        Inst::plain(Op::Nop, ()).marked(Marks::FRAME),
        f.traits.patchable_entry as usize,
    );
    f.blocks[entry].insts.splice(0..0, padding);
    if !f.traits.marks_branch_targets {
        return Preserved::GRAPH.if_changed(f.traits.patchable_entry > 0);
    }
    let mut is_jumped_to: Vec<_> = f.blocks.values().map(|block| block.symbol.is_some()).collect();
    for inst in f.insts() {
        match inst.op {
            Op::TableJump => {
                f.table(inst).targets.iter().for_each(|target| is_jumped_to[target.index()] = true)
            }
            Op::Call if let Some(pad) = as_block(inst.operands[PAD]) => {
                is_jumped_to[pad.index()] = true
            }
            _ => {}
        }
    }
    // Even a local function may be called through a linker's veneer. Signing is a landing too.
    let is_called = !f.blocks[entry].insts.first().is_some_and(is_signing);
    for &block in &f.order {
        let (of_calls, of_jumps) = (block == entry && is_called, is_jumped_to[block.index()]);
        if of_calls || of_jumps {
            f.blocks[block]
                .insts
                .insert(0, landing(&f.traits, of_calls, of_jumps).marked(Marks::FRAME));
        }
    }
    Preserved::GRAPH
}
