//! Loop-closed SSA: a value leaves its loop only through a phi in an exit block, so that a loop
//! pass has only those phis to mend.
//!
//! ```text
//! loop:  %x = add …                     loop:  %x = add …
//! exit:  ret i32 %x             =>      exit:  %x.lcssa = phi i32 [ %x, %loop ]
//!                                              ret i32 %x.lcssa
//! ```

use crate::utils::debug_info::replace_in_record;
use crate::utils::phis::add_phi;
use crate::utils::ssa::{Definitions, block_of_use};
use litkit_analysis::effects::is_lifetime_marker;
use litkit_analysis::{Dominators, Loops, exit_blocks};
use litkit_graph::Loop;
use litkit_ir::{Block, Function, Inst, Module, Opcode, Position, Type, Use, Value};
use litkit_passes::{FunctionPass, FunctionUnit, Preserved, Statistic};
use rustc_hash::{FxHashMap, FxHashSet};

pub(crate) const PASS: FunctionPass = FunctionPass::new("lcssa", "LCSSAPass", run);

const CLOSED: Statistic =
    Statistic { topic: "lcssa", description: "Number of live out of a loop variables" };

pub(crate) fn run(unit: &mut FunctionUnit) -> Preserved {
    let (loops, dominators) = (unit.get::<Loops>(), unit.get::<Dominators>());
    let (exits, closed, changed) = Default::default();
    let mut closer = Closer {
        module: unit.module,
        f: unit.function,
        loops: &loops,
        dominators: &dominators,
        exits,
        closed,
        changed,
    };
    loops
        .roots()
        .iter()
        .flat_map(|&root| loops.inside_out(root))
        .for_each(|inner| closer.close_loop(inner));
    unit.log.count(CLOSED, closer.closed);
    Preserved::GRAPH.if_changed(closer.changed)
}

struct Closer<'a> {
    module: &'a Module,
    f: &'a mut Function,
    loops: &'a Loops,
    dominators: &'a Dominators,
    exits: FxHashMap<Loop, Vec<Block>>,
    closed: usize,
    changed: bool,
}

impl Closer<'_> {
    fn exits(&mut self, of: Loop) -> &[Block] {
        self.exits.entry(of).or_insert_with(|| exit_blocks(self.f, self.loops, of))
    }

    fn close_loop(&mut self, of: Loop) {
        let blocks = self.blocks_above_exits(of);
        let own = blocks.into_iter().filter(|&block| self.loops.loop_of(block) == Some(of));
        let can_leave = |&inst: &Inst| self.f.is_used(inst) && self.f.ty(inst) != Type::TOKEN;
        let mut pending: Vec<_> =
            own.flat_map(|block| self.f.insts(block)).filter(can_leave).collect();
        let mut added = Vec::new();
        while let Some(inst) = pending.pop() {
            let phis = self.close_value(inst);
            // An exit may lie in another loop, which the new phi then has to leave in the same way.
            let is_in_loop = |phi| self.loops.loop_of(self.f.block_of(phi)).is_some();
            pending.extend(phis.iter().filter(|&&phi| self.f.is_used(phi) && is_in_loop(phi)));
            added.extend(phis.into_iter().filter(|&phi| !self.f.is_used(phi)));
        }
        for phi in added {
            if !self.f.is_used(phi) {
                self.f.erase(phi);
            }
        }
    }

    /// Only what dominates an exit can be used outside.
    fn blocks_above_exits(&mut self, of: Loop) -> Vec<Block> {
        let (mut pending, mut seen, mut blocks) =
            (self.exits(of).to_vec(), FxHashSet::default(), Vec::new());
        while let Some(block) = pending.pop() {
            let above = self
                .dominators
                .parent(block)
                .filter(|&above| self.loops.contains(of, above) && seen.insert(above));
            blocks.extend(above);
            pending.extend(above);
        }
        blocks
    }

    /// Returns the phis that it adds.
    fn close_value(&mut self, inst: Inst) -> Vec<Inst> {
        let home = self.f.block_of(inst);
        let Some(of) = self.loops.loop_of(home) else { return Vec::new() };
        let mut outside = self.uses_outside(inst, of);
        if outside.is_empty() {
            return Vec::new();
        }
        (self.closed, self.changed) = (self.closed + 1, true);
        let exits = self.exits(of).to_vec();
        let (f, loops, dominators) = (&mut *self.f, self.loops, self.dominators);
        let mut phis = Vec::new();
        for exit in exits {
            if !dominators.is_available_in(f, inst, exit) {
                continue;
            }
            let phi = add_phi(f, Position::Start(exit), f.ty(inst), f.derived_name(inst, ".lcssa"));
            f.set_location(phi, f.location(inst));
            let sources: Vec<_> = f.predecessors(exit).collect();
            sources.iter().for_each(|&from| f.add_incoming(phi, inst, from));
            let from_outside =
                (0..sources.len()).filter(|&index| !loops.contains(of, sources[index]));
            outside.extend(from_outside.map(|index| f.operand_use(phi, index)));
            phis.push(phi);
        }
        let mut definitions = Definitions::new(f, dominators, inst, &phis);
        let only = if let [only] = phis[..] { Some(Value::from(only)) } else { None };
        match only {
            Some(only) => outside.into_iter().for_each(|operand| f.set_use(operand, only)),
            None => phis.extend(definitions.rewrite(f, &outside)),
        }
        for record in f.records_using(inst).collect::<Vec<_>>() {
            let block = f
                .record_owner(record)
                .map(|owner| f.block_of(owner))
                .filter(|&block| !loops.contains(of, block));
            if let Some(value) = block.and_then(|block| only.or(definitions.known_in(block))) {
                replace_in_record(f, record, inst.into(), value);
            }
        }
        phis
    }

    /// Uses that cannot run get poison instead, and lifetime markers, which cannot take a phi, go.
    fn uses_outside(&mut self, inst: Inst, of: Loop) -> Vec<Use> {
        let (f, module) = (&mut *self.f, self.module);
        let is_outside = |f: &Function, operand| !self.loops.contains(of, block_of_use(f, operand));
        let is_marker = |f: &Function, operand| is_lifetime_marker(module, f, f.user(operand));
        if f.opcode(inst) == Opcode::Alloca
            && f.uses(inst).any(|operand| is_marker(f, operand) && is_outside(f, operand))
        {
            let markers: Vec<_> = f
                .uses(inst)
                .filter(|&operand| is_marker(f, operand))
                .map(|operand| f.user(operand))
                .collect();
            markers.into_iter().for_each(|marker| f.erase(marker));
            self.changed = true;
        }
        let is_dead =
            |f: &Function, operand| !self.dominators.is_reachable(f.block_of(f.user(operand)));
        if f.uses(inst).any(|operand| is_dead(f, operand)) {
            f.replace_uses_if(inst, f.cx.poison(f.ty(inst)), is_dead);
            self.changed = true;
        }
        f.uses(inst).filter(|&operand| is_outside(f, operand)).collect()
    }
}
