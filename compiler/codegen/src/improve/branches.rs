//! Branches past empty blocks, orders blocks by frequency, and copies short ones in the place of jumps.

use crate::machine::{Block, Cfg, MachineFunction, NEXT, PAD, as_block};
use crate::{MachinePass, MachineUnit};
use cranelift_entity::EntityRef;
use litkit_aarch64::{Effects, Inst, Op};
use litkit_passes::Preserved;

pub(crate) static FOLD: MachinePass =
    MachinePass::new("branch-folder", "Control Flow Optimizer", fold);
pub(crate) static PLACE: MachinePass =
    MachinePass::new("block-placement", "Branch Probability Basic Block Placement", place);

/// What a taken branch costs, where an instruction costs 1.
const TAKEN_COST: f32 = 0.3;
/// Blocks that run less often than this go to the end.
const COLD: f32 = 1e-3;

fn fold(unit: &mut MachineUnit) -> Preserved {
    let f = &mut *unit.f;
    let forwards = |block: Block| match f.blocks[block].insts[..] {
        [jump] if jump.op == Op::B && f.blocks[block].symbol.is_none() => {
            as_block(jump.operands[0])
        }
        _ => None,
    };
    if !f.order.iter().any(|&block| forwards(block).is_some()) {
        return Preserved::ALL;
    }
    let mut targets: Vec<_> = f.blocks.keys().collect();
    for &block in f.order.iter().rev() {
        targets[block.index()] = forwards(block).map_or(block, |next| targets[next.index()]);
    }
    for position in 0..f.order.len() {
        let block = f.order[position];
        if f.successors(block).any(|successor| targets[successor.index()] != successor) {
            f.retarget(block, |old| targets[targets[old.index()].index()]);
        }
        if let ([(only, _)], true) =
            (&f.blocks[block].successors[..], is_fork(&f.terminator(block)))
        {
            let jump = Inst::plain(Op::B, (*only,));
            f.blocks[block].insts.last_mut().into_iter().for_each(|last| *last = jump.like(last));
        }
    }
    f.drop_unreachable();
    Preserved::NONE
}

fn is_fork(last: &Inst) -> bool {
    last.has(Effects::BRANCHES) && !last.has(Effects::ENDS)
}

fn place(unit: &mut MachineUnit) -> Preserved {
    let f = &mut *unit.f;
    if f.order.len() < 3 {
        return Preserved::ALL;
    }
    let (cfg, mut edges) = (Cfg::new(f), Vec::new());
    let mut ranks = vec![0; f.blocks.len()];
    litkit_graph::postorder(&cfg)
        .into_iter()
        .zip(0..)
        .for_each(|(block, rank)| ranks[block.index()] = rank);
    for &block in &f.order {
        let (last, data) = (f.terminator(block), &f.blocks[block]);
        if let Some(next) = as_block(last.operands[if last.op == Op::B { 0 } else { NEXT }])
            .filter(|_| !is_fork(&last))
        {
            edges.push((block, next, data.frequency * (1.0 + TAKEN_COST)));
        } else if is_fork(&last) {
            // If neither target follows, the rarer one needs a jump. A loop is best closed by its test.
            let rarer = data.successors.iter().fold(1.0f32, |least, edge| least.min(edge.1));
            let gain = |(to, share): (Block, f32)| {
                if ranks[to.index()] >= ranks[block.index()] {
                    rarer / 2.0
                } else {
                    rarer + share * TAKEN_COST
                }
            };
            edges.extend(
                data.successors.iter().map(|&edge| (block, edge.0, data.frequency * gain(edge))),
            );
        }
    }
    let mut chains = litkit_graph::chains(&cfg, edges);
    chains[1..].sort_by_key(|chain| chain.iter().all(|&block| f.blocks[block].frequency < COLD));
    f.order = chains.concat();
    if !f.traits.wants_small_code {
        duplicate_tails(f);
    }
    Preserved::NONE
}

fn duplicate_tails(f: &mut MachineFunction) {
    for position in 0..f.order.len() {
        let (block, next) = (f.order[position], f.order.get(position + 1).copied());
        for _ in 0..2 {
            let jump = f.terminator(block);
            let Some(target) = as_block(jump.operands[0])
                .filter(|&target| jump.op == Op::B && Some(target) != next && target != block)
            else {
                break;
            };
            let (tail, last, frequency) =
                (&f.blocks[target], f.terminator(target), f.blocks[block].frequency);
            let limit = match last.op {
                Op::Br => 20,
                _ if frequency < 0.1 => 1,
                Op::Return | Op::TailCall => 4,
                Op::TableJump | Op::Unreachable => 0,
                _ if as_block(last.operands[PAD]).is_some() && last.op == Op::Call => 0,
                _ if frequency >= 1.0 => 4,
                _ => 2,
            };
            let mut real = tail.insts.iter().filter(|inst| inst.op != Op::Directive);
            if real.clone().nth(limit).is_some()
                || real.any(|inst| matches!(inst.op, Op::Asm | Op::Bundle))
            {
                break;
            }
            let (insts, successors) = (tail.insts.clone(), tail.successors.clone());
            f.blocks[block].insts.pop();
            f.blocks[block].insts.extend(insts);
            f.blocks[block].successors = successors;
        }
    }
    f.drop_unreachable();
}
