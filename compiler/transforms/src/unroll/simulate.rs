//! Running a loop's rounds on what is constant in them, to see what unrolling would save.

use crate::loops::Evolution;
use crate::utils::clone::{Copies, mapped};
use crate::utils::cost::{cost, is_real_call};
use crate::utils::emit::fold;
use crate::utils::ensure;
use crate::utils::terminators::{end_of, target_for};
use litkit_analysis::effects::may_write_memory;
use litkit_ir::{Inst, Opcode, Value};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

impl Evolution<'_> {
    /// The size of the unrolled code, and the cost of running the loop as it is.
    pub(super) fn simulate(&self, rounds: u64, limit: u64) -> Option<(u64, u64)> {
        let (module, f, shape) = (self.module, self.f, self.shape);
        let (mut known, mut rolled) = (Copies::default(), 0);
        // The instructions of each round that remain, and those among them that must run.
        let (mut remaining, mut needed) = (FxHashSet::default(), Vec::new());
        for round in 0..rounds {
            let incoming = |phi| {
                let (start, next) = shape.start_and_next(f, phi)?;
                Some((phi.into(), if round == 0 { start } else { mapped(&known, next) }))
                    .filter(|pair| !pair.1.is_local())
            };
            known = f.phis(shape.header).filter_map(incoming).collect();
            let mut reached = FxHashSet::from_iter([shape.header]);
            for &block in &shape.blocks {
                for inst in f.insts(block).take_while(|_| reached.contains(&block)) {
                    ensure(!f.opcode(inst).is_call() || !is_real_call(module, f, inst))?;
                    rolled += u64::from(cost(module, f, inst));
                    let is_repeat = round > 0
                        && f.opcode(inst) != Opcode::Load
                        && !may_write_memory(module, f, inst)
                        && !f.opcode(inst).is_terminator()
                        && f.operands(inst).iter().all(|&operand| shape.is_invariant(f, operand));
                    match self.value_with(inst, &known) {
                        Some(value) => _ = known.insert(inst.into(), value),
                        None if is_repeat => {}
                        None => _ = remaining.insert((round, inst)),
                    }
                    needed.extend(may_write_memory(module, f, inst).then_some((round, inst)));
                }
                let end = end_of(f, block);
                let decided = f
                    .operands(end)
                    .first()
                    .and_then(|&condition| target_for(f, end, mapped(&known, condition)));
                for target in f
                    .targets(end)
                    .filter(|&target| decided.is_none_or(|only| only == target))
                    .filter(|_| remaining.contains(&(round, end)))
                {
                    reached.insert(target);
                    let leaving = f.phis(target).filter(|_| !shape.contains(target));
                    needed.extend(
                        leaving.filter_map(|phi| {
                            Some((round, f.incoming_value(phi, block)?.as_inst()?))
                        }),
                    );
                }
                needed.extend(
                    (decided.is_none() && f.operands(end).len() > 1).then_some((round, end)),
                );
            }
        }
        let mut unrolled = 0;
        while let Some((round, inst)) = needed.pop() {
            if remaining.remove(&(round, inst)) {
                unrolled += u64::from(cost(module, f, inst));
                let is_carried = f.opcode(inst) == Opcode::Phi && f.block_of(inst) == shape.header;
                let source = round.wrapping_sub(is_carried.into());
                needed.extend(
                    f.operands(inst)
                        .iter()
                        .filter_map(|operand| Some((source, operand.as_inst()?))),
                );
            }
        }
        (unrolled <= limit).then_some((unrolled, rolled))
    }

    fn value_with(&self, inst: Inst, known: &Copies) -> Option<Value> {
        let op = self.f.op(inst);
        if op.opcode == Opcode::Phi {
            return known.get(&inst.into()).copied();
        }
        let operands: SmallVec<[_; 4]> =
            self.f.operands(inst).iter().map(|&operand| mapped(known, operand)).collect();
        fold(self.module, op, &operands)
            .or_else(|| op.opcode.is_binary().then(|| self.query().simplify_op(op, &operands))?)
    }
}
