//! `call`, `invoke` and `callbr`: the arguments against the type and the attributes.

mod arguments;
mod bundles;
mod inline_asm;
mod must_tail;

use crate::attributes::Holder;
use crate::body::Body;
use crate::fault::Check;
use litkit_ir::{
    Align, Attr, AttrList, AttrSet, Attribute, Bundles, Call, CallingConv, ConstantKind,
    FunctionType, Global, InlineAsm, Inst, Intrinsic, Opcode, Type, Value,
};
use rustc_hash::FxHashMap;

/// A call, taken apart.
pub(crate) struct Site<'a> {
    pub(crate) inst: Inst,
    pub(crate) call: Call,
    pub(crate) signature: FunctionType<'static>,
    pub(crate) args: &'a [Value],
    /// The function that it calls by name, if the types agree.
    pub(crate) function: Option<Global>,
}

/// Most rules depend only on a call's [`Call`] and constant callee, so they run once for each pair.
pub(crate) type SoundCalls = FxHashMap<(Call, Option<Value>), Traits>;

/// Which of the rules that depend on more apply to a call.
#[derive(Clone, Copy)]
pub(crate) struct Traits {
    restricts_arguments: bool,
    is_intrinsic: bool,
    is_asm: bool,
    is_convergent: bool,
    needs_location: bool,
}

impl<'a> Body<'a> {
    #[inline]
    pub(crate) fn site(&self, inst: Inst) -> Option<Site<'a>> {
        let (f, call) = (self.f, self.f.op(inst).call()?);
        let is_called = |&global: &Global| {
            self.module[global].value_type == call.ty && self.module[global].as_function().is_some()
        };
        let function = f.operands(inst).last()?.as_global().filter(is_called);
        Some(Site {
            inst,
            call,
            signature: self.cx.signature(call.ty),
            args: f.call_args(inst),
            function,
        })
    }

    /// The call's attributes, and the callee's.
    fn attribute_lists(&self, site: &Site) -> [AttrList; 2] {
        [
            site.call.attrs,
            site.function.map(|callee| self.module[callee].attrs()).unwrap_or_default(),
        ]
    }

    pub(crate) fn param_attribute(
        &self,
        site: &Site,
        index: usize,
        kind: Attr,
    ) -> Option<Attribute> {
        self.attribute_lists(site)
            .iter()
            .find_map(|list| list.param(self.cx, index).get(self.cx, kind))
    }

    pub(crate) fn param_has(&self, site: &Site, index: usize, kind: Attr) -> bool {
        self.param_attribute(site, index, kind).is_some()
    }

    pub(crate) fn call_has(&self, site: &Site, kind: Attr) -> bool {
        self.attribute_lists(site).iter().any(|list| list.function(self.cx).has(self.cx, kind))
    }

    pub(crate) fn intrinsic_of(&self, site: &Site) -> Option<Intrinsic> {
        self.module[site.function?].intrinsic()
    }

    /// The call that a value is the result of, if it calls this intrinsic.
    pub(crate) fn call_of(
        &self,
        value: impl Into<Value>,
        intrinsic: Intrinsic,
    ) -> Option<Site<'a>> {
        self.site(value.into().as_inst()?).filter(|site| self.intrinsic_of(site) == Some(intrinsic))
    }

    fn inline_asm_of(&self, inst: Inst) -> Option<InlineAsm> {
        match self.cx.constant(self.f.callee(inst).as_constant()?) {
            ConstantKind::InlineAsm(asm) => Some(asm),
            _ => None,
        }
    }

    pub(crate) fn call(&self, inst: Inst) -> Check {
        let site = &require!(self.site(inst), "Call has no function type!", self.f.block_of(inst));
        self.arguments_match_type(site)?;
        let callee = self.f.callee(inst);
        let key = (site.call, callee.as_constant().map(Value::from));
        let (known, faults) = (self.known.calls.borrow().get(&key).copied(), self.fault_count());
        let traits = known.map_or_else(|| self.callee_and_attributes(site, callee), Ok)?;
        if traits.restricts_arguments {
            self.restricted_arguments(site)?;
        }
        if site.signature.variadic {
            self.further_arguments(site)?;
        }
        if known.is_none() && !traits.is_intrinsic {
            self.reserved_types(site)?;
        }
        if traits.is_intrinsic
            && (known.is_some() || self.holds(|| self.intrinsic_declaration(site)))
        {
            self.report(self.intrinsic_call(site));
        }
        if known.is_none() && self.fault_count() == faults {
            self.known.calls.borrow_mut().insert(key, traits);
        }
        let has_bundles = site.call.bundles != Bundles::default();
        if has_bundles {
            self.bundles(site)?;
        }
        ensure_debug!(
            !traits.needs_location || self.subprogram.is_none() || self.f.location(inst).is_some(),
            "inlinable function call in a function with debug info must have a !dbg location",
            inst
        );
        if let Some(asm) = traits.is_asm.then(|| self.inline_asm_of(inst)).flatten() {
            self.report(self.inline_asm(site, &asm));
        }
        if traits.is_convergent || has_bundles {
            self.report(self.convergent_call(site, traits.is_convergent));
        }
        self.common(inst)
    }

    pub(crate) fn invoke(&self, inst: Inst) -> Check {
        let f = self.f;
        self.report(self.call(inst));
        let pad = f.unwind_target(inst).and_then(|block| f.first_non_phi(block));
        ensure!(
            pad.is_some_and(|pad| f.opcode(pad).is_eh_pad()),
            "The unwind destination does not have an exception handling instruction!",
            inst
        );
        Ok(())
    }

    fn arguments_match_type(&self, site: &Site) -> Check {
        let (f, inst, FunctionType { result, params, variadic }) =
            (self.f, site.inst, site.signature);
        ensure!(f.ty(f.callee(inst)).is_ptr(), "Called function must be a pointer!", inst);
        ensure!(
            variadic || site.args.len() == params.len(),
            "Incorrect number of arguments passed to called function!",
            inst
        );
        ensure!(
            site.args.len() >= params.len(),
            "Called function requires more parameters than were provided!",
            inst
        );
        for (&arg, &ty) in site.args.iter().zip(params) {
            ensure!(
                f.ty(arg) == ty,
                "Call parameter type does not match function signature!",
                arg,
                ty,
                inst
            );
        }
        ensure!(
            f.op(inst).ty == result,
            "Call result type does not match function signature!",
            inst
        );
        ensure!(
            site.call.attrs.params(self.cx).len() <= site.args.len(),
            "Attribute after last parameter!",
            inst
        );
        Ok(())
    }

    fn callee_and_attributes(&self, site: &Site, callee: Value) -> Check<Traits> {
        use Attr::{Convergent, ImmArg, InAlloca, Preallocated, Speculatable, SwiftError};
        let (cx, inst, attrs) = (self.cx, site.inst, site.call.attrs);
        let named = callee.as_constant().and_then(|callee| self.as_function(callee));
        let intrinsic = named.filter(|&function| self.is_reserved(function));
        ensure!(
            intrinsic.is_none_or(|it| self.module[it].value_type == site.call.ty),
            "Intrinsic called with incompatible signature",
            inst
        );
        ensure!(
            !NOT_CALLABLE.contains(&site.call.convention),
            "calling convention does not permit calls",
            inst
        );
        if intrinsic.is_none() {
            self.report(self.passable(inst, site.signature.result, "return type"));
            site.signature
                .params
                .iter()
                .for_each(|&ty| self.report(self.passable(inst, ty, "argument passed")));
        }
        let is_speculatable = |attrs: AttrList| attrs.function(cx).has(cx, Speculatable);
        let is_promised = named.is_some_and(|named| is_speculatable(self.module[named].attrs()));
        ensure!(
            !is_speculatable(attrs) || is_promised,
            "speculatable attribute may not apply to call sites",
            inst
        );
        ensure!(
            !attrs.function(cx).has(cx, Preallocated)
                || self.intrinsic_of(site) == Some(Intrinsic::CallPreallocatedArg),
            "preallocated as a call site attribute can only be on llvm.call.preallocated.arg"
        );
        let (is_intrinsic, is_asm) = (intrinsic.is_some(), self.inline_asm_of(inst).is_some());
        self.report(self.attribute_list(
            attrs,
            site.signature,
            Holder { value: inst.into(), is_intrinsic, is_asm },
        ));
        let restricts = |set: &AttrSet| {
            [InAlloca, SwiftError, ImmArg, Preallocated].iter().any(|&kind| set.has(cx, kind))
        };
        Ok(Traits {
            restricts_arguments: self
                .attribute_lists(site)
                .iter()
                .any(|list| list.params(cx).iter().any(restricts)),
            is_intrinsic,
            is_asm,
            is_convergent: self.call_has(site, Convergent),
            needs_location: site
                .function
                .is_some_and(|callee| self.may_be_inlined_with_debug_info(callee)),
        })
    }

    fn passable(&self, inst: Inst, ty: Type, role: &str) -> Check {
        let fits = ty.composite_index().is_none()
            || !self.cx.is_sized(ty)
            || self.module.layout.abi_align(ty) <= Align::MAX;
        ensure!(fits, format!("Incorrect alignment of {role} to called function!"), inst);
        Ok(())
    }

    fn may_be_inlined_with_debug_info(&self, callee: Global) -> bool {
        let data = &self.module[callee];
        let interposes = || {
            self.module
                .flag("SemanticInterposition")
                .and_then(|flag| self.as_int(flag))
                .is_some_and(|flag| !flag.is_zero())
        };
        self.subprogram_of_function(callee).is_some()
            && !data.is_declaration()
            && !data.linkage.is_interposable()
            && (data.is_dso_local() || !interposes())
    }

    /// The types that only intrinsics take or give.
    fn reserved_types(&self, site: &Site) -> Check {
        for &ty in site.signature.params {
            ensure!(
                ty != Type::METADATA,
                "Function has metadata parameter but isn't an intrinsic",
                site.inst
            );
            ensure!(
                !self.is_token_like(ty),
                "Function has token parameter but isn't an intrinsic",
                site.inst
            );
        }
        if site.function.is_none() {
            ensure!(
                !self.is_token_like(site.signature.result),
                "Return type cannot be token for indirect call!"
            );
            ensure!(
                site.signature.result != Type::X86_AMX,
                "Return type cannot be x86_amx for indirect call!"
            );
        }
        Ok(())
    }

    pub(crate) fn is_followed_by(&self, inst: Inst, opcode: Opcode) -> Option<Inst> {
        self.f.next_inst(inst).filter(|&next| self.f.opcode(next) == opcode)
    }
}

/// Hardware, or a special intrinsic, enters the functions of these conventions.
const NOT_CALLABLE: &[CallingConv] = {
    use CallingConv as Cc;
    &[
        Cc::AMDGPU_CS,
        Cc::AMDGPU_ES,
        Cc::AMDGPU_GS,
        Cc::AMDGPU_HS,
        Cc::AMDGPU_LS,
        Cc::AMDGPU_PS,
        Cc::AMDGPU_VS,
        Cc::AMDGPU_KERNEL,
        Cc::SPIR_KERNEL,
        Cc::AMDGPU_CS_CHAIN,
        Cc::AMDGPU_CS_CHAIN_PRESERVE,
        Cc::AMDGPU_GFX_WHOLE_WAVE,
    ]
};
