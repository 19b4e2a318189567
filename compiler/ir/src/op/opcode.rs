//! The table of opcodes, and the flags that they take.

use crate::{Context, Type};

keywords! {
    /// Each variant's comment lists its operands, where they are not those of the text.
    Opcode {
        /// `[]` or `[value]`
        Ret = "ret",
        /// `[target]` or `[condition, if true, if false]`
        Br = "br",
        /// `[condition, default, (case, target)…]`
        Switch = "switch",
        /// `[address, target…]`
        IndirectBr = "indirectbr",
        /// `[argument…, bundle operand…, normal, unwind, callee]`
        Invoke = "invoke",
        Resume = "resume",
        Unreachable = "unreachable",
        /// `[pad]` or `[pad, unwind]`
        CleanupRet = "cleanupret",
        /// `[pad, target]`
        CatchRet = "catchret",
        /// `[parent, handler…]`, or with [`Detail::HasUnwind`] `[parent, unwind, handler…]`
        CatchSwitch = "catchswitch",
        /// `[argument…, bundle operand…, default, indirect…, callee]`
        CallBr = "callbr",
        FNeg = "fneg",
        Add = "add",
        FAdd = "fadd",
        Sub = "sub",
        FSub = "fsub",
        Mul = "mul",
        FMul = "fmul",
        UDiv = "udiv",
        SDiv = "sdiv",
        FDiv = "fdiv",
        URem = "urem",
        SRem = "srem",
        FRem = "frem",
        Shl = "shl",
        LShr = "lshr",
        AShr = "ashr",
        And = "and",
        Or = "or",
        Xor = "xor",
        /// `[count]`
        Alloca = "alloca",
        Load = "load",
        Store = "store",
        GetElementPtr = "getelementptr",
        Fence = "fence",
        CmpXchg = "cmpxchg",
        AtomicRmw = "atomicrmw",
        Trunc = "trunc",
        ZExt = "zext",
        SExt = "sext",
        FpToUi = "fptoui",
        FpToSi = "fptosi",
        UiToFp = "uitofp",
        SiToFp = "sitofp",
        FpTrunc = "fptrunc",
        FpExt = "fpext",
        PtrToInt = "ptrtoint",
        PtrToAddr = "ptrtoaddr",
        IntToPtr = "inttoptr",
        BitCast = "bitcast",
        AddrSpaceCast = "addrspacecast",
        /// `[argument…, parent]`
        CleanupPad = "cleanuppad",
        /// `[argument…, catchswitch]`
        CatchPad = "catchpad",
        ICmp = "icmp",
        FCmp = "fcmp",
        /// `[value…]`; the blocks are kept beside them, and are not uses.
        Phi = "phi",
        /// `[argument…, bundle operand…, callee]`
        Call = "call",
        Select = "select",
        VaArg = "va_arg",
        ExtractElement = "extractelement",
        InsertElement = "insertelement",
        /// `[left, right]`
        ShuffleVector = "shufflevector",
        ExtractValue = "extractvalue",
        InsertValue = "insertvalue",
        /// `[clause…]`; a clause of array type is a filter.
        LandingPad = "landingpad",
        Freeze = "freeze",
    }
}

impl Opcode {
    #[inline]
    pub fn is_terminator(self) -> bool {
        self <= Opcode::CallBr
    }

    #[inline]
    pub fn is_binary(self) -> bool {
        (Opcode::Add..=Opcode::Xor).contains(&self)
    }

    #[inline]
    pub fn is_cast(self) -> bool {
        (Opcode::Trunc..=Opcode::AddrSpaceCast).contains(&self)
    }

    #[inline]
    pub fn is_call(self) -> bool {
        matches!(self, Opcode::Call | Opcode::Invoke | Opcode::CallBr)
    }

    #[inline]
    pub fn is_eh_pad(self) -> bool {
        use Opcode::*;
        matches!(self, LandingPad | CleanupPad | CatchPad | CatchSwitch)
    }

    pub fn is_commutative(self) -> bool {
        use Opcode::*;
        matches!(self, Add | FAdd | Mul | FMul | And | Or | Xor)
    }

    /// The flags that it can carry. Calls, phis and selects need a floating-point type for theirs.
    #[inline]
    pub fn allowed_flags(self) -> Flags {
        use Opcode::*;
        match self {
            Add | Sub | Mul | Shl | Trunc => Flags::NUW | Flags::NSW,
            UDiv | SDiv | LShr | AShr => Flags::EXACT,
            Or => Flags::DISJOINT,
            ZExt | UiToFp => Flags::NNEG,
            ICmp => Flags::SAMESIGN,
            GetElementPtr => Flags::INBOUNDS | Flags::NUW,
            FNeg | FAdd | FSub | FMul | FDiv | FRem | FpTrunc | FpExt | FCmp => Flags::FAST,
            Phi | Select | Call => Flags::FAST,
            _ => Flags::empty(),
        }
    }
}

bitflags::bitflags! {
    /// The promises that an instruction makes, each of which may be dropped.
    #[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default)]
    pub struct Flags: u16 {
        const NUW = 1;
        const NSW = 1 << 1;
        const EXACT = 1 << 2;
        const DISJOINT = 1 << 3;
        const NNEG = 1 << 4;
        const SAMESIGN = 1 << 5;
        const NUSW = 1 << 6;
        /// Includes `NUSW`.
        const INBOUNDS = 1 << 7 | 1 << 6;
        const REASSOC = 1 << 8;
        const NNAN = 1 << 9;
        const NINF = 1 << 10;
        const NSZ = 1 << 11;
        const ARCP = 1 << 12;
        const CONTRACT = 1 << 13;
        const AFN = 1 << 14;
        const FAST = 0x7f00;
    }
}

impl Flags {
    /// In printing order. A word comes before those that it implies.
    pub const WORDS: &[(&str, Flags)] = &[
        ("inbounds", Flags::INBOUNDS),
        ("nusw", Flags::NUSW),
        ("nuw", Flags::NUW),
        ("nsw", Flags::NSW),
        ("exact", Flags::EXACT),
        ("disjoint", Flags::DISJOINT),
        ("nneg", Flags::NNEG),
        ("samesign", Flags::SAMESIGN),
        ("fast", Flags::FAST),
        ("reassoc", Flags::REASSOC),
        ("nnan", Flags::NNAN),
        ("ninf", Flags::NINF),
        ("nsz", Flags::NSZ),
        ("arcp", Flags::ARCP),
        ("contract", Flags::CONTRACT),
        ("afn", Flags::AFN),
    ];
}

impl Context {
    /// Whether `opcode`, a cast, can turn the one type into the other.
    pub fn is_valid_cast(&self, opcode: Opcode, from: Type, to: Type) -> bool {
        use Opcode::*;
        let (a, b) = (self.scalar(from), self.scalar(to));
        let (from_len, to_len) = (self.vector_len(from), self.vector_len(to));
        let (narrows, widens) = match self.scalar_bits(a).zip(self.scalar_bits(b)) {
            Some((a, b)) => (a > b, a < b),
            None => (false, false),
        };
        let scalars_fit = match opcode {
            Trunc => a.is_int() && b.is_int() && narrows,
            ZExt | SExt => a.is_int() && b.is_int() && widens,
            FpTrunc => a.is_float() && b.is_float() && narrows,
            FpExt => a.is_float() && b.is_float() && widens,
            UiToFp | SiToFp => a.is_int() && b.is_float(),
            FpToUi | FpToSi => a.is_float() && b.is_int(),
            PtrToInt | PtrToAddr => a.is_ptr() && b.is_int(),
            IntToPtr => a.is_int() && b.is_ptr(),
            AddrSpaceCast => a.is_ptr() && b.is_ptr() && a != b,
            BitCast if a.is_ptr() || b.is_ptr() => {
                return a == b && from_len.unwrap_or((1, false)) == to_len.unwrap_or((1, false));
            }
            BitCast => {
                let size = |ty| (self.primitive_bits(ty), self.vector_len(ty).is_some_and(|v| v.1));
                let plain = |ty: Type| self.is_first_class(ty) && !ty.is_aggregate();
                return plain(from) && plain(to) && size(from) == size(to);
            }
            _ => false,
        };
        scalars_fit && from_len == to_len
    }
}
