//! Checks text against the directives of a check file, with the verdicts and the diagnostics of
//! LLVM 22's FileCheck. It does no I/O, and its unit is the byte.
//!
//! ```
//! use filecheck::{CheckFile, Options, Text};
//!
//! let options = Options::default();
//! let checks = "CHECK: [[sum:%[a-z]+]] = add\nCHECK-NEXT: ret [[sum]]\n";
//! let checks = CheckFile::parse(Text::new("checks", checks, &options)?, &options).unwrap();
//!
//! assert!(checks.run(&Text::new("input", "%x = add 1, 2\nret %x\n", &options)?).passed());
//! assert!(!checks.run(&Text::new("input", "%x = add 1, 2\nret %y\n", &options)?).passed());
//! # Ok::<(), filecheck::Utf16Error>(())
//! ```

/// Joins strings and bytes. A message quotes the user's bytes as they are, UTF-8 or not.
macro_rules! message {
    ($($part:expr),+ $(,)?) => {
        bstr::BString::from([$(AsRef::<[u8]>::as_ref(&$part)),+].concat())
    };
}

mod checks;
pub mod lint;
mod matcher;
mod number;
mod options;
mod outcome;
mod parse;
mod pulse;
pub mod report;
mod run;
mod text;
mod variables;

pub use checks::{CheckFile, Kind};
pub use options::{Options, Verbosity};
pub use outcome::Outcome;
pub use parse::{ParseError, block_length};
pub use run::align::{Alignment, Change, Entry, Fit};
pub use text::{Text, Utf16Error};
