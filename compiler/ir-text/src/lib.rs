//! Textual LLVM IR: [`read`] turns it into a module, and [`print_module`] or a [`Printer`] turns
//! a module or a part of one into the bytes that LLVM would write.

mod print;
mod read;

pub use print::{Annotations, Numbering, Printer, print_module};
pub use read::{ReadError, ReadOptions, read};

/// Whether a byte may stand in a name without quotes.
const fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'.' | b'_' | b'$')
}
