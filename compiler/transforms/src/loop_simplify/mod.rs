//! Gives each loop the form that loop passes expect: a preheader as its one way in, one back edge,
//! and exit blocks that nothing outside it leads to. An `indirectbr` can make that impossible.

mod back_edges;
mod exits;

use crate::utils::blocks::split_predecessors;
use crate::utils::branches::as_conditional;
use crate::utils::phis::phis_of;
use crate::utils::terminators::end_of;
use crate::utils::unreachable::cut_off_at;
use litkit_analysis::values::simplify_phi;
use litkit_analysis::{Dominators, Loops, preheader, single_latch};
use litkit_graph::Loop;
use litkit_ir::{Block, Constant, EntityRef, Function, Inst, Module, Opcode};
use litkit_passes::{FunctionPass, FunctionUnit, Log, Preserved};

pub(crate) const PASS: FunctionPass = FunctionPass::new(TOPIC, "LoopSimplifyPass", run);

const TOPIC: &str = "loop-simplify";

pub(crate) fn run(unit: &mut FunctionUnit) -> Preserved {
    if unit.get::<Loops>().roots().is_empty() {
        return Preserved::ALL;
    }
    let (dominators, mut loops) = (unit.get::<Dominators>(), unit.take::<Loops>());
    let FunctionUnit { module, function: f, log, .. } = unit;
    let known_blocks = f.block_bound();
    let mut simplifier = Simplifier {
        module,
        f,
        log,
        loops: &mut loops,
        dominators: &dominators,
        known_blocks,
        changed: false,
        keeps_loops: true,
    };
    for root in simplifier.loops.roots().to_vec() {
        let mut pending = vec![root];
        let mut next = 0;
        while let Some(&outer) = pending.get(next) {
            pending.extend(simplifier.loops.children(outer));
            next += 1;
        }
        while let Some(innermost) = pending.pop() {
            while let Some(outer) = simplifier.simplify(innermost) {
                pending.push(outer);
            }
        }
    }
    let Simplifier { changed, keeps_loops, .. } = simplifier;
    unit.put(loops);
    if keeps_loops { Preserved::NONE.and::<Loops>().if_changed(changed) } else { Preserved::NONE }
}

struct Simplifier<'a> {
    module: &'a Module,
    f: &'a mut Function,
    log: &'a Log,
    loops: &'a mut Loops,
    /// As they were at the start. A block on an edge changes nothing among the blocks known then.
    dominators: &'a Dominators,
    known_blocks: usize,
    changed: bool,
    keeps_loops: bool,
}

impl Simplifier<'_> {
    /// Stops early if the loop turns out to be two, and then returns the new outer one.
    fn simplify(&mut self, of: Loop) -> Option<Loop> {
        self.cut_side_entries(of);
        self.leave_on_undef(of);
        let entry = preheader(self.f, self.loops, of).or_else(|| self.add_preheader(of));
        self.dedicate_exits(of);
        if let Some(entry) = entry.filter(|_| single_latch(self.f, self.loops, of).is_none()) {
            if let Some(outer) = self.separate_nested_loop(of) {
                return Some(outer);
            }
            self.merge_back_edges(of, entry);
        }
        for phi in phis_of(self.f, self.loops.header(of)) {
            self.erase_if_trivial(phi);
        }
        self.merge_exiting_branches(of, entry);
        None
    }

    /// Only a block that cannot be reached leads into the middle of a loop.
    fn cut_side_entries(&mut self, of: Loop) {
        let sources =
            self.loops.nodes(of)[1..].iter().flat_map(|&block| self.f.predecessors(block));
        for dead in sources.filter(|&from| !self.loops.contains(of, from)).collect::<Vec<_>>() {
            cut_off_at(self.f, end_of(self.f, dead));
            self.changed = true;
        }
    }

    /// A branch on `undef` may go either way, and leaving makes the loop easier to count.
    fn leave_on_undef(&mut self, of: Loop) {
        for &block in self.loops.nodes(of) {
            if let Some(branch) = self.f.terminator(block)
                && let Some((condition, targets)) = as_conditional(self.f, branch)
                && condition
                    .as_constant()
                    .is_some_and(|constant| self.f.cx.is_undef_or_poison(constant))
                && let Some(side) =
                    targets.iter().position(|&target| !self.loops.contains(of, target))
            {
                self.f.set_operand(branch, 0, Constant::bool(side == 0));
                self.changed = true;
            }
        }
    }

    fn add_preheader(&mut self, of: Loop) -> Option<Block> {
        let header = self.loops.header(of);
        let outside: Vec<_> =
            self.f.predecessors(header).filter(|&from| !self.loops.contains(of, from)).collect();
        let new = self.split(header, &outside, ".preheader")?;
        self.place_after_a_source(new, &outside, of);
        Some(new)
    }

    fn split(&mut self, block: Block, sources: &[Block], suffix: &str) -> Option<Block> {
        // Both halves of a landing pad that heads a loop can come to head one.
        let is_pad = self
            .f
            .first_non_phi(block)
            .is_some_and(|first| self.f.opcode(first) == Opcode::LandingPad);
        self.keeps_loops &=
            !(is_pad && self.loops.loop_of(block).is_some_and(|of| self.loops.header(of) == block));
        let is_reachable = |block: Block| {
            block.index() >= self.known_blocks || self.dominators.is_reachable(block)
        };
        let new = split_predecessors(self.f, self.loops, &is_reachable, block, sources, suffix)?;
        self.added(new);
        Some(new)
    }

    fn added(&mut self, block: Block) {
        self.log.debug(TOPIC, |out| {
            out.extend([b"LoopSimplify: adding block '", self.f.name(block), b"'\n"].concat())
        });
        self.changed = true;
    }

    /// Keeps a block in front of a loop from standing in the middle of it.
    fn place_after_a_source(&mut self, new: Block, sources: &[Block], of: Loop) {
        if !self.f.prev_block(new).is_some_and(|previous| sources.contains(&previous)) {
            let borders_loop = |&from: &Block| {
                self.f.next_block(from).is_some_and(|next| self.loops.contains(of, next))
            };
            let after = sources.iter().copied().find(borders_loop).unwrap_or(sources[0]);
            self.f.place_block_after(new, after);
        }
    }

    /// Replaces a phi that always has one value.
    fn erase_if_trivial(&mut self, phi: Inst) -> bool {
        let (f, block) = (&*self.f, self.f.block_of(phi));
        let is_known = |block: Block| block.index() < self.known_blocks;
        let is_available = |inst| match is_known(block)
            && is_known(f.block_of(inst))
            && !f.opcode(inst).is_terminator()
        {
            true => self.dominators.is_available_in(f, inst, block),
            false => Dominators::new(f).is_available_in(f, inst, block),
        };
        let Some(value) = simplify_phi(self.module, f, phi, is_available) else { return false };
        self.f.replace_all_uses(phi, value);
        self.f.erase(phi);
        self.changed = true;
        true
    }
}
