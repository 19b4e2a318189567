//! Makes the branches agree with the edges and the layout.

use super::Options;
use crate::function::{BlockId, Exit, Function};
use crate::instruction::word;
use crate::{Program, Result};
use litkit_aarch64::Inst;

/// Ends a cycle of empty blocks.
const MOST_SKIPPED: usize = 7;
/// Well within the reach of every branch.
const ALWAYS_REACHED: i64 = 16 << 10;

/// An edge to a block that only jumps leads to where that does.
pub(super) fn skip_empty_blocks(program: &mut Program, _: &Options) -> Result<()> {
    for f in program.functions.moving() {
        for id in f.blocks.keys() {
            if matches!(f.blocks[id].exit, Exit::Table(_)) {
                continue;
            }
            for position in 0..f.blocks[id].successors.len() {
                let edge = f.blocks[id].successors[position];
                let mut to = edge.to;
                for _ in 0..MOST_SKIPPED {
                    let Some(next) = f.forwards(to) else { break };
                    let skipped = &mut f.blocks[std::mem::replace(&mut to, next)];
                    skipped.count = skipped.count.saturating_sub(edge.count);
                    skipped.successors[0].count = skipped.count;
                }
                f.blocks[id].successors[position].to = to;
            }
        }
    }
    Ok(())
}

pub(super) fn fix_all(program: &mut Program, _: &Options) -> Result<()> {
    program.functions.moving().for_each(fix);
    Ok(())
}

/// Turns each branch so that it falls through if it can, and otherwise is taken on the hotter way.
fn fix(f: &mut Function) {
    let first_cold = f.layout.len() - f.cold_blocks;
    for (position, &id) in f.layout.iter().enumerate() {
        let next = f.layout.get(position + 1).copied().filter(|_| position + 1 != first_cold);
        let block = &mut f.blocks[id];
        if let (Exit::Branch(branch), &[taken, other]) = (block.exit, &block.successors[..])
            && Some(other.to) != next
            && (Some(taken.to) == next || other.count > taken.count)
        {
            block.exit = Exit::Branch(branch.inverted());
            block.successors.swap(0, 1);
        }
        block.jumps = block.onward().is_some_and(|edge| Some(edge.to) != next);
    }
}

fn reaches(branch: Inst, distance: i64) -> bool {
    branch.op.with_distance(word(branch), distance).is_some()
}

/// Splits the edge of each conditional branch that cannot reach its target, with a stub that jumps
/// there. The blocks have addresses. Returns whether there was any.
pub(super) fn add_stubs(f: &mut Function, has_margin: bool) -> bool {
    // Each stub with the position of the block that it follows.
    let mut stubs: Vec<(usize, bool, BlockId)> = Vec::new();
    let first_cold = f.layout.len() - f.cold_blocks;
    let mut gaps = None;
    for position in 0..f.layout.len() {
        let id = f.layout[position];
        let block = &f.blocks[id];
        let (Exit::Branch(branch), &[taken, other]) = (block.exit, &block.successors[..]) else {
            continue;
        };
        let here = block.address + block.body_size;
        let distance = f.blocks[taken.to].address.wrapping_sub(here) as i64;
        if distance.abs() < ALWAYS_REACHED
            || reaches(branch, distance + if has_margin { distance / 64 * 4 } else { 0 })
        {
            continue;
        }
        // A stub right behind the branch turns the other edge into a taken one. If that is the
        // hotter, the stub goes where nothing falls through, leaving room for more stubs.
        let gaps: &Vec<usize> = gaps.get_or_insert_with(|| {
            let ends = |&at: &usize| {
                f.blocks[f.layout[at]].jumps || f.blocks[f.layout[at]].onward().is_none()
            };
            (0..first_cold).filter(ends).collect()
        });
        let is_near = |&at: &usize| {
            let gap = &f.blocks[f.layout[at]];
            at < position || reaches(branch, 2 * (gap.new_end() - here) as i64)
        };
        let is_stub = f.forwards(taken.to).is_some();
        let gap = gaps[..gaps.partition_point(is_near)]
            .last()
            .filter(|&&at| at > position && other.count > taken.count && !is_stub);
        stubs.push((gap.copied().unwrap_or(position), gap.is_some(), f.split_edge(id, 0)));
    }
    if stubs.is_empty() {
        return false;
    }
    f.cold_blocks += stubs.iter().filter(|stub| stub.0 >= first_cold).count();
    stubs.sort_unstable();
    let mut stubs = stubs.into_iter().peekable();
    for (position, block) in std::mem::take(&mut f.layout).into_iter().enumerate() {
        f.layout.push(block);
        f.layout.extend(
            std::iter::from_fn(|| stubs.next_if(|stub| stub.0 == position)).map(|stub| stub.2),
        );
    }
    fix(f);
    true
}
