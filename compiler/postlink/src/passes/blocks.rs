//! Which blocks a function has, in what order, and which of them are cold.

use super::{BlockOrder, Options};
use crate::function::{BlockId, ENTRY, Exit, Function};
use crate::graph::Cfg;
use crate::{Program, Result};
use cranelift_entity::{EntityRef, SecondaryMap};
use litkit_graph::layout::{Jump, Node, ext_tsp};

/// Without `-split-all-cold`, a cold part must be worth the jumps to it and its unwind entry.
const SMALLEST_COLD_PART: u64 = 32;

fn size(f: &Function, blocks: &[BlockId]) -> u64 {
    blocks.iter().map(|&block| 4 * u64::from(f.blocks[block].end - f.blocks[block].start)).sum()
}

pub(super) fn remove_unreachable(program: &mut Program, _: &Options) -> Result<()> {
    let mut removed = 0;
    for f in program.functions.moving() {
        let (reached, before) = (f.reachable(), f.layout.len());
        f.layout.retain(|block| reached[block.index()]);
        removed += before - f.layout.len();
    }
    if removed > 0 {
        program.notes.push(format!("UCE removed {removed} blocks"));
    }
    Ok(())
}

pub(super) fn reorder(program: &mut Program, options: &Options) -> Result<()> {
    let mut changed = 0;
    for f in program.functions.moving() {
        let layout = match options.blocks {
            BlockOrder::Reverse => {
                [ENTRY].into_iter().chain(f.layout[1..].iter().rev().copied()).collect()
            }
            BlockOrder::Normal if f.profile.is_some() => hot_first(f, by_heaviest_edges(f)),
            BlockOrder::ExtTsp if f.profile.is_some() => hot_first(f, by_ext_tsp(f)),
            _ => continue,
        };
        changed += usize::from(layout != f.layout);
        f.layout = layout;
    }
    program.notes.push(format!("basic block reordering modified layout of {changed} functions"));
    Ok(())
}

fn is_hot(f: &Function, block: BlockId) -> bool {
    block == ENTRY || f.blocks[block].count > 0
}

/// Blocks that never ran stay in the compiler's order.
fn hot_first(f: &Function, mut order: Vec<BlockId>) -> Vec<BlockId> {
    order.retain(|&block| is_hot(f, block));
    order.extend(f.layout.iter().filter(|&&block| !is_hot(f, block)));
    order
}

/// The edges that were taken, each with what it is worth to have it fall through.
fn hot_edges(f: &Function) -> impl Iterator<Item = (BlockId, BlockId, f64)> {
    f.layout.iter().flat_map(move |&from| {
        let block = &f.blocks[from];
        // If the only edge falls through, an instruction is saved as well.
        let factor = if block.exit == Exit::Next { 1.05 } else { 1.0 };
        let edges = block
            .successors
            .iter()
            .filter(move |edge| edge.count > 0 && is_hot(f, from) && is_hot(f, edge.to));
        edges.map(move |edge| (from, edge.to, edge.count as f64 * factor))
    })
}

fn by_heaviest_edges(f: &Function) -> Vec<BlockId> {
    let edges = hot_edges(f).map(|(from, to, weight)| (from, to, weight as f32));
    litkit_graph::chains(&Cfg::new(f), edges.collect()).concat()
}

fn by_ext_tsp(f: &Function) -> Vec<BlockId> {
    let hot: Vec<BlockId> = f.layout.iter().copied().filter(|&block| is_hot(f, block)).collect();
    let mut numbers = SecondaryMap::new();
    hot.iter().enumerate().for_each(|(number, &block)| numbers[block] = number);
    let node = |&block: &BlockId| Node { size: size(f, &[block]), count: f.blocks[block].count };
    let jump =
        |(from, to, weight)| Jump { from: numbers[from], offset: 0, to: numbers[to], weight };
    let (nodes, jumps): (Vec<_>, Vec<_>) =
        (hot.iter().map(node).collect(), hot_edges(f).map(jump).collect());
    ext_tsp(&nodes, &jumps).into_iter().map(|number| hot[number]).collect()
}

pub(super) fn split(program: &mut Program, options: &Options) -> Result<()> {
    let (mut hot_bytes, mut cold_bytes) = (0, 0);
    for f in program.functions.moving().filter(|f| f.profile.is_some()) {
        let stays = |&id: &BlockId| {
            let block = &f.blocks[id];
            is_hot(f, id)
                || block.is_entry
                || !options.splits_exceptions && (block.is_pad || !block.pads.is_empty())
        };
        let (hot, cold): (Vec<_>, Vec<_>) = f.layout.iter().copied().partition(stays);
        if !cold.is_empty() && (options.splits_all_cold || size(f, &cold) >= SMALLEST_COLD_PART) {
            (hot_bytes, cold_bytes) = (hot_bytes + size(f, &hot), cold_bytes + size(f, &cold));
            (f.cold_blocks, f.layout) = (cold.len(), [hot, cold].concat());
        }
    }
    program
        .notes
        .push(format!("splitting separates {hot_bytes} hot bytes from {cold_bytes} cold bytes"));
    Ok(())
}
