//! Chains of shifts, masks and extensions that one instruction does.

use super::{Selector, word};
use crate::machine::Class;
use litkit_aarch64::immediate::mask;
use litkit_aarch64::{Op, Reg, Size};
use litkit_ir::{Opcode, Value};

const DEEPEST: u32 = 3;

/// `width` bits of `source`, moved from `from` to `to`. Below them are zeros, and above them zeros or
/// copies of the top one.
#[derive(Clone, Copy)]
struct Field {
    source: Value,
    from: u32,
    width: u32,
    to: u32,
    is_signed: bool,
}

impl Field {
    fn end(self) -> u32 {
        self.to + self.width
    }

    /// What is left of it between two bits.
    fn clipped(self, start: u32, end: u32) -> Option<Field> {
        let to = self.to.max(start);
        let width = self.end().min(end).checked_sub(to).filter(|&width| width > 0)?;
        Some(Field { from: self.from + to - self.to, width, to, ..self })
    }

    /// With zeros from `end` on, if it has no copies of its sign before that.
    fn unsigned_to(self, end: u32) -> Option<Field> {
        (!self.is_signed || self.end() >= end).then_some(Field { is_signed: false, ..self })
    }

    /// With the sign of a value of so many bits.
    fn signed_at(self, bits: u32) -> Field {
        Field { is_signed: self.is_signed || self.end() == bits, ..self }
    }

    fn is_one_instruction(self) -> bool {
        self.from == 0 || self.to == 0
    }

    /// The last two operands of `ubfm`.
    fn operands(self, size: Size) -> (u32, u32) {
        ((size.bits() + self.from - self.to) % size.bits(), self.from + self.width - 1)
    }
}

impl Selector<'_> {
    /// Looks through at most `depth` instructions.
    fn as_field(&self, value: Value, depth: u32) -> Option<Field> {
        use Opcode::*;
        let bits = self.bits(value);
        let Some(depth) = depth.checked_sub(1) else {
            return (bits <= 64).then_some(Field {
                source: value,
                from: 0,
                width: bits,
                to: 0,
                is_signed: false,
            });
        };
        let inst = value.as_inst()?;
        let (opcode, operands) = (self.f.opcode(inst), self.f.operands(inst));
        let number = match opcode {
            And | Shl | LShr | AShr => self.number(operands[1])? as u64 & mask(bits),
            ZExt | SExt | Trunc => 0,
            _ => return None,
        };
        let inner = self
            .as_field(operands[0], depth)
            .filter(|_| depth == 0 || self.is_only_for_here(operands[0]))?;
        let amount = (number < bits.into()).then_some(number as u32);
        let lowered = |field: Field| {
            field
                .clipped(amount?, bits)
                .map(|field| Field { to: field.to - number as u32, ..field })
        };
        match opcode {
            Trunc => inner.clipped(0, bits),
            ZExt => inner.unsigned_to(self.bits(operands[0])),
            SExt => Some(inner.signed_at(self.bits(operands[0]))),
            Shl => Field { to: inner.to + amount?, ..inner }.clipped(0, bits),
            LShr => lowered(inner.unsigned_to(bits)?),
            AShr => lowered(inner.signed_at(bits)),
            _ => {
                let (start, end) = (number.trailing_zeros(), 64 - number.leading_zeros());
                inner
                    .unsigned_to(end)?
                    .clipped(start, end)
                    .filter(|_| number.count_ones() == end - start)
            }
        }
    }

    fn as_one_field(&self, value: Value) -> Option<Field> {
        let deepest = if self.out.traits.optimizes { DEEPEST } else { 1 };
        (1..=deepest).rev().find_map(|depth| {
            self.as_field(value, depth).filter(|field| field.is_one_instruction())
        })
    }

    /// `None` if the value is no such chain.
    pub(super) fn bit_field(&mut self, value: Value) -> Option<Reg> {
        let (bits, field) = (self.bits(value), self.as_one_field(value)?);
        if field.from == 0 && field.to == 0 {
            if field.width == self.bits(field.source) {
                return Some(self.extended_to(field.source, field.is_signed, bits));
            }
            let source = self.reg(field.source);
            return Some(self.extend(source, field.width, field.is_signed, word(bits)));
        }
        let size =
            word((field.from + field.width).max(if field.is_signed { bits } else { field.end() }));
        let (source, (rotation, top)) = (self.reg(field.source), field.operands(size));
        Some(self.make(
            if field.is_signed { Op::Sbfm } else { Op::Ubfm },
            size,
            (source, rotation, top),
        ))
    }

    /// `(kept & ~mask) | field`, where the field fills the mask, is `bfi` or `bfxil`.
    pub(super) fn bit_insertion(&mut self, masked: Value, inserted: Value) -> Option<Reg> {
        let ([kept, holes], bits) = (self.only_for_here(masked, Opcode::And)?, self.bits(masked));
        let field = self.as_one_field(inserted).filter(|_| self.is_only_for_here(inserted))?;
        let fills = !self.number(holes)? as u64 & mask(bits) == mask(field.width) << field.to;
        let field = field.unsigned_to(bits).filter(|_| fills)?;
        let size = word(bits.max(field.from + field.width));
        let (kept, source, (rotation, top)) =
            (self.reg(kept), self.reg(field.source), field.operands(size));
        Some(self.update(Class::General, kept, Op::Bfm, size, (source, rotation, top)))
    }
}
