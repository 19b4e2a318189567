//! Making one block of two.

use super::phis::{phis_of, take_incoming};
use super::terminators::copy_attachments;
use super::terminators::{as_jump, end_of};
use litkit_analysis::loop_hints::has_hints;
use litkit_ir::{Block, Function, Inst, MdKind, Opcode, Position, Value};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

/// The one block that all edges into `block` come from.
pub(crate) fn unique_predecessor(f: &Function, block: Block) -> Option<Block> {
    let mut predecessors = f.predecessors(block);
    predecessors.next().filter(|&first| predecessors.all(|other| other == first))
}

/// Each block that leads to `block`, once.
pub(crate) fn distinct_predecessors(f: &Function, block: Block) -> SmallVec<[Block; 8]> {
    distinct(f.predecessors(block))
}

pub(crate) fn distinct(blocks: impl Iterator<Item = Block>) -> SmallVec<[Block; 8]> {
    let mut blocks: SmallVec<[Block; 8]> = blocks.collect();
    if blocks.len() > 2 {
        let mut seen = FxHashSet::default();
        blocks.retain(|block| seen.insert(*block));
    }
    blocks.dedup();
    blocks
}

/// Replaces the phis of a block that has one predecessor by their values.
pub(crate) fn fold_single_entry_phis(f: &mut Function, block: Block) {
    for phi in phis_of(f, block) {
        f.operands(phi).first().copied().inspect(|&value| f.replace_all_uses(phi, value));
        f.erase(phi);
    }
}

/// Appends a block to its only predecessor, if that leads nowhere else. Returns the predecessor.
pub(crate) fn append_to_predecessor(f: &mut Function, block: Block) -> Option<Block> {
    let before = unique_predecessor(f, block).filter(|&before| before != block)?;
    let jump = end_of(f, before);
    if !matches!(f.opcode(jump), Opcode::Br | Opcode::Switch | Opcode::IndirectBr)
        || f.is_address_taken(block)
        || f.targets(jump).any(|target| target != block)
        || f.phis(block).any(|phi| f.operands(phi).contains(&phi.into()))
    {
        return None;
    }
    fold_single_entry_phis(f, block);
    f.erase(jump);
    f.splice(Position::Start(block), Position::End(before));
    f.rename_in_successor_phis(before, block, before);
    if f.name(before).is_empty() {
        f.take_name(before, block);
    }
    f.erase_block(block);
    Some(before)
}

/// Lets the predecessors of a block that has only phis and a jump lead straight to its successor.
/// If one of them cannot, the block stays for that one alone.
pub(crate) fn fold_empty_block(f: &mut Function, block: Block) -> bool {
    let jump = end_of(f, block);
    let Some(next) = as_jump(f, jump).filter(|&next| next != block) else { return false };
    if f.is_address_taken(block) || block == f.entry() {
        return false;
    }
    let sources: SmallVec<[Block; 8]> = f.predecessors(block).collect();
    let is_only_way_in = f.single_predecessor(next).is_some();
    let conflicts = if is_only_way_in { SmallVec::new() } else { conflicts(f, block, next) };
    let stays_for = match conflicts[..] {
        [] => None,
        [only] if can_stay_for(f, block, next, only) => Some(only),
        _ => return false,
    };
    let feeds_only_phis = |phi: Inst| {
        f.uses(phi).all(|operand| {
            let user = f.user(operand);
            f.opcode(user) == Opcode::Phi
                && f.incoming_blocks(user)[f.operand_index(operand)] == block
        })
    };
    // A latch that is reached from an inner loop's latch cannot hand its hints to that one.
    if !is_only_way_in && !f.phis(block).all(feeds_only_phis)
        || has_hints(f, jump) && sources.iter().any(|&from| has_hints(f, end_of(f, from)))
        || would_bloat_phis(f, block, next, sources.len())
    {
        return false;
    }

    for phi in phis_of(f, next) {
        redirect_phi(f, phi, block, &sources, stays_for);
    }
    for &from in &sources {
        copy_attachments(f, jump, end_of(f, from), &[MdKind::LOOP]);
    }
    if let Some(kept) = stays_for {
        f.replace_uses_if(block, next, |f, edge| f.block_of(f.user(edge)) != kept);
        for phi in phis_of(f, block) {
            take_incoming(f, phi, |from| from != kept);
        }
        fold_single_entry_phis(f, block);
        return true;
    }
    if is_only_way_in {
        f.erase(jump);
        let rest = f.first_non_phi(next).expect("a terminator");
        f.splice(Position::Start(block), Position::BeforeRecords(rest));
    } else {
        f.drop_operands(jump);
    }
    f.replace_uses_if(block, next, |_, _| true);
    if f.name(next).is_empty() {
        f.take_name(next, block);
    }
    f.erase_block(block);
    true
}

fn is_undefined(f: &Function, value: Value) -> bool {
    value.as_constant().is_some_and(|constant| f.cx.is_undef_or_poison(constant))
}

/// The phi in `block` that `value` is.
fn as_phi_of(f: &Function, value: Value, block: Block) -> Option<Inst> {
    f.as_opcode(value, Opcode::Phi).filter(|&phi| f.block_of(phi) == block)
}

/// The blocks that lead to both `block` and `next`, and give a phi of `next` two values that way.
fn conflicts(f: &Function, block: Block, next: Block) -> SmallVec<[Block; 2]> {
    let mut found = SmallVec::new();
    if f.phis(next).next().is_none() {
        return found;
    }
    let leads_to_next = |&from: &Block| f.successors(from).any(|target| target == next);
    for from in distinct_predecessors(f, block).into_iter().filter(leads_to_next) {
        let differs = |phi| {
            let (direct, via) = (f.incoming_value(phi, from)?, f.incoming_value(phi, block)?);
            let via =
                as_phi_of(f, via, block).map_or(Some(via), |own| f.incoming_value(own, from))?;
            Some(direct != via && !is_undefined(f, direct) && !is_undefined(f, via))
        };
        found.extend(f.phis(next).any(|phi| differs(phi) == Some(true)).then_some(from));
    }
    found
}

fn can_stay_for(f: &Function, block: Block, next: Block, kept: Block) -> bool {
    let is_free = |from: Block| {
        f.opcode(end_of(f, from)) != Opcode::IndirectBr
            && (from == kept || f.successors(from).all(|target| target != next))
    };
    f.phis(block).next().is_some()
        && f.predecessors(block).any(|from| from != kept)
        && f.predecessors(block).all(is_free)
}

fn would_bloat_phis(f: &Function, block: Block, next: Block, sources: usize) -> bool {
    const MAX_NEW_ENTRIES: usize = 1000;
    let is_repeated = |&phi: &Inst| {
        f.incoming_value(phi, block).is_some_and(|value| as_phi_of(f, value, block).is_none())
    };
    sources > 1 && (sources - 1) * f.phis(next).filter(is_repeated).count() > MAX_NEW_ENTRIES
}

/// Gives a phi an entry for each edge into `block`, in place of that for `block`.
fn redirect_phi(f: &mut Function, phi: Inst, block: Block, sources: &[Block], kept: Option<Block>) {
    let Some(index) = f.incoming_index(phi, block) else { return };
    let old = f.operand(phi, index);
    f.remove_incoming(phi, index);
    let entries: SmallVec<[(Value, Block); 8]> = match as_phi_of(f, old, block) {
        Some(inner) => f.incoming(inner).collect(),
        None => sources.iter().map(|&from| (old, from)).collect(),
    };
    let may_repeat = entries.iter().any(|&(_, from)| f.successors(from).nth(1).is_some());
    for &(value, from) in entries.iter().filter(|(_, from)| Some(*from) != kept) {
        f.add_incoming(phi, value, from);
    }
    for &(value, _) in entries.iter().find(|(_, from)| Some(*from) == kept).into_iter() {
        f.add_incoming(phi, value, block);
    }
    if may_repeat && f.operands(phi).iter().any(|&value| is_undefined(f, value)) {
        unify_entries(f, phi);
    }
}

/// Gives all entries from one block the most defined of their values.
fn unify_entries(f: &mut Function, phi: Inst) {
    let mut best = FxHashMap::default();
    for (value, from) in f.incoming(phi) {
        let known = best.entry(from).or_insert(value);
        let is_poison = known.as_constant().is_some_and(|constant| f.cx.is_poison(constant));
        if is_poison || !is_undefined(f, value) {
            *known = value;
        }
    }
    for index in 0..f.operands(phi).len() {
        let value = best[&f.incoming_blocks(phi)[index]];
        if f.operand(phi, index) != value {
            f.set_operand(phi, index, value);
        }
    }
}
