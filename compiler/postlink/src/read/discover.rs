//! Cuts the sections of code into functions, by symbols and by the unwind table.

use super::UnwindEntry;
use crate::Result;
use crate::elf::{Elf, Section, Symbol, damaged};
use crate::function::{Function, Reason};
use crate::instruction::{Instruction, Kind};
use crate::program::Functions;
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

/// Something that says that a function starts at an address.
#[derive(Default)]
struct Start {
    size: u64,
    names: Vec<String>,
    has_unwind_entry: bool,
}

pub(super) fn functions(elf: &Elf, unwind_entries: &[UnwindEntry]) -> Result<Functions> {
    let is_in_code = |symbol: &Symbol| {
        let section = elf.sections.get(symbol.section);
        section
            .is_some_and(|section| section.is_code() && section.range().contains(&symbol.address))
    };
    let mut starts: BTreeMap<u64, Start> = BTreeMap::new();
    for (symbol, names) in named_functions(elf, &is_in_code) {
        let start = starts.entry(symbol.address).or_default();
        start.size = start.size.max(symbol.size());
        start.names.extend(names);
    }
    for entry in unwind_entries {
        let start = starts.entry(entry.code.start).or_default();
        start.has_unwind_entry = true;
        if start.size == 0 {
            start.size = entry.code.end - entry.code.start;
        }
    }
    let mapping = elf.symbols.iter().filter(|symbol| is_in_code(symbol));
    let mut mapping: Vec<_> = mapping.filter_map(|s| Some((s.address, s.starts_data()?))).collect();
    // Of two at one address, the first marks an empty stretch.
    mapping.sort_by_key(|&(address, _)| address);

    let mut sections: Vec<_> =
        elf.sections.iter().enumerate().filter(|(_, s)| s.is_code()).collect();
    sections.sort_by_key(|(_, section)| section.address);
    let mut all: Vec<Function> = Vec::new();
    for (number, section) in sections {
        if section.address % 4 != 0 || all.last().is_some_and(|f| f.end() > section.address) {
            return Err(damaged("sections of code overlap or are misaligned"));
        }
        Cutter { number, section, mapping: &mapping, all: &mut all }.cut(&mut starts);
    }
    let mut functions = Functions::new(all);
    for symbol in elf.symbols.iter().filter(|s| is_in_code(s) && s.starts_data().is_none()) {
        if let Some(f) = functions.find(symbol.address).map(|number| &mut functions.all[number]) {
            f.entries.extend(f.instruction_at(symbol.address).filter(|&index| index > 0));
        }
    }
    Ok(functions)
}

/// The names are those that profiles use: a local one has a number, and a second form with its file.
fn named_functions<'e>(
    elf: &'e Elf,
    is_in_code: &dyn Fn(&Symbol) -> bool,
) -> Vec<(&'e Symbol<'e>, Vec<String>)> {
    let (mut file, mut found) = (&b""[..], Vec::new());
    for symbol in &elf.symbols {
        if symbol.kind() == object::elf::STT_FILE {
            file = symbol.name;
        } else if symbol.is_function() && is_in_code(symbol) {
            found.push((symbol, file));
        }
    }
    found.sort_by_key(|(symbol, _)| (symbol.address, symbol.is_local()));
    let mut uses: FxHashMap<(&[u8], &[u8]), u32> = FxHashMap::default();
    let mut numbered = |name: &'e [u8], file: &'e [u8]| {
        let number = uses.entry((name, file)).and_modify(|uses| *uses += 1).or_insert(1);
        let [name, file] = [name, file].map(String::from_utf8_lossy);
        format!("{name}{}{file}/{number}", if file.is_empty() { "" } else { "/" })
    };
    let names = |(symbol, file): (&'e Symbol, &'e [u8])| {
        let names = match file {
            _ if !symbol.is_local() => vec![String::from_utf8_lossy(symbol.name).into()],
            [] => vec![numbered(symbol.name, file)],
            _ => vec![numbered(symbol.name, b""), numbered(symbol.name, file)],
        };
        (symbol, names)
    };
    found.into_iter().map(names).collect()
}

struct Cutter<'c> {
    number: usize,
    section: &'c Section<'c>,
    /// Where data and code start.
    mapping: &'c [(u64, bool)],
    all: &'c mut Vec<Function>,
}

impl Cutter<'_> {
    fn cut(&mut self, starts: &mut BTreeMap<u64, Start>) {
        let name = self.section.name;
        let is_text = name == b".text" || name.starts_with(b".text.");
        let (mut done, limit) = (self.section.address, self.section.range().end & !3);
        let mut starts = starts.range_mut(done..limit).peekable();
        while let Some((&address, start)) = starts.next() {
            let mut end = match start.size {
                0 => starts.peek().map_or(limit, |(next, _)| **next),
                size => address.saturating_add(size),
            };
            let mut is_unclear = false;
            // A start inside a function is another entry, unless it reaches past the end.
            while let Some((&inner, start)) = starts.next_if(|(inner, _)| **inner < end) {
                let inner_end = inner.saturating_add(start.size);
                is_unclear |= inner_end > end || start.has_unwind_entry;
                end = end.max(inner_end);
            }
            is_unclear |= end > limit || (address | end) % 4 != 0;
            let (first, end) = (done.max(address & !3), end.min(limit).next_multiple_of(4));
            // Data just before a function may be read through a pointer to the function.
            let follows_data =
                self.add(done, first).is_some_and(|gap| gap.is_data(gap.code.len() as u32 - 1));
            done = end;
            let Some(f) = self.add(first, end) else { continue };
            f.names = std::mem::take(&mut start.names);
            if f.names.is_empty() {
                f.names.push(format!("__BOLT_FDE_FUNCat{address:x}"));
            }
            f.kept = if !is_text {
                Some(Reason::Section)
            } else if is_unclear {
                Some(Reason::Bounds)
            } else if follows_data || f.is_data(0) {
                Some(Reason::Data)
            } else if f.code.iter().any(|inst| inst.kind == Kind::Unknown) {
                Some(Reason::UnknownInstruction)
            } else {
                None
            };
        }
        self.add(done, limit);
    }

    /// Adds code without a name.
    fn add(&mut self, start: u64, end: u64) -> Option<&mut Function> {
        let inside = |address| (address - self.section.address) as usize;
        let bytes = self.section.bytes.get(inside(start)..inside(end)).filter(|b| !b.is_empty())?;
        let mut next = self.mapping.partition_point(|&(address, _)| address <= start);
        let mut is_data =
            self.mapping[..next].last().is_some_and(|m| m.1 && m.0 >= self.section.address);
        let decode = |(index, &bytes): (usize, &[u8; 4])| {
            let (word, address) = (u32::from_le_bytes(bytes), start + 4 * index as u64);
            while let Some(&(_, starts_data)) = self.mapping.get(next).filter(|m| m.0 <= address) {
                (is_data, next) = (starts_data, next + 1);
            }
            if is_data { Instruction::data(word) } else { Instruction::decode(word, address) }
        };
        Some(self.all.push_mut(Function {
            address: start,
            section: self.number,
            code: bytes.as_chunks().0.iter().enumerate().map(decode).collect(),
            kept: Some(Reason::Bounds),
            ..Function::default()
        }))
    }
}
