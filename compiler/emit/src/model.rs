//! What there is to write.

use crate::SourceFile;
use litkit_aarch64::{Inst, Reg};
use std::borrow::Cow;
use std::ops::Index;

/// Everything but the functions.
#[derive(Default)]
pub struct Unit {
    pub source_name: Vec<u8>,
    pub is_apple: bool,
    pub symbols: Vec<Symbol>,
    /// Symbols that are defined elsewhere, and whose binding or visibility has to be stated.
    pub declared: Vec<SymbolId>,
    pub data: Vec<Data>,
    pub aliases: Vec<Alias>,
    pub asm: Vec<u8>,
    /// What [`Item::Line`] numbers, from 0. The first is the unit's own.
    pub files: Vec<SourceFile>,
}

impl Unit {
    /// A symbol that only the assembler sees.
    pub(crate) fn add_private(&mut self, name: &str) -> SymbolId {
        let name = format!("{}{name}", self.local_prefix()).into_bytes().into();
        self.symbols.push(Symbol { name, binding: Binding::Private, ..Symbol::default() });
        SymbolId(self.symbols.len() as u32 - 1)
    }

    pub fn local_prefix(&self) -> &'static str {
        if self.is_apple { "L" } else { ".L" }
    }
}

/// The order of these says nothing: they are written as they are first used.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct SymbolId(pub u32);

impl Index<SymbolId> for Unit {
    type Output = Symbol;

    fn index(&self, id: SymbolId) -> &Symbol {
        &self.symbols[id.0 as usize]
    }
}

#[derive(Default, Clone)]
pub struct Symbol {
    /// As the linker sees it.
    pub name: Cow<'static, [u8]>,
    pub binding: Binding,
    pub visibility: Visibility,
    pub kind: SymbolKind,
    /// Of a function: what its labels are named after.
    pub number: u32,
}

#[derive(Default, Clone, Copy, PartialEq)]
pub enum Binding {
    Private,
    Local,
    #[default]
    Global,
    Weak,
}

#[derive(Default, Clone, Copy, PartialEq)]
pub enum Visibility {
    #[default]
    Default,
    Hidden,
    Protected,
}

#[derive(Default, Clone, Copy, PartialEq)]
pub enum SymbolKind {
    #[default]
    Unknown,
    Function,
    /// A function that preserves more registers than lazy binding does.
    VariantFunction,
    Object,
    ThreadLocal,
    Resolver,
}

pub struct Alias {
    pub symbol: SymbolId,
    pub target: SymbolId,
    pub offset: i64,
    pub size: u64,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Section {
    /// For Apple's systems, with the segment and the attributes.
    pub name: Cow<'static, [u8]>,
    pub kind: SectionKind,
    /// The linker keeps one of the groups that have the same symbol.
    pub group: Option<SymbolId>,
    /// The linker keeps it even if nothing refers to it.
    pub is_retained: bool,
}

impl Section {
    pub const fn named(name: &'static str, kind: SectionKind) -> Section {
        Section { name: Cow::Borrowed(name.as_bytes()), kind, group: None, is_retained: false }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum SectionKind {
    Text,
    ReadOnly,
    /// Entries of this size, of which the linker merges equal ones.
    Constants(u8),
    /// The same for strings of bytes.
    Strings,
    Data,
    Zeros,
    /// No section: the linker allocates it.
    Common,
    ThreadData,
    ThreadZeros,
    Constructors,
    Destructors,
    Note,
    /// Not loaded.
    Debug,
}

impl SectionKind {
    pub fn is_zeros(self) -> bool {
        matches!(self, SectionKind::Zeros | SectionKind::ThreadZeros | SectionKind::Common)
    }
}

/// A place in a function, or in its data.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Label {
    Block(u32),
    Temporary(u32),
    /// The start of an entry of [`Code::data`].
    Data(u32),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Place {
    Symbol(SymbolId),
    Label(Label),
    /// Of this unit's definition of a function, whichever the linker picks.
    Start(SymbolId),
    End(SymbolId),
    /// The datum that refers to it.
    Here,
    LineTable,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Address {
    pub place: Place,
    pub offset: i64,
}

#[derive(Clone)]
pub enum Datum {
    Bytes(Cow<'static, [u8]>),
    Zeros(u64),
    /// So many bytes of a number.
    Int(u8, u64),
    /// `(to - from) >> shift`, in `size` bytes.
    Address {
        size: u8,
        to: Address,
        from: Option<Place>,
        shift: u8,
    },
}

impl Datum {
    pub fn address(size: u8, place: Place) -> Datum {
        Datum::Address { size, to: Address { place, offset: 0 }, from: None, shift: 0 }
    }

    pub fn distance(size: u8, place: Place, from: Place) -> Datum {
        Datum::Address { size, to: Address { place, offset: 0 }, from: Some(from), shift: 0 }
    }

    pub fn size(&self) -> u64 {
        match *self {
            Datum::Bytes(ref bytes) => bytes.len() as u64,
            Datum::Zeros(count) => count,
            Datum::Int(size, _) | Datum::Address { size, .. } => size.into(),
        }
    }
}

#[derive(Clone, Copy)]
pub enum DataName {
    Symbol(SymbolId),
    /// For a function's data: what its label starts with, and its number among those.
    Label(&'static str, u32),
    Nothing,
}

#[derive(Clone)]
pub struct Data {
    pub name: DataName,
    pub section: Section,
    pub align_log2: u32,
    pub contents: Vec<Datum>,
}

impl Data {
    pub fn size(&self) -> u64 {
        self.contents.iter().map(Datum::size).sum()
    }
}

/// A change in how to find the caller's frame and registers.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Cfi {
    /// The caller's stack pointer is this far above the register.
    Frame(Reg, i32),
    /// The same, for the register named last.
    FrameOffset(i32),
    /// At this offset from the caller's stack pointer.
    Saved(Reg, i32),
    Restored(Reg),
    Remember,
    Recall,
    /// The return address becomes signed, or stops being so.
    ToggleSigned,
}

#[derive(Clone)]
pub enum Item {
    Inst(Inst),
    Label(Label),
    /// Defines a symbol inside a function.
    Symbol(SymbolId),
    Cfi(Cfi),
    Line {
        file: u32,
        line: u32,
        column: u32,
        ends_prologue: bool,
    },
    /// The next instruction calls the descriptor of this thread-local variable.
    DescriptorCall(SymbolId),
    Asm(Box<[u8]>),
    /// Only in text, at the end of the last line.
    Comment(Box<[u8]>),
}

#[derive(Clone, Copy, Default, PartialEq)]
pub struct Unwind {
    /// For ELF, the symbol of a pointer to it.
    pub personality: Option<SymbolId>,
    /// The entry of [`Code::data`] that the personality reads.
    pub table: Option<u32>,
    pub signs_with_key_b: bool,
}

pub struct Code {
    pub symbol: SymbolId,
    pub section: Section,
    pub align_log2: u32,
    /// What stands before the symbol.
    pub prefix: Vec<Datum>,
    pub items: Vec<Item>,
    /// What the instructions' address operands number. Their label operands are blocks.
    pub addresses: Vec<Address>,
    pub data: Vec<Data>,
    pub unwind: Option<Unwind>,
}
