//! One function, encoded.

use super::chunk::{Chunk, DESCRIPTOR_CALL, Fixup, FixupKind, Spot, relocation};
use super::inline_asm;
use crate::{Address, Cfi, Code, Datum, Item, Label, Place, SymbolId, Unit, Unwind};
use litkit_aarch64::{Inst, OperandKind};

pub struct Piece {
    pub(super) symbol: SymbolId,
    pub(super) size: u64,
    /// The code, and then each of the function's data.
    pub(super) chunks: Vec<Chunk>,
    pub(super) unwind: Option<Unwind>,
    /// Each with its offset from the symbol.
    pub(super) cfi: Vec<(u32, Cfi)>,
    pub(super) lines: Vec<Line>,
}

pub(super) struct Line {
    pub offset: u32,
    pub file: u32,
    pub line: u32,
    pub column: u32,
    pub ends_prologue: bool,
}

/// Where a function's labels are in its chunk.
struct Layout {
    function: SymbolId,
    start: u64,
    end: u64,
    blocks: Vec<u64>,
    temporaries: Vec<u64>,
}

impl Layout {
    fn new(code: &Code) -> Layout {
        let start = code.prefix.iter().map(Datum::size).sum();
        let mut layout = Layout {
            function: code.symbol,
            start,
            end: start,
            blocks: Vec::new(),
            temporaries: Vec::new(),
        };
        for item in &code.items {
            let (offsets, number) = match *item {
                Item::Label(Label::Block(number)) => (&mut layout.blocks, number as usize),
                Item::Label(Label::Temporary(number)) => (&mut layout.temporaries, number as usize),
                _ => {
                    layout.end += if matches!(item, Item::Inst(_)) { 4 } else { 0 };
                    continue;
                }
            };
            offsets.resize(offsets.len().max(number + 1), 0);
            offsets[number] = layout.end;
        }
        layout
    }

    fn locate(&self, place: Place) -> Option<Spot> {
        let offset = match place {
            Place::Label(Label::Data(number)) => return Some(Spot::InChunk(number + 1, 0)),
            Place::Label(Label::Block(number)) => self.blocks[number as usize],
            Place::Label(Label::Temporary(number)) => self.temporaries[number as usize],
            Place::Start(function) if function == self.function => self.start,
            Place::End(function) if function == self.function => self.end,
            _ => return None,
        };
        Some(Spot::InChunk(0, offset))
    }
}

/// The error names what cannot be encoded.
pub fn function(unit: &Unit, mut code: Code) -> Result<Piece, String> {
    let words = inline_asm::assemble(unit, &mut code)?;
    let layout = Layout::new(&code);
    let locate = |place| layout.locate(place);
    let mut chunk = Chunk::new(code.section, code.align_log2);
    chunk.bytes.reserve(layout.end as usize);
    chunk.append(&code.prefix, &locate);
    let (size, mut cfi, mut lines) = (layout.end - layout.start, Vec::new(), Vec::new());
    chunk.symbols.push((code.symbol, layout.start, size));
    for (position, item) in code.items.iter().enumerate() {
        let here = chunk.bytes.len() as u64;
        let offset = (here - layout.start) as u32;
        match *item {
            Item::Inst(inst) => {
                let word = words
                    .get(&position)
                    .copied()
                    .or_else(|| encode(inst, &code.addresses, &layout, &mut chunk));
                chunk
                    .bytes
                    .extend_from_slice(&word.ok_or_else(|| unencodable(&inst))?.to_le_bytes());
            }
            Item::Symbol(symbol) => chunk.symbols.push((symbol, here, 0)),
            Item::Cfi(change) => cfi.push((offset, change)),
            Item::Line { file, line, column, ends_prologue } => {
                lines.push(Line { offset, file, line, column, ends_prologue })
            }
            Item::DescriptorCall(variable) => {
                let (kind, to) =
                    (FixupKind::Inst(DESCRIPTOR_CALL), Spot::Named(Place::Symbol(variable)));
                chunk.fixups.push(Fixup { offset: here, kind, to, addend: 0 });
            }
            Item::Label(_) | Item::Asm(_) | Item::Comment(_) => {}
        }
    }
    chunk.size = layout.end;
    let chunks = [chunk]
        .into_iter()
        .chain(code.data.iter().map(|data| Chunk::of_data(data, &locate)))
        .collect();
    Ok(Piece { symbol: code.symbol, size, chunks, unwind: code.unwind, cfi, lines })
}

fn encode(
    mut inst: Inst,
    addresses: &[Address],
    layout: &Layout,
    chunk: &mut Chunk,
) -> Option<u32> {
    let here = chunk.bytes.len() as u64;
    for position in 0..3 {
        let (address, part) = match inst.operands[position].kind() {
            OperandKind::Label(block) => {
                inst.operands[position] =
                    (layout.blocks[block as usize] as i64 - here as i64).into();
                continue;
            }
            OperandKind::Address(index, part) => (addresses[index as usize], part),
            _ => continue,
        };
        match layout.locate(address.place).unwrap_or(Spot::Named(address.place)) {
            Spot::InChunk(0, offset) if part == litkit_aarch64::Part::Whole => {
                inst.operands[position] = (offset as i64 + address.offset - here as i64).into();
            }
            to => {
                let kind = FixupKind::Inst(relocation(&inst, part)?);
                chunk.fixups.push(Fixup { offset: here, kind, to, addend: address.offset });
            }
        }
    }
    inst.encode()
}

fn unencodable(inst: &Inst) -> String {
    let mut text = Vec::new();
    inst.print(&|_, out| out.extend(b"<address>"), &mut text);
    format!(
        "'{}' has an operand that is out of range",
        String::from_utf8_lossy(&text).replace('\t', " ")
    )
}
