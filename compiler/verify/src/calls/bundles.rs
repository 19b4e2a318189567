//! Operand bundles.

use super::Site;
use crate::body::Body;
use crate::fault::Check;
use litkit_ir::{Attr, Inst, Intrinsic, Type, Value};

/// The tags that a call has once at most, and how a message names each.
const SINGULAR: [(&str, &str); 9] = [
    ("deopt", "deopt"),
    ("gc-transition", "gc-transition"),
    ("funclet", "funclet"),
    ("cfguardtarget", "CFGuardTarget"),
    ("ptrauth", "ptrauth"),
    ("kcfi", "kcfi"),
    ("preallocated", "preallocated"),
    ("gc-live", "gc-live"),
    ("clang.arc.attachedcall", "\"clang.arc.attachedcall\""),
];

impl<'a> Body<'a> {
    /// The operands of each of a call's bundles that has this tag.
    pub(crate) fn bundles_tagged(
        &self,
        call: Inst,
        tag: &'static str,
    ) -> impl Iterator<Item = &'a [Value]> + use<'a> {
        self.f.bundles(call).filter(move |bundle| bundle.0 == tag.as_bytes()).map(|bundle| bundle.1)
    }

    pub(crate) fn bundle(&self, call: Inst, tag: &'static str) -> Option<&'a [Value]> {
        self.bundles_tagged(call, tag).next()
    }

    pub(super) fn bundles(&self, site: &Site) -> Check {
        let mut seen = [false; SINGULAR.len()];
        for (tag, operands) in self.f.bundles(site.inst) {
            if let Some(index) = SINGULAR.iter().position(|row| row.0.as_bytes() == tag) {
                ensure!(
                    !std::mem::replace(&mut seen[index], true),
                    format!("Multiple {} operand bundles", SINGULAR[index].1),
                    site.inst
                );
                self.bundle_operands(site, SINGULAR[index].0, operands)?;
            }
        }
        ensure!(
            site.function.is_none() || self.bundle(site.inst, "ptrauth").is_none(),
            "Direct call cannot have a ptrauth bundle",
            site.inst
        );
        Ok(())
    }

    fn bundle_operands(&self, site: &Site, tag: &str, operands: &[Value]) -> Check {
        let inst = site.inst;
        let is_i32_constant = |value| self.cx.as_int(value).is_some_and(|int| int.bits() == 32);
        match (tag, operands) {
            ("funclet", &[pad]) => ensure!(
                self.is_funclet(pad),
                "Funclet bundle operands should correspond to a FuncletPadInst",
                inst
            ),
            ("ptrauth", &[key, discriminator]) => {
                ensure!(
                    is_i32_constant(key),
                    "Ptrauth bundle key operand must be an i32 constant",
                    inst
                );
                ensure!(
                    self.f.ty(discriminator) == Type::I64,
                    "Ptrauth bundle discriminator operand must be an i64",
                    inst
                );
            }
            ("kcfi", &[id]) => {
                ensure!(is_i32_constant(id), "Kcfi bundle operand must be an i32 constant", inst)
            }
            ("preallocated", &[token]) => ensure!(
                self.call_of(token, Intrinsic::CallPreallocatedSetup).is_some(),
                "\"preallocated\" argument must be a token from llvm.call.preallocated.setup",
                inst
            ),
            ("clang.arc.attachedcall", _) => self.report(self.attached_call(site, operands)),
            ("cfguardtarget", [_]) | ("deopt" | "gc-transition" | "gc-live", _) => {}
            ("ptrauth", _) => {
                return Err(fault!("Expected exactly two ptrauth bundle operands", inst));
            }
            _ => return Err(fault!(format!("Expected exactly one {tag} bundle operand"), inst)),
        }
        Ok(())
    }

    fn attached_call(&self, site: &Site, operands: &[Value]) -> Check {
        let result = site.signature.result;
        ensure!(
            result.is_ptr() || result == Type::VOID && self.call_has(site, Attr::NoReturn),
            "a call with operand bundle \"clang.arc.attachedcall\" must call a function returning \
             a pointer or a non-returning function that has a void return type",
            site.inst
        );
        let function = operands.first().and_then(|only| only.as_global());
        let function = function.filter(|&function| {
            operands.len() == 1 && self.module[function].as_function().is_some()
        });
        let name = self.module.name(require!(
            function,
            "operand bundle \"clang.arc.attachedcall\" requires one function as an argument",
            site.inst
        ));
        let name = name.strip_prefix(b"llvm.objc.").or(name.strip_prefix(b"objc_"));
        let action = name.and_then(|name| name.strip_suffix(b"AutoreleasedReturnValue"));
        ensure!(
            matches!(action, Some(b"retain" | b"claim" | b"unsafeClaim")),
            "invalid function argument",
            site.inst
        );
        Ok(())
    }
}
