//! Sharing a callee's profile counts between it and its inlined copy.

use litkit_analysis::profile::entry_count;
use litkit_ir::{Function, Global, Inst, MdKind, Metadata, Module, Type};

/// `count` is how often the call ran, and `pairs` are the callee's instructions and their copies.
pub(super) fn share_counts(
    module: &mut Module,
    caller: Global,
    callee: Global,
    count: u64,
    pairs: &[(Inst, Inst)],
) {
    let cx = module.cx;
    let Some(before) =
        module.body(callee).and_then(|f| entry_count(module, f)).filter(|&count| count > 0)
    else {
        return;
    };
    let taken = count.min(before);
    let attachments = &mut module[callee].attachments;
    let mut row: Vec<_> = attachments
        .get(cx, MdKind::PROF)
        .into_iter()
        .flat_map(|node| cx.node(node).operands())
        .collect();
    row[1] = cx.int(Type::I64, (before - taken).cast_signed()).into();
    *attachments = attachments.with(cx, MdKind::PROF, Some(cx.tuple(&row)));
    for &(original, copy) in pairs {
        module.body_mut(caller).into_iter().for_each(|f| scale(f, copy, taken, before));
        module
            .body_mut(callee)
            .into_iter()
            .for_each(|f| scale(f, original, before - taken, before));
    }
}

/// Only a call's numbers are counts; a branch's are proportions.
fn scale(f: &mut Function, inst: Inst, part: u64, whole: u64) {
    let cx = f.cx;
    let Some(node) = f.attachment(inst, MdKind::PROF) else { return };
    let is_value_profile = cx.as_text(cx.node(node).operand(0)) == Some(b"VP");
    let scaled = |(index, old): (usize, Metadata)| {
        let count = old.as_constant().filter(|_| !is_value_profile || index % 2 == 0);
        let Some((constant, count)) =
            count.and_then(|c| Some((c, cx.as_u64(c).filter(|&n| n != u64::MAX)?)))
        else {
            return old;
        };
        cx.int(
            cx.constant_type(constant),
            (u128::from(count) * u128::from(part) / u128::from(whole)) as i64,
        )
        .into()
    };
    if is_value_profile || f.opcode(inst).is_call() {
        let row: Vec<_> = cx.node(node).operands().enumerate().map(scaled).collect();
        f.set_attachment(inst, MdKind::PROF, Some(cx.tuple(&row)));
    }
}
