//! How often each node runs, from the probabilities of the edges.
//!
//! Loops are solved from the inside out. A full mass enters at the header and flows along the edges
//! in reverse postorder; what comes back says how often the loop goes round. From then on the loop
//! is one node, with its exits as edges. A cycle with several entries becomes a loop with several
//! headers. A last pass multiplies the masses from the outside in.

mod irreducible;
mod mass;
mod scaled;

pub use scaled::Scaled;

use crate::{Graph, LoopForest, Probability, reverse_postorder};
use cranelift_entity::EntityRef;
use mass::{FULL, Weights};
use std::marker::PhantomData;

/// How often a loop that never ends counts as going round, as a power of two.
const ENDLESS: i32 = 12;
/// The largest integer frequency, as a power of two; it leaves room to add them up.
const HOTTEST: i32 = 54;
/// The region of the whole graph.
const WHOLE: usize = 0;

pub struct Frequencies<N> {
    relative: Vec<Scaled>,
    to_integer: Scaled,
    reachable: Vec<bool>,
    node: PhantomData<N>,
}

impl<N: EntityRef> Frequencies<N> {
    /// `probabilities` gives those of a node's edges. `header_weight` may say how often a profile
    /// saw a node run that heads a cycle with several entries.
    pub fn new<G: Graph<Node = N>, Edges: IntoIterator<Item = Probability>>(
        graph: &G,
        loops: &LoopForest<N>,
        probabilities: impl Fn(N) -> Edges,
        header_weight: impl Fn(N) -> Option<u64>,
    ) -> Self {
        let order = reverse_postorder(graph);
        let mut numbers = vec![None; graph.node_bound()];
        order.iter().zip(0..).for_each(|(node, number)| numbers[node.index()] = Some(number));
        let describe = |&node: &N| {
            let edges = graph
                .successors(node)
                .zip(probabilities(node))
                .filter_map(|(to, share)| Some((numbers[to.index()]?, share.raw().into())));
            Node { edges: edges.collect(), header_weight: header_weight(node), ..Node::default() }
        };
        let mut solver = Solver {
            nodes: order.iter().map(describe).collect(),
            regions: vec![Region::default()],
        };
        let mut region_of_loop = rustc_hash::FxHashMap::default();
        for (number, &node) in order.iter().enumerate() {
            let innermost = loops.loop_of(node);
            let new = innermost.filter(|&innermost| loops.header(innermost) == node);
            let around = new
                .map_or(innermost, |new| loops.parent(new))
                .map_or(WHOLE, |l| region_of_loop[&l]);
            solver.regions[around].nodes.push(number);
            solver.nodes[number].region = around;
            if let Some(new) = new {
                region_of_loop.insert(new, solver.add_region(around, vec![number], 1));
            }
        }
        (0..solver.regions.len()).rev().for_each(|region| solver.solve(region));

        let mut relative = vec![Scaled::ZERO; graph.node_bound()];
        order
            .iter()
            .zip(solver.frequencies())
            .for_each(|(node, value)| relative[node.index()] = value);
        let hottest = relative.iter().copied().fold(Scaled::new(1, -64), Scaled::max);
        let reachable = numbers.iter().map(Option::is_some).collect();
        Frequencies {
            relative,
            to_integer: Scaled::new(1, HOTTEST) / hottest,
            reachable,
            node: PhantomData,
        }
    }

    /// For each run of the entry.
    pub fn relative(&self, node: N) -> Scaled {
        self.relative[node.index()]
    }

    /// On a scale that the hottest node sets. Only a node that cannot be reached has 0.
    pub fn integer(&self, node: N) -> u64 {
        (self.relative(node) * self.to_integer).to_u64().max(self.reachable[node.index()].into())
    }
}

/// Numbered in reverse postorder.
#[derive(Default)]
struct Node {
    edges: Weights,
    header_weight: Option<u64>,
    /// The innermost one that it is in.
    region: usize,
    mass: u64,
}

/// A loop, or the whole graph.
#[derive(Default)]
struct Region {
    parent: usize,
    /// Its headers, then its other nodes and the first header of each region inside, all in order.
    nodes: Vec<usize>,
    headers: usize,
    /// From then on it is a single node to its parent, with this mass and these edges.
    is_solved: bool,
    mass: u64,
    exits: Weights,
    /// For each header, the mass that comes back to it.
    returning: Vec<u64>,
}

impl Region {
    fn header_index(&self, node: usize) -> Option<usize> {
        self.nodes[..self.headers].binary_search(&node).ok()
    }

    fn rounds(&self) -> Scaled {
        match self.returning.iter().fold(FULL, |leaving, &back| leaving.saturating_sub(back)) {
            0 => Scaled::new(1, ENDLESS),
            leaving => Scaled::new(1, 0) / mass::fraction(leaving),
        }
    }
}

struct Solver {
    nodes: Vec<Node>,
    regions: Vec<Region>,
}

/// An edge leads back to a node that is not a header.
struct Irreducible;

impl Solver {
    /// Moves nodes of a region, and the solved regions that they stand for, into a new one.
    fn add_region(&mut self, parent: usize, nodes: Vec<usize>, headers: usize) -> usize {
        let new = self.regions.len();
        for &node in &nodes {
            match self.solved_around(node) {
                Some(inner) => self.regions[inner].parent = new,
                None => self.nodes[node].region = new,
            }
        }
        self.regions.push(Region { parent, nodes, headers, ..Region::default() });
        new
    }

    /// The outermost solved region that has a node.
    fn solved_around(&self, node: usize) -> Option<usize> {
        let regions = std::iter::successors(Some(self.nodes[node].region), |&r| {
            (r != WHOLE).then(|| self.regions[r].parent)
        });
        regions.take_while(|&region| self.regions[region].is_solved).last()
    }

    /// The node that stands for a node now, and the region that it is directly in.
    fn resolve(&self, node: usize) -> (usize, usize) {
        match self.solved_around(node) {
            Some(solved) => (self.regions[solved].nodes[0], self.regions[solved].parent),
            None => (node, self.nodes[node].region),
        }
    }

    fn mass(&mut self, node: usize) -> &mut u64 {
        match self.solved_around(node) {
            Some(solved) => &mut self.regions[solved].mass,
            None => &mut self.nodes[node].mass,
        }
    }

    fn edges(&self, node: usize) -> &Weights {
        self.solved_around(node)
            .map_or(&self.nodes[node].edges, |solved| &self.regions[solved].exits)
    }

    fn solve(&mut self, region: usize) {
        if self.flow(region).is_err() {
            self.enclose_cycles(region);
            // What still leads back now is too rare to matter, and is left out.
            let _ = self.flow(region);
        }
        self.regions[region].is_solved = region != WHOLE;
    }

    fn flow(&mut self, region: usize) -> Result<(), Irreducible> {
        let nodes = self.regions[region].nodes.clone();
        let headers = &nodes[..self.regions[region].headers.max(1)];
        nodes.iter().for_each(|&node| *self.mass(node) = 0);
        self.regions[region].exits.clear();
        self.regions[region].returning = vec![0; headers.len()];

        let profiled =
            |&header: &usize| self.nodes[header].header_weight.filter(|_| headers.len() > 1);
        let least = headers.iter().filter_map(profiled).min();
        self.feed(headers.iter().map(|h| (*h, profiled(h).or(least).unwrap_or(1))).collect());
        let flowed = nodes.iter().map(|&node| self.spread(region, node)).fold(Ok(()), Result::and);
        if headers.len() > 1 && least.is_none() {
            self.feed(
                headers.iter().copied().zip(self.regions[region].returning.clone()).collect(),
            );
        }
        flowed
    }

    /// Divides a full mass among headers.
    fn feed(&mut self, mut weights: Weights) {
        weights.retain(|(_, weight)| *weight > 0);
        mass::divide(FULL, weights).for_each(|(header, share)| *self.mass(header) = share);
    }

    fn spread(&mut self, region: usize, node: usize) -> Result<(), Irreducible> {
        let mut weights = Weights::new();
        let is_header = |node| self.regions[region].header_index(node).is_some();
        for &(target, weight) in self.edges(node) {
            let (target, around) = self.resolve(target);
            if around == region && target < node && !is_header(target) && !is_header(node) {
                return Err(Irreducible);
            }
            weights.push((target, weight.max(1)));
        }
        for (target, share) in mass::divide(*self.mass(node), weights) {
            let total = match self.regions[region].header_index(target) {
                Some(header) => &mut self.regions[region].returning[header],
                None if self.resolve(target).1 == region => self.mass(target),
                None => {
                    self.regions[region].exits.push((target, share));
                    continue;
                }
            };
            *total = total.saturating_add(share);
        }
        Ok(())
    }

    /// For each node, its mass times that of each region around it and how often those go round.
    fn frequencies(&self) -> Vec<Scaled> {
        let mut scales = vec![None; self.regions.len()];
        scales[WHOLE] = Some(Scaled::new(1, 0));
        let mut scale_of = |region: usize| {
            let outwards = std::iter::successors(Some(region), |&r| Some(self.regions[r].parent));
            let unknown: Vec<_> = outwards.take_while(|&region| scales[region].is_none()).collect();
            for region in unknown.into_iter().rev() {
                let Region { parent, mass, .. } = self.regions[region];
                scales[region] = scales[parent]
                    .map(|outer| outer * self.regions[region].rounds() * mass::fraction(mass));
            }
            scales[region].unwrap_or(Scaled::ZERO)
        };
        self.nodes.iter().map(|node| scale_of(node.region) * mass::fraction(node.mass)).collect()
    }
}
