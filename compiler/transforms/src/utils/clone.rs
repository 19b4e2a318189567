//! Copying instructions and blocks within one function.

use super::scopes::ScopeCopies;
use litkit_ir::{Block, Function, Inst, Module, Opcode, Position, Record, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// What stands for each value and block in a copy. The others stand for themselves.
pub(crate) type Copies = FxHashMap<Value, Value>;

pub(crate) fn mapped(copies: &Copies, value: impl Into<Value>) -> Value {
    let value = value.into();
    if value.is_local() { copies.get(&value).copied().unwrap_or(value) } else { value }
}

pub(crate) fn mapped_block(copies: &Copies, block: Block) -> Block {
    mapped(copies, block).as_block().unwrap_or(block)
}

fn remap_wrapped(f: &mut Function, value: Value, copies: &Copies) {
    let Some(wrapped) = value.as_wrapped() else { return };
    for index in 0..f.wrapped_values(wrapped).len() {
        f.set_wrapped_value(wrapped, index, mapped(copies, f.wrapped_values(wrapped)[index]));
    }
}

/// Makes an instruction and the debug records before it refer to the copies.
pub(crate) fn remap(f: &mut Function, inst: Inst, copies: &Copies) {
    for index in 0..f.operands(inst).len() {
        let old = f.operand(inst, index);
        remap_wrapped(f, old, copies);
        if mapped(copies, old) != old {
            f.set_operand(inst, index, mapped(copies, old));
        }
        if f.opcode(inst) == Opcode::Phi {
            f.set_incoming_block(inst, index, mapped_block(copies, f.incoming_blocks(inst)[index]));
        }
    }
    for record in SmallVec::<[_; 4]>::from_slice(f.records(inst)) {
        f.record(record).operands().for_each(|held| remap_wrapped(f, held, copies));
    }
}

/// With its debug records, and with the operands that it has.
fn duplicate_at(f: &mut Function, inst: Inst, position: Position) -> Inst {
    let copy = f.duplicate(inst);
    f.insert(copy, position);
    for record in SmallVec::<[_; 4]>::from_slice(f.records(inst)) {
        let content: Record = f.copy_record(record);
        f.insert_record(content, Position::Before(copy));
    }
    copy
}

/// A copy without a name, whose operands have been copied already.
pub(crate) fn copy_inst(f: &mut Function, inst: Inst, position: Position, copies: &Copies) -> Inst {
    let copy = duplicate_at(f, inst, position);
    remap(f, copy, copies);
    copy
}

/// Copies blocks to the place before another, or to the end. A value that `copies` has already is
/// not copied. Phis outside the copy get no new entries.
pub(crate) fn copy_blocks(
    module: &Module,
    f: &mut Function,
    blocks: &[Block],
    before: Option<Block>,
    suffix: &str,
    copies: &mut Copies,
) -> Vec<Block> {
    let mut scopes =
        ScopeCopies::of_declared(module, f, blocks.iter().flat_map(|&block| f.insts(block)));
    let name_like = |f: &mut Function, new: Value, old: Value| {
        if !f.name(old).is_empty() {
            f.set_name(new, f.derived_name(old, suffix));
        }
    };
    let (mut new_blocks, mut new_insts) = (Vec::new(), Vec::new());
    for &block in blocks {
        let (new, mut next) = (f.add_block("", before), f.first_inst(block));
        name_like(f, new.into(), block.into());
        copies.insert(block.into(), new.into());
        new_blocks.push(new);
        while let Some(inst) = next {
            next = f.next_inst(inst);
            copies.entry(inst.into()).or_insert_with(|| {
                let copy = duplicate_at(f, inst, Position::End(new));
                name_like(f, copy.into(), inst.into());
                new_insts.push(copy);
                copy.into()
            });
        }
    }
    for inst in new_insts {
        remap(f, inst, copies);
        scopes.apply(module, f, inst);
    }
    new_blocks
}
