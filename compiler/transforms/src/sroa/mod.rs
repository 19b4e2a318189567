//! Scalar replacement of aggregates: cuts stack slots into the pieces that are accessed, and makes
//! SSA values of those.
//!
//! ```text
//! %p = alloca { i32, i32 }
//! call @llvm.memcpy(%p, %from, 8)      =>    %x = load i32, ptr %from
//! %y = load i32, ptr (%p + 4)                %y = load i32, ptr (%from + 4)
//! ```

mod aggregates;
mod convert;
mod rewrite;
mod shape;
mod slices;
mod speculate;
mod transfers;

use crate::mem2reg::{is_promotable, promote};
use crate::utils::debug_info::split_declaration;
use crate::utils::emit::align_at;
use litkit_analysis::effects::is_trivially_dead;
use litkit_ir::{
    Alloca, Detail, EntitySet, Function, Inst, Module, Op, Opcode, Position, Type, Value,
};
use litkit_passes::{FunctionLevel, FunctionPass, FunctionUnit, Preserved, Run, Unit};
use rewrite::Piece;
use slices::{Partition, Slices};
use smallvec::SmallVec;

pub(crate) const PASS: FunctionPass =
    FunctionPass::with_parameters("sroa", "SROAPass", "preserve-cfg;modify-cfg", make);

fn make(parameters: &[&str]) -> Result<Run<FunctionLevel>, String> {
    let may_branch = match parameters {
        [] | ["modify-cfg"] => true,
        ["preserve-cfg"] => false,
        _ => {
            return Err(format!(
                "invalid SROA pass parameter '{}' (either preserve-cfg or modify-cfg can be specified)",
                parameters.join(";")
            ));
        }
    };
    Ok(Box::new(move |unit| run(unit, may_branch)))
}

fn run(unit: &mut FunctionUnit, may_branch: bool) -> Preserved {
    let f = &*unit.function;
    let mut pending: Worklist =
        f.insts(f.entry()).filter(|&inst| f.opcode(inst) == Opcode::Alloca).collect();
    let (mut changed, mut has_branched) = (false, false);
    while !pending.items.is_empty() {
        let (later, promotable, choices, dead) = Default::default();
        let (module, f) = (unit.module, &mut *unit.function);
        let blocks = f.block_bound();
        let mut splitter =
            Splitter { module, f, may_branch, pending, later, promotable, choices, dead };
        while let Some(alloca) = splitter.pending.pop() {
            changed |= splitter.f.placed_in(alloca).is_some() && splitter.split(alloca);
            splitter.erase_dead();
        }
        let Splitter { f, later, promotable, .. } = splitter;
        let mut slots = promotable.items;
        slots.retain(|&slot| f.placed_in(slot).is_some() && is_promotable(module, f, slot));
        if f.block_bound() > blocks {
            has_branched = true;
            unit.invalidate(&Preserved::NONE);
        }
        promote(unit, slots);
        pending = later;
    }
    if has_branched { Preserved::NONE } else { Preserved::GRAPH.if_changed(changed) }
}

/// A stack without repeats.
#[derive(Default)]
struct Worklist {
    items: Vec<Inst>,
    members: EntitySet<Inst>,
}

impl Worklist {
    fn push(&mut self, inst: Inst) {
        self.items.extend(self.members.insert(inst).then_some(inst));
    }

    fn pop(&mut self) -> Option<Inst> {
        self.items.pop().inspect(|&inst| _ = self.members.remove(inst))
    }
}

impl FromIterator<Inst> for Worklist {
    fn from_iter<I: IntoIterator<Item = Inst>>(insts: I) -> Self {
        let mut list = Worklist::default();
        insts.into_iter().for_each(|inst| list.push(inst));
        list
    }
}

struct Splitter<'a> {
    module: &'a Module,
    f: &'a mut Function,
    may_branch: bool,
    pending: Worklist,
    /// Slots whose address is kept in one that is about to be promoted.
    later: Worklist,
    promotable: Worklist,
    /// Phis and selects to load through, once all pieces are known.
    choices: Worklist,
    dead: Vec<Inst>,
}

/// The alloca that a pointer leads into.
fn alloca_under(f: &Function, mut pointer: Value) -> Option<Inst> {
    for _ in 0..16 {
        let inst = pointer.as_inst()?;
        match f.opcode(inst) {
            Opcode::Alloca => {
                return Some(inst).filter(|&inst| f.placed_in(inst) == Some(f.entry()));
            }
            Opcode::GetElementPtr | Opcode::BitCast | Opcode::AddrSpaceCast => {
                pointer = f.operand(inst, 0)
            }
            _ => return None,
        }
    }
    None
}

impl Splitter<'_> {
    /// Returns whether anything has changed, or is about to.
    fn split(&mut self, alloca: Inst) -> bool {
        let (module, f) = (self.module, &*self.f);
        let details = f.op(alloca).alloca().expect("an alloca");
        if !f.is_used(alloca) {
            self.dead.push(alloca);
            return true;
        }
        let size = module.layout.alloc_size(details.ty).fixed();
        if f.cx.as_u64(f.operand(alloca, 0)) != Some(1) || size == Some(0) {
            return false;
        }
        if (size.is_none() || !details.ty.is_aggregate()) && is_promotable(module, f, alloca) {
            self.promote_whole(alloca);
            return true;
        }
        let Some(size) = size else { return false };
        let changed = self.split_aggregate_accesses(alloca);
        let Some(mut slices) = Slices::new(module, self.f, alloca, size) else { return changed };
        let mut changed = changed || !slices.dead.is_empty() || !slices.dead_operands.is_empty();
        for &(user, index) in &slices.dead_operands {
            let old = self.f.operand(user, index);
            self.f.set_operand(user, index, self.f.cx.poison(self.f.ty(old)));
            self.discard_if_unused(old);
        }
        self.dead.append(&mut slices.dead);
        let mut pieces = Vec::new();
        slices.for_each_partition(|partition| {
            if let Some(piece) = self.rewrite_partition(alloca, details, partition, &slices.hints) {
                pieces.push((piece, partition.begin, partition.end - partition.begin));
                changed = true;
            }
        });
        while let Some(choice) = self.choices.pop() {
            if self.can_speculate(choice) {
                self.speculate(choice);
            }
        }
        if self.f.may_have_records() && pieces.iter().all(|&(piece, ..)| piece != alloca) {
            split_declaration(module, self.f, alloca, &pieces);
        }
        changed
    }

    fn promote_whole(&mut self, alloca: Inst) {
        let f = &*self.f;
        if f.op(alloca).alloca().is_some_and(|details| details.ty.is_ptr()) {
            let stores = f.users(alloca).filter(|&user| f.opcode(user) == Opcode::Store);
            stores
                .filter_map(|store| alloca_under(f, f.operand(store, 0)))
                .for_each(|held| self.later.push(held));
        }
        self.promotable.push(alloca);
    }

    /// Returns the partition's alloca, unless nothing was gained.
    fn rewrite_partition(
        &mut self,
        old: Inst,
        details: Alloca,
        partition: &Partition,
        hints: &[(Inst, usize)],
    ) -> Option<Inst> {
        let (ty, form) = shape::choose(self.module, self.f, details.ty, partition);
        let (slot, align) = match ty == details.ty && partition.begin == 0 {
            true => (old, details.align),
            false => self.add_slot(old, details, ty, partition),
        };
        let mut piece = Piece::new(slot, old, ty, align, form, partition.begin..partition.end);
        let mut is_promotable = true;
        for slice in partition.tails.iter().chain(partition.slices) {
            is_promotable &= self.rewrite(&mut piece, slice);
        }
        if is_promotable && piece.choices.iter().all(|&choice| self.can_speculate(choice)) {
            if piece.choices.is_empty() {
                hints.iter().for_each(|&(assumption, index)| self.drop_hint(assumption, index));
                self.promotable.push(slot);
            } else {
                piece.choices.iter().for_each(|&choice| self.choices.push(choice));
                self.pending.push(slot);
            }
            piece.held.into_iter().for_each(|held| self.later.push(held));
        } else if slot == old {
            return piece.has_changed.then_some(old);
        } else {
            self.pending.push(slot);
        }
        Some(slot)
    }

    fn add_slot(
        &mut self,
        old: Inst,
        details: Alloca,
        ty: Type,
        partition: &Partition,
    ) -> (Inst, litkit_ir::Align) {
        let (f, layout) = (&mut *self.f, &self.module.layout);
        let align =
            Some(align_at(details.align, partition.begin)).filter(|&a| a > layout.abi_align(ty));
        let align = align.unwrap_or(layout.preferred_align(ty));
        let op = Op::new(Opcode::Alloca, f.ty(old)).with(Detail::Alloca(Alloca {
            ty,
            align,
            ..details
        }));
        let one = f.cx.int(Type::I32, 1).into();
        let slot = f.builder(Position::Before(old)).add(op, &[one]);
        if !f.name(old).is_empty() {
            f.set_name(slot, f.derived_name(old, &format!(".sroa.{}", partition.index)));
        }
        (slot, align)
    }

    fn drop_hint(&mut self, assumption: Inst, index: usize) {
        let old = self.f.operand(assumption, index);
        if old.is_local() {
            crate::mem2reg::drop_hint(self.module, self.f, self.f.operand_use(assumption, index));
            self.discard_if_unused(old);
        }
    }

    fn discard_if_unused(&mut self, value: Value) {
        self.dead
            .extend(value.as_inst().filter(|&inst| is_trivially_dead(self.module, self.f, inst)));
    }

    fn erase_dead(&mut self) {
        while let Some(inst) = self.dead.pop() {
            let f = &mut *self.f;
            if f.placed_in(inst).is_none() {
                continue;
            }
            if f.opcode(inst) == Opcode::Alloca {
                f.records_using(inst)
                    .collect::<Vec<_>>()
                    .into_iter()
                    .for_each(|r| f.erase_record(r));
            }
            // The bits that the pieces of a split load do not cover come from the load itself.
            if f.ty(inst) != Type::VOID {
                f.replace_all_uses(inst, f.cx.undef(f.ty(inst)));
            }
            let operands = SmallVec::<[Value; 4]>::from_slice(f.operands(inst));
            f.erase(inst);
            operands.into_iter().for_each(|operand| self.discard_if_unused(operand));
        }
    }
}
