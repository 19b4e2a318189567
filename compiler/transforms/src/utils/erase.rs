//! Erasing instructions together with what only they used.

use super::debug_info::salvage;
use litkit_analysis::Dominators;
use litkit_analysis::effects::is_trivially_dead;
use litkit_ir::{Function, Inst, Module};
use litkit_values::Query;
use smallvec::{SmallVec, smallvec};

/// Erases an instruction if it has no use and no effect, and then the operands that this leaves so.
pub(crate) fn erase_if_dead(module: &Module, f: &mut Function, inst: Inst) -> bool {
    let is_dead = f.placed_in(inst).is_some() && is_trivially_dead(module, f, inst);
    if is_dead {
        erase_with_operands(module, f, inst);
    }
    is_dead
}

/// The same, whatever the first one does.
pub(crate) fn erase_with_operands(module: &Module, f: &mut Function, first: Inst) {
    let mut pending: SmallVec<[Inst; 8]> = smallvec![first];
    while let Some(inst) = pending.pop() {
        if f.placed_in(inst).is_some() && (inst == first || is_trivially_dead(module, f, inst)) {
            salvage(module, f, inst);
            pending.extend(f.operands(inst).iter().filter_map(|operand| operand.as_inst()));
            f.erase(inst);
        }
    }
}

/// [`erase_if_dead`] for what may be no instruction.
pub(crate) fn erase_if_unused(module: &Module, f: &mut Function, value: litkit_ir::Value) {
    value.as_inst().inspect(|&inst| _ = erase_if_dead(module, f, inst));
}

/// Lets the users of an instruction use a simpler value that is quick to find, and erases it if that
/// leaves it dead. Returns whether anything has changed.
pub(crate) fn simplify_away(
    module: &Module,
    f: &mut Function,
    dominators: &Dominators,
    inst: Inst,
) -> bool {
    let q = Query::new(module, f).with_dominators(dominators).shallow();
    let simpler = f.is_used(inst).then(|| q.simplify(inst)).flatten();
    simpler.into_iter().for_each(|value| f.replace_all_uses(inst, value));
    let is_dead = is_trivially_dead(module, f, inst);
    if is_dead {
        salvage(module, f, inst);
        f.erase(inst);
    }
    is_dead || simpler.is_some()
}
