//! Types. A handle carries its kind, and the whole of a scalar type, so the common questions need
//! no look-up.

mod summary;
mod target;

pub use target::TargetTypeUses;

use crate::intern::leak;
use crate::{Context, Symbol};
use std::num::NonZeroU32;
use std::sync::OnceLock;
use std::sync::atomic::AtomicU32;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Type(NonZeroU32);

const SHIFT: u32 = 27;
const SIMPLE: u32 = 1;
const FLOAT: u32 = 2;
const INT: u32 = 3;
const PTR: u32 = 4;
const VECTOR: u32 = 5;
const ARRAY: u32 = 6;
const LITERAL_STRUCT: u32 = 7;
const NAMED_STRUCT: u32 = 8;
const FUNCTION: u32 = 9;
const TARGET: u32 = 10;

const SIMPLE_NAMES: [&str; 5] = ["void", "label", "metadata", "token", "x86_amx"];
const FLOATS: [(&str, u32); 7] = [
    ("half", 16),
    ("bfloat", 16),
    ("float", 32),
    ("double", 64),
    ("x86_fp80", 80),
    ("fp128", 128),
    ("ppc_fp128", 128),
];

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum TypeKind<'a> {
    /// `void`, `label`, `metadata`, `token` or `x86_amx`: compare the handle.
    Simple,
    /// Compare the handle for which one.
    Float,
    Int(u32),
    /// With its address space.
    Ptr(u32),
    Vector {
        element: Type,
        len: u32,
        scalable: bool,
    },
    Array {
        element: Type,
        len: u64,
    },
    /// Literal or named.
    Struct {
        fields: &'a [Type],
        packed: bool,
    },
    /// A named struct without a body.
    Opaque,
    Function(FunctionType<'a>),
    Target {
        name: Symbol,
        types: &'a [Type],
        ints: &'a [u32],
    },
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct FunctionType<'a> {
    pub result: Type,
    pub params: &'a [Type],
    pub variadic: bool,
}

pub(crate) struct TypeData {
    /// Unset while a named struct is opaque.
    kind: OnceLock<TypeKind<'static>>,
    name: Symbol,
    /// What [`summary`] has found, or 0.
    summary: AtomicU32,
}

impl Type {
    pub const VOID: Type = Type::pack(SIMPLE, 0);
    pub const LABEL: Type = Type::pack(SIMPLE, 1);
    pub const METADATA: Type = Type::pack(SIMPLE, 2);
    pub const TOKEN: Type = Type::pack(SIMPLE, 3);
    pub const X86_AMX: Type = Type::pack(SIMPLE, 4);
    pub const HALF: Type = Type::pack(FLOAT, 0);
    pub const BFLOAT: Type = Type::pack(FLOAT, 1);
    pub const FLOAT: Type = Type::pack(FLOAT, 2);
    pub const DOUBLE: Type = Type::pack(FLOAT, 3);
    pub const X86_FP80: Type = Type::pack(FLOAT, 4);
    pub const FP128: Type = Type::pack(FLOAT, 5);
    pub const PPC_FP128: Type = Type::pack(FLOAT, 6);
    pub const I1: Type = Type::int(1);
    pub const I8: Type = Type::int(8);
    pub const I16: Type = Type::int(16);
    pub const I32: Type = Type::int(32);
    pub const I64: Type = Type::int(64);
    pub const I128: Type = Type::int(128);
    pub const PTR: Type = Type::ptr(0);

    pub const MAX_INT_BITS: u32 = 1 << 23;
    pub const MAX_ADDRESS_SPACE: u32 = (1 << 24) - 1;

    #[inline]
    const fn pack(tag: u32, payload: u32) -> Type {
        assert!(payload < 1 << SHIFT);
        Type(NonZeroU32::new(tag << SHIFT | payload).unwrap())
    }

    #[inline]
    const fn tag(self) -> u32 {
        self.0.get() >> SHIFT
    }

    #[inline]
    const fn payload(self) -> u32 {
        self.0.get() & ((1 << SHIFT) - 1)
    }

    #[inline]
    pub const fn int(bits: u32) -> Type {
        Type::pack(INT, bits)
    }

    #[inline]
    pub const fn ptr(address_space: u32) -> Type {
        Type::pack(PTR, address_space)
    }

    /// The type that is written as this one word, other than integers and `ptr`.
    pub fn from_keyword(word: &[u8]) -> Option<Type> {
        let simple = || SIMPLE_NAMES.iter().position(|name| name.as_bytes() == word);
        let float = || FLOATS.iter().position(|(name, _)| name.as_bytes() == word);
        let simple = simple().map(|index| Type::pack(SIMPLE, index as u32));
        simple.or_else(|| float().map(|index| Type::pack(FLOAT, index as u32)))
    }

    pub fn keyword(self) -> Option<&'static str> {
        match self.tag() {
            SIMPLE => Some(SIMPLE_NAMES[self.payload() as usize]),
            FLOAT => Some(FLOATS[self.payload() as usize].0),
            _ => None,
        }
    }

    #[inline]
    pub fn int_bits(self) -> Option<u32> {
        self.is_int().then(|| self.payload())
    }

    #[inline]
    pub fn float_bits(self) -> Option<u32> {
        self.is_float().then(|| FLOATS[self.payload() as usize].1)
    }

    #[inline]
    pub fn address_space(self) -> Option<u32> {
        self.is_ptr().then(|| self.payload())
    }

    /// A small number that no other vector, array, struct, function or target type has.
    #[inline]
    pub fn composite_index(self) -> Option<usize> {
        (self.tag() >= VECTOR).then(|| self.payload() as usize)
    }
}

macro_rules! predicates {
    ($($method:ident $tags:pat,)*) => {
        impl Type {$(
            #[inline]
            pub const fn $method(self) -> bool {
                matches!(self.tag(), $tags)
            }
        )*}
    };
}

predicates! {
    is_int INT,
    is_float FLOAT,
    is_ptr PTR,
    is_vector VECTOR,
    is_array ARRAY,
    is_struct LITERAL_STRUCT | NAMED_STRUCT,
    is_named_struct NAMED_STRUCT,
    is_aggregate ARRAY | LITERAL_STRUCT | NAMED_STRUCT,
    is_function FUNCTION,
    is_target TARGET,
}

impl std::fmt::Debug for Type {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        match (self.keyword(), self.tag()) {
            (Some(word), _) => out.write_str(word),
            (_, INT) => write!(out, "i{}", self.payload()),
            (_, PTR) => write!(out, "p{}", self.payload()),
            _ => write!(out, "Type({})", self.payload()),
        }
    }
}

/// Making types.
impl Context {
    fn intern_type(
        &self,
        tag: u32,
        kind: TypeKind,
        keep: impl FnOnce() -> TypeKind<'static>,
    ) -> Type {
        let add = || {
            let kind = OnceLock::from(keep());
            self.types.push(TypeData { kind, name: Symbol::EMPTY, summary: AtomicU32::new(0) })
        };
        Type::pack(tag, self.types.find_or(kind, |data| data.kind.get() == Some(&kind), add))
    }

    pub fn vector_type(&self, element: Type, len: u32, scalable: bool) -> Type {
        let kind = TypeKind::Vector { element, len, scalable };
        self.intern_type(VECTOR, kind, || kind)
    }

    pub fn array_type(&self, element: Type, len: u64) -> Type {
        let kind = TypeKind::Array { element, len };
        self.intern_type(ARRAY, kind, || kind)
    }

    pub fn struct_type(&self, fields: &[Type], packed: bool) -> Type {
        let keep = || TypeKind::Struct { fields: leak(fields), packed };
        self.intern_type(LITERAL_STRUCT, TypeKind::Struct { fields, packed }, keep)
    }

    pub fn function_type(&self, result: Type, params: &[Type], variadic: bool) -> Type {
        let keep = || TypeKind::Function(FunctionType { result, params: leak(params), variadic });
        let kind = TypeKind::Function(FunctionType { result, params, variadic });
        self.intern_type(FUNCTION, kind, keep)
    }

    pub fn target_type(&self, name: Symbol, types: &[Type], ints: &[u32]) -> Type {
        let keep = || TypeKind::Target { name, types: leak(types), ints: leak(ints) };
        self.intern_type(TARGET, TypeKind::Target { name, types, ints }, keep)
    }

    /// A new struct that is equal to no other, and opaque until it gets a body. With an empty
    /// name it is printed by number.
    pub fn named_struct(&self, name: Symbol) -> Type {
        let data = TypeData { kind: OnceLock::new(), name, summary: AtomicU32::new(0) };
        Type::pack(NAMED_STRUCT, self.types.push(data))
    }

    /// A struct keeps the first body that it is given.
    pub fn set_struct_body(&self, ty: Type, fields: &[Type], packed: bool) {
        let data = self.types.get(ty.payload());
        data.kind.get_or_init(|| TypeKind::Struct { fields: leak(fields), packed });
    }

    /// `scalar`, or a vector of it if `shape` is a vector.
    #[inline]
    pub fn with_scalar(&self, shape: Type, scalar: Type) -> Type {
        self.vector_len(shape)
            .map_or(scalar, |(len, scalable)| self.vector_type(scalar, len, scalable))
    }
}

/// Asking about types.
impl Context {
    #[inline]
    pub fn type_kind(&self, ty: Type) -> TypeKind<'static> {
        match ty.tag() {
            SIMPLE => TypeKind::Simple,
            FLOAT => TypeKind::Float,
            INT => TypeKind::Int(ty.payload()),
            PTR => TypeKind::Ptr(ty.payload()),
            _ => self.types.get(ty.payload()).kind.get().copied().unwrap_or(TypeKind::Opaque),
        }
    }

    /// Empty for any type but a struct that has a name.
    pub fn struct_name(&self, ty: Type) -> &'static [u8] {
        if ty.is_named_struct() { self.text(self.types.get(ty.payload()).name) } else { b"" }
    }

    /// The parts of a function type. Any other type is taken as a result without parameters.
    #[inline]
    pub fn signature(&self, ty: Type) -> FunctionType<'static> {
        match self.type_kind(ty) {
            TypeKind::Function(signature) => signature,
            _ => FunctionType { result: ty, params: &[], variadic: false },
        }
    }

    /// A vector's element type, or the type itself.
    #[inline]
    pub fn scalar(&self, ty: Type) -> Type {
        if ty.is_vector() { self.element_type(ty, 0).unwrap_or(ty) } else { ty }
    }

    /// A vector's (least) length, and whether it is scalable.
    #[inline]
    pub fn vector_len(&self, ty: Type) -> Option<(u32, bool)> {
        match ty.is_vector().then(|| self.type_kind(ty))? {
            TypeKind::Vector { len, scalable, .. } => Some((len, scalable)),
            _ => None,
        }
    }

    /// How many elements an array, a struct or a fixed vector has.
    pub fn element_count(&self, ty: Type) -> Option<u64> {
        match self.type_kind(ty) {
            TypeKind::Vector { len, scalable: false, .. } => Some(len.into()),
            TypeKind::Array { len, .. } => Some(len),
            TypeKind::Struct { fields, .. } => Some(fields.len() as u64),
            _ => None,
        }
    }

    /// The type of a struct's field, or of any element of an array or vector.
    #[inline]
    pub fn element_type(&self, ty: Type, index: u64) -> Option<Type> {
        match self.type_kind(ty) {
            TypeKind::Vector { element, .. } | TypeKind::Array { element, .. } => Some(element),
            TypeKind::Struct { fields, .. } => fields.get(usize::try_from(index).ok()?).copied(),
            _ => None,
        }
    }

    /// The type that `extractvalue` finds at `path`, if the path is in bounds.
    pub fn type_at(&self, aggregate: Type, path: &[u32]) -> Option<Type> {
        path.iter().try_fold(aggregate, |ty, &index| {
            let in_bounds = ty.is_aggregate() && u64::from(index) < self.element_count(ty)?;
            self.element_type(ty, index.into()).filter(|_| in_bounds)
        })
    }

    /// The types that this one is directly made of.
    pub fn subtypes(&self, ty: Type) -> impl DoubleEndedIterator<Item = Type> + use<> {
        let (first, rest): (_, &[Type]) = match self.type_kind(ty) {
            TypeKind::Vector { element, .. } | TypeKind::Array { element, .. } => {
                (Some(element), &[])
            }
            TypeKind::Struct { fields: types, .. } | TypeKind::Target { types, .. } => {
                (None, types)
            }
            TypeKind::Function(signature) => (Some(signature.result), signature.params),
            _ => (None, &[]),
        };
        first.into_iter().chain(rest.iter().copied())
    }

    /// The width of an integer or floating-point type, or of such a vector's elements.
    #[inline]
    pub fn scalar_bits(&self, ty: Type) -> Option<u32> {
        let scalar = self.scalar(ty);
        scalar.int_bits().or(scalar.float_bits())
    }

    /// The (least) width of a type whose size does not depend on the data layout.
    pub fn primitive_bits(&self, ty: Type) -> Option<u64> {
        if ty == Type::X86_AMX {
            return Some(8192);
        }
        let len = self.vector_len(ty).map_or(1, |(len, _)| len);
        Some(u64::from(self.scalar_bits(ty)?) * u64::from(len))
    }

    /// Whether calls, phis and selects of this type take fast-math flags.
    pub fn takes_fast_math(&self, mut ty: Type) -> bool {
        if let TypeKind::Struct { fields: [first, rest @ ..], .. } = self.type_kind(ty) {
            let uniform = !ty.is_named_struct() && rest.iter().all(|field| field == first);
            return uniform && self.scalar(*first).is_float();
        }
        while let TypeKind::Array { element, .. } = self.type_kind(ty) {
            ty = element;
        }
        self.scalar(ty).is_float()
    }

    /// Whether a value can have this type.
    #[inline]
    pub fn is_first_class(&self, ty: Type) -> bool {
        let is_opaque = ty.is_named_struct() && matches!(self.type_kind(ty), TypeKind::Opaque);
        ty != Type::VOID && !ty.is_function() && !is_opaque
    }
}
