//! Prints errors and outcomes: with the same bytes as LLVM's FileCheck, or as a diff.

mod annotations;
mod diff;
mod dump;
mod messages;
mod notes;

pub use diff::diff;
pub use dump::{Filter, dump, dump_legend};
pub use messages::{Shown, llvm_style, parse_error, warnings};
