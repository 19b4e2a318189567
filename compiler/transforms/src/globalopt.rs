//! Internal variables whose address goes nowhere: one that is never written becomes a constant, and
//! one that is never read loses its stores.

use crate::utils::erase::erase_with_operands;
use crate::utils::references::References;
use litkit_ir::{EntitySet, Function, Global, GlobalKind, Inst, Opcode};
use litkit_memory::Transfer;
use litkit_passes::{ModulePass, ModuleUnit, Preserved};
use litkit_values::Query;

pub(crate) const PASS: ModulePass = ModulePass::new("globalopt", "GlobalOptPass", run);

fn run(unit: &mut ModuleUnit) -> Preserved {
    let module = &mut *unit.module;
    let references = References::new(module);
    let (mut unread, mut has_changed): (EntitySet<Global>, _) = (EntitySet::new(), false);
    for global in module.variables().to_vec() {
        let (uses, data) = (references.of(global), &mut module[global]);
        let GlobalKind::Variable(variable) = &mut data.kind else { continue };
        if !data.linkage.is_local()
            || uses.escapes
            || variable.constant
            || variable.externally_initialized
            || !data.section.is_empty()
        {
            continue;
        }
        // A pointer that is only stored still tells a leak checker that its memory is in use.
        let may_hold_pointers = data.value_type.is_ptr() || data.value_type.is_aggregate();
        variable.constant = !uses.is_written;
        has_changed |=
            variable.constant || !uses.is_read && !may_hold_pointers && unread.insert(global);
    }
    if !unread.is_empty() {
        for mut f in module.take_bodies() {
            let is_unseen = |f: &Function, inst: Inst| {
                let q = Query::new(module, f);
                let target = if f.opcode(inst) == Opcode::Store {
                    Some(f.operand(inst, 1))
                } else {
                    Transfer::of(&q, inst).map(|transfer| transfer.target)
                };
                target
                    .and_then(|target| q.underlying_object(target).as_global())
                    .is_some_and(|global| unread.contains(global))
            };
            for write in f.all_insts().filter(|&inst| is_unseen(&f, inst)).collect::<Vec<_>>() {
                erase_with_operands(module, &mut f, write);
            }
            module.put_body(f);
        }
    }
    Preserved::NONE.if_changed(has_changed)
}
