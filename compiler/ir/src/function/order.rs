//! Which block comes after which, and which instruction stands where.

use super::records::RecordList;
use super::{BlockData, Function};
use crate::{Block, Inst, Op, Opcode, Type};
use std::iter::successors;

/// The gap between the sequence numbers of instructions that are appended.
const STRIDE: u64 = 1 << 24;

#[derive(Clone, Copy, Default)]
pub(super) struct InstPlace {
    block: Option<Block>,
    prev: Option<Inst>,
    next: Option<Inst>,
    /// The debug records that stand just before it.
    pub(super) records: Option<RecordList>,
    /// Grows along the block, with gaps.
    sequence: u64,
}

#[derive(Clone, Copy, Default)]
pub(super) struct BlockPlace {
    prev: Option<Block>,
    next: Option<Block>,
    first: Option<Inst>,
    last: Option<Inst>,
    /// The debug records after the last instruction, while the block lacks its terminator.
    pub(super) trailing: Option<RecordList>,
}

/// A place between instructions. Debug records stand between them too, hence the choice.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Position {
    /// Just before an instruction, after its debug records.
    Before(Inst),
    /// Before an instruction and its debug records.
    BeforeRecords(Inst),
    /// Just after an instruction, before any debug records.
    After(Inst),
    Start(Block),
    End(Block),
}

/// Blocks.
impl Function {
    /// A block that is not in the function's order yet.
    pub fn create_block(&mut self) -> Block {
        self.blocks.push(BlockData::default())
    }

    /// A new block with this name, before another or at the end.
    pub fn add_block(&mut self, name: impl AsRef<[u8]>, before: Option<Block>) -> Block {
        let block = self.create_block();
        self.place_block(block, before);
        self.set_name(block, name);
        block
    }

    /// Inserts or moves a block: before another, or to the end.
    pub fn place_block(&mut self, block: Block, before: Option<Block>) {
        if before == Some(block) {
            return;
        }
        self.detach_block(block);
        let prev = self.block_before(before).replace(block);
        *self.block_after(prev) = Some(block);
        let place = &mut self.blocks[block].place;
        (place.prev, place.next) = (prev, before);
    }

    pub fn place_block_after(&mut self, block: Block, after: Block) {
        self.place_block(block, self.next_block(after));
    }

    pub(super) fn detach_block(&mut self, block: Block) {
        if self.has_block(block) {
            let place = &mut self.blocks[block].place;
            let (prev, next) = (place.prev.take(), place.next.take());
            *self.block_after(prev) = next;
            *self.block_before(next) = prev;
        }
    }

    fn block_after(&mut self, block: Option<Block>) -> &mut Option<Block> {
        block.map_or(&mut self.first_block, |block| &mut self.blocks[block].place.next)
    }

    fn block_before(&mut self, block: Option<Block>) -> &mut Option<Block> {
        block.map_or(&mut self.last_block, |block| &mut self.blocks[block].place.prev)
    }

    /// Whether it is placed and not erased.
    #[inline]
    pub fn has_block(&self, block: Block) -> bool {
        self.blocks[block].place.prev.is_some() || self.first_block == Some(block)
    }

    /// The body must have a block.
    #[inline]
    pub fn entry(&self) -> Block {
        self.first_block.expect("a function body has a block")
    }

    #[inline]
    pub fn last_block(&self) -> Option<Block> {
        self.last_block
    }

    #[inline]
    pub fn next_block(&self, block: Block) -> Option<Block> {
        self.blocks[block].place.next
    }

    #[inline]
    pub fn prev_block(&self, block: Block) -> Option<Block> {
        self.blocks[block].place.prev
    }

    #[inline]
    pub fn blocks(&self) -> impl Iterator<Item = Block> + Clone {
        successors(self.first_block, |&block| self.next_block(block))
    }

    /// Moves what follows `at` into a new block, after this one, and branches to it.
    pub fn split_block(&mut self, at: Position, name: impl AsRef<[u8]>) -> Block {
        let (block, first, _) = self.resolve(at);
        let tail = self.add_block(name, self.next_block(block));
        self.splice(at, Position::End(tail));
        let branch = self.create(Op::new(Opcode::Br, Type::VOID), &[tail.into()]);
        self.set_location(branch, first.and_then(|first| self.location(first)));
        self.insert(branch, Position::End(block));
        self.rename_in_successor_phis(tail, block, tail);
        tail
    }
}

/// Instructions.
impl Function {
    /// `None` before it is inserted, and after it is detached or erased.
    #[inline]
    pub fn placed_in(&self, inst: Inst) -> Option<Block> {
        self.places[inst].block
    }

    /// The instruction must be in a block.
    #[inline]
    pub fn block_of(&self, inst: Inst) -> Block {
        self.placed_in(inst).expect("an instruction in a block")
    }

    #[inline]
    pub fn first_inst(&self, block: Block) -> Option<Inst> {
        self.blocks[block].place.first
    }

    #[inline]
    pub fn last_inst(&self, block: Block) -> Option<Inst> {
        self.blocks[block].place.last
    }

    #[inline]
    pub fn next_inst(&self, inst: Inst) -> Option<Inst> {
        self.places[inst].next
    }

    #[inline]
    pub fn prev_inst(&self, inst: Inst) -> Option<Inst> {
        self.places[inst].prev
    }

    #[inline]
    pub fn insts(&self, block: Block) -> impl Iterator<Item = Inst> + Clone {
        successors(self.first_inst(block), |&inst| self.next_inst(inst))
    }

    #[inline]
    pub fn insts_backwards(&self, block: Block) -> impl Iterator<Item = Inst> + Clone {
        successors(self.last_inst(block), |&inst| self.prev_inst(inst))
    }

    /// Those of every block, in order.
    #[inline]
    pub fn all_insts(&self) -> impl Iterator<Item = Inst> {
        self.blocks().flat_map(|block| self.insts(block))
    }

    /// For two instructions of one block, in constant time.
    #[inline]
    pub fn comes_before(&self, a: Inst, b: Inst) -> bool {
        debug_assert_eq!(self.placed_in(a), self.placed_in(b));
        self.places[a].sequence < self.places[b].sequence
    }

    /// The block, the instruction that follows, and whether debug records precede the position.
    #[inline]
    pub(super) fn resolve(&self, position: Position) -> (Block, Option<Inst>, bool) {
        match position {
            Position::Before(inst) => (self.block_of(inst), Some(inst), true),
            Position::BeforeRecords(inst) => (self.block_of(inst), Some(inst), false),
            Position::After(inst) => (self.block_of(inst), self.next_inst(inst), false),
            Position::Start(block) => (block, self.first_inst(block), false),
            Position::End(block) => (block, None, true),
        }
    }

    #[inline]
    fn inst_after(&mut self, block: Block, inst: Option<Inst>) -> &mut Option<Inst> {
        inst.map_or(&mut self.blocks[block].place.first, |inst| &mut self.places[inst].next)
    }

    #[inline]
    fn inst_before(&mut self, block: Block, inst: Option<Inst>) -> &mut Option<Inst> {
        inst.map_or(&mut self.blocks[block].place.last, |inst| &mut self.places[inst].prev)
    }

    /// Inserts an instruction, or moves it. Its debug records stay where they were.
    #[inline]
    pub fn insert(&mut self, inst: Inst, position: Position) {
        use Position::*;
        if !matches!(position, Before(at) | BeforeRecords(at) | After(at) if at == inst) {
            self.detach(inst);
            self.link_inst(inst, position);
        }
    }

    /// Moves an instruction together with the debug records before it.
    pub fn move_with_records(&mut self, inst: Inst, position: Position) {
        let records = self.places[inst].records.take();
        self.insert(inst, position);
        let before = self.places[inst].records.take();
        for list in [records, before] {
            self.prepend_records(list, self.block_of(inst), Some(inst));
        }
    }

    /// Moves the rest of a block, with its debug records, to a position in another block.
    pub fn splice(&mut self, from: Position, to: Position) {
        let (_, mut next, leave_records) = self.resolve(from);
        let mut last_moved = None;
        while let Some(inst) = next {
            next = self.next_inst(inst);
            match last_moved.replace(inst) {
                Some(prev) => self.move_with_records(inst, Position::After(prev)),
                None if leave_records => {
                    let (block, records) = (self.block_of(inst), self.places[inst].records.take());
                    self.insert(inst, to);
                    self.prepend_records(records, block, None);
                }
                None => self.move_with_records(inst, to),
            }
        }
    }

    /// Takes an instruction out of its block. It keeps its operands, uses and name; its debug
    /// records pass to the next instruction.
    #[inline]
    pub(crate) fn detach(&mut self, inst: Inst) {
        let InstPlace { block: Some(block), prev, next, records, .. } = self.places[inst] else {
            return;
        };
        self.places[inst] = InstPlace::default();
        *self.inst_after(block, prev) = next;
        *self.inst_before(block, next) = prev;
        self.prepend_records(records, block, next);
    }

    #[inline]
    fn link_inst(&mut self, inst: Inst, position: Position) {
        let (block, next, after_records) = self.resolve(position);
        let prev = self.inst_before(block, next).replace(inst);
        *self.inst_after(block, prev) = Some(inst);
        // Nothing may follow a terminator, and no record may precede a phi.
        let adopts = match self.opcode(inst) {
            Opcode::Phi => false,
            opcode => after_records || next.is_none() && opcode.is_terminator(),
        };
        let records = if adopts { self.record_slot(block, next).take() } else { None };
        let low = prev.map_or(0, |prev| self.places[prev].sequence);
        self.places[inst] =
            InstPlace { block: Some(block), prev, next, records: None, sequence: low + STRIDE };
        self.prepend_records(records, block, Some(inst));
        if next.is_some() {
            self.renumber(inst, low);
        }
    }

    /// Numbers `first`, and spreads out as few of its successors as leaves wide gaps. This is
    /// Dietz and Sleator's rule, which costs O(log n) for each insertion, amortised.
    fn renumber(&mut self, first: Inst, low: u64) {
        let (mut count, mut bound) = (1, self.next_inst(first));
        let step = loop {
            let Some(inst) = bound else { break STRIDE };
            let room = self.places[inst].sequence - low;
            if room > count * count {
                break room / (count + 1);
            }
            (count, bound) = (count + 1, self.next_inst(inst));
        };
        let mut next = Some(first);
        for index in 1..=count {
            let Some(inst) = next else { break };
            self.places[inst].sequence = low + index * step;
            next = self.next_inst(inst);
        }
    }
}
