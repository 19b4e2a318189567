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
