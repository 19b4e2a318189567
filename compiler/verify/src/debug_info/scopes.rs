//! The nodes that describe files, units, subprograms, blocks and variables.

use super::{Item, is};
use crate::fault::Check;
use litkit_ir::dwarf::{self, SUBPROGRAM_DEFINITION};
use litkit_ir::{Field, Metadata, NodeKind, NodeKind::*, NodeRef};

const ALL_CALLS_DESCRIBED: u64 = 1 << 29;

fn is_definition(subprogram: NodeRef) -> bool {
    subprogram.number(Field::SpFlags) & SUBPROGRAM_DEFINITION != 0
}

fn is_declaration(node: NodeRef) -> bool {
    node.kind == Subprogram && !is_definition(node)
}

impl Item<'_> {
    fn node_in(self, field: Field) -> Option<NodeRef> {
        self.checker.as_node(self.content.get(field))
    }

    /// Code belongs to a definition, never to a member's declaration.
    #[inline]
    fn code_scope(self, message: &str) -> Check {
        let scope = self.node_in(Field::Scope).filter(|scope| scope.kind.is_local_scope());
        let scope = require!(scope, message, self.node, self.content.get(Field::Scope));
        self.holds(!is_declaration(scope), "scope points into the type hierarchy")
    }

    #[inline]
    pub(super) fn location(self) -> Check {
        self.code_scope("location requires a valid scope")?;
        self.optional(Field::InlinedAt, is(Location), "inlined-at should be a location")
    }

    pub(super) fn lexical_block(self) -> Check {
        self.aside(self.code_scope("invalid local scope"));
        self.holds(
            self.has(Field::Line) || !self.has(Field::Column),
            "cannot have column info without line info",
        )
    }

    pub(super) fn file(self) -> Check {
        let digits = match dwarf::CHECKSUM.name(self.content.number(Field::ChecksumKind)) {
            Some("MD5") => 32,
            Some("SHA1") => 40,
            Some("SHA256") => 64,
            _ => return Ok(()),
        };
        let checksum = self.content.string(Field::Checksum);
        self.holds(checksum.len() == digits, "invalid checksum length")?;
        self.holds(checksum.iter().all(u8::is_ascii_hexdigit), "invalid checksum")
    }

    pub(super) fn compile_unit(self) -> Check {
        let (node, file) = (self.node, self.content.get(Field::File));
        let name = require!(
            self.node_in(Field::File).filter(|file| file.kind == File),
            "invalid file",
            node,
            file
        )
        .string(Field::Filename);
        ensure!(!name.is_empty(), "invalid filename", node, file);
        let is_enum = |ty: NodeRef| {
            ty.kind == CompositeType && dwarf::TAG.name(ty.tag()) == Some("enumeration_type")
        };
        let other =
            self.misfit(Field::Enums, "invalid enum list", |ty, _| ty.is_some_and(is_enum))?;
        ensure!(other.is_none(), "invalid enum type", node, self.content.get(Field::Enums), other);
        let other = self.misfit(Field::RetainedTypes, "invalid retained type list", |ty, _| {
            ty.is_some_and(|ty| ty.kind.is_type() || is_declaration(ty))
        })?;
        ensure!(other.is_none(), "invalid retained type", node, other);
        self.list(
            Field::Globals,
            is(GlobalVariableExpression),
            ["invalid global variable list", "invalid global variable ref"],
        )?;
        self.list(
            Field::Imports,
            is(ImportedEntity),
            ["invalid imported entity list", "invalid imported entity ref"],
        )?;
        self.macros(Field::Macros)?;
        self.checker.shared.gathered().compile_units.push(node);
        Ok(())
    }

    pub(super) fn subprogram(self) -> Check {
        let (node, content) = (self.node, self.content);
        self.scope_and_file()?;
        ensure!(
            self.has(Field::File) || !self.has(Field::Line),
            "line specified with no file",
            node,
            content.number(Field::Line)
        );
        self.optional(Field::Type, is(SubroutineType), "invalid subroutine type")?;
        self.optional(Field::ContainingType, NodeKind::is_type, "invalid containing type")?;
        self.template_parameters();
        let declares = !self.has(Field::Declaration)
            || self.node_in(Field::Declaration).is_some_and(is_declaration);
        ensure!(declares, "invalid subprogram declaration", node, content.get(Field::Declaration));
        self.optional(Field::RetainedNodes, is(Tuple), "invalid retained nodes list")?;
        self.node_in(Field::RetainedNodes)
            .iter()
            .flat_map(NodeRef::operands)
            .try_for_each(|retained| self.retained(retained))?;
        self.reference_flags()?;
        if is_definition(content) {
            self.definition()?;
        } else {
            self.holds(
                !self.has(Field::Unit),
                "subprogram declarations must not have a compile unit",
            )?;
            ensure!(
                !self.has(Field::Declaration),
                "subprogram declaration must not have a declaration field"
            );
        }
        self.list(
            Field::ThrownTypes,
            NodeKind::is_type,
            ["invalid thrown types list", "invalid thrown type"],
        )?;
        ensure!(
            is_definition(content) || !self.has_flags(ALL_CALLS_DESCRIBED),
            "DIFlagAllCallsDescribed must be attached to a definition"
        );
        Ok(())
    }

    fn definition(self) -> Check {
        self.holds(self.content.distinct, "subprogram definitions must be distinct")?;
        self.holds(self.has(Field::Unit), "subprogram definitions must have a compile unit")?;
        self.optional(Field::Unit, is(CompileUnit), "invalid unit type")?;
        let is_merged = |scope: NodeRef| {
            !scope.get(Field::Identifier).is_null()
                && self.checker.shared.options.merges_debug_types
        };
        self.holds(
            self.has(Field::Declaration) || !self.node_in(Field::Scope).is_some_and(is_merged),
            "definition subprograms cannot be nested within DICompositeType when enabling ODR",
        )
    }

    fn retained(self, retained: Metadata) -> Check {
        let (node, list) = (self.node, self.content.get(Field::RetainedNodes));
        let says = |rule: &str| format!("invalid retained nodes, {rule}");
        ensure!(!retained.is_null(), "nullptr in retained nodes", node, list);
        let content = self
            .checker
            .as_node(retained)
            .filter(|content| matches!(content.kind, LocalVariable | Label | ImportedEntity));
        let scope = require!(
            content,
            says("expected DILocalVariable, DILabel or DIImportedEntity"),
            node,
            list,
            retained
        )
        .get(Field::Scope);
        ensure!(
            self.checker.kind_of(scope).is_some_and(NodeKind::is_local_scope),
            says("retained node is not local"),
            node,
            list,
            retained
        );
        let owner = self.checker.subprogram_of(scope);
        ensure!(
            owner == Some(node),
            says("retained node does not belong to subprogram"),
            node,
            list,
            retained,
            scope
        );
        Ok(())
    }

    pub(super) fn global_variable(self) -> Check {
        self.aside(self.scope_and_file());
        self.type_reference()?;
        self.holds(
            self.has(Field::Type) || !self.has(Field::IsDefinition),
            "missing global variable type",
        )?;
        self.optional(Field::Declaration, is(DerivedType), "invalid static data member declaration")
    }

    pub(super) fn global_variable_expression(self) -> Check {
        let checker = self.checker;
        let variable = require!(self.content.node(Field::Var), "missing variable");
        self.optional(Field::Var, is(GlobalVariable), "invalid global variable ref")?;
        self.aside(checker.debug_node(variable, checker.cx.node(variable)));
        self.optional(Field::Expr, is(Expression), "invalid expression")?;
        let Some(expression) = self.content.node(Field::Expr) else { return Ok(()) };
        self.aside(checker.debug_node(expression, checker.cx.node(expression)));
        checker.fragment(variable, checker.cx.node(expression), self.node.into())
    }

    pub(super) fn local_variable(self) -> Check {
        self.aside(self.scope_and_file());
        self.type_reference()?;
        self.local_scope("local variable requires a valid scope")?;
        self.optional(Field::Type, |kind| kind != SubroutineType, "invalid type")
    }
}
