//! What a function does with each pointer that it is given.

use litkit_analysis::effects::{argument_has, may_read_memory, may_write_memory};
use litkit_ir::{
    Arg, Attr, Attribute, CaptureParts, Captures, EntityRef, Function, Inst, Module, Opcode, Value,
};
use rustc_hash::FxHashSet;

struct Usage {
    reads: bool,
    writes: bool,
    captures: Captures,
}

pub(super) fn infer(module: &Module, f: &Function) {
    let (cx, data) = (f.cx, &module[f.global()]);
    for arg in f.args().filter(|&arg| f.ty(arg).is_ptr()) {
        let old = data.attrs().param(cx, arg.index());
        let is_special = [Attr::InAlloca, Attr::Preallocated].iter().any(|&attr| old.has(cx, attr));
        let Some(Usage { reads, writes, captures }) = usage(module, f, arg).filter(|_| !is_special)
        else {
            continue;
        };
        let stated = old.captures(cx);
        let captures = Captures {
            other: captures.other & stated.other,
            result: captures.result & stated.result,
        };
        let mut set = old
            .without(cx, Attr::Captures)
            .with(cx, [Attribute::Int(Attr::Captures, captures.bits())]);
        let lacks = |attr| !old.has(cx, attr) && !old.has(cx, Attr::ReadNone);
        let access = match (reads && lacks(Attr::WriteOnly), writes && lacks(Attr::ReadOnly)) {
            (false, false) => Some(Attr::ReadNone),
            (true, false) => Some(Attr::ReadOnly),
            (false, true) => Some(Attr::WriteOnly),
            (true, true) => None,
        };
        if let Some(access) = access {
            let replaced = [
                Attr::ReadOnly,
                Attr::WriteOnly,
                if writes { Attr::ReadOnly } else { Attr::Writable },
            ];
            set = replaced
                .iter()
                .fold(set, |set, &attr| set.without(cx, attr))
                .with(cx, [Attribute::Flag(access)]);
        }
        if set != old {
            data.set_attrs(data.attrs().with_param(cx, arg.index(), set));
        }
    }
}

/// Whether a copy of a pointer may get out of sight before the function returns.
pub(crate) fn may_escape(module: &Module, f: &Function, arg: Arg) -> bool {
    usage(module, f, arg).is_none()
}

/// `None` if a copy of the pointer may get out of sight.
fn usage(module: &Module, f: &Function, arg: Arg) -> Option<Usage> {
    let mut usage = Usage { reads: false, writes: false, captures: Captures::NONE };
    let (mut pending, mut seen) = (vec![Value::from(arg)], FxHashSet::<Inst>::default());
    while let Some(pointer) = pending.pop() {
        for operand in f.uses(pointer) {
            let (user, index) = (f.user(operand), f.operand_index(operand));
            let is_plain = f.op(user).access().is_some_and(|access| !access.volatile);
            match f.opcode(user) {
                Opcode::GetElementPtr | Opcode::Phi | Opcode::Select if f.ty(user).is_ptr() => {
                    pending.extend(seen.insert(user).then_some(Value::from(user)));
                }
                Opcode::Load if is_plain => usage.reads = true,
                Opcode::Store if is_plain && index == 1 => usage.writes = true,
                Opcode::ICmp => {
                    let is_null =
                        f.operand(user, 1 - index).as_constant().is_some_and(|c| f.cx.is_zero(c));
                    let is_null_test = is_null && pointer == arg.into();
                    usage.captures.other |= if is_null_test {
                        CaptureParts::ADDRESS_IS_NULL
                    } else {
                        CaptureParts::ADDRESS
                    };
                }
                Opcode::Ret => usage.captures.result = CaptureParts::all(),
                Opcode::Call | Opcode::Invoke if index < f.call_args(user).len() => {
                    let own = f.direct_callee(user) == Some(f.global()) && index == arg.index();
                    let captures = if own && !f.is_used(user) {
                        Captures::NONE
                    } else {
                        captures_of(module, f, user, index)?
                    };
                    if (captures.other & CaptureParts::PROVENANCE) != CaptureParts::empty() {
                        return None;
                    }
                    usage.captures.other |= captures.other;
                    if captures.result.intersects(CaptureParts::PROVENANCE)
                        && !f.ty(user).is_ptr()
                        && f.is_used(user)
                    {
                        return None;
                    }
                    if !captures.result.is_empty() && f.is_used(user) {
                        usage.captures.other |= captures.result & CaptureParts::ADDRESS;
                        pending.extend(
                            (f.ty(user).is_ptr() && seen.insert(user)).then_some(Value::from(user)),
                        );
                    }
                    let lacks = |attr| {
                        ![attr, Attr::ReadNone]
                            .iter()
                            .any(|&a| argument_has(module, f, user, index, a))
                    };
                    usage.reads |= argument_has(module, f, user, index, Attr::ByVal)
                        || lacks(Attr::WriteOnly) && may_read_memory(module, f, user);
                    usage.writes |= lacks(Attr::ReadOnly) && may_write_memory(module, f, user);
                }
                _ => return None,
            }
        }
    }
    usage.captures.result |= usage.captures.other;
    Some(usage)
}

pub(crate) fn captures_of(
    module: &Module,
    f: &Function,
    call: Inst,
    index: usize,
) -> Option<Captures> {
    let (cx, details) = (f.cx, f.op(call).call()?);
    let own = details.attrs.param(cx, index).captures(cx);
    let callee = f
        .direct_callee(call)
        .map(|callee| &module[callee])
        .filter(|callee| callee.value_type == details.ty);
    let declared =
        callee.map_or(Captures::ALL, |callee| callee.attrs().param(cx, index).captures(cx));
    Some(Captures { other: own.other & declared.other, result: own.result & declared.result })
}
