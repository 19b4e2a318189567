//! `ipsccp`: one solver for each function, which tell each other of arguments, results and variables.

use super::lattice::State;
use super::solver::{Cell, Shared, Solver, declared};
use crate::utils::references::References;
use litkit_ir::{
    Attr, AttrList, AttrSet, Attribute, Call, Detail, EntityRef, Function, Global, Linkage, Module,
    Opcode, SecondaryMap, TailKind, Type,
};
use litkit_passes::{ModulePass, ModuleUnit, Preserved, Run};
use litkit_values::Query;
use rayon::prelude::*;

pub(crate) const PASS: ModulePass =
    ModulePass::with_parameters("ipsccp", "IPSCCPPass", "no-func-spec", make);

fn make(parameters: &[&str]) -> Result<Run<litkit_passes::ModuleLevel>, String> {
    match parameters.iter().find(|&&parameter| parameter != "no-func-spec") {
        Some(unknown) => Err(format!("invalid IPSCCP pass parameter '{unknown}'")),
        None => Ok(Box::new(run)),
    }
}

fn run(unit: &mut ModuleUnit) -> Preserved {
    let functions = unit.module.functions().to_vec();
    let solvers = unit.map_bodies(&functions, 1, Solver::with_conditions);
    let mut solvers: Vec<_> = solvers.into_iter().map(|(_, solver)| solver).collect();
    let module = &mut *unit.module;
    let references = References::new(module);
    let mut bodies = module.take_bodies();
    let mut shared = tracked(module, &bodies, &references);
    solve(module, &bodies, &mut solvers, &mut shared);
    let is_known = |global| shared.values.get(&global).is_some_and(|cell| is_settled(cell.state));
    let ignored: Vec<Global> = bodies
        .iter()
        .filter(|f| {
            is_known(f.global())
                && shared.parameters.contains_key(&f.global())
                && !references.of(f.global()).is_in_tail_call
        })
        .map(|f| f.global())
        .collect();
    let variables: Vec<Global> =
        module.variables().iter().copied().filter(|&variable| is_known(variable)).collect();
    let mut is_gone: SecondaryMap<Global, bool> = SecondaryMap::new();
    ignored.iter().chain(&variables).for_each(|&global| is_gone[global] = true);
    let rewrite = |(f, solver): (&mut Box<Function>, &Solver)| {
        let changes = solver.rewrite(module, f);
        changes.values
            | changes.edges
            | drop_known_values(module, f, &is_gone)
            | annotate(module, f, &shared)
    };
    let has_changed = bodies
        .par_iter_mut()
        .zip(&solvers)
        .with_min_len(64)
        .map(rewrite)
        .reduce(|| false, |a, b| a | b);
    bodies.into_iter().for_each(|body| module.put_body(body));
    if !variables.is_empty() {
        module.remove(&variables);
    }
    Preserved::NONE.if_changed(has_changed || !variables.is_empty())
}

/// Whether every use of a value with this state gets a constant.
fn is_settled(state: State) -> bool {
    match state {
        State::Range(range, _) => range.single().is_some(),
        _ => !matches!(state, State::Anything | State::NonNull),
    }
}

fn tracked(module: &Module, bodies: &[Box<Function>], references: &References) -> Shared {
    let mut shared = Shared::default();
    for f in bodies {
        let (global, data) = (f.global(), &module[f.global()]);
        let is_plain = !data.attrs().function(f.cx).has(f.cx, Attr::Naked)
            && !data.attrs().function(f.cx).has(f.cx, Attr::OptNone);
        // Another copy of the function may have been compiled to do less of what is undefined.
        let is_exact =
            matches!(data.linkage, Linkage::External | Linkage::Internal | Linkage::Private);
        if is_plain && is_exact && f.return_type() != Type::VOID {
            shared.values.insert(global, Cell::default());
        }
        if is_plain && data.linkage.is_local() && references.of(global).is_only_called() {
            shared.parameters.insert(global, vec![Cell::default(); f.args().len()]);
        }
    }
    let Some(q) = bodies.first().map(|f| Query::new(module, f)) else { return shared };
    for &global in module.variables() {
        let data = &module[global];
        let variable = data.as_variable().filter(|variable| {
            !variable.constant
                && !variable.externally_initialized
                && data.linkage.is_local()
                && !data.value_type.is_aggregate()
        });
        if let Some(initial) = variable
            .and_then(|variable| variable.initializer)
            .filter(|_| references.of(global).is_only_accessed_whole())
        {
            shared.values.entry(global).or_default().raise(&q, State::of_constant(&q, initial), 1);
        }
    }
    shared
}

fn solve(module: &Module, bodies: &[Box<Function>], solvers: &mut [Solver], shared: &mut Shared) {
    let mut places: SecondaryMap<Global, usize> = SecondaryMap::new();
    let mut pending = std::collections::BTreeSet::new();
    for (index, (f, solver)) in bodies.iter().zip(&mut *solvers).enumerate() {
        solver.arguments = vec![State::Unknown; f.args().len()];
        if !shared.parameters.contains_key(&f.global()) {
            solver.arguments =
                f.args().map(|arg| declared(&Query::new(module, f), arg.into())).collect();
            solver.reach(f, f.entry());
            pending.insert(index);
        }
        places[f.global()] = index;
    }
    let mut is_first_round = true;
    loop {
        if pending.is_empty() && std::mem::take(&mut is_first_round) {
            pending.extend(
                (0..bodies.len()).filter(|&index| solvers[index].stop_waiting(&bodies[index])),
            );
        }
        let Some(index) = pending.pop_first() else { break };
        solvers[index].solve(module, &bodies[index], shared);
        for global in std::mem::take(&mut shared.changed_parameters) {
            let (f, solver) = (&bodies[places[global]], &mut solvers[places[global]]);
            solver.reach(f, f.entry());
            for (arg, cell) in f.args().zip(&shared.parameters[&global]) {
                let q = Query::new(module, f);
                let is_copy = [Attr::ByVal, Attr::InAlloca, Attr::Preallocated, Attr::SwiftError]
                    .iter()
                    .any(|&attr| q.has_attribute(arg.into(), attr));
                let state = if is_copy || cell.state == State::Anything {
                    declared(&q, arg.into())
                } else {
                    cell.state
                };
                if std::mem::replace(&mut solver.arguments[arg.index()], state) != state {
                    solver.revisit_users(f, arg.into());
                }
            }
            pending.insert(places[global]);
        }
        for global in std::mem::take(&mut shared.changed_values) {
            let mut readers: Vec<_> = shared
                .readers
                .get(&global)
                .into_iter()
                .flatten()
                .map(|&(reader, inst)| (places[reader], inst))
                .collect();
            readers.sort_unstable();
            for (index, inst) in readers {
                solvers[index].revisit(inst);
                pending.insert(index);
            }
        }
    }
}

/// Removes the stores to variables, and the results of functions, that nothing reads any more.
fn drop_known_values(
    module: &Module,
    f: &mut Function,
    is_gone: &SecondaryMap<Global, bool>,
) -> bool {
    let (cx, mut has_changed) = (f.cx, false);
    let without_result = |attrs: AttrList| {
        let params: Vec<_> =
            attrs.params(cx).iter().map(|set| set.without(cx, Attr::Returned)).collect();
        let result = [Attr::NoUndef, Attr::Dereferenceable, Attr::DereferenceableOrNull]
            .iter()
            .fold(attrs.result(cx), |set, &attr| set.without(cx, attr));
        AttrList::new(cx, attrs.function(cx), result, &params)
    };
    let names_gone = |inst| {
        f.operands(inst)
            .last()
            .and_then(|last| last.as_global())
            .is_some_and(|global| is_gone[global])
    };
    let is_own_gone = is_gone[f.global()];
    for inst in f
        .all_insts()
        .filter(|&inst| if f.opcode(inst) == Opcode::Ret { is_own_gone } else { names_gone(inst) })
        .collect::<Vec<_>>()
    {
        match (f.opcode(inst), f.op(inst).call()) {
            (_, Some(call)) => {
                f.op_mut(inst).detail =
                    Detail::Call(Call { attrs: without_result(call.attrs), ..call })
            }
            (Opcode::Ret, _)
                if f.prev_inst(inst)
                    .and_then(|last| f.op(last).call())
                    .is_some_and(|call| call.tail == Some(TailKind::MustTail)) => {}
            (Opcode::Ret, _) => f.set_operand(inst, 0, cx.poison(f.return_type())),
            _ => f.erase(inst),
        }
        has_changed = true;
    }
    if is_own_gone {
        module[f.global()].set_attrs(without_result(module[f.global()].attrs()));
    }
    has_changed
}

/// Says on a function which ranges its result and its parameters are in.
fn annotate(module: &Module, f: &Function, shared: &Shared) -> bool {
    let (q, cx, old) = (Query::new(module, f), f.cx, module[f.global()].attrs());
    let annotated = |set: AttrSet, cell: Option<&Cell>| match cell.map(|cell| cell.state) {
        Some(State::Range(range, false))
            if range.single().is_none() && !set.has(cx, Attr::Range) =>
        {
            let [first, end] =
                [range.first(), range.last() + 1].map(|bound| q.folder().int(Type::I1, bound));
            set.with(cx, [Attribute::Range(first, end)])
        }
        Some(State::NonNull) => set.with(cx, [Attribute::Flag(Attr::NonNull)]),
        _ => set,
    };
    let cells = shared.parameters.get(&f.global());
    let params: Vec<_> = (0..f.args().len())
        .map(|index| annotated(old.param(cx, index), cells.map(|cells| &cells[index])))
        .collect();
    let new = AttrList::new(
        cx,
        old.function(cx),
        annotated(old.result(cx), shared.values.get(&f.global())),
        &params,
    );
    module[f.global()].set_attrs(new);
    new != old
}
