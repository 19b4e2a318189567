//! Repeats a loop's body: for all of its rounds, for several at a time, or for the first few.

mod counters;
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
use litkit_passes::remarks::Kind;
use litkit_passes::{
    FunctionLevel, FunctionPass, FunctionUnit, LoopPass, LoopQueue, LoopUnit, Preserved, Run, Unit,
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
    let mut queue = LoopQueue::new(&unit.get::<Loops>(), false);
    while let Some(id) = queue.next(unit) {
        changed |= unroll(unit, &mut queue, id, permissions).is_some();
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
    let (header, name) = (unit.loops().header(unit.current), unit.name());
    let changed =
        unroll(&mut unit.outer, unit.queue, unit.current, Permissions::ONLY_FULL).is_some();
    unit.find_again(header, name);
    Preserved::NONE.if_changed(changed)
}

fn unroll(
    unit: &mut FunctionUnit,
    queue: &mut LoopQueue,
    id: Loop,
    permissions: Permissions,
) -> Option<()> {
    let loops = unit.get::<Loops>();
    let (module, f) = (unit.module, &*unit.function);
    let mut shape = Shape::of(f, &loops, id)?;
    let (is_innermost, location) = (loops.children(id).is_empty(), start_location(f, &loops, id));
    let planner =
        Planner::new(Evolution { module, f, shape: &shape }, unit.log, permissions, is_innermost)?;
    let plan = planner.plan()?;
    let steps = match plan {
        Plan::Whole(_) => Vec::new(),
        _ => planner.evolution.exact_steps(planner.most_rounds),
    };
    let is_last_time =
        if let Plan::Peel(_) = plan { planner.is_peeling_forced() } else { planner.is_explicit };
    let exits = planner.exits;
    let around = loops.enclosing(shape.header).collect();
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
        Plan::Peel(count) => {
            unroller.peel(&shape, count);
            counters::mark(unroller.f, &steps);
            latch = Some(shape.latch);
        }
        Plan::Whole(count) => {
            _ = unroller.repeat(
                &shape,
                count,
                &|exiting, round| exits.is_taken(exiting, round, None),
                true,
            )
        }
        Plan::Partial(count) => {
            counters::mark(unroller.f, &steps);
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
            counters::mark(unroller.f, &steps);
            latch = unroller.repeat(
                &shape,
                count,
                &|exiting, round| (exiting == last && round + 1 < count).then_some(false),
                false,
            );
        }
    }
    let repeat::Unroller { is_stale, moved_up, f, .. } = unroller;
    if latch.is_some() {
        counters::mark_by_bits(module, f, shape.header);
    }
    if let Some(latch) = latch.filter(|_| is_last_time) {
        replace_hints(f, latch, &["unroll."], &[("unroll.disable", None)]);
    }
    unit.put(loops);
    unit.invalidate(&Preserved::NONE.and::<Loops>());
    if is_stale {
        let visited_again = moved_up.into_iter().rev().filter(|_| permissions.only_full);
        queue.outdate(unit, around, visited_again.collect(), normalize);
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
    Some(())
}
