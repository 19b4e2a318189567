//! The locations of instructions, and the chains that lead from a node to its subprogram.

use crate::body::Body;
use crate::checker::Checker;
use crate::fault::Check;
use crate::metadata::Locations;
use litkit_ir::{Field, Inst, MdKind, Metadata, Node, NodeKind, NodeRef};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use std::cell::RefCell;

/// Where the chain through each node ends; `None` if it is broken or goes in a circle.
#[derive(Default)]
pub(crate) struct Chains(RefCell<FxHashMap<Node, Option<Node>>>);

impl Checker<'_> {
    /// Follows `link` until it names no field. One kind of node is only ever in one kind of chain.
    #[inline]
    fn chain_end(&self, start: Metadata, link: impl Fn(&NodeRef) -> Option<Field>) -> Option<Node> {
        let (mut next, mut passed) = (start.as_node(), SmallVec::<[Node; 8]>::new());
        let mut ends = self.known.chains.0.borrow_mut();
        while let Some(node) = next {
            let content = self.cx.node(node);
            let Some(field) = link(&content) else { break };
            if let Some(&end) = ends.get(&node) {
                next = end;
                break;
            }
            ends.insert(node, None);
            passed.push(node);
            next = content.node(field);
        }
        passed.into_iter().for_each(|node| _ = ends.insert(node, next));
        next
    }

    pub(super) fn subprogram_of(&self, scope: Metadata) -> Option<Node> {
        let link = |scope: &NodeRef| {
            matches!(scope.kind, NodeKind::LexicalBlock | NodeKind::LexicalBlockFile)
                .then_some(Field::Scope)
        };
        self.chain_end(scope, link).filter(|&end| self.cx.node(end).kind == NodeKind::Subprogram)
    }

    /// The scope of the call, in the function itself, that a location was inlined into.
    fn outermost_scope(&self, location: NodeRef) -> Option<Metadata> {
        let link = |location: &NodeRef| location.node(Field::InlinedAt).and(Some(Field::InlinedAt));
        let outermost = match location.node(Field::InlinedAt) {
            Some(call) => self.cx.node(self.chain_end(call.into(), link)?),
            None => location,
        };
        Some(outermost.get(Field::Scope))
    }

    /// In bits, through typedefs and qualifiers.
    pub(super) fn size_of_variable(&self, variable: Node) -> Option<u64> {
        let link = |ty: &NodeRef| {
            (ty.kind == NodeKind::DerivedType && ty.number(Field::Size) == 0)
                .then_some(Field::BaseType)
        };
        let ty = self.chain_end(self.cx.node(variable).get(Field::Type), link)?;
        Some(self.cx.node(ty).number(Field::Size)).filter(|&size| size != 0)
    }
}

impl Body<'_> {
    #[inline]
    pub(crate) fn instruction_location(&self, inst: Inst, location: Node) -> Check {
        let content = self.cx.node(location);
        ensure_debug!(
            content.kind == NodeKind::Location,
            "invalid !dbg metadata attachment",
            inst,
            location
        );
        self.walk(location, Locations::Allowed);
        if !content.get(Field::AtomGroup).is_null()
            && let Some(subprogram) = self.subprogram_of(content.get(Field::Scope))
        {
            let has_keys = !self.cx.node(subprogram).get(Field::KeyInstructions).is_null();
            ensure_debug!(
                has_keys,
                "DbgLoc uses atomGroup but DISubprogram doesn't have Key Instructions enabled",
                location,
                subprogram
            );
        }
        Ok(())
    }

    /// Every location, apart from inlining, is in the function's own subprogram.
    pub(crate) fn locations_belong_here(&self) -> Check {
        let (f, Some(own)) = (self.f, self.subprogram) else { return Ok(()) };
        let (mut seen, mut last_scope) = (FxHashSet::default(), Metadata::NULL);
        for inst in f.all_insts() {
            let of_loop = f
                .attachment(inst, MdKind::LOOP)
                .into_iter()
                .flat_map(|node| self.cx.node(node).operands().skip(1));
            for location in
                f.location(inst).into_iter().chain(of_loop.filter_map(Metadata::as_node))
            {
                let content = self.cx.node(location);
                let is_as_before = content.get(Field::Scope) == last_scope
                    && content.get(Field::InlinedAt).is_null();
                if content.kind == NodeKind::Location && !is_as_before {
                    self.report(self.location_belongs_here(own, inst, location, &mut seen));
                    last_scope = if content.get(Field::InlinedAt).is_null() {
                        content.get(Field::Scope)
                    } else {
                        last_scope
                    };
                }
            }
            if self.debug_info_is_broken.get() {
                break;
            }
        }
        Ok(())
    }

    fn location_belongs_here(
        &self,
        own: Node,
        inst: Inst,
        location: Node,
        seen: &mut FxHashSet<Option<Node>>,
    ) -> Check {
        let (content, function) = (self.cx.node(location), self.f.global());
        let parent = content.get(Field::Scope);
        ensure_debug!(
            self.kind_of(parent).is_some_and(NodeKind::is_local_scope),
            "DILocation's scope must be a DILocalScope",
            own,
            function,
            inst,
            location,
            parent
        );
        let scope = self.outermost_scope(content);
        let subprogram = scope.and_then(|scope| self.subprogram_of(scope));
        let is_excused = subprogram == Some(own) || !seen.insert(subprogram);
        ensure_debug!(
            is_excused,
            "!dbg attachment points at wrong subprogram for function",
            own,
            function,
            inst,
            location,
            scope,
            subprogram
        );
        Ok(())
    }
}
