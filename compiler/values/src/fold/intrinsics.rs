//! Intrinsics on constant integers and vectors.

use super::Folder;
use crate::{Comparison, Int, Kind};
use litkit_ir::{Constant, ConstantExpr, Intrinsic, Intrinsic::*, Opcode, Type};

/// Whether each lane of the result depends only on the same lane of the operands, and is poison if
/// that is.
pub(crate) fn is_lanewise(id: Intrinsic) -> bool {
    matches!(
        id,
        Abs | Smin
            | Smax
            | Umin
            | Umax
            | Scmp
            | Ucmp
            | Ctpop
            | Ctlz
            | Cttz
            | Bswap
            | Bitreverse
            | Fshl
            | Fshr
    ) || matches!(
        id,
        UaddSat | SaddSat | UsubSat | SsubSat | UshlSat | SshlSat | SmulFix | SmulFixSat
    ) || super::math::is_math(id)
}

impl Folder<'_> {
    pub fn intrinsic(&self, id: Intrinsic, ty: Type, args: &[Constant]) -> Option<Constant> {
        let cx = self.cx;
        if is_lanewise(id) {
            let lane = cx.scalar(ty);
            return self.lanewise(ty, args, &|args| match () {
                _ if args.iter().any(|&arg| cx.is_poison(arg)) => Some(cx.poison(lane)),
                _ if super::math::is_math(id) => self.math_intrinsic(id, lane, args),
                _ => self.int_intrinsic(id, lane, args),
            });
        }
        match (id, args) {
            (_, &[a, b]) if let Some((opcode, signed)) = Kind::Call(id).checked_operation() => {
                let overflows = |lanes: &[Constant]| {
                    Some(Constant::bool(
                        checked(opcode, self.as_int(lanes[0])?, self.as_int(lanes[1])?, signed)
                            .is_none(),
                    ))
                };
                let flag = self.lanewise(cx.element_type(ty, 1)?, args, &overflows)?;
                Some(cx.aggregate(ty, &[self.binary(opcode, a, b)?, flag]))
            }
            (Frexp, &[value]) if cx.is_poison(value) => Some(cx.poison(ty)),
            (Frexp, &[_]) => self.elements(ty, |field| {
                let part = cx.element_type(ty, field)?;
                self.lanewise(part, args, &|lanes| {
                    let (fraction, exponent) = self.as_float(lanes[0])?.split();
                    Some(if field == 0 {
                        self.float(fraction)
                    } else {
                        cx.int(cx.scalar(part), exponent.into())
                    })
                })
            }),
            (IsConstant, &[value]) => self.is_immediate(value).then_some(Constant::TRUE),
            (LaunderInvariantGroup | StripInvariantGroup, &[pointer]) => {
                let is_valid = self.function.is_none_or(|function| {
                    self.module[function]
                        .attrs()
                        .function(cx)
                        .has(cx, litkit_ir::Attr::NullPointerIsValid)
                });
                (cx.is_undef_or_poison(pointer)
                    || cx.is_zero(pointer) && ty == Type::PTR && !is_valid)
                    .then_some(pointer)
            }
            (VectorReverse, &[vector]) => {
                self.elements(ty, |index| cx.element(vector, cx.element_count(ty)? - 1 - index))
            }
            (VectorExtract, &[vector, start]) => {
                self.elements(ty, |index| cx.element(vector, cx.as_u64(start)?.checked_add(index)?))
            }
            (VectorInsert, &[vector, part, start]) => self.elements(ty, |index| {
                index
                    .checked_sub(cx.as_u64(start)?)
                    .and_then(|index| cx.element(part, index))
                    .or_else(|| cx.element(vector, index))
            }),
            (LoadRelative, &[table, offset]) => self.load_relative(table, cx.as_i64(offset)?),
            (_, &[vector]) => {
                let combine = |a, b| match reduction(id)? {
                    Kind::Call(id) => self.intrinsic(id, ty, &[a, b]),
                    kind => self.binary(kind.opcode(), a, b),
                };
                let count = reduction(id).and(cx.element_count(self.ty(vector)))?;
                (1..count).try_fold(cx.element(vector, 0)?, |all, index| {
                    combine(all, cx.element(vector, index)?)
                })
            }
            _ => None,
        }
    }

    /// An entry of a table that holds `target - table`.
    fn load_relative(&self, table: Constant, offset: i64) -> Option<Constant> {
        let (contents, start) = self.pointee(table).filter(|_| offset % 4 == 0)?;
        let entry =
            self.as_expr(self.load_from(contents, start.checked_add(offset)?, Type::I32)?)?;
        let entry =
            if entry.opcode == Opcode::Trunc { self.as_expr(entry.operands[0])? } else { entry };
        let ConstantExpr { opcode: Opcode::Sub, operands: &[target, origin], .. } = entry else {
            return None;
        };
        let pointer = |number| {
            self.as_expr(number)
                .filter(|expr| expr.opcode == Opcode::PtrToInt)
                .map(|expr| expr.operands[0])
        };
        (self.refold(pointer(origin)?) == self.refold(table)).then(|| pointer(target))?
    }

    fn int_intrinsic(&self, id: Intrinsic, ty: Type, args: &[Constant]) -> Option<Constant> {
        let (cx, bits, kind) = (self.cx, ty.int_bits()?, Kind::Call(id));
        if args.iter().any(|&arg| self.is_undef(arg)) {
            return match id {
                Bswap | Bitreverse => Some(args[0]),
                Ctlz | Cttz if args[1] == Constant::TRUE => Some(cx.poison(ty)),
                Ctpop | Ctlz | Cttz | Abs => Some(cx.zero(ty)),
                _ => args
                    .iter()
                    .all(|&arg| self.is_undef(arg) && self.ty(arg) == ty)
                    .then_some(args[0]),
            };
        }
        let arg = |index: usize| self.as_int(args[index]);
        let (a, is_promised) = (arg(0)?, args.get(1) == Some(&Constant::TRUE));
        let result = match id {
            _ if let Some(predicate) = kind.picks_by() => {
                if a.compare(predicate, arg(1)?) {
                    a
                } else {
                    arg(1)?
                }
            }
            _ if let Some((Opcode::Add, signed)) = kind.checked_operation() => {
                a.saturating_add(arg(1)?, signed)
            }
            UsubSat | SsubSat => a.saturating_sub(arg(1)?, id == SsubSat),
            Abs if is_promised && a.is_signed_min() => return Some(cx.poison(ty)),
            Ctlz | Cttz if is_promised && a == 0 => return Some(cx.poison(ty)),
            Abs => a.abs(),
            Ctpop => Int::of(bits, a.count_ones()),
            Ctlz => Int::of(bits, a.leading_zeros()),
            Cttz => Int::of(bits, a.trailing_zeros()),
            Bswap => a.swap_bytes(),
            Bitreverse => a.reverse_bits(),
            Scmp | Ucmp => {
                let is = |predicate: litkit_ir::Predicate| {
                    Some(i64::from(a.compare(predicate.with_sign(id == Scmp), arg(1)?)))
                };
                return Some(
                    cx.int(ty, is(litkit_ir::Predicate::Ugt)? - is(litkit_ir::Predicate::Ult)?),
                );
            }
            Fshl | Fshr => {
                let amount = (arg(2)?.unsigned() % u128::from(bits)) as u32;
                let left = if id == Fshl { amount } else { bits - amount };
                a.shl(left) | arg(1)?.lshr(bits - left)
            }
            SmulFix | SmulFixSat if bits <= 64 => {
                let product = (a.sext(128) * arg(1)?.sext(128)).ashr(arg(2)?);
                let clamped = product.narrowed(bits, true).unwrap_or(Int::extreme(
                    bits,
                    true,
                    !product.is_negative(),
                ));
                if id == SmulFix { product.zext(bits) } else { clamped }
            }
            _ => return None,
        };
        Some(self.int(ty, result))
    }
}

fn checked(opcode: Opcode, a: Int, b: Int, signed: bool) -> Option<Int> {
    match opcode {
        Opcode::Add => a.checked_add(b, signed),
        Opcode::Sub => a.checked_sub(b, signed),
        _ => a.checked_mul(b, signed),
    }
}

/// The operation that a reduction of integers repeats.
fn reduction(id: Intrinsic) -> Option<Kind> {
    Some(match id {
        VectorReduceAdd => Opcode::Add.into(),
        VectorReduceMul => Opcode::Mul.into(),
        VectorReduceAnd => Opcode::And.into(),
        VectorReduceOr => Opcode::Or.into(),
        VectorReduceXor => Opcode::Xor.into(),
        VectorReduceSmin => Smin.into(),
        VectorReduceSmax => Smax.into(),
        VectorReduceUmin => Umin.into(),
        VectorReduceUmax => Umax.into(),
        _ => return None,
    })
}
