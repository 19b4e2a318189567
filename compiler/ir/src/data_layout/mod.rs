//! The sizes and alignments of types on a target.

mod parse;

use crate::{Align, Context, Type, TypeKind};
use rustc_hash::FxHashMap;
use std::sync::{PoisonError, RwLock};

pub struct DataLayout {
    cx: &'static Context,
    text: String,
    pub big_endian: bool,
    pub stack_align: Option<Align>,
    pub program_address_space: u32,
    pub globals_address_space: u32,
    pub alloca_address_space: u32,
    /// The letter after `m:`.
    pub mangling: Option<char>,
    /// The widths of the target's own integers.
    pub native_ints: Vec<u32>,
    /// The alignment of function pointers, and whether a function's own alignment adds to it.
    pub function_pointer_align: Option<(Align, bool)>,
    /// Each sorted by width.
    ints: Vec<(u32, Aligns)>,
    floats: Vec<(u32, Aligns)>,
    vectors: Vec<(u32, Aligns)>,
    aggregate: Aligns,
    /// The first is for address space 0.
    pointers: Vec<PointerSpec>,
    non_integral: Vec<u32>,
    address_space_names: Vec<(String, u32)>,
    structs: RwLock<FxHashMap<Type, &'static StructLayout>>,
}

#[derive(Clone, Copy)]
struct Aligns {
    abi: Align,
    preferred: Align,
}

#[derive(Clone, Copy)]
struct PointerSpec {
    address_space: u32,
    bits: u32,
    index_bits: u32,
    aligns: Aligns,
}

/// A size, which for a scalable type is multiplied by `vscale`.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct TypeSize {
    pub min: u64,
    pub scalable: bool,
}

impl TypeSize {
    pub fn fixed(self) -> Option<u64> {
        (!self.scalable).then_some(self.min)
    }

    fn map(self, change: impl FnOnce(u64) -> u64) -> TypeSize {
        TypeSize { min: change(self.min), ..self }
    }
}

/// In bytes.
pub struct StructLayout {
    pub size: TypeSize,
    pub align: Align,
    pub offsets: Vec<u64>,
}

fn aligns(abi: u64, preferred: u64) -> Aligns {
    Aligns { abi: Align::at_least(abi), preferred: Align::at_least(preferred) }
}

impl DataLayout {
    /// What an empty string means.
    pub fn new(cx: &'static Context) -> DataLayout {
        let natural = |bits: u32| (bits, aligns(bits.div_ceil(8).into(), bits.div_ceil(8).into()));
        let pointer =
            PointerSpec { address_space: 0, bits: 64, index_bits: 64, aligns: aligns(8, 8) };
        DataLayout {
            cx,
            text: String::new(),
            big_endian: false,
            stack_align: None,
            program_address_space: 0,
            globals_address_space: 0,
            alloca_address_space: 0,
            mangling: None,
            native_ints: Vec::new(),
            function_pointer_align: None,
            ints: vec![natural(8), natural(16), natural(32), (64, aligns(4, 8))],
            floats: [16, 32, 64, 128].map(natural).into(),
            vectors: [64, 128].map(natural).into(),
            aggregate: aligns(1, 8),
            pointers: vec![pointer],
            non_integral: Vec::new(),
            address_space_names: Vec::new(),
            structs: RwLock::default(),
        }
    }

    /// As it was written.
    pub fn text(&self) -> &str {
        &self.text
    }

    fn pointer(&self, address_space: u32) -> &PointerSpec {
        let own = self.pointers.iter().find(|spec| spec.address_space == address_space);
        own.unwrap_or(&self.pointers[0])
    }

    pub fn pointer_bits(&self, address_space: u32) -> u32 {
        self.pointer(address_space).bits
    }

    /// The width in which addresses are computed.
    pub fn index_bits(&self, address_space: u32) -> u32 {
        self.pointer(address_space).index_bits
    }

    pub fn is_non_integral(&self, address_space: u32) -> bool {
        self.non_integral.contains(&address_space)
    }

    /// The address space that `addrspace("name")` means.
    pub fn named_address_space(&self, name: &[u8]) -> Option<u32> {
        match name {
            b"A" => Some(self.alloca_address_space),
            b"G" => Some(self.globals_address_space),
            b"P" => Some(self.program_address_space),
            _ => self
                .address_space_names
                .iter()
                .find(|own| own.0.as_bytes() == name)
                .map(|own| own.1),
        }
    }

    /// Of a sized type, as are the sizes and alignments below.
    pub fn size_in_bits(&self, ty: Type) -> TypeSize {
        let fixed = |min| TypeSize { min, scalable: false };
        match self.cx.type_kind(ty) {
            TypeKind::Ptr(address_space) => fixed(self.pointer_bits(address_space).into()),
            TypeKind::Vector { element, len, scalable } => {
                TypeSize { min: self.size_in_bits(element).min * u64::from(len), scalable }
            }
            TypeKind::Array { element, len } => {
                self.alloc_size(element).map(|bytes| bytes.wrapping_mul(len).wrapping_mul(8))
            }
            TypeKind::Struct { .. } => {
                self.struct_layout(ty).size.map(|bytes| bytes.wrapping_mul(8))
            }
            TypeKind::Target { .. } => self.size_in_bits(self.cx.layout_type(ty)),
            _ => fixed(self.cx.primitive_bits(ty).unwrap_or(0)),
        }
    }

    /// The bytes that a store may overwrite.
    pub fn store_size(&self, ty: Type) -> TypeSize {
        self.size_in_bits(ty).map(|bits| bits.div_ceil(8))
    }

    /// The bytes from one element of an array to the next.
    pub fn alloc_size(&self, ty: Type) -> TypeSize {
        self.store_size(ty).map(|bytes| self.abi_align(ty).round(bytes))
    }

    #[inline]
    pub fn abi_align(&self, ty: Type) -> Align {
        self.aligns(ty).abi
    }

    pub fn preferred_align(&self, ty: Type) -> Align {
        self.aligns(ty).preferred
    }

    fn aligns(&self, ty: Type) -> Aligns {
        let listed_or_natural = |table: &[(u32, Aligns)]| {
            let bits = self.size_in_bits(ty).min;
            let listed = table.iter().find(|row| u64::from(row.0) == bits);
            listed.map_or(aligns(bits.div_ceil(8), bits.div_ceil(8)), |row| row.1)
        };
        match self.cx.type_kind(ty) {
            TypeKind::Int(bits) => {
                let wide_enough = self.ints.iter().find(|row| row.0 >= bits);
                wide_enough.or(self.ints.last()).map_or(aligns(1, 1), |row| row.1)
            }
            TypeKind::Ptr(address_space) => self.pointer(address_space).aligns,
            TypeKind::Float => listed_or_natural(&self.floats),
            TypeKind::Vector { .. } => listed_or_natural(&self.vectors),
            TypeKind::Array { element, .. } => self.aligns(element),
            TypeKind::Struct { packed, .. } => {
                let own = self.struct_layout(ty).align;
                let abi = if packed { Align::ONE } else { own.max(self.aggregate.abi) };
                Aligns { abi, preferred: own.max(self.aggregate.preferred) }
            }
            TypeKind::Target { .. } => self.aligns(self.cx.layout_type(ty)),
            _ if ty == Type::X86_AMX => aligns(64, 64),
            _ => aligns(1, 1),
        }
    }

    pub fn struct_layout(&self, ty: Type) -> &'static StructLayout {
        if let Some(known) = self.structs.read().unwrap_or_else(PoisonError::into_inner).get(&ty) {
            return known;
        }
        let packed = matches!(self.cx.type_kind(ty), TypeKind::Struct { packed: true, .. });
        let (mut end, mut align, mut offsets) = (0, Align::ONE, Vec::new());
        for field in self.cx.subtypes(ty) {
            let field_align = if packed { Align::ONE } else { self.abi_align(field) };
            align = align.max(field_align);
            offsets.push(field_align.round(end));
            end = field_align.round(end).wrapping_add(self.alloc_size(field).min);
        }
        let size = TypeSize { min: align.round(end), scalable: self.cx.is_scalable(ty) };
        let mut structs = self.structs.write().unwrap_or_else(PoisonError::into_inner);
        structs
            .entry(ty)
            .or_insert_with(|| Box::leak(Box::new(StructLayout { size, align, offsets })))
    }
}
