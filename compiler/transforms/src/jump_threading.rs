//! Where it is known on an edge into a small block which way that block will branch, gives the edge
//! a copy of the block that goes straight there.
//!
//! ```text
//! a:  br label %b                          a:  br label %yes
//! b:  %p = phi i32 [ 0, %a ], …      =>    b:  %p = phi i32 …
//!     %c = icmp eq i32 %p, 0                   %c = icmp eq i32 %p, 0
//!     br i1 %c, label %yes, label %no          br i1 %c, label %yes, label %no
//! ```

use crate::utils::blocks::split_edges;
use crate::utils::branches::as_conditional;
use crate::utils::clone::{Copies, copy_inst, mapped};
use crate::utils::cost::cost;
use crate::utils::ensure;
use crate::utils::erase::erase_if_dead;
use crate::utils::merging::{append_to_predecessor, distinct_predecessors};
use crate::utils::phis::phis_of;
use crate::utils::ssa::{block_of_use, merge_copies};
use crate::utils::terminators::{end_of, fold_terminator, jump_instead, target_for};
use crate::utils::unreachable::remove_unreachable_blocks;
use litkit_analysis::Cfg;
use litkit_analysis::effects::call_has;
use litkit_ir::{
    Attr, Block, Constant, EntitySet, Function, Inst, Intrinsic, Module, Opcode, Position,
    SecondaryMap, Type, Use, Value,
};
use litkit_passes::{FunctionPass, FunctionUnit, Preserved, Setting};
use litkit_values::{Query, Term};
use smallvec::SmallVec;

pub(crate) const PASS: FunctionPass = FunctionPass::new("jump-threading", "JumpThreadingPass", run);

const THRESHOLD: Setting = Setting::number(
    "jump-threading-threshold",
    "The size of the largest block that is copied for an edge",
);
pub(crate) const SETTINGS: &[Setting] = &[THRESHOLD];

/// A block with more instructions or predecessors, or whose values live through more blocks, is left alone.
const MAX_INSTS: usize = 32;
const MAX_SOURCES: usize = 64;
const MAX_LIVE_RANGE: usize = 256;

fn run(unit: &mut FunctionUnit) -> Preserved {
    let (module, f) = (unit.module, &mut *unit.function);
    let is_small = Query::new(module, f).function_has(Attr::MinSize);
    let threshold = unit.log.number(THRESHOLD).unwrap_or(if is_small { 3 } else { 6 }) as u32;
    let order = litkit_graph::reverse_postorder(&Cfg(f));
    let mut places: SecondaryMap<Block, usize> = SecondaryMap::new();
    order.iter().enumerate().for_each(|(index, &block)| places[block] = index + 1);
    // Threading through or into the head of a loop would give the loop a second entry.
    let mut headers = EntitySet::new();
    for block in f.blocks() {
        f.successors(block)
            .filter(|&to| places[to] <= places[block] || places[block] == 0)
            .for_each(|to| _ = headers.insert(to));
    }
    let mut threader = Threader { module, f, headers, threshold };
    let mut has_changed = false;
    for block in order {
        while threader.thread(block).is_some() {
            has_changed = true;
        }
    }
    if has_changed {
        remove_unreachable_blocks(module, f);
    }
    Preserved::NONE.if_changed(has_changed)
}

struct Threader<'a> {
    module: &'a Module,
    f: &'a mut Function,
    headers: EntitySet<Block>,
    threshold: u32,
}

impl Threader<'_> {
    /// Threads the edges into a block that lead to one target.
    fn thread(&mut self, block: Block) -> Option<()> {
        let f = &*self.f;
        let end = f.terminator(block).filter(|&end| {
            matches!(f.opcode(end), Opcode::Br | Opcode::Switch) && f.operands(end).len() > 1
        })?;
        ensure(
            !self.headers.contains(block)
                && f.predecessors(block).nth(1).is_some()
                && f.predecessors(block).nth(MAX_SOURCES).is_none(),
        )?;
        ensure(f.insts(block).nth(MAX_INSTS).is_none() && !f.is_address_taken(block))?;
        let target_from = |from: Block| {
            let is_plain = matches!(f.opcode(end_of(f, from)), Opcode::Br | Opcode::Switch);
            let value = self
                .value_on_edge(f.operand(end, 0), block, from, 4)
                .filter(|&value| is_plain && f.cx.as_int(value).is_some())?;
            Some((from, target_for(f, end, value).filter(|&to| !self.headers.contains(to))?))
        };
        let sources = distinct_predecessors(f, block);
        let known: SmallVec<[(Block, Block); 4]> =
            sources.iter().filter_map(|&from| target_from(from)).collect();
        let target = known.first()?.1;
        let threaded: SmallVec<[Block; 4]> =
            known.iter().filter(|edge| edge.1 == target).map(|edge| edge.0).collect();
        if threaded.len() == sources.len() {
            let condition = jump_instead(self.f, block, target);
            condition
                .as_inst()
                .into_iter()
                .for_each(|condition| _ = erase_if_dead(self.module, self.f, condition));
            return Some(());
        }
        ensure(self.can_copy(block, end))?;
        let copy = split_edges(self.f, block, &threaded, ".thread")?;
        self.copy_into(copy, block, target);
        append_to_predecessor(self.f, copy);
        fold_terminator(self.module, self.f, block);
        Some(())
    }

    /// What a value of a block, or one from before it, is when control comes from `from`.
    fn value_on_edge(&self, value: Value, block: Block, from: Block, depth: u32) -> Option<Value> {
        let f = &*self.f;
        let q = Query::new(self.module, f).at(end_of(f, from));
        let (value, term) = match value.as_inst().filter(|&inst| f.block_of(inst) == block) {
            Some(phi) if f.opcode(phi) == Opcode::Phi => (f.incoming_value(phi, from)?, None),
            Some(inst) => {
                let opcode = f.opcode(inst);
                ensure(
                    depth > 0
                        && (opcode.is_binary()
                            || opcode.is_cast()
                            || matches!(
                                opcode,
                                Opcode::ICmp | Opcode::Select | Opcode::ExtractValue
                            )),
                )?;
                let operands: SmallVec<[Value; 3]> = f
                    .operands(inst)
                    .iter()
                    .map(|&operand| self.value_on_edge(operand, block, from, depth - 1))
                    .collect::<Option<_>>()?;
                match q
                    .at_depth(if operands[..] == *f.operands(inst) { 5 } else { 3 })
                    .simplify_op(f.op(inst), &operands)
                {
                    Some(simpler) => (simpler, None),
                    None => (
                        value,
                        Some(Term::new(
                            f.op(inst).predicate()?,
                            f.op(inst).flags,
                            f.ty(inst),
                            &operands,
                        )),
                    ),
                }
            }
            None => (value, None),
        };
        if f.ty(value) != Type::I1 || value.as_constant().is_some() {
            return term.is_none().then_some(value);
        }
        // The branches on the way may have tested it.
        let test = term.unwrap_or_else(|| q.term(value));
        let mut edges = std::iter::successors(Some((from, block)), |&(from, _)| {
            Some((f.single_predecessor(from)?, from))
        })
        .take(3);
        let decided = edges.find_map(|(from, to)| {
            let (condition, [yes, no]) = as_conditional(f, end_of(f, from))?;
            q.term_implies(&q.term(condition), to == yes, &test).filter(|_| yes != no)
        });
        decided.map(|holds| Constant::bool(holds).into()).or(term.is_none().then_some(value))
    }

    fn uses_outside(&self, inst: Inst, block: Block) -> SmallVec<[Use; 8]> {
        self.f.uses(inst).filter(|&operand| block_of_use(self.f, operand) != block).collect()
    }

    fn can_copy(&self, block: Block, end: Inst) -> bool {
        let (module, f) = (self.module, &*self.f);
        let is_unique = |inst| {
            f.ty(inst) == Type::TOKEN
                || f.opcode(inst) == Opcode::Alloca
                || f.opcode(inst).is_eh_pad()
                || call_has(module, f, inst, Attr::NoDuplicate)
                || call_has(module, f, inst, Attr::Convergent)
                || module.called_intrinsic(f, inst) == Some(Intrinsic::NoaliasScopeDecl)
        };
        let size: u32 = f
            .insts(block)
            .filter(|&inst| inst != end && f.opcode(inst) != Opcode::Phi)
            .map(|inst| cost(module, f, inst))
            .sum();
        if size > self.threshold + if f.opcode(end) == Opcode::Switch { 6 } else { 0 }
            || f.insts(block).any(is_unique)
        {
            return false;
        }
        let mut seen: rustc_hash::FxHashSet<Block> = [block].into_iter().collect();
        let mut pending: Vec<_> = f
            .insts(block)
            .flat_map(|inst| f.uses(inst))
            .map(|operand| block_of_use(f, operand))
            .collect();
        while let Some(next) = pending.pop().filter(|_| seen.len() <= MAX_LIVE_RANGE) {
            if seen.insert(next) {
                pending.extend(f.predecessors(next));
            }
        }
        seen.len() <= MAX_LIVE_RANGE
    }

    /// Makes `copy`, which only jumps to `block`, do what that does and then go to `target`.
    fn copy_into(&mut self, copy: Block, block: Block, target: Block) {
        let (jump, mut copies) = (end_of(self.f, copy), Copies::default());
        let originals: SmallVec<[Inst; 16]> =
            self.f.insts(block).filter(|&inst| !self.f.opcode(inst).is_terminator()).collect();
        for &inst in &originals {
            let value = match (self.f.opcode(inst) == Opcode::Phi)
                .then(|| self.f.incoming_index(inst, copy))
                .flatten()
            {
                Some(index) => {
                    let value = self.f.operand(inst, index);
                    self.f.remove_incoming(inst, index);
                    value
                }
                None => {
                    let new = copy_inst(self.f, inst, Position::Before(jump), &copies);
                    self.f.set_name(new, self.f.derived_name(inst, ""));
                    Query::new(self.module, self.f).shallow().simplify(new).unwrap_or(new.into())
                }
            };
            copies.insert(inst.into(), value);
        }
        self.f.set_operand(jump, 0, target);
        for phi in phis_of(self.f, target) {
            self.f
                .incoming_value(phi, block)
                .into_iter()
                .for_each(|value| self.f.add_incoming(phi, mapped(&copies, value), copy));
        }
        for inst in originals {
            let uses = self.uses_outside(inst, block);
            merge_copies(self.f, inst, (copy, mapped(&copies, inst)), &uses);
        }
        for inst in self.f.insts_backwards(copy).collect::<Vec<_>>() {
            erase_if_dead(self.module, self.f, inst);
        }
    }
}
