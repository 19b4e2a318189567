//! Simplifies the control flow: joins and removes blocks, decides branches, and trades branches for
//! selects and switches. Each rule looks at one block and its neighbours.

mod chains;
mod comparisons;
mod conditions;
mod exceptions;
mod hoist;
mod options;
mod results;
mod sink;
mod speculate;
mod switches;
mod tables;
mod undefined;

pub(crate) use options::SETTINGS;

use crate::utils::branches::{as_conditional, fold_into_common_target};
use crate::utils::debug_info::merged_location;
use crate::utils::merging::{append_to_predecessor, fold_empty_block};
use crate::utils::phis::{add_phi, remove_duplicate_phis};
use crate::utils::terminators::{as_jump, end_of, fold_terminator};
use crate::utils::unreachable::{erase_blocks, is_emptied, remove_unreachable_blocks};
use litkit_analysis::Cfg;
use litkit_graph::reverse_postorder;
use litkit_ir::{
    Attr, Block, EntitySet, Function, Inst, Intrinsic, Module, Opcode, Position, TailKind,
};
use litkit_passes::{FunctionLevel, FunctionPass, FunctionUnit, Preserved, Run};
use litkit_values::Query;
use options::Options;

pub(crate) const PASS: FunctionPass =
    FunctionPass::with_parameters("simplifycfg", "SimplifyCFGPass", options::PARAMETERS, make);

/// Rules that undo each other must not keep the pass from ending.
const MAX_ROUNDS: usize = 100;

fn make(parameters: &[&str]) -> Result<Run<FunctionLevel>, String> {
    let options = Options::parse(parameters)?;
    Ok(Box::new(move |unit| run(unit, options.with_flags(unit.log))))
}

fn run(unit: &mut FunctionUnit, mut options: Options) -> Preserved {
    let (module, f) = (unit.module, &mut *unit.function);
    if module[f.global()].attrs().function(f.cx).has(f.cx, Attr::OptForFuzzing) {
        (options.speculates, options.simplifies_branches) = (false, false);
    }
    let mut changed = remove_unreachable_blocks(module, f);
    let mut simplifier = Simplifier { module, f, options, headers: EntitySet::new() };
    changed |= simplifier.merge_exits(Opcode::Ret) | simplifier.merge_exits(Opcode::Resume);
    for _ in 0..MAX_ROUNDS {
        if !simplifier.sweep_until_quiet() {
            break;
        }
        changed = true;
        if !remove_unreachable_blocks(module, simplifier.f) {
            break;
        }
    }
    Preserved::NONE.if_changed(changed)
}

struct Simplifier<'a> {
    module: &'a Module,
    f: &'a mut Function,
    options: Options,
    headers: EntitySet<Block>,
}

/// A rule gives `Some` if it has changed something.
type Applied = Option<()>;

impl Simplifier<'_> {
    fn query(&self) -> Query<'_> {
        Query::new(self.module, self.f)
    }

    fn has_attr(&self, attr: Attr) -> bool {
        self.module[self.f.global()].attrs().function(self.f.cx).has(self.f.cx, attr)
    }

    fn find_headers(&mut self) {
        let (f, mut seen) = (&*self.f, EntitySet::with_capacity(self.f.block_bound()));
        self.headers.clear();
        for block in reverse_postorder(&Cfg(f)) {
            seen.insert(block);
            f.successors(block)
                .filter(|&to| seen.contains(to))
                .for_each(|to| _ = self.headers.insert(to));
        }
    }

    fn sweep_until_quiet(&mut self) -> bool {
        if self.options.keeps_loops && self.f.next_block(self.f.entry()).is_some() {
            self.find_headers();
        }
        (0..MAX_ROUNDS).take_while(|_| self.sweep()).count() > 0
    }

    fn sweep(&mut self) -> bool {
        let mut changed = false;
        for block in self.f.blocks().collect::<Vec<_>>() {
            // A block that absorbs a long chain must not be looked at again for each link.
            for _ in 0..MAX_ROUNDS {
                if !self.f.has_block(block) {
                    break;
                }
                let Some(again) = self.simplify(block) else { break };
                changed = true;
                if !again {
                    break;
                }
            }
        }
        changed
    }

    /// If anything has changed, says whether the block should be looked at again at once.
    fn simplify(&mut self, block: Block) -> Option<bool> {
        let f = &mut *self.f;
        if block != f.entry() && f.predecessors(block).all(|from| from == block) {
            return (!is_emptied(f, block)).then(|| erase_blocks(f, &[block])).map(|()| false);
        }
        let changed = fold_terminator(self.module, f, block) | remove_duplicate_phis(f, block);
        if self.cut_undefined_edge(block).is_some() {
            return Some(true);
        }
        let is_done = append_to_predecessor(self.f, block).is_some()
            || self.options.sinks && self.sink_common(block).is_some()
            || self.options.speculates && self.flatten_if(block).is_some();
        if is_done {
            return Some(false);
        }
        let end = end_of(self.f, block);
        let applied = match self.f.opcode(end) {
            Opcode::Br => match as_jump(self.f, end) {
                Some(target) => self.simplify_jump(block, target).map(|()| false),
                None => self.simplify_branch(block, end).map(|()| true),
            },
            Opcode::Switch => self.simplify_switch(block, end).map(|()| true),
            Opcode::IndirectBr => self.simplify_computed_jump(block, end).map(|()| false),
            Opcode::Unreachable => self.simplify_unreachable(block, end).map(|()| false),
            Opcode::Resume => self.simplify_resume(block, end).map(|()| false),
            Opcode::CleanupRet => self.simplify_cleanup(block, end).map(|()| false),
            _ => None,
        };
        applied.or(changed.then_some(false))
    }

    fn simplify_jump(&mut self, block: Block, target: Block) -> Applied {
        let first = self.f.first_non_phi(block)?;
        let shapes_loop = self.options.keeps_loops
            && self.f.predecessors(block).nth(1).is_some()
            && (self.headers.contains(block) || self.headers.contains(target));
        match self.f.opcode(first) {
            Opcode::Br => (!shapes_loop && fold_empty_block(self.f, block)).then_some(()),
            _ if self.f.next_inst(first) != self.f.last_inst(block) => None,
            Opcode::ICmp => self.fold_comparison_after_switch(block, first, target),
            Opcode::LandingPad => self.merge_landing_pad(block, first, target),
            _ => None,
        }
    }

    fn simplify_branch(&mut self, block: Block, branch: Inst) -> Applied {
        let (_, targets) = as_conditional(self.f, branch)
            .filter(|(_, [a, b])| a != b && self.options.simplifies_branches)?;
        let Options { speculates, bonus, .. } = self.options;
        (self.merge_comparisons(block, branch))
            .or_else(|| self.chain_to_switch(block, branch))
            .or_else(|| self.decide_by_predecessor(block, branch))
            .or_else(|| {
                speculates.then(|| fold_into_common_target(self.module, self.f, block, bonus))?
            })
            .or_else(|| match targets.map(|target| self.f.single_predecessor(target).is_some()) {
                [true, true] => self.hoist_common(block, branch),
                [true, false] => self.speculate_block(branch, targets[0], targets[1]),
                [false, true] => self.speculate_block(branch, targets[1], targets[0]),
                [false, false] => None,
            })
            .or_else(|| self.thread_known_condition(block, branch))
            .or_else(|| self.merge_bare_branch(block, branch))
            .or_else(|| self.merge_crossed_branches(block, branch))
    }

    fn simplify_switch(&mut self, block: Block, switch: Inst) -> Applied {
        let Options { makes_ranges, forwards_conditions, makes_tables, .. } = self.options;
        (self.merge_comparisons(block, switch))
            .or_else(|| self.switch_on_select(block, switch))
            .or_else(|| makes_ranges.then(|| self.switch_to_range(block, switch))?)
            .or_else(|| self.remove_impossible_cases(block, switch))
            .or_else(|| self.switch_to_select(block, switch))
            .or_else(|| forwards_conditions.then(|| self.forward_condition(block, switch))?)
            .or_else(|| makes_tables.then(|| self.switch_to_table(block, switch))?)
            .or_else(|| self.hoist_common(block, switch))
            .or_else(|| self.merge_equal_arms(block, switch))
    }

    /// Leads all blocks that end with `ret`, or with `resume`, to one.
    fn merge_exits(&mut self, opcode: Opcode) -> bool {
        let (module, f) = (self.module, &mut *self.f);
        let is_bound = |inst| {
            f.op(inst).call().is_some_and(|call| call.tail == Some(TailKind::MustTail))
                || module.called_intrinsic(f, inst) == Some(Intrinsic::Deoptimize)
        };
        let is_free = |&end: &Inst| {
            f.opcode(end) == opcode && !f.insts_backwards(f.block_of(end)).take(3).any(is_bound)
        };
        let ends: Vec<_> = f.blocks().map(|block| end_of(f, block)).filter(is_free).collect();
        let &[first, _, ..] = &ends[..] else { return false };
        let name = format!("common.{}", opcode.name());
        let common = f.add_block(&name, Some(f.block_of(first)));
        let ty = f.operands(first).first().map(|&value| f.ty(value));
        let phi = ty.map(|ty| add_phi(f, Position::End(common), ty, name + ".op"));
        let exit = f.duplicate(first);
        f.insert(exit, Position::End(common));
        phi.inspect(|&phi| f.set_operand(exit, 0, phi));
        for end in ends {
            phi.inspect(|&phi| f.add_incoming(phi, f.operand(end, 0), f.block_of(end)));
            f.set_location(exit, merged_location(f.cx, f.location(exit), f.location(end)));
            f.builder(Position::Before(end)).jump(common);
            f.erase(end);
        }
        true
    }
}
