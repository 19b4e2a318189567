//! Where both `x / y` and `x % y` are computed, the second becomes `x - x / y * y`.
//!
//! That pays on a machine whose division gives no remainder, and for integers wider than its own.

use crate::utils::cost::is_native;
use crate::utils::emit::Emitter;
use litkit_analysis::Dominators;
use litkit_ir::{Flags, Function, Inst, Module, Op, Opcode, Position};
use litkit_passes::{FunctionPass, FunctionUnit, Preserved};
use litkit_values::Query;
use rustc_hash::FxHashMap;

pub(crate) const PASS: FunctionPass = FunctionPass::new("div-rem-pairs", "DivRemPairsPass", run);

fn run(unit: &mut FunctionUnit) -> Preserved {
    let (module, f) = (unit.module, &*unit.function);
    let (mut quotients, mut remainders) = (FxHashMap::default(), Vec::new());
    for inst in f.all_insts() {
        let key = |division| (division, f.operand(inst, 0), f.operand(inst, 1));
        match f.opcode(inst) {
            _ if module.triple.is_x86_64() && is_native(module, f.ty(inst)) => {}
            opcode @ (Opcode::UDiv | Opcode::SDiv) => _ = quotients.insert(key(opcode), inst),
            Opcode::URem => remainders.push((key(Opcode::UDiv), inst)),
            Opcode::SRem => remainders.push((key(Opcode::SDiv), inst)),
            _ => {}
        }
    }
    let mut changed = false;
    for (key, remainder) in remainders {
        let Some(quotient) = quotients.remove(&key) else { continue };
        let (tree, f) = (unit.get::<Dominators>(), &mut *unit.function);
        let query = Query::new(module, f).with_dominators(&tree);
        if query.runs_before(remainder, quotient) {
            f.insert(quotient, Position::Before(remainder));
        } else if !query.runs_before(quotient, remainder) {
            continue;
        }
        derive(module, f, quotient, remainder);
        changed = true;
    }
    Preserved::GRAPH.if_changed(changed)
}

fn derive(module: &Module, f: &mut Function, quotient: Inst, remainder: Inst) {
    // Each operand is now used twice, and must be the same number both times.
    let [x, y] = [0, 1].map(|index| {
        let mut operand = f.operand(quotient, index);
        if !Query::new(module, f).is_well_defined(operand) {
            let freeze = Op::new(Opcode::Freeze, f.ty(operand));
            operand = Emitter::before(module, f, quotient).value(freeze, &[operand], "");
            f.set_operand(quotient, index, operand);
        }
        operand
    });
    f.op_mut(quotient).flags = Flags::empty();
    let mut out = Emitter::before(module, f, remainder);
    let product = out.binary(Opcode::Mul, quotient.into(), y, "");
    let rest = out.binary(Opcode::Sub, x, product, "");
    f.take_name(rest, remainder);
    f.replace_all_uses(remainder, rest);
    f.erase(remainder);
}
