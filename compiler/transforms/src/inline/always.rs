//! Inlines every call that must be inlined, and nothing else.

use super::PLAIN_THRESHOLD;
use super::attempt::{Site, called_function};
use super::attributes::{function_attrs, viability};
use super::body::inline_call;
use super::remarks::Decision;
use super::threshold::Tuning;
use crate::globaldce::is_discardable;
use litkit_analysis::effects::call_has;
use litkit_analysis::profile::entry_count;
use litkit_analysis::{BlockFrequencies, UseCounts};
use litkit_ir::{Attr, EntitySet, Function, Global, Inst, Module, SecondaryMap};
use litkit_passes::{ModulePass, ModuleUnit, Preserved};

pub(crate) const PASS: ModulePass =
    ModulePass::new("always-inline", "AlwaysInlinerPass", run).required();

/// For each function, the calls of it that must be inlined, and their callers.
type Calls = SecondaryMap<Global, Vec<(Global, Inst)>>;

fn note_calls(
    module: &Module,
    caller: Global,
    insts: impl Iterator<Item = Inst>,
    calls: &mut Calls,
) {
    let f = body(module, caller);
    for call in insts {
        let is_forbidden =
            || f.op(call).call().is_some_and(|c| c.attrs.function(f.cx).has(f.cx, Attr::NoInline));
        let callee = called_function(module, f, call)
            .filter(|_| call_has(module, f, call, Attr::AlwaysInline));
        callee.filter(|_| !is_forbidden()).inspect(|&callee| calls[callee].push((caller, call)));
    }
}

fn run(unit: &mut ModuleUnit) -> Preserved {
    let (mut calls, mut changed) = (Calls::new(), EntitySet::new());
    let functions: Vec<_> = unit.module.bodies().map(|f| f.global()).collect();
    functions
        .iter()
        .for_each(|&g| note_calls(unit.module, g, body(unit.module, g).all_insts(), &mut calls));
    let tuning = Tuning::new(unit, PLAIN_THRESHOLD, true);
    let mut forced = Vec::new();
    for &callee in &functions {
        let (module, attrs) = (&*unit.module, function_attrs(unit.module, callee));
        let is_forced = attrs.has(module.cx, Attr::AlwaysInline);
        if !is_forced && calls[callee].is_empty()
            || attrs.has(module.cx, Attr::PresplitCoroutine)
            || viability(module, body(module, callee)).is_err()
        {
            continue;
        }
        forced.extend((is_forced && is_discardable(module[callee].linkage)).then_some(callee));
        for (caller, call) in std::mem::take(&mut calls[callee]).into_iter().rev() {
            if let Some(pairs) = inline(unit, &tuning, caller, call, callee) {
                note_calls(
                    unit.module,
                    caller,
                    pairs.into_iter().map(|(_, copy)| copy),
                    &mut calls,
                );
                changed.insert(caller);
                unit.invalidate_function(caller);
            }
        }
    }
    let dead = unused_among(unit.module, forced);
    unit.module.remove(&dead);
    Preserved::after_inner_passes(!changed.is_empty() || !dead.is_empty())
}

fn inline(
    unit: &mut ModuleUnit,
    tuning: &Tuning,
    caller: Global,
    call: Inst,
    callee: Global,
) -> Option<Vec<(Inst, Inst)>> {
    let (module, log) = (&mut *unit.module, unit.log);
    let f = module.body(caller).filter(|f| f.placed_in(call).is_some())?;
    let frequencies = entry_count(module, f).map(|_| BlockFrequencies::of(module, f));
    let site = Site::new(f, call, frequencies.as_ref());
    let (subject, count) = (site.subject(module, f, callee), tuning.count(module, f, &site));
    let (mut header, mut f) = (*module[caller].as_function()?, module.take_body(caller)?);
    let outcome =
        inline_call(module, tuning, (&mut f, &mut header), call, body(module, callee), false);
    module.put_body(f);
    let inlined = outcome.inspect_err(|reason| subject.failed(module, log, reason, false)).ok()?;
    inlined.settle(module, caller, count.unwrap_or(0));
    subject.inlined(module, log, Some(Decision::Always));
    Some(inlined.pairs)
}

fn body(module: &Module, function: Global) -> &Function {
    module.body(function).expect("a defined function")
}

fn unused_among(module: &Module, mut functions: Vec<Global>) -> Vec<Global> {
    if !functions.is_empty() {
        let uses = UseCounts::new(module);
        functions.retain(|&function| uses.of(function) == 0);
        let unused: rustc_hash::FxHashSet<_> = functions.iter().copied().collect();
        functions.retain(|&function| {
            uses.comdat_of(module, function).iter().all(|other| unused.contains(other))
        });
    }
    functions
}
