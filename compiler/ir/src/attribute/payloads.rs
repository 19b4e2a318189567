//! The meaning of the numbers that some attributes carry.

keywords! {
    /// Numbered by its bits: read 1, write 2.
    ModRef {
        None = "none",
        Read = "read",
        Write = "write",
        ReadWrite = "readwrite",
    }
}

impl ModRef {
    pub fn reads(self) -> bool {
        self as u8 & 1 != 0
    }

    pub fn writes(self) -> bool {
        self as u8 & 2 != 0
    }
}

keywords! {
    MemoryLocation {
        Argument = "argmem",
        Inaccessible = "inaccessiblemem",
        Errno = "errnomem",
        /// Everything else. It has no word in text.
        Other = "",
        Target0 = "target_mem0",
        Target1 = "target_mem1",
    }
}

/// What `memory(…)` allows: a [`ModRef`] for each [`MemoryLocation`].
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct MemoryEffects(u16);

impl MemoryEffects {
    pub const NONE: MemoryEffects = MemoryEffects::everywhere(ModRef::None);
    pub const UNKNOWN: MemoryEffects = MemoryEffects::everywhere(ModRef::ReadWrite);

    pub const fn everywhere(access: ModRef) -> MemoryEffects {
        MemoryEffects(0b0101_0101_0101 * access as u16)
    }

    pub const fn only(location: MemoryLocation, access: ModRef) -> MemoryEffects {
        MemoryEffects::NONE.with(location, access)
    }

    pub fn from_bits(bits: u64) -> MemoryEffects {
        MemoryEffects(bits as u16)
    }

    pub fn bits(self) -> u64 {
        self.0.into()
    }

    pub fn get(self, location: MemoryLocation) -> ModRef {
        ModRef::ALL[usize::from(self.0 >> (2 * location as u16) & 3)]
    }

    pub const fn with(self, location: MemoryLocation, access: ModRef) -> MemoryEffects {
        let shift = 2 * location as u16;
        MemoryEffects(self.0 & !(3 << shift) | (access as u16) << shift)
    }

    /// What it may do to any location.
    pub fn overall(self) -> ModRef {
        let any = |access| usize::from(self & MemoryEffects::everywhere(access) != Self::NONE);
        ModRef::ALL[any(ModRef::Read) | any(ModRef::Write) << 1]
    }
}

impl std::ops::BitAnd for MemoryEffects {
    type Output = MemoryEffects;

    fn bitand(self, other: MemoryEffects) -> MemoryEffects {
        MemoryEffects(self.0 & other.0)
    }
}

impl std::ops::BitOr for MemoryEffects {
    type Output = MemoryEffects;

    fn bitor(self, other: MemoryEffects) -> MemoryEffects {
        MemoryEffects(self.0 | other.0)
    }
}

bitflags::bitflags! {
    /// The parts of a pointer that may be captured.
    #[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
    pub struct CaptureParts: u8 {
        const ADDRESS_IS_NULL = 1;
        const ADDRESS = 3;
        const READ_PROVENANCE = 4;
        const PROVENANCE = 12;
    }

    /// The classes of floating-point values, with the bits of `llvm.is.fpclass`.
    #[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
    pub struct FpClass: u16 {
        const SNAN = 1;
        const QNAN = 1 << 1;
        const NEG_INF = 1 << 2;
        const NEG_NORMAL = 1 << 3;
        const NEG_SUBNORMAL = 1 << 4;
        const NEG_ZERO = 1 << 5;
        const POS_ZERO = 1 << 6;
        const POS_SUBNORMAL = 1 << 7;
        const POS_NORMAL = 1 << 8;
        const POS_INF = 1 << 9;
    }

    #[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
    pub struct AllocKind: u8 {
        const ALLOC = 1;
        const REALLOC = 2;
        const FREE = 4;
        const UNINITIALIZED = 8;
        const ZEROED = 16;
        const ALIGNED = 32;
    }
}

impl CaptureParts {
    /// In printing order. A word comes before those that it implies.
    pub const WORDS: &[(&str, Self)] = &[
        ("address", Self::ADDRESS),
        ("address_is_null", Self::ADDRESS_IS_NULL),
        ("provenance", Self::PROVENANCE),
        ("read_provenance", Self::READ_PROVENANCE),
    ];
}

impl FpClass {
    /// In printing order. A word comes before those that it implies.
    pub const WORDS: &[(&str, Self)] = &[
        ("all", Self::all()),
        ("nan", Self::SNAN.union(Self::QNAN)),
        ("snan", Self::SNAN),
        ("qnan", Self::QNAN),
        ("inf", Self::NEG_INF.union(Self::POS_INF)),
        ("ninf", Self::NEG_INF),
        ("pinf", Self::POS_INF),
        ("zero", Self::NEG_ZERO.union(Self::POS_ZERO)),
        ("nzero", Self::NEG_ZERO),
        ("pzero", Self::POS_ZERO),
        ("sub", Self::NEG_SUBNORMAL.union(Self::POS_SUBNORMAL)),
        ("nsub", Self::NEG_SUBNORMAL),
        ("psub", Self::POS_SUBNORMAL),
        ("norm", Self::NEG_NORMAL.union(Self::POS_NORMAL)),
        ("nnorm", Self::NEG_NORMAL),
        ("pnorm", Self::POS_NORMAL),
    ];
}

impl AllocKind {
    pub const WORDS: &[(&str, Self)] = &[
        ("alloc", Self::ALLOC),
        ("realloc", Self::REALLOC),
        ("free", Self::FREE),
        ("uninitialized", Self::UNINITIALIZED),
        ("zeroed", Self::ZEROED),
        ("aligned", Self::ALIGNED),
    ];
}

/// What `captures(…)` allows: through the result, and in any other way.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Captures {
    pub other: CaptureParts,
    pub result: CaptureParts,
}

impl Captures {
    pub const NONE: Self = Self { other: CaptureParts::empty(), result: CaptureParts::empty() };
    pub const ALL: Self = Self { other: CaptureParts::all(), result: CaptureParts::all() };

    pub fn from_bits(bits: u64) -> Captures {
        let parts = |bits: u64| CaptureParts::from_bits_truncate(bits as u8);
        Captures { other: parts(bits >> 4), result: parts(bits) }
    }

    pub fn bits(self) -> u64 {
        (self.other.bits() << 4 | self.result.bits()).into()
    }
}
