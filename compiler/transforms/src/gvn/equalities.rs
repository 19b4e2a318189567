//! What a branch says about values on each of its edges.

use super::Numbering;
use crate::utils::branches::as_conditional;
use crate::utils::expressions::Expression;
use crate::utils::phis::phis_of;
use crate::utils::terminators::{end_of, target_for};
use litkit_ir::{Block, Constant, EntityRef, Inst, Intrinsic, Opcode, Predicate, Value};
use litkit_values::{Comparison, Kind};
use smallvec::{SmallVec, smallvec};

/// A value, and the one to use in its stead.
type Equalities = SmallVec<[(Value, Value); 4]>;

impl Numbering<'_> {
    pub(super) fn equal_value(&self, value: Value, block: Block) -> Option<Value> {
        self.usable(self.equals.get(&value)?, block)
    }

    pub(super) fn apply_equalities(&mut self, inst: Inst, block: Block) {
        for index in 0..if self.equals.is_empty() { 0 } else { self.f.operands(inst).len() } {
            let operand = self.f.operand(inst, index);
            if operand.is_local()
                && let Some(value) = self.equal_value(operand, block)
            {
                self.f.set_operand(inst, index, value);
                self.has_changed = true;
            }
        }
    }

    /// All that follows from one equality.
    fn consequences(&self, first: Value, second: Value) -> Equalities {
        let q = self.query();
        let (mut pending, mut found): (Equalities, _) =
            (smallvec![(first, second)], Equalities::new());
        while let Some((a, b)) = pending.pop().filter(|_| found.len() < 16) {
            // Constants are best, then arguments, then what is computed first.
            let prefers_b = match (a.as_inst(), b.as_inst()) {
                (Some(a), Some(b)) => q.runs_before(b, a),
                (None, None) => {
                    b.as_constant().is_some()
                        || b.as_arg().zip(a.as_arg()).is_some_and(|(b, a)| b.index() < a.index())
                }
                (a, _) => a.is_some(),
            };
            let (old, new) = if prefers_b { (a, b) } else { (b, a) };
            // Equal pointers need not be derived from the same object.
            let may_replace = !q.ty(old).is_ptr()
                || q.is_null(new) && !q.null_is_valid(q.ty(new))
                || q.underlying_object(old) == q.underlying_object(new);
            if old == new || old.as_constant().is_some() || !may_replace || q.is_undef(new) {
                continue;
            }
            found.push((old, new));
            let (term, Some(holds)) = (
                q.term(old),
                [Constant::FALSE, Constant::TRUE]
                    .iter()
                    .position(|&truth| new == truth.into())
                    .map(|index| index == 1),
            ) else {
                continue;
            };
            let [x, y, _] = term.args;
            match term.kind {
                _ if let Some(both) = q.as_logical(&term, holds) => {
                    pending.extend(both.args[..2].iter().map(|&part| (part, new)))
                }
                _ if let Some(opposite) = q.as_not(old) => {
                    pending.push((opposite, Constant::bool(!holds).into()))
                }
                Kind::Op(Opcode::Trunc) if term.flags.contains(litkit_ir::Flags::NUW) => {
                    pending.push((x, q.cx.int(q.ty(x), holds.into()).into()))
                }
                Kind::ICmp(predicate) if predicate.given(holds) == Predicate::Eq => {
                    pending.push((x, y))
                }
                Kind::FCmp(predicate)
                    if predicate.given(holds) == Predicate::Oeq
                        && [x, y].iter().any(|&side| {
                            q.float(side).is_some_and(|number| number.is_normal())
                        }) =>
                {
                    pending.push((x, y))
                }
                _ => {}
            }
        }
        found
    }

    fn record(&mut self, equalities: &Equalities, scope: Block) {
        for &(old, new) in equalities {
            self.equals.entry(old).or_default().push((new, scope));
            let compare = old.as_inst().filter(|&inst| self.f.op(inst).predicate().is_some());
            if let Some((key, truth)) = compare
                .and_then(|compare| Expression::of(&self.query(), compare).inverse())
                .zip(self.f.cx.as_u64(new))
            {
                self.leaders
                    .entry(key)
                    .or_default()
                    .push((Constant::bool(truth == 0).into(), scope));
            }
        }
    }

    /// What an `assume` says holds in the rest of its block and in all that this dominates.
    pub(super) fn assumption(&mut self, call: Inst, block: Block) {
        if self.module.called_intrinsic(self.f, call) == Some(Intrinsic::Assume) {
            let equalities = self.consequences(self.f.operand(call, 0), Constant::TRUE.into());
            self.record(&equalities, block);
        }
    }

    /// Returns whether the block can run.
    pub(super) fn enter(&mut self, block: Block) -> bool {
        let is_dead = |from| {
            self.dead_edges.contains(&(from, block)) || self.dominators.dominates(block, from)
        };
        if !self.dead_edges.is_empty()
            && block != self.f.entry()
            && self.f.predecessors(block).all(is_dead)
        {
            self.dead.insert(block);
            self.kill_edges(block, None);
            return false;
        }
        self.simplify_phis(block);
        true
    }

    fn kill_edges(&mut self, from: Block, taken: Option<Block>) {
        self.dead_edges
            .extend(self.f.successors(from).filter(|&to| Some(to) != taken).map(|to| (from, to)));
    }

    /// Changes what the phis of `to` take from `from`.
    /// Changes what the phis of a block take from its predecessors.
    pub(super) fn rewrite_inputs(
        &mut self,
        to: Block,
        better: impl Fn(&Self, Value, Block) -> Option<Value>,
    ) {
        for phi in phis_of(self.f, to) {
            for index in 0..self.f.operands(phi).len() {
                let (old, from) = (self.f.operand(phi, index), self.f.incoming_blocks(phi)[index]);
                if let Some(new) = better(self, old, from).filter(|&new| new != old) {
                    self.f.set_operand(phi, index, new);
                    self.has_changed = true;
                }
            }
        }
    }

    /// Learns from a block's terminator.
    pub(super) fn leave(&mut self, block: Block) {
        self.visited.insert(block);
        let end = end_of(self.f, block);
        let tested = self
            .f
            .operands(end)
            .first()
            .copied()
            .filter(|&tested| self.f.cx.as_int(tested).is_some());
        if matches!(self.f.opcode(end), Opcode::Br | Opcode::Switch)
            && let Some(taken) = tested.and_then(|tested| target_for(self.f, end, tested))
        {
            return self.kill_edges(block, Some(taken));
        }
        let edges: SmallVec<[(Block, Equalities); 2]> =
            match (as_conditional(self.f, end), self.f.opcode(end)) {
                (Some((condition, [yes, no])), _) if yes != no => [(yes, true), (no, false)]
                    .map(|(to, holds)| {
                        (to, self.consequences(condition, Constant::bool(holds).into()))
                    })
                    .into(),
                (_, Opcode::Switch) => {
                    let cases = self
                        .f
                        .switch_cases(end)
                        .filter(|case| self.f.single_predecessor(case.1).is_some());
                    cases
                        .map(|(case, to)| {
                            (to, self.consequences(self.f.operand(end, 0), case.into()))
                        })
                        .collect()
                }
                _ => self.f.successors(block).take(2).map(|to| (to, Equalities::new())).collect(),
            };
        for (to, equalities) in edges {
            if self.f.single_predecessor(to).is_some() {
                self.record(&equalities, to);
            } else if self.f.predecessors(to).nth(32).is_none() {
                let on_edge =
                    |value| equalities.iter().find(|pair| pair.0 == value).map(|pair| pair.1);
                self.rewrite_inputs(to, |this, value, from| {
                    (from == block)
                        .then(|| on_edge(value).or_else(|| this.equal_value(value, block)))?
                });
            }
        }
    }
}
