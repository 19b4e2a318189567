//! From a pipeline's elements to its steps. A pass of a smaller level gets an adaptor of its own.

use super::registry::{Names, Registry};
use super::syntax::{Element, parse};
use crate::adaptors::{EachFunction, EachLoop};
use crate::cycles::{each_cycle, each_wave, while_devirtualizing};
use crate::manager::Step;
use crate::{CycleLevel, FunctionLevel, Level, LoopLevel, ModuleLevel};
use std::slice::from_ref;

type Steps<L> = Result<Vec<Step<L>>, String>;

impl Registry {
    /// The first element decides the level of them all.
    pub(super) fn top_level(&self, elements: &[Element]) -> Steps<ModuleLevel> {
        let first = &elements[0];
        let is_keyword = |keywords: &[&str]| {
            keywords.iter().any(|keyword| first.parameters_of(keyword).is_some())
        };
        if is_keyword(&["module", "cgscc", "function", "default"]) || self.for_modules().has(first)
        {
            self.module_steps(elements)
        } else if self.for_cycles().has(first) || repetitions(first).is_some() {
            Ok(vec![each_cycle(Step::manager(self.cycle_steps(elements)?))])
        } else if is_keyword(&["loop", "loop-mssa"]) || self.for_functions().has(first) {
            Ok(vec![self.each_function("function", elements)?.in_module()])
        } else if self.is_loop_pass(first) {
            Ok(vec![around("function", vec![self.each_loop("loop", elements)?]).in_module()])
        } else {
            let what = if first.inner.is_empty() { "pass" } else { "pipeline" };
            Err(format!("unknown {what} name '{}'", first.name))
        }
    }

    fn is_loop_pass(&self, element: &Element) -> bool {
        self.for_loops().has(element) || self.for_loop_nests().has(element)
    }

    /// Whether a function adaptor around it would know it.
    fn is_for_functions(&self, element: &Element) -> bool {
        self.for_functions().has(element) || self.is_loop_pass(element)
    }

    fn module_steps(&self, elements: &[Element]) -> Steps<ModuleLevel> {
        collect(elements, &self.for_modules(), |element, inner| match element.name {
            "module" if !inner.is_empty() => self.module_steps(inner).map(Some),
            _ if inner.is_empty()
                && let Some(level) = element.parameters_of("default") =>
            {
                let level = level.join(";");
                let text = self.standard.and_then(|standard| standard(&level));
                let text = text.ok_or_else(|| format!("invalid optimization level '{level}'"))?;
                self.module_steps(&parse(&text)?).map(Some)
            }
            "cgscc<waves>" if !inner.is_empty() => {
                one(each_wave(Step::manager(self.cycle_steps(inner)?)))
            }
            "cgscc" if !inner.is_empty() => {
                one(each_cycle(Step::manager(self.cycle_steps(inner)?)))
            }
            name if is_function_adaptor(element) => {
                one(self.each_function(name, inner)?.in_module())
            }
            _ if self.for_cycles().has(element) => {
                one(each_cycle(Step::manager(self.cycle_steps(from_ref(element))?)))
            }
            _ if self.is_for_functions(element) => {
                one(self.each_function("function", from_ref(element))?.in_module())
            }
            _ => Ok(None),
        })
    }

    fn cycle_steps(&self, elements: &[Element]) -> Steps<CycleLevel> {
        collect(elements, &self.for_cycles(), |element, inner| match element.name {
            "cgscc" if !inner.is_empty() => self.cycle_steps(inner).map(Some),
            _ if let Some(limit) = repetitions(element) => {
                one(while_devirtualizing(limit, self.cycle_steps(inner)?))
            }
            name if is_function_adaptor(element) => {
                one(self.each_function(name, inner)?.in_cycle())
            }
            _ if self.is_for_functions(element) => {
                one(self.each_function("function", from_ref(element))?.in_cycle())
            }
            _ => Ok(None),
        })
    }

    fn function_steps(&self, elements: &[Element]) -> Steps<FunctionLevel> {
        collect(elements, &self.for_functions(), |element, inner| match element.name {
            "function" if !inner.is_empty() => self.function_steps(inner).map(Some),
            "if-changed" if !inner.is_empty() => one(Step::if_changed(self.function_steps(inner)?)),
            name @ ("loop" | "loop-mssa") if !inner.is_empty() => one(self.each_loop(name, inner)?),
            _ if self.is_loop_pass(element) => one(self.each_loop("loop", from_ref(element))?),
            _ => Ok(None),
        })
    }

    fn loop_steps(&self, elements: &[Element]) -> Steps<LoopLevel> {
        collect(elements, &self.for_loops(), |element, inner| match element.name {
            "loop" if !inner.is_empty() => self.loop_steps(inner).map(Some),
            _ => self
                .for_loop_nests()
                .step(element)
                .filter(|_| inner.is_empty())
                .map_or(Ok(None), |step| one(step?)),
        })
    }

    fn each_function(&self, keyword: &str, elements: &[Element]) -> Result<EachFunction, String> {
        Ok(around(keyword, self.function_steps(elements)?))
    }

    fn each_loop(
        &self,
        keyword: &str,
        elements: &[Element],
    ) -> Result<Step<FunctionLevel>, String> {
        let preparation: Steps<_> =
            self.loop_preparation.iter().map(|pass| pass.step(pass.name, &[])).collect();
        let on_nests = |step: &Step<_>| {
            self.for_loop_nests().has(&Element { name: &step.label.text, inner: Vec::new() })
        };
        let steps = self.loop_steps(elements)?.into_iter().map(|step| (on_nests(&step), step));
        Ok(EachLoop {
            keyword: keyword.into(),
            preparation: Step::manager(preparation?),
            steps: steps.collect(),
        }
        .in_function())
    }
}

impl<L: Level> Names<L> {
    fn has(&self, element: &Element) -> bool {
        self.step(element).is_some()
    }
}

fn around(keyword: &str, steps: Vec<Step<FunctionLevel>>) -> EachFunction {
    EachFunction {
        keyword: keyword.into(),
        passes: steps.len(),
        manager: Step::manager(steps),
        forgets: keyword.contains("eager-inv"),
    }
}

/// The number in `devirt<4>(…)`.
fn repetitions(element: &Element) -> Option<usize> {
    let [limit] = element.parameters_of("devirt")?[..] else { return None };
    limit.parse().ok().filter(|_| !element.inner.is_empty())
}

fn is_function_adaptor(element: &Element) -> bool {
    let is_known =
        |parameters: Vec<&str>| parameters.iter().all(|p| matches!(*p, "eager-inv" | "no-rerun"));
    !element.inner.is_empty() && element.parameters_of("function").is_some_and(is_known)
}

fn one<L: Level>(step: Step<L>) -> Result<Option<Vec<Step<L>>>, String> {
    Ok(Some(vec![step]))
}

/// The steps for the elements of one level. `other` is asked about what is not a pass of that level.
fn collect<L: Level>(
    elements: &[Element],
    names: &Names<L>,
    other: impl Fn(&Element, &[Element]) -> Result<Option<Vec<Step<L>>>, String>,
) -> Steps<L> {
    let mut steps = Vec::new();
    for element @ Element { name, inner } in elements {
        let misused = || format!("invalid use of '{name}' pass as {} pipeline", L::KEYWORD);
        match names.step(element) {
            Some(_) if !inner.is_empty() => return Err(misused()),
            Some(step) => steps.push(step?),
            None => match other(element, inner)? {
                Some(more) => steps.extend(more),
                None if inner.is_empty() => {
                    return Err(format!("unknown {} pass '{name}'", L::KEYWORD));
                }
                None => return Err(misused()),
            },
        }
    }
    Ok(steps)
}
