//! How often each block runs.

use crate::{BranchProbabilities, Cfg, Dominators, Loops, PostDominators, profile};
use litkit_graph::Frequencies;
use litkit_ir::{Block, Function, Module};
use std::ops::Deref;

pub struct BlockFrequencies {
    frequencies: Frequencies<Block>,
    entry: Block,
    entry_count: Option<u64>,
}

impl Deref for BlockFrequencies {
    type Target = Frequencies<Block>;

    fn deref(&self) -> &Self::Target {
        &self.frequencies
    }
}

impl BlockFrequencies {
    pub fn new(
        module: &Module,
        f: &Function,
        loops: &Loops,
        probabilities: &BranchProbabilities,
    ) -> Self {
        let probability = |block| probabilities.of_edges(f, block);
        BlockFrequencies {
            frequencies: Frequencies::new(&Cfg(f), loops, probability, |block| {
                profile::header_weight(f, block)
            }),
            entry: f.entry(),
            entry_count: profile::entry_count(module, f),
        }
    }

    /// For a function whose other analyses are not at hand.
    pub fn of(module: &Module, f: &Function) -> Self {
        let (dominators, post_dominators) = (Dominators::new(f), PostDominators::new(f));
        let loops = Loops::new(&Cfg(f), &dominators);
        Self::new(
            module,
            f,
            &loops,
            &BranchProbabilities::new(module, f, &loops, &dominators, &post_dominators),
        )
    }

    /// How often a block ran, if a profile says how often the function did.
    pub fn count(&self, block: Block) -> Option<u64> {
        let [own, entry] = [block, self.entry].map(|block| u128::from(self.integer(block)));
        let count = (u128::from(self.entry_count?) * own + entry / 2) / entry;
        Some(count.try_into().unwrap_or(u64::MAX))
    }
}
