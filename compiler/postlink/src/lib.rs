//! The post-link optimiser: a linked AArch64 program in, the same with its code laid out again out.
//!
//! [`Program::read`] recovers functions, a profile gives them counts, the [`PASSES`] order and place
//! them, and [`Program::write`] makes the new file. There is no I/O here.
//!
//! The old code stays where it is, and stays right. A function that is fully understood is copied to
//! a new segment, every reference to it is changed, and its old entry jumps to the new one. Any
//! other function is *kept*.

/// Appends formatted text to a `String`, which cannot fail.
macro_rules! put {
    ($out:expr, $($format:tt)*) => {{
        let _ = std::fmt::Write::write_fmt($out, format_args!($($format)*));
    }};
}

mod elf;
mod function;
mod graph;
mod instruction;
mod passes;
mod profile;
mod program;
mod read;
mod show;
mod write;

pub use passes::{BlockOrder, FunctionOrder, Options, PASSES, Pass};
pub use profile::{Format, translate};
pub use program::Program;
pub use show::{Filter, Statistics};
pub use write::{Image, Output};

/// What is wrong, and if possible what to do about it.
pub type Result<T> = std::result::Result<T, String>;
