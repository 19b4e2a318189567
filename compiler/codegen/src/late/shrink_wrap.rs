//! Puts the prologue and the epilogues around the blocks that need a frame, so that a path that
//! passes none of them pays for none.

use crate::machine::{Block, BlockData, Cfg, MachineFunction, PAD, as_block};
use crate::target::Scope;
use cranelift_entity::EntityRef;
use litkit_aarch64::{Inst, Op, Reg, RegSet};
use smallvec::SmallVec;

/// How many prologues, and how many epilogues that lead to other blocks, are worth their size.
const MOST_COPIES: usize = 4;

/// The blocks that can be reached from those that are marked, with those.
fn spread<'c>(
    f: &MachineFunction,
    mut marked: Vec<bool>,
    next: impl Fn(Block) -> &'c [Block],
) -> Vec<bool> {
    let mut pending: Vec<_> =
        f.order.iter().copied().filter(|block| marked[block.index()]).collect();
    while let Some(block) = pending.pop() {
        pending.extend(
            next(block).iter().filter(|other| !std::mem::replace(&mut marked[other.index()], true)),
        );
    }
    marked
}

/// By block, whether it runs in the frame. No path leaves these blocks and comes back.
fn region(f: &MachineFunction, saved: RegSet) -> Option<(Cfg, Vec<bool>)> {
    let (owned, mut needs, mut escapes) =
        (saved | RegSet::of(Reg::SP), vec![false; f.blocks.len()], f.frame.is_dynamic);
    for &block in &f.order {
        for inst in &f.blocks[block].insts {
            let ((reads, writes), has_slot) =
                (f.touched(inst), inst.operands.iter().any(|operand| operand.as_slot().is_some()));
            needs[block.index()] |= has_slot || owned.meets(reads | writes);
            escapes |= inst.op == Op::AddImm
                && (has_slot || owned.meets(reads & RegSet::span(Reg::FP, Reg::SP)));
        }
        let last = f.terminator(block);
        as_block(last.operands[PAD])
            .filter(|_| last.op == Op::Call)
            .inspect(|pad| needs[pad.index()] = true);
        if needs[f.entry().index()] || f.blocks[block].symbol.is_some() {
            return None;
        }
    }
    let cfg = Cfg::new(f);
    let (after, before) = (
        spread(f, needs.clone(), |block| cfg.after(block)),
        spread(f, needs, |block| cfg.before(block)),
    );
    let mut inside: Vec<_> =
        after.iter().zip(before).map(|(&after, before)| after && (before || escapes)).collect();
    for block in litkit_graph::reverse_postorder(&cfg) {
        inside[block.index()] |=
            after[block.index()] && cfg.before(block).iter().all(|before| inside[before.index()]);
    }
    Some((cfg, inside))
}

/// Returns whether it is worth it, and has been done.
fn wrap(f: &mut MachineFunction, saved: RegSet, prologue: &[Inst], epilogue: &[Inst]) -> bool {
    let Some((cfg, inside)) = region(f, saved) else { return false };
    let crossing = |block: Block| {
        cfg.before(block)
            .iter()
            .copied()
            .filter(|before| inside[before.index()] != inside[block.index()])
            .collect::<SmallVec<[_; 4]>>()
    };
    let borders: Vec<_> = f
        .order
        .iter()
        .map(|&block| (block, crossing(block)))
        .filter(|(_, sources)| !sources.is_empty())
        .collect();
    let frequency = |(block, sources): &(Block, SmallVec<[Block; 4]>)| {
        sources.iter().map(|&from| f.edge_frequency(from, *block)).sum::<f32>()
    };
    let entries = || borders.iter().filter(|border| inside[border.0.index()]);
    if entries().count().max(borders.len() - entries().count()) > MOST_COPIES
        || entries().map(frequency).sum::<f32>() > 0.95
    {
        return false;
    }
    let frequencies: Vec<_> = borders.iter().map(frequency).collect();
    f.order.iter().for_each(|&block| f.blocks[block].is_in_frame = inside[block.index()]);
    for ((block, sources), frequency) in borders.into_iter().zip(frequencies) {
        let (code, is_in_frame) =
            (if inside[block.index()] { prologue } else { epilogue }, !inside[block.index()]);
        let (insts, successors) = (
            [code, &[Inst::plain(Op::B, (block,))]].concat(),
            SmallVec::from_elem((block, 1.0), 1),
        );
        let border = f.blocks.push(BlockData {
            insts,
            successors,
            frequency,
            is_in_frame,
            ..BlockData::default()
        });
        sources
            .into_iter()
            .for_each(|from| f.retarget(from, |old| if old == block { border } else { old }));
        let position = f.order.iter().position(|&other| other == block).unwrap_or(f.order.len());
        f.order.insert(position, border);
    }
    true
}

pub(super) fn insert(f: &mut MachineFunction, saved: RegSet, prologue: &[Inst], epilogue: &[Inst]) {
    let traits = f.traits;
    let may_wrap = traits.optimizes
        && f.order.len() > 1
        && traits.keeps_frame_record != Scope::Always
        && traits.signs_return_address == Scope::Never;
    let is_wrapped = may_wrap && wrap(f, saved, prologue, epilogue);
    for &block in &f.order {
        let data = &mut f.blocks[block];
        data.is_in_frame |= !is_wrapped;
        let end = data.insts.len() - 1;
        let last = data.insts[end];
        if data.is_in_frame && matches!(last.op, Op::Return | Op::TailCall) {
            data.insts.splice(
                end..end,
                epilogue.iter().map(|inst| Inst { origin: last.origin, ..*inst }),
            );
        }
    }
    if !is_wrapped {
        let entry = &mut f.blocks[f.order[0]];
        entry.insts.splice(0..0, prologue.iter().copied());
        entry.is_in_frame = false;
    }
}
