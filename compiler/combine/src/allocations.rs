//! Stack slots and heap allocations, and those of them that are never read.

use crate::prelude::*;
use litkit_analysis::effects::{
    argument_has, attribute_lists, is_lifetime_marker, may_write_memory,
};
use litkit_ir::{AllocKind, Attr, Attribute, Captures, Detail, Op};
use litkit_memory::{Transfer, allocations};
use smallvec::{SmallVec, smallvec};

/// An object with more uses is left alone.
const MAX_USES: usize = 256;

impl Combiner<'_> {
    pub(crate) fn stack_slot(&mut self, inst: Inst) -> Option<Value> {
        let (op, count) = (*self.f.op(inst), self.f.operand(inst, 0));
        let (slot, one) = (op.alloca()?, self.cx.int(Type::I32, 1).into());
        let wide = self.query().index_type(op.ty);
        match self.cx.as_u64(count) {
            Some(1) if count == one => {}
            Some(1) => return self.set_operand(inst, 0, one),
            Some(len) if !self.cx.is_scalable(slot.ty) => {
                let array = litkit_ir::Alloca { ty: self.cx.array_type(slot.ty, len), ..slot };
                return Some(
                    self.insert(Op { detail: Detail::Alloca(array), ..op }, &[one]).into(),
                );
            }
            _ if self.query().is_undef(count) => return Some(self.cx.zero(op.ty).into()),
            _ if self.f.ty(count) != wide => {
                let count = self.resize(count, wide, false);
                return self.set_operand(inst, 0, count);
            }
            _ => {}
        }
        self.copied_constant(inst).or_else(|| self.unread_object(inst))
    }

    /// Visits each use of a pointer and of the pointers derived from it, while `accepts` holds.
    /// Returns all those users, each after what it uses.
    fn all_users(
        &self,
        object: Inst,
        mut accepts: impl FnMut(Inst, usize) -> bool,
    ) -> Option<SmallVec<[Inst; 8]>> {
        let f = &*self.f;
        let (mut users, mut next): (SmallVec<[Inst; 8]>, _) = (smallvec![object], 0);
        while let Some(&pointer) = users.get(next) {
            let is_derived = |inst| {
                matches!(
                    f.opcode(inst),
                    Opcode::GetElementPtr | Opcode::BitCast | Opcode::AddrSpaceCast
                ) && f.ty(inst).is_ptr()
            };
            for operand in f.uses(pointer).take_while(|_| pointer == object || is_derived(pointer))
            {
                let user = f.user(operand);
                if users.len() > MAX_USES
                    || !is_derived(user) && !accepts(user, f.operand_index(operand))
                {
                    return None;
                }
                users.push(user);
            }
            next += 1;
        }
        Some(users)
    }

    /// A slot that only ever holds a copy of a constant can be that constant.
    fn copied_constant(&mut self, slot: Inst) -> Option<Value> {
        let (q, f, mut copy) = (self.query(), &*self.f, None);
        let users =
            self.all_users(slot, |user, index| match (f.opcode(user), Transfer::of(&q, user)) {
                (_, Some(transfer)) if transfer.is_volatile || transfer.is_set() => false,
                (_, Some(transfer)) => {
                    index == 1
                        || transfer.target == slot.into()
                            && copy.replace((user, transfer.source)).is_none()
                }
                (Opcode::Load, _) => f.op(user).access().is_some_and(|access| !access.volatile),
                (Opcode::Call, _) if is_lifetime_marker(self.module, f, user) => true,
                (Opcode::Call, _) if index < f.call_args(user).len() => {
                    let has = |attr| argument_has(self.module, f, user, index, attr);
                    let is_kept = attribute_lists(self.module, f, user)
                        .iter()
                        .all(|list| list.param(self.cx, index).captures(self.cx) != Captures::NONE);
                    has(Attr::ByVal)
                        || !is_kept
                            && (has(Attr::ReadOnly) || !may_write_memory(self.module, f, user))
                }
                _ => false,
            })?;
        let (copy, source) = copy?;
        q.folder().pointee(source.as_constant().filter(|_| f.ty(source) == f.ty(slot))?)?;
        if !q.is_dereferenceable(source, q.object_size(slot.into())?, f.op(slot).alloca()?.align) {
            return None;
        }
        for user in users {
            if user == copy || is_lifetime_marker(self.module, self.f, user) {
                self.erase(user);
            }
        }
        Some(source)
    }

    /// An object that is only written, compared with null and freed need not exist.
    pub(crate) fn unread_object(&mut self, object: Inst) -> Option<Value> {
        let (q, f) = (self.query(), &*self.f);
        let family = |call| {
            attribute_lists(self.module, f, call)
                .iter()
                .find_map(|list| list.function(self.cx).string(self.cx, "alloc-family"))
        };
        let is_slot = f.opcode(object) == Opcode::Alloca;
        let users =
            self.all_users(object, |user, index| match (f.opcode(user), q.term(user.into())) {
                (Opcode::Store, _) => {
                    index == 1 && f.op(user).access().is_some_and(|access| !access.volatile)
                }
                (Opcode::ICmp, test) => {
                    test.kind.compared().is_equality()
                        && test.args[index] == object.into()
                        && q.is_null(test.args[1 - index])
                        && !q.null_is_valid(f.ty(object))
                        && !allocations::kind(&q, object).contains(AllocKind::ALIGNED)
                }
                (Opcode::Call, _) if let Some(transfer) = Transfer::of(&q, user) => {
                    index == 0 && !transfer.is_volatile
                }
                (Opcode::Call, _) => {
                    is_lifetime_marker(self.module, f, user)
                        || !is_slot
                            && index == 0
                            && allocations::freed(&q, user).is_some()
                            && family(user) == family(object)
                }
                _ => false,
            })?;
        for &user in users[1..].iter().rev() {
            if let Some(predicate) = self.f.op(user).predicate() {
                self.replace(user, Constant::bool(predicate == Predicate::Ne).into());
            }
            if self.f.placed_in(user).is_some() {
                self.erase(user);
            }
        }
        if self.f.opcode(object) != Opcode::Invoke {
            return self.erase(object);
        }
        // The edges must stay.
        let nothing = self.module.declare_intrinsic(self.f, Intrinsic::Donothing, &[]);
        let operands: Vec<Value> =
            self.f.targets(object).map(Value::from).chain([nothing.into()]).collect();
        self.insert(
            Op::new(Opcode::Invoke, Type::VOID)
                .with(Detail::Call(litkit_ir::Call::plain(self.module[nothing].value_type))),
            &operands,
        );
        self.erase(object)
    }

    /// Says on a call how many bytes it allocates.
    pub(crate) fn annotate_allocation(&mut self, call: Inst) -> Option<Value> {
        let q = self.query();
        let size = q.object_size(call.into()).filter(|&size| size > 0)?;
        let attr = if q.has_attribute(call.into(), Attr::NonNull) {
            Attr::Dereferenceable
        } else {
            Attr::DereferenceableOrNull
        };
        let attrs = &mut self.f.op_mut(call).call_mut()?.attrs;
        let result = Some(attrs.result(self.cx)).filter(|result| !result.has(self.cx, attr))?;
        *attrs = attrs.with_result(self.cx, result.with(self.cx, [Attribute::Int(attr, size)]));
        Some(call.into())
    }
}
