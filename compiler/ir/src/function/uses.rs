//! Operands and use lists.
//!
//! A new use goes to the front of its value's list, as in LLVM, and that order decides the order
//! of predecessors. Uses by metadata are on a second list, so they never affect a transform.

use super::Function;
use crate::{Block, Constant, EntityRef, Inst, Opcode, Value, ValueKind, Wrapped};

entity!(
    /// One operand of one instruction. It is void once operands are added to or removed from it.
    pub Use
);

/// A run of operands.
#[derive(Clone, Copy, Default)]
pub(super) struct Span {
    start: u32,
    len: u32,
}

impl Span {
    #[inline]
    pub(super) fn range(self) -> std::ops::Range<usize> {
        self.start as usize..self.start as usize + self.len as usize
    }
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct UseHeads {
    real: Option<Use>,
    debug: Option<Use>,
}

#[derive(Clone, Copy)]
pub(super) struct Link {
    /// An instruction or a [`Wrapped`]. It also owns the spare slots after its operands.
    user: Value,
    prev: Option<Use>,
    next: Option<Use>,
}

/// What a slot holds that is not an operand.
const SPARE: Value = Value(Constant::FALSE.0);

/// Reading.
impl Function {
    #[inline]
    pub fn operands(&self, inst: Inst) -> &[Value] {
        &self.operands[self.insts[inst].operands.range()]
    }

    #[inline]
    pub fn operand(&self, inst: Inst, index: usize) -> Value {
        self.operands(inst)[index]
    }

    #[inline]
    pub fn operand_use(&self, inst: Inst, index: usize) -> Use {
        let span = self.insts[inst].operands;
        assert!(index < span.len as usize);
        Use::new(span.start as usize + index)
    }

    #[inline]
    pub fn used_value(&self, operand: Use) -> Value {
        self.operands[operand.index()]
    }

    #[inline]
    pub fn user(&self, operand: Use) -> Inst {
        self.links[operand.index()].user.as_inst().expect("a use by an instruction")
    }

    /// Which operand of its user it is.
    #[inline]
    pub fn operand_index(&self, operand: Use) -> usize {
        operand.index() - self.insts[self.user(operand)].operands.start as usize
    }

    #[inline]
    fn heads(&self, value: Value) -> UseHeads {
        match value.kind() {
            ValueKind::Inst(inst) => self.insts[inst].uses,
            ValueKind::Arg(arg) => self.args[arg].uses,
            ValueKind::Block(block) => self.blocks[block].uses,
            _ => UseHeads::default(),
        }
    }

    /// Constants have no use lists: for them this and all that follows finds nothing.
    #[inline]
    pub fn first_use(&self, value: impl Into<Value>) -> Option<Use> {
        self.heads(value.into()).real
    }

    #[inline]
    pub(crate) fn next_use(&self, operand: Use) -> Option<Use> {
        self.links[operand.index()].next
    }

    /// The newest first.
    #[inline]
    pub fn uses(&self, value: impl Into<Value>) -> impl Iterator<Item = Use> {
        std::iter::successors(self.first_use(value), |&operand| self.next_use(operand))
    }

    /// Once for each use.
    #[inline]
    pub fn users(&self, value: impl Into<Value>) -> impl Iterator<Item = Inst> {
        self.uses(value).map(|operand| self.user(operand))
    }

    #[inline]
    pub fn is_used(&self, value: impl Into<Value>) -> bool {
        self.first_use(value).is_some()
    }

    #[inline]
    pub fn has_one_use(&self, value: impl Into<Value>) -> bool {
        self.first_use(value).is_some_and(|only| self.next_use(only).is_none())
    }

    /// The metadata operands that hold a value, once for each time that they do.
    pub fn debug_uses(&self, value: impl Into<Value>) -> impl Iterator<Item = Wrapped> {
        std::iter::successors(self.heads(value.into()).debug, |&operand| self.next_use(operand))
            .filter_map(|operand| self.links[operand.index()].user.as_wrapped())
    }

    /// Parallel to a phi's operands.
    #[inline]
    pub fn incoming_blocks(&self, phi: Inst) -> &[Block] {
        debug_assert_eq!(self.opcode(phi), Opcode::Phi);
        self.incoming.get(self.insts[phi].operands.range()).unwrap_or_default()
    }
}

/// Changing.
impl Function {
    #[inline]
    fn head_mut(&mut self, operand: Use) -> Option<&mut Option<Use>> {
        let heads = match self.operands[operand.index()].kind() {
            ValueKind::Inst(inst) => &mut self.insts[inst].uses,
            ValueKind::Arg(arg) => &mut self.args[arg].uses,
            ValueKind::Block(block) => &mut self.blocks[block].uses,
            _ => return None,
        };
        let by_inst = self.links[operand.index()].user.as_inst().is_some();
        Some(if by_inst { &mut heads.real } else { &mut heads.debug })
    }

    #[inline]
    fn link(&mut self, operand: Use) {
        let Some(head) = self.head_mut(operand) else { return };
        let next = head.replace(operand);
        let link = &mut self.links[operand.index()];
        (link.prev, link.next) = (None, next);
        if let Some(next) = next {
            self.links[next.index()].prev = Some(operand);
        }
    }

    /// Makes the neighbours of `operand` point at others in its stead.
    #[inline]
    fn bypass(&mut self, operand: Use, as_next: Option<Use>, as_prev: Option<Use>) {
        let Link { prev, next, .. } = self.links[operand.index()];
        let Some(head) = self.head_mut(operand) else { return };
        match prev {
            None => *head = as_next,
            Some(prev) => self.links[prev.index()].next = as_next,
        }
        if let Some(next) = next {
            self.links[next.index()].prev = as_prev;
        }
    }

    #[inline]
    pub fn set_use(&mut self, operand: Use, value: impl Into<Value>) {
        let Link { prev, next, .. } = self.links[operand.index()];
        self.bypass(operand, next, prev);
        self.operands[operand.index()] = value.into();
        self.link(operand);
    }

    #[inline]
    pub fn set_operand(&mut self, inst: Inst, index: usize, value: impl Into<Value>) {
        self.set_use(self.operand_use(inst, index), value);
    }

    /// Moves an operand to a spare slot of the same user, keeping its place in the use list.
    fn relocate(&mut self, from: usize, to: usize) {
        self.bypass(Use::new(from), Some(Use::new(to)), Some(Use::new(to)));
        self.links[to] = self.links[from];
        self.operands[to] = std::mem::replace(&mut self.operands[from], SPARE);
    }

    /// Exchanges two operands. Each keeps its place in its value's use list.
    pub fn swap_operands(&mut self, inst: Inst, a: usize, b: usize) {
        let (a, b) = (self.operand_use(inst, a).index(), self.operand_use(inst, b).index());
        if self.operands[a] != self.operands[b] {
            let spare = self.allocate_operands(inst.into(), &[SPARE]).range().start;
            self.relocate(a, spare);
            self.relocate(b, a);
            self.relocate(spare, b);
            self.operands.pop();
            self.links.pop();
        }
    }

    #[inline]
    pub(super) fn allocate_operands(&mut self, user: Value, values: &[Value]) -> Span {
        let span = Span { start: self.operands.len() as u32, len: values.len() as u32 };
        for &value in values {
            self.operands.push(value);
            self.links.push(Link { user, prev: None, next: None });
            self.link(Use::new(self.operands.len() - 1));
        }
        span
    }

    pub(super) fn release_operands(&mut self, span: Span) {
        for index in span.range() {
            if let Some(wrapped) = self.operands[index].as_wrapped() {
                self.release_wrapped(wrapped);
            }
            self.set_use(Use::new(index), SPARE);
        }
    }

    /// Keeps the first `len` operands.
    pub fn truncate_operands(&mut self, inst: Inst, len: usize) {
        let span = self.insts[inst].operands;
        let kept = span.len.min(len as u32);
        self.release_operands(Span { start: span.start + kept, len: span.len - kept });
        self.insts[inst].operands.len = kept;
    }

    /// Leaves it without operands, so that it keeps nothing alive until it is erased.
    pub fn drop_operands(&mut self, inst: Inst) {
        self.truncate_operands(inst, 0);
    }

    /// Appends an operand, in amortised constant time. A phi takes [`Function::add_incoming`].
    pub fn push_operand(&mut self, inst: Inst, value: impl Into<Value>) {
        let old = self.insts[inst].operands.range();
        let spare = Link { user: inst.into(), prev: None, next: None };
        if self.links.get(old.end).is_none_or(|link| link.user != spare.user) {
            let at_end = old.end == self.operands.len();
            let start = if at_end { old.start } else { self.operands.len() };
            let end = start + if at_end { old.len() + 1 } else { 2 * old.len() + 2 };
            self.operands.resize(end, SPARE);
            self.links.resize(end, spare);
            if !at_end {
                self.move_operands(inst, start);
            }
        }
        self.insts[inst].operands.len += 1;
        self.set_operand(inst, old.len(), value);
    }

    fn move_operands(&mut self, inst: Inst, start: usize) {
        let old = self.insts[inst].operands.range();
        for (offset, from) in old.clone().enumerate() {
            self.relocate(from, start + offset);
        }
        if self.opcode(inst) == Opcode::Phi && !old.is_empty() {
            self.incoming.resize(start + old.len(), Block::new(0));
            self.incoming.copy_within(old, start);
        }
        self.insts[inst].operands.start = start as u32;
    }

    /// Removes an operand, and a phi's block with it; those after it move up.
    pub fn remove_operand(&mut self, inst: Inst, index: usize) {
        let (at, end) =
            (self.operand_use(inst, index).index(), self.insts[inst].operands.range().end);
        for slot in at..end - 1 {
            self.set_use(Use::new(slot), self.operands[slot + 1]);
        }
        if self.opcode(inst) == Opcode::Phi {
            self.incoming.copy_within(at + 1..end, at);
        }
        self.set_use(Use::new(end - 1), SPARE);
        self.insts[inst].operands.len -= 1;
    }

    /// Removes one entry of a phi. As in LLVM 22, the last entry takes its place.
    pub fn remove_incoming(&mut self, phi: Inst, index: usize) {
        let last = self.operands(phi).len() - 1;
        self.set_incoming_block(phi, index, self.incoming_blocks(phi)[last]);
        self.replace_by_last(phi, index, 1);
    }

    /// Removes a case of a `switch`, counted from 0. As in LLVM, the last case takes its place.
    pub fn remove_case(&mut self, switch: Inst, index: usize) {
        self.replace_by_last(switch, 2 + 2 * index, 2);
    }

    fn replace_by_last(&mut self, inst: Inst, index: usize, count: usize) {
        let last = self.operands(inst).len() - count;
        for offset in (0..count).filter(|_| index != last) {
            self.set_operand(inst, index + offset, self.operand(inst, last + offset));
        }
        self.truncate_operands(inst, last);
    }

    pub fn add_incoming(&mut self, phi: Inst, value: impl Into<Value>, block: Block) {
        self.push_operand(phi, value);
        let end = self.insts[phi].operands.range().end;
        self.incoming.resize(self.incoming.len().max(end), block);
        self.incoming[end - 1] = block;
    }

    pub fn set_incoming_block(&mut self, phi: Inst, index: usize, block: Block) {
        let slot = self.operand_use(phi, index).index();
        self.incoming[slot] = block;
    }

    /// Redirects every use of a local value, those in debug records too. Replacing a block also
    /// renames it in the phis of its successors.
    pub fn replace_all_uses(&mut self, old: impl Into<Value>, new: impl Into<Value>) {
        let (old, new) = (old.into(), new.into());
        if old == new {
            return;
        }
        self.replace_debug_uses(old, new);
        while let Some(operand) = self.first_use(old) {
            self.set_use(operand, new);
        }
        if let (Some(old), Some(new)) = (old.as_block(), new.as_block()) {
            self.rename_in_successor_phis(old, old, new);
        }
    }

    pub fn replace_debug_uses(&mut self, old: impl Into<Value>, new: impl Into<Value>) {
        let (old, new) = (old.into(), new.into());
        while let Some(operand) = self.heads(old).debug.filter(|_| old != new) {
            self.set_use(operand, new);
        }
    }

    /// Redirects the uses by instructions that `should_replace` picks.
    pub fn replace_uses_if(
        &mut self,
        old: impl Into<Value>,
        new: impl Into<Value>,
        mut should_replace: impl FnMut(&Function, Use) -> bool,
    ) {
        let new = new.into();
        let mut next = self.first_use(old);
        while let Some(operand) = next {
            next = self.next_use(operand);
            if should_replace(self, operand) {
                self.set_use(operand, new);
            }
        }
    }

    /// Puts the uses of one value, all of which must be given, in this order.
    pub fn order_uses(&mut self, uses: &[Use]) {
        for &operand in uses.iter().rev() {
            self.set_use(operand, self.used_value(operand));
        }
    }
}
