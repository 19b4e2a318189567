//! One instruction.

use crate::{Effects, Op, Operand, Reg, Size};

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Inst {
    pub op: Op,
    pub size: Size,
    pub marks: Marks,
    /// Those that its row does not have are the user's.
    pub operands: [Operand; 4],
    /// Where it comes from, in the user's terms. Zero is nowhere.
    pub origin: u32,
}

bitflags::bitflags! {
    /// What a compiler knows of an instruction beyond its encoding.
    #[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default)]
    pub struct Marks: u8 {
        /// It is not to be moved, merged or dropped.
        const VOLATILE = 1;
        /// It accesses a part of the frame that the program has no pointer to.
        const SPILL = 2;
        /// The register allocator has added it.
        const ADDED = 4;
        /// Neighbouring copies with this mark all read before any of them writes.
        const PARALLEL = 8;
        /// It is part of a prologue or an epilogue.
        const FRAME = 16;
    }
}

/// A tuple of things that are operands.
pub trait Operands {
    fn all(self) -> [Operand; 4];

    /// With another in front.
    #[inline]
    fn after(self, first: impl Into<Operand>) -> [Operand; 4]
    where
        Self: Sized,
    {
        let [a, b, c, _] = self.all();
        [first.into(), a, b, c]
    }
}

macro_rules! tuples {
    ($([$($name:ident $at:tt),*] [$($missing:tt)*])*) => {$(
        impl<$($name: Into<Operand>),*> Operands for ($($name,)*) {
            #[inline]
            fn all(self) -> [Operand; 4] {
                [$(self.$at.into(),)* $(Operand::from($missing),)*]
            }
        }
    )*};
}

tuples!([] [0 0 0 0] [A 0] [0 0 0] [A 0, B 1] [0 0] [A 0, B 1, C 2] [0] [A 0, B 1, C 2, D 3] []);

impl Operands for [Operand; 4] {
    #[inline]
    fn all(self) -> [Operand; 4] {
        self
    }
}

impl Inst {
    #[inline]
    pub fn new(op: Op, size: Size, operands: impl Operands) -> Inst {
        Inst { op, size, marks: Marks::empty(), operands: operands.all(), origin: 0 }
    }

    /// One whose row has no choice of sizes.
    #[inline]
    pub fn plain(op: Op, operands: impl Operands) -> Inst {
        Inst::new(op, Size::X, operands)
    }

    #[inline]
    pub fn marked(self, marks: Marks) -> Inst {
        Inst { marks: self.marks | marks, ..self }
    }

    /// With the origin and the marks of another.
    #[inline]
    pub fn like(self, other: &Inst) -> Inst {
        Inst { marks: other.marks, origin: other.origin, ..self }
    }

    /// Whether it has any of these.
    #[inline]
    pub fn has(&self, effects: Effects) -> bool {
        self.op.effects().intersects(effects)
    }

    #[inline]
    pub fn reg(&self, position: usize) -> Option<Reg> {
        self.operands[position].as_reg()
    }

    #[inline]
    pub fn number(&self, position: usize) -> Option<i32> {
        self.operands[position].as_number()
    }

    /// Each register operand with its position.
    #[inline]
    pub fn regs(&self) -> impl Iterator<Item = (usize, Reg)> + use<> {
        let operands = self.operands;
        (0..4).filter_map(move |position| Some((position, operands[position].as_reg()?)))
    }

    #[inline]
    pub fn read(&self) -> impl Iterator<Item = Reg> + use<> {
        let op = self.op;
        self.regs().filter(move |&(position, _)| op.reads(position)).map(|(_, reg)| reg)
    }

    #[inline]
    pub fn written(&self) -> impl Iterator<Item = Reg> + use<> {
        let op = self.op;
        self.regs().filter(move |&(position, _)| op.writes(position)).map(|(_, reg)| reg)
    }
}
