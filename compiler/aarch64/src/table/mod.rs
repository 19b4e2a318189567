//! The table of instructions, and what it says of each.

mod forms;
mod rows;

pub use rows::Op;

use crate::Size;
use crate::field::{Field, View};
use crate::size::Sizes;

pub(crate) struct Row {
    /// With `$0` for an operand, and for the size `?` (`b`, `h` or nothing), `!` (`b`, `h` or `w`)
    /// or `^` (`2` for an upper half).
    pub mnemonic: &'static str,
    pub bits: u32,
    pub form: Form,
    pub sizes: Sizes,
    pub effects: Effects,
}

/// The operands of a row.
#[derive(Clone, Copy)]
pub(crate) struct Form {
    /// With `$0` for an operand.
    pub text: &'static str,
    pub fields: &'static [Field],
    /// A bit for each operand.
    reads: u8,
    writes: u8,
}

impl Form {
    pub(crate) const fn new(text: &'static str, fields: &'static [Field]) -> Form {
        let (mut form, mut at) = (Form { text, fields, reads: 0, writes: 0 }, 0);
        while at < fields.len() {
            if let Field::Reg { reads, writes, .. } = fields[at] {
                form.reads |= (reads as u8) << at;
                form.writes |= (writes as u8) << at;
            }
            at += 1;
        }
        form
    }
}

bitflags::bitflags! {
    /// What an instruction does besides writing its register operands.
    #[derive(Clone, Copy, PartialEq, Eq, Debug)]
    pub struct Effects: u16 {
        const LOADS = 1;
        const STORES = 1 << 1;
        const READS_FLAGS = 1 << 2;
        const SETS_FLAGS = 1 << 3;
        /// Control may go on elsewhere.
        const BRANCHES = 1 << 4;
        /// Control does not go on at the next instruction.
        const ENDS = 1 << 5;
        /// Something else that can be observed.
        const OTHER = 1 << 6;
        /// It has no encoding: a compiler replaces it.
        const PSEUDO = 1 << 7;
        /// Its second operand numbers a list of further registers that it reads and writes.
        const IMPLICIT = 1 << 8;
    }
}

/// In the order of the rows of each load and store.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Addressing {
    Scaled,
    Unscaled,
    Indexed,
    /// The base moves before the access.
    Pre,
    Post,
}

impl Op {
    #[inline]
    pub(crate) fn row(self) -> &'static Row {
        &rows::ROWS[self as usize]
    }

    #[inline]
    pub fn effects(self) -> Effects {
        self.row().effects
    }

    #[inline]
    pub fn reads(self, position: usize) -> bool {
        self.row().form.reads >> position & 1 != 0
    }

    #[inline]
    pub fn writes(self, position: usize) -> bool {
        self.row().form.writes >> position & 1 != 0
    }

    pub fn operand_count(self) -> usize {
        self.row().form.fields.len()
    }

    pub fn sizes(self) -> impl Iterator<Item = Size> {
        self.row().sizes.iter()
    }

    pub fn has_size(self, size: Size) -> bool {
        self.row().sizes.has(size)
    }

    /// Whether the operand at a position is a vector register, if it is a register of one file.
    pub fn is_vector_operand(self, position: usize) -> Option<bool> {
        match self.row().form.fields.get(position)? {
            Field::Reg { view, .. } if self != Op::Copy && self != Op::Undefined => {
                Some(view.is_vector())
            }
            _ => None,
        }
    }

    /// Whether some operand has lanes twice as wide as its size says.
    pub fn resizes(self) -> bool {
        let is_wide = |field: &Field| {
            matches!(field, Field::Reg { view: View::WideVector | View::Pairwise, .. })
        };
        self.row().form.fields.iter().any(is_wide)
    }

    /// For a load or store of one register: its scaled form, and the form that it has.
    #[inline]
    pub fn addressing(self) -> Option<(Op, Addressing)> {
        use Addressing::*;
        let place =
            (self as usize).checked_sub(Op::Ldr as usize).filter(|_| self <= Op::StrFpPost)?;
        Some((
            Op::ALL[self as usize - place % 5],
            [Scaled, Unscaled, Indexed, Pre, Post][place % 5],
        ))
    }

    /// Another form of a scaled load or store.
    #[inline]
    pub fn addressed(self, addressing: Addressing) -> Op {
        Op::ALL[self as usize + addressing as usize]
    }

    /// The form of a scaled load or store that takes this offset.
    #[inline]
    pub fn with_offset(self, size: Size, offset: i64) -> Option<Op> {
        [self, self.addressed(Addressing::Unscaled)]
            .into_iter()
            .find(|op| op.takes(size, 2, offset))
    }
}
