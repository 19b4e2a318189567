//! AArch64 instructions.
//!
//! Each is declared once, as a row of the table: its mnemonic, its fixed bits, and the fields of its
//! operands. Encoding, decoding, printing and parsing all work from that row. One row covers every
//! [`Size`] that the instruction has.

mod aliases;
mod encode;
mod field;
pub mod immediate;
mod inst;
mod operand;
mod parse;
mod print;
mod register;
mod relative;
mod size;
mod table;

pub use encode::decode;
pub use inst::{Inst, Marks, Operands};
pub use operand::{Cond, Extend, Operand, OperandKind, Part, Shift, system_register};
pub use parse::parse;
pub use print::Names;
pub use register::{Reg, RegSet};
pub use size::Size;
pub use table::{Addressing, Effects, Op};
