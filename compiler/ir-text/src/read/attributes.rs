//! Attributes, and the groups that hold them.

use super::lexer::Token;
use super::tokens::look_up;
use super::{Reader, Result, cached, check, error, lossy};
use litkit_ir::{
    AllocKind, ApInt, Attr, AttrSet, AttrShape, Attribute, CaptureParts, Captures, Constant,
    FpClass, MemoryEffects, MemoryLocation, ModRef, Placement, Symbol, Type,
};
use smallvec::SmallVec;

/// The numbers of attribute groups, which are defined last and so are merged last.
pub(super) type Groups = SmallVec<[u32; 2]>;

type Items = SmallVec<[Attribute; 8]>;

const NO_ACCESS: &str = "expected access kind (none, read, write, readwrite)";
const NO_LOCATION: &str = "expected memory location (argmem, inaccessiblemem, errnomem) \
    or access kind (none, read, write, readwrite)";
const NO_PART: &str =
    "expected one of 'none', 'address', 'address_is_null', 'provenance' or 'read_provenance'";

#[derive(Default)]
pub(super) struct FunctionAttrs {
    pub(super) set: AttrSet,
    pub(super) groups: Groups,
    pub(super) builtin_at: Option<usize>,
}

/// The words that `memory(…)` has replaced.
fn old_memory_attribute(word: &[u8]) -> Option<MemoryEffects> {
    let only = |location| MemoryEffects::only(location, ModRef::ReadWrite);
    Some(match word {
        b"readnone" => MemoryEffects::NONE,
        b"readonly" => MemoryEffects::everywhere(ModRef::Read),
        b"writeonly" => MemoryEffects::everywhere(ModRef::Write),
        b"argmemonly" => only(MemoryLocation::Argument),
        b"inaccessiblememonly" => only(MemoryLocation::Inaccessible),
        b"inaccessiblemem_or_argmemonly" => {
            only(MemoryLocation::Argument) | only(MemoryLocation::Inaccessible)
        }
        _ => return None,
    })
}

impl Reader<'_> {
    /// `attributes #N = { … }`
    pub(super) fn attribute_group(&mut self) -> Result<()> {
        let at = self.lex.start;
        self.lex.advance();
        let number = self.lex.number as u32;
        check(
            self.lex.eat_token(Token::AttributeGroup),
            self.lex.start,
            "expected attribute group id",
        )?;
        self.lex.expect(b'=', "expected '=' here")?;
        self.lex.expect(b'{', "expected '{' here")?;
        let set = self.function_attributes_in(true)?.set;
        self.lex.expect(b'}', "unterminated attribute group")?;
        self.found.groups.insert(number, set);
        check(!set.is_empty(), at, "attribute group has no attributes")
    }

    pub(super) fn function_attributes(&mut self) -> Result<FunctionAttrs> {
        self.function_attributes_in(false)
    }

    fn function_attributes_in(&mut self, in_group: bool) -> Result<FunctionAttrs> {
        let (mut attrs, mut items, mut memory) =
            (FunctionAttrs::default(), Items::new(), MemoryEffects::UNKNOWN);
        loop {
            let at = self.lex.start;
            if self.lex.token == Token::AttributeGroup {
                check(
                    !in_group,
                    at,
                    "cannot have an attribute group reference in an attribute group",
                )?;
                attrs.groups.push(self.lex.number as u32);
                self.lex.advance();
            } else if self.lex.token == Token::String {
                items.push(self.string_attribute()?);
            } else if let Some(effects) = self.lex.keyword(old_memory_attribute) {
                memory = memory & effects;
            } else if let Some(kind) = self.lex.keyword(Attr::from_name) {
                items.push(self.attribute(kind, in_group)?);
                let applies = kind.placement().contains(Placement::FUNCTION) || kind == Attr::Align;
                check(applies, at, "this attribute does not apply to functions")?;
                attrs.builtin_at = attrs.builtin_at.or((kind == Attr::Builtin).then_some(at));
            } else {
                break;
            }
        }
        items.extend(
            (memory != MemoryEffects::UNKNOWN).then(|| Attribute::Int(Attr::Memory, memory.bits())),
        );
        items.retain(|item| *item != Attribute::Int(Attr::VScaleRange, 0));
        attrs.set = self.attribute_set(&items);
        Ok(attrs)
    }

    #[inline]
    pub(super) fn param_attributes(&mut self) -> Result<AttrSet> {
        self.value_attributes(Placement::PARAM, "this attribute does not apply to parameters")
    }

    #[inline]
    pub(super) fn result_attributes(&mut self) -> Result<AttrSet> {
        self.value_attributes(Placement::RESULT, "this attribute does not apply to return values")
    }

    #[inline]
    fn value_attributes(&mut self, place: Placement, misplaced: &str) -> Result<AttrSet> {
        let may_be_attribute = self.lex.token == Token::String
            || !matches!(self.lex.word_text(), b"" | b"void" | b"ptr");
        if may_be_attribute {
            self.written_attributes(place, misplaced)
        } else {
            Ok(AttrSet::EMPTY)
        }
    }

    fn written_attributes(&mut self, place: Placement, misplaced: &str) -> Result<AttrSet> {
        let mut items = Items::new();
        loop {
            let at = self.lex.start;
            if self.lex.token == Token::String {
                items.push(self.string_attribute()?);
            } else if let Some(kind) = self.lex.keyword(Attr::from_name) {
                items.push(self.attribute(kind, false)?);
                check(kind.placement().contains(place), at, misplaced)?;
            } else if self.lex.eat_word("nocapture") {
                items.push(Attribute::Int(Attr::Captures, Captures::NONE.bits()));
            } else {
                return Ok(self.attribute_set(&items));
            }
        }
    }

    #[inline]
    fn attribute_set(&mut self, items: &[Attribute]) -> AttrSet {
        if items.is_empty() {
            return AttrSet::EMPTY;
        }
        cached(&mut self.attribute_sets, items, || AttrSet::new(self.cx, items.iter().copied()))
    }

    fn string_attribute(&mut self) -> Result<Attribute> {
        let key = self.symbol()?;
        Ok(Attribute::String(key, if self.lex.eat(b'=') { self.symbol()? } else { Symbol::EMPTY }))
    }

    /// What follows the keyword.
    #[inline]
    fn attribute(&mut self, kind: Attr, in_group: bool) -> Result<Attribute> {
        Ok(match kind.shape() {
            AttrShape::Flag => Attribute::Flag(kind),
            AttrShape::Int => Attribute::Int(kind, self.attribute_number(kind, in_group)?),
            AttrShape::Type => {
                self.lex.expect(b'(', "expected '('")?;
                let ty = self.nested(Self::ty)?;
                self.lex.expect(b')', "expected ')'")?;
                Attribute::Type(kind, ty)
            }
            AttrShape::Range => self.range_attribute()?,
            AttrShape::Initializes => Attribute::Initializes(self.initializes()?),
        })
    }

    fn attribute_number(&mut self, kind: Attr, in_group: bool) -> Result<u64> {
        match kind {
            Attr::Align | Attr::AlignStack if in_group => {
                self.lex.expect(b'=', "expected '=' here")?;
                Ok(self.lex.alignment(false)?.bytes())
            }
            Attr::Align => Ok(self.lex.alignment(true)?.bytes()),
            Attr::AlignStack => {
                let (at, bytes) = self.lex.parenthesised(|lex| Ok((lex.start, lex.u32()?)))?;
                check(bytes.is_power_of_two(), at, "stack alignment is not a power of two")
                    .map(|()| bytes.into())
            }
            Attr::AllocSize => self.alloc_size(),
            Attr::VScaleRange => self.lex.parenthesised(|lex| {
                let min = lex.u32()?;
                Ok(u64::from(min) << 32 | u64::from(if lex.eat(b',') { lex.u32()? } else { min }))
            }),
            Attr::UwTable if !self.lex.at(b'(') => Ok(2),
            Attr::UwTable => self.lex.parenthesised(|lex| {
                lex.expect_keyword(
                    |word| look_up(&[("sync", 1), ("async", 2)], word),
                    "expected unwind table kind",
                )
            }),
            Attr::AllocKind => self.alloc_kind(),
            Attr::Memory => self.with_colons_apart(Self::memory_effects),
            Attr::Captures => self.with_colons_apart(Self::captures),
            Attr::NoFpClass => self.fp_classes(),
            _ => {
                let (at, bytes) = self.lex.parenthesised(|lex| Ok((lex.start, lex.u64()?)))?;
                check(bytes != 0, at, "dereferenceable bytes must be non-zero").map(|()| bytes)
            }
        }
    }

    /// `( list )`, in which a colon does not make a label.
    fn with_colons_apart(&mut self, list: fn(&mut Self) -> Result<u64>) -> Result<u64> {
        self.lex.colons_apart = true;
        self.lex.expect(b'(', "expected '('")?;
        let bits = list(self)?;
        self.lex.colons_apart = false;
        self.lex.advance();
        Ok(bits)
    }

    fn alloc_size(&mut self) -> Result<u64> {
        self.lex.parenthesised(|lex| {
            let size = lex.u32()?;
            let (at, count) = if lex.eat(b',') { (lex.start, lex.u32()?) } else { (0, u32::MAX) };
            check(size != count, at, "'allocsize' indices can't refer to the same parameter")?;
            Ok(u64::from(size) << 32 | u64::from(count))
        })
    }

    fn alloc_kind(&mut self) -> Result<u64> {
        self.lex.parenthesised(|lex| {
            let at = lex.start;
            check(lex.token == Token::String, at, "expected allockind value")?;
            lex.string()?.split(|&byte| byte == b',').try_fold(0, |bits, word| {
                match look_up(AllocKind::WORDS, word) {
                    Some(kind) => Ok(bits | u64::from(kind.bits())),
                    None => error(at, format!("unknown allockind {}", lossy(word))),
                }
            })
        })
    }

    fn memory_effects(&mut self) -> Result<u64> {
        let (mut effects, mut seen_location) = (MemoryEffects::NONE, false);
        self.comma_list(|r| {
            if let Some(location) = r.lex.keyword(MemoryLocation::from_name) {
                r.lex.expect(b':', "expected ':' after location")?;
                let access = r.lex.expect_keyword(ModRef::from_name, NO_ACCESS)?;
                (effects, seen_location) = (effects.with(location, access), true);
                return Ok(());
            }
            effects =
                MemoryEffects::everywhere(r.lex.expect_keyword(ModRef::from_name, NO_LOCATION)?);
            check(!seen_location, r.lex.start, "default access kind must be specified first")
        })?;
        check(self.lex.at(b')'), self.lex.start, "unterminated memory attribute")
            .map(|()| effects.bits())
    }

    fn captures(&mut self) -> Result<u64> {
        let (mut other, mut result) = (CaptureParts::empty(), None);
        let mut seen = false;
        self.comma_list(|r| {
            if r.lex.eat_word("ret") {
                r.lex.expect(b':', "expected ':'")?;
                check(result.is_none(), r.lex.start, "duplicate 'ret' location")?;
                (result, seen) = (Some(CaptureParts::empty()), false);
            }
            let parts = result.as_mut().unwrap_or(&mut other);
            let none = r.lex.eat_word("none");
            check(
                !seen || !none && !parts.is_empty(),
                r.lex.start,
                "cannot use 'none' with other component",
            )?;
            if !none {
                *parts |=
                    r.lex.expect_keyword(|word| look_up(CaptureParts::WORDS, word), NO_PART)?;
            }
            seen = true;
            Ok(())
        })?;
        check(self.lex.at(b')'), self.lex.start, "expected ',' or ')'")?;
        Ok(Captures { other, result: result.unwrap_or(other) }.bits())
    }

    fn fp_classes(&mut self) -> Result<u64> {
        self.lex.parenthesised(|lex| {
            if let Some(mask) = lex.unsigned() {
                lex.advance();
                let mask = mask.filter(|mask| (1..=FpClass::all().bits().into()).contains(mask));
                return mask
                    .map_or_else(|| lex.fail_here("invalid mask value for 'nofpclass'"), Ok);
            }
            let mut classes = FpClass::empty();
            while classes.is_empty() || !lex.at(b')') {
                classes |= lex.expect_keyword(
                    |word| look_up(FpClass::WORDS, word),
                    "expected nofpclass test mask",
                )?;
            }
            Ok(classes.bits().into())
        })
    }

    /// An integer, which must fit in `bits` if it is to be `checked`.
    pub(super) fn bound(&mut self, bits: u32, checked: bool) -> Result<Constant> {
        check(self.lex.token == Token::Integer, self.lex.start, "expected integer")?;
        let value = self.lex.big_integer();
        let width = if value.sign() == num_bigint::Sign::Minus {
            (&value + 1u8).bits() + 1
        } else {
            value.bits()
        };
        check(
            !checked || width <= bits.into(),
            self.lex.start,
            "integer is too large for the bit width of specified type",
        )?;
        self.lex.advance();
        Ok(self.cx.ap_int(Type::int(bits), &ApInt::from_big(bits, value)))
    }

    fn range_attribute(&mut self) -> Result<Attribute> {
        self.lex.expect(b'(', "expected '('")?;
        let (at, ty) = (self.lex.start, self.nested(Self::ty)?);
        let Some(bits) = ty.int_bits() else {
            return error(at, "the range must have integer type!");
        };
        let low = self.bound(bits, true)?;
        self.lex.expect(b',', "expected ','")?;
        let high = self.bound(bits, true)?;
        check(
            low != high || self.cx.is_zero(low),
            self.lex.start,
            "the range represent the empty set but limits aren't 0!",
        )?;
        self.lex.expect(b')', "expected ')'").map(|()| Attribute::Range(low, high))
    }

    fn initializes(&mut self) -> Result<Constant> {
        let mut bounds = Vec::new();
        self.lex.expect(b'(', "expected '('")?;
        self.comma_list(|r| {
            r.lex.expect(b'(', "expected '('")?;
            let start = r.bound(64, false)?;
            r.lex.expect(b',', "expected ','")?;
            let end = r.bound(64, false)?;
            bounds.extend([start, end]);
            check(
                start != end,
                r.lex.start,
                "the range should not represent the full or empty set!",
            )?;
            r.lex.expect(b')', "expected ')'")
        })?;
        self.lex.expect(b')', "expected ')'")?;
        let ordered = bounds.is_sorted_by(|&a, &b| self.cx.as_i64(a) < self.cx.as_i64(b));
        check(ordered, self.lex.start, "Invalid (unordered or overlapping) range list")?;
        Ok(self.cx.aggregate(self.cx.array_type(Type::I64, bounds.len() as u64), &bounds))
    }
}
