//! Constants, other than expressions.

use super::lexer::Token;
use super::{Id, Reader, Result, check, error};
use litkit_ir::{
    ApInt, Block, Constant, ConstantKind, EntityRef, Global, GlobalKind, TargetTypeUses, Type,
    TypeKind, float,
};
use smallvec::SmallVec;

pub(super) type Constants = SmallVec<[Constant; 8]>;

impl Reader<'_> {
    pub(super) fn typed_constant(&mut self) -> Result<Constant> {
        let ty = self.ty()?;
        self.constant(ty)
    }

    #[inline]
    pub(super) fn constant(&mut self, ty: Type) -> Result<Constant> {
        match (self.lex.token, ty.int_bits()) {
            (Token::Integer, Some(..=64)) if self.lex.fits => {
                let magnitude = self.lex.number as i64;
                let value = if self.lex.is_signed() { magnitude.wrapping_neg() } else { magnitude };
                self.lex.advance();
                Ok(self.cx.int(ty, value))
            }
            (Token::Global | Token::NumberedGlobal, _) if !ty.is_function() => {
                self.global_reference(ty).map(Constant::from)
            }
            _ => self.nested(|r| r.other_constant(ty)),
        }
    }

    fn other_constant(&mut self, ty: Type) -> Result<Constant> {
        let at = self.lex.start;
        check(!ty.is_function(), at, "functions are not values, refer to them as pointers")?;
        let constant = match (self.lex.token, self.lex.word_text()) {
            (Token::Local | Token::NumberedLocal, _) => {
                return error(at, "invalid use of function-local name");
            }
            (Token::Integer | Token::Float, _) => return self.number(ty),
            (_, b"null" | b"none" | b"undef" | b"poison" | b"zeroinitializer") => {
                return self.filler(ty);
            }
            (_, b"splat") => return self.splat(ty),
            (_, b"asm") => return error(at, "invalid type for inline asm constraint string"),
            (_, b"blockaddress") => self.block_address(ty)?,
            (_, b"dso_local_equivalent" | b"no_cfi") => self.global_stand_in(ty)?,
            (Token::Punctuation(b'{' | b'<' | b'['), _) => self.aggregate(ty)?,
            _ => self.self_typed_constant()?,
        };
        self.check_constant_type(at, constant, ty)
    }

    fn check_constant_type(&self, at: usize, constant: Constant, ty: Type) -> Result<Constant> {
        match self.cx.constant_type(constant) {
            actual if actual == ty => Ok(constant),
            actual => {
                let (actual, ty) = (self.show(actual), self.show(ty));
                error(
                    at,
                    format!(
                        "constant expression type mismatch: got type '{actual}' but expected '{ty}'"
                    ),
                )
            }
        }
    }

    fn number(&mut self, ty: Type) -> Result<Constant> {
        let constant = match (self.lex.token, ty.int_bits()) {
            (Token::Integer, Some(bits)) => {
                self.cx.ap_int(ty, &ApInt::from_big(bits, self.lex.big_integer()))
            }
            (Token::Integer, None) => {
                return self.lex.fail_here("integer constant must have integer type");
            }
            _ => self.cx.float(ty, self.float_bits(ty)?),
        };
        self.lex.advance();
        Ok(constant)
    }

    fn float_bits(&self, ty: Type) -> Result<u128> {
        let hex = |digits: &[u8]| {
            digits.iter().fold(0, |value: u128, &digit| {
                value << 4 | u128::from((digit as char).to_digit(16).unwrap_or(0))
            })
        };
        let two_words = |digits: &[u8]| {
            let (low, high) = digits.split_at_checked(16).unwrap_or((b"", digits));
            hex(&high[..high.len().min(16)]) << 64 | hex(low)
        };
        let (written, bits) = match self.lex.text {
            [b'0', b'x', b'H', digits @ ..] => (Type::HALF, hex(digits)),
            [b'0', b'x', b'R', digits @ ..] => (Type::BFLOAT, hex(digits)),
            [b'0', b'x', b'L', digits @ ..] => (Type::FP128, two_words(digits)),
            [b'0', b'x', b'M', digits @ ..] => (Type::PPC_FP128, two_words(digits)),
            [b'0', b'x', b'K', digits @ ..] => {
                let (high, low) = digits.split_at(digits.len().min(4));
                (Type::X86_FP80, hex(high) << 64 | hex(&low[..low.len().min(16)]))
            }
            [b'0', b'x', digits @ ..] => (Type::DOUBLE, hex(digits)),
            decimal => (Type::DOUBLE, super::lossy(decimal).parse().map_or(0, f64::to_bits).into()),
        };
        let narrowed = || {
            float::narrow_exactly(ty, bits as u64)
                .filter(|_| written == Type::DOUBLE && float::fits_double(ty))
        };
        match ty.float_bits() {
            _ if written == ty => Ok(bits),
            Some(width) if Some(width) >= written.float_bits() && float::fits_double(written) => {
                self.lex.fail_here(format!(
                    "floating point constant does not have type '{}'",
                    self.show(ty)
                ))
            }
            _ => narrowed().map_or_else(
                || self.lex.fail_here("floating point constant invalid for type"),
                |bits| Ok(bits.into()),
            ),
        }
    }

    /// `null`, `none`, `undef`, `poison` or `zeroinitializer`.
    fn filler(&mut self, ty: Type) -> Result<Constant> {
        let (at, word) = (self.lex.start, self.lex.text);
        let is_value = self.cx.is_first_class(ty) && !matches!(ty, Type::LABEL | Type::METADATA);
        self.lex.advance();
        match word {
            b"undef" => {
                check(is_value, at, "invalid type for undef constant").map(|()| self.cx.undef(ty))
            }
            b"poison" => {
                check(is_value, at, "invalid type for poison constant").map(|()| self.cx.poison(ty))
            }
            b"null" => {
                check(ty.is_ptr(), at, "null must be a pointer type").map(|()| self.cx.zero(ty))
            }
            b"none" => check(ty == Type::TOKEN, at, "invalid type for none constant")
                .map(|()| self.cx.zero(ty)),
            _ => {
                let has_zero =
                    !ty.is_target() || self.cx.target_type_uses(ty).contains(TargetTypeUses::ZERO);
                check(is_value && has_zero, at, "invalid type for null constant")
                    .map(|()| self.cx.zero(ty))
            }
        }
    }

    fn splat(&mut self, ty: Type) -> Result<Constant> {
        let at = self.lex.start;
        self.lex.advance();
        self.lex.expect(b'(', "expected '(' after vector splat")?;
        let lane = self.typed_constant()?;
        self.lex.expect(b')', "expected ')' at end of vector splat")?;
        check(ty.is_vector(), at, "vector constant must have vector type")?;
        Ok(self.cx.splat(ty, self.check_constant_type(at, lane, self.cx.scalar(ty))?))
    }

    /// Typed constants, up to any closing bracket, which stays.
    pub(super) fn constants(&mut self) -> Result<Constants> {
        let mut constants = Constants::new();
        if !matches!(self.lex.token, Token::Punctuation(b'}' | b']' | b'>' | b')')) {
            self.comma_list(|r| r.typed_constant().map(|constant| constants.push(constant)))?;
        }
        Ok(constants)
    }

    fn aggregate(&mut self, ty: Type) -> Result<Constant> {
        let at = self.lex.start;
        let angled = self.lex.eat(b'<');
        if self.lex.eat(b'{') {
            let fields = self.constants()?;
            self.lex.expect(
                b'}',
                if angled {
                    "expected end of packed struct"
                } else {
                    "expected end of struct constant"
                },
            )?;
            check(!angled || self.lex.eat(b'>'), self.lex.start, "expected end of constant")?;
            return self.struct_constant(at, ty, &fields, angled);
        }
        if !angled {
            self.lex.advance();
        }
        let (first_at, elements) = (self.lex.start, self.constants()?);
        let (close, what) = if angled { (b'>', "vector") } else { (b']', "array") };
        self.lex.expect(
            close,
            if angled { "expected end of constant" } else { "expected end of array constant" },
        )?;
        let Some(element) = elements.first().map(|&first| self.cx.constant_type(first)) else {
            check(!angled, at, "constant vector must not be empty")?;
            check(
                ty.is_array() && self.cx.element_count(ty) == Some(0),
                at,
                "invalid empty array initializer",
            )?;
            return Ok(self.cx.poison(ty));
        };
        check(
            !angled || self.can_be_lane(element),
            first_at,
            "vector elements must have integer, pointer or floating point type",
        )?;
        if let Some(odd) =
            elements.iter().position(|&other| self.cx.constant_type(other) != element)
        {
            return error(
                first_at,
                format!("{what} element #{odd} is not of type '{}", self.show(element)),
            );
        }
        let len = elements.len();
        let own = if angled {
            self.cx.vector_type(element, len as u32, false)
        } else {
            self.cx.array_type(element, len as u64)
        };
        Ok(self.cx.aggregate(own, &elements))
    }

    fn struct_constant(
        &self,
        at: usize,
        ty: Type,
        values: &[Constant],
        angled: bool,
    ) -> Result<Constant> {
        let (fields, packed) = match self.cx.type_kind(ty) {
            TypeKind::Struct { fields, packed } => (fields, packed),
            TypeKind::Opaque => (&[][..], false),
            _ => return error(at, "constant expression type mismatch"),
        };
        check(
            fields.len() == values.len(),
            at,
            "initializer with struct type has wrong # elements",
        )?;
        check(packed == angled, at, "packed'ness of initializer and type don't match")?;
        match values
            .iter()
            .zip(fields)
            .position(|(&value, &field)| self.cx.constant_type(value) != field)
        {
            Some(odd) => error(
                at,
                format!("element {odd} of struct initializer doesn't match struct element type"),
            ),
            None => Ok(self.cx.aggregate(ty, values)),
        }
    }

    /// A global whose type is not written. If it is new, it is taken to have the `likely` type.
    fn untyped_global(&mut self, likely: Type, message: &str) -> Result<Global> {
        check(
            matches!(self.lex.token, Token::Global | Token::NumberedGlobal),
            self.lex.start,
            message,
        )?;
        let global = self.find_or_create_global(self.id(), likely.address_space().unwrap_or(0));
        self.global_reference(self.cx.global_type(global))
    }

    fn global_stand_in(&mut self, ty: Type) -> Result<Constant> {
        if self.lex.eat_word("no_cfi") {
            return Ok(self
                .cx
                .no_cfi(self.untyped_global(ty, "expected global value name in no_cfi")?));
        }
        self.lex.advance();
        let at = self.lex.start;
        let global =
            self.untyped_global(ty, "expected global value name in dso_local_equivalent")?;
        self.found.dso_local_equivalents.push((global, at));
        Ok(self.cx.dso_local_equivalent(global))
    }

    fn block_address(&mut self, ty: Type) -> Result<Constant> {
        self.lex.advance();
        self.lex.expect(b'(', "expected '(' in block address expression")?;
        let function_at = self.lex.start;
        let function = self.untyped_global(ty, "expected function name in blockaddress")?;
        self.lex.expect(b',', "expected comma in block address expression")?;
        let is_label = matches!(self.lex.token, Token::Local | Token::NumberedLocal);
        check(is_label, self.lex.start, "expected basic block name in blockaddress")?;
        let block = if self.in_body && self.f.global() == function {
            let block = self.local(Type::LABEL)?.as_block().expect("only blocks are labels");
            self.f.set_address_taken(block, true);
            block
        } else {
            let block = self.foreign_block(function, function_at)?;
            self.lex.advance();
            block
        };
        self.lex.expect(b')', "expected ')' in block address expression")?;
        Ok(self.cx.block_address(function, block))
    }

    /// The block that the token names in another function. One that is yet to be read will create
    /// these blocks first, in this order.
    fn foreign_block(&mut self, function: Global, function_at: usize) -> Result<Block> {
        let (label, at) = (self.id(), self.lex.start);
        let Some(&index) = self.found.defined.get(&function) else {
            let labels = self.found.block_addresses.entry(function).or_default();
            let next = Block::new(labels.len());
            let block = *self.found.promised_blocks.entry((function, label)).or_insert(next);
            labels.extend((block == next).then_some((label, function_at)));
            return Ok(block);
        };
        let definition = &mut self.found.definitions[index];
        check(
            matches!(definition.data.kind, GlobalKind::Function(_)),
            function_at,
            "expected function name in blockaddress",
        )?;
        let Some(body) = &mut definition.body else {
            return error(function_at, "cannot take blockaddress inside a declaration");
        };
        let Id::Name(name) = label else {
            return error(at, "cannot take address of numeric label after the function is defined");
        };
        let Some(block) = body.find_name(self.cx.text(name)).and_then(|value| value.as_block())
        else {
            return error(at, "referenced value is not a basic block");
        };
        body.set_address_taken(block, true);
        Ok(block)
    }

    /// After `ptrauth`.
    pub(super) fn ptr_auth(&mut self, at: usize) -> Result<Constant> {
        let cx = self.cx;
        let mut parts =
            [Type::PTR, Type::I32, Type::I64, Type::PTR, Type::PTR].map(|ty| cx.zero(ty));
        self.lex.expect(b'(', "expected '(' in constant ptrauth expression")?;
        parts[0] = self.typed_constant()?;
        self.lex.expect(b',', "expected comma in constant ptrauth expression")?;
        parts[1] = self.typed_constant()?;
        for part in &mut parts[2..] {
            if self.lex.eat(b',') {
                *part = self.typed_constant()?;
            }
        }
        self.lex.expect(b')', "expected ')' in constant ptrauth expression")?;
        let is_pointer = |part| cx.constant_type(part).is_ptr();
        let is_int = |part, ty| {
            cx.constant_type(part) == ty && matches!(cx.constant(part), ConstantKind::Int(_))
        };
        check(is_pointer(parts[0]), at, "constant ptrauth base pointer must be a pointer")?;
        check(is_int(parts[1], Type::I32), at, "constant ptrauth key must be i32 constant")?;
        check(
            is_int(parts[2], Type::I64),
            at,
            "constant ptrauth integer discriminator must be i64 constant",
        )?;
        check(
            is_pointer(parts[3]),
            at,
            "constant ptrauth address discriminator must be a pointer",
        )?;
        check(is_pointer(parts[4]), at, "constant ptrauth deactivation symbol must be a pointer")?;
        Ok(cx.ptr_auth(parts))
    }
}
