//! Steps that run the passes of a smaller level on each of their unit's parts.

use crate::manager::{Step, run_all, text_of};
use crate::pass::Role;
use crate::{
    Cache, CycleLevel, CycleUnit, FunctionLevel, FunctionUnit, Level, LoopLevel, LoopQueue,
    LoopUnit, ModuleLevel, ModuleUnit, Preserved, Unit,
};
use litkit_analysis::Loops;
use litkit_ir::{Function, Global};

/// With fewer instructions times passes, starting threads costs more than it saves.
const PARALLEL_WORK: usize = 20_000;

/// Passes for one function after another.
pub(crate) struct EachFunction {
    /// `function`, with its parameters.
    pub keyword: String,
    pub manager: Step<FunctionLevel>,
    pub passes: usize,
    /// Forget a function's analyses afterwards, to save memory.
    pub forgets: bool,
}

impl EachFunction {
    fn text(&self) -> String {
        format!("{}({})", self.keyword, self.manager.label.text)
    }

    pub(crate) fn in_module(self) -> Step<ModuleLevel> {
        let text = self.text();
        Step::new(
            text,
            "ModuleToFunctionPassAdaptor",
            Role::Container,
            move |unit: &mut ModuleUnit| {
                let changed = self.on_each(unit, &Vec::from(unit.module.functions()));
                Preserved::after_inner_passes(!changed.is_empty())
            },
        )
    }

    pub(crate) fn in_cycle(self) -> Step<CycleLevel> {
        let (text, runs_once) = (self.text(), self.keyword.contains("no-rerun"));
        Step::new(
            text,
            "CGSCCToFunctionPassAdaptor",
            Role::Container,
            move |unit: &mut CycleUnit| {
                let mut functions = unit.functions.clone();
                functions
                    .retain(|&function| !runs_once || !unit.walk.simplified.contains(function));
                let changed = self.on_each(&mut unit.outer, &functions);
                changed.iter().for_each(|&function| unit.note_change(function));
                if runs_once {
                    functions
                        .into_iter()
                        .for_each(|function| _ = unit.walk.simplified.insert(function));
                }
                Preserved::after_inner_passes(!changed.is_empty())
            },
        )
    }

    /// Returns the functions that have changed.
    fn on_each(&self, unit: &mut ModuleUnit, functions: &[Global]) -> Vec<Global> {
        let observers = &unit.log.session.observers;
        match functions.len() < 2 || observers.iter().any(|observer| observer.needs_one_thread()) {
            true => self.in_turn(unit, functions),
            false => {
                let results = unit.map_bodies(functions, self.passes, |unit| self.run(unit));
                results
                    .into_iter()
                    .filter_map(|(global, has_changed)| has_changed.then_some(global))
                    .collect()
            }
        }
    }

    fn run(&self, unit: &mut FunctionUnit) -> bool {
        let changed = self.manager.apply(unit);
        if self.forgets {
            unit.invalidate(&Preserved::NONE);
        }
        changed
    }

    fn in_turn(&self, unit: &mut ModuleUnit, functions: &[Global]) -> Vec<Global> {
        let mut changed = Vec::new();
        for &global in functions {
            if let Some(mut body) = unit.module.take_body(global) {
                let (module, log, cache) =
                    (&*unit.module, unit.log, &mut unit.function_caches[global]);
                if self.run(&mut FunctionUnit {
                    module,
                    global: [global],
                    function: &mut body,
                    log,
                    cache,
                    module_cache: unit.cache,
                }) {
                    changed.push(global);
                }
                unit.module.put_body(body);
                unit.flush();
            }
        }
        changed
    }
}

impl ModuleUnit<'_> {
    /// Works on some functions side by side, with their bodies out of the module. `passes` says how
    /// much work that is. The results and the logs are in the order of `functions`.
    pub fn map_bodies<T: Send>(
        &mut self,
        functions: &[Global],
        passes: usize,
        work: impl Fn(&mut FunctionUnit) -> T + Sync,
    ) -> Vec<(Global, T)> {
        let take = |&global: &Global| {
            let body = self.module.take_body(global)?;
            Some((std::mem::take(&mut self.function_caches[global]), body))
        };
        let mut taken: Vec<_> = functions.iter().filter_map(take).collect();
        let (module, size) =
            (&*self.module, |(_, body): &(Cache, Box<Function>)| body.inst_bound());
        let is_large = passes * taken.iter().map(size).sum::<usize>() >= PARALLEL_WORK;
        let module_cache = &*self.cache;
        let results =
            self.log.each(&mut taken, is_large.then_some(size), |(cache, function), log| {
                work(&mut FunctionUnit {
                    module,
                    global: [function.global()],
                    function,
                    log,
                    cache,
                    module_cache,
                })
            });
        let put_back = |((cache, body), result): ((Cache, Box<Function>), T)| {
            let global = body.global();
            self.function_caches[global] = cache;
            self.module.put_body(body);

            (global, result)
        };
        taken.into_iter().zip(results).map(put_back).collect()
    }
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
                let mut queue = LoopQueue::new(&unit.get::<Loops>(), only_outermost);
                while let Some(current) = queue.next(unit) {
                    let (outer, queue, cache) = (unit.reborrow(), &mut queue, Cache::default());
                    let mut inner = LoopUnit { outer, current, queue, former_name: None, cache };
                    changed |= manager.apply(&mut inner);
                }
                Preserved::settled(changed)
            },
        )
    }
}
