//! The walk over metadata, named metadata, and alias scopes.

mod flags;
mod profile;
mod tbaa;

pub(crate) use tbaa::TbaaCache;

use crate::checker::{Checker, Mode};
use crate::fault::{Check, Subject};
use litkit_ir::{EntityRef, NamedMetadata, Node, NodeKind, NodeRef};
use smallvec::SmallVec;
use std::sync::atomic::Ordering::Relaxed;

/// Whether a `DILocation` may be found below a node.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Locations {
    Allowed,
    Forbidden,
}

impl Checker<'_> {
    /// Checks a node and those below it, depth first, each once.
    #[inline]
    pub(crate) fn walk(&self, root: Node, locations: Locations) {
        let Some((content, locations)) = self.enter(root, locations) else { return };
        let mut stack = SmallVec::<[_; 8]>::new();
        stack.push((root, content.operands(), locations));
        while let Some(&mut (parent, ref mut operands, locations)) = stack.last_mut() {
            let Some(child) = operands.find_map(|operand| operand.as_node()) else {
                stack.pop();
                continue;
            };
            if locations == Locations::Forbidden && self.is_location(child) {
                self.report(Err(fault!(
                    "DILocation not allowed within this metadata node",
                    parent,
                    child
                )
                .of_debug_info()));
                stack.pop();
            } else if let Some((content, locations)) = self.enter(child, locations) {
                stack.push((child, content.operands(), locations));
            }
        }
    }

    #[inline]
    fn is_location(&self, node: Node) -> bool {
        self.cx.node(node).kind == NodeKind::Location
    }

    /// Checks a node itself, unless that has been done, and says how to go on below it.
    ///
    /// A node is judged by the first path to it, and screening has no first. So it keeps a mark
    /// for each kind of path, and allows locations only in the nodes that ever hold them.
    #[inline]
    fn enter(&self, node: Node, mut locations: Locations) -> Option<(NodeRef, Locations)> {
        let marks = &self.shared.visited[2 * node.index()..][..2];
        if marks[0].load(Relaxed) {
            return None;
        }
        let content = self.cx.node(node);
        let mut mark = &marks[0];
        if matches!(self.shared.mode, Mode::Screen) && locations == Locations::Allowed {
            match content.kind {
                NodeKind::Tuple | NodeKind::Location if marks[1].load(Relaxed) => return None,
                NodeKind::Tuple | NodeKind::Location => mark = &marks[1],
                _ => locations = Locations::Forbidden,
            }
        }
        mark.store(true, Relaxed);
        match content.kind {
            NodeKind::Tuple => self.report(self.loop_property(node, content)),
            NodeKind::CompileUnit if self.shared.is_one_function() => return None,
            _ => self.report(self.debug_node(node, content)),
        }
        Some((content, locations))
    }

    fn loop_property(&self, node: Node, content: NodeRef) -> Check {
        if self.cx.as_text(content.operand(0)) == Some(b"llvm.loop.estimated_trip_count") {
            ensure!(content.len() == 2, "Expected two operands", node);
            let fits = self.as_int(content.operand(1)).is_some_and(|count| count.bits() <= 32);
            ensure!(
                fits,
                "Expected second operand to be an integer constant of type i32 or smaller",
                node
            );
        }
        Ok(())
    }

    pub(crate) fn named_metadata(&self, named: &NamedMetadata) -> Check {
        let (name, list) = (self.cx.text(named.name), Subject::NamedMetadata(named.name));
        let is_units = name == b"llvm.dbg.cu";
        ensure_debug!(
            is_units || !name.starts_with(b"llvm.dbg."),
            "unrecognized named metadata node in the llvm.dbg namespace",
            list
        );
        for &node in &named.nodes {
            ensure_debug!(
                !is_units || self.cx.node(node).kind == NodeKind::CompileUnit,
                "invalid compile unit",
                list,
                node
            );
            self.walk(node, Locations::Allowed);
        }
        Ok(())
    }

    pub(crate) fn well_known_lists(&self) {
        self.report(self.list_of_strings("llvm.ident"));
        self.report(self.list_of_strings("llvm.commandline"));
        for named in self
            .module
            .named_metadata
            .iter()
            .filter(|named| self.cx.text(named.name) == b"llvm.errno.tbaa")
        {
            if named.nodes.is_empty() {
                self.report(Err(fault!(
                    "llvm.errno.tbaa must have at least one operand",
                    Subject::NamedMetadata(named.name)
                )));
            }
            named.nodes.iter().for_each(|&tag| self.report(self.access_tag(None, tag)));
        }
    }

    fn list_of_strings(&self, name: &str) -> Check {
        for &node in self.module.named_nodes(name) {
            ensure!(
                self.cx.node(node).len() == 1,
                format!("incorrect number of operands in {name} metadata"),
                node
            );
            let only = self.cx.node(node).operand(0);
            ensure!(
                only.as_string().is_some(),
                format!(
                    "invalid value for {name} metadata entry operand(the operand should be a \
                     string)"
                ),
                only
            );
        }
        Ok(())
    }

    pub(crate) fn scope_list(&self, list: Node) {
        let rules = || {
            self.cx.node(list).operands().try_for_each(|scope| {
                self.report(self.alias_scope(require!(
                    scope.as_node(),
                    "scope list must consist of MDNodes",
                    list
                )));
                Ok(())
            })
        };
        if !self.known.scope_lists.borrow().contains(&list) && self.holds(rules) {
            self.known.scope_lists.borrow_mut().insert(list);
        }
    }

    fn alias_scope(&self, scope: Node) -> Check {
        let has_identity = |node: Node| {
            self.cx.node(node).operand(0) == node.into()
                || self.cx.node(node).operand(0).as_string().is_some()
        };
        let is_named = |content: NodeRef, at: usize| {
            content.len() <= at || content.operand(at).as_string().is_some()
        };
        let content = self.cx.node(scope);
        ensure!(matches!(content.len(), 2 | 3), "scope must have two or three operands", scope);
        ensure!(
            has_identity(scope),
            "first scope operand must be self-referential or string",
            scope
        );
        ensure!(is_named(content, 2), "third scope operand must be string (if used)", scope);
        let domain =
            require!(content.operand(1).as_node(), "second scope operand must be MDNode", scope);
        ensure!(
            matches!(self.cx.node(domain).len(), 1 | 2),
            "domain must have one or two operands",
            domain
        );
        ensure!(
            has_identity(domain),
            "first domain operand must be self-referential or string",
            domain
        );
        ensure!(
            is_named(self.cx.node(domain), 1),
            "second domain operand must be string (if used)",
            domain
        );
        Ok(())
    }
}
