//! Removes the globals that nothing outside the module can reach.

mod vtables;

use litkit_analysis::{comdat_members, visit_globals};
use litkit_ir::{Constant, EntitySet, Global, GlobalKind, Linkage, Module, Opcode, Value};
use litkit_passes::{ModulePass, ModuleUnit, Preserved, Statistic};
use rustc_hash::FxHashSet;

pub(crate) const PASS: ModulePass = ModulePass::new("globaldce", "GlobalDCEPass", run);

/// Turns the definitions that are only there to be inlined into declarations.
pub(crate) const DROP_AVAILABLE: ModulePass =
    ModulePass::new("elim-avail-extern", "EliminateAvailableExternallyPass", drop_available);

const REMOVED: Statistic =
    Statistic { topic: "globaldce", description: "Number of globals removed" };

/// Whether a definition may go when the module does not use it.
pub(crate) fn is_discardable(linkage: Linkage) -> bool {
    use Linkage::*;
    matches!(linkage, Private | Internal | LinkOnce | LinkOnceOdr | AvailableExternally)
}

fn run(unit: &mut ModuleUnit) -> Preserved {
    let changed = remove_empty_constructors(unit.module);
    let module = &*unit.module;
    let is_root = |&global: &Global| {
        !module[global].is_declaration() && !is_discardable(module[global].linkage)
    };
    let mut pending: Vec<_> = module.globals().filter(is_root).collect();
    let (mut live, mut seen, mut comdats) =
        (EntitySet::new(), FxHashSet::default(), comdat_members(module));
    let vtables = vtables::Vtables::of(module);
    while let Some(global) = pending.pop() {
        if !live.insert(global) {
            continue;
        }
        pending.extend(
            module[module.aliasee(global).unwrap_or(global)]
                .comdat
                .and_then(|comdat| comdats.remove(&comdat))
                .into_iter()
                .flatten(),
        );
        pending.extend(vtables.targets.get(&global).into_iter().flatten());
        let is_tracked = vtables.tracked.contains(&global);
        let body = module.body(global).into_iter();
        let operands = body.flat_map(|f| f.all_insts().flat_map(|inst| f.operands(inst)));
        let constants =
            operands.copied().filter_map(Value::as_constant).chain(module[global].operands());
        for constant in
            constants.filter(|&c| is_tracked || c.interned_index().is_none() || seen.insert(c))
        {
            visit_globals(module, constant, &mut |named| {
                let is_virtual = is_tracked && module[named].as_function().is_some();
                pending.extend((!is_virtual && !live.contains(named)).then_some(named))
            });
        }
    }
    let dead: Vec<_> = module.globals().filter(|&global| !live.contains(global)).collect();
    vtables.clear_entries(unit.module, &|global| !live.contains(global));
    unit.module.remove(&dead);
    unit.log.count(REMOVED, dead.len());
    Preserved::after_inner_passes(changed || !dead.is_empty())
}

/// Takes the functions that only return out of `llvm.global_ctors`.
fn remove_empty_constructors(module: &mut Module) -> bool {
    let (cx, Some(list)) = (module.cx, module.find("llvm.global_ctors")) else { return false };
    let (ty, Some(old)) = (module[list].value_type, module[list].operands().next()) else {
        return false;
    };
    let is_empty = |entry: Constant| {
        let f = module.body(cx.element(entry, 1)?.as_global()?)?;
        let first = f.first_inst(f.entry())?;
        Some(f.opcode(first) == Opcode::Ret && !module[f.global()].linkage.is_interposable())
    };
    let count = cx.element_count(ty).unwrap_or(0);
    let entries = (0..count).filter_map(|index| cx.element(old, index));
    let kept: Vec<_> = entries.filter(|&entry| is_empty(entry) != Some(true)).collect();
    let Some(entry) = cx.element_type(ty, 0).filter(|_| kept.len() as u64 != count) else {
        return false;
    };
    let data = &mut module[list];
    data.value_type = cx.array_type(entry, kept.len() as u64);
    if let GlobalKind::Variable(variable) = &mut data.kind {
        variable.initializer = Some(cx.aggregate(data.value_type, &kept));
    }
    true
}

fn drop_available(unit: &mut ModuleUnit) -> Preserved {
    let module = &mut *unit.module;
    let is_available = |&global: &Global| module[global].linkage == Linkage::AvailableExternally;
    let globals: Vec<_> =
        module.variables().iter().chain(module.functions()).copied().filter(is_available).collect();
    for &global in &globals {
        module.take_body(global);
        let data = &mut module[global];
        (data.linkage, data.comdat) = (Linkage::External, None);
        match &mut data.kind {
            GlobalKind::Variable(variable) => variable.initializer = None,
            GlobalKind::Function(header) => {
                (header.has_body, header.personality, header.prefix, header.prologue) =
                    Default::default();
                data.attachments = Default::default();
            }
            _ => {}
        }
    }
    Preserved::after_inner_passes(!globals.is_empty())
}
