//! Putting a new block on some of the edges into another.

use super::phis::{add_phi, merge_through, phis_of, take_incoming};
use litkit_analysis::loop_hints::start_location;
use litkit_analysis::{Loops, single_latch};
use litkit_ir::{Block, Function, MdKind, Node, Opcode, Position};
use rustc_hash::FxHashSet;

/// Leads the edges from `sources` to `block` through a new block, and keeps `loops` up to date.
/// `None` if those edges cannot be changed. `is_reachable` is asked about the sources.
pub(crate) fn split_predecessors(
    f: &mut Function,
    loops: &mut Loops,
    is_reachable: &dyn Fn(Block) -> bool,
    block: Block,
    sources: &[Block],
    suffix: &str,
) -> Option<Block> {
    let first = f.first_non_phi(block)?;
    let is_computed =
        |&from: &Block| f.terminator(from).is_some_and(|jump| f.opcode(jump) == Opcode::IndirectBr);
    if sources.iter().any(is_computed) {
        return None;
    }
    let mut splitter = Splitter { f, loops, is_reachable, block };
    match splitter.f.opcode(first) {
        Opcode::LandingPad => Some(splitter.landing_pad(sources, suffix)),
        pad if pad.is_eh_pad() => None,
        _ => Some(splitter.ordinary(sources, suffix)),
    }
}

/// The same for a pass that keeps no loops.
pub(crate) fn split_edges(
    f: &mut Function,
    block: Block,
    sources: &[Block],
    suffix: &str,
) -> Option<Block> {
    split_predecessors(f, &mut Loops::default(), &|_| true, block, sources, suffix)
}

struct Splitter<'a> {
    f: &'a mut Function,
    loops: &'a mut Loops,
    is_reachable: &'a dyn Fn(Block) -> bool,
    block: Block,
}

impl Splitter<'_> {
    fn first_location(&self) -> Option<Node> {
        self.f.location(self.f.first_non_phi(self.block)?)
    }

    fn ordinary(&mut self, sources: &[Block], suffix: &str) -> Block {
        let headed =
            self.loops.loop_of(self.block).filter(|&of| self.loops.header(of) == self.block);
        // In front of a loop, a debugger should not seem to have stepped into its body.
        let location = headed
            .map_or_else(|| self.first_location(), |of| start_location(self.f, self.loops, of));
        let latch = |this: &Self| this.f.terminator(single_latch(this.f, this.loops, headed?)?);
        let old_latch = latch(self);
        let new = self.divert(sources, suffix, location);
        if let Some((old, new)) = old_latch.zip(latch(self)).filter(|(old, new)| old != new) {
            let id = self.f.attachment(old, MdKind::LOOP);
            self.f.set_attachment(new, MdKind::LOOP, id);
            // The old latch may also be that of an inner loop, whose hints those are too.
            let home = self.f.block_of(old);
            if self
                .loops
                .loop_of(home)
                .is_some_and(|inner| single_latch(self.f, self.loops, inner) != Some(home))
            {
                self.f.set_attachment(old, MdKind::LOOP, None);
            }
        }
        new
    }

    /// An unwind edge must lead straight to a `landingpad`, so the other edges get a block too, and
    /// each of the two gets a copy of the pad.
    fn landing_pad(&mut self, sources: &[Block], suffix: &str) -> Block {
        let location = self.first_location();
        let first = self.divert(sources, suffix, location);
        let others: Vec<_> =
            self.f.predecessors(self.block).filter(|&from| from != first).collect();
        let other_suffix = format!("{suffix}.split-lp");
        let second = (!others.is_empty()).then(|| self.divert(&others, &other_suffix, location));

        let f = &mut *self.f;
        let pad = f.first_non_phi(self.block).expect("the landing pad");
        let mut copy_into = |block, suffix: &str| {
            let copy = f.duplicate(pad);
            f.insert(copy, f.insertion_point(block));
            f.set_name(copy, format!("lpad{suffix}"));
            (copy, block)
        };
        let copies: Vec<_> = [Some((first, suffix)), second.zip(Some(&*other_suffix))]
            .into_iter()
            .flatten()
            .map(|(block, suffix)| copy_into(block, suffix))
            .collect();
        if let [(only, _)] = copies[..] {
            f.replace_all_uses(pad, only);
        } else if f.is_used(pad) {
            let phi = add_phi(f, Position::Before(pad), f.ty(pad), "lpad.phi");
            copies.into_iter().for_each(|(copy, block)| f.add_incoming(phi, copy, block));
            f.replace_all_uses(pad, phi);
        }
        f.erase(pad);
        first
    }

    fn divert(&mut self, sources: &[Block], suffix: &str, location: Option<Node>) -> Block {
        let (f, block) = (&mut *self.f, self.block);
        let new = f.add_block(f.derived_name(block, suffix), Some(block));
        let jump = f.builder(Position::End(new)).jump(block);
        f.set_location(jump, location);
        let mut diverted = FxHashSet::default();
        for &from in sources.iter().filter(|&&from| diverted.insert(from)) {
            f.terminator(from).inspect(|&branch| f.replace_target(branch, block, new));
        }
        for phi in phis_of(f, block) {
            let values = take_incoming(f, phi, |from| diverted.contains(&from));
            merge_through(f, phi, &values, new, ".ph");
        }
        self.place_in_loops(new, sources);
        new
    }

    fn place_in_loops(&mut self, new: Block, sources: &[Block]) {
        let loops = &mut *self.loops;
        let Some(own) = loops.loop_of(self.block) else { return };
        let sources = || sources.iter().copied().filter(|&from| (self.is_reachable)(from));
        let (inside, outside): (Vec<_>, Vec<_>) =
            sources().partition(|&from| loops.contains(own, from));
        if inside.is_empty() {
            let shared =
                |from| loops.enclosing(from).find(|&around| loops.contains(around, self.block));
            let innermost =
                outside.into_iter().filter_map(shared).max_by_key(|&around| loops.depth(around));
            loops.add_node(new, innermost);
        } else {
            loops.add_node(new, Some(own));
            if !outside.is_empty() {
                loops.set_header(own, new);
            }
        }
    }
}
