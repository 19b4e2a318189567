//! `print-lcg`: the call graph's edges, and then its cycles in the order in which they are visited.

use crate::{ModuleUnit, Preserved};
use litkit_analysis::CallGraph;

pub(super) fn print(unit: &mut ModuleUnit) -> Preserved {
    let (graph, module) = (unit.get::<CallGraph>(), &*unit.module);
    unit.log.write(|out| {
        let line = |out: &mut Vec<u8>, opening: &str, name: &[u8]| {
            out.extend([opening.as_bytes(), name, b"\n"].concat())
        };
        line(out, "Printing the call graph for module: ", &module.id);
        for &function in module.functions() {
            line(out, "\n  Edges in function: ", module.name(function));
            for edge in graph.edges(function) {
                line(
                    out,
                    if edge.is_call { "    call -> " } else { "    ref  -> " },
                    module.name(edge.target),
                );
            }
        }
        for group in graph.groups() {
            put!(out, "\n  RefSCC with {} call SCCs:\n", group.len());
            for cycle in group {
                put!(out, "    SCC with {} functions:\n", cycle.len());
                cycle.iter().for_each(|&function| line(out, "      ", module.name(function)));
            }
        }
        out.push(b'\n');
    });
    Preserved::ALL
}
