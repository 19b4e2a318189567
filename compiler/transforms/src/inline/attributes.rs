//! What attributes say about inlining, and what becomes of them.

use super::body::Inlining;
use super::threshold::Tuning;
use litkit_analysis::effects::{always_continues, call_has, result_has};
use litkit_ir::{
    Attr, AttrSet, Attribute, Context, EntityRef, Function, Global, Inst, Intrinsic, Module, Opcode,
};

pub(super) fn function_attrs(module: &Module, function: Global) -> AttrSet {
    module[function].attrs().function(module.cx)
}

/// Whether attributes settle it: `Ok` if the call must be inlined, or why it must not be.
pub(super) fn verdict(
    module: &Module,
    tuning: &Tuning,
    f: &Function,
    call: Inst,
    callee: &Function,
) -> Option<Result<(), &'static str>> {
    let (cx, attrs) = (f.cx, f.op(call).call()?.attrs);
    let [own, other] = [f, callee].map(|body| function_attrs(module, body.global()));
    let is_foreign_copy = |(index, &arg): (usize, &_)| {
        attrs.param(cx, index).has(cx, Attr::ByVal)
            && f.ty(arg).address_space() != Some(module.layout.alloca_address_space)
    };
    let is_forbidden = attrs.function(cx).has(cx, Attr::NoInline);
    let allows_null = |set: AttrSet| set.has(cx, Attr::NullPointerIsValid);
    Some(Err(match () {
        () if other.has(cx, Attr::PresplitCoroutine) => "unsplited coroutine call",
        () if f.call_args(call).iter().enumerate().any(is_foreign_copy) => {
            "byval arguments without alloca address space"
        }
        () if !is_forbidden && call_has(module, f, call, Attr::AlwaysInline) => {
            return Some(viability(module, callee));
        }
        () if !are_compatible(module, own, other) => "conflicting attributes",
        () if !tuning.allows_fewer_builtins && !forbids_builtins_too(cx, other, own) => {
            "conflicting attributes"
        }
        () if own.has(cx, Attr::OptNone) => "optnone attribute",
        () if allows_null(other) && !allows_null(own) => "nullptr definitions incompatible",
        () if is_interposable(module, callee.global()) => "interposable",
        () if other.has(cx, Attr::NoInline) => "noinline function attribute",
        () if is_forbidden => "noinline call site attribute",
        () => return None,
    }))
}

pub(crate) fn is_interposable(module: &Module, global: Global) -> bool {
    let allows =
        |flag: litkit_ir::Metadata| flag.as_constant().is_some_and(|c| !module.cx.is_zero(c));
    module[global].linkage.is_interposable()
        || !module[global].is_dso_local()
            && module.flag("SemanticInterposition").is_some_and(allows)
}

/// Why a body cannot be inlined at any cost.
pub(super) fn viability(module: &Module, body: &Function) -> Result<(), &'static str> {
    if body.blocks().any(|block| body.is_address_taken(block)) {
        return Err("blockaddress used outside of callbr");
    }
    body.all_insts().try_for_each(|inst| match obstacle(module, body, inst) {
        None if body.direct_callee(inst) == Some(body.global()) => Err("recursive call"),
        found => found.map_or(Ok(()), Err),
    })
}

/// Why an instruction cannot stand in another function.
pub(super) fn obstacle(module: &Module, body: &Function, inst: Inst) -> Option<&'static str> {
    if !body.opcode(inst).is_call() {
        return (body.opcode(inst) == Opcode::IndirectBr).then_some("contains indirect branches");
    }
    match module.called_intrinsic(body, inst) {
        Some(Intrinsic::IcallBranchFunnel) => {
            Some("disallowed inlining of @llvm.icall.branch.funnel")
        }
        Some(Intrinsic::Localescape) => Some("disallowed inlining of @llvm.localescape"),
        Some(Intrinsic::VaStart) => Some("contains VarArgs initialized with va_start"),
        _ => (call_has(module, body, inst, Attr::ReturnsTwice)
            && !function_attrs(module, body.global()).has(body.cx, Attr::ReturnsTwice))
        .then_some("exposes returns-twice attribute"),
    }
}

fn are_compatible(module: &Module, caller: AttrSet, callee: AttrSet) -> bool {
    use Attr::*;
    const SAME: &[Attr] = &[
        SanitizeAddress,
        SanitizeThread,
        SanitizeType,
        SanitizeMemory,
        SanitizeHwAddress,
        SanitizeMemTag,
        SanitizeNumericalStability,
        SanitizeRealtime,
        SanitizeRealtimeBlocking,
        SafeStack,
        ShadowCallStack,
        NoProfile,
    ];
    const SAME_TEXT: &[&str] = &[
        "use-sample-profile",
        "sign-return-address",
        "sign-return-address-key",
        "branch-protection-pauth-lr",
        "ptrauth-returns",
        "ptrauth-auth-traps",
        "ptrauth-indirect-gotos",
        "target-cpu",
        "aarch64_pstate_sm_enabled",
        "aarch64_pstate_sm_body",
        "aarch64_new_za",
        "aarch64_new_zt0",
    ];
    let cx = module.cx;
    let same = |key: &str| caller.string(cx, key) == callee.string(cx, key);
    let words =
        |set: AttrSet, key| set.string(cx, key).unwrap_or_default().split(|&byte| byte == b',');
    let has_features = || {
        (module.triple.is_aarch64() || module.triple.is_x86_64())
            && words(callee, "target-features")
                .filter(|feature| feature.starts_with(b"+"))
                .all(|needed| words(caller, "target-features").any(|had| had == needed))
    };
    let rounds_alike = |key| {
        let mode = |set: AttrSet| {
            let mut parts =
                words(set, if set.string(cx, key).is_some() { key } else { "denormal-fp-math" });
            let output = parts.next().filter(|part| !part.is_empty()).unwrap_or(b"ieee");
            [output, parts.next().unwrap_or(output)]
        };
        mode(caller)
            .into_iter()
            .zip(mode(callee))
            .all(|(own, other)| own == other || other == b"dynamic")
    };
    let texts = |set: AttrSet| set.items(cx).iter().filter(|item| item.kind().is_none());
    SAME.iter().all(|&attr| caller.has(cx, attr) == callee.has(cx, attr))
        && (caller.has(cx, StrictFp) || !callee.has(cx, StrictFp))
        && (texts(caller).eq(texts(callee))
            || SAME_TEXT.iter().all(|key| same(key))
                && (same("target-features") || has_features())
                && ["denormal-fp-math", "denormal-fp-math-f32"].into_iter().all(rounds_alike)
                && forbids_builtins_too(cx, caller, callee))
}

/// Whether one function forbids all the builtins that another does.
fn forbids_builtins_too(cx: &Context, one: AttrSet, other: AttrSet) -> bool {
    other.items(cx).iter().all(|attribute| match *attribute {
        Attribute::String(key, _) if cx.text(key).starts_with(b"no-builtin") => {
            one.string(cx, "no-builtins").is_some() || one.items(cx).contains(attribute)
        }
        _ => true,
    })
}

/// Makes a caller's attributes true of the code that it has gained.
pub(super) fn merge(module: &Module, caller: Global, callee: Global) {
    use Attr::*;
    let cx = module.cx;
    let (mut own, other) = (function_attrs(module, caller), function_attrs(module, callee));
    if own == other {
        return;
    }
    let with_text = |set: AttrSet, key: &str, value: Option<&[u8]>| {
        let key = cx.symbol(key);
        let set =
            set.filter(cx, |old| !matches!(old, Attribute::String(other, _) if *other == key));
        set.with(cx, value.map(|value| Attribute::String(key, cx.symbol(value))))
    };
    let holds = |set: AttrSet, key| set.string(cx, key) == Some(b"true");
    for key in [
        "less-precise-fpmad",
        "no-infs-fp-math",
        "no-nans-fp-math",
        "no-signed-zeros-fp-math",
        "unsafe-fp-math",
    ] {
        if holds(own, key) && !holds(other, key) {
            own = with_text(own, key, Some(b"false"));
        }
    }
    for key in
        ["no-jump-tables", "profile-sample-accurate"].into_iter().filter(|key| holds(other, key))
    {
        own = with_text(own, key, Some(b"true"));
    }
    if own.has(cx, MustProgress) && !other.has(cx, MustProgress) {
        own = own.without(cx, MustProgress);
    }
    for attr in [NoImplicitFloat, SpeculativeLoadHardening, NullPointerIsValid] {
        if other.has(cx, attr) {
            own = own.with(cx, [Attribute::Flag(attr)]);
        }
    }
    let protection = |set: AttrSet| {
        [Ssp, SspStrong, SspReq].into_iter().enumerate().rfind(|(_, attr)| set.has(cx, *attr))
    };
    if let Some((weak, strong)) = protection(own).zip(protection(other)).filter(|(a, b)| a.0 < b.0)
    {
        own = own.without(cx, weak.1).with(cx, [Attribute::Flag(strong.1)]);
    }
    if let (None, routine @ Some(_)) =
        (own.string(cx, "probe-stack"), other.string(cx, "probe-stack"))
    {
        own = with_text(own, "probe-stack", routine);
    }
    let number = |set: AttrSet, key| str::from_utf8(set.string(cx, key)?).ok()?.parse::<u64>().ok();
    let key = "stack-probe-size";
    if number(other, key).is_some_and(|size| number(own, key).is_none_or(|old| size < old)) {
        own = with_text(own, key, other.string(cx, key));
    }
    let key = "min-legal-vector-width";
    if number(own, key).is_some_and(|old| number(other, key).is_none_or(|width| width > old)) {
        own = with_text(own, key, other.string(cx, key));
    }
    module[caller].set_attrs(module[caller].attrs().with_function(cx, own));
}

/// Adds attributes to a set, and keeps the stronger of two numbers.
fn strengthened(cx: &Context, set: AttrSet, more: impl Iterator<Item = Attribute>) -> AttrSet {
    more.fold(set, |set, new| match (new, new.kind().and_then(|kind| set.get(cx, kind))) {
        (Attribute::Int(kind, new_size), Some(Attribute::Int(_, size))) if new_size > size => {
            set.without(cx, kind).with(cx, [new])
        }
        (_, Some(_)) => set,
        (_, None) => set.with(cx, [new]),
    })
}

fn only(
    cx: &Context,
    set: AttrSet,
    kinds: &'static [Attr],
) -> impl Iterator<Item = Attribute> + use<> {
    set.items(cx)
        .iter()
        .copied()
        .filter(|item| item.kind().is_some_and(|kind| kinds.contains(&kind)))
}

impl Inlining<'_> {
    /// What the call says of its result and arguments holds for the inner calls that give or get them.
    pub(super) fn pass_on_attributes(&mut self) {
        let (cx, callee) = (self.f.cx, self.callee);
        let outer = self.f.op(self.call).call().expect("a call").attrs;
        for (original, copy) in self.new_calls() {
            let Some(mut attrs) = self.f.op(copy).call().map(|call| call.attrs) else { continue };
            if self.f.callee(copy) != callee.callee(original) {
                continue;
            }
            if !outer.result(cx).is_empty() && self.is_returned_at_once(original) {
                attrs = attrs.with_result(cx, self.result_attrs(original, outer.result(cx)));
            }
            for (index, value) in callee.call_args(original).iter().enumerate() {
                let Some(arg) = value.as_arg().map(|arg| outer.param(cx, arg.index())) else {
                    continue;
                };
                let inner = attrs.param(cx, index);
                if !arg.is_empty() && !arg.has(cx, Attr::ByVal) && !inner.has(cx, Attr::ByVal) {
                    attrs = attrs.with_param(cx, index, parameter_attrs(cx, inner, arg));
                }
            }
            self.f.op_mut(copy).call_mut().into_iter().for_each(|call| call.attrs = attrs);
        }
    }

    fn is_returned_at_once(&self, original: Inst) -> bool {
        const WINDOW: usize = 5;
        let callee = self.callee;
        let mut after = std::iter::successors(callee.next_inst(original), |&i| callee.next_inst(i))
            .take(WINDOW);
        let stop = after.find(|&i| {
            callee.opcode(i) == Opcode::Ret || !always_continues(self.module, callee, i)
        });
        stop.is_some_and(|ret| {
            callee.opcode(ret) == Opcode::Ret && callee.operands(ret) == [original.into()]
        })
    }

    fn result_attrs(&self, original: Inst, outer: AttrSet) -> AttrSet {
        use Attr::*;
        let (cx, callee) = (self.f.cx, self.callee);
        let own = callee.op(original).call().expect("a call").attrs.result(cx);
        let set = strengthened(
            cx,
            own,
            only(cx, outer, &[Dereferenceable, DereferenceableOrNull, NoAlias, NoUndef]),
        );
        // These make the result poison, which the callee's other uses of it did not see.
        let is_harmless = result_has(self.module, self.f, self.call, NoUndef)
            || callee.has_one_use(original) && !result_has(self.module, callee, original, NoUndef);
        strengthened(
            cx,
            set,
            only(cx, outer, if is_harmless { &[NonNull, Align, Range] } else { &[] }),
        )
    }
}

fn parameter_attrs(cx: &Context, inner: AttrSet, outer: AttrSet) -> AttrSet {
    use Attr::*;
    let set =
        strengthened(cx, inner, only(cx, outer, &[NonNull, Align, Range, ReadOnly, ReadNone]));
    let is_untouched = set.has(cx, ReadNone) || set.has(cx, ReadOnly) && set.has(cx, WriteOnly);
    match is_untouched {
        true => [ReadOnly, WriteOnly, Writable]
            .iter()
            .fold(set, |set, &attr| set.without(cx, attr))
            .with(cx, [Attribute::Flag(ReadNone)]),
        false if set.has(cx, ReadOnly) => set.without(cx, Writable),
        false => set,
    }
}
