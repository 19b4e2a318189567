//! Prints errors and outcomes, with the same bytes as LLVM's FileCheck.

mod annotations;
mod dump;
mod messages;
mod notes;

pub use dump::{Filter, dump, dump_legend};
pub use messages::{Shown, llvm_style, parse_error, warnings};
