//! The reasons to skip a pass.

use super::{Observer, announce};
use crate::Unit;
use crate::manager::Label;
use litkit_ir::Attr;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

pub(super) struct OptNone;

impl Observer for OptNone {
    fn allows(&self, pass: &Label, unit: &dyn Unit) -> bool {
        let (module, &[function], true) = (unit.module(), unit.functions(), unit.is_function())
        else {
            return true;
        };
        let is_optnone = module[function].attrs().function(module.cx).has(module.cx, Attr::OptNone);
        if is_optnone && unit.log().options().trace.is_some() {
            let line = [
                b"Skipping pass ",
                pass.class.as_bytes(),
                b" on ",
                module.name(function),
                b" due to optnone attribute\n",
            ];
            unit.log().write(|out| out.extend(line.concat()));
        }
        !is_optnone
    }
}

/// `-opt-bisect-limit`
pub(super) struct Bisection {
    limit: usize,
    seen: AtomicUsize,
}

impl Bisection {
    pub(super) fn new(limit: usize) -> Self {
        Bisection { limit, seen: AtomicUsize::new(0) }
    }
}

impl Observer for Bisection {
    fn allows(&self, pass: &Label, unit: &dyn Unit) -> bool {
        let number = self.seen.fetch_add(1, Relaxed) + 1;
        let not = if number > self.limit { "NOT " } else { "" };
        let name = if pass.class.starts_with("InvalidateAnalysisPass") {
            &pass.class
        } else {
            pass.name()
        };
        announce(unit, &format!("BISECT: {not}running pass ({number}) "), name, "");
        number <= self.limit
    }

    fn needs_one_thread(&self) -> bool {
        true
    }
}
