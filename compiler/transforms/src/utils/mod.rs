//! Changes that several passes make.

pub(crate) mod blocks;
pub(crate) mod branches;
pub(crate) mod calls;
pub(crate) mod clone;
pub(crate) mod cost;
pub(crate) mod debug_info;
pub(crate) mod emit;
pub(crate) mod erase;
pub(crate) mod expressions;
pub(crate) mod merging;
pub(crate) mod phis;
pub(crate) mod references;
pub(crate) mod sameness;
pub(crate) mod scopes;
pub(crate) mod ssa;
pub(crate) mod terminators;
pub(crate) mod unreachable;
pub(crate) mod unwinding;

pub(crate) use sameness::{absorb, drop_guarantees, is_same_operation};

use litkit_ir::{Function, Inst, Module, Value};
use litkit_values::Query;

/// For leaving a rule with `?` unless a condition holds.
pub(crate) fn ensure(condition: bool) -> Option<()> {
    condition.then_some(())
}

/// Another value that an instruction is equal to.
pub(crate) fn simplified(module: &Module, f: &Function, inst: Inst) -> Option<Value> {
    Query::new(module, f).simplify(inst).filter(|&value| value != inst.into())
}

/// Whether an instruction may run where it would not have: at `place`, or anywhere.
pub(crate) fn is_speculatable(
    module: &Module,
    f: &Function,
    inst: Inst,
    place: Option<Inst>,
) -> bool {
    let query = Query::new(module, f);
    place.map_or(query, |place| query.at(place)).is_safe_to_speculate(inst)
}
