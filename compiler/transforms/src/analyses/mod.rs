//! The analyses that only these passes know, and their printers.

mod aliases;
mod assumptions;
mod memory_ssa;

pub(crate) use aliases::{SETTINGS, aliasing};
pub(crate) use assumptions::{Assumptions, PRINT as PRINT_ASSUMPTIONS};
pub(crate) use memory_ssa::{
    MemoryVersions, PRINT as PRINT_MEMORY_SSA, VERIFY as VERIFY_MEMORY_SSA,
};

use litkit_passes::{FunctionLevel, Known, ModuleLevel};

pub(crate) const OF_MODULES: &[Known<ModuleLevel>] = &[Known::of::<aliases::HiddenGlobals>()];

pub(crate) const OF_FUNCTIONS: &[Known<FunctionLevel>] = &[
    Known::of::<aliases::Chosen>(),
    Known::of::<aliases::Basic>(),
    Known::of::<Assumptions>(),
    Known::of::<MemoryVersions>(),
];
