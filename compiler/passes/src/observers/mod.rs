//! Everything that watches or vetoes passes.

mod changes;
mod gates;
mod print;
mod trace;
mod verify;

use crate::log::Timer;
use crate::manager::Label;
use crate::pass::Role;
use crate::{Options, Unit};
use std::any::Any;

/// What an observer keeps from before a pass until after it.
pub(crate) type Memo = Option<Box<dyn Any>>;

pub(crate) trait Observer: Sync {
    /// Asked only about passes that can be skipped.
    fn allows(&self, _pass: &Label, _unit: &dyn Unit) -> bool {
        true
    }

    fn skipped(&self, _pass: &Label, _unit: &dyn Unit) {}

    fn before(&self, _pass: &Label, _unit: &dyn Unit) -> Memo {
        None
    }

    fn after(&self, _pass: &Label, _unit: &mut dyn Unit, _memo: Memo) {}

    /// Whether it looks at other functions, or depends on the order in which they run.
    fn needs_one_thread(&self) -> bool {
        false
    }
}

/// They are told in this order before a pass, and in the opposite one after it.
pub(crate) fn for_options(options: &Options) -> Vec<Box<dyn Observer>> {
    fn boxed(is_wanted: bool, observer: impl Observer + 'static) -> Option<Box<dyn Observer>> {
        is_wanted.then(|| Box::new(observer) as _)
    }
    let prints = !options.print_before.is_empty() || !options.print_after.is_empty();
    let all = [
        boxed(true, gates::OptNone),
        options.bisect_limit.and_then(|limit| boxed(true, gates::Bisection::new(limit))),
        options.print_changed.and_then(|style| boxed(true, changes::PrintChanges::new(style))),
        boxed(options.verify_each, verify::VerifyEach),
        boxed(options.verify_analyses, verify::VerifyAnalyses),
        boxed(prints, print::PrintAround),
        boxed(options.module_scope, print::WholeModule),
        options.trace.and_then(|detail| boxed(true, trace::Trace(detail))),
        boxed(options.executions, trace::Executions),
        boxed(options.time, Timing),
    ];
    all.into_iter().flatten().collect()
}

struct Timing;

impl Observer for Timing {
    fn before(&self, pass: &Label, unit: &dyn Unit) -> Memo {
        (pass.role != Role::Container).then(|| Box::new(unit.log().start_timer()) as _)
    }

    fn after(&self, pass: &Label, unit: &mut dyn Unit, memo: Memo) {
        if let Some(timer) = memo.and_then(|memo| memo.downcast::<Timer>().ok()) {
            unit.log().stop_timer(*timer, &pass.class, false);
        }
    }
}

/// Writes a line such as `Running pass: DCEPass on f`, with the unit's name as it is.
fn announce(unit: &dyn Unit, opening: &str, pass: &str, closing: &str) {
    let name = unit.name();
    let parts = [opening.as_bytes(), pass.as_bytes(), b" on ", &name, closing.as_bytes(), b"\n"];
    unit.log().write(|out| parts.iter().for_each(|part| out.extend_from_slice(part)));
}

/// Whether a pass is one whose effect on the IR is worth showing or checking.
fn does_work(pass: &Label) -> bool {
    pass.role.does_work()
}
