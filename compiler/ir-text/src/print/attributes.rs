//! Attributes.

use super::{Printer, words_of};
use litkit_ir::{
    AllocKind, Attr, AttrSet, Attribute, CaptureParts, Captures, FpClass, MemoryEffects,
    MemoryLocation, ModRef,
};

impl Printer<'_> {
    pub fn attribute_set(&mut self, set: AttrSet) -> &mut Self {
        self.joined(" ", set.items(self.cx).iter().copied(), Self::attribute)
    }

    /// With a space in front, unless it is empty.
    #[inline]
    pub(super) fn spaced_attributes(&mut self, set: AttrSet) -> &mut Self {
        if set.is_empty() { self } else { self.put(" ").attribute_set(set) }
    }

    /// ` #N`, unless the set is empty.
    #[inline]
    pub(super) fn group_reference(&mut self, set: AttrSet) -> &mut Self {
        if set.is_empty() {
            return self;
        }
        let number = self.numbering.group_numbers.get(&set).map_or(-1, |&number| i64::from(number));
        self.put(" #").number(number)
    }

    pub(super) fn attribute_group(&mut self, set: AttrSet) -> &mut Self {
        self.joined(" ", set.items(self.cx), |p, &attribute| match attribute {
            Attribute::Int(kind @ (Attr::Align | Attr::AlignStack), bytes) => {
                p.put(kind.name()).put("=").number(bytes)
            }
            _ => p.attribute(attribute),
        })
    }

    pub fn attribute(&mut self, attribute: Attribute) -> &mut Self {
        let cx = self.cx;
        match attribute {
            Attribute::Flag(kind) | Attribute::Int(kind @ Attr::UwTable, 2) => {
                self.put(kind.name())
            }
            Attribute::Int(Attr::Align, bytes) => self.put("align ").number(bytes),
            Attribute::Int(kind, value) => {
                self.put(kind.name()).put("(").payload(kind, value).put(")")
            }
            Attribute::Type(kind, ty) => self.put(kind.name()).put("(").ty(ty).put(")"),
            Attribute::Range(low, high) => {
                self.put("range(").ty(cx.constant_type(low)).put(" ");
                self.joined(", ", [low, high], Self::signed).put(")")
            }
            Attribute::Initializes(bounds) => {
                let bounds: Vec<_> = (0..).map_while(|index| cx.element(bounds, index)).collect();
                self.put("initializes(").joined(", ", bounds.chunks(2), |p, range| {
                    p.put("(").joined(", ", range.iter().copied(), Self::signed).put(")")
                });
                self.put(")")
            }
            Attribute::String(key, value) => self.key(cx.text(key)).property("=", value),
        }
    }

    /// LLVM escapes nothing in a key. That is followed as far as it can be read back.
    fn key(&mut self, key: &[u8]) -> &mut Self {
        if key.iter().any(|byte| b"\"\\".contains(byte)) {
            return self.quoted(key);
        }
        self.put("\"").out.extend_from_slice(key);
        self.put("\"")
    }

    fn payload(&mut self, kind: Attr, value: u64) -> &mut Self {
        let (high, low) = (value >> 32, value as u32);
        match kind {
            Attr::UwTable => self.put("sync"),
            Attr::AllocSize if low == u32::MAX => self.number(high),
            Attr::AllocSize | Attr::VScaleRange => self.number(high).put(",").number(low),
            Attr::AllocKind => {
                let words = words_of(AllocKind::WORDS, AllocKind::from_bits_truncate(value as u8));
                self.put("\"").joined(",", words, Self::put).put("\"")
            }
            Attr::NoFpClass => self.joined(
                " ",
                words_of(FpClass::WORDS, FpClass::from_bits_truncate(value as u16)),
                Self::put,
            ),
            Attr::Memory => self.memory(MemoryEffects::from_bits(value)),
            Attr::Captures => self.captures(Captures::from_bits(value)),
            _ => self.number(value),
        }
    }

    fn memory(&mut self, effects: MemoryEffects) -> &mut Self {
        let default = effects.get(MemoryLocation::Other);
        let shown = (default != ModRef::None || effects == MemoryEffects::NONE)
            .then_some(MemoryLocation::Other);
        let exceptions = MemoryLocation::ALL
            .iter()
            .copied()
            .filter(|&location| effects.get(location) != default);
        self.joined(", ", shown.into_iter().chain(exceptions), |p, location| {
            p.put(location.name())
                .put_if(location != MemoryLocation::Other, ": ")
                .put(effects.get(location).name())
        })
    }

    fn captures(&mut self, Captures { other, result }: Captures) -> &mut Self {
        let general = (!other.is_empty() || other == result).then_some(("", other));
        let returned = (other != result).then_some(("ret: ", result));
        self.joined(", ", general.into_iter().chain(returned), |p, (label, parts)| {
            p.put(label).put_if(parts.is_empty(), "none").joined(
                ", ",
                words_of(CaptureParts::WORDS, parts),
                Self::put,
            )
        })
    }
}
