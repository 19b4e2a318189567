//! Signs the return address on entry, and checks it before the function leaves.

use super::frame::describe;
use crate::{MachinePass, MachineUnit};
use litkit_aarch64::{Inst, Marks, Op};
use litkit_emit::Cfi;
use litkit_passes::Preserved;

pub(crate) static PASS: MachinePass =
    MachinePass::new("aarch64-ptrauth", "AArch64 Pointer Authentication", run).required();

/// The numbers of the hints that sign and that check, with key A and with key B.
const HINTS: [[u32; 2]; 2] = [[25, 29], [27, 31]];

pub(crate) fn is_signing(inst: &Inst) -> bool {
    matches!(inst.op, Op::Paciasp | Op::Pacibsp)
        || inst.op == Op::Hint && HINTS.iter().any(|hints| inst.number(0) == Some(hints[0] as i32))
}

fn run(unit: &mut MachineUnit) -> Preserved {
    let (traits, f) = (unit.f.traits, &mut *unit.f);
    if !traits.signs_return_address.covers(f.frame.saves_link) || traits.is_naked {
        return Preserved::ALL;
    }
    // A processor without the feature takes them as hints, and an assembler wants them so spelled.
    let key = usize::from(traits.signs_with_key_b);
    let [sign, check] = [0, 1].map(|step| {
        let named =
            Inst::plain([[Op::Paciasp, Op::Autiasp], [Op::Pacibsp, Op::Autibsp]][key][step], ());
        let inst = if traits.has_pointer_authentication {
            named
        } else {
            Inst::plain(Op::Hint, (HINTS[key][step],))
        };
        [inst]
            .into_iter()
            .chain(describe(f, [Cfi::ToggleSigned]))
            .map(|inst| inst.marked(Marks::FRAME))
            .collect::<Vec<_>>()
    });
    let is_frameless = f.frame.description.is_empty();
    for (position, &block) in f.order.clone().iter().enumerate() {
        let Some(at) = f.blocks[block]
            .insts
            .iter()
            .rposition(|inst| matches!(inst.op, Op::Return | Op::TailCall))
        else {
            continue;
        };
        // With a frame, the blocks below get their state back along with it.
        let signed_again = describe(
            f,
            (is_frameless && position + 1 < f.order.len()).then_some(Cfi::ToggleSigned),
        );
        f.blocks[block].insts.splice(at..at, check.iter().copied());
        f.blocks[block].insts.extend(signed_again);
    }
    let entry = f.entry();
    f.blocks[entry].insts.splice(0..0, sign);
    Preserved::GRAPH
}
