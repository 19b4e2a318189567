//! The values that pass from one round to the next without counting: reductions, and values that
//! are only kept for a round.

use super::reductions::{Reduction, Style};
use super::widen::{Parts, Widener};
use crate::loops::Evolution;
use crate::utils::calls::call_intrinsic;
use litkit_ir::{Inst, Op, Opcode, Type, Value};
use rustc_hash::FxHashSet;

/// Whether a phi can be had by shifting its next value by one lane: that value must not come from
/// the phi, and no store may need the phi before a load that the value needs.
pub(super) fn is_recurrence(evolution: &Evolution, phi: Inst) -> bool {
    let Evolution { f, shape, .. } = *evolution;
    let (mut sources, mut pending) = (FxHashSet::default(), vec![phi]);
    while let Some(inst) = pending.pop() {
        if f.opcode(inst) == Opcode::Phi && f.block_of(inst) != shape.header {
            return false;
        }
        let operands = f
            .operands(inst)
            .iter()
            .filter(|_| f.opcode(inst) != Opcode::Load && evolution.counter(inst).is_none());
        pending.extend(
            operands
                .filter_map(|&operand| shape.inner(f, operand))
                .filter(|&source| sources.insert(source)),
        );
    }
    let mut after_a_store = shape.insts(f).skip_while(|&inst| f.opcode(inst) != Opcode::Store);
    !sources.contains(&phi)
        && !after_a_store.any(|inst| f.opcode(inst) == Opcode::Load && sources.contains(&inst))
}

impl Widener<'_> {
    fn start_and_next(&self, phi: Inst) -> (Value, Value) {
        let from = |is_latch| {
            self.out.f.incoming(phi).find(|&(_, from)| (from == self.shape.latch) == is_latch)
        };
        from(false)
            .zip(from(true))
            .map(|(start, next)| (start.0, next.0))
            .expect("a phi with two edges")
    }

    fn with_lane(&mut self, vector: Value, value: Value, lane: u32) -> Value {
        self.in_front(|out| {
            let operands = [vector, value, out.int(Type::I32, lane.into())];
            out.value(Op::new(Opcode::InsertElement, out.f.ty(vector)), &operands, "")
        })
    }

    pub(super) fn start_reduction(&mut self, reduction: &Reduction) {
        let (start, _) = self.start_and_next(reduction.phi);
        let phis = if reduction.style == Style::InOrder {
            [self.add_phi(start, "vec.phi").into()].into_iter().collect()
        } else {
            let others = self.value(reduction.neutral(&self.out).unwrap_or(start), 0);
            let first = self.with_lane(others, start, 0);
            self.each_part(|this, part| {
                this.add_phi(if part == 0 { first } else { others }, "vec.phi").into()
            })
        };
        self.values.insert(reduction.phi.into(), phis);
    }

    /// Returns what it has come to.
    pub(super) fn finish_reduction(&mut self, reduction: &Reduction) -> Parts {
        let phis = self.values[&reduction.phi.into()].clone();
        let mut nexts =
            self.each_part(|this, part| this.value(reduction.widened_root(this.out.f), part));
        if reduction.style == Style::InOrder {
            let out = &mut self.out;
            let add = |sum, &lanes: &Value| {
                call_intrinsic(
                    out.module,
                    out.f,
                    out.position,
                    reduction.across,
                    &[out.f.ty(lanes)],
                    &[sum, lanes],
                )
                .into()
            };
            nexts = [nexts.iter().fold(phis[0], add)].into_iter().collect();
        }
        for (phi, &next) in phis.iter().filter_map(|phi| phi.as_inst()).zip(&nexts) {
            self.out.f.add_incoming(phi, next, self.out.f.block_of(phi));
        }
        nexts
    }

    /// Each lane has the next value of the lane before it.
    pub(super) fn shift_by_a_round(&mut self, phi: Inst) -> Parts {
        let ((start, next), width) = (self.start_and_next(phi), self.plan.width);
        let nothing = self.out.f.cx.poison(self.wide(self.out.f.ty(phi))).into();
        let first = self.with_lane(nothing, start, width - 1);
        let (carried, lanes) = (
            self.add_phi(first, "vector.recur"),
            Vec::from_iter((0..width).map(|lane| i64::from(width - 1 + lane))),
        );
        let mut before = carried.into();
        let parts = self.each_part(|this, part| {
            let own = this.value(next, part);
            this.out.shuffle(std::mem::replace(&mut before, own), Some(own), &lanes, "")
        });
        self.out.f.add_incoming(carried, before, self.out.f.block_of(carried));
        parts
    }
}
