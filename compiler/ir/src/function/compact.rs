//! Giving back the room of what has been erased.

use super::Function;
use crate::{Block, Inst, Opcode, Position, Record, SecondaryMap, Value, ValueKind};
use smallvec::SmallVec;

impl Function {
    /// Numbers the instructions and blocks afresh, in their order, so every handle into the function
    /// becomes void. It does nothing if a `blockaddress` holds one.
    pub fn compact(&mut self) {
        if self.blocks().any(|block| self.is_address_taken(block)) {
            return;
        }
        let mut new = Function::new(self.cx, self.global, self.ty);
        (new.declared, new.names) =
            (std::mem::take(&mut self.declared), std::mem::take(&mut self.names));
        new.reserve(self.all_insts().count());
        let mut insts = SecondaryMap::<Inst, Option<Inst>>::with_capacity(self.inst_bound());
        let mut blocks = SecondaryMap::<Block, Option<Block>>::with_capacity(self.block_bound());
        self.args().for_each(|arg| new.adopt_name(arg.into(), self.args[arg].name));
        for block in self.blocks() {
            let copy = *blocks[block].insert(new.add_block("", None));
            new.adopt_name(copy.into(), self.blocks[block].name);
            for inst in self.insts(block) {
                let added = *insts[inst].insert(new.create(*self.op(inst), &[]));
                new.insert(added, Position::End(copy));
            }
        }
        let plain = |value: Value| match value.kind() {
            ValueKind::Inst(inst) => {
                insts[inst].map_or_else(|| self.cx.poison(self.ty(inst)).into(), Value::from)
            }
            ValueKind::Block(block) => blocks[block].map_or(value, Value::from),
            _ => value,
        };
        let any = |new: &mut Function, value: Value| {
            let Some(wrapped) = value.as_wrapped() else { return plain(value) };
            let held: SmallVec<[_; 4]> =
                self.wrapped_values(wrapped).iter().map(|&held| plain(held)).collect();
            if self.is_arg_list(wrapped) { new.wrap_list(&held) } else { new.wrap(held[0]) }
        };
        for (inst, copy) in self.all_insts().filter_map(|inst| Some((inst, insts[inst]?))) {
            if self.opcode(inst) == Opcode::Phi {
                self.incoming(inst).for_each(|(value, from)| {
                    new.add_incoming(copy, plain(value), blocks[from].unwrap_or(from))
                });
            } else {
                let operands: SmallVec<[_; 8]> =
                    self.operands(inst).iter().map(|&value| any(&mut new, value)).collect();
                new.insts[copy].operands = new.allocate_operands(copy.into(), &operands);
            }
            new.set_location(copy, self.location(inst));
            new.set_attachments(copy, self.attachments(inst));
            new.adopt_name(copy.into(), self.insts[inst].name);
            for &record in self.records(inst) {
                let old = *self.record(record);
                let [value, address] =
                    [old.value, old.address].map(|held| held.map(|held| any(&mut new, held)));
                new.insert_record(Record { value, address, ..old }, Position::Before(copy));
            }
        }
        *self = new;
    }
}
