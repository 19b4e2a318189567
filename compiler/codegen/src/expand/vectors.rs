//! Vector operations that NEON lacks. Most are done a lane at a time.

use super::{Build, Site, floats, lane_width};
use crate::select::vector_instruction;
use crate::shape::{Lanes, width};
use litkit_ir::Intrinsic::{self, *};
use litkit_ir::{ApInt, Constant, Context, Detail, Op, Opcode, Predicate, Type, TypeKind, Value};
use smallvec::SmallVec;

/// Whether it is packed, and its lanes are numbers.
fn is_plain(cx: &Context, ty: Type) -> bool {
    Lanes::of(cx, ty).is_some() && cx.scalar(ty) != Type::I1
}

fn is_native_float(scalar: Type) -> bool {
    matches!(scalar, Type::FLOAT | Type::DOUBLE)
}

pub(crate) fn is_native_vector_intrinsic(cx: &Context, id: Intrinsic, first: Type) -> bool {
    let scalar = cx.scalar(first);
    let has_form =
        |lanes: Lanes| vector_instruction(id).is_some_and(|op| op.has_size(lanes.size()));
    is_plain(cx, first)
        && (!scalar.is_float() || is_native_float(scalar))
        && Lanes::of(cx, first).is_some_and(has_form)
}

/// The same operation on each lane.
pub(super) fn by_lanes(b: &Build, site: &Site, id: Option<Intrinsic>) -> Value {
    let ty = site.op.ty;
    let one = |scalar: Type, index| {
        let operands: SmallVec<[_; 4]> =
            site.operands.iter().map(|&operand| b.lane(operand, index)).collect();
        id.map_or_else(
            || b.add(Op { ty: scalar, ..site.op }, &operands),
            |id| b.intrinsic(id, scalar, &operands),
        )
    };
    let TypeKind::Struct { fields, .. } = b.cx.type_kind(ty) else {
        return b.vector(ty, |index| one(b.cx.scalar(ty), index));
    };
    let scalars = b
        .cx
        .struct_type(&fields.iter().map(|&field| b.cx.scalar(field)).collect::<Vec<_>>(), false);
    let results: Vec<_> = (0..b.len(site.operands[0])).map(|index| one(scalars, index)).collect();
    let members = (0..)
        .zip(fields)
        .map(|(at, &field)| b.vector(field, |index| b.member(results[index as usize], at)));
    b.aggregate(ty, &members.collect::<Vec<_>>())
}

/// For an instruction that has a vector among its operands, or as its result.
pub(super) fn expand(b: &Build, site: &Site) -> Option<Value> {
    use Opcode::*;
    let (cx, opcode, to, first) = (b.cx, site.op.opcode, site.op.ty, site.operands[0]);
    let (from, (from_bits, to_bits)) = (b.ty(first), (b.bits(first), lane_width(cx, to)));
    let (source, result) = (cx.scalar(from), cx.scalar(to));
    let is_packed = |ty| Lanes::of(cx, ty).is_some();
    let is_native = match opcode {
        BitCast => return bit_cast(b, first, to),
        ExtractElement | InsertElement => return variable_lane(b, site),
        ShuffleVector => true,
        GetElementPtr => false,
        Select => !from.is_vector() || is_packed(to),
        And | Or | Xor => is_packed(to),
        Add | Sub | Mul | Shl | LShr | AShr | ICmp => is_plain(cx, from),
        Trunc | ZExt | SExt | PtrToInt | PtrToAddr | IntToPtr | AddrSpaceCast => {
            is_packed(from) && is_packed(to)
        }
        FNeg if from_bits == 16 => return Some(floats::negate(b, first)),
        FAdd | FSub | FMul | FDiv | FCmp | FpToSi | FpToUi if source == Type::HALF => {
            return floats::promote(b, site, None);
        }
        FNeg | FAdd | FSub | FMul | FDiv | FCmp => is_native_float(source),
        FpExt => {
            matches!((source, result), (Type::HALF, Type::FLOAT) | (Type::FLOAT, Type::DOUBLE))
        }
        FpTrunc => {
            matches!((result, source), (Type::HALF, Type::FLOAT) | (Type::FLOAT, Type::DOUBLE))
        }
        SiToFp | UiToFp if is_native_float(result) && is_packed(from) && from_bits < to_bits => {
            return Some(b.cast(opcode, b.resize(first, to_bits, opcode == SiToFp), to));
        }
        FpToSi | FpToUi if is_native_float(source) && is_packed(to) && from_bits != to_bits => {
            let wide = if to_bits == 64 {
                b.cast(FpExt, first, b.like(first, Type::DOUBLE))
            } else {
                first
            };
            return Some(b.resize(
                b.cast(opcode, wide, b.like(first, Type::int(b.bits(wide)))),
                to_bits,
                false,
            ));
        }
        SiToFp | UiToFp | FpToSi | FpToUi => {
            from_bits == to_bits && (is_native_float(source) || is_native_float(result))
        }
        UDiv | SDiv | URem | SRem
            if let Some(result) = by_constant(b, opcode, first, site.operands[1]) =>
        {
            return Some(result);
        }
        _ => false,
    };
    (!is_native).then(|| by_lanes(b, site, None))
}

/// Division of lanes of at most 32 bits by one positive number, as a product at twice the width.
fn by_constant(b: &Build, opcode: Opcode, value: Value, divisor: Value) -> Option<Value> {
    let (bits, signed) = (b.bits(value), matches!(opcode, Opcode::SDiv | Opcode::SRem));
    let number =
        b.cx.as_i64(b.cx.splat_lane(divisor.as_constant()?)?)
            .filter(|&number| number > 1 && matches!(bits, 8 | 16 | 32))?;
    let magic = crate::select::Magic::new(number as u64, bits, signed);
    let widen = |value| b.resize(value, 2 * bits, signed);
    let factor = b.wide(b.ty(value), &ApInt::new(bits, magic.factor));
    let high = b.resize(b.lshr(b.times(widen(value), widen(factor)), i64::from(bits)), bits, false);
    let shift = i64::from(magic.shift);
    let quotient = match (signed, magic.is_short) {
        (true, is_short) => b.plus(
            b.ashr(if is_short { b.plus(high, value) } else { high }, shift),
            b.lshr(value, i64::from(bits) - 1),
        ),
        (false, true) => b.lshr(b.plus(b.lshr(b.minus(value, high), 1), high), shift - 1),
        (false, false) => b.lshr(high, shift),
    };
    Some(if matches!(opcode, Opcode::SDiv | Opcode::UDiv) {
        quotient
    } else {
        b.minus(value, b.times(quotient, divisor))
    })
}

/// Registers hold most types as memory would. The others go through one integer.
fn bit_cast(b: &Build, value: Value, to: Type) -> Option<Value> {
    let (cx, from) = (b.cx, b.ty(value));
    let is_odd = |ty: Type| ty.is_vector() && !is_plain(cx, ty);
    if from == to || !is_odd(from) && !is_odd(to) {
        return (from == to).then_some(value);
    }
    let total = cx.primitive_bits(from)? as u32;
    let whole = if from == b.like(value, Type::I1)
        && from.is_vector()
        && matches!(total, 2 | 4 | 8 | 16 | 32)
    {
        let lane = Type::int(total.max(8).max(if total <= 4 { 32 } else { 0 }));
        let weights: Vec<_> =
            (0..total).map(|at| cx.ap_int(lane, &ApInt::new(width(lane), 1 << at))).collect();
        let chosen = b.and(
            b.resize(value, width(lane), true),
            Value::from(cx.aggregate(b.like(value, lane), &weights)),
        );
        b.resize(b.intrinsic(VectorReduceAdd, lane, &[chosen]), total, false)
    } else if is_odd(from) {
        let place = |index| {
            b.shl(
                b.resize(b.as_int(b.lane(value, index)), total, false),
                i64::from(index * b.bits(value)),
            )
        };
        (0..b.len(value)).map(place).reduce(|low, high| b.or(low, high))?
    } else {
        b.reinterpret(value, Type::int(total))
    };
    let bits = lane_width(cx, to);
    let lane = |index| {
        b.reinterpret(b.resize(b.lshr(whole, i64::from(index * bits)), bits, false), cx.scalar(to))
    };
    Some(if is_odd(to) { b.vector(to, lane) } else { b.reinterpret(whole, to) })
}

/// A lane whose number is computed is reached through memory, or else by comparing with each.
fn variable_lane(b: &Build, site: &Site) -> Option<Value> {
    let (vector, &index) = (site.operands[0], site.operands.last()?);
    let (ty, len, new) =
        (b.ty(vector), b.len(vector), (site.operands.len() == 3).then(|| site.operands[1]));
    if let Some(known) = b.cx.as_int(index) {
        return known
            .to_u64()
            .is_none_or(|known| known >= len.into())
            .then(|| b.poison(site.op.ty));
    }
    let index = b.resize(index, 64, false);
    if !is_plain(b.cx, ty) {
        let or_else = |at: u32, chosen, other| {
            b.select(b.is(index, Predicate::Eq, i64::from(at)), chosen, other)
        };
        return Some(match new {
            Some(new) => b.vector(ty, |at| or_else(at, new, b.lane(vector, at))),
            None => {
                (1..len).fold(b.lane(vector, 0), |other, at| or_else(at, b.lane(vector, at), other))
            }
        });
    }
    let slot = b.temporary(ty);
    b.store(vector, slot);
    let within = b.apply(Umin, &[index, b.int(Type::I64, i64::from(len) - 1)]);
    let address = b.offset(slot, b.times(within, i64::from(b.bits(vector) / 8)));
    new.inspect(|&new| b.store(new, address));
    Some(b.load(site.op.ty, if new.is_some() { slot } else { address }))
}

/// `None` if it is not a reduction.
pub(super) fn reduce(b: &Build, site: &Site, id: Intrinsic) -> Option<Value> {
    let combine = |left, right| {
        let binary = |opcode| Some(b.binary(opcode, left, right));
        let apply = |id| Some(b.apply(id, &[left, right]));
        match id {
            VectorReduceAdd => binary(Opcode::Add),
            VectorReduceMul => binary(Opcode::Mul),
            VectorReduceAnd => binary(Opcode::And),
            VectorReduceOr => binary(Opcode::Or),
            VectorReduceXor => binary(Opcode::Xor),
            VectorReduceFadd => binary(Opcode::FAdd),
            VectorReduceFmul => binary(Opcode::FMul),
            VectorReduceSmax => apply(Smax),
            VectorReduceSmin => apply(Smin),
            VectorReduceUmax => apply(Umax),
            VectorReduceUmin => apply(Umin),
            VectorReduceFmax => apply(Maxnum),
            VectorReduceFmin => apply(Minnum),
            VectorReduceFmaximum => apply(Maximum),
            VectorReduceFminimum => apply(Minimum),
            _ => None,
        }
    };
    id.name().contains("vector.reduce.").then_some(())?;
    let &vector = site.operands.last()?;
    let (len, start) = (b.len(vector), (site.operands.len() == 2).then(|| site.operands[0]));
    if site.op.ty == Type::I1 && len > 2 {
        let wide_id = match id {
            VectorReduceAdd | VectorReduceXor => VectorReduceAdd,
            VectorReduceOr | VectorReduceUmax | VectorReduceSmin => VectorReduceUmax,
            _ => VectorReduceUmin,
        };
        let bits = (128 / len.next_power_of_two()).clamp(8, 32);
        return Some(b.resize(
            b.intrinsic(wide_id, Type::int(bits), &[b.resize(vector, bits, true)]),
            1,
            false,
        ));
    }
    let is_ordered = start.is_some() && !site.op.flags.contains(litkit_ir::Flags::REASSOC);
    if is_ordered || len <= 2 || !len.is_power_of_two() {
        let mut lanes = start.into_iter().chain((0..len).map(|index| b.lane(vector, index)));
        let first = lanes.next()?;
        return lanes.try_fold(first, combine);
    }
    let [low, high] = [0, len / 2].map(|first| b.shuffle(vector, vector, first..first + len / 2));
    let args: SmallVec<[_; 2]> = start.into_iter().chain(combine(low, high)).collect();
    let rest = b.intrinsic(id, site.op.ty, &args);
    b.f().op_mut(rest.as_inst()?).flags = site.op.flags;
    Some(rest)
}

/// `None` if it is not one that only moves lanes.
pub(super) fn rearrange(b: &Build, site: &Site, id: Intrinsic) -> Option<Value> {
    let (args, ty) = (&site.operands, site.op.ty);
    let count = b.cx.vector_len(ty).map_or(0, |(len, _)| len);
    if id == Stepvector {
        let lanes: Vec<Constant> =
            (0..count).map(|lane| b.cx.int(b.cx.scalar(ty), lane.into())).collect();
        return Some(b.cx.aggregate(ty, &lanes).into());
    }
    let (&first, number) =
        (args.first()?, |at: usize| b.cx.as_u64(args[at]).map(|number| number as u32));
    let len = b.len(first);
    Some(match id {
        VectorReverse => b.shuffle(first, first, (0..len).rev()),
        VectorSpliceLeft => b.shuffle(first, args[1], number(2).map(|start| start..start + len)?),
        VectorSpliceRight => {
            b.shuffle(first, args[1], number(2).map(|back| len - back..2 * len - back)?)
        }
        VectorExtract => b.shuffle(first, first, number(1).map(|start| start..start + count)?),
        VectorInsert => {
            let start = number(2)?;
            (0..b.len(args[1])).fold(first, |vector, index| {
                b.with_lane(vector, start + index, b.lane(args[1], index))
            })
        }
        VectorInterleave2 => {
            b.shuffle(first, args[1], (0..count).map(|lane| lane / 2 + lane % 2 * len))
        }
        VectorDeinterleave2 => {
            b.aggregate(ty, &[0, 1].map(|start| b.shuffle(first, first, (start..len).step_by(2))))
        }
        GetActiveLaneMask => b.vector(ty, |index| {
            let lane = b.apply(UaddSat, &[first, b.int(b.ty(first), index.into())]);
            b.add(
                Op::new(Opcode::ICmp, Type::I1).with(Detail::Predicate(Predicate::Ult)),
                &[lane, args[1]],
            )
        }),
        _ => return None,
    })
}
