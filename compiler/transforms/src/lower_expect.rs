//! Turns `llvm.expect` into weights on the branches that it decides.

use crate::utils::branches::as_conditional;
use crate::utils::terminators::set_weights;
use litkit_ir::{Function, Inst, Intrinsic, Opcode, Value};
use litkit_passes::{FunctionPass, FunctionUnit, Preserved};
use litkit_values::Query;

pub(crate) const PASS: FunctionPass =
    FunctionPass::new("lower-expect", "LowerExpectIntrinsicPass", run);

const LIKELY: u64 = 2000;
const UNLIKELY: u64 = 1;

fn run(unit: &mut FunctionUnit) -> Preserved {
    let (module, f) = (unit.module, &mut *unit.function);
    let is_hint = |&inst: &Inst| {
        matches!(
            module.called_intrinsic(f, inst),
            Some(Intrinsic::Expect | Intrinsic::ExpectWithProbability)
        )
    };
    let hints: Vec<_> =
        f.all_insts().filter(|&inst| f.opcode(inst) == Opcode::Call).filter(is_hint).collect();
    for &hint in &hints {
        let (query, args) = (Query::new(module, f), f.call_args(hint));
        let (value, expected, odds) =
            (args[0], args[1], args.get(2).and_then(|&odds| query.float(odds)));
        let tests = f.users(hint).filter_map(|test| {
            let holds = query
                .int(expected)?
                .compare(f.op(test).predicate()?, query.int(f.operand(test, 1))?);
            Some((test, litkit_ir::Constant::bool(holds).into()))
        });
        for (condition, outcome) in tests.chain([(hint, expected)]).collect::<Vec<_>>() {
            f.users(condition)
                .collect::<Vec<_>>()
                .into_iter()
                .for_each(|user| weigh(f, user, outcome, odds.map(|odds| odds.to_f64())));
        }
        f.replace_all_uses(hint, value);
        f.erase(hint);
    }
    Preserved::NONE.if_changed(!hints.is_empty())
}

/// `odds` is the probability that a terminator's condition is `outcome`.
fn weigh(f: &mut Function, end: Inst, outcome: Value, odds: Option<f64>) {
    let likely = match (as_conditional(f, end), f.cx.as_u64(outcome)) {
        (Some(_), Some(holds)) => usize::from(holds == 0),
        (_, Some(_)) if f.opcode(end) == Opcode::Switch => {
            f.switch_cases(end).position(|(case, _)| outcome == case.into()).map_or(0, |at| at + 1)
        }
        _ => return,
    };
    let count = f.targets(end).count();
    let weight = |share: f64| (share * f64::from(i32::MAX - 1) + 1.0).ceil() as u64;
    let (high, low) = odds.map_or((LIKELY, UNLIKELY), |odds| {
        (weight(odds), weight((1.0 - odds) / (count - 1).max(1) as f64))
    });
    set_weights(
        f,
        end,
        &Vec::from_iter((0..count).map(|index| if index == likely { high } else { low })),
    );
}
