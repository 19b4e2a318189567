//! Runs the rewrites of `litkit-combine`.

use crate::analyses::aliasing;
use crate::utils::debug_info::{merged_location, salvage};
use litkit_analysis::Dominators;
use litkit_combine::{Options, combine};
use litkit_passes::{FunctionLevel, FunctionPass, FunctionUnit, Preserved, Run, Setting};

pub(crate) const PASS: FunctionPass = FunctionPass::with_parameters(
    "instcombine",
    "InstCombinePass",
    "no-verify-fixpoint;verify-fixpoint;max-iterations=N",
    make,
);

const SINKING: Setting = Setting::switch(
    "instcombine-code-sinking",
    "Move an instruction to the one block that uses it",
);
pub(crate) const SETTINGS: &[Setting] = &[SINKING];

/// One visit of each instruction, and of whatever a rewrite touches, is all that is ever done, so
/// the parameters change nothing.
fn make(parameters: &[&str]) -> Result<Run<FunctionLevel>, String> {
    let is_known = |parameter: &str| {
        parameter.trim_start_matches("no-") == "verify-fixpoint"
            || parameter
                .strip_prefix("max-iterations=")
                .is_some_and(|count| count.parse::<u32>().is_ok())
    };
    match parameters.iter().find(|parameter| !is_known(parameter)) {
        Some(unknown) => Err(format!("invalid InstCombine pass parameter '{unknown}'")),
        None => Ok(Box::new(run)),
    }
}

fn run(unit: &mut FunctionUnit) -> Preserved {
    let dominators = unit.get::<Dominators>();
    let sinks = unit.log.switch(SINKING).unwrap_or(true);
    let options =
        Options { aliasing: aliasing(unit), sinks, salvage, merge_locations: merged_location };
    let report = combine(unit.module, unit.function, &dominators, options);
    if report.is_stuck {
        let name = unit.module.name(unit.function.global());
        unit.log.debug("instcombine", |out| {
            out.extend([b"IC: rewrites undo each other in '", name, b"'\n"].concat())
        });
    }
    Preserved::GRAPH.if_changed(report.has_changed)
}
