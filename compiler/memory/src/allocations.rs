//! Calls that allocate and free memory.

use litkit_analysis::effects::{argument_has, attribute_lists};
use litkit_analysis::library::{builtin_callee, is_operator_delete, is_operator_new};
use litkit_ir::{AllocKind, Attr, Constant, Inst, Opcode, Type, Value};
use litkit_values::Query;

fn is_operator(q: &Query, call: Inst, test: fn(&[u8]) -> bool) -> bool {
    q.f.direct_callee(call).is_some_and(|callee| test(q.module.name(callee)))
        && builtin_callee(q.module, q.f, call).is_some()
}

/// A call of C++'s `operator new` that a new-expression or the standard allocator makes.
pub(crate) fn is_new(q: &Query, call: Inst) -> bool {
    q.f.ty(call).is_ptr() && is_operator(q, call, is_operator_new)
}

pub fn kind(q: &Query, call: Inst) -> AllocKind {
    if !q.f.opcode(call).is_call() {
        return AllocKind::empty();
    }
    let stated = attribute_lists(q.module, q.f, call)
        .iter()
        .find_map(|list| list.function(q.cx).int(q.cx, Attr::AllocKind));
    match stated {
        Some(bits) => AllocKind::from_bits_truncate(bits as u8),
        None if is_new(q, call) => AllocKind::ALLOC | AllocKind::UNINITIALIZED,
        None if is_operator(q, call, is_operator_delete) => AllocKind::FREE,
        None => AllocKind::empty(),
    }
}

/// The pointer that a call frees.
pub fn freed(q: &Query, call: Inst) -> Option<Value> {
    let args = kind(q, call).contains(AllocKind::FREE).then(|| q.f.call_args(call))?;
    let marked =
        (0..args.len()).find(|&index| argument_has(q.module, q.f, call, index, Attr::AllocPtr));
    args.get(marked.unwrap_or(0)).copied().filter(|&pointer| q.ty(pointer).is_ptr())
}

/// What a load finds in the memory that an instruction has just allocated.
pub fn initial_value(q: &Query, allocation: Inst, ty: Type) -> Option<Constant> {
    match kind(q, allocation) {
        _ if q.f.opcode(allocation) == Opcode::Alloca => Some(q.cx.undef(ty)),
        kind if kind.contains(AllocKind::ALLOC | AllocKind::UNINITIALIZED) => Some(q.cx.undef(ty)),
        kind if kind.contains(AllocKind::ALLOC | AllocKind::ZEROED) => {
            q.folder().load_uniform(q.cx.zero(Type::I8), ty)
        }
        _ => None,
    }
}
