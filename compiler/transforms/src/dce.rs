//! Erases instructions that have no use and no effect, and then those that this leaves unused.

use crate::utils::debug_info::salvage;
use litkit_analysis::effects::is_trivially_dead;
use litkit_ir::{EntitySet, Inst};
use litkit_passes::{FunctionPass, FunctionUnit, Preserved, Statistic};
use smallvec::SmallVec;

pub(crate) const PASS: FunctionPass = FunctionPass::new("dce", "DCEPass", run);

const ERASED: Statistic = Statistic { topic: "dce", description: "Number of insts removed" };

fn run(unit: &mut FunctionUnit) -> Preserved {
    let mut sweep = Sweep { unit, orphans: Vec::new(), is_orphan: EntitySet::new(), erased: 0 };
    for inst in sweep.unit.function.all_insts().collect::<Vec<_>>() {
        if !sweep.is_orphan.contains(inst) {
            sweep.erase_if_dead(inst);
        }
    }
    while let Some(inst) = sweep.orphans.pop() {
        sweep.erase_if_dead(inst);
    }
    sweep.unit.log.count(ERASED, sweep.erased);
    Preserved::GRAPH.if_changed(sweep.erased > 0)
}

struct Sweep<'u, 'a> {
    unit: &'u mut FunctionUnit<'a>,
    /// Dead, since their last user was erased.
    orphans: Vec<Inst>,
    is_orphan: EntitySet<Inst>,
    erased: usize,
}

impl Sweep<'_, '_> {
    fn erase_if_dead(&mut self, inst: Inst) {
        let FunctionUnit { module, function: f, log, .. } = self.unit;
        if !is_trivially_dead(module, f, inst) {
            return;
        }
        log.debug("dce", |out| {
            out.extend(
                [b"DCE: erasing ", f.opcode(inst).name().as_bytes(), b" '", f.name(inst), b"'\n"]
                    .concat(),
            )
        });
        salvage(module, f, inst);
        let operands: SmallVec<[Inst; 4]> =
            f.operands(inst).iter().filter_map(|operand| operand.as_inst()).collect();
        f.erase(inst);
        self.erased += 1;
        for operand in operands {
            if operand != inst
                && is_trivially_dead(module, f, operand)
                && self.is_orphan.insert(operand)
            {
                self.orphans.push(operand);
            }
        }
    }
}
