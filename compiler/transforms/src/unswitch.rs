//! Takes a branch that goes the same way in every round out of a small loop, by copying the loop.
//!
//! ```text
//! loop { a; if c { b } }   =>   if c { loop { a; b } } else { loop { a } }
//! ```

use crate::loops::{Shape, leaving_values, size_of};
use crate::utils::branches::as_conditional;
use crate::utils::clone::{Copies, copy_blocks, mapped, mapped_block};
use crate::utils::emit::Emitter;
use crate::utils::ensure;
use crate::utils::terminators::end_of;
use litkit_analysis::Loops;
use litkit_ir::{Attr, Constant, Function, Inst, Module, Op, Opcode, Position, Type, Value};
use litkit_passes::{FunctionPass, FunctionUnit, Preserved};
use litkit_values::Query;

pub(crate) const PASS: FunctionPass = FunctionPass::new("loop-unswitch", "LoopUnswitchPass", run);

const MAX_BLOCKS: usize = 16;
const MAX_COST: u64 = 60;

fn run(unit: &mut FunctionUnit) -> Preserved {
    let query = Query::new(unit.module, unit.function);
    if query.function_has(Attr::OptSize)
        || query.function_has(Attr::MinSize)
        || unit.get::<Loops>().roots().is_empty()
    {
        return Preserved::ALL;
    }
    let changed = crate::unroll::normalize(unit);
    let (loops, module, f) = (unit.get::<Loops>(), unit.module, &mut *unit.function);
    // No chosen loop is inside another, so copying one leaves the shapes of the others true.
    let (mut chosen, mut pending) = (Vec::new(), loops.roots().to_vec());
    while let Some(id) = pending.pop() {
        let shape = (loops.nodes(id).len() <= MAX_BLOCKS).then(|| Shape::of(f, &loops, id));
        match shape.flatten().and_then(|shape| Some((fixed_branch(module, f, &shape)?, shape))) {
            Some(found) => chosen.push(found),
            None => pending.extend(loops.children(id)),
        }
    }
    chosen.iter().for_each(|(branch, shape)| unswitch(module, f, shape, f.operand(*branch, 0)));
    Preserved::NONE.if_changed(changed || !chosen.is_empty())
}

fn fixed_branch(module: &Module, f: &Function, shape: &Shape) -> Option<Inst> {
    let is_fixed = |&end: &_| {
        as_conditional(f, end)
            .is_some_and(|(test, _)| test.is_local() && shape.is_invariant(f, test))
    };
    let branch = shape.blocks.iter().map(|&block| end_of(f, block)).find(is_fixed)?;
    let size = size_of(module, f, &shape.blocks)?;
    ensure(size.cost <= MAX_COST && !size.is_convergent && !size.has_calls).map(|()| branch)
}

fn unswitch(module: &Module, f: &mut Function, shape: &Shape, condition: Value) {
    let (leaving, mut copies) = (leaving_values(f, shape), Copies::default());
    copies.insert(condition, Constant::bool(false).into());
    copy_blocks(module, f, &shape.blocks, f.next_block(shape.latch), ".us", &mut copies);
    for (phi, value, from) in leaving {
        f.add_incoming(phi, mapped(&copies, value), mapped_block(&copies, from));
    }
    for inst in shape.insts(f).collect::<Vec<_>>() {
        for index in 0..f.operands(inst).len() {
            if f.operand(inst, index) == condition {
                f.set_operand(inst, index, Value::from(Constant::bool(true)));
            }
        }
    }
    // The loop may never have come to the branch, so the condition may be poison.
    let entry = end_of(f, shape.preheader);
    let freeze = Op::new(Opcode::Freeze, Type::I1);
    let frozen = Emitter::before(module, f, entry).value(freeze, &[condition], "");
    let targets = [shape.header, mapped_block(&copies, shape.header)];
    let choice = f.builder(Position::Before(entry)).branch(frozen, targets[0], targets[1]);
    f.set_location(choice, f.location(entry));
    f.erase(entry);
}
