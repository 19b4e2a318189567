//! Arithmetic on, and comparisons of, the addresses of globals.

use super::{Constants, Folder, merged_address_flags};
use crate::address::wrap_offset;
use crate::{Address, Comparison};
use litkit_ir::{
    Constant, ConstantExpr, ConstantKind, Flags, Global, GlobalKind, Linkage, Opcode, Predicate,
    Type, UnnamedAddr,
};

impl Folder<'_> {
    /// A pointer as another, a number of bytes, and the flags that all steps between have.
    pub fn base_and_offset(&self, mut pointer: Constant) -> (Constant, i64, Flags) {
        let (ty, mut offset, mut flags) = (self.ty(pointer), 0i64, Flags::INBOUNDS | Flags::NUW);
        while let Some(address) = Address::of_constant(self.module, pointer.into())
            && let (Some(bytes), Some(base)) =
                (address.constant_offset(self.module), address.base().as_constant())
            && self.ty(base) == ty
        {
            (pointer, offset, flags) = (base, offset.wrapping_add(bytes), flags & address.flags);
        }
        (pointer, wrap_offset(self.module, ty, offset), flags)
    }

    /// A `getelementptr`, as bytes from its base wherever that can be.
    pub(super) fn address(&self, ty: Type, expr: ConstantExpr) -> Option<Constant> {
        let (cx, layout) = (self.cx, &self.module.layout);
        if expr.operands.iter().any(|&operand| cx.is_poison(operand)) {
            return Some(cx.poison(ty));
        }
        let index_type = Type::int(layout.index_bits(cx.scalar(ty).address_space()?));
        let plain = cx.expr(ty, expr);
        let has_range =
            std::iter::successors(self.as_expr(plain), |expr| self.as_expr(expr.operands[0]))
                .any(|expr| expr.in_range.is_some());
        let (base, offset, mut flags) = self.base_and_offset(plain);
        if ty.is_vector() || has_range || base == plain || index_type.int_bits() > Some(64) {
            return (!cx.is_scalable(expr.source_type?) || self.as_expr(plain).is_none())
                .then_some(plain);
        }
        if self.as_expr(plain).is_some_and(|expr| expr.operands[0] != base) {
            flags = merged_address_flags(flags, flags);
        }
        let number = match self.as_expr(base) {
            Some(ConstantExpr { opcode: Opcode::IntToPtr, operands: &[number], .. }) => {
                cx.as_u64(number)
            }
            _ => cx.is_zero(base).then_some(0),
        };
        let space = ty.address_space()?;
        if let Some(number) = number.filter(|_| {
            !layout.is_non_integral(space) && layout.pointer_bits(space) == layout.index_bits(space)
        }) {
            return self.cast(
                Opcode::IntToPtr,
                cx.int(index_type, offset.wrapping_add(number as i64)),
                ty,
            );
        }
        if offset >= 0
            && base
                .as_global()
                .and_then(|global| self.variable_size(global))
                .is_some_and(|size| offset as u64 <= size)
        {
            flags |= Flags::INBOUNDS;
        }
        if offset >= 0 && flags.contains(Flags::NUSW) {
            flags |= Flags::NUW;
        }
        let operands: Constants = [base, cx.int(index_type, offset)].into_iter().collect();
        Some(cx.expr(
            ty,
            ConstantExpr {
                flags,
                source_type: Some(Type::I8),
                ..ConstantExpr::new(Opcode::GetElementPtr, &operands)
            },
        ))
    }

    fn variable_size(&self, global: Global) -> Option<u64> {
        let data = &self.module[global];
        let is_sized = data.as_variable().is_some()
            && data.linkage != Linkage::ExternWeak
            && self.cx.is_sized(data.value_type);
        is_sized.then(|| self.module.layout.alloc_size(data.value_type).fixed())?
    }

    /// The pointer that an integer is the whole address of.
    fn as_address(&self, number: Constant) -> Option<Constant> {
        let ConstantExpr { opcode: Opcode::PtrToInt, operands: &[pointer], .. } =
            self.as_expr(number)?
        else {
            return None;
        };
        Some(pointer).filter(|_| self.is_pointer_wide(self.ty(number), self.ty(pointer)))
    }

    pub(super) fn is_pointer_wide(&self, int: Type, pointer: Type) -> bool {
        self.cx.scalar(pointer).address_space().map(|space| self.module.layout.pointer_bits(space))
            == self.cx.scalar_bits(int)
    }

    pub(super) fn symbolic_binary(
        &self,
        opcode: Opcode,
        a: Constant,
        b: Constant,
    ) -> Option<Constant> {
        let (cx, ty) = (self.cx, self.ty(a));
        let place = |number| {
            let ConstantExpr { opcode: Opcode::PtrToInt, operands: &[pointer], .. } =
                self.as_expr(number)?
            else {
                return None;
            };
            let (base, offset, _) = self.base_and_offset(pointer);
            let fits =
                ty.int_bits()? <= self.module.layout.index_bits(self.ty(base).address_space()?);
            Some((base.as_global().filter(|_| fits)?, offset))
        };
        let (global, offset) = place(a)?;
        match opcode {
            Opcode::Sub => place(b)
                .filter(|other| other.0 == global)
                .map(|other| cx.int(ty, offset.wrapping_sub(other.1))),
            Opcode::And => {
                let align = self.module[global].as_variable().and(self.module[global].align)?;
                cx.as_u64(b)
                    .filter(|&mask| mask < align.bytes())
                    .map(|mask| cx.int(ty, offset & mask as i64))
            }
            _ => None,
        }
    }

    /// Whether a place is inside an object that has an address of its own.
    fn is_distinct_place(&self, base: Constant, offset: i64) -> bool {
        let Some(global) = base.as_global() else { return false };
        let data = &self.module[global];
        let is_inside = match data.kind {
            GlobalKind::Variable(_) => {
                self.variable_size(global).is_some_and(|size| (offset as u64) < size)
            }
            GlobalKind::Function(_) => offset == 0,
            _ => false,
        };
        is_inside
            && !data.linkage.is_interposable()
            && data.unnamed_addr != Some(UnnamedAddr::Global)
    }

    pub(super) fn compare_addresses(
        &self,
        predicate: Predicate,
        a: Constant,
        b: Constant,
    ) -> Option<bool> {
        let cx = self.cx;
        match () {
            _ if a == b => return Some(predicate.accepts_equal()),
            _ if cx.is_zero(a) => return self.compare_addresses(predicate.swapped(), b, a),
            _ if cx.is_zero(b) && matches!(predicate, Predicate::Ult | Predicate::Uge) => {
                return Some(predicate == Predicate::Uge);
            }
            _ => {}
        }
        let unwrapped = |constant| match self.as_expr(constant) {
            Some(ConstantExpr { opcode: Opcode::IntToPtr, operands: &[number], .. }) => {
                let bits = self.module.layout.pointer_bits(self.ty(constant).address_space()?);
                self.resize(number, Type::int(bits), false)
            }
            _ => self.as_address(constant),
        };
        if let Some(x) = unwrapped(a) {
            let y = if cx.is_zero(b) {
                cx.zero(self.ty(x))
            } else {
                unwrapped(b).filter(|&y| self.ty(y) == self.ty(x))?
            };
            return Some(cx.as_u64(self.compare(predicate, x, y)?)? == 1);
        }
        let ((x, x_offset, x_flags), (y, y_offset, y_flags)) =
            (self.base_and_offset(a), self.base_and_offset(b));
        if x == y {
            let is_ordered = predicate.is_equality()
                || !predicate.is_signed() && (x_flags & y_flags).contains(Flags::INBOUNDS);
            return is_ordered.then(|| predicate.accepts(x_offset.cmp(&y_offset)));
        }
        let is_label = |constant| matches!(cx.constant(constant), ConstantKind::BlockAddress(..));
        if cx.is_zero(b) {
            let is_placed = |global: Global| {
                let data = &self.module[global];
                data.linkage != Linkage::ExternWeak
                    && !matches!(data.kind, GlobalKind::Alias(_))
                    && self.ty(x) == Type::PTR
            };
            let is_non_null = x_flags.contains(Flags::INBOUNDS)
                && (x.as_global().is_some_and(is_placed) || is_label(x));
            return Predicate::Ugt.implies(predicate).filter(|_| is_non_null);
        }
        let differ = self.is_distinct_place(x, x_offset) && self.is_distinct_place(y, y_offset)
            || is_label(a) && b.as_global().is_some()
            || is_label(b) && a.as_global().is_some();
        Predicate::Ne.implies(predicate).filter(|_| differ)
    }
}
