//! An unwinder reads the directives of a function from top to bottom. So a block needs some of its
//! own if the block above it ends in another state, such as after an epilogue.

use super::frame::describe;
use crate::machine::{Block, Directive, MachineFunction, numbered};
use crate::{MachinePass, MachineUnit};
use litkit_aarch64::{Inst, Marks, Op, Reg};
use litkit_emit::Cfi;
use litkit_passes::Preserved;

pub(crate) static PASS: MachinePass =
    MachinePass::new("cfi-fixup", "Insert CFI remember/restore state instructions", run).required();

/// Whether an instruction leaves the frame made or gone, if it says either.
fn state_after(f: &MachineFunction, inst: &Inst) -> Option<bool> {
    match (inst.op == Op::Directive).then(|| f.directives[numbered(inst, 0)])? {
        Directive::Cfi(Cfi::FrameOffset(0)) => Some(false),
        Directive::Cfi(Cfi::FrameOffset(_) | Cfi::Frame(..)) => Some(true),
        _ => None,
    }
}

pub(super) fn ends_in_frame(f: &MachineFunction, block: Block) -> bool {
    f.blocks[block]
        .insts
        .iter()
        .rev()
        .find_map(|inst| state_after(f, inst))
        .unwrap_or(f.blocks[block].is_in_frame)
}

fn run(unit: &mut MachineUnit) -> Preserved {
    let f = &mut *unit.f;
    if f.order.len() == 1 || f.frame.description.is_empty() || !f.traits.has_unwind_table {
        return Preserved::ALL;
    }
    // The last place where the frame was whole.
    let (mut whole, mut is_in_frame, mut changed): (Option<(Block, usize)>, _, _) =
        (None, false, false);
    for position in 0..f.order.len() {
        let block = f.order[position];
        if f.blocks[block].is_in_frame != is_in_frame {
            let forgotten = |change: &Cfi| {
                if let Cfi::Saved(reg, _) = *change {
                    Cfi::Restored(reg)
                } else {
                    Cfi::Frame(Reg::SP, 0)
                }
            };
            let changes = match whole.take_if(|_| !is_in_frame) {
                _ if is_in_frame => f.frame.description.iter().map(forgotten).collect(),
                Some((earlier, at)) => {
                    let remember = describe(f, [Cfi::Remember]);
                    f.blocks[earlier].insts.splice(at..at, remember);
                    vec![Cfi::Recall]
                }
                None => f.frame.description.clone(),
            };
            let (is_own, directives) = (ends_in_frame(f, block), describe(f, changes));
            f.blocks[block].insts.splice(0..0, directives);
            (is_in_frame, changed) = (is_own, true);
        } else {
            is_in_frame = ends_in_frame(f, block);
        }
        let insts = &f.blocks[block].insts;
        let epilogue_end = || insts.iter().rposition(|inst| state_after(f, inst) == Some(false));
        let epilogue_start = || {
            Some(
                insts[..epilogue_end()?]
                    .iter()
                    .rposition(|inst| !inst.marks.contains(Marks::FRAME))
                    .map_or(0, |before| before + 1),
            )
        };
        whole = if is_in_frame { Some(insts.len()) } else { epilogue_start() }
            .map(|at| (block, at))
            .or(whole);
    }
    Preserved::GRAPH.if_changed(changed)
}
