//! Attributes, interned as sets (one position) and lists (a function or a call).

mod kinds;
mod payloads;

pub use kinds::{Attr, AttrShape, Placement};
pub use payloads::{
    AllocKind, CaptureParts, Captures, FpClass, MemoryEffects, MemoryLocation, ModRef,
};

use crate::intern::leak;
use crate::{Align, Constant, Context, Symbol, Type};
use smallvec::SmallVec;

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Attribute {
    Flag(Attr),
    /// See [`Attr`] for what the number means.
    Int(Attr, u64),
    Type(Attr, Type),
    /// `range`: the least value and the one past the greatest, as integers.
    Range(Constant, Constant),
    /// `initializes`: an array of `i64` in which starts and ends alternate.
    Initializes(Constant),
    /// A key and its value, which may be empty.
    String(Symbol, Symbol),
}

impl Attribute {
    /// `None` for a string attribute.
    pub fn kind(self) -> Option<Attr> {
        match self {
            Attribute::Flag(kind) | Attribute::Int(kind, _) | Attribute::Type(kind, _) => {
                Some(kind)
            }
            Attribute::Range(..) => Some(Attr::Range),
            Attribute::Initializes(_) => Some(Attr::Initializes),
            Attribute::String(..) => None,
        }
    }
}

/// The attributes of a function, a result or a parameter, in printing order.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default)]
pub struct AttrSet(u32);

/// The attributes of a function or a call: of itself, its result and each parameter.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default)]
pub struct AttrList(pub(crate) u32);

pub(crate) struct AttrSetData {
    /// A bit for each [`Attr`].
    kinds: u128,
    items: &'static [Attribute],
}

impl AttrSet {
    pub const EMPTY: AttrSet = AttrSet(0);

    /// Of two attributes with the same kind or key, the later one counts.
    pub fn new(cx: &Context, attributes: impl IntoIterator<Item = Attribute>) -> AttrSet {
        let mut items: SmallVec<[Attribute; 16]> = attributes.into_iter().collect();
        if items.is_empty() {
            return AttrSet::EMPTY;
        }
        let key = |attribute: &Attribute| match *attribute {
            Attribute::String(key, _) => (None, cx.text(key)),
            other => (other.kind(), &[][..]),
        };
        items.reverse();
        items.sort_by_key(|attribute| (attribute.kind().is_none(), key(attribute)));
        items.dedup_by_key(|attribute| key(attribute));
        let add = || {
            let kinds = items.iter().filter_map(|item| item.kind());
            let kinds = kinds.fold(0, |kinds, kind| kinds | 1 << kind as u32);
            cx.attr_sets.push(AttrSetData { kinds, items: leak(&items) })
        };
        AttrSet(1 + cx.attr_sets.find_or(&items[..], |data| data.items == &items[..], add))
    }

    #[inline]
    fn data(self, cx: &Context) -> &AttrSetData {
        self.0.checked_sub(1).map_or(&AttrSetData { kinds: 0, items: &[] }, |i| cx.attr_sets.get(i))
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self == AttrSet::EMPTY
    }

    /// A small number that no other set has.
    pub fn index(self) -> usize {
        self.0 as usize
    }

    #[inline]
    pub fn items(self, cx: &Context) -> &'static [Attribute] {
        self.data(cx).items
    }

    #[inline]
    pub fn has(self, cx: &Context, kind: Attr) -> bool {
        self.data(cx).kinds >> kind as u32 & 1 == 1
    }

    #[inline]
    pub fn get(self, cx: &Context, kind: Attr) -> Option<Attribute> {
        let data = self.data(cx);
        let before = (data.kinds & ((1 << kind as u32) - 1)).count_ones();
        (data.kinds >> kind as u32 & 1 == 1).then(|| data.items[before as usize])
    }

    pub fn int(self, cx: &Context, kind: Attr) -> Option<u64> {
        if let Attribute::Int(_, value) = self.get(cx, kind)? { Some(value) } else { None }
    }

    pub fn ty(self, cx: &Context, kind: Attr) -> Option<Type> {
        if let Attribute::Type(_, ty) = self.get(cx, kind)? { Some(ty) } else { None }
    }

    /// The value of a string attribute.
    pub fn string(self, cx: &Context, key: &str) -> Option<&'static [u8]> {
        self.items(cx).iter().find_map(|item| match *item {
            Attribute::String(name, value) if cx.text(name) == key.as_bytes() => {
                Some(cx.text(value))
            }
            _ => None,
        })
    }

    pub fn align(self, cx: &Context) -> Option<Align> {
        self.int(cx, Attr::Align).and_then(Align::new)
    }

    pub fn memory(self, cx: &Context) -> MemoryEffects {
        self.int(cx, Attr::Memory).map_or(MemoryEffects::UNKNOWN, MemoryEffects::from_bits)
    }

    pub fn captures(self, cx: &Context) -> Captures {
        self.int(cx, Attr::Captures).map_or(Captures::ALL, Captures::from_bits)
    }

    pub fn with(self, cx: &Context, more: impl IntoIterator<Item = Attribute>) -> AttrSet {
        AttrSet::new(cx, self.items(cx).iter().copied().chain(more))
    }

    pub fn without(self, cx: &Context, kind: Attr) -> AttrSet {
        if self.has(cx, kind) { self.filter(cx, |item| item.kind() != Some(kind)) } else { self }
    }

    pub fn filter(self, cx: &Context, keep: impl FnMut(&Attribute) -> bool) -> AttrSet {
        AttrSet::new(cx, self.items(cx).iter().copied().filter(keep))
    }
}

impl AttrList {
    pub const EMPTY: AttrList = AttrList(0);

    pub fn new(cx: &Context, function: AttrSet, result: AttrSet, params: &[AttrSet]) -> AttrList {
        let mut sets = SmallVec::<[AttrSet; 12]>::from_slice(&[function, result]);
        sets.extend_from_slice(params);
        let used = sets.iter().rposition(|set| !set.is_empty()).map_or(0, |last| last + 1);
        AttrList(cx.attr_lists.intern(&sets[..used]))
    }

    /// The function's set, the result's and the parameters', without the empty ones at the end.
    #[inline]
    pub fn sets(self, cx: &Context) -> &'static [AttrSet] {
        cx.attr_lists.get(self.0)
    }

    #[inline]
    pub fn function(self, cx: &Context) -> AttrSet {
        self.sets(cx).first().copied().unwrap_or_default()
    }

    #[inline]
    pub fn result(self, cx: &Context) -> AttrSet {
        self.sets(cx).get(1).copied().unwrap_or_default()
    }

    /// Without the empty sets at the end.
    #[inline]
    pub fn params(self, cx: &Context) -> &'static [AttrSet] {
        self.sets(cx).get(2..).unwrap_or_default()
    }

    #[inline]
    pub fn param(self, cx: &Context, index: usize) -> AttrSet {
        self.params(cx).get(index).copied().unwrap_or_default()
    }

    pub fn with_function(self, cx: &Context, set: AttrSet) -> AttrList {
        AttrList::new(cx, set, self.result(cx), self.params(cx))
    }

    pub fn with_result(self, cx: &Context, set: AttrSet) -> AttrList {
        AttrList::new(cx, self.function(cx), set, self.params(cx))
    }

    pub fn with_param(self, cx: &Context, index: usize, set: AttrSet) -> AttrList {
        let mut params = self.params(cx).to_vec();
        params.resize(params.len().max(index + 1), AttrSet::EMPTY);
        params[index] = set;
        AttrList::new(cx, self.function(cx), self.result(cx), &params)
    }
}
