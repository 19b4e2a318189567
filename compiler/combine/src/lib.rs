//! Rewrites instructions into fewer, simpler ones, and into LLVM's canonical forms. Blocks and
//! edges stay as they are.
//!
//! Most rewrites are lines of [`rules!`](litkit_rules::rules). A rewrite returns the value that
//! replaces the instruction, or the instruction itself if it has changed or erased it. Whatever it
//! makes or touches is visited again, so a rule takes one step and leaves the rest to others.

mod addresses;
mod aggregates;
mod allocations;
mod arithmetic;
mod branches;
mod calls;
mod casts;
mod choices;
mod combiner;
mod compare;
mod compare_constant;
mod conditions;
mod demanded;
mod float;
mod intrinsics;
mod library;
mod logic;
mod make;
mod memory;
mod negation;
mod permutations;
mod phis;
mod resize;
mod select;
mod shifts;
mod vectors;

use combiner::Combiner;
use litkit_analysis::effects::{
    always_continues, call_has, is_trivially_dead, may_read_memory, may_write_memory,
};
use litkit_analysis::{Cfg, Dominators};
use litkit_ir::{Attr, Context, Function, Module, Node};
use litkit_memory::Aliasing;
use prelude::*;

mod prelude {
    pub(crate) use crate::combiner::Combiner;
    pub(crate) use litkit_values::prelude::*;

    pub(crate) const NONE: Flags = Flags::empty();
    pub(crate) const NO_WRAP: Flags = Flags::NUW.union(Flags::NSW);

    /// The flags, if the condition holds.
    pub(crate) fn when(condition: bool, flags: Flags) -> Flags {
        if condition { flags } else { NONE }
    }
}

pub struct Options {
    pub aliasing: Aliasing,
    /// Move an instruction to the one block that uses it.
    pub sinks: bool,
    /// Called before an instruction is erased, to keep the debug records that use it.
    pub salvage: fn(&Module, &mut Function, Inst),
    pub merge_locations: fn(&'static Context, Option<Node>, Option<Node>) -> Option<Node>,
}

pub struct Report {
    pub has_changed: bool,
    /// It has given up, as some rewrites undo each other. The function is right all the same.
    pub is_stuck: bool,
}

pub fn combine(
    module: &Module,
    f: &mut Function,
    dominators: &Dominators,
    options: Options,
) -> Report {
    let order = litkit_graph::reverse_postorder(&Cfg(f));
    let mut budget = 64 * f.inst_bound() + 1000;
    let mut c = Combiner::new(module, f, dominators, options);
    c.start(&order);
    while budget > 0
        && let Some(inst) = c.next()
    {
        c.visit(inst);
        budget -= 1;
    }
    Report { has_changed: c.has_changed, is_stuck: budget == 0 }
}

impl Combiner<'_> {
    fn visit(&mut self, inst: Inst) {
        if is_trivially_dead(self.module, self.f, inst) {
            self.erase(inst);
            return;
        }
        if self.options.sinks {
            self.sink(inst);
        }
        self.enter(inst);
        let first_new = self.f.inst_bound();
        let simpler = self.f.is_used(inst).then(|| self.query().simplify(inst)).flatten();
        let Some(result) = simpler.or_else(|| self.rewrite(inst)) else { return };
        self.has_changed = true;
        if result != inst.into() {
            if result.as_inst().is_some_and(|new| litkit_ir::EntityRef::index(new) >= first_new)
                && self.f.name(result).is_empty()
            {
                self.f.take_name(result, inst);
                let note = self.f.attachment(inst, litkit_ir::MdKind::ANNOTATION);
                result.as_inst().filter(|_| note.is_some()).inspect(|&new| {
                    self.f.set_attachment(new, litkit_ir::MdKind::ANNOTATION, note)
                });
            }
            self.replace(inst, result);
        }
        if self.f.placed_in(inst).is_some() {
            if is_trivially_dead(self.module, self.f, inst) {
                self.erase(inst);
            } else {
                self.revisit_users(inst);
                self.revisit(inst.into());
            }
        }
    }

    fn rewrite(&mut self, inst: Inst) -> Option<Value> {
        use Opcode::*;
        let q = self.query();
        let root = &q.term(inst.into());
        if !matches!(root.kind.opcode(), Load | Store | Phi | Call | GetElementPtr | Br)
            && q.bits_of(root.ty).max(q.bits(root.args[0])) > Int::MAX_BITS
        {
            return None;
        }
        match root.kind.opcode() {
            opcode if opcode.is_binary() => self.binary(inst, root),
            opcode if opcode.is_cast() => self.cast(inst, root),
            FNeg => float::arithmetic(self, root),
            ICmp | FCmp => self.comparison(inst, root),
            Select => self.selection(inst, root),
            Phi => self.phi(inst),
            GetElementPtr => self.address(inst),
            Alloca => self.stack_slot(inst),
            Load => self.load(inst),
            Store => self.store(inst),
            Fence => self.fence(inst),
            AtomicRmw => self.atomic_update(inst),
            Call | Invoke => self.call(inst, root),
            ExtractValue => self.extract_value(inst),
            InsertValue => self.insert_value(inst),
            ExtractElement => vectors::extract(self, root),
            InsertElement => self.insert_element(inst, root),
            ShuffleVector => self.shuffle(inst),
            Freeze => self.freeze(inst, root),
            Br => self.branch(inst),
            Switch => self.switch(inst),
            Unreachable => self.before_unreachable(inst),
            _ => None,
        }
    }

    fn binary(&mut self, inst: Inst, root: &Term) -> Option<Value> {
        use Opcode::*;
        if root.kind.commutes() && self.order_operands(inst) {
            return Some(root.value);
        }
        let by_rules = match root.kind.opcode() {
            Add => arithmetic::add(self, root),
            Sub => arithmetic::subtract(self, root),
            Mul => arithmetic::multiply(self, root),
            UDiv | SDiv | URem | SRem => arithmetic::divide(self, root),
            Shl | LShr | AShr => shifts::shift(self, root),
            And | Or | Xor => self.demand_all(inst).or_else(|| logic::bitwise(self, root)),
            _ => {
                return float::arithmetic(self, root)
                    .or_else(|| self.push_into_choice(inst))
                    .or_else(|| self.push_under_shuffle(root));
            }
        };
        by_rules
            .or_else(|| arithmetic::regroup(self, root))
            .or_else(|| self.push_into_choice(inst))
            .or_else(|| {
                matches!(root.kind.opcode(), Add | Sub | Shl | LShr | AShr)
                    .then(|| self.demand_all(inst))?
            })
            .or_else(|| self.push_under_shuffle(root))
            .or_else(|| self.infer_flags(inst, root))
    }

    /// Moves an instruction into the one block that uses it, if that runs no more often.
    fn sink(&mut self, inst: Inst) {
        let (module, f, home) = (self.module, &*self.f, self.f.block_of(inst));
        let block_of = |operand| match f.user(operand) {
            phi if f.opcode(phi) == Opcode::Phi => f.incoming_blocks(phi)[f.operand_index(operand)],
            user => f.block_of(user),
        };
        let Some(target) = f.first_use(inst).map(block_of).filter(|&target| target != home) else {
            return;
        };
        let is_next = f.single_predecessor(target) == Some(home);
        let opcode = f.opcode(inst);
        let is_pinned = matches!(opcode, Opcode::Phi | Opcode::Alloca)
            || opcode.is_eh_pad()
            || opcode.is_terminator()
            || f.ty(inst) == Type::TOKEN;
        if is_pinned
            || !is_next && f.successors(target).next().is_some()
            || !f
                .uses(inst)
                .enumerate()
                .all(|(count, operand)| count < 32 && block_of(operand) == target)
        {
            return;
        }
        let mut rest = std::iter::successors(Some(inst), |&inst| f.next_inst(inst)).enumerate();
        let can_move = !may_write_memory(module, f, inst)
            && always_continues(module, f, inst)
            && !call_has(module, f, inst, Attr::Convergent)
            && (!may_read_memory(module, f, inst)
                || is_next
                    && rest
                        .all(|(count, later)| count < 64 && !may_write_memory(module, f, later)))
            && self.dominators.is_reachable(target)
            && f.first_non_phi(target).is_some_and(|first| f.opcode(first) != Opcode::CatchSwitch);
        if can_move {
            self.move_with_debug_uses(inst, target);
            self.revisit_operands(inst);
            self.has_changed = true;
        }
    }

    /// The debug records that use a sunk instruction follow it, and those that stay do without it.
    fn move_with_debug_uses(&mut self, inst: Inst, target: litkit_ir::Block) {
        let f = &mut *self.f;
        let home = f.block_of(inst);
        let is_at_home = |&record: &_| {
            f.record_owner(record).is_some_and(|owner| f.block_of(owner) == home)
                && f.record(record).kind == litkit_ir::RecordKind::Value
        };
        let records: Vec<_> = f.records_using(inst).filter(is_at_home).collect();
        let has_records = f.debug_uses(inst).next().is_some();
        let copies: Vec<_> = records.into_iter().map(|record| f.copy_record(record)).collect();
        if has_records {
            (self.options.salvage)(self.module, f, inst);
            let left: Vec<_> = f
                .records_using(inst)
                .filter(|&record| {
                    f.record_owner(record).is_some_and(|owner| f.block_of(owner) != target)
                })
                .collect();
            for wrapped in left
                .into_iter()
                .flat_map(|record| f.record(record).operands())
                .filter_map(Value::as_wrapped)
                .collect::<Vec<_>>()
            {
                while let Some(index) =
                    f.wrapped_values(wrapped).iter().position(|&value| value == inst.into())
                {
                    f.set_wrapped_value(wrapped, index, f.cx.poison(f.ty(inst)));
                }
            }
        }
        f.insert(inst, f.insertion_point(target));
        for copy in copies {
            f.insert_record(copy, litkit_ir::Position::After(inst));
        }
    }
}
