//! Which machine registers instructions touch, and which hold a value where.

use super::{Block, Cfg, Implicit, MachineFunction, numbered};
use cranelift_entity::EntityRef;
use litkit_aarch64::{Effects, Inst, RegSet};

impl MachineFunction {
    #[inline]
    pub(crate) fn implicit(&self, inst: &Inst) -> Option<&Implicit> {
        inst.has(Effects::IMPLICIT).then(|| &self.implicits[numbered(inst, 1)])
    }

    #[inline]
    pub(crate) fn is_call(&self, inst: &Inst) -> bool {
        self.implicit(inst).is_some_and(|implicit| implicit.is_call)
    }

    /// The machine registers that it reads, and those that it writes.
    #[inline]
    pub(crate) fn touched(&self, inst: &Inst) -> (RegSet, RegSet) {
        let (mut reads, mut writes) = self
            .implicit(inst)
            .map_or(Default::default(), |implicit| (implicit.reads, implicit.writes));
        for (position, reg) in inst.regs() {
            if inst.op.reads(position) {
                reads.insert(reg);
            }
            if inst.op.writes(position) {
                writes.insert(reg);
            }
        }
        (reads, writes)
    }

    pub(crate) fn live_out(&self, block: Block) -> RegSet {
        self.successors(block)
            .fold(RegSet::EMPTY, |live, successor| live | self.blocks[successor].live_in)
    }

    /// Computes `live_in` of every block, once registers are allocated.
    pub(crate) fn find_live_registers(&mut self, cfg: &Cfg) {
        let mut written = vec![RegSet::EMPTY; self.blocks.len()];
        for &block in &self.order {
            let mut read = RegSet::EMPTY;
            for inst in &self.blocks[block].insts {
                let (reads, writes) = self.touched(inst);
                read |= reads - written[block.index()];
                written[block.index()] |= writes;
            }
            self.blocks[block].live_in = read;
        }
        let mut pending = self.order.clone();
        while let Some(block) = pending.pop() {
            let live = self.blocks[block].live_in;
            for &before in cfg.before(block) {
                let missing = live - written[before.index()] - self.blocks[before].live_in;
                if !missing.is_empty() {
                    self.blocks[before].live_in |= missing;
                    pending.push(before);
                }
            }
        }
    }
}
