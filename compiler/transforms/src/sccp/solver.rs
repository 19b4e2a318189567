//! Finds the blocks of one function that can run and the states of their values, each by the other.

use super::lattice::State;
use crate::analyses::Assumptions;
use litkit_analysis::Dominators;
use litkit_analysis::values::passes_poison_on;
use litkit_ir::{
    Attr, Block, Constant, EntityRef, EntitySet, Function, Global, Inst, MdKind, Module, Opcode,
    SecondaryMap, Value, ValueKind,
};
use litkit_passes::FunctionUnit;
use litkit_values::{Comparison, Kind, Query, Range};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use std::sync::Arc;

/// How often a range may grow before it is given up, so that loops come to an end.
const MAX_GROWTH: u8 = 6;

/// A state, and how often it has grown.
#[derive(Clone, Copy, Default)]
pub(super) struct Cell {
    pub state: State,
    growth: u8,
}

impl Cell {
    /// Returns whether it has changed.
    pub(super) fn raise(&mut self, q: &Query, state: State, limit: u8) -> bool {
        let joined = self.state.join(state, q);
        if joined == self.state {
            return false;
        }
        self.growth = self.growth.saturating_add(1);
        self.state = if self.growth > limit && matches!(joined, State::Range(..)) {
            State::Anything
        } else {
            joined
        };
        true
    }
}

/// What is known across functions. It is empty for one function alone.
#[derive(Default)]
pub(super) struct Shared {
    /// The results of functions and the contents of variables that are tracked.
    pub values: FxHashMap<Global, Cell>,
    /// The parameters of the functions all of whose calls are known.
    pub parameters: FxHashMap<Global, Vec<Cell>>,
    /// Those of `values` that have changed, and the functions whose parameters have.
    pub changed_values: Vec<Global>,
    pub changed_parameters: Vec<Global>,
    /// The instructions that have asked for each of `values`.
    pub readers: FxHashMap<Global, FxHashSet<(Global, Inst)>>,
    pub called: EntitySet<Global>,
}

#[derive(Default)]
pub(super) struct Solver {
    cells: SecondaryMap<Inst, Cell>,
    pub arguments: Vec<State>,
    pub blocks: EntitySet<Block>,
    pub edges: FxHashSet<(Block, Block)>,
    /// If given, a value is narrowed by the branches and assumptions that lead to its use.
    conditions: Option<(Arc<Dominators>, Arc<Assumptions>)>,
    /// Operations on `undef` no longer wait for it to become something definite.
    has_stopped_waiting: bool,
    pending: std::collections::VecDeque<Inst>,
    is_pending: EntitySet<Inst>,
}

/// What attributes and metadata say about a value that is otherwise unknown.
pub(super) fn declared(q: &Query, value: Value) -> State {
    let is_marked = || {
        q.has_attribute(value, Attr::NonNull)
            || q.has_attribute(value, Attr::Dereferenceable) && !q.null_is_valid(q.ty(value))
            || value.as_inst().is_some_and(|inst| {
                q.f.attachment(inst, MdKind::NONNULL).is_some()
                    || q.f.opcode(inst) == Opcode::Alloca && !q.null_is_valid(q.ty(value))
            })
    };
    match q.ty(value).is_ptr() {
        true if is_marked() => State::NonNull,
        _ => q.declared_range(value).map_or(State::Anything, State::of_range),
    }
}

impl Solver {
    pub(super) fn with_conditions(unit: &mut FunctionUnit) -> Solver {
        let cells = SecondaryMap::with_capacity(unit.function.inst_bound());
        Solver { conditions: Some((unit.get(), unit.get())), cells, ..Solver::default() }
    }

    pub(super) fn query<'a>(&'a self, module: &'a Module, f: &'a Function) -> Query<'a> {
        let q = Query::new(module, f);
        self.conditions.as_ref().map_or(q, |(dominators, _)| q.with_dominators(dominators))
    }

    pub(super) fn state(&self, q: &Query, value: Value) -> State {
        match value.kind() {
            ValueKind::Inst(inst) => self.cells[inst].state,
            ValueKind::Arg(arg) => self.arguments[arg.index()],
            ValueKind::Constant(constant) => State::of_constant(q, constant),
            _ => State::Anything,
        }
    }

    /// The state of an operand of an instruction.
    pub(super) fn state_at(&self, q: &Query, value: Value, user: Inst) -> State {
        let state = self.state(q, value);
        let Some((_, assumptions)) = &self.conditions else { return state };
        if !matches!(state, State::Range(_, false) | State::Anything)
            || !value.is_local()
            || q.is_one(value)
        {
            return state;
        }
        if q.ty(value).is_ptr() {
            return if assumptions.exclude_null(q, value, user) { State::NonNull } else { state };
        }
        // Only a few of a value's users are searched for tests, but no assumption is missed.
        let ranges = [q.at(user).tested_range(value), assumptions.range(q, value, user)];
        match ranges.into_iter().flatten().reduce(Range::intersect) {
            Some(tested) if q.ty(value).is_int() => {
                State::of_range(state.range(q, tested.bits()).intersect(tested))
            }
            _ => state,
        }
    }

    pub(super) fn revisit(&mut self, inst: Inst) {
        self.pending.extend(self.is_pending.insert(inst).then_some(inst));
    }

    pub(super) fn revisit_users(&mut self, f: &Function, value: Value) {
        for user in f.users(value) {
            if self.blocks.contains(f.block_of(user)) {
                self.revisit(user);
            }
        }
    }

    pub(super) fn reach(&mut self, f: &Function, block: Block) {
        let is_new = self.blocks.insert(block);
        f.insts(block)
            .take_while(|&inst| is_new || f.opcode(inst) == Opcode::Phi)
            .for_each(|inst| self.revisit(inst));
    }

    /// Visits again what has been waiting for an `undef`. Returns whether there was anything.
    pub(super) fn stop_waiting(&mut self, f: &Function) -> bool {
        self.has_stopped_waiting = true;
        for inst in f.all_insts().filter(|&inst| f.ty(inst) != litkit_ir::Type::VOID) {
            if self.cells[inst].state == State::Unknown && self.blocks.contains(f.block_of(inst)) {
                self.revisit(inst);
            }
        }
        !self.pending.is_empty()
    }

    pub(super) fn solve(&mut self, module: &Module, f: &Function, shared: &mut Shared) {
        while let Some(inst) = self.pending.pop_front() {
            self.is_pending.remove(inst);
            if f.opcode(inst).is_terminator() {
                for to in self.targets(&self.query(module, f), inst) {
                    if self.edges.insert((f.block_of(inst), to)) {
                        self.reach(f, to);
                    }
                }
            }
            let q = self.query(module, f);
            self.publish(&q, inst, shared);
            if self.cells[inst].state != State::Anything && f.ty(inst) != litkit_ir::Type::VOID {
                let (mut cell, state) = (self.cells[inst], self.evaluate(&q, inst, shared));
                let limit = if f.opcode(inst) == Opcode::Phi {
                    f.operands(inst).len().min(16) as u8 + 1
                } else {
                    4 * MAX_GROWTH
                };
                if cell.raise(&q, state, limit) {
                    self.cells[inst] = cell;
                    self.revisit_users(f, inst.into());
                }
            }
        }
    }

    /// The blocks that a terminator may lead to.
    fn targets(&self, q: &Query, end: Inst) -> SmallVec<[Block; 2]> {
        let f = q.f;
        let tested = f.operands(end).first().filter(|tested| {
            tested.as_block().is_none()
                && matches!(f.opcode(end), Opcode::Br | Opcode::Switch | Opcode::IndirectBr)
        });
        match (tested.map(|&tested| (self.state_at(q, tested, end), q.bits(tested))), f.opcode(end))
        {
            (Some((State::Unknown | State::Undef, _)), _) => SmallVec::new(),
            (Some((state @ State::Range(..), bits)), Opcode::Br) => f
                .targets(end)
                .zip([1, 0])
                .filter(|&(_, truth)| {
                    state.range(q, bits).contains(litkit_values::Int::of(1, truth))
                })
                .map(|pair| pair.0)
                .collect(),
            (Some((state @ State::Range(..), bits)), Opcode::Switch) => {
                let range = state.range(q, bits);
                let mut targets: SmallVec<_> = f
                    .switch_cases(end)
                    .filter(|case| q.int(case.0.into()).is_some_and(|case| range.contains(case)))
                    .map(|case| case.1)
                    .collect();
                targets.extend(
                    f.targets(end).next().filter(|_| range.span() >= targets.len() as u128),
                );
                targets
            }
            (Some((State::Constant(address), _)), Opcode::IndirectBr)
                if let litkit_ir::ConstantKind::BlockAddress(owner, block) =
                    q.cx.constant(address) =>
            {
                f.targets(end).filter(|&to| to == block && owner == f.global()).collect()
            }
            _ => f.targets(end).collect(),
        }
    }

    /// Passes on what an instruction gives to other functions.
    fn publish(&self, q: &Query, inst: Inst, shared: &mut Shared) {
        let f = q.f;
        let (target, value) = match (f.opcode(inst), f.operands(inst)) {
            (Opcode::Ret, &[value]) => (Some(f.global()), value),
            (Opcode::Store, &[value, pointer]) => (
                pointer.as_global().filter(|&global| q.module[global].as_variable().is_some()),
                value,
            ),
            _ => {
                if let Some((callee, cells)) = f
                    .direct_callee(inst)
                    .and_then(|callee| Some((callee, shared.parameters.get_mut(&callee)?)))
                {
                    let raised = cells
                        .iter_mut()
                        .zip(f.call_args(inst))
                        .filter_map(|(cell, &arg)| {
                            cell.raise(q, self.state_at(q, arg, inst), 2 * MAX_GROWTH).then_some(())
                        })
                        .count();
                    shared
                        .changed_parameters
                        .extend((shared.called.insert(callee) || raised > 0).then_some(callee));
                }
                return;
            }
        };
        if let Some(global) = target
            && shared
                .values
                .get_mut(&global)
                .is_some_and(|cell| cell.raise(q, self.state_at(q, value, inst), MAX_GROWTH))
        {
            shared.changed_values.push(global);
        }
    }

    fn evaluate(&self, q: &Query, inst: Inst, shared: &mut Shared) -> State {
        let (f, term) = (q.f, q.term(inst.into()));
        let ([a, b, c], opcode) = (term.args, f.opcode(inst));
        let mut tracked = |global: Option<Global>| {
            let state = shared.values.get(&global?)?.state;
            shared.readers.entry(global?).or_default().insert((f.global(), inst));
            Some(state).filter(|&state| state != State::Anything)
        };
        match opcode {
            Opcode::Phi if f.operands(inst).len() > 64 => State::Anything,
            Opcode::Phi => {
                let live = f
                    .incoming(inst)
                    .filter(|&(_, from)| self.edges.contains(&(from, f.block_of(inst))));
                live.fold(State::Unknown, |all, (value, from)| {
                    all.join(
                        f.terminator(from)
                            .map_or(State::Anything, |end| self.state_at(q, value, end)),
                        q,
                    )
                })
            }
            Opcode::Select => match self.state(q, a) {
                State::Unknown => State::Unknown,
                State::Range(range, _) if let Some(holds) = range.single() => {
                    self.state(q, if holds == 1 { b } else { c })
                }
                _ => self.state(q, b).join(self.state(q, c), q),
            },
            Opcode::Freeze => Some(self.state(q, a))
                .filter(|state| {
                    state
                        .constant(q, term.ty)
                        .is_some_and(|constant| q.is_well_defined(constant.into()))
                })
                .unwrap_or(State::Anything),
            Opcode::Load
                if let Some(state) = tracked(
                    a.as_global().filter(|&global| q.module[global].as_variable().is_some()),
                ) =>
            {
                state
            }
            Opcode::Call | Opcode::Invoke
                if let Some(state) = tracked(f.direct_callee(inst).filter(|&callee| {
                    f.op(inst).call().is_some_and(|call| call.ty == q.module[callee].value_type)
                })) =>
            {
                state
            }
            Opcode::Call if matches!(term.kind, Kind::Call(_)) || term.ty.is_float() => {
                self.compute(q, inst)
            }
            Opcode::Alloca | Opcode::Call | Opcode::VaArg | Opcode::CmpXchg | Opcode::AtomicRmw => {
                declared(q, term.value)
            }
            _ if opcode.is_terminator() || opcode.is_eh_pad() => declared(q, term.value),
            _ => self.compute(q, inst),
        }
    }

    /// The state of an operation, from those of its operands.
    fn compute(&self, q: &Query, inst: Inst) -> State {
        let (f, term) = (q.f, q.term(inst.into()));
        let ([a, b, _], operands) = (term.args, f.operands(inst));
        let states: SmallVec<[State; 4]> =
            operands.iter().map(|&operand| self.state_at(q, operand, inst)).collect();
        if !self.has_stopped_waiting
            && states.iter().any(|state| matches!(state, State::Unknown | State::Undef))
        {
            return State::Unknown;
        }
        if passes_poison_on(f.opcode(inst))
            && states
                .iter()
                .zip(operands)
                .any(|(&state, operand)| state == State::Unknown && operand.is_local())
        {
            return State::Unknown;
        }
        let known = |(state, &operand): (&State, &Value)| {
            state.constant(q, q.ty(operand)).map_or(operand, Value::from)
        };
        let known: SmallVec<[Value; 4]> = states.iter().zip(operands).map(known).collect();
        let is_foldable = known.iter().all(|operand| operand.as_constant().is_some())
            || f.opcode(inst).is_binary() && (known[..] != *operands || !q.is_int(a));
        if is_foldable
            && let Some(constant) =
                q.shallow().simplify_with(inst, &known).and_then(Value::as_constant)
        {
            return if q.cx.is_undef_or_poison(constant) {
                State::Anything
            } else {
                State::of_constant(q, constant)
            };
        }
        let range_of = |value| {
            operands
                .iter()
                .position(|&operand| operand == value)
                .map_or(State::Anything, |index| states[index])
                .range(q, q.bits(value).min(128))
        };
        match term.kind {
            Kind::ICmp(predicate) if q.is_int(a) => {
                range_of(a).compare(predicate, range_of(b)).map_or(State::Anything, |holds| {
                    State::of_constant(q, q.folder().int(term.ty, litkit_values::Int::bool(holds)))
                })
            }
            Kind::ICmp(predicate)
                if predicate.is_equality() && q.is_null(known[1]) && states[0].is_non_null(q) =>
            {
                State::of_constant(q, Constant::bool(!predicate.accepts_equal()))
            }
            Kind::Op(Opcode::GetElementPtr)
                if term.ty.is_ptr()
                    && states[0].is_non_null(q)
                    && (term.flags.contains(litkit_ir::Flags::NUW)
                        || term.flags.contains(litkit_ir::Flags::INBOUNDS)
                            && !q.null_is_valid(term.ty)) =>
            {
                State::NonNull
            }
            Kind::Op(Opcode::Load) => declared(q, term.value),
            _ if q.is_int(term.value) => {
                let range: Range = q.operation_range(&term, q.bits(term.value), range_of);
                State::of_range(
                    q.declared_range(term.value)
                        .map_or(range, |declared| declared.intersect(range)),
                )
            }
            _ => declared(q, term.value),
        }
    }
}
