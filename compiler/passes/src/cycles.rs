//! The walk over the call graph, callees first, which follows the changes that passes make to it.
//!
//! When a cycle falls apart, or comes to call a function that has not had its turn, the pass list
//! goes on with the lowest part. All parts are then visited again, in their new order.
//!
//! `cgscc<waves>` instead takes all cycles at once whose callees are finished, so that their
//! functions run in parallel. A wave stays together, and is visited once.

use crate::manager::{Step, run_all, text_of};
use crate::pass::Role;
use crate::{Cache, CycleLevel, CycleUnit, ModuleLevel, ModuleUnit, Preserved};
use litkit_analysis::{BlockFrequencies, CallGraph, Edge, UseCounts};
use litkit_graph::components;
use litkit_ir::{EntityRef, EntitySet, Function, Global, Module, Position, SecondaryMap};
use rustc_hash::{FxHashMap, FxHashSet};
use std::sync::{Arc, OnceLock};

/// Passes could join and split a cycle for ever.
const MAX_VISITS: u8 = 8;

#[derive(Default)]
pub struct Walk {
    /// The next one last.
    pending: Vec<Vec<Global>>,
    pub is_in_waves: bool,
    /// The present cycle has changed, and is in `pending` again.
    is_reshaped: bool,
    is_finished: EntitySet<Global>,
    /// For a finished function that is in a cycle with others, one of them that stands for all.
    leaders: SecondaryMap<Global, Option<Global>>,
    visits: SecondaryMap<Global, u8>,
    /// What each function calls, as far as that has been needed.
    calls: FxHashMap<Global, Calls>,
    /// The functions in which an indirect call has become direct.
    devirtualized: FxHashSet<Global>,
    /// Since the last update.
    changed: Vec<Global>,
    /// A `function<no-rerun>` has run on these, and they have not changed since.
    pub(crate) simplified: EntitySet<Global>,
    /// The functions into which a member of their own cycle has been inlined.
    pub folded: EntitySet<Global>,
    /// Of finished functions, by their index.
    frequencies: Vec<OnceLock<Arc<BlockFrequencies>>>,
    uses: OnceLock<UseCounts>,
    dead: Vec<Global>,
}

#[derive(Default)]
struct Calls {
    /// Each once, in the order of their first calls.
    direct: Vec<Global>,
    indirect: usize,
}

impl Calls {
    fn of(module: &Module, function: Global) -> Calls {
        let (mut calls, mut seen) = (Calls::default(), FxHashSet::default());
        let Some(f) = module.body(function) else { return calls };
        for call in f.all_insts().filter(|&inst| f.opcode(inst).is_call()) {
            calls.direct.extend(f.direct_callee(call).filter(|&callee| seen.insert(callee)));
            calls.indirect += usize::from(f.callee(call).is_local());
        }
        calls
    }

    fn has_devirtualized_since(&self, old: &Calls) -> bool {
        self.indirect < old.indirect && {
            let known: FxHashSet<_> = old.direct.iter().collect();
            self.direct.iter().any(|callee| !known.contains(callee))
        }
    }
}

impl Walk {
    /// How often each function is named. The first call must see every body in the module.
    pub fn uses(&self, module: &Module) -> &UseCounts {
        self.uses.get_or_init(|| UseCounts::new(module))
    }

    /// Whether a function has had its turn, and is in one cycle with another or is that other.
    pub fn were_in_one_cycle(&self, a: Global, b: Global) -> bool {
        self.is_finished.contains(a)
            && (a == b || self.leaders[a].is_some() && self.leaders[a] == self.leaders[b])
    }

    /// Whether a `function<no-rerun>` has run on a function since it last changed.
    pub fn is_simplified(&self, function: Global) -> bool {
        self.simplified.contains(function)
    }

    /// They are kept for a function that has had its turn.
    pub fn frequencies(&self, module: &Module, f: &Function) -> Arc<BlockFrequencies> {
        let compute = || Arc::new(BlockFrequencies::of(module, f));
        let kept = self
            .frequencies
            .get(f.global().index())
            .filter(|_| self.is_finished.contains(f.global()));
        kept.map_or_else(compute, |kept| kept.get_or_init(compute).clone())
    }

    fn learn_calls(&mut self, module: &Module, function: Global) {
        self.calls.entry(function).or_insert_with(|| Calls::of(module, function));
    }

    /// The cycles among `members` and the unfinished functions that they call, callees first.
    fn cycles_from(&mut self, module: &Module, members: &[Global]) -> Vec<Vec<Global>> {
        // Numbered from zero, so that the work is in proportion to the cycle and not to the module.
        let mut nodes = members.to_vec();
        let mut numbers: FxHashMap<_, _> = members.iter().copied().zip(0..).collect();
        let mut edges: Vec<Vec<Global>> = Vec::new();
        while let Some(&node) = nodes.get(edges.len()) {
            self.learn_calls(module, node);
            let is_open = |&&callee: &&Global| {
                module.body(callee).is_some() && !self.is_finished.contains(callee)
            };
            let number = |&callee: &Global| {
                Global::new(*numbers.entry(callee).or_insert_with(|| {
                    nodes.push(callee);
                    nodes.len() - 1
                }))
            };
            edges.push(self.calls[&node].direct.iter().filter(is_open).map(number).collect());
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
        self.walk.uses(module);
        (module, self.walk.uses.get_mut().expect("counts that were just taken"))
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

    /// The cycles among `functions`, callees first. Only a wave has several.
    pub fn cycles(&mut self) -> Vec<Vec<Global>> {
        let members: FxHashSet<_> = self.functions.iter().collect();
        let mut cycles = self.walk.cycles_from(self.outer.module, &self.functions);
        cycles.iter_mut().for_each(|cycle| cycle.retain(|function| members.contains(function)));
        cycles
    }

    /// Takes in the changes so far, after which `functions` may be others.
    pub fn update(&mut self) {
        let (module, walk) = (&*self.outer.module, &mut *self.walk);
        if walk.changed.is_empty() {
            return;
        }
        walk.changed.sort_unstable();
        walk.changed.dedup();
        for function in walk.changed.drain(..) {
            if let Some(calls) = walk.calls.get_mut(&function) {
                let old = std::mem::replace(calls, Calls::of(module, function));
                walk.devirtualized.extend(calls.has_devirtualized_since(&old).then_some(function));
            }
            if let Some((uses, body)) = walk.uses.get_mut().zip(module.body(function)) {
                uses.recount(module, body);
            }
        }
        let before = self.functions.len();
        self.functions.retain(|&function| !walk.is_finished.contains(function));
        if walk.is_in_waves {
            return;
        }
        let cycles = walk.cycles_from(module, &self.functions);
        if matches!(&cycles[..], [only] if only.len() == before) {
            return;
        }
        let members: FxHashSet<_> = self.functions.iter().collect();
        let lowest = cycles.iter().find(|cycle| cycle.iter().any(|one| members.contains(one)));
        self.functions = lowest.cloned().unwrap_or_default();
        self.cache = Cache::default();
        walk.pending.extend(cycles.into_iter().rev());
        walk.is_reshaped = true;
    }
}

/// Each function comes in a later wave than those that it calls, or refers to and may come to call.
fn waves(graph: &CallGraph) -> Vec<Vec<Global>> {
    let (mut waves, mut places) =
        (Vec::<Vec<Global>>::new(), SecondaryMap::<Global, Option<(usize, usize)>>::new());
    for (group, cycles) in graph.groups().iter().enumerate() {
        for cycle in cycles {
            let after = |edge: &Edge| {
                places[edge.target].filter(|&(other, _)| edge.is_call || other != group)
            };
            let edges = cycle.iter().flat_map(|&function| graph.edges(function));
            let wave = edges.filter_map(after).map(|(_, wave)| wave + 1).max().unwrap_or(0);
            waves.resize_with(waves.len().max(wave + 1), Vec::new);
            waves[wave].extend(cycle);
            cycle.iter().for_each(|&function| places[function] = Some((group, wave)));
        }
    }
    waves
}

pub(crate) fn each_cycle(manager: Step<CycleLevel>) -> Step<ModuleLevel> {
    walk("cgscc", manager, false)
}

pub(crate) fn each_wave(manager: Step<CycleLevel>) -> Step<ModuleLevel> {
    walk("cgscc<waves>", manager, true)
}

fn walk(keyword: &str, manager: Step<CycleLevel>, is_in_waves: bool) -> Step<ModuleLevel> {
    let text = format!("{keyword}({})", manager.label.text);
    let run = move |unit: &mut ModuleUnit| {
        let graph = unit.get::<CallGraph>();
        let mut pending = if is_in_waves { waves(&graph) } else { graph.groups().concat() };
        pending.reverse();
        let frequencies = vec![OnceLock::new(); unit.module.global_bound()];
        let (mut walk, mut changed) =
            (Walk { pending, is_in_waves, frequencies, ..Walk::default() }, false);
        while let Some(mut functions) = walk.pending.pop() {
            functions.retain(|&function| !walk.is_finished.contains(function));
            if functions.is_empty() {
                continue;
            }
            let (outer, cache) = (unit.reborrow(), Cache::default());
            let mut cycle = CycleUnit { outer, functions, walk: &mut walk, cache };
            changed |= manager.apply(&mut cycle);
            for members in cycle.cycles() {
                members
                    .iter()
                    .for_each(|&member| cycle.walk.leaders[member] = members.get(1).copied());
            }
            let (functions, is_reshaped) = (cycle.functions, std::mem::take(&mut walk.is_reshaped));
            for &function in &functions {
                walk.visits[function] += 1;
                if !is_reshaped || walk.visits[function] == MAX_VISITS {
                    walk.is_finished.insert(function);
                    walk.calls.remove(&function);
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
        for &function in &unit.functions {
            unit.walk.learn_calls(unit.outer.module, function);
        }
        let (mut changed, mut set_aside) = (false, Vec::new());
        for _ in 0..=limit {
            unit.walk.devirtualized.clear();
            changed |= run_all(&steps, unit);
            if unit.walk.is_reshaped || unit.walk.devirtualized.is_empty() {
                break;
            }
            let is_done = |function: &mut _| {
                unit.walk.is_in_waves && !unit.walk.devirtualized.contains(function)
            };
            set_aside.extend(unit.functions.extract_if(.., is_done));
        }
        unit.functions.append(&mut set_aside);
        Preserved::settled(changed)
    })
}
