//! Calls, and the intrinsics that deal with memory and assumptions.

use crate::prelude::*;
use crate::{float, intrinsics};
use litkit_analysis::effects::{argument_has, call_has};
use litkit_ir::{Align, AllocKind, Attr, Attribute, CallingConv, MdKind, TailKind};
use litkit_memory::{Transfer, allocations};

impl Combiner<'_> {
    pub(crate) fn is_must_tail(&self, inst: Inst) -> bool {
        self.f.op(inst).call().is_some_and(|call| call.tail == Some(TailKind::MustTail))
    }

    pub(crate) fn call(&mut self, inst: Inst, root: &Term) -> Option<Value> {
        let result = match root.kind {
            _ if self.is_must_tail(inst) => return None,
            Kind::Call(id) => self.intrinsic(inst, id, root),
            _ => self.ordinary_call(inst),
        };
        result.or_else(|| self.mark_non_null(inst))
    }

    fn ordinary_call(&mut self, inst: Inst) -> Option<Value> {
        let (q, callee, call) = (self.query(), self.f.callee(inst), self.f.op(inst).call()?);
        let header = callee.as_global().and_then(|global| self.module[global].as_function());
        let is_mismatched = header.is_some_and(|header| {
            header.has_body
                && header.convention != call.convention
                && [header.convention, call.convention].contains(&CallingConv::FAST)
        });
        let freed = allocations::freed(&q, inst);
        if self.f.opcode(inst) == Opcode::Call
            && (is_mismatched
                || q.is_undef(callee)
                || q.is_null(callee) && !q.null_is_valid(q.ty(callee))
                || freed.is_some_and(|freed| q.is_undef(freed)))
        {
            return self.mark_undefined(inst);
        }
        if let Some(argument) = self.f.is_used(inst).then(|| q.returned_argument(inst)).flatten() {
            return Some(argument);
        }
        let allocates =
            self.f.ty(inst).is_ptr() && allocations::kind(&q, inst).contains(AllocKind::ALLOC);
        let result = allocates.then(|| self.unread_object(inst)).flatten();
        result
            .or_else(|| self.library_call(inst))
            .or_else(|| self.f.ty(inst).is_ptr().then(|| self.annotate_allocation(inst))?)
    }

    /// Adds an attribute to an argument of a call. `None` if it is there already.
    pub(crate) fn annotate(
        &mut self,
        call: Inst,
        index: usize,
        attribute: Attribute,
    ) -> Option<Value> {
        let attrs = &mut self.f.op_mut(call).call_mut()?.attrs;
        let old = attrs.param(self.cx, index);
        *attrs = attrs.with_param(
            self.cx,
            index,
            Some(old.with(self.cx, [attribute])).filter(|&new| new != old)?,
        );
        Some(call.into())
    }

    fn mark_non_null(&mut self, call: Inst) -> Option<Value> {
        let mut result = None;
        for index in 0..self.f.call_args(call).len() {
            let arg = self.f.operand(call, index);
            if self.f.ty(arg).is_ptr()
                && !argument_has(self.module, self.f, call, index, Attr::NonNull)
                && self.query().is_non_zero(arg)
            {
                result = self.annotate(call, index, Attribute::Flag(Attr::NonNull));
            }
        }
        result
    }

    fn intrinsic(&mut self, inst: Inst, id: Intrinsic, root: &Term) -> Option<Value> {
        use Intrinsic::*;
        let (q, [first, second, _]) = (self.query(), root.args);
        if let Some(transfer) = Transfer::of(&q, inst) {
            return self.transfer(inst, transfer);
        }
        if root.kind.commutes() && first.as_constant().is_some() && second.as_constant().is_none() {
            self.f.swap_operands(inst, 0, 1);
            self.f.op_mut(inst).call_mut()?.attrs = litkit_ir::AttrList::EMPTY;
            return Some(root.value);
        }
        let next = self.f.next_inst(inst).map(|next| q.term(next.into()))?;
        let is_closed_by = |end: Intrinsic| next.kind == end && next.args[0] == first;
        match id {
            LifetimeStart | VaStart | VaCopy
                if is_closed_by(if id == LifetimeStart { LifetimeEnd } else { VaEnd })
                    && !q.function_has(Attr::SanitizeAddress) =>
            {
                self.erase(next.value.as_inst()?);
                self.erase(inst)
            }
            Stackrestore
                if next.kind == Stackrestore
                    || next.kind == Opcode::Ret
                    || self.f.prev_inst(inst).map(Value::from) == Some(first) =>
            {
                self.erase(inst)
            }
            Assume if self.f.bundles(inst).next().is_none() => {
                self.assumption(inst, first, is_closed_by(Assume))
            }
            Objectsize => {
                let size = q.place_in_object(first, !q.is_null(second))?.remaining();
                Some(q.constant(root.ty, Int::of(128, size).narrowed(q.bits_of(root.ty), false)?))
            }
            MaskedLoad if q.is_null(second) => Some(root.args[2]),
            MaskedStore | MaskedScatter if q.is_null(root.args[2]) => self.erase(inst),
            MaskedLoad if q.int(second).is_some() => {
                Some(self.plain_load(root.ty, first, self.argument_align(inst, 0)).into())
            }
            MaskedStore if q.int(root.args[2]).is_some() => {
                self.plain_store(first, second, self.argument_align(inst, 1));
                self.erase(inst)
            }
            _ if q.bits_of(root.ty).max(q.bits(first)) > Int::MAX_BITS
                || call_has(self.module, self.f, inst, Attr::StrictFp) =>
            {
                None
            }
            _ => {
                let is_pure = root.kind.picks_by().is_some()
                    || matches!(id, Abs | Ctpop | Ctlz | Cttz | Bswap | Fabs | UaddSat | UsubSat);
                let by_rules = if self.cx.scalar(q.ty(first)).is_float() {
                    float::intrinsic(self, root)
                } else {
                    intrinsics::integers(self, root)
                };
                by_rules
                    .or_else(|| is_pure.then(|| self.push_into_choice(inst))?)
                    .or_else(|| self.annotate_count(inst, id, root))
            }
        }
    }

    /// Says on a call that counts bits what its result can be.
    fn annotate_count(&mut self, call: Inst, id: Intrinsic, root: &Term) -> Option<Value> {
        let q = self.query();
        if !matches!(id, Intrinsic::Ctpop | Intrinsic::Ctlz | Intrinsic::Cttz)
            || q.is_bool(root.value)
            || q.declared_range(root.value).is_some()
        {
            return None;
        }
        let known = q.known(root.args[0]);
        let (least, most) = match id {
            Intrinsic::Ctpop => (known.one.count_ones(), (!known.zero).count_ones()),
            Intrinsic::Ctlz => (known.leading_zeros(), known.one.leading_zeros()),
            _ => (known.trailing_zeros(), known.one.trailing_zeros()),
        };
        let [first, end] =
            [least, most + 1].map(|bound| self.cx.int(self.cx.scalar(root.ty), bound.into()));
        let attrs = &mut self.f.op_mut(call).call_mut().filter(|_| first != end)?.attrs;
        *attrs = attrs.with_result(
            self.cx,
            attrs.result(self.cx).with(self.cx, [Attribute::Range(first, end)]),
        );
        Some(root.value)
    }

    fn assumption(&mut self, inst: Inst, condition: Value, is_repeated: bool) -> Option<Value> {
        let q = self.query();
        if q.is_null(condition) || q.is_undef(condition) {
            return self.mark_undefined(inst);
        }
        if is_repeated {
            return self.erase(inst);
        }
        let both = q.as_logical(&q.term(condition), true)?;
        both.args[..2]
            .iter()
            .for_each(|&part| _ = self.call_intrinsic(Intrinsic::Assume, NONE, &[], &[part]));
        self.erase(inst)
    }

    fn argument_align(&self, call: Inst, index: usize) -> Align {
        self.f
            .op(call)
            .call()
            .and_then(|call| call.attrs.param(self.cx, index).align(self.cx))
            .unwrap_or_default()
    }

    fn transfer(&mut self, inst: Inst, transfer: Transfer) -> Option<Value> {
        let (q, Transfer { id, target, source, length, .. }) = (self.query(), transfer);
        if q.is_null(length)
            || !transfer.is_volatile
                && (target == source || transfer.is_set() && q.is_poison(source))
        {
            return self.erase(inst);
        }
        let pointers = if transfer.is_set() { 0..1 } else { 0..2 };
        for index in pointers.clone() {
            let known = q.known_align(self.f.operand(inst, index));
            if self.f.op(inst).call()?.attrs.param(self.cx, index).align(self.cx) < Some(known) {
                return self.annotate(inst, index, Attribute::Int(Attr::Align, known.bytes()));
            }
        }
        if transfer.is_volatile {
            return None;
        }
        if id == Intrinsic::Memmove
            && source.as_constant().is_some_and(|source| q.folder().pointee(source).is_some())
        {
            let overloads = [target, source, length].map(|operand| self.f.ty(operand));
            let copy = self.module.declare_intrinsic(self.f, Intrinsic::Memcpy, &overloads);
            return self.set_operand(inst, self.f.operands(inst).len() - 1, copy);
        }
        let size = self.cx.as_u64(length);
        let Some(ty) = size
            .filter(|size| {
                size.is_power_of_two()
                    && *size <= 8
                    && (!transfer.is_set() || q.int(source).is_some())
            })
            .map(|size| Type::int(8 * size as u32))
        else {
            return pointers.filter_map(|index| self.annotate_access(inst, index, size?)).last();
        };
        let value = match q.int(source) {
            Some(byte) => self.cx.int(ty, i64::from_ne_bytes([byte.unsigned() as u8; 8])).into(),
            None => self.plain_load(ty, source, self.argument_align(inst, 1)).into(),
        };
        let store = self.plain_store(value, target, self.argument_align(inst, 0));
        // A copy of a struct that has one field is an access to that field.
        let fields =
            self.f.attachment(inst, MdKind::TBAA_STRUCT).map(|fields| self.cx.node(fields));
        let only_field = fields
            .filter(|fields| {
                fields.len() == 3
                    && fields.operand(1).as_constant().and_then(|size| self.cx.as_u64(size)) == size
            })
            .and_then(|fields| fields.operand(2).as_node());
        for access in value.as_inst().into_iter().chain([store]) {
            self.copy_tags(inst, access, |kind| {
                kind != MdKind::TBAA_STRUCT && (kind != MdKind::DI_ASSIGN_ID || access == store)
            });
            self.f.set_attachment(
                access,
                MdKind::TBAA,
                self.f.attachment(inst, MdKind::TBAA).or(only_field),
            );
        }
        self.erase(inst)
    }

    /// Says on a call that it accesses at least this many bytes through an argument.
    pub(crate) fn annotate_access(
        &mut self,
        call: Inst,
        index: usize,
        bytes: u64,
    ) -> Option<Value> {
        let stated = self.f.op(call).call()?.attrs.param(self.cx, index);
        if stated.int(self.cx, Attr::Dereferenceable) >= Some(bytes) || bytes == 0 {
            return None;
        }
        if !self.query().null_is_valid(self.f.ty(self.f.operand(call, index))) {
            self.annotate(call, index, Attribute::Flag(Attr::NonNull));
        }
        self.annotate(call, index, Attribute::Flag(Attr::NoUndef));
        self.annotate(call, index, Attribute::Int(Attr::Dereferenceable, bytes))
    }
}
