//! Optimisation remarks: what a pass did, what it could not do, and why.
//!
//! A [`Remark`] is plain data that knows no IR. A [`Policy`] says which ones are wanted, and writes
//! them as text and as LLVM's YAML.

mod policy;
mod remark;
mod yaml;

pub use policy::{Pattern, Policy};
pub use remark::{Argument, Kind, Location, Remark};
