//! Recognises a jump through a table of distances, and reads the table.
//!
//! ```text
//! adr  x10, base              ldrb w0, [x1, w0, uxtw]       ldrsw x17, [x9, x8, lsl #2]
//! ldrb w11, [x9, x8]          adr  x1, base                 add   x16, x9, x17
//! add  x10, x10, x11, lsl #2  add  x0, x1, w0, sxtb #2      br    x16
//! br   x10                    br   x0
//! ```
//!
//! The distances are often too narrow for another layout. So the old table is left alone, and the
//! instructions up to the `add` are replaced by three that use a new one.

use super::constants::{Walker, writes};
use crate::elf::Elf;
use crate::function::{Function, Index};
use crate::instruction::Kind;
use litkit_aarch64::{Extend, Inst, Op, Reg, Size};
use std::cell::OnceCell;
use std::ops::Range;

#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Dispatch {
    pub first: Index,
    load_at: Index,
    add_at: Index,
    pub jump: Index,
    load: Inst,
    /// What the distances count from, if not the table.
    base: Option<u64>,
    is_signed: bool,
    shift: u32,
    /// Two registers that the old instructions overwrite.
    scratch: [Reg; 2],
    result: Reg,
}

#[derive(PartialEq)]
pub(crate) struct JumpTable {
    pub dispatch: Dispatch,
    pub address: u64,
    /// Until its cases are blocks, a search may take paths that are none, and can only guess.
    pub is_certain: bool,
    /// A case that cannot happen may lead to the function's end, and is `None` then.
    pub targets: Vec<Option<Index>>,
}

/// How far before its jump a compiler may have put the `add`.
const LOOK_BACK: Index = 32;
const MOST_ENTRIES: u64 = 1 << 20;

impl JumpTable {
    pub(crate) fn bytes(&self) -> Range<u64> {
        self.address
            ..self.address + self.targets.len() as u64 * u64::from(self.dispatch.load.size.bytes())
    }
}

impl Dispatch {
    pub(crate) fn replaced(&self) -> Range<Index> {
        self.first..self.add_at + 1
    }

    /// The register for the new table's address, and what then makes the target from it.
    pub(crate) fn replacement(&self) -> (Reg, [Inst; 2]) {
        let [_, _, index, extend] = self.load.operands;
        let [mut table, mut entry] = self.scratch;
        if index.as_reg() == Some(table) {
            (table, entry) = (entry, table);
        }
        let extend = extend.as_number().unwrap_or(0) & !7 | 2;
        let load = Inst::new(Op::LdrSignedXIndexed, Size::W, (entry, table, index, extend));
        (table, [load, Inst::plain(Op::Add, (self.result, table, entry))])
    }

    fn at(f: &Function, jump: Index) -> Option<Dispatch> {
        let result = f.code[jump as usize].register();
        let add_at =
            (jump.saturating_sub(LOOK_BACK)..jump).rfind(|&index| writes(f, index, result))?;
        let decode = |index: Index, ops: &[Op]| {
            ops.iter().find_map(|op| op.decode(f.code[index as usize].word))
        };
        let add = decode(add_at, &[Op::Add, Op::AddExt]).filter(|add| add.size == Size::X)?;
        let (from, entry, modifier) = (add.reg(1)?, add.reg(2)?, add.number(3)? as u32);
        let is_base = |index: &Index| {
            let inst = &f.code[*index as usize];
            inst.kind == Kind::Address && inst.register() == from
        };
        let base_at = (add_at.saturating_sub(2)..add_at).find(is_base);
        let load_at =
            add_at.checked_sub(if base_at.is_some_and(|at| at + 1 == add_at) { 2 } else { 1 })?;
        let load = decode(load_at, &[Op::LdrIndexed, Op::LdrSignedXIndexed])?;
        let (table, index, width) = (load.reg(1)?, load.reg(2)?, load.size.log2());

        let loads_signed = load.op == Op::LdrSignedXIndexed;
        let (is_signed, shift) = match add.op {
            Op::Add => (loads_signed, modifier),
            _ if modifier >> 3 & 3 == width => (modifier >> 3 >= Extend::Sxtb as u32, modifier & 7),
            _ => return None,
        };
        let first = base_at.map_or(load_at, |at| at.min(load_at));
        let scratch = [if base_at.is_some() { from } else { result }, entry];
        let is_sound = load.reg(0) == Some(entry)
            && from != entry
            && width <= 2
            && load.number(3)? as u32 & 7 == width
            && shift <= 2
            && scratch[0] != entry
            && scratch.iter().chain([&result]).all(|reg| reg.number() < 31)
            && (base_at.is_some() || from == table)
            && (first == load_at || from != table && from != index)
            && !f.code[add_at as usize..jump as usize].iter().any(|inst| inst.is_call());
        let base = base_at.map(|at| f.code[at as usize].target);
        is_sound.then_some(Dispatch {
            first,
            load_at,
            add_at,
            jump,
            load,
            base,
            is_signed,
            shift,
            scratch,
            result,
        })
    }
}

pub(super) fn dispatches(f: &Function) -> Vec<Dispatch> {
    let jumps = (0..).zip(&f.code).filter(|(_, inst)| inst.kind == Kind::IndirectJump);
    jumps.filter_map(|(jump, _)| Dispatch::at(f, jump)).collect()
}

/// What tells where a table ends, when no comparison does.
pub(super) struct Bounds<'e> {
    elf: &'e Elf<'e>,
    /// Where something else starts for certain, and what anything refers to.
    marks: OnceCell<[Vec<u64>; 2]>,
}

impl<'e> Bounds<'e> {
    pub(super) fn new(elf: &'e Elf) -> Self {
        Bounds { elf, marks: OnceCell::new() }
    }

    fn after(&self, address: u64) -> [u64; 2] {
        let marks = self.marks.get_or_init(|| {
            let objects = self
                .elf
                .symbols
                .iter()
                .filter(|s| s.kind() == object::elf::STT_OBJECT && s.size() > 0);
            let records = self.elf.link_records().filter(|(section, _)| section.is_loaded());
            let named = records
                .flat_map(|(_, all)| all)
                .filter(|r| !r.symbol.is_function())
                .map(|r| r.target);
            let mut marks: [Vec<u64>; 2] = [objects.map(|s| s.address).collect(), named.collect()];
            marks.iter_mut().for_each(|marks| marks.sort_unstable());
            marks
        });
        marks.each_ref().map(|marks| {
            marks.get(marks.partition_point(|&mark| mark <= address)).map_or(u64::MAX, |&mark| mark)
        })
    }
}

/// The tables that can be read, given the function's present edges.
pub(super) fn resolve(f: &Function, dispatches: &[Dispatch], bounds: &Bounds) -> Vec<JumpTable> {
    if dispatches.is_empty() {
        return Vec::new();
    }
    let mut walker = Walker::new(f);
    let whole = dispatches.iter().filter(|d| f.block_of(d.first) == f.block_of(d.jump));
    let located =
        whole.filter_map(|d| Some((d, walker.address(d.first, d.load.reg(1)?, d.base.is_some())?)));
    let located: Vec<_> = located.collect();
    let read = |&(dispatch, (address, is_certain)): &(&Dispatch, (u64, bool))| {
        let bound = walker.bound(dispatch.first, dispatch.load.reg(2)?);
        let next = located.iter().map(|other| other.1.0).filter(|&other| other > address).min();
        let targets = targets(f, dispatch, address, bound, next.unwrap_or(u64::MAX), bounds)?;
        let table = JumpTable { dispatch: *dispatch, address, is_certain, targets };
        table.targets.iter().any(Option::is_some).then_some(table)
    };
    located.iter().filter_map(read).collect()
}

/// Too many entries only add edges, but too few would break the program. So without a `bound`, the
/// table goes on while it can: up to the next thing that is referred to, and even past that while
/// the entries name the starts of blocks.
fn targets(
    f: &Function,
    dispatch: &Dispatch,
    address: u64,
    bound: Option<u64>,
    next_table: u64,
    bounds: &Bounds,
) -> Option<Vec<Option<Index>>> {
    let mut sections = bounds.elf.sections.iter();
    if sections.any(|s| s.has(object::elf::SHF_WRITE) && s.range().contains(&address)) {
        return None;
    }
    let size = dispatch.load.size.bytes() as usize;
    let entries = bounds.elf.at(address)?.1.chunks_exact(size).map(|entry| {
        let value = entry.iter().rfold(0, |value, &byte| value << 8 | u64::from(byte));
        let spare = if dispatch.is_signed { 64 - 8 * size } else { 0 };
        let distance = (value << spare) as i64 >> spare << dispatch.shift;
        dispatch.base.unwrap_or(address).wrapping_add_signed(distance)
    });
    let case =
        |target| if target == f.end() { Some(None) } else { f.instruction_at(target).map(Some) };
    if let Some(bound) = bound {
        let all: Vec<_> = entries.take(bound as usize + 1).map(case).collect::<Option<_>>()?;
        return (all.len() as u64 > bound).then_some(all);
    }
    let [object, referred] = bounds.after(address);
    let places = (0..MOST_ENTRIES).map(|index| address + index * size as u64);
    let mut all = Vec::new();
    for (place, target) in places.take_while(|&place| place < object.min(next_table)).zip(entries) {
        let fits = |target: &Option<Index>| {
            place < referred || target.is_none_or(|to| f.block_at(to).is_some())
        };
        match case(target).filter(fits) {
            Some(case) => all.push(case),
            // It may be a case in a part that the compiler has split off.
            None if place < referred
                && bounds
                    .elf
                    .sections
                    .iter()
                    .any(|s| s.is_code() && s.range().contains(&target)) =>
            {
                return None;
            }
            None => break,
        }
    }
    Some(all)
}
