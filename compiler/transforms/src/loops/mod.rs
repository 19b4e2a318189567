//! What loop passes share. All of it looks only at one loop and its edges, so that a function with
//! many loops costs no more than their sum.

mod counts;
mod evolution;
pub(crate) mod hints;

pub(crate) use counts::Count;
pub(crate) use evolution::{Affine, Assumed, Evolution, Fit, advanced};

use crate::utils::blocks::split_predecessors;
use crate::utils::cost::{cost, ephemeral, is_real_call};
use crate::utils::merging::append_to_predecessor;
use crate::utils::phis::{add_phi, phis_of};
use crate::utils::terminators::end_of;
use litkit_analysis::effects::{always_continues, call_has, may_write_memory};
use litkit_analysis::{Loops, exit_blocks, preheader, single_latch};
use litkit_graph::{DominatorTree, Graph, Loop, reverse_postorder};
use litkit_ir::{
    Attr, Block, EntityRef, Function, Inst, Intrinsic, Module, Opcode, Position, Type, Value,
};
use rustc_hash::FxHashMap;

/// A loop with a preheader, one latch and exits of its own, as it was when this was made.
pub(crate) struct Shape {
    pub id: Loop,
    pub preheader: Block,
    pub header: Block,
    pub latch: Block,
    /// Each comes after those that dominate it.
    pub blocks: Vec<Block>,
    pub exits: Vec<Block>,
    /// Numbered from zero, so that its tables are as small as the loop.
    numbers: FxHashMap<Block, Block>,
    dominators: DominatorTree<Block>,
}

/// A loop's blocks and the edges among them, by their numbers.
struct Inside<'a> {
    f: &'a Function,
    blocks: &'a [Block],
    numbers: &'a FxHashMap<Block, Block>,
}

impl Graph for Inside<'_> {
    type Node = Block;

    fn entry(&self) -> Block {
        Block::new(0)
    }

    fn node_bound(&self) -> usize {
        self.blocks.len()
    }

    fn nodes(&self) -> impl Iterator<Item = Block> {
        (0..self.blocks.len()).map(Block::new)
    }

    fn successors(&self, node: Block) -> impl Iterator<Item = Block> {
        self.f
            .successors(self.blocks[node.index()])
            .filter_map(|block| self.numbers.get(&block).copied())
    }

    fn predecessors(&self, node: Block) -> impl Iterator<Item = Block> {
        self.f
            .predecessors(self.blocks[node.index()])
            .filter_map(|block| self.numbers.get(&block).copied())
    }
}

impl Shape {
    pub(crate) fn of(f: &Function, loops: &Loops, id: Loop) -> Option<Shape> {
        let (preheader, latch, nodes) =
            (preheader(f, loops, id)?, single_latch(f, loops, id)?, loops.nodes(id));
        let numbers: FxHashMap<_, _> = nodes.iter().copied().zip((0..).map(Block::new)).collect();
        let exits = exit_blocks(f, loops, id);
        if !exits.iter().all(|&exit| f.predecessors(exit).all(|from| numbers.contains_key(&from))) {
            return None;
        }
        let inside = Inside { f, blocks: nodes, numbers: &numbers };
        let blocks =
            reverse_postorder(&inside).into_iter().map(|number| nodes[number.index()]).collect();
        let dominators = DominatorTree::new(&inside);
        Some(Shape { id, preheader, header: nodes[0], latch, blocks, exits, numbers, dominators })
    }

    #[inline]
    pub(crate) fn contains(&self, block: Block) -> bool {
        self.numbers.contains_key(&block)
    }

    /// For two of its blocks.
    pub(crate) fn dominates(&self, above: Block, below: Block) -> bool {
        self.dominators.dominates(self.numbers[&above], self.numbers[&below])
    }

    /// The instruction that a value is, if it is in the loop.
    #[inline]
    pub(crate) fn inner(&self, f: &Function, value: Value) -> Option<Inst> {
        value.as_inst().filter(|&inst| f.placed_in(inst).is_some_and(|block| self.contains(block)))
    }

    #[inline]
    pub(crate) fn is_invariant(&self, f: &Function, value: Value) -> bool {
        self.inner(f, value).is_none()
    }

    pub(crate) fn insts<'a>(&'a self, f: &'a Function) -> impl Iterator<Item = Inst> + Clone + 'a {
        self.blocks.iter().flat_map(|&block| f.insts(block))
    }

    pub(crate) fn has_effects(&self, module: &Module, f: &Function) -> bool {
        let is_marker = |inst| {
            matches!(
                module.called_intrinsic(f, inst),
                Some(Intrinsic::Assume | Intrinsic::NoaliasScopeDecl)
            )
        };
        self.insts(f).any(|inst| {
            f.opcode(inst) == Opcode::Invoke
                || !always_continues(module, f, inst)
                || may_write_memory(module, f, inst) && !is_marker(inst)
        })
    }

    /// Whether the back edge is its only cycle.
    pub(crate) fn is_acyclic(&self, f: &Function) -> bool {
        let mut seen = rustc_hash::FxHashSet::default();
        self.blocks.iter().all(|&block| {
            seen.insert(block)
                && f.successors(block).all(|to| to == self.header || !seen.contains(&to))
        })
    }

    pub(crate) fn is_exiting(&self, f: &Function, block: Block) -> bool {
        f.successors(block).any(|target| !self.contains(target))
    }

    pub(crate) fn exiting(&self, f: &Function) -> Vec<Block> {
        self.blocks.iter().copied().filter(|&block| self.is_exiting(f, block)).collect()
    }

    /// What a phi of the header starts with, and what it gets for the next round.
    pub(crate) fn start_and_next(&self, f: &Function, phi: Inst) -> Option<(Value, Value)> {
        f.incoming_value(phi, self.preheader).zip(f.incoming_value(phi, self.latch))
    }
}

/// The phis of a loop's exits, each with a value that it gets and the block that gives it.
pub(crate) fn leaving_values(f: &Function, shape: &Shape) -> Vec<(Inst, Value, Block)> {
    let phis = shape.exits.iter().flat_map(|&exit| f.phis(exit));
    let all = phis.flat_map(|phi| f.incoming(phi).map(move |(value, from)| (phi, value, from)));
    all.filter(|&(_, _, from)| shape.contains(from)).collect()
}

/// What copying some code would cost.
pub(crate) struct Size {
    pub cost: u64,
    /// Some call must not come to depend on more conditions.
    pub is_convergent: bool,
    pub has_calls: bool,
}

/// `None` if the blocks must not be copied.
pub(crate) fn size_of(module: &Module, f: &Function, blocks: &[Block]) -> Option<Size> {
    let insts = || blocks.iter().flat_map(|&block| f.insts(block));
    let (free, mut size) =
        (ephemeral(module, f, insts()), Size { cost: 0, is_convergent: false, has_calls: false });
    for inst in insts() {
        let leaves_block = || f.users(inst).any(|user| f.block_of(user) != f.block_of(inst));
        if matches!(f.opcode(inst), Opcode::IndirectBr | Opcode::CallBr)
            || call_has(module, f, inst, Attr::NoDuplicate)
            || f.ty(inst) == Type::TOKEN && leaves_block()
        {
            return None;
        }
        size.is_convergent |= call_has(module, f, inst, Attr::Convergent);
        size.has_calls |= f.opcode(inst).is_call() && is_real_call(module, f, inst);
        size.cost += if free.contains(&inst) { 0 } else { cost(module, f, inst).into() };
    }
    Some(size)
}

/// Puts a block on the edges from `sources` to `target`. Values that leave a loop there get phis in it.
pub(crate) fn split_exit(
    f: &mut Function,
    loops: &mut Loops,
    target: Block,
    sources: &[Block],
    suffix: &str,
) -> Option<Block> {
    let new = split_predecessors(f, loops, &|_| true, target, sources, suffix)?;
    close_values(f, loops, new, target);
    Some(new)
}

/// The same for the one edge of a branch. The new block follows its source.
pub(crate) fn insert_on_edge(
    f: &mut Function,
    loops: &mut Loops,
    from: Block,
    to: Block,
    name: impl AsRef<[u8]>,
) -> Block {
    let (new, branch) = (f.add_block(name, f.next_block(from)), end_of(f, from));
    let jump = f.builder(Position::End(new)).jump(to);
    f.set_location(jump, f.location(branch));
    f.replace_target(branch, to, new);
    f.rename_in_phis(to, from, new);
    let home = loops.enclosing(from).find(|&around| loops.contains(around, to));
    loops.add_node(new, home);
    close_values(f, loops, new, to);
    new
}

fn close_values(f: &mut Function, loops: &Loops, new: Block, target: Block) {
    for phi in phis_of(f, target) {
        let Some(index) = f.incoming_index(phi, new) else { continue };
        let value = f.operand(phi, index);
        if !is_visible_in(f, loops, value, new) {
            let at = f.first_non_phi(new).map_or(Position::End(new), Position::BeforeRecords);
            let closed = add_phi(f, at, f.ty(phi), "split");
            f.predecessors(new)
                .collect::<Vec<_>>()
                .into_iter()
                .for_each(|from| f.add_incoming(closed, value, from));
            f.set_operand(phi, index, closed);
        }
    }
}

/// A value as the exit of a loop may use it: itself, or a new phi of it.
pub(crate) fn close_in(f: &mut Function, loops: &Loops, value: Value, exit: Block) -> Value {
    if is_visible_in(f, loops, value, exit) {
        return value;
    }
    let like = f.phis(exit).next().map(|other| f.incoming_blocks(other).to_vec());
    let phi = add_phi(f, Position::Start(exit), f.ty(value), f.derived_name(value, ".lcssa"));
    let sources = like.unwrap_or_else(|| f.predecessors(exit).collect());
    sources.into_iter().for_each(|from| f.add_incoming(phi, value, from));
    phi.into()
}

/// Whether a block can use a value without a phi that leads it out of a loop.
pub(crate) fn is_visible_in(f: &Function, loops: &Loops, value: Value, block: Block) -> bool {
    value
        .as_inst()
        .and_then(|inst| loops.loop_of(f.block_of(inst)))
        .is_none_or(|home| loops.contains(home, block))
}

/// Appends each of the blocks to its predecessor, where that is its only one and in the same loop.
pub(crate) fn join_blocks(
    f: &mut Function,
    loops: &mut Loops,
    blocks: impl IntoIterator<Item = Block>,
) {
    let mut joined = Vec::new();
    for block in blocks {
        let before = f.has_block(block).then(|| f.single_predecessor(block)).flatten();
        if before.is_some_and(|before| loops.loop_of(before) == loops.loop_of(block))
            && append_to_predecessor(f, block).is_some()
        {
            joined.extend(loops.loop_of(block).map(|_| block));
        }
    }
    loops.remove_nodes(&joined);
}
