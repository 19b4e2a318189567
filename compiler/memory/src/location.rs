//! The bytes that an access touches.

use litkit_ir::{Attachments, Context, Inst, Intrinsic, MdKind, Opcode, Type, Value};
use litkit_values::{Kind, Query};

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Size {
    Exact(u64),
    /// Any number of bytes from the start on.
    Onwards,
    /// Any bytes of the object, also before the start.
    Anywhere,
}

impl Size {
    pub fn bytes(self) -> Option<u64> {
        if let Size::Exact(bytes) = self { Some(bytes) } else { None }
    }

    pub(crate) fn of(bytes: Option<u64>) -> Size {
        bytes.filter(|&bytes| bytes < 1 << 62).map_or(Size::Onwards, Size::Exact)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Location {
    /// The start is `offset` bytes after this.
    pub base: Value,
    pub offset: i64,
    pub size: Size,
    /// What `base` is derived from.
    pub object: Value,
    /// Of these, `!tbaa`, `!alias.scope` and `!noalias` count.
    pub tags: Attachments,
}

impl Location {
    pub fn new(q: &Query, pointer: Value, size: Size, tags: Attachments) -> Location {
        let (base, offset) = q.base_and_offset(pointer);
        Location { base, offset, size, object: q.underlying_object(base), tags }
    }

    pub fn typed(q: &Query, pointer: Value, ty: Type, tags: Attachments) -> Location {
        Location::new(q, pointer, Size::of(q.store_size(ty)), tags)
    }

    /// What a `load`, `store`, `atomicrmw`, `cmpxchg` or `va_arg` accesses.
    pub fn of(q: &Query, inst: Inst) -> Option<Location> {
        let (f, tags) = (q.f, q.f.attachments(inst));
        Some(match (f.opcode(inst), f.operands(inst)) {
            (Opcode::Load, &[pointer]) => Location::typed(q, pointer, f.ty(inst), tags),
            (Opcode::Store, &[value, pointer])
            | (Opcode::AtomicRmw | Opcode::CmpXchg, &[pointer, value, ..]) => {
                Location::typed(q, pointer, f.ty(value), tags)
            }
            (Opcode::VaArg, &[list]) => Location::new(q, list, Size::Onwards, tags),
            _ => return None,
        })
    }

    /// What a call may access through one of its arguments.
    pub fn of_argument(q: &Query, call: Inst, index: usize) -> Location {
        use Intrinsic::*;
        let args = q.f.call_args(call);
        let size = match q.module.called_intrinsic(q.f, call) {
            Some(Memcpy | MemcpyInline | Memmove | Memset | MemsetInline) => {
                Size::of(q.cx.as_u64(args[2]))
            }
            Some(
                MemcpyElementUnorderedAtomic
                | MemmoveElementUnorderedAtomic
                | MemsetElementUnorderedAtomic,
            ) => Size::of(q.cx.as_u64(args[2])),
            Some(MemsetPattern) if index == 0 => {
                let stride = q.module.layout.alloc_size(q.ty(args[1])).fixed();
                // The padding between elements is not written.
                let stride = stride.filter(|_| stride == q.store_size(q.ty(args[1])));
                Size::of(stride.zip(q.cx.as_u64(args[2])).and_then(|(a, b)| a.checked_mul(b)))
            }
            Some(LifetimeStart | LifetimeEnd) => Size::of(q.object_size(args[index])),
            Some(MaskedLoad | MaskedStore | VaStart | VaEnd | VaCopy) => Size::Onwards,
            _ => Size::Anywhere,
        };
        Location::new(q, args[index], size, q.f.attachments(call))
    }

    /// Any part of the same object, by the same kind of access.
    pub fn whole_object(self) -> Location {
        Location { base: self.object, offset: 0, size: Size::Anywhere, ..self }
    }

    /// For a question across the back edge of a loop: a scope may hold for only one iteration.
    pub fn without_scopes(self, cx: &Context) -> Location {
        let has_scopes = [MdKind::ALIAS_SCOPE, MdKind::NOALIAS]
            .iter()
            .any(|&kind| self.tags.get(cx, kind).is_some());
        if has_scopes {
            Location {
                tags: self.tags.with(cx, MdKind::ALIAS_SCOPE, None).with(cx, MdKind::NOALIAS, None),
                ..self
            }
        } else {
            self
        }
    }

    /// How many bytes into this one another starts, if it lies wholly inside.
    pub fn contains(&self, other: &Location) -> Option<u64> {
        self.contains_at(
            other,
            other.offset.checked_sub(self.offset).filter(|_| self.base == other.base)?,
        )
    }

    /// The same, for one that is known to start `distance` bytes later.
    pub(crate) fn contains_at(&self, other: &Location, distance: i64) -> Option<u64> {
        let start = u64::try_from(distance).ok()?;
        (start + other.size.bytes()? <= self.size.bytes()?).then_some(start)
    }
}

/// A `memcpy`, `memmove` or `memset` intrinsic.
#[derive(Clone, Copy)]
pub struct Transfer {
    pub id: Intrinsic,
    pub target: Value,
    /// The byte of a `memset`.
    pub source: Value,
    pub length: Value,
    pub is_volatile: bool,
}

impl Transfer {
    pub fn of(q: &Query, inst: Inst) -> Option<Transfer> {
        use Intrinsic::*;
        let term = q.term(q.f.as_opcode(inst.into(), Opcode::Call)?.into());
        let Kind::Call(id @ (Memcpy | MemcpyInline | Memmove | Memset | MemsetInline)) = term.kind
        else {
            return None;
        };
        let [target, source, length] = term.args;
        Some(Transfer { id, target, source, length, is_volatile: !q.is_null(q.f.operand(inst, 3)) })
    }

    /// The same for one that accesses each element atomically.
    pub fn of_elements(q: &Query, inst: Inst) -> Option<Transfer> {
        use Intrinsic::*;
        let id = q.module.called_intrinsic(q.f, inst).filter(|id| {
            matches!(
                id,
                MemcpyElementUnorderedAtomic
                    | MemmoveElementUnorderedAtomic
                    | MemsetElementUnorderedAtomic
            )
        })?;
        let [target, source, length] = q.term(inst.into()).args;
        Some(Transfer { id, target, source, length, is_volatile: false })
    }

    pub fn is_set(&self) -> bool {
        use Intrinsic::*;
        matches!(self.id, Memset | MemsetInline | MemsetElementUnorderedAtomic)
    }
}
