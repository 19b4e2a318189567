//! Accesses to memory: of odd vectors, under a mask, atomic, and of variadic arguments.

use super::{Build, Outcome, Site};
use crate::shape::{self, Lanes};
use litkit_ir::Intrinsic::{self, *};
use litkit_ir::Predicate::*;
use litkit_ir::{Access, AtomicOrdering, Context, Detail, Op, Opcode, RmwOp, Type, Value};

pub(super) fn expand(b: &Build, site: &Site) -> Outcome {
    let (cx, operands) = (b.cx, &site.operands);
    let (address, ty) = match site.op.opcode {
        Opcode::VaArg => return next_argument(b, operands[0], site.op.ty),
        Opcode::Alloca => return allocation(b, site),
        Opcode::Load => (operands[0], site.op.ty),
        Opcode::Store => (operands[1], b.ty(operands[0])),
        _ => (operands[0], b.ty(operands[1])),
    };
    let access = site.op.access().unwrap_or_default();
    if access.is_atomic() {
        return atomic(b, site, access, address, ty);
    }
    if !has_odd_vector(cx, ty) {
        return Outcome::Native;
    }
    let is_load = site.op.opcode == Opcode::Load;
    let transfer = |ty, address, value: Option<Value>| match value {
        None => b.add(Op { ty, ..site.op }, &[address]),
        Some(value) => b.add(site.op, &[value, address]),
    };
    let value = (!is_load).then(|| operands[0]);
    let loaded = if ty.is_vector() {
        let whole = Type::int(b.module.layout.size_in_bits(ty).min as u32);
        let loaded = transfer(whole, address, value.map(|value| b.reinterpret(value, whole)));
        is_load.then(|| b.reinterpret(loaded, ty))
    } else {
        let members = (0..cx.element_count(ty).unwrap_or(0)).map(|index| {
            let (member, layout) =
                (cx.element_type(ty, index).expect("a member"), &b.module.layout);
            let offset = if ty.is_struct() {
                layout.struct_layout(ty).offsets[index as usize]
            } else {
                index * layout.alloc_size(member).min
            };
            transfer(
                member,
                b.offset(address, b.int(Type::I64, offset as i64)),
                value.map(|value| b.member(value, index as u32)),
            )
        });
        Some(members.collect::<Vec<_>>())
            .filter(|_| is_load)
            .map(|members| b.aggregate(ty, &members))
    };
    loaded.map_or(Outcome::Erased, Outcome::Replaced)
}

/// Whether it has a vector whose lanes lie in memory otherwise than in registers.
fn has_odd_vector(cx: &Context, ty: Type) -> bool {
    match ty.is_vector() {
        true => cx.scalar(ty) == Type::I1 || Lanes::of(cx, ty).is_none(),
        false => ty.is_aggregate() && cx.subtypes(ty).any(|member| has_odd_vector(cx, member)),
    }
}

fn allocation(b: &Build, site: &Site) -> Outcome {
    match site.op.alloca() {
        Some(alloca) if alloca.swifterror => Outcome::Refused("swifterror".into()),
        Some(alloca) if alloca.inalloca => Outcome::Refused("inalloca".into()),
        Some(alloca) if b.module.layout.alloc_size(alloca.ty).scalable => {
            Outcome::Refused("a scalable vector (SVE)".into())
        }
        _ => Outcome::Native,
    }
}

/// Elsewhere than on Apple's systems, Clang writes the steps out itself.
fn next_argument(b: &Build, list: Value, ty: Type) -> Outcome {
    if !b.target.is_apple {
        return Outcome::Refused("the va_arg instruction, except for Apple's systems,".into());
    }
    let passed = if matches!(ty, Type::HALF | Type::FLOAT) { Type::DOUBLE } else { ty };
    let (size, align) = (
        b.module.layout.alloc_size(passed).min as i64,
        b.module.layout.abi_align(passed).bytes() as i64,
    );
    let next = b.load(Type::I64, list);
    let start = if align > 8 { b.and(b.plus(next, align - 1), -align) } else { next };
    b.store(b.plus(start, (size + 7) & -8), list);
    Outcome::Replaced(b.cast(Opcode::FpTrunc, b.load(passed, b.reinterpret(start, Type::PTR)), ty))
}

fn updated(b: &Build, operation: RmwOp, old: Value, value: Value) -> Value {
    let apply = |id| b.apply(id, &[old, value]);
    match operation {
        RmwOp::Xchg => value,
        RmwOp::Add => b.plus(old, value),
        RmwOp::Sub => b.minus(old, value),
        RmwOp::And => b.and(old, value),
        RmwOp::Nand => b.not(b.and(old, value)),
        RmwOp::Or => b.or(old, value),
        RmwOp::Xor => b.xor(old, value),
        RmwOp::Max => apply(Smax),
        RmwOp::Min => apply(Smin),
        RmwOp::UMax => apply(Umax),
        RmwOp::UMin => apply(Umin),
        RmwOp::FAdd => b.binary(Opcode::FAdd, old, value),
        RmwOp::FSub => b.binary(Opcode::FSub, old, value),
        RmwOp::FMax => apply(Maxnum),
        RmwOp::FMin => apply(Minnum),
        RmwOp::FMaximum => apply(Maximum),
        RmwOp::FMinimum => apply(Minimum),
        RmwOp::UIncWrap => b.select(b.is(old, Uge, value), 0, b.plus(old, 1)),
        RmwOp::UDecWrap => {
            b.select(b.or(b.is(old, Eq, 0), b.is(old, Ugt, value)), value, b.minus(old, 1))
        }
        RmwOp::USubCond => b.select(b.is(old, Uge, value), b.minus(old, value), old),
        RmwOp::USubSat => apply(UsubSat),
    }
}

/// What the machine cannot do in one step is a loop around a comparison and exchange.
fn atomic(b: &Build, site: &Site, access: Access, address: Value, ty: Type) -> Outcome {
    let (opcode, bytes) = (site.op.opcode, b.module.layout.store_size(ty).min);
    let (int, is_int) = (Type::int(8 * bytes as u32), ty.is_int() || ty.is_ptr());
    let is_lock_free = bytes <= 16 && bytes.is_power_of_two() && access.align.bytes() >= bytes;
    let is_one_step = match opcode {
        Opcode::CmpXchg => true,
        Opcode::AtomicRmw => bytes <= 8 && access.operation <= RmwOp::UMin,
        _ => bytes <= 8,
    };
    if is_lock_free && is_one_step && is_int {
        return Outcome::Native;
    }
    let to_int = |value| b.reinterpret(b.as_int(value), int);
    let from_int = |value| {
        b.reinterpret(
            b.reinterpret(value, b.cx.with_scalar(ty, Type::int(shape::width(b.cx.scalar(ty))))),
            ty,
        )
    };
    if is_lock_free && is_one_step {
        let operands: Vec<_> = site
            .operands
            .iter()
            .map(|&operand| if operand == address { operand } else { to_int(operand) })
            .collect();
        let result = b.add(
            Op { ty: if opcode == Opcode::Store { Type::VOID } else { int }, ..site.op },
            &operands,
        );
        return if opcode == Opcode::Store {
            Outcome::Erased
        } else {
            Outcome::Replaced(from_int(result))
        };
    }
    // The value that was there, and whether it was the expected one.
    let exchange = |expected: Value, new: Value| {
        if !is_lock_free {
            let ([old, desired], strongest) =
                ([expected, new].map(|value| (b.temporary(int), value)), b.int(Type::I32, 5));
            [old, desired].iter().for_each(|&(slot, value)| b.store(value, slot));
            let args =
                [b.int(Type::I64, bytes as i64), address, old.0, desired.0, strongest, strongest];
            let has_succeeded = b.library("__atomic_compare_exchange", Type::I1, &args);
            return [b.load(int, old.0), has_succeeded];
        }
        let ordering = access.ordering.max(AtomicOrdering::Monotonic);
        let detail = Detail::Access(Access {
            ordering,
            failure_ordering: AtomicOrdering::Monotonic,
            ..access
        });
        let pair = b.add(
            Op::new(Opcode::CmpXchg, b.cx.struct_type(&[int, Type::I1], false)).with(detail),
            &[address, expected, new],
        );
        [b.member(pair, 0), b.member(pair, 1)]
    };
    let (operation, value) = match opcode {
        Opcode::Load => return Outcome::Replaced(from_int(exchange(b.zero(int), b.zero(int))[0])),
        Opcode::CmpXchg => {
            let [old, has_succeeded] = exchange(to_int(site.operands[1]), to_int(site.operands[2]));
            return Outcome::Replaced(b.aggregate(site.op.ty, &[from_int(old), has_succeeded]));
        }
        Opcode::Store => (RmwOp::Xchg, site.operands[0]),
        _ => (access.operation, site.operands[1]),
    };
    let [old] = b.repeat([b.load(int, address)], |[expected]| {
        let [found, has_succeeded] =
            exchange(expected, to_int(updated(b, operation, from_int(expected), value)));
        ([found], b.not(has_succeeded))
    });
    if opcode == Opcode::Store { Outcome::Erased } else { Outcome::Replaced(from_int(old)) }
}

/// A branch around each lane. `None` if it is not an access under a mask.
pub(super) fn masked(b: &Build, site: &Site, id: Intrinsic) -> Option<Outcome> {
    let (args, is_load) = (&site.operands, site.op.ty != Type::VOID);
    let (base, mask, mut vector) = match id {
        MaskedLoad | MaskedGather | MaskedExpandload => (args[0], args[1], args[2]),
        MaskedStore | MaskedScatter | MaskedCompressstore => (args[1], args[2], args[0]),
        _ => return None,
    };
    let element = b.cx.scalar(b.ty(vector));
    if !shape::width(element).is_multiple_of(8) {
        return None;
    }
    let (stride, mut next) = (b.int(Type::I64, (shape::width(element) / 8).into()), base);
    for index in 0..b.len(mask) {
        let (is_active, address) = (b.lane(mask, index), b.lane(next, index));
        let loaded = b.when(is_active, is_load.then_some(vector), || {
            if !is_load {
                b.store(b.lane(vector, index), address);
            }
            is_load.then(|| b.with_lane(vector, index, b.load(element, address)))
        });
        vector = loaded.unwrap_or(vector);
        next = match id {
            MaskedLoad | MaskedStore => b.offset(next, stride),
            MaskedGather | MaskedScatter => next,
            _ => b.select(is_active, b.offset(next, stride), next),
        };
    }
    Some(if is_load { Outcome::Replaced(vector) } else { Outcome::Erased })
}
