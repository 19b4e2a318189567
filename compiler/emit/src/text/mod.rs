//! Assembly text in LLVM's syntax, for ELF or for Mach-O.

/// Appends formatted text, which cannot fail.
macro_rules! put {
    ($writer:expr, $($format:tt)*) => {{
        let _ = std::io::Write::write_fmt(&mut $writer.out, format_args!($($format)*));
    }};
}

mod code;
mod data;
mod names;

use crate::{Binding, Code, Section, SectionKind, Unit};
pub use names::quoted_name;
use std::io::{self, Write};

static LINE_TABLE: Section = Section::named(".debug_line", SectionKind::Debug);

struct Writer<'a> {
    unit: &'a Unit,
    code: Option<&'a Code>,
    out: Vec<u8>,
    section: Option<&'a Section>,
}

/// The text of one function.
pub fn function(unit: &Unit, code: &Code) -> Vec<u8> {
    let mut writer = Writer {
        unit,
        code: Some(code),
        out: Vec::with_capacity(24 * code.items.len()),
        section: None,
    };
    writer.function(code);
    writer.out
}

/// The whole file, around the text of its functions.
pub fn write(unit: &Unit, functions: &[Vec<u8>], out: &mut dyn Write) -> io::Result<()> {
    let mut writer = Writer { unit, code: None, out: Vec::new(), section: None };
    writer.opening();
    let mut out = io::BufWriter::with_capacity(1 << 16, out);
    out.write_all(&std::mem::take(&mut writer.out))?;
    functions.iter().try_for_each(|text| out.write_all(text))?;
    writer.closing();
    out.write_all(&writer.out)?;
    out.flush()
}

impl Writer<'_> {
    fn text(&mut self, text: &str) {
        self.out.extend_from_slice(text.as_bytes());
    }

    fn opening(&mut self) {
        if !self.unit.is_apple {
            self.text("\t.file\t");
            self.string(&self.unit.source_name);
            self.text("\n");
        }
        for (position, file) in self.unit.files.iter().enumerate() {
            put!(self, "\t.file\t{} ", position + 1);
            self.string(file.directory);
            self.text(" ");
            self.string(file.name);
            self.text("\n");
        }
        self.out.extend_from_slice(&self.unit.asm);
    }

    fn closing(&mut self) {
        let unit = self.unit;
        unit.data.iter().for_each(|data| self.data(data));
        unit.aliases.iter().for_each(|alias| self.alias(alias));
        for &symbol in &unit.declared {
            if unit[symbol].binding == Binding::Weak {
                self.directive(if unit.is_apple { ".weak_reference" } else { ".weak" }, symbol);
            }
            if !unit.is_apple {
                self.visibility(symbol);
            }
        }
        if unit.is_apple {
            return self.text(".subsections_via_symbols\n");
        }
        self.text("\t.section\t\".note.GNU-stack\",\"\",@progbits\n");
        if !unit.files.is_empty() {
            self.switch(&LINE_TABLE);
            self.text(".Lline_table_start0:\n");
        }
    }
}
