//! Copying a callee into its caller, without the parts that its constant arguments rule out.

use crate::utils::emit::fold;
use crate::utils::merging::append_to_predecessor;
use crate::utils::simplified;
use crate::utils::terminators::{as_jump, end_of, fold_terminator, target_for};
use crate::utils::unreachable::erase_blocks;
use litkit_analysis::effects::is_trivially_dead;
use litkit_ir::{
    Block, EntityRef, EntitySet, Function, Inst, MdKind, Module, Opcode, Position, Record, Value,
    ValueKind,
};
use smallvec::SmallVec;

pub(super) struct Copy {
    /// The new blocks run from here to the end of the caller.
    pub first: Block,
    /// Each instruction that was copied, and its copy, in order.
    pub pairs: Vec<(Inst, Inst)>,
}

struct Copier<'a> {
    module: &'a Module,
    callee: &'a Function,
    f: &'a mut Function,
    args: &'a [Value],
    values: Vec<Option<Value>>,
    blocks: Vec<Option<Block>>,
    /// For a block whose branch was decided, where it goes.
    decided: Vec<Option<Block>>,
}

pub(super) fn copy_body(
    module: &Module,
    callee: &Function,
    f: &mut Function,
    args: &[Value],
    is_simplified: bool,
) -> Copy {
    let (values, blocks) = (vec![None; callee.inst_bound()], vec![None; callee.block_bound()]);
    let mut copier = Copier { module, callee, f, args, values, decided: blocks.clone(), blocks };
    let first = copier.block(callee.entry());
    // Each block comes after those that dominate it, so only phis wait for their operands.
    let mut pending = vec![callee.entry()];
    while let Some(block) = pending.pop() {
        copier.copy_block(block, &mut pending);
    }
    let mut pairs = copier.complete();
    let has_new_operand = |f: &Function, (original, copy): (Inst, Inst)| {
        let (old, new) = (callee.operands(original), f.operands(copy));
        old.len() != new.len()
            || old.iter().zip(new).any(|(old, new)| old.is_local() && !new.is_local())
    };
    for &(original, copy) in &pairs {
        let is_worth_trying = !is_simplified || has_new_operand(f, (original, copy));
        if let Some(value) = is_worth_trying.then(|| simplified(module, f, copy)).flatten() {
            f.replace_all_uses(copy, value);
            if is_trivially_dead(module, f, copy) {
                f.erase(copy);
            }
        }
    }
    tidy(module, f, first);
    pairs.retain(|&(_, copy)| f.placed_in(copy).is_some());
    Copy { first, pairs }
}

impl Copier<'_> {
    fn block(&mut self, old: Block) -> Block {
        *self.blocks[old.index()].get_or_insert_with(|| self.f.create_block())
    }

    fn value(&mut self, old: Value) -> Value {
        match old.kind() {
            ValueKind::Inst(inst) => self.values[inst.index()]
                .unwrap_or_else(|| self.f.cx.poison(self.callee.ty(inst)).into()),
            ValueKind::Arg(arg) => self.args[arg.index()],
            ValueKind::Block(block) => self.block(block).into(),
            ValueKind::Wrapped(wrapped) => {
                let inner = self.callee.wrapped_values(wrapped).iter();
                let inner: SmallVec<[_; 4]> = inner.map(|&value| self.value(value)).collect();
                match self.callee.is_arg_list(wrapped) {
                    true => self.f.wrap_list(&inner),
                    false => self.f.wrap(inner[0]),
                }
            }
            _ => old,
        }
    }

    fn name_like(&mut self, new: Value, old: Value) {
        if !self.callee.name(old).is_empty() {
            self.f.set_name(new, self.callee.derived_name(old, ".i"));
        }
    }

    fn copy_block(&mut self, old: Block, pending: &mut Vec<Block>) {
        let (callee, new) = (self.callee, self.block(old));
        if self.f.has_block(new) {
            return;
        }
        self.f.place_block(new, None);
        self.name_like(new.into(), old.into());
        for inst in callee.insts(old) {
            let (mut op, mut operands) = (*callee.op(inst), SmallVec::<[Value; 8]>::new());
            let condition = matches!(op.opcode, Opcode::Br | Opcode::Switch)
                .then(|| self.value(callee.operand(inst, 0)));
            let decided = condition.and_then(|condition| target_for(callee, inst, condition));
            if let Some(target) = decided {
                (op.opcode, self.decided[old.index()]) = (Opcode::Br, decided);
                operands.push(self.block(target).into());
                pending.push(target);
            } else if op.opcode != Opcode::Phi {
                operands.extend(callee.operands(inst).iter().map(|&operand| self.value(operand)));
                pending.extend(callee.targets(inst));
            }
            if let Some(constant) = fold(self.module, &op, &operands) {
                self.values[inst.index()] = Some(constant);
                continue;
            }
            let copy = self.f.create(op, &operands);
            self.f.insert(copy, Position::End(new));
            self.f.set_location(copy, callee.location(inst));
            self.f.set_attachments(copy, callee.attachments(inst));
            if decided.is_some() {
                self.f.set_attachment(copy, MdKind::PROF, None);
            }
            self.name_like(copy.into(), inst.into());
            self.values[inst.index()] = Some(copy.into());
        }
    }

    fn copy_of(&self, old: Block) -> Option<Block> {
        self.blocks[old.index()].filter(|&new| self.f.has_block(new))
    }

    /// Puts the blocks in the callee's order, and adds phi operands and debug records.
    fn complete(mut self) -> Vec<(Inst, Inst)> {
        let (callee, mut pairs, mut records) = (self.callee, Vec::new(), Vec::new());
        for old in callee.blocks() {
            let Some(new) = self.copy_of(old) else { continue };
            self.f.place_block(new, None);
            for inst in callee.insts(old) {
                records.extend(callee.records(inst));
                let Some(copy) = self.values[inst.index()].and_then(Value::as_inst) else {
                    continue;
                };
                for record in records.drain(..) {
                    let content = *callee.record(record);
                    let [value, address] =
                        [content.value, content.address].map(|held| held.map(|v| self.value(v)));
                    self.f.insert_record(
                        Record { value, address, ..content },
                        Position::Before(copy),
                    );
                }
                if callee.opcode(inst) == Opcode::Phi {
                    self.fill_phi(inst, copy);
                }
                pairs.push((inst, copy));
            }
            // The order of a block's predecessors is that in which their branches were set.
            let end = end_of(self.f, new);
            for index in 0..self.f.operands(end).len() {
                let target = self.f.operand(end, index).as_block();
                target.inspect(|&target| self.f.set_operand(end, index, target));
            }
        }
        pairs
    }

    fn fill_phi(&mut self, old: Inst, phi: Inst) {
        let (callee, mut entered) = (self.callee, SmallVec::<[Block; 4]>::new());
        for (value, from) in callee.incoming(old) {
            let Some(new_from) = self.copy_of(from) else { continue };
            match self.decided[from.index()] {
                Some(target) if target != callee.block_of(old) || entered.contains(&from) => {
                    continue;
                }
                Some(_) => entered.push(from),
                None => {}
            }
            let value = self.value(value);
            self.f.add_incoming(phi, value, new_from);
        }
    }
}

/// Folds the branches that have become constant, and joins straight runs of blocks.
fn tidy(module: &Module, f: &mut Function, first: Block) {
    let blocks: Vec<_> = std::iter::successors(Some(first), |&block| f.next_block(block)).collect();
    if blocks.iter().fold(false, |changed, &block| fold_terminator(module, f, block) | changed) {
        let (mut live, mut pending) = (EntitySet::new(), vec![first]);
        while let Some(block) = pending.pop() {
            pending.extend(live.insert(block).then(|| f.successors(block)).into_iter().flatten());
        }
        erase_blocks(f, &Vec::from_iter(blocks.iter().copied().filter(|&b| !live.contains(b))));
    }
    for block in blocks {
        let is_named = !f.name(block).is_empty();
        while f.has_block(block)
            && as_jump(f, end_of(f, block))
                .is_some_and(|next| append_to_predecessor(f, next).is_some())
        {
            if !is_named {
                f.clear_name(block);
            }
        }
    }
}
