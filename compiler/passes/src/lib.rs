//! The pass manager.
//!
//! A [`Pass`] runs on a [`Unit`] of some [`Level`]: a module, a cycle of the call graph, a function
//! or a loop. It asks its unit for analyses, which are cached, and returns what it has
//! [`Preserved`]. Everything that watches or vetoes passes is an observer of the one manager.
//!
//! Functions run in parallel. Each writes to a [`Log`] of its own, and the logs are joined in the
//! module's order, so the output does not depend on the number of threads.

/// Appends formatted text to a `Vec<u8>`, which cannot fail.
macro_rules! put {
    ($out:expr, $($format:tt)*) => {{
        let _ = std::io::Write::write_fmt($out, format_args!($($format)*));
    }};
}

mod adaptors;
mod analyses;
mod builtin;
mod cache;
mod cycles;
mod log;
mod loop_queue;
mod manager;
mod observers;
mod options;
mod pass;
mod pipeline;
pub mod remarks;
mod reports;
mod sequence;
mod settings;
mod units;

pub use analyses::ProfileSummary;
pub use cache::{Analysis, Cache};
pub use cycles::Walk;
pub use log::{Log, Statistic};
pub use loop_queue::{LoopQueue, Repair};
pub use options::{Changes, Detail, Options, Selection};
pub use pass::{Level, Pass, Preserved, Run};
pub use pipeline::{Finished, Known, Pipeline, Registry};
pub use sequence::Sequence;
pub use settings::Setting;
pub use units::{
    CycleLevel, CyclePass, CycleUnit, FunctionLevel, FunctionPass, FunctionUnit, LoopLevel,
    LoopPass, LoopUnit, ModuleLevel, ModulePass, ModuleUnit, Unit,
};
