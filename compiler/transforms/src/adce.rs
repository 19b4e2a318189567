//! Assumes that every instruction and branch is dead until something with an effect is found to
//! need it. A branch is needed if it decides whether a live block runs, or closes a loop.

use crate::analyses::MemoryVersions;
use crate::utils::debug_info::salvage;
use crate::utils::terminators::{end_of, jump_instead};
use litkit_analysis::effects::{always_continues, may_write_memory};
use litkit_analysis::{Cfg, PostDominators};
use litkit_ir::{
    Block, EntitySet, Field, Function, Inst, Module, Opcode, RecordKind, SecondaryMap,
};
use litkit_passes::{FunctionPass, FunctionUnit, Preserved, Setting};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;
use std::cmp::Reverse;

pub(crate) const PASS: FunctionPass = FunctionPass::new("adce", "ADCEPass", run);

const REMOVES_LOOPS: Setting = Setting::switch(
    "adce-remove-loops",
    "Take loops without effect for dead, even if they may not end",
);
const REMOVES_BRANCHES: Setting =
    Setting::switch("adce-remove-control-flow", "Remove branches that decide nothing");
pub(crate) const SETTINGS: &[Setting] = &[REMOVES_LOOPS, REMOVES_BRANCHES];

struct Liveness<'a> {
    f: &'a Function,
    /// The blocks whose branches decide whether each block runs.
    deciders: SecondaryMap<Block, SmallVec<[Block; 2]>>,
    insts: EntitySet<Inst>,
    blocks: EntitySet<Block>,
    pending: Vec<Inst>,
}

impl Liveness<'_> {
    fn mark(&mut self, inst: Inst) {
        self.pending.extend(self.insts.insert(inst).then_some(inst));
    }

    fn mark_block(&mut self, block: Block) {
        if self.blocks.insert(block) {
            std::mem::take(&mut self.deciders[block])
                .into_iter()
                .for_each(|decider| self.mark(end_of(self.f, decider)));
        }
    }

    fn propagate(&mut self) {
        let f = self.f;
        while let Some(inst) = self.pending.pop() {
            self.mark_block(f.block_of(inst));
            f.operands(inst)
                .iter()
                .filter_map(|operand| operand.as_inst())
                .for_each(|operand| self.mark(operand));
            if f.opcode(inst) == Opcode::Phi {
                f.incoming_blocks(inst).iter().for_each(|&from| self.mark(end_of(f, from)));
            }
        }
    }
}

fn run(unit: &mut FunctionUnit) -> Preserved {
    let after = unit.get::<PostDominators>();
    let (module, f) = (unit.module, &*unit.function);
    let mut live = Liveness {
        f,
        deciders: SecondaryMap::new(),
        insts: EntitySet::new(),
        blocks: EntitySet::new(),
        pending: Vec::new(),
    };
    let mut places: SecondaryMap<Block, usize> = SecondaryMap::new();
    litkit_graph::postorder(&Cfg(f))
        .into_iter()
        .enumerate()
        .for_each(|(index, block)| places[block] = index + 1);
    let (keeps_loops, keeps_branches) = (
        unit.log.switch(REMOVES_LOOPS) != Some(true),
        unit.log.switch(REMOVES_BRANCHES) == Some(false),
    );
    for block in f.blocks() {
        let (end, join) = (end_of(f, block), after.parent(block));
        for next in f.successors(block) {
            for decided in after.ancestors(next).take_while(|&decided| Some(decided) != join) {
                if live.deciders[decided].last() == Some(&block) {
                    break;
                }
                live.deciders[decided].push(block);
            }
        }
        let closes_loop = keeps_loops
            && places[block] > 0
            && f.successors(block).any(|next| places[next] >= places[block]);
        if keeps_branches
            || closes_loop
            || join.is_none()
            || !matches!(f.opcode(end), Opcode::Br | Opcode::Switch)
        {
            live.mark(end);
        }
        let has_effect = |&inst: &Inst| {
            inst != end
                && !profiles_constant(module, f, inst)
                && (may_write_memory(module, f, inst)
                    || !always_continues(module, f, inst)
                    || f.opcode(inst).is_eh_pad())
        };
        f.insts(block).filter(has_effect).for_each(|inst| live.mark(inst));
    }
    live.propagate();
    let is_live = live.insts;
    let dead: Vec<_> = f
        .all_insts()
        .filter(|&inst| {
            !is_live.contains(inst)
                && (!f.opcode(inst).is_terminator() || f.operands(inst).len() > 1)
        })
        .collect();
    let (branches, others): (Vec<_>, Vec<_>) =
        dead.iter().partition(|&&inst| f.opcode(inst).is_terminator());
    let nearness = if branches.is_empty() { places } else { nearness_to_exit(f, &after) };
    let f = &mut *unit.function;
    for &inst in others.iter().rev() {
        salvage(module, f, inst);
        f.erase(inst);
    }
    let has_lost_records = f.may_have_records() && drop_records_of_empty_scopes(f);
    for &branch in &branches {
        if let Some(target) = f.targets(branch).min_by_key(|&target| Reverse(nearness[target])) {
            jump_instead(f, f.block_of(branch), target);
        }
    }
    match (dead.is_empty(), branches.is_empty()) {
        (true, _) => Preserved::GRAPH.and::<MemoryVersions>().if_changed(has_lost_records),
        (_, true) => Preserved::GRAPH,
        _ => Preserved::NONE,
    }
}

/// A profile of the values of a constant would say nothing.
fn profiles_constant(module: &Module, f: &Function, inst: Inst) -> bool {
    f.direct_callee(inst)
        .is_some_and(|callee| module.name(callee) == b"__llvm_profile_instrument_target")
        && f.call_args(inst).first().is_some_and(|value| value.as_constant().is_some())
}

/// A rank for each block, such that every block but a last one leads to one of a higher rank: a
/// postorder of the reversed graph.
fn nearness_to_exit(f: &Function, after: &PostDominators) -> SecondaryMap<Block, usize> {
    let (mut ranks, mut seen, mut count) = (SecondaryMap::new(), EntitySet::new(), 0);
    let exits = f.blocks().filter(|&block| f.successors(block).next().is_none());
    let endless = f.blocks().filter(|&block| after.parent(block).is_none());
    for root in exits.chain(endless) {
        let mut path = Vec::from_iter(seen.insert(root).then(|| (root, f.predecessors(root))));
        while let Some((block, earlier)) = path.last_mut() {
            match earlier.find(|&from| seen.insert(from)) {
                Some(from) => path.push((from, f.predecessors(from))),
                None => {
                    count += 1;
                    ranks[*block] = count;
                    path.pop();
                }
            }
        }
    }
    ranks
}

/// A debugger can never stop in a scope without instructions, so its variables need no values.
fn drop_records_of_empty_scopes(f: &mut Function) -> bool {
    let (cx, mut live) = (f.cx, FxHashSet::default());
    let mut pending: Vec<_> = f.all_insts().filter_map(|inst| f.location(inst)).collect();
    while let Some(node) = pending.pop() {
        if live.insert(node) {
            pending.extend(
                [Field::Scope, Field::InlinedAt]
                    .into_iter()
                    .filter_map(|field| cx.node(node).node(field)),
            );
        }
    }
    let scope = |record| cx.node(f.record(record).location?).node(Field::Scope);
    let is_dead = |&record: &_| {
        f.record(record).kind != RecordKind::Assign
            && scope(record).is_some_and(|scope| !live.contains(&scope))
    };
    let dead: Vec<_> =
        f.all_insts().flat_map(|inst| f.records(inst)).copied().filter(is_dead).collect();
    dead.iter().for_each(|&record| f.erase_record(record));
    !dead.is_empty()
}
