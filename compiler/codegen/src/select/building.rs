//! Adding machine instructions and blocks.

use super::Selector;
use crate::machine::{self, Block, BlockData, Class, Implicit};
use litkit_aarch64::{Inst, Marks, Op, Operands, Reg, Size};

impl Selector<'_> {
    #[inline]
    pub(super) fn push(&mut self, inst: Inst) {
        self.code.push(Inst { origin: self.origin, ..inst });
    }

    #[inline]
    pub(super) fn put(&mut self, op: Op, size: Size, operands: impl Operands) {
        self.push(Inst::new(op, size, operands));
    }

    pub(super) fn mark_last(&mut self, marks: Marks) {
        self.code.last_mut().into_iter().for_each(|last| last.marks |= marks);
    }

    /// An instruction whose first operand is a new register.
    #[inline]
    pub(super) fn make(&mut self, op: Op, size: Size, sources: impl Operands) -> Reg {
        let class = match op.is_vector_operand(0) {
            Some(true) if size.is_full() => Class::Vector,
            Some(true) => Class::Float,
            _ => Class::General,
        };
        self.make_in(class, op, size, sources)
    }

    #[inline]
    pub(super) fn make_in(
        &mut self,
        class: Class,
        op: Op,
        size: Size,
        sources: impl Operands,
    ) -> Reg {
        let result = self.new_reg(class);
        self.put(op, size, sources.after(result));
        result
    }

    pub(super) fn copy_of(&mut self, source: Reg, class: Class) -> Reg {
        self.make_in(class, Op::Copy, class.size(), (source,))
    }

    /// An instruction that changes a copy of `initial`.
    pub(super) fn update(
        &mut self,
        class: Class,
        initial: Reg,
        op: Op,
        size: Size,
        sources: impl Operands,
    ) -> Reg {
        let result = self.copy_of(initial, class);
        self.put(op, size, sources.after(result));
        result
    }

    pub(super) fn copy_to(&mut self, to: Reg, from: Reg) {
        self.push(machine::copy(self.out.class(to).min(self.out.class(from)).size(), to, from));
    }

    /// Instructions on machine registers, which nothing may come between.
    pub(super) fn bundle(&mut self, insts: Vec<Inst>, implicit: Implicit) {
        self.out
            .bundles
            .push(insts.into_iter().map(|inst| Inst { origin: self.origin, ..inst }).collect());
        let operands = (self.out.bundles.len() - 1, self.out.add_implicit(implicit));
        self.put(Op::Bundle, Size::X, operands);
    }

    pub(super) fn new_block(&mut self) -> Block {
        self.out.blocks.push(BlockData { frequency: 1.0, ..BlockData::default() })
    }

    /// Fills another block, up to its terminator.
    pub(super) fn within(&mut self, block: Block, fill: impl FnOnce(&mut Self)) -> Block {
        let outer = (std::mem::replace(&mut self.block, block), std::mem::take(&mut self.code));
        fill(self);
        self.out.blocks[block].insts = std::mem::replace(&mut self.code, outer.1);
        self.block = outer.0;
        block
    }

    pub(super) fn in_new_block(&mut self, fill: impl FnOnce(&mut Self)) -> Block {
        let block = self.new_block();
        self.within(block, fill)
    }
}
