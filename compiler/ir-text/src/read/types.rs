//! Types, and the definitions of named ones.

use super::lexer::Token;
use super::{Id, Reader, Result, check, error, lossy, too_deep};
use litkit_ir::{NESTING_LIMIT, Symbol, TargetTypeUses, Type};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

type Types = SmallVec<[Type; 8]>;

#[derive(Clone, Default)]
pub(super) struct TypeTable<'a> {
    entries: FxHashMap<Id, Entry>,
    /// By their spelling: a cache in front of `entries`.
    spelled: FxHashMap<&'a [u8], Type>,
    /// How deep the types that names are mere aliases of are, written out.
    depths: FxHashMap<Type, u32>,
}

#[derive(Clone, Copy)]
struct Entry {
    ty: Type,
    /// Of its definition, or until then of its first use.
    offset: usize,
    defined: bool,
}

impl TypeTable<'_> {
    pub(super) fn len(&self) -> usize {
        self.entries.len()
    }
}

fn can_be_element(ty: Type) -> bool {
    !ty.is_function() && !matches!(ty, Type::VOID | Type::LABEL | Type::METADATA | Type::TOKEN)
}

pub(super) fn can_be_result(ty: Type) -> bool {
    !ty.is_function() && !matches!(ty, Type::LABEL | Type::METADATA)
}

pub(super) fn can_be_pointee(ty: Type) -> bool {
    !matches!(ty, Type::VOID | Type::LABEL | Type::METADATA | Type::TOKEN | Type::X86_AMX)
}

impl Reader<'_> {
    #[inline]
    pub(super) fn ty(&mut self) -> Result<Type> {
        self.type_or("expected type")
    }

    /// Any type but `void`, with a message for when no type stands here.
    #[inline]
    pub(super) fn type_or(&mut self, message: &str) -> Result<Type> {
        let at = self.lex.start;
        let ty = self.any_type(message)?;
        check(ty != Type::VOID, at, "void type only allowed for function results").map(|()| ty)
    }

    #[inline]
    pub(super) fn type_or_void(&mut self) -> Result<Type> {
        self.any_type("expected type")
    }

    #[inline]
    fn any_type(&mut self, message: &str) -> Result<Type> {
        let ty = match self.lex.token {
            Token::IntType => Type::int(self.lex.number as u32),
            Token::Word if self.lex.text == b"ptr" => return self.pointer_type(),
            _ => return self.other_type(message),
        };
        self.lex.advance();
        self.type_suffixes(ty)
    }

    #[inline]
    fn pointer_type(&mut self) -> Result<Type> {
        self.lex.advance();
        let ty = Type::ptr(self.address_space()?.unwrap_or(0));
        check(!self.lex.at(b'*'), self.lex.start, "ptr* is invalid - use ptr instead")?;
        if self.lex.at(b'(') { self.type_suffixes(ty) } else { Ok(ty) }
    }

    fn other_type(&mut self, message: &str) -> Result<Type> {
        let ty = match self.lex.token {
            Token::Local | Token::NumberedLocal => self.type_reference(),
            Token::Punctuation(b'{' | b'[' | b'<') => self.nested(Self::composite_type)?,
            _ if self.lex.at_word("target") => self.nested(Self::target_type)?,
            _ => self.lex.expect_keyword(Type::from_keyword, message)?,
        };
        self.type_suffixes(ty)
    }

    #[inline]
    fn type_suffixes(&mut self, mut ty: Type) -> Result<Type> {
        while matches!(self.lex.token, Token::Punctuation(b'(' | b'*'))
            || self.lex.at_word("addrspace")
        {
            ty = if self.lex.at(b'(') {
                self.nested(|r| r.function_type(ty))?
            } else {
                self.typed_pointer(ty)?
            };
        }
        Ok(ty)
    }

    /// The old `T*`, which is read as `ptr`.
    fn typed_pointer(&mut self, pointee: Type) -> Result<Type> {
        let at = self.lex.start;
        check(pointee != Type::LABEL, at, "basic block pointers are invalid")?;
        let advice = if self.lex.at(b'*') { " - use i8* instead" } else { "; use i8* instead" };
        if pointee == Type::VOID {
            return error(at, format!("pointers to void are invalid{advice}"));
        }
        check(can_be_pointee(pointee), at, "pointer to this type is invalid")?;
        let space = self.address_space()?.unwrap_or(0);
        self.lex.expect(b'*', "expected '*' in address space").map(|()| Type::ptr(space))
    }

    #[inline]
    pub(super) fn address_space(&mut self) -> Result<Option<u32>> {
        if self.lex.eat_word("addrspace") {
            self.address_space_number().map(Some)
        } else {
            Ok(None)
        }
    }

    fn address_space_number(&mut self) -> Result<u32> {
        self.lex.expect(b'(', "expected '(' in address space")?;
        let at = self.lex.start;
        let space = match self.lex.token {
            Token::Integer => self.lex.u32()?,
            Token::String => {
                let name = self.lex.string()?;
                let unknown =
                    || error(at, format!("invalid symbolic addrspace '{}'", lossy(&name)));
                self.module.layout.named_address_space(&name).map_or_else(unknown, Ok)?
            }
            _ => return error(at, "expected integer or string constant"),
        };
        check(
            space <= Type::MAX_ADDRESS_SPACE,
            at,
            "invalid address space, must be a 24-bit integer",
        )?;
        self.lex.expect(b')', "expected ')' in address space").map(|()| space)
    }

    fn new_struct(&self, id: Id) -> Type {
        self.cx.named_struct(if let Id::Name(name) = id { name } else { Symbol::EMPTY })
    }

    fn type_reference(&mut self) -> Type {
        let spelling = (self.lex.token == Token::Local).then_some(self.lex.text);
        let known = spelling.and_then(|spelling| self.types.spelled.get(spelling)).copied();
        let ty = known.unwrap_or_else(|| {
            let id = self.id();
            let entry = self.types.entries.get(&id).copied();
            let entry = entry.unwrap_or_else(|| Entry {
                ty: self.new_struct(id),
                offset: self.lex.start,
                defined: false,
            });
            self.types.entries.insert(id, entry);
            self.types.spelled.extend(spelling.map(|spelling| (spelling, entry.ty)));
            entry.ty
        });
        self.lex.advance();
        ty
    }

    fn composite_type(&mut self) -> Result<Type> {
        let angled = self.lex.eat(b'<');
        if self.lex.at(b'{') {
            let fields = self.struct_fields(angled, "expected '>' at end of packed struct")?;
            return Ok(self.cx.struct_type(&fields, angled));
        }
        if !angled {
            self.lex.advance();
        }
        self.sequence_type(angled)
    }

    fn struct_fields(&mut self, packed: bool, unclosed: &str) -> Result<Types> {
        let mut fields = Types::new();
        self.lex.expect(b'{', "expected '{'")?;
        self.list_until(b'}', "expected '}' at end of struct", |r| {
            let (at, field) = (r.lex.start, r.ty()?);
            fields.push(field);
            check(can_be_element(field), at, "invalid element type for struct")
        })?;
        check(!packed || self.lex.eat(b'>'), self.lex.start, unclosed)?;
        Ok(fields)
    }

    /// An array or a vector, after its opening bracket.
    fn sequence_type(&mut self, is_vector: bool) -> Result<Type> {
        let scalable = is_vector && self.lex.eat_word("vscale");
        if scalable {
            self.lex.expect_word("x", "expected 'x' after vscale")?;
        }
        let len_at = self.lex.start;
        let Some(Some(len)) = self.lex.unsigned() else {
            return error(len_at, "expected number in address space");
        };
        self.lex.advance();
        self.lex.expect_word("x", "expected 'x' after element count")?;
        let (element_at, element) = (self.lex.start, self.ty()?);
        self.lex.expect(if is_vector { b'>' } else { b']' }, "expected end of sequential type")?;
        if !is_vector {
            check(
                can_be_element(element) && element != Type::X86_AMX,
                element_at,
                "invalid array element type",
            )?;
            return Ok(self.cx.array_type(element, len));
        }
        check(len != 0, len_at, "zero element vector is illegal")?;
        let Ok(len) = u32::try_from(len) else { return error(len_at, "size too large for vector") };
        check(self.can_be_lane(element), element_at, "invalid vector element type")?;
        Ok(self.cx.vector_type(element, len, scalable))
    }

    pub(super) fn can_be_lane(&self, ty: Type) -> bool {
        let plain = ty.is_int() || ty.is_float() || ty.is_ptr();
        plain || self.cx.target_type_uses(ty).contains(TargetTypeUses::VECTOR_ELEMENT)
    }

    fn function_type(&mut self, result: Type) -> Result<Type> {
        check(can_be_result(result), self.lex.start, "invalid function return type")?;
        let (params, variadic) = self.parameters()?;
        for param in &params {
            check(param.name.is_empty(), param.offset, "argument name invalid in function type")?;
            check(
                param.attrs.is_empty(),
                param.offset,
                "argument attributes invalid in function type",
            )?;
        }
        Ok(self.cx.function_type(
            result,
            &params.iter().map(|param| param.ty).collect::<Types>(),
            variadic,
        ))
    }

    fn target_type(&mut self) -> Result<Type> {
        self.lex.advance();
        self.lex.expect(b'(', "expected '(' in target extension type")?;
        let name = self.symbol()?;
        let (mut types, mut ints) = (Types::new(), Vec::new());
        while self.lex.eat(b',') {
            match self.lex.token {
                Token::Integer => ints.push(self.lex.u32()?),
                _ if ints.is_empty() => types.push(self.type_or_void()?),
                _ => return self.lex.fail_here("expected uint32 param"),
            }
        }
        self.lex.expect(b')', "expected ')' in target extension type")?;
        let wanted = match (self.cx.text(name), types.len(), ints.len()) {
            (b"aarch64.svcount", 0, 0)
            | (b"riscv.vector.tuple", 1, 1)
            | (b"amdgcn.named.barrier", 0, 1) => None,
            (b"aarch64.svcount", ..) => Some("no parameters"),
            (b"riscv.vector.tuple", ..) => Some("one type parameter and one integer parameter"),
            (b"amdgcn.named.barrier", ..) => Some("no type parameters and one integer parameter"),
            _ => None,
        };
        match wanted {
            Some(wanted) => self.lex.fail_here(format!(
                "target extension type {} should have {wanted}",
                lossy(self.cx.text(name))
            )),
            None => Ok(self.cx.target_type(name, &types, &ints)),
        }
    }

    /// `%name = type …`
    pub(super) fn type_definition(&mut self) -> Result<()> {
        let (offset, id) = (self.lex.start, self.id());
        self.lex.advance();
        self.lex.expect(b'=', "expected '=' after name")?;
        self.lex.expect_word(
            "type",
            if let Id::Name(_) = id {
                "expected 'type' after name"
            } else {
                "expected 'type' after '='"
            },
        )?;
        let earlier = self.types.entries.get(&id).copied();
        check(earlier.is_none_or(|entry| !entry.defined), offset, "redefinition of type")?;
        let opaque = self.lex.eat_word("opaque");
        let angled = !opaque && self.lex.eat(b'<');
        if !opaque && !self.lex.at(b'{') {
            check(earlier.is_none(), offset, "forward references to non-struct type")?;
            let ty = if angled { self.sequence_type(true)? } else { self.ty()? };
            if self.written_depth(ty) > NESTING_LIMIT {
                return too_deep(offset);
            }
            let recursive =
                self.types.entries.insert(id, Entry { ty, offset, defined: true }).is_some();
            return check(!recursive, offset, "non-struct types may not be recursive");
        }
        let ty = earlier.map_or_else(|| self.new_struct(id), |entry| entry.ty);
        self.types.entries.insert(id, Entry { ty, offset, defined: true });
        if !opaque {
            let fields = self.struct_fields(angled, "expected '>' in packed struct")?;
            // Unless it was used before, only its own fields can mention it.
            if self.reaches(&fields, ty, earlier.is_some()).map_or_else(|| too_deep(offset), Ok)? {
                let name = lossy(self.cx.struct_name(ty));
                return self
                    .lex
                    .fail_here(format!("identified structure type '{name}' is recursive"));
            }
            self.cx.set_struct_body(ty, &fields, angled);
        }
        Ok(())
    }

    fn written_depth(&mut self, ty: Type) -> u32 {
        if ty.is_named_struct() || ty.composite_index().is_none() {
            return 0;
        }
        self.types.depths.get(&ty).copied().unwrap_or_else(|| {
            let below = self.cx.subtypes(ty).map(|part| self.written_depth(part)).max();
            *self.types.depths.entry(ty).or_insert(below.unwrap_or(0) + 1)
        })
    }

    /// `None` if the search goes too deep.
    fn reaches(&self, roots: &[Type], goal: Type, through_names: bool) -> Option<bool> {
        let mut stack: Vec<_> = roots.iter().map(|&root| (root, 0)).collect();
        let mut seen = FxHashSet::default();
        while let Some((ty, depth)) = stack.pop() {
            if ty == goal || depth > NESTING_LIMIT {
                return (ty == goal).then_some(true);
            }
            // What has a size holds no opaque struct, and the goal still is one.
            let worth_a_look = !ty.is_named_struct() || through_names && !self.cx.is_sized(ty);
            if ty.composite_index().is_some() && worth_a_look && seen.insert(ty) {
                stack.extend(self.cx.subtypes(ty).map(|part| (part, depth + 1)));
            }
        }
        Some(false)
    }

    /// At the end of the text.
    pub(super) fn check_types(&self) -> Result<()> {
        let undefined = self.types.entries.iter().filter(|(_, entry)| !entry.defined);
        match undefined.min_by_key(|(id, entry)| (matches!(id, Id::Name(_)), entry.offset)) {
            Some((Id::Number(number), entry)) => {
                return error(entry.offset, format!("use of undefined type '%{number}'"));
            }
            Some((id, entry)) => {
                return error(
                    entry.offset,
                    format!("use of undefined type named '{}'", id.show(self.cx)),
                );
            }
            None => {}
        }
        let mut entries: Vec<_> = self.types.entries.values().collect();
        entries.sort_unstable_by_key(|entry| entry.offset);
        let deep = entries.into_iter().find(|entry| self.cx.is_too_deep(entry.ty));
        deep.map_or(Ok(()), |entry| too_deep(entry.offset))
    }
}
