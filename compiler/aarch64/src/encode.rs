//! From an instruction to its word, and back.

use crate::{Effects, Inst, Op, Operand, Size};

impl Inst {
    /// `None` if the size or an operand is not one that the instruction has.
    #[inline]
    pub fn encode(&self) -> Option<u32> {
        let row = self.op.row();
        if !row.sizes.has(self.size) || row.effects.contains(Effects::PSEUDO) {
            return None;
        }
        let fixed = row.bits | row.sizes.encode(self.size);
        let mut fields = row.form.fields.iter().zip(self.operands);
        fields.try_fold(fixed, |word, (field, operand)| {
            Some(word | field.encode(operand, self.size)?)
        })
    }
}

impl Op {
    /// Whether the operand at a position can be that number.
    #[inline]
    pub fn takes(self, size: Size, position: usize, number: i64) -> bool {
        Operand::holds(number)
            && self.row().form.fields[position].encode(number.into(), size).is_some()
    }

    /// `None` unless this row gives the word. Far quicker than [`decode`].
    #[inline]
    pub fn decode(self, word: u32) -> Option<Inst> {
        let row = self.row();
        if word & row.bits != row.bits {
            return None;
        }
        self.sizes().find_map(|size| {
            let mut inst = Inst::new(self, size, ());
            for (operand, field) in inst.operands.iter_mut().zip(row.form.fields) {
                *operand = field.decode(word, size)?;
            }
            (inst.encode() == Some(word)).then_some(inst)
        })
    }
}

/// `None` for a word that no row gives.
pub fn decode(word: u32) -> Option<Inst> {
    Op::ALL.iter().find_map(|op| op.decode(word))
}
