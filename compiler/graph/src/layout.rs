//! Orders nodes of known sizes so that frequent jumps are short, after Newell and Pupyrev,
//! "Improved Basic Block Reordering".
//!
//! Each node starts as a chain. The two chains whose joining gains most are joined, until none
//! gains. A chain may be cut in two for that, which is what rotates loops.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

#[derive(Clone, Copy)]
pub struct Node {
    pub size: u64,
    /// How often it runs.
    pub count: u64,
}

#[derive(Clone, Copy)]
pub struct Jump {
    pub from: usize,
    /// How far into `from` it is.
    pub offset: u64,
    pub to: usize,
    pub weight: f64,
}

/// Longer chains are not cut, which bounds the cost of judging a pair.
const LONGEST_CUT: usize = 128;
/// No chain gets longer, which bounds how often a node's neighbours are judged again.
const LONGEST_CHAIN: usize = 512;

/// For the blocks of a function, of which the first stays first. Falling through is worth most,
/// and a jump of up to a few cache lines a little.
pub fn ext_tsp(nodes: &[Node], jumps: &[Jump]) -> Vec<usize> {
    let worth = |distance: i64| match distance {
        0 => 1.0,
        1..1024 => 0.1 * (1.0 - distance as f64 / 1024.0),
        -640..0 => 0.1 * (1.0 + distance as f64 / 640.0),
        _ => 0.0,
    };
    Joiner::new(nodes, jumps, worth, true).order()
}

/// For functions and the calls between them: the nearer, the likelier to share a cache.
pub fn by_distance(nodes: &[Node], calls: &[Jump]) -> Vec<usize> {
    let worth = |distance: i64| (distance.abs() as f64 + 64.0).sqrt().sqrt().recip();
    Joiner::new(nodes, calls, worth, false).order()
}

#[derive(Default)]
struct Chain {
    nodes: Vec<usize>,
    size: u64,
    count: f64,
    /// The jumps within it, while it can be cut.
    inner: Vec<usize>,
    /// The jumps to and from each other chain.
    links: BTreeMap<usize, Vec<usize>>,
    /// Counts its changes, so that an offer can be seen to be stale.
    version: u32,
}

/// The part of one chain before a cut, the rest of it, and the other chain.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Piece {
    Head,
    Tail,
    Other,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Plan {
    chain: usize,
    other: usize,
    /// In bytes.
    cut: u64,
    order: [Piece; 3],
}

/// A gain as its bits, which positive numbers are ordered by; a plan; its chains' versions.
type Offer = (u64, Reverse<Plan>, [u32; 2]);

struct Joiner<'a, W> {
    jumps: &'a [Jump],
    worth: W,
    are_blocks: bool,
    sizes: Vec<u64>,
    chains: Vec<Chain>,
    /// Each node's chain, and its offset in that.
    places: Vec<(usize, u64)>,
}

impl<'a, W: Fn(i64) -> f64> Joiner<'a, W> {
    fn new(nodes: &[Node], jumps: &'a [Jump], worth: W, are_blocks: bool) -> Self {
        let sizes: Vec<u64> = nodes.iter().map(|node| node.size.max(1)).collect();
        let chain = |(index, node): (usize, &Node)| Chain {
            nodes: vec![index],
            size: sizes[index],
            count: node.count as f64 * sizes[index] as f64,
            ..Chain::default()
        };
        let mut chains: Vec<Chain> = nodes.iter().enumerate().map(chain).collect();
        for (index, jump) in jumps.iter().enumerate().filter(|(_, jump)| jump.from != jump.to) {
            chains[jump.from].links.entry(jump.to).or_default().push(index);
            chains[jump.to].links.entry(jump.from).or_default().push(index);
        }
        let places = (0..nodes.len()).map(|node| (node, 0)).collect();
        Joiner { jumps, worth, are_blocks, sizes, chains, places }
    }

    fn order(mut self) -> Vec<usize> {
        let mut offers = BinaryHeap::new();
        for (index, chain) in self.chains.iter().enumerate() {
            offers.extend(chain.links.range(index..).filter_map(|(&b, _)| self.offer(index, b)));
        }
        while let Some((_, Reverse(plan), versions)) = offers.pop() {
            if versions == self.versions(&plan) {
                let joined = self.join(&plan);
                let neighbours = self.chains[joined].links.keys();
                offers.extend(neighbours.filter_map(|&other| self.offer(joined, other)));
            }
            // At most one offer for each jump is not stale.
            if offers.len() > 2 * self.jumps.len() {
                offers.retain(|(_, Reverse(plan), versions)| *versions == self.versions(plan));
            }
        }
        let mut chains: Vec<_> = self.chains.iter().filter(|chain| chain.size > 0).collect();
        let rank = |chain: &Chain| match chain.nodes[0] {
            0 if self.are_blocks => f64::INFINITY,
            _ => chain.count / chain.size as f64,
        };
        chains.sort_by(|a, b| rank(b).total_cmp(&rank(a)));
        chains.iter().flat_map(|chain| chain.nodes.iter().copied()).collect()
    }

    fn versions(&self, plan: &Plan) -> [u32; 2] {
        [plan.chain, plan.other].map(|chain| self.chains[chain].version)
    }

    /// The best way to join two chains.
    fn offer(&self, a: usize, b: usize) -> Option<Offer> {
        use Piece::*;
        if self.chains[a].nodes.len() + self.chains[b].nodes.len() > LONGEST_CHAIN {
            return None;
        }
        let between = &self.chains[a].links[&b];
        let mut best: Option<(f64, Plan)> = None;
        for (chain, other) in [(a, b), (b, a)] {
            let mut consider = |cut, order| {
                let plan = Plan { chain, other, cut, order };
                let gain = self.gain(&plan, between);
                if gain > best.map_or(1e-9, |(gain, _)| gain) {
                    best = Some((gain, plan));
                }
            };
            let (own, others) = (&self.chains[chain], &self.chains[other].nodes);
            consider(own.size, [Head, Tail, Other]);
            if !self.are_blocks || own.nodes.len() > LONGEST_CUT {
                continue;
            }
            // Only a cut that lets a jump fall through is worth a look.
            for jump in between.iter().map(|&jump| &self.jumps[jump]) {
                let (cut, orders) = if jump.to == others[0] {
                    let end = self.places[jump.from].1 + self.sizes[jump.from];
                    (end, [[Head, Other, Tail], [Tail, Head, Other]])
                } else if others.last() == Some(&jump.from) {
                    (self.places[jump.to].1, [[Head, Other, Tail], [Other, Tail, Head]])
                } else {
                    continue;
                };
                if 0 < cut && cut < own.size {
                    orders.into_iter().for_each(|order| consider(cut, order));
                }
            }
        }
        best.map(|(gain, plan)| (gain.to_bits(), Reverse(plan), self.versions(&plan)))
    }

    /// Where each node of the two chains would be.
    fn offsets(&self, plan: &Plan) -> impl Fn(usize) -> u64 {
        let sizes =
            [plan.cut, self.chains[plan.chain].size - plan.cut, self.chains[plan.other].size];
        let (mut starts, mut end) = ([0; 3], 0);
        for piece in plan.order {
            starts[piece as usize] = end;
            end += sizes[piece as usize];
        }
        move |node| match self.places[node] {
            (chain, offset) if chain == plan.other => starts[Piece::Other as usize] + offset,
            (_, offset) if offset < plan.cut => starts[Piece::Head as usize] + offset,
            (_, offset) => starts[Piece::Tail as usize] + offset - plan.cut,
        }
    }

    fn gain(&self, plan: &Plan, between: &[usize]) -> f64 {
        let new = self.offsets(plan);
        if self.are_blocks && [plan.chain, plan.other].contains(&self.places[0].0) && new(0) != 0 {
            return 0.0;
        }
        let score = |jump: &Jump, from: u64, to: u64| {
            let offset = if self.are_blocks { self.sizes[jump.from] } else { jump.offset };
            jump.weight * (self.worth)(to as i64 - (from + offset) as i64)
        };
        let jumps = between.iter().map(|&jump| &self.jumps[jump]);
        let mut gain = jumps.map(|jump| score(jump, new(jump.from), new(jump.to))).sum();
        let own = &self.chains[plan.chain];
        if plan.cut < own.size {
            for jump in own.inner.iter().map(|&jump| &self.jumps[jump]) {
                let (from, to) = (self.places[jump.from].1, self.places[jump.to].1);
                if (from < plan.cut) != (to < plan.cut) {
                    gain += score(jump, new(jump.from), new(jump.to)) - score(jump, from, to);
                }
            }
        }
        gain
    }

    /// Returns the chain that is left.
    fn join(&mut self, plan: &Plan) -> usize {
        let (mut kept, mut gone) = (plan.chain, plan.other);
        if self.chains[kept].links.len() < self.chains[gone].links.len() {
            (kept, gone) = (gone, kept);
        }
        let mut nodes = [&self.chains[kept].nodes[..], &self.chains[gone].nodes].concat();
        let new = self.offsets(plan);
        nodes.sort_by_key(|&node| new(node));
        drop(new);
        let mut size = 0;
        for &node in &nodes {
            self.places[node] = (kept, size);
            size += self.sizes[node];
        }
        let retired = Chain { version: u32::MAX, ..Chain::default() };
        let mut old = std::mem::replace(&mut self.chains[gone], retired);
        old.inner.extend(old.links.remove(&kept).unwrap_or_default());
        self.chains[kept].links.remove(&gone);
        for (neighbour, jumps) in old.links {
            self.chains[neighbour].links.remove(&gone);
            self.chains[neighbour].links.entry(kept).or_default().extend(&jumps);
            self.chains[kept].links.entry(neighbour).or_default().extend(jumps);
        }
        let chain = &mut self.chains[kept];
        chain.inner.extend(old.inner);
        (chain.nodes, chain.size) = (nodes, size);
        chain.count += old.count;
        chain.version += 1;
        kept
    }
}
