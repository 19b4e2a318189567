//! Keeps a processor from running on in a straight line past a return or a computed branch.

use crate::machine::{MachineFunction, numbered};
use crate::symbols::{helper_function, symbol};
use crate::target::{SCRATCH, Traits};
use crate::{MachinePass, MachineUnit};
use litkit_aarch64::{Inst, Op, Part, Reg, RegSet};
use litkit_emit::Place;
use litkit_ir::{Global, Linkage, Module};
use litkit_passes::Preserved;

pub(crate) static PASS: MachinePass =
    MachinePass::new("aarch64-sls-hardening", "AArch64 sls hardening pass", run).required();

fn barrier(traits: &Traits) -> Vec<Inst> {
    const WHOLE_SYSTEM: u32 = 15;
    if traits.has_speculation_barrier {
        vec![Inst::plain(Op::Sb, ())]
    } else {
        vec![Inst::plain(Op::Dsb, (WHOLE_SYSTEM,)), Inst::plain(Op::Isb, ())]
    }
}

fn thunk_name(module: &Module, reg: Reg) -> Global {
    helper_function(
        module,
        &format!("__llvm_slsblr_thunk_{}", reg.name(None)),
        Linkage::LinkOnceOdr,
    )
}

/// No barrier can follow a `blr`, so it becomes a call of a function that jumps.
pub(crate) fn thunks<'f>(
    module: &Module,
    functions: impl Iterator<Item = &'f MachineFunction>,
) -> Vec<MachineFunction> {
    let calls = functions
        .filter(|f| f.traits.hardens_calls)
        .flat_map(MachineFunction::insts)
        .filter(|inst| inst.op == Op::Call);
    let regs: RegSet = calls.filter_map(|call| call.reg(0)).collect();
    let thunk = |reg: Reg| {
        let jump = [Inst::plain(Op::Orr, (SCRATCH, Reg::ZR, reg)), Inst::plain(Op::Br, (SCRATCH,))];
        MachineFunction::of_code(
            thunk_name(module, reg),
            Traits::default(),
            jump.into_iter().chain(barrier(&Traits::default())).collect(),
        )
    };
    regs.iter().map(thunk).collect()
}

fn run(unit: &mut MachineUnit) -> Preserved {
    let (traits, f) = (unit.f.traits, &mut *unit.f);
    if !traits.hardens_returns && !traits.hardens_calls {
        return Preserved::ALL;
    }
    for block in f.order.clone() {
        let mut code = Vec::new();
        for mut inst in std::mem::take(&mut f.blocks[block].insts) {
            if let Some(reg) = inst.reg(0).filter(|_| inst.op == Op::Call && traits.hardens_calls) {
                inst.operands[0] =
                    f.address(Place::Symbol(symbol(thunk_name(unit.module, reg))), 0, Part::Whole);
                f.implicits[numbered(&inst, 1)].reads.insert(reg);
            }
            code.push(inst);
            let is_computed = matches!(inst.op, Op::Return | Op::Br | Op::TableJump)
                || inst.op == Op::TailCall && inst.reg(0).is_some();
            code.extend(
                barrier(&traits)
                    .into_iter()
                    .filter(|_| is_computed && traits.hardens_returns)
                    .map(|barrier| barrier.like(&inst)),
            );
        }
        f.blocks[block].insts = code;
    }
    Preserved::GRAPH
}
