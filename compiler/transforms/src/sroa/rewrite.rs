//! Moving loads, stores and pointers from the old slot to one of its pieces.

use super::convert::can_convert;
use super::shape::Form;
use super::slices::{self, Slice, as_access};
use super::{Splitter, alloca_under};
use crate::utils::calls::call_intrinsic;
use crate::utils::emit::{Emitter, align_at};
use crate::utils::terminators::copy_attachments;
use litkit_ir::{
    Access, Align, Detail, Function, Inst, MdKind, Metadata, Node, Op, Opcode, Position, Type,
    Value,
};
use litkit_values::Query;
use litkit_values::metadata::for_retyped_load;
use rustc_hash::FxHashSet;
use std::ops::Range;

/// A new slot, and what rewriting has found out about it.
pub(super) struct Piece {
    pub slot: Inst,
    pub old: Inst,
    pub ty: Type,
    align: Align,
    pub form: Form,
    /// Its place in the old slot.
    pub bytes: Range<u64>,
    /// The phis and selects that may point at it.
    pub choices: Vec<Inst>,
    /// The slots whose addresses are stored in it.
    pub held: Vec<Inst>,
    /// The slots that it is copied from or to.
    pub partners: Vec<Inst>,
    pub has_changed: bool,
}

impl Piece {
    pub(super) fn new(
        slot: Inst,
        old: Inst,
        ty: Type,
        align: Align,
        form: Form,
        bytes: Range<u64>,
    ) -> Piece {
        let (choices, held, partners, has_changed) = Default::default();
        Piece { slot, old, ty, align, form, bytes, choices, held, partners, has_changed }
    }
}

/// The part of one access that falls in one piece.
pub(super) struct Part<'a> {
    pub out: Emitter<'a>,
    pub piece: &'a mut Piece,
    pub user: Inst,
    pub slice: Slice,
    /// Where it begins in the piece.
    pub offset: u64,
    /// Where it begins in the access.
    pub skipped: u64,
    pub size: u64,
    /// The old access is no longer needed.
    pub is_replaced: bool,
}

impl Splitter<'_> {
    /// Returns whether the access leaves the piece fit to become an SSA value.
    pub(super) fn rewrite(&mut self, piece: &mut Piece, slice: &Slice) -> bool {
        let (user, pointer) = (slice.user, self.f.operand(slice.user, slice.operand));
        let (begin, end) = (slice.begin.max(piece.bytes.start), slice.end.min(piece.bytes.end));
        let (offset, skipped, size) = (begin - piece.bytes.start, begin - slice.begin, end - begin);
        let access = as_access(self.module, self.f, user);
        let mut out = Emitter::before(self.module, self.f, user);
        let is_named = !out.f.name(piece.slot).is_empty();
        out.prefix =
            is_named.then(|| out.f.derived_name(piece.slot, &format!(".{}.", slice.begin)));
        let mut part =
            Part { out, piece, user, slice: *slice, offset, skipped, size, is_replaced: true };
        let is_promotable = match (part.out.f.opcode(user), access) {
            (Opcode::Load, _) => part.load(),
            (Opcode::Store, _) => part.store(),
            (_, Some(slices::Access::Fill)) => part.fill(),
            (_, Some(slices::Access::Copy)) => part.copy(),
            (_, Some(slices::Access::Lifetime)) => part.lifetime(),
            _ => part.choice(pointer),
        };
        let is_replaced = part.is_replaced;
        piece.has_changed |= is_replaced || pointer != self.f.operand(user, slice.operand);
        self.dead.extend(is_replaced.then_some(user));
        piece.partners.drain(..).for_each(|partner| self.pending.push(partner));
        self.discard_if_unused(pointer);
        is_promotable
    }
}

impl Part<'_> {
    pub(super) fn is_whole(&self) -> bool {
        self.size == self.piece.bytes.end - self.piece.bytes.start
    }

    pub(super) fn align(&self) -> Align {
        align_at(self.piece.align, self.offset)
    }

    pub(super) fn as_integer(&self) -> Type {
        Type::int(self.size as u32 * 8)
    }

    /// In the address space of the old pointer.
    pub(super) fn pointer(&mut self) -> Value {
        let ty = self.out.f.ty(self.out.f.operand(self.user, self.slice.operand));
        let pointer = self.out.offset(self.piece.slot.into(), self.offset, "sroa_idx");
        self.out.cast(Opcode::AddrSpaceCast, pointer, ty, "sroa_cast")
    }

    /// A volatile access keeps its address space and its order; no other thread sees the others.
    fn kept_access(&self, align: Align) -> Access {
        let own = self.out.f.op(self.user).access().unwrap_or_default();
        match slices::is_volatile(self.out.f, self.user) {
            true => Access { align, volatile: true, ..own },
            false => Access::plain(align),
        }
    }

    pub(super) fn load_from(&mut self, ty: Type, pointer: Value, align: Align, name: &str) -> Inst {
        let op = Op::new(Opcode::Load, ty).with(Detail::Access(self.kept_access(align)));
        let load = self.out.inst(op, &[pointer], name);
        self.describe(load);
        load
    }

    pub(super) fn store_to(&mut self, value: Value, pointer: Value, align: Align) {
        let op = Op::new(Opcode::Store, Type::VOID).with(Detail::Access(self.kept_access(align)));
        let store = self.out.inst(op, &[value, pointer], "");
        self.describe(store);
    }

    /// The piece itself, for an access to all of it.
    pub(super) fn own_pointer(&mut self) -> (Value, Align) {
        let is_cast = slices::is_volatile(self.out.f, self.user);
        (if is_cast { self.pointer() } else { self.piece.slot.into() }, self.piece.align)
    }

    fn load_piece(&mut self, name: &str) -> Value {
        let op = Op::new(Opcode::Load, self.piece.ty)
            .with(Detail::Access(Access::plain(self.piece.align)));
        self.out.inst(op, &[self.piece.slot.into()], name).into()
    }

    pub(super) fn lanes(&self, width: u64) -> Range<i64> {
        (self.offset / width).cast_signed()..((self.offset + self.size) / width).cast_signed()
    }

    /// The type of this part, as the piece's form sees it.
    pub(super) fn natural_type(&self) -> Type {
        let (cx, ty) = (self.out.f.cx, self.piece.ty);
        match self.piece.form {
            Form::Integer(_) if !self.is_whole() => self.as_integer(),
            Form::Vector(width) if self.size == width && !self.is_whole() => cx.scalar(ty),
            Form::Vector(width) => cx.vector_type(cx.scalar(ty), (self.size / width) as u32, false),
            _ => ty,
        }
    }

    /// Takes this part out of a piece that has a form.
    pub(super) fn read(&mut self) -> Value {
        let whole = self.load_piece("load");
        match self.piece.form {
            Form::Vector(width) => self.out.extract_lanes(whole, self.lanes(width)),
            Form::Integer(bits) => {
                let whole = self.out.convert(whole, bits);
                self.out.extract_bytes(whole, self.as_integer(), self.offset)
            }
            Form::Plain => whole,
        }
    }

    /// Puts a value in this part, which is all of the piece unless that has a form.
    pub(super) fn write(&mut self, value: Value) {
        let value = match self.piece.form {
            Form::Vector(width) if self.natural_type() != self.piece.ty => {
                let (part, old) =
                    (self.out.convert(value, self.natural_type()), self.load_piece("oldload"));
                self.out.insert_lanes(old, part, self.lanes(width).start)
            }
            Form::Integer(bits) if self.as_integer() != bits => {
                let old = self.load_piece("oldload");
                let old = self.out.convert(old, bits);
                self.out.insert_bytes(old, value, self.offset)
            }
            _ => value,
        };
        let value = self.out.convert(value, self.piece.ty);
        let (pointer, align) = self.own_pointer();
        self.store_to(value, pointer, align);
    }

    fn is_split(&self) -> bool {
        self.size < self.slice.end - self.slice.begin
    }

    fn load(&mut self) -> bool {
        let (module, user, own) = (self.out.module, self.user, self.piece.ty);
        let (whole_ty, is_volatile) = (self.out.f.ty(user), slices::is_volatile(self.out.f, user));
        let ty = if self.is_split() { self.as_integer() } else { whole_ty };
        let is_past_end =
            ty.is_int() && !is_volatile && module.layout.store_size(ty).min > self.size;
        let mut is_promotable = !is_volatile;
        let mut value = match self.piece.form {
            Form::Vector(_) => self.read(),
            Form::Integer(_) if ty.is_int() => self.read(),
            _ if self.is_whole()
                && (can_convert(module, own, ty) || is_past_end && own.is_int()) =>
            {
                let (pointer, align) = self.own_pointer();
                let load = self.load_from(own, pointer, align, "load");
                if !self.is_split() && !is_past_end {
                    let facts = for_retyped_load(&Query::new(module, self.out.f), user, own);
                    self.out.f.set_attachments(load, facts);
                }
                load.into()
            }
            _ => {
                let pointer = self.pointer();
                is_promotable = false;
                self.load_from(ty, pointer, self.align(), "load").into()
            }
        };
        if let Some((narrow, wide)) =
            self.out.f.ty(value).int_bits().zip(ty.int_bits()).filter(|(a, b)| a < b)
        {
            value = self.out.cast(Opcode::ZExt, value, ty, "load.ext");
            if module.layout.big_endian {
                value = self.out.binary(
                    Opcode::Shl,
                    value,
                    self.out.int(ty, (wide - narrow).into()),
                    "endian_shift",
                );
            }
        }
        value = self.out.convert(value, ty);
        if self.is_split() {
            let others: Vec<_> = self.out.f.uses(user).collect();
            self.out.position = Position::After(user);
            let joined = self.out.insert_bytes(user.into(), value, self.skipped);
            self.out.f.replace_debug_uses(user, joined);
            others.into_iter().for_each(|operand| self.out.f.set_use(operand, joined));
        } else {
            self.out.f.replace_all_uses(user, value);
        }
        is_promotable
    }

    fn store(&mut self) -> bool {
        let mut value = self.out.f.operand(self.user, 0);
        self.piece.held.extend(alloca_under(self.out.f, value));
        if self.is_split() {
            value = self.out.extract_bytes(value, self.as_integer(), self.skipped);
        }
        let converts =
            self.is_whole() && can_convert(self.out.module, self.out.f.ty(value), self.piece.ty);
        if converts || self.piece.form != Form::Plain {
            self.write(value);
            return !slices::is_volatile(self.out.f, self.user);
        }
        let pointer = self.pointer();
        self.store_to(value, pointer, self.align());
        false
    }

    fn lifetime(&mut self) -> bool {
        let (module, f, slot) = (self.out.module, &mut *self.out.f, self.piece.slot);
        self.is_replaced = slot != self.piece.old;
        if let Some(marker) = module.called_intrinsic(f, self.user).filter(|_| self.is_replaced) {
            call_intrinsic(module, f, self.out.position, marker, &[f.ty(slot)], &[slot.into()]);
        }
        true
    }

    /// A phi or a select.
    fn choice(&mut self, old: Value) -> bool {
        let (f, user) = (&*self.out.f, self.user);
        self.is_replaced = false;
        if !self.piece.choices.contains(&user) {
            self.piece.choices.push(user);
        }
        // A phi may have the pointer twice, and both are replaced at once.
        let Some(old) = old.as_inst().filter(|_| {
            alloca_under(f, old) != Some(self.piece.slot) || self.piece.slot == self.piece.old
        }) else {
            return true;
        };
        if f.opcode(user) == Opcode::Phi {
            self.out.location = f.location(old);
            self.out.position = match f.opcode(old) {
                Opcode::Phi => f.insertion_point(f.block_of(old)),
                _ if old == self.piece.slot => Position::After(old),
                _ => Position::Before(old),
            };
        }
        let new = self.pointer();
        for index in 0..self.out.f.operands(user).len() {
            if self.out.f.operand(user, index) == old.into() {
                self.out.f.set_operand(user, index, new);
            }
        }
        limit_alignment(self.out.f, user, align_at(self.piece.align, self.offset));
        true
    }

    /// Gives a new access what the old one says of aliasing and of loops.
    pub(super) fn describe(&mut self, new: Inst) {
        let (f, user) = (&mut *self.out.f, self.user);
        if f.attachments(user) == litkit_ir::Attachments::EMPTY {
            return;
        }
        use MdKind as Md;
        copy_attachments(f, user, new, &[Md::TBAA, Md::ALIAS_SCOPE, Md::NOALIAS]);
        if f.opcode(new) != Opcode::Call {
            copy_attachments(f, user, new, &[Md::MEM_PARALLEL_LOOP_ACCESS, Md::ACCESS_GROUP]);
        }
        let Some(all) = f.attachment(user, Md::TBAA_STRUCT) else { return };
        let fields = fields_from(f, all, self.skipped);
        let number = |index: usize| f.cx.as_u64(fields.get(index)?.as_constant()?);
        if (number(0), number(1)) == (Some(0), Some(self.size))
            && f.attachment(new, Md::TBAA).is_none()
        {
            f.set_attachment(new, Md::TBAA, fields[2].as_node());
        } else if f.opcode(new) == Opcode::Call
            && f.cx.as_u64(f.operand(user, 2)) == Some(self.size)
        {
            f.set_attachment(new, Md::TBAA_STRUCT, Some(all));
        }
    }
}

/// The offsets, sizes and tags of a `!tbaa.struct`, without its first bytes.
fn fields_from(f: &Function, all: Node, skipped: u64) -> Vec<Metadata> {
    let (cx, operands) = (f.cx, f.cx.node(all).operands().collect::<Vec<_>>());
    let shifted = |field: &[Metadata]| {
        let [offset, size] = [0, 1].map(|index| cx.as_u64(field[index].as_constant()?));
        let end = (offset?.saturating_add(size?)).checked_sub(skipped).filter(|&end| end > 0)?;
        let begin = offset?.saturating_sub(skipped);
        let number = |value: u64| cx.int(Type::I64, value.cast_signed()).into();
        Some([number(begin), number(end - begin), field[2]])
    };
    operands.chunks_exact(3).filter_map(shifted).flatten().collect()
}

/// The piece may be less aligned than the old slot was.
fn limit_alignment(f: &mut Function, choice: Inst, align: Align) {
    let (mut pending, mut seen) = (vec![choice], FxHashSet::default());
    while let Some(inst) = pending.pop() {
        match f.op_mut(inst).access_mut() {
            Some(access) => access.align = access.align.min(align),
            None => pending.extend(f.users(inst).filter(|&user| seen.insert(user))),
        }
    }
}
