//! The attributes that say where an argument must come from, and the arguments for `...`.

use super::Site;
use crate::body::Body;
use crate::fault::Check;
use litkit_ir::{
    Alloca, Attr, Attribute, ConstantKind, EntityRef, Flags, Inst, Intrinsic, TailKind, Value,
};

impl Body<'_> {
    pub(super) fn restricted_arguments(&self, site: &Site) -> Check {
        let inst = site.inst;
        if let Some(&last) = site.args.last()
            && self.param_has(site, site.args.len() - 1, Attr::InAlloca)
            && let Some((origin, alloca)) = self.allocation_of(last)
        {
            ensure!(
                alloca.inalloca,
                "inalloca argument for call has mismatched alloca",
                origin,
                inst
            );
        }
        for (index, &arg) in site.args[..site.signature.params.len()].iter().enumerate() {
            if self.param_has(site, index, Attr::SwiftError) {
                self.swift_error_origin(inst, arg)?;
            }
            if self.param_has(site, index, Attr::ImmArg) {
                self.immediate(site, index, arg)?;
            }
            ensure!(
                !self.param_has(site, index, Attr::Preallocated)
                    || self.bundle(inst, "preallocated").is_some()
                        != (site.call.tail == Some(TailKind::MustTail)),
                "preallocated operand either requires a preallocated bundle or the call to be \
                 musttail (but not both)",
                arg,
                inst
            );
        }
        Ok(())
    }

    fn allocation_of(&self, pointer: Value) -> Option<(Inst, Alloca)> {
        let origin = self
            .underlying(pointer, |gep| self.f.op(gep).flags.contains(Flags::INBOUNDS))
            .as_inst()?;
        Some((origin, self.f.op(origin).alloca()?))
    }

    fn swift_error_origin(&self, inst: Inst, arg: Value) -> Check {
        if let Some((origin, alloca)) = self.allocation_of(arg) {
            ensure!(
                alloca.swifterror,
                "swifterror argument for call has mismatched alloca",
                origin,
                inst
            );
            return Ok(());
        }
        let index = require!(
            arg.as_arg(),
            "swifterror argument should come from an alloca or parameter",
            arg,
            inst
        )
        .index();
        let own = self.module[self.f.global()].attrs().param(self.cx, index);
        ensure!(
            own.has(self.cx, Attr::SwiftError),
            "swifterror argument for call has mismatched parameter",
            arg,
            inst
        );
        Ok(())
    }

    fn immediate(&self, site: &Site, index: usize, arg: Value) -> Check {
        use ConstantKind::*;
        let (cx, inst) = (self.cx, site.inst);
        ensure!(
            self.attribute_lists(site)[1].param(cx, index).has(cx, Attr::ImmArg),
            "immarg may not apply only to call sites",
            arg,
            inst
        );
        let kind = arg.as_constant().map(|constant| cx.constant(constant));
        ensure!(
            matches!(kind, Some(Int(_) | WideInt(_) | Float(_))),
            "immarg operand has non-immediate parameter",
            arg,
            inst
        );
        if let Some(Attribute::Range(low, high)) = self.param_attribute(site, index, Attr::Range)
            && let [Some(value), Some(low), Some(high)] =
                [arg, low.into(), high.into()].map(|int| cx.as_int(int))
            && value.bits() == low.bits()
        {
            let [shown, from, to] = [&value, &low, &high].map(|int| int.to_signed());
            ensure!(
                value.sub(&low).cmp_unsigned(&high.sub(&low)).is_lt(),
                format!("immarg value {shown} out of range [{from}, {to})"),
                inst
            );
        }
        Ok(())
    }

    pub(super) fn further_arguments(&self, site: &Site) -> Check {
        let (cx, inst, sets) = (self.cx, site.inst, site.call.attrs.params(self.cx));
        for (index, (&set, &arg)) in
            sets.iter().zip(site.args).enumerate().skip(site.signature.params.len())
        {
            self.report(self.value_attributes(set, self.f.ty(arg), inst.into()));
            for kind in [Attr::Nest, Attr::Returned] {
                let is_second =
                    set.has(cx, kind) && sets[..index].iter().any(|other| other.has(cx, kind));
                ensure!(
                    !is_second,
                    format!("More than one parameter has attribute {}!", kind.name()),
                    inst
                );
            }
            if set.has(cx, Attr::Returned) {
                self.may_be_returned(self.f.ty(arg), site.signature.result, inst.into())?;
            }
            let is_wrapped = self.intrinsic_of(site) == Some(Intrinsic::GcStatepoint);
            ensure!(
                !set.has(cx, Attr::StructRet) || is_wrapped,
                "Attribute 'sret' cannot be used for vararg call arguments!",
                inst
            );
            ensure!(
                !set.has(cx, Attr::InAlloca) || index + 1 == site.args.len(),
                "inalloca isn't on the last argument!",
                inst
            );
        }
        Ok(())
    }
}
