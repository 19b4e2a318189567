//! The probability of each edge: from `!prof`, or else from how cold its target looks, or else from
//! what its condition compares, or else the same for all.

mod conditions;
mod estimates;

use crate::{Dominators, Loops, PostDominators, profile};
use estimates::Estimates;
use litkit_graph::Probability;
use litkit_ir::{Block, Function, Module, SecondaryMap};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

type Shares = SmallVec<[Probability; 2]>;

/// A block has none if nothing is known about its edges.
pub struct BranchProbabilities(SecondaryMap<Block, Option<Shares>>);

impl BranchProbabilities {
    pub fn new(
        module: &Module,
        f: &Function,
        loops: &Loops,
        dominators: &Dominators,
        post_dominators: &PostDominators,
    ) -> Self {
        let estimates = Estimates::new(module, f, loops, dominators, post_dominators);
        let mut shares = SecondaryMap::with_capacity(f.block_bound());
        for block in f.blocks() {
            let is_choice = f.successors(block).nth(1).is_some() && dominators.is_reachable(block);
            let guess = || {
                from_profile(f, block, &estimates)
                    .or_else(|| Some(in_proportion(estimates.edge_weights(block)?)))
                    .or_else(|| {
                        Some(in_proportion(
                            conditions::weights(module, f, block)?.into_iter().collect(),
                        ))
                    })
            };
            shares[block] = is_choice.then(guess).flatten();
        }
        BranchProbabilities(shares)
    }

    /// In the order of the block's successors.
    pub fn of_edges(&self, f: &Function, block: Block) -> Shares {
        self.0[block]
            .clone()
            .unwrap_or_else(|| in_proportion(f.successors(block).map(|_| 1).collect()))
    }

    /// For each successor, the probability of all edges to it together.
    pub fn of_targets(&self, f: &Function, block: Block) -> FxHashMap<Block, Probability> {
        let mut weights = FxHashMap::<Block, u64>::default();
        for (index, to) in f.successors(block).enumerate() {
            *weights.entry(to).or_default() +=
                self.0[block].as_ref().map_or(1, |shares| shares[index].raw().into());
        }
        let whole = if self.0[block].is_some() {
            Probability::ONE.raw().into()
        } else {
            weights.values().sum()
        };
        weights
            .into_iter()
            .map(|(to, weight)| (to, Probability::new(weight.min(whole), whole)))
            .collect()
    }
}

/// The weights are not all zero.
fn in_proportion(weights: SmallVec<[u64; 4]>) -> Shares {
    let total = weights.iter().sum();
    weights.into_iter().map(|weight| Probability::new(weight, total)).collect()
}

/// What weights are divided by, so that their sum fits in 32 bits.
fn divisor(weights: &[u64]) -> u64 {
    let (total, limit) = (weights.iter().sum::<u64>(), u64::from(u32::MAX));
    if total > limit { total / limit + 1 } else { 1 }
}

/// An edge into `unreachable` gets next to nothing, whatever the profile says.
fn from_profile(f: &Function, block: Block, estimates: &Estimates) -> Option<Shares> {
    let mut weights = profile::branch_weights(f, f.terminator(block)?)?;
    weights.iter_mut().for_each(|weight| *weight = (*weight).min(u32::MAX.into()));
    let divisor = divisor(&weights);
    weights.iter_mut().for_each(|weight| *weight /= divisor);
    let is_dead: Vec<_> =
        f.successors(block).map(|to| estimates.is_never_taken(block, to)).collect();
    let live = is_dead.iter().filter(|&&is_dead| !is_dead).count() as u64;
    if live == 0 || weights.iter().all(|&weight| weight == 0) {
        weights.fill(1);
    }
    let shares = in_proportion(weights);
    if live == 0 || !is_dead.contains(&true) {
        return Some(shares);
    }
    let edges = || shares.iter().map(|share| u64::from(share.raw())).zip(is_dead.iter().copied());
    let one = u64::from(Probability::ONE.raw());
    let before = edges().filter(|edge| !edge.1).map(|edge| edge.0).sum::<u64>().min(one);
    let after = one - edges().filter(|edge| edge.1).map(|edge| edge.0.min(1)).sum::<u64>();
    let adjusted = edges().map(|(share, is_dead)| match (is_dead, before) {
        (true, _) => share.min(1),
        (false, 0) => after / live,
        (false, _) => (share * after + before / 2) / before,
    });
    Some(adjusted.map(|share| Probability::from_raw(share as u32)).collect())
}
