//! The older spellings that LLVM accepts, rewritten as it rewrites them.

mod branch_protection;
mod implicit;
mod intrinsics;
mod metadata;

pub(super) use implicit::{declare_implicitly, drop_undefined_nodes};

use litkit_ir::{Global, Inst, Module, Node};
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
    for f in module.bodies().filter(|_| !calls.is_empty()).collect::<Vec<_>>() {
        for inst in f.all_insts() {
            if let Some(sites) = f.direct_callee(inst).and_then(|callee| calls.get_mut(&callee)) {
                sites.push((f.global(), inst));
            }
        }
    }
    calls
}
