//! Drops a comparison whose flags an earlier instruction of the block has set, or can set as well.

use super::{compact, erase};
use crate::{MachinePass, MachineUnit};
use litkit_aarch64::{Cond, Effects, Inst, Op, Reg};
use litkit_passes::Preserved;

pub(crate) static PASS: MachinePass =
    MachinePass::new("peephole-opt", "Peephole Optimizations", run);

const WINDOW: usize = 12;

fn setting_flags(op: Op) -> Option<Op> {
    use Op::*;
    Some(match op {
        AddImm => AddsImm,
        SubImm => SubsImm,
        Add => Adds,
        Sub => Subs,
        AddExt => AddsExt,
        SubExt => SubsExt,
        AndImm => AndsImm,
        And => Ands,
        Bic => Bics,
        _ => return None,
    })
}

/// The position of the condition of an instruction that has one.
fn condition_of(inst: &Inst) -> Option<usize> {
    use Op::*;
    match inst.op {
        BCond => Some(0),
        Csel | Csinc | Csinv | Csneg | Fcsel | Ccmp | Ccmn | CcmpImm | CcmnImm | Fccmp => Some(3),
        _ => None,
    }
}

/// Makes the readers of a comparison with zero depend only on the result's being zero or negative.
fn depend_on_result(after: &mut [Inst]) -> bool {
    let end = after
        .iter()
        .position(|inst| inst.has(Effects::SETS_FLAGS))
        .map_or(after.len(), |at| at + 1);
    let adapted = |inst: &Inst| match Cond::from_number(inst.number(condition_of(inst)?)?) {
        cond @ (Cond::Eq | Cond::Ne | Cond::Mi | Cond::Pl) => Some(cond),
        Cond::Lt => Some(Cond::Mi),
        Cond::Ge => Some(Cond::Pl),
        _ => None,
    };
    let is_possible =
        after[..end].iter().all(|inst| !inst.has(Effects::READS_FLAGS) || adapted(inst).is_some());
    for inst in after[..end].iter_mut().filter(|_| is_possible) {
        condition_of(inst)
            .zip(adapted(inst))
            .inspect(|&(at, cond)| inst.operands[at] = cond.into());
    }
    is_possible
}

fn is_redundant(before: &mut [Inst], compare: Inst, after: &mut [Inst]) -> bool {
    let is_like = |inst: &Inst, op| {
        op == compare.op && inst.size == compare.size && inst.operands[1..] == compare.operands[1..]
    };
    let is_with_zero = compare.op == Op::SubsImm && compare.number(2) == Some(0);
    let mut are_flags_in_use = false;
    for inst in before.iter_mut().rev().take(WINDOW) {
        let is_fcmp = !compare.op.writes(0);
        if inst.has(Effects::SETS_FLAGS) {
            return is_like(inst, inst.op) && (!is_fcmp || inst.operands[0] == compare.operands[0]);
        }
        are_flags_in_use |= inst.has(Effects::READS_FLAGS);
        let is_plain = inst.reg(0).is_some_and(Reg::is_virtual)
            && inst.operands[1].as_reg().is_some()
            && inst.operands[2].as_address().is_none();
        if let Some(op) = setting_flags(inst.op).filter(|_| !are_flags_in_use && is_plain) {
            let is_tested = is_with_zero
                && inst.operands[0] == compare.operands[1]
                && inst.size == compare.size;
            if is_like(inst, op) || is_tested && depend_on_result(after) {
                inst.op = op;
                return true;
            }
        }
        if inst.written().any(|written| compare.read().any(|read| read == written)) {
            return false;
        }
    }
    false
}

fn run(unit: &mut MachineUnit) -> Preserved {
    let (f, mut changed) = (&mut *unit.f, false);
    let is_comparison = |inst: &Inst| {
        inst.op.effects() == Effects::SETS_FLAGS && inst.written().all(|reg| reg == Reg::ZR)
    };
    for &block in &f.order {
        let insts = &mut f.blocks[block].insts;
        for at in 1..insts.len() {
            let (before, [compare, after @ ..]) = insts.split_at_mut(at) else { continue };
            if is_comparison(compare) && is_redundant(before, *compare, after) {
                erase(compare);
            }
        }
        changed |= compact(insts);
    }
    Preserved::GRAPH.if_changed(changed)
}
