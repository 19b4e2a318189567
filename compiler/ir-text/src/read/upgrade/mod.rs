//! The older spellings that LLVM accepts, rewritten as it rewrites them.

mod branch_protection;
mod implicit;
mod intrinsics;
mod metadata;
mod rewrite;

pub(super) use implicit::{declare_implicitly, drop_undefined_nodes};

use litkit_ir::{Constant, Global, Inst, Module, Node};
use rustc_hash::FxHashMap;

/// `tbaa_tags` are the nodes that instructions have as `!tbaa`.
pub(super) fn upgrade(module: &mut Module, tbaa_tags: impl Iterator<Item = Node>) {
    metadata::upgrade_tbaa(module, tbaa_tags);
    intrinsics::upgrade_all(module);
    metadata::upgrade_module_flags(module);
    branch_protection::upgrade(module);
    metadata::upgrade_sections(module);
}

/// A call: the function that it is in, and the instruction.
type Site = (Global, Inst);

/// The calls of each of these globals, in the order of the text.
fn find_calls(
    module: &Module,
    callees: impl Iterator<Item = Global>,
) -> FxHashMap<Global, Vec<Site>> {
    let mut calls: FxHashMap<_, _> = callees.map(|callee| (callee, Vec::new())).collect();
    if calls.is_empty() {
        return calls;
    }
    for f in module.bodies() {
        for inst in f.all_insts() {
            if let Some(sites) = f.direct_callee(inst).and_then(|callee| calls.get_mut(&callee)) {
                sites.push((f.global(), inst));
            }
        }
    }
    calls
}

/// How many instructions, globals and constants have each constant as an operand.
fn count_uses(module: &Module) -> FxHashMap<Constant, usize> {
    let operands = module.bodies().flat_map(|f| f.all_insts().flat_map(|inst| f.operands(inst)));
    let mut stack: Vec<Constant> = operands.filter_map(|operand| operand.as_constant()).collect();
    stack.extend(module.globals().flat_map(|global| module[global].operands()));
    let mut counts = FxHashMap::default();
    while let Some(constant) = stack.pop() {
        let count = counts.entry(constant).or_insert(0);
        *count += 1;
        if *count == 1 {
            stack.extend(module.cx.constant_operands(constant));
        }
    }
    counts
}
