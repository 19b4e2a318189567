//! The passes after allocation that finish the code, in the order in which they run.

pub(crate) mod branch_targets;
pub(crate) mod bundles;
pub(crate) mod frame;
pub(crate) mod jump_tables;
pub(crate) mod layout;
pub(crate) mod outliner;
pub(crate) mod pseudos;
pub(crate) mod relaxation;
mod shrink_wrap;
pub(crate) mod signing;
pub(crate) mod speculation;
pub(crate) mod unwind_state;
