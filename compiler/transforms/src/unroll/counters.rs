//! Marks the steps of counters that cannot wrap with `nuw` and `nsw`.

use crate::loops::Evolution;
use litkit_ir::{Block, Flags, Function, Inst, Module, Opcode};
use litkit_values::{Int, Query};

impl Evolution<'_> {
    /// The additions of a constant to a counter, each with the flags that it can have in a loop
    /// whose header runs `most_rounds` times at most.
    pub(super) fn exact_steps(&self, most_rounds: Option<u64>) -> Vec<(Inst, Flags)> {
        let (f, shape) = (self.f, self.shape);
        let of_step = |phi: Inst, step: Inst| {
            f.as_opcode(step.into(), Opcode::Add).and_then(|_| shape.inner(f, step.into()))?;
            let (counter, by) = (self.of(phi.into())?, self.query().int(f.operand(step, 1))?);
            let is_next = shape.start_and_next(f, phi)?.1 == step.into();
            let stays_within = |is_signed| {
                let number =
                    |int: Int| if is_signed { int.signed() } else { int.unsigned() as i128 };
                let [least, greatest] =
                    [false, true].map(|end| number(Int::extreme(counter.bits, is_signed, end)));
                let first = number(counter.at(0).as_constant()?);
                let last = first + counter.stride() * i128::from(most_rounds? - 1);
                let ends = [first, last, first + number(by), last + number(by)];
                Some(ends.iter().all(|end| (least..=greatest).contains(end)))
            };
            let holds = |&(_, is_signed): &(Flags, bool)| {
                is_next && counter.is_exact[usize::from(is_signed)]
                    || stays_within(is_signed) == Some(true)
            };
            let flags = [(Flags::NUW, false), (Flags::NSW, true)].into_iter().filter(holds);
            Some((step, flags.map(|(flag, _)| flag).collect()))
        };
        let uses = f.phis(shape.header).flat_map(|phi| f.users(phi).map(move |user| (phi, user)));
        uses.filter_map(|(phi, user)| of_step(phi, user)).collect()
    }
}

pub(super) fn mark(f: &mut Function, steps: &[(Inst, Flags)]) {
    steps.iter().for_each(|&(step, flags)| f.op_mut(step).flags |= flags);
}

/// After unrolling, a counter's low bits are often known to have room for the steps of the copies.
pub(super) fn mark_by_bits(module: &Module, f: &mut Function, header: Block) {
    let q = Query::new(module, f);
    let of_step = |step: Inst| {
        let &[a, b] = f.operands(f.as_opcode(step.into(), Opcode::Add)?) else { return None };
        q.int(b).map(|_| (step, q.exact_flags(Opcode::Add, f.op(step).flags, a, b)))
    };
    let steps: Vec<_> = f.phis(header).flat_map(|phi| f.users(phi)).filter_map(of_step).collect();
    mark(f, &steps);
}
