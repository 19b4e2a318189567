//! A function as a graph for the shared algorithms, and the check of its consistency.

use crate::function::{BlockId, ENTRY, Exit, Function};
use cranelift_entity::EntityRef;
use litkit_graph::Graph;
use smallvec::SmallVec;

/// Exceptions are edges too, and every other entry follows the first.
pub(crate) struct Cfg<'f> {
    f: &'f Function,
    predecessors: Vec<SmallVec<[BlockId; 4]>>,
}

impl Function {
    fn targets(&self, id: BlockId) -> impl Iterator<Item = BlockId> {
        let (block, entries) =
            (&self.blocks[id], if id == ENTRY { &self.entries[..] } else { &[] });
        let entries = entries.iter().filter_map(|&index| self.block_at(index));
        block.successors.iter().map(|edge| edge.to).chain(block.pads.iter().copied()).chain(entries)
    }

    /// By block.
    pub(crate) fn reachable(&self) -> Vec<bool> {
        let mut reached = vec![false; self.blocks.len()];
        let order = litkit_graph::postorder(&Cfg { f: self, predecessors: Vec::new() });
        order.iter().for_each(|block| reached[block.index()] = true);
        reached
    }

    /// Says what is inconsistent.
    pub(crate) fn check(&self) -> Result<(), &'static str> {
        let require = |holds: bool, fault| if holds { Ok(()) } else { Err(fault) };
        let mut is_laid_out = vec![false; self.blocks.len()];
        for block in &self.layout {
            let was = std::mem::replace(&mut is_laid_out[block.index()], true);
            require(!was, "a block is laid out twice")?;
        }
        require(self.cold_blocks < self.layout.len(), "there is no hot block")?;
        require(self.layout[0] == ENTRY, "the entry is not first")?;
        for &id in &self.layout {
            let block = &self.blocks[id];
            let fits = match block.exit {
                Exit::Next => block.successors.len() == 1,
                Exit::Branch(_) => block.successors.len() == 2,
                Exit::Table(_) => !block.successors.is_empty(),
                Exit::Leave(_) | Exit::Stop => block.successors.is_empty(),
            };
            require(fits, "a block's successors do not fit its branch")?;
            let are_there = self.targets(id).all(|to| is_laid_out[to.index()]);
            require(are_there, "an edge leads to a removed block")?;
            let are_pads = block.pads.iter().all(|&pad| self.blocks[pad].is_pad);
            require(are_pads, "an exception leads to an ordinary block")?;
        }
        Ok(())
    }
}

impl<'f> Cfg<'f> {
    pub(crate) fn new(f: &'f Function) -> Self {
        let mut predecessors = vec![SmallVec::new(); f.blocks.len()];
        for &from in &f.layout {
            f.targets(from).for_each(|to| predecessors[to.index()].push(from));
        }
        Cfg { f, predecessors }
    }
}

impl Graph for Cfg<'_> {
    type Node = BlockId;

    fn entry(&self) -> BlockId {
        ENTRY
    }

    fn node_bound(&self) -> usize {
        self.f.blocks.len()
    }

    fn nodes(&self) -> impl Iterator<Item = BlockId> {
        self.f.layout.iter().copied()
    }

    fn successors(&self, node: BlockId) -> impl Iterator<Item = BlockId> {
        self.f.targets(node)
    }

    fn predecessors(&self, node: BlockId) -> impl Iterator<Item = BlockId> {
        self.predecessors[node.index()].iter().copied()
    }
}
