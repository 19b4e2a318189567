//! Global value numbering: removes instructions whose value is there already, on all paths or, by
//! adding a copy, on all but one.
//!
//! Blocks are visited in reverse postorder and each redundant instruction is replaced at once, so
//! equal values are the same value and need no numbers.

mod equalities;
mod forward;
mod loads;
mod partial;

use crate::utils::blocks::split_edges;
use crate::utils::debug_info::salvage;
use crate::utils::erase::simplify_away;
use crate::utils::expressions::{Expression, Purity, purity};
use crate::utils::merging::append_to_predecessor;
use crate::utils::{absorb, is_same_operation};
use litkit_analysis::effects::always_continues;
use litkit_analysis::{Cfg, Dominators};
use litkit_ir::{Block, EntitySet, Function, Inst, Module, Opcode, Value};
use litkit_memory::Aliasing;
use litkit_passes::{FunctionLevel, FunctionPass, FunctionUnit, Preserved, Run, Setting};
use litkit_values::Query;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

pub(crate) const PASS: FunctionPass = FunctionPass::with_parameters(
    "gvn",
    "GVNPass",
    "no-pre;pre;no-load-pre;load-pre;no-split-backedge-load-pre;split-backedge-load-pre;no-memdep;memdep;no-memoryssa;memoryssa",
    make,
);

const SCALAR_PRE: Setting =
    Setting::switch("enable-pre", "Copy an operation to the one predecessor that lacks it");
const LOAD_PRE: Setting =
    Setting::switch("enable-load-pre", "Copy a load to the one predecessor that lacks it");
const BACK_EDGES: Setting = Setting::switch(
    "enable-split-backedge-in-load-pre",
    "Split the back edge of a loop to put a load on it",
);
pub(crate) const SETTINGS: &[Setting] = &[SCALAR_PRE, LOAD_PRE, BACK_EDGES];

#[derive(Clone, Copy)]
struct Parameters {
    scalar_pre: bool,
    load_pre: bool,
    splits_back_edges: bool,
    searches_memory: bool,
}

fn make(parameters: &[&str]) -> Result<Run<FunctionLevel>, String> {
    let mut given = [None; 5];
    for parameter in parameters {
        let names = ["pre", "load-pre", "split-backedge-load-pre", "memdep", "memoryssa"];
        let index = names.iter().position(|&name| name == parameter.trim_start_matches("no-"));
        given[index.ok_or_else(|| format!("invalid GVN pass parameter '{parameter}'"))?] =
            Some(!parameter.starts_with("no-"));
    }
    Ok(Box::new(move |unit| {
        let choice = |index: usize, setting, default| {
            given[index].or(unit.log.switch(setting)).unwrap_or(default)
        };
        let (scalar_pre, load_pre, splits_back_edges) =
            (choice(0, SCALAR_PRE, true), choice(1, LOAD_PRE, true), choice(2, BACK_EDGES, false));
        run(
            unit,
            Parameters {
                scalar_pre,
                load_pre,
                splits_back_edges,
                searches_memory: given[3] != Some(false) || given[4] == Some(true),
            },
        )
    }))
}

/// A round is repeated only for the copies that were waiting for an edge to be split.
const MAX_ROUNDS: usize = 2;

fn run(unit: &mut FunctionUnit, parameters: Parameters) -> Preserved {
    let mut has_new_graph = false;
    for block in unit.function.blocks().collect::<Vec<_>>() {
        has_new_graph |= append_to_predecessor(unit.function, block).is_some();
    }
    let mut has_changed = has_new_graph;
    for round in 1..=MAX_ROUNDS {
        let dominators = if has_new_graph {
            Dominators::new(unit.function).into()
        } else {
            unit.get::<Dominators>()
        };
        let aliasing = crate::analyses::aliasing(unit);
        let mut numbering =
            Numbering::new(unit.module, unit.function, &dominators, aliasing, parameters);
        numbering.run();
        has_changed |= numbering.has_changed;
        let edges = numbering.edges_to_split;
        if edges.is_empty() || round == MAX_ROUNDS {
            break;
        }
        let f = &mut *unit.function;
        for (from, to) in edges {
            if f.successors(from).any(|next| next == to)
                && let Some(between) = split_edges(f, to, &[from], "")
            {
                let name = [f.name(from), b".", f.name(to), b"_crit_edge"].concat();
                f.set_name(between, name);
                f.place_block_after(between, from);
                (has_new_graph, has_changed) = (true, true);
            }
        }
    }
    if has_new_graph { Preserved::NONE } else { Preserved::GRAPH }.if_changed(has_changed)
}

/// Values, each with the block that dominates all places where it may be used.
type Scoped = SmallVec<[(Value, Block); 1]>;

/// How many of the latest entries for one key are tried.
const MAX_CANDIDATES: usize = 16;

struct Numbering<'a> {
    module: &'a Module,
    f: &'a mut Function,
    dominators: &'a Dominators,
    aliasing: Aliasing,
    parameters: Parameters,
    leaders: FxHashMap<Expression, Scoped>,
    /// What branches have shown values to be equal to.
    equals: FxHashMap<Value, Scoped>,
    visited: EntitySet<Block>,
    /// The edges that branches on constants never take, and the blocks that only those lead to.
    dead_edges: FxHashSet<(Block, Block)>,
    dead: EntitySet<Block>,
    /// Something before this point of the present block may keep control from reaching it.
    may_have_left: bool,
    edges_to_split: Vec<(Block, Block)>,
    has_changed: bool,
}

impl<'a> Numbering<'a> {
    fn new(
        module: &'a Module,
        f: &'a mut Function,
        dominators: &'a Dominators,
        aliasing: Aliasing,
        parameters: Parameters,
    ) -> Self {
        let (equals, visited, dead_edges, dead, edges_to_split) = Default::default();
        let leaders = FxHashMap::default();
        Numbering {
            module,
            f,
            dominators,
            aliasing,
            parameters,
            leaders,
            equals,
            visited,
            dead_edges,
            dead,
            may_have_left: false,
            edges_to_split,
            has_changed: false,
        }
    }

    fn query(&self) -> Query<'_> {
        Query::new(self.module, self.f).with_dominators(self.dominators)
    }

    fn run(&mut self) {
        let order = litkit_graph::reverse_postorder(&Cfg(self.f));
        for &block in &order {
            if !self.enter(block) {
                continue;
            }
            self.may_have_left = false;
            let mut next = self.f.first_inst(block);
            while let Some(inst) = next {
                next = self.f.next_inst(inst);
                let may_leave = !always_continues(self.module, self.f, inst);
                self.visit(inst, block);
                self.may_have_left |= may_leave;
            }
            self.leave(block);
        }
        // What a phi takes from a back edge is only now in its last form.
        for &block in &order {
            self.simplify_phis(block);
        }
    }

    fn simplify_phis(&mut self, block: Block) {
        if !self.dead_edges.is_empty() {
            self.rewrite_inputs(block, |this, value, from| {
                this.dead_edges
                    .contains(&(from, block))
                    .then(|| this.f.cx.poison(this.f.ty(value)).into())
            });
        }
        let phis: SmallVec<[Inst; 8]> = self.f.phis(block).collect();
        for (index, &phi) in phis.iter().enumerate() {
            let f = &*self.f;
            let is_same = |&&other: &&Inst| {
                f.op(other) == f.op(phi)
                    && f.operands(other) == f.operands(phi)
                    && f.incoming_blocks(other) == f.incoming_blocks(phi)
            };
            let twin =
                || phis[..index].iter().rev().take(32).find(is_same).map(|&twin| twin.into());
            if let Some(value) = self.query().simplify(phi).or_else(twin) {
                self.replace(phi, value);
            }
        }
    }

    fn replace(&mut self, inst: Inst, value: Value) {
        self.f.replace_all_uses(inst, value);
        self.aliasing.forget(self.query().underlying_object(value));
        self.erase(inst);
    }

    fn erase(&mut self, inst: Inst) {
        salvage(self.module, self.f, inst);
        self.f.erase(inst);
        self.has_changed = true;
    }

    /// The latest of some values that may be used in a block; a constant if there is one.
    fn usable(&self, values: &Scoped, block: Block) -> Option<Value> {
        let exists =
            |value: Value| value.as_inst().is_none_or(|inst| self.f.placed_in(inst).is_some());
        let candidates = values.iter().rev().take(MAX_CANDIDATES).chain(values.first());
        candidates
            .filter(|&&(value, scope)| self.dominators.dominates(scope, block) && exists(value))
            .map(|entry| entry.0)
            .min_by_key(|value| value.as_constant().is_none())
    }

    fn leader(&self, key: &Expression, block: Block) -> Option<Value> {
        self.usable(self.leaders.get(key)?, block)
    }

    fn visit(&mut self, inst: Inst, block: Block) {
        let opcode = self.f.opcode(inst);
        if opcode == Opcode::Phi {
            return;
        }
        self.apply_equalities(inst, block);
        self.has_changed |= simplify_away(self.module, self.f, self.dominators, inst);
        if self.f.placed_in(inst).is_none() {
            return;
        }
        let purity = purity(&self.query(), inst);
        if purity == Purity::None {
            match opcode {
                Opcode::Load if self.parameters.searches_memory => _ = self.load(inst, block),
                Opcode::Call => self.assumption(inst, block),
                _ => {}
            }
            return;
        }
        let key = Expression::of(&self.query(), inst);
        let can_stand_in = |value: &Value| {
            let is_unchanged = |first| {
                purity == Purity::Operands
                    || !self.aliasing.may_change_for_call(&self.query(), first, inst)
            };
            opcode != Opcode::Call
                || value.as_inst().is_some_and(|first| {
                    is_same_operation(self.f, first, inst) && is_unchanged(first)
                })
        };
        if let Some(leader) = self.leader(&key, block).filter(can_stand_in) {
            self.let_stand_for(leader, inst);
            let value = self.equal_value(leader, block).unwrap_or(leader);
            return self.replace(inst, value);
        }
        let value = self.merge_from_predecessors(inst, block).unwrap_or(inst.into());
        self.leaders.entry(key).or_default().push((value, block));
    }

    /// Weakens the promises of a value that is about to replace an instruction.
    fn let_stand_for(&mut self, value: Value, inst: Inst) {
        if let Some(kept) = value
            .as_inst()
            .filter(|&kept| kept != inst && self.f.opcode(kept) == self.f.opcode(inst))
        {
            absorb(self.module, self.f, kept, inst, false);
        }
    }
}
