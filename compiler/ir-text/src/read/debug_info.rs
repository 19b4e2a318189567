//! Debug-info nodes, read by their table.

use super::lexer::Token;
use super::metadata::Operands;
use super::tokens::look_up;
use super::{Reader, Result, check, error, lossy};
use litkit_ir::dwarf::{self, Names};
use litkit_ir::{ApInt, Field, FieldType, Metadata, NodeKind, Type};

/// The fields that `spFlags` has replaced, and the bits that they stand for.
const OLD_SUBPROGRAM_FIELDS: &[(&str, u64)] = &[
    ("isLocal", dwarf::SUBPROGRAM_LOCAL),
    ("isDefinition", dwarf::SUBPROGRAM_DEFINITION),
    ("isOptimized", dwarf::SUBPROGRAM_OPTIMIZED),
    ("virtuality", dwarf::SUBPROGRAM_VIRTUALITY),
];

/// A node while its fields are read.
struct Draft<'o> {
    kind: NodeKind,
    operands: &'o mut Operands,
    /// A bit for each field that was written, by its index in the table.
    seen: u32,
    /// Fields mostly come in the table's order, so the search for a name starts here.
    expected: usize,
    old_subprogram_flags: u64,
}

impl Draft<'_> {
    fn has(&self, field: Field) -> bool {
        self.kind
            .fields()
            .iter()
            .position(|spec| spec.field == field)
            .is_some_and(|index| self.seen >> index & 1 == 1)
    }

    #[inline]
    fn slot(&mut self, field: Field) -> &mut Metadata {
        &mut self.operands[self.kind.slot(field).expect("a field of this kind of node")]
    }
}

impl Reader<'_> {
    /// `!DIName(…)`
    pub(super) fn specialized_node(
        &mut self,
        distinct: bool,
        operands: &mut Operands,
    ) -> Result<NodeKind> {
        let at = self.lex.start;
        let Some(kind) = NodeKind::from_name(self.lex.text) else {
            return error(at, "expected metadata type");
        };
        check(
            distinct || kind != NodeKind::AssignId,
            at,
            "missing 'distinct', required for !DIAssignID()",
        )?;
        check(
            distinct || kind != NodeKind::CompileUnit,
            at,
            "missing 'distinct', required for !DICompileUnit",
        )?;
        self.lex.advance();
        self.lex.expect(b'(', "expected '(' here")?;
        if kind == NodeKind::Expression {
            self.list_until(b')', "expected ')' here", |r| {
                r.expression_element().map(|element| operands.push(r.cx.number(element)))
            })?;
            return Ok(kind);
        }
        let fields = kind.fields();
        operands.resize(fields.len() - usize::from(kind == NodeKind::Generic), Metadata::NULL);
        let mut draft = Draft {
            kind,
            operands,
            seen: 0,
            expected: 0,
            old_subprogram_flags: dwarf::SUBPROGRAM_DEFINITION,
        };
        if !self.lex.at(b')') {
            self.comma_list(|r| r.field(&mut draft))?;
        }
        let end = self.lex.start;
        self.lex.expect(b')', "expected ')' here")?;
        for (index, spec) in fields.iter().enumerate() {
            match (draft.seen >> index & 1, spec.required, spec.default) {
                (0, true, _) => {
                    return error(end, format!("missing required field '{}'", spec.field.name()));
                }
                (0, _, default @ 1..) => *draft.slot(spec.field) = self.cx.number(default.into()),
                _ => {}
            }
        }
        self.check_node(&mut draft, at, distinct).map(|()| kind)
    }

    /// The rules that involve more than one field.
    fn check_node(&self, draft: &mut Draft, at: usize, distinct: bool) -> Result<()> {
        let cx = self.cx;
        match draft.kind {
            NodeKind::Subprogram => {
                if !draft.has(Field::SpFlags) {
                    *draft.slot(Field::SpFlags) = cx.number(draft.old_subprogram_flags);
                }
                let defines = cx.as_number(*draft.slot(Field::SpFlags)).unwrap_or(0)
                    & dwarf::SUBPROGRAM_DEFINITION
                    != 0;
                check(
                    distinct || !defines,
                    at,
                    "missing 'distinct', required for !DISubprogram that is a Definition",
                )
            }
            NodeKind::File => {
                let paired = draft.has(Field::ChecksumKind) == draft.has(Field::Checksum);
                check(
                    paired,
                    self.lex.start,
                    "'checksumkind' and 'checksum' must be provided together",
                )
            }
            NodeKind::CompileUnit => {
                let (language, name) =
                    (draft.has(Field::Language), draft.has(Field::SourceLanguageName));
                check(
                    language || name,
                    at,
                    "missing one of 'language' or 'sourceLanguageName', required for !DICompileUnit",
                )?;
                check(
                    language != name,
                    at,
                    "can only specify one of 'language' and 'sourceLanguageName' on !DICompileUnit",
                )?;
                let message = "'sourceLanguageVersion' requires an associated \
                    'sourceLanguageName' on !DICompileUnit";
                check(name || !draft.has(Field::SourceLanguageVersion), at, message)
            }
            NodeKind::Enumerator => {
                let negative = draft
                    .slot(Field::Value)
                    .as_constant()
                    .and_then(|value| cx.as_int(value))
                    .is_some_and(|value| value.is_negative());
                check(
                    !negative || draft.slot(Field::IsUnsigned).is_null(),
                    self.lex.start,
                    "unsigned enumerator with negative value",
                )
            }
            _ => Ok(()),
        }
    }

    fn expression_element(&mut self) -> Result<u64> {
        let word = self.lex.word_text();
        let value = match self.lex.unsigned() {
            Some(Some(value)) => value,
            Some(None) => {
                return self.lex.fail_here(format!("element too large, limit is {}", u64::MAX));
            }
            None if word.starts_with(b"DW_OP_") => {
                self.word_value(&dwarf::OPERATION, "DWARF op")?
            }
            None if word.starts_with(b"DW_ATE_") => {
                self.word_value(&dwarf::ENCODING, "DWARF attribute encoding")?
            }
            None => return self.lex.fail_here("expected unsigned integer"),
        };
        self.lex.advance();
        Ok(value)
    }

    fn word_value(&self, names: &Names, what: &str) -> Result<u64> {
        names.value(self.lex.text).map_or_else(
            || self.lex.fail_here(format!("invalid {what} '{}'", lossy(self.lex.text))),
            Ok,
        )
    }

    #[inline]
    fn field(&mut self, draft: &mut Draft) -> Result<()> {
        check(self.lex.token == Token::Label, self.lex.start, "expected field label here")?;
        let (name, fields) = (self.lex.text, draft.kind.fields());
        let mut candidates = (draft.expected..fields.len()).chain(0..draft.expected);
        let Some(index) = candidates.find(|&index| fields[index].field.name().as_bytes() == name)
        else {
            return self.old_field(draft);
        };
        let spec = &fields[index];
        if draft.seen >> index & 1 == 1 {
            return self.lex.fail_here(format!(
                "field '{}' cannot be specified more than once",
                spec.field.name()
            ));
        }
        (draft.seen, draft.expected) = (draft.seen | 1 << index, index + 1);
        self.lex.advance();
        match spec.ty {
            FieldType::List => self.tuple(draft.operands).map(drop),
            ty => self
                .field_value(spec.field.name(), ty, draft.kind)
                .map(|value| *draft.slot(spec.field) = value),
        }
    }

    fn old_field(&mut self, draft: &mut Draft) -> Result<()> {
        let Some(mask) = look_up(OLD_SUBPROGRAM_FIELDS, self.lex.text)
            .filter(|_| draft.kind == NodeKind::Subprogram)
        else {
            return self.lex.fail_here(format!("invalid field '{}'", lossy(self.lex.text)));
        };
        self.lex.advance();
        let bits = match mask {
            dwarf::SUBPROGRAM_VIRTUALITY => self.named_field("virtuality", &dwarf::VIRTUALITY)?,
            _ => mask * self.bool_field()?,
        };
        draft.old_subprogram_flags = draft.old_subprogram_flags & !mask | bits;
        Ok(())
    }

    #[inline]
    fn field_value(&mut self, name: &str, ty: FieldType, kind: NodeKind) -> Result<Metadata> {
        use FieldType::*;
        let (cx, at, is_integer) = (self.cx, self.lex.start, self.lex.token == Token::Integer);
        let constant = |value: i64| Metadata::from(cx.int(Type::I64, value));
        Ok(match ty {
            Unsigned(max) => cx.number(self.unsigned_field(name, max)?),
            I32 => cx.number(self.signed_field(name, i32::MIN.into(), i32::MAX.into())? as u64),
            Bool => cx.number(self.bool_field()?),
            Named(names) => cx.number(self.named_field(name, names)?),
            Flags => cx.number(self.flags_field("DIFlag", dwarf::FLAGS, "debug info flag")?),
            SubprogramFlags => cx.number(self.flags_field(
                "DISPFlag",
                dwarf::SUBPROGRAM_FLAGS,
                "subprogram debug info flag",
            )?),
            Text | NonEmptyText | OptionalText => match (self.symbol()?, ty) {
                (litkit_ir::Symbol::EMPTY, Text) => Metadata::NULL,
                (litkit_ir::Symbol::EMPTY, NonEmptyText) => {
                    return error(at, format!("'{name}' cannot be empty"));
                }
                (text, _) => text.into(),
            },
            OptionalU32 => constant(self.unsigned_field(name, u32::MAX.into())? as i64),
            OptionalEnumKind => constant(self.named_field(name, &dwarf::ENUM_KIND)? as i64),
            BigInt => self.big_field()?,
            Size if is_integer => Some(self.unsigned_field(name, u64::MAX)? as i64)
                .filter(|&size| size != 0)
                .map_or(Metadata::NULL, constant),
            Bound | ConstantBound if is_integer => {
                let min = if kind == NodeKind::Subrange && name == "count" { -1 } else { i64::MIN };
                constant(self.signed_field(name, min, i64::MAX)?)
            }
            ExprBound if is_integer => cx
                .expression(&[
                    dwarf::op::CONSTS,
                    self.signed_field(name, i64::MIN, i64::MAX)? as u64,
                ])
                .into(),
            _ if !self.lex.eat_word("null") => self.metadata()?,
            _ if matches!(ty, Ref) || kind == NodeKind::Subrange && name == "count" => {
                return error(at, format!("'{name}' cannot be null"));
            }
            _ => Metadata::NULL,
        })
    }

    #[inline]
    fn unsigned_field(&mut self, name: &str, max: u64) -> Result<u64> {
        match self.lex.unsigned() {
            Some(Some(value)) if value <= max => {
                self.lex.advance();
                Ok(value)
            }
            Some(_) => self.lex.fail_here(format!("value for '{name}' too large, limit is {max}")),
            None => self.lex.fail_here("expected unsigned integer"),
        }
    }

    fn signed_field(&mut self, name: &str, min: i64, max: i64) -> Result<i64> {
        check(self.lex.token == Token::Integer, self.lex.start, "expected signed integer")?;
        match i64::try_from(self.lex.big_integer()) {
            Ok(value) if (min..=max).contains(&value) => {
                self.lex.advance();
                Ok(value)
            }
            _ if self.lex.is_signed() => {
                self.lex.fail_here(format!("value for '{name}' too small, limit is {min}"))
            }
            _ => self.lex.fail_here(format!("value for '{name}' too large, limit is {max}")),
        }
    }

    /// As a signed constant that is wide enough.
    fn big_field(&mut self) -> Result<Metadata> {
        check(self.lex.token == Token::Integer, self.lex.start, "expected integer")?;
        let value = self.lex.big_integer();
        let bits = (value.bits() + 1).next_multiple_of(64);
        check(bits <= Type::MAX_INT_BITS.into(), self.lex.start, "integer is too large")?;
        self.lex.advance();
        Ok(self.cx.ap_int(Type::int(bits as u32), &ApInt::from_big(bits as u32, value)).into())
    }

    fn bool_field(&mut self) -> Result<u64> {
        self.lex.expect_keyword(
            |word| look_up(&[("true", 1), ("false", 0)], word),
            "expected 'true' or 'false'",
        )
    }

    fn named_field(&mut self, name: &str, names: &Names) -> Result<u64> {
        if self.lex.token == Token::Integer {
            return self.unsigned_field(name, names.max);
        }
        match self.lex.keyword(|word| names.value(word)) {
            Some(value) => Ok(value),
            None if !names.prefix.is_empty()
                && self.lex.word_text().starts_with(names.prefix.as_bytes()) =>
            {
                self.word_value(names, names.what)
            }
            None => self.lex.fail_here(format!("expected {}", names.what)),
        }
    }

    fn flags_field(&mut self, prefix: &str, table: &[(&str, u32)], what: &str) -> Result<u64> {
        let mut flags = 0;
        loop {
            if self.lex.unsigned().is_some() {
                flags |= self.lex.u32()?;
            } else {
                let Some(word) = self.lex.word_text().strip_prefix(prefix.as_bytes()) else {
                    return self.lex.fail_here("expected debug info flag");
                };
                let Some(flag) = look_up(table, word).or((word == b"Zero").then_some(0)) else {
                    return self
                        .lex
                        .fail_here(format!("invalid {what} '{}'", lossy(self.lex.text)));
                };
                flags |= flag;
                self.lex.advance();
            }
            if !self.lex.eat(b'|') {
                return Ok(flags.into());
            }
        }
    }
}
