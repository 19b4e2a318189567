//! Bytes for one section, and the places in them that are yet to be filled in.

use crate::{Data, DataName, Datum, Label, Place, Section, SymbolId};
use litkit_aarch64::{Inst, Op, Part};

pub(super) struct Chunk {
    pub section: Section,
    pub align_log2: u32,
    pub bytes: Vec<u8>,
    /// With the zeros of a section that stores none.
    pub size: u64,
    pub fixups: Vec<Fixup>,
    /// Each with its offset and its size.
    pub symbols: Vec<(SymbolId, u64, u64)>,
}

/// A place, once a function's labels are resolved.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Spot {
    /// Never a label.
    Named(Place),
    /// An offset in one of the function's chunks.
    InChunk(u32, u64),
    InSection(u32, u64),
}

pub(super) struct Fixup {
    pub offset: u64,
    pub kind: FixupKind,
    pub to: Spot,
    pub addend: i64,
}

#[derive(Clone, Copy)]
pub(super) enum FixupKind {
    /// With the number of its relocation.
    Inst(u32),
    Data {
        size: u8,
        from: Option<Spot>,
    },
}

pub(super) const DESCRIPTOR_CALL: u32 = 569;

/// The numbers are those of Arm's "ELF for the Arm 64-bit Architecture".
pub(super) fn relocation(inst: &Inst, part: Part) -> Option<u32> {
    let is_add = inst.op == Op::AddImm;
    Some(match (part, inst.op) {
        (Part::Whole, Op::Adr) => 274,
        (Part::Whole, Op::Tbz | Op::Tbnz) => 279,
        (Part::Whole, Op::BCond | Op::Cbz | Op::Cbnz) => 280,
        (Part::Whole, Op::B) => 282,
        (Part::Whole, Op::Bl) => 283,
        (Part::Page, Op::Adrp) => 275,
        (Part::GotPage, Op::Adrp) => 311,
        (Part::ThreadGotPage, Op::Adrp) => 541,
        (Part::DescriptorPage, Op::Adrp) => 562,
        (Part::Low, _) if is_add => 277,
        (Part::Low, _) => [278, 284, 285, 286, 299][inst.size.log2() as usize],
        (Part::GotLow, Op::Ldr) => 312,
        (Part::ThreadGotLow, Op::Ldr) => 542,
        (Part::ThreadHigh, _) if is_add => 549,
        (Part::ThreadLow, _) if is_add => 551,
        (Part::DescriptorLow, _) => 563 + u32::from(is_add),
        _ => return None,
    })
}

pub(super) fn data_relocation(size: u8, is_relative: bool) -> Option<u32> {
    let absolute = [8, 4, 2].iter().position(|&known| known == size)? as u32 + 257;
    Some(absolute + 3 * u32::from(is_relative))
}

impl Chunk {
    pub(super) fn new(section: Section, align_log2: u32) -> Chunk {
        Chunk {
            section,
            align_log2,
            bytes: Vec::new(),
            size: 0,
            fixups: Vec::new(),
            symbols: Vec::new(),
        }
    }

    pub(super) fn of_data(data: &Data, locate: &dyn Fn(Place) -> Option<Spot>) -> Chunk {
        let mut chunk = Chunk::new(data.section.clone(), data.align_log2);
        if !data.section.kind.is_zeros() {
            chunk.append(&data.contents, locate);
        }
        chunk.size = data.size();
        if let DataName::Symbol(symbol) = data.name {
            chunk.symbols.push((symbol, 0, chunk.size));
        }
        chunk
    }

    /// `locate` knows the places in the function that the data belongs to.
    pub(super) fn append(&mut self, contents: &[Datum], locate: &dyn Fn(Place) -> Option<Spot>) {
        let spot = |place| locate(place).unwrap_or(Spot::Named(place));
        for datum in contents {
            let (size, value) = match *datum {
                Datum::Bytes(ref bytes) => {
                    self.bytes.extend_from_slice(bytes);
                    continue;
                }
                Datum::Zeros(count) => {
                    self.bytes.resize(self.bytes.len() + count as usize, 0);
                    continue;
                }
                Datum::Int(size, value) => (size, value),
                Datum::Address { size, to, from, shift } => {
                    match (spot(to.place), from.map(spot)) {
                        (Spot::InChunk(a, end), Some(Spot::InChunk(b, start))) if a == b => {
                            (size, end.wrapping_sub(start).wrapping_add_signed(to.offset) >> shift)
                        }
                        (target, from) => {
                            debug_assert!(
                                shift == 0 || matches!(to.place, Place::Label(Label::Block(_)))
                            );
                            let (offset, kind) =
                                (self.bytes.len() as u64, FixupKind::Data { size, from });
                            self.fixups.push(Fixup { offset, kind, to: target, addend: to.offset });
                            (size, 0)
                        }
                    }
                }
            };
            self.bytes.extend_from_slice(&value.to_le_bytes()[..size.into()]);
        }
    }
}
