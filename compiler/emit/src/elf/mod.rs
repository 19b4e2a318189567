//! Relocatable ELF objects.

mod chunk;
mod dwarf;
mod file;
mod inline_asm;
mod piece;
mod sections;

pub use file::Object;
pub use piece::{Piece, function};

use crate::Unit;

/// Joins the functions and the unit's data. The error says what cannot be expressed in an object.
pub fn assemble(unit: &Unit, pieces: Vec<Piece>) -> Result<Object<'_>, String> {
    let mut sections = sections::Sections::new(unit);
    let (mut frames, mut lines) = (dwarf::Frames::default(), dwarf::Lines::new(unit));
    for piece in pieces {
        let placed = sections.add(piece.chunks);
        frames.add(piece.symbol, piece.size, piece.unwind, &piece.cfi, &placed);
        lines.add(piece.symbol, piece.size, &piece.lines);
    }
    for data in &unit.data {
        sections.add(vec![chunk::Chunk::of_data(data, &|_| None)]);
    }
    sections.add_aliases()?;
    sections.add(frames.finish()?);
    sections.line_table = sections.add(lines.finish()?).first().copied();
    Object::new(sections, inline_asm::declared_globals(&unit.asm)?)
}
