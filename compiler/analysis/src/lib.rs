//! Facts about IR. Each is a plain value that is computed from a function or a module; caching
//! them is the pass manager's job.

mod cfg;

pub use cfg::{Cfg, Dominators, Loops, PostDominators};
