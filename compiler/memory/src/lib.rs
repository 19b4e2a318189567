//! Which accesses may touch the same bytes.
//!
//! A [`Location`] is a pointer, a size and the access's tags. [`Aliasing::alias`] compares two, and
//! [`Aliasing::access`] says what an instruction may do to one. [`dependence`] searches backwards
//! for what a load would read.
//!
//! Both pointers of a question are taken at one moment: a value that they share is the same in both.
//! To ask about different iterations of a loop, use a pointer that does not change in it, or
//! [`Location::whole_object`].

mod access;
mod alias;
pub mod allocations;
mod captures;
pub mod dependence;
mod linear;
mod location;
pub mod ssa;

pub use access::call_effects;
pub use alias::{Alias, Aliasing, Methods};
pub use captures::BlockOrder;
pub use location::{Location, Size, Transfer};
