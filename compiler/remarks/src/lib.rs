//! Optimisation remarks: what a pass did, what it could not do, and why.
//!
//! A [`Remark`] is plain data that knows no IR. A [`Policy`] says which ones are wanted, and writes
//! them as text and as LLVM's YAML. [`read_outcomes`] reads such YAML, to show it beside the source.

mod documents;
mod outcomes;
mod policy;
mod remark;
mod report;
mod yaml;

pub use documents::Damage;
pub use outcomes::{FileOutcomes, read_outcomes};
pub use policy::{Pattern, Policy};
pub use remark::{Argument, Kind, Location, Remark};
pub use report::Style;
