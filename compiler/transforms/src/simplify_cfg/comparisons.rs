//! Switches, and branches on `x == constant`, that follow each other and test the same value.

use super::{Applied, Simplifier};
use crate::utils::blocks::split_edges;
use crate::utils::branches::as_conditional;
use crate::utils::emit::Emitter;
use crate::utils::ensure;
use crate::utils::erase::erase_if_unused;
use crate::utils::merging::{distinct, distinct_predecessors};
use crate::utils::phis::{add_edges, remove_edge};
use crate::utils::terminators::{
    copy_attachments, end_of, erase_terminator, jump_instead, remove_cases, set_weights,
};
use litkit_analysis::profile::branch_weights;
use litkit_ir::{
    Block, Constant, ConstantKind, Inst, MdKind, Op, Opcode, Position, Predicate, Type, Value,
};
use rustc_hash::{FxHashMap, FxHashSet};

/// Each merge writes the whole switch anew, so a larger one takes in no more.
const MAX_CASES: usize = 256;

/// A terminator seen as a switch. Each edge has its weight.
struct Cases {
    default: (Block, u64),
    cases: Vec<(Constant, Block, u64)>,
    has_weights: bool,
}

impl Simplifier<'_> {
    /// An integer, or the number of a pointer that has one.
    pub(super) fn as_case(&self, value: Value) -> Option<Constant> {
        let (cx, constant) = (self.f.cx, value.as_constant()?);
        let Some(space) = self.f.ty(value).address_space() else {
            return cx.as_int(constant).map(|_| constant);
        };
        let ty = Type::int(self.module.layout.pointer_bits(space));
        match cx.constant(constant) {
            _ if self.module.layout.is_non_integral(space) => None,
            ConstantKind::Zero => Some(cx.int(ty, 0)),
            ConstantKind::Expr(cast) if cast.opcode == Opcode::IntToPtr => {
                Some(cx.ap_int(ty, &cx.as_int(cast.operands[0])?.zext(ty.int_bits()?)))
            }
            _ => None,
        }
    }

    /// The value that a terminator compares with constants.
    fn compared_value(&self, end: Inst) -> Option<Value> {
        const MAX_EDGES: usize = 128;
        let f = &*self.f;
        let value = if f.opcode(end) == Opcode::Switch {
            // Merging would copy a large switch into many places.
            let allowed = (MAX_EDGES / (f.operands(end).len() / 2)).max(2);
            Some(f.operand(end, 0))
                .filter(|_| f.predecessors(f.block_of(end)).nth(allowed - 1).is_none())?
        } else {
            let test = f
                .as_opcode(as_conditional(f, end)?.0, Opcode::ICmp)
                .filter(|&test| f.has_one_use(test))?;
            ensure(matches!(f.op(test).predicate()?, Predicate::Eq | Predicate::Ne))?;
            self.as_case(f.operand(test, 1)).map(|_| f.operand(test, 0))?
        };
        let pointer = f.as_opcode(value, Opcode::PtrToInt).map(|cast| f.operand(cast, 0));
        let is_lossless = |&pointer: &Value| {
            let space = f
                .ty(pointer)
                .address_space()
                .filter(|&space| !self.module.layout.is_non_integral(space));
            space.map(|space| self.module.layout.pointer_bits(space)) == f.ty(value).int_bits()
        };
        Some(pointer.filter(is_lossless).unwrap_or(value))
    }

    fn cases_of(&self, end: Inst) -> Option<Cases> {
        let (f, weights) = (&*self.f, branch_weights(self.f, end));
        let weight = |index: usize| weights.as_ref().map_or(1, |weights| weights[index]);
        let has_weights = weights.is_some();
        if let Some((condition, targets)) = as_conditional(f, end) {
            let test = condition.as_inst()?;
            let equal = usize::from(f.op(test).predicate() == Some(Predicate::Ne));
            let cases = vec![(self.as_case(f.operand(test, 1))?, targets[equal], weight(equal))];
            return Some(Cases {
                default: (targets[1 - equal], weight(1 - equal)),
                cases,
                has_weights,
            });
        }
        let cases = f
            .switch_cases(end)
            .zip(1..)
            .map(|((case, to), index)| (case, to, weight(index)))
            .collect();
        Some(Cases { default: (f.targets(end).next()?, weight(0)), cases, has_weights })
    }

    pub(super) fn merge_comparisons(&mut self, block: Block, end: Inst) -> Applied {
        let value = self.compared_value(end)?;
        let only = self.f.single_predecessor(block).filter(|&from| from != block);
        let tests_it = |this: &Self, from: Block| {
            from != block && this.compared_value(end_of(this.f, from)) == Some(value)
        };
        if only
            .filter(|&from| tests_it(self, from))
            .and_then(|from| self.use_known_cases(from, block, end))
            .is_some()
        {
            return Some(());
        }
        let is_test = |inst: Inst| {
            inst == end || self.f.opcode(end) == Opcode::Br && self.f.operand(end, 0) == inst.into()
        };
        ensure(self.f.insts(block).all(is_test))?;
        let sources = distinct_predecessors(self.f, block).into_iter();
        sources.fold(None, |changed, from| {
            tests_it(self, from).then(|| self.merge_into(from, block, value)).flatten().or(changed)
        })
    }

    /// The edge into `block` says that the value is one constant, or none of several.
    fn use_known_cases(&mut self, from: Block, block: Block, end: Inst) -> Applied {
        let (earlier, own) = (self.cases_of(end_of(self.f, from))?, self.cases_of(end)?);
        let excluded: FxHashSet<Value> = earlier.cases.iter().map(|case| case.0.into()).collect();
        let target = match earlier.cases.iter().find(|case| case.1 == block) {
            Some(known) => {
                own.cases.iter().find(|case| case.0 == known.0).map_or(own.default.0, |case| case.1)
            }
            None if self.f.opcode(end) == Opcode::Switch => {
                return ensure(remove_cases(self.f, end, false, |_, case, _| {
                    excluded.contains(&case)
                }));
            }
            None => excluded.contains(&own.cases[0].0.into()).then_some(own.default.0)?,
        };
        let condition = jump_instead(self.f, block, target);
        erase_if_unused(self.module, self.f, condition);
        Some(())
    }

    /// Makes one switch of a predecessor's terminator and that of `block`.
    fn merge_into(&mut self, from: Block, block: Block, value: Value) -> Applied {
        let f = &mut *self.f;
        let (first, second) = (end_of(f, from), end_of(f, block));
        ensure(f.operands(first).len() / 2 <= MAX_CASES)?;
        let reached: FxHashSet<_> = f.targets(first).collect();
        for shared in distinct(f.targets(second).filter(|target| reached.contains(target))) {
            if f.phis(shared).any(|phi| f.incoming_value(phi, from) != f.incoming_value(phi, block))
            {
                split_edges(f, shared, &[block], ".fold.split")?;
            }
        }
        let (mut outer, inner) = (self.cases_of(first)?, self.cases_of(second)?);
        let (into_block, mut cases): (Vec<_>, Vec<_>) =
            outer.cases.iter().copied().partition(|case| case.1 == block);
        let kept = cases.len();
        let is_default = outer.default.0 == block;
        if is_default {
            let taken: FxHashSet<_> = cases.iter().map(|case| case.0).collect();
            cases.extend(
                inner
                    .cases
                    .iter()
                    .filter(|case| !taken.contains(&case.0) && case.1 != inner.default.0),
            );
            let total = inner.default.1 + cases[kept..].iter().map(|case| case.2).sum::<u64>();
            for (index, case) in cases.iter_mut().enumerate() {
                case.2 = case.2.saturating_mul(if index < kept { total } else { outer.default.1 });
            }
            outer.default = (inner.default.0, outer.default.1.saturating_mul(inner.default.1));
        } else {
            let mut open: FxHashMap<_, _> =
                into_block.iter().map(|case| (case.0, case.2)).collect();
            cases.extend(
                inner.cases.iter().filter_map(|case| Some((case.0, case.1, open.remove(&case.0)?))),
            );
            let others = into_block.iter().filter(|case| open.contains_key(&case.0));
            cases.extend(others.map(|case| (case.0, inner.default.0, case.2)));
        }
        let f = &mut *self.f;
        let mut endless = None;
        let new_targets = is_default
            .then_some(&mut outer.default.0)
            .into_iter()
            .chain(cases[kept..].iter_mut().map(|case| &mut case.1));
        let mut entered = Vec::new();
        for target in new_targets {
            if *target == block {
                *target = *endless.get_or_insert_with(|| f.add_block("infloop", None));
            }
            entered.push(*target);
        }
        endless.inspect(|&endless| _ = f.builder(Position::End(endless)).jump(endless));
        add_edges(f, &entered, block, from);
        let switch = self.add_switch(
            first,
            value,
            outer.default.0,
            cases.iter().map(|case| (case.0, case.1)),
        );
        if outer.has_weights || inner.has_weights {
            set_weights(
                self.f,
                switch,
                &Vec::from_iter(
                    [outer.default.1].into_iter().chain(cases.iter().map(|case| case.2)),
                ),
            );
        }
        copy_attachments(self.f, first, switch, &[MdKind::ANNOTATION, MdKind::LOOP]);
        copy_attachments(self.f, second, switch, &[MdKind::LOOP]);
        erase_terminator(self.module, self.f, first);
        Some(())
    }

    /// A pointer is compared as a number.
    pub(super) fn add_switch(
        &mut self,
        at: Inst,
        mut value: Value,
        default: Block,
        cases: impl Iterator<Item = (Constant, Block)>,
    ) -> Inst {
        let mut out = Emitter::before(self.module, self.f, at);
        if let Some(space) = out.f.ty(value).address_space() {
            value = out.cast(
                Opcode::PtrToInt,
                value,
                Type::int(self.module.layout.pointer_bits(space)),
                "magicptr",
            );
        }
        let pairs = cases.flat_map(|(case, target)| [case.into(), target.into()]);
        let operands: Vec<Value> = [value, default.into()].into_iter().chain(pairs).collect();
        out.inst(Op::new(Opcode::Switch, Type::VOID), &operands, "")
    }

    /// A block that only compares a switch's value once more, for a phi, becomes one of its cases.
    pub(super) fn fold_comparison_after_switch(
        &mut self,
        block: Block,
        test: Inst,
        next: Block,
    ) -> Applied {
        let f = &mut *self.f;
        let from = f.single_predecessor(block)?;
        let (switch, predicate, &[value, case]) =
            (end_of(f, from), f.op(test).predicate()?, f.operands(test))
        else {
            return None;
        };
        ensure(matches!(predicate, Predicate::Eq | Predicate::Ne) && f.cx.as_int(case).is_some())?;
        ensure(
            f.opcode(switch) == Opcode::Switch
                && f.operand(switch, 0) == value
                && f.has_one_use(test)
                && f.first_inst(block) == Some(test),
        )?;
        let outcome = |is_equal: bool| Constant::bool(is_equal == (predicate == Predicate::Eq));
        let known = f
            .switch_cases(switch)
            .find(|&(_, target)| target == block)
            .map(|(known, _)| case == known.into());
        let known = known
            .or(f.switch_cases(switch).any(|(other, _)| case == other.into()).then_some(false));
        let phi = f
            .users(test)
            .next()
            .filter(|&phi| f.opcode(phi) == Opcode::Phi && f.block_of(phi) == next);
        ensure(known.is_some() || phi.is_some() && f.phis(next).count() == 1)?;
        f.replace_all_uses(test, outcome(known.unwrap_or(false)));
        f.erase(test);
        if let Some(phi) = phi.filter(|_| known.is_none()) {
            let (edge, weights) =
                (f.add_block("switch.edge", Some(block)), branch_weights(f, switch));
            let jump = f.builder(Position::End(edge)).jump(next);
            f.set_location(jump, f.location(switch));
            f.push_operand(switch, case);
            f.push_operand(switch, edge);
            f.add_incoming(phi, outcome(true), edge);
            if let Some(mut weights) = weights {
                weights[0] = weights[0].div_ceil(2);
                weights.push(weights[0]);
                set_weights(f, switch, &weights);
            }
        }
        Some(())
    }

    /// Ends a block with a branch to the two places that a terminator on a select can lead to.
    pub(super) fn branch_on_select(
        &mut self,
        block: Block,
        select: Inst,
        targets: [Block; 2],
        weights: &[u64],
    ) {
        let (end, f) = (end_of(self.f, block), &mut *self.f);
        let (condition, mut others) = (f.operand(select, 0), Vec::from_iter(f.targets(end)));
        let [yes, no] = targets.map(|target| {
            others.iter().position(|&other| other == target).map(|at| others.remove(at))
        });
        let mut builder = f.builder(Position::Before(end));
        match (yes, no) {
            (Some(yes), Some(no)) if yes != no => {
                let branch = builder.branch(condition, yes, no);
                set_weights(
                    f,
                    branch,
                    if weights.first() == weights.last() { &[] } else { weights },
                );
            }
            (Some(only), _) | (_, Some(only)) => {
                builder.jump(only);
                others.extend(yes.and(no));
            }
            (None, None) => _ = builder.unreachable(),
        }
        others.into_iter().for_each(|other| remove_edge(f, block, other));
        erase_terminator(self.module, f, end);
    }
}
