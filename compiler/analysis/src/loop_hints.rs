//! What `!llvm.loop` says about a loop.

use crate::effects::{may_read_memory, may_write_memory};
use crate::{Cfg, Loops, preheader};
use litkit_graph::Loop;
use litkit_ir::{Function, Inst, MdKind, Metadata, Module, Node, NodeKind};

/// The node that all of a loop's latches have. Its first operand is itself.
pub fn loop_id(f: &Function, loops: &Loops, of: Loop) -> Option<Node> {
    let cfg = Cfg(f);
    let mut ids =
        loops.latches(&cfg, of).map(|latch| f.attachment(f.terminator(latch)?, MdKind::LOOP));
    let id = ids.next()??;
    (ids.all(|other| other == Some(id)) && f.cx.node(id).operand(0) == id.into()).then_some(id)
}

/// The nodes in a loop's id, after the id itself.
fn hints(f: &Function, id: Node) -> impl Iterator<Item = Node> + use<> {
    f.cx.node(id).operands().skip(1).filter_map(Metadata::as_node)
}

/// Whether a branch's `!llvm.loop` has more than the places in the source that `-g` adds.
pub fn has_hints(f: &Function, branch: Inst) -> bool {
    f.attachment(branch, MdKind::LOOP)
        .is_some_and(|id| hints(f, id).any(|hint| f.cx.node(hint).kind != NodeKind::Location))
}

/// Where a loop starts in the source.
pub fn start_location(f: &Function, loops: &Loops, of: Loop) -> Option<Node> {
    let stated = loop_id(f, loops, of)
        .and_then(|id| hints(f, id).find(|&hint| f.cx.node(hint).kind == NodeKind::Location));
    let at_end_of = |block| f.location(f.terminator(block)?);
    stated.or_else(|| at_end_of(preheader(f, loops, of)?)).or_else(|| at_end_of(loops.header(of)))
}

/// Whether every access to memory in a loop is marked as independent of the other rounds.
pub fn is_marked_parallel(module: &Module, f: &Function, loops: &Loops, of: Loop) -> bool {
    let (cx, Some(id)) = (f.cx, loop_id(f, loops, of)) else { return false };
    let is_list =
        |hint: &Node| cx.as_text(cx.node(*hint).operand(0)) == Some(b"llvm.loop.parallel_accesses");
    let groups: Vec<_> =
        hints(f, id).find(is_list).into_iter().flat_map(|list| cx.node(list).operands()).collect();
    let names = |inst, kind, is_wanted: &dyn Fn(Metadata) -> bool| {
        f.attachment(inst, kind)
            .is_some_and(|node| is_wanted(node.into()) || cx.node(node).operands().any(is_wanted))
    };
    let is_marked = |inst: Inst| {
        names(inst, MdKind::ACCESS_GROUP, &|group| groups.contains(&group))
            || names(inst, MdKind::MEM_PARALLEL_LOOP_ACCESS, &|named| named == id.into())
    };
    let insts = loops.nodes(of).iter().flat_map(|&block| f.insts(block));
    insts
        .filter(|&inst| may_read_memory(module, f, inst) || may_write_memory(module, f, inst))
        .all(is_marked)
}
