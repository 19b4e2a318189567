//! Puts the instructions of each bundle in its place, now that nothing more will be inserted.

use crate::machine::numbered;
use crate::{MachinePass, MachineUnit};
use litkit_aarch64::{Inst, Op};
use litkit_passes::Preserved;

pub(crate) static PASS: MachinePass =
    MachinePass::new("unpack-mi-bundles", "Unpack machine instruction bundles", run).required();

fn run(unit: &mut MachineUnit) -> Preserved {
    let (bundles, f) = (std::mem::take(&mut unit.f.bundles), &mut *unit.f);
    for &block in f.order.iter().filter(|_| !bundles.is_empty()) {
        let unpacked = |outer: &Inst| {
            let (inner, implicit) = (
                if outer.op == Op::Bundle {
                    bundles[numbered(outer, 0)].clone()
                } else {
                    vec![*outer]
                },
                outer.operands[1],
            );
            // A call still has to say whether it unwinds.
            inner.into_iter().map(move |inst| {
                if matches!(inst.op, Op::Bl | Op::Blr) {
                    Inst::plain(Op::Call, (inst.operands[0], implicit)).like(&inst)
                } else {
                    inst
                }
            })
        };
        f.blocks[block].insts = f.blocks[block].insts.iter().flat_map(unpacked).collect();
    }
    Preserved::GRAPH.if_changed(!bundles.is_empty())
}
