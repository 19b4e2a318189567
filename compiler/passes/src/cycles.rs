//! The walk over the call graph, callees first, which follows the changes that passes make to it.
//!
//! When a cycle falls apart, or comes to call a function that has not had its turn, the pass list
//! goes on with the lowest part. All parts are then visited again, in their new order.

use crate::manager::{Step, run_all, text_of};
use crate::pass::Role;
use crate::{Cache, CycleLevel, CycleUnit, ModuleLevel, ModuleUnit, Preserved, Unit};
use litkit_analysis::{CallGraph, UseCounts};
use litkit_graph::components;
use litkit_ir::{EntityRef, EntitySet, Function, Global, Inst, Module, Position, SecondaryMap};
use rustc_hash::FxHashMap;

/// Passes could join and split a cycle for ever.
const MAX_VISITS: u8 = 8;

#[derive(Default)]
pub(crate) struct Walk {
    /// The next one last.
    pending: Vec<Vec<Global>>,
    /// The present cycle has changed, and is in `pending` again.
    is_reshaped: bool,
    is_finished: EntitySet<Global>,
    /// For a finished function that is in a cycle with others, one of them that stands for all.
    leaders: SecondaryMap<Global, Option<Global>>,
    visits: SecondaryMap<Global, u8>,
    /// The defined functions that each calls, as far as that has been needed.
    callees: FxHashMap<Global, Vec<Global>>,
    /// Since the last update.
    changed: Vec<Global>,
    /// A `function<no-rerun>` has run on these, and they have not changed since.
    pub simplified: EntitySet<Global>,
    folded: EntitySet<Global>,
    uses: Option<UseCounts>,
    dead: Vec<Global>,
}

fn callees(module: &Module, function: Global) -> Vec<Global> {
    let Some(f) = module.body(function) else { return Vec::new() };
    let called = f.all_insts().filter_map(|inst| f.direct_callee(inst));
    called.filter(|&callee| module.body(callee).is_some()).collect()
}

impl Walk {
    /// The cycles among `members` and the unfinished functions that they call, callees first.
    fn cycles_from(&mut self, module: &Module, members: &[Global]) -> Vec<Vec<Global>> {
        // Numbered from zero, so that the work is in proportion to the cycle and not to the module.
        let mut nodes = members.to_vec();
        let mut numbers: FxHashMap<_, _> = members.iter().copied().zip(0..).collect();
        let mut edges: Vec<Vec<Global>> = Vec::new();
        while let Some(&node) = nodes.get(edges.len()) {
            let called = self.callees.entry(node).or_insert_with(|| callees(module, node));
            called.retain(|&callee| !self.is_finished.contains(callee));
            let number = |&callee: &Global| {
                Global::new(*numbers.entry(callee).or_insert_with(|| {
                    nodes.push(callee);
                    nodes.len() - 1
                }))
            };
            edges.push(called.iter().map(number).collect());
        }
        let roots = (0..members.len()).map(Global::new);
        let mut cycles = components(nodes.len(), roots, |node| edges[node.index()].iter().copied());
        cycles.iter_mut().flatten().for_each(|member| *member = nodes[member.index()]);
        cycles
    }
}

impl CycleUnit<'_> {
    /// How often each function is named, with the module that it counts in.
    pub fn uses(&mut self) -> (&mut Module, &mut UseCounts) {
        let module = &mut *self.outer.module;
        let uses = self.walk.uses.get_or_insert_with(|| UseCounts::new(module));
        (module, uses)
    }

    /// Whether two functions that have had their turn call each other, or are one.
    pub fn were_in_one_cycle(&self, a: Global, b: Global) -> bool {
        a == b || self.walk.leaders[a].is_some() && self.walk.leaders[a] == self.walk.leaders[b]
    }

    /// The functions into which a member of their own cycle has been inlined.
    pub fn folded(&mut self) -> &mut EntitySet<Global> {
        &mut self.walk.folded
    }

    /// Says that a pass has changed a function's body.
    pub fn mark_changed(&mut self, function: Global) {
        self.outer.invalidate_function(function);
        self.note_change(function);
    }

    pub(crate) fn note_change(&mut self, function: Global) {
        self.walk.simplified.remove(function);
        self.walk.changed.push(function);
    }

    /// Empties a function that nothing names. It leaves the module when the walk ends.
    pub fn discard(&mut self, function: Global) {
        let module = &mut *self.outer.module;
        let mut empty = Function::new(module.cx, function, module[function].value_type);
        let block = empty.add_block("", None);
        empty.builder(Position::End(block)).unreachable();
        module.put_body(Box::new(empty));
        self.mark_changed(function);
        self.walk.is_finished.insert(function);
        self.walk.dead.push(function);
    }

    /// Takes in the changes so far, after which `functions` may be others.
    pub fn update(&mut self) {
        let (module, walk) = (&*self.outer.module, &mut *self.walk);
        if walk.changed.is_empty() {
            return;
        }
        for function in walk.changed.drain(..) {
            walk.callees.remove(&function);
            if let Some((uses, body)) = walk.uses.as_mut().zip(module.body(function)) {
                uses.recount(module, body);
            }
        }
        let before = self.functions.len();
        self.functions.retain(|&function| !walk.is_finished.contains(function));
        let cycles = walk.cycles_from(module, &self.functions);
        if matches!(&cycles[..], [only] if only.len() == before) {
            return;
        }
        let members: rustc_hash::FxHashSet<_> = self.functions.iter().collect();
        let lowest = cycles.iter().find(|cycle| cycle.iter().any(|one| members.contains(one)));
        self.functions = lowest.cloned().unwrap_or_default();
        self.cache = Cache::default();
        walk.pending.extend(cycles.into_iter().rev());
        walk.is_reshaped = true;
    }
}

pub(crate) fn each_cycle(manager: Step<CycleLevel>) -> Step<ModuleLevel> {
    let text = format!("cgscc({})", manager.label.text);
    let run = move |unit: &mut ModuleUnit| {
        let pending = unit.get::<CallGraph>().groups().iter().flatten().rev().cloned().collect();
        let (mut walk, mut changed) = (Walk { pending, ..Walk::default() }, false);
        while let Some(mut functions) = walk.pending.pop() {
            functions.retain(|&function| !walk.is_finished.contains(function));
            if functions.is_empty() {
                continue;
            }
            let (outer, cache) = (unit.reborrow(), Cache::default());
            let mut cycle = CycleUnit { outer, functions, walk: &mut walk, cache };
            changed |= manager.apply(&mut cycle);
            let (functions, is_reshaped) = (cycle.functions, std::mem::take(&mut walk.is_reshaped));
            for &function in &functions {
                walk.leaders[function] = functions.get(1).copied();
                walk.visits[function] += 1;
                if !is_reshaped || walk.visits[function] == MAX_VISITS {
                    walk.is_finished.insert(function);
                    walk.callees.remove(&function);
                }
            }
        }
        unit.module.remove(&walk.dead);
        Preserved::after_inner_passes(changed)
    };
    Step::new(text, "ModuleToPostOrderCGSCCPassAdaptor", Role::Container, run)
}

/// Runs `steps` again, up to `limit` times, while they turn indirect calls into direct ones.
pub(crate) fn while_devirtualizing(limit: usize, steps: Vec<Step<CycleLevel>>) -> Step<CycleLevel> {
    let text = format!("devirt<{limit}>({})", text_of(&steps));
    Step::new(text, "DevirtSCCRepeatedPass", Role::Container, move |unit: &mut CycleUnit| {
        let (mut changed, mut before) = (false, Calls::of(unit));
        for _ in 0..=limit {
            changed |= run_all(&steps, unit);
            if unit.walk.is_reshaped || before.indirect.is_empty() {
                break;
            }
            let after = Calls::of(unit);
            let is_direct = |&(function, call): &(Global, Inst)| {
                let f = unit.module().body(function);
                f.is_some_and(|f| f.placed_in(call).is_some() && f.direct_callee(call).is_some())
            };
            let has_shifted =
                after.indirect.len() < before.indirect.len() && after.direct > before.direct;
            if !has_shifted && !before.indirect.iter().any(is_direct) {
                break;
            }
            before = after;
        }
        Preserved::settled(changed)
    })
}

#[derive(Default)]
struct Calls {
    direct: usize,
    indirect: Vec<(Global, Inst)>,
}

impl Calls {
    fn of(unit: &CycleUnit) -> Calls {
        let mut calls = Calls::default();
        for f in unit.functions.iter().filter_map(|&function| unit.module().body(function)) {
            for call in f.all_insts().filter(|&inst| f.opcode(inst).is_call()) {
                match f.callee(call).as_constant() {
                    Some(_) => calls.direct += 1,
                    None => calls.indirect.push((f.global(), call)),
                }
            }
        }
        calls
    }
}
