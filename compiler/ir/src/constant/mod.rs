//! Constants. Each has one form, so equal constants have equal handles: an aggregate of zeros is
//! [`ConstantKind::Zero`], a vector of equal lanes a [`ConstantKind::Splat`], and so on.

mod fold;

use crate::apint::sign_extend;
use crate::intern::leak;
use crate::value::tag;
use crate::{ApInt, Block, Context, EntityRef, Flags, Global, Opcode, Symbol, Type, Value};
use smallvec::SmallVec;
use std::num::NonZeroU32;

/// Globals and small integers of the common widths live in the handle itself.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Constant(pub(crate) NonZeroU32);

const SMALL_WIDTHS: [u32; 5] = [1, 8, 16, 32, 64];

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum ConstantKind<'a> {
    Global(Global),
    /// Of 64 bits or fewer, zero-extended.
    Int(u64),
    /// Of more than 64 bits: see [`ApInt::words`].
    WideInt(&'a [u64]),
    /// The bits.
    Float(u128),
    /// `null`, `none` or `zeroinitializer`; never of an integer or floating-point type.
    Zero,
    Undef,
    Poison,
    /// An array of `i8`.
    Bytes(&'a [u8]),
    /// An array, a struct or a vector.
    Aggregate(&'a [Constant]),
    Splat(Constant),
    Expr(ConstantExpr<'a>),
    BlockAddress(Global, Block),
    DsoLocalEquivalent(Global),
    NoCfi(Global),
    /// The pointer, key, discriminator, address discriminator and deactivation symbol.
    PtrAuth([Constant; 5]),
    InlineAsm(InlineAsm),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct ConstantExpr<'a> {
    pub opcode: Opcode,
    pub flags: Flags,
    /// A `shufflevector` has its mask last.
    pub operands: &'a [Constant],
    /// Of a `getelementptr`.
    pub source_type: Option<Type>,
    /// Of a `getelementptr`: two integers.
    pub in_range: Option<[Constant; 2]>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct InlineAsm {
    /// The function type.
    pub ty: Type,
    pub text: Symbol,
    pub constraints: Symbol,
    pub flags: AsmFlags,
}

bitflags::bitflags! {
    #[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
    pub struct AsmFlags: u8 {
        const SIDE_EFFECT = 1;
        const ALIGN_STACK = 2;
        const INTEL_DIALECT = 4;
        const UNWIND = 8;
    }
}

impl AsmFlags {
    pub const WORDS: &[(&str, AsmFlags)] = &[
        ("sideeffect", AsmFlags::SIDE_EFFECT),
        ("alignstack", AsmFlags::ALIGN_STACK),
        ("inteldialect", AsmFlags::INTEL_DIALECT),
        ("unwind", AsmFlags::UNWIND),
    ];
}

pub(crate) struct ConstantData {
    ty: Type,
    kind: ConstantKind<'static>,
}

impl Constant {
    pub const FALSE: Constant = Constant(tag::pack(tag::SMALL_INT, 0));
    pub const TRUE: Constant = Constant(tag::pack(tag::SMALL_INT, tag::PAYLOAD));

    pub fn bool(value: bool) -> Constant {
        if value { Constant::TRUE } else { Constant::FALSE }
    }

    #[inline]
    pub fn as_global(self) -> Option<Global> {
        Value::from(self).as_global()
    }

    /// A small number that no other constant has. Globals and small integers have none.
    #[inline]
    pub fn interned_index(self) -> Option<usize> {
        (self.0.get() >> tag::SHIFT == tag::INTERNED).then(|| self.payload() as usize)
    }

    #[inline]
    fn payload(self) -> u32 {
        self.0.get() & tag::PAYLOAD
    }

    #[inline]
    fn small(bits: u32, value: i64) -> Option<Constant> {
        let width = SMALL_WIDTHS.iter().position(|&width| width == bits)? as u32;
        let fits = sign_extend(value as u64, tag::SHIFT) == value;
        fits.then(|| Constant(tag::pack(tag::SMALL_INT + width, value as u32 & tag::PAYLOAD)))
    }

    /// The width and signed value of an integer that lives in the handle.
    #[inline]
    fn as_small(self) -> Option<(u32, i64)> {
        let width = (self.0.get() >> tag::SHIFT).checked_sub(tag::SMALL_INT)?;
        Some((SMALL_WIDTHS[width as usize], sign_extend(self.payload().into(), tag::SHIFT)))
    }
}

impl From<Global> for Constant {
    #[inline]
    fn from(global: Global) -> Constant {
        Constant(Value::from(global).0)
    }
}

impl ConstantKind<'_> {
    fn kept(self) -> ConstantKind<'static> {
        use ConstantKind::*;
        match self {
            WideInt(words) => WideInt(leak(words)),
            Bytes(bytes) => Bytes(leak(bytes)),
            Aggregate(elements) => Aggregate(leak(elements)),
            Expr(ConstantExpr { opcode, flags, operands, source_type, in_range }) => {
                Expr(ConstantExpr {
                    opcode,
                    flags,
                    operands: leak(operands),
                    source_type,
                    in_range,
                })
            }
            Global(global) => Global(global),
            Int(value) => Int(value),
            Float(bits) => Float(bits),
            Zero => Zero,
            Undef => Undef,
            Poison => Poison,
            Splat(lane) => Splat(lane),
            BlockAddress(function, block) => BlockAddress(function, block),
            DsoLocalEquivalent(global) => DsoLocalEquivalent(global),
            NoCfi(global) => NoCfi(global),
            PtrAuth(parts) => PtrAuth(parts),
            InlineAsm(asm) => InlineAsm(asm),
        }
    }
}

/// Making constants. Given a vector type, the scalar makers give a splat.
impl Context {
    fn intern_constant(&self, ty: Type, kind: ConstantKind) -> Constant {
        let add = || self.constants.push(ConstantData { ty, kind: kind.kept() });
        let is_equal = |data: &ConstantData| data.ty == ty && data.kind == kind;
        Constant(tag::pack(tag::INTERNED, self.constants.find_or((ty, kind), is_equal, add)))
    }

    /// Truncates or sign-extends `value`.
    #[inline]
    pub fn int(&self, ty: Type, value: i64) -> Constant {
        match ty.int_bits() {
            Some(bits @ ..=64) => Constant::small(bits, sign_extend(value as u64, bits))
                .unwrap_or_else(|| {
                    let value = value as u64 & u64::MAX >> (64 - bits);
                    self.intern_constant(ty, ConstantKind::Int(value))
                }),
            _ => self.ap_int(ty, &ApInt::from_signed(self.scalar_bits(ty).unwrap_or(64), value)),
        }
    }

    /// `value` must be as wide as the type's integers.
    pub fn ap_int(&self, ty: Type, value: &ApInt) -> Constant {
        let scalar = Type::int(value.bits());
        let lane = match value.to_u64() {
            Some(word) if value.bits() <= 64 => self.int(scalar, word as i64),
            _ => self.intern_constant(scalar, ConstantKind::WideInt(&value.words())),
        };
        self.splat(ty, lane)
    }

    pub fn float(&self, ty: Type, bits: u128) -> Constant {
        self.splat(ty, self.intern_constant(self.scalar(ty), ConstantKind::Float(bits)))
    }

    /// The value of any type whose bits are all zero.
    pub fn zero(&self, ty: Type) -> Constant {
        match () {
            _ if ty.is_int() => self.int(ty, 0),
            _ if ty.is_float() => self.float(ty, 0),
            _ => self.intern_constant(ty, ConstantKind::Zero),
        }
    }

    pub fn undef(&self, ty: Type) -> Constant {
        self.intern_constant(ty, ConstantKind::Undef)
    }

    pub fn poison(&self, ty: Type) -> Constant {
        self.intern_constant(ty, ConstantKind::Poison)
    }

    /// An array of `i8`.
    pub fn bytes(&self, bytes: &[u8]) -> Constant {
        let ty = self.array_type(Type::I8, bytes.len() as u64);
        let all_zero = bytes.iter().all(|&byte| byte == 0);
        if all_zero { self.zero(ty) } else { self.intern_constant(ty, ConstantKind::Bytes(bytes)) }
    }

    /// A vector of type `ty` with `lane` in every lane; `lane` itself if `ty` is no vector.
    #[inline]
    pub fn splat(&self, ty: Type, lane: Constant) -> Constant {
        if !ty.is_vector() {
            return lane;
        }
        let uniform = self.uniform_kind(lane);
        self.intern_constant(ty, uniform.unwrap_or(ConstantKind::Splat(lane)))
    }

    /// The kind of an aggregate that is filled with `element`, if it has a short form.
    fn uniform_kind(&self, element: Constant) -> Option<ConstantKind<'static>> {
        match self.constant(element) {
            kind @ (ConstantKind::Undef | ConstantKind::Poison) => Some(kind),
            _ => self.is_zero(element).then_some(ConstantKind::Zero),
        }
    }

    /// An array, a struct or a fixed vector, whose elements must fit the type.
    pub fn aggregate(&self, ty: Type, elements: &[Constant]) -> Constant {
        let Some((&first, rest)) = elements.split_first() else { return self.zero(ty) };
        if ty.is_vector() && rest.iter().all(|&lane| lane == first) {
            return self.splat(ty, first);
        }
        if let Some(kind) = self.uniform_kind(first)
            && rest.iter().all(|&element| self.uniform_kind(element) == Some(kind))
        {
            return self.intern_constant(ty, kind);
        }
        if ty.is_array() && self.constant_type(first) == Type::I8 {
            let bytes = elements.iter().map(|&element| Some(self.as_u64(element)? as u8));
            if let Some(bytes) = bytes.collect::<Option<Vec<u8>>>() {
                return self.bytes(&bytes);
            }
        }
        self.intern_constant(ty, ConstantKind::Aggregate(elements))
    }

    pub fn block_address(&self, function: Global, block: Block) -> Constant {
        self.intern_constant(
            self.global_type(function),
            ConstantKind::BlockAddress(function, block),
        )
    }

    pub fn dso_local_equivalent(&self, global: Global) -> Constant {
        self.intern_constant(self.global_type(global), ConstantKind::DsoLocalEquivalent(global))
    }

    pub fn no_cfi(&self, global: Global) -> Constant {
        self.intern_constant(self.global_type(global), ConstantKind::NoCfi(global))
    }

    pub fn ptr_auth(&self, parts: [Constant; 5]) -> Constant {
        self.intern_constant(self.constant_type(parts[0]), ConstantKind::PtrAuth(parts))
    }

    pub fn inline_asm(&self, asm: InlineAsm) -> Constant {
        self.intern_constant(Type::PTR, ConstantKind::InlineAsm(asm))
    }

    /// The constant with each global in it replaced as `map` says, and folded again.
    pub(crate) fn map_globals(
        &self,
        constant: Constant,
        map: &impl Fn(Global) -> Constant,
    ) -> Constant {
        let ty = self.constant_type(constant);
        let each = |part: Constant| self.map_globals(part, map);
        let all = |parts: &[Constant]| parts.iter().copied().map(each).collect::<Vec<_>>();
        let global = |global: Global| map(global).as_global().unwrap_or(global);
        match self.constant(constant) {
            ConstantKind::Global(global) => map(global),
            ConstantKind::Aggregate(elements) => self.aggregate(ty, &all(elements)),
            ConstantKind::Splat(lane) => self.splat(ty, each(lane)),
            ConstantKind::Expr(expr) => {
                self.expr(ty, ConstantExpr { operands: &all(expr.operands), ..expr })
            }
            ConstantKind::BlockAddress(owner, block) => self.block_address(global(owner), block),
            ConstantKind::DsoLocalEquivalent(target) => self.dso_local_equivalent(global(target)),
            ConstantKind::NoCfi(target) => self.no_cfi(global(target)),
            ConstantKind::PtrAuth(parts) => self.ptr_auth(parts.map(each)),
            _ => constant,
        }
    }
}

/// Asking about constants.
impl Context {
    #[inline]
    pub fn constant(&self, constant: Constant) -> ConstantKind<'static> {
        if let Some((bits, value)) = constant.as_small() {
            return ConstantKind::Int(value as u64 & u64::MAX >> (64 - bits));
        }
        match constant.as_global() {
            Some(global) => ConstantKind::Global(global),
            None => self.constants.get(constant.payload()).kind,
        }
    }

    #[inline]
    pub fn constant_type(&self, constant: Constant) -> Type {
        if let Some((bits, _)) = constant.as_small() {
            return Type::int(bits);
        }
        match constant.as_global() {
            Some(global) => self.global_type(global),
            None => self.constants.get(constant.payload()).ty,
        }
    }

    /// The type of a global's address.
    #[inline]
    pub fn global_type(&self, global: Global) -> Type {
        self.global_types[global.index()]
    }

    /// The value of a scalar integer constant.
    #[inline]
    pub fn as_int(&self, value: impl Into<Value>) -> Option<ApInt> {
        let constant = value.into().as_constant()?;
        let bits = self.constant_type(constant).int_bits()?;
        match self.constant(constant) {
            ConstantKind::Int(word) => Some(ApInt::new(bits, word)),
            ConstantKind::WideInt(words) => Some(ApInt::from_words(bits, words)),
            _ => None,
        }
    }

    /// The unsigned value of a scalar integer constant, if it fits.
    #[inline]
    pub fn as_u64(&self, value: impl Into<Value>) -> Option<u64> {
        self.as_int(value)?.to_u64()
    }

    /// The signed value of a scalar integer constant, if it fits.
    #[inline]
    pub fn as_i64(&self, value: impl Into<Value>) -> Option<i64> {
        let constant = value.into().as_constant()?;
        constant.as_small().map(|(_, value)| value).or_else(|| self.as_int(constant)?.to_i64())
    }

    /// Whether all its bits are zero.
    #[inline]
    pub fn is_zero(&self, constant: Constant) -> bool {
        use ConstantKind::*;
        matches!(self.constant(constant), Zero | Int(0) | WideInt([]) | Float(0))
    }

    #[inline]
    pub fn is_poison(&self, constant: Constant) -> bool {
        matches!(self.constant(constant), ConstantKind::Poison)
    }

    #[inline]
    pub fn is_undef_or_poison(&self, constant: Constant) -> bool {
        matches!(self.constant(constant), ConstantKind::Undef | ConstantKind::Poison)
    }

    /// What every lane of a vector holds, if they are equal; a scalar is its own lane.
    pub fn splat_lane(&self, constant: Constant) -> Option<Constant> {
        if !self.constant_type(constant).is_vector() {
            return Some(constant);
        }
        match self.constant(constant) {
            ConstantKind::Aggregate(_) => None,
            _ => self.element(constant, 0),
        }
    }

    /// An element of an array, a struct or a vector that is not an expression.
    pub fn element(&self, constant: Constant, index: u64) -> Option<Constant> {
        let ty = self.constant_type(constant);
        let count = self.element_count(ty).or_else(|| Some(self.vector_len(ty)?.0.into()))?;
        let element = self.element_type(ty, index).filter(|_| index < count)?;
        match self.constant(constant) {
            ConstantKind::Zero => Some(self.zero(element)),
            ConstantKind::Undef => Some(self.undef(element)),
            ConstantKind::Poison => Some(self.poison(element)),
            ConstantKind::Splat(lane) => Some(lane),
            ConstantKind::Bytes(bytes) => Some(self.int(element, bytes[index as usize].into())),
            ConstantKind::Aggregate(elements) => Some(elements[index as usize]),
            _ => None,
        }
    }

    /// The constants that this one is directly made of.
    pub fn constant_operands(&self, constant: Constant) -> impl Iterator<Item = Constant> + use<> {
        use ConstantKind::*;
        let mut inline = SmallVec::<[Constant; 5]>::new();
        let mut stored: &[Constant] = &[];
        match self.constant(constant) {
            Aggregate(parts) | Expr(ConstantExpr { operands: parts, .. }) => stored = parts,
            Splat(lane) => inline.push(lane),
            BlockAddress(global, _) | DsoLocalEquivalent(global) | NoCfi(global) => {
                inline.push(global.into());
            }
            PtrAuth(parts) => inline.extend(parts),
            _ => {}
        }
        inline.into_iter().chain(stored.iter().copied())
    }
}
