//! Removes what repeats an instruction that dominates it, in one walk of the dominator tree: pure
//! operations, loads, calls that only read, and stores of what is there already.
//!
//! A *generation* counts the writes on the way, so a load is the same as an earlier access of its
//! generation. With `<memssa>`, alias analysis also looks at the writes between two generations.

use crate::analyses::aliasing;
use crate::utils::branches::as_conditional;
use crate::utils::debug_info::salvage;
use crate::utils::erase::simplify_away;
use crate::utils::expressions::{Expression, Purity, purity};
use crate::utils::merging::unique_predecessor;
use crate::utils::{absorb, is_same_operation};
use litkit_analysis::Dominators;
use litkit_analysis::effects::{always_continues, may_read_memory, may_write_memory};
use litkit_ir::{
    AtomicOrdering, Block, Constant, Function, Inst, Intrinsic, MdKind, Module, Opcode,
    SecondaryMap, Type, Value,
};
use litkit_memory::{Aliasing, Location};
use litkit_passes::{FunctionLevel, FunctionPass, FunctionUnit, Preserved, Run};
use litkit_values::Query;
use rustc_hash::FxHashMap;

pub(crate) const PASS: FunctionPass =
    FunctionPass::with_parameters("early-cse", "EarlyCSEPass", "memssa", make);

fn make(parameters: &[&str]) -> Result<Run<FunctionLevel>, String> {
    match parameters {
        [] | ["no-memssa"] => Ok(Box::new(|unit| run(unit, false))),
        ["memssa"] => Ok(Box::new(|unit| run(unit, true))),
        _ => Err(format!("invalid EarlyCSE pass parameter '{}'", parameters.join(";"))),
    }
}

fn run(unit: &mut FunctionUnit, uses_aliasing: bool) -> Preserved {
    let dominators = unit.get::<Dominators>();
    let (values, accesses, hidden) = Default::default();
    let aliasing = uses_aliasing.then(|| aliasing(unit));
    let mut walk = Walk {
        module: unit.module,
        f: unit.function,
        dominators: &dominators,
        aliasing,
        values,
        accesses,
        hidden,
        generation: 0,
        generations: 0,
        last_store: None,
        is_published: false,
        has_changed: false,
    };
    walk.values.reserve(walk.f.inst_bound() / 4);
    // The generation, and the length of `hidden`, at the end of each block.
    let mut ends: SecondaryMap<Block, (u32, usize)> = SecondaryMap::new();
    for block in dominators.preorder() {
        let (generation, kept) = dominators.parent(block).map_or((0, 0), |parent| ends[parent]);
        walk.generation = generation;
        walk.forget_accesses(kept);
        walk.block(block);
        ends[block] = (walk.generation, walk.hidden.len());
    }
    Preserved::GRAPH.if_changed(walk.has_changed)
}

/// An instruction whose result is there in the blocks that `block` dominates.
#[derive(Clone, Copy)]
struct Available {
    inst: Inst,
    block: Block,
    generation: u32,
}

struct Walk<'a> {
    module: &'a Module,
    f: &'a mut Function,
    dominators: &'a Dominators,
    aliasing: Option<Aliasing>,
    values: FxHashMap<Expression, Available>,
    /// The latest load from, or store to, each pointer, and the generation after it.
    accesses: FxHashMap<Value, (Inst, u32)>,
    /// What each entry of `accesses` has replaced.
    hidden: Vec<(Value, Option<(Inst, u32)>)>,
    generation: u32,
    generations: u32,
    /// A store of this block that nothing can have seen yet.
    last_store: Option<Inst>,
    /// A release fence has let other threads see the stores of this generation.
    is_published: bool,
    has_changed: bool,
}

impl Walk<'_> {
    fn query(&self) -> Query<'_> {
        Query::new(self.module, self.f).with_dominators(self.dominators)
    }

    fn next_generation(&mut self) {
        self.is_published = false;
        self.generations += 1;
        self.generation = self.generations;
    }

    fn forget_accesses(&mut self, kept: usize) {
        for (pointer, before) in self.hidden.drain(kept..).rev() {
            match before {
                Some(access) => self.accesses.insert(pointer, access),
                None => self.accesses.remove(&pointer),
            };
        }
    }

    fn block(&mut self, block: Block) {
        self.last_store = None;
        let from = unique_predecessor(self.f, block);
        match from.and_then(|from| as_conditional(self.f, self.f.terminator(from)?)) {
            _ if from.is_none() => self.next_generation(),
            Some((condition, [if_true, if_false])) if if_true != if_false => {
                self.learn(condition, if_true == block, block, 3)
            }
            _ => {}
        }
        let mut next = self.f.first_inst(block);
        while let Some(inst) = next {
            next = self.f.next_inst(inst);
            self.inst(inst, block);
        }
    }

    /// A condition has this value in all that a block dominates.
    fn learn(&mut self, condition: Value, holds: bool, block: Block, depth: u32) {
        let (q, value) = (self.query(), Constant::bool(holds));
        let Some(inst) =
            condition.as_inst().filter(|&inst| depth > 0 && purity(&q, inst) == Purity::Operands)
        else {
            return;
        };
        let parts = q.as_logical(&q.term(condition), holds);
        let dominated = self.f.uses(inst).take(64).filter(|&operand| {
            self.dominators.dominates(block, crate::utils::ssa::block_of_use(self.f, operand))
        });
        for operand in dominated.collect::<Vec<_>>() {
            self.f.set_use(operand, value);
            self.has_changed = true;
        }
        parts
            .iter()
            .flat_map(|both| &both.args[..2])
            .for_each(|&part| self.learn(part, holds, block, depth - 1));
    }

    fn replace(&mut self, inst: Inst, value: Value) {
        self.f.replace_all_uses(inst, value);
        self.erase(inst);
    }

    fn erase(&mut self, inst: Inst) {
        salvage(self.module, self.f, inst);
        self.f.erase(inst);
        self.has_changed = true;
    }

    fn inst(&mut self, inst: Inst, block: Block) {
        self.has_changed |= simplify_away(self.module, self.f, self.dominators, inst);
        if self.f.placed_in(inst).is_none() {
            return;
        }
        let access = self.f.op(inst).access();
        let is_unordered = access
            .is_some_and(|access| !access.volatile && access.ordering <= AtomicOrdering::Unordered);
        match (self.f.opcode(inst), purity(&self.query(), inst)) {
            (_, purity @ (Purity::Operands | Purity::Memory)) => {
                self.repeat(inst, block, purity == Purity::Memory);
                if self.f.placed_in(inst).is_some()
                    && (purity == Purity::Memory || !always_continues(self.module, self.f, inst))
                {
                    self.last_store = None;
                }
            }
            (Opcode::Load, _) => self.load(inst, is_unordered),
            (Opcode::Store, _) => self.store(inst, is_unordered),
            (Opcode::Fence, _)
                if access.is_some_and(|fence| fence.ordering == AtomicOrdering::Release) =>
            {
                (self.last_store, self.is_published) = (None, true)
            }
            _ => match self.module.called_intrinsic(self.f, inst) {
                Some(
                    Intrinsic::Assume
                    | Intrinsic::NoaliasScopeDecl
                    | Intrinsic::Sideeffect
                    | Intrinsic::Pseudoprobe,
                ) => {}
                Some(Intrinsic::Guard | Intrinsic::InvariantStart) => self.last_store = None,
                _ if may_write_memory(self.module, self.f, inst) => {
                    self.last_store = None;
                    self.next_generation();
                }
                _ if may_read_memory(self.module, self.f, inst)
                    || !always_continues(self.module, self.f, inst) =>
                {
                    self.last_store = None
                }
                _ => {}
            },
        }
    }

    fn repeat(&mut self, inst: Inst, block: Block, reads_memory: bool) {
        let q = self.query();
        let key = Expression::of(&q, inst);
        let earlier = self
            .values
            .get(&key)
            .filter(|earlier| self.dominators.dominates(earlier.block, block))
            .and_then(|earlier| {
                let first = earlier.inst;
                let is_unchanged = || {
                    earlier.generation == self.generation
                        || self
                            .aliasing
                            .as_ref()
                            .is_some_and(|aliasing| !aliasing.may_change_for_call(&q, first, inst))
                };
                let is_same_call = || {
                    self.f.opcode(inst) != Opcode::Call || is_same_operation(self.f, first, inst)
                };
                (is_same_call() && (!reads_memory || is_unchanged())).then_some(first)
            });
        match earlier {
            Some(first) => {
                // Its promises may stay if breaking them would be undefined anyway.
                let flags = self.f.op(first).flags;
                let is_binding = !self.f.op(inst).flags.contains(flags)
                    && self.query().is_never_poison(first.into());
                absorb(self.module, self.f, first, inst, false);
                if is_binding {
                    self.f.op_mut(first).flags |= flags - litkit_ir::Flags::FAST;
                }
                let known = self.query().at(inst).decided_by_branch(first.into());
                self.replace(
                    inst,
                    known.map_or(first.into(), |holds| Constant::bool(holds).into()),
                );
            }
            None => {
                _ = self.values.insert(key, Available { inst, block, generation: self.generation })
            }
        }
    }

    /// The earlier access that tells what an unordered one finds at its pointer, and that value.
    fn known_contents(&self, inst: Inst, pointer: Value, ty: Type) -> Option<(Inst, Value)> {
        let (q, &(earlier, generation)) = (self.query(), self.accesses.get(&pointer)?);
        let f = q.f;
        let value =
            if f.opcode(earlier) == Opcode::Load { earlier.into() } else { f.operand(earlier, 0) };
        let is_invariant = |inst| f.attachment(inst, MdKind::INVARIANT_LOAD).is_some();
        let is_unchanged = || {
            let by_aliasing = |aliasing: &Aliasing| {
                Location::of(&q, inst)
                    .is_some_and(|place| !aliasing.may_change_between(&q, earlier, inst, &place))
            };
            generation == self.generation
                || is_invariant(inst)
                || is_invariant(earlier)
                || self.aliasing.as_ref().is_some_and(by_aliasing)
        };
        (f.ty(value) == ty
            && f.op(earlier).access()?.is_atomic() >= f.op(inst).access()?.is_atomic()
            && is_unchanged())
        .then_some((earlier, value))
    }

    fn remember(&mut self, pointer: Value, access: Inst) {
        self.hidden.push((pointer, self.accesses.insert(pointer, (access, self.generation))));
    }

    fn load(&mut self, load: Inst, is_unordered: bool) {
        let pointer = self.f.operand(load, 0);
        if !is_unordered {
            self.next_generation();
        } else if let Some((earlier, value)) = self.known_contents(load, pointer, self.f.ty(load)) {
            if value == earlier.into() {
                absorb(self.module, self.f, earlier, load, false);
            }
            return self.replace(load, value);
        }
        self.last_store = None;
        self.remember(pointer, load);
    }

    fn store(&mut self, store: Inst, is_unordered: bool) {
        let (value, pointer) = (self.f.operand(store, 0), self.f.operand(store, 1));
        let may_be_there = |&(earlier, _): &(Inst, u32)| {
            value == earlier.into() || self.f.operand(earlier, 0) == value
        };
        if is_unordered
            && !self.is_published
            && self.accesses.get(&pointer).is_some_and(may_be_there)
            && self
                .known_contents(store, pointer, self.f.ty(value))
                .is_some_and(|known| known.1 == value)
        {
            return self.erase(store);
        }
        self.next_generation();
        let is_overwritten = |&earlier: &Inst| {
            is_unordered
                && self.f.operand(earlier, 1) == pointer
                && self.f.ty(self.f.operand(earlier, 0)) == self.f.ty(value)
        };
        if let Some(earlier) = self.last_store.filter(is_overwritten) {
            self.erase(earlier);
        }
        self.remember(pointer, store);
        self.last_store = is_unordered.then_some(store);
    }
}
