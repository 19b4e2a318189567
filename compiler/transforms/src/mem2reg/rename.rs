//! The general case: phis where stores meet, and a walk that knows each slot's value as it goes.

use super::slot::Slot;
use super::{Promoter, TOPIC};
use crate::utils::debug_info::merged_location;
use crate::utils::phis::add_phi;
use litkit_analysis::values::simplify_phi;
use litkit_ir::{Block, EntitySet, Flags, Inst, Node, Opcode, Position, SecondaryMap, Value};
use litkit_passes::Statistic;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

const PHIS: Statistic = Statistic { topic: TOPIC, description: "Number of PHI nodes inserted" };

/// What a slot holds, and the place in the source of the store that put it there.
type Content = (Value, Option<Node>);

/// The state of the walk. Going back to a fork undoes the changes since, instead of each edge
/// having a copy of all contents.
struct Walk<'s> {
    slots: &'s [Slot],
    slot_of: SecondaryMap<Inst, Option<u32>>,
    contents: Vec<Content>,
    undo: Vec<(usize, Content)>,
}

impl Walk<'_> {
    /// For an `alloca`, or a new phi.
    fn slot(&self, value: Value) -> Option<usize> {
        self.slot_of[value.as_inst()?].map(|slot| slot as usize)
    }

    fn set(&mut self, slot: usize, content: Content) {
        self.undo.push((slot, std::mem::replace(&mut self.contents[slot], content)));
    }

    fn go_back_to(&mut self, changes: usize) {
        self.undo.drain(changes..).rev().for_each(|(slot, old)| self.contents[slot] = old);
    }
}

impl Promoter<'_> {
    pub(super) fn promote_with_phis(&mut self, slots: &[Slot]) {
        let mut walk =
            Walk { slots, slot_of: SecondaryMap::new(), contents: Vec::new(), undo: Vec::new() };
        let mut phis = Vec::new();
        for (slot, number) in slots.iter().zip(0..) {
            let ty = self.f.op(slot.alloca).alloca().expect("a slot's alloca").ty;
            walk.slot_of[slot.alloca] = Some(number);
            walk.contents.push((self.f.cx.undef(ty).into(), None));
            let mut joins = slot.joins(self.f, self.dominators);
            joins.sort();
            for (join, version) in joins.into_iter().zip(0..) {
                let name = self.f.derived_name(slot.alloca, &format!(".{version}"));
                let phi = add_phi(self.f, Position::Start(join), ty, name);
                walk.slot_of[phi] = Some(number);
                phis.push(phi);
            }
        }
        self.log.count(PHIS, phis.len());
        self.walk(&mut walk);
        slots.iter().for_each(|slot| self.erase_alloca(slot.alloca));
        self.erase_trivial(&mut phis);
        for phi in phis {
            let mut dead: Vec<_> = self
                .f
                .predecessors(self.f.block_of(phi))
                .filter(|&from| !self.dominators.is_reachable(from))
                .collect();
            dead.sort();
            dead.into_iter()
                .for_each(|from| self.f.add_incoming(phi, self.f.cx.poison(self.f.ty(phi)), from));
        }
    }

    fn walk(&mut self, walk: &mut Walk) {
        let mut seen = EntitySet::new();
        // A block, the one that leads to it with how many edges, and the changes made by then.
        let mut pending = vec![(self.f.entry(), None, 0)];
        while let Some((block, edges, changes)) = pending.pop() {
            walk.go_back_to(changes);
            edges.inspect(|&(from, count)| self.enter_phis(walk, block, from, count));
            if !seen.insert(block) {
                continue;
            }
            self.replace_accesses(walk, block);
            let mut counts = FxHashMap::<Block, usize>::default();
            self.f.successors(block).for_each(|to| *counts.entry(to).or_default() += 1);
            for to in self.f.successors(block).rev() {
                pending.extend(
                    counts.remove(&to).map(|count| (to, Some((block, count)), walk.undo.len())),
                );
            }
        }
    }

    fn enter_phis(&mut self, walk: &mut Walk, block: Block, from: Block, edges: usize) {
        let (f, cx) = (&mut *self.f, self.module.cx);
        let new: SmallVec<[_; 8]> =
            f.phis(block).map_while(|phi| Some((phi, walk.slot(phi.into())?))).collect();
        for (phi, slot) in new {
            let (value, location) = walk.contents[slot];
            if f.operands(phi).is_empty() {
                f.set_location(phi, location);
                self.described.at_phi(self.module, f, walk.slots[slot].alloca, phi);
                let zeros = self.module[f.global()]
                    .attrs()
                    .function(cx)
                    .string(cx, "no-signed-zeros-fp-math");
                if cx.takes_fast_math(f.ty(phi)) && zeros == Some(b"true") {
                    f.op_mut(phi).flags |= Flags::NSZ;
                }
            } else {
                f.set_location(phi, merged_location(cx, f.location(phi), location));
            }
            (0..edges).for_each(|_| f.add_incoming(phi, value, from));
            walk.set(slot, (phi.into(), location));
        }
    }

    fn replace_accesses(&mut self, walk: &mut Walk, block: Block) {
        let mut next = self.f.first_inst(block);
        while let Some(inst) = next {
            next = self.f.next_inst(inst);
            let slot = |address: Value| {
                walk.slot(address).filter(|&slot| address == walk.slots[slot].alloca.into())
            };
            match (self.f.opcode(inst), self.f.operands(inst)) {
                (Opcode::Load, &[address]) if let Some(slot) = slot(address) => {
                    self.replace_load(inst, walk.contents[slot].0)
                }
                (Opcode::Store, &[value, address]) if let Some(slot) = slot(address) => {
                    walk.set(slot, (value, self.f.location(inst)));
                    self.erase_store(walk.slots[slot].alloca, inst);
                }
                _ => {}
            }
        }
    }

    /// Erases the phis that always have one value, and then those that this makes so.
    fn erase_trivial(&mut self, phis: &mut Vec<Inst>) {
        let f = &mut *self.f;
        let mut is_new = EntitySet::new();
        phis.iter().for_each(|&phi| _ = is_new.insert(phi));
        let mut pending: Vec<_> = phis.iter().rev().copied().collect();
        while let Some(phi) = pending.pop() {
            let Some(block) = f.placed_in(phi) else { continue };
            if let Some(value) = simplify_phi(self.module, f, phi, |inst| {
                self.dominators.is_available_in(f, inst, block)
            }) {
                pending.extend(f.users(phi).filter(|&user| is_new.contains(user)));
                f.replace_all_uses(phi, value);
                f.erase(phi);
            }
        }
        phis.retain(|&phi| f.placed_in(phi).is_some());
    }
}
