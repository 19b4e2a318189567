//! Repeats a loop's body: for all of its rounds, for several at a time, or for the first few.

mod peel;
mod plan;
mod remainder;
mod repeat;
mod simulate;

pub(crate) use plan::SETTINGS;

use crate::loops::hints::replace_hints;
use crate::loops::{Evolution, Shape};
use crate::{lcssa, loop_simplify};
use litkit_analysis::Loops;
use litkit_analysis::loop_hints::start_location;
use litkit_graph::Loop;
use litkit_ir::Block;
use litkit_passes::remarks::Kind;
use litkit_passes::{
    FunctionLevel, FunctionPass, FunctionUnit, LoopPass, LoopUnit, Preserved, Run, Unit,
};
use plan::{Permissions, Plan, Planner};

const TOPIC: &str = "loop-unroll";

pub(crate) const PASS: FunctionPass = FunctionPass::with_parameters(
    TOPIC,
    "LoopUnrollPass",
    "O0;O1;O2;O3;full-unroll-max=N;[no-]partial;[no-]peeling;[no-]runtime;[no-]upperbound",
    make,
);

pub(crate) const FULL: LoopPass =
    LoopPass::new("loop-unroll-full", "LoopFullUnrollPass", run_on_loop);

fn make(parameters: &[&str]) -> Result<Run<FunctionLevel>, String> {
    let permissions = Permissions::parse(parameters)?;
    Ok(Box::new(move |unit| run(unit, permissions)))
}

fn run(unit: &mut FunctionUnit, permissions: Permissions) -> Preserved {
    if unit.get::<Loops>().roots().is_empty() {
        return Preserved::ALL;
    }
    let mut changed = normalize(unit);
    let loops = unit.get::<Loops>();
    let nests = loops.roots().iter().rev().flat_map(|&root| loops.inside_out(root));
    let headers: Vec<Block> = nests.map(|id| loops.header(id)).collect();
    drop(loops);
    for header in headers {
        let id = unit.get::<Loops>().headed_by(header);
        changed |= id.is_some_and(|id| unroll(unit, id, permissions).is_some());
    }
    Preserved::NONE.if_changed(changed)
}

/// Puts loops in the form that loop passes expect.
pub(crate) fn normalize(unit: &mut FunctionUnit) -> bool {
    [loop_simplify::run, lcssa::run].into_iter().fold(false, |changed, pass| {
        let preserved = pass(unit);
        unit.invalidate(&preserved);
        changed | preserved.means_changed()
    })
}

fn run_on_loop(unit: &mut LoopUnit) -> Preserved {
    let header = unit.loops().header(unit.current);
    let Some(new_headers) = unroll(&mut unit.outer, unit.current, Permissions::ONLY_FULL) else {
        return Preserved::ALL;
    };
    unit.restructured(header, new_headers);
    Preserved::NONE
}

/// If it has done anything, returns the headers of the inner loops that have moved up a level.
fn unroll(unit: &mut FunctionUnit, id: Loop, permissions: Permissions) -> Option<Vec<Block>> {
    let loops = unit.get::<Loops>();
    let (module, f) = (unit.module, &*unit.function);
    let mut shape = Shape::of(f, &loops, id)?;
    let (is_innermost, location) = (loops.children(id).is_empty(), start_location(f, &loops, id));
    let planner =
        Planner::new(Evolution { module, f, shape: &shape }, unit.log, permissions, is_innermost)?;
    let (plan, exits, is_explicit) = (planner.plan()?, planner.exits, planner.is_explicit);
    drop(loops);
    let hotness = unit.hotness(shape.header);
    let say = |unit: &FunctionUnit, name, before: &str, key, count: u64, after: &str| {
        unit.remark(Kind::Passed, TOPIC, name, location, |remark| {
            let remark = remark.with_hotness(hotness).text(before).value(key, count);
            if after.is_empty() { remark } else { remark.text(after) }
        });
    };
    let mut loops = unit.take::<Loops>();
    let mut unroller = repeat::Unroller {
        module,
        f: unit.function,
        loops: &mut loops,
        is_stale: !is_innermost,
        moved_up: Vec::new(),
    };
    let mut latch = None;
    match plan {
        Plan::Peel(count) => unroller.peel(&shape, count),
        Plan::Whole(count) => {
            _ = unroller.repeat(
                &shape,
                count,
                &|exiting, round| exits.is_taken(exiting, round, None),
                true,
            )
        }
        Plan::Partial(count) => {
            latch = unroller.repeat(
                &shape,
                count,
                &|exiting, round| exits.is_taken(exiting, round, Some(count)),
                false,
            )
        }
        Plan::WithRemainder(count, ref formula) => {
            let last = shape.latch;
            shape = unroller.add_remainder(shape, count, formula);
            latch = unroller.repeat(
                &shape,
                count,
                &|exiting, round| (exiting == last && round + 1 < count).then_some(false),
                false,
            );
        }
    }
    let repeat::Unroller { is_stale, moved_up, f, .. } = unroller;
    if let Some(latch) = latch.filter(|_| is_explicit) {
        replace_hints(f, latch, &["unroll."], &[("unroll.disable", None)]);
    }
    unit.put(loops);
    unit.invalidate(&if is_stale { Preserved::NONE } else { Preserved::NONE.and::<Loops>() });
    if is_stale {
        crate::utils::unreachable::erase_unconnected_blocks(unit.function);
        normalize(unit);
        unit.get::<Loops>();
    }
    match plan {
        Plan::Peel(count) => {
            say(unit, "Peeled", "peeled loop by ", "PeelCount", count, " iterations")
        }
        Plan::Whole(count) => say(
            unit,
            "FullyUnrolled",
            "completely unrolled loop with ",
            "UnrollCount",
            count,
            " iterations",
        ),
        Plan::Partial(count) => {
            say(unit, "PartialUnrolled", "unrolled loop by a factor of ", "UnrollCount", count, "")
        }
        Plan::WithRemainder(count, _) => say(
            unit,
            "PartialUnrolled",
            "unrolled loop by a factor of ",
            "UnrollCount",
            count,
            " with run-time trip count",
        ),
    }
    Some(moved_up)
}
