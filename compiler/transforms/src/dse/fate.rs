//! Following a write forwards, on every path, to whatever reads or overwrites it.

use litkit_analysis::Dominators;
use litkit_analysis::effects::call_has;
use litkit_ir::{AtomicOrdering, Attr, Block, Inst, Intrinsic, Opcode};
use litkit_memory::{Alias, Aliasing, Location, Transfer, allocations};
use litkit_values::Query;
use smallvec::{SmallVec, smallvec};

/// How many instructions that touch memory, and how many blocks, one write is followed over.
const MAX_ACCESSES: u32 = 100;
const MAX_BLOCKS: usize = 32;

pub(super) struct Write {
    pub inst: Inst,
    pub place: Location,
    is_removable: bool,
}

impl Write {
    /// An instruction that is sure to write all of a place.
    fn of(q: &Query, inst: Inst) -> Option<Write> {
        if q.f.opcode(inst) == Opcode::Call {
            let is_volatile = match Transfer::of(q, inst) {
                Some(transfer) => transfer.is_volatile,
                None if q.module.called_intrinsic(q.f, inst)? == Intrinsic::MemsetPattern => {
                    !q.is_null(q.f.operand(inst, 3))
                }
                None => Transfer::of_elements(q, inst)?.is_volatile,
            };
            let place = Location::of_argument(q, inst, 0);
            return Some(Write { inst, place, is_removable: !is_volatile });
        }
        let access = q.f.op(inst).access().filter(|access| {
            q.f.opcode(inst) == Opcode::Store && access.ordering <= AtomicOrdering::Unordered
        })?;
        Some(Write { inst, place: Location::of(q, inst)?, is_removable: !access.volatile })
    }

    pub(super) fn removable(q: &Query, inst: Inst) -> Option<Write> {
        Write::of(q, inst).filter(|write| write.is_removable)
    }
}

pub(super) enum Fate {
    Dead,
    Read {
        /// The bytes that may be read before they are overwritten. The runs may overlap.
        needed: Runs,
        /// The first write that was found to some of its bytes.
        first_overwriter: Option<Inst>,
    },
}

/// The runs of a write's bytes that are still there.
pub(super) type Runs = SmallVec<[(u64, u64); 2]>;

enum Step {
    Continues,
    Gone,
    Read,
}

struct Follower<'a> {
    q: &'a Query<'a>,
    aliasing: &'a Aliasing,
    write: &'a Write,
    /// The whole object, once the path has come round to where the pointer is computed.
    place: Location,
    budget: u32,
    first_overwriter: Option<Inst>,
}

pub(super) fn follow(
    q: &Query,
    aliasing: &Aliasing,
    dominators: &Dominators,
    write: &Write,
) -> Fate {
    let f = q.f;
    let mut follower = Follower {
        q,
        aliasing,
        write,
        place: write.place,
        budget: MAX_ACCESSES,
        first_overwriter: None,
    };
    let mut runs: Runs = smallvec![(0, write.place.size.bytes().unwrap_or(u64::MAX))];
    let in_own_block = follower.scan(f.next_inst(write.inst), &mut runs);
    let read = Fate::Read { needed: runs.clone(), first_overwriter: follower.first_overwriter };
    match in_own_block {
        Step::Gone => return Fate::Dead,
        Step::Read => return read,
        Step::Continues => {}
    }
    let mut needed = Runs::new();
    let redefines = |block, value: litkit_ir::Value| {
        value.as_inst().is_some_and(|inst| dominators.dominates(block, f.block_of(inst)))
    };
    let (mut blocks, mut next): (SmallVec<[Block; 16]>, _) =
        (f.successors(f.block_of(write.inst)).take(MAX_BLOCKS + 1).collect(), 0);
    while let Some(&block) = blocks.get(next) {
        next += 1;
        if blocks.len() > MAX_BLOCKS || redefines(block, write.place.object) {
            return read;
        }
        let mut place = follower.place;
        if redefines(block, write.inst.into()) {
            place = place.without_scopes(f.cx);
        }
        if redefines(block, write.place.base) {
            place = place.whole_object();
        }
        if place != follower.place {
            (follower.place, next) = (place, 0);
            continue;
        }
        let mut left = runs.clone();
        match follower.scan(f.first_inst(block), &mut left) {
            Step::Read if left == runs => return read,
            Step::Read => needed.extend(left),
            Step::Gone => {}
            Step::Continues => f
                .successors(block)
                .take(MAX_BLOCKS + 1)
                .for_each(|to| blocks.extend((!blocks.contains(&to)).then_some(to))),
        }
    }
    // A write that only an endless loop follows is taken to be seen.
    let may_be_endless = || blocks.iter().any(|&block| aliasing.is_in_cycle(q, block));
    match follower.first_overwriter {
        None if !follower.is_private(false) && may_be_endless() => read,
        _ if needed.is_empty() => Fate::Dead,
        first_overwriter => Fate::Read { needed, first_overwriter },
    }
}

impl Follower<'_> {
    /// Whether nobody can look at the object once the function has returned, or unwound.
    fn is_private(&self, unwinds: bool) -> bool {
        let (q, object) = (self.q, self.place.object);
        match object.as_inst() {
            Some(inst) if q.f.opcode(inst) == Opcode::Alloca => true,
            Some(_) if unwinds => {
                q.is_local_object(object) && !self.aliasing.has_escaped(q, object, None)
            }
            Some(_) => q.is_local_object(object) && !self.aliasing.ever_escapes(q, object),
            None => {
                q.has_attribute(object, Attr::ByVal)
                    || q.has_attribute(
                        object,
                        if unwinds { Attr::DeadOnUnwind } else { Attr::DeadOnReturn },
                    )
            }
        }
    }

    fn scan(&mut self, first: Option<Inst>, runs: &mut Runs) -> Step {
        use Opcode::*;
        let (q, f) = (self.q, self.q.f);
        for inst in std::iter::successors(first, |&inst| f.next_inst(inst))
            .enumerate()
            .map(|(count, inst)| Some(inst).filter(|_| count < 1000))
        {
            let Some(inst) = inst else { return Step::Read };
            let opcode = f.opcode(inst);
            match opcode {
                Unreachable => return Step::Gone,
                Ret | Resume => {
                    return if self.is_private(opcode == Resume) { Step::Gone } else { Step::Read };
                }
                CleanupRet | CatchSwitch
                    if f.unwind_target(inst).is_none() && !self.is_private(true) =>
                {
                    return Step::Read;
                }
                Load | Store | Call | Invoke | CallBr | Fence | AtomicRmw | CmpXchg | VaArg
                | CatchPad | CatchRet => {}
                _ => continue,
            }
            if self.ends_life(inst) {
                return Step::Gone;
            }
            let may_unwind = opcode == Call && !call_has(q.module, f, inst, Attr::NoUnwind);
            let is_marker = q
                .module
                .called_intrinsic(f, inst)
                .is_some_and(|id| matches!(id, Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd));
            if self.budget == 0
                || !is_marker && self.aliasing.may_read(q, inst, &self.place)
                || may_unwind && !self.is_private(true)
            {
                return Step::Read;
            }
            self.budget -= 1;
            self.overwrite(inst, runs);
            if runs.is_empty() {
                return Step::Gone;
            }
        }
        Step::Continues
    }

    fn ends_life(&self, inst: Inst) -> bool {
        let q = self.q;
        let ended = match q.module.called_intrinsic(q.f, inst) {
            Some(Intrinsic::LifetimeEnd) => Some(q.f.operand(inst, 0)),
            Some(_) => None,
            None => allocations::freed(q, inst),
        };
        ended == Some(self.place.object)
    }

    /// Takes the bytes that an instruction is sure to write out of `runs`.
    fn overwrite(&mut self, inst: Inst, runs: &mut Runs) {
        let q = self.q;
        let Some(later) = Write::of(q, inst)
            .filter(|later| later.place.object == self.place.object && inst != self.write.inst)
        else {
            return;
        };
        let length = |inst| {
            let unit = match q.module.called_intrinsic(q.f, inst)? {
                Intrinsic::MemsetPattern => q.ty(q.f.operand(inst, 1)),
                _ => litkit_ir::Type::I8,
            };
            Some((q.f.operand(inst, 2), unit))
        };
        let covers_object = later.place.base == later.place.object
            && later.place.offset == 0
            && later
                .place
                .size
                .bytes()
                .is_some_and(|size| Some(size) == q.object_size(later.place.object));
        let (start, end) =
            match (self.aliasing.alias(q, &self.place, &later.place), later.place.size.bytes()) {
                _ if covers_object => (0, u64::MAX),
                (Alias::At(distance), Some(size)) => {
                    (distance.max(0) as u64, distance.saturating_add_unsigned(size).max(0) as u64)
                }
                // A length that is computed again on the way may have changed.
                (Alias::At(0), None)
                    if length(inst).is_some()
                        && length(inst) == length(self.write.inst)
                        && q.runs_before(self.write.inst, inst) =>
                {
                    (0, u64::MAX)
                }
                _ => return,
            };
        self.first_overwriter.get_or_insert(inst);
        *runs = runs
            .iter()
            .flat_map(|&(first, last)| [(first, last.min(start)), (first.max(end), last)])
            .filter(|run| run.0 < run.1)
            .collect();
    }
}
