//! Running a loop's first rounds in front of it, where they differ from the rest.

use super::repeat::Unroller;
use crate::loops::hints::{Hints, replace_hints};
use crate::loops::{Evolution, Shape, leaving_values};
use crate::utils::clone::{Copies, mapped, mapped_block};
use crate::utils::ensure;
use crate::utils::terminators::end_of;
use litkit_ir::{Constant, Function, Inst, MdKind, Opcode, Position, Predicate, Value};
use litkit_values::prelude::*;

impl Evolution<'_> {
    /// After how many rounds, up to `most`, some phi or comparison stops changing.
    pub(super) fn rounds_worth_peeling(&self, most: u64) -> u64 {
        let (f, shape) = (self.f, self.shape);
        let settled =
            f.phis(shape.header).filter_map(|phi| self.rounds_to_settle(phi.into(), most, 8));
        let is_condition = |&test: &Inst| {
            let decides = |user| {
                matches!(f.opcode(user), Opcode::Select | Opcode::And | Opcode::Or)
                    || f.opcode(user) == Opcode::Br && f.block_of(user) != shape.latch
            };
            match f.opcode(test) {
                Opcode::ICmp => f.users(test).any(decides),
                opcode => opcode == Opcode::Call,
            }
        };
        let decided = shape
            .insts(f)
            .filter(is_condition)
            .filter_map(|test| self.rounds_to_decide(test, most).filter(|_| most > 0));
        settled.chain(decided.map(|(rounds, _)| rounds)).max().unwrap_or(0)
    }

    fn rounds_to_settle(&self, value: Value, most: u64, depth: u32) -> Option<u64> {
        let (f, Some(inst)) = (self.f, self.shape.inner(self.f, value)) else { return Some(0) };
        let (opcode, depth) = (f.opcode(inst), depth.checked_sub(1)?);
        if opcode == Opcode::Phi && f.block_of(inst) == self.shape.header {
            return Some(
                self.rounds_to_settle(
                    self.shape.start_and_next(f, inst)?.1,
                    most.checked_sub(1)?,
                    depth,
                )? + 1,
            );
        }
        ensure(
            opcode.is_binary() || opcode.is_cast() || matches!(opcode, Opcode::ICmp | Opcode::FCmp),
        )?;
        f.operands(inst).iter().try_fold(0, |all, &operand| {
            Some(self.rounds_to_settle(operand, most, depth)?.max(all))
        })
    }

    /// The round from which a comparison, minimum or maximum of a counter and a constant has one
    /// outcome, and what it can then be replaced by.
    fn rounds_to_decide(&self, inst: Inst, most: u64) -> Option<(u64, Value)> {
        let Term { kind, args: [a, b, _], .. } = self.query().term(inst.into());
        let picks = match kind {
            Kind::ICmp(predicate) => {
                let (round, holds) = self.rounds_to_compare(predicate, a, b, most)?;
                return Some((round, Constant::bool(holds).into()));
            }
            _ => kind.picks_by()?,
        };
        // Where both are equal either will do, so one of the two forms settles a round earlier.
        let each = [picks, picks.other_strictness()].map(|p| self.rounds_to_compare(p, a, b, most));
        let (round, is_first) = each.into_iter().flatten().min()?;
        Some((round, if is_first { a } else { b }))
    }

    fn rounds_to_compare(
        &self,
        mut predicate: Predicate,
        a: Value,
        b: Value,
        most: u64,
    ) -> Option<(u64, bool)> {
        let (mut counter, mut limit) = (self.of(a)?, self.of(b)?);
        if counter.step == 0 {
            (counter, limit, predicate) = (limit, counter, predicate.swapped());
        }
        let (limit, first, outcomes) =
            (limit.as_constant()?, counter.at(0).as_constant()?, predicate.outcomes());
        let is_equality = matches!(outcomes, 1 | 6);
        let is_signed = if is_equality { counter.is_exact[1] } else { predicate.is_signed() };
        ensure(counter.step != 0 && counter.is_exact[usize::from(is_signed)])?;
        let number = |value: Int| if is_signed { value.signed() } else { value.unsigned() as i128 };
        let holds = |round: u64| {
            outcomes
                & [4, 1, 2][((number(first) + counter.step * i128::from(round)).cmp(&number(limit))
                    as i8
                    + 1) as usize]
                != 0
        };
        let at_last = outcomes & if counter.step > 0 { 2 } else { 4 } != 0;
        let is_past = |round: u64| {
            (number(first) + counter.step * i128::from(round) - number(limit)).signum()
                == counter.step.signum()
        };
        let round =
            (0..=most).find(|&round| is_past(round) || !is_equality && holds(round) == at_last)?;
        Some((if (0..round).all(|earlier| holds(earlier) == at_last) { 0 } else { round }, at_last))
    }
}

impl Unroller<'_> {
    pub(super) fn peel(&mut self, shape: &Shape, count: u64) {
        let evolution = Evolution { module: self.module, f: self.f, shape };
        let decided: Vec<_> = shape
            .insts(self.f)
            .filter_map(|test| Some((test, evolution.rounds_to_decide(test, count)?.1)))
            .collect();
        let (leaving, f) = (leaving_values(self.f, shape), &mut *self.f);
        let entry = end_of(f, shape.preheader);
        let mut top =
            f.split_block(Position::Before(entry), f.derived_name(shape.header, ".peel.begin"));
        let mut last: Option<Copies> = None;
        for _ in 0..count {
            let bottom = self.f.split_block(
                Position::Before(entry),
                self.f.derived_name(shape.header, ".peel.next"),
            );
            let incoming = |f: &Function, phi| next_value(f, shape, phi, last.as_ref());
            let (copies, _) = self.copy_round(shape, Some(bottom), ".peel", incoming);
            let (f, header) = (&mut *self.f, mapped_block(&copies, shape.header));
            let latch = end_of(f, mapped_block(&copies, shape.latch));
            f.replace_target(latch, header, bottom);
            f.set_attachment(latch, MdKind::LOOP, None);
            f.set_target(end_of(f, top), 0, header);
            leaving.iter().for_each(|&(phi, value, from)| {
                f.add_incoming(phi, mapped(&copies, value), mapped_block(&copies, from))
            });
            (top, last) = (bottom, Some(copies));
        }
        let f = &mut *self.f;
        f.split_block(Position::Before(entry), f.derived_name(shape.header, ".peel.next"));
        let preheader =
            f.split_block(Position::Before(entry), f.derived_name(shape.preheader, ".peel.newph"));
        for phi in crate::utils::phis::phis_of(f, shape.header) {
            if let Some((index, value)) =
                f.incoming_index(phi, preheader).zip(next_value(f, shape, phi, last.as_ref()))
            {
                f.set_operand(phi, index, value);
            }
        }
        decided.into_iter().for_each(|(test, outcome)| f.replace_all_uses(test, outcome));
        let total = Hints::of(f, shape.latch).number("peeled.count").unwrap_or(0) + count;
        replace_hints(
            f,
            shape.latch,
            &["peeled.count"],
            &[("peeled.count", Some(total.cast_signed()))],
        );
        self.is_stale = true;
        self.simplify(&shape.blocks);
    }
}

/// What a phi of the header gets after the copy `last`, or at the start.
fn next_value(f: &Function, shape: &Shape, phi: Inst, last: Option<&Copies>) -> Option<Value> {
    let (value, _) = f.incoming(phi).find(|&(_, from)| (from == shape.latch) == last.is_some())?;
    Some(last.map_or(value, |copies| mapped(copies, value)))
}
