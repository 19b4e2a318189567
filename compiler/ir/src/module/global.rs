//! What a module says of each global, apart from a function's body.

use crate::{Align, Attachments, AttrList, CallingConv, Constant, Intrinsic, Symbol, Type};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

keywords! {
    #[derive(Default)]
    Linkage {
        #[default]
        External = "external",
        Private = "private",
        Internal = "internal",
        LinkOnce = "linkonce",
        LinkOnceOdr = "linkonce_odr",
        Weak = "weak",
        WeakOdr = "weak_odr",
        Common = "common",
        Appending = "appending",
        ExternWeak = "extern_weak",
        AvailableExternally = "available_externally",
    }
}

impl Linkage {
    pub fn is_local(self) -> bool {
        matches!(self, Linkage::Private | Linkage::Internal)
    }

    /// Whether the linker may pick a definition that behaves differently.
    pub fn is_interposable(self) -> bool {
        matches!(self, Linkage::LinkOnce | Linkage::Weak | Linkage::Common | Linkage::ExternWeak)
    }
}

keywords! {
    #[derive(Default)]
    Visibility {
        #[default]
        Default = "default",
        Hidden = "hidden",
        Protected = "protected",
    }
}

keywords! {
    DllStorage {
        Import = "dllimport",
        Export = "dllexport",
    }
}

keywords! {
    ThreadLocal {
        /// Plain `thread_local`.
        GeneralDynamic = "",
        LocalDynamic = "localdynamic",
        InitialExec = "initialexec",
        LocalExec = "localexec",
    }
}

keywords! {
    UnnamedAddr {
        Local = "local_unnamed_addr",
        Global = "unnamed_addr",
    }
}

keywords! {
    /// Which of several comdats with one name the linker keeps.
    Selection {
        Any = "any",
        ExactMatch = "exactmatch",
        Largest = "largest",
        NoDeduplicate = "nodeduplicate",
        SameSize = "samesize",
    }
}

bitflags::bitflags! {
    #[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
    pub struct Sanitizers: u8 {
        const NO_ADDRESS = 1;
        const NO_HW_ADDRESS = 2;
        const MEMTAG = 4;
        const DYNAMIC_INIT = 8;
    }
}

impl Sanitizers {
    pub const WORDS: &[(&str, Self)] = &[
        ("no_sanitize_address", Self::NO_ADDRESS),
        ("no_sanitize_hwaddress", Self::NO_HW_ADDRESS),
        ("sanitize_memtag", Self::MEMTAG),
        ("sanitize_address_dyninit", Self::DYNAMIC_INIT),
    ];
}

#[derive(Clone, Copy, Default)]
pub struct Variable {
    pub initializer: Option<Constant>,
    pub constant: bool,
    pub externally_initialized: bool,
    pub code_model: Symbol,
    pub sanitizers: Sanitizers,
}

#[derive(Clone, Copy, Default)]
pub struct FunctionHeader {
    pub convention: CallingConv,
    pub gc: Symbol,
    pub prefix: Option<Constant>,
    pub prologue: Option<Constant>,
    pub personality: Option<Constant>,
    /// Holds also while the body is taken out of the module.
    pub has_body: bool,
}

#[derive(Clone, Copy)]
pub enum GlobalKind {
    Variable(Variable),
    Function(FunctionHeader),
    /// With its aliasee.
    Alias(Constant),
    /// With its resolver.
    IFunc(Constant),
}

pub struct GlobalData {
    pub(super) name: Symbol,
    pub(super) intrinsic: Option<Intrinsic>,
    /// Whether it is in the module's order.
    pub(super) listed: bool,
    attrs: AtomicU32,
    pub kind: GlobalKind,
    /// The type of what it points at: a function type for a function.
    pub value_type: Type,
    pub linkage: Linkage,
    pub visibility: Visibility,
    pub dll_storage: Option<DllStorage>,
    /// As written; see [`GlobalData::is_dso_local`].
    pub dso_local: bool,
    pub thread_local: Option<ThreadLocal>,
    pub unnamed_addr: Option<UnnamedAddr>,
    pub section: Symbol,
    pub partition: Symbol,
    /// A key of [`crate::Module::comdats`].
    pub comdat: Option<Symbol>,
    pub align: Option<Align>,
    pub attachments: Attachments,
}

impl GlobalData {
    /// External, and otherwise plain.
    pub fn new(kind: GlobalKind, value_type: Type) -> GlobalData {
        GlobalData {
            name: Symbol::EMPTY,
            intrinsic: None,
            listed: false,
            attrs: AtomicU32::new(AttrList::EMPTY.0),
            kind,
            value_type,
            linkage: Linkage::External,
            visibility: Visibility::Default,
            dll_storage: None,
            dso_local: false,
            thread_local: None,
            unnamed_addr: None,
            section: Symbol::EMPTY,
            partition: Symbol::EMPTY,
            comdat: None,
            align: None,
            attachments: Attachments::EMPTY,
        }
    }

    pub fn name(&self) -> Symbol {
        self.name
    }

    /// The intrinsic that a function's name stands for.
    #[inline]
    pub fn intrinsic(&self) -> Option<Intrinsic> {
        self.intrinsic.filter(|_| self.as_function().is_some())
    }

    /// A variable's attributes are the list's function set.
    #[inline]
    pub fn attrs(&self) -> AttrList {
        AttrList(self.attrs.load(Relaxed))
    }

    /// Takes `&self`, so that a pass can change the function that it is running on.
    pub fn set_attrs(&self, attrs: AttrList) {
        self.attrs.store(attrs.0, Relaxed);
    }

    #[inline]
    pub fn as_function(&self) -> Option<&FunctionHeader> {
        if let GlobalKind::Function(header) = &self.kind { Some(header) } else { None }
    }

    pub fn as_function_mut(&mut self) -> Option<&mut FunctionHeader> {
        if let GlobalKind::Function(header) = &mut self.kind { Some(header) } else { None }
    }

    #[inline]
    pub fn as_variable(&self) -> Option<&Variable> {
        if let GlobalKind::Variable(variable) = &self.kind { Some(variable) } else { None }
    }

    pub fn is_declaration(&self) -> bool {
        match &self.kind {
            GlobalKind::Variable(variable) => variable.initializer.is_none(),
            GlobalKind::Function(header) => !header.has_body,
            GlobalKind::Alias(_) | GlobalKind::IFunc(_) => false,
        }
    }

    /// Whether its linkage or visibility already says `dso_local`.
    pub fn is_implicitly_dso_local(&self) -> bool {
        let hidden = self.visibility != Visibility::Default && self.linkage != Linkage::ExternWeak;
        self.linkage.is_local() || hidden
    }

    pub fn is_dso_local(&self) -> bool {
        self.dso_local || self.is_implicitly_dso_local()
    }

    /// Its initializer, aliasee or resolver; or its personality, prefix and prologue.
    pub fn operands(&self) -> impl Iterator<Item = Constant> + use<> {
        let mut kind = self.kind;
        kind.operand_slots().map(|slot| slot.copied()).into_iter().flatten()
    }
}

impl GlobalKind {
    pub(super) fn operand_slots(&mut self) -> [Option<&mut Constant>; 3] {
        match self {
            GlobalKind::Variable(variable) => [variable.initializer.as_mut(), None, None],
            GlobalKind::Alias(target) | GlobalKind::IFunc(target) => [Some(target), None, None],
            GlobalKind::Function(FunctionHeader { personality, prefix, prologue, .. }) => {
                [personality.as_mut(), prefix.as_mut(), prologue.as_mut()]
            }
        }
    }
}
