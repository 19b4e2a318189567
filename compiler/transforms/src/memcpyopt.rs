//! Copies of memory: a copy of a copy reads the original, a copy of what a `memset` has filled is a
//! `memset`, a copy of nothing is dropped, and a move between separate places is a copy.

use crate::utils::calls::{set_argument_align, set_memory};
use crate::utils::emit::{Emitter, align_at};
use litkit_ir::{Attachments, Function, Inst, Intrinsic, Module, Opcode, Position};
use litkit_memory::{Aliasing, Location, Transfer};
use litkit_passes::{FunctionPass, FunctionUnit, Preserved};
use litkit_values::Query;

pub(crate) const PASS: FunctionPass = FunctionPass::new("memcpyopt", "MemCpyOptPass", run);

/// How many instructions before a copy are searched for what wrote its source.
const MAX_SCAN: usize = 100;

fn run(unit: &mut FunctionUnit) -> Preserved {
    let (aliasing, module, f) = (crate::analyses::aliasing(unit), unit.module, &mut *unit.function);
    let q = Query::new(module, f);
    let copies: Vec<_> = f
        .all_insts()
        .filter(|&inst| {
            Transfer::of(&q, inst)
                .is_some_and(|transfer| !transfer.is_set() && !transfer.is_volatile)
        })
        .collect();
    let changes = copies.into_iter().filter_map(|copy| improve(module, f, &aliasing, copy)).count();
    Preserved::GRAPH.if_changed(changes > 0)
}

fn improve(module: &Module, f: &mut Function, aliasing: &Aliasing, copy: Inst) -> Option<()> {
    let q = Query::new(module, f);
    let transfer = Transfer::of(&q, copy)?;
    let [target, source] = [0, 1].map(|index| Location {
        tags: Attachments::EMPTY,
        ..Location::of_argument(&q, copy, index)
    });
    if transfer.id == Intrinsic::Memmove {
        let overloads =
            [transfer.target, transfer.source, transfer.length].map(|operand| f.ty(operand));
        let callee = (!aliasing.may_alias(&q, &target, &source))
            .then(|| module.declare_intrinsic(f, Intrinsic::Memcpy, &overloads))?;
        f.set_operand(copy, f.operands(copy).len() - 1, callee);
        return Some(());
    }
    let mut before =
        std::iter::successors(f.prev_inst(copy), |&inst| f.prev_inst(inst)).take(MAX_SCAN);
    let writer = before
        .find(|&inst| source.object == inst.into() || aliasing.may_write(&q, inst, &source))?;
    let starts_life = module.called_intrinsic(f, writer) == Some(Intrinsic::LifetimeStart)
        && f.operand(writer, 0) == source.object;
    if starts_life || f.opcode(writer) == Opcode::Alloca {
        f.erase(copy);
        return Some(());
    }
    let earlier = Transfer::of(&q, writer).filter(|earlier| {
        !earlier.is_volatile && earlier.id != Intrinsic::Memmove && transfer.id == Intrinsic::Memcpy
    })?;
    let offset = Location::of_argument(&q, writer, 0)
        .contains(&source)
        .or((earlier.target == transfer.source && earlier.length == transfer.length).then_some(0))?;
    let align = |call: Inst, index| {
        f.op(call).call().and_then(|call| call.attrs.param(f.cx, index).align(f.cx))
    };
    if earlier.is_set() {
        set_memory(
            module,
            f,
            Position::Before(copy),
            (transfer.target, align(copy, 0)),
            earlier.source,
            transfer.length,
            false,
        );
        f.erase(copy);
        return Some(());
    }
    let original = Location { tags: Attachments::EMPTY, ..Location::of_argument(&q, writer, 1) };
    if f.ty(earlier.source) != f.ty(transfer.source)
        || aliasing.may_alias(&q, &target, &original)
        || aliasing.may_change_between(&q, writer, copy, &original)
    {
        return None;
    }
    let new_align = align(writer, 1).map(|align| align_at(align, offset));
    let pointer = Emitter::before(module, f, copy).offset(earlier.source, offset, "");
    f.set_operand(copy, 1, pointer);
    set_argument_align(f, copy, 1, new_align);
    // They were about the place that it no longer reads.
    for kind in [
        litkit_ir::MdKind::TBAA,
        litkit_ir::MdKind::TBAA_STRUCT,
        litkit_ir::MdKind::ALIAS_SCOPE,
        litkit_ir::MdKind::NOALIAS,
    ] {
        f.set_attachment(copy, kind, None);
    }
    Some(())
}
