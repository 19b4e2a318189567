//! Replaces instructions by constants or by values that exist already.

use crate::utils::erase::erase_if_dead;
use litkit_analysis::Dominators;
use litkit_ir::{EntitySet, Inst};
use litkit_passes::{FunctionPass, FunctionUnit, Preserved};
use litkit_values::Query;

pub(crate) const PASS: FunctionPass = FunctionPass::new("instsimplify", "InstSimplifyPass", run);

fn run(unit: &mut FunctionUnit) -> Preserved {
    let dominators = unit.get::<Dominators>();
    let (module, f) = (unit.module, &mut *unit.function);
    let mut pending: Vec<Inst> = f.all_insts().collect();
    pending.reverse();
    let mut is_done = EntitySet::new();
    let mut changed = false;
    while let Some(inst) = pending.pop() {
        is_done.insert(inst);
        if f.placed_in(inst).is_none_or(|block| !dominators.is_reachable(block)) {
            continue;
        }
        if f.is_used(inst)
            && let Some(value) = Query::new(module, f).with_dominators(&dominators).simplify(inst)
        {
            pending.extend(f.users(inst).filter(|&user| is_done.remove(user)));
            f.replace_all_uses(inst, value);
            changed = true;
        }
        changed |= erase_if_dead(module, f, inst);
    }
    Preserved::GRAPH.if_changed(changed)
}
