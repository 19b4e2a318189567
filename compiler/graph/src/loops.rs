//! Natural loops: a header, and the nodes that it dominates and that lead back to it.

use crate::{DominatorTree, Graph, postorder};
use cranelift_entity::{EntityRef, PrimaryMap, entity_impl};
use std::sync::OnceLock;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Loop(u32);
entity_impl!(Loop, "loop");

#[derive(Clone)]
pub struct LoopForest<N> {
    loops: PrimaryMap<Loop, LoopData<N>>,
    /// The last in the program first.
    roots: Vec<Loop>,
    innermost: Vec<Option<Loop>>,
}

#[derive(Clone)]
struct LoopData<N> {
    parent: Option<Loop>,
    /// In program order.
    children: Vec<Loop>,
    /// The header first. Those of inner loops too.
    nodes: Vec<N>,
    /// If some of `nodes` have been removed: the others, once they are asked for. Sifting at each
    /// removal would be quadratic in a loop with many loops in it.
    remaining: Option<OnceLock<Vec<N>>>,
}

impl<N> LoopData<N> {
    fn new(parent: Option<Loop>, children: Vec<Loop>, nodes: Vec<N>) -> Self {
        LoopData { parent, children, nodes, remaining: None }
    }

    /// They may include some that have been removed.
    fn nodes_mut(&mut self) -> &mut Vec<N> {
        if let Some(sifted) = self.remaining.as_mut().and_then(OnceLock::take) {
            (self.nodes, self.remaining) = (sifted, None);
        }
        &mut self.nodes
    }
}

impl<N> Default for LoopForest<N> {
    fn default() -> Self {
        LoopForest { loops: PrimaryMap::new(), roots: Vec::new(), innermost: Vec::new() }
    }
}

impl<N: EntityRef> LoopForest<N> {
    pub fn new<G: Graph<Node = N>>(graph: &G, dominators: &DominatorTree<N>) -> Self {
        let innermost = vec![None; graph.node_bound()];
        let mut forest = LoopForest { loops: PrimaryMap::new(), roots: Vec::new(), innermost };
        let mut pending = Vec::new();
        for header in dominators.preorder().rev() {
            let is_latch =
                |&from: &N| dominators.is_reachable(from) && dominators.dominates(header, from);
            pending.extend(graph.predecessors(header).filter(is_latch));
            if !pending.is_empty() {
                forest.discover(graph, dominators, header, &mut pending);
            }
        }
        if !forest.loops.is_empty() {
            postorder(graph).into_iter().for_each(|node| forest.enter(node));
        }
        forest
    }

    /// Walks back from the latches to the header. Inner loops are known already, and are stepped over.
    fn discover<G: Graph<Node = N>>(
        &mut self,
        graph: &G,
        dominators: &DominatorTree<N>,
        header: N,
        pending: &mut Vec<N>,
    ) {
        let new = self.loops.push(LoopData::new(None, Vec::new(), vec![header]));
        self.innermost[header.index()] = Some(new);
        while let Some(node) = pending.pop() {
            let entered_at = match self.enclosing(node).last() {
                Some(outermost) if outermost == new => continue,
                Some(inner) => {
                    self.loops[inner].parent = Some(new);
                    self.header(inner)
                }
                None if !dominators.is_reachable(node) => continue,
                None => {
                    self.innermost[node.index()] = Some(new);
                    node
                }
            };
            pending.extend(graph.predecessors(entered_at));
        }
    }

    /// Lists a node in its loops. Nodes come in postorder, so a header completes its loop.
    fn enter(&mut self, node: N) {
        let mut next = self.loop_of(node);
        if let Some(complete) = next.filter(|&inner| self.header(inner) == node) {
            let data = &mut self.loops[complete];
            data.nodes[1..].reverse();
            data.children.reverse();
            next = data.parent;
            self.siblings_mut(next).push(complete);
        }
        self.list_from(next, node);
    }

    fn list_from(&mut self, mut next: Option<Loop>, node: N) {
        while let Some(enclosing) = next {
            self.loops[enclosing].nodes_mut().push(node);
            next = self.parent(enclosing);
        }
    }

    fn siblings_mut(&mut self, parent: Option<Loop>) -> &mut Vec<Loop> {
        parent.map_or(&mut self.roots, |parent| &mut self.loops[parent].children)
    }

    /// The outermost loops, the last in the program first.
    pub fn roots(&self) -> &[Loop] {
        &self.roots
    }

    /// In program order.
    pub fn children(&self, of: Loop) -> &[Loop] {
        &self.loops[of].children
    }

    #[inline]
    pub fn parent(&self, of: Loop) -> Option<Loop> {
        self.loops[of].parent
    }

    #[inline]
    pub fn header(&self, of: Loop) -> N {
        self.loops[of].nodes[0]
    }

    /// The header first. Those of inner loops too.
    pub fn nodes(&self, of: Loop) -> &[N] {
        let LoopData { nodes, remaining, .. } = &self.loops[of];
        let sifted =
            || nodes.iter().copied().filter(|&node| self.loop_of(node).is_some()).collect();
        remaining.as_ref().map_or(nodes, |remaining| remaining.get_or_init(sifted))
    }

    /// The innermost loop that has the node.
    #[inline]
    pub fn loop_of(&self, node: N) -> Option<Loop> {
        *self.innermost.get(node.index())?
    }

    /// The loop whose header it is.
    pub fn headed_by(&self, node: N) -> Option<Loop> {
        self.loop_of(node).filter(|&of| self.header(of) == node)
    }

    /// The loops that have the node, from the inside out.
    #[inline]
    pub fn enclosing(&self, node: N) -> impl Iterator<Item = Loop> {
        std::iter::successors(self.loop_of(node), |&inner| self.parent(inner))
    }

    #[inline]
    pub fn contains(&self, outer: Loop, node: N) -> bool {
        self.enclosing(node).any(|enclosing| enclosing == outer)
    }

    /// 1 for an outermost loop.
    pub fn depth(&self, of: Loop) -> usize {
        self.enclosing(self.header(of)).count()
    }

    /// The loops of a nest, each after those inside it, and siblings in program order.
    pub fn inside_out(&self, root: Loop) -> Vec<Loop> {
        let (mut order, mut pending) = (Vec::new(), vec![root]);
        while let Some(next) = pending.pop() {
            order.push(next);
            pending.extend(self.children(next));
        }
        order.reverse();
        order
    }

    /// The edges that leave a loop.
    pub fn exit_edges<G: Graph<Node = N>>(
        &self,
        graph: &G,
        of: Loop,
    ) -> impl Iterator<Item = (N, N)> {
        let edges = |&from: &N| graph.successors(from).map(move |to| (from, to));
        self.nodes(of).iter().flat_map(edges).filter(move |&(_, to)| !self.contains(of, to))
    }

    /// The sources of the edges back to the header.
    pub fn latches<G: Graph<Node = N>>(&self, graph: &G, of: Loop) -> impl Iterator<Item = N> {
        graph.predecessors(self.header(of)).filter(move |&from| self.contains(of, from))
    }
}

/// Keeping up with changes to the graph.
impl<N: EntityRef> LoopForest<N> {
    /// Adds a new node to a loop and those around it.
    pub fn add_node(&mut self, node: N, innermost: Option<Loop>) {
        self.innermost.resize(self.innermost.len().max(node.index() + 1), None);
        self.innermost[node.index()] = innermost;
        self.list_from(innermost, node);
    }

    /// Forgets nodes that head no loop.
    pub fn remove_nodes(&mut self, nodes: &[N]) {
        for &node in nodes {
            let mut next = self.innermost[node.index()].take();
            while let Some(enclosing) = next {
                let data = &mut self.loops[enclosing];
                data.nodes_mut();
                data.remaining = Some(OnceLock::new());
                next = data.parent;
            }
        }
    }

    /// Forgets a loop. Its nodes and inner loops pass to the loop around it.
    pub fn dissolve(&mut self, gone: Loop) {
        let LoopData { parent, children, nodes, .. } = self.loops[gone].clone();
        children.iter().for_each(|&child| self.loops[child].parent = parent);
        for node in nodes {
            if self.loop_of(node) == Some(gone) {
                self.innermost[node.index()] = parent;
            }
        }
        let siblings = self.siblings_mut(parent);
        if let Some(place) = siblings.iter().position(|&sibling| sibling == gone) {
            siblings.splice(place..=place, children);
        }
    }

    /// Makes one of a loop's own nodes its header.
    pub fn set_header(&mut self, of: Loop, header: N) {
        let nodes = self.loops[of].nodes_mut();
        if let Some(index) = nodes.iter().position(|&node| node == header) {
            nodes.swap(0, index);
        }
    }

    /// Puts a new loop around `inner`, with all its nodes and its header. `inner` keeps the nodes
    /// for which `stays` holds, and is given `inner_header`.
    pub fn wrap(&mut self, inner: Loop, inner_header: N, stays: impl Fn(N) -> bool) -> Loop {
        let (parent, children, nodes) =
            (self.parent(inner), self.children(inner).to_vec(), self.nodes(inner).to_vec());
        let (kept, moved): (Vec<_>, Vec<_>) =
            children.into_iter().partition(|&child| stays(self.header(child)));
        let children = [&[inner], &moved[..]].concat();
        let outer = self.loops.push(LoopData::new(parent, children.clone(), nodes.clone()));
        children.into_iter().for_each(|child| self.loops[child].parent = Some(outer));
        for sibling in self.siblings_mut(parent).iter_mut().filter(|sibling| **sibling == inner) {
            *sibling = outer;
        }
        self.set_header(inner, inner_header);
        self.loops[inner].children = kept;
        self.loops[inner].nodes_mut().retain(|&node| stays(node));
        for node in nodes {
            if !stays(node) && self.loop_of(node) == Some(inner) {
                self.innermost[node.index()] = Some(outer);
            }
        }
        outer
    }
}
