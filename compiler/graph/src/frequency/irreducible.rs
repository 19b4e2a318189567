//! Cycles with several entries. Each becomes a region whose headers are its entries, and whatever
//! else an edge leads back to.

use super::Solver;
use crate::components;
use cranelift_entity::{EntityRef, entity_impl};
use rustc_hash::FxHashMap;

/// A position in the list of a region's nodes.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Member(u32);
entity_impl!(Member);

impl Solver {
    pub(super) fn enclose_cycles(&mut self, region: usize) {
        let nodes = self.regions[region].nodes.clone();
        let members = nodes.iter().copied().zip((0..).map(Member::new));
        let members: FxHashMap<usize, Member> =
            members.skip(self.regions[region].headers).collect();
        let edges_of = |&node: &usize| -> Vec<Member> {
            self.edges(node).iter().filter_map(|(target, _)| members.get(target).copied()).collect()
        };
        let edges: Vec<_> = nodes.iter().map(edges_of).collect();
        let cycles = components(nodes.len(), [Member::new(0)], |member| {
            edges[member.index()].iter().copied()
        });

        let mut cycle_of = vec![None; nodes.len()];
        for (index, cycle) in cycles.iter().enumerate() {
            cycle.iter().for_each(|member| cycle_of[member.index()] = Some(index));
        }
        let all_edges = || {
            (0..nodes.len()).flat_map(|from| edges[from].iter().map(move |to| (from, to.index())))
        };
        let mut is_entry = vec![false; nodes.len()];
        all_edges().for_each(|(from, to)| is_entry[to] |= cycle_of[from] != cycle_of[to]);
        let mut is_header = is_entry.clone();
        all_edges().for_each(|(from, to)| is_header[to] |= from >= to && !is_entry[from]);

        for mut cycle in cycles.into_iter().filter(|cycle| cycle.len() > 1) {
            cycle.sort_by_key(|member| (!is_header[member.index()], member.index()));
            let headers = cycle.iter().filter(|member| is_header[member.index()]).count();
            let new = self.add_region(
                region,
                cycle.iter().map(|member| nodes[member.index()]).collect(),
                headers,
            );
            let _ = self.flow(new);
            self.regions[new].is_solved = true;
        }
        self.regions[region].nodes =
            nodes.into_iter().filter(|&node| self.resolve(node).0 == node).collect();
    }
}
