//! Memory SSA, shown as comments in the function's text.

use super::aliasing;
use litkit_analysis::Dominators;
use litkit_ir::{Value, ValueKind};
use litkit_ir_text::{Numbering, Printer};
use litkit_memory::ssa::{MemorySsa, Version};
use litkit_passes::{Analysis, FunctionLevel, FunctionPass, FunctionUnit, Preserved, Unit};
use litkit_values::Query;

pub(crate) const PRINT: FunctionPass =
    FunctionPass::new("print<memoryssa>", "MemorySSAPrinterPass", print).required();
pub(crate) const VERIFY: FunctionPass =
    FunctionPass::new("verify<memoryssa>", "MemorySSAVerifierPass", verify).required();

pub(crate) struct MemoryVersions(MemorySsa);

impl Analysis<FunctionLevel> for MemoryVersions {
    const NAME: &'static str = "memoryssa";
    const CLASS: &'static str = "MemorySSAAnalysis";

    fn compute(unit: &mut FunctionUnit) -> Self {
        let (dominators, aliasing) = (unit.get::<Dominators>(), aliasing(unit));
        let q = Query::new(unit.module, unit.function).with_dominators(&dominators);
        MemoryVersions(MemorySsa::new(&q, &dominators, &aliasing))
    }
}

fn verify(unit: &mut FunctionUnit) -> Preserved {
    if unit.get::<MemoryVersions>().0 != MemoryVersions::compute(unit).0 {
        unit.log.fail(format!("LLVM ERROR: the memory SSA of '{}' is out of date", unit.name()));
    }
    Preserved::ALL
}

fn print(unit: &mut FunctionUnit) -> Preserved {
    let versions = unit.get::<MemoryVersions>();
    let comment = |printer: &mut Printer, value| comment(&versions.0, printer, value);
    let numbering = Numbering::of_function(unit.module, unit.function);
    let mut printer = Printer::new(&numbering);
    printer.comment = Some(&comment);
    printer.out.extend([b"MemorySSA for function: ", &unit.name()[..], b"\n"].concat());
    printer.function(unit.function);
    unit.log.write(|out| out.append(&mut printer.out));
    Preserved::ALL
}

fn comment(ssa: &MemorySsa, printer: &mut Printer, value: Value) {
    let name = |version| match version {
        Version::ON_ENTRY => "liveOnEntry".into(),
        Version(number) => number.to_string(),
    };
    match value.kind() {
        ValueKind::Inst(inst) if let Some(access) = ssa.accesses[inst] => {
            let line = match access.makes {
                Some(makes) => format!("; {} = MemoryDef({})\n", name(makes), name(access.takes)),
                None => format!("; MemoryUse({})\n", name(access.takes)),
            };
            printer.out.extend(line.bytes());
        }
        ValueKind::Block(block) if let Some(phi) = &ssa.phis[block] => {
            printer.out.extend(format!("; {} = MemoryPhi(", name(phi.makes)).bytes());
            for (index, &(from, version)) in phi.incoming.iter().enumerate() {
                printer.out.extend(if index == 0 { "{" } else { ",{" }.bytes());
                let start = printer.out.len();
                printer.operand(from.into());
                // Only a number keeps its `%`.
                if !printer.out[start + 1].is_ascii_digit() {
                    printer.out.remove(start);
                }
                printer.out.extend(format!(",{}}}", name(version)).bytes());
            }
            printer.out.extend(b")\n");
        }
        _ => {}
    }
}
