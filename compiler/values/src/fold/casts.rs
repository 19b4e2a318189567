//! Casts of constants.

use super::Folder;
use crate::{Float, Int};
use litkit_ir::{ApInt, Constant, ConstantExpr, ConstantKind, Opcode, Type};

impl Folder<'_> {
    /// The cast from one width of integers to another.
    pub fn resizing(&self, from: Type, to: Type, signed: bool) -> Opcode {
        match self.cx.scalar_bits(to) < self.cx.scalar_bits(from) {
            true => Opcode::Trunc,
            false if signed => Opcode::SExt,
            false => Opcode::ZExt,
        }
    }

    /// Extends or truncates an integer, if need be.
    pub fn resize(&self, source: Constant, ty: Type, signed: bool) -> Option<Constant> {
        self.cast(self.resizing(self.ty(source), ty, signed), source, ty)
    }

    pub fn cast(&self, opcode: Opcode, source: Constant, ty: Type) -> Option<Constant> {
        use Opcode::*;
        let cx = self.cx;
        let folded = match cx.constant(source) {
            _ if self.ty(source) == ty => Some(source),
            ConstantKind::Poison => Some(cx.poison(ty)),
            ConstantKind::Undef if matches!(opcode, ZExt | SExt | UiToFp | SiToFp) => {
                Some(cx.zero(ty))
            }
            ConstantKind::Undef => Some(cx.undef(ty)),
            _ if opcode == BitCast => self.reinterpret(source, ty),
            _ => self.lanewise(ty, &[source], &|lanes| match ty.is_vector() {
                true => self.cast(opcode, lanes[0], cx.scalar(ty)),
                false => self.scalar_cast(opcode, lanes[0], ty),
            }),
        };
        folded.or_else(|| ConstantExpr::supports(opcode).then(|| cx.cast_expr(opcode, source, ty)))
    }

    fn scalar_cast(&self, opcode: Opcode, source: Constant, ty: Type) -> Option<Constant> {
        use Opcode::*;
        let (cx, layout) = (self.cx, &self.module.layout);
        let inner = |wanted| {
            self.as_expr(source).filter(|expr| expr.opcode == wanted).map(|expr| expr.operands[0])
        };
        match opcode {
            _ if cx.is_zero(source) && opcode != AddrSpaceCast => Some(cx.zero(ty)),
            Trunc | ZExt => Some(cx.ap_int(ty, &cx.as_int(source)?.zext(ty.int_bits()?))),
            SExt => Some(cx.ap_int(ty, &cx.as_int(source)?.sext(ty.int_bits()?))),
            _ if ty == Type::PPC_FP128 => None,
            UiToFp | SiToFp => {
                Some(self.float(Float::from_int(ty, self.as_int(source)?, opcode == SiToFp)))
            }
            FpToUi | FpToSi if ty.int_bits()? <= Int::MAX_BITS => {
                let (number, fits) =
                    self.as_float(source)?.to_int(ty.int_bits()?, opcode == FpToSi);
                Some(if fits { self.int(ty, number) } else { cx.poison(ty) })
            }
            FpTrunc | FpExt => Some(self.float(self.as_float(source)?.convert(ty).0)),
            PtrToInt => {
                let word = Type::int(layout.pointer_bits(self.ty(source).address_space()?));
                self.resize(self.resize(inner(IntToPtr)?, word, false)?, ty, false)
            }
            IntToPtr => inner(PtrToInt).filter(|&pointer| {
                self.ty(pointer) == ty
                    && self.ty(source).int_bits()
                        >= ty.address_space().map(|space| layout.pointer_bits(space))
            }),
            _ => None,
        }
    }

    /// The bits of a number.
    pub(super) fn pattern(&self, number: Constant) -> Option<ApInt> {
        match self.as_float(number) {
            Some(float) => Some(ApInt::from_u128(float.ty.float_bits()?, float.bits)),
            None => self.cx.as_int(number),
        }
    }

    pub(super) fn with_pattern(&self, ty: Type, bits: &ApInt) -> Option<Constant> {
        match () {
            _ if ty.is_int() => Some(self.cx.ap_int(ty, bits)),
            _ => Float::supports(ty).then(|| Some(self.cx.float(ty, bits.to_u128()?)))?,
        }
    }

    /// A `bitcast`. A lane of the result is undefined only if all of its bits are.
    fn reinterpret(&self, source: Constant, ty: Type) -> Option<Constant> {
        let (cx, from) = (self.cx, self.ty(source));
        let (lane, from_bits, to_bits) =
            (cx.scalar(ty), cx.scalar_bits(from)?, cx.scalar_bits(ty)?);
        let count = |ty: Type| {
            if ty.is_vector() {
                cx.element_count(ty).filter(|&count| count <= 256)
            } else {
                Some(1)
            }
        };
        let (from_count, to_count) = (count(from)?, count(ty)?);
        let in_order = |index: u64, count: u64| {
            if self.module.layout.big_endian { count - 1 - index } else { index }
        };
        let result = |index: u64| {
            let start = in_order(index, to_count) as u32 * to_bits;
            let (mut bits, mut is_undef, mut is_poison) = (ApInt::zero(to_bits), true, false);
            for place in start / from_bits..=(start + to_bits - 1) / from_bits {
                let part = if from.is_vector() {
                    cx.element(source, in_order(place.into(), from_count))?
                } else {
                    source
                };
                is_poison |= cx.is_poison(part);
                if !cx.is_undef_or_poison(part) {
                    let (pattern, first) = (self.pattern(part)?, place * from_bits);
                    bits = bits.or(&pattern
                        .lshr(start.saturating_sub(first))
                        .zext(to_bits)
                        .shl(first.saturating_sub(start)));
                    is_undef = false;
                }
            }
            match is_undef {
                true => Some(if is_poison { cx.poison(lane) } else { cx.undef(lane) }),
                false => self.with_pattern(lane, &bits),
            }
        };
        if ty.is_vector() { self.elements(ty, result) } else { result(0) }
    }
}
