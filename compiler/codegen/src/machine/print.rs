//! A machine function as text, for `-print-after` and the verifier.

use super::{Directive, MachineFunction, constant_value, numbered};
use litkit_aarch64::{Inst, Op, Operand, OperandKind, RegSet};
use litkit_emit::{Label, Place};
use litkit_ir::{EntityRef, Global, Module};

fn names(regs: RegSet) -> String {
    regs.iter().map(|reg| reg.name(None)).collect::<Vec<_>>().join(", ")
}

pub(crate) fn print(module: &Module, f: &MachineFunction, out: &mut Vec<u8>) {
    let name = String::from_utf8_lossy(module.name(f.global));
    put!(out, "# Machine code for function {name}:\n");
    for (number, slot) in f.frame.slots.iter().enumerate().filter(|(_, slot)| slot.size > 0) {
        put!(out, "  %stack.{number}: size={}, align={}\n", slot.size, slot.align);
    }
    for &block in &f.order {
        let data = &f.blocks[block];
        put!(out, "\nbb.{}:\n", block.index());
        let successors: Vec<_> = data
            .successors
            .iter()
            .map(|(to, share)| format!("%bb.{}({:.2}%)", to.index(), share * 100.0))
            .collect();
        for (title, list) in
            [("successors", successors.join(", ")), ("liveins", names(data.live_in))]
        {
            if !list.is_empty() {
                put!(out, "  {title}: {list}\n");
            }
        }
        for inst in &data.insts {
            put!(out, "  ");
            f.print_inst(module, inst, out);
            put!(out, "\n");
        }
    }
    put!(out, "\n# End machine code for function {name}.\n\n");
}

impl MachineFunction {
    fn print_operand(&self, module: &Module, operand: Operand, out: &mut Vec<u8>) {
        match operand.kind() {
            OperandKind::Label(block) => put!(out, "%bb.{block}"),
            OperandKind::Slot(slot) => put!(out, "%stack.{slot}"),
            OperandKind::Address(number, part) => {
                let address = self.addresses[number as usize];
                put!(out, "{}", part.prefix());
                match address.place {
                    Place::Symbol(symbol) => {
                        out.extend([b"@", module.name(Global::new(symbol.0 as usize))].concat())
                    }
                    Place::Label(Label::Data(number)) => put!(out, "%data.{number}"),
                    other => put!(out, "{other:?}"),
                }
                if address.offset != 0 {
                    put!(out, "{:+}", address.offset);
                }
            }
            OperandKind::Number(_) | OperandKind::Reg(_) => {}
        }
    }

    pub(crate) fn print_inst(&self, module: &Module, inst: &Inst, out: &mut Vec<u8>) {
        let operand = |operand, out: &mut Vec<u8>| self.print_operand(module, operand, out);
        match inst.op {
            Op::Constant => {
                Inst { op: Op::Undefined, ..*inst }.print(&operand, out);
                let register =
                    out.split_off(out.iter().rposition(|&byte| byte == b'\t').unwrap_or(0));
                out.truncate(out.len() - "UNDEFINED".len());
                put!(
                    out,
                    "CONSTANT{}, #{}",
                    String::from_utf8_lossy(&register),
                    constant_value(inst) as i64
                );
            }
            Op::Directive => match self.directives[numbered(inst, 0)] {
                Directive::Cfi(cfi) => put!(out, "CFI\t{cfi:?}"),
                Directive::DescriptorCall(_) => put!(out, "DESCRIPTOR_CALL"),
            },
            Op::Bundle => {
                put!(out, "BUNDLE {{");
                for inner in &self.bundles[numbered(inst, 0)] {
                    put!(out, "\n    ");
                    self.print_inst(module, inner, out);
                }
                put!(out, "\n  }}");
            }
            _ => inst.print(&operand, out),
        }
        for &target in inst.operands[inst.op.operand_count()..]
            .iter()
            .filter(|operand| operand.as_label().is_some())
        {
            put!(out, ", ");
            operand(target, out);
        }
        let implicit = self.implicit(inst).copied().unwrap_or_default();
        for (title, regs) in [("reads", implicit.reads), ("gives", implicit.results)] {
            if !regs.is_empty() {
                put!(out, "; {title} {}", names(regs));
            }
        }
    }
}
