//! What targets say about their `target("…")` types.

use crate::{Context, Type, TypeKind};

bitflags::bitflags! {
    /// Where values of a target type may appear.
    #[derive(Clone, Copy, PartialEq, Eq, Debug)]
    pub struct TargetTypeUses: u8 {
        const ZERO = 1;
        const GLOBAL = 2;
        const LOCAL = 4;
        const VECTOR_ELEMENT = 8;
        /// As for `token`, a value's origin must stay visible.
        const TOKEN_LIKE = 16;
    }
}

impl Context {
    /// The type whose size and alignment a target type has; `void` if it has none.
    pub(crate) fn layout_type(&self, ty: Type) -> Type {
        self.describe_target_type(ty).0
    }

    pub fn target_type_uses(&self, ty: Type) -> TargetTypeUses {
        self.describe_target_type(ty).1
    }

    fn describe_target_type(&self, ty: Type) -> (Type, TargetTypeUses) {
        use TargetTypeUses as Uses;
        let TypeKind::Target { name, types, ints } = self.type_kind(ty) else {
            return (ty, Uses::empty());
        };
        let stored = Uses::GLOBAL | Uses::LOCAL;
        match (self.text(name), types, ints) {
            (b"spirv.Image" | b"spirv.SignedImage", ..) => (Type::PTR, stored),
            (b"spirv.IntegralConstant" | b"spirv.Literal", ..) => (Type::VOID, Uses::empty()),
            (b"spirv.Padding" | b"dx.Padding", _, &[size]) => {
                (self.array_type(Type::I8, size.into()), Uses::GLOBAL)
            }
            (name, ..) if name.starts_with(b"spirv.") => (Type::PTR, stored | Uses::ZERO),
            (name, ..) if name.starts_with(b"dx.") => (Type::PTR, stored | Uses::TOKEN_LIKE),
            (b"aarch64.svcount", ..) => {
                (self.vector_type(Type::I1, 16, true), Uses::ZERO | Uses::LOCAL)
            }
            (b"riscv.vector.tuple", &[part], &[count]) => {
                let len = self.vector_len(part).map_or(8, |(len, _)| len.max(8));
                let bytes = self.vector_type(Type::I8, len.saturating_mul(count), true);
                (bytes, Uses::ZERO | Uses::LOCAL)
            }
            (b"amdgcn.named.barrier", ..) => (self.vector_type(Type::I32, 4, false), Uses::GLOBAL),
            (b"llvm.test.vectorelement", ..) => (Type::I32, Uses::LOCAL | Uses::VECTOR_ELEMENT),
            _ => (Type::VOID, Uses::empty()),
        }
    }
}
