//! Registers, and sets of them.

use std::ops::{BitAnd, BitOr, BitOrAssign, Sub};

/// A machine register, or a virtual one that stands for it. How much of it is meant is up to the
/// instruction.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub struct Reg(pub(crate) u32);

const FIRST_VECTOR: u32 = 32;
const FIRST_VIRTUAL: u32 = 65;

impl Reg {
    pub const FP: Reg = Reg(29);
    pub const LR: Reg = Reg(30);
    pub const SP: Reg = Reg(31);
    pub const ZR: Reg = Reg(64);

    pub const fn x(number: u32) -> Reg {
        Reg(number)
    }

    pub const fn v(number: u32) -> Reg {
        Reg(FIRST_VECTOR + number)
    }

    #[inline]
    pub const fn new_virtual(index: usize) -> Reg {
        Reg(FIRST_VIRTUAL + index as u32)
    }

    #[inline]
    pub fn virtual_index(self) -> Option<usize> {
        self.0.checked_sub(FIRST_VIRTUAL).map(|index| index as usize)
    }

    #[inline]
    pub fn is_virtual(self) -> bool {
        self.0 >= FIRST_VIRTUAL
    }

    /// Whether it is one of `v0` to `v31`.
    #[inline]
    pub fn is_vector(self) -> bool {
        (FIRST_VECTOR..Reg::ZR.0).contains(&self.0)
    }

    /// As it is encoded.
    #[inline]
    pub fn number(self) -> u32 {
        if self == Reg::ZR { 31 } else { self.0 % 32 }
    }

    /// Its place in a [`RegSet`].
    #[inline]
    pub const fn index(self) -> usize {
        self.0 as usize
    }

    /// `x0`, `sp` or `v0`, or with `view` another name of it, such as `w0` or `d0`.
    pub fn name(self, view: Option<char>) -> String {
        let letter = view.unwrap_or(if self.is_vector() { 'v' } else { 'x' });
        match self {
            Reg::SP => String::from(if letter == 'w' { "wsp" } else { "sp" }),
            Reg::ZR => format!("{letter}zr"),
            _ => format!("{letter}{}", self.number()),
        }
    }

    /// The register with this name, and the letter that says how much of it is meant.
    pub fn from_name(name: &str) -> Option<(Reg, char)> {
        let special = match name {
            "sp" => (Reg::SP, 'x'),
            "wsp" => (Reg::SP, 'w'),
            "xzr" => (Reg::ZR, 'x'),
            "wzr" => (Reg::ZR, 'w'),
            "fp" => (Reg::FP, 'x'),
            "lr" => (Reg::LR, 'x'),
            _ => {
                let (letter, digits) = name.split_at_checked(1)?;
                let (letter, number) = (letter.chars().next()?, digits.parse().ok()?);
                return match letter {
                    'w' | 'x' if number < 31 => Some((Reg::x(number), letter)),
                    'b' | 'h' | 's' | 'd' | 'q' | 'v' if number < 32 => {
                        Some((Reg::v(number), letter))
                    }
                    _ => None,
                };
            }
        };
        Some(special)
    }
}

/// Machine registers. The zero register and virtual ones are in no set.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Default, Debug)]
pub struct RegSet(u64);

impl RegSet {
    pub const EMPTY: RegSet = RegSet(0);

    #[inline]
    pub const fn of(reg: Reg) -> RegSet {
        RegSet(if reg.0 < 64 { 1 << reg.0 } else { 0 })
    }

    /// From the one to the other, both included.
    pub const fn span(first: Reg, last: Reg) -> RegSet {
        RegSet(u64::MAX >> (63 - last.0) & u64::MAX << first.0)
    }

    pub const fn union(self, other: RegSet) -> RegSet {
        RegSet(self.0 | other.0)
    }

    #[inline]
    pub fn has(self, reg: Reg) -> bool {
        self.meets(RegSet::of(reg))
    }

    #[inline]
    pub fn meets(self, other: RegSet) -> bool {
        self.0 & other.0 != 0
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub fn len(self) -> usize {
        self.0.count_ones() as usize
    }

    #[inline]
    pub fn insert(&mut self, reg: Reg) {
        *self |= RegSet::of(reg);
    }

    #[inline]
    pub fn remove(&mut self, reg: Reg) {
        *self = *self - RegSet::of(reg);
    }

    #[inline]
    pub fn first(self) -> Option<Reg> {
        (self.0 != 0).then(|| Reg(self.0.trailing_zeros()))
    }

    #[inline]
    pub fn iter(mut self) -> impl Iterator<Item = Reg> + Clone {
        std::iter::from_fn(move || self.first().inspect(|_| self.0 &= self.0 - 1))
    }
}

impl BitOr for RegSet {
    type Output = RegSet;

    #[inline]
    fn bitor(self, other: RegSet) -> RegSet {
        self.union(other)
    }
}

impl BitOrAssign for RegSet {
    #[inline]
    fn bitor_assign(&mut self, other: RegSet) {
        self.0 |= other.0;
    }
}

impl BitAnd for RegSet {
    type Output = RegSet;

    #[inline]
    fn bitand(self, other: RegSet) -> RegSet {
        RegSet(self.0 & other.0)
    }
}

impl Sub for RegSet {
    type Output = RegSet;

    #[inline]
    fn sub(self, other: RegSet) -> RegSet {
        RegSet(self.0 & !other.0)
    }
}

impl FromIterator<Reg> for RegSet {
    fn from_iter<I: IntoIterator<Item = Reg>>(regs: I) -> RegSet {
        regs.into_iter().fold(RegSet::EMPTY, |set, reg| set | RegSet::of(reg))
    }
}
