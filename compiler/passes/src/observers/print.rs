//! `-print-before` and `-print-after`

use super::{Memo, Observer, announce, does_work};
use crate::manager::Label;
use crate::units::{print_module, printed_functions};
use crate::{Selection, Unit};

pub(super) struct PrintAround;

impl Observer for PrintAround {
    fn before(&self, pass: &Label, unit: &dyn Unit) -> Memo {
        dump("Before", &unit.log().options().print_before, pass, unit);
        None
    }

    fn after(&self, pass: &Label, unit: &mut dyn Unit, _: Memo) {
        dump("After", &unit.log().options().print_after, pass, unit);
    }
}

fn dump(when: &str, passes: &Selection, pass: &Label, unit: &dyn Unit) {
    if does_work(pass) && passes.has(pass.name()) && is_printed(unit) {
        if unit.is_machine_code() {
            unit.log().write(|out| {
                put!(out, "# *** IR Dump {when} {} ({}) ***:\n", pass.class, pass.name())
            });
        } else {
            announce(unit, &format!("; *** IR Dump {when} "), &pass.class, " ***");
        }
        let text = text_of(unit);
        unit.log().write(|out| out.extend(text));
    }
}

pub(super) fn is_printed(unit: &dyn Unit) -> bool {
    matches!(unit.log().options().functions, Selection::All)
        || printed_functions(unit).next().is_some()
}

pub(super) fn text_of(unit: &dyn Unit) -> Vec<u8> {
    let mut text = Vec::new();
    if unit.log().options().module_scope {
        print_module(unit, &mut text)
    } else {
        unit.print(&mut text)
    }
    text
}

/// `-print-module-scope` needs the other functions to stand still.
pub(super) struct WholeModule;

impl Observer for WholeModule {
    fn needs_one_thread(&self) -> bool {
        true
    }
}
