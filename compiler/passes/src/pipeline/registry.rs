//! The passes and analyses that a pipeline can name.

use super::syntax::Element;
use crate::manager::{Label, Step};
use crate::pass::{Body, Role};
use crate::{
    Analysis, CycleLevel, CyclePass, FunctionLevel, FunctionPass, Level, LoopLevel, LoopPass,
    ModuleLevel, ModulePass, Pass, Preserved, builtin, cache,
};
use std::any::TypeId;

/// The passes of a compiler. The manager adds its own: printers, verifiers and those that do nothing.
#[derive(Clone, Copy, Default)]
pub struct Registry {
    pub module: &'static [ModulePass],
    pub cycle: &'static [CyclePass],
    pub function: &'static [FunctionPass],
    pub loops: &'static [LoopPass],
    /// Loop passes that run only on outermost loops.
    pub loop_nests: &'static [LoopPass],
    /// What puts loops in the form that loop passes expect.
    pub loop_preparation: &'static [FunctionPass],
    pub module_analyses: &'static [Known<ModuleLevel>],
    pub function_analyses: &'static [Known<FunctionLevel>],
    /// The text of `default<LEVEL>`.
    pub standard: Option<fn(&str) -> Option<String>>,
    /// The flags that tune the passes.
    pub settings: &'static [&'static [crate::Setting]],
}

/// An analysis as it is registered.
pub struct Known<L: Level> {
    name: &'static str,
    class: &'static str,
    id: TypeId,
    require: for<'a> fn(&mut L::Unit<'a>) -> Preserved,
}

impl<L: Level> Known<L> {
    pub const fn of<A: Analysis<L>>() -> Self {
        fn require<L: Level, A: Analysis<L>>(unit: &mut L::Unit<'_>) -> Preserved {
            cache::get::<L, A>(unit);
            Preserved::ALL
        }
        Known { name: A::NAME, class: A::CLASS, id: TypeId::of::<A>(), require: require::<L, A> }
    }

    /// One of LLVM's analyses whose questions are answered here as they come, so that there is
    /// nothing to compute or to forget.
    pub(crate) const fn on_demand(name: &'static str, class: &'static str) -> Self {
        Known { name, class, id: TypeId::of::<()>(), require: |_| Preserved::ALL }
    }
}

/// What can be named at one level.
pub(crate) struct Names<L: Level> {
    pub passes: [&'static [Pass<L>]; 2],
    pub analyses: [&'static [Known<L>]; 2],
}

impl Registry {
    pub(super) fn for_modules(&self) -> Names<ModuleLevel> {
        Names {
            passes: [self.module, builtin::MODULE_PASSES],
            analyses: [self.module_analyses, builtin::MODULE_ANALYSES],
        }
    }

    pub(super) fn for_cycles(&self) -> Names<CycleLevel> {
        Names {
            passes: [self.cycle, builtin::CYCLE_PASSES],
            analyses: [&[], builtin::CYCLE_ANALYSES],
        }
    }

    pub(super) fn for_functions(&self) -> Names<FunctionLevel> {
        Names {
            passes: [self.function, builtin::FUNCTION_PASSES],
            analyses: [self.function_analyses, builtin::FUNCTION_ANALYSES],
        }
    }

    pub(super) fn for_loops(&self) -> Names<LoopLevel> {
        Names {
            passes: [self.loops, builtin::LOOP_PASSES],
            analyses: [&[], builtin::LOOP_ANALYSES],
        }
    }

    pub(super) fn for_loop_nests(&self) -> Names<LoopLevel> {
        Names { passes: [self.loop_nests, builtin::LOOP_NEST_PASSES], analyses: [&[]; 2] }
    }

    /// For `-print-passes`.
    pub fn listing(&self) -> String {
        [
            self.for_modules().listing(ModuleLevel::TITLE),
            self.for_cycles().listing(CycleLevel::TITLE),
            self.for_functions().listing(FunctionLevel::TITLE),
            self.for_loop_nests().listing("LoopNest"),
            self.for_loops().listing(LoopLevel::TITLE),
        ]
        .concat()
    }
}

impl<L: Level> Names<L> {
    fn all_passes(&self) -> impl Iterator<Item = &'static Pass<L>> + use<L> {
        self.passes.into_iter().flatten()
    }

    /// `None` if this level has no such pass.
    pub(super) fn step(&self, element: &Element) -> Option<Result<Step<L>, String>> {
        let name = element.name;
        let found = self.all_passes().find_map(|pass| match pass.body {
            Body::Plain(_) => (name == pass.name).then(|| pass.step(name, &[])),
            Body::Configured(..) => Some(pass.step(name, &element.parameters_of(pass.name)?)),
        });
        let about = |verb| {
            let [analysis] = element.parameters_of(verb)?[..] else { return None };
            self.analyses.into_iter().flatten().find(|known| known.name == analysis)
        };
        let require = || {
            let known = about("require")?;
            let class = format!("RequireAnalysisPass<llvm::{}, {}>", known.class, L::REQUIRED_OF);
            Some(Step::new(name, class, Role::Required, known.require))
        };
        let invalidate = || {
            let &Known { class, id, .. } = about("invalidate")?;
            let class = format!("InvalidateAnalysisPass<llvm::{class}>");
            Some(Step::new(name, class, Role::Optional, move |_| Preserved::all_but(id)))
        };
        found.or_else(|| require().or_else(invalidate).map(Ok))
    }

    fn listing(&self, title: &str) -> String {
        let section = |heading: &str, mut names: Vec<String>| {
            names.sort();
            format!("{title} {heading}:\n")
                + &names.iter().map(|name| format!("  {name}\n")).collect::<String>()
        };
        let (mut plain, mut configured) = (Vec::new(), Vec::new());
        for pass in self.all_passes() {
            match pass.body {
                Body::Plain(_) => plain.push(pass.name.to_owned()),
                Body::Configured(parameters, _) => {
                    configured.push(format!("{}<{parameters}>", pass.name))
                }
            }
        }
        let analyses =
            self.analyses.into_iter().flatten().map(|known| known.name.to_owned()).collect();
        let sections =
            [("passes", plain), ("passes with params", configured), ("analyses", analyses)];
        sections
            .into_iter()
            .filter(|(_, names)| !names.is_empty())
            .map(|(heading, names)| section(heading, names))
            .collect()
    }
}

impl<L: Level> Pass<L> {
    pub(crate) fn step(&self, text: &str, parameters: &[&str]) -> Result<Step<L>, String> {
        let run = match self.body {
            Body::Plain(run) => Box::new(run),
            Body::Configured(_, make) => make(parameters)?,
        };
        Ok(Step {
            label: Label { text: text.into(), class: self.class.into(), role: self.role },
            run,
        })
    }
}
