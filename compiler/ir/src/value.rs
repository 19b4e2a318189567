//! Operands. A value, a constant and a piece of metadata are each a tag and an index in one word,
//! with the same tags, so that converting between them costs nothing.

use crate::{Constant, EntityRef, Metadata, Node};
use std::num::NonZeroU32;

entity!(
    /// An instruction of a function.
    pub Inst
);
entity!(
    /// A basic block of a function.
    pub Block
);
entity!(
    /// An argument of a function. Its index is its position.
    pub Arg
);
entity!(
    /// A variable, function, alias or ifunc of a module.
    pub Global
);
entity!(
    /// Values as a metadata operand: `metadata i32 %x`, or a `!DIArgList`. They follow
    /// replacements but do not count as uses.
    pub Wrapped
);

pub(crate) mod tag {
    pub(crate) const SHIFT: u32 = 28;
    pub(crate) const PAYLOAD: u32 = (1 << SHIFT) - 1;

    /// In metadata only: a number that fits the payload. Zero is also the null operand.
    pub(crate) const NUMBER: u32 = 0;
    pub(crate) const INST: u32 = 1;
    pub(crate) const ARG: u32 = 2;
    pub(crate) const BLOCK: u32 = 3;
    pub(crate) const WRAPPED: u32 = 4;
    pub(crate) const LARGE_NUMBER: u32 = 5;
    pub(crate) const NODE: u32 = 6;
    pub(crate) const STRING: u32 = 7;
    /// This tag and those after it are constants.
    pub(crate) const GLOBAL: u32 = 8;
    pub(crate) const INTERNED: u32 = 9;
    /// This tag and those after it are small integers of the common widths.
    pub(crate) const SMALL_INT: u32 = 10;

    #[inline]
    pub(crate) const fn pack(tag: u32, payload: u32) -> std::num::NonZeroU32 {
        assert!(payload <= PAYLOAD, "more than 2^28 entities of one kind");
        std::num::NonZeroU32::new(tag << SHIFT | payload).unwrap()
    }
}

/// What an instruction can have as an operand.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Value(pub(crate) NonZeroU32);

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum ValueKind {
    Inst(Inst),
    Arg(Arg),
    Block(Block),
    /// Globals and inline assembly are constants too.
    Constant(Constant),
    /// A node or a string.
    Metadata(Metadata),
    Wrapped(Wrapped),
}

impl Value {
    #[inline]
    fn tag(self) -> u32 {
        self.0.get() >> tag::SHIFT
    }

    #[inline]
    fn entity<E: EntityRef>(self) -> E {
        E::new((self.0.get() & tag::PAYLOAD) as usize)
    }

    #[inline]
    pub fn kind(self) -> ValueKind {
        match self.tag() {
            tag::INST => ValueKind::Inst(self.entity()),
            tag::ARG => ValueKind::Arg(self.entity()),
            tag::BLOCK => ValueKind::Block(self.entity()),
            tag::WRAPPED => ValueKind::Wrapped(self.entity()),
            tag::NODE | tag::STRING => ValueKind::Metadata(Metadata(self.0.get())),
            _ => ValueKind::Constant(Constant(self.0)),
        }
    }

    #[inline]
    pub fn as_constant(self) -> Option<Constant> {
        (self.tag() >= tag::GLOBAL).then_some(Constant(self.0))
    }

    /// Whether it is an instruction, an argument or a block: the values that have use lists.
    #[inline]
    pub fn is_local(self) -> bool {
        self.tag() <= tag::BLOCK
    }

    /// A node or a string as an operand. Constants go through [`crate::Function::wrap`].
    pub fn from_metadata(metadata: Metadata) -> Option<Value> {
        let value = Value(NonZeroU32::new(metadata.0)?);
        matches!(value.tag(), tag::NODE | tag::STRING).then_some(value)
    }
}

macro_rules! conversions {
    ($($entity:ident $tag:ident $method:ident,)*) => {$(
        impl From<$entity> for Value {
            #[inline]
            fn from(entity: $entity) -> Value {
                Value(tag::pack(tag::$tag, entity.index() as u32))
            }
        }

        impl Value {
            #[inline]
            pub fn $method(self) -> Option<$entity> {
                (self.tag() == tag::$tag).then(|| self.entity())
            }
        }
    )*};
}

conversions! {
    Inst INST as_inst,
    Arg ARG as_arg,
    Block BLOCK as_block,
    Wrapped WRAPPED as_wrapped,
    Node NODE as_node,
    Global GLOBAL as_global,
}

impl From<Constant> for Value {
    #[inline]
    fn from(constant: Constant) -> Value {
        Value(constant.0)
    }
}

impl std::fmt::Debug for Value {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.kind().fmt(out)
    }
}
