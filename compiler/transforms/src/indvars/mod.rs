//! Simplifies a loop's counters: their width, the test on them, and what they end with.

mod widen;

use crate::loops::{Count, Evolution, Shape};
use crate::utils::branches::as_conditional;
use crate::utils::emit::Emitter;
use crate::utils::ensure;
use crate::utils::erase::erase_if_unused;
use crate::utils::phis::phis_of;
use crate::utils::terminators::end_of;
use litkit_ir::{Flags, Function, Intrinsic, Module, Op, Opcode, Predicate, Type};
use litkit_passes::{LoopPass, LoopUnit, Preserved};
use litkit_values::Comparison;

pub(crate) const PASS: LoopPass = LoopPass::new("indvars", "IndVarSimplifyPass", run);

fn run(unit: &mut LoopUnit) -> Preserved {
    let Some(shape) = Shape::of(unit.outer.function, &unit.loops(), unit.current) else {
        return Preserved::ALL;
    };
    let (module, f) = (unit.outer.module, &mut *unit.outer.function);
    let mut changed =
        join_tests(module, f, &shape).is_some() | compute_last_values(module, f, &shape).is_some();
    changed |= test_for_equality(module, f, &shape).is_some();
    for phi in phis_of(f, shape.header) {
        changed |= f.placed_in(phi).is_some() && widen::widen(module, f, &shape, phi).is_some();
    }
    Preserved::GRAPH.if_changed(changed)
}

/// `i < a && i < b` is `i != min(a, b)`, with the minimum in front of the loop.
fn join_tests(module: &Module, f: &mut Function, shape: &Shape) -> Option<()> {
    let (evolution, branch) = (Evolution { module, f, shape }, end_of(f, shape.latch));
    let (condition, [yes, _]) =
        as_conditional(f, branch).filter(|_| shape.is_exiting(f, shape.latch))?;
    let (goes_on, query) = (yes == shape.header, evolution.query());
    let both = query.as_logical(&query.term(condition), goes_on)?;
    let count = |index: usize| {
        evolution.formula(f.as_opcode(both.args[index], Opcode::ICmp)?, goes_on, false)
    };
    let counts = [count(0)?, count(1)?];
    let bits = counts.iter().map(Count::bits).max()?;
    let counts_rounds = |&phi: &_| {
        f.ty(phi).int_bits() >= Some(bits)
            && evolution
                .of(litkit_ir::Value::from(phi))
                .is_some_and(|counter| counter.stride() == 1)
    };
    let counter = f.phis(shape.header).find(counts_rounds)?;
    let (ty, (start, next)) = (f.ty(counter), shape.start_and_next(f, counter)?);
    let step = shape.inner(f, next).filter(|_| query.is_well_defined(start))?;

    let mut out = Emitter::before(module, f, end_of(f, shape.preheader));
    // The loop did not look at the second limit unless the first test held.
    let [a, b] = counts.map(|count| {
        let back_edges = count.emit(&mut out);
        let frozen = out.value(Op::new(Opcode::Freeze, Type::int(count.bits())), &[back_edges], "");
        out.resize(frozen, ty, false, "")
    });
    let least = out.pick(Intrinsic::Umin, a, b);
    let first = out.binary(Opcode::Add, start, out.int(ty, 1), "");
    let last = out.binary(Opcode::Add, first, least, "");
    let predicate = if goes_on { Predicate::Ne } else { Predicate::Eq };
    let test = Emitter::before(module, f, branch).compare(predicate, next, last, "exitcond");
    // The last step now decides a branch, so it must not be poison.
    f.op_mut(step).flags = Flags::empty();
    f.set_operand(branch, 0, test);
    erase_if_unused(module, f, condition);
    Some(())
}

/// `++i < n` is `++i != n` in a loop that starts below `n`. A back end can then count down to zero.
fn test_for_equality(module: &Module, f: &mut Function, shape: &Shape) -> Option<()> {
    let (evolution, branch) = (Evolution { module, f, shape }, end_of(f, shape.latch));
    let (condition, [yes, no]) = as_conditional(f, branch)?;
    let test = f.as_opcode(condition, Opcode::ICmp).filter(|&test| f.has_one_use(test))?;
    let (order, next, limit) = (f.op(test).predicate()?, f.operand(test, 0), f.operand(test, 1));
    ensure(matches!(order, Predicate::Slt | Predicate::Ult) && yes == shape.header && no != yes)?;
    let step = f
        .as_opcode(next, Opcode::Add)
        .filter(|&step| f.cx.as_i64(f.operand(step, 1)) == Some(1))?;
    let phi = f.as_opcode(f.operand(step, 0), Opcode::Phi)?;
    ensure(f.block_of(phi) == shape.header && shape.is_invariant(f, limit))?;
    let (start, _) = shape.start_and_next(f, phi).filter(|&(_, other)| other == next)?;
    ensure(evolution.query().proves(order, start, limit)?)?;
    let flag = if order.is_signed() { Flags::NSW } else { Flags::NUW };
    f.op_mut(step).flags |= flag;
    let same = Emitter::before(module, f, branch).compare(Predicate::Ne, next, limit, "exitcond");
    f.set_operand(branch, 0, same);
    erase_if_unused(module, f, condition);
    Some(())
}

/// Where a loop only counts, what it counts to is computed instead, so that it can be deleted.
fn compute_last_values(module: &Module, f: &mut Function, shape: &Shape) -> Option<()> {
    let evolution = Evolution { module, f, shape };
    let [exiting] = shape.exiting(f)[..] else { return None };
    let leaving = f.phis(shape.exits[0]).filter(|&phi| !shape.is_invariant(f, f.operand(phi, 0)));
    let values: Vec<_> =
        leaving.map(|phi| Some((phi, evolution.of(f.operand(phi, 0))?))).collect::<Option<_>>()?;
    ensure(!values.is_empty() && !shape.has_effects(module, f))?;
    ensure(values.iter().all(|(phi, sum)| f.ty(*phi).is_int() || sum.pointer(f).is_some()))?;
    let count = evolution.exit_count(exiting).formula?;
    let mut out = Emitter::before(module, f, end_of(f, shape.preheader));
    let back_edges = count.emit(&mut out);
    for (phi, sum) in values {
        let pointer = sum.pointer(out.f).filter(|_| out.f.ty(phi).is_ptr());
        let first = match pointer {
            Some(pointer) => sum.at(0).emit_pointer(&mut out, pointer),
            None => sum.at(0).emit(&mut out),
        };
        let last = crate::loops::advanced(&mut out, first, back_edges, sum.stride() as i64);
        out.f.set_operand(phi, 0, last);
    }
    Some(())
}
