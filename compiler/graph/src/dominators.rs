//! Dominator trees, by Lengauer and Tarjan's semidominators and a walk to the common ancestor.

use crate::Graph;
use crate::order::depth_first;
use cranelift_entity::EntityRef;

/// The number of the root above all roots, and of every node that no root reaches.
const TOP: u32 = 0;

/// Dominators or post-dominators. The roots have no parent.
#[derive(Clone, PartialEq, Eq)]
pub struct DominatorTree<N> {
    /// For each node, its place in a preorder of the tree, from 1.
    numbers: Vec<u32>,
    /// By that number, less one.
    entries: Vec<Entry<N>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Entry<N> {
    node: N,
    parent: u32,
    /// The number of its last descendant.
    last: u32,
    depth: u32,
}

impl<N: EntityRef> DominatorTree<N> {
    pub fn new<G: Graph<Node = N>>(graph: &G) -> Self {
        let push_successors = |node, next: &mut Vec<N>| {
            next.extend(graph.successors(node));
            next.reverse();
        };
        Self::build(graph.node_bound(), &[graph.entry()], push_successors, |n| {
            graph.predecessors(n)
        })
    }

    /// `push_next` is as for [`depth_first`]; `previous` gives the same edges from their other end.
    pub(crate) fn build<Previous: Iterator<Item = N>>(
        node_bound: usize,
        roots: &[N],
        mut push_next: impl FnMut(N, &mut Vec<N>),
        previous: impl Fn(N) -> Previous,
    ) -> Self {
        let mut numbers = vec![TOP; node_bound];
        let (mut nodes, mut parents) =
            (Vec::with_capacity(node_bound), Vec::with_capacity(node_bound + 1));
        parents.push(TOP);
        for &root in roots {
            let number = |node: N, parent| {
                (numbers[node.index()] == TOP).then(|| {
                    nodes.push(node);
                    parents.push(parent);
                    numbers[node.index()] = nodes.len() as u32;
                    nodes.len() as u32
                })
            };
            depth_first((root, TOP), number, &mut push_next);
        }
        let incoming = |number: usize| {
            previous(nodes[number - 1])
                .map(|node| numbers[node.index()])
                .filter(|&from| from != TOP)
        };
        let dominators = immediate_dominators(parents, incoming);
        Self::in_tree_order(numbers, &nodes, &dominators)
    }

    /// Numbers the nodes again so that each subtree is a range. Siblings keep their order.
    fn in_tree_order(mut numbers: Vec<u32>, nodes: &[N], dominators: &[u32]) -> Self {
        let mut sizes = vec![1; dominators.len()];
        for old in (1..dominators.len()).rev() {
            sizes[dominators[old] as usize] += sizes[old];
        }
        let blank = |&node| Entry { node, parent: TOP, last: TOP, depth: 0 };
        let mut entries: Vec<_> = nodes.iter().map(blank).collect();
        // For each old number: its new one, its depth, and the next number free in its subtree.
        let mut placed = vec![(TOP, 0, 1); dominators.len()];
        for (&node, old) in nodes.iter().zip(1..) {
            let (parent, depth, free) = &mut placed[dominators[old] as usize];
            let (number, parent, depth) = (*free, *parent, *depth);
            *free += sizes[old];
            entries[number as usize - 1] = Entry { node, parent, last: *free - 1, depth };
            placed[old] = (number, depth + 1, number + 1);
            numbers[node.index()] = number;
        }
        DominatorTree { numbers, entries }
    }

    #[inline]
    fn number(&self, node: N) -> u32 {
        self.numbers.get(node.index()).copied().unwrap_or(TOP)
    }

    #[inline]
    fn entry(&self, number: u32) -> Option<&Entry<N>> {
        self.entries.get((number as usize).wrapping_sub(1))
    }

    #[inline]
    pub fn is_reachable(&self, node: N) -> bool {
        self.number(node) != TOP
    }

    /// A node dominates itself, and every node dominates one that cannot be reached.
    #[inline]
    pub fn dominates(&self, above: N, below: N) -> bool {
        let (above, below) = (self.number(above), self.number(below));
        below == TOP || self.entry(above).is_some_and(|entry| (above..=entry.last).contains(&below))
    }

    #[inline]
    pub fn strictly_dominates(&self, above: N, below: N) -> bool {
        above != below && self.dominates(above, below)
    }

    /// The immediate dominator.
    #[inline]
    pub fn parent(&self, node: N) -> Option<N> {
        Some(self.entry(self.entry(self.number(node))?.parent)?.node)
    }

    /// The node, its parent, and so on.
    pub fn ancestors(&self, node: N) -> impl Iterator<Item = N> {
        std::iter::successors(Some(node), |&node| self.parent(node))
    }

    /// 0 for a root.
    pub fn depth(&self, node: N) -> Option<u32> {
        Some(self.entry(self.number(node))?.depth)
    }

    pub fn children(&self, node: N) -> impl Iterator<Item = N> {
        let number = self.number(node);
        self.siblings(number + 1, self.entry(number).map_or(TOP, |entry| entry.last))
    }

    fn siblings(&self, first: u32, last: u32) -> impl Iterator<Item = N> {
        let within = move |number: u32| self.entry(number).filter(|_| number <= last);
        std::iter::successors(within(first), move |entry| within(entry.last + 1))
            .map(|entry| entry.node)
    }

    /// Each node before its children.
    pub fn preorder(&self) -> impl DoubleEndedIterator<Item = N> {
        self.entries.iter().map(|entry| entry.node)
    }

    /// A node's place in [`Self::preorder`].
    pub fn preorder_index(&self, node: N) -> Option<usize> {
        (self.number(node) as usize).checked_sub(1)
    }
}

/// On nodes that are numbered in a depth-first preorder, with their parents in that search.
fn immediate_dominators<Incoming: Iterator<Item = u32>>(
    parents: Vec<u32>,
    incoming: impl Fn(usize) -> Incoming,
) -> Vec<u32> {
    let count = parents.len();
    let mut semi: Vec<u32> = (0..count as u32).collect();
    // A forest with compressed paths: an ancestor, and the least semidominator on the way to it.
    let mut links: Vec<(u32, u32)> = parents.iter().zip(0..).map(|(&up, own)| (up, own)).collect();
    let mut path = smallvec::SmallVec::<[usize; 16]>::new();
    for node in (1..count).rev() {
        semi[node] = parents[node];
        for from in incoming(node) {
            let mut top = from as usize;
            while top > node && links[top].0 as usize > node {
                path.push(top);
                top = links[top].0 as usize;
            }
            for below in path.drain(..).rev() {
                links[below] = (links[top].0, links[top].1.min(links[below].1));
                top = below;
            }
            semi[node] = semi[node].min(links[from as usize].1);
        }
        links[node].1 = semi[node];
    }
    // A dominator is the deepest ancestor of the parent that is no deeper than the semidominator.
    // Skew-binary jumps find it in logarithmic time.
    let mut dominators = parents;
    let mut jumps = vec![(TOP, 0u32); count];
    for node in 1..count {
        let mut above = dominators[node];
        while above > semi[node] {
            let jump = jumps[above as usize].0;
            above = if jump > semi[node] { jump } else { dominators[above as usize] };
        }
        dominators[node] = above;
        let (first, length) = jumps[above as usize];
        let (second, next_length) = jumps[first as usize];
        jumps[node] = if length == next_length { (second, 2 * length + 1) } else { (above, 1) };
    }
    dominators
}
