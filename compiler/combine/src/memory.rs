//! Loads, stores, fences and atomic updates.

use crate::prelude::*;
use litkit_analysis::effects::{always_continues, may_read_memory, may_write_memory};
use litkit_ir::{Access, Align, AtomicOrdering, Attachments, Detail, MdKind, Op, RmwOp, TypeKind};
use litkit_memory::Location;
use litkit_memory::dependence::{Found, Search, Source};
use litkit_values::metadata;

/// How many instructions back a load or a store looks. The passes for memory look further.
const MAX_SCAN: usize = 6;

fn is_unordered(access: &Access) -> bool {
    !access.volatile && access.ordering <= AtomicOrdering::Unordered
}

/// The alignment of a place some bytes after an aligned one.
pub(crate) fn align_at(align: Align, offset: u64) -> Align {
    Align::new(1 << (align.bytes() | offset).trailing_zeros()).unwrap_or_default()
}

impl Combiner<'_> {
    pub(crate) fn plain_load(&mut self, ty: Type, pointer: Value, align: Align) -> Inst {
        self.insert(
            Op::new(Opcode::Load, ty).with(Detail::Access(Access::plain(align))),
            &[pointer],
        )
    }

    pub(crate) fn plain_store(&mut self, value: Value, pointer: Value, align: Align) -> Inst {
        self.insert(
            Op::new(Opcode::Store, Type::VOID).with(Detail::Access(Access::plain(align))),
            &[value, pointer],
        )
    }

    /// Gives `to` what `from` says about its access, of the kinds that `keeps` picks.
    pub(crate) fn copy_tags(&mut self, from: Inst, to: Inst, keeps: impl Fn(MdKind) -> bool) {
        let items = self.f.attachments(from).items(self.cx).iter().copied();
        self.f.set_attachments(
            to,
            Attachments::new(
                self.cx,
                items.filter(|&(kind, _)| metadata::describes_access(kind) && keeps(kind)),
            ),
        );
    }

    fn is_invalid_address(&self, pointer: Value) -> bool {
        let q = self.query();
        let base = q
            .address(pointer)
            .filter(|_| pointer.as_inst().is_some())
            .map_or(pointer, |address| address.base());
        q.is_undef(pointer) || q.is_null(base) && !q.null_is_valid(q.ty(base))
    }

    fn is_swift_error(&self, pointer: Value) -> bool {
        self.query().has_attribute(pointer, litkit_ir::Attr::SwiftError)
            || pointer
                .as_inst()
                .and_then(|slot| self.f.op(slot).alloca())
                .is_some_and(|slot| slot.swifterror)
    }

    /// The offsets and types of the parts of an aggregate that has few, and no padding.
    fn parts(&self, ty: Type) -> Option<Vec<(u64, Type)>> {
        let layout = &self.module.layout;
        let count = self.cx.element_count(ty).filter(|count| {
            ty.is_aggregate() && (1..=64).contains(count) && !self.cx.is_scalable(ty)
        })?;
        let part = |index| {
            let element = self.cx.element_type(ty, index)?;
            let is_struct = matches!(self.cx.type_kind(ty), TypeKind::Struct { .. });
            Some((
                if is_struct {
                    layout.struct_layout(ty).offsets[index as usize]
                } else {
                    index * layout.alloc_size(element).min
                },
                element,
            ))
        };
        let parts: Vec<_> = (0..count).map(part).collect::<Option<_>>()?;
        let used: u64 = parts.iter().map(|part| layout.alloc_size(part.1).min).sum();
        (count == 1 || used == layout.alloc_size(ty).min).then_some(parts)
    }

    pub(crate) fn load(&mut self, inst: Inst) -> Option<Value> {
        let (op, pointer) = (*self.f.op(inst), self.f.operand(inst, 0));
        let access = op.access().filter(is_unordered)?;
        if self.is_invalid_address(pointer) {
            return self.mark_undefined(inst);
        }
        if let Some(value) = self.available_value(inst) {
            return Some(value);
        }
        let only_user = self.f.users(inst).next().filter(|_| self.f.has_one_use(inst));
        if let Some(cast) = only_user.filter(|&user| self.f.opcode(user) == Opcode::BitCast)
            && let ty = self.f.ty(cast)
            && !access.is_atomic()
            && ty != Type::X86_AMX
            && !self.is_swift_error(pointer)
        {
            let new = self.insert(Op { ty, ..op }, &[pointer]);
            self.f.set_attachments(new, metadata::for_retyped_load(&self.query(), inst, ty));
            self.f.take_name(new, inst);
            self.replace(cast, new.into());
            return Some(inst.into());
        }
        if let Some(parts) = self.parts(op.ty) {
            let mut whole = self.cx.poison(op.ty).into();
            for (index, (offset, ty)) in parts.into_iter().enumerate() {
                let place = self.offset_by(pointer, offset as i64, Flags::INBOUNDS);
                let part = self.plain_load(ty, place, align_at(access.align, offset));
                self.copy_tags(inst, part, |kind| kind != MdKind::TBAA_STRUCT);
                whole = self.emit(
                    Op::new(Opcode::InsertValue, op.ty)
                        .with(Detail::Path(self.cx.index_list(&[index as u32]))),
                    &[whole, part.into()],
                );
            }
            return Some(whole);
        }
        let select = self.f.as_opcode(pointer, Opcode::Select)?;
        let [condition, a, b] = self.term(select).args;
        if self.f.has_one_use(select)
            && [a, b].iter().all(|&arm| self.query().is_safe_to_load(arm, op.ty, access.align))
        {
            let [x, y] = [a, b].map(|arm| self.insert(op, &[arm]).into());
            return Some(self.select_like(pointer, condition, x, y));
        }
        let valid = [(a, b), (b, a)].into_iter().find(|&(arm, _)| self.is_invalid_address(arm))?.1;
        self.set_operand(inst, 0, valid)
    }

    /// What an access just before has left in a load's place.
    fn available_value(&mut self, load: Inst) -> Option<Value> {
        let (q, ty) = (self.query(), self.f.ty(load));
        let mut search = Search::new(&q, &self.options.aliasing, load, 3 * MAX_SCAN as u32)?;
        let Found::Source(source) =
            search.scan(&q, &Location::of(&q, load)?, self.f.prev_inst(load))
        else {
            return None;
        };
        let value = match source {
            Source::Constant(constant) => return Some(constant.into()),
            Source::Stored(store, offset)
                if let Some(constant) = self.f.operand(store, 0).as_constant() =>
            {
                return q.folder().load_from(constant, offset as i64, ty).map(Value::from);
            }
            Source::Stored(store, 0) => self.f.operand(store, 0),
            Source::Loaded(earlier, 0) => earlier.into(),
            _ => return None,
        };
        let from = q.ty(value);
        let is_same_size =
            self.module.layout.size_in_bits(from) == self.module.layout.size_in_bits(ty);
        let cast = [Opcode::BitCast, Opcode::PtrToInt, Opcode::IntToPtr]
            .into_iter()
            .find(|&cast| from == ty || is_same_size && self.cx.is_valid_cast(cast, from, ty))?;
        if let Source::Loaded(earlier, _) = source {
            self.f.set_attachments(earlier, metadata::combined(&q, earlier, load, false));
        }
        Some(self.cast_with(cast, NONE, value, ty))
    }

    pub(crate) fn store(&mut self, inst: Inst) -> Option<Value> {
        let (q, &[value, pointer]) = (self.query(), self.f.operands(inst)) else { return None };
        let access = self.f.op(inst).access().filter(is_unordered)?;
        if q.is_undef(pointer) {
            return self.before_unreachable(inst).or_else(|| self.cut_off_after(inst));
        }
        let stored = q.term(value);
        if self.is_invalid_address(pointer) {
            return (!q.is_poison(value))
                .then(|| self.set_operand(inst, 0, self.cx.poison(stored.ty)))?;
        }
        let is_to_constant = q
            .underlying_object(pointer)
            .as_global()
            .and_then(|global| self.module[global].as_variable())
            .is_some_and(|variable| variable.constant);
        if q.is_undef(value) || is_to_constant {
            return self.erase(inst);
        }
        if stored.kind == Opcode::BitCast
            && value.as_inst().is_some()
            && !access.is_atomic()
            && q.ty(stored.args[0]) != Type::X86_AMX
            && !self.is_swift_error(pointer)
        {
            return self.set_operand(inst, 0, stored.args[0]);
        }
        if let Some(parts) = self.parts(stored.ty) {
            for (index, (offset, ty)) in parts.into_iter().enumerate() {
                let place = self.offset_by(pointer, offset as i64, Flags::INBOUNDS);
                let part = self.emit(
                    Op::new(Opcode::ExtractValue, ty)
                        .with(Detail::Path(self.cx.index_list(&[index as u32]))),
                    &[value],
                );
                let store = self.plain_store(part, place, align_at(access.align, offset));
                self.copy_tags(inst, store, |kind| kind != MdKind::TBAA_STRUCT);
            }
            return self.erase(inst);
        }
        let f = &*self.f;
        let earlier =
            std::iter::successors(f.prev_inst(inst), |&inst| f.prev_inst(inst)).take(MAX_SCAN);
        for before in earlier {
            let is_same_place = f.operands(before).last() == Some(&pointer)
                && f.op(before).access().is_some_and(|other| {
                    is_unordered(&other) && other.is_atomic() <= access.is_atomic()
                });
            match f.opcode(before) {
                Opcode::Store if is_same_place && f.ty(f.operand(before, 0)) == stored.ty => {
                    return self.erase(before).map(|_| inst.into());
                }
                Opcode::Load if is_same_place && value == before.into() => return self.erase(inst),
                _ if self.is_observable(before) => break,
                _ => {}
            }
        }
        self.merge_stores(inst)
    }

    fn is_observable(&self, inst: Inst) -> bool {
        may_read_memory(self.module, self.f, inst)
            || may_write_memory(self.module, self.f, inst)
            || !always_continues(self.module, self.f, inst)
    }

    /// Stores to one place at the ends of both sides of an `if` become one, where the sides meet.
    fn merge_stores(&mut self, store: Inst) -> Option<Value> {
        let (f, here) = (&*self.f, self.f.block_of(store));
        let jump = f
            .next_inst(store)
            .filter(|&jump| f.opcode(jump) == Opcode::Br && f.operands(jump).len() == 1)?;
        let join = f.operand(jump, 0).as_block()?;
        let [first, second] =
            f.predecessors(join).take(3).collect::<smallvec::SmallVec<[_; 3]>>()[..]
        else {
            return None;
        };
        let there = Some(if first == here { second } else { first })
            .filter(|&there| there != join && here != join && !self.dead.contains(there))?;
        let end = f.terminator(there).filter(|&end| f.opcode(end) == Opcode::Br)?;
        let last_effect = |from: Inst| {
            std::iter::successors(f.prev_inst(from), |&inst| f.prev_inst(inst))
                .take(MAX_SCAN)
                .find(|&inst| self.is_observable(inst) || f.prev_inst(inst).is_none())
        };
        let other = match f.operands(end).len() {
            1 => f.prev_inst(end)?,
            // The other store is before the branch, and this side overwrites it unseen.
            _ if f.single_predecessor(here) == Some(there)
                && (f.prev_inst(store).is_none()
                    || last_effect(store).is_some_and(|inst| !self.is_observable(inst))) =>
            {
                last_effect(end)?
            }
            _ => return None,
        };
        let (value, pointer) = (f.operand(store, 0), f.operand(store, 1));
        if f.op(other) != f.op(store)
            || f.operand(other, 1) != pointer
            || f.ty(f.operand(other, 0)) != f.ty(value)
            || !self.query().dominates_phi(pointer, f.first_inst(join)?)
        {
            return None;
        }
        let phi = self.phi_of(join, f.ty(value), [(value, here), (f.operand(other, 0), there)]);
        self.f.set_name(phi, "storemerge");
        let merged = self.before(phi, |c| c.insert(*c.f.op(store), &[phi.into(), pointer]));
        self.f.set_attachments(merged, metadata::combined(&self.query(), store, other, true));
        let location =
            (self.options.merge_locations)(self.cx, self.f.location(store), self.f.location(other));
        [phi, merged].into_iter().for_each(|new| self.f.set_location(new, location));
        self.erase(other);
        self.erase(store)
    }

    /// A fence beside one that is as strong does nothing.
    pub(crate) fn fence(&mut self, inst: Inst) -> Option<Value> {
        let (f, own) = (&*self.f, self.f.op(inst).access()?);
        let covers = |other: Inst| {
            let fence = f
                .op(other)
                .access()
                .filter(|fence| f.opcode(other) == Opcode::Fence && fence.scope == own.scope);
            fence.is_some_and(|fence| {
                fence.ordering == own.ordering
                    || fence.ordering > own.ordering.max(AtomicOrdering::Release)
            })
        };
        [f.next_inst(inst), f.prev_inst(inst)]
            .into_iter()
            .flatten()
            .any(covers)
            .then(|| self.erase(inst))?
    }

    /// An update whose result is its operand is an exchange; one that changes nothing is `or 0`.
    pub(crate) fn atomic_update(&mut self, inst: Inst) -> Option<Value> {
        use RmwOp::*;
        let (access, operand) = (
            self.f.op(inst).access().filter(|access| !access.volatile)?,
            self.query().int(self.f.operand(inst, 1))?,
        );
        let (least, most) = match access.operation {
            Min | Max => (operand.is_signed_min(), operand.is_signed_max()),
            _ => (operand == 0, operand == -1),
        };
        let operation = match access.operation {
            And | Min | UMin if least => Xchg,
            Or | Max | UMax if most => Xchg,
            Add | Sub | Xor | Max | UMax if least => Or,
            And | Min | UMin if most => Or,
            _ => return None,
        };
        self.f.op_mut(inst).access_mut()?.operation = operation;
        if operation == Or {
            self.set_operand(inst, 1, self.cx.zero(self.f.ty(inst)))
        } else {
            Some(inst.into())
        }
    }
}
