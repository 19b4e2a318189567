//! Puts moves that are meant to happen at once in an order.

use litkit_aarch64::{Inst, Operand, Reg};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// Each move writes its first operand, and may read its second. `spare` gives a register to hold
/// what a move writes over, when moves form a cycle.
pub(super) fn in_order(
    moves: impl Iterator<Item = Inst>,
    mut spare: impl FnMut(&Inst) -> Reg,
    out: &mut Vec<Inst>,
) {
    let mut moves: SmallVec<[Inst; 8]> =
        moves.filter(|inst| inst.operands[0] != inst.operands[1]).collect();
    let is_read = |written: &Inst| moves.iter().any(|inst| inst.operands[1] == written.operands[0]);
    if moves.len() <= 16 && !moves.iter().any(is_read) {
        return out.extend(moves);
    }
    let writers: FxHashMap<Operand, usize> =
        moves.iter().map(|inst| inst.operands[0]).zip(0..).collect();
    let writer_of = |inst: &Inst| writers.get(&inst.operands[1]).copied();
    let (mut readers, mut is_done) = (vec![0; moves.len()], vec![false; moves.len()]);
    moves.iter().filter_map(writer_of).for_each(|writer| readers[writer] += 1);
    // A move that is done may free the one that writes its source.
    let mut chain = |first: usize, moves: &[Inst], readers: &mut [u32], out: &mut Vec<Inst>| {
        let mut next = Some(first);
        while let Some(at) =
            next.filter(|&at| readers[at] == 0 && !std::mem::replace(&mut is_done[at], true))
        {
            out.push(moves[at]);
            next = writer_of(&moves[at]).inspect(|&writer| readers[writer] -= 1);
        }
    };
    (0..moves.len()).for_each(|first| chain(first, &moves, &mut readers, out));
    for first in 0..moves.len() {
        if readers[first] > 0 {
            let cycle = std::iter::successors(Some(first), |&at| {
                writer_of(&moves[at]).filter(|&writer| writer != first)
            });
            let last = cycle.last().unwrap_or(first);
            let held = Operand::from(spare(&moves[last]));
            out.push(Inst {
                operands: [held, moves[last].operands[1], Operand::default(), Operand::default()],
                ..moves[last]
            });
            (moves[last].operands[1], readers[first]) = (held, 0);
            chain(first, &moves, &mut readers, out);
        }
    }
}
