//! Searching backwards from a load for what it would read. Every search has a budget of steps, so a
//! pass that starts one at each load stays linear.

use crate::{Alias, Aliasing, Location, Transfer, allocations};
use litkit_analysis::effects::may_write_memory;
use litkit_ir::{AtomicOrdering, Block, Constant, Inst, Intrinsic, MdKind, Opcode, Type, Value};
use litkit_values::Query;
use smallvec::SmallVec;

/// Where the bytes of a load are to be had.
#[derive(Clone, Copy, PartialEq)]
pub enum Source {
    Constant(Constant),
    /// In what a store has stored, this many bytes in.
    Stored(Inst, u64),
    /// In the result of another load.
    Loaded(Inst, u64),
    /// Each is the byte of this `memset`.
    Filled(Inst),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Found {
    Source(Source),
    /// Something may have changed them, or the budget is spent.
    Unknown,
    /// The block leaves them alone.
    Nothing,
}

/// A load that is neither volatile nor ordered.
pub struct Search<'a> {
    pub aliasing: &'a Aliasing,
    pub budget: u32,
    ty: Type,
    is_atomic: bool,
    is_invariant: bool,
}

impl<'a> Search<'a> {
    pub fn new(q: &Query, aliasing: &'a Aliasing, load: Inst, budget: u32) -> Option<Search<'a>> {
        let access =
            q.f.op(load).access().filter(|access| {
                !access.volatile && access.ordering <= AtomicOrdering::Unordered
            })?;
        let is_invariant = q.f.attachment(load, MdKind::INVARIANT_LOAD).is_some();
        Some(Search {
            aliasing,
            budget,
            ty: q.f.ty(load),
            is_atomic: access.is_atomic(),
            is_invariant,
        })
    }

    /// Looks at `last` and the instructions before it in its block.
    pub fn scan(&mut self, q: &Query, place: &Location, last: Option<Inst>) -> Found {
        use Opcode::*;
        for inst in std::iter::successors(last, |&inst| q.f.prev_inst(inst)) {
            let opcode = q.f.opcode(inst);
            let touches = matches!(
                opcode,
                Load | Store
                    | Call
                    | Invoke
                    | CallBr
                    | Fence
                    | AtomicRmw
                    | CmpXchg
                    | VaArg
                    | CatchPad
                    | CatchRet
            );
            let Some(rest) = self.budget.checked_sub(if touches { 4 } else { 1 }) else {
                return Found::Unknown;
            };
            self.budget = rest;
            if place.object == inst.into()
                && let Some(value) = allocations::initial_value(q, inst, self.ty)
            {
                return Found::Source(Source::Constant(value));
            }
            match touches.then(|| self.examine(q, place, inst)) {
                None | Some(Found::Nothing) => {}
                Some(found) => return found,
            }
        }
        Found::Nothing
    }

    fn examine(&self, q: &Query, place: &Location, inst: Inst) -> Found {
        let (f, op) = (q.f, q.f.op(inst));
        let unknown_if = |may_change: bool| {
            if may_change && !self.is_invariant { Found::Unknown } else { Found::Nothing }
        };
        let Some(access) =
            op.access().filter(|_| matches!(op.opcode, Opcode::Load | Opcode::Store))
        else {
            let is_release = op.opcode == Opcode::Fence
                && op.access().is_some_and(|fence| fence.ordering == AtomicOrdering::Release);
            return self.written_by_call(q, place, inst).map_or_else(
                || unknown_if(!is_release && self.aliasing.may_write(q, inst, place)),
                Found::Source,
            );
        };
        let is_load = op.opcode == Opcode::Load;
        if access.ordering > AtomicOrdering::Unordered
            && (self.is_atomic || is_load && access.ordering > AtomicOrdering::Monotonic)
        {
            return Found::Unknown;
        }
        let (value, pointer) = if is_load {
            (inst.into(), f.operand(inst, 0))
        } else {
            (f.operand(inst, 0), f.operand(inst, 1))
        };
        let (other, distance) = if is_load {
            let (base, offset) = q.base_and_offset(pointer);
            if base != place.base {
                return Found::Nothing;
            }
            (
                Location { offset, size: crate::Size::of(q.store_size(op.ty)), ..*place },
                place.offset.wrapping_sub(offset),
            )
        } else {
            let other = Location::typed(q, pointer, f.ty(value), f.attachments(inst));
            match self.aliasing.alias(q, &other, place) {
                Alias::At(distance) => (other, distance),
                alias => {
                    return unknown_if(alias == Alias::May && !self.aliasing.is_constant(q, place));
                }
            }
        };
        let start = if distance == 0 && f.ty(value) == self.ty {
            Some(0)
        } else {
            other.contains_at(place, distance).filter(|_| can_extract(q, value, self.ty))
        };
        match start.filter(|_| access.is_atomic() >= self.is_atomic) {
            Some(start) => Found::Source(if is_load {
                Source::Loaded(inst, start)
            } else {
                Source::Stored(inst, start)
            }),
            None => unknown_if(!is_load),
        }
    }

    fn written_by_call(&self, q: &Query, place: &Location, call: Inst) -> Option<Source> {
        if q.module.called_intrinsic(q.f, call)? == Intrinsic::LifetimeStart {
            return (q.f.operand(call, 0) == place.object)
                .then(|| Source::Constant(q.cx.undef(self.ty)));
        }
        let transfer =
            Transfer::of(q, call).filter(|transfer| !transfer.is_volatile && !self.is_atomic)?;
        let start = Location::of_argument(q, call, 0).contains(place)?;
        if !transfer.is_set() {
            let (contents, offset) = q.folder().pointee(transfer.source.as_constant()?)?;
            return q
                .folder()
                .load_from(contents, offset.checked_add(start as i64)?, self.ty)
                .map(Source::Constant);
        }
        let uniform =
            transfer.source.as_constant().and_then(|byte| q.folder().load_uniform(byte, self.ty));
        uniform
            .map(Source::Constant)
            .or_else(|| is_plain_bits(q, self.ty).then_some(Source::Filled(call)))
    }
}

/// Whether a type can be cast to and from an integer.
fn is_plain_bits(q: &Query, ty: Type) -> bool {
    let lane = q.cx.scalar(ty);
    let is_number = lane.is_int()
        || lane.is_float()
        || lane.address_space().is_some_and(|space| !q.module.layout.is_non_integral(space));
    is_number && q.module.layout.size_in_bits(ty).fixed().is_some_and(|bits| bits <= 4096)
}

/// Whether a part of a value's bytes can be made into a value of a type.
fn can_extract(q: &Query, whole: Value, ty: Type) -> bool {
    is_plain_bits(q, q.ty(whole))
        && is_plain_bits(q, ty)
        && q.module.layout.size_in_bits(q.ty(whole)).min.is_multiple_of(8)
}

/// Whether an instruction for which `interferes` holds may run after `first` and before `last`, which
/// `first` dominates. It says so too if it would have to look at more than `budget` instructions.
pub fn any_between(
    q: &Query,
    first: Inst,
    last: Inst,
    mut budget: u32,
    mut interferes: impl FnMut(Inst) -> bool,
) -> bool {
    let f = q.f;
    let mut blocks: SmallVec<[Block; 16]> = SmallVec::new();
    let (mut block, mut end, mut next) = (f.block_of(last), f.prev_inst(last), 0);
    loop {
        let mut is_closed = false;
        for inst in std::iter::successors(end, |&inst| f.prev_inst(inst)) {
            is_closed = inst == first;
            if is_closed {
                break;
            }
            if budget == 0 || interferes(inst) {
                return true;
            }
            budget -= 1;
        }
        for from in f.predecessors(block).take_while(|_| !is_closed) {
            if blocks.len() > 32 {
                return true;
            }
            blocks.extend((!blocks.contains(&from)).then_some(from));
        }
        let Some(&from) = blocks.get(next) else { return false };
        (block, end, next) = (from, f.last_inst(from), next + 1);
    }
}

impl Aliasing {
    /// Whether a location may change after `first` and before `last`, which `first` dominates.
    pub fn may_change_between(&self, q: &Query, first: Inst, last: Inst, place: &Location) -> bool {
        any_between(q, first, last, 200, |inst| self.may_write(q, inst, place))
    }

    /// The same for whatever `last`, a call, reads.
    pub fn may_change_for_call(&self, q: &Query, first: Inst, call: Inst) -> bool {
        any_between(q, first, call, 200, |inst| {
            may_write_memory(q.module, q.f, inst)
                && q.module.called_intrinsic(q.f, inst) != Some(Intrinsic::Assume)
                && Location::of(q, inst).is_none_or(|place| {
                    q.f.op(inst).access().is_none_or(|access| access.is_atomic())
                        || self.may_read(q, call, &place)
                })
        })
    }
}
