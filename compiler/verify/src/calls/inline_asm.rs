//! Calls of inline assembly, and `callbr`.

use super::Site;
use crate::body::Body;
use crate::fault::Check;
use litkit_ir::{AsmFlags, Attr, Bundles, Constraint, ConstraintRole, InlineAsm, Inst, Opcode};

impl Body<'_> {
    pub(crate) fn call_branch(&self, inst: Inst) -> Check {
        let f = self.f;
        let site = &require!(self.site(inst), "Call has no function type!", f.block_of(inst));
        if let Some(asm) = self.inline_asm_of(inst) {
            ensure!(!asm.flags.contains(AsmFlags::UNWIND), "Unwinding from Callbr is not allowed");
            self.report(self.inline_asm(site, &asm));
            return Ok(());
        }
        let callee = require!(site.function, "Callbr: indirect function / invalid signature");
        ensure!(
            site.call.bundles == Bundles::default(),
            "Callbr for intrinsics currently doesn't support operand bundles"
        );
        ensure!(
            self.module.name(callee) == b"llvm.amdgcn.kill",
            "Callbr currently only supports asm-goto and selected intrinsics"
        );
        ensure!(f.targets(inst).count() == 2, "Callbr amdgcn_kill only supports one indirect dest");
        let killed = f.targets(inst).next_back().and_then(|block| f.first_inst(block));
        ensure!(
            killed.is_some_and(|killed| self.ends_shader(killed)),
            "Callbr amdgcn_kill indirect dest needs to be unreachable"
        );
        Ok(())
    }

    pub(super) fn inline_asm(&self, site: &Site, asm: &InlineAsm) -> Check {
        let (f, inst) = (self.f, site.inst);
        let constraints = Constraint::parse_all(self.cx.text(asm.constraints)).unwrap_or_default();
        for (index, (constraint, &arg)) in
            constraints.iter().filter(|each| each.has_argument()).zip(site.args).enumerate()
        {
            let has_type = self.param_has(site, index, Attr::ElementType);
            if constraint.indirect {
                ensure!(
                    f.ty(arg).is_ptr(),
                    "Operand for indirect constraint must have pointer type",
                    inst
                );
                ensure!(
                    has_type,
                    "Operand for indirect constraint must have elementtype attribute",
                    inst
                );
            } else {
                ensure!(
                    !has_type,
                    "Elementtype attribute can only be applied for indirect constraints",
                    inst
                );
            }
        }
        let labels = constraints.iter().filter(|each| each.role == ConstraintRole::Label).count();
        match f.opcode(inst) {
            Opcode::CallBr => ensure!(
                labels + 1 == f.targets(inst).count(),
                "Number of label constraints does not match number of callbr dests",
                inst
            ),
            _ => ensure!(labels == 0, "Label constraints can only be used with callbr", inst),
        }
        Ok(())
    }
}
