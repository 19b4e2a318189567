//! Type-based aliasing. A `!tbaa` tag is `{base type, accessed type, offset}`, and a type is
//! `{name, (member type, offset)…}`; a scalar's one member is its parent.

use litkit_ir::{Context, Node, Type};

/// No real type nests more deeply, and malformed ones may be cycles.
const MAX_DEPTH: usize = 64;

#[derive(Clone, Copy)]
struct Tag {
    node: Node,
    base: Node,
    access: Node,
    offset: u64,
}

fn number(cx: &'static Context, node: Node, index: usize) -> Option<u64> {
    cx.as_u64(cx.node(node).operand(index).as_constant()?)
}

impl Tag {
    /// `None` also for the newer format, whose types start with their parent.
    fn read(cx: &'static Context, node: Node) -> Option<Tag> {
        let (base, access) =
            (cx.node(node).operand(0).as_node()?, cx.node(node).operand(1).as_node()?);
        let is_newer = cx.node(access).operand(0).as_node().is_some();
        Some(Tag { node, base, access, offset: number(cx, node, 2).filter(|_| !is_newer)? })
    }
}

fn ancestors(cx: &'static Context, ty: Node) -> impl Iterator<Item = Node> {
    std::iter::successors(Some(ty), |&ty| cx.node(ty).operand(1).as_node()).take(MAX_DEPTH)
}

/// The member that holds an offset, and the offset within it.
fn member(cx: &'static Context, ty: Node, offset: u64) -> Option<(Node, u64)> {
    let start = |index: usize| number(cx, ty, 2 * index + 2).unwrap_or(0);
    let (mut low, mut high) = (0, cx.node(ty).len() / 2);
    while low + 1 < high {
        let middle = (low + high) / 2;
        if start(middle) <= offset { low = middle } else { high = middle }
    }
    Some((cx.node(ty).operand(2 * low + 1).as_node()?, offset.checked_sub(start(low))?))
}

/// Whether `inner` is the same place as `outer`, if it may be a part of what `outer` is in.
fn is_same_member(cx: &'static Context, outer: Tag, inner: Tag) -> Option<bool> {
    let path = std::iter::successors(Some((outer.base, outer.offset)), |&(ty, offset)| {
        member(cx, ty, offset)
    });
    let (ty, offset) = path.take(MAX_DEPTH).find(|&(ty, _)| ty == inner.base)?;
    Some(offset == inner.offset || ty == outer.access || inner.base == inner.access)
}

/// Whether two tags may alias, and the one of them that also describes the other, or else their
/// common type. `None` if they are of different languages.
fn relate(cx: &'static Context, a: Node, b: Node) -> Option<(bool, Result<Node, Node>)> {
    let (a, b) = (Tag::read(cx, a)?, Tag::read(cx, b)?);
    let common =
        ancestors(cx, a.access).find(|&ty| ancestors(cx, b.access).any(|other| other == ty))?;
    let relation = [(a, b), (b, a)].into_iter().find_map(|(outer, inner)| {
        if outer.base == common && outer.access == common {
            return Some((true, Err(common)));
        }
        let is_same = is_same_member(cx, outer, inner)?;
        Some((is_same, if is_same { Ok(inner.node) } else { Err(common) }))
    });
    Some(relation.unwrap_or((false, Err(common))))
}

pub fn may_alias(cx: &'static Context, a: Node, b: Node) -> bool {
    a == b || relate(cx, a, b).is_none_or(|(may_alias, _)| may_alias)
}

/// Whether a tag marks memory that never changes.
pub fn is_immutable(cx: &'static Context, tag: Node) -> bool {
    Tag::read(cx, tag).is_some() && number(cx, tag, 3).is_some_and(|flag| flag & 1 == 1)
}

/// A tag that describes both accesses.
pub(crate) fn generalize(cx: &'static Context, a: Node, b: Node) -> Option<Node> {
    if a == b {
        return Some(a);
    }
    relate(cx, a, b)?.1.map_or_else(
        |ty| {
            (cx.node(ty).len() > 1)
                .then(|| cx.tuple(&[ty.into(), ty.into(), cx.int(Type::I64, 0).into()]))
        },
        Some,
    )
}
