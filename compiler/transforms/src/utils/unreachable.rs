//! Finding the blocks that can run, and removing the rest.

use super::phis::remove_edge;
use super::terminators::{end_of, fold_terminator, is_only_unreachable};
use super::unwinding::{Personality, invoke_to_call, personality};
use litkit_analysis::effects::{call_has, may_write_memory};
use litkit_ir::{
    Attr, Block, EntitySet, Function, Inst, Intrinsic, Module, Opcode, Position, TailKind, Value,
};
use smallvec::SmallVec;

/// Replaces an instruction and all that follow it in its block by `unreachable`.
pub(crate) fn cut_off_at(f: &mut Function, first: Inst) {
    let block = f.block_of(first);
    let successors: SmallVec<[Block; 4]> = f.successors(block).collect();
    let end = f.builder(Position::Before(first)).unreachable();
    successors.into_iter().for_each(|successor| remove_edge(f, block, successor));
    while let Some(inst) = f.last_inst(block).filter(|&inst| inst != end) {
        f.erase_records(inst);
        f.erase(inst);
    }
}

/// Erases blocks that only each other lead to. One whose address is taken stays, empty, since other
/// functions may name it.
pub(crate) fn erase_blocks(f: &mut Function, dead: &[Block]) {
    for &block in dead {
        let successors: SmallVec<[Block; 4]> = f.successors(block).collect();
        successors.into_iter().for_each(|successor| remove_edge(f, block, successor));
        f.last_inst(block).inspect(|&end| f.drop_operands(end));
    }
    for &block in dead {
        if f.is_address_taken(block) {
            while let Some(inst) = f.last_inst(block) {
                f.erase_records(inst);
                f.erase(inst);
            }
            f.builder(Position::End(block)).unreachable();
        } else {
            f.erase_block(block);
        }
    }
}

/// Whether a block is what [`erase_blocks`] leaves of one whose address is taken.
pub(crate) fn is_emptied(f: &Function, block: Block) -> bool {
    f.is_address_taken(block) && is_only_unreachable(f, block) && f.phis(block).next().is_none()
}

/// Erases the blocks that the entry does not lead to, once `prune` has had its way with each of
/// those that it does. Returns whether anything has changed.
fn sweep(f: &mut Function, mut prune: impl FnMut(&mut Function, Block) -> bool) -> bool {
    let (mut live, mut pending) = (EntitySet::with_capacity(f.block_bound()), vec![f.entry()]);
    live.insert(f.entry());
    let mut changed = false;
    while let Some(block) = pending.pop() {
        changed |= prune(f, block);
        pending.extend(f.successors(block).filter(|&successor| live.insert(successor)));
    }
    let dead: Vec<_> =
        f.blocks().filter(|&block| !live.contains(block) && !is_emptied(f, block)).collect();
    erase_blocks(f, &dead);
    changed || !dead.is_empty()
}

/// Erases the blocks that cannot run, after cutting off what follows undefined behaviour or a call
/// that does not return, and the edges that cannot be taken.
pub(crate) fn remove_unreachable_blocks(module: &Module, f: &mut Function) -> bool {
    sweep(f, |f, block| {
        let dead = f.insts(block).find_map(|inst| first_dead(module, f, inst));
        dead.inspect(|&first| cut_off_at(f, first));
        let end = end_of(f, block);
        let pruned = match f.opcode(end) {
            Opcode::Invoke => prune_invoke(module, f, end),
            Opcode::CatchSwitch => remove_repeated_handlers(f, end),
            _ => false,
        };
        fold_terminator(module, f, block) || pruned || dead.is_some()
    })
}

/// Whether using a pointer is undefined because it is null or undefined.
pub(crate) fn is_invalid_pointer(module: &Module, f: &Function, pointer: Value) -> bool {
    pointer.as_constant().is_some_and(|constant| {
        f.cx.is_undef_or_poison(constant)
            || f.cx.is_zero(constant) && !is_null_valid(module, f, pointer)
    })
}

pub(crate) fn is_null_valid(module: &Module, f: &Function, pointer: Value) -> bool {
    f.cx.scalar(f.ty(pointer)).address_space() != Some(0)
        || module[f.global()].attrs().function(f.cx).has(f.cx, Attr::NullPointerIsValid)
}

/// `inst` or the one after it, if that cannot run.
fn first_dead(module: &Module, f: &Function, inst: Inst) -> Option<Inst> {
    match f.opcode(inst) {
        Opcode::Store => {
            let is_dead = is_invalid_pointer(module, f, f.operand(inst, 1));
            (is_dead && !f.op(inst).access()?.volatile).then_some(inst)
        }
        Opcode::Call => {
            let condition = || f.call_args(inst).first()?.as_constant();
            let is_false = || condition().is_some_and(|c| f.cx.is_zero(c));
            let is_undefined = || condition().is_some_and(|c| f.cx.is_undef_or_poison(c));
            let stops = match module.called_intrinsic(f, inst) {
                Some(Intrinsic::Assume) if is_false() || is_undefined() => return Some(inst),
                Some(Intrinsic::Guard) => is_false(),
                _ if is_invalid_pointer(module, f, f.callee(inst)) => return Some(inst),
                _ => call_has(module, f, inst, Attr::NoReturn),
            };
            let stops = stops && f.op(inst).call()?.tail != Some(TailKind::MustTail);
            f.next_inst(inst).filter(|&next| stops && f.opcode(next) != Opcode::Unreachable)
        }
        _ => None,
    }
}

fn prune_invoke(module: &Module, f: &mut Function, invoke: Inst) -> bool {
    if is_invalid_pointer(module, f, f.callee(invoke)) {
        cut_off_at(f, invoke);
        return true;
    }
    let block = f.block_of(invoke);
    let normal = f.targets(invoke).next().expect("an invoke has two targets");
    let is_cut = f.first_inst(normal).is_some_and(|first| f.opcode(first) == Opcode::Unreachable);
    let stops = !is_cut && call_has(module, f, invoke, Attr::NoReturn);
    if stops {
        remove_edge(f, block, normal);
        let nowhere = f.add_block(f.derived_name(normal, ".unreachable"), Some(normal));
        f.builder(Position::End(nowhere)).unreachable();
        f.set_target(invoke, 0, nowhere);
    }
    let stays = !call_has(module, f, invoke, Attr::NoUnwind)
        || personality(module, f.global()) == Personality::Asynchronous;
    if !stays {
        invoke_to_call(f, invoke);
        let returns = call_has(module, f, invoke, Attr::WillReturn);
        if returns && !may_write_memory(module, f, invoke) && !f.is_used(invoke) {
            f.erase(invoke);
        }
    }
    stops || !stays
}

/// A handler that catches the same as an earlier one is never reached.
fn remove_repeated_handlers(f: &mut Function, switch: Inst) -> bool {
    let mut seen = rustc_hash::FxHashSet::default();
    let first = 1 + f.unwind_target(switch).iter().len();
    let is_repeated = |(_, handler): &(usize, Block)| {
        f.first_non_phi(*handler).is_some_and(|pad| !seen.insert(f.operands(pad).to_vec()))
    };
    let repeated: Vec<_> = f.handlers(switch).enumerate().filter(is_repeated).collect();
    for &(index, handler) in repeated.iter().rev() {
        remove_edge(f, f.block_of(switch), handler);
        f.remove_operand(switch, first + index);
    }
    !repeated.is_empty()
}
