//! Branches whose outcome follows from how they were reached, and pairs of branches that can be one.

use super::{Applied, Simplifier};
use crate::utils::blocks::split_edges;
use crate::utils::branches::{as_conditional, is_predictable, logical, negated, weights_towards};
use crate::utils::cost::ephemeral;
use crate::utils::emit::Emitter;
use crate::utils::erase::erase_if_unused;
use crate::utils::merging::{append_to_predecessor, distinct_predecessors, fold_single_entry_phis};
use crate::utils::phis::{copy_edge, phis_of, remove_edge};
use crate::utils::terminators::{end_of, set_weights};
use crate::utils::{ensure, simplified};
use litkit_analysis::effects::{call_has, is_trivially_dead};
use litkit_ir::{Attr, Block, Constant, Inst, Opcode, Position, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

impl Simplifier<'_> {
    pub(super) fn decide_by_predecessor(&mut self, block: Block, branch: Inst) -> Applied {
        let (earlier, targets) =
            as_conditional(self.f, end_of(self.f, self.f.single_predecessor(block)?))?;
        let condition = self.f.operand(branch, 0);
        ensure(targets[0] != targets[1] && condition.is_local())?;
        let holds = self.query().implies(earlier, targets[0] == block, condition)?;
        self.f.set_operand(branch, 0, Constant::bool(holds));
        erase_if_unused(self.module, self.f, condition);
        Some(())
    }

    /// Whether a block is small, may be copied, and keeps its values to itself.
    fn can_thread_through(&self, block: Block) -> bool {
        let (module, f) = (self.module, &*self.f);
        let limit = self.options.small_block as usize + 1;
        if f.insts(block).nth(4 * limit + 8).is_some() {
            return false;
        }
        let free = ephemeral(module, f, f.insts(block));
        let is_private = |inst| {
            f.users(inst).all(|user| f.block_of(user) == block && f.opcode(user) != Opcode::Phi)
        };
        let is_unique = |inst| {
            f.opcode(inst).is_eh_pad()
                || [Attr::NoDuplicate, Attr::Convergent]
                    .iter()
                    .any(|&a| call_has(module, f, inst, a))
        };
        f.insts(block).filter(|inst| f.opcode(*inst) != Opcode::Phi && !free.contains(inst)).count()
            <= limit
            && f.insts(block).all(|inst| is_private(inst) && !is_unique(inst))
    }

    /// Leads the predecessors that settle a block's branch past it, through a copy of the block.
    pub(super) fn thread_known_condition(&mut self, block: Block, branch: Inst) -> Applied {
        let (f, (condition, targets)) = (&*self.f, as_conditional(self.f, branch)?);
        let own = condition.as_inst().filter(|&inst| f.block_of(inst) == block);
        let known: SmallVec<[(bool, Block); 4]> = match own {
            Some(phi) if f.opcode(phi) != Opcode::Phi => return None,
            Some(phi) if f.operands(phi).len() == 1 => {
                fold_single_entry_phis(self.f, block);
                return Some(());
            }
            Some(phi) => f
                .incoming(phi)
                .filter_map(|(value, from)| Some((f.cx.as_u64(value)? == 1, from)))
                .collect(),
            None => {
                let on_edge = |from| {
                    let (other, [yes, no]) = as_conditional(f, end_of(f, from))?;
                    (other == condition && yes != no).then_some((yes == block, from))
                };
                f.predecessors(block).filter_map(on_edge).collect()
            }
        };
        let target_if = |holds: bool| targets[usize::from(!holds)];
        let &(holds, _) =
            known.iter().find(|&&(holds, from)| target_if(holds) != block && from != block)?;
        ensure(self.can_thread_through(block))?;
        let sources: Vec<_> = known
            .iter()
            .filter(|edge| edge.0 == holds && edge.1 != block)
            .map(|edge| edge.1)
            .collect();
        let (module, f, target) = (self.module, &mut *self.f, target_if(holds));
        let edge = split_edges(f, block, &sources, ".critedge")?;
        f.set_name(edge, f.derived_name(target, ".critedge"));
        f.place_block(edge, Some(target));
        copy_edge(f, target, block, edge);
        let (jump, mut copies) = (end_of(f, edge), FxHashMap::<Value, Value>::default());
        copies.insert(condition, Constant::bool(holds).into());
        for inst in f.insts(block).filter(|&inst| inst != branch).collect::<Vec<_>>() {
            if f.opcode(inst) == Opcode::Phi {
                copies.insert(inst.into(), f.incoming_value(inst, edge)?);
                continue;
            }
            let copy = crate::utils::clone::copy_inst(f, inst, Position::Before(jump), &copies);
            let value = simplified(module, f, copy);
            copies.insert(inst.into(), value.unwrap_or(copy.into()));
            if value.is_some() && is_trivially_dead(module, f, copy) {
                f.erase(copy);
            } else if !f.name(inst).is_empty() {
                f.set_name(copy, f.derived_name(inst, ".c"));
            }
        }
        remove_edge(f, edge, block);
        f.set_target(jump, 0, target);
        f.set_location(jump, f.location(branch));
        append_to_predecessor(f, edge);
        Some(())
    }

    /// For a block that only branches, after a branch with which it has a target in common.
    pub(super) fn merge_bare_branch(&mut self, block: Block, branch: Inst) -> Applied {
        ensure(self.f.first_inst(block) == Some(branch))?;
        let mut sources =
            distinct_predecessors(self.f, block).into_iter().filter(|&from| from != block);
        sources.find_map(|from| self.merge_branch_pair(from, block))
    }

    fn merge_branch_pair(&mut self, before: Block, block: Block) -> Applied {
        const MAX_PHIS: usize = 3;
        let (module, f) = (self.module, &mut *self.f);
        let (first, second) = (end_of(f, before), end_of(f, block));
        let ((earlier, first_targets), (later, targets)) =
            (as_conditional(f, first)?, as_conditional(f, second)?);
        let (a, b) = [(0, 0), (0, 1), (1, 0), (1, 1)]
            .into_iter()
            .find(|&(a, b)| first_targets[a] == targets[b])?;
        let (common, mut onward) = (targets[b], targets[1 - b]);
        ensure(
            common != block
                && !is_predictable(f, first, a)
                && f.phis(common).nth(MAX_PHIS).is_none(),
        )?;
        if onward == block {
            onward = f.add_block("infloop", None);
            f.builder(Position::End(onward)).jump(onward);
        }
        let earlier = if a == 1 { negated(f, first, earlier) } else { earlier };
        let later = if b == 1 { negated(f, first, later) } else { later };
        let weights = weights_towards(f, [(first, a), (second, b)]);
        f.set_operand(first, 0, earlier);
        let merged = logical(module, f, first, true, later);
        f.set_name(merged, "brmerge");
        f.set_operand(first, 0, merged);
        f.set_target(first, 0, common);
        f.set_target(first, 1, onward);
        weights.inspect(|weights| set_weights(f, first, weights));
        copy_edge(f, onward, block, before);
        for phi in phis_of(f, common) {
            let (index, other) = (f.incoming_index(phi, before)?, f.incoming_value(phi, block)?);
            let own = f.operand(phi, index);
            if own != other {
                let select = f.builder(Position::Before(first)).select(earlier, own, other);
                f.set_name(select, f.derived_name(own, ".mux"));
                f.set_operand(phi, index, select);
            }
        }
        Some(())
    }

    /// `a ? (b ? x : y) : (b ? y : x)` is `a ^ b ? y : x`.
    pub(super) fn merge_crossed_branches(&mut self, block: Block, branch: Inst) -> Applied {
        let (f, (outer, arms)) = (&*self.f, as_conditional(self.f, branch)?);
        let bare = |arm| {
            let (condition, targets) = as_conditional(f, f.first_inst(arm)?)?;
            let is_plain = |&target: &Block| {
                target != arm && target != block && f.phis(target).next().is_none()
            };
            (arm != block && targets.iter().all(is_plain)).then_some((condition, targets))
        };
        let ((inner, [x, y]), other) = (bare(arms[0])?, bare(arms[1])?);
        ensure(other == (inner, [y, x]))?;
        let differs =
            Emitter::before(self.module, self.f, branch).binary(Opcode::Xor, outer, inner, "");
        self.f.set_operand(branch, 0, differs);
        self.f.set_target(branch, 0, y);
        self.f.set_target(branch, 1, x);
        set_weights(self.f, branch, &[]);
        Some(())
    }
}
