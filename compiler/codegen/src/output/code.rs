//! The last pass: one function as instructions, labels, directives and tables.

use super::{Output, Piece, personality};
use crate::data::Contents;
use crate::machine::{
    AsmPiece, Block, Directive, JumpTable, LocalData, MachineFunction, PAD, as_block, numbered,
};
use crate::symbols::symbol;
use crate::target::{SCRATCH, SECOND_SCRATCH, Scope, Target};
use crate::{MachinePass, MachineUnit};
use cranelift_entity::EntityRef;
use litkit_aarch64::{Extend, Inst, Marks, Op, Reg, Shift, Size};
use litkit_emit::exceptions::{Site, Table};
use litkit_emit::{
    Address, Code, Data, DataName, Datum, Item, Label, Place, Section, Unwind, elf, text,
};
use litkit_ir::Module;
use litkit_passes::Preserved;
use litkit_passes::remarks::Kind;

pub(crate) static PRINTER: MachinePass =
    MachinePass::new("aarch64-asm-printer", "AArch64 Assembly Printer", run).inspector();

fn run(unit: &mut MachineUnit) -> Preserved {
    let Some(output) = unit.output else { return Preserved::ALL };
    let (module, target) = (unit.module, unit.target);
    let writer = Writer {
        module,
        target,
        output,
        f: unit.f,
        items: Vec::new(),
        sites: Vec::new(),
        temporaries: 0,
        origin: 0,
    };
    let code = match writer.finish() {
        Ok(code) => code,
        Err(construct) => return unit.refuse(&construct),
    };
    unit.remark(Kind::Analysis, "asm-printer", "InstructionCount", |remark| {
        remark
            .value(
                "NumInstructions",
                code.items
                    .iter()
                    .filter(|item| matches!(item, Item::Inst(_) | Item::Asm(_)))
                    .count(),
            )
            .text(" instructions in function")
    });
    match target.options.writes_object {
        false => *unit.piece = Some(Piece::Text(text::function(&output.unit, &code))),
        true => match elf::function(&output.unit, code) {
            Ok(piece) => *unit.piece = Some(Piece::Object(piece.into())),
            Err(cause) => return unit.fail(&cause),
        },
    }
    Preserved::ALL
}

fn block_place(block: Block) -> Place {
    Place::Label(Label::Block(block.index() as u32))
}

struct Writer<'a> {
    module: &'a Module,
    target: &'a Target,
    output: &'a Output<'a>,
    f: &'a MachineFunction,
    items: Vec<Item>,
    sites: Vec<Site<'a>>,
    temporaries: u32,
    /// Of the last instruction that had one.
    origin: u32,
}

impl Writer<'_> {
    /// The error names what is not supported.
    fn finish(mut self) -> Result<Code, String> {
        let (module, f, output) = (self.module, self.f, self.output);
        let (data, section) = (&module[f.global], output.sections.of_code(f.global));
        self.body();
        let mut own: Vec<_> =
            (0..).zip(&f.data).map(|(number, data)| self.data(number, data, &section)).collect();
        let routine = personality(module, self.target, f);
        let table = routine.map(|_| {
            let types =
                f.exceptions.types.iter().map(|ty| ty.map(|ty| output.pointers[&ty])).collect();
            let contents = Table {
                function: symbol(f.global),
                sites: std::mem::take(&mut self.sites),
                types,
                filters: &f.exceptions.filters,
            }
            .contents();
            let section = output.sections.beside(
                f.global,
                &section,
                [".gcc_except_table", "__TEXT,__gcc_except_tab"],
            );
            own.push(Data {
                name: DataName::Label("exception", 0),
                section,
                align_log2: 2,
                contents,
            });
            own.len() as u32 - 1
        });
        let personality = routine.map(|routine| {
            if self.target.is_apple { symbol(routine) } else { output.pointers[&routine] }
        });
        let signs_with_key_b =
            f.traits.signs_with_key_b && f.traits.signs_return_address != Scope::Never;
        let mut prefix = Contents { module, target: self.target, data: Vec::new() };
        if let Some(value) = data.as_function().and_then(|header| header.prefix) {
            let size = module.layout.alloc_size(module.cx.constant_type(value)).min;
            prefix.data.extend((size % 4 != 0).then_some(Datum::Zeros(4 - size % 4)));
            prefix.add(value, size)?;
        }
        Ok(Code {
            symbol: symbol(f.global),
            section,
            align_log2: data.align.map_or(0, |align| align.log2()).max(2),
            prefix: prefix.data,
            items: self.items,
            addresses: f.addresses.clone(),
            data: own,
            unwind: f.traits.has_unwind_table.then_some(Unwind {
                personality,
                table,
                signs_with_key_b,
            }),
        })
    }

    fn comment(&mut self, text: impl FnOnce() -> Vec<u8>) {
        self.items.extend(self.target.options.comments.then(|| Item::Comment(text().into())));
    }

    fn body(&mut self) {
        let (f, name) = (self.f, self.module.name(self.f.global));
        self.items.reserve(
            f.order.iter().map(|&block| f.blocks[block].insts.len() + 1).sum::<usize>() + 8,
        );
        self.comment(|| [b"@", name].concat());
        self.items.extend(self.output.files.start_of(self.module, f.global));
        self.items.extend(f.stray_symbols.iter().map(|&stray| Item::Symbol(stray)));
        let mut is_named = vec![false; f.blocks.len()];
        for inst in f.insts().take_while(|_| !self.target.options.writes_object) {
            inst.operands
                .iter()
                .filter_map(|&operand| as_block(operand))
                .for_each(|block| is_named[block.index()] = true);
        }
        for &block in &f.order {
            let is_computed = |inst: &Inst| matches!(inst.op, Op::TableJump | Op::Asm);
            if f.blocks[block].insts.iter().rev().take(4).any(is_computed) {
                f.successors(block).for_each(|successor| is_named[successor.index()] = true);
            }
        }
        for &block in &f.order {
            self.items.extend(f.blocks[block].symbol.map(Item::Symbol));
            if is_named[block.index()] || self.target.options.writes_object {
                self.items.push(Item::Label(Label::Block(block.index() as u32)));
            }
            f.blocks[block].insts.iter().for_each(|inst| self.inst(inst));
        }
    }

    fn put(&mut self, inst: Inst) {
        self.items.push(Item::Inst(inst));
    }

    fn temporary(&mut self) -> Place {
        self.items.push(Item::Label(Label::Temporary(self.temporaries)));
        self.temporaries += 1;
        Place::Label(Label::Temporary(self.temporaries - 1))
    }

    fn inst(&mut self, inst: &Inst) {
        let (f, target) = (self.f, inst.operands[0]);
        let location = |origin: u32| f.locations.get((origin as usize).wrapping_sub(1));
        if inst.origin != self.origin
            && inst.op != Op::Directive
            && let Some(&own) =
                location(inst.origin).filter(|&own| Some(own) != location(self.origin))
        {
            self.items.extend(self.output.files.line(self.module.cx, own, self.origin == 0));
            self.origin = inst.origin;
        }
        match inst.op {
            Op::Unreachable => {}
            Op::Return => self.put(Inst::plain(Op::Ret, (Reg::LR,))),
            Op::TailCall => self.put(Inst::plain(
                if target.as_reg().is_some() { Op::Br } else { Op::B },
                (target,),
            )),
            Op::Call => self.call(inst),
            Op::TableJump => self.table_jump(inst),
            Op::Asm => self.items.push(Item::Asm(self.asm_text(&f.asms[numbered(inst, 0)]))),
            Op::Directive => self.items.push(match f.directives[numbered(inst, 0)] {
                Directive::Cfi(change) => Item::Cfi(change),
                Directive::DescriptorCall(variable) => Item::DescriptorCall(variable),
            }),
            _ => self.put(*inst),
        }
        if inst.marks.contains(Marks::SPILL) && inst.op.operand_count() > 2 {
            let stores = inst.has(litkit_aarch64::Effects::STORES);
            self.comment(|| if stores { "Spill" } else { "Reload" }.into());
        }
    }

    /// In a function with a table, a call that unwinds and is not in it ends the program.
    fn call(&mut self, inst: &Inst) {
        let (f, call) = (
            self.f,
            Inst::plain(if inst.reg(0).is_some() { Op::Blr } else { Op::Bl }, (inst.operands[0],)),
        );
        let (implicit, pad) = (f.implicits[numbered(inst, 1)], as_block(inst.operands[PAD]));
        if f.exceptions.chains.is_empty() || !implicit.may_unwind && pad.is_none() {
            return self.put(call);
        }
        let pad =
            pad.map(|pad| (block_place(pad), &f.exceptions.chains[implicit.chain as usize][..]));
        let start = self
            .sites
            .pop_if(|last| last.pad == pad)
            .map_or_else(|| self.temporary(), |last| last.start);
        self.put(call);
        let end = self.temporary();
        self.sites.push(Site { start, end, pad });
    }

    fn table_jump(&mut self, jump: &Inst) {
        let ([table, index, ..], entry) = (jump.operands, SECOND_SCRATCH);
        let load = |op, size: Size| {
            Inst::new(op, size, (entry, table, index, Extend::Uxtx.by(size.log2())))
        };
        let steps = match self.f.table(jump).compressed {
            Some((size, first)) => {
                vec![
                    load(Op::LdrIndexed, size),
                    Inst::plain(Op::Adr, (SCRATCH, first)),
                    Inst::plain(Op::Add, (SCRATCH, SCRATCH, entry, Shift::Lsl.by(2))),
                ]
            }
            None => vec![
                load(Op::LdrSignedXIndexed, Size::W),
                Inst::plain(Op::Add, (SCRATCH, table, entry)),
            ],
        };
        steps.into_iter().chain([Inst::plain(Op::Br, (SCRATCH,))]).for_each(|inst| self.put(inst));
    }

    fn asm_text(&self, pieces: &[AsmPiece]) -> Box<[u8]> {
        let (unit, mut all) = (&self.output.unit, Vec::new());
        for piece in pieces {
            match *piece {
                AsmPiece::Text(ref own) => all.extend_from_slice(own),
                AsmPiece::Block(block) => put!(
                    &mut all,
                    "{}BB{}_{}",
                    unit.local_prefix(),
                    unit[symbol(self.f.global)].number,
                    block.index()
                ),
                AsmPiece::Symbol(named) => text::quoted_name(&unit[named].name, &mut all),
            }
        }
        all.into()
    }

    fn data(&self, number: u32, data: &LocalData, code: &Section) -> Data {
        let sections = &self.output.sections;
        match *data {
            LocalData::Constant(size, bits) => {
                let words = [bits as u64, (bits >> 64) as u64]
                    .map(|word| Datum::Int(size.bytes().clamp(4, 8) as u8, word));
                let contents = words[..size.bytes().div_ceil(8) as usize].into();
                Data {
                    name: DataName::Label("CPI", number),
                    section: sections.of_constant(size),
                    align_log2: size.log2().max(2),
                    contents,
                }
            }
            LocalData::Table(JumpTable { ref targets, compressed }) => {
                let (size, from, shift) = compressed
                    .map_or((Size::W, Place::Label(Label::Data(number)), 0), |(size, first)| {
                        (size, block_place(first), 2)
                    });
                let entry = |&target: &Block| Datum::Address {
                    size: size.bytes() as u8,
                    to: Address { place: block_place(target), offset: 0 },
                    from: Some(from),
                    shift,
                };
                let contents = targets.iter().map(entry).collect();
                let section = sections.beside(self.f.global, code, [".rodata", "__TEXT,__const"]);
                Data {
                    name: DataName::Label("JTI", number),
                    section,
                    align_log2: size.log2(),
                    contents,
                }
            }
        }
    }
}
