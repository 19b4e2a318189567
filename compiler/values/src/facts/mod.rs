//! The questions that a [`Query`](crate::Query) answers about values.

mod bits;
mod classes;
mod conditions;
mod objects;
mod ranges;
mod zero;

pub use classes::Classes;
pub use objects::ObjectSize;

use crate::Query;
use litkit_analysis::effects::attribute_lists;
use litkit_analysis::values::{is_never_poison, is_well_defined};
use litkit_ir::{Attr, AttrSet, EntityRef, Inst, Value, ValueKind};

impl<'a> Query<'a> {
    /// The attributes of an argument, or of a call's result at the call and on its callee.
    pub fn attributes(&self, value: Value) -> [AttrSet; 2] {
        match value.kind() {
            ValueKind::Arg(arg) => {
                [self.module[self.f.global()].attrs().param(self.cx, arg.index()), AttrSet::EMPTY]
            }
            ValueKind::Inst(inst) if self.f.opcode(inst).is_call() => {
                attribute_lists(self.module, self.f, inst).map(|list| list.result(self.cx))
            }
            _ => [AttrSet::EMPTY; 2],
        }
    }

    pub fn has_attribute(&self, value: Value, attr: Attr) -> bool {
        self.attributes(value).iter().any(|set| set.has(self.cx, attr))
    }

    pub fn function_has(&self, attr: Attr) -> bool {
        self.module[self.f.global()].attrs().function(self.cx).has(self.cx, attr)
    }

    pub fn is_never_poison(&self, value: Value) -> bool {
        is_never_poison(self.module, self.f, value)
    }

    /// Whether it is neither `undef` nor poison.
    pub fn is_well_defined(&self, value: Value) -> bool {
        is_well_defined(self.module, self.f, value)
    }

    /// Whether `second` is poison whenever `first` is.
    pub fn implies_poison(&self, first: Value, second: Value) -> bool {
        litkit_analysis::values::implies_poison(self.module, self.f, first, second)
    }

    /// What a phi takes from others, each with the query for its edge. That looks only a little
    /// further, as a phi has many operands and may be its own.
    fn incoming(&self, phi: Inst) -> Option<impl Iterator<Item = (Value, Query<'a>)>> {
        let (q, f) = (*self, self.f);
        let on_edge =
            move |(value, from)| (value, Query { context: f.terminator(from), depth: 5, ..q });
        let others = f.incoming(phi).filter(move |&(value, _)| value != phi.into());
        (q.depth < 5 && (1..=8).contains(&f.operands(phi).len())).then(|| others.map(on_edge))
    }

    /// For `phi = [start, phi op step]`: the start, the operation and the step.
    fn recurrence(&self, phi: Inst) -> Option<(Value, crate::Term, Value)> {
        let &[a, b] = self.f.operands(phi) else { return None };
        [(a, b), (b, a)].into_iter().find_map(|(start, next)| {
            let next = self.term(next);
            let step = next.other(phi.into()).filter(|_| next.kind.opcode().is_binary())?;
            (next.args[0] == phi.into() || next.kind.commutes()).then_some((start, next, step))
        })
    }
}
