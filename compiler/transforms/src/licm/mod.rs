//! Loop-invariant code motion: what is the same in every round moves in front of the loop, what is
//! only needed afterwards moves behind it, and memory that nothing else touches is kept in a value.

mod comparisons;
mod promote;
mod reassociate;
mod sink;

use crate::loops::Shape;
use crate::loops::hints::Hints;
use crate::utils::branches::as_conditional;
use crate::utils::terminators::end_of;
use crate::utils::{drop_guarantees, is_speculatable};
use litkit_analysis::effects::{always_continues, call_has, may_read_memory, may_write_memory};
use litkit_analysis::{BlockFrequencies, Loops};
use litkit_ir::{
    AtomicOrdering, Attr, Block, Function, Inst, Intrinsic, MdKind, MemoryLocation, ModRef, Module,
    Opcode, Position, Type, Value,
};
use litkit_memory::{Aliasing, Location, call_effects};
use litkit_passes::remarks::{Kind, Remark, function_name, location};
use litkit_passes::{Log, LoopLevel, LoopPass, LoopUnit, Preserved, Run, Setting};
use litkit_values::Query;
use rustc_hash::FxHashSet;
use std::cell::Cell;
use std::sync::Arc;

const TOPIC: &str = "licm";

pub(crate) const PASS: LoopPass =
    LoopPass::with_parameters(TOPIC, "LICMPass", "[no-]allowspeculation", make);

const ONE_THREAD: Setting =
    Setting::switch("licm-force-thread-model-single", "Assume that no other thread sees a store");
pub(crate) const SETTINGS: &[Setting] = &[ONE_THREAD];

/// How many pairs of accesses are compared in one loop. The rest are taken to overlap.
const ALIAS_BUDGET: u32 = 20_000;

fn make(parameters: &[&str]) -> Result<Run<LoopLevel>, String> {
    let speculates = match parameters {
        [] | ["allowspeculation"] => true,
        ["no-allowspeculation"] => false,
        _ => return Err(format!("invalid LICM pass parameter '{}'", parameters.join(";"))),
    };
    Ok(Box::new(move |unit| run(unit, speculates)))
}

fn run(unit: &mut LoopUnit, speculates: bool) -> Preserved {
    let shape = Shape::of(unit.outer.function, &unit.loops(), unit.current);
    let Some(shape) =
        shape.filter(|shape| !Hints::of(unit.outer.function, shape.latch).has("llvm.licm.disable"))
    else {
        return Preserved::ALL;
    };
    let frequencies = unit.outer.frequencies_for_remarks();
    let (mut loops, aliasing) =
        (unit.outer.take::<Loops>(), crate::analyses::aliasing(&mut unit.outer));
    let (module, log, f) = (unit.outer.module, unit.outer.log, &mut *unit.outer.function);
    let (blocks, budget) = (f.block_bound(), Cell::new(ALIAS_BUDGET));
    let (writers, readers, sure) = Default::default();
    let mut mover = Mover {
        module,
        f,
        log,
        loops: &mut loops,
        shape,
        aliasing,
        frequencies,
        budget,
        writers,
        readers,
        sure,
        speculates,
    };
    mover.survey();
    let changed = mover.sink() | mover.hoist() | mover.promote();
    let has_new_blocks = mover.f.block_bound() > blocks;
    unit.outer.put(loops);
    if has_new_blocks { Preserved::NONE } else { Preserved::GRAPH.if_changed(changed) }
}

struct Mover<'a> {
    module: &'a Module,
    f: &'a mut Function,
    log: &'a Log,
    loops: &'a mut Loops,
    shape: Shape,
    aliasing: Aliasing,
    frequencies: Option<Arc<BlockFrequencies>>,
    budget: Cell<u32>,
    /// What may write memory in the loop, and what only reads it. Some may have left it since.
    writers: Vec<Inst>,
    readers: Vec<Inst>,
    /// The instructions that are sure to run once the loop is entered.
    sure: FxHashSet<Inst>,
    speculates: bool,
}

impl Mover<'_> {
    fn query(&self) -> Query<'_> {
        Query::new(self.module, self.f)
    }

    fn own_blocks(&self) -> Vec<Block> {
        self.shape
            .blocks
            .iter()
            .copied()
            .filter(|&block| self.loops.loop_of(block) == Some(self.shape.id))
            .collect()
    }

    fn remark(
        &self,
        kind: Kind,
        name: &'static str,
        inst: Inst,
        make: impl FnOnce(Remark) -> Remark,
    ) {
        self.log.remark(kind, TOPIC, name, |remark| {
            let hotness = self.frequencies.as_ref().and_then(|all| all.count(self.shape.header));
            let remark = remark
                .in_function(function_name(self.module, self.f.global()))
                .with_hotness(hotness);
            make(remark.at(location(self.f.cx, self.f.location(inst))))
        });
    }

    fn survey(&mut self) {
        let (module, f) = (self.module, &*self.f);
        for inst in self.shape.insts(f) {
            let is_marker = matches!(
                module.called_intrinsic(f, inst),
                Some(Intrinsic::Assume | Intrinsic::NoaliasScopeDecl)
            );
            if may_write_memory(module, f, inst) && !is_marker {
                self.writers.push(inst);
            } else if may_read_memory(module, f, inst) && !is_marker {
                self.readers.push(inst);
            }
        }
        // A block is sure to run if no edge from those before it leads past it.
        let (mut awaited, mut seen) =
            (FxHashSet::from_iter([self.shape.header]), FxHashSet::default());
        for &block in &self.shape.blocks {
            awaited.remove(&block);
            seen.insert(block);
            for inst in f.insts(block) {
                self.sure.extend(awaited.is_empty().then_some(inst));
                if !always_continues(module, f, inst) || f.opcode(inst) == Opcode::Invoke {
                    return;
                }
            }
            for target in f
                .successors(block)
                .filter(|&target| !self.is_skipped_at_first(block, target))
                .collect::<Vec<_>>()
            {
                let must_end = self.query().function_has(Attr::MustProgress)
                    || Hints::of(f, block).has("mustprogress");
                match seen.contains(&target) {
                    true if target != self.shape.header && must_end => {}
                    false if self.shape.contains(target) => _ = awaited.insert(target),
                    _ => return,
                }
            }
        }
    }

    /// Whether a branch on a phi of the header does not go to `target` in the first round.
    fn is_skipped_at_first(&self, block: Block, target: Block) -> bool {
        let (f, shape) = (&*self.f, &self.shape);
        let outcome = || {
            let (condition, targets) =
                as_conditional(f, end_of(f, block)).filter(|_| !shape.contains(target))?;
            let test = f
                .as_opcode(condition, Opcode::ICmp)
                .filter(|&test| shape.is_invariant(f, f.operand(test, 1)))?;
            let phi = f
                .as_opcode(f.operand(test, 0), Opcode::Phi)
                .filter(|&phi| f.block_of(phi) == shape.header)?;
            let query = self.query().at(end_of(f, shape.preheader));
            let holds = query.proves(
                f.op(test).predicate()?,
                shape.start_and_next(f, phi)?.0,
                f.operand(test, 1),
            )?;
            Some(targets[usize::from(!holds)] != target)
        };
        outcome() == Some(true)
    }

    /// Whether any of some accesses that are still in the loop does something, as far as that is affordable to ask.
    fn any_of(&self, accesses: &[Inst], does: impl Fn(Inst) -> bool) -> bool {
        accesses.iter().any(|&inst| {
            let is_spent = self.budget.replace(self.budget.get().saturating_sub(1)) == 0;
            is_spent || !self.shape.is_invariant(self.f, inst.into()) && does(inst)
        })
    }

    fn is_written(&self, place: Location, pointer: Value) -> bool {
        let (query, is_fixed) = (self.query(), self.shape.is_invariant(self.f, pointer));
        let place = if is_fixed { place } else { place.whole_object() };
        let is_comparable = is_fixed || self.shape.is_invariant(self.f, place.object);
        !self.aliasing.is_constant(&query, &place)
            && self.any_of(&self.writers, |writer| {
                !is_comparable || self.aliasing.may_write(&query, writer, &place)
            })
    }

    /// Whether an instruction gives the same result, and has the same effect, outside the loop.
    fn can_move(&self, inst: Inst) -> bool {
        use Opcode::*;
        let (module, f, query) = (self.module, &*self.f, self.query());
        let is_unordered = f
            .op(inst)
            .access()
            .is_some_and(|access| !access.volatile && access.ordering <= AtomicOrdering::Unordered);
        match (f.opcode(inst), Location::of(&query, inst)) {
            (Load, Some(place)) if is_unordered => {
                let is_kept = f.attachment(inst, MdKind::INVARIANT_LOAD).is_some()
                    || !self.is_written(place, f.operand(inst, 0));
                if !is_kept && self.shape.is_invariant(f, f.operand(inst, 0)) {
                    let words = "failed to move load with loop-invariant address \
                        because the loop may invalidate its value";
                    self.remark(
                        Kind::Missed,
                        "LoadWithLoopInvariantAddressInvalidated",
                        inst,
                        |remark| remark.text(words),
                    );
                }
                is_kept
            }
            (Store, Some(place)) if is_unordered && self.sure.contains(&inst) => {
                let meets = |other| other != inst && self.aliasing.access(&query, other, &place);
                !self.any_of(&self.writers, meets) && !self.any_of(&self.readers, meets)
            }
            (Call, _) => {
                let is_bound = call_has(module, f, inst, Attr::Convergent)
                    || f.ty(inst) == Type::TOKEN
                    || f.bundles(inst).next().is_some()
                    || query.function_has(Attr::PresplitCoroutine);
                let is_assumption = module.called_intrinsic(f, inst) == Some(Intrinsic::Assume);
                let may_hang = !call_has(module, f, inst, Attr::WillReturn)
                    && self.any_of(&self.writers, |writer| f.opcode(writer).is_call());
                !is_bound
                    && !may_hang
                    && call_has(module, f, inst, Attr::NoUnwind)
                    && (is_assumption
                        || !may_write_memory(module, f, inst) && !self.are_inputs_written(inst))
            }
            (Phi | Alloca | Load | Store | Fence | CmpXchg | AtomicRmw | VaArg, _) => false,
            (opcode, _) => !opcode.is_terminator() && !opcode.is_eh_pad(),
        }
    }

    fn are_inputs_written(&self, call: Inst) -> bool {
        let (f, query) = (&*self.f, self.query());
        let effects = call_effects(&query, call);
        if effects.with(MemoryLocation::Argument, ModRef::None).overall() != ModRef::None {
            return self.any_of(&self.writers, |_| true);
        }
        let mut pointers = f
            .call_args(call)
            .iter()
            .enumerate()
            .filter(|(_, arg)| f.cx.scalar(f.ty(**arg)).is_ptr());
        effects.overall() != ModRef::None
            && pointers.any(|(index, &arg)| {
                !f.ty(arg).is_ptr()
                    || self.is_written(Location::of_argument(&query, call, index), arg)
            })
    }

    fn hoist(&mut self) -> bool {
        let (mut changed, entry) = (false, end_of(self.f, self.shape.preheader));
        for block in self.own_blocks() {
            for inst in self.f.insts(block).collect::<Vec<_>>() {
                let (f, is_sure) = (&*self.f, self.sure.contains(&inst));
                if f.placed_in(inst).is_none() {
                    continue;
                }
                if !f.operands(inst).iter().all(|&operand| self.shape.is_invariant(f, operand)) {
                    changed |= self.reassociate(inst).is_some();
                    continue;
                }
                let is_safe = is_sure
                    || self.speculates && is_speculatable(self.module, f, inst, Some(entry));
                let wants_reason = f.opcode(inst) == Opcode::Load
                    && self.log.options().remarks.wants(Kind::Missed, TOPIC);
                if !(is_safe || wants_reason) || !self.can_move(inst) {
                    continue;
                }
                if !is_safe {
                    let words = "failed to hoist load with loop-invariant address \
                        because load is conditionally executed";
                    self.remark(
                        Kind::Missed,
                        "LoadWithLoopInvariantAddressCondExecuted",
                        inst,
                        |remark| remark.text(words),
                    );
                    continue;
                }
                self.remark(Kind::Passed, "Hoisted", inst, |remark| {
                    remark.text("hoisting ").value("Inst", f.opcode(inst).name())
                });
                if !is_sure {
                    drop_guarantees(self.f, inst);
                }
                self.f.insert(inst, Position::Before(entry));
                crate::utils::debug_info::drop_location(self.module, self.f, inst);
                changed = true;
            }
        }
        changed
    }
}
