//! Makes the two registers of a copy one, if they are never live at once. Hot copies go first.

use super::intervals::{Intervals, Mentions};
use crate::machine::MachineFunction;
use litkit_aarch64::{Inst, Op, Reg};

fn leader(leaders: &mut [u32], mut index: usize) -> usize {
    while leaders[index] as usize != index {
        leaders[index] = leaders[leaders[index] as usize];
        index = leaders[index] as usize;
    }
    index
}

/// Instructions keep their numbers. Returns whether any has changed.
pub(super) fn run(f: &mut MachineFunction, intervals: &mut Intervals) -> bool {
    let mut copies = Vec::new();
    for block in f.order.iter().map(|&block| &f.blocks[block]) {
        let ends = |inst: &Inst| {
            Some((block.frequency, inst.reg(0)?.virtual_index()?, inst.reg(1)?.virtual_index()?))
        };
        copies.extend(block.insts.iter().filter(|inst| inst.op == Op::Copy).filter_map(ends));
    }
    if copies.is_empty() {
        return false;
    }
    copies.sort_by(|a, b| b.0.total_cmp(&a.0));
    let (mut leaders, points): (Vec<u32>, _) =
        ((0..f.classes.len() as u32).collect(), &mut intervals.points);
    for (_, to, from) in copies {
        let (to, from) = (leader(&mut leaders, to), leader(&mut leaders, from));
        if to != from
            && !intervals.is_banished[to]
            && !intervals.is_banished[from]
            && !points[to].meets(&points[from])
        {
            let absorbed = std::mem::take(&mut points[from]);
            points[to].absorb(absorbed);
            (leaders[from], f.classes[to]) = (to as u32, f.classes[to].max(f.classes[from]));
        }
    }
    for &block in &f.order {
        for inst in &mut f.blocks[block].insts {
            for (position, reg) in inst.regs() {
                reg.virtual_index().inspect(|&index| {
                    inst.operands[position] = Reg::new_virtual(leader(&mut leaders, index)).into()
                });
            }
            if inst.op == Op::Copy && inst.operands[0] == inst.operands[1] {
                *inst = Inst::plain(Op::Nothing, ());
            }
        }
    }
    intervals.mentions = Mentions::new(f);
    true
}
