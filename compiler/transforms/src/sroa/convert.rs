//! Seeing a value as another type of its size, and taking out and putting in its bytes or lanes.

use crate::utils::emit::Emitter;
use litkit_ir::{ApInt, Constant, Module, Op, Opcode, Type, Value};
use std::ops::Range;

/// Whether what is stored as the one type can be loaded as the other without going through memory.
pub(super) fn can_convert(module: &Module, from: Type, to: Type) -> bool {
    let (layout, [a, b]) = (&module.layout, [from, to].map(|ty| module.cx.scalar(ty)));
    let is_bits =
        |ty: Type| ty.address_space().map_or(ty.is_int(), |space| !layout.is_non_integral(space));
    let converts = match a.is_ptr() || b.is_ptr() {
        true => a == b || is_bits(a) && is_bits(b),
        false => [a, b].iter().all(|ty| ty.is_int() || ty.is_float()),
    };
    let same_size = || {
        let (from, to) = (layout.size_in_bits(from), layout.size_in_bits(to));
        from.fixed().is_some() && from.fixed() == to.fixed()
    };
    from == to || converts && same_size()
}

impl Emitter<'_> {
    pub(super) fn convert(&mut self, mut value: Value, to: Type) -> Value {
        let (cx, layout, from) = (self.f.cx, &self.module.layout, self.f.ty(value));
        let as_bits = |ty| {
            let space = cx.scalar(ty).address_space();
            space.map_or(ty, |space| cx.with_scalar(ty, Type::int(layout.pointer_bits(space))))
        };
        if cx.scalar(from) == cx.scalar(to) {
            return self.cast(Opcode::BitCast, value, to, "");
        }
        value = self.cast(Opcode::PtrToInt, value, as_bits(from), "");
        value = self.cast(Opcode::BitCast, value, as_bits(to), "");
        self.cast(Opcode::IntToPtr, value, to, "")
    }

    /// How far the bytes of `part` at `offset` are from the low end of `whole`, in bits.
    fn shift_of(&self, whole: Type, part: Type, offset: u64) -> u64 {
        let size = |ty| self.module.layout.store_size(ty).min;
        8 * if self.module.layout.big_endian { size(whole) - size(part) - offset } else { offset }
    }

    fn shifted(&mut self, opcode: Opcode, value: Value, by: u64, name: &str) -> Value {
        let amount = self.int(self.f.ty(value), by.cast_signed());
        if by == 0 { value } else { self.binary(opcode, value, amount, name) }
    }

    pub(super) fn extract_bytes(&mut self, whole: Value, ty: Type, offset: u64) -> Value {
        let low = self.shifted(
            Opcode::LShr,
            whole,
            self.shift_of(self.f.ty(whole), ty, offset),
            "extract.shift",
        );
        self.cast(Opcode::Trunc, low, ty, "extract.trunc")
    }

    pub(super) fn insert_bytes(&mut self, whole: Value, part: Value, offset: u64) -> Value {
        let (ty, part_ty) = (self.f.ty(whole), self.f.ty(part));
        if ty == part_ty {
            return part;
        }
        let shift = self.shift_of(ty, part_ty, offset);
        let wide = self.cast(Opcode::ZExt, part, ty, "insert.ext");
        let placed = self.shifted(Opcode::Shl, wide, shift, "insert.shift");
        let [bits, part_bits] = [ty, part_ty].map(|ty| ty.int_bits().unwrap_or(1));
        let mask =
            self.f.cx.ap_int(ty, &ApInt::all_ones(part_bits).zext(bits).shl(shift as u32).not());
        let others = self.binary(Opcode::And, whole, mask.into(), "insert.mask");
        self.binary(Opcode::Or, others, placed, "insert.insert")
    }

    /// An integer of `size` bytes that are all `byte`.
    pub(super) fn repeat_byte(&mut self, byte: Value, size: u64) -> Value {
        let (bits, ty) = (size as u32 * 8, Type::int(size as u32 * 8));
        let ones = ApInt::all_ones(bits).udiv(&ApInt::new(bits, 0xff)).filter(|_| size > 1);
        let wide = self.cast(Opcode::ZExt, byte, ty, "zext");
        ones.map_or(byte, |ones| {
            self.binary(Opcode::Mul, wide, self.f.cx.ap_int(ty, &ones).into(), "isplat")
        })
    }

    fn lane_count(&self, vector: Value) -> i64 {
        self.f.cx.vector_len(self.f.ty(vector)).map_or(1, |(len, _)| len.into())
    }

    pub(super) fn extract_lanes(&mut self, vector: Value, lanes: Range<i64>) -> Value {
        let lane = Op::new(Opcode::ExtractElement, self.f.cx.scalar(self.f.ty(vector)));
        match lanes.end - lanes.start {
            all if all == self.lane_count(vector) => vector,
            1 => self.value(lane, &[vector, self.int(Type::I32, lanes.start)], "vec.extract"),
            _ => self.shuffle(vector, None, &Vec::from_iter(lanes), "vec.extract"),
        }
    }

    pub(super) fn insert_lanes(&mut self, vector: Value, part: Value, first: i64) -> Value {
        let (cx, ty) = (self.f.cx, self.f.ty(vector));
        if self.f.ty(part) == ty {
            return part;
        }
        if !self.f.ty(part).is_vector() {
            let operands = [vector, part, self.int(Type::I32, first)];
            return self.value(Op::new(Opcode::InsertElement, ty), &operands, "vec.insert");
        }
        let (all, taken) = (0..self.lane_count(vector), first..first + self.lane_count(part));
        let spread = all.clone().map(|lane| if taken.contains(&lane) { lane - first } else { -1 });
        let spread = self.shuffle(part, None, &Vec::from_iter(spread), "vec.expand");
        let picks = Vec::from_iter(all.map(|lane| Constant::bool(taken.contains(&lane))));
        self.select(
            cx.aggregate(cx.with_scalar(ty, Type::I1), &picks).into(),
            spread,
            vector,
            "vecblend",
        )
    }
}
