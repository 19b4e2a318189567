//! What is known about values. Nothing here changes a function.
//!
//! - [`Folder`] computes operations on constants.
//! - [`Query`] answers questions about a function's values: [`Query::known`] bits,
//!   [`Query::range`], [`Query::implies`], [`Query::is_safe_to_speculate`], and
//!   [`Query::simplify`], which finds an existing value or a constant for an instruction.
//!
//! Every question looks a bounded way into the function, so each takes constant time. Integers of
//! more than 128 bits are folded, but nothing else is known about them.

mod address;
mod facts;
mod float;
mod fold;
mod int;
mod known;
pub mod metadata;
mod predicate;
mod query;
mod range;
mod simplify;
pub mod tbaa;
mod term;

pub use address::{Address, Step};
pub use facts::{Classes, ObjectSize};
pub use float::Float;
pub use fold::Folder;
pub use int::Int;
pub use known::Known;
pub use predicate::Comparison;
pub use query::Query;
pub use range::Range;
pub use term::{Kind, Operand, Outcome, Term};

/// What a file of [`rules!`](litkit_rules::rules) needs.
pub mod prelude {
    pub use crate::{
        Classes, Comparison, Float, Int, Kind, Known, Operand, Outcome, Query, Range, Term,
    };
    pub use litkit_ir::{
        Constant, Flags, FpClass, Inst, Intrinsic, Opcode, Predicate, Type, Value,
    };
    pub use litkit_rules::rules;
}
