//! Globals that are used and never declared: intrinsics, and any global if the IR may be
//! incomplete.

use super::super::globals::placeholder;
use super::super::{Result, check, error, lossy};
use super::intrinsics::Upgrade;
use super::{Site, count_uses, find_calls};
use litkit_ir::{
    Attachments, EntityRef, FunctionHeader, Global, GlobalData, GlobalKind, Intrinsic, Module,
    Node, Type,
};
use rustc_hash::FxHashSet;
use std::cell::RefCell;

/// Each global comes with the offset of its first use.
pub(in crate::read) fn declare_implicitly(
    module: &mut Module,
    globals: &[(Global, usize)],
) -> Result<()> {
    if globals.is_empty() {
        return Ok(());
    }
    let calls = find_calls(module, globals.iter().map(|&(global, _)| global));
    let uses = count_uses(module);
    for &(global, at) in globals {
        let (name, sites) = (module.name(global), &calls[&global]);
        let only_called = uses.get(&global.into()).copied().unwrap_or(0) == sites.len();
        if name.starts_with(b"llvm.") {
            check(only_called, at, "intrinsic can only be used as callee")?;
            module.rename(global, b"");
            sites.iter().rev().try_for_each(|&site| declare_for_call(module, name, site, at))?;
            continue;
        }
        let mut types = sites.iter().map(|&site| call_type(module, site));
        let common = types.next().filter(|&first| only_called && types.all(|ty| ty == first));
        let function = |ty| GlobalData::new(GlobalKind::Function(FunctionHeader::default()), ty);
        module.define(global, common.map_or_else(placeholder, function));
    }
    Ok(())
}

fn call_type(module: &Module, (function, inst): Site) -> Type {
    module.body(function).and_then(|f| f.op(inst).call()).map_or(Type::VOID, |call| call.ty)
}

fn declare_for_call(module: &mut Module, name: &[u8], site: Site, at: usize) -> Result<()> {
    let (ty, id) = (call_type(module, site), Intrinsic::find(name));
    if let Some(upgrade) = Upgrade::plan(module, name, ty) {
        return check(upgrade.apply(module, site).is_some(), at, "invalid intrinsic signature");
    }
    check(id.is_none(), at, "invalid intrinsic signature")?;
    let advice =
        if Intrinsic::is_unknown(name) { "" } else { ": if the target has it, declare it" };
    error(at, format!("unknown intrinsic '{}'{advice}", lossy(name)))
}

/// Drops the attachments that are undefined, and the hints that need such a node. Leaves in
/// `undefined` the nodes that something else refers to.
pub(in crate::read) fn drop_undefined_nodes(
    module: &mut Module,
    undefined: &mut Vec<(u32, Node, usize)>,
) {
    let cx = module.cx;
    let missing: FxHashSet<Node> = undefined.iter().map(|&(_, node, _)| node).collect();
    let pruned = |list: Attachments| {
        Attachments::new(
            cx,
            list.items(cx).iter().copied().filter(|item| !missing.contains(&item.1)),
        )
    };
    for global in module.globals().collect::<Vec<_>>() {
        module[global].attachments = pruned(module[global].attachments);
        let Some(mut f) = module.take_body(global) else { continue };
        for inst in f.all_insts().collect::<Vec<_>>() {
            f.set_attachments(inst, pruned(f.attachments(inst)));
            f.set_location(inst, f.location(inst).filter(|location| !missing.contains(location)));
            for record in f.records(inst).to_vec() {
                if f.record(record).nodes().any(|node| missing.contains(&node)) {
                    f.erase_record(record);
                }
            }
            let is_hint = module.called_intrinsic(&f, inst).is_some_and(|id| {
                id == Intrinsic::NoaliasScopeDecl || id.name().starts_with("dbg.")
            });
            if is_hint
                && f.operands(inst)
                    .iter()
                    .filter_map(|operand| operand.as_node())
                    .any(|node| missing.contains(&node))
            {
                f.erase(inst);
            }
        }
        module.put_body(f);
    }
    let operands = (0..cx.node_count()).flat_map(|index| cx.node(Node::new(index)).operands());
    let needed =
        RefCell::new(operands.filter_map(|operand| operand.as_node()).collect::<FxHashSet<_>>());
    module.map_nodes(&|node| {
        needed.borrow_mut().insert(node);
        node
    });
    undefined.retain(|(_, node, _)| needed.borrow().contains(node));
}
