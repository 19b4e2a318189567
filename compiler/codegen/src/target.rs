//! What a module and each of its functions ask of the code.

use crate::Options;
use bstr::ByteSlice;
use litkit_aarch64::{Reg, RegSet};
use litkit_ir::{
    Attr, AttrSet, CallingConv, Context, EntityRef, Global, Linkage, Module, ThreadLocal,
    Visibility,
};
use rustc_hash::FxHashMap;

/// Holds an address that an instruction cannot.
pub(crate) const SCRATCH: Reg = Reg::x(16);
/// Holds a value on its way between two places. Neither is ever allocated.
pub(crate) const SECOND_SCRATCH: Reg = Reg::x(17);
pub(crate) const VECTOR_SCRATCH: Reg = Reg::v(31);
pub(crate) const STACK_ALIGN: u64 = 16;

pub(crate) struct Target {
    pub is_apple: bool,
    pub options: Options,
    /// The code may end up in a shared library.
    is_shared: bool,
    /// Of each defined function, by its global.
    numbers: Vec<u32>,
    traits: FxHashMap<AttrSet, Result<Traits, String>>,
}

#[derive(Clone, Copy, PartialEq, Default)]
pub(crate) enum Scope {
    #[default]
    Never,
    NonLeaf,
    Always,
}

impl Scope {
    fn parse(text: Option<&[u8]>) -> Scope {
        match text {
            Some(b"all") => Scope::Always,
            Some(b"non-leaf" | b"non-leaf-no-reserve") => Scope::NonLeaf,
            _ => Scope::Never,
        }
    }

    pub(crate) fn covers(self, has_calls: bool) -> bool {
        self == Scope::Always || self == Scope::NonLeaf && has_calls
    }
}

/// What a function's attributes say.
#[derive(Clone, Copy, Default)]
pub(crate) struct Traits {
    pub optimizes: bool,
    pub wants_small_code: bool,
    pub is_naked: bool,
    pub has_unwind_table: bool,
    pub is_strict_float: bool,
    pub has_vector_registers: bool,
    /// Whether they may be used for what is not floating point.
    pub may_copy_with_vectors: bool,
    pub has_lse: bool,
    pub has_pointer_authentication: bool,
    pub has_bti: bool,
    pub has_speculation_barrier: bool,
    pub has_jump_tables: bool,
    pub has_tail_calls: bool,
    pub probes_stack: bool,
    pub keeps_frame_record: Scope,
    pub signs_return_address: Scope,
    pub signs_with_key_b: bool,
    pub marks_branch_targets: bool,
    pub hardens_returns: bool,
    pub hardens_calls: bool,
    /// How many `nop`s it starts with.
    pub patchable_entry: u32,
    pub reserved: RegSet,
}

const REFUSED_ATTRIBUTES: [(Attr, &str); 5] = [
    (Attr::ShadowCallStack, "shadowcallstack"),
    (Attr::SafeStack, "safestack"),
    (Attr::SpeculativeLoadHardening, "speculative_load_hardening"),
    (Attr::SanitizeMemTag, "sanitize_memtag"),
    (Attr::HybridPatchable, "hybrid_patchable"),
];
const REFUSED_KEYS: [&str; 11] = [
    "split-stack",
    "function-instrument",
    "xray-instruction-threshold",
    "fentry-call",
    "instrument-function-entry-inlined",
    "instrument-function-exit-inlined",
    "patchable-function-prefix",
    "zero-call-used-regs",
    "ptrauth-returns",
    "ptrauth-indirect-gotos",
    "branch-protection-pauth-lr",
];
const REFUSED_FEATURES: [&str; 3] = ["strict-align", "execute-only", "tagged-globals"];

impl Traits {
    fn new(
        cx: &Context,
        attrs: AttrSet,
        is_apple: bool,
        options: &Options,
    ) -> Result<Traits, String> {
        let (has, text) = (|attr| attrs.has(cx, attr), |key: &str| attrs.string(cx, key));
        let is_set = |key: &str| {
            text(key)
                .is_some_and(|value| !matches!(value, b"false" | b"0" | b"skip" | b"xray-never"))
        };
        let features = text("target-features").unwrap_or_default();
        let stated = |name: &str| {
            features
                .rsplit_str(",")
                .find(|feature| feature.get(1..) == Some(name.as_bytes()))
                .map(|feature| feature[0] == b'+')
        };
        let has_feature = |name: &str| stated(name) == Some(true);
        let has_version = |least: u32| {
            (least..10).any(|minor| has_feature(&format!("v8.{minor}a")))
                || features.contains_str("+v9")
        };
        let cpu = text("target-cpu").unwrap_or_default();
        let is_recent_cpu = [
            "apple-m",
            "neoverse-",
            "cortex-x",
            "cortex-a55",
            "cortex-a75",
            "cortex-a76",
            "cortex-a77",
            "cortex-a78",
        ]
        .iter()
        .any(|family| cpu.starts_with(family.as_bytes()));

        let refused = REFUSED_ATTRIBUTES.iter().find(|(attr, _)| has(*attr)).map(|(_, name)| *name);
        if let Some(name) = refused.or_else(|| REFUSED_KEYS.into_iter().find(|key| is_set(key))) {
            return Err(format!("the attribute '{name}'"));
        }
        if let Some(name) = REFUSED_FEATURES.into_iter().find(|name| has_feature(name)) {
            return Err(format!("the feature '{name}'"));
        }
        let is_streaming = |attribute: &litkit_ir::Attribute| matches!(attribute, litkit_ir::Attribute::String(key, _) if cx.text(*key).starts_with(b"aarch64_"));
        if attrs.items(cx).iter().any(is_streaming) {
            return Err("SME".into());
        }
        let reserves = features.contains_str("+reserve-x");
        let mut reserved: RegSet = (1..31)
            .filter(|number| reserves && has_feature(&format!("reserve-x{number}")))
            .map(Reg::x)
            .collect();
        if is_apple {
            reserved.insert(Reg::x(18));
        }
        let has_vector_registers = stated("fp-armv8") != Some(false);
        Ok(Traits {
            optimizes: options.level > 0 && !has(Attr::OptNone),
            wants_small_code: has(Attr::MinSize) || has(Attr::OptSize),
            is_naked: has(Attr::Naked),
            has_unwind_table: has(Attr::UwTable) || !has(Attr::NoUnwind),
            is_strict_float: has(Attr::StrictFp),
            has_vector_registers,
            may_copy_with_vectors: has_vector_registers && !has(Attr::NoImplicitFloat),
            has_lse: stated("lse").unwrap_or_else(|| has_version(1) || is_recent_cpu),
            has_pointer_authentication: stated("pauth").unwrap_or_else(|| has_version(3)),
            has_bti: stated("bti").unwrap_or_else(|| has_version(5)),
            has_speculation_barrier: stated("sb").unwrap_or_else(|| has_version(5)),
            has_jump_tables: !is_set("no-jump-tables"),
            has_tail_calls: !is_set("disable-tail-calls"),
            probes_stack: is_set("probe-stack"),
            keeps_frame_record: text("frame-pointer")
                .map_or(if is_apple { Scope::NonLeaf } else { Scope::Never }, |kind| {
                    Scope::parse(Some(kind))
                }),
            signs_return_address: Scope::parse(text("sign-return-address")),
            signs_with_key_b: text("sign-return-address-key") == Some(b"b_key"),
            marks_branch_targets: is_set("branch-target-enforcement"),
            hardens_returns: has_feature("harden-sls-retbr"),
            hardens_calls: has_feature("harden-sls-blr"),
            patchable_entry: text("patchable-function-entry")
                .and_then(|count| count.to_str().ok()?.parse::<u16>().ok())
                .map_or(0, u32::from),
            reserved,
        })
    }
}

/// The number that a module flag has, or 0.
pub(crate) fn module_flag(module: &Module, key: &str) -> u64 {
    module.flag(key).and_then(|flag| module.cx.as_u64(flag.as_constant()?)).unwrap_or(0)
}

impl Target {
    /// The error names the target.
    pub(crate) fn new(module: &Module, options: Options) -> Result<Target, String> {
        let triple = &module.triple;
        let refusal = match () {
            _ if !triple.is_aarch64() => Some("only AArch64 is"),
            _ if triple.is_coff() || triple.is_windows() => Some("Windows is not"),
            _ if module.layout.big_endian => Some("big-endian AArch64 is not"),
            _ if module.layout.pointer_bits(0) != 64 => Some("32-bit pointers are not"),
            _ if triple.arch() == "arm64e" => Some("arm64e is not"),
            _ => None,
        };
        if let Some(refusal) = refusal {
            return Err(format!("cannot compile for '{}': {refusal} supported", triple.0));
        }
        let (cx, is_apple) = (module.cx, triple.is_mach_o());
        let (mut numbers, mut traits) = (vec![0; module.global_bound()], FxHashMap::default());
        for (number, body) in module.bodies().enumerate() {
            numbers[body.global().index()] = number as u32;
            let attrs = module[body.global()].attrs().function(cx);
            traits.entry(attrs).or_insert_with(|| Traits::new(cx, attrs, is_apple, &options));
        }
        let is_shared = options.is_position_independent && module_flag(module, "PIE Level") == 0;
        Ok(Target { is_apple, options, is_shared, numbers, traits })
    }

    /// The error names what is not supported.
    pub(crate) fn traits(&self, module: &Module, function: Global) -> Result<Traits, String> {
        let (data, header) =
            (&module[function], module[function].as_function().copied().unwrap_or_default());
        if !header.gc.is_empty() {
            return Err("garbage collection".into());
        }
        if header.prologue.is_some() {
            return Err("prologue data".into());
        }
        let traits = self.traits[&data.attrs().function(module.cx)].clone()?;
        Ok(Traits {
            has_unwind_table: traits.has_unwind_table || header.personality.is_some(),
            ..traits
        })
    }

    pub(crate) fn number(&self, function: Global) -> u32 {
        self.numbers.get(function.index()).copied().unwrap_or(0)
    }

    /// Whether a global is sure to be near the code, so that no table is needed to reach it.
    pub(crate) fn is_near(&self, module: &Module, global: Global) -> bool {
        let data = &module[global];
        let is_hidden = data.linkage.is_local() || data.visibility != Visibility::Default;
        match data.linkage {
            Linkage::ExternWeak => false,
            Linkage::External if self.is_apple => is_hidden || !data.is_declaration(),
            _ => is_hidden || data.is_dso_local() && !self.is_shared && !self.is_apple,
        }
    }

    pub(crate) fn thread_local_model(
        &self,
        module: &Module,
        global: Global,
    ) -> Option<ThreadLocal> {
        let data = &module[global];
        let possible = match (self.is_shared, data.is_dso_local()) {
            (true, _) => ThreadLocal::GeneralDynamic,
            (false, false) => ThreadLocal::InitialExec,
            (false, true) => ThreadLocal::LocalExec,
        };
        data.thread_local.map(|stated| stated.max(possible))
    }
}

/// The registers that a function must give back as it got them, and whether all 16 bytes of them.
pub(crate) fn preserved(convention: CallingConv) -> (RegSet, bool) {
    let record = RegSet::span(Reg::FP, Reg::LR);
    let general = RegSet::span(Reg::x(19), Reg::LR);
    let most = general | RegSet::span(Reg::x(9), Reg::x(15));
    let floats = |last| RegSet::span(Reg::v(8), Reg::v(last));
    match convention {
        CallingConv::PRESERVE_NONE | CallingConv::GHC => (record, false),
        CallingConv::PRESERVE_MOST => (most | floats(15), false),
        CallingConv::PRESERVE_ALL => (most | floats(31), true),
        CallingConv::AARCH64_VECTOR_PCS => (general | floats(23), true),
        CallingConv::CXX_FAST_TLS => {
            (most | RegSet::span(Reg::x(1), Reg::x(8)) | RegSet::span(Reg::v(0), Reg::v(31)), false)
        }
        _ => (general | floats(15), false),
    }
}

/// What a call may change. Of the other vector registers it may change the upper halves.
pub(crate) fn clobbered(convention: CallingConv) -> RegSet {
    let kept = preserved(convention).0 & preserved(CallingConv::C).0;
    (RegSet::span(Reg::x(0), Reg::v(31)) - kept - RegSet::of(Reg::SP)) | RegSet::of(Reg::LR)
}
