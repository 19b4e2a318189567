//! The passes that every pipeline can name: those that do nothing, print or verify.

mod call_graph;
mod call_sites;
mod dot;
mod printers;
pub(crate) mod verify;

use crate::analyses::{Hotness, ProfileSummary};
use crate::pass::Role;
use crate::pipeline::Known;
use crate::{
    Analysis, CycleLevel, CyclePass, FunctionLevel, FunctionPass, Level, LoopLevel, LoopPass,
    ModuleLevel, ModulePass, Pass, Preserved, Unit,
};
use litkit_analysis::{
    BlockFrequencies, BranchProbabilities, CallGraph, CallSites, Dominators, Loops, PostDominators,
};

pub(crate) const MODULE_PASSES: &[ModulePass] = &[
    no_op("no-op-module", "NoOpModulePass"),
    invalidate_all(),
    ModulePass::new("print", "PrintModulePass", print::<ModuleLevel>).in_role(Role::Inspector),
    ModulePass::new("print-lcg", "LazyCallGraphPrinterPass", call_graph::print).required(),
    ModulePass::new("print-callgraph", "CallGraphPrinterPass", call_sites::print).required(),
    ModulePass::new("print-callgraph-sccs", "CallGraphSCCsPrinterPass", call_sites::print_cycles)
        .required(),
    verify::MODULE,
];

pub(crate) const CYCLE_PASSES: &[CyclePass] =
    &[no_op("no-op-cgscc", "NoOpCGSCCPass"), invalidate_all()];

pub(crate) const FUNCTION_PASSES: &[FunctionPass] = &[
    no_op("no-op-function", "NoOpFunctionPass"),
    invalidate_all(),
    FunctionPass::new("print", "PrintFunctionPass", printers::function).required(),
    FunctionPass::new("print<domtree>", "DominatorTreePrinterPass", printers::dominators)
        .required(),
    FunctionPass::new(
        "print<postdomtree>",
        "PostDominatorTreePrinterPass",
        printers::post_dominators,
    )
    .required(),
    FunctionPass::new("print<loops>", "LoopPrinterPass", printers::loops).required(),
    FunctionPass::new(
        "print<branch-prob>",
        "BranchProbabilityPrinterPass",
        printers::probabilities,
    )
    .required(),
    FunctionPass::new("print<block-freq>", "BlockFrequencyPrinterPass", printers::frequencies)
        .required(),
    FunctionPass::new("dot-cfg", "CFGPrinterPass", dot::with_instructions).required(),
    FunctionPass::new("dot-cfg-only", "CFGOnlyPrinterPass", dot::with_labels).required(),
    verify::FUNCTION,
    FunctionPass::new(
        "verify<domtree>",
        "DominatorTreeVerifierPass",
        verify::analysis::<Dominators>,
    )
    .required(),
    // Trip counts are never cached, so none can be out of date.
    no_op("verify<scalar-evolution>", "ScalarEvolutionVerifierPass").required(),
    FunctionPass::new("verify<loops>", "LoopVerifierPass", verify::analysis::<Loops>).required(),
];

pub(crate) const LOOP_PASSES: &[LoopPass] = &[
    no_op("no-op-loop", "NoOpLoopPass"),
    invalidate_all(),
    LoopPass::new("print", "PrintLoopPass", print::<LoopLevel>),
];

pub(crate) const LOOP_NEST_PASSES: &[LoopPass] = &[no_op("no-op-loopnest", "NoOpLoopNestPass")];

pub(crate) const MODULE_ANALYSES: &[Known<ModuleLevel>] = &[
    Known::of::<NoOp>(),
    Known::of::<CallGraph>(),
    Known::of::<CallSites>(),
    Known::of::<ProfileSummary>(),
    Known::of::<verify::Verdict>(),
];

pub(crate) const CYCLE_ANALYSES: &[Known<CycleLevel>] = &[Known::of::<NoOp>()];

pub(crate) const FUNCTION_ANALYSES: &[Known<FunctionLevel>] = &[
    Known::of::<NoOp>(),
    Known::of::<Dominators>(),
    Known::of::<PostDominators>(),
    Known::of::<Loops>(),
    Known::of::<BranchProbabilities>(),
    Known::of::<BlockFrequencies>(),
    Known::of::<Hotness>(),
    Known::on_demand("scalar-evolution", "ScalarEvolutionAnalysis"),
    Known::on_demand("target-ir", "TargetIRAnalysis"),
    Known::of::<verify::Verdict>(),
];

pub(crate) const LOOP_ANALYSES: &[Known<LoopLevel>] = &[Known::of::<NoOp>()];

const fn no_op<L: Level>(name: &'static str, class: &'static str) -> Pass<L> {
    Pass::new(name, class, |_| Preserved::ALL)
}

const fn invalidate_all<L: Level>() -> Pass<L> {
    Pass::new("invalidate<all>", "InvalidateAllAnalysesPass", |_| Preserved::NONE)
}

fn print<L: Level>(unit: &mut L::Unit<'_>) -> Preserved {
    unit.log().write(|out| unit.print(out));
    Preserved::ALL
}

/// An analysis that finds nothing, to watch the cache with.
struct NoOp;

macro_rules! no_op_analyses {
    ($($level:ident $name:literal $class:literal;)*) => {$(
        impl Analysis<$level> for NoOp {
            const NAME: &'static str = $name;
            const CLASS: &'static str = $class;

            fn compute(_: &mut <$level as Level>::Unit<'_>) -> Self {
                NoOp
            }
        }
    )*};
}

no_op_analyses! {
    ModuleLevel "no-op-module" "NoOpModuleAnalysis";
    CycleLevel "no-op-cgscc" "NoOpCGSCCAnalysis";
    FunctionLevel "no-op-function" "NoOpFunctionAnalysis";
    LoopLevel "no-op-loop" "NoOpLoopAnalysis";
}
