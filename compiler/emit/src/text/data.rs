//! Variables, tables and aliases.

use super::{Writer, quoted_name};
use crate::{
    Address, Alias, Binding, Data, DataName, Datum, Place, Section, SectionKind, SymbolId,
};
use litkit_aarch64::Part;

static THREAD_DATA: Section =
    Section::named("__DATA,__thread_data,thread_local_regular", SectionKind::ThreadData);
static THREAD_VARIABLES: Section =
    Section::named("__DATA,__thread_vars,thread_local_variables", SectionKind::Data);

impl<'a> Writer<'a> {
    pub(super) fn data(&mut self, data: &'a Data) {
        let symbol = if let DataName::Symbol(symbol) = data.name { Some(symbol) } else { None };
        let (size, align) = (data.size(), data.align_log2);
        if let Some(symbol) = symbol {
            self.text("\n");
            self.kind(symbol);
            match (data.section.kind, self.unit.is_apple) {
                (SectionKind::Common, is_apple) => {
                    self.visibility(symbol);
                    self.text("\t.comm\t");
                    self.symbol(symbol);
                    return put!(
                        self,
                        ",{size},{}\n",
                        if is_apple { align.into() } else { 1u64 << align }
                    );
                }
                (SectionKind::Zeros, true) => {
                    self.linkage(symbol);
                    self.text(".zerofill __DATA,__bss,");
                    self.symbol(symbol);
                    return put!(self, ",{size},{align}\n");
                }
                (SectionKind::ThreadData | SectionKind::ThreadZeros, true) => {
                    return self.thread_variable(symbol, data);
                }
                _ => {}
            }
        }
        self.switch(&data.section);
        symbol.inspect(|&symbol| self.linkage(symbol));
        if align > 0 {
            put!(self, "\t.p2align\t{align}, 0x0\n");
        }
        if let (DataName::Label("exception", _), Some(code)) = (data.name, self.code) {
            put!(self, "GCC_except_table{}:\n", self.unit[code.symbol].number);
        }
        if !matches!(data.name, DataName::Nothing) {
            self.data_name(data.name);
            self.text(":\n");
        }
        data.contents.iter().for_each(|datum| self.datum(datum));
        symbol
            .filter(|_| data.section.kind != SectionKind::Debug)
            .inspect(|&symbol| self.size(symbol, size));
    }

    /// On Apple's systems the symbol names a descriptor, which points to the first value.
    fn thread_variable(&mut self, symbol: SymbolId, data: &'a Data) {
        let mut initial = Vec::new();
        quoted_name(&[&*self.unit[symbol].name, b"$tlv$init"].concat(), &mut initial);
        self.switch(&THREAD_DATA);
        put!(self, "\t.p2align\t{}, 0x0\n", data.align_log2);
        self.out.extend([&initial, &b":\n"[..]].concat());
        data.contents.iter().for_each(|datum| self.datum(datum));
        self.switch(&THREAD_VARIABLES);
        self.linkage(symbol);
        self.define(Place::Symbol(symbol));
        self.out.extend(
            [b"\t.quad\t__tlv_bootstrap\n\t.quad\t0\n\t.quad\t", &*initial, b"\n"].concat(),
        );
    }

    fn size(&mut self, symbol: SymbolId, size: u64) {
        if !self.unit.is_apple {
            self.text("\t.size\t");
            self.symbol(symbol);
            put!(self, ", {size}\n");
        }
    }

    pub(super) fn datum(&mut self, datum: &Datum) {
        let names = if self.unit.is_apple {
            ["byte", "short", "long", "quad"]
        } else {
            ["byte", "hword", "word", "xword"]
        };
        let directive = |size: u8| names[size.ilog2() as usize];
        match *datum {
            Datum::Bytes(ref bytes) => {
                let terminated = bytes.strip_suffix(&[0]);
                self.text(if terminated.is_some() { "\t.asciz\t" } else { "\t.ascii\t" });
                self.string(terminated.unwrap_or(bytes));
            }
            Datum::Zeros(count) => {
                put!(self, "\t.{}\t{count}", if self.unit.is_apple { "space" } else { "zero" })
            }
            Datum::Int(8, value) => put!(self, "\t.{}\t{}", directive(8), value as i64),
            Datum::Int(size, value) => put!(self, "\t.{}\t{value}", directive(size)),
            Datum::Address { size, to, from, shift } => {
                put!(self, "\t.{}\t{}", directive(size), if shift > 0 { "(" } else { "" });
                self.address(to, Part::Whole);
                if let Some(from) = from {
                    self.text("-");
                    self.place(from);
                }
                if shift > 0 {
                    put!(self, ")>>{shift}");
                }
            }
        }
        self.text("\n");
    }

    pub(super) fn alias(&mut self, alias: &Alias) {
        self.text("\n");
        self.linkage(alias.symbol);
        self.kind(alias.symbol);
        self.symbol(alias.symbol);
        self.text(" = ");
        self.address(
            Address { place: Place::Symbol(alias.target), offset: alias.offset },
            Part::Whole,
        );
        self.text("\n");
        if alias.size > 0 && self.unit[alias.symbol].binding != Binding::Private {
            self.size(alias.symbol, alias.size);
        }
    }
}
