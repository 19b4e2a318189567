//! Folding a terminator whose outcome is known, and reading and writing its weights.

use super::erase::erase_if_unused;
use super::phis::remove_edge;
use litkit_analysis::loop_hints::has_hints;
use litkit_analysis::profile::{branch_weights, branch_weights_node};
use litkit_ir::{
    Block, ConstantKind, Function, Inst, MdKind, Module, Opcode, Position, Predicate, Value,
};
use smallvec::SmallVec;

/// Where an unconditional branch leads.
pub(crate) fn as_jump(f: &Function, inst: Inst) -> Option<Block> {
    match (f.opcode(inst), f.operands(inst)) {
        (Opcode::Br, [target]) => target.as_block(),
        _ => None,
    }
}

/// A block's last instruction. Every block of valid IR has one.
#[inline]
pub(crate) fn end_of(f: &Function, block: Block) -> Inst {
    f.last_inst(block).expect("a terminator")
}

/// Whether a block does nothing but end in `unreachable`.
pub(crate) fn is_only_unreachable(f: &Function, block: Block) -> bool {
    f.first_non_phi(block).is_some_and(|first| f.opcode(first) == Opcode::Unreachable)
}

/// Weights that are all zero say nothing, and are dropped.
pub(crate) fn set_weights(f: &mut Function, inst: Inst, weights: &[u64]) {
    let node = weights.iter().any(|&weight| weight > 0).then(|| branch_weights_node(f.cx, weights));
    f.set_attachment(inst, MdKind::PROF, node);
}

pub(crate) fn copy_attachments(f: &mut Function, from: Inst, to: Inst, kinds: &[MdKind]) {
    for &kind in kinds {
        // A loop's mere place in the source displaces no hints, or `-g` would change the code.
        if kind != MdKind::LOOP || has_hints(f, from) || f.attachment(to, kind).is_none() {
            f.attachment(from, kind).inspect(|&node| f.set_attachment(to, kind, Some(node)));
        }
    }
}

/// Erases a terminator that has been replaced, and its condition if nothing else needs that.
pub(crate) fn erase_terminator(module: &Module, f: &mut Function, old: Inst) {
    let condition = f.operands(old).first().copied();
    f.erase(old);
    condition.inspect(|&condition| erase_if_unused(module, f, condition));
}

/// Ends a block with a jump to one of its successors, or with `unreachable` if `target` is none of
/// them. Returns the old condition.
pub(crate) fn jump_instead(f: &mut Function, block: Block, target: Block) -> Value {
    let old = end_of(f, block);
    let mut others: SmallVec<[Block; 4]> = f.targets(old).collect();
    let kept = others.iter().position(|&other| other == target).map(|index| others.remove(index));
    let mut builder = f.builder(Position::Before(old));
    let new = if kept.is_some() { builder.jump(target) } else { builder.unreachable() };
    copy_attachments(f, old, new, &[MdKind::LOOP, MdKind::ANNOTATION]);
    others.into_iter().for_each(|other| remove_edge(f, block, other));
    let condition = f.operand(old, 0);
    f.erase(old);
    condition
}

/// Where a branch or a switch goes if its condition is `value`.
pub(crate) fn target_for(f: &Function, terminator: Inst, value: Value) -> Option<Block> {
    let number = f.cx.as_int(value)?;
    match (f.opcode(terminator), f.operands(terminator)) {
        (Opcode::Br, [_, targets @ ..]) => targets.get(usize::from(number.is_zero()))?.as_block(),
        (Opcode::Switch, [_, default, ..]) => {
            let case = f.switch_cases(terminator).find(|&(case, _)| value == case.into());
            case.map(|(_, target)| target).or(default.as_block())
        }
        _ => None,
    }
}

/// Removes the cases of a switch that `goes` picks, and mends phis and weights. With `to_default`
/// their weights pass to the default. Returns whether there were any.
pub(crate) fn remove_cases(
    f: &mut Function,
    switch: Inst,
    to_default: bool,
    goes: impl Fn(&Function, Value, Block) -> bool,
) -> bool {
    let case = |f: &Function, index: usize| match f.operands(switch).get(2 + 2 * index..)? {
        [value, target, ..] => Some((*value, target.as_block()?)),
        _ => None,
    };
    let (mut weights, mut index, mut changed) = (branch_weights(f, switch), 0, false);
    while let Some((value, target)) = case(f, index) {
        if !goes(f, value, target) {
            index += 1;
            continue;
        }
        if let Some(weights) = &mut weights {
            let weight = weights.swap_remove(index + 1);
            weights[0] += if to_default { weight } else { 0 };
        }
        remove_edge(f, f.block_of(switch), target);
        f.remove_case(switch, index);
        changed = true;
    }
    if changed {
        set_weights(f, switch, &weights.unwrap_or_default());
    }
    changed
}

/// Simplifies a block's terminator if its condition is constant or makes no difference.
pub(crate) fn fold_terminator(module: &Module, f: &mut Function, block: Block) -> bool {
    let end = end_of(f, block);
    let mut changed = false;
    let target = match (f.opcode(end), f.operands(end)) {
        (Opcode::Br, &[_, if_true, if_false]) if if_true == if_false => if_true.as_block(),
        (Opcode::Br, &[condition, _, _]) => target_for(f, end, condition),
        (Opcode::Switch, &[_, default, ..]) => {
            changed = remove_cases(f, end, true, |_, _, target| default == target.into());
            target_for(f, end, f.operand(end, 0)).or_else(|| only_target(f, end))
        }
        (Opcode::IndirectBr, &[address, ..]) => {
            match address.as_constant().map(|address| f.cx.constant(address)) {
                Some(ConstantKind::BlockAddress(home, target)) if home == f.global() => {
                    Some(target)
                }
                _ => None,
            }
        }
        _ => None,
    };
    if let Some(target) = target {
        let condition = jump_instead(f, block, target);
        erase_if_unused(module, f, condition);
        return true;
    }
    single_case_to_branch(f, end) || changed
}

/// The one place that a switch can go, apart from an unreachable default.
fn only_target(f: &Function, switch: Inst) -> Option<Block> {
    let default = f.targets(switch).next()?;
    let mut targets = f.switch_cases(switch).map(|(_, target)| target);
    let Some(first) = targets.next() else { return Some(default) };
    (is_only_unreachable(f, default) && targets.all(|other| other == first)).then_some(first)
}

fn single_case_to_branch(f: &mut Function, switch: Inst) -> bool {
    let (Opcode::Switch, &[value, default, case, target]) = (f.opcode(switch), f.operands(switch))
    else {
        return false;
    };
    let Some((target, default)) = target.as_block().zip(default.as_block()) else { return false };
    let mut builder = f.builder(Position::Before(switch));
    let condition = builder.compare(Predicate::Eq, value, case);
    let branch = builder.branch(condition.into(), target, default);
    f.set_name(condition, "cond");
    if let Some(&[of_default, of_case]) = branch_weights(f, switch).as_deref() {
        set_weights(f, branch, &[of_case, of_default]);
    }
    copy_attachments(f, switch, branch, &[MdKind::MAKE_IMPLICIT, MdKind::LOOP, MdKind::ANNOTATION]);
    f.erase(switch);
    true
}
