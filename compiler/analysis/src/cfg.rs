//! A function as a graph of blocks, and the trees of that graph.

use litkit_graph::{DominatorTree, Graph, Loop, LoopForest};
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

    /// Whether an instruction's result is there on entering a block.
    pub fn is_available_in(&self, f: &Function, definition: Inst, block: Block) -> bool {
        let home = f.block_of(definition);
        match f.targets(definition).next().filter(|_| f.opcode(definition) == Opcode::Invoke) {
            Some(normal) => self.edge_dominates(f, home, normal, block),
            None => self.strictly_dominates(home, block),
        }
    }

    /// Whether every path to `block` takes the one edge from `from` to `to`.
    pub(crate) fn edge_dominates(
        &self,
        f: &Function,
        from: Block,
        to: Block,
        block: Block,
    ) -> bool {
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

/// The one block outside a loop that leads to its header, if it leads nowhere else.
pub fn preheader(f: &Function, loops: &Loops, of: Loop) -> Option<Block> {
    let mut outside = f.predecessors(loops.header(of)).filter(|&from| !loops.contains(of, from));
    let block = outside.next().filter(|_| outside.next().is_none())?;
    let is_plain =
        matches!(f.opcode(f.terminator(block)?), Opcode::Br | Opcode::Switch | Opcode::IndirectBr);
    (is_plain && f.successors(block).nth(1).is_none()).then_some(block)
}

/// The source of a loop's only back edge.
pub fn single_latch(f: &Function, loops: &Loops, of: Loop) -> Option<Block> {
    let cfg = Cfg(f);
    let mut latches = loops.latches(&cfg, of);
    latches.next().filter(|_| latches.next().is_none())
}

/// The blocks outside a loop that it leads to, each once.
pub fn exit_blocks(f: &Function, loops: &Loops, of: Loop) -> Vec<Block> {
    let mut seen = rustc_hash::FxHashSet::default();
    loops.exit_edges(&Cfg(f), of).map(|(_, to)| to).filter(|&to| seen.insert(to)).collect()
}
