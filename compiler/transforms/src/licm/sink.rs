//! Computing in a loop's exits what only they use.

use super::Mover;
use crate::loops::{close_in, split_exit};
use crate::utils::debug_info::{drop_location, salvage};
use crate::utils::merging::distinct_predecessors;
use litkit_analysis::effects::{always_continues, is_trivially_dead, may_write_memory};
use litkit_ir::{Block, Inst, Opcode, Type};
use litkit_passes::remarks::Kind;
use rustc_hash::FxHashMap;

impl Mover<'_> {
    pub(super) fn sink(&mut self) -> bool {
        let mut changed = false;
        for block in self.own_blocks().into_iter().rev() {
            for inst in self.f.insts_backwards(block).collect::<Vec<_>>() {
                let (module, f) = (self.module, &*self.f);
                let is_exit_phi = |user| {
                    let home = f.block_of(user);
                    f.opcode(user) == Opcode::Phi
                        && !self.shape.contains(home)
                        && f.first_non_phi(home).is_some_and(|first| !f.opcode(first).is_eh_pad())
                };
                let is_pure = || {
                    f.operands(inst).iter().all(|&operand| f.ty(operand) != Type::TOKEN)
                        && !may_write_memory(module, f, inst)
                        && always_continues(module, f, inst)
                };
                let can_sink = f.is_used(inst)
                    && f.users(inst).all(is_exit_phi)
                    && is_pure()
                    && self.can_move(inst);
                if is_trivially_dead(module, f, inst)
                    || can_sink && self.copy_to_exits(inst).is_some()
                {
                    salvage(module, self.f, inst);
                    self.f.erase(inst);
                    changed = true;
                }
            }
        }
        changed
    }

    fn copy_to_exits(&mut self, inst: Inst) -> Option<()> {
        // A phi that has other values too gets a block for each of its edges.
        let is_mixed =
            |this: &Self, phi| this.f.operands(phi).iter().any(|&value| value != inst.into());
        while let Some(phi) = { self.f.users(inst).find(|&phi| is_mixed(self, phi)) } {
            let exit = self.f.block_of(phi);
            let sources = distinct_predecessors(self.f, exit);
            if sources.iter().any(|&from| {
                self.f.terminator(from).is_some_and(|end| self.f.opcode(end) == Opcode::IndirectBr)
            }) {
                return None;
            }
            self.shape.exits.retain(|&other| other != exit);
            for from in sources {
                self.shape.exits.push(split_exit(
                    self.f,
                    self.loops,
                    exit,
                    &[from],
                    ".split.loop.exit",
                )?);
            }
        }
        self.remark(Kind::Passed, "InstSunk", inst, |remark| {
            remark.text("sinking ").value("Inst", self.f.opcode(inst).name())
        });
        let mut copies = FxHashMap::<Block, Inst>::default();
        while let Some(phi) = { self.f.users(inst).next() } {
            let copy =
                *copies.entry(self.f.block_of(phi)).or_insert_with(|| self.copy_behind(inst, phi));
            self.f.replace_all_uses(phi, copy);
            self.f.erase(phi);
        }
        Some(())
    }

    fn copy_behind(&mut self, inst: Inst, phi: Inst) -> Inst {
        let (exit, f) = (self.f.block_of(phi), &mut *self.f);
        let copy = f.duplicate(inst);
        f.insert(copy, f.insertion_point(exit));
        drop_location(self.module, f, copy);
        if !f.name(inst).is_empty() {
            f.set_name(copy, f.derived_name(inst, ".le"));
        }
        for index in 0..f.operands(copy).len() {
            let operand = close_in(f, self.loops, f.operand(copy, index), exit);
            f.set_operand(copy, index, operand);
        }
        copy
    }
}
