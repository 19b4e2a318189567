//! Finds everything that refers to code. What cannot be changed keeps its target where it is.

use crate::elf::{Elf, Relocation};
use crate::function::{Function, Index, Reason};
use crate::instruction::{Instruction, Kind, PAGE, page};
use crate::program::Functions;
use litkit_aarch64::{Op, Reg};
use object::elf::*;
use rustc_hash::{FxHashMap, FxHashSet};

/// A number in the file that must change by as much as a function moves.
pub(crate) struct Pointer {
    pub offset: usize,
    pub size: usize,
    pub function: u64,
}

fn names_got_entry(kind: RelocationType) -> bool {
    // The range has every relocation of an instruction that involves the table, and no other.
    (R_AARCH64_MOVW_GOTOFF_G0.0..=R_AARCH64_LD64_GOTPAGE_LO15.0).contains(&kind.0)
        && !matches!(kind, R_AARCH64_GOTREL64 | R_AARCH64_GOTREL32)
        || kind == GOT_DISTANCE
}

/// `R_AARCH64_PLT32` and `R_AARCH64_GOTPCREL32`
const PLT_DISTANCE: RelocationType = RelocationType(314);
const GOT_DISTANCE: RelocationType = RelocationType(315);

/// Whether the target is an address, rather than nothing or an offset among a thread's variables.
fn is_address(relocation: &Relocation) -> bool {
    relocation.kind != R_AARCH64_NONE
        && relocation.symbol.kind() != STT_TLS
        && !(R_AARCH64_TLSGD_ADR_PREL21.0..=R_AARCH64_TLSLD_LDST128_DTPREL_LO12_NC.0)
            .contains(&relocation.kind.0)
}

struct Finder<'f> {
    functions: &'f mut Functions,
    /// Where a pointer may lead, besides the starts of functions.
    function_symbols: FxHashSet<u64>,
}

impl<'f> Finder<'f> {
    fn new(elf: &Elf, functions: &'f mut Functions) -> Self {
        let symbols = elf.symbols.iter().filter(|symbol| symbol.is_function());
        Finder { functions, function_symbols: symbols.map(|symbol| symbol.address).collect() }
    }

    /// Notes that an address is used as a value. Returns whether it is one that may move.
    fn take(&mut self, address: u64) -> bool {
        let Some(number) = self.functions.find(address) else { return false };
        let f = &mut self.functions.all[number];
        if f.index_of(address).is_some_and(|index| f.is_data(index)) {
            return false;
        }
        f.is_address_taken = true;
        if address != f.address && !self.function_symbols.contains(&address) {
            f.keep(Reason::InnerAddress);
        }
        f.moves()
    }

    /// The same for a relocation, which may mean a place that only happens to be a function's start.
    fn take_target(&mut self, relocation: &Relocation) -> bool {
        let Relocation { symbol, target, .. } = *relocation;
        if symbol.kind() != STT_SECTION && !(symbol.is_function() && target == symbol.address) {
            self.refuse(symbol.address);
            self.refuse(target);
        }
        self.take(target)
    }

    fn refuse(&mut self, address: u64) {
        if self.take(address) {
            self.functions.keep_at(address, Reason::Reference);
        }
    }

    /// An instruction says by itself what it refers to, except for the parts of an address.
    fn instruction(&mut self, relocation: &Relocation, number: usize, index: Index) {
        let Relocation { place, kind, target, .. } = *relocation;
        let inst = &mut self.functions.all[number].code[index as usize];
        let is_page = matches!(kind, R_AARCH64_ADR_PREL_PG_HI21 | R_AARCH64_ADR_PREL_PG_HI21_NC);
        // To avoid an erratum, a linker may turn `adrp` into an `adr` of the page.
        let means_page = is_page
            || kind == R_AARCH64_ADR_GOT_PAGE
            || inst.target != target && inst.target == page(target);
        if inst.kind == Kind::Address
            && means_page
            && let Some(old) = inst.inst()
        {
            let new = litkit_aarch64::Inst { op: Op::Adrp, ..old };
            (inst.word, inst.op, inst.kind) = (crate::instruction::word(new), Op::Adrp, Kind::Page);
        }
        let inst = *inst;
        if self.functions.find(target).is_none() || !is_address(relocation) {
            return;
        }
        let is_low = || {
            Op::AddImm.decode(inst.word).and_then(|add| add.number(2))
                == Some((target % PAGE) as i32)
        };
        let part = |finder: &mut Self, index: Index, kind, op| {
            if finder.take_target(relocation) {
                let inst = &mut finder.functions.all[number].code[index as usize];
                *inst = Instruction { kind, op, target, ..*inst };
            }
        };
        match inst.kind {
            Kind::Call | Kind::Jump | Kind::Branch | Kind::Literal | Kind::Nop => {}
            Kind::Address => {
                self.take_target(relocation);
                let is_second =
                    matches!(kind, R_AARCH64_ADD_ABS_LO12_NC | R_AARCH64_LD64_GOT_LO12_NC);
                if let [.., before, inst] = &mut self.functions.all[number].code[..=index as usize]
                {
                    inst.was_pair = is_second && before.kind == Kind::Nop;
                }
            }
            Kind::Page | Kind::CodePage | Kind::Plain if names_got_entry(kind) => {
                // The linker may have made the load from the table an `add`, just after the `adrp`.
                if is_low() {
                    let before = self.functions.all[number].instruction_at(place - 4);
                    let code = &self.functions.all[number].code;
                    match before.filter(|&before| {
                        code[before as usize].op == Op::Adrp
                            && page(code[before as usize].target) == page(target)
                    }) {
                        Some(before) => {
                            part(self, before, Kind::CodePage, Op::Adrp);
                            part(self, index, Kind::CodeLow, Op::AddImm);
                        }
                        None => self.refuse(target),
                    }
                }
            }
            Kind::Page if means_page && inst.target == page(target) => {
                part(self, index, Kind::CodePage, Op::Adrp)
            }
            Kind::Plain if kind == R_AARCH64_ADD_ABS_LO12_NC && is_low() => {
                part(self, index, Kind::CodeLow, Op::AddImm)
            }
            _ => self.refuse(target),
        }
    }

    fn datum(&mut self, elf: &Elf, relocation: &Relocation) -> Option<Pointer> {
        let Relocation { place, kind, symbol, target } = *relocation;
        // What is added to a function's address in a distance belongs to the other end.
        let (size, function, value) = match kind {
            R_AARCH64_ABS64 => (8, target, target),
            R_AARCH64_ABS32 => (4, target, target),
            R_AARCH64_PREL64 if symbol.is_function() => {
                (8, symbol.address, target.wrapping_sub(place))
            }
            R_AARCH64_PREL32 | PLT_DISTANCE if symbol.is_function() => {
                (4, symbol.address, target.wrapping_sub(place))
            }
            _ => {
                self.refuse(target);
                return None;
            }
        };
        if !self.take_target(&Relocation { target: function, ..*relocation }) {
            return None;
        }
        // If the value is another, it is the loader's to fill in, or leads to the linkage table.
        let (offset, bytes) = elf.at(place)?;
        bytes.starts_with(&value.to_le_bytes()[..size]).then_some(Pointer {
            offset,
            size,
            function,
        })
    }
}

/// Where a veneer that a linker has put between a call and its far target leads.
fn veneer_target(f: &Function) -> Option<u64> {
    let name = f.name().split('/').next()?;
    if !(name.starts_with("__AArch64") && name.contains("Thunk_")
        || name.starts_with("__") && name.ends_with("_veneer"))
    {
        return None;
    }
    let is_jump =
        |inst: &Instruction| inst.kind == Kind::IndirectJump && inst.register() == Reg::x(16);
    match &f.code[..] {
        [first, ..] if first.kind == Kind::Jump => Some(first.target),
        [high, low, jump, ..] if high.kind == Kind::Page && is_jump(jump) => {
            high.target.checked_add_signed(Op::AddImm.decode(low.word)?.number(2)?.into())
        }
        [load, jump, low, high, ..]
            if load.op == Op::LdrLiteralX && load.target == f.address_of(2) && is_jump(jump) =>
        {
            Some(u64::from(high.word) << 32 | u64::from(low.word))
        }
        _ => None,
    }
}

/// Completes instructions from their relocations, and finds the entries that others branch to.
pub(super) fn in_code(elf: &Elf, functions: &mut Functions) {
    let mut veneers = FxHashMap::default();
    for f in &mut functions.all {
        if let Some(target) = veneer_target(f) {
            f.kept = Some(Reason::Linker);
            veneers.insert(f.address, target);
        }
    }
    let mut finder = Finder::new(elf, functions);
    for (_, relocations) in elf.link_records().filter(|(section, _)| section.is_code()) {
        for relocation in relocations {
            if let Some(number) = finder.functions.find(relocation.place)
                && let Some(index) = finder.functions.all[number].instruction_at(relocation.place)
            {
                finder.instruction(&relocation, number, index);
            }
        }
    }
    for number in 0..finder.functions.all.len() {
        for index in 0..finder.functions.all[number].code.len() {
            let f = &mut finder.functions.all[number];
            let Instruction { kind, mut target, .. } = f.code[index];
            match kind {
                // One inside its own function may be the base of a jump table.
                Kind::Address if f.index_of(target).is_none() => _ = finder.take(target),
                Kind::Literal => finder.refuse(target),
                Kind::Call if f.index_of(target).is_some_and(|index| index > 0) => {
                    f.keep(Reason::InnerCall)
                }
                Kind::Call | Kind::Jump | Kind::Branch if f.index_of(target).is_none() => {
                    if let Some(&beyond) = veneers.get(&target).filter(|_| f.moves()) {
                        (f.code[index].target, target) = (beyond, beyond);
                    }
                    enter(finder.functions, target);
                }
                _ => {}
            }
        }
    }
    for f in &mut functions.all {
        f.entries.sort_unstable();
        f.entries.dedup();
    }
}

fn enter(functions: &mut Functions, address: u64) {
    let Some(f) = functions.find(address).map(|number| &mut functions.all[number]) else { return };
    match f.instruction_at(address) {
        Some(0) => {}
        Some(index) => f.entries.push(index),
        None => f.keep(Reason::Data),
    }
}

pub(super) fn in_data(elf: &Elf, functions: &mut Functions) -> Vec<Pointer> {
    let tables = functions.all.iter().flat_map(|f| &f.tables);
    let mut tables: Vec<_> = tables.map(|table| table.bytes()).collect();
    tables.sort_by_key(|table| table.start);
    let is_in_table = |place| {
        tables[..tables.partition_point(|table| table.start <= place)]
            .last()
            .is_some_and(|table| place < table.end)
    };
    let mut finder = Finder::new(elf, functions);
    let (mut pointers, mut in_got) = (Vec::new(), FxHashSet::default());
    for (section, relocations) in elf.link_records() {
        // These name instructions, for tools that patch them.
        let names_places =
            matches!(section.name, b".note.stapsdt" | b"__patchable_function_entries");
        if !names_places
            && (!section.is_loaded() || matches!(section.name, b".eh_frame" | b".sframe"))
        {
            continue;
        }
        for relocation in relocations.filter(is_address) {
            let Relocation { place, kind, symbol, target } = relocation;
            let is_instruction =
                || finder.functions.at(place).is_some_and(|f| f.instruction_at(place).is_some());
            if names_places {
                finder.refuse(target);
            } else if names_got_entry(kind) {
                let function = if kind == GOT_DISTANCE { symbol.address } else { target };
                in_got.extend(
                    finder
                        .take_target(&Relocation { target: function, ..relocation })
                        .then_some(function),
                );
            } else if !(section.is_code() && is_instruction() || is_in_table(place)) {
                pointers.extend(finder.datum(elf, &relocation));
            }
        }
    }
    if let Some(got) = elf.section(".got") {
        for (index, &entry) in got.bytes.as_chunks().0.iter().enumerate() {
            let function = u64::from_le_bytes(entry);
            if in_got.contains(&function) {
                pointers.push(Pointer { offset: got.offset + 8 * index, size: 8, function });
            }
        }
    }
    pointers
}

/// An `adr` in code that stays cannot reach the new code, unless a linker has left room before it.
pub(super) fn keep_what_kept_code_needs(functions: &mut Functions) {
    let mut pending: Vec<usize> =
        (0..functions.all.len()).filter(|&f| !functions.all[f].moves()).collect();
    while let Some(number) = pending.pop() {
        for index in 0..functions.all[number].code.len() {
            let f = &functions.all[number];
            let Instruction { kind, target, .. } = f.code[index];
            if kind == Kind::Address
                && !f.code[index].was_pair
                && let Some(other) = functions.find(target)
                && functions.all[other].moves()
                && functions.all[other].instruction_at(target).is_some()
            {
                functions.all[other].keep(Reason::Reference);
                pending.push(other);
            }
        }
    }
}
