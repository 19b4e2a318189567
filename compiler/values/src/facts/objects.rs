//! The objects that pointers point into: their sizes and alignment, and so which loads are safe.

use crate::{Kind, Query};
use litkit_analysis::effects::{attribute_lists, call_has, is_speculatable, may_write_memory};
use litkit_ir::{
    Align, AtomicOrdering, Attr, GlobalKind, Inst, Intrinsic, Linkage, MdKind, Opcode, Type, Value,
    ValueKind,
};

/// A pointer as a place in an object whose size is known.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct ObjectSize {
    pub size: u64,
    pub offset: i64,
}

impl ObjectSize {
    /// The bytes from the place to the end.
    pub fn remaining(self) -> u64 {
        u64::try_from(self.offset).map_or(0, |offset| self.size.saturating_sub(offset))
    }
}

impl Query<'_> {
    /// The bytes that a load or store of a type touches, unless it is scalable.
    pub fn store_size(&self, ty: Type) -> Option<u64> {
        self.module.layout.store_size(ty).fixed()
    }

    fn size_of(&self, ty: Type) -> Option<u64> {
        self.cx.is_sized(ty).then(|| self.module.layout.alloc_size(ty).fixed())?
    }

    fn attached_number(&self, value: Value, kind: MdKind) -> Option<u64> {
        let node = self.f.attachment(value.as_inst()?, kind)?;
        self.cx.as_u64(self.cx.node(node).operand(0).as_constant()?)
    }

    /// The alignment that a pointer's own definition gives it.
    pub fn declared_align(&self, pointer: Value) -> Align {
        let (cx, layout) = (self.cx, &self.module.layout);
        match pointer.kind() {
            ValueKind::Inst(inst) if let Some(slot) = self.f.op(inst).alloca() => Some(slot.align),
            ValueKind::Inst(inst) if self.f.opcode(inst) == Opcode::Load => {
                self.attached_number(pointer, MdKind::ALIGN).and_then(Align::new)
            }
            _ if let Some(global) = pointer.as_global() => {
                let data = &self.module[global];
                match data.kind {
                    GlobalKind::Variable(_) => data.align.or_else(|| {
                        cx.is_sized(data.value_type).then(|| layout.abi_align(data.value_type))
                    }),
                    GlobalKind::Function(_) => {
                        layout.function_pointer_align.map(|(align, adds)| {
                            align.max(data.align.filter(|_| adds).unwrap_or_default())
                        })
                    }
                    _ => None,
                }
            }
            _ => self.attributes(pointer).iter().filter_map(|set| set.align(cx)).max(),
        }
        .unwrap_or_default()
    }

    pub fn known_align(&self, pointer: Value) -> Align {
        let bits =
            self.known(pointer).trailing_zeros().min(Align::MAX.log2()).min(self.bits(pointer) - 1);
        Align::new(1 << bits).unwrap_or_default()
    }

    /// The size of the object that starts at a pointer: a stack slot, a variable, a copy that is
    /// passed by value, or an allocation.
    pub fn object_size(&self, object: Value) -> Option<u64> {
        let (f, cx) = (self.f, self.cx);
        match object.kind() {
            ValueKind::Inst(inst) if let Some(slot) = f.op(inst).alloca() => {
                self.size_of(slot.ty)?.checked_mul(cx.as_u64(f.operand(inst, 0))?)
            }
            ValueKind::Inst(call) if f.opcode(call).is_call() => {
                let lists = attribute_lists(self.module, f, call);
                let arguments =
                    lists.iter().find_map(|list| list.function(cx).int(cx, Attr::AllocSize))?;
                let argument = |index: u64| cx.as_u64(*f.call_args(call).get(index as usize)?);
                let count = match arguments & 0xffff_ffff {
                    0xffff_ffff => 1,
                    index => argument(index)?,
                };
                argument(arguments >> 32)?
                    .checked_mul(count)
                    .filter(|&size| size <= i64::MAX as u64)
            }
            ValueKind::Arg(_) => self.size_of(self.attributes(object)[0].ty(cx, Attr::ByVal)?),
            _ => {
                let data = &self.module[object.as_global()?];
                data.as_variable()?.initializer.filter(|_| !data.linkage.is_interposable())?;
                self.size_of(data.value_type)
            }
        }
    }

    /// Where a pointer stands in its object. Of several that it may be, the one with the least or
    /// the most room.
    pub fn place_in_object(&self, pointer: Value, least: bool) -> Option<ObjectSize> {
        let (base, offset) = self.base_and_offset(pointer);
        let (term, q) = (self.term(base), self.deeper()?);
        let moved = |place: ObjectSize| {
            Some(ObjectSize { offset: place.offset.checked_add(offset)?, ..place })
        };
        let choices = match (term.kind, base.as_inst()) {
            (Kind::Op(Opcode::Select), _) => &term.args[1..],
            (Kind::Op(Opcode::Phi), Some(phi)) if self.f.operands(phi).len() <= 4 => {
                self.f.operands(phi)
            }
            _ if let Some(source) = self.forwarded_pointer(base) => {
                return moved(q.place_in_object(source, least)?);
            }
            _ => return moved(ObjectSize { size: self.object_size(base)?, offset: 0 }),
        };
        let places = choices.iter().map(|&choice| moved(q.place_in_object(choice, least)?));
        let better = |a: ObjectSize, b: ObjectSize| {
            if (a.remaining() < b.remaining()) == least { a } else { b }
        };
        // A step back from the one that was picked would say nothing of the others.
        let picked = places.reduce(|a, b| Some(better(a?, b?)))?;
        picked
            .map(|place| {
                if self.depth == 0 {
                    place
                } else {
                    ObjectSize { size: place.remaining(), offset: 0 }
                }
            })
            .filter(|_| self.depth == 0 || least)
    }

    /// How many bytes a pointer's own definition says can be read.
    pub fn declared_bytes(&self, pointer: Value) -> u64 {
        let cx = self.cx;
        if let Some(global) = pointer.as_global() {
            let data = &self.module[global];
            let is_there = data.as_variable().is_some() && data.linkage != Linkage::ExternWeak;
            return self.size_of(data.value_type).filter(|_| is_there).unwrap_or(0);
        }
        if self.f.as_opcode(pointer, Opcode::Alloca).is_some() {
            return self.object_size(pointer).unwrap_or(0);
        }
        let sets = self.attributes(pointer);
        let stated = |attr, kind| {
            sets.iter()
                .filter_map(|set| set.int(cx, attr))
                .max()
                .or_else(|| self.attached_number(pointer, kind))
        };
        let pointee = || {
            [Attr::ByVal, Attr::ByRef, Attr::StructRet]
                .iter()
                .find_map(|&attr| self.size_of(sets[0].ty(cx, attr)?))
        };
        stated(Attr::Dereferenceable, MdKind::DEREFERENCEABLE)
            .or_else(pointee)
            .or_else(|| {
                stated(Attr::DereferenceableOrNull, MdKind::DEREFERENCEABLE_OR_NULL)
                    .filter(|_| self.is_non_zero(pointer))
            })
            .unwrap_or(0)
    }

    /// Whether `size` bytes can be read at a pointer, which has this alignment.
    pub fn is_dereferenceable(&self, pointer: Value, size: u64, align: Align) -> bool {
        let (base, offset) = self.base_and_offset(pointer);
        let Some(end) = u64::try_from(offset).ok().and_then(|offset| offset.checked_add(size))
        else {
            return false;
        };
        let term = self.term(base);
        let sources = match self.forwarded_pointer(base) {
            _ if end <= self.declared_bytes(base) && self.declared_align(base) >= align => {
                [None; 2]
            }
            Some(source) => [Some(source), None],
            None if term.kind == Opcode::Select => [Some(term.args[1]), Some(term.args[2])],
            None if term.kind == Intrinsic::ThreadlocalAddress => [Some(term.args[0]), None],
            None => return false,
        };
        let is_readable =
            |source| self.deeper().is_some_and(|q| q.is_dereferenceable(source, end, align));
        (offset as u64).is_multiple_of(align.bytes())
            && sources.into_iter().flatten().all(is_readable)
    }

    /// Whether a sanitizer would report a load that the program does not make.
    fn has_checked_loads(&self) -> bool {
        [Attr::SanitizeAddress, Attr::SanitizeHwAddress, Attr::SanitizeThread]
            .iter()
            .any(|&attr| self.function_has(attr))
    }

    /// Whether a load cannot trap at the context: the memory is known to be there, or has just
    /// been accessed.
    pub fn is_safe_to_load(&self, pointer: Value, ty: Type, align: Align) -> bool {
        let (f, Some(size)) = (self.f, self.store_size(ty)) else { return false };
        let before =
            std::iter::successors(self.context.and_then(|inst| f.prev_inst(inst)), |&inst| {
                f.prev_inst(inst)
            });
        let may_free = |inst| {
            f.opcode(inst).is_call()
                && may_write_memory(self.module, f, inst)
                && !call_has(self.module, f, inst, Attr::NoFree)
        };
        let covers = |inst| {
            let accessed = match (f.opcode(inst), f.operands(inst)) {
                (Opcode::Load, &[address]) if address == pointer => f.ty(inst),
                (Opcode::Store, &[value, address]) if address == pointer => f.ty(value),
                _ => return false,
            };
            self.store_size(accessed) >= Some(size)
                && f.op(inst)
                    .access()
                    .is_some_and(|access| !access.volatile && access.align >= align)
        };
        !self.has_checked_loads() && self.is_dereferenceable(pointer, size, align)
            || before.take(16).take_while(|&inst| !may_free(inst)).any(covers)
    }

    /// Whether an instruction has no effect and cannot trap, so that it may run where it would not
    /// have. For a load, the caller sees to it that memory holds the same there. Attributes and
    /// metadata that make a wrong value undefined must be dropped.
    pub fn is_safe_to_speculate(&self, inst: Inst) -> bool {
        let op = self.f.op(inst);
        match (op.opcode, self.f.operands(inst), op.access()) {
            (Opcode::Load, &[pointer], Some(access)) => {
                !access.volatile
                    && access.ordering <= AtomicOrdering::Unordered
                    && !self.has_checked_loads()
                    && self
                        .store_size(op.ty)
                        .is_some_and(|size| self.is_dereferenceable(pointer, size, access.align))
            }
            (Opcode::SDiv | Opcode::SRem, &[a, b], _) if self.int(b).is_some_and(|b| b == -1) => {
                self.int(a).is_some_and(|a| !a.is_signed_min())
            }
            _ => is_speculatable(self.module, self.f, inst),
        }
    }

    /// Whether it is the start of an object that no pointer from elsewhere can reach into.
    pub fn is_identified_object(&self, value: Value) -> bool {
        match value.as_global() {
            Some(global) => {
                !matches!(self.module[global].kind, GlobalKind::Alias(_) | GlobalKind::IFunc(_))
            }
            None => self.is_local_object(value),
        }
    }

    /// The same, for an object that is the function's own.
    pub fn is_local_object(&self, value: Value) -> bool {
        self.f.as_opcode(value, Opcode::Alloca).is_some()
            || self
                .attributes(value)
                .iter()
                .any(|set| set.has(self.cx, Attr::NoAlias) || set.has(self.cx, Attr::ByVal))
    }
}
