//! A function as a graph of blocks, and the trees of that graph.

use litkit_graph::{DominatorTree, Graph, LoopForest};
use litkit_ir::{Block, Function, Inst, Opcode, Use};
use std::ops::Deref;

#[derive(Clone, Copy)]
pub struct Cfg<'a>(pub &'a Function);

impl Graph for Cfg<'_> {
    type Node = Block;

    fn entry(&self) -> Block {
        self.0.entry()
    }

    fn node_bound(&self) -> usize {
        self.0.block_bound()
    }

    fn nodes(&self) -> impl Iterator<Item = Block> {
        self.0.blocks()
    }

    #[inline]
    fn successors(&self, block: Block) -> impl Iterator<Item = Block> {
        self.0.successors(block)
    }

    #[inline]
    fn predecessors(&self, block: Block) -> impl Iterator<Item = Block> {
        self.0.predecessors(block)
    }
}

pub type Loops = LoopForest<Block>;

#[derive(Clone)]
pub struct Dominators(DominatorTree<Block>);

impl Deref for Dominators {
    type Target = DominatorTree<Block>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl Dominators {
    pub fn new(function: &Function) -> Dominators {
        Dominators(DominatorTree::new(&Cfg(function)))
    }

    /// Whether an instruction's result is there at a use. A phi uses a value at the end of the
    /// block that it comes from, and the result of an `invoke` exists only on its normal edge.
    pub fn value_dominates_use(&self, f: &Function, definition: Inst, operand: Use) -> bool {
        let (user, home) = (f.user(operand), f.block_of(definition));
        let is_phi = f.opcode(user) == Opcode::Phi;
        let block = if is_phi {
            f.incoming_blocks(user)[f.operand_index(operand)]
        } else {
            f.block_of(user)
        };
        if !self.is_reachable(block) {
            return true;
        }
        if f.opcode(definition) == Opcode::Invoke
            && let Some(normal) = f.targets(definition).next()
        {
            let is_on_the_edge = is_phi && block == home && f.block_of(user) == normal;
            return self.is_reachable(home)
                && (is_on_the_edge || self.edge_dominates(f, home, normal, block));
        }
        if block == home {
            is_phi || f.comes_before(definition, user)
        } else {
            self.dominates(home, block)
        }
    }

    /// Whether every path to `block` takes the one edge from `from` to `to`.
    pub fn edge_dominates(&self, f: &Function, from: Block, to: Block, block: Block) -> bool {
        let mut entering =
            f.predecessors(to).filter(|&other| other == from || !self.dominates(to, other));
        self.dominates(to, block) && entering.next() == Some(from) && entering.next().is_none()
    }
}

pub struct PostDominators(DominatorTree<Block>);

impl Deref for PostDominators {
    type Target = DominatorTree<Block>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl PostDominators {
    pub fn new(function: &Function) -> PostDominators {
        PostDominators(DominatorTree::post_dominators(&Cfg(function)))
    }
}
