//! A function's calls of `llvm.assume`, by the values that they say something about.

use litkit_ir::{Inst, Intrinsic, Predicate, Value};
use litkit_ir_text::{Numbering, Printer};
use litkit_passes::{Analysis, FunctionLevel, FunctionPass, FunctionUnit, Preserved, Unit};
use litkit_values::{Kind, Query, Range, Term};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub(crate) const PRINT: FunctionPass =
    FunctionPass::new("print<assumptions>", "AssumptionPrinterPass", print).required();

/// How many are kept about one value, so that a question takes a fixed time.
const MAX_FOR_VALUE: usize = 8;

#[derive(Default)]
pub(crate) struct Assumptions {
    calls: Vec<Inst>,
    /// Those of comparisons with a constant.
    about: FxHashMap<Value, SmallVec<[Inst; 1]>>,
}

impl Analysis<FunctionLevel> for Assumptions {
    const NAME: &'static str = "assumptions";
    const CLASS: &'static str = "AssumptionAnalysis";

    fn compute(unit: &mut FunctionUnit) -> Self {
        let (q, mut found) = (Query::new(unit.module, unit.function), Assumptions::default());
        if q.module.find("llvm.assume").is_none() {
            return found;
        }
        let is_assume =
            |&inst: &Inst| q.module.called_intrinsic(q.f, inst) == Some(Intrinsic::Assume);
        for call in q.f.all_insts().filter(is_assume) {
            found.calls.push(call);
            let test = q.term(q.f.operand(call, 0));
            if matches!(test.kind, Kind::ICmp(_)) && test.args[1].as_constant().is_some() {
                let calls = found.about.entry(test.args[0]).or_default();
                calls.extend((calls.len() < MAX_FOR_VALUE).then_some(call));
            }
        }
        found
    }
}

impl Assumptions {
    /// The comparisons of a value that have been assumed whenever `user` runs.
    fn tests(&self, q: &Query, value: Value, user: Inst) -> impl Iterator<Item = Term> {
        let calls = self.about.get(&value).into_iter().flatten();
        calls
            .filter(move |&&call| q.runs_before(call, user))
            .map(|&call| q.term(q.f.operand(call, 0)))
    }

    pub(crate) fn range(&self, q: &Query, value: Value, user: Inst) -> Option<Range> {
        let ranges = self.tests(q, value, user).filter_map(|test| q.range_from(value, &test, true));
        ranges.reduce(Range::intersect)
    }

    pub(crate) fn exclude_null(&self, q: &Query, value: Value, user: Inst) -> bool {
        self.tests(q, value, user)
            .any(|test| test.kind == Kind::ICmp(Predicate::Ne) && q.is_null(test.args[1]))
    }
}

fn print(unit: &mut FunctionUnit) -> Preserved {
    let assumptions = unit.get::<Assumptions>();
    let numbering = Numbering::of_function(unit.module, unit.function);
    let mut printer = Printer::new(&numbering);
    printer.enter(unit.function);
    printer.out.extend([b"Cached assumptions for function: ", &unit.name()[..], b"\n"].concat());
    for &call in &assumptions.calls {
        let condition = unit.function.operand(call, 0);
        printer.out.extend(b"  ");
        match condition.as_inst() {
            Some(inst) => printer.inst(inst),
            None => printer.typed_operand(condition),
        };
        printer.out.push(b'\n');
    }
    unit.log.write(|out| out.append(&mut printer.out));
    Preserved::ALL
}
