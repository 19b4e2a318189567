//! Sums, products, minima and the like: each lane keeps its own, and they are combined at the end.

use crate::loops::Evolution;
use crate::utils::ensure;
use litkit_ir::{Flags, Inst, Intrinsic, Opcode, Value};
use litkit_values::Kind;

pub(super) struct Reduction {
    pub phi: Inst,
    /// Its value for the next round.
    pub next: Inst,
    /// The operation that combines two partial results.
    pub kind: Kind,
    /// The intrinsic that combines the lanes of one.
    pub across: Intrinsic,
    pub flags: Flags,
    /// The instructions from the phi to `next`.
    pub chain: Vec<Inst>,
}

fn across(kind: Kind) -> Option<Intrinsic> {
    use Intrinsic::*;
    let table: [(Kind, Intrinsic); 11] = [
        (Opcode::Add.into(), VectorReduceAdd),
        (Opcode::Mul.into(), VectorReduceMul),
        (Opcode::And.into(), VectorReduceAnd),
        (Opcode::Or.into(), VectorReduceOr),
        (Opcode::Xor.into(), VectorReduceXor),
        (Opcode::FAdd.into(), VectorReduceFadd),
        (Opcode::FMul.into(), VectorReduceFmul),
        (Smax.into(), VectorReduceSmax),
        (Smin.into(), VectorReduceSmin),
        (Umax.into(), VectorReduceUmax),
        (Umin.into(), VectorReduceUmin),
    ];
    table.into_iter().find(|row| row.0 == kind).map(|row| row.1)
}

impl Reduction {
    /// Each link of the chain has the one before it as one operand, and nothing else sees a link.
    pub(super) fn of(evolution: &Evolution, phi: Inst) -> Option<Reduction> {
        let Evolution { f, shape, .. } = *evolution;
        let next = shape.inner(f, shape.start_and_next(f, phi)?.1)?;
        let (mut chain, mut last, mut kind, mut flags) = (Vec::new(), phi, None, Flags::FAST);
        while last != next {
            let link = f
                .users(last)
                .next()
                .filter(|&link| f.has_one_use(last) && shape.contains(f.block_of(link)))?;
            let term = evolution.query().term(link.into());
            let subtracts = term.kind == Opcode::Sub && term.args[0] == Value::from(last);
            let own = if subtracts { Opcode::Add.into() } else { term.kind };
            ensure(
                across(own).is_some()
                    && *kind.get_or_insert(own) == own
                    && shape.dominates(f.block_of(link), shape.latch),
            )?;
            ensure(f.ty(link).is_int() || term.flags.contains(Flags::REASSOC))?;
            flags &= term.flags;
            chain.push(link);
            last = link;
        }
        ensure(f.users(next).all(|user| user == phi || !shape.contains(f.block_of(user))))?;
        Some(Reduction { phi, next, kind: kind?, across: across(kind?)?, flags, chain })
    }
}
