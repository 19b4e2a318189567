//! Removing debug info from a module.

use crate::{Context, EntityRef, Function, MdKind, Metadata, Module, Node, NodeKind};
use rustc_hash::FxHashMap;

impl Module {
    /// Removes locations, debug records and the nodes that only they need. Returns whether there
    /// were any.
    pub fn strip_debug_info(&mut self) -> bool {
        let cx = self.cx;
        let lists = self.named_metadata.len();
        self.named_metadata.retain(|named| {
            let name = cx.text(named.name);
            !name.starts_with(b"llvm.dbg.") && name != b"llvm.gcov"
        });
        let mut changed = self.named_metadata.len() != lists;
        for global in self.globals().collect::<Vec<_>>() {
            let attachments = &mut self[global].attachments;
            changed |= attachments.get(cx, MdKind::DBG).is_some();
            *attachments = attachments.with(cx, MdKind::DBG, None);
        }
        let any_debug_node =
            (0..cx.node_count()).any(|index| cx.node(Node::new(index)).kind != NodeKind::Tuple);
        let bodies = self.bodies_mut().filter(|body| any_debug_node || body.may_have_debug_info());
        bodies.fold(changed, |changed, body| strip_function(body) | changed)
    }
}

fn strip_function(f: &mut Function) -> bool {
    let cx = f.cx;
    let mut loops = FxHashMap::default();
    let mut changed = false;
    for inst in f.all_insts().collect::<Vec<_>>() {
        changed |= f.location(inst).is_some() || !f.records(inst).is_empty();
        f.set_location(inst, None);
        f.erase_records(inst);
        for &(kind, node) in f.attachments(inst).items(cx) {
            if kind == MdKind::LOOP {
                let stripped = *loops.entry(node).or_insert_with(|| strip_loop(cx, node, 0));
                f.set_attachment(inst, kind, stripped);
            } else if kind == MdKind::DI_ASSIGN_ID || cx.md_kind_name(kind) == b"heapallocsite" {
                f.set_attachment(inst, kind, None);
            }
        }
    }
    changed
}

/// A loop's properties without the locations among them; `None` if there was nothing else.
fn strip_loop(cx: &'static Context, node: Node, depth: u32) -> Option<Node> {
    /// Follow-up properties nest a level or two; the limit only guards against cycles.
    const MAX_DEPTH: u32 = 4;
    let content = cx.node(node);
    match content.kind {
        NodeKind::Location => return None,
        NodeKind::Tuple if depth < MAX_DEPTH => {}
        _ => return Some(node),
    }
    let strip = |operand: Metadata| match operand.as_node() {
        Some(inner) if inner != node => strip_loop(cx, inner, depth + 1).map(Metadata::from),
        _ => Some(operand),
    };
    let kept: Vec<Metadata> = content.operands().filter_map(strip).collect();
    if content.operands().eq(kept.iter().copied()) {
        return Some(node);
    }
    if kept.iter().all(|&operand| operand == node.into()) {
        return None;
    }
    if !content.distinct {
        return Some(cx.tuple(&kept));
    }
    let stripped = cx.distinct_node(NodeKind::Tuple, &kept);
    if kept[0] == node.into() {
        cx.set_node_operand(stripped, 0, stripped.into());
    }
    Some(stripped)
}
