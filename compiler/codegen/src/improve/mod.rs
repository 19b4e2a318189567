//! Passes that make machine code better, and that can be left out.

pub(crate) mod branches;
pub(crate) mod copies;
pub(crate) mod dead_code;
pub(crate) mod extensions;
pub(crate) mod flags;
pub(crate) mod pairs;
pub(crate) mod sharing;

use litkit_aarch64::{Effects, Inst, Marks, Op};

/// Whether all that it does is to compute its register operands from its others.
fn is_pure(inst: &Inst) -> bool {
    !inst.has(Effects::all() - Effects::PSEUDO) && !inst.marks.contains(Marks::VOLATILE)
}

fn erase(inst: &mut Inst) {
    *inst = Inst::plain(Op::Nothing, ());
}

/// Drops what was erased, and returns whether there was any.
fn compact(insts: &mut Vec<Inst>) -> bool {
    let before = insts.len();
    insts.retain(|inst| inst.op != Op::Nothing || inst.marks.contains(Marks::VOLATILE));
    insts.len() < before
}
