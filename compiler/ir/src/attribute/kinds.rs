//! The table of attributes: their words, where they may stand, and the order that they print in.

bitflags::bitflags! {
    #[derive(Clone, Copy, PartialEq, Eq, Debug)]
    pub struct Placement: u8 {
        const FUNCTION = 1;
        const PARAM = 2;
        const RESULT = 4;
    }
}

/// Which variant of [`crate::Attribute`] holds an attribute.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum AttrShape {
    Flag,
    Type,
    Int,
    Range,
    Initializes,
}

macro_rules! attributes {
    ($($(#[$doc:meta])* $variant:ident $word:literal $($place:ident)+,)*) => {
        keywords! {
            /// An attribute that has a keyword.
            Attr { $($(#[$doc])* $variant = $word,)* }
        }

        impl Attr {
            pub fn placement(self) -> Placement {
                match self { $(Attr::$variant => $(Placement::$place)|+,)* }
            }
        }
    };
}

attributes! {
    AllocAlign "allocalign" PARAM,
    AllocPtr "allocptr" PARAM,
    AlwaysInline "alwaysinline" FUNCTION,
    Builtin "builtin" FUNCTION,
    Cold "cold" FUNCTION,
    Convergent "convergent" FUNCTION,
    CoroOnlyDestroyWhenComplete "coro_only_destroy_when_complete" FUNCTION,
    CoroElideSafe "coro_elide_safe" FUNCTION,
    DeadOnReturn "dead_on_return" PARAM,
    DeadOnUnwind "dead_on_unwind" PARAM,
    DisableSanitizerInstrumentation "disable_sanitizer_instrumentation" FUNCTION,
    FnRetThunkExtern "fn_ret_thunk_extern" FUNCTION,
    Hot "hot" FUNCTION,
    HybridPatchable "hybrid_patchable" FUNCTION,
    ImmArg "immarg" PARAM,
    InReg "inreg" PARAM RESULT,
    InlineHint "inlinehint" FUNCTION,
    JumpTable "jumptable" FUNCTION,
    MinSize "minsize" FUNCTION,
    MustProgress "mustprogress" FUNCTION,
    Naked "naked" FUNCTION,
    Nest "nest" PARAM,
    NoAlias "noalias" PARAM RESULT,
    NoBuiltin "nobuiltin" FUNCTION,
    NoCallback "nocallback" FUNCTION,
    NoCfCheck "nocf_check" FUNCTION,
    NoCreateUndefOrPoison "nocreateundeforpoison" FUNCTION,
    NoDivergenceSource "nodivergencesource" FUNCTION,
    NoDuplicate "noduplicate" FUNCTION,
    NoExt "noext" PARAM RESULT,
    NoFree "nofree" FUNCTION PARAM,
    NoImplicitFloat "noimplicitfloat" FUNCTION,
    NoInline "noinline" FUNCTION,
    NoMerge "nomerge" FUNCTION,
    NoProfile "noprofile" FUNCTION,
    NoRecurse "norecurse" FUNCTION,
    NoRedZone "noredzone" FUNCTION,
    NoReturn "noreturn" FUNCTION,
    NoSanitizeBounds "nosanitize_bounds" FUNCTION,
    NoSanitizeCoverage "nosanitize_coverage" FUNCTION,
    NoSync "nosync" FUNCTION,
    NoUndef "noundef" PARAM RESULT,
    NoUnwind "nounwind" FUNCTION,
    NonLazyBind "nonlazybind" FUNCTION,
    NonNull "nonnull" PARAM RESULT,
    NullPointerIsValid "null_pointer_is_valid" FUNCTION,
    OptForFuzzing "optforfuzzing" FUNCTION,
    OptDebug "optdebug" FUNCTION,
    OptSize "optsize" FUNCTION,
    OptNone "optnone" FUNCTION,
    PresplitCoroutine "presplitcoroutine" FUNCTION,
    ReadNone "readnone" PARAM,
    ReadOnly "readonly" PARAM,
    Returned "returned" PARAM,
    ReturnsTwice "returns_twice" FUNCTION,
    SignExt "signext" PARAM RESULT,
    SafeStack "safestack" FUNCTION,
    SanitizeAddress "sanitize_address" FUNCTION,
    SanitizeAllocToken "sanitize_alloc_token" FUNCTION,
    SanitizeHwAddress "sanitize_hwaddress" FUNCTION,
    SanitizeMemTag "sanitize_memtag" FUNCTION,
    SanitizeMemory "sanitize_memory" FUNCTION,
    SanitizeNumericalStability "sanitize_numerical_stability" FUNCTION,
    SanitizeRealtime "sanitize_realtime" FUNCTION,
    SanitizeRealtimeBlocking "sanitize_realtime_blocking" FUNCTION,
    SanitizeThread "sanitize_thread" FUNCTION,
    SanitizeType "sanitize_type" FUNCTION,
    ShadowCallStack "shadowcallstack" FUNCTION,
    SkipProfile "skipprofile" FUNCTION,
    Speculatable "speculatable" FUNCTION,
    SpeculativeLoadHardening "speculative_load_hardening" FUNCTION,
    Ssp "ssp" FUNCTION,
    SspReq "sspreq" FUNCTION,
    SspStrong "sspstrong" FUNCTION,
    StrictFp "strictfp" FUNCTION,
    SwiftAsync "swiftasync" PARAM,
    SwiftError "swifterror" PARAM,
    SwiftSelf "swiftself" PARAM,
    WillReturn "willreturn" FUNCTION,
    Writable "writable" PARAM,
    WriteOnly "writeonly" PARAM,
    ZeroExt "zeroext" PARAM RESULT,
    ByRef "byref" PARAM,
    ByVal "byval" PARAM,
    ElementType "elementtype" PARAM,
    InAlloca "inalloca" PARAM,
    Preallocated "preallocated" FUNCTION PARAM,
    StructRet "sret" PARAM,
    /// In bytes.
    Align "align" PARAM RESULT,
    /// The bits of a [`crate::AllocKind`].
    AllocKind "allockind" FUNCTION,
    /// The size's parameter in the high half; the count's, or `u32::MAX`, in the low half.
    AllocSize "allocsize" FUNCTION,
    /// The bits of a [`crate::Captures`].
    Captures "captures" PARAM,
    Dereferenceable "dereferenceable" PARAM RESULT,
    DereferenceableOrNull "dereferenceable_or_null" PARAM RESULT,
    /// The bits of a [`crate::MemoryEffects`].
    Memory "memory" FUNCTION,
    /// The bits of an [`crate::FpClass`].
    NoFpClass "nofpclass" PARAM RESULT,
    /// In bytes.
    AlignStack "alignstack" FUNCTION PARAM RESULT,
    /// 1 for `sync`, 2 for `async`.
    UwTable "uwtable" FUNCTION,
    /// The minimum in the high half; the maximum, or 0, in the low half.
    VScaleRange "vscale_range" FUNCTION,
    Range "range" PARAM RESULT,
    Initializes "initializes" PARAM,
}

impl Attr {
    pub fn shape(self) -> AttrShape {
        match self {
            Attr::Range => AttrShape::Range,
            Attr::Initializes => AttrShape::Initializes,
            _ if self >= Attr::Align => AttrShape::Int,
            _ if self >= Attr::ByRef => AttrShape::Type,
            _ => AttrShape::Flag,
        }
    }
}
