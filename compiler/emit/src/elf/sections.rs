//! Chunks, joined into sections.

use super::chunk::{Chunk, Fixup, FixupKind, Spot};
use crate::{Place, Section, SectionKind, SymbolId, Unit};
use litkit_aarch64::{Inst, Op};
use rustc_hash::FxHashMap;

/// A section and an offset in it.
pub(super) type Position = (u32, u64);

#[derive(Clone, Copy)]
pub(super) struct Definition {
    /// `None` for a common symbol, whose offset is its alignment.
    pub section: Option<u32>,
    pub offset: u64,
    pub size: u64,
}

pub(super) struct Sections<'a> {
    pub unit: &'a Unit,
    /// Each is one chunk that the others were appended to.
    pub all: Vec<Chunk>,
    numbers: FxHashMap<Section, u32>,
    pub definitions: Vec<Option<Definition>>,
    /// In the order of their definitions.
    pub defined: Vec<SymbolId>,
    pub line_table: Option<Position>,
}

impl<'a> Sections<'a> {
    pub(super) fn new(unit: &'a Unit) -> Self {
        let (all, numbers, defined, line_table) = Default::default();
        let mut sections = Sections {
            unit,
            all,
            numbers,
            definitions: vec![None; unit.symbols.len()],
            defined,
            line_table,
        };
        sections.add(vec![Chunk::new(Section::named(".note.GNU-stack", SectionKind::Debug), 0)]);
        sections
    }

    fn define(&mut self, symbol: SymbolId, definition: Definition) {
        self.definitions[symbol.0 as usize] = Some(definition);
        self.defined.push(symbol);
    }

    /// Finds room for a chunk.
    fn reserve(&mut self, chunk: &Chunk) -> Position {
        let number = self.numbers.get(&chunk.section).copied().unwrap_or_else(|| {
            self.numbers.insert(chunk.section.clone(), self.all.len() as u32);
            self.all.push(Chunk::new(chunk.section.clone(), 0));
            self.all.len() as u32 - 1
        });
        let section = &mut self.all[number as usize];
        let offset = section.size.next_multiple_of(1 << chunk.align_log2);
        section.align_log2 = section.align_log2.max(chunk.align_log2);
        section.size = offset + chunk.size;
        (number, offset)
    }

    /// Adds chunks that may refer to each other, and returns where they are.
    pub(super) fn add(&mut self, mut chunks: Vec<Chunk>) -> Vec<Position> {
        for common in chunks.extract_if(.., |chunk| chunk.section.kind == SectionKind::Common) {
            self.define(
                common.symbols[0].0,
                Definition { section: None, offset: 1 << common.align_log2, size: common.size },
            );
        }
        let placed: Vec<_> = chunks.iter().map(|chunk| self.reserve(chunk)).collect();
        let moved = |spot| match spot {
            Spot::InChunk(chunk, offset) => {
                Spot::InSection(placed[chunk as usize].0, placed[chunk as usize].1 + offset)
            }
            _ => spot,
        };
        for (chunk, &(number, start)) in chunks.into_iter().zip(&placed) {
            for (symbol, offset, size) in chunk.symbols {
                self.define(
                    symbol,
                    Definition { section: Some(number), offset: start + offset, size },
                );
            }
            let section = &mut self.all[number as usize];
            section.fixups.extend(chunk.fixups.into_iter().map(|fixup| {
                let kind = match fixup.kind {
                    FixupKind::Data { size, from } => {
                        FixupKind::Data { size, from: from.map(moved) }
                    }
                    kind => kind,
                };
                Fixup { offset: start + fixup.offset, kind, to: moved(fixup.to), ..fixup }
            }));
            if start == 0 {
                section.bytes = chunk.bytes;
            } else if !section.section.kind.is_zeros() {
                let nop = Inst::plain(Op::Nop, ())
                    .encode()
                    .filter(|_| section.section.kind == SectionKind::Text);
                let filling = (section.bytes.len()..start as usize)
                    .map(|at| nop.unwrap_or(0).to_le_bytes()[at % 4]);
                section.bytes.extend(filling);
                section.bytes.extend_from_slice(&chunk.bytes);
            }
        }
        placed
    }

    /// Their targets must be defined by now, and be no aliases.
    pub(super) fn add_aliases(&mut self) -> Result<(), String> {
        for alias in &self.unit.aliases {
            let name = || String::from_utf8_lossy(&self.unit[alias.symbol].name);
            let target =
                self.definitions[alias.target.0 as usize].filter(|target| target.section.is_some());
            let target = target
                .ok_or_else(|| format!("the target of the alias '{}' is not defined", name()))?;
            let size = if alias.size > 0 { alias.size } else { target.size };
            self.define(
                alias.symbol,
                Definition {
                    offset: target.offset.wrapping_add_signed(alias.offset),
                    size,
                    ..target
                },
            );
        }
        Ok(())
    }

    /// Where a spot is, if this unit defines it.
    pub(super) fn position(&self, spot: Spot) -> Option<Position> {
        match spot {
            Spot::InSection(section, offset) => Some((section, offset)),
            Spot::Named(Place::LineTable) => self.line_table,
            Spot::Named(
                place @ (Place::Symbol(symbol) | Place::Start(symbol) | Place::End(symbol)),
            ) => {
                let definition = self.definitions[symbol.0 as usize]?;
                Some((
                    definition.section?,
                    definition.offset
                        + if place == Place::End(symbol) { definition.size } else { 0 },
                ))
            }
            _ => None,
        }
    }
}
