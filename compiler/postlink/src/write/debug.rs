//! Writes the debug info again, with line tables, ranges and locations that follow the code.

use super::file::Added;
use crate::Program;
use crate::function::Index;
use crate::profile::Span;
use gimli::write::{
    self, Address, AttributeValue, ConvertError, ConvertLineProgram, ConvertLineSequenceEnd,
    ConvertUnit, ConvertUnitEntry, EndianVec, LineRow, Location, LocationList, RangeList,
    UnitEntryId,
};
use gimli::{EndianSlice, LittleEndian, SectionId, constants as dw, read};
use std::ops::Range;

type Bytes<'a> = EndianSlice<'a, LittleEndian>;
type Converted<T> = Result<T, Box<dyn std::error::Error>>;

/// The sections that are made anew, or that only speed a search in those up.
const REPLACED: [&str; 19] = [
    "abbrev",
    "addr",
    "aranges",
    "gnu_pubnames",
    "gnu_pubtypes",
    "info",
    "line",
    "line_str",
    "loc",
    "loclists",
    "names",
    "pubnames",
    "pubtypes",
    "ranges",
    "rnglists",
    "str",
    "str_offsets",
    "sup",
    "types",
];

pub(super) fn rewrite(
    program: &Program,
    mut spans: Vec<Span>,
    warnings: &mut Vec<String>,
) -> Vec<Added> {
    for section in program.elf.sections.iter().filter(|section| section.is_debug()) {
        let name = String::from_utf8_lossy(section.name);
        if name.strip_prefix(".debug_").is_none_or(|kind| !REPLACED.contains(&kind)) {
            warnings.push(format!("{name} cannot follow the code, and is removed"));
        }
    }
    spans.sort_by_key(|span| (span.function, span.first, span.length));
    Mover { program, spans }.sections().unwrap_or_else(|cause| {
        warnings.push(format!("the debug info cannot follow the code, and is removed: {cause}"));
        Vec::new()
    })
}

struct Mover<'p> {
    program: &'p Program<'p>,
    /// In the order of their old addresses.
    spans: Vec<Span>,
}

fn unchanged(address: u64) -> Option<Address> {
    Some(Address::Constant(address))
}

fn merged(mut ranges: Vec<Range<u64>>) -> Vec<Range<u64>> {
    ranges.sort_by_key(|range| range.start);
    ranges.dedup_by(|next, last| {
        let touches = next.start <= last.end;
        last.end = if touches { last.end.max(next.end) } else { last.end };
        touches
    });
    ranges
}

impl Mover<'_> {
    /// Each stretch that old code has become.
    fn pieces(&self, old: Range<u64>, mut add: impl FnMut(Range<u64>)) {
        let functions = &self.program.functions;
        // What starts outside the code is about code that the linker has discarded.
        let Some(first) = functions.find(old.start).filter(|_| !old.is_empty()) else { return };
        for (number, f) in
            (first..).zip(&functions.all[first..]).take_while(|(_, f)| f.address < old.end)
        {
            let inside = old.start.max(f.address)..old.end.min(f.end());
            if !f.moves() {
                // Padding between functions would only make a list longer.
                if f.is_named() || f.code.iter().any(|inst| !inst.is_padding()) {
                    add(inside);
                }
                continue;
            }
            let [start, end] =
                [inside.start, inside.end].map(|at| (at - f.address).div_ceil(4) as Index);
            let skipped = self.spans.partition_point(|span| {
                (span.function, span.first + span.length) <= (number, start)
            });
            for span in self.spans[skipped..]
                .iter()
                .take_while(|span| (span.function, span.first) < (number, end))
            {
                let (from, to) = (span.first.max(start), (span.first + span.length).min(end));
                let new = |index: Index| span.address + 4 * u64::from(index - span.first);
                if from < to {
                    add(new(from)..new(to));
                }
            }
        }
    }

    fn ranges(&self, old: impl IntoIterator<Item = Range<u64>>) -> Vec<Range<u64>> {
        let mut new = Vec::new();
        old.into_iter().for_each(|range| self.pieces(range, |piece| new.push(piece)));
        merged(new)
    }

    fn sections(&self) -> Converted<Vec<Added>> {
        let elf = &self.program.elf;
        if elf
            .sections
            .iter()
            .any(|section| section.is_debug() && section.has(object::elf::SHF_COMPRESSED))
        {
            return Err("it is compressed; link with --compress-debug-sections=none".into());
        }
        let load = |id: SectionId| {
            Ok::<_, gimli::Error>(Bytes::new(
                elf.section(id.name()).map_or(&[], |s| s.bytes),
                LittleEndian,
            ))
        };
        let old = read::Dwarf::load(load)?;
        let (mut headers, mut has_type_units) =
            (old.units(), elf.section(".debug_types").is_some());
        while let Some(header) = headers.next()? {
            has_type_units |= matches!(header.type_(), gimli::UnitType::Type { .. });
        }
        if has_type_units {
            return Err("it has type units; compile without -fdebug-types-section".into());
        }

        let (mut new, mut sections) =
            (write::Dwarf::new(), write::Sections::new(EndianVec::new(LittleEndian)));
        let (mut units, mut covered) = (new.convert(&old)?, Vec::new());
        while let Some((mut unit, mut entry)) = units.read_unit()? {
            if unit.read_unit.dwo_id.is_some() {
                return Err("it is split; compile without -gsplit-dwarf".into());
            }
            if let Some(lines) = unit.read_line_program(None, None)? {
                let (lines, files) = self.lines(lines)?;
                unit.set_line_program(lines, files);
            }
            let root = unit.unit.root();
            covered.push(self.entry(&mut unit, root, &entry)?);
            while let Some(id) = unit.read_entry(&mut entry)? {
                let id = unit.add_entry(id, &entry);
                self.entry(&mut unit, id, &entry)?;
            }
            unit.write(&mut sections)?;
        }
        new.write(&mut sections)?;

        let index = address_index(sections.debug_info.slice(), &covered)?;
        let mut added = vec![Added::unloaded(".debug_aranges", index)];
        sections.for_each_mut(|id, bytes| {
            added.push(Added::unloaded(id.name(), bytes.take()));
            Converted::Ok(())
        })?;
        Ok(added)
    }

    fn lines(
        &self,
        mut lines: ConvertLineProgram<Bytes>,
    ) -> Converted<(write::LineProgram, Vec<write::FileId>)> {
        let mut rows: Vec<(Range<u64>, LineRow)> = Vec::new();
        while let Some(sequence) = lines.read_sequence()? {
            let start = sequence.start.unwrap_or(0);
            let end = match sequence.end {
                ConvertLineSequenceEnd::Length(length) => start.saturating_add(length),
                ConvertLineSequenceEnd::Address(address) => address,
            };
            if self.program.functions.at(start).is_none() {
                continue;
            }
            let address = |row: &LineRow| start.saturating_add(row.address_offset);
            let mut groups =
                sequence.rows.chunk_by(|a, b| a.address_offset == b.address_offset).peekable();
            while let Some(group) = groups.next() {
                let old = address(&group[0])..groups.peek().map_or(end, |next| address(&next[0]));
                let mut is_first = true;
                self.pieces(old, |new| {
                    // Where a row goes on elsewhere, that is no new statement to stop at.
                    if std::mem::take(&mut is_first) {
                        rows.extend(group.iter().map(|&row| (new.clone(), row)));
                    } else {
                        let (is_statement, prologue_end, epilogue_begin) = Default::default();
                        rows.push((
                            new,
                            LineRow {
                                is_statement,
                                prologue_end,
                                epilogue_begin,
                                ..group[group.len() - 1]
                            },
                        ));
                    }
                });
            }
        }
        rows.sort_by_key(|(range, _)| range.start);
        for sequence in rows.chunk_by(|(a, _), (b, _)| b.start <= a.end) {
            let start = sequence[0].0.start;
            lines.begin_sequence(unchanged(start));
            for (range, row) in sequence {
                lines.generate_row(LineRow {
                    address_offset: range.start - start,
                    op_index: 0,
                    ..*row
                });
            }
            lines.end_sequence(sequence[sequence.len() - 1].0.end - start);
        }
        Ok(lines.program())
    }

    /// Copies the attributes. Returns the code that the entry covers.
    fn entry<'a>(
        &self,
        unit: &mut ConvertUnit<Bytes<'a>>,
        id: UnitEntryId,
        old: &ConvertUnitEntry<Bytes<'a>>,
    ) -> Converted<Vec<Range<u64>>> {
        let has_ranges = old
            .attrs
            .iter()
            .any(|attr| matches!(attr.name(), dw::DW_AT_high_pc | dw::DW_AT_ranges));
        let functions = &self.program.functions;
        for attr in &old.attrs {
            let value = match attr.name() {
                dw::DW_AT_low_pc | dw::DW_AT_high_pc | dw::DW_AT_ranges if has_ranges => continue,
                // A view numbers the rows at an address, which are not the same now.
                dw::DW_AT_GNU_locviews | dw::DW_AT_GNU_entry_view | dw::DW_AT_GNU_pubnames => {
                    continue;
                }
                dw::DW_AT_macros | dw::DW_AT_GNU_macros | dw::DW_AT_macro_info => continue,
                _ if let Some(address) = old.read_unit.attr_address(attr.value())? => {
                    let is_return = attr.name() == dw::DW_AT_call_return_pc
                        || old.tag == dw::DW_TAG_GNU_call_site;
                    let after = if is_return { 4 } else { 0 };
                    AttributeValue::Address(Address::Constant(
                        functions.translate(address.wrapping_sub(after)).wrapping_add(after),
                    ))
                }
                _ if let Some(list) = old.read_unit.attr_locations(attr.value())? => {
                    let list = self.locations(unit, old, list)?;
                    AttributeValue::LocationListRef(unit.unit.locations.add(list))
                }
                // Files have new numbers, also where an abbreviation has held the old one.
                _ if let read::AttributeValue::FileIndex(file) = attr.value() => {
                    AttributeValue::FileIndex(unit.convert_file_index(old.read_unit, file)?)
                }
                _ => unit.convert_attribute_value(old.read_unit, attr, &|address| {
                    unchanged(functions.translate(address))
                })?,
            };
            unit.unit.get_mut(id).set(attr.name(), value);
        }
        if !has_ranges {
            return Ok(Vec::new());
        }

        let (mut list, mut ranges) = (old.read_unit.die_ranges(old)?, Vec::new());
        while let Some(range) = list.next()? {
            ranges.push(range.begin..range.end);
        }
        let (new, is_root) = (self.ranges(ranges), id == unit.unit.root());
        let low = |address| (dw::DW_AT_low_pc, AttributeValue::Address(Address::Constant(address)));
        let attributes = match &new[..] {
            [] => vec![],
            [only] if !is_root && unit.unit.version() >= 4 => {
                vec![
                    low(only.start),
                    (dw::DW_AT_high_pc, AttributeValue::Udata(only.end - only.start)),
                ]
            }
            _ => {
                let range = |new: &Range<u64>| write::Range::StartLength {
                    begin: Address::Constant(new.start),
                    length: new.end - new.start,
                };
                let list = unit.unit.ranges.add(RangeList(new.iter().map(range).collect()));
                // With a unit's base at zero, all its lists have whole addresses.
                is_root
                    .then(|| low(0))
                    .into_iter()
                    .chain([(dw::DW_AT_ranges, AttributeValue::RangeListRef(list))])
                    .collect()
            }
        };
        attributes.into_iter().for_each(|(name, value)| unit.unit.get_mut(id).set(name, value));
        Ok(new)
    }

    fn locations<'a>(
        &self,
        unit: &ConvertUnit<Bytes<'a>>,
        old: &ConvertUnitEntry<Bytes<'a>>,
        mut list: read::LocListIter<Bytes<'a>>,
    ) -> Converted<LocationList> {
        let mut new = Vec::new();
        while let Some(read::LocationListEntry { range, data }) = list.next()? {
            let translate = |address| unchanged(self.program.functions.translate(address));
            let data = match unit.convert_expression(old.read_unit, data, &translate) {
                // `gimli` does not know every vendor's operations. The variable then has no location here.
                Err(ConvertError::Read(gimli::Error::InvalidExpression(_))) => continue,
                data => data?,
            };
            if (range.begin, range.end) == (0, u64::MAX) {
                new.push(Location::DefaultLocation { data });
                continue;
            }
            new.extend(self.ranges(Some(range.begin..range.end)).into_iter().map(|range| {
                Location::StartLength {
                    begin: Address::Constant(range.start),
                    length: range.end - range.start,
                    data: data.clone(),
                }
            }));
        }
        Ok(LocationList(new))
    }
}

/// `.debug_aranges`, from the code that each unit covers.
fn address_index(info: &[u8], covered: &[Vec<Range<u64>>]) -> Converted<Vec<u8>> {
    let (mut units, mut out) = (read::DebugInfo::new(info, LittleEndian).units(), Vec::new());
    for ranges in covered {
        let offset = units.next()?.map_or(0, |unit| unit.offset().0) as u32;
        out.extend((28 + 16 * ranges.len() as u32).to_le_bytes());
        // The version, the unit, the size of an address, and padding.
        out.extend([&2u16.to_le_bytes()[..], &offset.to_le_bytes(), &[8, 0, 0, 0, 0, 0]].concat());
        let pairs = ranges.iter().flat_map(|range| [range.start, range.end - range.start]);
        out.extend(pairs.chain([0, 0]).flat_map(u64::to_le_bytes));
    }
    Ok(out)
}
