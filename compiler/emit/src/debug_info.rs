//! The least DWARF that leads from an address to a function's name and to the line table.

use crate::{Data, DataName, Datum, Place, Section, SectionKind, SymbolId, Unit};
use gimli::constants::*;

pub(crate) const DWARF_VERSION: u16 = 4;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct SourceFile {
    pub directory: &'static [u8],
    pub name: &'static [u8],
}

pub struct CompileUnit {
    pub producer: &'static [u8],
    pub language: u16,
    pub functions: Vec<Subprogram>,
}

pub struct Subprogram {
    pub symbol: SymbolId,
    pub name: &'static [u8],
    pub linkage_name: &'static [u8],
    /// A position in [`Unit::files`].
    pub file: u32,
    pub line: u32,
}

const UNIT_FIELDS: &[(DwAt, DwForm)] = &[
    (DW_AT_producer, DW_FORM_string),
    (DW_AT_language, DW_FORM_data2),
    (DW_AT_name, DW_FORM_string),
    (DW_AT_comp_dir, DW_FORM_string),
    (DW_AT_stmt_list, DW_FORM_sec_offset),
    (DW_AT_low_pc, DW_FORM_addr),
    (DW_AT_ranges, DW_FORM_sec_offset),
];
const FUNCTION_FIELDS: &[(DwAt, DwForm)] = &[
    (DW_AT_low_pc, DW_FORM_addr),
    (DW_AT_high_pc, DW_FORM_data4),
    (DW_AT_name, DW_FORM_string),
    (DW_AT_linkage_name, DW_FORM_string),
    (DW_AT_decl_file, DW_FORM_data4),
    (DW_AT_decl_line, DW_FORM_data4),
];

fn string(text: &[u8]) -> Datum {
    Datum::Bytes(text.iter().copied().take_while(|&byte| byte != 0).chain([0]).collect())
}

/// Every number in it is below 128, and so is its own LEB128.
fn abbreviations() -> Datum {
    let mut bytes = Vec::new();
    for (code, tag, fields) in
        [(1, DW_TAG_compile_unit, UNIT_FIELDS), (2, DW_TAG_subprogram, FUNCTION_FIELDS)]
    {
        bytes.extend([code, tag.0 as u8, u8::from(tag == DW_TAG_compile_unit)]);
        bytes.extend(
            fields.iter().flat_map(|(name, form)| [name.0 as u8, form.0 as u8]).chain([0, 0]),
        );
    }
    bytes.push(0);
    Datum::Bytes(bytes.into())
}

impl Unit {
    /// [`Unit::files`] must be complete.
    pub fn describe(&mut self, unit: &CompileUnit) {
        let bounds =
            |function: &Subprogram| [Place::Start(function.symbol), Place::End(function.symbol)];
        let ranges = unit.functions.iter().flat_map(bounds).map(|bound| Datum::address(8, bound));
        let ranges = self.add_debug_section("ranges", ranges.chain([Datum::Zeros(16)]).collect());
        let abbreviations = self.add_debug_section("abbrev", vec![abbreviations()]);
        // Apple's linker leaves debug info in the objects, so each section holds one unit.
        let offset =
            |place| if self.is_apple { Datum::Int(4, 0) } else { Datum::address(4, place) };
        let mut info = vec![
            Datum::Int(2, DWARF_VERSION.into()),
            offset(abbreviations),
            Datum::Int(1, 8),
            Datum::Int(1, 1),
            string(unit.producer),
            Datum::Int(2, unit.language.into()),
            string(self.files[0].name),
            string(self.files[0].directory),
            offset(Place::LineTable),
            Datum::Int(8, 0),
            offset(ranges),
        ];
        for function in &unit.functions {
            let [start, end] = bounds(function);
            info.extend([
                Datum::Int(1, 2),
                Datum::address(8, start),
                Datum::distance(4, end, start),
                string(function.name),
                string(function.linkage_name),
                Datum::Int(4, u64::from(function.file) + 1),
                Datum::Int(4, function.line.into()),
            ]);
        }
        info.push(Datum::Int(1, 0));
        info.insert(0, Datum::Int(4, info.iter().map(Datum::size).sum()));
        self.add_debug_section("info", info);
    }

    fn add_debug_section(&mut self, name: &str, contents: Vec<Datum>) -> Place {
        let symbol = self.add_private(&format!("debug_{name}"));
        let name = if self.is_apple {
            format!("__DWARF,__debug_{name},regular,debug")
        } else {
            format!(".debug_{name}")
        };
        let section =
            Section { name: name.into_bytes().into(), ..Section::named("", SectionKind::Debug) };
        self.data.push(Data { name: DataName::Symbol(symbol), section, align_log2: 0, contents });
        Place::Symbol(symbol)
    }
}
