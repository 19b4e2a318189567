//! The blocks around the vector loop, and the values that pass from it to the scalar one.

use super::plan::Plan;
use super::widen::Widener;
use crate::loops::hints::replace_hints;
use crate::loops::{Evolution, Shape, advanced};
use crate::utils::emit::Emitter;
use crate::utils::phis::add_phi;
use crate::utils::terminators::{copy_attachments, end_of};
use litkit_ir::{
    Block, Flags, Function, Inst, MdKind, Module, Op, Opcode, Position, Predicate, Type, Value,
};

pub(super) fn build(module: &Module, f: &mut Function, shape: &Shape, plan: &Plan) {
    let (exit, lanes, ty) =
        (shape.exits[0], i64::from(plan.width * plan.parts), Type::int(plan.back_edges.bits()));
    let evolution = Evolution { module, f, shape };
    let counters =
        plan.widened.iter().filter_map(|&inst| Some((inst, evolution.counter(inst)?))).collect();
    let leaving =
        |phi: Inst| (phi, f.operand(phi, 0), plan.as_counter(&evolution, f.operand(phi, 0)));
    let leaving: Vec<_> = f.phis(exit).map(leaving).collect();
    let (entry, latch_end) = (end_of(f, shape.preheader), end_of(f, shape.latch));

    let mut out = Emitter::before(module, f, entry);
    let back_edges = plan.back_edges.emit(&mut out);
    let rounds = out.binary(Opcode::Add, back_edges, out.int(ty, 1), "");
    let mut is_scalar = out.compare(Predicate::Ult, rounds, out.int(ty, lanes), "min.iters.check");
    let scalar = out.f.split_block(Position::Before(entry), "scalar.ph");
    let mut bypasses = vec![shape.preheader];
    out.f.erase(end_of(out.f, shape.preheader));
    let add_block = |f: &mut Function, name| f.add_block(name, Some(scalar));
    let branch = |out: &mut Emitter, from: Block, condition, targets: [Block; 2]| {
        out.position = Position::End(from);
        out.inst(
            Op::new(Opcode::Br, Type::VOID),
            &[condition, targets[0].into(), targets[1].into()],
            "",
        )
    };
    if !plan.checks.is_empty() {
        let block = add_block(out.f, "vector.memcheck");
        branch(&mut out, shape.preheader, is_scalar, [scalar, block]);
        out.position = Position::End(block);
        let conflicts: Vec<_> =
            plan.checks.iter().map(|check| check.emit(&mut out, back_edges)).collect();
        is_scalar = conflicts[1..]
            .iter()
            .fold(conflicts[0], |any, &next| out.binary(Opcode::Or, any, next, "conflict.rdx"));
        bypasses.push(block);
    }
    let [before, body, middle] =
        ["vector.ph", "vector.body", "middle.block"].map(|name| add_block(out.f, name));
    branch(&mut out, bypasses[bypasses.len() - 1], is_scalar, [scalar, before]);
    out.position = Position::End(before);
    let done = out.binary(Opcode::And, rounds, out.int(ty, -lanes), "n.vec");
    let wide_done = out.resize(done, Type::I64, false, "");
    let enter = out.inst(Op::new(Opcode::Br, Type::VOID), &[body.into()], "");

    let index = add_phi(out.f, Position::End(body), Type::I64, "index");
    out.position = Position::End(body);
    let mut widener = Widener::new(out, shape, plan, enter, index, counters);
    let totals = widener.run();
    let kept: Vec<_> = plan.recurrences.iter().map(|&(_, next)| widener.parts(next)).collect();
    let is_widened =
        |value: &Value| value.as_inst().is_some_and(|inst| plan.widened.contains(&inst));
    let lasts: Vec<_> = leaving
        .iter()
        .map(|&(_, value, _)| is_widened(&value).then(|| widener.parts(value)))
        .collect();
    let mut out = widener.out;
    out.location = out.f.location(latch_end);
    let next =
        out.flagged(Opcode::Add, Flags::NUW, index.into(), out.int(Type::I64, lanes), "index.next");
    out.f.add_incoming(index, out.int(Type::I64, 0), before);
    out.f.add_incoming(index, next, body);
    let is_over = out.compare(Predicate::Eq, next, wide_done, "");
    let repeat = branch(&mut out, body, is_over, [middle, body]);
    copy_attachments(out.f, latch_end, repeat, &[MdKind::LOOP]);

    out.position = Position::End(middle);
    let mut reached: Vec<(Inst, Value)> = Vec::new();
    for &(phi, step) in &plan.inductions {
        let start = out.f.incoming_value(phi, scalar).expect("a value on entry");
        reached.push((phi, advanced(&mut out, start, wide_done, step)));
    }
    for (reduction, parts) in plan.reductions.iter().zip(&totals) {
        let start = out.f.incoming_value(reduction.phi, scalar).expect("a value on entry");
        reached.push((reduction.phi, reduction.combine(&mut out, start, parts)));
    }
    let last_lane = |out: &mut Emitter, parts: &[Value]| {
        let (vector, lane) =
            (parts[parts.len() - 1], out.int(Type::I32, i64::from(plan.width) - 1));
        out.value(
            Op::new(Opcode::ExtractElement, out.f.cx.scalar(out.f.ty(vector))),
            &[vector, lane],
            "",
        )
    };
    reached.extend(
        plan.recurrences
            .iter()
            .zip(&kept)
            .map(|(&(phi, _), parts)| (phi, last_lane(&mut out, parts))),
    );
    for ((phi, value, counter), parts) in leaving.into_iter().zip(lasts) {
        let reduction = plan.reductions.iter().position(|reduction| value == reduction.next.into());
        let last = match (counter, reduction, parts) {
            (Some((which, true)), ..) => reached[which].1,
            (Some((which, false)), ..) => {
                let back = out.int(Type::I64, -1);
                advanced(&mut out, reached[which].1, back, plan.inductions[which].1)
            }
            (_, Some(which), _) => reached[plan.inductions.len() + which].1,
            (.., Some(parts)) => last_lane(&mut out, &parts),
            _ => value,
        };
        out.f.add_incoming(phi, last, middle);
    }
    let is_complete = out.compare(Predicate::Eq, rounds, done, "cmp.n");
    branch(&mut out, middle, is_complete, [exit, scalar]);
    for (phi, value) in reached {
        resume(f, phi, scalar, (value, middle), &bypasses);
    }
    for latch in [body, shape.latch] {
        replace_hints(
            f,
            latch,
            &["vectorize.", "interleave."],
            &[("isvectorized", Some(1)), ("unroll.runtime.disable", None)],
        );
    }
}

/// Lets a phi of the scalar loop start where the vector loop has stopped, if that has run.
fn resume(
    f: &mut Function,
    phi: Inst,
    scalar: Block,
    (value, middle): (Value, Block),
    bypasses: &[Block],
) {
    let Some(index) = f.incoming_index(phi, scalar) else { return };
    let (start, new) =
        (f.operand(phi, index), add_phi(f, f.insertion_point(scalar), f.ty(phi), "bc.resume.val"));
    f.add_incoming(new, value, middle);
    bypasses.iter().for_each(|&from| f.add_incoming(new, start, from));
    f.set_operand(phi, index, new);
}
