//! Metadata. Debug-info nodes are printed from their table.

use super::Printer;
use crate::is_name_byte;
use litkit_ir::dwarf::{self, Names};
use litkit_ir::{
    Attachments, Field, FieldSpec, FieldType, Metadata, MetadataKind, NamedMetadata, Node,
    NodeKind, NodeRef, Wrapped,
};

const FIXED_POINT_RATIONAL: u64 = dwarf::FIXED_POINT.of("Rational");

impl Printer<'_> {
    /// Metadata as an operand: a node by its number, a string, a typed constant or `null`.
    #[inline]
    pub fn metadata(&mut self, metadata: Metadata) -> &mut Self {
        let cx = self.cx;
        match metadata.kind() {
            MetadataKind::Node(node) => match self.numbering.node_number(node) {
                Some(number) => self.put("!").number(number),
                None if matches!(cx.node(node).kind, NodeKind::Expression | NodeKind::Location) => {
                    self.node_body(node)
                }
                None => self.put("<badref>"),
            },
            MetadataKind::Null => self.put("null"),
            MetadataKind::Number => self.number(cx.as_number(metadata).unwrap_or(0)),
            MetadataKind::String(text) => self.put("!").quoted(cx.text(text)),
            MetadataKind::Constant(constant) => self.typed_constant(constant),
        }
    }

    pub(super) fn wrapped(&mut self, wrapped: Wrapped) -> &mut Self {
        let f = self.body();
        let is_list = f.is_arg_list(wrapped);
        self.put_if(is_list, "!DIArgList(");
        self.joined(", ", f.wrapped_values(wrapped).iter().copied(), Self::typed_operand)
            .put_if(is_list, ")")
    }

    fn metadata_name(&mut self, name: &[u8]) -> &mut Self {
        self.put("!");
        for (index, &byte) in name.iter().enumerate() {
            if is_name_byte(byte) && (index > 0 || !byte.is_ascii_digit()) {
                self.out.push(byte);
            } else {
                self.hex_escape(byte);
            }
        }
        self
    }

    #[inline]
    pub(super) fn attachments(&mut self, before: &str, attachments: Attachments) -> &mut Self {
        let cx = self.cx;
        self.joined("", attachments.items(cx), |p, &(kind, node)| {
            p.put(before).metadata_name(cx.md_kind_name(kind)).put(" ").metadata(node.into())
        })
    }

    /// Its line, with the newline.
    pub fn named_metadata(&mut self, named: &NamedMetadata) -> &mut Self {
        self.metadata_name(self.cx.text(named.name)).put(" = !{");
        self.joined(", ", named.nodes.iter().map(|&node| node.into()), Self::metadata).put("}\n")
    }

    /// `!N = …`, without a newline. An expression has no number, and is only its body.
    pub fn node_definition(&mut self, node: Node) -> &mut Self {
        if self.numbering.node_number(node).is_some() {
            self.metadata(node.into()).put(" = ");
        }
        self.node_body(node)
    }

    fn node_body(&mut self, node: Node) -> &mut Self {
        let node = self.cx.node(node);
        self.put_if(node.distinct && node.kind != NodeKind::Expression, "distinct ").put("!");
        if node.kind == NodeKind::Tuple {
            return self.put("{").joined(", ", node.operands(), Self::metadata).put("}");
        }
        self.put(node.kind.name()).put("(");
        if node.kind == NodeKind::Expression {
            return self
                .expression(&node.elements().collect::<smallvec::SmallVec<[u64; 16]>>())
                .put(")");
        }
        let fields = node.kind.fields().iter().map(|spec| (spec, node.get(spec.field)));
        let cx = self.cx;
        let shown = fields.filter(|&(spec, value)| is_shown(cx, &node, spec, value));
        self.joined(", ", shown, |p, (spec, value)| {
            p.put(spec.field.name()).put(": ").field(&node, spec, value)
        });
        self.put(")")
    }

    fn expression(&mut self, elements: &[u64]) -> &mut Self {
        if !dwarf::op::is_valid(elements) {
            return self.joined(", ", elements.iter().copied(), Self::number);
        }
        self.joined(", ", dwarf::op::split(elements), |p, operation| {
            p.named_number(&dwarf::OPERATION, operation[0]);
            match *operation {
                [dwarf::op::CONVERT, bits, encoding] => {
                    p.put(", ").number(bits).put(", ").named_number(&dwarf::ENCODING, encoding)
                }
                _ => p.joined("", &operation[1..], |p, &argument| p.put(", ").number(argument)),
            }
        })
    }

    fn named_number(&mut self, names: &Names, value: u64) -> &mut Self {
        match names.name(value) {
            Some(name) => self.put(names.prefix).put(name),
            None => self.number(value),
        }
    }

    fn flag_names(&mut self, prefix: &str, table: &[(&str, u32)], mut rest: u32) -> &mut Self {
        let start = self.out.len();
        for &(name, bits) in table {
            if rest & bits == bits {
                rest &= !bits;
                self.put_if(self.out.len() > start, " | ").put(prefix).put(name);
            }
        }
        let named_any = self.out.len() > start;
        if rest != 0 || !named_any { self.put_if(named_any, " | ").number(rest) } else { self }
    }

    #[inline]
    fn field(&mut self, node: &NodeRef, spec: &FieldSpec, value: Metadata) -> &mut Self {
        use FieldType::*;
        let cx = self.cx;
        let number = || cx.as_number(value).unwrap_or(0);
        let int = || {
            value.as_constant().filter(|&constant| {
                cx.constant_type(constant).is_int() && cx.as_int(constant).is_some()
            })
        };
        match spec.ty {
            Any | Ref => self.metadata(value),
            Unsigned(_) => self.number(number()),
            I32 => self.number(number() as i64),
            Bool => self.put(if value.is_null() { "false" } else { "true" }),
            Named(names) => self.named_number(names, number()),
            Flags => self.flag_names("DIFlag", dwarf::FLAGS, number() as u32),
            SubprogramFlags => {
                self.flag_names("DISPFlag", dwarf::SUBPROGRAM_FLAGS, number() as u32)
            }
            Text | NonEmptyText | OptionalText => {
                self.quoted(cx.as_text(value).unwrap_or_default())
            }
            List => {
                let elements = node.operands().skip(node.kind.fields().len() - 1);
                self.put("{").joined(", ", elements, Self::metadata).put("}")
            }
            Size | OptionalU32 if int().is_some() => self.number(node.number(spec.field)),
            OptionalEnumKind => self.named_number(&dwarf::ENUM_KIND, node.number(spec.field)),
            BigInt => {
                let signed = node.get(Field::IsUnsigned).is_null();
                match int().and_then(|constant| cx.as_int(constant)) {
                    Some(value) if !signed => self.put(&value.to_unsigned().to_string()),
                    Some(_) => self.joined("", int(), Self::signed),
                    None => self.put("0"),
                }
            }
            Bound if int().is_some() => self.joined("", int(), Self::signed),
            ExprBound => match value.as_node().map(|bound| cx.node(bound)) {
                Some(bound)
                    if bound.kind == NodeKind::Expression
                        && bound.len() == 2
                        && bound.elements().next() == Some(dwarf::op::CONSTS) =>
                {
                    self.joined("", bound.elements().last(), |p, value| p.number(value as i64))
                }
                _ => self.metadata(value),
            },
            Size | OptionalU32 | Bound | ConstantBound => self.metadata(value),
        }
    }
}

#[inline]
fn is_shown(cx: &litkit_ir::Context, node: &NodeRef, spec: &FieldSpec, value: Metadata) -> bool {
    let is_set = |field| !node.get(field).is_null();
    match (node.kind, spec.field) {
        (NodeKind::Location, _) => spec.always || !value.is_null(),
        (NodeKind::Subprogram, Field::VirtualIndex) => {
            !value.is_null() || node.number(Field::SpFlags) & dwarf::SUBPROGRAM_VIRTUALITY != 0
        }
        (NodeKind::Generic, Field::Operands) => node.len() >= node.kind.fields().len(),
        (NodeKind::CompileUnit, Field::Language) => !is_set(Field::SourceLanguageName),
        (NodeKind::FixedPointType, Field::Factor) => {
            node.number(Field::Kind) != FIXED_POINT_RATIONAL && !value.is_null()
        }
        (NodeKind::FixedPointType, Field::Numerator | Field::Denominator) => {
            node.number(Field::Kind) == FIXED_POINT_RATIONAL
        }
        (NodeKind::MacroFile, Field::Type) => false,
        (
            _,
            Field::PtrAuthIsAddressDiscriminated
            | Field::PtrAuthIsaPointer
            | Field::PtrAuthAuthenticatesNullValues,
        ) => is_set(Field::PtrAuthKey),
        (_, Field::PtrAuthExtraDiscriminator) => is_set(Field::PtrAuthKey) && !value.is_null(),
        (_, Field::Size | Field::Offset)
            if value.as_constant().is_some_and(|size| cx.is_zero(size)) =>
        {
            false
        }
        _ => spec.always || value != cx.number(spec.default.into()),
    }
}
