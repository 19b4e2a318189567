//! Alias scopes, and other lists of metadata.

use litkit_ir::{Attachments, Context, Function, Inst, Intrinsic, MdKind, Metadata, Module, Node};
use rustc_hash::FxHashMap;

/// A new node whose first operand is itself, as a scope's or a loop's is.
pub(crate) fn self_referring(cx: &Context, rest: &[Metadata]) -> Node {
    let node = cx.distinct_node(litkit_ir::NodeKind::Tuple, &[&[Metadata::NULL], rest].concat());
    cx.set_node_operand(node, 0, node.into());
    node
}

/// Adds the members of a list to an attachment that is a list. An access group stands for itself.
pub(crate) fn append_to_list(f: &mut Function, inst: Inst, kind: MdKind, more: Node) {
    let (cx, mut all) = (f.cx, Vec::new());
    let Some(old) = f.attachment(inst, kind) else {
        return f.set_attachment(inst, kind, Some(more));
    };
    for list in [old, more] {
        let is_group = kind == MdKind::ACCESS_GROUP && cx.node(list).is_empty();
        all.extend(cx.node(list).operands().chain(is_group.then_some(list.into())));
    }
    let mut seen = rustc_hash::FxHashSet::default();
    all.retain(|&member| seen.insert(member));
    f.set_attachment(inst, kind, Some(cx.tuple(&all)));
}

/// New scopes for a copy of some code.
pub(crate) struct ScopeCopies {
    /// Of scopes, domains and lists.
    copies: FxHashMap<Node, Node>,
    /// Otherwise only the scopes in `copies` are replaced, and domains stay.
    renews_all: bool,
}

impl ScopeCopies {
    pub(crate) fn of_all() -> ScopeCopies {
        ScopeCopies { copies: FxHashMap::default(), renews_all: true }
    }

    /// For the scopes that these instructions declare.
    pub(crate) fn of_declared(
        module: &Module,
        f: &Function,
        insts: impl Iterator<Item = Inst>,
    ) -> ScopeCopies {
        let (cx, lists) = (f.cx, insts.filter_map(|inst| declared_list(module, f, inst)));
        let scopes = lists.flat_map(|list| cx.node(list).operands()).filter_map(Metadata::as_node);
        let copy =
            |scope| (scope, self_referring(cx, &Vec::from_iter(cx.node(scope).operands().skip(1))));
        ScopeCopies { copies: scopes.map(copy).collect(), renews_all: false }
    }

    pub(crate) fn apply(&mut self, module: &Module, f: &mut Function, inst: Inst) {
        if !self.renews_all && self.copies.is_empty() {
            return;
        }
        if let Some(list) = declared_list(module, f, inst) {
            f.set_operand(inst, 0, self.list(f.cx, list));
        }
        if f.attachments(inst) != Attachments::EMPTY {
            for kind in [MdKind::ALIAS_SCOPE, MdKind::NOALIAS] {
                f.attachment(inst, kind)
                    .inspect(|&list| f.set_attachment(inst, kind, Some(self.list(f.cx, list))));
            }
        }
    }

    fn list(&mut self, cx: &'static Context, list: Node) -> Node {
        if let Some(&known) = self.copies.get(&list) {
            return known;
        }
        let scopes: Vec<_> =
            cx.node(list).operands().map(|scope| self.renewed(cx, scope, true)).collect();
        *self.copies.entry(list).or_insert(cx.tuple(&scopes))
    }

    /// A scope, or its domain.
    fn renewed(&mut self, cx: &'static Context, old: Metadata, is_scope: bool) -> Metadata {
        let Some(node) = old.as_node() else { return old };
        if !self.copies.contains_key(&node) && self.renews_all {
            let rest = cx.node(node).operands().skip(1);
            let rest: Vec<_> = rest
                .map(|part| if is_scope { self.renewed(cx, part, false) } else { part })
                .collect();
            self.copies.insert(node, self_referring(cx, &rest));
        }
        self.copies.get(&node).map_or(old, |&copy| copy.into())
    }
}

pub(crate) fn declared_list(module: &Module, f: &Function, inst: Inst) -> Option<Node> {
    (module.called_intrinsic(f, inst) == Some(Intrinsic::NoaliasScopeDecl))
        .then(|| f.operand(inst, 0).as_node())?
}
