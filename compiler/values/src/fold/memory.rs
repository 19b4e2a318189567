//! Loads from constants.

use super::Folder;
use litkit_ir::{ApInt, Constant, ConstantKind, GlobalKind, Opcode, Type, TypeKind};

/// The widest load that is put together from bytes.
const MAX_BYTES: u64 = 64;

impl Folder<'_> {
    /// What a variable always holds, if the pointer is to its start and it is a constant.
    pub fn contents(&self, object: Constant) -> Option<Constant> {
        let data = &self.module[object.as_global()?];
        let variable = data
            .as_variable()
            .filter(|variable| variable.constant && !variable.externally_initialized)?;
        variable.initializer.filter(|_| !data.linkage.is_interposable())
    }

    /// The constant that a pointer points into, and how many bytes in.
    pub fn pointee(&self, mut pointer: Constant) -> Option<(Constant, i64)> {
        let mut offset = 0i64;
        loop {
            let (base, bytes, _) = self.base_and_offset(pointer);
            offset = offset.wrapping_add(bytes);
            pointer =
                match (self.as_expr(base), base.as_global().map(|global| &self.module[global])) {
                    (Some(expr), _) if expr.opcode == Opcode::AddrSpaceCast => expr.operands[0],
                    (_, Some(data))
                        if let GlobalKind::Alias(target) = data.kind
                            && !data.linkage.is_interposable() =>
                    {
                        target
                    }
                    _ => return Some((self.contents(base)?, offset)),
                };
        }
    }

    pub fn load(&self, ty: Type, pointer: Constant) -> Option<Constant> {
        let (contents, offset) = self.pointee(pointer)?;
        self.load_from(contents, offset, ty)
    }

    /// What a load gives anywhere in a constant whose bytes are all alike.
    pub fn load_uniform(&self, contents: Constant, ty: Type) -> Option<Constant> {
        match self.cx.constant(contents) {
            ConstantKind::Poison => Some(self.cx.poison(ty)),
            ConstantKind::Undef => Some(self.cx.undef(ty)),
            _ => {
                let (layout, from) = (&self.module.layout, self.ty(contents));
                let has_zero = ty != Type::X86_AMX
                    && !matches!(self.cx.type_kind(ty), TypeKind::Target { .. });
                (self.cx.is_zero(contents)
                    && has_zero
                    && layout.size_in_bits(from).min == 8 * layout.store_size(from).min)
                    .then(|| self.cx.zero(ty))
            }
        }
    }

    /// What a load gives `offset` bytes into a constant.
    pub fn load_from(&self, contents: Constant, offset: i64, ty: Type) -> Option<Constant> {
        let (cx, layout) = (self.cx, &self.module.layout);
        let start = u64::try_from(offset).ok();
        if start
            .zip(layout.alloc_size(self.ty(contents)).fixed())
            .is_some_and(|(start, size)| start >= size && size > 0)
        {
            return Some(cx.poison(ty));
        }
        let whole = start.and_then(|start| self.element_at(contents, start, ty));
        whole
            .or_else(|| self.load_uniform(contents, ty))
            .or_else(|| self.load_bytes(contents, start?, ty))
    }

    /// The element that holds a byte, and where that element starts.
    fn enclosing(&self, ty: Type, offset: u64) -> Option<(u64, u64)> {
        let layout = &self.module.layout;
        match self.cx.type_kind(ty) {
            TypeKind::Struct { .. } => {
                let offsets = &layout.struct_layout(ty).offsets;
                let index = offsets.partition_point(|&start| start <= offset).checked_sub(1)?;
                Some((index as u64, offsets[index]))
            }
            TypeKind::Array { element, .. } | TypeKind::Vector { element, scalable: false, .. } => {
                let stride = layout.alloc_size(element).fixed()?;
                let is_packed = ty.is_vector() && layout.size_in_bits(element).min != 8 * stride;
                offset
                    .checked_div(stride)
                    .filter(|_| !is_packed)
                    .map(|index| (index, index * stride))
            }
            _ => None,
        }
    }

    /// The element at an offset that has the wanted type, or its size.
    fn element_at(&self, mut part: Constant, mut offset: u64, ty: Type) -> Option<Constant> {
        let (cx, layout) = (self.cx, &self.module.layout);
        loop {
            let from = self.ty(part);
            if offset == 0 && from == ty {
                return Some(part);
            }
            if offset == 0 && layout.size_in_bits(from) == layout.size_in_bits(ty) {
                let is_integral = |ty| {
                    cx.scalar(ty).address_space().is_none_or(|space| !layout.is_non_integral(space))
                };
                let mut casts = [Opcode::BitCast, Opcode::PtrToInt, Opcode::IntToPtr].into_iter();
                if let Some(cast) = casts.find(|&cast| {
                    cx.is_valid_cast(cast, from, ty) && is_integral(from) && is_integral(ty)
                }) {
                    return self.cast(cast, part, ty);
                }
            }
            let (index, start) = self.enclosing(from, offset)?;
            (part, offset) = (cx.element(part, index)?, offset - start);
        }
    }

    /// One byte of a constant. Padding and undefined bytes read as zero.
    pub fn byte_at(&self, mut part: Constant, mut offset: u64) -> Option<u8> {
        let layout = &self.module.layout;
        loop {
            let ty = self.ty(part);
            let size = layout.store_size(ty).fixed()?;
            match self.cx.constant(part) {
                _ if offset >= size => return Some(0),
                ConstantKind::Zero | ConstantKind::Undef | ConstantKind::Poison => return Some(0),
                ConstantKind::Bytes(bytes) => return Some(bytes[offset as usize]),
                ConstantKind::Aggregate(_) | ConstantKind::Splat(_) => {
                    let (index, start) = self.enclosing(ty, offset)?;
                    (part, offset) = (self.cx.element(part, index)?, offset - start);
                }
                ConstantKind::Expr(expr)
                    if expr.opcode == Opcode::IntToPtr
                        && self.is_pointer_wide(self.ty(expr.operands[0]), ty) =>
                {
                    part = expr.operands[0]
                }
                _ => {
                    let place = if layout.big_endian { size - 1 - offset } else { offset };
                    let bits = self.pattern(part).filter(|bits| bits.bits() % 8 == 0)?;
                    return Some(bits.lshr(8 * place as u32).zext(8).to_u64()? as u8);
                }
            }
        }
    }

    fn load_bytes(&self, contents: Constant, start: u64, ty: Type) -> Option<Constant> {
        let (cx, layout) = (self.cx, &self.module.layout);
        let size = layout
            .store_size(ty)
            .fixed()
            .filter(|size| (1..=MAX_BYTES).contains(size) && !ty.is_aggregate())?;
        let width = 8 * size as u32;
        let mut bits = ApInt::zero(width);
        for index in 0..size {
            let offset = start + if layout.big_endian { index } else { size - 1 - index };
            bits = bits.shl(8).or(&ApInt::new(width, self.byte_at(contents, offset)?.into()));
        }
        let word = Type::int(layout.size_in_bits(ty).min as u32);
        let number = cx.ap_int(word, &bits.zext(word.int_bits()?));
        match ty.address_space() {
            Some(space) if cx.is_zero(number) || !layout.is_non_integral(space) => {
                self.cast(Opcode::IntToPtr, number, ty)
            }
            _ => self.cast(
                Opcode::BitCast,
                number,
                Some(ty).filter(|&ty| cx.is_valid_cast(Opcode::BitCast, word, ty))?,
            ),
        }
    }
}
