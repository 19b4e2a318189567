//! Joins the old contents and the added sections into an ELF file.

use super::{Image, symbols};
use crate::elf::{Header, LE, Section, SectionHeader, Segment, damaged};
use crate::instruction::PAGE;
use crate::passes::FUNCTION_ALIGN;
use crate::read::OLD_PREFIX;
use crate::{Program, Result};
use object::elf::{self, ProgramFlags, ProgramType, SectionFlags};
use object::{U32, U64};
use std::ops::Range;

const HUGE_PAGE: u64 = 2 << 20;

pub(super) struct Added {
    name: &'static str,
    flags: SectionFlags,
    /// Zero unless it is loaded.
    address: u64,
    pub bytes: Vec<u8>,
}

impl Added {
    pub(super) fn code(name: &'static str, address: u64, bytes: Vec<u8>) -> Added {
        Added { name, flags: elf::SHF_ALLOC | elf::SHF_EXECINSTR, address, bytes }
    }

    pub(super) fn data(name: &'static str, address: u64, bytes: Vec<u8>) -> Added {
        Added { name, flags: elf::SHF_ALLOC, address, bytes }
    }

    pub(super) fn unloaded(name: &'static str, bytes: Vec<u8>) -> Added {
        Added { name, flags: SectionFlags(0), address: 0, bytes }
    }

    pub(super) fn end(&self) -> u64 {
        self.address + self.bytes.len() as u64
    }

    fn header(&self) -> SectionHeader {
        let align = if self.address == 0 {
            1
        } else {
            1 << (self.address | FUNCTION_ALIGN).trailing_zeros()
        };
        SectionHeader {
            sh_name: U32::new(LE, 0),
            sh_type: U32::new(LE, elf::SHT_PROGBITS),
            sh_flags: U64::new(LE, self.flags),
            sh_addr: U64::new(LE, self.address),
            sh_offset: U64::new(LE, 0),
            sh_size: U64::new(LE, 0),
            sh_link: U32::new(LE, 0),
            sh_info: U32::new(LE, 0),
            sh_addralign: U64::new(LE, align),
            sh_entsize: U64::new(LE, 0),
        }
    }
}

pub(super) struct File<'p> {
    pub program: &'p Program<'p>,
    pub old_contents: Vec<u8>,
    /// Each with its bytes, unless those are in the old contents.
    pub sections: Vec<(SectionHeader, Option<Vec<u8>>)>,
    /// By a section's old number, its new one.
    numbers: Vec<Option<usize>>,
    added: Vec<(&'static str, Range<u64>)>,
}

impl<'p> File<'p> {
    /// Records of relocations and old debug info would be stale, and are left out.
    pub(super) fn new(program: &'p Program, old_contents: Vec<u8>, added: Vec<Added>) -> Self {
        let (mut sections, mut numbers) = (Vec::new(), Vec::new());
        for section in &program.elf.sections {
            let stays = !section.is_link_record() && !section.is_debug();
            numbers.push(stays.then_some(sections.len()));
            let is_copied = !section.is_loaded() && section.kind() != elf::SHT_NULL;
            sections.extend(
                stays.then(|| (*section.header, is_copied.then(|| section.bytes.to_vec()))),
            );
        }
        let mut file = File { program, old_contents, sections, numbers, added: Vec::new() };
        for section in
            added.into_iter().filter(|section| !section.bytes.is_empty() || section.name == ".text")
        {
            file.added.push((section.name, section.address..section.end()));
            file.sections.push((section.header(), Some(section.bytes)));
        }
        file
    }

    pub(super) fn number(&self, old: usize) -> Option<usize> {
        self.numbers.get(old).copied().flatten()
    }

    /// The number and the addresses of an added section.
    pub(super) fn added(&self, name: &[u8]) -> Option<(usize, Range<u64>)> {
        let position = self.added.iter().position(|(own, _)| own.as_bytes() == name)?;
        Some((self.sections.len() - self.added.len() + position, self.added[position].1.clone()))
    }

    /// Appends to the string table with that old number, and returns the offset.
    pub(super) fn add_string(&mut self, table: usize, parts: &[&[u8]]) -> Result<u32> {
        let table = self.number(table).and_then(|table| self.sections[table].1.as_mut());
        let table = table.ok_or_else(|| damaged("a string table is missing"))?;
        let offset = table.len() as u32;
        table.extend(parts.iter().copied().flatten().chain(&[0]));
        Ok(offset)
    }

    /// An old section gives way to a new one of its name.
    fn name_sections(&mut self) -> Result<()> {
        let names = self.program.elf.header.e_shstrndx.get(LE).0.into();
        for (old, section) in self.program.elf.sections.iter().enumerate() {
            let Some(number) = self.number(old) else { continue };
            let mut header = self.sections[number].0;
            if self.added(section.name).is_some() {
                header
                    .sh_name
                    .set(LE, self.add_string(names, &[OLD_PREFIX.as_bytes(), section.name])?);
            }
            let renumber = |old: &mut U32<_>| {
                old.set(LE, self.number(old.get(LE) as usize).unwrap_or(0) as u32)
            };
            renumber(&mut header.sh_link);
            if section.kind() == elf::SHT_RELA || Section::has(section, elf::SHF_INFO_LINK) {
                renumber(&mut header.sh_info);
            }
            self.sections[number].0 = header;
        }
        for (position, (name, _)) in self.added.clone().into_iter().enumerate() {
            let number = self.sections.len() - self.added.len() + position;
            let name = self.add_string(names, &[name.as_bytes()])?;
            self.sections[number].0.sh_name.set(LE, name);
        }
        Ok(())
    }

    fn segments(&self, data_end: u64) -> Vec<Segment> {
        let placement = &self.program.placement;
        let segment = |kind: ProgramType, flags: ProgramFlags, range: Range<u64>, align| {
            let [p_offset, p_vaddr, p_filesz, p_align] =
                [range.start - placement.bias, range.start, range.end - range.start, align]
                    .map(|n| U64::new(LE, n));
            let (p_type, p_flags) = (U32::new(LE, kind), U32::new(LE, flags));
            Segment {
                p_type,
                p_flags,
                p_offset,
                p_vaddr,
                p_paddr: p_vaddr,
                p_filesz,
                p_memsz: p_filesz,
                p_align,
            }
        };
        let at_most = |align: u64| 1 << (placement.bias | align).trailing_zeros();
        // `llvm-strip` closes the hole before the new code, unless the alignment calls for it.
        let hole =
            (placement.hot.start - placement.bias).saturating_sub(self.old_contents.len() as u64);
        let (align, wide) = (
            at_most(placement.align),
            at_most((hole + 1).next_power_of_two().min(HUGE_PAGE).max(placement.align)),
        );
        let code = segment(
            elf::PT_LOAD,
            elf::PF_R | elf::PF_X,
            placement.hot.start..placement.code_end(),
            wide,
        );
        let data = segment(elf::PT_LOAD, elf::PF_R, placement.headers.start..data_end, align);
        let mut all = self.program.elf.segments.to_vec();
        let loads_end = all
            .iter()
            .rposition(|old| old.p_type.get(LE) == elf::PT_LOAD)
            .map_or(0, |last| last + 1);
        all.splice(
            loads_end..loads_end,
            [code, data].into_iter().filter(|new| new.p_memsz.get(LE) > 0),
        );
        if let Some((_, header)) = self.added(b".eh_frame_hdr") {
            all.retain(|old| old.p_type.get(LE) != elf::PT_GNU_EH_FRAME);
            all.push(segment(elf::PT_GNU_EH_FRAME, elf::PF_R, header, 4));
        }
        let own = placement.headers.start..placement.headers.start + size_of_val(&all[..]) as u64;
        for old in all.iter_mut().filter(|old| old.p_type.get(LE) == elf::PT_PHDR) {
            *old = segment(elf::PT_PHDR, elf::PF_R, own.clone(), 8);
        }
        all
    }

    pub(super) fn finish(mut self) -> Result<Image> {
        let Program { elf, placement, functions, .. } = self.program;
        symbols::update(&mut self)?;
        self.name_sections()?;
        let data_end =
            self.added.iter().map(|(_, range)| range.end).fold(placement.headers.end, u64::max);
        let segments = self.segments(data_end);

        let mut header: Header = *elf.header;
        header.e_entry.set(LE, functions.translate(header.e_entry.get(LE)));
        header.e_phoff.set(LE, placement.headers.start - placement.bias);
        header.e_phnum.set(LE, segments.len() as u16);
        header.e_shnum.set(LE, self.sections.len() as u16);
        let names = self.number(header.e_shstrndx.get(LE).0.into()).unwrap_or(0);
        header.e_shstrndx.set(LE, elf::SymbolSection(names as u16));

        let mut image = vec![(header.e_phoff.get(LE), object::bytes_of_slice(&segments).to_vec())];
        let (mut end, mut headers) = (data_end - placement.bias, Vec::new());
        for (mut section, bytes) in self.sections {
            if let Some(bytes) = bytes {
                let offset = if section.sh_flags.get(LE).0 & elf::SHF_ALLOC.0 != 0 {
                    section.sh_addr.get(LE) - placement.bias
                } else {
                    end.next_multiple_of(section.sh_addralign.get(LE).clamp(1, PAGE))
                };
                end = end.max(offset + bytes.len() as u64);
                section.sh_offset.set(LE, offset);
                section.sh_size.set(LE, bytes.len() as u64);
                image.push((offset, bytes));
            }
            headers.push(section);
        }
        header.e_shoff.set(LE, end.next_multiple_of(8));
        image.push((header.e_shoff.get(LE), object::bytes_of_slice(&headers).to_vec()));
        self.old_contents[..size_of::<Header>()].copy_from_slice(object::bytes_of(&header));
        image.push((0, self.old_contents));
        image.sort_by_key(|(offset, _)| *offset);
        Ok(image)
    }
}
