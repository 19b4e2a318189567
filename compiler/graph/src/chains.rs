//! Strings nodes together so that the heaviest edges lead to the next node, after Pettis and Hansen.

use crate::Graph;
use cranelift_entity::EntityRef;

/// Every node is in one chain. The first starts with the entry, and the others are in the order
/// that their first nodes have in the graph. Each edge has what it gains if its ends are adjacent.
pub fn chains<G: Graph>(graph: &G, mut edges: Vec<(G::Node, G::Node, f32)>) -> Vec<Vec<G::Node>> {
    let bound = graph.node_bound();
    let (mut next, mut is_first) = (vec![None; bound], vec![true; bound]);
    // For the first and the last node of a chain, the other one.
    let mut other_end: Vec<usize> = (0..bound).collect();
    edges.sort_by(|a, b| b.2.total_cmp(&a.2));
    for (from, to, _) in edges {
        let (first, last) = (other_end[from.index()], other_end[to.index()]);
        if next[from.index()].is_none()
            && is_first[to.index()]
            && to != graph.entry()
            && first != to.index()
        {
            (next[from.index()], is_first[to.index()]) = (Some(to), false);
            (other_end[first], other_end[last]) = (last, first);
        }
    }
    let firsts = [graph.entry()]
        .into_iter()
        .chain(graph.nodes().filter(|&node| is_first[node.index()] && node != graph.entry()));
    firsts
        .map(|first| std::iter::successors(Some(first), |node| next[node.index()]).collect())
        .collect()
}
