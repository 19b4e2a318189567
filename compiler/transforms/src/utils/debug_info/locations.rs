//! Source locations for instructions that stand for others.

use litkit_ir::{Context, Field, Function, Inst, MdKind, Module, Node, NodeKind};
use std::iter::successors;

/// Malformed metadata may have cycles; no real chain of scopes or inlined calls is this long.
const MAX_CHAIN: usize = 10_000;

/// A location and the calls that it is inlined at, the outermost first.
fn frames(cx: &'static Context, location: Node) -> Vec<Node> {
    let mut frames: Vec<_> =
        successors(Some(location), |&frame| cx.node(frame).node(Field::InlinedAt))
            .take(MAX_CHAIN)
            .collect();
    frames.reverse();
    frames
}

/// A location's scope and those around it, up to its subprogram.
fn scopes(cx: &'static Context, location: Node) -> impl Iterator<Item = Node> {
    let around = |&scope: &Node| {
        cx.node(scope).node(Field::Scope).filter(|_| cx.node(scope).kind != NodeKind::Subprogram)
    };
    successors(cx.node(location).node(Field::Scope), around).take(MAX_CHAIN)
}

/// What two locations have in common: their nearest scope, and their line and column if equal.
pub(crate) fn merged_location(
    cx: &'static Context,
    a: Option<Node>,
    b: Option<Node>,
) -> Option<Node> {
    let (a, b) = (a?, b?);
    if a == b {
        return Some(a);
    }
    let mut merged = None;
    for (a, b) in frames(cx, a).into_iter().zip(frames(cx, b)) {
        let Some(scope) = scopes(cx, b).find(|&scope| scopes(cx, a).any(|other| other == scope))
        else {
            break;
        };
        let shared = |field| {
            Some(cx.node(a).number(field)).filter(|&number| number == cx.node(b).number(field))
        };
        let (line, column) = (shared(Field::Line), shared(Field::Line).and(shared(Field::Column)));
        let atoms = [a, b].map(|frame| {
            [Field::AtomRank, Field::AtomGroup].map(|field| cx.node(frame).number(field))
        });
        // Of two steps on one line, the one that a debugger would rather stop at.
        let [rank, group] =
            line.and(atoms.into_iter().filter(|atom| atom[1] != 0).min()).unwrap_or_default();
        let row = NodeKind::Location.row(&[
            (Field::Line, cx.number(line.unwrap_or(0))),
            (Field::Column, cx.number(column.unwrap_or(0))),
            (Field::Scope, scope.into()),
            (Field::InlinedAt, merged.into()),
            (Field::AtomGroup, cx.number(group)),
            (Field::AtomRank, cx.number(rank)),
        ]);
        merged = Some(if a == b { a } else { cx.uniqued_node(NodeKind::Location, &row) });
    }
    merged
}

/// The same scope, on no line.
pub(super) fn without_line(cx: &'static Context, location: Option<Node>) -> Option<Node> {
    let location = cx.node(location?);
    Some(cx.location(0, 0, location.node(Field::Scope)?, location.node(Field::InlinedAt)))
}

/// For an instruction that has moved to where its line would mislead. A call keeps a scope, since
/// it may yet be inlined.
pub(crate) fn drop_location(module: &Module, f: &mut Function, inst: Inst) {
    let is_real_call = f.opcode(inst).is_call() && module.called_intrinsic(f, inst).is_none();
    let scope = module[f.global()]
        .attachments
        .get(f.cx, MdKind::DBG)
        .filter(|_| is_real_call && f.location(inst).is_some());
    f.set_location(inst, scope.map(|scope| f.cx.location(0, 0, scope, None)));
}
