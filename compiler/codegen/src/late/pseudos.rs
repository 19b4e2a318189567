//! Replaces copies, constants and addresses by real instructions.

use crate::machine::constant_value;
use crate::target::SCRATCH;
use crate::{MachinePass, MachineUnit};
use litkit_aarch64::{Effects, Inst, Op, Part, Reg, Size, immediate, system_register};
use litkit_passes::Preserved;

pub(crate) static PASS: MachinePass =
    MachinePass::new("aarch64-expand-pseudo", "AArch64 pseudo instruction expansion pass", run)
        .required();

fn expand(inst: &Inst, is_apple: bool, code: &mut Vec<Inst>) {
    let ([to, from, ..], mut put) = (inst.operands, |added: Inst| code.push(added.like(inst)));
    let page = |to| Inst::plain(Op::Adrp, (to, from));
    match inst.op {
        Op::Nothing | Op::Undefined => {}
        Op::Copy if to == from => {}
        Op::Copy if !to.as_reg().is_some_and(Reg::is_vector) => {
            put(Inst::plain(Op::Orr, (to, Reg::ZR, from)))
        }
        Op::Copy if inst.size == Size::Q => put(Inst::new(Op::VOrr, Size::B16, (to, from, from))),
        Op::Copy => put(Inst::new(Op::Fmov, Size::D, (to, from))),
        Op::Constant => to
            .as_reg()
            .into_iter()
            .flat_map(|to| immediate::load(to, constant_value(inst)))
            .for_each(put),
        Op::Address => [page(to), Inst::plain(Op::AddImm, (to, to, from.with_part(Part::Low)))]
            .into_iter()
            .for_each(put),
        Op::GotAddress => {
            let low = if matches!(from.as_address(), Some((_, Part::GotPage))) {
                Part::GotLow
            } else {
                Part::ThreadGotLow
            };
            [page(to), Inst::plain(Op::Ldr, (to, to, from.with_part(low)))]
                .into_iter()
                .for_each(put);
        }
        Op::LoadConstant => [
            page(SCRATCH.into()),
            Inst::new(Op::LdrFp, inst.size, (to, SCRATCH, from.with_part(Part::Low))),
        ]
        .into_iter()
        .for_each(put),
        Op::ThreadPointer => put(Inst::plain(
            Op::Mrs,
            (to, system_register(if is_apple { "TPIDRRO_EL0" } else { "TPIDR_EL0" }).unwrap_or(0)),
        )),
        _ => put(*inst),
    }
}

fn run(unit: &mut MachineUnit) -> Preserved {
    let (f, mut code) = (&mut *unit.f, Vec::new());
    for &block in &f.order {
        let insts = &mut f.blocks[block].insts;
        for inst in insts.drain(..) {
            if inst.has(Effects::PSEUDO) {
                expand(&inst, unit.target.is_apple, &mut code)
            } else {
                code.push(inst)
            }
        }
        insts.reserve_exact(code.len() + 1);
        insts.append(&mut code);
    }
    Preserved::GRAPH
}
