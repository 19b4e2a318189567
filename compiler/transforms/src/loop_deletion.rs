//! Deletes a loop that ends, does nothing, and leaves nothing behind that it has computed.

use crate::loops::hints::Hints;
use crate::loops::{Evolution, Shape};
use crate::utils::ensure;
use crate::utils::phis::{phis_of, take_incoming};
use crate::utils::terminators::end_of;
use crate::utils::unreachable::erase_blocks;
use litkit_analysis::Loops;
use litkit_ir::Attr;
use litkit_passes::{LoopPass, LoopUnit, Preserved, Unit};

pub(crate) const PASS: LoopPass = LoopPass::new("loop-deletion", "LoopDeletionPass", run);

fn run(unit: &mut LoopUnit) -> Preserved {
    let Some(shape) = dead_loop(unit) else { return Preserved::ALL };
    let (name, mut loops, exit) = (unit.name(), unit.outer.take::<Loops>(), shape.exits[0]);
    let f = &mut *unit.outer.function;
    for phi in phis_of(f, exit) {
        let value = f.operand(phi, 0);
        take_incoming(f, phi, |_| true);
        f.add_incoming(phi, value, shape.preheader);
    }
    f.set_target(end_of(f, shape.preheader), 0, exit);
    shape.blocks.iter().for_each(|&block| f.drop_operands(end_of(f, block)));
    erase_blocks(f, &shape.blocks);
    loops.dissolve(shape.id);
    loops.remove_nodes(&shape.blocks);
    unit.outer.put(loops);
    unit.find_again(shape.header, name);
    Preserved::NONE
}

fn dead_loop(unit: &LoopUnit) -> Option<Shape> {
    let (module, f, loops) = (unit.outer.module, &*unit.outer.function, unit.loops());
    let shape =
        Shape::of(f, &loops, unit.current).filter(|shape| loops.children(shape.id).is_empty())?;
    let [exit] = shape.exits[..] else { return None };
    let is_fixed = |phi| {
        f.operands(phi)
            .iter()
            .all(|&value| value == f.operand(phi, 0) && shape.is_invariant(f, value))
    };
    ensure(
        !shape.has_effects(module, f)
            && f.phis(exit).all(is_fixed)
            && !f.opcode(f.first_non_phi(exit)?).is_eh_pad(),
    )?;
    ensure(!shape.blocks.iter().any(|&block| f.is_address_taken(block)))?;
    let evolution = Evolution { module, f, shape: &shape };
    let is_counted =
        || shape.exiting(f).into_iter().any(|exiting| evolution.exit_count(exiting).most.is_some());
    let ends = evolution.query().function_has(Attr::MustProgress)
        || shape.is_acyclic(f) && (Hints::of(f, shape.latch).has("mustprogress") || is_counted());
    ends.then_some(shape)
}
