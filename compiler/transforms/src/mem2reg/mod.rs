//! Turns stack slots that are only loaded and stored into SSA values.
//!
//! ```text
//!        %x = alloca i32
//! a:     store i32 1, ptr %x
//! b:     store i32 2, ptr %x       =>
//! join:  %v = load i32, ptr %x          join:  %x.0 = phi i32 [ 1, %a ], [ 2, %b ]
//! ```
//!
//! A slot with one store, or used in one block, needs no phi and is done on the spot. The others
//! get their phis first, and then one walk over the function gives each load its value.

mod rename;
mod slot;

use crate::utils::debug_info::Described;
use litkit_analysis::Dominators;
use litkit_analysis::values::{is_never_null, is_never_poison};
use litkit_ir::{
    Align, Call, Constant, Function, Inst, Intrinsic, MdKind, Module, Position, Predicate, Type,
    Value,
};
use litkit_passes::{FunctionPass, FunctionUnit, Log, Preserved, Statistic};
use slot::Slot;
pub(crate) use slot::{drop_hint, is_promotable};

pub(crate) const PASS: FunctionPass = FunctionPass::new(TOPIC, "PromotePass", run);

const TOPIC: &str = "mem2reg";
const PROMOTED: Statistic = Statistic { topic: TOPIC, description: "Number of alloca's promoted" };
const UNUSED: Statistic =
    Statistic { topic: TOPIC, description: "Number of dead alloca's removed" };
const ONE_STORE: Statistic =
    Statistic { topic: TOPIC, description: "Number of alloca's promoted with a single store" };
const ONE_BLOCK: Statistic =
    Statistic { topic: TOPIC, description: "Number of alloca's promoted within one block" };

fn run(unit: &mut FunctionUnit) -> Preserved {
    unit.get::<Dominators>();
    let mut changed = false;
    // A slot whose address was kept in another one can be promoted once that one is.
    loop {
        let (module, f) = (unit.module, &*unit.function);
        let allocas: Vec<_> =
            f.insts(f.entry()).filter(|&inst| slot::is_promotable(module, f, inst)).collect();
        if allocas.is_empty() {
            return Preserved::GRAPH.if_changed(changed);
        }
        promote(unit, allocas);
        changed = true;
    }
}

/// Each of the allocas must be [`is_promotable`].
pub(crate) fn promote(unit: &mut FunctionUnit, allocas: Vec<Inst>) {
    if !allocas.is_empty() {
        let dominators = unit.get::<Dominators>();
        let FunctionUnit { module, function: f, log, .. } = unit;
        log.count(PROMOTED, allocas.len());
        let described = Described::new(f);
        Promoter { module, f, log, dominators: &dominators, described }.promote(allocas);
    }
}

struct Promoter<'a> {
    module: &'a Module,
    f: &'a mut Function,
    log: &'a Log,
    dominators: &'a Dominators,
    described: Described,
}

impl Promoter<'_> {
    fn promote(&mut self, mut allocas: Vec<Inst>) {
        let mut slots = Vec::new();
        while let Some(&alloca) = allocas.get(slots.len()) {
            self.log.debug(TOPIC, |out| {
                out.extend([b"mem2reg: promoting '", self.f.name(alloca), b"'\n"].concat())
            });
            let mut slot = Slot::new(self.module, self.f, alloca);
            self.described.add(self.f, alloca);
            let Some(how) = self.promote_without_phis(&mut slot) else {
                slots.push(slot);
                continue;
            };
            self.log.count(how, 1);
            for &store in &slot.stores {
                self.erase_store(alloca, store);
            }
            self.erase_alloca(alloca);
            allocas.swap_remove(slots.len());
        }
        if !slots.is_empty() {
            self.promote_with_phis(&slots);
        }
    }

    /// Replaces the loads that it can, and says how if that is all of them.
    fn promote_without_phis(&mut self, slot: &mut Slot) -> Option<Statistic> {
        if slot.loads.is_empty() && slot.stores.is_empty() {
            return Some(UNUSED);
        }
        let block = self.f.block_of(*slot.stores.iter().chain(&slot.loads).next()?);
        let is_local =
            slot.stores.iter().chain(&slot.loads).all(|&inst| self.f.block_of(inst) == block);
        if let [store] = slot.stores[..] {
            self.forward_only_store(slot, store);
            if slot.loads.is_empty() {
                return Some(ONE_STORE);
            }
        }
        (is_local && self.forward_in_block(slot)).then_some(ONE_BLOCK)
    }

    fn forward_only_store(&mut self, slot: &mut Slot, store: Inst) {
        // A load before the store reads `undef`, which may as well be the value, unless that is poison.
        let stored = self.f.operand(store, 0);
        let is_everywhere =
            stored.as_inst().is_none() && is_never_poison(self.module, self.f, stored);
        slot.loads.retain(|&load| {
            let (from, to) = (self.f.block_of(store), self.f.block_of(load));
            let follows = if from == to {
                self.f.comes_before(store, load)
            } else {
                self.dominators.dominates(from, to)
            };
            if is_everywhere || follows {
                self.replace_load(load, self.f.operand(store, 0));
            }
            !is_everywhere && !follows
        });
    }

    /// Gives up at a load before the first store: in a loop, it may read the last one.
    fn forward_in_block(&mut self, slot: &mut Slot) -> bool {
        let mut stores = slot.stores.clone();
        stores.sort_by(|&a, &b| self.f.comes_before(b, a).cmp(&self.f.comes_before(a, b)));
        let mut is_stuck = false;
        slot.loads.retain(|&load| {
            let earlier = stores.partition_point(|&store| self.f.comes_before(store, load));
            is_stuck |= earlier == 0 && !stores.is_empty();
            if !is_stuck {
                let unwritten = self.f.cx.undef(self.f.ty(load)).into();
                self.replace_load(
                    load,
                    stores[..earlier].last().map_or(unwritten, |&store| self.f.operand(store, 0)),
                );
            }
            is_stuck
        });
        !is_stuck
    }

    fn replace_load(&mut self, load: Inst, value: Value) {
        // Only in a block that cannot be reached can a load be what was stored before it.
        let value =
            if value == load.into() { self.f.cx.poison(self.f.ty(load)).into() } else { value };
        self.keep_promises(load, value);
        self.f.replace_all_uses(load, value);
        self.f.erase(load);
    }

    /// Says in instructions what a load's `!noundef` and `!nonnull` said.
    fn keep_promises(&mut self, load: Inst, value: Value) {
        let (f, cx) = (&mut *self.f, self.module.cx);
        if f.attachment(load, MdKind::NOUNDEF).is_none() {
            return;
        }
        if value.as_constant().is_some_and(|constant| cx.is_undef_or_poison(constant)) {
            // Undefined behaviour, without a terminator.
            let trap = f.builder(Position::Before(load)).store(
                Constant::TRUE.into(),
                cx.poison(Type::PTR).into(),
                Align::ONE,
            );
            f.set_location(trap, None);
        } else if f.attachment(load, MdKind::NONNULL).is_some()
            && !is_never_null(self.module, f, value)
        {
            let (assume, null) =
                (self.module.declare_intrinsic(f, Intrinsic::Assume, &[]), cx.zero(f.ty(load)));
            let mut builder = f.builder(Position::After(load));
            let is_set = builder.compare(Predicate::Ne, load.into(), null.into());
            builder.call(
                Call::plain(self.module[assume].value_type),
                assume.into(),
                &[is_set.into()],
            );
        }
    }

    fn erase_store(&mut self, alloca: Inst, store: Inst) {
        self.described.at_store(self.module, self.f, alloca, store);
        self.f.erase(store);
    }

    fn erase_alloca(&mut self, alloca: Inst) {
        self.described.remove(self.f, alloca);
        self.f.erase(alloca);
    }
}
