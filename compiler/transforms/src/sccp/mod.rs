//! Sparse conditional constant propagation: takes every block for unreachable and every value for
//! undefined until shown otherwise, and so finds constants and ranges that hold around loops.
//!
//! `ipsccp` also follows arguments, results and internal variables across the module.
//! `correlated-propagation` is the solver for one function, with values narrowed by branches.

mod lattice;
mod module;
mod rewrite;
mod solver;

use litkit_passes::{FunctionPass, FunctionUnit, Preserved};
use litkit_values::Query;
use solver::{Shared, Solver, declared};

pub(crate) use module::PASS as MODULE;
pub(crate) const PASS: FunctionPass =
    FunctionPass::new("sccp", "SCCPPass", |unit| run(unit, Solver::default()));
pub(crate) const CORRELATED: FunctionPass =
    FunctionPass::new("correlated-propagation", "CorrelatedValuePropagationPass", |unit| {
        let solver = Solver::with_conditions(unit);
        run(unit, solver)
    });

fn run(unit: &mut FunctionUnit, mut solver: Solver) -> Preserved {
    let (module, f) = (unit.module, &mut *unit.function);
    solver.arguments = f.args().map(|arg| declared(&Query::new(module, f), arg.into())).collect();
    solver.reach(f, f.entry());
    solver.solve(module, f, &mut Shared::default());
    solver.stop_waiting(f);
    solver.solve(module, f, &mut Shared::default());
    let changes = solver.rewrite(module, f);
    if changes.edges { Preserved::NONE } else { Preserved::GRAPH.if_changed(changes.values) }
}
