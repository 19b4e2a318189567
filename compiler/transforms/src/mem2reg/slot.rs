//! A stack slot and its accesses.

use crate::utils::ssa::live_in;
use litkit_analysis::effects::is_lifetime_marker;
use litkit_analysis::{Cfg, Dominators};
use litkit_graph::meeting_points;
use litkit_ir::{Block, Detail, Function, Inst, Intrinsic, Module, Opcode, Use};
use rustc_hash::FxHashMap;
use std::collections::hash_map::Entry;

/// Whether an instruction is an `alloca` whose address only serves to load and store all of it.
pub(crate) fn is_promotable(module: &Module, f: &Function, inst: Inst) -> bool {
    let Some(alloca) = f.op(inst).alloca() else { return false };
    let is_hint = |user| is_lifetime_marker(module, f, user) || is_assumption(module, f, user);
    let is_zero =
        |index: &litkit_ir::Value| index.as_constant().is_some_and(|index| f.cx.is_zero(index));
    f.users(inst).all(|user| {
        let is_plain = f.op(user).access().is_some_and(|access| !access.volatile);
        match (f.opcode(user), f.operands(user)) {
            (Opcode::Load, _) => is_plain && f.ty(user) == alloca.ty,
            (Opcode::Store, &[value, _]) => {
                is_plain && value != inst.into() && f.ty(value) == alloca.ty
            }
            (Opcode::Call, _) => {
                is_hint(user) || module.called_intrinsic(f, user) == Some(Intrinsic::FakeUse)
            }
            (
                Opcode::BitCast | Opcode::AddrSpaceCast | Opcode::GetElementPtr,
                [_, indices @ ..],
            ) => indices.iter().all(is_zero) && f.users(user).all(is_hint),
            _ => false,
        }
    })
}

fn is_assumption(module: &Module, f: &Function, inst: Inst) -> bool {
    module.called_intrinsic(f, inst) == Some(Intrinsic::Assume)
}

pub(super) struct Slot {
    pub alloca: Inst,
    pub loads: Vec<Inst>,
    pub stores: Vec<Inst>,
}

impl Slot {
    /// Also removes the uses that are neither loads nor stores.
    pub(super) fn new(module: &Module, f: &mut Function, alloca: Inst) -> Slot {
        let mut slot = Slot { alloca, loads: Vec::new(), stores: Vec::new() };
        let is_other = |f: &Function, user| !matches!(f.opcode(user), Opcode::Load | Opcode::Store);
        for user in f.users(alloca).filter(|&user| is_other(f, user)).collect::<Vec<_>>() {
            if f.opcode(user) != Opcode::Call {
                while let Some(operand) = f.first_use(user) {
                    drop_hint(module, f, operand);
                }
                f.erase(user);
            } else if let Some(index) =
                f.operands(user).iter().position(|&operand| operand == alloca.into())
            {
                drop_hint(module, f, f.operand_use(user, index));
            }
        }
        for user in f.users(alloca) {
            if f.opcode(user) == Opcode::Load { &mut slot.loads } else { &mut slot.stores }
                .push(user);
        }
        slot
    }

    /// The blocks that need a phi for it.
    pub(super) fn joins(&self, f: &Function, dominators: &Dominators) -> Vec<Block> {
        let mut first_stores = FxHashMap::default();
        for &store in &self.stores {
            match first_stores.entry(f.block_of(store)) {
                Entry::Occupied(first) if f.comes_before(*first.get(), store) => {}
                entry => _ = entry.insert_entry(store),
            }
        }
        let defines = |block| first_stores.contains_key(&block);
        let is_exposed = |&&load: &&Inst| {
            first_stores.get(&f.block_of(load)).is_none_or(|&store| f.comes_before(load, store))
        };
        let live =
            live_in(f, self.loads.iter().filter(is_exposed).map(|&load| f.block_of(load)), defines);
        meeting_points(&Cfg(f), dominators, &live, defines)
    }
}

/// Erases the call that has this use. An assumption may say other things too, so there only the
/// operand bundle is turned off.
pub(crate) fn drop_hint(module: &Module, f: &mut Function, operand: Use) {
    let (cx, call) = (f.cx, f.user(operand));
    let (Some(mut detail), true) = (f.op(call).call(), is_assumption(module, f, call)) else {
        return f.erase(call);
    };
    let mut bundles = cx.bundles(detail.bundles).to_vec();
    let mut before = f.operand_index(operand).saturating_sub(f.call_args(call).len()) as u32;
    let holder = bundles
        .iter_mut()
        .find(|(_, size)| before.checked_sub(*size).map(|rest| before = rest).is_none());
    if let Some((tag, _)) = holder {
        *tag = cx.symbol("ignore");
    }
    detail.bundles = cx.bundle_list(&bundles);
    f.op_mut(call).detail = Detail::Call(detail);
    let nothing = cx.poison(f.ty(f.used_value(operand)));
    f.set_use(operand, nothing);
}
