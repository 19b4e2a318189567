//! The operands of particular instructions, by their meaning.

use super::Function;
use crate::{Block, Constant, Detail, Global, Inst, Opcode, Position, Symbol, Value};
use smallvec::SmallVec;

/// Control flow.
impl Function {
    #[inline]
    pub fn terminator(&self, block: Block) -> Option<Inst> {
        self.last_inst(block).filter(|&inst| self.opcode(inst).is_terminator())
    }

    /// The blocks among a terminator's operands, once for each edge.
    #[inline]
    pub fn targets(&self, terminator: Inst) -> impl DoubleEndedIterator<Item = Block> + Clone {
        self.operands(terminator).iter().filter_map(|operand| operand.as_block())
    }

    /// Once for each edge.
    #[inline]
    pub fn successors(&self, block: Block) -> impl DoubleEndedIterator<Item = Block> + Clone {
        let operands = self.terminator(block).map_or(&[][..], |inst| self.operands(inst));
        operands.iter().filter_map(|operand| operand.as_block())
    }

    /// Once for each edge, in LLVM's order: the newest edge first.
    #[inline]
    pub fn predecessors(&self, block: Block) -> impl Iterator<Item = Block> {
        let branches = self.users(block).filter(|&user| self.opcode(user).is_terminator());
        branches.filter_map(|branch| self.placed_in(branch))
    }

    /// The predecessor, if exactly one edge enters.
    pub fn single_predecessor(&self, block: Block) -> Option<Block> {
        let mut predecessors = self.predecessors(block);
        predecessors.next().filter(|_| predecessors.next().is_none())
    }

    /// Which operand of a terminator holds its `index`th target.
    pub(crate) fn target_operand(&self, terminator: Inst, index: usize) -> usize {
        if self.opcode(terminator) == Opcode::Switch {
            return 1 + 2 * index;
        }
        let operands = self.operands(terminator);
        operands.iter().take_while(|operand| operand.as_block().is_none()).count() + index
    }

    pub fn set_target(&mut self, terminator: Inst, index: usize, target: Block) {
        self.set_operand(terminator, self.target_operand(terminator, index), target);
    }

    /// Redirects every edge of a terminator that leads to `old`. Phis are left alone.
    pub fn replace_target(&mut self, terminator: Inst, old: Block, new: Block) {
        for index in 0..self.operands(terminator).len() {
            if self.operand(terminator, index) == old.into() {
                self.set_operand(terminator, index, new);
            }
        }
    }

    pub fn switch_cases(&self, switch: Inst) -> impl Iterator<Item = (Constant, Block)> {
        let pairs = self.operands(switch)[2..].chunks_exact(2);
        pairs.filter_map(|pair| Some((pair[0].as_constant()?, pair[1].as_block()?)))
    }

    /// Where an `invoke`, `cleanupret` or `catchswitch` unwinds to, unless that is the caller.
    pub fn unwind_target(&self, inst: Inst) -> Option<Block> {
        match (self.opcode(inst), self.op(inst).detail) {
            (Opcode::Invoke, _) => self.targets(inst).next_back(),
            (Opcode::CleanupRet, _) | (_, Detail::HasUnwind) => self.targets(inst).next(),
            _ => None,
        }
    }

    /// The handlers of a `catchswitch`.
    pub fn handlers(&self, switch: Inst) -> impl Iterator<Item = Block> {
        self.targets(switch).skip(self.unwind_target(switch).iter().len())
    }

    /// What a `catchswitch`, `catchpad` or `cleanuppad` is `within`.
    pub fn parent_pad(&self, pad: Inst) -> Option<Value> {
        match self.opcode(pad) {
            Opcode::CatchSwitch => self.operands(pad).first().copied(),
            Opcode::CatchPad | Opcode::CleanupPad => self.operands(pad).last().copied(),
            _ => None,
        }
    }
}

/// Phis.
impl Function {
    #[inline]
    pub fn phis(&self, block: Block) -> impl Iterator<Item = Inst> + Clone {
        self.insts(block).take_while(|&inst| self.opcode(inst) == Opcode::Phi)
    }

    pub fn first_non_phi(&self, block: Block) -> Option<Inst> {
        self.insts(block).find(|&inst| self.opcode(inst) != Opcode::Phi)
    }

    /// The first place for an ordinary instruction: after the phis and any exception pad.
    pub fn insertion_point(&self, block: Block) -> Position {
        match self.first_non_phi(block) {
            Some(pad) if self.opcode(pad).is_eh_pad() => Position::After(pad),
            Some(inst) => Position::BeforeRecords(inst),
            None => Position::End(block),
        }
    }

    #[inline]
    pub fn incoming(&self, phi: Inst) -> impl DoubleEndedIterator<Item = (Value, Block)> + Clone {
        self.operands(phi).iter().copied().zip(self.incoming_blocks(phi).iter().copied())
    }

    pub fn incoming_index(&self, phi: Inst, from: Block) -> Option<usize> {
        self.incoming_blocks(phi).iter().position(|&block| block == from)
    }

    pub fn incoming_value(&self, phi: Inst, from: Block) -> Option<Value> {
        self.incoming_index(phi, from).map(|index| self.operand(phi, index))
    }

    /// In the phis of `block`, what came from `old` now comes from `new`.
    pub fn rename_in_phis(&mut self, block: Block, old: Block, new: Block) {
        let mut next = self.first_inst(block);
        while let Some(phi) = next.filter(|&inst| self.opcode(inst) == Opcode::Phi) {
            for index in 0..self.operands(phi).len() {
                if self.incoming_blocks(phi)[index] == old {
                    self.set_incoming_block(phi, index, new);
                }
            }
            next = self.next_inst(phi);
        }
    }

    /// [`Function::rename_in_phis`] for each successor of `block`.
    pub fn rename_in_successor_phis(&mut self, block: Block, old: Block, new: Block) {
        let mut successors: SmallVec<[Block; 4]> = self.successors(block).collect();
        successors.sort_unstable();
        successors.dedup();
        for successor in successors {
            self.rename_in_phis(successor, old, new);
        }
    }
}

/// Calls, invokes and callbrs.
impl Function {
    #[inline]
    pub fn callee(&self, call: Inst) -> Value {
        *self.operands(call).last().expect("a call has a callee")
    }

    /// The global that an instruction calls by name, if it is a call. The types may disagree.
    #[inline]
    pub fn direct_callee(&self, inst: Inst) -> Option<Global> {
        self.opcode(inst).is_call().then(|| self.callee(inst).as_global())?
    }

    fn bundle_sizes(&self, call: Inst) -> &'static [(Symbol, u32)] {
        self.op(call).call().map_or(&[], |call| self.cx.bundles(call.bundles))
    }

    #[inline]
    pub fn call_args(&self, call: Inst) -> &[Value] {
        let operands = self.operands(call);
        let others = &operands[..operands.len() - 1];
        let targets = match self.opcode(call) {
            Opcode::Invoke => 2,
            Opcode::CallBr => others.iter().rev().map_while(|operand| operand.as_block()).count(),
            _ => 0,
        };
        let bundled: u32 = self.bundle_sizes(call).iter().map(|&(_, size)| size).sum();
        &others[..others.len().saturating_sub(targets + bundled as usize)]
    }

    /// Each bundle's tag and operands.
    pub fn bundles(&self, call: Inst) -> impl Iterator<Item = (&'static [u8], &[Value])> {
        let mut rest = &self.operands(call)[self.call_args(call).len()..];
        self.bundle_sizes(call).iter().map(move |&(tag, size)| {
            (self.cx.text(tag), rest.split_off(..size as usize).unwrap_or_default())
        })
    }
}
