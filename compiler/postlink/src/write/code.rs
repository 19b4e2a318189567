//! Encodes the functions at their new addresses.

use crate::function::{Block, BlockId, Exit, Function, Index};
use crate::instruction::{Instruction, Kind, PAGE, page, word};
use crate::passes::STUB_SIZE;
use crate::profile::Span;
use crate::{Program, Result};
use litkit_aarch64::{Inst, Op, Reg, Size};
use std::ops::Range;

pub(crate) const CALL_REACH: u64 = 128 << 20;
/// The procedure call standard lets a call overwrite it.
const SCRATCH: Reg = Reg::x(16);

/// What a new word stands for.
#[derive(Clone, Copy)]
pub(super) struct Origin {
    pub block: BlockId,
    pub index: Index,
    /// It is a jump that runs after that instruction.
    pub is_after: bool,
}

/// How many words an instruction in a block's body becomes.
#[inline]
pub(crate) fn length(f: &Function, block: &Block, index: Index, tables_are_far: bool) -> u64 {
    if let Exit::Table(table) = block.exit
        && f.tables[table].dispatch.replaced().contains(&index)
    {
        return if index == f.tables[table].dispatch.first {
            3 + u64::from(tables_are_far)
        } else {
            0
        };
    }
    let inst = &f.code[index as usize];
    match inst.kind {
        Kind::Nop => 0,
        Kind::Address => 2,
        Kind::Literal if inst.register().is_vector() => 5,
        Kind::Literal => 3,
        _ => 1,
    }
}

/// What new code calls or jumps to, and cannot reach from everywhere.
pub(crate) fn far_targets(program: &Program, code: Range<u64>) -> Vec<u64> {
    let is_far =
        |&target: &u64| target.abs_diff(code.start).max(target.abs_diff(code.end)) >= CALL_REACH;
    let mut far = Vec::new();
    for f in program.order.iter().map(|&number| &program.functions.all[number]) {
        let calls = f.code.iter().filter(|inst| inst.kind == Kind::Call).map(|inst| inst.target);
        let jumps = f
            .blocks
            .values()
            .filter_map(|block| if let Exit::Leave(to) = block.exit { Some(to) } else { None });
        far.extend(
            calls
                .chain(jumps)
                .filter(is_far)
                .map(|to| program.functions.translate(to))
                .filter(is_far),
        );
    }
    far.sort_unstable();
    far.dedup();
    far
}

/// The word of a row with a distance, for another place and target.
pub(super) fn aimed(op: Op, word: u32, from: u64, to: u64) -> Result<u32> {
    let distance =
        if op == Op::Adrp { page(to).wrapping_sub(page(from)) } else { to.wrapping_sub(from) };
    op.with_distance(word, distance as i64)
        .ok_or_else(|| format!("{to:#x} is out of reach from {from:#x}"))
}

pub(super) fn jump(from: u64, to: u64) -> Result<u32> {
    aimed(Op::B, word(Inst::plain(Op::B, ())), from, to)
}

/// `adrp` and `add`
pub(super) fn address_in(reg: Reg, from: u64, to: u64) -> Result<[u32; 2]> {
    let high = aimed(Op::Adrp, word(Inst::plain(Op::Adrp, (reg,))), from, to)?;
    Ok([high, word(Inst::plain(Op::AddImm, (reg, reg, to % PAGE)))])
}

pub(super) fn far_jump(from: u64, to: u64) -> Result<[u32; 3]> {
    let [high, low] = address_in(SCRATCH, from, to)?;
    Ok([high, low, word(Inst::plain(Op::Br, (SCRATCH,)))])
}

/// The `add` of the low part of another address.
pub(super) fn with_low_part(inst: &Instruction, to: u64) -> u32 {
    inst.inst().map_or(inst.word, |add| {
        word(Inst::new(add.op, add.size, (add.operands[0], add.operands[1], to % PAGE)))
    })
}

pub(super) struct Encoder<'p> {
    program: &'p Program<'p>,
    /// All of the new executable segment.
    code: Vec<u8>,
    tables: Vec<u8>,
    here: u64,
}

impl<'p> Encoder<'p> {
    pub(super) fn new(program: &'p Program) -> Self {
        let code = vec![0; (program.placement.code_end() - program.placement.hot.start) as usize];
        Encoder { program, code, tables: Vec::new(), here: 0 }
    }

    pub(super) fn tables_end(&self) -> u64 {
        let functions =
            self.program.order.iter().map(|&number| &self.program.functions.all[number]);
        let entries: usize =
            functions.flat_map(|f| &f.tables).map(|table| table.targets.len()).sum();
        self.program.placement.headers.end + 4 * entries as u64
    }

    #[inline]
    fn put<const N: usize>(&mut self, words: [u32; N]) {
        for word in words {
            let offset = (self.here - self.program.placement.hot.start) as usize;
            self.code[offset..offset + 4].copy_from_slice(&word.to_le_bytes());
            self.here += 4;
        }
    }

    /// Where a call goes to get to an old address.
    fn callee(&self, target: u64) -> u64 {
        let (target, placement) =
            (self.program.functions.translate(target), &self.program.placement);
        placement
            .far
            .binary_search(&target)
            .map_or(target, |stub| placement.cold.end + STUB_SIZE * stub as u64)
    }

    /// Returns the origins of the words of the hot and the cold part.
    pub(super) fn function(&mut self, f: &Function) -> Result<[Vec<Origin>; 2]> {
        let mut all = f
            .placed
            .each_ref()
            .map(|part| Vec::with_capacity((part.end - part.start) as usize / 4));
        for (part, origins) in all.iter_mut().enumerate() {
            self.here = f.placed[part].start;
            for &id in f.parts()[part] {
                let block = &f.blocks[id];
                let mut made = |here: u64, index, is_after| {
                    origins.resize(
                        (here - f.placed[part].start) as usize / 4,
                        Origin { block: id, index, is_after },
                    );
                };
                for index in block.start..block.body_end {
                    match block.exit {
                        Exit::Table(table) if index == f.tables[table].dispatch.first => {
                            self.dispatch(f, table)?
                        }
                        Exit::Table(table)
                            if f.tables[table].dispatch.replaced().contains(&index) => {}
                        _ => self.instruction(&f.code[index as usize])?,
                    }
                    made(self.here, index, false);
                }
                self.exit(f, block)?;
                made(
                    self.here,
                    block.last(),
                    block.body_end == block.end && block.start < block.end,
                );
                if self.here != block.new_end() {
                    return Err(
                        "internal error: a block has not the size that it was placed with".into()
                    );
                }
            }
        }
        Ok(all)
    }

    fn exit(&mut self, f: &Function, block: &Block) -> Result<()> {
        match block.exit {
            Exit::Branch(branch) => {
                self.put([aimed(
                    branch.op,
                    word(branch),
                    self.here,
                    f.blocks[block.successors[0].to].address,
                )?]);
            }
            Exit::Leave(target) => self.put([jump(self.here, self.callee(target))?]),
            _ => {}
        }
        if let Some(edge) = block.onward().filter(|_| block.jumps) {
            self.put([jump(self.here, f.blocks[edge.to].address)?]);
        }
        Ok(())
    }

    #[inline]
    fn instruction(&mut self, inst: &Instruction) -> Result<()> {
        let target = || self.program.functions.translate(inst.target);
        match inst.kind {
            Kind::Nop => {}
            Kind::Call => {
                self.put([aimed(inst.op, inst.word, self.here, self.callee(inst.target))?])
            }
            Kind::Page => self.put([aimed(inst.op, inst.word, self.here, inst.target)?]),
            Kind::CodePage => self.put([aimed(inst.op, inst.word, self.here, target())?]),
            Kind::CodeLow => self.put([with_low_part(inst, target())]),
            Kind::Address => self.put(address_in(inst.register(), self.here, target())?),
            Kind::Literal => self.literal(inst)?,
            _ => self.put([inst.word]),
        }
        Ok(())
    }

    /// The constant stays where it was, which may be out of the instruction's reach.
    fn literal(&mut self, inst: &Instruction) -> Result<()> {
        let (reg, size) = (inst.register(), inst.inst().map_or(Size::X, |load| load.size));
        if reg.is_vector() {
            self.put([word(Inst::plain(Op::StrPre, (SCRATCH, Reg::SP, -16)))]);
            self.put(address_in(SCRATCH, self.here, inst.target)?);
            let restore = Inst::plain(Op::LdrPost, (SCRATCH, Reg::SP, 16));
            self.put([Inst::new(Op::LdrFp, size, (reg, SCRATCH)), restore].map(word));
        } else {
            let (op, size) = if inst.op == Op::LdrLiteralSigned {
                (Op::LdrSignedX, Size::W)
            } else {
                (Op::Ldr, size)
            };
            self.put(address_in(reg, self.here, inst.target)?);
            self.put([word(Inst::new(op, size, (reg, reg)))]);
        }
        Ok(())
    }

    /// The new table has the distance of each case from the table.
    fn dispatch(&mut self, f: &Function, table: usize) -> Result<()> {
        let (table, placement) = (&f.tables[table], &self.program.placement);
        let address = placement.headers.end + self.tables.len() as u64;
        for target in &table.targets {
            let case = target.map_or(f.end(), |index| f.places[index as usize]);
            self.tables.extend((case.wrapping_sub(address) as u32).to_le_bytes());
        }
        let (reg, rest) = table.dispatch.replacement();
        if placement.tables_are_far {
            self.put(address_in(reg, self.here, address)?);
        } else {
            self.put([aimed(Op::Adr, word(Inst::plain(Op::Adr, (reg,))), self.here, address)?]);
        }
        self.put(rest.map(word));
        Ok(())
    }

    /// Adds the stubs. Returns the code and the jump tables.
    pub(super) fn finish(mut self) -> Result<(Vec<u8>, Vec<u8>)> {
        let Program { placement, functions, elf, .. } = self.program;
        self.here = placement.cold.end;
        for &target in &placement.far {
            if let Some(f) = functions.at(target)
                && let Some(index) = f.index_of(target)
                && (f.is_named() && index > 0
                    || elf.guards_branches() && !f.code[index as usize].is_landing())
            {
                return Err(format!(
                    "the code at {target:#x} is more than 128 MiB from the new code, and a stub may not jump there"
                ));
            }
            self.put(far_jump(self.here, target)?);
        }
        Ok((self.code, self.tables))
    }
}

/// Describes a function's words as stretches that were neighbours before.
pub(super) fn add_spans(
    function: usize,
    f: &Function,
    origins: &[Vec<Origin>; 2],
    spans: &mut Vec<Span>,
) {
    for (origins, part) in origins.iter().zip(&f.placed) {
        let mut address = part.start;
        for run in origins.chunk_by(|a, b| a.block == b.block && a.index + 1 == b.index) {
            let block = &f.blocks[run[0].block];
            let opens =
                (address == block.address && block.start < block.end).then_some(block.start);
            let span = Span {
                address,
                length: run.len() as Index,
                function,
                first: run[0].index,
                opens,
                last: block.last(),
            };
            address = span.end();
            spans.push(span);
        }
    }
}
