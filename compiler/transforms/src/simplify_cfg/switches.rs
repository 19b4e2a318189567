//! Switches and computed jumps that have fewer real choices than they list.

use super::{Applied, Simplifier};
use crate::utils::emit::Emitter;
use crate::utils::ensure;
use crate::utils::merging::distinct;
use crate::utils::phis::remove_edge;
use crate::utils::terminators::{
    as_jump, end_of, erase_terminator, is_only_unreachable, remove_cases, set_weights, target_for,
};
use litkit_analysis::profile::branch_weights;
use litkit_ir::{Block, Constant, ConstantKind, Inst, Opcode, Position, Predicate, Value};
use litkit_values::Int;
use rustc_hash::{FxHashMap, FxHashSet};

impl Simplifier<'_> {
    pub(super) fn switch_on_select(&mut self, block: Block, switch: Inst) -> Applied {
        let f = &*self.f;
        let select = f.as_opcode(f.operand(switch, 0), Opcode::Select)?;
        let arms = [f.operand(select, 1), f.operand(select, 2)];
        let targets = [target_for(f, switch, arms[0])?, target_for(f, switch, arms[1])?];
        let index = |arm| {
            f.switch_cases(switch).position(|(case, _)| arm == case.into()).map_or(0, |at| at + 1)
        };
        let weights =
            branch_weights(f, switch).map_or([0; 2], |all| arms.map(|arm| all[index(arm)]));
        self.branch_on_select(block, select, targets, &weights);
        Some(())
    }

    pub(super) fn simplify_computed_jump(&mut self, block: Block, jump: Inst) -> Applied {
        let (f, mut seen, mut index, mut changed) = (&mut *self.f, FxHashSet::default(), 1, None);
        while let Some(target) = f.operands(jump).get(index).and_then(|target| target.as_block()) {
            if f.is_address_taken(target) && seen.insert(target) {
                index += 1;
                continue;
            }
            remove_edge(f, block, target);
            let last = f.operands(jump).len() - 1;
            f.set_operand(jump, index, f.operand(jump, last));
            f.truncate_operands(jump, last);
            changed = Some(());
        }
        if let [_] | [_, _] = f.operands(jump) {
            let only = f.targets(jump).next();
            let mut builder = f.builder(Position::Before(jump));
            match only {
                Some(only) => builder.jump(only),
                None => builder.unreachable(),
            };
            erase_terminator(self.module, f, jump);
            return Some(());
        }
        let Some(select) = f.as_opcode(f.operand(jump, 0), Opcode::Select) else { return changed };
        let target = |index| match f.cx.constant(f.operand(select, index).as_constant()?) {
            ConstantKind::BlockAddress(home, target) if home == f.global() => Some(target),
            _ => None,
        };
        let Some((yes, no)) = target(1).zip(target(2)) else { return changed };
        self.branch_on_select(block, select, [yes, no], &[]);
        Some(())
    }

    /// For a switch with two targets, one of which gets a run of consecutive numbers.
    pub(super) fn switch_to_range(&mut self, block: Block, switch: Inst) -> Applied {
        let (f, query) = (&*self.f, self.query());
        let default = f.targets(switch).next().filter(|&default| !is_only_unreachable(f, default));
        let mut targets =
            default.into_iter().chain(f.switch_cases(switch).map(|(_, target)| target));
        let first = targets.next()?;
        let second = targets
            .find(|&target| target != first)
            .filter(|&second| targets.all(|t| t == first || t == second))?;
        let run_to = |target| {
            let cases =
                f.switch_cases(switch).filter(|case| case.1 == target && default != Some(target));
            let mut cases: Vec<Int> =
                cases.map(|(case, _)| query.int(case.into())).collect::<Option<_>>()?;
            cases.sort_by_key(|case| case.unsigned());
            let (least, count) = (*cases.first()?, cases.len() as u128);
            (cases.last()?.unsigned() - least.unsigned() == count - 1).then_some((least, count))
        };
        let (inside, outside, (least, count)) = run_to(first)
            .map(|run| (first, second, run))
            .or_else(|| Some((second, first, run_to(second)?)))?;
        let (value, ty, weights) =
            (f.operand(switch, 0), f.ty(f.operand(switch, 0)), branch_weights(f, switch));
        let (offset, size) =
            (query.constant(ty, -least), query.constant(ty, Int::new(least.bits(), count)));
        let is_everything = Int::new(least.bits(), count) == 0;
        let mut edges: Vec<_> = f.targets(switch).collect();
        drop(targets);
        let mut out = Emitter::before(self.module, self.f, switch);
        let mut shifted = value;
        if least != 0 {
            shifted = out.binary(Opcode::Add, value, offset, "");
            out.f.set_name(shifted, out.f.derived_name(value, ".off"));
        }
        let test = if is_everything {
            Constant::TRUE.into()
        } else {
            out.compare(Predicate::Ult, shifted, size, "switch")
        };
        let f = &mut *self.f;
        let branch = f.builder(Position::Before(switch)).branch(test, inside, outside);
        if let Some(weights) = weights {
            let total = |is_inside| {
                weights
                    .iter()
                    .zip(&edges)
                    .filter(|(_, to)| (**to == inside) == is_inside)
                    .map(|(weight, _)| weight)
                    .sum()
            };
            set_weights(f, branch, &[total(true), total(false)]);
        }
        for kept in [inside, outside] {
            edges.remove(edges.iter().position(|&target| target == kept)?);
        }
        edges.into_iter().for_each(|target| remove_edge(f, block, target));
        f.erase(switch);
        Some(())
    }

    /// By the bits that are known of the value. If the cases cover it, the default goes too.
    pub(super) fn remove_impossible_cases(&mut self, block: Block, switch: Inst) -> Applied {
        let (query, value) = (self.query().at(switch), self.f.operand(switch, 0));
        ensure(self.f.ty(value).int_bits()? <= 64)?;
        let (known, sign_bits) = (query.known(value), query.sign_bits(value));
        let is_possible = |case: Int| {
            case & known.zero == 0 && known.one.is_subset_of(case) && case.sign_bits() >= sign_bits
        };
        let cases: Vec<Int> =
            self.f.switch_cases(switch).filter_map(|(case, _)| query.int(case.into())).collect();
        if !cases.iter().all(|&case| is_possible(case)) {
            let is_dead = |f: &litkit_ir::Function, case, _| {
                f.cx.as_int(case)
                    .and_then(|case| Int::from_ap(&case))
                    .is_some_and(|case| !is_possible(case))
            };
            return ensure(remove_cases(self.f, switch, false, is_dead));
        }
        let (default, unknown) =
            (self.f.targets(switch).next()?, (!(known.zero | known.one)).count_ones());
        let missing = 1u64
            .checked_shl(unknown)?
            .checked_sub(cases.len() as u64)
            .filter(|&missing| missing == 0 || missing == 1 && unknown > 1)?;
        ensure(!is_only_unreachable(self.f, default))?;
        let last = query.constant(
            self.f.ty(value),
            cases.iter().fold(Int::zero(known.bits()), |all, &case| all ^ case),
        );
        let (mut weights, f) = (branch_weights(self.f, switch).unwrap_or_default(), &mut *self.f);
        if missing == 1 {
            // Over all possible values, each bit is set an even number of times.
            f.push_operand(switch, last);
            f.push_operand(switch, default);
            weights.extend(weights.first().copied());
        } else {
            remove_edge(f, block, default);
        }
        weights.iter_mut().take(usize::from(missing == 1)).for_each(|weight| *weight = 0);
        set_weights(f, switch, &weights);
        let nowhere = f.add_block(f.derived_name(block, ".unreachabledefault"), Some(default));
        f.builder(Position::End(nowhere)).unreachable();
        f.set_target(switch, 0, nowhere);
        Some(())
    }

    /// A phi that gets a case's own number gets the switch's value instead, so that arms become equal.
    pub(super) fn forward_condition(&mut self, block: Block, switch: Inst) -> Applied {
        let (f, mut found) = (&*self.f, Vec::new());
        for (case, target) in f.switch_cases(switch) {
            let onward = f
                .first_inst(target)
                .and_then(|first| as_jump(f, first))
                .filter(|_| f.single_predecessor(target).is_some());
            let (from, join) = onward.map_or((block, target), |join| (target, join));
            let is_only_edge =
                || from != block || f.targets(switch).filter(|&other| other == target).count() == 1;
            let places = f
                .phis(join)
                .filter_map(|phi| Some((phi, f.incoming_index(phi, from)?, from == block)));
            found.extend(
                places.filter(|&(phi, index, _)| {
                    f.operand(phi, index) == case.into() && is_only_edge()
                }),
            );
        }
        let mut counts = FxHashMap::<Inst, usize>::default();
        found.iter().for_each(|place| *counts.entry(place.0).or_default() += 1);
        found.retain(|&(phi, _, is_direct)| is_direct || counts[&phi] > 1);
        let value = Some(f.operand(switch, 0)).filter(|value| value.is_local())?;
        found.iter().for_each(|&(phi, index, _)| self.f.set_operand(phi, index, value));
        ensure(!found.is_empty())
    }

    /// Cases whose blocks only jump to the same place, with the same values for its phis, share one.
    pub(super) fn merge_equal_arms(&mut self, block: Block, switch: Inst) -> Applied {
        let f = &mut *self.f;
        let is_bare = |&arm: &Block| {
            f.first_inst(arm).is_some_and(|first| as_jump(f, first).is_some())
                && f.predecessors(arm).all(|from| from == block)
        };
        let mut arms = distinct(f.targets(switch));
        arms.retain(|arm| is_bare(arm));
        ensure(arms.len() > 1)?;
        let mut values = FxHashMap::<Block, Vec<Value>>::default();
        for join in distinct(arms.iter().filter_map(|&arm| as_jump(f, end_of(f, arm)))) {
            for (value, from) in f.phis(join).flat_map(|phi| f.incoming(phi)) {
                values.entry(from).or_default().push(value);
            }
        }
        let mut models = FxHashMap::default();
        let model = |&arm: &Block| {
            (arm, *models.entry((as_jump(f, end_of(f, arm)), values.remove(&arm))).or_insert(arm))
        };
        let replaced: Vec<_> = arms.iter().map(model).filter(|(arm, model)| arm != model).collect();
        replaced.iter().for_each(|&(arm, model)| f.replace_uses_if(arm, model, |_, _| true));
        ensure(!replaced.is_empty())
    }
}
