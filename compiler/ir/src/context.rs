//! The home of everything that is interned.

use crate::attribute::AttrSetData;
use crate::constant::ConstantData;
use crate::intern::{Interner, Slices};
use crate::metadata::NodeSlot;
use crate::types::TypeData;
use crate::{AttrSet, MdKind, Node, Type};

/// The types, constants, attributes, strings and metadata of one module.
///
/// Threads share it and add to it through `&self`. It is never freed, as a compiler's process
/// ends with its module; so what it hands out is `'static` and borrows from no function.
#[derive(Default)]
pub struct Context {
    pub(crate) strings: Slices<u8>,
    pub(crate) indices: Slices<u32>,
    pub(crate) types: Interner<TypeData>,
    pub(crate) constants: Interner<ConstantData>,
    pub(crate) global_types: boxcar::Vec<Type>,
    pub(crate) attr_sets: Interner<AttrSetData>,
    pub(crate) attr_lists: Slices<AttrSet>,
    pub(crate) bundles: Slices<(Symbol, u32)>,
    pub(crate) nodes: Interner<NodeSlot>,
    pub(crate) large_numbers: Interner<u64>,
    pub(crate) attachments: Slices<(MdKind, Node)>,
    pub(crate) custom_md_kinds: Slices<u8>,
    pub(crate) sync_scopes: Slices<u8>,
}

/// An interned string of bytes. The default is the empty string.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default)]
pub struct Symbol(pub(crate) u32);

impl Symbol {
    pub const EMPTY: Symbol = Symbol(0);

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }
}

/// An interned list of numbers, such as the path of an `extractvalue`.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Indices(u32);

impl Context {
    pub fn new() -> &'static Context {
        Box::leak(Box::default())
    }

    pub fn symbol(&self, text: impl AsRef<[u8]>) -> Symbol {
        Symbol(self.strings.intern(text.as_ref()))
    }

    #[inline]
    pub fn text(&self, symbol: Symbol) -> &'static [u8] {
        self.strings.get(symbol.0)
    }

    pub fn index_list(&self, indices: &[u32]) -> Indices {
        Indices(self.indices.intern(indices))
    }

    pub fn indices(&self, list: Indices) -> &'static [u32] {
        self.indices.get(list.0)
    }
}
