//! Constants as the linker takes them: bytes, and addresses with an offset.

use crate::shape::width;
use crate::symbols::{block_symbol, symbol};
use crate::target::Target;
use litkit_aarch64::immediate::{mask, signed};
use litkit_emit::{Address, Datum, Place};
use litkit_ir::{
    ApInt, Constant, ConstantExpr, ConstantKind, Context, Global, Module, Opcode, Type, TypeKind,
};

/// `base - minus + offset`
#[derive(Clone, Copy, Default)]
pub(crate) struct Folded {
    pub base: Option<Global>,
    pub minus: Option<Global>,
    pub offset: i64,
}

impl Folded {
    fn negated(self) -> Folded {
        Folded { base: self.minus, minus: self.base, offset: self.offset.wrapping_neg() }
    }

    fn plus(self, other: Folded) -> Option<Folded> {
        let (mut bases, mut minuses) = ([self.base, other.base], [self.minus, other.minus]);
        for base in &mut bases {
            minuses
                .iter_mut()
                .find(|minus| *minus == base)
                .into_iter()
                .for_each(|minus| (*minus, *base) = (None, None));
        }
        let only = |[one, other]: [Option<Global>; 2]| {
            (one.is_none() || other.is_none()).then_some(one.or(other))
        };
        Some(Folded {
            base: only(bases)?,
            minus: only(minuses)?,
            offset: self.offset.wrapping_add(other.offset),
        })
    }
}

/// For a scalar. Only the bits that its type has count.
pub(crate) fn fold(module: &Module, target: &Target, constant: Constant) -> Option<Folded> {
    let at = |global| Some(Folded { base: Some(global), ..Folded::default() });
    let (cx, ty) = (module.cx, module.cx.constant_type(constant));
    match cx.constant(constant) {
        ConstantKind::Global(global)
        | ConstantKind::DsoLocalEquivalent(global)
        | ConstantKind::NoCfi(global) => at(global),
        ConstantKind::BlockAddress(function, block) => {
            at(block_symbol(module, target, function, block))
        }
        _ if ty.is_vector() || !ty.is_ptr() && !ty.is_int() || width(ty) > 64 => None,
        ConstantKind::Int(bits) => {
            Some(Folded { offset: signed(bits, width(ty)), ..Folded::default() })
        }
        ConstantKind::Zero | ConstantKind::Undef | ConstantKind::Poison => Some(Folded::default()),
        ConstantKind::Expr(expr) => fold_expression(module, target, expr),
        _ => None,
    }
}

fn fold_expression(module: &Module, target: &Target, expr: ConstantExpr) -> Option<Folded> {
    let (cx, operand) = (module.cx, |at: usize| fold(module, target, expr.operands[at]));
    let (first, bits) = (operand(0)?, width(cx.constant_type(expr.operands[0])));
    match expr.opcode {
        Opcode::Add => first.plus(operand(1)?),
        Opcode::Sub => first.plus(operand(1)?.negated()),
        Opcode::IntToPtr if bits < 64 => first
            .base
            .or(first.minus)
            .is_none()
            .then_some(Folded { offset: first.offset & mask(bits) as i64, ..first }),
        Opcode::GetElementPtr => {
            let indices: Vec<_> = expr.operands[1..].iter().map(|&index| index.into()).collect();
            let terms = crate::select::terms(module, expr.source_type?, &indices);
            first
                .plus(Folded { offset: terms.offset, ..Folded::default() })
                .filter(|_| terms.indices.is_empty())
        }
        opcode => opcode.is_cast().then_some(first),
    }
}

/// What to call a constant that is not supported.
pub(crate) fn name_of(cx: &Context, constant: Constant) -> String {
    match cx.constant(constant) {
        ConstantKind::PtrAuth(_) => "a signed pointer as a constant".into(),
        ConstantKind::Expr(expr) => {
            format!("this constant expression with '{}'", expr.opcode.name())
        }
        _ => "a constant of this type".into(),
    }
}

/// The contents of a variable.
pub(crate) struct Contents<'a> {
    pub module: &'a Module,
    pub target: &'a Target,
    pub data: Vec<Datum>,
}

impl Contents<'_> {
    fn zeros(&mut self, count: u64) {
        match self.data.last_mut() {
            _ if count == 0 => {}
            Some(Datum::Zeros(known)) => *known += count,
            _ if self.target.options.writes_object && count <= 32 => {
                self.bytes(&[0; 32][..count as usize])
            }
            _ => self.data.push(Datum::Zeros(count)),
        }
    }

    fn bytes(&mut self, bytes: &[u8]) {
        match self.data.last_mut() {
            Some(Datum::Bytes(known)) => known.to_mut().extend_from_slice(bytes),
            _ => self.data.push(Datum::Bytes(bytes.to_vec().into())),
        }
    }

    /// Numbers are spelled out in text, and take less room as bytes.
    fn number(&mut self, words: &[u64], mut bytes: u64) {
        for mut word in
            words.iter().copied().chain(std::iter::repeat(0)).take(bytes.div_ceil(8) as usize)
        {
            let own = bytes.min(8) as u8;
            for size in [8, 4, 2, 1].into_iter().filter(|size| own & size != 0) {
                match self.target.options.writes_object {
                    true => self.bytes(&word.to_le_bytes()[..size.into()]),
                    false => self.data.push(Datum::Int(size, word & mask(8 * u32::from(size)))),
                }
                word = word.unbounded_shr(8 * u32::from(size));
            }
            bytes -= u64::from(own);
        }
    }

    /// Appends a constant, and zeros up to `room` bytes. The error names what is not supported.
    pub(crate) fn add(&mut self, constant: Constant, room: u64) -> Result<(), String> {
        let (cx, layout) = (self.module.cx, &self.module.layout);
        let (ty, refusal) = (cx.constant_type(constant), || name_of(cx, constant));
        let mut size = layout.store_size(ty).min;
        match cx.constant(constant) {
            ConstantKind::Zero | ConstantKind::Undef | ConstantKind::Poison => size = 0,
            ConstantKind::Bytes(bytes) if self.target.options.writes_object => self.bytes(bytes),
            ConstantKind::Bytes(bytes) => self.data.push(Datum::Bytes(bytes.into())),
            ConstantKind::Int(bits) => self.number(&[bits], size),
            ConstantKind::WideInt(words) => self.number(words, size),
            ConstantKind::Float(bits) => self.number(&[bits as u64, (bits >> 64) as u64], size),
            ConstantKind::Aggregate(_) | ConstantKind::Splat(_) => {
                self.members(constant, ty, size)?
            }
            ConstantKind::Expr(expr) if expr.opcode == Opcode::BitCast => {
                self.add(expr.operands[0], size)?
            }
            _ => match fold(self.module, self.target, constant).ok_or_else(refusal)? {
                Folded { base: None, minus: None, offset } => {
                    self.number(&[offset as u64 & mask(width(ty))], size)
                }
                Folded { base: Some(base), minus, offset } if matches!(size, 2 | 4 | 8) => {
                    let (to, from) = (
                        Address { place: Place::Symbol(symbol(base)), offset },
                        minus.map(|minus| Place::Symbol(symbol(minus))),
                    );
                    self.data.push(Datum::Address { size: size as u8, to, from, shift: 0 });
                }
                _ => return Err(refusal()),
            },
        }
        self.zeros(room - size);
        Ok(())
    }

    fn members(&mut self, constant: Constant, ty: Type, size: u64) -> Result<(), String> {
        let (cx, layout) = (self.module.cx, &self.module.layout);
        let mut members =
            (0..cx.element_count(ty).unwrap_or(0)).filter_map(|index| cx.element(constant, index));
        match cx.type_kind(ty) {
            TypeKind::Array { element, .. } => {
                members.try_for_each(|member| self.add(member, layout.alloc_size(element).min))
            }
            TypeKind::Vector { element, .. } if width(element).is_multiple_of(8) => {
                members.try_for_each(|member| self.add(member, (width(element) / 8).into()))
            }
            TypeKind::Vector { element, len, .. } => {
                let lanes = (0..).zip(members).filter_map(|(at, lane)| {
                    Some(cx.as_int(lane)?.zext(len * width(element)).shl(at * width(element)))
                });
                self.number(
                    &lanes
                        .fold(ApInt::zero(len * width(element)), |all, lane| all.or(&lane))
                        .words(),
                    size,
                );
                Ok(())
            }
            _ => {
                let offsets = &layout.struct_layout(ty).offsets;
                members
                    .zip(offsets.iter().zip(offsets.iter().skip(1).chain([&size])))
                    .try_for_each(|(member, (start, end))| self.add(member, end - start))
            }
        }
    }
}
