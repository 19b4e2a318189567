//! Metadata other than debug-info nodes; and debug records.

use super::instructions::Values;
use super::lexer::Token;
use super::merge::member_name;
use super::{Reader, Result, check, error};
use litkit_ir::{Field, MdKind, Metadata, Node, NodeKind, Record, RecordKind, Type, Value};
use smallvec::SmallVec;

pub(super) type Operands = SmallVec<[Metadata; 32]>;

impl Reader<'_> {
    /// `!name = !{…}`
    pub(super) fn named_metadata(&mut self) -> Result<()> {
        let (name, mut nodes) = (self.cx.symbol(self.lex.unescaped()), Vec::new());
        self.lex.advance();
        self.lex.expect(b'=', "expected '=' here")?;
        self.lex.expect(b'!', "Expected '!' here")?;
        self.lex.expect(b'{', "Expected '{' here")?;
        self.list_until(b'}', "expected end of metadata node", |r| {
            let inline = if r.lex.token == Token::MetadataName { r.lex.text } else { b"" };
            check(inline != b"DIArgList", r.lex.start, "found DIArgList outside of function")?;
            check(inline == b"DIExpression" || r.lex.eat(b'!'), r.lex.start, "Expected '!' here")?;
            nodes.push(if inline.is_empty() { r.numbered_node()? } else { r.node()? });
            Ok(())
        })?;
        self.found.named_metadata.push(litkit_ir::NamedMetadata { name, nodes });
        Ok(())
    }

    /// `!N = …`
    pub(super) fn node_definition(&mut self) -> Result<()> {
        self.lex.advance();
        let (at, number) = (self.lex.start, self.lex.u32()?);
        self.lex.expect(b'=', "expected '=' here")?;
        let is_type = self.lex.token == Token::IntType
            || self.lex.at_word("ptr")
            || Type::from_keyword(self.lex.word_text()).is_some();
        check(!is_type, self.lex.start, "unexpected type in metadata definition")?;
        let (distinct, mut operands) = (self.lex.eat_word("distinct"), Operands::new());
        let node = self.nodes.mention(number, at);
        let kind = if self.lex.token == Token::MetadataName {
            self.specialized_node(distinct, &mut operands)?
        } else {
            self.lex.expect(b'!', "Expected '!' here")?;
            self.tuple(&mut operands)?
        };
        check(
            self.fill_node(node, kind, distinct, &operands),
            self.lex.start,
            "Metadata id is already used",
        )
    }

    /// Returns whether the node was still empty. One that turns out to be the same as another is
    /// noted, and replaced at the end.
    fn fill_node(
        &mut self,
        node: Node,
        kind: NodeKind,
        distinct: bool,
        operands: &[Metadata],
    ) -> bool {
        let field = |field| kind.slot(field).map_or(Metadata::NULL, |slot| operands[slot]);
        let identified = self.options.merge_identified_types && !field(Field::Identifier).is_null();
        let distinct = distinct || identified || operands.contains(&node.into());
        let Some(first) = self.cx.fill_node(node, kind, distinct, operands) else { return false };
        let is_member = !distinct
            && member_name(kind, || self.cx.as_number(field(Field::Tag)).unwrap_or(0)).is_some();
        self.found.identified_types.extend(identified.then_some(node));
        self.found.members.extend(is_member.then_some(node));
        self.found.duplicates.extend((first != node).then_some((node, first)));
        true
    }

    fn inline_node(&mut self, kind: NodeKind, operands: &[Metadata]) -> Node {
        if kind == NodeKind::Expression && operands.is_empty() {
            return *self.empty_expression.get_or_insert_with(|| self.cx.expression(&[]));
        }
        if kind != NodeKind::CompositeType {
            return self.cx.uniqued_node(kind, operands);
        }
        let node = self.cx.reserve_node();
        self.fill_node(node, kind, false, operands);
        node
    }

    /// `{…}`
    pub(super) fn tuple(&mut self, operands: &mut Operands) -> Result<NodeKind> {
        self.lex.expect(b'{', "expected '{' here")?;
        self.list_until(b'}', "expected end of metadata node", |r| {
            operands.push(if r.lex.eat_word("null") { Metadata::NULL } else { r.metadata()? });
            Ok(())
        })?;
        Ok(NodeKind::Tuple)
    }

    /// The number after `!`.
    #[inline]
    fn numbered_node(&mut self) -> Result<Node> {
        let at = self.lex.start;
        Ok(self.nodes.mention(self.lex.u32()?, at))
    }

    /// What follows `!` in a node.
    #[inline]
    fn node_after_mark(&mut self) -> Result<Node> {
        if self.lex.at(b'{') { self.node_in_place(Self::tuple) } else { self.numbered_node() }
    }

    fn node_in_place(
        &mut self,
        content: fn(&mut Self, &mut Operands) -> Result<NodeKind>,
    ) -> Result<Node> {
        let mut operands = Operands::new();
        let kind = self.nested(|r| content(r, &mut operands))?;
        Ok(self.inline_node(kind, &operands))
    }

    #[inline]
    fn node(&mut self) -> Result<Node> {
        if self.lex.token == Token::MetadataName {
            return self.node_in_place(|r, operands| r.specialized_node(false, operands));
        }
        self.lex.expect(b'!', "expected '!' here")?;
        self.node_after_mark()
    }

    /// A node, a string or a typed constant.
    #[inline]
    pub(super) fn metadata(&mut self) -> Result<Metadata> {
        if self.lex.token == Token::MetadataName {
            self.node().map(Metadata::from)
        } else if !self.lex.eat(b'!') {
            let ty = self.wrapped_type("expected metadata operand")?;
            self.constant(ty).map(Metadata::from)
        } else if self.lex.token == Token::String {
            self.symbol().map(Metadata::from)
        } else {
            self.node_after_mark().map(Metadata::from)
        }
    }

    fn wrapped_type(&mut self, message: &str) -> Result<Type> {
        let (at, ty) = (self.lex.start, self.type_or(message)?);
        check(ty != Type::METADATA, at, "invalid metadata-value-metadata roundtrip").map(|()| ty)
    }

    /// Metadata as an operand in a function, where it may hold local values.
    pub(super) fn metadata_value(&mut self) -> Result<Value> {
        if self.lex.token == Token::MetadataName && self.lex.text == b"DIArgList" {
            let mut values = Values::new();
            self.lex.advance();
            self.lex.expect(b'(', "expected '(' here")?;
            self.list_until(b')', "expected ')' here", |r| {
                let ty = r.wrapped_type("expected value-as-metadata operand")?;
                r.value(ty).map(|value| values.push(value))
            })?;
            return Ok(self.f.wrap_list(&values));
        }
        if self.lex.token == Token::MetadataName || self.lex.at(b'!') {
            return Ok(Value::from_metadata(self.metadata()?).expect("a node or a string"));
        }
        let ty = self.wrapped_type("expected metadata operand")?;
        self.value(ty).map(|value| self.f.wrap(value))
    }

    /// `!kind !node`
    #[inline]
    pub(super) fn attachment(&mut self) -> Result<(MdKind, Node)> {
        let kind = if self.lex.text == b"dbg" {
            MdKind::DBG
        } else {
            self.cx.md_kind(&self.lex.unescaped())
        };
        if !kind.is_fixed() && self.seen_kinds.insert(kind) {
            self.found.custom_kinds.push(kind);
        }
        self.lex.advance();
        Ok((kind, self.node()?))
    }

    /// `#dbg_…(…)`
    pub(super) fn debug_record(&mut self) -> Result<Record> {
        let message = "debug record should not appear in a module containing debug info intrinsics";
        check(!self.found.has_debug_intrinsics, self.lex.start, message)?;
        self.found.has_records = true;
        self.lex.advance();
        let at = self.lex.start;
        let Some(kind) =
            self.lex.keyword(|word| RecordKind::from_name(word.strip_prefix(b"dbg_")?))
        else {
            return error(at, "expected debug record type here");
        };
        self.lex.expect(b'(', "Expected '(' here")?;
        let (has_value, is_assignment) = (kind != RecordKind::Label, kind == RecordKind::Assign);
        let value = self.record_field(has_value, Self::metadata_value)?;
        let variable = self.node()?;
        self.lex.expect(b',', "Expected ',' here")?;
        let expression = self.record_field(has_value, Self::node)?;
        let assign_id = self.record_field(is_assignment, Self::node)?;
        let address = self.record_field(is_assignment, Self::metadata_value)?;
        let address_expression = self.record_field(is_assignment, Self::node)?;
        let location = Some(self.node()?);
        self.lex.expect(b')', "Expected ')' here")?;
        Ok(Record {
            kind,
            variable,
            location,
            value,
            expression,
            assign_id,
            address,
            address_expression,
        })
    }

    fn record_field<T>(
        &mut self,
        present: bool,
        read: fn(&mut Self) -> Result<T>,
    ) -> Result<Option<T>> {
        if !present {
            return Ok(None);
        }
        let value = read(self)?;
        self.lex.expect(b',', "Expected ',' here").map(|()| Some(value))
    }
}
