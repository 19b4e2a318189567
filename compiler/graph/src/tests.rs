//! The algorithms against their definitions, on random graphs.

use super::*;
use cranelift_entity::entity_impl;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

#[derive(Clone, Copy, PartialEq, Eq)]
struct Node(u32);
entity_impl!(Node, "n");

const SIZE: u32 = 12;

#[derive(Debug)]
struct Edges(Vec<(u32, u32)>);

impl Graph for Edges {
    type Node = Node;

    fn entry(&self) -> Node {
        Node(0)
    }

    fn node_bound(&self) -> usize {
        SIZE as usize
    }

    fn nodes(&self) -> impl Iterator<Item = Node> {
        (0..SIZE).map(Node)
    }

    fn successors(&self, node: Node) -> impl Iterator<Item = Node> {
        self.0.iter().filter(move |edge| edge.0 == node.0).map(|edge| Node(edge.1))
    }

    fn predecessors(&self, node: Node) -> impl Iterator<Item = Node> {
        self.0.iter().filter(move |edge| edge.1 == node.0).map(|edge| Node(edge.0))
    }
}

impl Edges {
    /// Whether there is a path that does not touch `avoided`.
    fn has_path(&self, from: Node, to: Node, avoided: Option<Node>) -> bool {
        let (mut seen, mut pending) = (Vec::from_iter(avoided), vec![from]);
        while let Some(node) = pending.pop() {
            if !seen.contains(&node) {
                seen.push(node);
                pending.extend(self.successors(node));
            }
        }
        Some(to) != avoided && seen.contains(&to)
    }

    fn pairs(&self) -> impl Iterator<Item = (Node, Node)> {
        self.nodes().flat_map(|a| self.nodes().map(move |b| (a, b)))
    }
}

fn graphs() -> impl Strategy<Value = Edges> {
    prop::collection::vec((0..SIZE, 1..SIZE), 8..30).prop_map(Edges)
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 500, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_dominator_is_on_every_path_from_the_entry(graph in graphs()) {
        let tree = DominatorTree::new(&graph);
        for (a, b) in graph.pairs() {
            prop_assert_eq!(tree.dominates(a, b), !graph.has_path(Node(0), b, Some(a)));
            prop_assert_eq!(tree.children(a).any(|child| child == b), tree.parent(b) == Some(a));
        }
    }

    #[test]
    fn a_layout_has_each_node_once(graph in graphs(), size in 1..2000u64) {
        let nodes = [layout::Node { size, count: 1 }; SIZE as usize];
        let jump = |(weight, &(from, to)): (u32, &(u32, u32))| {
            layout::Jump { from: from as usize, offset: 0, to: to as usize, weight: weight.into() }
        };
        let jumps: Vec<_> = (1..).zip(&graph.0).map(jump).collect();
        let blocks = layout::ext_tsp(&nodes, &jumps);
        prop_assert_eq!(blocks[0], 0);
        for mut order in [blocks, layout::by_distance(&nodes, &jumps)] {
            order.sort_unstable();
            prop_assert!(order.into_iter().eq(0..nodes.len()));
        }
    }

    #[test]
    fn a_post_dominator_is_on_every_path_to_an_exit(graph in graphs()) {
        let (tree, exits) = (DominatorTree::post_dominators(&graph), DominatorTree::exits(&graph));
        for (a, b) in graph.pairs() {
            prop_assert!(tree.is_reachable(b));
            prop_assert_eq!(tree.dominates(a, b), !exits.iter().any(|&exit| graph.has_path(b, exit, Some(a))));
        }
    }

    #[test]
    fn a_loop_has_what_reaches_a_latch_without_its_header(graph in graphs()) {
        let tree = DominatorTree::new(&graph);
        let loops = LoopForest::new(&graph, &tree);
        for (header, node) in graph.pairs().filter(|&(_, node)| tree.is_reachable(node)) {
            let mut latches = graph.predecessors(header).filter(|&l| tree.is_reachable(l) && tree.dominates(header, l));
            let belongs = latches.any(|latch| node == header || graph.has_path(node, latch, Some(header)));
            let headed = loops.loop_of(header).filter(|&found| loops.header(found) == header);
            prop_assert_eq!(headed.is_some_and(|found| loops.contains(found, node)), belongs);
            prop_assert_eq!(headed.is_some_and(|found| loops.nodes(found).contains(&node)), belongs);
        }
    }

    #[test]
    fn a_component_has_the_nodes_that_reach_each_other(graph in graphs()) {
        let found = components(graph.node_bound(), graph.nodes(), |node| graph.successors(node));
        let place = |node| found.iter().position(|component| component.contains(&node));
        for (a, b) in graph.pairs() {
            let (forth, back) = (graph.has_path(a, b, None), graph.has_path(b, a, None));
            prop_assert_eq!(place(a) == place(b), forth && back);
            prop_assert!(!forth || place(b) <= place(a));
        }
    }

    #[test]
    fn exactly_the_reachable_nodes_run(graph in graphs()) {
        let tree = DominatorTree::new(&graph);
        let even = |node| std::iter::repeat(Probability::new(1, graph.successors(node).count().max(1) as u64));
        let frequencies = Frequencies::new(&graph, &LoopForest::new(&graph, &tree), even, |_| None);
        prop_assert_eq!(frequencies.relative(Node(0)).to_string(), "1.0");
        for node in graph.nodes() {
            prop_assert_eq!(frequencies.integer(node) > 0, tree.is_reachable(node));
        }
    }
}
