//! What an instruction works on.

use crate::Reg;

/// An [`OperandKind`] in one word. The default is the number zero.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Default)]
pub struct Operand(u32);

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum OperandKind {
    /// Of 29 bits. An offset or a distance counts bytes.
    Number(i32),
    Reg(Reg),
    /// A place in the same function.
    Label(u32),
    /// An entry in the function's list of the addresses that it refers to.
    Address(u32, Part),
    /// A place in the stack frame that is not yet known.
    Slot(u32),
}

const TAG_BITS: u32 = 3;

impl Operand {
    const fn tagged(tag: u32, payload: u32) -> Operand {
        Operand(payload << TAG_BITS | tag)
    }

    #[inline]
    fn payload(self, tag: u32) -> Option<u32> {
        (self.0 % (1 << TAG_BITS) == tag).then_some(self.0 >> TAG_BITS)
    }

    pub const fn label(index: u32) -> Operand {
        Operand::tagged(2, index)
    }

    pub const fn address(index: u32, part: Part) -> Operand {
        Operand::tagged(3, index << 4 | part as u32)
    }

    pub const fn slot(index: u32) -> Operand {
        Operand::tagged(4, index)
    }

    /// Whether a number can be an operand.
    pub fn holds(number: i64) -> bool {
        (-(1 << 28)..1 << 28).contains(&number)
    }

    #[inline]
    pub fn as_number(self) -> Option<i32> {
        self.payload(0).map(|_| self.0 as i32 >> TAG_BITS)
    }

    #[inline]
    pub fn as_reg(self) -> Option<Reg> {
        self.payload(1).map(Reg)
    }

    #[inline]
    pub fn as_label(self) -> Option<u32> {
        self.payload(2)
    }

    #[inline]
    pub fn as_address(self) -> Option<(u32, Part)> {
        self.payload(3).map(|payload| (payload >> 4, Part::ALL[payload as usize % 16]))
    }

    #[inline]
    pub fn as_slot(self) -> Option<u32> {
        self.payload(4)
    }

    #[inline]
    pub fn kind(self) -> OperandKind {
        let payload = self.0 >> TAG_BITS;
        match self.0 % (1 << TAG_BITS) {
            0 => OperandKind::Number(self.0 as i32 >> TAG_BITS),
            1 => OperandKind::Reg(Reg(payload)),
            2 => OperandKind::Label(payload),
            3 => OperandKind::Address(payload >> 4, Part::ALL[payload as usize % 16]),
            _ => OperandKind::Slot(payload),
        }
    }

    /// Another part of the same address.
    pub fn with_part(self, part: Part) -> Operand {
        self.as_address().map_or(self, |(index, _)| Operand::address(index, part))
    }
}

impl std::fmt::Debug for Operand {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.kind().fmt(out)
    }
}

impl From<Reg> for Operand {
    #[inline]
    fn from(reg: Reg) -> Operand {
        Operand::tagged(1, reg.0)
    }
}

macro_rules! numbers {
    ($($number:ty),*) => {$(
        impl From<$number> for Operand {
            #[inline]
            fn from(number: $number) -> Operand {
                debug_assert!(Operand::holds(number as i64));
                Operand::tagged(0, number as u32)
            }
        }
    )*};
}

numbers!(i32, u32, i64, u64, usize, Cond);

/// What of an address an instruction takes, and so which relocation fills it in.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Part {
    Whole,
    Page,
    Low,
    GotPage,
    GotLow,
    /// Of a thread-local variable's descriptor.
    DescriptorPage,
    DescriptorLow,
    /// Of the entry that has a variable's distance from the thread pointer.
    ThreadGotPage,
    ThreadGotLow,
    /// Of that distance itself.
    ThreadHigh,
    ThreadLow,
}

impl Part {
    #[rustfmt::skip]
    pub const ALL: [Part; 11] = [
        Part::Whole, Part::Page, Part::Low, Part::GotPage, Part::GotLow, Part::DescriptorPage,
        Part::DescriptorLow, Part::ThreadGotPage, Part::ThreadGotLow, Part::ThreadHigh, Part::ThreadLow,
    ];

    /// What stands before the symbol in ELF assembly.
    pub fn prefix(self) -> &'static str {
        match self {
            Part::Whole | Part::Page => "",
            Part::Low => ":lo12:",
            Part::GotPage => ":got:",
            Part::GotLow => ":got_lo12:",
            Part::DescriptorPage => ":tlsdesc:",
            Part::DescriptorLow => ":tlsdesc_lo12:",
            Part::ThreadGotPage => ":gottprel:",
            Part::ThreadGotLow => ":gottprel_lo12:",
            Part::ThreadHigh => ":tprel_hi12:",
            Part::ThreadLow => ":tprel_lo12_nc:",
        }
    }
}

#[rustfmt::skip]
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Cond { Eq, Ne, Hs, Lo, Mi, Pl, Vs, Vc, Hi, Ls, Ge, Lt, Gt, Le, Al, Nv }

impl Cond {
    pub(crate) const NAMES: [&str; 16] = [
        "eq", "ne", "hs", "lo", "mi", "pl", "vs", "vc", "hi", "ls", "ge", "lt", "gt", "le", "al",
        "nv",
    ];

    pub fn from_number(number: i32) -> Cond {
        use Cond::*;
        [Eq, Ne, Hs, Lo, Mi, Pl, Vs, Vc, Hi, Ls, Ge, Lt, Gt, Le, Al, Nv][number as usize % 16]
    }

    pub fn from_name(name: &str) -> Option<Cond> {
        let name = match name {
            "cs" => "hs",
            "cc" => "lo",
            _ => name,
        };
        Cond::NAMES.iter().position(|&known| known == name).map(|at| Cond::from_number(at as i32))
    }

    pub fn inverted(self) -> Cond {
        Cond::from_number(self as i32 ^ 1)
    }

    /// The same comparison with its operands exchanged.
    pub fn swapped(self) -> Cond {
        use Cond::*;
        match self {
            Hs => Ls,
            Ls => Hs,
            Lo => Hi,
            Hi => Lo,
            Ge => Le,
            Le => Ge,
            Lt => Gt,
            Gt => Lt,
            _ => self,
        }
    }

    /// Flags, as `ccmp` takes them, under which it does not hold.
    pub fn failing_flags(self) -> u32 {
        use Cond::*;
        match self {
            Ne | Gt => 0b0100,
            Lo | Ls => 0b0010,
            Pl | Ge => 0b1000,
            Vc => 0b0001,
            _ => 0,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Shift {
    Lsl,
    Lsr,
    Asr,
    Ror,
}

impl Shift {
    pub(crate) const NAMES: [&str; 4] = ["lsl", "lsr", "asr", "ror"];

    pub fn by(self, amount: u32) -> Operand {
        ((self as u32) << 6 | amount).into()
    }
}

#[rustfmt::skip]
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Extend { Uxtb, Uxth, Uxtw, Uxtx, Sxtb, Sxth, Sxtw, Sxtx }

impl Extend {
    pub(crate) const NAMES: [&str; 8] =
        ["uxtb", "uxth", "uxtw", "uxtx", "sxtb", "sxth", "sxtw", "sxtx"];

    /// The one from that many bits, if there is one.
    pub fn from_bits(bits: u32, signed: bool) -> Option<Extend> {
        use self::Extend::*;
        let choices = if signed { [Sxtb, Sxth, Sxtw, Sxtx] } else { [Uxtb, Uxth, Uxtw, Uxtx] };
        [8, 16, 32, 64].iter().position(|&width| width == bits).map(|at| choices[at])
    }

    /// Followed by a shift to the left. In an address that is none, or by the size of the access.
    pub fn by(self, amount: u32) -> Operand {
        ((self as u32) << 3 | amount).into()
    }
}

pub(crate) const SYSTEM_REGISTERS: [(&str, [u32; 5]); 12] = [
    ("NZCV", [3, 3, 4, 2, 0]),
    ("FPCR", [3, 3, 4, 4, 0]),
    ("FPSR", [3, 3, 4, 4, 1]),
    ("TPIDR_EL0", [3, 3, 13, 0, 2]),
    ("TPIDRRO_EL0", [3, 3, 13, 0, 3]),
    ("CNTFRQ_EL0", [3, 3, 14, 0, 0]),
    ("CNTPCT_EL0", [3, 3, 14, 0, 1]),
    ("CNTVCT_EL0", [3, 3, 14, 0, 2]),
    ("CTR_EL0", [3, 3, 0, 0, 1]),
    ("DCZID_EL0", [3, 3, 0, 0, 7]),
    ("MIDR_EL1", [3, 0, 0, 0, 0]),
    ("SP_EL0", [3, 0, 4, 1, 0]),
];

/// The operand of `mrs` and `msr`, for a name such as `FPCR` or `S3_3_C4_C4_0`.
pub fn system_register(name: &str) -> Option<u32> {
    let named = SYSTEM_REGISTERS.iter().find(|(known, _)| known.eq_ignore_ascii_case(name));
    let numbered = || {
        let parts = name.strip_prefix(['s', 'S'])?.split('_');
        let numbers = parts.map(|part| part.trim_start_matches(['c', 'C']).parse().ok());
        numbers.collect::<Option<Vec<u32>>>()?.try_into().ok()
    };
    let [op0, op1, n, m, op2] = named.map(|row| row.1).or_else(numbered)?;
    let fits = op0 / 2 == 1 && op1 < 8 && n < 16 && m < 16 && op2 < 8;
    fits.then_some((op0 & 1) << 14 | op1 << 11 | n << 7 | m << 3 | op2)
}
