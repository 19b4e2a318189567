//! The way from the addresses of a program that has run to places in the original's functions.

use super::text::{Event, read_events};
use super::{Branch, Place, Records};
use crate::elf::{Elf, damaged};
use crate::function::{Function, Index};
use crate::{Program, Result};
use gimli::leb128::write::Leb128;
use gimli::{EndianSlice, LittleEndian, Reader};

/// Where `-enable-bat` puts the map.
pub(crate) const SECTION: &str = ".litkit.bat";
const VERSION: u64 = 1;

/// Instructions that were neighbours in one block, and still are.
#[derive(Clone, Copy)]
pub(crate) struct Span {
    pub address: u64,
    pub length: Index,
    pub function: usize,
    pub first: Index,
    /// The first instruction of the block, if the span opens that.
    pub opens: Option<Index>,
    /// The last instruction of the block.
    pub last: Index,
}

pub(crate) struct Map {
    pub names: Vec<String>,
    /// In the order of their addresses.
    spans: Vec<Span>,
}

impl Span {
    pub(crate) fn end(&self) -> u64 {
        self.address + 4 * u64::from(self.length)
    }

    fn place(&self, index: Index) -> Place {
        Some((self.function, 4 * u64::from(index)))
    }

    fn source(&self, address: u64) -> Place {
        Some((self.function, 4 * u64::from(self.first) + (address - self.address)))
    }

    fn target(&self, address: u64) -> Place {
        self.opens
            .filter(|_| address == self.address)
            .map_or(self.source(address), |first| self.place(first))
    }
}

fn spans_in_place((function, f): (usize, &Function)) -> impl Iterator<Item = Span> {
    f.blocks.values().take(f.blocks_read).map(move |block| Span {
        address: f.address_of(block.start),
        length: block.end - block.start,
        function,
        first: block.start,
        opens: Some(block.start),
        last: block.last(),
    })
}

impl Map {
    /// For the program as it was read.
    pub(super) fn of(program: &Program) -> Map {
        Map::new(
            program,
            program.functions.all.iter().enumerate().flat_map(spans_in_place).collect(),
        )
    }

    /// For the program as it is written.
    pub(crate) fn of_rewritten(program: &Program, moved: &[Span]) -> Map {
        let kept = program.functions.all.iter().enumerate().filter(|(_, f)| !f.moves());
        Map::new(program, kept.flat_map(spans_in_place).chain(moved.iter().copied()).collect())
    }

    fn new(program: &Program, mut spans: Vec<Span>) -> Map {
        spans.sort_by_key(|span| span.address);
        Map { names: program.functions.all.iter().map(|f| f.name().into()).collect(), spans }
    }

    fn find(&self, address: u64) -> Option<usize> {
        let position = self.spans.partition_point(|span| span.address <= address).checked_sub(1)?;
        (address < self.spans[position].end()).then_some(position)
    }

    pub(super) fn records(&self, elf: &Elf, text: &[u8]) -> Result<Records> {
        let note = elf.section(".note.gnu.build-id").and_then(|note| note.bytes.get(16..));
        let build_id: String =
            note.iter().copied().flatten().map(|byte| format!("{byte:02x}")).collect();
        let span = |address| self.find(address).map(|position| &self.spans[position]);
        let mut records = Records::default();
        read_events(text, &build_id, |event, count| match event {
            Event::Source { measures_time } => records.measures_time |= measures_time,
            Event::Sample(at) => {
                records.samples.extend(span(at).map(|span| (span.source(at), count)))
            }
            Event::Taken { from, to, mispredicted } => {
                let opens = span(to).is_some_and(|span| span.opens.is_some());
                let (from, to) =
                    (span(from).and_then(|s| s.source(from)), span(to).and_then(|s| s.target(to)));
                // A branch to its own stub is no edge.
                if from != to || opens {
                    records.branches.push(Branch { from, to, count, mispredicted });
                }
            }
            Event::Run(from, to) => {
                let Some((first, last)) = self.find(from).zip(self.find(to)) else { return };
                // A run leaves its function only for one that comes right after.
                let spans = self.spans.get(first..=last).unwrap_or_default();
                let changes = spans.windows(2).filter(|pair| pair[0].function != pair[1].function);
                if from > to || changes.take(2).count() == 2 {
                    return records.strays += 1;
                }
                for [before, after] in
                    spans.array_windows().filter(|[_, after]| after.opens.is_some())
                {
                    let (from, to) = (before.place(before.last), after.target(after.address));
                    records.branches.push(Branch { from, to, count, mispredicted: 0 });
                }
            }
        })?;
        Ok(records)
    }

    /// All numbers are in LEB128: the version, the count of names, each name with a zero after it,
    /// and the spans, each with its distance from the one before.
    pub(crate) fn encode(&self) -> Vec<u8> {
        let number = |out: &mut Vec<u8>, number: u64| {
            out.extend_from_slice(Leb128::unsigned(number).bytes())
        };
        let (mut out, mut end) = (Vec::new(), 0);
        number(&mut out, VERSION);
        number(&mut out, self.names.len() as u64);
        self.names.iter().for_each(|name| out.extend(name.bytes().chain([0])));
        for span in &self.spans {
            number(&mut out, span.address - std::mem::replace(&mut end, span.end()));
            let opens = span.opens.map_or(0, |first| first + 1);
            for field in [span.length, span.function as u32, span.first, opens, span.last] {
                number(&mut out, field.into());
            }
        }
        out
    }

    pub(super) fn decode(bytes: &[u8]) -> Result<Map> {
        let read = |bytes: &mut EndianSlice<LittleEndian>| {
            bytes.read_uleb128().ok().filter(|&version| version == VERSION)?;
            let count = bytes.read_uleb128().ok()?;
            let name = |_| Some(bytes.read_null_terminated_slice().ok()?.to_string_lossy().into());
            let mut map =
                Map { names: (0..count).map(name).collect::<Option<_>>()?, spans: Vec::new() };
            while !bytes.is_empty() {
                let end = map.spans.last().map_or(0, Span::end);
                let address =
                    end.checked_add(bytes.read_uleb128().ok()?).filter(|&at| at < 1 << 60)?;
                let mut field = || bytes.read_uleb128_u32().ok();
                let (length, function) =
                    (field()?, field().filter(|&f| u64::from(f) < count)? as usize);
                let (first, opens, last) = (field()?, field()?.checked_sub(1), field()?);
                map.spans.push(Span { address, length, function, first, opens, last });
            }
            Some(map)
        };
        read(&mut EndianSlice::new(bytes, LittleEndian))
            .ok_or_else(|| damaged(format_args!("in {SECTION}")))
    }
}
