//! Editing the incoming values of phis.

use litkit_ir::{Block, Function, Inst, Opcode, Position, Type, Value};
use smallvec::SmallVec;

/// A phi without incoming values.
pub(crate) fn add_phi(
    f: &mut Function,
    position: Position,
    ty: Type,
    name: impl AsRef<[u8]>,
) -> Inst {
    let phi = f.create(litkit_ir::Op::new(Opcode::Phi, ty), &[]);
    f.insert(phi, position);
    f.set_name(phi, name);
    phi
}

/// A block's phis, for a caller that changes the function as it goes through them.
pub(crate) fn phis_of(f: &Function, block: Block) -> SmallVec<[Inst; 8]> {
    f.phis(block).collect()
}

/// Takes out the values from the blocks that `goes` picks, and returns them, the last first.
pub(crate) fn take_incoming(
    f: &mut Function,
    phi: Inst,
    goes: impl Fn(Block) -> bool,
) -> Vec<(Value, Block)> {
    let mut taken = Vec::new();
    for index in (0..f.operands(phi).len()).rev() {
        let from = f.incoming_blocks(phi)[index];
        if goes(from) {
            taken.push((f.operand(phi, index), from));
            f.remove_incoming(phi, index);
        }
    }
    taken
}

/// Makes a phi take `values` through the new block `via`: by a phi there, unless they are all one.
pub(crate) fn merge_through(
    f: &mut Function,
    phi: Inst,
    values: &[(Value, Block)],
    via: Block,
    suffix: &str,
) {
    let merged = match values {
        [(first, _), others @ ..] if others.iter().all(|(other, _)| other == first) => *first,
        _ => {
            let position = f.first_non_phi(via).map_or(Position::End(via), Position::Before);
            let inner = add_phi(f, position, f.ty(phi), f.derived_name(phi, suffix));
            values.iter().for_each(|&(value, from)| f.add_incoming(inner, value, from));
            inner.into()
        }
    };
    f.add_incoming(phi, merged, via);
}

/// Mends a block's phis for one edge from `from` that is going away. A phi that is left with one
/// value is replaced by it.
pub(crate) fn remove_edge(f: &mut Function, from: Block, to: Block) {
    for phi in phis_of(f, to) {
        f.incoming_index(phi, from).inspect(|&index| f.remove_incoming(phi, index));
        let mut values = f.operands(phi).iter().copied().filter(|&value| value != phi.into());
        let first = values.next();
        if values.all(|other| Some(other) == first) {
            drop(values);
            first.inspect(|&only| f.replace_all_uses(phi, only));
            f.erase(phi);
        }
    }
}

/// Gives the phis of `to` an entry for a new edge from `from`, with what they get from `like`.
pub(crate) fn copy_edge(f: &mut Function, to: Block, like: Block, from: Block) {
    add_edges(f, &[to], like, from);
}

/// The same for an edge to each of several blocks.
pub(crate) fn add_edges(f: &mut Function, targets: &[Block], like: Block, from: Block) {
    for phi in targets.iter().flat_map(|&to| f.phis(to)).collect::<SmallVec<[_; 8]>>() {
        f.incoming_value(phi, like).inspect(|&value| f.add_incoming(phi, value, from));
    }
}

/// Of a block's phis that have the same entries in the same order, keeps the first.
pub(crate) fn remove_duplicate_phis(f: &mut Function, block: Block) -> bool {
    if f.phis(block).nth(1).is_none() {
        return false;
    }
    let mut seen =
        rustc_hash::FxHashMap::with_capacity_and_hasher(f.phis(block).count(), Default::default());
    let repeats = |phi| {
        let first =
            *seen.entry((f.op(phi), f.operands(phi), f.incoming_blocks(phi))).or_insert(phi);
        (first != phi).then_some((phi, first))
    };
    let repeated: Vec<_> = f.phis(block).filter_map(repeats).collect();
    for &(phi, first) in &repeated {
        f.replace_all_uses(phi, first);
        f.erase(phi);
    }
    !repeated.is_empty()
}
