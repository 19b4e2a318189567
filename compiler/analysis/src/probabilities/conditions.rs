//! Guesses from what a branch compares: two things are seldom equal, numbers are seldom negative,
//! and hardly ever NaN.

use crate::library::builtin_callee;
use crate::{Loops, fold};
use litkit_graph::Loop;
use litkit_ir::{Block, Function, Inst, Module, Opcode, Predicate, Value};
use rustc_hash::FxHashSet;

const LIKELY: [u64; 2] = [20, 12];
const UNLIKELY: [u64; 2] = [12, 20];
const NEARLY_ALWAYS: u64 = (1 << 20) - 1;

/// The comparison that a block branches on.
fn comparison(f: &Function, block: Block) -> Option<(Predicate, Value, Value)> {
    let branch = f.terminator(block).filter(|&branch| f.opcode(branch) == Opcode::Br)?;
    let compare = f.operand(branch, 0).as_inst()?;
    Some((f.op(compare).predicate()?, f.operand(compare, 0), f.operand(compare, 1)))
}

/// For the true and the false edge.
pub(super) fn weights(module: &Module, f: &Function, block: Block) -> Option<[u64; 2]> {
    use Predicate::*;
    let (predicate, left, right) = comparison(f, block)?;
    match predicate {
        Ord => return Some([NEARLY_ALWAYS, 1]),
        Uno => return Some([1, NEARLY_ALWAYS]),
        Ueq => return Some(UNLIKELY),
        // LLVM takes ordered equality for likely, as it does inequality.
        Oeq | One | Une => return Some(LIKELY),
        Eq if f.ty(left).is_ptr() => return Some(UNLIKELY),
        Ne if f.ty(left).is_ptr() => return Some(LIKELY),
        _ => {}
    }
    // A constant that has been hoisted stands behind a cast.
    let constant = |value| {
        f.cx.as_int(f.as_opcode(value, Opcode::BitCast).map_or(value, |cast| f.operand(cast, 0)))
    };
    let right = constant(right)?;
    let mask = f.as_opcode(left, Opcode::And).and_then(|and| constant(f.operand(and, 1)));
    if mask.is_some_and(|mask| mask.count_ones() == 1) {
        return None;
    }
    let callee = f.as_opcode(left, Opcode::Call).and_then(|call| builtin_callee(module, f, call));
    let compares_text = matches!(
        callee,
        Some(b"strcmp" | b"strncmp" | b"strcasecmp" | b"strncasecmp" | b"memcmp" | b"bcmp")
    );
    let small = if right.to_u64() == Some(1) { Some(1) } else { right.to_i64() };
    match (predicate, small) {
        (Eq, _) if compares_text => Some(UNLIKELY),
        (Ne, _) if compares_text => Some(LIKELY),
        _ if compares_text => None,
        (Eq, Some(-1 | 0)) | (Slt, Some(0 | 1)) => Some(UNLIKELY),
        (Ne | Sgt, Some(-1 | 0)) => Some(LIKELY),
        _ => None,
    }
}

/// Whether going from `block` to `successor` sets the condition so that the next round of the loop
/// goes the other way, as in `if (++n >= MAX) n = 0;`.
pub(super) fn undoes_its_condition(
    f: &Function,
    loops: &Loops,
    within: Loop,
    block: Block,
    successor: Block,
) -> bool {
    let Some((predicate, mut left, right)) = comparison(f, block) else { return false };
    let Some(right) = f.cx.as_int(right) else { return false };
    let in_loop = |inst: &Inst| loops.contains(within, f.block_of(*inst));
    let mut steps = Vec::new();
    while let Some(step) = left.as_inst().filter(|&inst| f.opcode(inst).is_binary()).filter(in_loop)
    {
        let Some(constant) = f.cx.as_int(f.operand(step, 1)) else { return false };
        steps.push((f.opcode(step), constant));
        left = f.operand(step, 0);
    }
    let taken = |value: Value| {
        let start = f.cx.as_int(value)?;
        let left = steps
            .iter()
            .rev()
            .try_fold(start, |value, (opcode, by)| fold::binary(*opcode, &value, by))?;
        f.successors(block).nth(usize::from(!fold::compare(predicate, &left, &right)?))
    };
    let mut pending: Vec<_> = f.as_opcode(left, Opcode::Phi).filter(in_loop).into_iter().collect();
    let mut seen: FxHashSet<_> = pending.iter().copied().collect();
    while let Some(phi) = pending.pop() {
        for (value, from) in f.incoming(phi).filter(|&(_, from)| loops.contains(within, from)) {
            if from == successor && taken(value).is_some_and(|next| next != successor) {
                return true;
            }
            pending.extend(f.as_opcode(value, Opcode::Phi).filter(|&phi| seen.insert(phi)));
        }
    }
    false
}
