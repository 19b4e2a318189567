//! Constants, and the questions about types and pointers that several rules ask.

use crate::checker::Checker;
use crate::fault::Check;
use litkit_ir::{
    Constant, ConstantExpr, ConstantKind, Global, GlobalKind, Opcode, TargetTypeUses, Type,
};
use rustc_hash::FxHashSet;

pub(crate) const ADDRESS_WIDTH: &str = "PtrToAddr result must be address width";

impl Checker<'_> {
    /// Checks a constant that is used as data, and all that it is made of.
    #[inline]
    pub(crate) fn constant(&self, constant: Constant) -> Check {
        use ConstantKind::*;
        if let Some(global) = constant.as_global() {
            if self.is_reserved(global) {
                self.shared.suspect();
            }
            return self.is_in_module(global);
        }
        match constant.interned_index().map(|_| self.cx.constant(constant)) {
            None | Some(Int(_) | WideInt(_) | Float(_) | Zero | Undef | Poison | Bytes(_)) => {
                Ok(())
            }
            _ => self.composite_constant(constant),
        }
    }

    /// The reader limits how deeply constants nest.
    fn composite_constant(&self, constant: Constant) -> Check {
        if !self.known.constants.borrow_mut().insert(constant) {
            return Ok(());
        }
        match self.cx.constant(constant) {
            ConstantKind::Expr(ConstantExpr {
                opcode: Opcode::PtrToAddr,
                operands: &[source],
                ..
            }) => {
                let (from, to) = (self.cx.constant_type(source), self.cx.constant_type(constant));
                ensure!(self.is_address_width(from, to), ADDRESS_WIDTH, constant);
            }
            ConstantKind::PtrAuth([.., symbol]) => ensure!(
                symbol.as_global().is_some() || self.cx.is_zero(symbol),
                "signed ptrauth constant deactivation symbol must be a global value or null"
            ),
            _ => {}
        }
        self.cx.constant_operands(constant).try_for_each(|part| self.constant(part))
    }

    /// What a pass declares joins the module only when its function is put back.
    #[inline]
    pub(crate) fn is_in_module(&self, global: Global) -> Check {
        let is_there = self.module.is_listed(global) || self.shared.is_one_function();
        ensure!(is_there, "Referencing global in another module!", global);
        Ok(())
    }

    /// Whether an integer is as wide as the addresses of a pointer; either may be a vector.
    pub(crate) fn is_address_width(&self, pointer: Type, int: Type) -> bool {
        let space = self.cx.scalar(pointer).address_space();
        space.map(|space| self.module.layout.index_bits(space)) == self.cx.scalar_bits(int)
    }

    /// The constant under any casts between pointers and offsets of zero.
    pub(crate) fn without_casts(&self, mut constant: Constant) -> Constant {
        while let ConstantKind::Expr(expr) = self.cx.constant(constant)
            && let [base, indices @ ..] = expr.operands
            && matches!(
                expr.opcode,
                Opcode::BitCast | Opcode::AddrSpaceCast | Opcode::GetElementPtr
            )
            && self.cx.constant_type(*base).is_ptr()
            && indices.iter().all(|&index| self.cx.is_zero(index))
        {
            constant = *base;
        }
        constant
    }

    pub(crate) fn without_casts_and_aliases(&self, constant: Constant) -> Constant {
        let mut constant = self.without_casts(constant);
        let mut seen = FxHashSet::default();
        while let Some(global) = constant.as_global()
            && let GlobalKind::Alias(target) = self.module[global].kind
            && seen.insert(global)
        {
            constant = self.without_casts(target);
        }
        constant
    }

    /// The function that a constant is, apart from casts.
    pub(crate) fn as_function(&self, constant: Constant) -> Option<Global> {
        self.without_casts(constant)
            .as_global()
            .filter(|&global| self.module[global].as_function().is_some())
    }

    /// Whether the origin of a value of this type must stay visible.
    #[inline]
    pub(crate) fn is_token_like(&self, ty: Type) -> bool {
        ty == Type::TOKEN
            || ty.is_target() && self.cx.target_type_uses(ty).contains(TargetTypeUses::TOKEN_LIKE)
    }

    /// Whether every target type in `ty` may be used in this way.
    #[inline]
    pub(crate) fn target_types_allow(&self, ty: Type, usage: TargetTypeUses) -> bool {
        let is_plain = |ty: Type| {
            ty.composite_index().is_none() || self.known.plain_types.borrow().contains(&ty)
        };
        if is_plain(ty) {
            return true;
        }
        let (mut stack, mut seen, mut uses) = (vec![ty], FxHashSet::default(), None);
        while let Some(ty) = stack.pop() {
            if ty.is_target() {
                uses = Some(uses.unwrap_or(usage) & self.cx.target_type_uses(ty));
            } else if ty.is_aggregate() && !is_plain(ty) && seen.insert(ty) {
                stack.extend(self.cx.subtypes(ty));
            }
        }
        if uses.is_none() {
            self.known.plain_types.borrow_mut().extend(seen);
        }
        uses.is_none_or(|uses| uses == usage)
    }
}
