//! Where the definitions of a variable meet.

use crate::{DominatorTree, Graph};
use cranelift_entity::EntityRef;
use rustc_hash::FxHashMap;

/// The nodes that need a phi for a variable: those of `live_in` that are in the iterated dominance
/// frontier of its definitions, in the same order. The work is bounded by the variable's live
/// range, not by the graph.
pub fn meeting_points<G: Graph>(
    graph: &G,
    dominators: &DominatorTree<G::Node>,
    live_in: &[G::Node],
    defines: impl Fn(G::Node) -> bool,
) -> Vec<G::Node> {
    // For each node, the joins in its dominance frontier, by their place in `live_in`.
    let mut frontiers: FxHashMap<usize, smallvec::SmallVec<[usize; 2]>> = FxHashMap::default();
    let mut pending = Vec::new();
    for (place, &join) in
        live_in.iter().enumerate().filter(|(_, node)| dominators.is_reachable(**node))
    {
        let parent = dominators.parent(join);
        for from in graph.predecessors(join).filter(|&from| dominators.is_reachable(from)) {
            for above in dominators.ancestors(from).take_while(|&above| Some(above) != parent) {
                if defines(above) {
                    pending.push(place);
                    break;
                }
                let frontier = frontiers.entry(above.index()).or_default();
                if frontier.last() == Some(&place) {
                    break;
                }
                frontier.push(place);
            }
        }
    }
    let mut meets = vec![false; live_in.len()];
    while let Some(place) = pending.pop() {
        meets[place] = true;
        pending.extend(frontiers.remove(&live_in[place].index()).into_iter().flatten());
    }
    live_in.iter().zip(meets).filter(|(_, meets)| *meets).map(|(&node, _)| node).collect()
}
