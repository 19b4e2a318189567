//! Facts about IR. Each is a plain value that is computed from a function or a module; caching
//! them is the pass manager's job.

mod call_graph;
mod call_sites;
mod cfg;
pub mod effects;
pub mod fold;
mod frequencies;
pub mod library;
pub mod loop_hints;
mod probabilities;
pub mod profile;
mod use_counts;
pub mod values;

pub use call_graph::{CallGraph, Edge};
pub use call_sites::{CallSite, CallSites};
pub use cfg::{Cfg, Dominators, Loops, PostDominators, exit_blocks, preheader, single_latch};
pub use frequencies::BlockFrequencies;
pub use probabilities::BranchProbabilities;
pub use use_counts::{UseCounts, comdat_members, visit_globals};
