//! The nodes that describe types.

use super::{Item, is, is_computed};
use crate::fault::Check;
use litkit_ir::{Field, NodeKind, NodeRef, dwarf};

const BLOCK_BY_REFERENCE: u64 = 1 << 4;
const VECTOR: u64 = 1 << 11;
const STATIC_MEMBER: u64 = 1 << 12;
const BOTH_REFERENCES: u64 = 3 << 13;
pub(super) const BOTH_ENDIAN: u64 = 3 << 27;

const CONSTANT_SIZE: &str = "SizeInBits must be a constant";
const ANY_SIZE: &str = "SizeInBits must be a constant or DIVariable or DIExpression";

impl Item<'_> {
    /// The field is null, a constant, or a node of a kind that fits.
    fn is_number(self, field: Field, fits: impl Fn(NodeKind) -> bool) -> bool {
        let value = self.content.get(field);
        value.is_null() || value.as_constant().is_some() || self.kind(field).is_some_and(fits)
    }

    fn bound(self, field: Field) -> Check {
        let may_be_member = self.content.kind == NodeKind::SubrangeType
            && matches!(field, Field::LowerBound | Field::UpperBound);
        let fits = |kind| is_computed(kind) || may_be_member && kind == NodeKind::DerivedType;
        let more = if may_be_member { " or DIDerivedType" } else { "" };
        ensure!(
            self.is_number(field, fits),
            format!("{field:?} must be signed constant or DIVariable or DIExpression{more}"),
            self.node
        );
        Ok(())
    }

    pub(super) fn subrange(self) -> Check {
        self.holds(
            !self.has(Field::Count) || !self.has(Field::UpperBound),
            "Subrange can have any one of count or upperBound",
        )?;
        self.bound(Field::Count)?;
        let count = self.checker.as_int(self.content.get(Field::Count));
        self.holds(
            count.is_none_or(|count| !count.is_negative() || count.is_all_ones()),
            "invalid subrange count",
        )?;
        [Field::LowerBound, Field::UpperBound, Field::Stride]
            .into_iter()
            .try_for_each(|field| self.bound(field))
    }

    pub(super) fn generic_subrange(self) -> Check {
        self.holds(
            !self.has(Field::Count) || !self.has(Field::UpperBound),
            "GenericSubrange can have any one of count or upperBound",
        )?;
        for (field, is_required) in [
            (Field::Count, false),
            (Field::LowerBound, true),
            (Field::UpperBound, false),
            (Field::Stride, true),
        ] {
            ensure!(
                !is_required || self.has(field),
                format!("GenericSubrange must contain {}", field.name()),
                self.node
            );
            self.bound(field)?;
        }
        Ok(())
    }

    pub(super) fn subrange_type(self) -> Check {
        ensure!(
            !self.has(Field::BaseType) || self.kind(Field::BaseType).is_some_and(NodeKind::is_type),
            "BaseType must be a type"
        );
        [Field::LowerBound, Field::UpperBound, Field::Stride, Field::Bias]
            .into_iter()
            .try_for_each(|field| self.bound(field))?;
        ensure!(self.is_number(Field::Size, |_| false), CONSTANT_SIZE);
        Ok(())
    }

    pub(super) fn basic_type(self) -> Check {
        self.tag_among(&["base_type", "unspecified_type", "string_type"])?;
        ensure!(self.is_number(Field::Size, |_| false), CONSTANT_SIZE);
        Ok(())
    }

    pub(super) fn fixed_point_type(self) -> Check {
        self.aside(self.basic_type());
        self.tag_among(&["base_type"])?;
        let encoding = dwarf::ENCODING.name(self.content.number(Field::Encoding));
        self.holds(
            matches!(encoding, Some("signed_fixed" | "unsigned_fixed")),
            "invalid encoding",
        )?;
        let is_zero =
            |field| self.checker.as_int(self.content.get(field)).is_none_or(|int| int.is_zero());
        match dwarf::FIXED_POINT.name(self.content.number(Field::Kind)) {
            None => self.holds(false, "invalid kind"),
            Some("Rational") => {
                self.holds(!self.has(Field::Factor), "factor should be 0 for rationals")
            }
            Some(_) => self.holds(
                is_zero(Field::Numerator) && is_zero(Field::Denominator),
                "numerator and denominator should be 0 for non-rationals",
            ),
        }
    }

    fn scope_and_base(self) -> Check {
        self.optional(Field::Scope, NodeKind::is_scope, "invalid scope")?;
        self.optional(Field::BaseType, NodeKind::is_type, "invalid base type")
    }

    pub(super) fn reference_flags(self) -> Check {
        self.holds(!self.has_flags(BOTH_REFERENCES), "invalid reference flags")
    }

    pub(super) fn derived_type(self) -> Check {
        self.aside(self.file_reference());
        let tag = dwarf::TAG.name(self.content.tag()).unwrap_or_default();
        match tag {
            "ptr_to_member_type" => self.optional(
                Field::ExtraData,
                NodeKind::is_type,
                "invalid pointer to member type",
            )?,
            "template_alias" => {
                self.optional(Field::ExtraData, is(NodeKind::Tuple), "invalid template parameters")?
            }
            "variable" if !self.has_flags(STATIC_MEMBER) => self.holds(false, "invalid tag")?,
            "member" | "inheritance" | "variable" => self.member_data()?,
            "set_type" => self.set_base()?,
            "pointer_type" | "reference_type" | "rvalue_reference_type" | "typedef" | "friend" => {}
            _ => self.tag_among(&[
                "const_type",
                "volatile_type",
                "restrict_type",
                "immutable_type",
                "atomic_type",
                "LLVM_ptrauth_type",
            ])?,
        }
        self.scope_and_base()?;
        let is_address = matches!(tag, "pointer_type" | "reference_type" | "rvalue_reference_type");
        self.holds(
            is_address || !self.has(Field::DwarfAddressSpace),
            "DWARF address space only applies to pointer or reference types",
        )?;
        ensure!(self.is_number(Field::Size, is_computed), ANY_SIZE);
        Ok(())
    }

    fn member_data(self) -> Check {
        let data = self.content.get(Field::ExtraData);
        let fits = |node: NodeRef| {
            node.kind == NodeKind::ObjCProperty
                || node.kind == NodeKind::Tuple
                    && node.len() == 1
                    && node.operand(0).as_constant().is_some()
        };
        ensure!(
            self.checker.as_node(data).is_none_or(fits),
            "extraData must be ConstantAsMetadata, MDString, DIObjCProperty, or MDTuple with \
             single ConstantAsMetadata operand",
            self.node,
            data
        );
        Ok(())
    }

    fn set_base(self) -> Check {
        let base = self.content.get(Field::BaseType);
        let is_ordinal = |base: NodeRef| match base.kind {
            NodeKind::CompositeType => dwarf::TAG.name(base.tag()) == Some("enumeration_type"),
            NodeKind::BasicType => matches!(
                dwarf::ENCODING.name(base.number(Field::Encoding)),
                Some("unsigned" | "signed" | "unsigned_char" | "signed_char" | "boolean")
            ),
            kind => kind == NodeKind::SubrangeType,
        };
        ensure!(
            base.is_null() || self.checker.as_node(base).is_some_and(is_ordinal),
            "invalid set base type",
            self.node,
            base
        );
        Ok(())
    }

    pub(super) fn composite_type(self) -> Check {
        self.aside(self.file_reference());
        self.tag_among(&[
            "structure_type",
            "class_type",
            "array_type",
            "union_type",
            "enumeration_type",
            "variant_part",
            "variant",
            "namelist",
        ])?;
        self.scope_and_base()?;
        let null = self.misfit(Field::Elements, "invalid composite elements", |_, element| {
            !element.is_null()
        })?;
        self.optional(Field::VtableHolder, NodeKind::is_type, "invalid vtable holder")?;
        self.reference_flags()?;
        self.holds(
            !self.has_flags(BLOCK_BY_REFERENCE),
            "DIBlockByRefStruct on DICompositeType is no longer supported",
        )?;
        self.holds(null.is_none(), "DISubprogram contains null entry in `elements` field")?;
        if self.has_flags(VECTOR) {
            let elements = self
                .checker
                .as_node(self.content.get(Field::Elements))
                .filter(|list| list.len() == 1);
            let tag = elements
                .and_then(|list| dwarf::TAG.name(self.checker.as_node(list.operand(0))?.tag()));
            self.holds(
                tag == Some("subrange_type"),
                "invalid vector, expected one element of type subrange",
            )?;
        }
        self.template_parameters();
        let selects = || {
            self.kind(Field::Discriminator) == Some(NodeKind::DerivedType)
                && self.has_tag(&["variant_part"])
        };
        ensure!(
            !self.has(Field::Discriminator) || selects(),
            "discriminator can only appear on variant part"
        );
        let is_array = self.has_tag(&["array_type"]);
        for field in [Field::DataLocation, Field::Associated, Field::Allocated, Field::Rank] {
            ensure!(
                is_array || !self.has(field),
                format!("{} can only appear in array type", field.name())
            );
        }
        self.holds(!is_array || self.has(Field::BaseType), "array types must have a base type")?;
        ensure!(self.is_number(Field::Size, is_computed), ANY_SIZE);
        Ok(())
    }

    pub(super) fn subroutine_type(self) -> Check {
        let other = self.misfit(Field::Types, "invalid composite elements", |ty, element| {
            element.is_null() || ty.is_some_and(|ty| ty.kind.is_type())
        })?;
        ensure!(
            other.is_none(),
            "invalid subroutine type ref",
            self.node,
            self.content.get(Field::Types),
            other
        );
        self.reference_flags()
    }
}
