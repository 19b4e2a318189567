//! The kinds of attachment, such as `!tbaa`, and lists of attachments.

use crate::{Context, Node};
use smallvec::SmallVec;

/// Attachments print in the order of their kinds: the fixed ones, then others as first seen.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub struct MdKind(u32);

macro_rules! fixed_kinds {
    ($($constant:ident $name:literal,)*) => {
        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        enum Number { $($constant,)* }

        impl MdKind {
            $(pub const $constant: MdKind = MdKind(Number::$constant as u32);)*
        }

        const FIXED: &[&str] = &[$($name,)*];
    };
}

fixed_kinds! {
    DBG "dbg",
    TBAA "tbaa",
    PROF "prof",
    FPMATH "fpmath",
    RANGE "range",
    TBAA_STRUCT "tbaa.struct",
    INVARIANT_LOAD "invariant.load",
    ALIAS_SCOPE "alias.scope",
    NOALIAS "noalias",
    NONTEMPORAL "nontemporal",
    MEM_PARALLEL_LOOP_ACCESS "llvm.mem.parallel_loop_access",
    NONNULL "nonnull",
    DEREFERENCEABLE "dereferenceable",
    DEREFERENCEABLE_OR_NULL "dereferenceable_or_null",
    MAKE_IMPLICIT "make.implicit",
    UNPREDICTABLE "unpredictable",
    INVARIANT_GROUP "invariant.group",
    ALIGN "align",
    LOOP "llvm.loop",
    TYPE "type",
    SECTION_PREFIX "section_prefix",
    ABSOLUTE_SYMBOL "absolute_symbol",
    ASSOCIATED "associated",
    CALLEES "callees",
    IRR_LOOP "irr_loop",
    ACCESS_GROUP "llvm.access.group",
    CALLBACK "callback",
    PRESERVE_ACCESS_INDEX "llvm.preserve.access.index",
    VCALL_VISIBILITY "vcall_visibility",
    NOUNDEF "noundef",
    ANNOTATION "annotation",
    NOSANITIZE "nosanitize",
    FUNC_SANITIZE "func_sanitize",
    EXCLUDE "exclude",
    MEMPROF "memprof",
    CALLSITE "callsite",
    KCFI_TYPE "kcfi_type",
    PCSECTIONS "pcsections",
    DI_ASSIGN_ID "DIAssignID",
    CORO_OUTSIDE_FRAME "coro.outside.frame",
    MMRA "mmra",
    NOALIAS_ADDRSPACE "noalias.addrspace",
    CALLEE_TYPE "callee_type",
    NOFREE "nofree",
    CAPTURES "captures",
    ALLOC_TOKEN "alloc_token",
    IMPLICIT_REF "implicit.ref",
}

impl MdKind {
    /// Whether its place in the order is the same in every module.
    pub fn is_fixed(self) -> bool {
        (self.0 as usize) < FIXED.len()
    }
}

/// An interned list of attachments, sorted by kind. Only a global has a kind twice, or `!dbg`.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default)]
pub struct Attachments(u32);

impl Attachments {
    pub const EMPTY: Attachments = Attachments(0);

    pub fn new(cx: &Context, items: impl IntoIterator<Item = (MdKind, Node)>) -> Attachments {
        let mut items: SmallVec<[_; 8]> = items.into_iter().collect();
        items.sort_by_key(|&(kind, _)| kind);
        Attachments(cx.attachments.intern(&items))
    }

    #[inline]
    pub fn items(self, cx: &Context) -> &'static [(MdKind, Node)] {
        cx.attachments.get(self.0)
    }

    /// The first of this kind.
    #[inline]
    pub fn get(self, cx: &Context, kind: MdKind) -> Option<Node> {
        self.items(cx).iter().find(|item| item.0 == kind).map(|item| item.1)
    }

    /// Replaces or removes those of this kind.
    pub fn with(self, cx: &Context, kind: MdKind, node: Option<Node>) -> Attachments {
        let others = self.items(cx).iter().copied().filter(|item| item.0 != kind);
        Attachments::new(cx, others.chain(node.map(|node| (kind, node))))
    }
}

impl Context {
    #[inline]
    pub fn md_kind(&self, name: &[u8]) -> MdKind {
        let fixed = FIXED.iter().position(|fixed| fixed.as_bytes() == name);
        MdKind(fixed.unwrap_or_else(|| FIXED.len() + self.custom_md_kinds.intern(name) as usize)
            as u32)
    }

    #[inline]
    pub fn md_kind_name(&self, kind: MdKind) -> &'static [u8] {
        match FIXED.get(kind.0 as usize) {
            Some(name) => name.as_bytes(),
            None => self.custom_md_kinds.get(kind.0 - FIXED.len() as u32),
        }
    }
}
