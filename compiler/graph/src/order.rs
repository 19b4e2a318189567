//! Depth-first orders.

use crate::Graph;
use cranelift_entity::EntityRef;
use smallvec::SmallVec;

/// Few searches have more nodes open, so few grow their stacks.
const USUAL_DEPTH: usize = 32;

/// The nodes that the entry reaches, each after its successors, back edges aside.
pub fn postorder<G: Graph>(graph: &G) -> Vec<G::Node> {
    let mut seen = vec![false; graph.node_bound()];
    let mut order = Vec::with_capacity(seen.len());
    let mut is_new = |node: &G::Node| !std::mem::replace(&mut seen[node.index()], true);
    is_new(&graph.entry());
    let mut path = Vec::with_capacity(order.capacity().min(USUAL_DEPTH));
    path.push((graph.entry(), graph.successors(graph.entry())));
    while let Some((node, successors)) = path.last_mut() {
        match successors.find(&mut is_new) {
            Some(next) => path.push((next, graph.successors(next))),
            None => {
                order.push(*node);
                path.pop();
            }
        }
    }
    order
}

pub fn reverse_postorder<G: Graph>(graph: &G) -> Vec<G::Node> {
    let mut order = postorder(graph);
    order.reverse();
    order
}

/// Visits in preorder. `visit` gets a node and what was returned for its parent; it returns `None`
/// for a node seen before. `push_next` adds the neighbours, of which the last is taken first.
pub(crate) fn depth_first<N: Copy, T: Copy>(
    root: (N, T),
    mut visit: impl FnMut(N, T) -> Option<T>,
    mut push_next: impl FnMut(N, &mut Vec<N>),
) {
    let (mut pending, mut next) = (SmallVec::<[_; USUAL_DEPTH]>::from_slice(&[root]), Vec::new());
    while let Some((node, parent)) = pending.pop() {
        if let Some(tag) = visit(node, parent) {
            push_next(node, &mut next);
            pending.extend(next.drain(..).map(|neighbour| (neighbour, tag)));
        }
    }
}
