//! Algorithms on a control-flow graph, written once for IR, machine code and binaries.
//!
//! None of them recurses, so a chain of any length is safe. Where a result has an order, such as
//! the children in a tree, it is the one that LLVM's printers and passes show.

mod chains;
mod components;
mod dominators;
mod frequency;
mod frontier;
pub mod layout;
mod loops;
mod order;
mod post_dominators;
mod probability;
#[cfg(test)]
mod tests;

pub use chains::chains;
pub use components::components;
pub use dominators::DominatorTree;
pub use frequency::{Frequencies, Scaled};
pub use frontier::meeting_points;
pub use loops::{Loop, LoopForest};
pub use order::{postorder, reverse_postorder};
pub use probability::Probability;

use cranelift_entity::EntityRef;

pub trait Graph {
    type Node: EntityRef;

    fn entry(&self) -> Self::Node;

    /// A bound on the index of every node.
    fn node_bound(&self) -> usize;

    /// In the order of the layout.
    fn nodes(&self) -> impl Iterator<Item = Self::Node>;

    /// Once for each edge.
    fn successors(&self, node: Self::Node) -> impl Iterator<Item = Self::Node>;

    /// Once for each edge.
    fn predecessors(&self, node: Self::Node) -> impl Iterator<Item = Self::Node>;
}
