//! The intrinsics of particular targets. They go by name, since the table does not have them all.

use crate::body::Body;
use crate::calls::Site;
use crate::fault::Check;
use litkit_ir::{Attr, CallingConv as Cc, EntityRef, Global, Inst, Opcode};

impl Body<'_> {
    pub(super) fn needs_element_type(&self, site: &Site, index: usize) -> Check {
        let message = || {
            format!(
                "Intrinsic requires elementtype attribute on {} argument.",
                ["first", "second"][index]
            )
        };
        ensure!(self.param_has(site, index, Attr::ElementType), message(), site.inst);
        Ok(())
    }

    pub(super) fn target_intrinsic(&self, site: &Site, function: Global) -> Check {
        let name = str::from_utf8(self.module.name(function)).unwrap_or_default();
        let number =
            |index: usize| site.args.get(index).and_then(|&arg| self.cx.as_u64(arg)).unwrap_or(0);
        let below = |index, limit, what: &str| {
            let range = if limit == 2 { "0 or 1" } else { "0-3" };
            ensure!(
                number(index) < limit,
                format!("{what} argument to {name} must be {range}"),
                site.inst
            );
            Ok(())
        };
        match name.split('.').skip(1).collect::<smallvec::SmallVec<[_; 8]>>()[..] {
            ["aarch64", "ldxr" | "ldaxr", ..] | ["arm", "ldrex" | "ldaex", ..] => {
                self.needs_element_type(site, 0)
            }
            ["aarch64", "stxr" | "stlxr", ..] | ["arm", "strex" | "stlex", ..] => {
                self.needs_element_type(site, 1)
            }
            ["aarch64", "prefetch"] => below(1, 2, "write")
                .and(below(2, 4, "target"))
                .and(below(3, 2, "stream"))
                .and(below(4, 2, "isdata")),
            ["aarch64", "range", "prefetch"] => below(1, 2, "write").and(below(2, 2, "stream")),
            ["nvvm", "setmaxnreg", ..] => {
                ensure!(
                    number(0).is_multiple_of(8),
                    "reg_count argument to nvvm.setmaxnreg must be in multiples of 8"
                );
                Ok(())
            }
            ["amdgcn", "cs", "chain", ..] => self.shader_chain(site),
            ["amdgcn", "set", "inactive", "chain", "arg", ..] => self.inactive_lanes(site),
            ["amdgcn", "s", "prefetch", "data", ..] => {
                let space = site.signature.params.first().and_then(|ty| ty.address_space());
                ensure!(
                    matches!(space, Some(0 | 1 | 4 | 10..)),
                    "llvm.amdgcn.s.prefetch.data only supports global or constant memory"
                );
                Ok(())
            }
            _ => Ok(()),
        }
    }

    fn own_convention(&self) -> Cc {
        self.module[self.f.global()].as_function().map_or(Cc::C, |header| header.convention)
    }

    pub(crate) fn ends_shader(&self, inst: Inst) -> bool {
        self.f.opcode(inst) == Opcode::Unreachable
            || self
                .f
                .direct_callee(inst)
                .is_some_and(|callee| self.module.name(callee) == b"llvm.amdgcn.unreachable")
    }

    fn shader_chain(&self, site: &Site) -> Check {
        let callers = [
            Cc::AMDGPU_CS,
            Cc::AMDGPU_CS_CHAIN,
            Cc::AMDGPU_CS_CHAIN_PRESERVE,
            Cc::AMDGPU_ES,
            Cc::AMDGPU_GS,
            Cc::AMDGPU_HS,
            Cc::AMDGPU_LS,
            Cc::AMDGPU_VS,
        ];
        if !callers.contains(&self.own_convention()) {
            self.report(Err(fault!(
                "Intrinsic cannot be called from functions with this calling convention",
                site.inst
            )));
        }
        ensure!(
            self.param_has(site, 2, Attr::InReg),
            "SGPR arguments must have the `inreg` attribute",
            site.inst
        );
        ensure!(
            !self.param_has(site, 3, Attr::InReg),
            "VGPR arguments must not have the `inreg` attribute",
            site.inst
        );
        ensure!(
            self.f.next_inst(site.inst).is_some_and(|next| self.ends_shader(next)),
            "llvm.amdgcn.cs.chain must be followed by unreachable",
            site.inst
        );
        Ok(())
    }

    fn inactive_lanes(&self, site: &Site) -> Check {
        if !matches!(self.own_convention(), Cc::AMDGPU_CS_CHAIN | Cc::AMDGPU_CS_CHAIN_PRESERVE) {
            let message = "Intrinsic can only be used from functions with the amdgpu_cs_chain or \
                           amdgpu_cs_chain_preserve calling conventions";
            self.report(Err(fault!(message, site.inst)));
        }
        let says = |rule: &str| format!("Value for inactive lanes must {rule}");
        ensure!(
            !self.param_has(site, 1, Attr::InReg),
            says("not have the `inreg` attribute"),
            site.inst
        );
        let arg = require!(
            site.args.get(1).and_then(|arg| arg.as_arg()),
            says("be a function argument"),
            site.inst
        );
        let own = self.module[self.f.global()].attrs().param(self.cx, arg.index());
        ensure!(!own.has(self.cx, Attr::InReg), says("be a VGPR function argument"), site.inst);
        Ok(())
    }
}
