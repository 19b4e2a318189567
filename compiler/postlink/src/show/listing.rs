//! `-print-cfg` and the like.

use super::Shown;
use crate::Program;
use crate::elf::{LE, RawRelocation, RawSymbol};
use crate::function::{BlockId, Exit, Index};
use crate::instruction::{Instruction, Kind};
use cranelift_entity::SecondaryMap;
use gimli::write::CallFrameInstruction as Change;
use litkit_aarch64::{Inst, Op, Operand, Part};
use rustc_hash::FxHashMap;

/// The names of what is no function: variables, and the entries of the linkage table.
pub(super) struct Names(FxHashMap<u64, String>);

impl Names {
    pub(super) fn new(program: &Program) -> Names {
        let (elf, text) = (&program.elf, |name| String::from_utf8_lossy(name).into_owned());
        let objects = elf.symbols.iter().filter(|symbol| symbol.kind() == object::elf::STT_OBJECT);
        let mut names: FxHashMap<_, _> =
            objects.map(|symbol| (symbol.address, text(symbol.name))).collect();
        let mut slots = FxHashMap::default();
        for table in elf.dynamic_relocations() {
            let linked = |section: &crate::elf::Section| {
                elf.sections.get(section.header.sh_link.get(LE) as usize)
            };
            slots.extend(table.entries::<RawRelocation>().iter().filter_map(|relocation| {
                let symbols = linked(table)?;
                let symbol =
                    symbols.entries::<RawSymbol>().get(relocation.r_sym(LE, false) as usize)?;
                let name = linked(symbols)?.bytes.get(symbol.st_name.get(LE) as usize..)?;
                Some((relocation.r_offset.get(LE), name.split(|&byte| byte == 0).next()?))
            }));
        }
        for f in program.functions.all.iter().filter(|f| elf.sections[f.section].name == b".plt") {
            names.extend((0..).zip(f.code.array_windows()).filter_map(|(index, [high, low])| {
                let offset =
                    Op::Ldr.decode(low.word).filter(|_| high.kind == Kind::Page)?.number(2)?;
                let name = slots.get(&high.target.wrapping_add(offset as u64))?;
                let lands = index > 0 && f.code[index as usize - 1].is_landing();
                Some((f.address_of(index - Index::from(lands)), text(name) + "@PLT"))
            }));
        }
        Names(names)
    }
}

fn describe(change: &Change) -> String {
    match change {
        Change::Cfa(register, offset) => format!("OpDefCfa Reg{} {offset}", register.0),
        Change::CfaRegister(register) => format!("OpDefCfaRegister Reg{}", register.0),
        Change::CfaOffset(offset) => format!("OpDefCfaOffset {offset}"),
        Change::Restore(register) => format!("OpRestore Reg{}", register.0),
        Change::Undefined(register) => format!("OpUndefined Reg{}", register.0),
        Change::SameValue(register) => format!("OpSameValue Reg{}", register.0),
        Change::Offset(register, offset) => format!("OpOffset Reg{} {offset}", register.0),
        Change::ValOffset(register, offset) => format!("OpValOffset Reg{} {offset}", register.0),
        Change::Register(register, other) => format!("OpRegister Reg{} Reg{}", register.0, other.0),
        Change::RememberState => "OpRememberState".into(),
        Change::RestoreState => "OpRestoreState".into(),
        Change::ArgsSize(_) => "OpGnuArgsSize".into(),
        Change::NegateRaState => "OpNegateRAState".into(),
        _ => "OpEscape".into(),
    }
}

/// With a name in the place of the operand that refers to something.
fn text(mut inst: Inst, target: Option<(&str, Part)>) -> String {
    if let Some((_, part)) = target {
        inst.operands[inst.op.operand_count() - 1] = Operand::address(0, part);
    }
    let mut out = Vec::new();
    let (name, part) = target.unwrap_or(("", Part::Whole));
    inst.print(&|_, out| out.extend(part.prefix().bytes().chain(name.bytes())), &mut out);
    let is_bit_field = matches!(inst.op, Op::Sbfm | Op::Ubfm | Op::Bfm);
    let text = String::from_utf8_lossy(&out);
    if is_bit_field { text.into() } else { in_hexadecimal(&text) }
}

/// A disassembler writes whole numbers so, except for the amount of a shift.
fn in_hexadecimal(text: &str) -> String {
    let mut pieces = text.split('#');
    let mut out = String::from(pieces.next().unwrap_or_default());
    for piece in pieces {
        let (number, rest) = piece.split_at(piece.find([',', ']']).unwrap_or(piece.len()));
        match number.parse::<i64>() {
            Ok(value) if out.ends_with(", ") || out.ends_with('\t') => {
                put!(
                    &mut out,
                    "#{}{:#x}{rest}",
                    if value < 0 { "-" } else { "" },
                    value.unsigned_abs()
                )
            }
            _ => put!(&mut out, "#{piece}"),
        }
    }
    out
}

/// One function's listing as it is written.
struct Lister<'l> {
    shown: &'l Shown<'l>,
    names: &'l Names,
    changes: &'l [(u32, Change)],
    /// By the number of changes made, the number of the state that they lead to.
    states: Vec<usize>,
    offset: u64,
    out: &'l mut String,
}

impl Shown<'_> {
    pub(super) fn listing(&self, stage: &str, names: &Names, out: &mut String) {
        let f = self.f;
        let changes = f.frame.as_ref().map_or(&[][..], |frame| &frame.changes);
        let (mut states, mut remembered) = (vec![0], Vec::new());
        for (index, (_, change)) in changes.iter().enumerate() {
            remembered.extend((*change == Change::RememberState).then_some(states[index]));
            states
                .push(remembered.pop_if(|_| *change == Change::RestoreState).unwrap_or(index + 1));
        }
        self.header(stage, changes.len(), out);

        let mut sources: SecondaryMap<BlockId, [Vec<BlockId>; 2]> = SecondaryMap::new();
        for &from in &f.layout {
            f.blocks[from].successors.iter().for_each(|edge| sources[edge.to][0].push(from));
            f.blocks[from].pads.iter().for_each(|&pad| sources[pad][1].push(from));
        }
        let mut lister = Lister { shown: self, names, changes, states, offset: 0, out };
        for &block in &f.layout {
            if f.parts()[1].first() == Some(&block) {
                *lister.out += "-------   HOT-COLD SPLIT POINT   -------\n\n";
            }
            lister.block(block, &sources[block]);
        }
        for table in &f.tables {
            put!(
                out,
                "Jump table {:#x} for function {} with {} entries:\n",
                table.address,
                f.name(),
                table.targets.len()
            );
            for (index, case) in table.targets.iter().enumerate() {
                let label = case
                    .and_then(|case| f.block_at(case))
                    .map_or(".Lfunc_end", |to| &self.labels[to]);
                put!(out, "  {index:#06x} : {label}\n");
            }
            *out += "\n";
        }
        *out += "DWARF CFI Instructions:\n";
        changes
            .iter()
            .enumerate()
            .for_each(|(index, (_, change))| put!(out, "    {index}:\t{}\n", describe(change)));
        put!(
            out,
            "{}End of Function \"{}\"\n\n",
            if changes.is_empty() { "    <empty>\n" } else { "" },
            f.name()
        );
    }

    fn header(&self, stage: &str, changes: usize, out: &mut String) {
        let (f, section) = (self.f, &self.program.elf.sections[self.f.section]);
        put!(out, "Binary Function \"{}\" after {stage} {{\n", f.name());
        let mut field =
            |name: &str, value: &dyn std::fmt::Display| put!(out, "  {name:<12}: {value}\n");
        if f.names.len() > 1 {
            field("All names", &f.names.join("\n                "));
        }
        field("Number", &self.number);
        field("State", if f.places.is_empty() { &"CFG constructed" } else { &"CFG finalized" });
        field("Address", &format_args!("{:#x}", f.address));
        field("Size", &format_args!("{:#x}", f.size()));
        field(
            "Offset",
            &format_args!("{:#x}", section.offset as u64 + f.address - section.address),
        );
        field("Section", &String::from_utf8_lossy(section.name));
        field(
            "LSDA",
            &format_args!(
                "{:#x}",
                f.frame.as_ref().and_then(|frame| frame.exception_table).unwrap_or(0)
            ),
        );
        field("IsSimple", &u8::from(f.moves()));
        field("IsMultiEntry", &u8::from(!f.entries.is_empty()));
        field("IsSplit", &u8::from(f.cold_blocks > 0));
        field("BB Count", &f.layout.len());
        field("Hash", &format_args!("{:x}", f.hash()));
        if !f.entries.is_empty() {
            field(
                "Secondary Entry Points ",
                &self.list(f.entries.iter().filter_map(|&index| f.block_at(index))),
            );
        }
        if changes > 0 {
            field("CFI Instrs", &changes);
        }
        field("BB Layout", &self.list(f.layout.iter().copied()));
        if let Some(profile) = &f.profile {
            field("Exec Count", &profile.entered);
        }
        if let Some(reason) = f.kept {
            field("Left as is", &reason.text());
        }
        *out += "}\n";
    }
}

impl Lister<'_> {
    /// How many changes hold at an instruction.
    fn changes_at(&self, index: Index) -> usize {
        self.changes.partition_point(|&(offset, _)| offset <= 4 * index)
    }

    fn name(&self, address: u64) -> String {
        let name = match self.shown.program.functions.at(address).filter(|f| f.is_named()) {
            Some(f) if f.address == address => f.name().into(),
            Some(f) => format!("{}+{}", f.name(), address - f.address),
            None => self
                .names
                .0
                .get(&address)
                .cloned()
                .unwrap_or_else(|| format!("SYMBOLat{address:#x}")),
        };
        if name.contains('/') { format!("\"{name}\"") } else { name }
    }

    fn instruction(&self, index: Index, inst: &Instruction) -> String {
        let f = self.shown.f;
        let Some(decoded) = inst.inst() else { return format!(".inst\t{:#010x}", inst.word) };
        let mut line = match inst.kind {
            Kind::Call | Kind::Address | Kind::Literal => {
                text(decoded, Some((&self.name(inst.target), Part::Whole)))
            }
            Kind::CodePage => text(decoded, Some((&self.name(inst.target), Part::Page))),
            Kind::Page => text(decoded, Some((&format!("{:#x}", inst.target), Part::Page))),
            Kind::CodeLow => text(decoded, Some((&self.name(inst.target), Part::Low))),
            _ => text(decoded, None),
        };
        if inst.kind == Kind::IndirectJump {
            match f.tables.iter().find(|table| table.dispatch.jump == index) {
                Some(table) => put!(&mut line, " # JUMPTABLE @{:#x}", table.address),
                None if f.moves() => line += " # TAILCALL",
                None => line += " # UNKNOWN CONTROL FLOW",
            }
        }
        let site = f.exceptions.as_ref().and_then(|table| table.covering(index..index + 1).next());
        if let Some(site) = site.filter(|_| inst.is_call()) {
            let pad =
                site.pad.and_then(|pad| f.block_at(pad)).map_or("0", |pad| &self.shown.labels[pad]);
            put!(&mut line, " # handler: {pad}; action: {}", site.action);
        }
        let calls =
            f.profile.iter().flat_map(|profile| &profile.calls).filter(|call| call.from == index);
        if let count @ 1.. = calls.map(|call| call.count).sum::<u64>() {
            put!(&mut line, " # Count: {count}");
        }
        line
    }

    /// The instructions, and whether each is a change of the unwind state.
    fn lines(&self, id: BlockId) -> Vec<(bool, String)> {
        let (f, labels) = (self.shown.f, &self.shown.labels);
        let (block, mut lines) = (&f.blocks[id], Vec::new());
        let changes = |range: std::ops::Range<usize>| {
            range.map(|number| {
                (true, format!("!CFI\t${number}\t; {}", describe(&self.changes[number].1)))
            })
        };
        let after = |index: Index| changes(self.changes_at(index)..self.changes_at(index + 1));
        for index in block.start..block.body_end {
            let inst = &f.code[index as usize];
            if inst.kind != Kind::Nop || f.places.is_empty() {
                lines.push((false, self.instruction(index, inst)));
            }
            lines.extend(after(index));
        }
        let to = |inst, name: &str| text(inst, Some((name, Part::Whole)));
        let jump = Inst::plain(Op::B, ());
        match block.exit {
            Exit::Branch(branch) => {
                lines.push((false, to(branch, &labels[block.successors[0].to])))
            }
            Exit::Leave(target) => {
                lines.push((false, to(jump, &self.name(target)) + " # TAILCALL"))
            }
            _ => {}
        }
        lines.extend(
            block.onward().filter(|_| block.jumps).map(|edge| (false, to(jump, &labels[edge.to]))),
        );
        lines.extend((block.body_end..block.end).flat_map(after));
        lines
    }

    fn block(&mut self, id: BlockId, [predecessors, throwers]: &[Vec<BlockId>; 2]) {
        let (shown, lines) = (self.shown, self.lines(id));
        let (f, block) = (shown.f, &shown.f.blocks[id]);
        let [first, last] = [block.start.min(block.last()), block.end]
            .map(|index| self.states[self.changes_at(index)]);
        let (out, has_profile) = (&mut *self.out, f.profile.is_some());
        put!(out, "{} ({} instructions, align : 1)\n", shown.labels[id], lines.len());
        if block.is_entry {
            *out += if block.start == 0 { "  Entry Point\n" } else { "  Secondary Entry Point\n" };
        }
        if block.is_pad {
            *out += "  Landing Pad\n";
        }
        if has_profile {
            put!(out, "  Exec Count : {}\n", block.count);
        }
        put!(out, "  CFI State : {first}\n  Input offset: {:#x}\n", 4 * block.start);
        for (title, blocks) in [("Predecessors", predecessors), ("Throwers", throwers)] {
            if !blocks.is_empty() {
                put!(out, "  {title}: {}\n", shown.list(blocks.iter().copied()));
            }
        }
        for (is_change, line) in lines {
            put!(out, "    {:08x}: \t{line}\n", self.offset);
            self.offset += if is_change { 0 } else { 4 };
        }
        let counted = |to: BlockId, counts: String| {
            shown.labels[to].clone() + if has_profile { &counts } else { "" }
        };
        let successors = block
            .successors
            .iter()
            .map(|e| counted(e.to, format!(" (mispreds: {}, count: {})", e.mispredicted, e.count)));
        let pads = block
            .pads
            .iter()
            .map(|&pad| counted(pad, format!(" (count: {})", f.blocks[pad].count)));
        for (title, list) in
            [("Successors", successors.collect::<Vec<_>>()), ("Landing Pads", pads.collect())]
        {
            if !list.is_empty() {
                put!(out, "  {title}: {}\n", list.join(", "));
            }
        }
        put!(out, "  CFI State: {last}\n\n");
    }
}
