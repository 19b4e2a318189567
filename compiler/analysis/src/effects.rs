//! What an instruction does besides giving its result, and so whether it can be removed or moved.

use crate::library::{builtin_callee, is_errorless_math, is_operator_delete, is_operator_new};
use litkit_ir::{
    AllocKind, AtomicOrdering, Attr, AttrList, AttrSet, Function, Inst, Intrinsic, ModRef, Module,
    Opcode, Value,
};

/// The attributes of a call, and those of the function that it calls.
pub fn attribute_lists(module: &Module, f: &Function, inst: Inst) -> [AttrList; 2] {
    let Some(call) = f.op(inst).call() else { return [AttrList::EMPTY; 2] };
    let callee = f.direct_callee(inst).map(|callee| &module[callee]);
    [
        call.attrs,
        callee
            .filter(|callee| callee.as_function().is_some())
            .map_or(AttrList::EMPTY, |callee| callee.attrs()),
    ]
}

fn function_attributes(module: &Module, f: &Function, call: Inst) -> [AttrSet; 2] {
    attribute_lists(module, f, call).map(|list| list.function(f.cx))
}

/// Whether an instruction is a call that has a function attribute, or whose callee has it.
pub fn call_has(module: &Module, f: &Function, inst: Inst, attr: Attr) -> bool {
    f.opcode(inst).is_call()
        && function_attributes(module, f, inst).iter().any(|set| set.has(f.cx, attr))
}

/// The same for an attribute of the result.
pub fn result_has(module: &Module, f: &Function, call: Inst, attr: Attr) -> bool {
    attribute_lists(module, f, call).iter().any(|list| list.result(f.cx).has(f.cx, attr))
}

/// The same for an attribute of an argument.
pub fn argument_has(module: &Module, f: &Function, call: Inst, index: usize, attr: Attr) -> bool {
    attribute_lists(module, f, call).iter().any(|list| list.param(f.cx, index).has(f.cx, attr))
}

/// What a call may do to memory. Operand bundles can add to what the callee does.
fn call_access(module: &Module, f: &Function, call: Inst, does: fn(ModRef) -> bool) -> bool {
    let [own, callee] = function_attributes(module, f, call).map(|set| set.memory(f.cx).overall());
    let of_bundle = |(tag, _): (&[u8], _)| match tag {
        b"ptrauth" | b"kcfi" | b"convergencectrl" => ModRef::None,
        b"deopt" | b"funclet" => ModRef::Read,
        _ => ModRef::ReadWrite,
    };
    does(own) && (does(callee) || f.bundles(call).map(of_bundle).any(does))
}

/// Whether a load or store orders other accesses.
fn is_ordered(f: &Function, inst: Inst) -> bool {
    f.op(inst)
        .access()
        .is_some_and(|access| access.volatile || access.ordering > AtomicOrdering::Unordered)
}

pub fn may_read_memory(module: &Module, f: &Function, inst: Inst) -> bool {
    may_access(module, f, inst, Opcode::Load, ModRef::reads)
}

pub fn may_write_memory(module: &Module, f: &Function, inst: Inst) -> bool {
    may_access(module, f, inst, Opcode::Store, ModRef::writes)
}

fn may_access(
    module: &Module,
    f: &Function,
    inst: Inst,
    plain: Opcode,
    does: fn(ModRef) -> bool,
) -> bool {
    use Opcode::*;
    match f.opcode(inst) {
        Fence | VaArg | CmpXchg | AtomicRmw | CatchPad | CatchRet => true,
        Call | Invoke | CallBr => call_access(module, f, inst, does),
        opcode @ (Load | Store) => opcode == plain || is_ordered(f, inst),
        _ => false,
    }
}

/// Whether the instruction after it is sure to run. Not for terminators.
pub fn always_continues(module: &Module, f: &Function, inst: Inst) -> bool {
    match f.opcode(inst) {
        Opcode::Call => {
            call_has(module, f, inst, Attr::NoUnwind) && call_has(module, f, inst, Attr::WillReturn)
        }
        Opcode::Store => f.op(inst).access().is_some_and(|store| !store.volatile),
        _ => true,
    }
}

pub fn is_lifetime_marker(module: &Module, f: &Function, inst: Inst) -> bool {
    matches!(
        module.called_intrinsic(f, inst),
        Some(Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd)
    )
}

/// Whether it is unused and can be erased.
pub fn is_trivially_dead(module: &Module, f: &Function, inst: Inst) -> bool {
    let opcode = f.opcode(inst);
    if f.is_used(inst) || opcode.is_terminator() || opcode.is_eh_pad() {
        return false;
    }
    if !may_write_memory(module, f, inst) && always_continues(module, f, inst) {
        return true;
    }
    match (opcode, module.called_intrinsic(f, inst)) {
        (_, Some(intrinsic)) => is_idle_intrinsic(module, f, inst, intrinsic),
        (Opcode::Call, None) => {
            let name = builtin_callee(module, f, inst).unwrap_or_default();
            allocates_or_frees_nothing(module, f, inst, name)
                || !call_has(module, f, inst, Attr::StrictFp) && is_errorless_math(f, inst, name)
        }
        // An atomic load of a constant orders nothing.
        (Opcode::Load, _) => {
            let variable =
                f.operand(inst, 0).as_global().and_then(|global| module[global].as_variable());
            variable.is_some_and(|v| v.constant)
                && f.op(inst).access().is_some_and(|load| !load.volatile)
        }
        _ => false,
    }
}

/// Intrinsics that claim an effect only to keep their place, when there is no need for that.
fn is_idle_intrinsic(module: &Module, f: &Function, call: Inst, intrinsic: Intrinsic) -> bool {
    use Intrinsic::*;
    let (cx, args) = (f.cx, f.call_args(call));
    let holds = || args.first().and_then(|&condition| cx.as_u64(condition)) == Some(1);
    match (intrinsic, args.last()) {
        (
            Stacksave
            | LaunderInvariantGroup
            | AllowRuntimeCheck
            | AllowUbsanCheck
            | PtrauthAuth
            | PtrauthResign,
            _,
        ) => true,
        (Guard, _) => holds(),
        (Assume, _) => holds() && f.bundles(call).all(|(tag, _)| tag == b"ignore"),
        (LifetimeStart | LifetimeEnd, Some(&object)) => match object.as_constant() {
            Some(constant) => cx.is_undef_or_poison(constant),
            None => f.users(object).all(|user| is_lifetime_marker(module, f, user)),
        },
        (_, Some(&last)) if intrinsic.name().starts_with("experimental.constrained.") => {
            let litkit_ir::ValueKind::Metadata(exceptions) = last.kind() else { return false };
            matches!(cx.as_text(exceptions), Some(b"fpexcept.ignore" | b"fpexcept.maytrap"))
        }
        _ => false,
    }
}

/// An allocation whose result is unused, or the release of a null pointer.
fn allocates_or_frees_nothing(module: &Module, f: &Function, call: Inst, name: &[u8]) -> bool {
    let (cx, args) = (f.cx, f.call_args(call));
    let kinds = function_attributes(module, f, call)
        .into_iter()
        .find_map(|set| set.int(cx, Attr::AllocKind));
    let kind = AllocKind::from_bits_truncate(kinds.unwrap_or(0) as u8);
    if kind.contains(AllocKind::ALLOC)
        || f.ty(call).is_ptr() && (is_operator_new(name) || matches!(name, b"strdup" | b"strndup"))
    {
        return true;
    }
    let is_freed = |&index: &usize| {
        index == 0 && is_operator_delete(name)
            || kind.contains(AllocKind::FREE)
                && argument_has(module, f, call, index, Attr::AllocPtr)
    };
    let freed = (0..args.len()).find(is_freed).and_then(|index| args[index].as_constant());
    freed.is_some_and(|pointer| cx.is_zero(pointer) || cx.is_undef_or_poison(pointer))
}

/// Whether it neither touches memory nor can trap, so that it may run where it would not have.
pub fn is_speculatable(module: &Module, f: &Function, inst: Inst) -> bool {
    use Opcode::*;
    let constant = |value: Value| f.cx.as_int(f.cx.splat_lane(value.as_constant()?)?);
    match (f.opcode(inst), f.operands(inst)) {
        (UDiv | URem, &[_, divisor]) => constant(divisor).is_some_and(|divisor| !divisor.is_zero()),
        (SDiv | SRem, &[_, divisor]) => {
            constant(divisor).is_some_and(|d| !d.is_zero() && !d.is_all_ones())
        }
        (Call, _) => {
            let [_, callee] = function_attributes(module, f, inst);
            callee.has(f.cx, Attr::Speculatable) && callee.memory(f.cx).overall() == ModRef::None
        }
        (Load | Store | Alloca | Phi | VaArg | Fence | CmpXchg | AtomicRmw, _) => false,
        (opcode, _) => !opcode.is_terminator() && !opcode.is_eh_pad(),
    }
}
