//! A branch on `x == 1 || x == 4 || …`, or on its opposite, becomes a switch.

use super::{Applied, Simplifier};
use crate::utils::branches::as_conditional;
use crate::utils::emit::Emitter;
use crate::utils::ensure;
use crate::utils::phis::{add_edges, copy_edge};
use crate::utils::terminators::{end_of, erase_terminator};
use litkit_analysis::values::is_never_poison;
use litkit_ir::{Attr, Block, Constant, Inst, Op, Opcode, Position, Predicate, Value};
use litkit_values::{Int, Range};

/// A comparison that allows more values than this is no list of cases.
const MAX_SPAN: u128 = 8;
const MAX_TERMS: usize = 256;

#[derive(Default)]
struct Chain {
    value: Option<Value>,
    cases: Vec<Int>,
    comparisons: usize,
    /// The one term that is about something else.
    extra: Option<Value>,
}

impl Simplifier<'_> {
    pub(super) fn chain_to_switch(&mut self, mut block: Block, branch: Inst) -> Applied {
        let (query, (condition, targets)) = (self.query(), as_conditional(self.f, branch)?);
        let root = query.term(condition);
        let is_or = query.as_logical(&root, false).is_some();
        ensure(is_or || query.as_logical(&root, true).is_some())?;
        let Chain { value, mut cases, comparisons, extra } = self.gather(condition, is_or)?;
        cases.sort_by_key(|case| std::cmp::Reverse(case.unsigned()));
        cases.dedup();
        ensure(
            comparisons > 1
                && (extra.is_none() || cases.len() > 1 && !self.has_attr(Attr::SanitizeMemory)),
        )?;
        let (value, [matched, default]) =
            (value?, if is_or { targets } else { [targets[1], targets[0]] });
        let (module, f) = (self.module, &mut *self.f);
        if let Some(mut extra) = extra {
            let rest = f.split_block(Position::Before(branch), "switch.early.test");
            let jump = end_of(f, block);
            if !is_never_poison(module, f, extra) {
                extra = Emitter::before(module, f, jump)
                    .inst(Op::new(Opcode::Freeze, litkit_ir::Type::I1), &[extra], "")
                    .into();
            }
            let [yes, no] = if is_or { [matched, rest] } else { [rest, matched] };
            f.builder(Position::Before(jump)).branch(extra, yes, no);
            f.erase(jump);
            copy_edge(f, matched, rest, block);
            block = rest;
        }
        add_edges(f, &vec![matched; cases.len() - 1], block, block);
        let cx = f.cx;
        let as_case = |case: Int| -> Constant {
            cx.ap_int(
                litkit_ir::Type::int(case.bits()),
                &litkit_ir::ApInt::from_u128(case.bits(), case.unsigned()),
            )
        };
        self.add_switch(
            branch,
            value,
            default,
            cases.into_iter().map(|case| (as_case(case), matched)),
        );
        erase_terminator(module, self.f, branch);
        Some(())
    }

    fn gather(&self, condition: Value, is_or: bool) -> Option<Chain> {
        let (query, mut chain) = (self.query(), Chain::default());
        let (mut pending, mut seen) = (vec![condition], vec![condition]);
        while let Some(term) = pending.pop() {
            if let Some(logical) =
                query.as_logical(&query.term(term), !is_or).filter(|_| term.is_local())
            {
                for operand in [logical.args[1], logical.args[0]] {
                    if !seen.contains(&operand) {
                        seen.push(operand);
                        pending.push(operand);
                    }
                }
                ensure(seen.len() <= MAX_TERMS)?;
            } else if let Some((value, cases)) = self
                .cases_in(term, is_or)
                .filter(|(value, _)| chain.value.is_none_or(|known| known == *value))
            {
                (chain.value, chain.comparisons) = (Some(value), chain.comparisons + 1);
                chain.cases.extend(cases);
            } else {
                ensure(chain.extra.replace(term).is_none())?;
            }
        }
        Some(chain)
    }

    /// The value that a comparison is about, and the few numbers for which it has this outcome.
    fn cases_in(&self, term: Value, outcome: bool) -> Option<(Value, Vec<Int>)> {
        let (f, query) = (&*self.f, self.query());
        let test = f.as_opcode(term, Opcode::ICmp)?;
        let (value, constant) =
            (f.operand(test, 0), query.int(self.as_case(f.operand(test, 1))?.into())?);
        let with_constant = |opcode| {
            let inst = f.as_opcode(value, opcode)?;
            Some((f.operand(inst, 0), query.int(f.operand(inst, 1))?))
        };
        let predicate = f.op(test).predicate()?;
        if predicate == if outcome { Predicate::Eq } else { Predicate::Ne } {
            // One bit of the value may be masked away.
            let cleared = with_constant(Opcode::And)
                .map(|(x, mask)| (x, !mask))
                .filter(|&(_, bit)| constant & bit == 0);
            let set = with_constant(Opcode::Or).filter(|&(_, bit)| constant & bit == bit);
            return Some(match cleared.or(set).filter(|(_, bit)| bit.is_power_of_two()) {
                Some((unmasked, bit)) => (unmasked, vec![constant, constant ^ bit]),
                None => (value, vec![constant]),
            });
        }
        let (value, offset) =
            with_constant(Opcode::Add).unwrap_or((value, Int::zero(constant.bits())));
        let range = Range::allowed(predicate, constant).offset(-offset);
        let range = if outcome { range } else { range.inverse() };
        ensure(!range.is_empty() && range.span() < MAX_SPAN)?;
        Some((
            value,
            (0..=range.span())
                .map(|step| range.first() + Int::new(constant.bits(), step))
                .collect(),
        ))
    }
}
