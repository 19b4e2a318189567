//! Walks back from an instruction to learn what a register holds there.

use crate::function::{BlockId, Exit, Function, Index};
use crate::graph::Cfg;
use crate::instruction::Kind;
use litkit_aarch64::{Cond, Effects, Inst, Op, Reg, Size};
use litkit_graph::Graph;
use rustc_hash::{FxHashMap, FxHashSet};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Location {
    Reg(Reg),
    /// Where a register is spilled.
    Slot(Reg, i32),
}

/// The value that is sought is what a location holds, plus a number.
type Sought = (Location, u64);

enum Step {
    Before(Sought),
    Found(Option<u64>),
}

/// The blocks that the searches in one function may visit.
const BUDGET: usize = 4_000_000;

pub(super) struct Walker<'f> {
    f: &'f Function,
    cfg: Cfg<'f>,
    decoded: FxHashMap<u32, Option<Inst>>,
    budget: usize,
}

/// Whether any field where a word may name a register that it writes has that number.
fn may_name(word: u32, reg: Reg) -> bool {
    let is_access = word >> 25 & 0b101 == 0b100;
    [0, 5, 10, 16][..if is_access { 4 } else { 1 }].iter().any(|at| word >> at & 31 == reg.number())
}

/// The registers that an instruction moves to or from the frame, with their slots.
fn transfers(inst: &Inst) -> impl Iterator<Item = (Reg, Location)> {
    let count = match inst.op {
        Op::Ldr | Op::Ldur | Op::Str | Op::Stur if inst.size == Size::X => 1,
        Op::Ldp | Op::Stp if inst.size == Size::X => 2,
        _ => 0,
    };
    (0..count).filter_map(move |position| {
        let base = inst.reg(count).filter(|&base| base == Reg::SP || base == Reg::FP)?;
        Some((
            inst.reg(position)?,
            Location::Slot(base, inst.number(count + 1)? + 8 * position as i32),
        ))
    })
}

/// The source of a `mov` between registers.
fn copied(inst: &Inst) -> Option<Reg> {
    inst.reg(2)
        .filter(|_| inst.op == Op::Orr && inst.reg(1) == Some(Reg::ZR) && inst.number(3) == Some(0))
}

/// Whether an instruction may change a general register.
pub(super) fn writes(f: &Function, index: Index, reg: Reg) -> bool {
    let inst = &f.code[index as usize];
    may_name(inst.word, reg) && inst.inst().is_none_or(|inst| inst.written().any(|own| own == reg))
}

impl<'f> Walker<'f> {
    pub(super) fn new(f: &'f Function) -> Self {
        Walker { f, cfg: Cfg::new(f), decoded: FxHashMap::default(), budget: BUDGET }
    }

    fn step(&mut self, index: Index, sought @ (location, added): Sought) -> Step {
        let own = &self.f.code[index as usize];
        let (Location::Reg(reg) | Location::Slot(reg, _)) = location;
        if !may_name(own.word, reg) {
            return Step::Before(sought);
        }
        let Some(inst) = *self.decoded.entry(own.word).or_insert_with(|| own.inst()) else {
            // The table has the vector instructions that move a value to a general register.
            let is_vector = own.word >> 26 & 1 == 1 && own.kind == Kind::Plain;
            return if is_vector { Step::Before(sought) } else { Step::Found(None) };
        };
        if !inst.written().any(|own| own == reg) {
            let stored =
                transfers(&inst).find(|&(_, slot)| slot == location && inst.has(Effects::STORES));
            return Step::Before((
                stored.map_or(location, |(source, _)| Location::Reg(source)),
                added,
            ));
        }
        if location != Location::Reg(reg) || inst.size != Size::X {
            return Step::Found(None);
        }
        match (own.kind, inst.reg(1), inst.number(2)) {
            (Kind::Page | Kind::Address, ..) => Step::Found(Some(own.target.wrapping_add(added))),
            (Kind::Plain, Some(source), Some(more)) if inst.op == Op::AddImm && added == 0 => {
                Step::Before((Location::Reg(source), more as u64))
            }
            _ if let Some(source) = copied(&inst) => Step::Before((Location::Reg(source), added)),
            _ if let Some((_, slot)) = transfers(&inst).find(|&(loaded, _)| loaded == reg) => {
                Step::Before((slot, added))
            }
            _ => Step::Found(None),
        }
    }

    /// The address that a register holds before an instruction, and whether that is certain.
    ///
    /// An edge after a call may be no path at all, since the call may never return. With
    /// `is_unique` the caller knows that all real paths agree, so such doubtful ones need not.
    pub(super) fn address(
        &mut self,
        before: Index,
        reg: Reg,
        is_unique: bool,
    ) -> Option<(u64, bool)> {
        let [sure, doubtful] = self.values(before, reg)?;
        let addresses = || sure.iter().chain(&doubtful).flatten();
        let &address = addresses().next()?;
        let agree = |values: &[Option<u64>]| values.iter().all(|&value| value == Some(address));
        let doubts_are_idle =
            is_unique && (!sure.is_empty() || addresses().all(|&other| other == address));
        Some((address, agree(&sure) && (doubts_are_idle || agree(&doubtful))))
    }

    /// What a register holds on each path without a doubtful edge, and on the others.
    fn values(&mut self, before: Index, reg: Reg) -> Option<[Vec<Option<u64>>; 2]> {
        let f = self.f;
        let mut pending =
            [vec![(f.block_of(before)?, before, (Location::Reg(reg), 0))], Vec::new()];
        let (mut seen, mut values) = (FxHashSet::default(), [Vec::new(), Vec::new()]);
        for doubt in 0..2 {
            'paths: while let Some((block, end, mut sought)) = pending[doubt].pop() {
                for index in (f.blocks[block].start..end).rev() {
                    match self.step(index, sought) {
                        Step::Before(earlier) => sought = earlier,
                        Step::Found(value) => {
                            values[doubt].push(value);
                            continue 'paths;
                        }
                    }
                }
                values[doubt].extend(f.blocks[block].is_entry.then_some(None));
                self.budget = self.budget.checked_sub(1)?;
                for from in self.cfg.predecessors(block) {
                    let source = &f.blocks[from];
                    let (last, throws) =
                        (&f.code[source.last() as usize], source.pads.contains(&block));
                    // An exception leaves from a call, and not from the block's end.
                    let mut calls = (source.start..source.end)
                        .filter(|&at| throws && f.code[at as usize].is_call());
                    let doubt =
                        doubt.max(usize::from(throws || last.is_call() || last.is_padding()));
                    if !seen.contains(&(from, sought, 0)) && seen.insert((from, sought, doubt)) {
                        pending[doubt].push((from, calls.next().unwrap_or(source.end), sought));
                    }
                }
            }
        }
        Some(values)
    }

    /// The greatest value that a comparison just before an instruction lets a register have.
    pub(super) fn bound(&self, before: Index, mut reg: Reg) -> Option<u64> {
        let (f, block) = (self.f, self.f.block_of(before)?);
        let mut from = self.cfg.predecessors(block);
        let guard: BlockId =
            from.next().filter(|_| from.next().is_none() && !f.blocks[block].is_entry)?;
        let Exit::Branch(branch) = f.blocks[guard].exit else { return None };
        let cond = Cond::from_number(branch.number(0).filter(|_| branch.op == Op::BCond)?);
        let holds = if f.blocks[guard].successors[0].to == block { cond } else { cond.inverted() };
        for index in (f.blocks[block].start..before)
            .rev()
            .chain((f.blocks[guard].start..f.blocks[guard].body_end).rev())
        {
            let own = &f.code[index as usize];
            let inst = own.inst().filter(|_| !own.is_call())?;
            if inst.has(Effects::SETS_FLAGS) && f.block_of(index) == Some(guard) {
                let is_ours =
                    inst.op == Op::SubsImm && inst.reg(1) == Some(reg) && inst.reg(0) != Some(reg);
                let limit = inst.number(2).filter(|_| is_ours)? as u64;
                return match holds {
                    Cond::Ls => Some(limit),
                    Cond::Lo => limit.checked_sub(1),
                    _ => None,
                };
            }
            if inst.written().any(|own| own == reg) {
                reg = copied(&inst)?;
            }
        }
        None
    }
}
