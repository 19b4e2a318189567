//! Weights for blocks that look cold, and for those that can only lead to such blocks.

use super::{conditions, divisor};
use crate::effects::call_has;
use crate::{Cfg, Dominators, Loops, PostDominators};
use litkit_graph::{Loop, components, reverse_postorder};
use litkit_ir::{Attr, Block, Function, Intrinsic, Module, Opcode, SecondaryMap};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

const NEVER: u64 = 0;
const HARDLY_EVER: u64 = 1;
const COLD: u64 = 0xFFFF;
const USUAL: u64 = 0xF_FFFF;
/// How many times more often a loop goes round than it is left.
const ROUNDS: u64 = 31;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Cycle {
    Loop(Loop),
    /// One with several entries, by its index.
    Irreducible(usize),
}

pub(super) struct Estimates<'a> {
    f: &'a Function,
    loops: &'a Loops,
    dominators: &'a Dominators,
    post_dominators: &'a PostDominators,
    components: Vec<Vec<Block>>,
    cycle_of: SecondaryMap<Block, Option<Cycle>>,
    blocks: SecondaryMap<Block, Option<u64>>,
    cycles: FxHashMap<Cycle, u64>,
    /// What may have become known, since a successor has.
    pending_blocks: Vec<Block>,
    pending_cycles: Vec<Block>,
}

impl<'a> Estimates<'a> {
    pub(super) fn new(
        module: &Module,
        f: &'a Function,
        loops: &'a Loops,
        dominators: &'a Dominators,
        post_dominators: &'a PostDominators,
    ) -> Self {
        let mut components = components(f.block_bound(), [f.entry()], |block| f.successors(block));
        components.retain(|component| component.len() > 1);
        let mut cycle_of = SecondaryMap::new();
        for (index, component) in components.iter().enumerate() {
            component.iter().for_each(|&block| cycle_of[block] = Some(Cycle::Irreducible(index)));
        }
        for block in f.blocks() {
            cycle_of[block] = loops.loop_of(block).map(Cycle::Loop).or(cycle_of[block]);
        }
        let (blocks, cycles, pending_blocks, pending_cycles) = Default::default();
        let mut estimates = Estimates {
            f,
            loops,
            dominators,
            post_dominators,
            components,
            cycle_of,
            blocks,
            cycles,
            pending_blocks,
            pending_cycles,
        };
        for block in reverse_postorder(&Cfg(f)) {
            own_weight(module, f, block).inspect(|&weight| estimates.spread(block, weight));
        }
        estimates.settle();
        estimates
    }

    /// The cycle that an edge enters.
    fn entered(&self, from: Block, to: Block) -> Option<Cycle> {
        self.cycle_of[to].filter(|&cycle| match cycle {
            Cycle::Loop(entered) => !self.loops.contains(entered, from),
            Cycle::Irreducible(_) => self.cycle_of[from] != Some(cycle),
        })
    }

    fn leaves_cycle(&self, from: Block, to: Block) -> bool {
        self.entered(to, from).is_some()
    }

    fn edge(&self, from: Block, to: Block) -> Option<u64> {
        self.entered(from, to).map_or(self.blocks[to], |cycle| self.cycles.get(&cycle).copied())
    }

    /// `None` unless all are known.
    fn hottest(&self, from: Block, mut targets: impl Iterator<Item = Block>) -> Option<u64> {
        targets.try_fold(None, |most, to| Some(Some(self.edge(from, to)?).max(most)))?
    }

    /// Gives a weight to a block, and to the dominators in its cycle that always lead to it.
    fn spread(&mut self, block: Block, weight: u64) {
        let (f, dominators, post_dominators) = (self.f, self.dominators, self.post_dominators);
        let line = dominators
            .ancestors(block)
            .take_while(|&above| post_dominators.dominates(block, above));
        for above in line.filter(|&above| dominators.is_reachable(above)) {
            if self.leaves_cycle(above, block) {
                self.pending_cycles.push(above);
            } else if self.entered(above, block).is_none() {
                if self.blocks[above].is_some() {
                    break;
                }
                self.blocks[above] = Some(weight);
                for from in f.predecessors(above) {
                    let leaves = self.leaves_cycle(from, above);
                    if leaves { &mut self.pending_cycles } else { &mut self.pending_blocks }
                        .push(from);
                }
            }
        }
    }

    fn settle(&mut self) {
        while !self.pending_blocks.is_empty() || !self.pending_cycles.is_empty() {
            while let Some(member) = self.pending_cycles.pop() {
                self.settle_cycle(member);
            }
            while let Some(block) = self.pending_blocks.pop() {
                if self.blocks[block].is_none() {
                    self.hottest(block, self.f.successors(block))
                        .inspect(|&weight| self.spread(block, weight));
                }
            }
        }
    }

    /// A cycle is entered as often as its hottest exit is taken, and once if it is never left.
    fn settle_cycle(&mut self, member: Block) -> Option<()> {
        let (f, cycle) =
            (self.f, self.cycle_of[member].filter(|cycle| !self.cycles.contains_key(cycle))?);
        let (weight, entries): (_, Vec<_>) = match cycle {
            Cycle::Loop(natural) => (
                self.hottest(member, self.loops.exit_edges(&Cfg(f), natural).map(|(_, to)| to))?,
                f.predecessors(self.loops.header(natural)).collect(),
            ),
            Cycle::Irreducible(index) => {
                let members = &self.components[index];
                let inside: rustc_hash::FxHashSet<_> = members.iter().copied().collect();
                let is_outside = |block: &Block| !inside.contains(block);
                let exits =
                    members.iter().flat_map(|&block| f.successors(block)).filter(is_outside);
                let is_entry = |&block: &Block| f.predecessors(block).any(|from| is_outside(&from));
                (self.hottest(member, exits)?, members.iter().copied().filter(is_entry).collect())
            }
        };
        self.cycles.insert(cycle, weight.max(HARDLY_EVER));
        self.pending_blocks.extend(entries);
        Some(())
    }

    pub(super) fn is_never_taken(&self, from: Block, to: Block) -> bool {
        self.edge(from, to) == Some(NEVER)
    }

    /// `None` if nothing is known about any of a block's edges.
    pub(super) fn edge_weights(&self, block: Block) -> Option<SmallVec<[u64; 4]>> {
        let (f, loops) = (self.f, self.loops);
        let weight = |to| {
            let is_unlikely = loops.loop_of(block).is_some_and(|within| {
                conditions::undoes_its_condition(f, loops, within, block, to)
            });
            let divisors =
                [self.leaves_cycle(block, to).then_some(ROUNDS), is_unlikely.then_some(2)];
            divisors.into_iter().flatten().fold(
                self.edge(block, to),
                |weight, divisor| match weight {
                    Some(NEVER) => weight,
                    _ => Some((weight.unwrap_or(USUAL) / divisor).max(HARDLY_EVER)),
                },
            )
        };
        let known: SmallVec<[_; 4]> = f.successors(block).map(weight).collect();
        let mut weights: SmallVec<[_; 4]> =
            known.iter().map(|weight| weight.unwrap_or(USUAL)).collect();
        let divisor = divisor(&weights);
        if divisor > 1 {
            weights.iter_mut().for_each(|weight| *weight = (*weight / divisor).max(HARDLY_EVER));
        }
        (known.iter().any(Option::is_some) && weights.iter().any(|&weight| weight > 0))
            .then_some(weights)
    }
}

fn own_weight(module: &Module, f: &Function, block: Block) -> Option<u64> {
    let calls = |attr| {
        f.insts(block).any(|inst| f.opcode(inst) == Opcode::Call && call_has(module, f, inst, attr))
    };
    let terminator = f.terminator(block)?;
    let deoptimises = f.opcode(terminator) == Opcode::Ret
        && f.prev_inst(terminator)
            .is_some_and(|call| module.called_intrinsic(f, call) == Some(Intrinsic::Deoptimize));
    if f.opcode(terminator) == Opcode::Unreachable || deoptimises {
        Some(if calls(Attr::NoReturn) { HARDLY_EVER } else { NEVER })
    } else if f.opcode(f.first_non_phi(block)?).is_eh_pad() {
        Some(HARDLY_EVER)
    } else {
        calls(Attr::Cold).then_some(COLD)
    }
}
