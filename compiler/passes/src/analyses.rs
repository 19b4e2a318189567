//! The analyses that passes can ask for, and what each is made from.

use crate::{Analysis, FunctionLevel, FunctionUnit, ModuleLevel, ModuleUnit};
use litkit_analysis::profile::Summary;
use litkit_analysis::{
    BlockFrequencies, BranchProbabilities, CallGraph, CallSites, Cfg, Dominators, Loops,
    PostDominators,
};
use std::any::TypeId;
use std::sync::Arc;

macro_rules! graph_analyses {
    ($($result:ident $name:literal $class:literal |$unit:ident| $compute:expr;)*) => {$(
        impl Analysis<FunctionLevel> for $result {
            const NAME: &'static str = $name;
            const CLASS: &'static str = $class;
            const NEEDS_ONLY_GRAPH: bool = true;

            fn compute($unit: &mut FunctionUnit) -> Self {
                $compute
            }
        }
    )*};
}

graph_analyses! {
    Dominators "domtree" "DominatorTreeAnalysis" |unit| Dominators::new(unit.function);
    PostDominators "postdomtree" "PostDominatorTreeAnalysis" |unit| PostDominators::new(unit.function);
    Loops "loops" "LoopAnalysis" |unit| {
        let dominators = unit.get::<Dominators>();
        Loops::new(&Cfg(unit.function), &dominators)
    };
    BranchProbabilities "branch-prob" "BranchProbabilityAnalysis" |unit| {
        let (loops, dominators, post_dominators) = (unit.get(), unit.get(), unit.get());
        BranchProbabilities::new(unit.module, unit.function, &loops, &dominators, &post_dominators)
    };
    BlockFrequencies "block-freq" "BlockFrequencyAnalysis" |unit| {
        let (probabilities, loops) = (unit.get(), unit.get());
        BlockFrequencies::new(unit.module, unit.function, &loops, &probabilities)
    };
}

impl Analysis<ModuleLevel> for CallGraph {
    const NAME: &'static str = "lcg";
    const CLASS: &'static str = "LazyCallGraphAnalysis";

    fn compute(unit: &mut ModuleUnit) -> Self {
        CallGraph::new(unit.module)
    }
}

/// What the module's profile calls hot and cold, if it has one.
pub struct ProfileSummary(pub Option<Summary>);

impl Analysis<ModuleLevel> for ProfileSummary {
    const NAME: &'static str = "profile-summary";
    const CLASS: &'static str = "ProfileSummaryAnalysis";

    fn compute(unit: &mut ModuleUnit) -> Self {
        ProfileSummary(Summary::of(unit.module))
    }
}

/// How often each block ran, if remarks are to say so.
pub(crate) struct Hotness(pub Option<Arc<BlockFrequencies>>);

impl Analysis<FunctionLevel> for Hotness {
    const NAME: &'static str = "opt-remark-emit";
    const CLASS: &'static str = "OptimizationRemarkEmitterAnalysis";
    const NEEDS_ONLY_GRAPH: bool = true;

    fn compute(unit: &mut FunctionUnit) -> Self {
        Hotness(unit.log.options().remarks.with_hotness.then(|| unit.get()))
    }

    fn source(&self) -> Option<TypeId> {
        self.0.as_ref().map(|_| TypeId::of::<BlockFrequencies>())
    }
}

impl Analysis<ModuleLevel> for CallSites {
    const NAME: &'static str = "callgraph";
    const CLASS: &'static str = "CallGraphAnalysis";

    fn compute(unit: &mut ModuleUnit) -> Self {
        CallSites::new(unit.module)
    }
}
