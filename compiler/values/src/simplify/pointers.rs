//! Addresses, loads, casts, and comparisons of pointers.

use crate::Address;
use crate::prelude::*;
use litkit_ir::{Attr, Op};

rules! {
    pub(super) fn cast(q: &Query) {
        bitcast(x) if q.ty(x) == ty => x;
        bitcast(bitcast(x)) if q.ty(x) == ty => x;
        trunc(zext|sext(x)) if q.ty(x) == ty => x;
        zext(trunc.nuw(x)) if q.ty(x) == ty => x;
        sext(trunc.nsw(x)) if q.ty(x) == ty => x;
        fptrunc(fpext(x)) if q.ty(x) == ty => x;
        addrspacecast(addrspacecast(x)) if q.ty(x) == ty => x;
        inttoptr(n @ ptrtoint(x)) if q.ty(x) == ty && q.bits(n) >= bits => x;
        ptrtoint(p @ inttoptr(x)) if q.ty(x) == ty && q.bits(p) >= bits => x;
        ptrtoint(p)
            if let Some(Address { source: Type::I8, operands, .. }) = q.address(p)
            && let [base, offset] = operands[..] && q.ty(offset) == ty
            => { q.minuend_of(offset, base).filter(|_| q.bits(p) == bits) };
    }
}

impl Query<'_> {
    /// The `x` of `x - ptrtoint(base)`.
    fn minuend_of(&self, difference: Value, base: Value) -> Option<Value> {
        let difference = Some(self.term(difference)).filter(|term| term.kind == Opcode::Sub)?;
        let number = self.term(difference.args[1]);
        (number.kind == Opcode::PtrToInt && number.args[0] == base).then_some(difference.args[0])
    }

    pub(super) fn simplify_address(&self, op: &Op, operands: &[Value]) -> Option<Value> {
        let (&base, indices) = operands.split_first()?;
        let is_same_type = self.ty(base) == op.ty;
        match indices {
            _ if is_same_type && indices.iter().all(|&index| self.is_null(index)) => Some(base),
            _ if operands.iter().any(|&operand| self.is_poison(operand)) => {
                Some(self.cx.poison(op.ty).into())
            }
            _ if self.is_undef(base) => Some(self.cx.undef(op.ty).into()),
            &[index]
                if is_same_type
                    && (index.as_constant().is_none() || op.source_type()?.is_aggregate()) =>
            {
                let size = self.module.layout.alloc_size(op.source_type()?).fixed()?;
                if size == 0 {
                    return Some(base);
                }
                // `base + (p - base)` is `p`, if both are in one object.
                let scaled = self.term(index);
                let scale =
                    self.int(scaled.args[1]).filter(|_| scaled.flags.contains(Flags::EXACT));
                let bytes = match scaled.kind.opcode() {
                    _ if size == 1 => index,
                    Opcode::AShr if 1u64.checked_shl(scale?.amount()) == Some(size) => {
                        scaled.args[0]
                    }
                    Opcode::SDiv if scale?.signed() == size.into() => scaled.args[0],
                    _ => return None,
                };
                let end = self.term(self.minuend_of(bytes, base)?);
                let is_pointer = end.kind == Opcode::PtrToInt
                    && self.ty(end.args[0]) == op.ty
                    && self.bits(index) == self.bits(base);
                (is_pointer && self.underlying_object(end.args[0]) == self.underlying_object(base))
                    .then_some(end.args[0])
            }
            _ => None,
        }
    }

    pub(super) fn simplify_load(&self, op: &Op, pointer: Value) -> Option<Value> {
        op.access().filter(|access| !access.volatile)?;
        let folder = self.folder();
        if let Some(pointer) = pointer.as_constant() {
            return folder.load(op.ty, pointer).map(Value::from);
        }
        let object = self.underlying_object(pointer).as_constant()?;
        let contents = folder.contents(object)?;
        let (mut base, mut offset) = self.base_and_offset(pointer);
        if let Some(source) = self.forwarded_pointer(base) {
            let (inner, more) = self.base_and_offset(source);
            (base, offset) = (inner, offset.wrapping_add(more));
        }
        let at_offset =
            || folder.load_from(contents, Some(offset).filter(|_| base == object.into())?, op.ty);
        folder.load_uniform(contents, op.ty).or_else(at_offset).map(Value::from)
    }

    pub(super) fn pointer_difference(&self, a: Value, b: Value, ty: Type) -> Option<Constant> {
        let flags = if self.bits_of(ty) <= self.bits_of(self.index_type(self.ty(a))).min(64) {
            Flags::empty()
        } else {
            Flags::INBOUNDS
        };
        let ((x, x_offset), (y, y_offset)) =
            (self.strip_offsets(a, flags), self.strip_offsets(b, flags));
        (x == y).then(|| self.cx.int(ty, x_offset.wrapping_sub(y_offset)))
    }

    pub(super) fn compare_pointers(
        &self,
        predicate: Predicate,
        a: Value,
        b: Value,
    ) -> Option<bool> {
        let flags = if predicate.is_equality() { Flags::empty() } else { Flags::INBOUNDS };
        let strip = |pointer| {
            let (base, offset) = self.strip_offsets(pointer, flags);
            let source =
                self.f.as_opcode(base, Opcode::Call).and_then(|call| self.returned_argument(call));
            source
                .map(|source| self.strip_offsets(source, flags))
                .map_or((base, offset), |(base, more)| (base, offset.wrapping_add(more)))
        };
        let ((x, x_offset), (y, y_offset)) = (strip(a), strip(b));
        if x == y {
            return (!predicate.is_signed()).then(|| predicate.accepts(x_offset.cmp(&y_offset)));
        }
        let is_slot = |value| self.f.as_opcode(value, Opcode::Alloca).is_some();
        let is_own = |value| {
            is_slot(value) || value.as_arg().is_some() && self.has_attribute(value, Attr::ByVal)
        };
        let size = |object: Value| {
            if is_own(object) || object.as_global().is_some() {
                self.declared_bytes(object)
            } else {
                0
            }
        };
        // For the pointers to be equal, the one object would have to start inside the other.
        let distance = x_offset.wrapping_sub(y_offset);
        let are_apart = (is_own(x) || is_own(y))
            && size(x).min(size(y)) > 0
            && distance.unsigned_abs() < size(if distance < 0 { y } else { x });
        // Fresh memory is not on the stack, nor in a variable that only this module knows.
        let is_fresh =
            |value: Value| value.as_inst().is_some() && self.has_attribute(value, Attr::NoAlias);
        let is_fixed = |value: Value| match value.as_global() {
            Some(global) => {
                self.module[global].linkage.is_local() && self.module[global].thread_local.is_none()
            }
            None => {
                is_own(value)
                    && value.as_inst().is_none_or(|slot| {
                        self.f.placed_in(slot) == Some(self.f.entry())
                            && self.object_size(value).is_some()
                    })
            }
        };
        let are_fresh_and_fixed = (x_offset, y_offset) == (0, 0)
            && (is_fresh(x) && is_fixed(y) || is_fresh(y) && is_fixed(x));
        Predicate::Ne.implies(predicate).filter(|_| are_apart || are_fresh_and_fixed)
    }
}
