//! What an instruction does, apart from its operands.

mod calling_conv;
mod opcode;

pub use calling_conv::CallingConv;
pub use opcode::{Flags, Opcode};

use crate::{AttrList, Constant, Context, Indices, Symbol, Type};

keywords! {
    /// The floating-point predicates come first, numbered by their bits: equal 1, greater 2,
    /// less 4, unordered 8.
    Predicate {
        False = "false", Oeq = "oeq", Ogt = "ogt", Oge = "oge",
        Olt = "olt", Ole = "ole", One = "one", Ord = "ord",
        Uno = "uno", Ueq = "ueq", FUgt = "ugt", FUge = "uge",
        FUlt = "ult", FUle = "ule", Une = "une", True = "true",
        Eq = "eq", Ne = "ne",
        Ugt = "ugt", Uge = "uge", Ult = "ult", Ule = "ule",
        Sgt = "sgt", Sge = "sge", Slt = "slt", Sle = "sle",
    }
}

impl Predicate {
    pub fn is_float(self) -> bool {
        self <= Predicate::True
    }

    /// The predicate that `opcode`, a comparison, means by this word.
    pub fn parse(opcode: Opcode, word: &[u8]) -> Option<Predicate> {
        let (floats, ints) = Predicate::ALL.split_at(Predicate::Eq as usize);
        let choices = if opcode == Opcode::FCmp { floats } else { ints };
        choices.iter().copied().find(|predicate| predicate.name().as_bytes() == word)
    }
}

keywords! {
    #[derive(Default)]
    AtomicOrdering {
        #[default]
        NotAtomic = "notatomic",
        Unordered = "unordered",
        Monotonic = "monotonic",
        Acquire = "acquire",
        Release = "release",
        AcqRel = "acq_rel",
        SeqCst = "seq_cst",
    }
}

keywords! {
    #[derive(Default)]
    RmwOp {
        #[default]
        Xchg = "xchg",
        Add = "add", Sub = "sub", And = "and", Nand = "nand", Or = "or", Xor = "xor",
        Max = "max", Min = "min", UMax = "umax", UMin = "umin",
        FAdd = "fadd", FSub = "fsub", FMax = "fmax", FMin = "fmin",
        FMaximum = "fmaximum", FMinimum = "fminimum",
        UIncWrap = "uinc_wrap", UDecWrap = "udec_wrap",
        USubCond = "usub_cond", USubSat = "usub_sat",
    }
}

impl RmwOp {
    pub fn is_float(self) -> bool {
        (RmwOp::FAdd..=RmwOp::FMinimum).contains(&self)
    }
}

keywords! {
    TailKind {
        Tail = "tail",
        MustTail = "musttail",
        NoTail = "notail",
    }
}

/// A power of two, in bytes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug, Default)]
pub struct Align(u8);

impl Align {
    pub const ONE: Align = Align(0);
    pub const MAX: Align = Align(32);

    pub const fn new(bytes: u64) -> Option<Align> {
        if bytes.is_power_of_two() { Some(Align(bytes.trailing_zeros() as u8)) } else { None }
    }

    /// The least alignment that is no smaller than `bytes`.
    pub const fn at_least(bytes: u64) -> Align {
        Align(bytes.next_power_of_two().trailing_zeros() as u8)
    }

    pub const fn bytes(self) -> u64 {
        1 << self.0
    }

    pub const fn log2(self) -> u32 {
        self.0 as u32
    }

    /// Rounds up, wrapping as addresses do.
    pub const fn round(self, offset: u64) -> u64 {
        offset.wrapping_add(self.bytes() - 1) & !(self.bytes() - 1)
    }
}

/// The threads that an atomic operation synchronises with. The default is all of them.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default)]
pub struct SyncScope(u32);

/// The particulars of a `load`, `store`, `fence`, `cmpxchg` or `atomicrmw`.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default)]
pub struct Access {
    pub align: Align,
    pub volatile: bool,
    pub ordering: AtomicOrdering,
    pub scope: SyncScope,
    /// Of a `cmpxchg`.
    pub failure_ordering: AtomicOrdering,
    /// Of a `cmpxchg`.
    pub weak: bool,
    /// Of an `atomicrmw`.
    pub operation: RmwOp,
}

impl Access {
    pub fn plain(align: Align) -> Access {
        Access { align, ..Access::default() }
    }

    pub fn is_atomic(&self) -> bool {
        self.ordering != AtomicOrdering::NotAtomic
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Alloca {
    pub ty: Type,
    pub align: Align,
    pub inalloca: bool,
    pub swifterror: bool,
}

/// The tags of a call's operand bundles, and how many operands each has. The default is none.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default)]
pub struct Bundles(u32);

/// The particulars of a `call`, `invoke` or `callbr`.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Call {
    /// The function type.
    pub ty: Type,
    pub attrs: AttrList,
    pub bundles: Bundles,
    pub convention: CallingConv,
    pub tail: Option<TailKind>,
}

impl Call {
    pub fn plain(ty: Type) -> Call {
        let (attrs, bundles, convention) = Default::default();
        Call { ty, attrs, bundles, convention, tail: None }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Detail {
    None,
    Predicate(Predicate),
    /// The type that a `getelementptr` indexes.
    Source(Type),
    Alloca(Alloca),
    Access(Access),
    Call(Call),
    /// Of an `extractvalue` or `insertvalue`.
    Path(Indices),
    /// Of a `shufflevector`: a vector of `i32`, whose unused lanes are poison.
    Mask(Constant),
    /// A `landingpad` that is marked `cleanup`.
    Cleanup,
    /// A `catchswitch` that does not unwind to the caller.
    HasUnwind,
}

/// An instruction without its operands. Equal operations on equal operands do the same.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Op {
    pub opcode: Opcode,
    pub flags: Flags,
    /// The type of the result.
    pub ty: Type,
    pub detail: Detail,
}

impl Op {
    #[inline]
    pub fn new(opcode: Opcode, ty: Type) -> Op {
        Op { opcode, flags: Flags::empty(), ty, detail: Detail::None }
    }

    #[inline]
    pub fn with(self, detail: Detail) -> Op {
        Op { detail, ..self }
    }

    #[inline]
    pub fn with_flags(self, flags: Flags) -> Op {
        Op { flags, ..self }
    }
}

macro_rules! details {
    ($($variant:ident $ty:ident $get:ident $($get_mut:ident)?,)*) => {
        impl Op {$(
            #[inline]
            pub fn $get(&self) -> Option<$ty> {
                if let Detail::$variant(detail) = self.detail { Some(detail) } else { None }
            }

            $(#[inline]
            pub fn $get_mut(&mut self) -> Option<&mut $ty> {
                if let Detail::$variant(detail) = &mut self.detail { Some(detail) } else { None }
            })?
        )*}
    };
}

details! {
    Predicate Predicate predicate,
    Source Type source_type,
    Alloca Alloca alloca alloca_mut,
    Access Access access access_mut,
    Call Call call call_mut,
    Path Indices path,
    Mask Constant mask,
}

impl Context {
    pub fn sync_scope(&self, name: &[u8]) -> SyncScope {
        SyncScope(self.sync_scopes.intern(name))
    }

    pub fn sync_scope_name(&self, scope: SyncScope) -> &'static [u8] {
        self.sync_scopes.get(scope.0)
    }

    pub fn bundle_list(&self, tags_and_sizes: &[(Symbol, u32)]) -> Bundles {
        Bundles(self.bundles.intern(tags_and_sizes))
    }

    #[inline]
    pub fn bundles(&self, bundles: Bundles) -> &'static [(Symbol, u32)] {
        self.bundles.get(bundles.0)
    }
}
