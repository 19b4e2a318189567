//! Splitting a loop in two: one that runs a multiple of some number of rounds, and one for the rest.

use super::repeat::Unroller;
use crate::loops::hints::replace_hints;
use crate::loops::{Count, Shape, leaving_values};
use crate::utils::clone::{mapped, mapped_block};
use crate::utils::emit::Emitter;
use crate::utils::phis::{add_phi, phis_of, take_incoming};
use crate::utils::terminators::end_of;
use litkit_ir::{Block, Function, Op, Opcode, Position, Predicate, Type, Value};

/// A phi that is `value` when it comes from `from`.
fn phi_of(f: &mut Function, block: Block, name: &[u8], entries: &[(Value, Block)]) -> Value {
    let phi = add_phi(f, f.insertion_point(block), f.ty(entries[0].0), name);
    entries.iter().for_each(|&(value, from)| f.add_incoming(phi, value, from));
    phi.into()
}

impl Unroller<'_> {
    /// For a loop whose latch leaves it. Returns the first of the two, whose latch tests for
    /// the multiple.
    ///
    /// ```text
    /// preheader: if (rounds >= factor) { loop; if (rounds % factor == 0) goto exit; }
    ///            copy of the loop
    /// ```
    pub(super) fn add_remainder(
        &mut self,
        mut shape: Shape,
        factor: u64,
        back_edges: &Count,
    ) -> Shape {
        let (module, leaving) = (self.module, leaving_values(self.f, &shape));
        let exit = self.f.successors(shape.latch).find(|&to| to != shape.header).expect("an exit");
        let (entry, latch_end, ty) = (
            end_of(self.f, shape.preheader),
            end_of(self.f, shape.latch),
            Type::int(back_edges.bits()),
        );
        let mut out = Emitter::before(module, self.f, entry);
        let (one, mask, zero) =
            (out.int(ty, 1), out.int(ty, factor.cast_signed() - 1), out.int(ty, 0));
        let taken = back_edges.emit(&mut out);
        let taken = out.value(Op::new(Opcode::Freeze, ty), &[taken], "");
        let rounds = out.binary(Opcode::Add, taken, one, "");
        let extra = out.binary(Opcode::And, rounds, mask, "xtraiter");
        let is_short = out.compare(Predicate::Ult, taken, mask, "");
        let (guard, f) = (shape.preheader, &mut *self.f);
        shape.preheader = f.split_block(Position::Before(entry), f.derived_name(guard, ".new"));
        let bulk =
            Emitter::before(module, f, entry).binary(Opcode::Sub, rounds, extra, "unroll_iter");
        let between = f.add_block(f.derived_name(exit, ".unr-lcssa"), Some(exit));
        let resume = f.add_block(f.derived_name(shape.header, ".epil.preheader"), Some(exit));

        let (copies, _) = self.copy_round(&shape, Some(exit), ".epil", |_, _| None);
        let f = &mut *self.f;
        f.replace_target(latch_end, exit, between);
        for phi in phis_of(f, shape.header) {
            let Some(((start, next), copy)) =
                shape.start_and_next(f, phi).zip(mapped(&copies, phi).as_inst())
            else {
                continue;
            };
            let reached = phi_of(f, between, &f.derived_name(phi, ".unr"), &[(next, shape.latch)]);
            let first = phi_of(
                f,
                resume,
                &f.derived_name(phi, ".epil.init"),
                &[(start, guard), (reached, between)],
            );
            take_incoming(f, copy, |from| from == shape.preheader);
            f.add_incoming(copy, first, resume);
        }
        for (phi, value, from) in leaving {
            if from == shape.latch {
                take_incoming(f, phi, |source| source == from);
                let reached = phi_of(f, between, &f.derived_name(phi, ".ph"), &[(value, from)]);
                f.add_incoming(phi, reached, between);
            }
            f.add_incoming(phi, mapped(&copies, value), mapped_block(&copies, from));
        }
        f.erase(end_of(f, guard));
        f.builder(Position::End(guard)).branch(is_short, resume, shape.preheader);
        f.builder(Position::End(resume)).jump(mapped_block(&copies, shape.header));
        let has_extra = f.builder(Position::End(between)).compare(Predicate::Ne, extra, zero);
        f.set_name(has_extra, "lcmp.mod");
        f.builder(Position::End(between)).branch(has_extra.into(), resume, exit);
        replace_hints(
            f,
            mapped_block(&copies, shape.latch),
            &["unroll."],
            &[("unroll.disable", None)],
        );

        let counter = phi_of(f, shape.header, b"niter", &[(zero, shape.preheader)]);
        let goes_on = f.operand(latch_end, 1) == shape.header.into();
        let mut out = Emitter::before(module, f, latch_end);
        let next = out.binary(Opcode::Add, counter, one, "niter.next");
        let test = out.compare(
            if goes_on { Predicate::Ne } else { Predicate::Eq },
            next,
            bulk,
            "niter.ncmp",
        );
        f.set_operand(latch_end, 0, test);
        counter.as_inst().inspect(|&phi| f.add_incoming(phi, next, shape.latch));
        shape.exits.push(between);
        self.is_stale = true;
        shape
    }
}
