//! What an instruction may do to a location.

use crate::alias::objects;
use crate::allocations::is_new;
use crate::{Aliasing, Location};
use litkit_analysis::effects::{attribute_lists, call_has};
use litkit_ir::{
    AtomicOrdering, Attr, Inst, Intrinsic, MdKind, MemoryEffects, MemoryLocation, ModRef, Opcode,
    TailKind,
};
use litkit_values::{Query, tbaa};

const READ: u8 = ModRef::Read as u8;
const WRITE: u8 = ModRef::Write as u8;
const BOTH: u8 = READ | WRITE;

/// What a call's attributes and bundles allow.
pub fn call_effects(q: &Query, call: Inst) -> MemoryEffects {
    let [own, callee] =
        attribute_lists(q.module, q.f, call).map(|list| list.function(q.cx).memory(q.cx));
    let of_bundle = |(tag, _): (&[u8], _)| {
        MemoryEffects::everywhere(match tag {
            b"ptrauth" | b"kcfi" | b"convergencectrl" => ModRef::None,
            b"deopt" | b"funclet" => ModRef::Read,
            _ => ModRef::ReadWrite,
        })
    };
    own & q.f.bundles(call).map(of_bundle).fold(callee, |all, more| all | more)
}

impl Aliasing {
    pub fn may_write(&self, q: &Query, inst: Inst, place: &Location) -> bool {
        self.may_do(q, inst, place, WRITE) && !self.is_constant(q, place)
    }

    pub fn may_read(&self, q: &Query, inst: Inst, place: &Location) -> bool {
        self.may_do(q, inst, place, READ)
    }

    /// Whether it may read or write.
    pub fn access(&self, q: &Query, inst: Inst, place: &Location) -> bool {
        self.may_do(q, inst, place, BOTH)
    }

    /// Whether nothing changes a location while the function runs.
    pub fn is_constant(&self, q: &Query, place: &Location) -> bool {
        let is_fixed = |&object: &litkit_ir::Value| match object.as_global() {
            Some(global) => {
                q.module[global].as_variable().is_some_and(|variable| variable.constant)
            }
            None => {
                object.as_arg().is_some()
                    && q.has_attribute(object, Attr::NoAlias)
                    && q.has_attribute(object, Attr::ReadOnly)
            }
        };
        self.methods.basic && objects(q, place.object).iter().all(is_fixed)
            || self.methods.types
                && place
                    .tags
                    .get(q.cx, MdKind::TBAA)
                    .is_some_and(|tag| tbaa::is_immutable(q.cx, tag))
    }

    #[inline]
    fn may_do(&self, q: &Query, inst: Inst, place: &Location, wanted: u8) -> bool {
        use Opcode::*;
        let op = q.f.op(inst);
        let (own, strongest) = match op.opcode {
            Load => (READ, AtomicOrdering::Unordered),
            Store => (WRITE, AtomicOrdering::Unordered),
            AtomicRmw | CmpXchg | VaArg => (BOTH, AtomicOrdering::Monotonic),
            Call | Invoke | CallBr => return self.call_may_do(q, inst, place, wanted),
            Fence | CatchPad | CatchRet => return true,
            _ => return false,
        };
        // An ordering lets the accesses of other threads take effect here.
        op.access().is_some_and(|access| access.ordering.max(access.failure_ordering) > strongest)
            || own & wanted != 0
                && Location::of(q, inst).is_none_or(|accessed| self.may_alias(q, &accessed, place))
    }

    fn call_may_do(&self, q: &Query, call: Inst, place: &Location, wanted: u8) -> bool {
        use Intrinsic::*;
        let (f, cx, object) = (q.f, q.cx, place.object);
        let is_slot = f.as_opcode(object, Opcode::Alloca).is_some();
        match q.module.called_intrinsic(f, call) {
            Some(Assume | NoaliasScopeDecl | Sideeffect | Pseudoprobe) => return false,
            Some(InvariantStart | Guard | Deoptimize) => return wanted & READ != 0,
            Some(Stackrestore) if is_slot => return true,
            _ => {}
        }
        // C++ lets a compiler leave this call out, so a program cannot rely on what it writes.
        if wanted == WRITE && self.methods.basic && object != call.into() && is_new(q, call) {
            return false;
        }
        let effects = call_effects(q, call);
        let lists = attribute_lists(q.module, f, call);
        let has = |index, attr| lists.iter().any(|list| list.param(cx, index).has(cx, attr));
        let copies = || (0..f.call_args(call).len()).any(|index| has(index, Attr::ByVal));
        let is_tail = matches!(
            f.op(call).call().and_then(|call| call.tail),
            Some(TailKind::Tail | TailKind::MustTail)
        );
        if self.tags_differ(q, f.attachments(call), place.tags)
            || self.methods.basic && is_slot && is_tail && !copies()
        {
            return false;
        }
        let is_local = self.methods.basic && q.is_local_object(object);
        let on_errno = if is_local { 0 } else { effects.get(MemoryLocation::Errno) as u8 };
        let elsewhere = effects.get(MemoryLocation::Other) as u8 | on_errno;
        if elsewhere & wanted != 0 {
            let is_private = is_local
                && object != call.into()
                && (is_slot || !call_has(q.module, f, call, Attr::ReturnsTwice));
            let in_bundle = || {
                f.bundles(call).any(|(tag, operands)| {
                    (tag != b"deopt" || wanted & READ != 0)
                        && operands.iter().any(|&operand| f.ty(operand).is_ptr())
                })
            };
            if !is_private || in_bundle() || self.has_escaped(q, object, Some(call)) {
                return true;
            }
        }
        let through_arguments = effects.get(MemoryLocation::Argument) as u8;
        f.call_args(call).iter().enumerate().filter(|&(_, &arg)| cx.scalar(f.ty(arg)).is_ptr()).any(
            |(index, &arg)| {
                let allowed = match () {
                    _ if has(index, Attr::ByVal) => READ,
                    _ if has(index, Attr::ReadNone) => 0,
                    _ if has(index, Attr::ReadOnly) => through_arguments & READ,
                    _ if has(index, Attr::WriteOnly) => through_arguments & WRITE,
                    _ => through_arguments,
                };
                allowed & wanted != 0
                    && (f.ty(arg).is_vector()
                        || self.may_alias(q, &Location::of_argument(q, call, index), place))
            },
        )
    }
}
