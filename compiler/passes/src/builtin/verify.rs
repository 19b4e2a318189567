//! Passes that check the IR, and the analyses that are cached for it.

use crate::pass::Role;
use crate::{
    Analysis, Cache, FunctionLevel, FunctionUnit, Level, ModuleLevel, Pass, Preserved, Unit, cache,
};
use litkit_analysis::{Cfg, Dominators, Loops};
use litkit_ir::Function;
use litkit_verify::{verify_function, verify_module};

pub(crate) const MODULE: Pass<ModuleLevel> = pass();
pub(crate) const FUNCTION: Pass<FunctionLevel> = pass();

pub(crate) struct Verdict {
    pub is_valid: bool,
}

impl<L: Level> Analysis<L> for Verdict {
    const NAME: &'static str = "verify";
    const CLASS: &'static str = "VerifierAnalysis";

    fn compute(unit: &mut L::Unit<'_>) -> Self {
        Verdict { is_valid: is_valid(unit) }
    }
}

const fn pass<L: Level>() -> Pass<L> {
    fn run<L: Level>(unit: &mut L::Unit<'_>) -> Preserved {
        if !cache::get::<L, Verdict>(unit).is_valid {
            unit.log()
                .fail(format!("LLVM ERROR: Broken {} found, compilation aborted!", L::KEYWORD));
        }
        Preserved::ALL
    }
    Pass::new("verify", "VerifierPass", run::<L>).in_role(Role::Inspector)
}

/// Checks the function that a unit is in, or else its module, and logs what is wrong.
pub(crate) fn is_valid(unit: &dyn Unit) -> bool {
    let (module, options) = (unit.module(), unit.log().options().verifier);
    let verdict = unit
        .body()
        .map_or_else(|| verify_module(module, options), |f| verify_function(module, f, options));
    verdict.map_err(|broken| unit.log().write(|out| out.extend(broken.messages))).is_ok()
}

/// `verify<domtree>` and the like.
pub(super) fn analysis<A: Analysis<FunctionLevel>>(unit: &mut FunctionUnit) -> Preserved {
    unit.get::<A>();
    if let Some(stale) = stale_analysis(unit.function, unit.cache) {
        unit.log.fail(format!("LLVM ERROR: the {stale} of '{}' are out of date", unit.name()));
    }
    Preserved::ALL
}

/// Which cached analysis differs from a fresh one, if any does.
pub(crate) fn stale_analysis(f: &Function, cache: &Cache) -> Option<&'static str> {
    let (known_dominators, known_loops) = (cache.peek::<Dominators>(), cache.peek::<Loops>());
    let dominators = Dominators::new(f);
    if known_dominators.is_some_and(|known| {
        f.blocks().any(|block| known.parent(block) != dominators.parent(block))
    }) {
        return Some("dominators");
    }
    let (known, loops) = (known_loops?, Loops::new(&Cfg(f), &dominators));
    let nest = |loops: &Loops, block| -> Vec<_> {
        loops
            .enclosing(block)
            .map(|around| (loops.header(around), loops.nodes(around).len()))
            .collect()
    };
    f.blocks().any(|block| nest(&known, block) != nest(&loops, block)).then_some("loops")
}
