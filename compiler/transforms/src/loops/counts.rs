//! How many times a loop goes round before an exit is taken.

use super::{Affine, Evolution};
use crate::utils::branches::as_conditional;
use crate::utils::emit::{Emitter, fold};
use crate::utils::ensure;
use crate::utils::terminators::end_of;
use litkit_analysis::effects::always_continues;
use litkit_ir::{Block, Flags, Inst, Intrinsic, Opcode, Predicate, Type, Value};
use litkit_values::{Comparison, Int};
use rustc_hash::FxHashMap;

/// Of `and`s and `or`s in a condition.
const MAX_DEPTH: u32 = 4;

/// The number of strides from one value up to another.
pub(crate) struct Count {
    from: Affine,
    to: Affine,
    stride: u64,
    /// With a signedness, the last stride may pass `to`, and there are none if `from` is past it.
    order: Option<bool>,
}

/// How often the back edge is taken before an exit is, unless another exit comes first.
#[derive(Default)]
pub(crate) struct ExitCount {
    pub exact: Option<u64>,
    pub most: Option<u64>,
    pub formula: Option<Count>,
}

impl Count {
    pub(crate) fn bits(&self) -> u32 {
        self.from.bits
    }

    pub(crate) fn emit(&self, out: &mut Emitter) -> Value {
        let ty = Type::int(self.bits());
        let distance = match (self.order, self.to.minus(&self.from)) {
            (None, Some(difference)) => difference.emit(out),
            (order, _) => {
                let (from, mut to) = (self.from.emit(out), self.to.emit(out));
                if let Some(is_signed) = order {
                    let greater = if is_signed { Intrinsic::Smax } else { Intrinsic::Umax };
                    to = out.pick(greater, to, from);
                }
                out.binary(Opcode::Sub, to, from, "")
            }
        };
        let (stride, zero) = (out.int(ty, self.stride.cast_signed()), out.int(ty, 0));
        let whole = if self.stride == 1 {
            return distance;
        } else {
            out.binary(Opcode::UDiv, distance, stride, "")
        };
        if self.order.is_none() {
            return whole;
        }
        let rest = out.binary(Opcode::URem, distance, stride, "");
        let has_rest = out.compare(Predicate::Ne, rest, zero, "");
        let one_more = out.resize(has_rest, ty, false, "");
        out.binary(Opcode::Add, whole, one_more, "")
    }
}

impl Evolution<'_> {
    pub(crate) fn exit_count(&self, exiting: Block) -> ExitCount {
        let (f, shape) = (self.f, self.shape);
        let branch =
            as_conditional(f, end_of(f, exiting)).filter(|_| shape.dominates(exiting, shape.latch));
        let Some((condition, [yes, _])) =
            branch.filter(|(_, [a, b])| shape.contains(*a) != shape.contains(*b))
        else {
            return ExitCount::default();
        };
        self.count_while(condition, shape.contains(yes), MAX_DEPTH)
    }

    /// The loop goes on while `condition` is `holds`.
    fn count_while(&self, condition: Value, holds: bool, depth: u32) -> ExitCount {
        let query = self.query();
        if let Some(both) = query.as_logical(&query.term(condition), holds).filter(|_| depth > 0) {
            let [a, b] = [0, 1].map(|index| self.count_while(both.args[index], holds, depth - 1));
            let exact = a.exact.zip(b.exact).map(|(a, b)| a.min(b));
            return ExitCount {
                exact,
                most: a.most.into_iter().chain(b.most).min(),
                formula: None,
            };
        }
        let formula = self
            .f
            .as_opcode(condition, Opcode::ICmp)
            .and_then(|test| self.formula(test, holds, depth == MAX_DEPTH));
        let exact = formula
            .as_ref()
            .and_then(|count| self.bound(count, true))
            .or_else(|| self.run_until(condition, !holds));
        ExitCount { exact, most: exact.or_else(|| self.bound(formula.as_ref()?, false)), formula }
    }

    /// For a loop that goes on while `test` is `holds`. With `is_whole`, that is all of an exit's condition.
    pub(crate) fn formula(&self, test: Inst, holds: bool, is_whole: bool) -> Option<Count> {
        let (f, stated) = (self.f, self.f.op(test).predicate()?);
        let (mut counter, mut limit) = (self.of(f.operand(test, 0))?, self.of(f.operand(test, 1))?);
        let mut predicate = if holds { stated } else { stated.inverse() };
        if counter.stride() == 0 {
            (counter, limit, predicate) = (limit, counter, predicate.swapped());
        }
        let (step, bits, is_signed) = (counter.stride(), counter.bits, predicate.is_signed());
        ensure(step != 0 && limit.stride() == 0)?;
        // A counter that cannot wrap must get to its limit, unless the loop can end in another way.
        let must_arrive = |sides: &[usize]| {
            let has_one_end = || {
                self.shape.exiting(f).len() == 1
                    && self.shape.insts(f).all(|inst| always_continues(self.module, f, inst))
            };
            is_whole
                && counter.step == step
                && sides.iter().any(|&side| counter.is_exact[side])
                && has_one_end()
        };
        let (start, stride) = (counter.at(0), step.unsigned_abs() as u64);
        let order = match predicate {
            Predicate::Ne => {
                let distance = limit.minus(&start).and_then(|distance| distance.as_constant());
                let divides = distance.is_some_and(|d| {
                    (if step < 0 { -d } else { d }).unsigned() % u128::from(stride) == 0
                });
                ensure(stride == 1 || divides || distance.is_none() && must_arrive(&[0, 1]))
                    .map(|()| None)?
            }
            Predicate::Eq => return None,
            _ => {
                let outcomes = predicate.outcomes();
                ensure((outcomes & 4 != 0) == (step > 0))?;
                let (extreme, range) =
                    (Int::extreme(bits, is_signed, step > 0), self.range(&limit));
                let room = if step > 0 {
                    extreme - range.max(is_signed)
                } else {
                    range.min(is_signed) - extreme
                };
                let includes_limit = outcomes & 1 != 0;
                let cannot_wrap =
                    room.unsigned() + 1 >= u128::from(stride) + u128::from(includes_limit);
                ensure(cannot_wrap || must_arrive(&[usize::from(is_signed)]))?;
                limit = limit.plus(
                    step.signum() * i128::from(includes_limit),
                    &Affine::constant(bits, 1),
                    Flags::empty(),
                )?;
                Some(is_signed)
            }
        };
        let (from, to) = if step > 0 { (start, limit) } else { (limit, start) };
        Some(Count { from, to, stride, order })
    }

    /// The count if it is a constant; or without `is_exact`, what it is at most.
    fn bound(&self, count: &Count, is_exact: bool) -> Option<u64> {
        let Count { from, to, stride, order } = count;
        let distance = match *order {
            None => {
                let range = self.range(&to.minus(from)?);
                if is_exact { range.single()? } else { range.max(false) }
            }
            Some(is_signed) => {
                let (from, to) = (self.range(from), self.range(to));
                ensure(!is_exact || from.single().and(to.single()).is_some())?;
                let least = from.min(is_signed);
                to.max(is_signed).greater(least, is_signed) - least
            }
        };
        u64::try_from(distance.unsigned().div_ceil((*stride).into())).ok()
    }

    /// Runs the first rounds on constants, for counters that are not linear.
    fn run_until(&self, condition: Value, outcome: bool) -> Option<u64> {
        const MAX_ROUNDS: u64 = 100;
        let (f, shape) = (self.f, self.shape);
        let phis = self.phis_behind(condition)?;
        let mut known: FxHashMap<Value, Value> = phis
            .iter()
            .map(|&phi| Some((phi.into(), shape.start_and_next(f, phi)?.0)))
            .collect::<Option<_>>()?;
        for round in 0..MAX_ROUNDS {
            if (f.cx.as_u64(self.evaluate(condition, &mut known)?)? == 1) == outcome {
                return Some(round);
            }
            let next = |&phi: &Inst| {
                Some((phi.into(), self.evaluate(shape.start_and_next(f, phi)?.1, &mut known)?))
            };
            known = phis.iter().map(next).collect::<Option<_>>()?;
        }
        None
    }

    /// The phis of the header that a value comes from, if it and they are computed from constants.
    fn phis_behind(&self, value: Value) -> Option<Vec<Inst>> {
        const MAX_SIZE: usize = 24;
        let (f, mut seen, mut pending) = (self.f, Vec::new(), vec![value]);
        while let Some(value) = pending.pop() {
            let inst = if value.is_local() { self.shape.inner(f, value)? } else { continue };
            if !seen.contains(&inst) {
                let is_foreign_phi =
                    f.opcode(inst) == Opcode::Phi && f.block_of(inst) != self.shape.header;
                ensure(seen.len() < MAX_SIZE && !is_foreign_phi)?;
                seen.push(inst);
                pending.extend(f.operands(inst));
            }
        }
        seen.retain(|&inst| f.opcode(inst) == Opcode::Phi);
        Some(seen)
    }

    fn evaluate(&self, value: Value, known: &mut FxHashMap<Value, Value>) -> Option<Value> {
        let Some(inst) = value.as_inst().filter(|_| !known.contains_key(&value)) else {
            return Some(known.get(&value).copied().unwrap_or(value));
        };
        let operands = self.f.operands(inst).iter().map(|&operand| self.evaluate(operand, known));
        let result = fold(
            self.module,
            self.f.op(inst),
            &operands.collect::<Option<smallvec::SmallVec<[_; 4]>>>()?,
        )?;
        ensure(!self.f.cx.is_undef_or_poison(result.as_constant()?))?;
        known.insert(value, result);
        Some(result)
    }
}
