//! The properties that depend on all of a type's parts, worked out once.

use super::{FLOAT, FUNCTION, INT, PTR, SIMPLE};
use crate::{Context, NESTING_LIMIT, Type, TypeKind};
use std::sync::atomic::Ordering::Relaxed;

/// What a type is made of: flags in the low bits, and its depth above them.
#[derive(Clone, Copy)]
struct Summary(u32);

impl Summary {
    const UNSIZED: u32 = 1;
    const SCALABLE: u32 = 2;
    /// It holds an opaque struct, which may yet get a body.
    const INCOMPLETE: u32 = 4 | Self::UNSIZED;
    const TOO_DEEP: u32 = 8 | Self::INCOMPLETE;
    const FLAGS: u32 = 15;
    const LEVEL: u32 = 16;

    fn has(self, flags: u32) -> bool {
        self.0 & flags == flags
    }
}

impl Context {
    #[inline]
    pub fn is_sized(&self, ty: Type) -> bool {
        !self.summary(ty, 0).has(Summary::UNSIZED)
    }

    /// Whether it is or holds a scalable vector.
    #[inline]
    pub fn is_scalable(&self, ty: Type) -> bool {
        self.summary(ty, 0).has(Summary::SCALABLE)
    }

    /// Whether it nests more than [`NESTING_LIMIT`] levels, counting through named structs.
    pub fn is_too_deep(&self, ty: Type) -> bool {
        self.summary(ty, 0).has(Summary::TOO_DEEP)
    }

    #[inline]
    fn summary(&self, ty: Type, depth: u32) -> Summary {
        match ty.tag() {
            FLOAT | INT | PTR => Summary(0),
            SIMPLE | FUNCTION => Summary(if ty == Type::X86_AMX { 0 } else { Summary::UNSIZED }),
            _ => self.composite_summary(ty, depth),
        }
    }

    fn composite_summary(&self, ty: Type, depth: u32) -> Summary {
        let cache = &self.types.get(ty.payload()).summary;
        let (mut flags, mut below) = match (cache.load(Relaxed), self.type_kind(ty)) {
            (0, _) if depth > NESTING_LIMIT => return Summary(Summary::TOO_DEEP),
            (0, TypeKind::Opaque) => return Summary(Summary::INCOMPLETE),
            (0, TypeKind::Target { .. }) => return self.summary(self.layout_type(ty), depth + 1),
            (0, TypeKind::Vector { scalable: true, .. }) => (Summary::SCALABLE, 0),
            (0, _) => (0, 0),
            (cached, _) => return Summary(cached),
        };
        for part in self.subtypes(ty) {
            let part = self.summary(part, depth + 1);
            flags |= part.0 & Summary::FLAGS;
            below = below.max(part.0 / Summary::LEVEL);
            if part.has(Summary::INCOMPLETE) {
                return Summary(flags);
            }
        }
        if below >= NESTING_LIMIT {
            return Summary(Summary::TOO_DEEP);
        }
        // A struct with scalable fields has a size only if all its fields are the same vector.
        if let TypeKind::Struct { fields: [first, rest @ ..], .. } = self.type_kind(ty)
            && flags & Summary::SCALABLE != 0
            && !(first.is_vector() && rest.iter().all(|field| field == first))
        {
            flags |= Summary::UNSIZED;
        }
        let summary = (below + 1) * Summary::LEVEL + flags;
        cache.store(summary, Relaxed);
        Summary(summary)
    }
}
