//! Symbols, labels, strings and sections, as the assembler reads them.

use super::Writer;
use crate::{
    Address, Binding, DataName, Label, Place, Section, SectionKind, SymbolId, SymbolKind,
    Visibility,
};
use litkit_aarch64::Part;

/// Appends a name, in quotes unless it is a plain word.
pub fn quoted_name(name: &[u8], out: &mut Vec<u8>) {
    let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || b"_.$".contains(byte);
    if name.iter().all(is_plain) && name.first().is_some_and(|first| !first.is_ascii_digit()) {
        return out.extend_from_slice(name);
    }
    out.push(b'"');
    for &byte in name {
        match byte {
            b'\n' => out.extend(b"\\n"),
            b'"' | b'\\' => out.extend([b'\\', byte]),
            _ => out.push(byte),
        }
    }
    out.push(b'"');
}

impl<'a> Writer<'a> {
    pub(super) fn symbol(&mut self, symbol: SymbolId) {
        quoted_name(&self.unit[symbol].name, &mut self.out);
    }

    pub(super) fn directive(&mut self, directive: &str, symbol: SymbolId) {
        put!(self, "\t{directive}\t");
        self.symbol(symbol);
        self.text("\n");
    }

    pub(super) fn string(&mut self, bytes: &[u8]) {
        self.text("\"");
        for &byte in bytes {
            match byte {
                b'"' | b'\\' => self.out.extend([b'\\', byte]),
                b'\n' => self.text("\\n"),
                b'\t' => self.text("\\t"),
                b' '..=b'~' => self.out.push(byte),
                _ => self.out.extend([
                    b'\\',
                    b'0' + (byte >> 6),
                    b'0' + (byte >> 3 & 7),
                    b'0' + (byte & 7),
                ]),
            }
        }
        self.text("\"");
    }

    fn numbered(&mut self, stem: &str, function: SymbolId, number: Option<u32>) {
        // Apple's linker splits sections at labels, but not at those with a capital L.
        self.text(if self.unit.is_apple && stem.starts_with(['C', 'J']) {
            "l"
        } else {
            self.unit.local_prefix()
        });
        self.text(stem);
        self.text(itoa::Buffer::new().format(self.unit[function].number));
        if let Some(number) = number {
            self.text("_");
            self.text(itoa::Buffer::new().format(number));
        }
    }

    pub(super) fn data_name(&mut self, name: DataName) {
        match (name, self.code) {
            (DataName::Symbol(symbol), _) => self.symbol(symbol),
            (DataName::Label(stem, number), Some(code)) => {
                self.numbered(stem, code.symbol, Some(number))
            }
            _ => {}
        }
    }

    pub(super) fn place(&mut self, place: Place) {
        match (place, self.code) {
            (Place::Symbol(symbol), _) => self.symbol(symbol),
            (Place::Start(function), _) => self.numbered("func_begin", function, None),
            (Place::End(function), _) => self.numbered("func_end", function, None),
            (Place::Here, _) => self.text("."),
            (Place::LineTable, _) => self.text(".Lline_table_start0"),
            (Place::Label(Label::Block(number)), Some(code)) => {
                self.numbered("BB", code.symbol, Some(number))
            }
            (Place::Label(Label::Temporary(number)), Some(code)) => {
                self.numbered("tmp", code.symbol, Some(number))
            }
            (Place::Label(Label::Data(number)), Some(code)) => {
                self.data_name(code.data[number as usize].name)
            }
            (Place::Label(_), None) => unreachable!("only a function has labels"),
        }
    }

    pub(super) fn define(&mut self, place: Place) {
        self.place(place);
        self.text(":\n");
    }

    pub(super) fn address(&mut self, address: Address, part: Part) {
        let (prefix, suffix) = match part {
            _ if !self.unit.is_apple => (part.prefix(), ""),
            Part::Page => ("", "@PAGE"),
            Part::Low => ("", "@PAGEOFF"),
            Part::GotPage => ("", "@GOTPAGE"),
            Part::GotLow => ("", "@GOTPAGEOFF"),
            Part::DescriptorPage => ("", "@TLVPPAGE"),
            Part::DescriptorLow => ("", "@TLVPPAGEOFF"),
            _ => ("", ""),
        };
        self.text(prefix);
        self.place(address.place);
        self.text(suffix);
        if address.offset != 0 {
            put!(self, "{:+}", address.offset);
        }
    }

    pub(super) fn visibility(&mut self, symbol: SymbolId) {
        match (self.unit[symbol].visibility, self.unit.is_apple) {
            (Visibility::Hidden, true) => self.directive(".private_extern", symbol),
            (Visibility::Hidden, false) => self.directive(".hidden", symbol),
            (Visibility::Protected, false) => self.directive(".protected", symbol),
            _ => {}
        }
        if self.unit[symbol].kind == SymbolKind::VariantFunction && !self.unit.is_apple {
            self.directive(".variant_pcs", symbol);
        }
    }

    /// The binding and the visibility of a definition.
    pub(super) fn linkage(&mut self, symbol: SymbolId) {
        self.visibility(symbol);
        match (self.unit[symbol].binding, self.unit.is_apple) {
            (Binding::Global, _) => self.directive(".globl", symbol),
            (Binding::Weak, false) => self.directive(".weak", symbol),
            (Binding::Weak, true) => {
                [".globl", ".weak_definition"].iter().for_each(|name| self.directive(name, symbol))
            }
            _ => {}
        }
    }

    pub(super) fn kind(&mut self, symbol: SymbolId) {
        let kind = match self.unit[symbol].kind {
            _ if self.unit.is_apple => return,
            SymbolKind::Unknown => return,
            SymbolKind::Function | SymbolKind::VariantFunction => "function",
            SymbolKind::Object | SymbolKind::ThreadLocal => "object",
            SymbolKind::Resolver => "gnu_indirect_function",
        };
        self.text("\t.type\t");
        self.symbol(symbol);
        put!(self, ",@{kind}\n");
    }

    pub(super) fn switch(&mut self, section: &'a Section) {
        use SectionKind::*;
        if self.section.replace(section) == Some(section) {
            return;
        }
        let is_plain = section.group.is_none() && !section.is_retained;
        if is_plain
            && matches!(
                (&*section.name, section.kind),
                (b".text", Text) | (b".data", Data) | (b".bss", Zeros)
            )
        {
            return self.out.extend([b"\t", &*section.name, b"\n"].concat());
        }
        self.text("\t.section\t");
        if self.unit.is_apple {
            self.out.extend(section.name.iter().filter(|byte| !b"\n\r;".contains(byte)));
            return self.text("\n");
        }
        quoted_name(&section.name, &mut self.out);
        let (flags, kind) = match section.kind {
            Text => ("ax", "progbits"),
            ReadOnly => ("a", "progbits"),
            Constants(_) => ("aM", "progbits"),
            Strings => ("aMS", "progbits"),
            Data => ("aw", "progbits"),
            Zeros | Common => ("aw", "nobits"),
            ThreadData => ("awT", "progbits"),
            ThreadZeros => ("awT", "nobits"),
            Constructors => ("aw", "init_array"),
            Destructors => ("aw", "fini_array"),
            Note => ("a", "note"),
            Debug => ("", "progbits"),
        };
        let (group, retain) =
            (section.group.map_or("", |_| "G"), if section.is_retained { "R" } else { "" });
        put!(self, ",\"{flags}{group}{retain}\",@{kind}");
        match section.kind {
            Constants(size) => put!(self, ",{size}"),
            Strings => self.text(",1"),
            _ => {}
        }
        if let Some(group) = section.group {
            self.text(",");
            self.symbol(group);
            self.text(",comdat");
        }
        self.text("\n");
    }
}
