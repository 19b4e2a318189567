//! The tables of an object file. They are written here because the `object` crate leaves
//! relocations out of their groups, and gives no entry size to sections of constants.

use super::chunk::{Fixup, FixupKind, Spot, data_relocation};
use super::sections::Sections;
use crate::{Binding, Place, SectionKind, SymbolId, SymbolKind, Visibility};
use rustc_hash::FxHashMap;
use std::io::{self, Write};

const HEADER_SIZE: u64 = 64;
const ENTRY_SIZE: u64 = 24;
/// Sections from this number on are named in a table of their own.
const FIRST_RESERVED: u32 = 0xff00;
const ABSOLUTE: u16 = 0xfff1;
const COMMON: u16 = 0xfff2;
const ESCAPED: u16 = 0xffff;
const STRINGS: u32 = 1;
const SYMBOLS: u32 = 2;
const SYMBOL_SECTIONS: u32 = 3;

mod kind {
    pub(super) const BYTES: u32 = 1;
    pub(super) const SYMBOLS: u32 = 2;
    pub(super) const STRINGS: u32 = 3;
    pub(super) const RELOCATIONS: u32 = 4;
    pub(super) const NOTE: u32 = 7;
    pub(super) const ZEROS: u32 = 8;
    pub(super) const CONSTRUCTORS: u32 = 14;
    pub(super) const DESTRUCTORS: u32 = 15;
    pub(super) const GROUP: u32 = 17;
    pub(super) const SYMBOL_SECTIONS: u32 = 18;
}

mod flag {
    pub(super) const WRITE: u64 = 1;
    pub(super) const LOAD: u64 = 2;
    pub(super) const EXECUTE: u64 = 4;
    pub(super) const MERGE: u64 = 0x10;
    pub(super) const STRINGS: u64 = 0x20;
    pub(super) const NAMES_SECTION: u64 = 0x40;
    pub(super) const GROUP: u64 = 0x200;
    pub(super) const THREAD: u64 = 0x400;
    pub(super) const RETAIN: u64 = 0x20_0000;
}

/// Appends numbers, each in its own size.
macro_rules! put {
    ($out:expr, $($number:expr),*) => {{ $($out.extend_from_slice(&$number.to_le_bytes());)* }};
}

#[derive(Default)]
struct Entry {
    name: u32,
    kind: u32,
    flags: u64,
    size: u64,
    link: u32,
    info: u32,
    align: u64,
    entry_size: u64,
    bytes: Vec<u8>,
}

impl Entry {
    fn table(name: u32, kind: u32, entry_size: u64, bytes: Vec<u8>) -> Entry {
        Entry {
            name,
            kind,
            size: bytes.len() as u64,
            align: entry_size.clamp(1, 8),
            entry_size,
            bytes,
            ..Entry::default()
        }
    }
}

pub struct Object<'a> {
    sections: Sections<'a>,
    entries: Vec<Entry>,
    /// One table holds the names of both sections and symbols.
    strings: Vec<u8>,
    symbols: Vec<u8>,
    symbol_sections: Vec<u8>,
    /// Zero until a symbol is in the table.
    numbers: Vec<u32>,
    /// The entry of the first section. Their symbols follow that of the file.
    first_section: u32,
}

enum Home {
    Section(u32),
    Special(u16),
}

impl<'a> Object<'a> {
    pub(super) fn new(
        sections: Sections<'a>,
        mut declared: Vec<String>,
    ) -> Result<Object<'a>, String> {
        let (mut groups, mut group_numbers) = (Vec::new(), FxHashMap::default());
        for symbol in sections.all.iter().filter_map(|section| section.section.group) {
            group_numbers.entry(symbol).or_insert_with(|| {
                groups.push(symbol);
                SYMBOL_SECTIONS + groups.len() as u32
            });
        }
        let (unit, first_section) = (sections.unit, SYMBOL_SECTIONS + 1 + groups.len() as u32);
        let mut entries = Vec::with_capacity(first_section as usize + 2 * sections.all.len());
        entries.resize_with(first_section as usize + sections.all.len(), Entry::default);
        let (symbols, symbol_sections) = Default::default();
        let mut object = Object {
            numbers: vec![0; unit.symbols.len()],
            sections,
            entries,
            strings: vec![0],
            symbols,
            symbol_sections,
            first_section,
        };

        let first_global = object.add_locals(&groups, &group_numbers);
        for symbol in std::mem::take(&mut object.sections.defined)
            .into_iter()
            .chain(unit.declared.iter().copied())
        {
            if matches!(unit[symbol].binding, Binding::Global | Binding::Weak) {
                object.number(symbol);
            }
        }
        let group_name = object.string(&[b".group"]);
        for &symbol in &groups {
            let (info, comdat) = (object.number(symbol), 1u32.to_le_bytes().to_vec());
            object.entries[group_numbers[&symbol] as usize] =
                Entry { link: SYMBOLS, info, ..Entry::table(group_name, kind::GROUP, 4, comdat) };
        }
        for section in 0..object.sections.all.len() as u32 {
            let group = object.sections.all[section as usize]
                .section
                .group
                .map(|symbol| group_numbers[&symbol]);
            object.add_section(section, group)?;
        }
        declared.retain(|name| {
            !unit
                .symbols
                .iter()
                .zip(&object.numbers)
                .any(|(known, &number)| number != 0 && *known.name == *name.as_bytes())
        });
        for name in declared {
            let name = object.string(&[name.as_bytes()]);
            object.add_symbol(name, 0x10, 0, Home::Special(0), 0, 0);
        }

        let [strings, symbols, symbol_sections] =
            [".strtab", ".symtab", ".symtab_shndx"].map(|name| object.string(&[name.as_bytes()]));
        let take = std::mem::take;
        object.entries[STRINGS as usize] =
            Entry::table(strings, kind::STRINGS, 0, take(&mut object.strings));
        object.entries[SYMBOLS as usize] = Entry {
            link: STRINGS,
            info: first_global,
            ..Entry::table(symbols, kind::SYMBOLS, ENTRY_SIZE, take(&mut object.symbols))
        };
        if object.entries.len() >= FIRST_RESERVED as usize {
            object.entries[0].size = object.entries.len() as u64;
            object.entries[SYMBOL_SECTIONS as usize] = Entry {
                link: SYMBOLS,
                ..Entry::table(
                    symbol_sections,
                    kind::SYMBOL_SECTIONS,
                    4,
                    take(&mut object.symbol_sections),
                )
            };
        }
        Ok(object)
    }

    fn string(&mut self, parts: &[&[u8]]) -> u32 {
        let start = self.strings.len() as u32;
        parts.iter().for_each(|part| self.strings.extend_from_slice(part));
        self.strings.push(0);
        start
    }

    fn add_symbol(
        &mut self,
        name: u32,
        info: u8,
        other: u8,
        home: Home,
        value: u64,
        size: u64,
    ) -> u32 {
        let (short, long) = match home {
            Home::Special(number) => (number, 0),
            Home::Section(number) if number < FIRST_RESERVED => (number as u16, 0),
            Home::Section(number) => (ESCAPED, number),
        };
        put!(self.symbols, name, info, other, short, value, size);
        put!(self.symbol_sections, long);
        self.symbol_sections.len() as u32 / 4 - 1
    }

    /// Returns how many symbols there are then.
    fn add_locals(&mut self, groups: &[SymbolId], group_numbers: &FxHashMap<SymbolId, u32>) -> u32 {
        let unit = self.sections.unit;
        self.add_symbol(0, 0, 0, Home::Special(0), 0, 0);
        let (file, code) = (self.string(&[&unit.source_name]), self.string(&[b"$x"]));
        self.add_symbol(file, 4, 0, Home::Special(ABSOLUTE), 0, 0);
        let all = self.first_section..self.first_section + self.sections.all.len() as u32;
        all.clone().for_each(|entry| _ = self.add_symbol(0, 3, 0, Home::Section(entry), 0, 0));
        for (section, entry) in all.enumerate() {
            if self.sections.all[section].section.kind == SectionKind::Text {
                self.add_symbol(code, 0, 0, Home::Section(entry), 0, 0);
            }
        }
        for position in 0..self.sections.defined.len() {
            let symbol = self.sections.defined[position];
            if unit[symbol].binding == Binding::Local
                || unit[symbol].binding == Binding::Private && !self.is_anonymous(symbol)
            {
                self.number(symbol);
            }
        }
        for &symbol in groups {
            let is_defined = self.sections.definitions[symbol.0 as usize].is_some();
            if unit[symbol].binding == Binding::Private && is_defined {
                self.number(symbol);
            } else if unit[symbol].binding == Binding::Private {
                let name = self.string(&[&unit[symbol].name]);
                self.numbers[symbol.0 as usize] =
                    self.add_symbol(name, 0, 0, Home::Section(group_numbers[&symbol]), 0, 0);
            }
        }
        self.symbol_sections.len() as u32 / 4
    }

    /// Whether its section and offset say all there is to say of a symbol.
    fn is_anonymous(&self, symbol: SymbolId) -> bool {
        use SectionKind::*;
        let position = self.sections.position(Spot::Named(Place::Symbol(symbol)));
        let is_plain = |(section, _)| {
            !matches!(
                self.sections.all[section as usize].section.kind,
                Constants(_) | Strings | ThreadData | ThreadZeros
            )
        };
        self.sections.unit[symbol].binding == Binding::Private && position.is_some_and(is_plain)
    }

    /// A symbol's place in the table, where it is put if need be.
    fn number(&mut self, id: SymbolId) -> u32 {
        if self.numbers[id.0 as usize] == 0 {
            let (symbol, definition) =
                (&self.sections.unit[id], self.sections.definitions[id.0 as usize]);
            let binding = match symbol.binding {
                Binding::Weak => 2,
                Binding::Private | Binding::Local if definition.is_some() => 0,
                _ => 1,
            };
            let kind = match symbol.kind {
                SymbolKind::ThreadLocal => 6,
                _ if definition.is_none() => 0,
                SymbolKind::Unknown => 0,
                SymbolKind::Object => 1,
                SymbolKind::Function | SymbolKind::VariantFunction => 2,
                SymbolKind::Resolver => 10,
            };
            let visibility = match symbol.visibility {
                Visibility::Default => 0,
                Visibility::Hidden => 2,
                Visibility::Protected => 3,
            };
            let other = visibility | u8::from(symbol.kind == SymbolKind::VariantFunction) << 7;
            let (home, value, size) = definition.map_or((Home::Special(0), 0, 0), |definition| {
                let home = definition.section.map_or(Home::Special(COMMON), |section| {
                    Home::Section(self.first_section + section)
                });
                (home, definition.offset, definition.size)
            });
            let name = self.string(&[&symbol.name]);
            self.numbers[id.0 as usize] =
                self.add_symbol(name, binding << 4 | kind, other, home, value, size);
        }
        self.numbers[id.0 as usize]
    }

    /// Fills a place in, or adds a relocation for it.
    fn resolve(&mut self, section: u32, fixup: &Fixup, relocations: &mut Vec<u8>) -> Option<()> {
        let (target, mut addend) = (self.sections.position(fixup.to), fixup.addend);
        let kind = match fixup.kind {
            FixupKind::Inst(kind) => kind,
            FixupKind::Data { size, from: None } => data_relocation(size, false)?,
            FixupKind::Data { size, from: Some(Spot::Named(Place::Here)) } => {
                data_relocation(size, true)?
            }
            FixupKind::Data { size, from: Some(from) } => {
                let (from_section, start) = self.sections.position(from)?;
                if let Some((_, end)) = target.filter(|&(to_section, _)| to_section == from_section)
                {
                    let distance =
                        end.wrapping_sub(start).wrapping_add_signed(addend).to_le_bytes();
                    let place =
                        &mut self.sections.all[section as usize].bytes[fixup.offset as usize..];
                    place[..size.into()].copy_from_slice(&distance[..size.into()]);
                    return Some(());
                }
                addend += fixup.offset as i64 - start as i64;
                data_relocation(size, true).filter(|_| from_section == section)?
            }
        };
        let symbol = match fixup.to {
            Spot::Named(Place::Symbol(symbol)) if !self.is_anonymous(symbol) => self.number(symbol),
            _ => {
                addend += target?.1 as i64;
                target?.0 + 2
            }
        };
        put!(relocations, fixup.offset, kind, symbol, addend);
        Some(())
    }

    fn add_section(&mut self, number: u32, group: Option<u32>) -> Result<(), String> {
        use SectionKind::*;
        let fixups = std::mem::take(&mut self.sections.all[number as usize].fixups);
        let mut relocations = Vec::with_capacity(fixups.len() * ENTRY_SIZE as usize);
        let resolved =
            fixups.iter().try_for_each(|fixup| self.resolve(number, fixup, &mut relocations));
        let chunk = &mut self.sections.all[number as usize];
        let name = std::mem::take(&mut chunk.section.name);
        resolved.ok_or_else(|| {
            format!(
                "no relocation can express an address in the section '{}'",
                String::from_utf8_lossy(&name)
            )
        })?;
        let (data, loaded) = (flag::LOAD | flag::WRITE, flag::LOAD);
        let (kind, flags, entry_size) = match chunk.section.kind {
            Text => (kind::BYTES, loaded | flag::EXECUTE, 0),
            ReadOnly => (kind::BYTES, loaded, 0),
            Constants(size) => (kind::BYTES, loaded | flag::MERGE, size.into()),
            Strings => (kind::BYTES, loaded | flag::MERGE | flag::STRINGS, 1),
            Data => (kind::BYTES, data, 0),
            Zeros | Common => (kind::ZEROS, data, 0),
            ThreadData => (kind::BYTES, data | flag::THREAD, 0),
            ThreadZeros => (kind::ZEROS, data | flag::THREAD, 0),
            Constructors => (kind::CONSTRUCTORS, data, 0),
            Destructors => (kind::DESTRUCTORS, data, 0),
            Note => (kind::NOTE, loaded, 0),
            Debug => (kind::BYTES, 0, 0),
        };
        let in_group = group.map_or(0, |_| flag::GROUP);
        let flags = flags | in_group | if chunk.section.is_retained { flag::RETAIN } else { 0 };
        let (size, align, bytes) =
            (chunk.size, 1 << chunk.align_log2, std::mem::take(&mut chunk.bytes));
        let (name, own) = (self.string(&[b".rela", &name]), self.first_section + number);
        self.entries[own as usize] = Entry {
            name: name + ".rela".len() as u32,
            kind,
            flags,
            size,
            align,
            entry_size,
            bytes,
            ..Entry::default()
        };
        let table = (!relocations.is_empty()).then(|| {
            let table = Entry::table(name, kind::RELOCATIONS, ENTRY_SIZE, relocations);
            self.entries.push(Entry {
                flags: flag::NAMES_SECTION | in_group,
                link: SYMBOLS,
                info: own,
                ..table
            });
            self.entries.len() as u32 - 1
        });
        if let Some(group) = group.map(|group| &mut self.entries[group as usize]) {
            [own].into_iter().chain(table).for_each(|member| put!(group.bytes, member));
            group.size = group.bytes.len() as u64;
        }
        Ok(())
    }

    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let count = self.entries.len() as u64;
        let mut head = Vec::from(*b"\x7fELF\x02\x01\x01\0\0\0\0\0\0\0\0\0");
        let (relocatable, aarch64, size) = (1u16, 183u16, HEADER_SIZE as u16);
        let short_count = if count < FIRST_RESERVED.into() { count as u16 } else { 0 };
        put!(
            head,
            relocatable,
            aarch64,
            1u32,
            0u64,
            0u64,
            HEADER_SIZE,
            0u32,
            size,
            0u32,
            size,
            short_count,
            STRINGS as u16
        );
        let mut offset = HEADER_SIZE * (1 + count);
        for entry in &self.entries {
            let start = if entry.kind == 0 { 0 } else { offset };
            put!(
                head,
                entry.name,
                entry.kind,
                entry.flags,
                0u64,
                start,
                entry.size,
                entry.link,
                entry.info,
                entry.align,
                entry.entry_size
            );
            offset += entry.bytes.len().next_multiple_of(8) as u64;
        }
        let mut out = io::BufWriter::with_capacity(1 << 18, out);
        out.write_all(&head)?;
        for bytes in self.entries.iter().map(|entry| &entry.bytes) {
            out.write_all(bytes)?;
            out.write_all(&[0; 8][..bytes.len().wrapping_neg() % 8])?;
        }
        out.flush()
    }
}
