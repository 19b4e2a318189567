//! Terminators, and the copies that stand for phis.

use super::conditions::LONGEST_CHAIN;
use super::{Parts, Selector, first_block};
use crate::machine::{self, Block, Class, NEXT, merged, recomputation_cost};
use crate::symbols::{block_symbol, symbol};
use crate::target::SCRATCH;
use litkit_aarch64::{Inst, Marks, Op, Reg, RegSet};
use litkit_emit::exceptions::Action;
use litkit_ir::{self as ir, Constant, Detail, Opcode, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// A target, and how likely it is beside the others.
pub(super) type Edge = (Block, f32);

/// The exception and its selector.
pub(super) const LANDING: RegSet = RegSet::span(Reg::x(0), Reg::x(1));

#[derive(Default)]
pub(super) struct Edges {
    /// The blocks with the copies from the present block of the IR to each target.
    made: FxHashMap<ir::Block, Block>,
    /// For each target of an `indirectbr`: the block that has its address, and the registers that
    /// bring its phis there, if several jumps lead to it.
    computed: FxHashMap<ir::Block, (Block, Parts)>,
    chains: FxHashMap<ir::Block, u32>,
}

impl Selector<'_> {
    pub(super) fn terminator(&mut self, inst: ir::Inst) {
        if !self.edges.made.is_empty() {
            self.edges.made = FxHashMap::default();
        }
        let operands = self.f.operands(inst);
        match self.f.opcode(inst) {
            Opcode::Ret | Opcode::Br if self.tail_call(inst) => {}
            Opcode::Ret => self.leave(operands.first().copied()),
            Opcode::Br if operands.len() == 1 => {
                self.go_to(operands[0].as_block().expect("a target"))
            }
            Opcode::Br => {
                let edges = self.edges_of(inst);
                self.branch(operands[0], edges[0], edges[1], LONGEST_CHAIN);
            }
            Opcode::Switch => self.switch(inst),
            Opcode::IndirectBr => self.computed_jump(inst),
            Opcode::Invoke | Opcode::CallBr => _ = self.call(inst),
            _ => self.end(Inst::plain(Op::Unreachable, ()), []),
        }
    }

    /// Ends the present block.
    pub(super) fn end(&mut self, terminator: Inst, edges: impl IntoIterator<Item = Edge>) {
        self.push(terminator);
        let mut edges =
            merged(edges.into_iter().map(|(target, weight)| (target, weight.max(1e-9))).collect());
        let total: f32 = edges.iter().map(|edge| edge.1).sum();
        edges.iter_mut().for_each(|edge| edge.1 /= total);
        self.out.blocks[self.block].successors = edges;
    }

    pub(super) fn jump(&mut self, target: Block) {
        self.end(Inst::plain(Op::B, (target,)), [(target, 1.0)]);
    }

    /// A conditional branch that lacks only its targets.
    pub(super) fn fork(&mut self, mut branch: Inst, taken: Edge, other: Edge) {
        (branch.operands[branch.op.operand_count() - 1], branch.operands[NEXT]) =
            (taken.0.into(), other.0.into());
        if taken.0 == other.0 { self.jump(taken.0) } else { self.end(branch, [taken, other]) }
    }

    /// One for each target of a terminator.
    pub(super) fn weights(&self, terminator: ir::Inst) -> SmallVec<[f32; 2]> {
        match self.probabilities {
            Some(known) => {
                known.of_edges(self.f, self.source).iter().map(|share| share.raw() as f32).collect()
            }
            None => self.f.targets(terminator).map(|_| 1.0).collect(),
        }
    }

    pub(super) fn edges_of(&mut self, terminator: ir::Inst) -> SmallVec<[Edge; 2]> {
        self.f
            .targets(terminator)
            .zip(self.weights(terminator))
            .map(|(target, weight)| (self.edge(target), weight))
            .collect()
    }

    /// The phis that are more than another name for a value.
    fn merging_phis(&self, block: ir::Block) -> impl Iterator<Item = ir::Inst> + use<'_> {
        self.f.phis(block).filter(|&phi| self.f.operands(phi).len() > 1 && self.f.is_used(phi))
    }

    /// Where to branch to get to a block of the IR.
    pub(super) fn edge(&mut self, to: ir::Block) -> Block {
        if self.merging_phis(to).next().is_none() {
            return first_block(to);
        }
        self.edges.made.get(&to).copied().unwrap_or_else(|| {
            let block = self.in_new_block(|this| this.go_to(to));
            self.edges.made.insert(to, block);
            block
        })
    }

    pub(super) fn go_to(&mut self, to: ir::Block) {
        let homes = self.phi_homes(to);
        self.bring_phis(to, &homes);
        self.jump(first_block(to));
    }

    fn phi_homes(&mut self, block: ir::Block) -> Parts {
        let mut homes = Parts::new();
        for phi in self.merging_phis(block).collect::<SmallVec<[_; 8]>>() {
            let parts = self.demand(phi.into());
            if !std::mem::replace(&mut self.facts[ir::EntityRef::index(phi)].is_listed, true) {
                self.out.phis.extend(parts.iter().map(|&part| (part, first_block(block))));
            }
            homes.extend(parts);
        }
        homes
    }

    /// Puts what the phis of a block get from here into these registers.
    fn bring_phis(&mut self, to: ir::Block, homes: &[Reg]) {
        let mut sources = SmallVec::<[Inst; 8]>::new();
        for phi in self.merging_phis(to).collect::<SmallVec<[_; 8]>>() {
            let (value, start) = (self.incoming(phi), self.code.len());
            let parts = self.parts(value);
            sources.extend(self.as_sources(&parts, start));
        }
        let moves = || homes.iter().zip(&sources).map(|(&home, &source)| moved_to(home, source));
        moves()
            .filter(|inst| inst.op == Op::Copy)
            .for_each(|copy| self.push(copy.marked(Marks::PARALLEL)));
        moves().filter(|inst| inst.op != Op::Copy).for_each(|constant| self.push(constant));
    }

    /// What a phi gets from the present block. A long list of blocks is searched through an index.
    fn incoming(&mut self, phi: ir::Inst) -> Value {
        const SEARCHED: usize = 32;
        let blocks = self.f.incoming_blocks(phi);
        let at = match blocks.len() {
            ..SEARCHED => self.f.incoming_index(phi, self.source),
            _ => self
                .phi_indices
                .entry(phi)
                .or_insert_with(|| blocks.iter().copied().zip(0..).collect())
                .get(&self.source)
                .copied(),
        };
        self.f.operand(phi, at.expect("an entry for each predecessor"))
    }

    /// Instructions that put these parts somewhere, without their first operand. A constant that was
    /// made from `start` on is taken back, to be made in its place.
    pub(super) fn as_sources(&mut self, parts: &[Reg], start: usize) -> SmallVec<[Inst; 2]> {
        let is_lone = |last: &Inst| {
            matches!(parts, &[only] if last.reg(0) == Some(only))
                && recomputation_cost(last).is_some()
        };
        match self.code[start..] {
            [last] if is_lone(&last) => self.code.drain(start..).collect(),
            _ => parts
                .iter()
                .map(|&part| machine::copy(self.out.class(part).size(), Reg::ZR, part))
                .collect(),
        }
    }

    /// The sums that only go round a loop. They are selected last in their block, so that the
    /// register of the old value can take the new one.
    pub(super) fn increments(&self, terminator: ir::Inst) -> SmallVec<[ir::Inst; 4]> {
        let f = self.f;
        let is_last = |user: ir::Inst| {
            let is_test = || {
                f.opcode(user) == Opcode::ICmp
                    && f.has_one_use(user)
                    && f.operands(terminator).first() == Some(&user.into())
            };
            f.opcode(user) == Opcode::Phi || f.block_of(user) != self.source || is_test()
        };
        let is_increment = |&inst: &ir::Inst| {
            matches!(f.opcode(inst), Opcode::Add | Opcode::Sub | Opcode::GetElementPtr)
                && f.as_opcode(f.operand(inst, 0), Opcode::Phi).is_some()
                && f.operands(inst)[1..]
                    .iter()
                    .all(|step| step.as_inst().is_none_or(|step| f.block_of(step) != self.source))
                && f.users(inst).all(is_last)
        };
        let is_plain = self.out.traits.optimizes && f.opcode(terminator) == Opcode::Br;
        f.insts_backwards(self.source).take_while(|_| is_plain).filter(is_increment).collect()
    }

    fn branch(&mut self, test: Value, taken: Edge, other: Edge, budget: u32) {
        if let Some(number) = self.number(test) {
            return self.jump(if number != 0 { taken.0 } else { other.0 });
        }
        if let Some(source) = self.as_inverted(test).filter(|_| budget > 0) {
            return self.branch(source, other, taken, budget - 1);
        }
        // Two branches are better than `ccmp` if one of them needs no comparison.
        let is_better_apart = |&(one, two, _): &(Value, Value, bool)| {
            let is_direct =
                |test| self.as_direct_branch(test).is_some() || self.as_junction(test).is_some();
            budget > 0 && self.f.has_one_use(test) && (is_direct(one) || is_direct(two))
        };
        if let Some((one, two, needs_both)) = self.as_junction(test).filter(is_better_apart) {
            // Each of the two is taken to decide half of the cases that one alone can.
            let halved = |(target, weight): Edge| (target, weight / 2.0);
            let (taken, other) =
                if needs_both { (taken, halved(other)) } else { (halved(taken), other) };
            let second = (
                self.in_new_block(|this| this.branch(two, taken, other, budget / 2)),
                taken.1 + other.1,
            );
            return if needs_both {
                self.branch(one, second, other, budget - 1)
            } else {
                self.branch(one, taken, second, budget - 1)
            };
        }
        let branch = match self.as_direct_branch(test) {
            Some((value, mut branch)) => {
                let is_bit = matches!(branch.op, Op::Tbz | Op::Tbnz);
                branch.operands[0] =
                    if is_bit { self.reg(value) } else { self.extended(value, false) }.into();
                branch
            }
            None => Inst::plain(Op::BCond, (self.condition(test),)),
        };
        self.fork(branch, taken, other);
    }

    /// An edge of `br` cannot be split. So each target gets a block of its own for its address.
    fn computed_jump(&mut self, inst: ir::Inst) {
        let mut edges = Vec::new();
        let mut targets: Vec<_> = self.f.targets(inst).zip(self.weights(inst)).collect();
        targets.sort_by_key(|target| target.0);
        targets.dedup_by_key(|target| target.0);
        for (target, weight) in targets {
            if !self.edges.computed.contains_key(&target) {
                let landing = self.landing_for_jumps(target);
                self.edges.computed.insert(target, landing);
            }
            let (block, carriers) = self.edges.computed[&target].clone();
            if !carriers.is_empty() {
                self.bring_phis(target, &carriers);
            }
            edges.push((block, weight));
        }
        let address = self.reg(self.f.operand(inst, 0));
        self.copy_to(SCRATCH, address);
        self.end(Inst::plain(Op::Br, (SCRATCH,)), edges);
    }

    fn landing_for_jumps(&mut self, target: ir::Block) -> (Block, Parts) {
        let is_jump = |block| {
            self.f.terminator(block).is_some_and(|last| self.f.opcode(last) == Opcode::IndirectBr)
        };
        if !self.f.predecessors(target).any(|block| block != self.source && is_jump(block)) {
            return (self.in_new_block(|this| this.go_to(target)), Parts::new());
        }
        let (block, homes) = (self.new_block(), self.phi_homes(target));
        let carriers: Parts =
            homes.iter().map(|&home| self.new_reg(self.out.class(home))).collect();
        self.out.phis.extend(carriers.iter().map(|&carrier| (carrier, block)));
        self.within(block, |this| {
            // The allocator can then reload after the edges have met.
            this.push(Inst::plain(Op::Nothing, ()).marked(Marks::VOLATILE));
            homes.iter().zip(&carriers).for_each(|(&home, &carrier)| this.copy_to(home, carrier));
            this.jump(first_block(target));
        });
        (block, carriers)
    }

    pub(super) fn name_blocks(&mut self) {
        for block in self.f.blocks().filter(|&block| self.f.is_address_taken(block)) {
            let named =
                self.edges.computed.get(&block).map_or(first_block(block), |landing| landing.0);
            self.out.blocks[named].symbol =
                Some(symbol(block_symbol(self.module, self.target, self.f.global(), block)));
        }
    }

    pub(super) fn landing_pad(&mut self, inst: ir::Inst) -> Parts {
        let parts = self.new_parts(self.f.op(inst).ty);
        if parts.len() > 2 || parts.iter().any(|&part| self.out.class(part) != Class::General) {
            self.refuse("a landing pad whose type is not a pointer and an integer");
        }
        parts.iter().zip(LANDING.iter()).for_each(|(&part, reg)| self.copy_to(part, reg));
        parts
    }

    /// Its position among the types that the function catches.
    pub(super) fn exception_type(&mut self, ty: Constant) -> usize {
        let (global, types) =
            (self.fold(ty).and_then(|folded| folded.base), &mut self.out.exceptions.types);
        types.iter().position(|&known| known == global).unwrap_or_else(|| {
            types.push(global);
            types.len() - 1
        })
    }

    /// Where a call unwinds to, and the number of what is tested there.
    pub(super) fn unwind_edge(&mut self, pad: ir::Block) -> (Block, u32) {
        let block = self.edge(pad);
        [block, first_block(pad)]
            .iter()
            .for_each(|&block| self.out.blocks[block].live_in = LANDING);
        if let Some(&known) = self.edges.chains.get(&pad) {
            return (block, known);
        }
        let inst = self.f.first_non_phi(pad).expect("a landing pad");
        let mut chain = Vec::new();
        for clause in self.f.operands(inst).iter().filter_map(|clause| clause.as_constant()) {
            let ty = self.cx.constant_type(clause);
            if !ty.is_array() {
                chain.push(Action::Catch(self.exception_type(clause)));
                continue;
            }
            let allowed = (0..self.cx.element_count(ty).unwrap_or(0))
                .filter_map(|index| self.cx.element(clause, index))
                .collect::<Vec<_>>();
            let filter = allowed.into_iter().map(|ty| self.exception_type(ty)).collect();
            chain.push(Action::Filter(self.out.exceptions.filters.len()));
            self.out.exceptions.filters.push(filter);
        }
        chain.extend(
            (!chain.is_empty() && self.f.op(inst).detail == Detail::Cleanup)
                .then_some(Action::Cleanup),
        );
        self.out.exceptions.chains.push(chain);
        let number = self.out.exceptions.chains.len() as u32 - 1;
        self.edges.chains.insert(pad, number);
        (block, number)
    }
}

/// One of [`Selector::as_sources`], with its first operand.
pub(super) fn moved_to(to: Reg, mut source: Inst) -> Inst {
    source.operands[0] = to.into();
    source
}
