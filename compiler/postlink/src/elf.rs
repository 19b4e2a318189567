//! The input file's tables, checked once so that the rest can index them.

use crate::Result;
use object::elf::{self, RelocationType, SectionType, SymbolType};
use object::read::elf::{FileHeader, SectionHeader as _};
use object::{LittleEndian, Pod};
use std::ops::Range;

pub(crate) const LE: LittleEndian = LittleEndian;
pub(crate) type Header = elf::FileHeader64<LittleEndian>;
pub(crate) type Segment = elf::ProgramHeader64<LittleEndian>;
pub(crate) type SectionHeader = elf::SectionHeader64<LittleEndian>;
pub(crate) type RawSymbol = elf::Sym64<LittleEndian>;
pub(crate) type RawRelocation = elf::Rela64<LittleEndian>;

/// No program has an address above this, so sums of addresses and sizes do not overflow.
const ADDRESS_LIMIT: u64 = 1 << 52;

pub(crate) struct Elf<'a> {
    pub bytes: &'a [u8],
    pub header: &'a Header,
    pub segments: &'a [Segment],
    pub sections: Vec<Section<'a>>,
    pub symbols: Vec<Symbol<'a>>,
}

pub(crate) struct Section<'a> {
    pub name: &'a [u8],
    pub header: &'a SectionHeader,
    pub address: u64,
    pub offset: usize,
    pub bytes: &'a [u8],
}

pub(crate) struct Symbol<'a> {
    pub name: &'a [u8],
    pub raw: &'a RawSymbol,
    pub address: u64,
    pub section: usize,
}

/// One that the linker has applied, and left a record of.
pub(crate) struct Relocation<'e> {
    pub place: u64,
    pub kind: RelocationType,
    pub symbol: &'e Symbol<'e>,
    pub target: u64,
}

pub(crate) fn damaged(cause: impl std::fmt::Display) -> String {
    format!("the file is truncated or damaged ({cause}); link it again")
}

impl<'a> Section<'a> {
    pub(crate) fn kind(&self) -> SectionType {
        self.header.sh_type.get(LE)
    }

    pub(crate) fn has(&self, flag: elf::SectionFlags) -> bool {
        self.header.sh_flags.get(LE).0 & flag.0 != 0
    }

    pub(crate) fn is_loaded(&self) -> bool {
        self.has(elf::SHF_ALLOC)
    }

    pub(crate) fn is_code(&self) -> bool {
        self.is_loaded() && self.has(elf::SHF_EXECINSTR) && !self.bytes.is_empty()
    }

    pub(crate) fn is_debug(&self) -> bool {
        let prefixes: [&[u8]; 5] =
            [b".debug_", b".zdebug_", b".gdb_index", b".gnu_debug", b".stab"];
        !self.is_loaded() && prefixes.iter().any(|prefix| self.name.starts_with(prefix))
    }

    /// Whether it is a record that `--emit-relocs` has left.
    pub(crate) fn is_link_record(&self) -> bool {
        self.kind() == elf::SHT_RELA && !self.is_loaded()
    }

    pub(crate) fn range(&self) -> Range<u64> {
        self.address..self.address + self.bytes.len() as u64
    }

    pub(crate) fn entries<T: Pod>(&self) -> &'a [T] {
        let count = self.bytes.len() / size_of::<T>();
        object::slice_from_bytes(self.bytes, count).map_or(&[], |(entries, _)| entries)
    }

    /// Its entries in a copy of the loaded part of the file.
    pub(crate) fn entries_in<'c, T: Pod>(&self, copy: &'c mut [u8]) -> &'c mut [T] {
        let bytes = copy.get_mut(self.offset..).unwrap_or_default();
        object::slice_from_bytes_mut(bytes, self.entries::<T>().len())
            .map_or(&mut [], |(entries, _)| entries)
    }
}

impl Symbol<'_> {
    pub(crate) fn kind(&self) -> SymbolType {
        self.raw.st_info.st_type()
    }

    pub(crate) fn size(&self) -> u64 {
        self.raw.st_size.get(LE)
    }

    pub(crate) fn is_local(&self) -> bool {
        self.raw.st_info.st_bind() == elf::STB_LOCAL
    }

    pub(crate) fn is_function(&self) -> bool {
        matches!(self.kind(), elf::STT_FUNC | elf::STT_GNU_IFUNC)
    }

    /// For a mapping symbol, whether it starts data rather than code.
    pub(crate) fn starts_data(&self) -> Option<bool> {
        match self.name {
            [b'$', letter @ (b'x' | b'd')] | [b'$', letter @ (b'x' | b'd'), b'.', ..] => {
                Some(*letter == b'd')
            }
            _ => None,
        }
    }
}

fn check_kind(bytes: &[u8]) -> Result<&Header> {
    if !bytes.starts_with(&elf::ELFMAG) {
        return Err("not an ELF file; give a linked AArch64 program or shared library".into());
    }
    let (header, _) = object::from_bytes::<Header>(bytes).map_err(|()| damaged("no header"))?;
    let is_usual = header.is_class_64() && header.is_little_endian();
    if !is_usual || header.e_machine.get(LE) != elf::EM_AARCH64 {
        return Err(
            "made for another architecture; only little-endian 64-bit AArch64 is supported".into(),
        );
    }
    if !matches!(header.e_type.get(LE), elf::ET_EXEC | elf::ET_DYN) {
        return Err("not a program or shared library; link it first, with --emit-relocs".into());
    }
    Header::parse(bytes).map_err(damaged)
}

impl<'a> Elf<'a> {
    pub(crate) fn parse(bytes: &'a [u8]) -> Result<Self> {
        let header = check_kind(bytes)?;
        let segments = header.program_headers(LE, bytes).map_err(damaged)?;
        let table = header.sections(LE, bytes).map_err(damaged)?;
        let section = |header: &'a SectionHeader| {
            let bytes = header.data(LE, bytes)?;
            let offset = if bytes.is_empty() { 0 } else { header.sh_offset.get(LE) as usize };
            let (name, address) = (table.section_name(LE, header)?, header.sh_addr.get(LE));
            Ok(Section { name, header, address, offset, bytes })
        };
        let sections = table.iter().map(section).collect::<object::Result<_>>().map_err(damaged)?;
        let table = table.symbols(LE, bytes, elf::SHT_SYMTAB).map_err(damaged)?;
        let symbol = |raw: &'a RawSymbol| {
            let (address, section) = (raw.st_value.get(LE), raw.st_shndx.get(LE).0.into());
            Ok(Symbol { name: table.symbol_name(LE, raw)?, raw, address, section })
        };
        let symbols = table.iter().map(symbol).collect::<object::Result<_>>().map_err(damaged)?;
        let elf = Elf { bytes, header, segments, sections, symbols };
        elf.check_places()?;
        Ok(elf)
    }

    fn check_places(&self) -> Result<()> {
        let is_sound = |segment: &Segment| {
            let end = segment.p_offset.get(LE).saturating_add(segment.p_filesz.get(LE));
            let sizes = [segment.p_vaddr, segment.p_memsz, segment.p_align];
            end <= self.bytes.len() as u64 && sizes.iter().all(|size| size.get(LE) < ADDRESS_LIMIT)
        };
        if self.loads().next().is_none() || !self.loads().all(is_sound) {
            return Err(damaged("a segment is missing or out of bounds"));
        }
        let is_mapped = |section: &Section| {
            self.loads().any(|segment| {
                let inside = (section.offset as u64).wrapping_sub(segment.p_offset.get(LE));
                inside.saturating_add(section.bytes.len() as u64) <= segment.p_filesz.get(LE)
                    && segment.p_vaddr.get(LE) + inside == section.address
            })
        };
        let is_astray = |section: &Section| {
            section.address >= ADDRESS_LIMIT
                || section.is_loaded() && !section.bytes.is_empty() && !is_mapped(section)
        };
        if self.sections.iter().any(is_astray) {
            return Err(damaged("a section is outside the segments"));
        }
        // The rewritten file has a few more of each.
        if self.sections.len().max(self.segments.len()) > usize::from(elf::SHN_LORESERVE) - 64 {
            return Err("more than 65,000 sections or segments are not supported".into());
        }
        Ok(())
    }

    pub(crate) fn loads(&self) -> impl Iterator<Item = &'a Segment> + use<'a> {
        self.segments.iter().filter(|segment| segment.p_type.get(LE) == elf::PT_LOAD)
    }

    pub(crate) fn is_position_independent(&self) -> bool {
        self.header.e_type.get(LE) == elf::ET_DYN
    }

    pub(crate) fn section(&self, name: &str) -> Option<&Section<'a>> {
        self.sections.iter().find(|section| section.name == name.as_bytes())
    }

    /// Where in the file an address is, and what follows it in its section.
    pub(crate) fn at(&self, address: u64) -> Option<(usize, &'a [u8])> {
        let mut loaded = self.sections.iter().filter(|section| section.is_loaded());
        let section = loaded.find(|section| section.range().contains(&address))?;
        let inside = (address - section.address) as usize;
        Some((section.offset + inside, &section.bytes[inside..]))
    }

    /// The records of relocations, each with the section that it is for.
    pub(crate) fn link_records(
        &self,
    ) -> impl Iterator<Item = (&Section<'a>, impl Iterator<Item = Relocation<'_>>)> {
        self.sections.iter().filter(|section| section.is_link_record()).filter_map(|records| {
            let all = records.entries::<RawRelocation>().iter().filter_map(|raw| {
                let symbol = self.symbols.get(raw.r_sym(LE, false) as usize)?;
                let target = symbol.address.wrapping_add_signed(raw.r_addend.get(LE));
                let (place, kind) = (raw.r_offset.get(LE), raw.r_type(LE, false));
                Some(Relocation { place, kind, symbol, target })
            });
            Some((self.sections.get(records.header.sh_info.get(LE) as usize)?, all))
        })
    }

    /// The tables that the loader applies.
    pub(crate) fn dynamic_relocations(&self) -> impl Iterator<Item = &Section<'a>> {
        self.sections
            .iter()
            .filter(|section| section.kind() == elf::SHT_RELA && section.is_loaded())
    }

    /// Whether an indirect branch must land on a `bti`.
    pub(crate) fn guards_branches(&self) -> bool {
        let words = self.section(".note.gnu.property").map_or(&[][..], |note| note.bytes);
        let words: Vec<u32> = words.as_chunks().0.iter().map(|&w| u32::from_le_bytes(w)).collect();
        let features = elf::GNU_PROPERTY_AARCH64_FEATURE_1_AND.0;
        words.windows(3).any(|words| words[..2] == [features, 4] && words[2] & 1 != 0)
    }
}
