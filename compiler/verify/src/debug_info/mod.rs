//! Debug info: its nodes, and the locations and records in functions.

mod locations;
mod records;
mod scopes;
mod types;

pub(crate) use locations::Chains;

use crate::checker::Checker;
use crate::fault::{Check, Subject};
use litkit_ir::dwarf::{self, op};
use litkit_ir::{Field, Metadata, Node, NodeKind, NodeRef};
use smallvec::SmallVec;

/// A debug-info node that is being checked.
#[derive(Clone, Copy)]
struct Item<'a> {
    checker: &'a Checker<'a>,
    node: Node,
    content: NodeRef,
}

impl Checker<'_> {
    /// The node's own rules; the nodes below it are checked in their turn.
    #[inline]
    pub(crate) fn debug_node(&self, node: Node, content: NodeRef) -> Check {
        Item { checker: self, node, content }.rules().map_err(|fault| fault.of_debug_info())
    }

    #[inline]
    fn kind_of(&self, metadata: Metadata) -> Option<NodeKind> {
        self.as_node(metadata).map(|content| content.kind)
    }

    pub(crate) fn compile_units_are_listed(&self) -> Check {
        // Merged types lead to the units of other modules.
        if !self.shared.options.merges_debug_types {
            let listed: rustc_hash::FxHashSet<_> =
                self.module.named_nodes("llvm.dbg.cu").iter().collect();
            let unlisted = self
                .shared
                .gathered()
                .compile_units
                .iter()
                .copied()
                .find(|unit| !listed.contains(unit));
            ensure_debug!(unlisted.is_none(), "DICompileUnit not listed in llvm.dbg.cu", unlisted);
        }
        Ok(())
    }

    /// A fragment must be a proper part of its variable.
    fn fragment(&self, variable: Node, expression: NodeRef, holder: Subject) -> Check {
        let elements: SmallVec<[u64; 8]> = expression.elements().collect();
        if let Some(&[_, offset, size]) =
            op::split(&elements).find(|operation| operation[0] == op::FRAGMENT)
            && let Some(whole) = self.size_of_variable(variable).filter(|_| op::is_valid(&elements))
        {
            ensure_debug!(
                offset.wrapping_add(size) <= whole,
                "fragment is larger than or outside of variable",
                holder,
                variable
            );
            ensure_debug!(size != whole, "fragment covers entire variable", holder, variable);
        }
        Ok(())
    }
}

fn is_variable(kind: NodeKind) -> bool {
    matches!(kind, NodeKind::GlobalVariable | NodeKind::LocalVariable)
}

/// Whether it can stand for a number that is known only at run time.
fn is_computed(kind: NodeKind) -> bool {
    is_variable(kind) || kind == NodeKind::Expression
}

fn is(wanted: NodeKind) -> impl Fn(NodeKind) -> bool {
    move |kind| kind == wanted
}

impl Item<'_> {
    #[inline]
    fn rules(self) -> Check {
        use NodeKind::*;
        let node = self.node;
        match self.content.kind {
            Tuple | AssignId => Ok(()),
            Location => self.location(),
            Expression => {
                ensure!(
                    op::is_valid(&self.content.elements().collect::<SmallVec<[u64; 8]>>()),
                    "invalid expression",
                    node
                );
                Ok(())
            }
            Generic => self.holds(self.content.tag() != 0, "invalid tag"),
            Enumerator => Ok(()),
            Subrange => self.subrange(),
            GenericSubrange => self.generic_subrange(),
            SubrangeType => self.subrange_type(),
            BasicType => self.basic_type(),
            FixedPointType => self.fixed_point_type(),
            StringType => self.tag_among(&["string_type"]).and_then(|()| {
                self.holds(!self.has_flags(types::BOTH_ENDIAN), "has conflicting flags")
            }),
            DerivedType => self.derived_type(),
            CompositeType => self.composite_type(),
            SubroutineType => self.subroutine_type(),
            TemplateTypeParameter => self.type_reference(),
            TemplateValueParameter => {
                self.checker.report(self.type_reference().map_err(|fault| fault.of_debug_info()));
                self.tag_among(&[
                    "template_value_parameter",
                    "GNU_template_template_param",
                    "GNU_template_parameter_pack",
                ])
            }
            File => self.file(),
            CompileUnit => self.compile_unit(),
            Subprogram => self.subprogram(),
            LexicalBlock | LexicalBlockFile => self.lexical_block(),
            Namespace => self.optional(Field::Scope, NodeKind::is_scope, "invalid scope ref"),
            CommonBlock => {
                self.optional(Field::Scope, NodeKind::is_scope, "invalid scope ref")?;
                self.optional(Field::Declaration, is(GlobalVariable), "invalid declaration")
            }
            Macro => {
                self.holds(
                    matches!(self.content.number(Field::Type), 1 | 2),
                    "invalid macinfo type",
                )?;
                self.holds(self.has(Field::Name), "anonymous macro")
            }
            MacroFile => {
                self.holds(self.content.number(Field::Type) == 3, "invalid macinfo type")?;
                self.file_reference()?;
                self.macros(Field::Nodes)
            }
            Module => self.holds(self.has(Field::Name), "anonymous module"),
            GlobalVariable => self.global_variable(),
            GlobalVariableExpression => self.global_variable_expression(),
            LocalVariable => self.local_variable(),
            Label => self
                .scope_and_file()
                .and_then(|()| self.local_scope("label requires a valid scope")),
            ObjCProperty => self.type_reference().and_then(|()| self.file_reference()),
            ImportedEntity => {
                self.tag_among(&["imported_module", "imported_declaration"])?;
                self.optional(
                    Field::Scope,
                    NodeKind::is_scope,
                    "invalid scope for imported entity",
                )?;
                let is_entity = |kind| {
                    !matches!(
                        kind,
                        Tuple
                            | Expression
                            | AssignId
                            | Location
                            | Macro
                            | MacroFile
                            | GlobalVariableExpression
                    )
                };
                self.optional(Field::Entity, is_entity, "invalid imported entity")
            }
        }
    }

    fn holds(self, condition: bool, message: &str) -> Check {
        ensure!(condition, message, self.node);
        Ok(())
    }

    /// Rules that the later ones do not depend on.
    fn aside(self, outcome: Check) {
        self.checker.report(outcome.map_err(|fault| fault.of_debug_info()));
    }

    fn has(self, field: Field) -> bool {
        !self.content.get(field).is_null()
    }

    fn has_flags(self, flags: u64) -> bool {
        self.content.number(Field::Flags) & flags == flags
    }

    fn has_tag(self, names: &[&str]) -> bool {
        dwarf::TAG.name(self.content.tag()).is_some_and(|name| names.contains(&name))
    }

    fn tag_among(self, names: &[&str]) -> Check {
        self.holds(self.has_tag(names), "invalid tag")
    }

    fn kind(self, field: Field) -> Option<NodeKind> {
        self.checker.kind_of(self.content.get(field))
    }

    /// The field is null, or a node of a kind that fits.
    #[inline]
    fn optional(self, field: Field, fits: impl Fn(NodeKind) -> bool, message: &str) -> Check {
        ensure!(
            !self.has(field) || self.kind(field).is_some_and(fits),
            message,
            self.node,
            self.content.get(field)
        );
        Ok(())
    }

    /// The first element of a tuple that does not fit. `message` is for a field that is no tuple.
    fn misfit(
        self,
        field: Field,
        message: &str,
        fits: impl Fn(Option<NodeRef>, Metadata) -> bool,
    ) -> Check<Option<Metadata>> {
        self.optional(field, is(NodeKind::Tuple), message)?;
        let mut elements = self
            .checker
            .as_node(self.content.get(field))
            .into_iter()
            .flat_map(|list| list.operands());
        Ok(elements.find(|&element| !fits(self.checker.as_node(element), element)))
    }

    /// The field is null, or a tuple of nodes of a kind that fits.
    fn list(
        self,
        field: Field,
        fits: impl Fn(NodeKind) -> bool,
        [not_a_list, misfit]: [&str; 2],
    ) -> Check {
        let other = self.misfit(field, not_a_list, |element, _| {
            element.is_some_and(|element| fits(element.kind))
        })?;
        let shows_list =
            !matches!(field, Field::Globals | Field::Imports | Field::Macros | Field::Nodes);
        ensure!(
            other.is_none(),
            misfit,
            self.node,
            shows_list.then(|| self.content.get(field)),
            other
        );
        Ok(())
    }

    fn macros(self, field: Field) -> Check {
        self.list(
            field,
            |kind| matches!(kind, NodeKind::Macro | NodeKind::MacroFile),
            ["invalid macro list", "invalid macro ref"],
        )
    }

    fn template_parameters(self) {
        let fits = |kind| {
            matches!(kind, NodeKind::TemplateTypeParameter | NodeKind::TemplateValueParameter)
        };
        self.aside(self.list(
            Field::TemplateParams,
            fits,
            ["invalid template params", "invalid template parameter"],
        ));
    }

    fn type_reference(self) -> Check {
        self.optional(Field::Type, NodeKind::is_type, "invalid type ref")
    }

    fn file_reference(self) -> Check {
        self.optional(Field::File, is(NodeKind::File), "invalid file")
    }

    fn scope_and_file(self) -> Check {
        self.optional(Field::Scope, NodeKind::is_scope, "invalid scope")?;
        self.file_reference()
    }

    fn local_scope(self, message: &str) -> Check {
        ensure!(
            self.kind(Field::Scope).is_some_and(NodeKind::is_local_scope),
            message,
            self.node,
            self.content.get(Field::Scope)
        );
        Ok(())
    }
}
