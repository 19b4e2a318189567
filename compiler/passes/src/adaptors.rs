//! Steps that run the passes of a smaller level on each of their unit's parts.

use crate::log::Records;
use crate::manager::{Step, run_all, text_of};
use crate::pass::Role;
use crate::{
    Cache, CycleLevel, CycleUnit, FunctionLevel, FunctionUnit, Level, Log, LoopLevel, LoopUnit,
    ModuleLevel, ModuleUnit, Preserved, Unit,
};
use litkit_analysis::{CallGraph, Loops};
use litkit_ir::{Function, Global, Module};
use rayon::prelude::*;

/// With fewer instructions, starting threads costs more than it saves.
const PARALLEL_INSTRUCTIONS: usize = 20_000;

/// Passes for one function after another.
pub(crate) struct EachFunction {
    /// `function`, with its parameters.
    pub keyword: String,
    pub manager: Step<FunctionLevel>,
    /// Forget a function's analyses afterwards, to save memory.
    pub forgets: bool,
}

impl EachFunction {
    fn text(&self) -> String {
        format!("{}({})", self.keyword, self.manager.label.text)
    }

    pub(crate) fn in_module(self) -> Step<ModuleLevel> {
        Step::new(
            self.text(),
            "ModuleToFunctionPassAdaptor",
            Role::Container,
            move |unit: &mut ModuleUnit| {
                let changed = match unit
                    .log
                    .session
                    .observers
                    .iter()
                    .any(|observer| observer.needs_one_thread())
                {
                    true => self.in_turn(unit, &Vec::from(unit.module.functions())),
                    false => self.side_by_side(unit),
                };
                Preserved::after_inner_passes(changed)
            },
        )
    }

    pub(crate) fn in_cycle(self) -> Step<CycleLevel> {
        Step::new(
            self.text(),
            "CGSCCToFunctionPassAdaptor",
            Role::Container,
            move |unit: &mut CycleUnit| {
                Preserved::after_inner_passes(self.in_turn(&mut unit.outer, unit.functions))
            },
        )
    }

    fn run(&self, module: &Module, function: &mut Function, cache: &mut Cache, log: &Log) -> bool {
        let mut unit = FunctionUnit { module, global: [function.global()], function, log, cache };
        let changed = self.manager.apply(&mut unit);
        if self.forgets {
            unit.invalidate(&Preserved::NONE);
        }
        changed
    }

    fn in_turn(&self, unit: &mut ModuleUnit, functions: &[Global]) -> bool {
        let mut changed = false;
        for &global in functions {
            if let Some(mut body) = unit.module.take_body(global) {
                changed |=
                    self.run(unit.module, &mut body, &mut unit.function_caches[global], unit.log);
                unit.module.put_body(body);
                unit.flush();
            }
        }
        changed
    }

    fn side_by_side(&self, unit: &mut ModuleUnit) -> bool {
        let with_cache =
            |body: Box<Function>| (std::mem::take(&mut unit.function_caches[body.global()]), body);
        let mut work: Vec<_> = unit.module.take_bodies().into_iter().map(with_cache).collect();
        let (module, session) = (&*unit.module, unit.log.session);
        let run = |(cache, body): &mut (Cache, Box<Function>)| {
            let log = Log::new(session);
            (self.run(module, body, cache, &log), log.records.into_inner())
        };
        let is_large =
            work.iter().map(|(_, body)| body.inst_bound()).sum::<usize>() >= PARALLEL_INSTRUCTIONS;
        let results: Vec<(bool, Records)> = match is_large && work.len() > 1 {
            true => work.par_iter_mut().map(run).collect(),
            false => work.iter_mut().map(run).collect(),
        };
        for (cache, body) in work {
            unit.function_caches[body.global()] = cache;
            unit.module.put_body(body);
        }
        let changed = results.iter().any(|(changed, _)| *changed);
        results.into_iter().for_each(|(_, records)| unit.log.append(records));
        changed
    }
}

/// Callees come before their callers. The order is that of the call graph at the start.
pub(crate) fn each_cycle(manager: Step<CycleLevel>) -> Step<ModuleLevel> {
    let text = format!("cgscc({})", manager.label.text);
    Step::new(
        text,
        "ModuleToPostOrderCGSCCPassAdaptor",
        Role::Container,
        move |unit: &mut ModuleUnit| {
            let mut changed = false;
            for functions in unit.get::<CallGraph>().groups().iter().flatten() {
                let mut cycle =
                    CycleUnit { outer: unit.reborrow(), functions, cache: Cache::default() };
                changed |= manager.apply(&mut cycle);
            }
            Preserved::after_inner_passes(changed)
        },
    )
}

/// Passes for one loop after another: inner loops first, and otherwise in program order.
pub(crate) struct EachLoop {
    pub keyword: String,
    /// Puts loops in the form that loop passes expect.
    pub preparation: Step<FunctionLevel>,
    /// Each with whether it runs only on outermost loops.
    pub steps: Vec<(bool, Step<LoopLevel>)>,
}

impl EachLoop {
    pub(crate) fn in_function(self) -> Step<FunctionLevel> {
        let EachLoop { keyword, preparation, steps } = self;
        let inner = text_of(steps.iter().map(|(_, step)| step));
        let only_outermost = steps.iter().all(|(on_nests, _)| *on_nests);
        let manager = Step::<LoopLevel>::new(
            "",
            LoopLevel::MANAGER,
            Role::Container,
            move |unit: &mut LoopUnit| {
                let is_outermost = unit.loops().parent(unit.current).is_none();
                let steps = steps
                    .iter()
                    .filter(|(on_nests, _)| is_outermost || !on_nests)
                    .map(|(_, step)| step);
                Preserved::settled(run_all(steps, unit))
            },
        );
        Step::new(
            format!("{keyword}({inner})"),
            "FunctionToLoopPassAdaptor",
            Role::Container,
            move |unit: &mut FunctionUnit| {
                let mut changed = preparation.apply(unit);
                let loops = unit.get::<Loops>();
                let nest =
                    |&root: &_| if only_outermost { vec![root] } else { loops.inside_out(root) };
                let order: Vec<_> = loops.roots().iter().rev().flat_map(nest).collect();
                drop(loops);
                for current in order {
                    let mut inner =
                        LoopUnit { outer: unit.reborrow(), current, cache: Cache::default() };
                    changed |= manager.apply(&mut inner);
                }
                Preserved::settled(changed)
            },
        )
    }
}
