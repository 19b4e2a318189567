//! `print-callgraph` and `print-callgraph-sccs`. Where LLVM shows an address, this shows an index.

use crate::{ModuleUnit, Preserved};
use bstr::ByteSlice;
use litkit_analysis::{CallSite, CallSites};
use litkit_graph::components;
use litkit_ir::{EntityRef, Global, SecondaryMap};
use std::cell::RefCell;
use std::cmp::Reverse;

/// The calls of a function, or those from outside the module.
fn sites_of(sites: &CallSites, caller: Option<Global>) -> Vec<CallSite> {
    let from_outside = || {
        sites.entries().iter().map(|&entry| CallSite { inst: None, callee: Some(entry) }).collect()
    };
    caller.map_or_else(from_outside, |caller| sites.of(caller).to_vec())
}

pub(super) fn print(unit: &mut ModuleUnit) -> Preserved {
    let (sites, module) = (unit.get::<CallSites>(), &*unit.module);
    let mut callers: Vec<_> =
        [None].into_iter().chain(module.functions().iter().copied().map(Some)).collect();
    callers.sort_by_key(|caller| caller.map(|caller| module.name(caller)));
    let mut uses = SecondaryMap::<Global, usize>::new();
    callers
        .iter()
        .flat_map(|&caller| sites_of(&sites, caller))
        .filter_map(|site| site.callee)
        .for_each(|callee| uses[callee] += 1);
    unit.log.write(|out| {
        for caller in callers {
            match caller {
                None => put!(out, "Call graph node <<null function>><<0x0>>  #uses=0\n"),
                Some(f) => {
                    let (name, number) = (module.name(f).as_bstr(), f.index() + 1);
                    put!(
                        out,
                        "Call graph node for function: '{name}'<<{number:#x}>>  #uses={}\n",
                        uses[f]
                    );
                }
            }
            for CallSite { inst, callee } in sites_of(&sites, caller) {
                let place = inst.map_or("None".into(), |inst| format!("{:#x}", inst.index()));
                match callee {
                    Some(callee) => put!(
                        out,
                        "  CS<{place}> calls function '{}'\n",
                        module.name(callee).as_bstr()
                    ),
                    None => put!(out, "  CS<{place}> calls external node\n"),
                }
            }
            out.push(b'\n');
        }
    });
    Preserved::ALL
}

pub(super) fn print_cycles(unit: &mut ModuleUnit) -> Preserved {
    let (sites, module) = (unit.get::<CallSites>(), &*unit.module);
    // Two more nodes: what calls from outside, and what is called there.
    let [outside, unknown] = [0, 1].map(|extra| Global::new(module.global_bound() + extra));
    let callees = |node: Global| {
        let calls = if node == unknown {
            Vec::new()
        } else {
            sites_of(&sites, Some(node).filter(|&node| node != outside))
        };
        calls.into_iter().map(|site| site.callee.unwrap_or(unknown))
    };
    let visits = RefCell::new(Vec::new());
    let cycles = components(unknown.index() + 1, [outside], |node| {
        visits.borrow_mut().push(node);
        callees(node)
    });
    let mut visit_number = SecondaryMap::<Global, usize>::new();
    visits.into_inner().into_iter().zip(0..).for_each(|(node, number)| visit_number[node] = number);
    let name = |&node: &Global| if node >= outside { b"external node" } else { module.name(node) };
    unit.log.write(|out| {
        put!(out, "SCCs for the program in PostOrder:");
        for (mut cycle, number) in cycles.into_iter().zip(1..) {
            cycle.sort_by_key(|&node| Reverse(visit_number[node]));
            put!(out, "\nSCC #{number}: {}", bstr::join(", ", cycle.iter().map(name)).as_bstr());
            if cycle.len() == 1 && callees(cycle[0]).any(|callee| callee == cycle[0]) {
                put!(out, " (Has self-loop).");
            }
        }
        out.push(b'\n');
    });
    Preserved::ALL
}
