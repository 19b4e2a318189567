//! The instructions whose last operand is a distance from themselves, as words.

use crate::field::Field;
use crate::{Cond, Inst, Op};

impl Op {
    fn last_field(self) -> Option<Field> {
        self.row().form.fields.last().copied()
    }

    /// The distance in a word, if it is an instruction of this row and that has one.
    #[inline]
    pub fn distance(self, word: u32) -> Option<i64> {
        if word & self.row().bits != self.row().bits {
            return None;
        }
        self.decode(self.with_distance(word, 0)?)?;
        self.last_field()?.decode_distance(word)
    }

    /// A word of this row with another distance, if it reaches that far.
    #[inline]
    pub fn with_distance(self, word: u32, distance: i64) -> Option<u32> {
        let field = self.last_field()?;
        let old = field.encode_distance(field.decode_distance(word)?)?;
        Some(word ^ old | field.encode_distance(distance)?)
    }
}

impl Inst {
    /// The conditional branch that is taken when this one is not.
    pub fn inverted(mut self) -> Inst {
        match self.op {
            Op::Cbz => self.op = Op::Cbnz,
            Op::Cbnz => self.op = Op::Cbz,
            Op::Tbz => self.op = Op::Tbnz,
            Op::Tbnz => self.op = Op::Tbz,
            _ => {
                self.operands[0] = Cond::from_number(self.number(0).unwrap_or(0)).inverted().into()
            }
        }
        self
    }
}
