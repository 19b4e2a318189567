//! Runs several rounds of an innermost loop at once, in the lanes of 128-bit vectors.
//!
//! ```text
//! preheader:    enough rounds, and no overlap? ──no──┐
//! vector.body:  width × interleave rounds at a time  │
//! middle.block: any left? ──no──> exit               │
//! scalar.ph:    the loop as it was, for the rest  <──┘
//! ```

mod accesses;
mod carried;
mod checks;
mod plan;
mod reductions;
mod skeleton;
mod widen;

use crate::loops::hints::Hints;
use crate::loops::{Evolution, Shape};
use litkit_analysis::Loops;
use litkit_analysis::loop_hints::start_location;
use litkit_passes::remarks::Kind;
use litkit_passes::{FunctionPass, FunctionUnit, Preserved, Setting};

const TOPIC: &str = "loop-vectorize";

pub(crate) const PASS: FunctionPass = FunctionPass::new(TOPIC, "LoopVectorizePass", run);

const WIDTH: Setting =
    Setting::number("force-vector-width", "Vectorise with this many lanes, whatever it costs");
const INTERLEAVE: Setting =
    Setting::number("force-vector-interleave", "Work on this many vectors in each round");
pub(crate) const SETTINGS: &[Setting] = &[WIDTH, INTERLEAVE];

/// Why a loop stays as it is, in words for a remark.
type Refusal = &'static str;

fn run(unit: &mut FunctionUnit) -> Preserved {
    if unit.get::<Loops>().roots().is_empty() {
        return Preserved::ALL;
    }
    let mut changed = crate::unroll::normalize(unit);
    // These stay true of the other loops: the blocks of one loop are not those of another.
    let (loops, frequencies) = (unit.get::<Loops>(), unit.frequencies_for_remarks());
    let all = loops.roots().iter().rev().flat_map(|&root| loops.inside_out(root));
    for id in all.filter(|&id| loops.children(id).is_empty()) {
        let aliasing = crate::analyses::aliasing(unit);
        let (module, f, log) = (unit.module, &*unit.function, unit.log);
        let Some(shape) =
            Shape::of(f, &loops, id).filter(|shape| !Hints::of(f, shape.latch).has("isvectorized"))
        else {
            continue;
        };
        let (location, hotness) = (
            start_location(f, &loops, id),
            frequencies.as_ref().and_then(|all| all.count(shape.header)),
        );
        match plan::Plan::new(Evolution { module, f, shape: &shape }, &aliasing, log) {
            Ok(plan) => {
                unit.remark(Kind::Passed, TOPIC, "Vectorized", location, |remark| {
                    let remark =
                        remark.with_hotness(hotness).text("vectorized loop (vectorization width: ");
                    remark
                        .value("VectorizationFactor", plan.width)
                        .text(", interleaved count: ")
                        .value("InterleaveCount", plan.parts)
                        .text(")")
                });
                skeleton::build(module, unit.function, &shape, &plan);
                changed = true;
            }
            Err(reason) => {
                let say = |kind, name, words: &[&str]| {
                    unit.remark(kind, TOPIC, name, location, |remark| {
                        remark.with_hotness(hotness).text(words.concat())
                    })
                };
                say(Kind::Analysis, "NotVectorized", &["loop not vectorized: ", reason]);
                say(Kind::Missed, "MissedDetails", &["loop not vectorized"]);
            }
        }
    }
    Preserved::NONE.if_changed(changed)
}
