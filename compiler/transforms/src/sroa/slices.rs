//! Which bytes of a slot each instruction accesses, and where the slot can therefore be cut.

use litkit_ir::{Function, Inst, Intrinsic, Module, Opcode, Type, Value};
use litkit_values::Query;
use rustc_hash::{FxHashMap, FxHashSet};

#[derive(Clone, Copy)]
pub(super) struct Slice {
    pub begin: u64,
    pub end: u64,
    pub user: Inst,
    /// Which of its operands is the pointer.
    pub operand: usize,
    /// Whether the access can be made in several parts.
    pub is_splittable: bool,
}

/// Bytes that become one slot.
pub(super) struct Partition<'a> {
    pub begin: u64,
    pub end: u64,
    /// Those that begin in it.
    pub slices: &'a [Slice],
    /// Those that reach into it from an earlier one.
    pub tails: &'a [Slice],
    /// The number of its first slice.
    pub index: usize,
}

#[derive(Default)]
pub(super) struct Slices {
    slices: Vec<Slice>,
    /// Accesses that have no effect, or an undefined one.
    pub dead: Vec<Inst>,
    /// Operands of phis and selects that are never accessed.
    pub dead_operands: Vec<(Inst, usize)>,
    /// Operands of assumptions, which may be dropped.
    pub hints: Vec<(Inst, usize)>,
}

struct Finder<'a> {
    module: &'a Module,
    f: &'a Function,
    size: u64,
    found: Slices,
    /// Pointers into the slot, and how far, if that is known.
    pending: Vec<(Inst, Option<u64>)>,
    /// The first slice of each copy, or `None` if the copy is dead.
    transfers: FxHashMap<Inst, Option<usize>>,
    followed: FxHashSet<Inst>,
}

/// The type that a load or store accesses.
pub(super) fn accessed_type(f: &Function, inst: Inst) -> Option<Type> {
    match f.opcode(inst) {
        Opcode::Load => Some(f.ty(inst)),
        Opcode::Store => Some(f.ty(f.operand(inst, 0))),
        _ => None,
    }
}

/// Of a load, a store, or a call that fills or copies memory.
pub(super) fn is_volatile(f: &Function, inst: Inst) -> bool {
    f.op(inst).access().map_or_else(|| f.cx.as_u64(f.operand(inst, 3)) != Some(0), |a| a.volatile)
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Access {
    Fill,
    Copy,
    Lifetime,
}

pub(super) fn as_access(module: &Module, f: &Function, inst: Inst) -> Option<Access> {
    use Intrinsic::*;
    match module.called_intrinsic(f, inst).filter(|_| f.opcode(inst) == Opcode::Call)? {
        Memset | MemsetInline => Some(Access::Fill),
        Memcpy | MemcpyInline | Memmove => Some(Access::Copy),
        LifetimeStart | LifetimeEnd => Some(Access::Lifetime),
        _ => None,
    }
}

impl Slices {
    /// `None` if the address escapes, or some access is at an unknown place.
    pub(super) fn new(module: &Module, f: &Function, alloca: Inst, size: u64) -> Option<Slices> {
        let (found, transfers, followed) = Default::default();
        let pending = vec![(alloca, Some(0))];
        let mut finder = Finder { module, f, size, found, pending, transfers, followed };
        let mut uses = Vec::new();
        loop {
            if let Some((pointer, offset)) = finder.pending.pop() {
                uses.extend(f.uses(pointer).map(|operand| (operand, offset)));
            }
            let Some((operand, offset)) = uses.pop() else { break };
            finder.visit(f.user(operand), f.operand_index(operand), offset)?;
        }
        let mut found = finder.found;
        found.slices.retain(|slice| slice.begin < slice.end);
        found.settle_splitting(f, size);
        found.slices.sort_by_key(|slice| (slice.begin, slice.is_splittable, !slice.end));
        Some(found)
    }

    /// A load or store is only worth splitting if no other access spans its edges.
    fn settle_splitting(&mut self, f: &Function, size: u64) {
        const MAX_SIZE: u64 = 1024;
        let mut is_inside = vec![0i32; if size <= MAX_SIZE { size as usize + 2 } else { 0 }];
        for slice in self.slices.iter().filter(|_| size <= MAX_SIZE) {
            is_inside[slice.begin as usize + 1] += 1;
            is_inside[slice.end as usize] -= 1;
        }
        (1..is_inside.len()).for_each(|at| is_inside[at] += is_inside[at - 1]);
        let is_edge =
            |at: u64| is_inside.get(at as usize).map_or(at == 0 || at == size, |&n| n == 0);
        for slice in self.slices.iter_mut().filter(|slice| f.opcode(slice.user) != Opcode::Call) {
            slice.is_splittable &= is_edge(slice.begin) && is_edge(slice.end);
        }
    }

    pub(super) fn for_each_partition(&self, mut visit: impl FnMut(&Partition)) {
        let (all, mut tails) = (&self.slices[..], Vec::<Slice>::new());
        let (mut index, mut end) = (0, 0);
        loop {
            tails.retain(|tail| tail.end > end);
            let (mut begin, mut last) = (end, index);
            match all.get(index) {
                None => match tails.iter().map(|tail| tail.end).max() {
                    Some(furthest) => end = furthest,
                    None => return,
                },
                Some(next) if !tails.is_empty() && next.begin != end && !next.is_splittable => {
                    end = next.begin;
                }
                Some(first) => {
                    (begin, end) = (if tails.is_empty() { first.begin } else { end }, first.end);
                    while let Some(next) = all.get(last).filter(|next| next.begin < end) {
                        if first.is_splittable && !next.is_splittable {
                            end = next.begin;
                            break;
                        }
                        end = if next.is_splittable == first.is_splittable {
                            end.max(next.end)
                        } else {
                            end
                        };
                        last += 1;
                    }
                }
            }
            let slices = &all[index..last];
            visit(&Partition { begin, end, slices, tails: &tails, index });
            tails.extend(slices.iter().filter(|slice| slice.end > end));
            index = last;
        }
    }
}

impl Finder<'_> {
    fn visit(&mut self, user: Inst, operand: usize, offset: Option<u64>) -> Option<()> {
        let (f, layout) = (self.f, &self.module.layout);
        match f.opcode(user) {
            Opcode::BitCast | Opcode::AddrSpaceCast | Opcode::GetElementPtr if !f.is_used(user) => {
                self.found.dead.push(user);
            }
            Opcode::BitCast | Opcode::AddrSpaceCast => self.pending.push((user, offset)),
            Opcode::GetElementPtr if f.ty(user).is_ptr() => {
                let query = Query::new(self.module, f);
                let step = query.address(user.into()).and_then(|a| a.constant_offset(self.module));
                let sum = |(old, step): (u64, i64)| {
                    query.wrap_offset(f.ty(user), step.wrapping_add_unsigned(old))
                };
                self.pending.push((user, offset.zip(step).map(sum).map(i64::cast_unsigned)));
            }
            Opcode::Store if operand == 0 => return None,
            opcode @ (Opcode::Load | Opcode::Store) => {
                let ty = accessed_type(f, user)?;
                let (offset, size) = (offset?, layout.store_size(ty).fixed()?);
                let is_splittable =
                    ty.int_bits().is_some_and(|bits| bits % 8 == 0) && !is_volatile(f, user);
                let is_past_end =
                    opcode == Opcode::Store && offset.saturating_add(size) > self.size;
                self.add(user, operand, offset, if is_past_end { 0 } else { size }, is_splittable);
            }
            Opcode::Phi | Opcode::Select => self.visit_choice(user, operand, offset)?,
            Opcode::Call if self.module.called_intrinsic(f, user) == Some(Intrinsic::Assume) => {
                self.found.hints.push((user, operand));
            }
            Opcode::Call if operand < f.call_args(user).len() => {
                let (access, offset) = (as_access(self.module, f, user)?, offset?);
                if access == Access::Lifetime {
                    self.add(user, operand, offset, u64::MAX, true);
                    return Some(());
                }
                let length = f.cx.as_u64(f.operand(user, 2));
                match access {
                    Access::Copy => self.visit_copy(user, operand, offset, length),
                    _ => self.add(
                        user,
                        operand,
                        offset,
                        length.unwrap_or(u64::MAX),
                        length.is_some(),
                    ),
                }
            }
            _ => return None,
        }
        Some(())
    }

    fn add(&mut self, user: Inst, operand: usize, begin: u64, size: u64, is_splittable: bool) {
        if size == 0 || begin >= self.size {
            return self.found.dead.push(user);
        }
        let end = begin.saturating_add(size).min(self.size);
        self.found.slices.push(Slice { begin, end, user, operand, is_splittable });
    }

    /// A copy within the slot is met twice, and cannot be split.
    fn visit_copy(&mut self, copy: Inst, operand: usize, offset: u64, length: Option<u64>) {
        let earlier = match self.transfers.get(&copy) {
            Some(None) => return,
            Some(&Some(index)) => Some(&mut self.found.slices[index]),
            None => None,
        };
        let is_onto_itself = earlier.as_ref().is_some_and(|other| other.begin == offset);
        if length == Some(0) || offset >= self.size || is_onto_itself && !is_volatile(self.f, copy)
        {
            earlier.into_iter().for_each(|other| other.end = 0);
            self.transfers.insert(copy, None);
            return self.found.dead.push(copy);
        }
        let is_splittable =
            earlier.map(|other| other.is_splittable = false).is_none() && length.is_some();
        self.transfers.insert(copy, Some(self.found.slices.len()));
        self.add(copy, operand, offset, length.unwrap_or(u64::MAX), is_splittable);
    }

    fn visit_choice(&mut self, choice: Inst, operand: usize, offset: Option<u64>) -> Option<()> {
        let f = self.f;
        if !f.is_used(choice) {
            self.found.dead.push(choice);
            return Some(());
        }
        if f.first_non_phi(f.block_of(choice))
            .is_some_and(|pad| f.opcode(pad) == Opcode::CatchSwitch)
        {
            return None;
        }
        match only_choice(f, choice) {
            Some(only) if only != f.operand(choice, operand) => {
                self.found.dead_operands.push((choice, operand))
            }
            Some(_) => {
                self.pending.extend(self.followed.insert(choice).then_some((choice, offset)))
            }
            None => {
                let (offset, size) = (offset?, self.size_accessed_through(choice)?);
                match offset >= self.size {
                    true => self.found.dead_operands.push((choice, operand)),
                    false => self.add(choice, operand, offset, size.max(1), false),
                }
            }
        }
        Some(())
    }

    /// The most that is loaded or stored, if the pointer serves for nothing else.
    fn size_accessed_through(&self, choice: Inst) -> Option<u64> {
        const MAX_USES: usize = 4096;
        let f = self.f;
        let (mut size, mut pending, mut seen) = (0, vec![choice], FxHashSet::default());
        while let Some(pointer) = pending.pop() {
            for user in f.users(pointer) {
                let is_zero = |index: &Value| index.as_constant().is_some_and(|c| f.cx.is_zero(c));
                match (f.opcode(user), f.operands(user)) {
                    (Opcode::Store, &[value, _]) if value == pointer.into() => return None,
                    (Opcode::Load | Opcode::Store, _) => {
                        size = size
                            .max(self.module.layout.store_size(accessed_type(f, user)?).fixed()?);
                    }
                    (Opcode::GetElementPtr, [_, indices @ ..]) if !indices.iter().all(is_zero) => {
                        return None;
                    }
                    (
                        Opcode::GetElementPtr
                        | Opcode::BitCast
                        | Opcode::AddrSpaceCast
                        | Opcode::Phi
                        | Opcode::Select,
                        _,
                    ) => {
                        pending.extend(seen.insert(user).then_some(user));
                    }
                    _ => return None,
                }
            }
            if seen.len() > MAX_USES {
                return None;
            }
        }
        Some(size)
    }
}

/// The value of a phi or select that has no real choice.
fn only_choice(f: &Function, choice: Inst) -> Option<Value> {
    if let (Opcode::Select, &[condition, yes, no]) = (f.opcode(choice), f.operands(choice)) {
        let decided = f.cx.as_u64(condition).map(|holds| if holds == 1 { yes } else { no });
        return decided.or((yes == no).then_some(yes));
    }
    let mut values = f.operands(choice).iter().copied().filter(|&value| value != choice.into());
    values.next().filter(|&first| values.all(|other| other == first))
}
