//! How much an instruction works on, and how that is encoded.

/// A scalar of 1 to 16 bytes, or the lanes of a vector of 8 or 16 bytes.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Size(u8);

const VECTOR: u8 = 8;
const FULL: u8 = 4;

impl Size {
    pub const B: Size = Size(0);
    pub const H: Size = Size(1);
    pub const S: Size = Size(2);
    pub const D: Size = Size(3);
    pub const Q: Size = Size(4);
    pub const W: Size = Size::S;
    pub const X: Size = Size::D;
    pub const B8: Size = Size::B.vector(false);
    pub const B16: Size = Size::B.vector(true);

    /// The smallest scalar with that many bits.
    #[inline]
    pub const fn of_bits(bits: u32) -> Size {
        Size(bits.div_ceil(8).next_power_of_two().trailing_zeros() as u8)
    }

    /// Lanes like its own, in 16 bytes or in 8.
    #[inline]
    pub const fn vector(self, full: bool) -> Size {
        Size(self.lane().0 | VECTOR | if full { FULL } else { 0 })
    }

    /// Bytes in a vector of its length.
    pub const fn as_bytes(self) -> Size {
        Size::B.vector(self.is_full())
    }

    /// A scalar is its own lane.
    #[inline]
    pub const fn lane(self) -> Size {
        if self.is_vector() { Size(self.0 & 3) } else { self }
    }

    #[inline]
    pub const fn is_vector(self) -> bool {
        self.0 & VECTOR != 0
    }

    /// Whether it takes all 16 bytes of a register.
    #[inline]
    pub const fn is_full(self) -> bool {
        self.0 & FULL != 0
    }

    /// Of the bytes in a lane.
    #[inline]
    pub const fn log2(self) -> u32 {
        self.lane().0 as u32
    }

    /// In a lane.
    #[inline]
    pub const fn bytes(self) -> u32 {
        1 << self.log2()
    }

    /// In a lane.
    #[inline]
    pub const fn bits(self) -> u32 {
        8 << self.log2()
    }

    /// Of a vector.
    pub const fn lanes(self) -> u32 {
        (if self.is_full() { 16 } else { 8 }) >> self.log2()
    }

    /// A scalar that is twice as wide as its lane.
    pub const fn doubled(self) -> Size {
        Size(self.lane().0 + 1)
    }

    pub(crate) fn letter(self) -> u8 {
        b"bhsdq"[self.log2() as usize]
    }
}

/// The sizes that a row has, and the bits that tell them apart.
#[derive(Clone, Copy)]
pub(crate) struct Sizes {
    allowed: u16,
    pub(crate) coding: Coding,
}

#[derive(Clone, Copy)]
pub(crate) enum Coding {
    /// There is one size, or an operand's field has it.
    Implied,
    Width,
    /// `sf` and `N`.
    WidthTwice,
    FloatType,
    Access,
    FloatPair,
    /// Only `Q`.
    Length,
    /// `Q`, and the lane at this bit.
    Lanes(u8),
    /// `Q`, and whether the lane is this one and not the next smaller.
    FloatLanes(Size),
    /// `umov` sets `Q` for 64 bits.
    LaneToGeneral,
}

impl Sizes {
    pub(crate) const fn new(coding: Coding, sizes: &[Size]) -> Sizes {
        let (mut allowed, mut next) = (0, 0);
        while next < sizes.len() {
            allowed |= 1 << sizes[next].0;
            next += 1;
        }
        Sizes { allowed, coding }
    }

    pub(crate) fn has(self, size: Size) -> bool {
        self.allowed >> size.0 & 1 != 0
    }

    pub(crate) fn iter(self) -> impl Iterator<Item = Size> {
        (0..16).map(Size).filter(move |&size| self.has(size))
    }

    #[inline]
    pub(crate) fn encode(self, size: Size) -> u32 {
        let (log2, is_x) = (size.log2(), u32::from(size == Size::X));
        let length = u32::from(size.is_full()) << 30;
        match self.coding {
            Coding::Implied => 0,
            Coding::Width => is_x << 31,
            Coding::WidthTwice => is_x << 31 | is_x << 22,
            Coding::FloatType => (log2 ^ 2) << 22,
            Coding::Access => (log2 & 3) << 30 | (log2 >> 2) << 23,
            Coding::FloatPair => (log2 - 2) << 30,
            Coding::Length => length,
            Coding::Lanes(at) => length | log2 << at,
            Coding::FloatLanes(larger) => length | u32::from(size.lane() == larger) << 22,
            Coding::LaneToGeneral => is_x << 30,
        }
    }
}
