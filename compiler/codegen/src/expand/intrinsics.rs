//! Which intrinsics the selector takes as they are, and what becomes of the others.

use super::{
    Build, Outcome, Site, bits, floats, integers, is_native_vector_intrinsic, memory, vectors,
};
use crate::shape::Lanes;
use litkit_ir::Intrinsic::{self, *};
use litkit_ir::{Constant, Detail, Metadata, Op, Opcode, Predicate, Type, Value, ValueKind};

fn is_native(b: &Build, site: &Site, id: Intrinsic) -> bool {
    let args = &site.operands;
    let first = args.first().map_or(Type::VOID, |&first| b.ty(first));
    let (is_word, is_float) =
        (|ty| matches!(ty, Type::I32 | Type::I64), matches!(first, Type::FLOAT | Type::DOUBLE));
    match id {
        Memcpy | Memmove | Memset | MemcpyInline | MemsetInline | Prefetch | Trap | Debugtrap
        | Ubsantrap => true,
        VaStart | VaCopy | Stacksave | Stackrestore | Stackprotector | Frameaddress
        | Returnaddress | Sponentry => true,
        Addressofreturnaddress
        | EhDwarfCfa
        | EhTypeidFor
        | ThreadPointer
        | ReadRegister
        | ReadVolatileRegister => true,
        WriteRegister | Readcyclecounter | Readsteadycounter | GetRounding | SetRounding
        | Target(_) => true,
        LifetimeStart | LifetimeEnd => true,
        VectorReduceAdd | VectorReduceSmax | VectorReduceSmin | VectorReduceUmax
        | VectorReduceUmin => {
            is_native_vector_intrinsic(b.cx, id, first)
                && Lanes::of(b.cx, first).is_some_and(|lanes| matches!(lanes.bytes(), 8 | 16))
        }
        _ if first.is_vector() => is_native_vector_intrinsic(b.cx, id, first),
        Ctlz | Cttz | Ctpop | Bswap | Bitreverse => is_word(first),
        UaddWithOverflow | UsubWithOverflow | SaddWithOverflow | SsubWithOverflow => is_word(first),
        UmulWithOverflow | SmulWithOverflow => first == Type::I64,
        Fshl | Fshr => is_word(first) && (args[0] == args[1] || b.cx.as_u64(args[2]).is_some()),
        Fabs | Sqrt | Fma | Fmuladd | Floor | Ceil | Trunc | Rint | Nearbyint | Round
        | Roundeven => is_float,
        Minnum | Maxnum | Minimum | Maximum => is_float,
        Lround | Llround | Lrint | Llrint | FptosiSat | FptouiSat => {
            is_float && is_word(site.op.ty)
        }
        _ => false,
    }
}

pub(super) fn expand(b: &Build, site: &Site, id: Intrinsic) -> Outcome {
    let (args, ty) = (&site.operands, site.op.ty);
    if site.op.opcode == Opcode::Call && is_native(b, site, id) {
        return Outcome::Native;
    }
    let truth = |holds| Value::from(Constant::bool(holds));
    let replacement = match id {
        Assume | Donothing | Sideeffect | NoaliasScopeDecl | InvariantEnd | VarAnnotation
        | VaEnd | FakeUse => return Outcome::Erased,
        Pseudoprobe | Pcmarker | CodeviewAnnotation | ObjcClangArcUse | ObjcClangArcNoopUse => {
            return Outcome::Erased;
        }
        _ if site.op.opcode != Opcode::Call => None,
        ClearCache => {
            b.library("__clear_cache", Type::VOID, args);
            return Outcome::Erased;
        }
        Expect
        | ExpectWithProbability
        | Annotation
        | PtrAnnotation
        | LaunderInvariantGroup
        | StripInvariantGroup => Some(args[0]),
        ThreadlocalAddress | SsaCopy | ArithmeticFence | CallbrLandingpad
        | PreserveStaticOffset => Some(args[0]),
        InvariantStart => Some(b.poison(ty)),
        GetDynamicAreaOffset => Some(b.int(ty, 0)),
        IsConstant => Some(truth(
            args[0].as_constant().is_some_and(|constant| !b.cx.constant_type(constant).is_ptr()),
        )),
        WidenableCondition | AllowRuntimeCheck | AllowUbsanCheck => Some(truth(true)),
        Objectsize => Some(b.int(ty, if args[1] == truth(true) { 0 } else { -1 })),
        Ptrmask => Some(b.reinterpret(b.and(b.as_int(args[0]), args[1]), ty)),
        LoadRelative => Some(b.offset(args[0], b.load(Type::I32, b.offset(args[0], args[1])))),
        Fshl | Fshr => Some(bits::funnel(b, id, [args[0], args[1], args[2]])),
        Bswap if Lanes::of(b.cx, ty).is_some() => Some(bits::swap_vector_bytes(b, args[0])),
        _ if let Some(outcome) = memory::masked(b, site, id) => return outcome,
        _ => general(b, site, id),
    };
    replacement.map_or_else(
        || Outcome::Refused(format!("the intrinsic llvm.{}", id.name())),
        Outcome::Replaced,
    )
}

fn general(b: &Build, site: &Site, id: Intrinsic) -> Option<Value> {
    let name = id.name();
    if let Some(plain) = name.strip_prefix("experimental.constrained.") {
        return unconstrained(b, site, plain);
    }
    let found = vectors::rearrange(b, site, id).or_else(|| vectors::reduce(b, site, id));
    let found = found
        .or_else(|| integers::expand(b, site, id))
        .or_else(|| floats::expand_with_integers(b, site, id));
    found.or_else(|| match (id, b.ty(*site.operands.first()?).is_vector()) {
        // One that works on each lane has a scalar form, whose name has no dot.
        (_, true) => (!name.contains('.') || matches!(id, FptosiSat | FptouiSat))
            .then(|| vectors::by_lanes(b, site, Some(id))),
        (Ctlz | Cttz | Ctpop | Bswap | Bitreverse, _) => {
            Some(bits::count_or_reverse(b, id, site.operands[0]))
        }
        _ => floats::expand_intrinsic(b, site, id),
    })
}

/// The plain operation. The back end neither folds nor moves any in a `strictfp` function.
fn unconstrained(b: &Build, site: &Site, name: &str) -> Option<Value> {
    let text = |value: Value| {
        if let ValueKind::Metadata(text) = value.kind() { Some::<Metadata>(text) } else { None }
    };
    let operands: Vec<_> =
        site.operands.iter().copied().filter(|&operand| text(operand).is_none()).collect();
    if matches!(name, "fcmp" | "fcmps") {
        let predicate = Predicate::parse(Opcode::FCmp, b.cx.as_text(text(site.operands[2])?)?)?;
        return Some(
            b.add(Op::new(Opcode::FCmp, site.op.ty).with(Detail::Predicate(predicate)), &operands),
        );
    }
    Some(match Opcode::ALL.iter().find(|opcode| opcode.name() == name && name != "trunc") {
        Some(&opcode) => b.add(Op::new(opcode, site.op.ty), &operands),
        None => {
            b.intrinsic(Intrinsic::find(format!("llvm.{name}").as_bytes())?, site.op.ty, &operands)
        }
    })
}
