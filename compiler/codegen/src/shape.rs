//! How a value of each type is held in registers.
//!
//! An integer takes one general register for each 64 bits, and the bits above its width hold
//! anything. A vector is packed into as many vector registers as it needs, and the lanes past its
//! length hold anything. A lane of `i1` is all ones or all zeros, at any width. An aggregate, or a
//! vector whose lanes the machine lacks, is its members one after another.

use crate::machine::Class;
use litkit_aarch64::Size;
use litkit_ir::{Context, DataLayout, Type, TypeKind};

/// The most registers that one value may take.
const PART_LIMIT: u64 = 1 << 16;

#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Lanes {
    pub lane: Size,
    pub len: u32,
}

impl Lanes {
    /// `None` for what is no vector, or is held as scalars.
    #[inline]
    pub(crate) fn of(cx: &Context, ty: Type) -> Option<Lanes> {
        let (len, _) = cx.vector_len(ty)?;
        let element = cx.scalar(ty);
        let bits = if element == Type::I1 {
            (64 / len.next_power_of_two()).clamp(8, 32)
        } else {
            width(element)
        };
        matches!(bits, 8 | 16 | 32 | 64).then(|| Lanes { lane: Size::of_bits(bits), len })
    }

    /// As an argument or a result has them: a short vector is stretched to 8 bytes.
    pub(crate) fn passed(self) -> Lanes {
        if matches!(self.len, 2 | 4) && self.bytes() < 8 {
            self.with(Size::of_bits(64 / self.len))
        } else {
            self
        }
    }

    pub(crate) fn with(self, lane: Size) -> Lanes {
        Lanes { lane, ..self }
    }

    pub(crate) fn bytes(self) -> u32 {
        self.len * self.lane.bytes()
    }

    /// Of each register. Few instructions have a form for one lane of 64 bits.
    pub(crate) fn size(self) -> Size {
        self.lane.vector(self.bytes() > 8 || self.lane == Size::D)
    }

    pub(crate) fn class(self) -> Class {
        if self.size().is_full() { Class::Vector } else { Class::Float }
    }

    pub(crate) fn registers(self) -> usize {
        self.bytes().div_ceil(16) as usize
    }

    /// The register that a lane is in, and its place there.
    pub(crate) fn locate(self, lane: u32) -> (usize, u32) {
        ((lane / self.size().lanes()) as usize, lane % self.size().lanes())
    }
}

/// Of an integer, a pointer or a floating-point number.
#[inline]
pub(crate) fn width(scalar: Type) -> u32 {
    scalar.int_bits().or(scalar.float_bits()).unwrap_or(64)
}

/// Visits the scalars and the packed vectors of a type, each with its offset in memory.
pub(crate) fn leaves(
    cx: &Context,
    layout: &DataLayout,
    ty: Type,
    offset: u64,
    visit: &mut impl FnMut(Type, u64),
) {
    let (element, len) = match cx.type_kind(ty) {
        TypeKind::Simple => return,
        TypeKind::Struct { fields, .. } => {
            let offsets = &layout.struct_layout(ty).offsets;
            return fields
                .iter()
                .zip(offsets)
                .for_each(|(&field, at)| leaves(cx, layout, field, offset + at, visit));
        }
        TypeKind::Array { element, len } => (element, len),
        TypeKind::Vector { element, len, .. } if Lanes::of(cx, ty).is_none() => {
            (element, len.into())
        }
        _ => return visit(ty, offset),
    };
    let stride = layout.alloc_size(element).min;
    (0..len)
        .take_while(|_| stride > 0)
        .for_each(|index| leaves(cx, layout, element, offset + index * stride, visit));
}

/// The class of a leaf's registers, and how many it has.
#[inline]
pub(crate) fn leaf_parts(cx: &Context, leaf: Type) -> (Class, usize) {
    match leaf {
        Type::FP128 => (Class::Vector, 1),
        _ if leaf.is_float() => (Class::Float, 1),
        _ if let Some(lanes) = Lanes::of(cx, leaf) => (lanes.class(), lanes.registers()),
        _ => (Class::General, width(leaf).div_ceil(64) as usize),
    }
}

pub(crate) fn part_count(cx: &Context, ty: Type) -> u64 {
    match cx.type_kind(ty) {
        TypeKind::Simple => 0,
        TypeKind::Struct { fields, .. } => {
            fields.iter().fold(0, |count, &field| count.saturating_add(part_count(cx, field)))
        }
        TypeKind::Array { element, len } => len.saturating_mul(part_count(cx, element)),
        TypeKind::Vector { element, len, .. } if Lanes::of(cx, ty).is_none() => {
            u64::from(len) * part_count(cx, element)
        }
        _ => leaf_parts(cx, ty).1 as u64,
    }
}

/// Why a value of this type cannot be held, if it cannot.
#[inline]
pub(crate) fn refusal(cx: &Context, ty: Type) -> Option<&'static str> {
    const WIDEST: u32 = 1 << 14;
    match ty {
        Type::PTR | Type::VOID | Type::I1 | Type::I8 | Type::I32 | Type::I64 => None,
        Type::X86_FP80 => Some("x86_fp80"),
        Type::PPC_FP128 => Some("ppc_fp128"),
        Type::X86_AMX => Some("x86_amx"),
        _ if matches!(ty.address_space(), Some(270 | 271)) => Some("a 32-bit pointer"),
        _ if ty.is_target() => Some("a target type"),
        _ if ty.int_bits() > Some(WIDEST) => Some("an integer of more than 16384 bits"),
        _ if !ty.is_vector() && !ty.is_aggregate() => None,
        _ if cx.vector_len(ty).is_some_and(|(_, scalable)| scalable) => {
            Some("a scalable vector (SVE)")
        }
        _ if cx.vector_len(ty).is_some_and(|(len, _)| len > 4096) => {
            Some("a vector of more than 4096 lanes")
        }
        _ => cx.subtypes(ty).find_map(|inner| refusal(cx, inner)).or_else(|| {
            (part_count(cx, ty) > PART_LIMIT)
                .then_some("a value that takes more than 65536 registers")
        }),
    }
}
