//! Making one node of several that stand for the same thing.
//!
//! A node is interned when it is read, while the nodes that it refers to may be yet to come. So
//! two nodes can turn out equal later. In a file that a tool has printed, none do.

use super::Findings;
use litkit_ir::{Context, EntityRef, Field, Module, Node, NodeKind, NodeRef, dwarf};
use rustc_hash::{FxHashMap, FxHashSet};

const MEMBER: u64 = dwarf::TAG.of("member");

/// Each node that is gone, and the one in its place.
type Replacements = FxHashMap<Node, Node>;

pub(super) fn merge_nodes(module: &mut Module, found: &Findings) {
    let cx = module.cx;
    let mut replaced = Replacements::default();
    propagate(
        cx,
        &mut replaced,
        [found.duplicates.clone(), same_identifier(cx, &found.identified_types)].concat(),
    );
    let members =
        same_member(cx, found.members.iter().copied().filter(|node| !replaced.contains_key(node)));
    propagate(cx, &mut replaced, members);
    if !replaced.is_empty() {
        module.map_nodes(&|node| resolve(&replaced, node));
    }
}

fn resolve(replaced: &Replacements, mut node: Node) -> Node {
    while let Some(&next) = replaced.get(&node) {
        node = next;
    }
    node
}

/// Composite types with one identifier are one type: the first definition, or else the first.
fn same_identifier(cx: &'static Context, types: &[Node]) -> Vec<(Node, Node)> {
    let is_declaration =
        |node| cx.node(node).number(Field::Flags) & dwarf::FLAG_FORWARD_DECLARATION != 0;
    let key = |node| (cx.node(node).get(Field::Identifier), cx.node(node).tag());
    let mut chosen = FxHashMap::default();
    for &node in types {
        let best = chosen.entry(key(node)).or_insert(node);
        if is_declaration(*best) && !is_declaration(node) {
            *best = node;
        }
    }
    types
        .iter()
        .map(|&node| (node, chosen[&key(node)]))
        .filter(|(node, best)| node != best)
        .collect()
}

/// What tells a member of a type from the others, if the node may be one.
pub(super) fn member_name(kind: NodeKind, tag: impl FnOnce() -> u64) -> Option<Field> {
    match kind {
        NodeKind::Subprogram => Some(Field::LinkageName),
        NodeKind::DerivedType if tag() == MEMBER => Some(Field::Name),
        _ => None,
    }
}

/// In a type that has an identifier, members with one name are one member: the first.
fn same_member(cx: &'static Context, members: impl Iterator<Item = Node>) -> Vec<(Node, Node)> {
    let key = |member: NodeRef| {
        let name = member.get(member_name(member.kind, || member.tag())?).as_string()?;
        let scope = member
            .node(Field::Scope)
            .filter(|&scope| !cx.node(scope).get(Field::Identifier).is_null())?;
        Some((member.kind, scope, name, member.get(Field::TemplateParams)))
    };
    let mut firsts = FxHashMap::default();
    let pairs =
        members.filter_map(|node| Some((node, *firsts.entry(key(cx.node(node))?).or_insert(node))));
    pairs.filter(|(node, first)| node != first).collect()
}

/// Replaces nodes in all other nodes, which may make those equal in turn.
fn propagate(cx: &'static Context, replaced: &mut Replacements, pairs: Vec<(Node, Node)>) {
    if pairs.is_empty() {
        return;
    }
    let mut users = vec![Vec::new(); cx.node_count()];
    for user in (0..cx.node_count()).map(Node::new) {
        for (index, operand) in cx.node(user).operands().enumerate() {
            operand.as_node().inspect(|node| users[node.index()].push((user, index)));
        }
    }
    let mut gone: Vec<Node> = pairs.iter().map(|&(old, _)| old).collect();
    replaced.extend(pairs);
    while !gone.is_empty() {
        let mut changed = Vec::new();
        for old in gone.drain(..) {
            let (new, moved) = (resolve(replaced, old), std::mem::take(&mut users[old.index()]));
            for &(user, index) in &moved {
                cx.set_node_operand(user, index, new.into());
                if user == new {
                    cx.make_distinct(user);
                }
                changed.push(user);
            }
            users[new.index()].extend(moved);
        }
        let mut seen = FxHashSet::default();
        for user in changed.into_iter().filter(|&user| seen.insert(user) && !cx.node(user).distinct)
        {
            let first = if replaced.contains_key(&user) {
                user
            } else {
                resolve(replaced, cx.intern_node(user))
            };
            if first != user {
                replaced.insert(user, first);
                gone.push(user);
            }
        }
    }
}
