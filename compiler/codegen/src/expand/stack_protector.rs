//! Puts a secret above a function's buffers, and checks it before the function returns.

use super::Build;
use crate::{MachinePass, MachineUnit};
use bstr::ByteSlice;
use litkit_ir::{
    Access, Align, Attr, Context, Detail, Function, GlobalData, GlobalKind, Inst, Intrinsic,
    Module, Op, Opcode, Position, Predicate, TailKind, Type, TypeKind, Value, Variable,
};
use litkit_passes::Preserved;

pub(crate) static PASS: MachinePass =
    MachinePass::new("stack-protector", "Insert stack protectors", run).required();

/// Whether a type has an array, or with `least` one of characters that is at least so long.
pub(crate) fn has_buffer(cx: &Context, ty: Type, least: Option<u64>) -> bool {
    match cx.type_kind(ty) {
        TypeKind::Array { element, len } => {
            least.is_none_or(|least| element == Type::I8 && len >= least)
        }
        TypeKind::Struct { fields, .. } => fields.iter().any(|&field| has_buffer(cx, field, least)),
        _ => false,
    }
}

/// Whether anything is done with an address but to load from it and store to it, at known offsets.
fn escapes(module: &Module, f: &Function, alloca: Inst) -> bool {
    let mut pending = vec![alloca];
    while let Some(address) = pending.pop() {
        for user in f.users(address) {
            let is_harmless = match f.opcode(user) {
                Opcode::Load => true,
                Opcode::Store => f.operand(user, 0) != address.into(),
                Opcode::GetElementPtr => {
                    pending.push(user);
                    f.operands(user)[1..].iter().all(|index| index.as_constant().is_some())
                }
                _ => litkit_analysis::effects::is_lifetime_marker(module, f, user),
            };
            if !is_harmless {
                return true;
            }
        }
    }
    false
}

fn needs_guard(module: &Module, f: &Function) -> bool {
    let (cx, attrs) = (f.cx, module[f.global()].attrs().function(f.cx));
    let allocas = || {
        f.all_insts()
            .filter_map(|inst| Some((inst, f.op(inst).alloca()?.ty, cx.as_u64(f.operand(inst, 0)))))
    };
    if attrs.has(cx, Attr::SspStrong) {
        return allocas().any(|(inst, ty, count)| {
            count != Some(1) || has_buffer(cx, ty, None) || escapes(module, f, inst)
        });
    }
    let least = || {
        attrs
            .string(cx, "stack-protector-buffer-size")
            .and_then(|size| size.to_str().ok()?.parse().ok())
            .unwrap_or(8)
    };
    let is_large = |(_, ty, count): (_, _, Option<u64>)| {
        count.is_none_or(|count| count >= least().max(2)) || has_buffer(cx, ty, Some(least()))
    };
    attrs.has(cx, Attr::SspReq) || attrs.has(cx, Attr::Ssp) && allocas().any(is_large)
}

fn run(unit: &mut MachineUnit) -> Preserved {
    let (module, target) = (unit.module, unit.target);
    let Some(f) = unit.ir.as_deref_mut().filter(|f| needs_guard(module, f)) else {
        return Preserved::ALL;
    };
    if module
        .flag("stack-protector-guard")
        .and_then(|kind| module.cx.as_text(kind))
        .is_some_and(|kind| kind != b"global")
    {
        return unit.refuse("a stack guard that is not a global");
    }
    let is_forced_tail =
        |inst: &Inst| f.op(*inst).call().is_some_and(|call| call.tail == Some(TailKind::MustTail));
    let returns = f
        .blocks()
        .filter_map(|block| f.terminator(block))
        .filter(|&last| f.opcode(last) == Opcode::Ret);
    let exits: Vec<_> =
        returns.map(|exit| f.prev_inst(exit).filter(is_forced_tail).unwrap_or(exit)).collect();
    let first =
        f.insts(f.entry()).find(|&inst| f.opcode(inst) != Opcode::Alloca).expect("a terminator");
    let guard = module.find_or_create(b"__stack_chk_guard", 0, || {
        GlobalData::new(GlobalKind::Variable(Variable::default()), Type::PTR)
    });

    let b = Build::new(module, target, f, Position::Before(first), None);
    let access = Detail::Access(Access { volatile: true, ..Access::plain(Align::at_least(8)) });
    let read = |address: Value| b.add(Op::new(Opcode::Load, Type::PTR).with(access), &[address]);
    let slot = b.temporary(Type::PTR);
    b.intrinsic(Intrinsic::Stackprotector, Type::VOID, &[read(guard.into()), slot]);
    for exit in exits {
        b.position.set(Position::Before(exit));
        let is_intact = b.is(read(guard.into()), Predicate::Eq, read(slot));
        let [check, failure, rest] = b.split();
        b.f().builder(Position::End(check)).branch(is_intact, rest, failure);
        b.position.set(Position::End(failure));
        b.library("__stack_chk_fail", Type::VOID, &[]);
        b.add(Op::new(Opcode::Unreachable, Type::VOID), &[]);
    }
    Preserved::NONE
}
