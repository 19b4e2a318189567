//! What inlining a call would add to its caller: the callee's instructions, less those that its
//! arguments make constant, dead or promotable. The walk stops once the sum is too high.

use super::attributes::{function_attrs, obstacle};
use super::threshold::{Allowance, Tuning};
use crate::utils::cost::ephemeral;
use crate::utils::terminators::{end_of, target_for};
use litkit_analysis::effects::argument_has;
use litkit_analysis::{Cfg, Dominators, Loops};
use litkit_ir::{
    Arg, Attr, AttrSet, Block, CallingConv, EntityRef, EntitySet, Flags, Function, Inst, Module,
    Opcode, Value,
};
use litkit_values::Query;
use rustc_hash::{FxHashMap, FxHashSet};

/// The cost of an ordinary instruction.
pub(super) const INSTRUCTION: i64 = 5;
const LAST_CALL_BONUS: i64 = 15_000;
const COLD_CONVENTION_PENALTY: i64 = 2000;
const LOOP_PENALTY: i64 = 25;

/// What would be known of one of the callee's values.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Fact {
    pub constant: Option<Value>,
    /// It is this far from a pointer of the caller's.
    pub place: Option<(Value, i64)>,
    /// It points into this alloca of the caller's.
    pub slot: Option<Inst>,
    pub is_non_null: bool,
}

pub(super) struct Estimate<'a> {
    pub module: &'a Module,
    pub tuning: &'a Tuning,
    pub callee: &'a Function,
    pub facts: FxHashMap<Value, Fact>,
    /// For each slot that can still be promoted, the cost that this has saved.
    pub savings: FxHashMap<Inst, i64>,
    /// The addresses that were loaded, until something may have written memory.
    pub loaded: Option<FxHashSet<Value>>,
    pub reloads: i64,
    pub dead: EntitySet<Block>,
    pub decided: FxHashMap<Block, Block>,
    pub cost: i64,
    pub threshold: i64,
    pub frame: u64,
    pub has_return: bool,
    /// The walk has seen every block that can run.
    pub is_complete: bool,
    pub forbids_copies: bool,
    /// Calls that become direct are looked into, but only one level deep.
    pub is_outermost: bool,
    /// The walk goes on past the threshold, so that a remark has the whole cost.
    pub is_thorough: bool,
}

/// A call as the estimate needs it.
pub(super) struct Circumstances {
    pub allowance: Allowance,
    pub is_last_call: bool,
    pub is_recursive_caller: bool,
    pub is_for_size: bool,
}

/// The number in a string attribute.
pub(super) fn number_attr(module: &Module, sets: &[AttrSet], key: &str) -> Option<i64> {
    sets.iter().find_map(|set| str::from_utf8(set.string(module.cx, key)?).ok()?.parse().ok())
}

impl<'a> Estimate<'a> {
    pub(super) fn new(module: &'a Module, tuning: &'a Tuning, callee: &'a Function) -> Self {
        let (facts, savings, dead, decided, loaded) = Default::default();
        Estimate {
            module,
            tuning,
            callee,
            facts,
            savings,
            dead,
            decided,
            loaded: Some(loaded),
            reloads: 0,
            cost: 0,
            threshold: 0,
            frame: 0,
            has_return: false,
            is_complete: false,
            forbids_copies: false,
            is_outermost: true,
            is_thorough: false,
        }
    }

    /// Learns the arguments of a call in `f`, and takes off what making the call costs.
    pub(super) fn enter(&mut self, f: &Function, call: Inst) {
        let (module, query) = (self.module, Query::new(self.module, f));
        let attrs = f.op(call).call().expect("a call").attrs;
        self.cost -= INSTRUCTION + self.tuning.call;
        for (index, &arg) in f.call_args(call).iter().enumerate() {
            let copied = attrs.param(f.cx, index).ty(f.cx, Attr::ByVal);
            let word = u64::from(module.layout.pointer_bits(0));
            let moves =
                copied.map_or(1, |ty| 2 * module.layout.size_in_bits(ty).min.div_ceil(word).min(8));
            self.cost -= INSTRUCTION * moves.cast_signed();
            let place = f.ty(arg).is_ptr().then(|| query.strip_offsets(arg, Flags::INBOUNDS));
            let slot = place.and_then(|(base, _)| f.as_opcode(base, Opcode::Alloca));
            slot.inspect(|&slot| _ = self.savings.insert(slot, 0));
            let is_non_null = slot.is_some() || argument_has(module, f, call, index, Attr::NonNull);
            let constant = Some(arg).filter(|arg| arg.as_constant().is_some());
            self.facts.insert(Arg::new(index).into(), Fact { constant, place, slot, is_non_null });
        }
    }

    /// Leaves the cost and the threshold, or says why no cost would do.
    pub(super) fn walk(&mut self, call: &Circumstances) -> Result<(), &'static str> {
        let (module, callee) = (self.module, self.callee);
        let Allowance { threshold, has_shape_bonuses, has_last_call_bonus } = call.allowance;
        let share = |percent| if has_shape_bonuses { threshold * percent / 100 } else { 0 };
        let (mut straight_bonus, vector_bonus) = (share(50), share(150));
        self.threshold = threshold + straight_bonus + vector_bonus;
        self.cost -= if call.is_last_call && has_last_call_bonus { LAST_CALL_BONUS } else { 0 };
        if module[callee.global()].as_function().is_some_and(|f| f.convention == CallingConv::COLD)
        {
            self.cost += COLD_CONVENTION_PENALTY;
        }
        let (mut order, mut seen, mut next) = (vec![callee.entry()], EntitySet::new(), 0);
        let (mut insts, mut vectors) = (0, 0);
        while let Some(&block) = order.get(next) {
            if callee.is_address_taken(block) {
                return Err("blockaddress used outside of callbr");
            }
            let skipped = ephemeral(module, callee, callee.insts(block));
            for inst in callee.insts(block).filter(|inst| !skipped.contains(inst)) {
                insts += 1;
                vectors += usize::from(
                    callee.ty(inst).is_vector() || callee.opcode(inst) == Opcode::ExtractElement,
                );
                obstacle(module, callee, inst).map_or(Ok(()), Err)?;
                self.cost += if self.is_free(inst)? { 0 } else { INSTRUCTION };
                if call.is_recursive_caller && self.frame > self.tuning.recursive_stack {
                    return Err("recursive and allocates too much stack space");
                }
                if self.cost >= self.threshold && !self.is_thorough && self.cost > 0 {
                    return Ok(());
                }
            }
            let end = end_of(callee, block);
            let condition =
                callee.operands(end).first().and_then(|&value| self.fact(value).constant);
            if let Some(target) = condition.and_then(|condition| target_for(callee, end, condition))
            {
                order.extend(seen.insert(target).then_some(target));
                self.decide(block, target);
            } else {
                order.extend(callee.targets(end).filter(|&target| seen.insert(target)));
                if callee.targets(end).nth(1).is_some() {
                    self.threshold -= std::mem::take(&mut straight_bonus);
                }
            }
            next += 1;
        }
        self.is_complete = true;
        if self.forbids_copies && !call.is_last_call {
            return Err("noduplicate");
        }
        if call.is_for_size && order.len() > 1 {
            let loops = Loops::new(&Cfg(callee), &Dominators::new(callee));
            let live =
                loops.roots().iter().filter(|&&root| !self.dead.contains(loops.header(root)));
            self.cost += LOOP_PENALTY * live.count() as i64;
        }
        self.threshold -= match vectors {
            _ if vectors <= insts / 10 => vector_bonus,
            _ if vectors <= insts / 2 => vector_bonus / 2,
            _ => 0,
        };
        Ok(())
    }

    /// Lets the attributes that state a cost or a threshold have their say.
    pub(super) fn overrule(&mut self, f: &Function, call: Inst) -> Result<(), &'static str> {
        let module = self.module;
        let own = f.op(call).call().expect("a call").attrs.function(f.cx);
        let number =
            |key| number_attr(module, &[own, function_attrs(module, self.callee.global())], key);
        let stack =
            number_attr(module, &[function_attrs(module, f.global())], "inline-max-stacksize");
        if self.tuning.stack.or(stack.map(i64::cast_unsigned)).is_some_and(|most| self.frame > most)
        {
            return Err("stacksize");
        }
        let cost = number("function-inline-cost").unwrap_or(self.cost);
        self.cost = cost.saturating_mul(number(super::attempt::MULTIPLIER).unwrap_or(1));
        self.threshold = number("function-inline-threshold").unwrap_or(self.threshold);
        Ok(())
    }

    pub(super) fn fact(&self, value: Value) -> Fact {
        match value.as_constant() {
            Some(_) => Fact { constant: Some(value), ..Fact::default() },
            None => self.facts.get(&value).copied().unwrap_or_default(),
        }
    }

    pub(super) fn is_dead_edge(&self, from: Block, to: Block) -> bool {
        self.dead.contains(from) || self.decided.get(&from).is_some_and(|&target| target != to)
    }

    fn decide(&mut self, block: Block, target: Block) {
        self.decided.insert(block, target);
        let callee = self.callee;
        let mut pending: Vec<_> = callee.successors(block).collect();
        while let Some(next) = pending.pop() {
            if callee.predecessors(next).all(|from| self.is_dead_edge(from, next))
                && self.dead.insert(next)
            {
                pending.extend(callee.successors(next));
            }
        }
    }
}
