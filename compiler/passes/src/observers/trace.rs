//! `-debug-pass-manager` and `-debug-pass=Executions`

use super::{Memo, Observer, announce};
use crate::manager::Label;
use crate::pass::Role;
use crate::{Detail, Unit};

pub(super) struct Trace(pub Detail);

impl Observer for Trace {
    fn skipped(&self, pass: &Label, unit: &dyn Unit) {
        announce(unit, "Skipping pass: ", &pass.class, "");
    }

    fn before(&self, pass: &Label, unit: &dyn Unit) -> Memo {
        if pass.role != Role::Container || self.0 == Detail::Everything {
            let size = unit.size().map(|(count, what)| {
                format!(" ({count} {what}{})", if count == 1 { "" } else { "s" })
            });
            announce(unit, "Running pass: ", &pass.class, &size.unwrap_or_default());
        }
        None
    }
}

pub(super) struct Executions;

fn execution(unit: &dyn Unit, verb: &str, pass: &Label) {
    let (indent, kind) = if unit.is_function() { (4, "Function") } else { (2, "Module") };
    let opening = format!("{:indent$}{verb} Pass '{}' on {kind} '", "", pass.class);
    let name = if unit.is_function() { unit.name().into() } else { unit.module().id.clone() };
    unit.log().write(|out| out.extend([opening.as_bytes(), &name, b"'...\n"].concat()));
}

impl Observer for Executions {
    fn before(&self, pass: &Label, unit: &dyn Unit) -> Memo {
        execution(unit, "Executing", pass);
        None
    }

    /// The result of an analysis outlives its run.
    fn after(&self, pass: &Label, unit: &mut dyn Unit, _: Memo) {
        if pass.role != Role::Analysis {
            execution(unit, " Freeing", pass);
        }
    }
}
