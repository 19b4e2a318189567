//! From laid-out code and data to assembly text or an ELF object.
//!
//! Both writers take the same [`Code`] and [`Data`]. A function is first turned into a piece, on any
//! thread; the pieces are then joined in order.

mod debug_info;
pub mod elf;
pub mod exceptions;
pub mod frames;
mod model;
pub mod text;

pub use debug_info::{CompileUnit, SourceFile, Subprogram};
pub use model::{
    Address, Alias, Binding, Cfi, Code, Data, DataName, Datum, Item, Label, Place, Section,
    SectionKind, Symbol, SymbolId, SymbolKind, Unit, Unwind, Visibility,
};
