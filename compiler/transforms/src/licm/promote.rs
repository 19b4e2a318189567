//! Keeping a place in memory in a value while the loop runs: it is loaded before, and stored after.

use super::{Mover, ONE_THREAD};
use crate::loops::{close_in, is_visible_in};
use crate::utils::debug_info::merged_location;
use crate::utils::ensure;
use crate::utils::phis::add_phi;
use crate::utils::terminators::end_of;
use litkit_analysis::effects::{always_continues, call_has};
use litkit_ir::{
    Access, Align, Attachments, Attr, Block, Detail, EntityRef, Inst, MdKind, Op, Opcode, Position,
    Type, Value,
};
use litkit_memory::Location;
use litkit_passes::remarks::Kind;
use rustc_hash::{FxHashMap, FxHashSet};

/// The loads and stores of one place, whose address does not change in the loop.
struct Group {
    pointer: Value,
    ty: Type,
    accesses: Vec<Inst>,
}

/// How a group is promoted.
struct Promotion {
    align: Align,
    /// Otherwise the stores stay, and only the loads go.
    delays_stores: bool,
    tags: Attachments,
}

impl Mover<'_> {
    pub(super) fn promote(&mut self) -> bool {
        let can_store_in = |&exit: &Block| {
            self.f
                .first_non_phi(exit)
                .is_some_and(|first| self.f.opcode(first) != Opcode::CatchSwitch)
        };
        if self.writers.is_empty()
            || !self.shape.exits.iter().all(can_store_in)
            || self.query().function_has(Attr::PresplitCoroutine)
        {
            return false;
        }
        let mut changed = false;
        let ends: Vec<_> =
            self.shape.exits.iter().map(|&exit| self.f.insertion_point(exit)).collect();
        for group in self.groups() {
            if let Some(promotion) = self.examine(&group) {
                let words = "Moving accesses to memory location out of the loop";
                self.remark(
                    Kind::Passed,
                    "PromoteLoopAccessesToScalar",
                    group.accesses[group.accesses.len() - 1],
                    |remark| remark.text(words),
                );
                self.keep_in_value(&group, &promotion, &ends);
                changed = true;
            }
        }
        changed
    }

    fn groups(&self) -> Vec<Group> {
        let (f, query) = (&*self.f, self.query());
        let (mut groups, mut places) = (Vec::new(), FxHashMap::default());
        for inst in self.shape.insts(f).filter(|&inst| {
            f.op(inst).access().is_some_and(|access| access == Access::plain(access.align))
        }) {
            let (ty, pointer) = match (f.opcode(inst), f.operands(inst)) {
                (Opcode::Load, &[pointer]) => (f.ty(inst), pointer),
                (Opcode::Store, &[value, pointer]) => (f.ty(value), pointer),
                _ => continue,
            };
            if self.shape.is_invariant(f, pointer) {
                let index =
                    *places.entry((query.base_and_offset(pointer), ty)).or_insert(groups.len());
                groups.extend((index == groups.len()).then(|| Group {
                    pointer,
                    ty,
                    accesses: Vec::new(),
                }));
                groups[index].accesses.push(inst);
            }
        }
        groups.retain(|group| group.accesses.iter().any(|&inst| f.opcode(inst) == Opcode::Store));
        groups
    }

    fn examine(&self, group: &Group) -> Option<Promotion> {
        let (module, f, shape, cx) = (self.module, &*self.f, &self.shape, self.f.cx);
        let query = self.query().at(end_of(f, shape.preheader));
        let is_shared = |&(kind, node): &(MdKind, _)| {
            matches!(kind, MdKind::TBAA | MdKind::ALIAS_SCOPE | MdKind::NOALIAS)
                && group.accesses.iter().all(|&inst| f.attachment(inst, kind) == Some(node))
        };
        let tags = Attachments::new(
            cx,
            f.attachments(group.accesses[0]).items(cx).iter().copied().filter(is_shared),
        );
        let (place, members) = (
            Location::typed(&query, group.pointer, group.ty, tags),
            FxHashSet::from_iter(group.accesses.iter().copied()),
        );
        ensure(!self.any_of(&self.writers, |other| {
            !members.contains(&other) && self.aliasing.may_write(&query, other, &place)
        }))?;
        let reads =
            |other| !members.contains(&other) && self.aliasing.may_read(&query, other, &place);

        let is_store = |inst: &&Inst| f.opcode(**inst) == Opcode::Store;
        let align_of = |inst: &Inst| f.op(*inst).access().map(|access| access.align);
        let sure = group.accesses.iter().filter(|inst| self.sure.contains(inst));
        let safe = group.accesses.iter().filter_map(align_of).filter(|&align| {
            self.speculates && query.is_safe_to_load(group.pointer, group.ty, align)
        });
        let align = sure.clone().filter_map(align_of).chain(safe).max()?;

        let object = place.object;
        let is_own = || {
            query.is_local_object(object)
                && object.as_arg().is_none_or(|arg| {
                    module[f.global()].attrs().param(cx, arg.index()).has(cx, Attr::ByVal)
                })
        };
        let is_private =
            || is_own() && !self.aliasing.has_escaped(&query, object, Some(end_of(f, shape.latch)));
        let is_writable = || {
            is_own()
                || object
                    .as_global()
                    .and_then(|global| module[global].as_variable())
                    .is_some_and(|variable| !variable.constant)
        };
        let precedes_exits = |store: &Inst| {
            shape.exiting(f).iter().all(|&exiting| shape.dominates(f.block_of(*store), exiting))
        };
        let may_add_store = sure.clone().any(|inst| is_store(&inst))
            || group.accesses.iter().filter(is_store).take(4).any(precedes_exits)
            || is_private()
            || self.log.switch(ONE_THREAD) == Some(true) && is_writable();
        let may_unwind = || {
            shape.insts(f).any(|inst| {
                !always_continues(module, f, inst) && !call_has(module, f, inst, Attr::NoUnwind)
            })
        };
        let delays_stores = may_add_store
            && !shape.exits.is_empty()
            && !self.any_of(&self.readers, reads)
            && !self.any_of(&self.writers, reads)
            && (f.as_opcode(object, Opcode::Alloca).is_some() || !may_unwind() || is_private());
        ensure(delays_stores || !group.accesses.iter().all(|inst| is_store(&inst)))?;
        Some(Promotion { align, delays_stores, tags })
    }

    /// Every block that could need a phi gets one, and then those that say nothing go.
    fn keep_in_value(&mut self, group: &Group, promotion: &Promotion, ends: &[Position]) {
        let (f, shape, loops) = (&mut *self.f, &self.shape, &*self.loops);
        let access =
            |opcode, ty| Op::new(opcode, ty).with(Detail::Access(Access::plain(promotion.align)));
        let first = f.create(access(Opcode::Load, group.ty), &[group.pointer]);
        f.insert(first, Position::Before(end_of(f, shape.preheader)));
        let base = group
            .pointer
            .as_global()
            .map_or(f.name(group.pointer), |global| self.module.name(global));
        f.set_name(first, [base, b".promoted"].concat());
        if group.accesses.iter().any(|inst| self.sure.contains(inst)) {
            f.set_attachments(first, promotion.tags);
        }
        let mut by_block = FxHashMap::<Block, Vec<Inst>>::default();
        group
            .accesses
            .iter()
            .for_each(|&inst| by_block.entry(f.block_of(inst)).or_default().push(inst));
        let stores = group.accesses.iter().filter(|&&inst| f.opcode(inst) == Opcode::Store);
        let location = stores
            .map(|&store| f.location(store))
            .reduce(|a, b| merged_location(f.cx, a, b))
            .flatten();
        let name = f.derived_name(
            group
                .accesses
                .iter()
                .find(|&&inst| f.opcode(inst) == Opcode::Load)
                .map_or(f.operand(group.accesses[0], 0), |&load| load.into()),
            "",
        );

        let (mut at_end, mut phis) =
            (FxHashMap::from_iter([(shape.preheader, Value::from(first))]), Vec::new());
        let exits = if promotion.delays_stores { &shape.exits[..] } else { &[] };
        for &block in shape.blocks.iter().chain(exits) {
            let inherited = f
                .single_predecessor(block)
                .map(|from| at_end[&from])
                .filter(|&value| is_visible_in(f, loops, value, block));
            let mut value = inherited.unwrap_or_else(|| {
                (*phis.push_mut(add_phi(f, Position::Start(block), group.ty, &name))).into()
            });
            for inst in by_block.remove(&block).unwrap_or_default() {
                match f.opcode(inst) {
                    Opcode::Load => f.replace_all_uses(inst, value),
                    _ => value = f.operand(inst, 0),
                }
                if f.opcode(inst) == Opcode::Load || promotion.delays_stores {
                    f.erase(inst);
                }
            }
            at_end.insert(block, value);
        }
        for &phi in &phis {
            let like = f
                .phis(f.block_of(phi))
                .find(|&other| other != phi)
                .map(|other| f.incoming_blocks(other).to_vec());
            for from in like.unwrap_or_else(|| f.predecessors(f.block_of(phi)).collect()) {
                f.add_incoming(
                    phi,
                    at_end.get(&from).copied().unwrap_or(f.cx.poison(group.ty).into()),
                    from,
                );
            }
        }
        for (exit, &end) in exits.iter().zip(ends) {
            let pointer = close_in(f, loops, group.pointer, *exit);
            let store = f.create(access(Opcode::Store, Type::VOID), &[at_end[exit], pointer]);
            f.insert(store, end);
            f.set_location(store, location);
            f.set_attachments(store, promotion.tags);
        }
        self.remove_idle_phis(phis);
        if !self.f.is_used(first) {
            self.f.erase(first);
        }
    }

    fn remove_idle_phis(&mut self, mut pending: Vec<Inst>) {
        let (f, new) = (&mut *self.f, FxHashSet::from_iter(pending.iter().copied()));
        while let Some(phi) = pending.pop() {
            let Some(home) = f.placed_in(phi) else { continue };
            let mut values = f.operands(phi).iter().copied().filter(|&value| value != phi.into());
            let only = values.next().filter(|&first| {
                values.all(|other| other == first) && is_visible_in(f, self.loops, first, home)
            });
            if only.is_some() || f.users(phi).all(|user| user == phi) {
                let neighbours =
                    f.users(phi).chain(f.operands(phi).iter().filter_map(|value| value.as_inst()));
                pending.extend(neighbours.filter(|other| new.contains(other)));
                only.inspect(|&only| f.replace_all_uses(phi, only));
                f.erase(phi);
            }
        }
    }
}
