//! Rewriting terminators.

use super::phis::remove_edge;
use litkit_analysis::values::implies_poison;
use litkit_analysis::{fold, profile};
use litkit_ir::{
    Block, Constant, Detail, Flags, Function, Inst, MdKind, Module, Opcode, Position, Value,
};

/// Ends a block with `unreachable` instead of its terminator.
pub(crate) fn cut_off(f: &mut Function, block: Block) {
    let Some(old) = f.terminator(block) else { return };
    for target in f.targets(old).collect::<Vec<_>>() {
        remove_edge(f, block, target);
    }
    f.builder(Position::Before(old)).unreachable();
    f.erase(old);
}

/// A conditional branch's condition and its two targets.
pub(crate) fn as_conditional(f: &Function, branch: Inst) -> Option<(Value, [Block; 2])> {
    let (Opcode::Br, &[condition, if_true, if_false]) = (f.opcode(branch), f.operands(branch))
    else {
        return None;
    };
    Some((condition, [if_true.as_block()?, if_false.as_block()?]))
}

/// Swaps a conditional branch's targets, and negates its condition.
fn invert(f: &mut Function, branch: Inst) {
    let condition = f.operand(branch, 0);
    let comparison = condition.as_inst().filter(|&inst| f.has_one_use(inst));
    if let Some((inst, predicate)) =
        comparison.and_then(|inst| Some((inst, f.op(inst).predicate()?)))
    {
        f.op_mut(inst).detail = Detail::Predicate(fold::inverse(predicate));
    } else {
        let negated = f.builder(Position::Before(branch)).binary(
            Opcode::Xor,
            Flags::empty(),
            condition,
            Constant::TRUE.into(),
        );
        f.set_name(negated, f.derived_name(condition, ".not"));
        f.set_operand(branch, 0, negated);
    }
    f.swap_operands(branch, 1, 2);
    if let Some(&[if_true, if_false]) = profile::branch_weights(f, branch).as_deref() {
        f.set_attachment(
            branch,
            MdKind::PROF,
            Some(profile::branch_weights_node(f.cx, &[if_false, if_true])),
        );
    }
}

/// Merges a block that only compares and branches into the branch of its one predecessor, when the
/// two have a target in common. The block is erased.
///
/// ```text
/// a:  br i1 %p, label %exit, label %b         a:  %q = icmp …
/// b:  %q = icmp …                        =>       %or.cond = select i1 %p, i1 true, i1 %q
///     br i1 %q, label %exit, label %c             br i1 %or.cond, label %exit, label %c
/// ```
pub(crate) fn merge_into_predecessor(
    module: &Module,
    f: &mut Function,
    block: Block,
) -> Option<()> {
    let before = f.single_predecessor(block).filter(|&before| before != block)?;
    let (first, second) = (f.terminator(before)?, f.terminator(block)?);
    let ((_, first_targets), (condition, targets)) =
        (as_conditional(f, first)?, as_conditional(f, second)?);
    let comparison = condition
        .as_inst()
        .filter(|&inst| f.first_inst(block) == Some(inst) && f.has_one_use(inst))?;
    let side =
        targets.iter().position(|target| first_targets.contains(target) && *target != block)?;
    let (common, onward) = (targets[side], targets[1 - side]);
    let agrees = |phi| f.incoming_value(phi, before) == f.incoming_value(phi, block);
    let is_predictable = |weights: &[u64]| {
        let to_common = weights[usize::from(first_targets[1] == common)];
        to_common > 0 && to_common * 100 >= 99 * weights.iter().sum::<u64>()
    };
    if f.next_inst(comparison) != Some(second)
        || common == onward
        || onward == block
        || !f.phis(common).all(agrees)
        || profile::branch_weights(f, first).is_some_and(|weights| is_predictable(&weights))
    {
        return None;
    }
    if first_targets[side] != common {
        invert(f, first);
    }
    merge_weights(f, first, second, side);
    f.attachment(second, MdKind::LOOP)
        .inspect(|&id| f.set_attachment(first, MdKind::LOOP, Some(id)));
    f.move_with_records(comparison, Position::Before(first));
    if f.location(comparison) != f.location(first) {
        f.set_location(comparison, None);
    }
    let merged = logical(module, f, first, side == 0, condition);
    f.set_name(merged, "or.cond");
    f.set_operand(first, 0, merged);
    f.replace_target(first, block, onward);
    f.rename_in_phis(onward, block, before);
    remove_edge(f, block, common);
    f.erase_block(block);
    Some(())
}

/// A branch's condition `||` or `&&` another. That takes a `select` where `or` and `and` would pass
/// on poison from a condition that was not reached.
fn logical(module: &Module, f: &mut Function, branch: Inst, is_or: bool, later: Value) -> Inst {
    let (earlier, decided) = (f.operand(branch, 0), Constant::bool(is_or).into());
    let is_safe = implies_poison(module, f, later, earlier);
    let mut builder = f.builder(Position::Before(branch));
    match (is_safe, is_or) {
        (true, true) => builder.binary(Opcode::Or, Flags::empty(), earlier, later),
        (true, false) => builder.binary(Opcode::And, Flags::empty(), earlier, later),
        (false, true) => builder.select(earlier, decided, later),
        (false, false) => builder.select(earlier, later, decided),
    }
}

/// Both branches lead to the common target on the same side.
fn merge_weights(f: &mut Function, first: Inst, second: Inst, side: usize) {
    let known = [first, second].map(|branch| profile::branch_weights(f, branch));
    if known.iter().any(Option::is_some) {
        let [a, b] = known
            .map(|weights| weights.map_or([1, 1], |weights| [weights[side], weights[1 - side]]));
        let mut merged =
            [a[0].saturating_mul(b[0] + b[1]).saturating_add(a[1] * b[0]), a[1] * b[1]];
        merged.rotate_left(side);
        f.set_attachment(first, MdKind::PROF, Some(profile::branch_weights_node(f.cx, &merged)));
    }
}
