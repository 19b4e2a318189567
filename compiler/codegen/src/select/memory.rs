//! Loads, stores, copies and allocations.

use super::addresses::Address;
use super::{Parts, Selector, word};
use crate::machine::{Class, SlotKind};
use crate::shape::{Lanes, leaf_parts, leaves, width};
use crate::target::STACK_ALIGN;
use litkit_aarch64::immediate::{mask, repeated};
use litkit_aarch64::{Marks, Op, Reg, Shift, Size};
use litkit_ir::{self as ir, ConstantKind, EntityRef, Opcode, Type, Value};
use smallvec::{SmallVec, smallvec};

/// Up to so many loads and stores are quicker than a call.
const INLINE_MOVES: u64 = 16;

/// What one register has of a value in memory.
#[derive(Clone, Copy)]
pub(super) struct Piece {
    class: Class,
    offset: u64,
    bytes: u32,
    /// Those above them are zero in memory.
    bits: u32,
}

impl Piece {
    /// The accesses that it takes, the largest first, each with its offset.
    fn accesses(self) -> impl Iterator<Item = (Size, u32)> {
        (0..5)
            .rev()
            .filter(move |log2| self.bytes >> log2 & 1 != 0)
            .map(move |log2| (Size::of_bits(8 << log2), self.bytes & !((2 << log2) - 1)))
    }
}

pub(super) fn transfer(class: Class, stores: bool) -> Op {
    [[Op::Ldr, Op::Str], [Op::LdrFp, Op::StrFp]][usize::from(class != Class::General)]
        [usize::from(stores)]
}

fn marks(is_volatile: bool) -> Marks {
    if is_volatile { Marks::VOLATILE } else { Marks::empty() }
}

impl Selector<'_> {
    #[inline]
    pub(super) fn pieces(&self, ty: Type) -> SmallVec<[Piece; 2]> {
        let mut pieces = SmallVec::new();
        let mut add = |leaf, offset| {
            let (class, count) = leaf_parts(self.cx, leaf);
            let (total, each) = (
                Lanes::of(self.cx, leaf).map_or(width(leaf), |lanes| 8 * lanes.bytes()),
                if class == Class::General { 64 } else { 128 },
            );
            pieces.extend((0..count as u32).map(|part| {
                let bits = (total - part * each).min(each);
                Piece {
                    class,
                    offset: offset + u64::from(part * each / 8),
                    bytes: bits.div_ceil(8),
                    bits,
                }
            }));
        };
        if ty.is_aggregate() || ty.is_vector() {
            leaves(self.cx, &self.module.layout, ty, 0, &mut add)
        } else {
            add(ty, 0)
        }
        pieces
    }

    /// The room for a result that is returned in memory. Odd vectors lie there as in registers.
    pub(super) fn result_size(&mut self, ty: Type) -> u64 {
        let (pieces, end) =
            (self.pieces(ty), |piece: &Piece| piece.offset + u64::from(piece.bytes));
        if pieces.windows(2).any(|pair| end(&pair[0]) > pair[1].offset) {
            self.refuse("returning so large a struct with vectors of odd lanes");
        }
        pieces.last().map_or(0, end)
    }

    fn address_for(&mut self, pointer: Value, pieces: &[Piece]) -> Address {
        let only = pieces
            .first()
            .filter(|only| pieces.len() == 1 && only.offset == 0 && only.bytes.is_power_of_two());
        self.address(pointer, only.map(|only| Size::of_bits(8 * only.bytes)))
    }

    pub(super) fn can_load_signed(&self, load: ir::Inst) -> bool {
        let op = self.f.op(load);
        matches!(op.ty, Type::I8 | Type::I16 | Type::I32)
            && self.f.has_one_use(load)
            && op.access().is_some_and(|access| !access.is_atomic())
    }

    /// An integer gets zeros above its bits, unless its sign was asked for.
    pub(super) fn load(&mut self, inst: ir::Inst) -> Parts {
        let (op, pointer) = (self.f.op(inst), self.f.operand(inst, 0));
        let access = op.access().unwrap_or_default();
        if access.ordering > ir::AtomicOrdering::Monotonic {
            return self.atomic(inst);
        }
        let (pieces, marks) = (self.pieces(op.ty), marks(access.volatile || access.is_atomic()));
        let address = self.address_for(pointer, &pieces);
        self.load_pieces(&pieces, address, marks, self.facts[inst.index()].extends_sign)
    }

    pub(super) fn load_pieces(
        &mut self,
        pieces: &[Piece],
        address: Address,
        marks: Marks,
        extends_sign: bool,
    ) -> Parts {
        let load = |&piece: &Piece| {
            let each = piece.accesses().fold(None, |so_far, (size, at)| {
                let part =
                    self.new_reg(if at == 0 { piece.class } else { piece.class.min(Class::Float) });
                let op = if extends_sign { Op::LdrSignedX } else { transfer(piece.class, false) };
                self.access(op, size, part, address, piece.offset + u64::from(at), marks);
                Some(match so_far {
                    None => part,
                    Some(low) if piece.class == Class::General => {
                        self.make(Op::Orr, Size::X, (low, part, Shift::Lsl.by(8 * at)))
                    }
                    Some(low) => self.update(
                        piece.class,
                        low,
                        Op::InsLane,
                        size,
                        (part, at / size.bytes(), 0),
                    ),
                })
            });
            let loaded = each.expect("a piece has bytes");
            if piece.bits == 1 { loaded } else { self.without_padding(loaded, piece) }
        };
        pieces.iter().map(load).collect()
    }

    fn without_padding(&mut self, reg: Reg, piece: Piece) -> Reg {
        if piece.bits.is_multiple_of(8) {
            reg
        } else {
            self.extend(reg, piece.bits, false, word(piece.bits))
        }
    }

    /// A constant whose bits are best stored from a general register.
    fn stored_number(&self, value: Value) -> Option<u64> {
        let constant = value.as_constant()?;
        match self.cx.constant(constant) {
            ConstantKind::Int(bits) => Some(bits),
            ConstantKind::Float(bits) if self.bits(value) <= 64 => Some(bits as u64),
            ConstantKind::Zero if self.module.layout.store_size(self.f.ty(value)).min <= 16 => {
                Some(0)
            }
            _ => None,
        }
    }

    pub(super) fn store(&mut self, inst: ir::Inst) {
        let (value, pointer, access) = (
            self.f.operand(inst, 0),
            self.f.operand(inst, 1),
            self.f.op(inst).access().unwrap_or_default(),
        );
        if access.ordering > ir::AtomicOrdering::Monotonic {
            return drop(self.atomic(inst));
        }
        let (ty, marks) = (self.f.ty(value), marks(access.volatile || access.is_atomic()));
        let number = self.stored_number(value).filter(|_| !ty.is_aggregate());
        let pieces = self.pieces(if number.is_some() && (ty.is_vector() || ty.is_float()) {
            Type::int(self.module.layout.size_in_bits(ty).min as u32)
        } else {
            ty
        });
        let parts = match number {
            Some(0) => smallvec![Reg::ZR; pieces.len()],
            Some(number) => smallvec![self.int(number)],
            None if ty == Type::I1 => smallvec![self.extended(value, false)],
            None if let Some(lane) = self.stored_lane(value) => {
                let address = self.address(pointer, Some(lane.0));
                return self.access(Op::StrFp, lane.0, lane.1, address, 0, marks);
            }
            None => self.parts(value),
        };
        let address = self.address_for(pointer, &pieces);
        let is_clean = number.is_some() || ty == Type::I1;
        let parts: Parts = parts
            .into_iter()
            .zip(&pieces)
            .map(|(part, &piece)| if is_clean { part } else { self.without_padding(part, piece) })
            .collect();
        self.store_pieces(&pieces, &parts, address, marks);
    }

    pub(super) fn store_pieces(
        &mut self,
        pieces: &[Piece],
        parts: &[Reg],
        address: Address,
        marks: Marks,
    ) {
        for (piece, &part) in pieces.iter().zip(parts) {
            for (size, at) in piece.accesses() {
                let data = match piece.class {
                    _ if at == 0 || part == Reg::ZR => part,
                    Class::General => self.shift_by(Shift::Lsr, part, 8 * at, Size::X),
                    _ => self.make(Op::MovFromLane, size, (part, at / size.bytes())),
                };
                self.access(
                    transfer(piece.class, true),
                    size,
                    data,
                    address,
                    piece.offset + u64::from(at),
                    marks,
                );
            }
        }
    }

    /// The first lane of a vector is stored without leaving its register.
    fn stored_lane(&mut self, value: Value) -> Option<(Size, Reg)> {
        let [vector, _] = self
            .only_for_here(value, Opcode::ExtractElement)
            .filter(|&[_, index]| self.number(index) == Some(0))?;
        let lanes = Lanes::of(self.cx, self.f.ty(vector)).filter(|_| self.bits(value) > 1)?;
        Some((lanes.lane, self.vector(vector, lanes.lane)[0]))
    }

    /// Accesses that cover so many bytes. The last may overlap the one before.
    fn cover(
        &self,
        bytes: u64,
        widest: Size,
        may_overlap: bool,
    ) -> impl Iterator<Item = (Size, u64)> + use<> {
        let mut done = 0;
        std::iter::from_fn(move || {
            let left = bytes.checked_sub(done).filter(|&left| left > 0)?.min(widest.bytes().into());
            let step = if may_overlap && left.next_power_of_two() <= bytes {
                left.next_power_of_two()
            } else {
                1 << left.ilog2()
            };
            done = (done + step).min(bytes);
            Some((Size::of_bits(8 * step as u32), done - step))
        })
    }

    fn widest_move(&self) -> Size {
        if self.out.traits.may_copy_with_vectors { Size::Q } else { Size::X }
    }

    /// The number of bytes, if it is known and they are few.
    pub(super) fn inline_length(&self, length: Value, fraction: u64) -> Option<u64> {
        let moves = if self.out.traits.wants_small_code { 4 } else { INLINE_MOVES / fraction };
        self.cx
            .as_u64(length)
            .filter(|&bytes| bytes <= moves * u64::from(self.widest_move().bytes()))
    }

    pub(super) fn copy_memory(
        &mut self,
        to: Address,
        from: Address,
        bytes: u64,
        may_alias: bool,
        is_volatile: bool,
    ) {
        let moves: Vec<_> = self.cover(bytes, self.widest_move(), !is_volatile).collect();
        for group in moves.chunks(if may_alias { moves.len().max(1) } else { 2 }) {
            let class = |size| if size == Size::Q { Class::Vector } else { Class::General };
            let held: Parts = group.iter().map(|&(size, _)| self.new_reg(class(size))).collect();
            for (stores, address) in [(false, from), (true, to)] {
                for (&(size, at), &data) in group.iter().zip(&held) {
                    self.access(
                        transfer(class(size), stores),
                        size,
                        data,
                        address,
                        at,
                        marks(is_volatile),
                    );
                }
            }
        }
    }

    pub(super) fn fill_memory(&mut self, to: Address, byte: Value, bytes: u64, is_volatile: bool) {
        let known = self.number(byte).map(|byte| repeated(byte as u64, 8));
        let widest = if bytes < 32 || known == Some(0) && bytes <= 32 {
            Size::X
        } else {
            self.widest_move()
        };
        let (mut general, mut vector) = (None, None);
        for (size, at) in self.cover(bytes, widest, !is_volatile) {
            let data = match (size, known) {
                (Size::Q, Some(bits)) => *vector.get_or_insert_with(|| {
                    self.bytes(Size::Q, u128::from(bits) << 64 | u128::from(bits))
                }),
                (Size::Q, None) => *vector.get_or_insert_with(|| {
                    let byte = self.reg(byte);
                    self.make(Op::VDup, Size::B16, (byte,))
                }),
                (_, Some(0)) => Reg::ZR,
                (_, Some(bits)) => self.int(bits & mask(word(size.bits()).bits())),
                (_, None) => *general.get_or_insert_with(|| {
                    let (byte, ones) =
                        (self.extended_to(byte, false, 64), self.int(repeated(1, 8)));
                    self.make(Op::Madd, Size::X, (byte, ones, Reg::ZR))
                }),
            };
            self.access(
                if size == Size::Q { Op::StrFp } else { Op::Str },
                size,
                data,
                to,
                at,
                marks(is_volatile),
            );
        }
    }

    /// An `alloca` that needs more than an offset in the frame.
    pub(super) fn allocate(&mut self, inst: ir::Inst) -> Reg {
        let alloca = self.f.op(inst).alloca().expect("an alloca");
        let (each, align) = (self.module.layout.alloc_size(alloca.ty).min, alloca.align.bytes());
        let slack = align.saturating_sub(STACK_ALIGN);
        let start = if let Some(size) = self.fixed_size(inst) {
            let slot = self.out.new_slot(SlotKind::Buffer, size + slack, STACK_ALIGN);
            self.make(Op::AddImm, Size::X, (slot, 0))
        } else {
            if self.out.traits.probes_stack {
                self.refuse("probing the stack for an allocation of variable size");
            }
            let (count, each, extra) = (
                self.extended_limbs(self.f.operand(inst, 0), false, 1)[0],
                self.int(each),
                self.int(slack + STACK_ALIGN - 1),
            );
            let size = self.make(Op::Madd, Size::X, (count, each, extra));
            let size = self.and_number(size, STACK_ALIGN.wrapping_neg(), Size::X);
            self.put(
                Op::SubExt,
                Size::X,
                (Reg::SP, Reg::SP, size, litkit_aarch64::Extend::Uxtx.by(0)),
            );
            self.out.frame.is_dynamic = true;
            let slot = self.out.new_slot(SlotKind::AboveOutgoing, 0, 1);
            let start = self.make(Op::AddImm, Size::X, (slot, 0));
            self.mark_last(Marks::VOLATILE);
            start
        };
        if slack == 0 {
            return start;
        }
        let raised = self.add_number(start, slack as i64, Size::X);
        self.and_number(raised, align.wrapping_neg(), Size::X)
    }

    /// Of an `alloca` that runs once.
    pub(super) fn fixed_size(&self, inst: ir::Inst) -> Option<u64> {
        let count = self
            .cx
            .as_u64(self.f.operand(inst, 0))
            .filter(|_| self.f.block_of(inst) == self.f.entry())?;
        Some(
            self.module
                .layout
                .alloc_size(self.f.op(inst).alloca()?.ty)
                .min
                .saturating_mul(count)
                .clamp(1, 1 << 48),
        )
    }
}
