//! The unwind table and the line table, which an assembler would make from directives.

use super::chunk::{Chunk, Fixup, FixupKind, Spot};
use super::piece::Line;
use super::sections::Position;
use crate::debug_info::DWARF_VERSION;
use crate::frames::{RELATIVE, common_entry, encoding, mark_key_b, register};
use crate::{Cfi, Place, Section, SectionKind, SymbolId, Unit, Unwind};
use gimli::write::{
    Address, CallFrameInstruction, CieId, DebugLine, EhFrame, EndianVec, FileId,
    FrameDescriptionEntry, FrameTable, LineProgram, LineString, RelocateWriter, Relocation,
    RelocationTarget,
};
use gimli::{DW_EH_PE_indirect, LineEncoding, LittleEndian};

/// A section as `gimli` writes it. Its symbols are positions in `spots`.
struct Output {
    bytes: EndianVec<LittleEndian>,
    spots: Vec<Spot>,
    fixups: Vec<Fixup>,
}

impl Default for Output {
    fn default() -> Self {
        Output { bytes: EndianVec::new(LittleEndian), spots: Vec::new(), fixups: Vec::new() }
    }
}

impl Output {
    fn address(&mut self, spot: Spot) -> Address {
        self.spots.push(spot);
        Address::Symbol { symbol: self.spots.len() - 1, addend: 0 }
    }

    fn into_chunk(self, section: Section, align_log2: u32) -> Vec<Chunk> {
        let bytes = self.bytes.into_vec();
        vec![Chunk {
            size: bytes.len() as u64,
            bytes,
            fixups: self.fixups,
            ..Chunk::new(section, align_log2)
        }]
    }
}

impl RelocateWriter for Output {
    type Writer = EndianVec<LittleEndian>;

    fn writer(&self) -> &Self::Writer {
        &self.bytes
    }

    fn writer_mut(&mut self) -> &mut Self::Writer {
        &mut self.bytes
    }

    fn relocate(&mut self, relocation: Relocation) {
        let RelocationTarget::Symbol(symbol) = relocation.target else {
            unreachable!("neither table refers to another section")
        };
        let from = relocation.eh_pe.map(|_| Spot::Named(Place::Here));
        let kind = FixupKind::Data { size: relocation.size, from };
        self.fixups.push(Fixup {
            offset: relocation.offset as u64,
            kind,
            to: self.spots[symbol],
            addend: relocation.addend,
        });
    }
}

#[derive(Default)]
pub(super) struct Frames {
    table: FrameTable,
    /// By what sets them apart: a table counts only by being there.
    entries: Vec<(Unwind, CieId)>,
    output: Output,
}

impl Frames {
    fn common_entry(&mut self, unwind: Unwind) -> CieId {
        let key = Unwind { table: unwind.table.map(|_| 0), ..unwind };
        if let Some(&(_, known)) = self.entries.iter().find(|(known, _)| *known == key) {
            return known;
        }
        let pointer = unwind
            .personality
            .map(|pointer| self.output.address(Spot::Named(Place::Symbol(pointer))));
        let personality = pointer.map(|pointer| (DW_EH_PE_indirect | RELATIVE, pointer));
        let entry = common_entry(personality, unwind.table.is_some(), unwind.signs_with_key_b);
        let id = self.table.add_cie(entry);
        self.entries.push((key, id));
        id
    }

    pub(super) fn add(
        &mut self,
        function: SymbolId,
        size: u64,
        unwind: Option<Unwind>,
        cfi: &[(u32, Cfi)],
        chunks: &[Position],
    ) {
        let Some(unwind) = unwind else { return };

        let mut entry = FrameDescriptionEntry::new(
            self.output.address(Spot::Named(Place::Start(function))),
            size as u32,
        );
        let table = unwind.table.map(|data| chunks[data as usize + 1]);
        entry.lsda =
            table.map(|(section, offset)| self.output.address(Spot::InSection(section, offset)));
        for &(offset, change) in cfi {
            let instruction = match change {
                Cfi::Frame(reg, distance) => CallFrameInstruction::Cfa(register(reg), distance),
                Cfi::FrameOffset(distance) => CallFrameInstruction::CfaOffset(distance),
                Cfi::Saved(reg, at) => CallFrameInstruction::Offset(register(reg), at),
                Cfi::Restored(reg) => CallFrameInstruction::Restore(register(reg)),
                Cfi::Remember => CallFrameInstruction::RememberState,
                Cfi::Recall => CallFrameInstruction::RestoreState,
                Cfi::ToggleSigned => CallFrameInstruction::NegateRaState,
            };
            entry.add_instruction(offset, instruction);
        }
        let common = self.common_entry(unwind);
        self.table.add_fde(common, entry);
    }

    pub(super) fn finish(self) -> Result<Vec<Chunk>, String> {
        if self.entries.is_empty() {
            return Ok(Vec::new());
        }
        let mut section = EhFrame(self.output);
        self.table
            .write_eh_frame(&mut section)
            .map_err(|error| format!("cannot write the unwind table: {error}"))?;
        let mut chunks =
            section.0.into_chunk(Section::named(".eh_frame", SectionKind::ReadOnly), 3);
        mark_key_b(&mut chunks[0].bytes);
        Ok(chunks)
    }
}

pub(super) struct Lines {
    program: LineProgram,
    files: Vec<FileId>,
    output: Output,
}

impl Lines {
    pub(super) fn new(unit: &Unit) -> Lines {
        // An empty name would end the list of names.
        let string = |text: &[u8], otherwise: &[u8]| {
            let text: Vec<u8> = text.iter().copied().take_while(|&byte| byte != 0).collect();
            LineString::String(if text.is_empty() { otherwise.into() } else { text })
        };
        let mut program = unit.files.first().map_or_else(LineProgram::none, |own| {
            let (directory, name) = (string(own.directory, b"."), string(own.name, b"<unknown>"));
            LineProgram::new(
                encoding(DWARF_VERSION),
                LineEncoding::default(),
                directory,
                None,
                name,
                None,
            )
        });
        let files = unit.files.iter().map(|file| {
            let directory = program.add_directory(string(file.directory, b"."));
            program.add_file(string(file.name, b"<unknown>"), directory, None)
        });
        Lines { files: files.collect(), program, output: Output::default() }
    }

    pub(super) fn add(&mut self, function: SymbolId, size: u64, lines: &[Line]) {
        if lines.is_empty() {
            return;
        }
        self.program.begin_sequence(Some(self.output.address(Spot::Named(Place::Start(function)))));
        for line in lines {
            let row = self.program.row();
            (row.address_offset, row.file) = (line.offset.into(), self.files[line.file as usize]);
            (row.line, row.column, row.prologue_end) =
                (line.line.into(), line.column.into(), line.ends_prologue);
            self.program.generate_row();
        }
        self.program.end_sequence(size);
    }

    pub(super) fn finish(self) -> Result<Vec<Chunk>, String> {
        if self.program.is_none() {
            return Ok(Vec::new());
        }
        let mut section = DebugLine(self.output);
        let written = self.program.write(
            &mut section,
            encoding(DWARF_VERSION),
            &mut Default::default(),
            &mut Default::default(),
        );
        written.map_err(|error| format!("cannot write the line table: {error}"))?;
        Ok(section.0.into_chunk(Section::named(".debug_line", SectionKind::Debug), 0))
    }
}
