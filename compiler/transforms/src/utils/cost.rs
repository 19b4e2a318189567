//! Roughly how many machine instructions an instruction becomes.

use litkit_analysis::effects::{always_continues, may_write_memory};
use litkit_ir::{Function, Inst, Intrinsic, Module, Opcode, Type, Value};
use litkit_values::{Query, Step};
use rustc_hash::FxHashSet;

/// What a division counts as.
pub(crate) const EXPENSIVE: u32 = 4;

pub(crate) fn is_native(module: &Module, ty: Type) -> bool {
    ty.int_bits().is_some_and(|bits| module.layout.native_ints.contains(&bits))
}

pub(crate) fn cost(module: &Module, f: &Function, inst: Inst) -> u32 {
    use Opcode::*;
    match f.opcode(inst) {
        _ if is_free(module, f, inst) => 0,
        UDiv | URem | SDiv | SRem
            if module.triple.is_aarch64() && f.operand(inst, 1).as_constant().is_some() =>
        {
            3
        }
        UDiv | URem | SDiv | SRem | FDiv | FRem => EXPENSIVE,
        Call | Invoke if is_real_call(module, f, inst) => 1 + f.call_args(inst).len() as u32,
        _ => 1,
    }
}

/// Whether a call stays one, and does not become an instruction.
pub(crate) fn is_real_call(module: &Module, f: &Function, call: Inst) -> bool {
    const INSTRUCTIONS: &[&str] = &[
        "fabs",
        "fabsf",
        "sqrt",
        "sqrtf",
        "copysign",
        "copysignf",
        "abs",
        "labs",
        "llabs",
        "floor",
        "floorf",
        "ceil",
        "round",
        "fmin",
        "fminf",
        "fmax",
        "fmaxf",
    ];
    f.direct_callee(call).is_none_or(|callee| {
        let data = &module[callee];
        data.intrinsic().is_none()
            && (!data.is_declaration()
                || !INSTRUCTIONS.iter().any(|name| name.as_bytes() == module.name(callee)))
    })
}

/// Whether it becomes nothing, or part of another instruction.
pub(crate) fn is_free(module: &Module, f: &Function, inst: Inst) -> bool {
    use Opcode::*;
    let (ty, from) = (f.ty(inst), || f.ty(f.operand(inst, 0)));
    let pointer_bits = |ty: Type| ty.address_space().map(|space| module.layout.pointer_bits(space));
    match f.opcode(inst) {
        Phi | ExtractValue | Freeze | Unreachable => true,
        BitCast => ty == from(),
        PtrToInt => is_native(module, ty) && ty.int_bits() >= pointer_bits(from()),
        IntToPtr => is_native(module, from()) && from().int_bits() <= pointer_bits(ty),
        Trunc => is_native(module, ty) || module.triple.is_aarch64() && ty.is_int(),
        opcode @ (ZExt | SExt) if module.triple.is_aarch64() && ty.is_int() => {
            let is_index = |user| f.opcode(user) == GetElementPtr;
            opcode == ZExt && from() == Type::I32
                || f.as_opcode(f.operand(inst, 0), Load).is_some()
                || from() == Type::I32 && f.users(inst).all(is_index)
        }
        GetElementPtr => is_addressing_mode(module, f, inst),
        Call => module.called_intrinsic(f, inst).is_some_and(is_marker),
        _ => false,
    }
}

fn is_marker(intrinsic: Intrinsic) -> bool {
    use Intrinsic::*;
    matches!(
        intrinsic,
        Annotation
            | Assume
            | Sideeffect
            | Pseudoprobe
            | ArithmeticFence
            | InvariantStart
            | InvariantEnd
            | LaunderInvariantGroup
            | StripInvariantGroup
            | IsConstant
            | LifetimeStart
            | LifetimeEnd
            | NoaliasScopeDecl
            | Objectsize
            | PtrAnnotation
            | VarAnnotation
            | GcResult
            | GcRelocate
            | ThreadlocalAddress
            | WidenableCondition
            | AllowRuntimeCheck
            | AllowUbsanCheck
            | Expect
            | ExpectWithProbability
    )
}

/// Whether a load or store can compute the address itself.
fn is_addressing_mode(module: &Module, f: &Function, gep: Inst) -> bool {
    let Some(address) = Query::new(module, f).address(gep.into()) else { return false };
    let (mut offset, mut scale) = (0i64, None);
    for step in address.steps(module) {
        match step {
            Step::Bytes(bytes) => offset = offset.wrapping_add(bytes),
            Step::Scaled(_, stride) if scale.is_none() => scale = Some(stride),
            _ => return false,
        }
    }
    let has_modes = module.triple.is_aarch64();
    address.base().as_global().is_none()
        && match scale {
            None => offset == 0 || has_modes && (-256..4096).contains(&offset),
            Some(scale) => {
                offset == 0 && (scale == 1 || has_modes && matches!(scale, 2 | 4 | 8 | 16))
            }
        }
}

/// The instructions among `insts` that only serve assumptions.
pub(crate) fn ephemeral(
    module: &Module,
    f: &Function,
    insts: impl Iterator<Item = Inst>,
) -> FxHashSet<Inst> {
    let is_assumption = |&inst: &Inst| module.called_intrinsic(f, inst) == Some(Intrinsic::Assume);
    let mut pending: Vec<_> = insts.filter(is_assumption).collect();
    let mut found: FxHashSet<_> = pending.iter().copied().collect();
    while let Some(inst) = pending.pop() {
        for operand in f.operands(inst).iter().copied().filter_map(Value::as_inst) {
            let is_pure = !may_write_memory(module, f, operand)
                && always_continues(module, f, operand)
                && !f.opcode(operand).is_terminator();
            if is_pure
                && f.users(operand).all(|user| found.contains(&user))
                && found.insert(operand)
            {
                pending.push(operand);
            }
        }
    }
    found
}
