//! Changes that several passes make.

pub(crate) mod blocks;
pub(crate) mod branches;
pub(crate) mod debug_info;
pub(crate) mod erase;
pub(crate) mod phis;
pub(crate) mod ssa;
