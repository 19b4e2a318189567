//! `-debug-pass-manager`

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
