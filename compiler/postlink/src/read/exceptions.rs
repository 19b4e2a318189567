//! Reads the table that says where each call of a function unwinds to.

use crate::elf::Elf;
use crate::function::{Function, Index};
use gimli::{DwEhPe, EndianSlice, LittleEndian, Reader, constants as dw};
use rustc_hash::FxHashSet;
use std::ops::Range;

pub(crate) struct Exceptions {
    /// In the order of their addresses.
    pub sites: Vec<Site>,
    /// As they were read, since landing pads compare the numbers in them.
    pub actions: Vec<u8>,
    pub filters: Vec<u8>,
    /// Addresses, with zero for all types.
    pub types: Vec<u64>,
    pub types_are_indirect: bool,
}

pub(crate) struct Site {
    pub code: Range<Index>,
    pub pad: Option<Index>,
    pub action: u64,
}

impl Exceptions {
    /// The sites that overlap some instructions.
    pub(crate) fn covering(&self, code: Range<Index>) -> impl Iterator<Item = &Site> {
        let first = self.sites.partition_point(|site| site.code.end <= code.start);
        self.sites[first..].iter().take_while(move |site| site.code.start < code.end)
    }
}

/// The rest of the section, from the start of a table.
struct Table<'a> {
    bytes: &'a [u8],
    address: u64,
    /// Whether an absolute address is only filled in by the loader.
    is_relocated: bool,
}

type Cursor<'a> = EndianSlice<'a, LittleEndian>;

fn number(cursor: &mut Cursor, encoding: DwEhPe) -> Option<u64> {
    let read = match encoding.format() {
        dw::DW_EH_PE_uleb128 => cursor.read_uleb128(),
        dw::DW_EH_PE_udata4 => cursor.read_u32().map(u64::from),
        dw::DW_EH_PE_sdata4 => cursor.read_i32().map(|number| number as u64),
        dw::DW_EH_PE_absptr | dw::DW_EH_PE_udata8 | dw::DW_EH_PE_sdata8 => cursor.read_u64(),
        _ => return None,
    };
    read.ok()
}

impl<'a> Table<'a> {
    fn at(&self, offset: usize) -> Option<Cursor<'a>> {
        Some(EndianSlice::new(self.bytes.get(offset..)?, LittleEndian))
    }

    fn offset(&self, cursor: &Cursor) -> usize {
        self.bytes.len() - cursor.len()
    }

    fn pointer(&self, cursor: &mut Cursor, encoding: DwEhPe) -> Option<u64> {
        let here = self.address + self.offset(cursor) as u64;
        match (encoding.application(), number(cursor, encoding)?) {
            (dw::DW_EH_PE_pcrel, 0) => Some(0),
            (dw::DW_EH_PE_pcrel, distance) => Some(here.wrapping_add(distance)),
            (dw::DW_EH_PE_absptr, address) if !self.is_relocated => Some(address),
            _ => None,
        }
    }

    /// A length, as the offset where it ends.
    fn end(&self, cursor: &mut Cursor) -> Option<usize> {
        let length = cursor.read_uleb128().ok()? as usize;
        (length <= cursor.len()).then(|| self.offset(cursor) + length)
    }
}

/// `None` for a table that is malformed or unusual.
pub(super) fn read(elf: &Elf, f: &Function, address: u64) -> Option<Exceptions> {
    let table =
        Table { bytes: elf.at(address)?.1, address, is_relocated: elf.is_position_independent() };
    let cursor = &mut table.at(0)?;
    let pads_from = match DwEhPe(cursor.read_u8().ok()?) {
        dw::DW_EH_PE_omit => f.address,
        encoding if encoding.is_indirect() => return None,
        encoding => table.pointer(cursor, encoding)?,
    };
    let type_encoding = DwEhPe(cursor.read_u8().ok()?);
    let types_end = if type_encoding.is_absent() { 0 } else { table.end(cursor)? };
    let encoding = DwEhPe(cursor.read_u8().ok()?);
    let actions_start = table.end(cursor)?;

    let mut sites: Vec<Site> = Vec::new();
    while table.offset(cursor) < actions_start {
        let (start, length) = (number(cursor, encoding)?, number(cursor, encoding)?);
        let pad = match number(cursor, encoding)? {
            0 => None,
            pad => Some(f.instruction_at(pads_from.wrapping_add(pad)).filter(|&pad| pad > 0)?),
        };
        let end =
            start.checked_add(length).filter(|&end| end <= f.size() && (start | end) % 4 == 0)?;
        let code = (start / 4) as Index..(end / 4) as Index;
        if sites.last().is_some_and(|last| last.code.end > code.start) {
            return None;
        }
        sites.push(Site { code, pad, action: cursor.read_uleb128().ok()? });
    }
    sites.retain(|site| !site.code.is_empty());

    // Nothing says how long the other parts are, but for what the sites reach.
    let (mut actions_end, mut filters_end, mut type_count) = (actions_start, types_end, 0);
    let mut seen = FxHashSet::default();
    for site in sites.iter().filter(|site| site.action != 0) {
        let mut record = actions_start.checked_add(site.action as usize - 1)?;
        while seen.insert(record) {
            let cursor = &mut table.at(record).filter(|_| record >= actions_start)?;
            let selector = cursor.read_sleb128().ok()?;
            type_count = type_count.max(selector.max(0) as u64);
            if selector < 0 {
                let filter = &mut table.at(types_end.checked_add(!selector as usize)?)?;
                while let ty @ 1.. = filter.read_uleb128().ok()? {
                    type_count = type_count.max(ty);
                }
                filters_end = filters_end.max(table.offset(filter));
            }
            let (link, step) = (table.offset(cursor), cursor.read_sleb128().ok()?);
            actions_end = actions_end.max(table.offset(cursor));
            if step != 0 {
                record = link.checked_add_signed(step as isize)?;
            }
        }
    }
    let is_short = matches!(type_encoding.format(), dw::DW_EH_PE_udata4 | dw::DW_EH_PE_sdata4);
    let types = (1..=type_count as usize).map(|ty| {
        let offset = types_end.checked_sub(ty * if is_short { 4 } else { 8 })?;
        table.pointer(&mut table.at(offset)?, type_encoding)
    });
    Some(Exceptions {
        sites,
        actions: table.bytes[actions_start..actions_end].to_vec(),
        filters: table.bytes[types_end..filters_end].to_vec(),
        types: types.collect::<Option<_>>()?,
        types_are_indirect: type_encoding.is_indirect(),
    })
}
