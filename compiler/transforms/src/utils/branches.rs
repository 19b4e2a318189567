//! Rewriting terminators.

use super::clone::{Copies, copy_inst, mapped};
use super::cost::is_free;
use super::phis::phis_of;
use super::ssa::block_of_use;
use super::terminators::{copy_attachments, set_weights};
use super::{drop_guarantees, ensure, is_speculatable};
use litkit_analysis::values::implies_poison;
use litkit_analysis::{fold, profile};
use litkit_ir::{
    Block, Constant, Detail, Flags, Function, Inst, MdKind, Module, Opcode, Position, Value,
};
use smallvec::SmallVec;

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
        let not = negated(f, branch, condition);
        f.set_operand(branch, 0, not);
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

/// Whether a profile says that a branch nearly always takes one side.
pub(crate) fn is_predictable(f: &Function, branch: Inst, side: usize) -> bool {
    let is_lopsided = |weights: &[u64]| {
        weights[side] > 0 && weights[side] * 100 >= 99 * (weights[0] + weights[1])
    };
    f.attachment(branch, MdKind::UNPREDICTABLE).is_none()
        && profile::branch_weights(f, branch).is_some_and(|weights| is_lopsided(&weights))
}

/// Merges the branch of a block that does little else into that of a predecessor, when the two have
/// a target in common. The block may have `bonus` instructions besides its condition.
///
/// ```text
/// a:  br i1 %p, label %exit, label %b         a:  %q = icmp …
/// b:  %q = icmp …                        =>       %or.cond = select i1 %p, i1 true, i1 %q
///     br i1 %q, label %exit, label %c             br i1 %or.cond, label %exit, label %c
/// ```
pub(crate) fn fold_into_common_target(
    module: &Module,
    f: &mut Function,
    block: Block,
    bonus: u32,
) -> Option<()> {
    const MAX_SIZE: usize = 32;
    let second = f.terminator(block)?;
    let (condition, targets) = as_conditional(f, second)?;
    let test =
        condition.as_inst().filter(|&inst| f.block_of(inst) == block && f.has_one_use(inst))?;
    let is_test =
        matches!(f.opcode(test), Opcode::ICmp | Opcode::FCmp | Opcode::Select | Opcode::Trunc)
            || f.opcode(test).is_binary();
    ensure(
        is_test
            && !targets.contains(&block)
            && targets[0] != targets[1]
            && f.insts(block).nth(MAX_SIZE).is_none(),
    )?;
    let common_side = |before| {
        let first = f.terminator(before)?;
        let (_, own) = as_conditional(f, first)?;
        let other = usize::from(own[0] == block);
        let side = targets.iter().position(|&target| target == own[other])?;
        let agrees = |phi| f.incoming_value(phi, before) == f.incoming_value(phi, block);
        (f.phis(own[other]).all(agrees) && !is_predictable(f, first, other))
            .then_some((first, side))
    };
    let mut candidates = f.predecessors(block).filter_map(common_side);
    let ((first, side), copies_needed) = (candidates.next()?, 1 + candidates.count() as u32);
    let insts: SmallVec<[Inst; 8]> = f.insts(block).filter(|&inst| inst != second).collect();
    let can_copy = |&inst: &Inst| {
        is_speculatable(module, f, inst, Some(first))
            && f.uses(inst).all(|operand| block_of_use(f, operand) == block)
    };
    let is_vector = |&inst: &Inst| {
        f.ty(inst).is_vector() || f.operands(inst).iter().any(|&operand| f.ty(operand).is_vector())
    };
    let extra =
        insts.iter().filter(|&&inst| inst != test && !is_free(module, f, inst)).count() as u32;
    ensure(
        extra * copies_needed <= bonus << u32::from(insts.iter().any(is_vector))
            && insts.iter().all(can_copy),
    )?;

    let (before, onward) = (f.block_of(first), targets[1 - side]);
    if f.operand(first, 1 + side) != targets[side].into() {
        invert(f, first);
    }
    let mut weights = weights_towards(f, [(first, side), (second, side)]).unwrap_or_default();
    weights.rotate_left(side);
    set_weights(f, first, &weights);
    copy_attachments(f, second, first, &[MdKind::LOOP]);
    let mut copies = Copies::default();
    for inst in insts {
        let copy = copy_inst(f, inst, Position::Before(first), &copies);
        drop_guarantees(f, copy);
        if f.location(copy) != f.location(first) {
            f.set_location(copy, None);
        }
        f.take_name(copy, inst);
        if !f.name(copy).is_empty() {
            f.set_name(inst, f.derived_name(copy, ".old"));
        }
        copies.insert(inst.into(), copy.into());
    }
    for phi in phis_of(f, onward) {
        f.add_incoming(phi, mapped(&copies, f.incoming_value(phi, block)?), before);
    }
    let merged = logical(module, f, first, side == 0, mapped(&copies, condition));
    f.set_name(merged, "or.cond");
    copy_attachments(f, second, merged, &[MdKind::ANNOTATION]);
    f.set_operand(first, 0, merged);
    f.replace_target(first, block, onward);
    Some(())
}

/// A branch's condition `||` or `&&` another. That takes a `select` where `or` and `and` would pass
/// on poison from a condition that was not reached.
pub(crate) fn logical(
    module: &Module,
    f: &mut Function,
    branch: Inst,
    is_or: bool,
    later: Value,
) -> Inst {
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

/// The weights of reaching and of missing a target that two branches in a row each have on a side.
pub(crate) fn weights_towards(f: &Function, branches: [(Inst, usize); 2]) -> Option<[u64; 2]> {
    let known = branches.map(|(branch, side)| {
        profile::branch_weights(f, branch).map(|all| [all[side], all[1 - side]])
    });
    let [a, b] = known.map(|weights| weights.unwrap_or([1, 1]));
    let merged = [a[0].saturating_mul(b[0] + b[1]).saturating_add(a[1] * b[0]), a[1] * b[1]];
    known.iter().any(Option::is_some).then_some(merged)
}

pub(crate) fn negated(f: &mut Function, before: Inst, condition: Value) -> Value {
    let not = f.builder(Position::Before(before)).binary(
        Opcode::Xor,
        Flags::empty(),
        condition,
        Constant::TRUE.into(),
    );
    f.set_name(not, f.derived_name(condition, ".not"));
    not.into()
}
