//! A conditional branch that cannot reach its target becomes the opposite one, around a jump.

use super::layout::{inverted, taken_target};
use crate::machine::{Block, BlockData, MachineFunction, as_block};
use crate::{MachinePass, MachineUnit};
use cranelift_entity::EntityRef;
use litkit_aarch64::{Inst, Op};
use litkit_passes::Preserved;
use smallvec::SmallVec;

pub(crate) static PASS: MachinePass =
    MachinePass::new("branch-relaxation", "Branch relaxation pass", run).required();

/// Of `tbz`, which is the shortest.
const LEAST_REACH: usize = 1 << 15;

/// The position of a block's conditional branch, if it is too far from its target.
fn far_branch(f: &MachineFunction, block: Block, offsets: &[i64]) -> Option<usize> {
    let insts = &f.blocks[block].insts;
    let (position, target) = insts
        .iter()
        .enumerate()
        .rev()
        .take(2)
        .find_map(|(position, inst)| Some((position, taken_target(inst)?)))?;
    let (branch, offset) = (
        &insts[position],
        offsets[block.index()]
            + insts[..position].iter().map(|inst| i64::from(f.size_of(inst))).sum::<i64>(),
    );
    let distance = (offsets[target.index()] - offset) & !3;
    (!branch.op.takes(branch.size, branch.op.operand_count() - 1, distance)).then_some(position)
}

fn run(unit: &mut MachineUnit) -> Preserved {
    let (f, mut changed) = (&mut *unit.f, false);
    let count: usize = f.order.iter().map(|&block| f.blocks[block].insts.len()).sum();
    let mut may_be_far = 16 * count >= LEAST_REACH || !f.asms.is_empty() || !f.bundles.is_empty();
    while std::mem::take(&mut may_be_far) {
        let (offsets, old) = (f.block_offsets(), std::mem::take(&mut f.order));
        for (at, &block) in old.iter().enumerate() {
            f.order.push(block);
            let Some(position) = far_branch(f, block, &offsets) else { continue };
            let (rest, data) = (f.blocks[block].insts.split_off(position + 1), &f.blocks[block]);
            let branch = data.insts[position];
            let (far, mut near) = (
                taken_target(&branch).expect("a branch"),
                old.get(at + 1).copied().unwrap_or(block),
            );
            // A jump that was there already gets a block of its own.
            if let Some(other) = rest.first().and_then(|jump| as_block(jump.operands[0])) {
                let is_in_frame = super::unwind_state::ends_in_frame(f, block);
                near = f.blocks.push(BlockData {
                    insts: rest,
                    successors: SmallVec::from_elem((other, 1.0), 1),
                    is_in_frame,
                    ..BlockData::default()
                });
                f.blocks[block]
                    .successors
                    .iter_mut()
                    .filter(|edge| edge.0 == other)
                    .for_each(|edge| edge.0 = near);
                f.order.push(near);
            }
            f.blocks[block].insts.splice(
                position..,
                [inverted(branch, near), Inst::plain(Op::B, (far,)).like(&branch)],
            );
            (may_be_far, changed) = (true, true);
        }
    }
    Preserved::NONE.if_changed(changed)
}
