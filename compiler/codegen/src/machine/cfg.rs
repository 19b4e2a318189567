//! A machine function as a graph, and how often its blocks run.

use super::{Block, MachineFunction};
use cranelift_entity::EntityRef;
use litkit_aarch64::{Inst, Op};
use litkit_graph::{Frequencies, Graph, LoopForest, Probability};

/// The edges as they were when it was made.
pub(crate) struct Cfg {
    order: Vec<Block>,
    successors: Lists,
    predecessors: Lists,
}

/// A list of blocks for each block.
struct Lists {
    ends: Vec<u32>,
    blocks: Vec<Block>,
}

impl Lists {
    fn new(bound: usize, edges: impl Iterator<Item = (Block, Block)> + Clone) -> Lists {
        let mut ends = vec![0; bound + 2];
        edges.clone().for_each(|(owner, _)| ends[owner.index() + 2] += 1);
        (2..ends.len()).for_each(|at| ends[at] += ends[at - 1]);
        let mut blocks = vec![Block::new(0); ends[bound + 1] as usize];
        for (owner, block) in edges {
            blocks[ends[owner.index() + 1] as usize] = block;
            ends[owner.index() + 1] += 1;
        }
        Lists { ends, blocks }
    }

    #[inline]
    fn of(&self, block: Block) -> &[Block] {
        &self.blocks[self.ends[block.index()] as usize..self.ends[block.index() + 1] as usize]
    }
}

impl Cfg {
    pub(crate) fn new(f: &MachineFunction) -> Cfg {
        let edges = f
            .order
            .iter()
            .flat_map(|&from| f.blocks[from].successors.iter().map(move |&(to, _)| (from, to)));
        Cfg {
            order: f.order.clone(),
            successors: Lists::new(f.blocks.len(), edges.clone()),
            predecessors: Lists::new(f.blocks.len(), edges.map(|(from, to)| (to, from))),
        }
    }

    #[inline]
    pub(crate) fn before(&self, block: Block) -> &[Block] {
        self.predecessors.of(block)
    }

    #[inline]
    pub(crate) fn after(&self, block: Block) -> &[Block] {
        self.successors.of(block)
    }
}

impl Graph for Cfg {
    type Node = Block;

    fn entry(&self) -> Block {
        self.order[0]
    }

    fn node_bound(&self) -> usize {
        self.successors.ends.len() - 2
    }

    fn nodes(&self) -> impl Iterator<Item = Block> {
        self.order.iter().copied()
    }

    fn successors(&self, block: Block) -> impl Iterator<Item = Block> {
        self.after(block).iter().copied()
    }

    fn predecessors(&self, block: Block) -> impl Iterator<Item = Block> {
        self.before(block).iter().copied()
    }
}

impl MachineFunction {
    pub(crate) fn set_frequencies(&mut self, cfg: &Cfg, loops: &LoopForest<Block>) {
        const WHOLE: u64 = 1 << 31;
        let shares = |block: Block| {
            let shares = self.blocks[block].successors.iter();
            shares.map(|&(_, share)| {
                Probability::new(((share * WHOLE as f32) as u64).clamp(1, WHOLE), WHOLE)
            })
        };
        let frequencies = Frequencies::new(cfg, loops, shares, |_| None);
        for &block in &self.order {
            self.blocks[block].frequency =
                frequencies.relative(block).to_f64().clamp(1e-9, 1e20) as f32;
        }
    }

    /// Takes the blocks that cannot be reached out of the order.
    pub(crate) fn drop_unreachable(&mut self) {
        let (mut is_reached, mut pending) = (vec![false; self.blocks.len()], vec![self.entry()]);
        while let Some(block) = pending.pop() {
            if !std::mem::replace(&mut is_reached[block.index()], true) {
                pending.extend(self.successors(block));
            }
        }
        let mut jumps: Vec<Inst> = Vec::new();
        for block in self.order.extract_if(.., |block| !is_reached[block.index()]) {
            let dropped = std::mem::take(&mut self.blocks[block]);
            self.stray_symbols.extend(dropped.symbol);
            jumps.extend(dropped.insts.last().filter(|last| last.op == Op::TableJump));
        }
        jumps.iter().for_each(|jump| self.table_mut(jump).targets.clear());
    }
}
