//! The attachments that stay true when one instruction takes the place of another.

use crate::{Int, Query, Range, tbaa};
use litkit_ir::{Attachments, Context, Inst, MdKind, Metadata, Node, Opcode, Type};

fn elements(cx: &'static Context, node: Node) -> Vec<Metadata> {
    cx.node(node).operands().collect()
}

fn common(these: Vec<Metadata>, those: &[Metadata]) -> Vec<Metadata> {
    these.into_iter().filter(|element| those.contains(element)).collect()
}

/// The scopes of both, in the domains that both have scopes in.
fn united_scopes(cx: &'static Context, a: Node, b: Node) -> Option<Node> {
    let domain = |scope: &Metadata| scope.as_node().map(|scope| cx.node(scope).operand(1));
    let (a, b) = (elements(cx, a), elements(cx, b));
    let is_shared = |scope: &&Metadata| {
        [&a, &b].iter().all(|list| list.iter().any(|other| domain(other) == domain(scope)))
    };
    let scopes: Vec<_> = b
        .iter()
        .chain(a.iter().filter(|scope| !b.contains(scope)))
        .filter(is_shared)
        .copied()
        .collect();
    (!scopes.is_empty()).then(|| cx.tuple(&scopes))
}

/// An access group is a node without operands, or a list of such.
fn common_groups(cx: &'static Context, a: Node, b: Node) -> Option<Node> {
    let groups = |node| {
        if cx.node(node).is_empty() { vec![Metadata::from(node)] } else { elements(cx, node) }
    };
    match common(groups(a), &groups(b))[..] {
        [] => None,
        [group] => group.as_node(),
        ref groups => Some(cx.tuple(groups)),
    }
}

/// The `!range` with these intervals, unless they allow everything.
pub(crate) fn range_node(q: &Query, ranges: impl IntoIterator<Item = Range>) -> Option<Node> {
    let mut sorted: Vec<_> = ranges.into_iter().collect();
    sorted.sort_by_key(|range| range.first().signed());
    sorted.dedup_by(|next, last| last.exact_union(*next).map(|both| *last = both).is_some());
    while let [first, .., last] = &mut sorted[..]
        && let Some(both) = last.exact_union(*first)
    {
        *last = both;
        sorted.remove(0);
    }
    let bounds = sorted.iter().flat_map(|range| [range.first(), range.last() + 1]);
    let bounds: Vec<_> = bounds.map(|bound| q.folder().int(Type::I1, bound).into()).collect();
    (!bounds.is_empty() && !sorted.iter().any(|range| range.is_full())).then(|| q.cx.tuple(&bounds))
}

/// The memory-model tags of both, with the prefixes that both have.
fn united_tags(cx: &'static Context, a: Node, b: Node) -> Option<Node> {
    let tags = |node: Node| {
        if cx.node(node).operand(0).as_string().is_some() {
            vec![node.into()]
        } else {
            elements(cx, node)
        }
    };
    let prefix = |tag: &Metadata| tag.as_node().map(|tag| cx.node(tag).operand(0));
    let (a, b) = (tags(a), tags(b));
    let is_shared = |tag: &&Metadata| {
        [&a, &b].iter().all(|list| list.iter().any(|other| prefix(other) == prefix(tag)))
    };
    let all: Vec<_> = a
        .iter()
        .chain(b.iter().filter(|tag| !a.contains(tag)))
        .filter(is_shared)
        .copied()
        .collect();
    Some(cx.tuple(&all))
}

/// The weights of two calls, added.
fn summed_counts(cx: &'static Context, a: Node, b: Node) -> Option<Node> {
    let count = |node| {
        let [kind, count] = elements(cx, node)[..] else { return None };
        cx.as_u64(count.as_constant().filter(|_| cx.as_text(kind) == Some(b"branch_weights"))?)
    };
    let sum = count(a)?.saturating_add(count(b)?);
    Some(cx.tuple(&[cx.node(a).operand(0), cx.int(Type::I64, sum as i64).into()]))
}

/// What `kept` may have once it also stands for `gone`. If it `moves`, it runs where only `gone`
/// did, so what made a wrong value undefined at its old place no longer does. An unknown kind is
/// dropped.
pub fn combined(q: &Query, kept: Inst, gone: Inst, moves: bool) -> Attachments {
    let (f, cx) = (q.f, q.cx);
    if f.attachments(kept) == Attachments::EMPTY && f.attachments(gone) == Attachments::EMPTY {
        return Attachments::EMPTY;
    }
    // A promise about the value holds for the other's users only if breaking it was undefined.
    let is_binding = !moves && f.attachment(kept, MdKind::NOUNDEF).is_some();
    let number = |node| cx.node(node).operand(0).as_constant().and_then(|number| cx.as_u64(number));
    let accuracy = |node| Some(q.float(cx.node(node).operand(0).as_constant()?.into())?.bits);
    let merge = |kind, own: Node| {
        let other = f.attachment(gone, kind);
        match kind {
            MdKind::PRESERVE_ACCESS_INDEX
            | MdKind::DI_ASSIGN_ID
            | MdKind::INVARIANT_GROUP
            | MdKind::MEMPROF
            | MdKind::CALLSITE => Some(own),
            MdKind::RANGE | MdKind::NONNULL | MdKind::ALIGN if is_binding => Some(own),
            MdKind::TBAA
            | MdKind::ALIAS_SCOPE
            | MdKind::NOALIAS
            | MdKind::MEM_PARALLEL_LOOP_ACCESS
            | MdKind::ACCESS_GROUP
            | MdKind::NOUNDEF
            | MdKind::INVARIANT_LOAD
            | MdKind::DEREFERENCEABLE
            | MdKind::DEREFERENCEABLE_OR_NULL
            | MdKind::NOALIAS_ADDRSPACE
            | MdKind::PROF
                if !moves =>
            {
                Some(own)
            }
            MdKind::TBAA => tbaa::generalize(cx, other?, own),
            MdKind::ALIAS_SCOPE => united_scopes(cx, other?, own),
            MdKind::NOALIAS | MdKind::MEM_PARALLEL_LOOP_ACCESS => {
                Some(cx.tuple(&common(elements(cx, other?), &elements(cx, own))))
            }
            MdKind::ACCESS_GROUP => common_groups(cx, own, other?),
            MdKind::RANGE => range_node(q, Range::listed(cx, own).chain(Range::listed(cx, other?))),
            MdKind::FPMATH => [own, other?].into_iter().min_by_key(|&node| accuracy(node)),
            MdKind::ALIGN | MdKind::DEREFERENCEABLE | MdKind::DEREFERENCEABLE_OR_NULL => {
                [own, other?].into_iter().min_by_key(|&node| number(node))
            }
            MdKind::NONNULL
            | MdKind::NOUNDEF
            | MdKind::INVARIANT_LOAD
            | MdKind::NONTEMPORAL
            | MdKind::NOSANITIZE => other,
            MdKind::NOALIAS_ADDRSPACE | MdKind::CAPTURES => other.filter(|&other| other == own),
            MdKind::MMRA => {
                if other == Some(own) {
                    other
                } else {
                    united_tags(cx, other?, own)
                }
            }
            MdKind::PROF => other.map_or(Some(own), |other| summed_counts(cx, own, other)),
            _ => None,
        }
    };
    let merged = f
        .attachments(kept)
        .items(cx)
        .iter()
        .filter_map(|&(kind, own)| Some((kind, merge(kind, own)?)));
    let merged = Attachments::new(cx, merged);
    match f.attachment(gone, MdKind::INVARIANT_GROUP) {
        Some(group) if matches!(f.opcode(kept), Opcode::Load | Opcode::Store) => {
            merged.with(cx, MdKind::INVARIANT_GROUP, Some(group))
        }
        _ => merged,
    }
}

/// Whether a kind says something of an access to memory, whatever its value.
pub fn describes_access(kind: MdKind) -> bool {
    matches!(
        kind,
        MdKind::TBAA
            | MdKind::TBAA_STRUCT
            | MdKind::ALIAS_SCOPE
            | MdKind::NOALIAS
            | MdKind::NOALIAS_ADDRSPACE
    ) || matches!(
        kind,
        MdKind::PROF
            | MdKind::FPMATH
            | MdKind::NONTEMPORAL
            | MdKind::MEM_PARALLEL_LOOP_ACCESS
            | MdKind::ACCESS_GROUP
    ) || matches!(kind, MdKind::DI_ASSIGN_ID | MdKind::MMRA)
}

/// What a load of the same bytes as another type may have.
pub fn for_retyped_load(q: &Query, load: Inst, ty: Type) -> Attachments {
    let (cx, old) = (q.cx, q.f.ty(load));
    let (bits, is_same_width) = (q.bits_of(ty), q.bits_of(ty) == q.bits_of(old));
    let translate = |&(kind, node): &(MdKind, Node)| match kind {
        _ if describes_access(kind) => Some((kind, node)),
        MdKind::NOUNDEF | MdKind::INVARIANT_LOAD => Some((kind, node)),
        MdKind::NONNULL
        | MdKind::ALIGN
        | MdKind::DEREFERENCEABLE
        | MdKind::DEREFERENCEABLE_OR_NULL
            if ty.is_ptr() =>
        {
            Some((kind, node))
        }
        MdKind::NONNULL if ty.is_int() && is_same_width && bits <= Int::MAX_BITS => {
            Some((MdKind::RANGE, range_node(q, [Range::from(Int::zero(bits)).inverse()])?))
        }
        MdKind::RANGE if ty == old => Some((kind, node)),
        MdKind::RANGE
            if ty.is_ptr()
                && is_same_width
                && Range::listed(cx, node).all(|range| range.min(false) != 0) =>
        {
            Some((MdKind::NONNULL, cx.tuple(&[])))
        }
        _ => None,
    };
    Attachments::new(cx, q.f.attachments(load).items(cx).iter().filter_map(translate))
}
