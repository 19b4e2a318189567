//! Checks an allocation without knowing how it was made: follows which of the original registers each
//! machine register and slot holds, and requires that every instruction reads what it did before.

use super::{Fault, Verdict};
use crate::machine::{Block, BlockData, Cfg, MachineFunction, recomputation_cost};
use cranelift_entity::PrimaryMap;
use litkit_aarch64::{Inst, Marks, Op, Operand, Reg, RegSet, Size};
use rustc_hash::FxHashMap;

/// A register of the original code, or what an instruction without sources gives.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Value {
    Reg(Reg),
    Constant(Op, Size, [Operand; 3]),
}

/// What each register and slot holds.
type State = FxHashMap<Operand, Vec<Value>>;

fn as_constant(inst: &Inst) -> Option<Value> {
    let [_, a, b, c] = inst.operands;
    recomputation_cost(inst)
        .filter(|_| inst.op != Op::Undefined)
        .map(|_| Value::Constant(inst.op, inst.size, [a, b, c]))
}

/// The virtual registers that only ever hold one constant.
fn constants(original: &PrimaryMap<Block, BlockData>) -> FxHashMap<Reg, Option<Value>> {
    let (mut known, mut changed) = (FxHashMap::<Reg, Option<Value>>::default(), true);
    while std::mem::take(&mut changed) {
        for inst in original.values().flat_map(|block| &block.insts) {
            let source = inst.reg(1).filter(|source| inst.op == Op::Copy && source.is_virtual());
            let Some(value) =
                source.map_or(Some(as_constant(inst)), |source| known.get(&source).copied())
            else {
                continue;
            };
            for reg in inst.written().filter(|reg| reg.is_virtual()) {
                let merged = known.get(&reg).map_or(value, |&old| old.filter(|_| old == value));
                changed |= known.insert(reg, merged) != Some(merged);
            }
        }
    }
    known
}

struct Checker<'a> {
    f: &'a MachineFunction,
    original: &'a PrimaryMap<Block, BlockData>,
    constants: FxHashMap<Reg, Option<Value>>,
}

impl Checker<'_> {
    fn value(&self, reg: Reg) -> Value {
        self.constants.get(&reg).copied().flatten().unwrap_or(Value::Reg(reg))
    }

    /// What the machine does for a copy or a constant.
    fn transfer(state: &mut State, inst: &Inst) {
        let held = match as_constant(inst) {
            Some(constant) => vec![constant],
            None if inst.op == Op::Copy => {
                state.get(&inst.operands[1]).cloned().unwrap_or_default()
            }
            None => return,
        };
        state.insert(inst.operands[0], held);
    }

    fn forget(state: &mut State, value: Value) {
        if matches!(value, Value::Reg(_)) {
            state.values_mut().for_each(|values| values.retain(|&held| held != value));
        }
    }

    /// Returns whether the instruction finds what it reads.
    fn step(&self, state: &mut State, old: &Inst, new: &Inst) -> bool {
        if let (Op::Copy, Some(to), Some(from)) = (old.op, old.reg(0), old.reg(1)) {
            let (to, from) = (self.value(to), self.value(from));
            Self::transfer(state, new);
            if to != from {
                Self::forget(state, to);
                state
                    .values_mut()
                    .filter(|values| values.contains(&from) && !values.contains(&to))
                    .for_each(|values| values.push(to));
            }
            return true;
        }
        if new.op == Op::Nothing {
            return old.op == Op::Nothing
                || old.reg(0).is_some_and(|reg| as_constant(old) == Some(self.value(reg)));
        }
        let implicit = self.f.implicit(old).copied().unwrap_or_default();
        let is_managed = |reg: Reg| {
            reg != Reg::ZR
                && !(self.f.traits.reserved | RegSet::of(Reg::FP) | RegSet::of(Reg::SP)).has(reg)
        };
        let explicit = |has_role: fn(Op, usize) -> bool| {
            old.regs()
                .filter(move |&(at, _)| has_role(old.op, at))
                .map(|(at, reg)| (reg, new.operands[at]))
        };
        let named = |regs: RegSet| regs.iter().map(|reg| (reg, Operand::from(reg)));
        let holds = |(reg, place): (Reg, Operand)| {
            !is_managed(reg)
                || state.get(&place).is_some_and(|values| values.contains(&self.value(reg)))
        };
        let is_right =
            old.op == new.op && explicit(Op::reads).chain(named(implicit.reads)).all(holds);
        implicit.writes.iter().for_each(|reg| _ = state.remove(&reg.into()));
        for (reg, place) in explicit(Op::writes).chain(named(implicit.results)) {
            Self::forget(state, self.value(reg));
            state.insert(
                place,
                [self.value(reg)]
                    .into_iter()
                    .chain(as_constant(new).filter(|&constant| constant != self.value(reg)))
                    .collect(),
            );
        }
        is_right
    }

    /// Returns the first instruction that does not find what it reads.
    fn run(&self, state: &mut State, block: Block) -> Option<Inst> {
        let (mut old, mut wrong) =
            (self.original.get(block).into_iter().flat_map(|block| &block.insts), None);
        for new in &self.f.blocks[block].insts {
            match (!new.marks.contains(Marks::ADDED)).then(|| old.next()).flatten() {
                Some(old) if !self.step(state, old, new) => wrong = wrong.or(Some(*new)),
                Some(_) => {}
                None => Self::transfer(state, new),
            }
        }
        wrong
    }
}

pub(super) fn check(f: &MachineFunction, original: &PrimaryMap<Block, BlockData>) -> Verdict {
    let (checker, cfg) = (Checker { f, original, constants: constants(original) }, Cfg::new(f));
    let given = |block: Block| {
        original
            .get(block)
            .into_iter()
            .flat_map(|block| block.live_in.iter())
            .map(|reg| (reg.into(), vec![Value::Reg(reg)]))
    };
    let (mut at_end, mut changed) = (FxHashMap::<Block, State>::default(), true);
    let order = litkit_graph::reverse_postorder(&cfg);
    while std::mem::take(&mut changed) {
        for &block in &order {
            let mut known = cfg.before(block).iter().filter_map(|before| at_end.get(before));
            let mut state = known.next().cloned().unwrap_or_default();
            for other in known {
                state.iter_mut().for_each(|(place, values)| {
                    values.retain(|value| other.get(place).is_some_and(|held| held.contains(value)))
                });
            }
            state.extend(given(block));
            // What is known only shrinks, so a fault in an early round is one in the last.
            if let Some(inst) = checker.run(&mut state, block) {
                return Err(Fault(
                    "The allocation gives an operand another value than it had",
                    block,
                    Some(inst),
                ));
            }
            let size = |state: &State| state.values().map(Vec::len).sum::<usize>();
            changed |= at_end.get(&block).map(size) != Some(size(&state));
            at_end.insert(block, state);
        }
    }
    Ok(())
}
