//! Keeping debug info true while the code changes.

mod locations;
mod salvage;
mod variables;

pub(crate) use locations::{drop_location, merged_location};
pub(crate) use salvage::salvage;
pub(crate) use variables::{Described, split_declaration};

use litkit_ir::{Context, DebugRecord, Function, Node, Value};

/// The operations of a `DIExpression` and their arguments.
fn elements(cx: &'static Context, expression: Option<Node>) -> Vec<u64> {
    expression.into_iter().flat_map(|node| cx.node(node).elements()).collect()
}

/// Replaces a value wherever one record has it.
pub(crate) fn replace_in_record(f: &mut Function, record: DebugRecord, old: Value, new: Value) {
    for wrapped in f.record(record).operands().filter_map(Value::as_wrapped) {
        while let Some(index) =
            f.wrapped_values(wrapped).iter().position(|&value| value == old && old != new)
        {
            f.set_wrapped_value(wrapped, index, new);
        }
    }
}
