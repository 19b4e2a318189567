//! Post-dominators: dominators of the reversed graph, from its exits. An endless loop has no exit,
//! so one of its nodes is made a root too.

use crate::order::depth_first;
use crate::{DominatorTree, Graph};
use cranelift_entity::EntityRef;

impl<N: EntityRef> DominatorTree<N> {
    pub fn post_dominators<G: Graph<Node = N>>(graph: &G) -> Self {
        let push_predecessors = |node, next: &mut Vec<N>| next.extend(graph.predecessors(node));
        let roots = Self::exits(graph);
        Self::build(graph.node_bound(), &roots, push_predecessors, |node| graph.successors(node))
    }

    /// The nodes without successors, and then one for each region that reaches none of those.
    pub fn exits<G: Graph<Node = N>>(graph: &G) -> Vec<N> {
        let mut search =
            Search { graph, covered: vec![false; graph.node_bound()], layout: Vec::new() };
        let mut roots: Vec<N> =
            graph.nodes().filter(|&n| graph.successors(n).next().is_none()).collect();
        roots.iter().for_each(|&root| search.cover(root));
        let mut index = roots.len();
        for node in graph.nodes() {
            if !search.covered[node.index()] {
                let furthest = search.furthest_from(node);
                search.cover(furthest);
                roots.push(furthest);
            }
        }
        // A root that reaches another one is covered by that.
        let mut is_root = vec![false; graph.node_bound()];
        roots.iter().for_each(|root| is_root[root.index()] = true);
        search.covered.fill(false);
        while let Some(&root) = roots.get(index) {
            if search.reach(root)[1..].iter().any(|other| is_root[other.index()]) {
                is_root[roots.swap_remove(index).index()] = false;
            } else {
                index += 1;
            }
        }
        roots
    }
}

struct Search<'a, G> {
    graph: &'a G,
    /// The nodes that reach a root.
    covered: Vec<bool>,
    /// Each node's place in the layout, once it is needed.
    layout: Vec<usize>,
}

impl<G: Graph> Search<'_, G> {
    fn cover(&mut self, root: G::Node) {
        let visit = |node: G::Node, ()| {
            (!std::mem::replace(&mut self.covered[node.index()], true)).then_some(())
        };
        depth_first((root, ()), visit, |node, next| next.extend(self.graph.predecessors(node)));
    }

    fn furthest_from(&mut self, start: G::Node) -> G::Node {
        if self.layout.is_empty() {
            self.layout.resize(self.graph.node_bound(), 0);
            self.graph.nodes().zip(0..).for_each(|(node, place)| self.layout[node.index()] = place);
        }
        self.reach(start).pop().unwrap_or(start)
    }

    /// The nodes not yet covered that a node reaches. Successors are taken by their place in the
    /// layout, so that inverting a branch does not change the tree.
    fn reach(&mut self, start: G::Node) -> Vec<G::Node> {
        let mut order = Vec::new();
        let visit = |node: G::Node, ()| {
            (!std::mem::replace(&mut self.covered[node.index()], true)).then(|| order.push(node))
        };
        depth_first((start, ()), visit, |node, next| {
            next.extend(self.graph.successors(node));
            next.sort_by_key(|successor| self.layout[successor.index()]);
        });
        order.iter().for_each(|node| self.covered[node.index()] = false);
        order
    }
}
