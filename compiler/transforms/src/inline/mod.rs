//! The inliner. It runs on each cycle of the call graph, whose callees are already simplified, and
//! goes on with the calls that inlining brings in.

mod always;
mod attributes;
mod body;
mod copy;
mod cost;
mod exceptions;
mod frame;
mod instructions;
mod metadata;
mod profile;
mod remarks;
mod threshold;

pub(crate) use always::PASS as ALWAYS;
pub(crate) use attributes::is_interposable;
pub(crate) use threshold::SETTINGS;

use crate::globaldce::is_discardable;
use body::Inlined;
use cost::{Circumstances, Estimate, number_attr};
use litkit_analysis::BlockFrequencies;
use litkit_analysis::effects::call_has;
use litkit_analysis::library::is_library_function;
use litkit_analysis::profile::entry_count;
use litkit_ir::{Attr, Attribute, Function, Global, Inst, Module, Value};
use litkit_passes::remarks::Kind;
use litkit_passes::{CycleLevel, CyclePass, CycleUnit, ModuleUnit, Preserved, Run, Statistic};
use remarks::{Decision, Subject, TOPIC};
use rustc_hash::FxHashSet;
use threshold::Tuning;

pub(crate) const PASS: CyclePass =
    CyclePass::with_parameters(TOPIC, "InlinerPass", "only-mandatory;threshold=N", make);

const INLINED: Statistic = Statistic { topic: TOPIC, description: "Number of functions inlined" };
const DELETED: Statistic = Statistic {
    topic: TOPIC,
    description: "Number of functions deleted because all callers found",
};

const PLAIN_THRESHOLD: i64 = 225;
/// The attribute by which a call into a recursion gets dearer each time that it is unrolled.
const MULTIPLIER: &str = "function-inline-cost-multiplier";
/// Up to this size, a cycle is looked at afresh after each of its functions.
const SMALL_CYCLE: usize = 32;

fn make(parameters: &[&str]) -> Result<Run<CycleLevel>, String> {
    let (mut only_mandatory, mut threshold) = (false, PLAIN_THRESHOLD);
    for &parameter in parameters {
        match parameter.strip_prefix("threshold=").map(str::parse::<i32>) {
            Some(Ok(given)) => threshold = given.into(),
            None if parameter == "only-mandatory" => only_mandatory = true,
            _ => return Err(format!("invalid InlinerPass pass parameter '{parameter}'")),
        }
    }
    Ok(Box::new(move |unit| {
        let tuning = Tuning::new(&mut unit.outer, threshold);
        let members = unit.functions.iter().copied().collect();
        let (sites, history, unused, folded) = Default::default();
        Inliner { unit, tuning, only_mandatory, members, sites, history, unused, folded }.run()
    }))
}

#[derive(Clone, Copy)]
struct Site {
    caller: Global,
    call: Inst,
    /// How often it runs for each time that the caller does.
    frequency: f64,
    /// The inlining that brought it in.
    origin: Option<usize>,
}

impl Site {
    /// How often it ran, if a profile says how often the caller did.
    fn count(&self, module: &Module, f: &Function) -> Option<u64> {
        entry_count(module, f).map(|entries| (entries as f64 * self.frequency).round() as u64)
    }

    fn subject(&self, module: &Module, callee: Global) -> Subject {
        let f = body(module, self.caller);
        Subject {
            caller: self.caller,
            callee,
            location: f.location(self.call),
            hotness: self.count(module, f),
        }
    }
}

fn body(module: &Module, function: Global) -> &Function {
    module.body(function).expect("a defined function")
}

/// The function that an instruction calls, unless that is an intrinsic or has another type.
fn called_function(module: &Module, f: &Function, inst: Inst) -> Option<Global> {
    let callee = f.direct_callee(inst).filter(|_| f.placed_in(inst).is_some())?;
    (f.op(inst).call()?.ty == module[callee].value_type
        && module[callee].intrinsic().is_none()
        && module[callee].as_function().is_some())
    .then_some(callee)
}

/// How often each of some instructions runs for each time that their function does.
fn frequencies(unit: &mut ModuleUnit, function: Global, insts: &[Inst]) -> Vec<f64> {
    let f = body(unit.module, function);
    if insts.iter().all(|&inst| f.block_of(inst) == f.entry()) {
        return vec![1.0; insts.len()];
    }
    let all = unit.of_function::<BlockFrequencies>(function);
    let f = body(unit.module, function);
    insts
        .iter()
        .map(|&inst| all.integer(f.block_of(inst)) as f64 / all.integer(f.entry()).max(1) as f64)
        .collect()
}

struct Inliner<'u, 'a> {
    unit: &'u mut CycleUnit<'a>,
    tuning: Tuning,
    only_mandatory: bool,
    members: FxHashSet<Global>,
    sites: Vec<Site>,
    /// For each inlining that brought in calls: the callee, and the inlining that brought in its call.
    history: Vec<(Global, Option<usize>)>,
    /// Functions that can go only together with the rest of their comdat.
    unused: Vec<Global>,
    folded: Vec<Global>,
}

impl Inliner<'_, '_> {
    fn run(mut self) -> Preserved {
        self.unit.functions.clone().into_iter().for_each(|function| self.find_sites(function));
        let (mut next, mut changed) = (0, false);
        while let Some(&Site { caller, .. }) = self.sites.get(next) {
            let (mut has_grown, mut is_recursive) = (false, None);
            while let Some(&site) = self.sites.get(next).filter(|site| site.caller == caller) {
                has_grown |=
                    self.members.contains(&caller) && self.consider(site, &mut is_recursive);
                next += 1;
            }
            if has_grown {
                changed = true;
                self.unit.mark_changed(caller);
                if self.members.len() <= SMALL_CYCLE {
                    self.unit.update();
                    self.members.retain(|member| self.unit.functions.contains(member));
                }
            }
        }
        self.folded.iter().for_each(|&caller| _ = self.unit.folded().insert(caller));
        self.discard_comdats();
        Preserved::after_inner_passes(changed)
    }

    fn find_sites(&mut self, caller: Global) {
        let (module, log) = (&*self.unit.outer.module, self.unit.outer.log);
        let (f, remarks_on_all) =
            (body(module, caller), log.options().remarks.wants(Kind::Missed, TOPIC));
        let is_candidate = |&inst: &Inst| {
            called_function(module, f, inst)
                .is_some_and(|g| remarks_on_all || module.body(g).is_some())
        };
        let calls: Vec<_> = f.all_insts().filter(is_candidate).collect();
        for (&call, frequency) in
            calls.iter().zip(frequencies(&mut self.unit.outer, caller, &calls))
        {
            let (module, site) =
                (&*self.unit.outer.module, Site { caller, call, frequency, origin: None });
            match body(module, caller)
                .direct_callee(call)
                .filter(|&callee| module.body(callee).is_none())
            {
                Some(callee) => site.subject(module, callee).undefined(module, log),
                None => self.sites.push(site),
            }
        }
    }

    /// Returns whether it was inlined.
    fn consider(&mut self, site: Site, is_recursive: &mut Option<bool>) -> bool {
        let (module, log, caller) = (&*self.unit.outer.module, self.unit.outer.log, site.caller);
        let Some(callee) = called_function(module, body(module, caller), site.call) else {
            return false;
        };
        let mut origins = std::iter::successors(site.origin, |&origin| self.history[origin].1);
        if origins.any(|origin| self.history[origin].0 == callee) {
            self.add_attribute(site, Attribute::Flag(Attr::NoInline));
            return false;
        }
        let subject = site.subject(module, callee);
        let is_member = self.members.contains(&callee);
        if module.body(callee).is_none() || is_member && self.unit.folded().contains(caller) {
            return false;
        }
        let Some(decision) = self.decide(site, callee, is_recursive) else { return false };
        let module = &mut *self.unit.outer.module;
        if !decision.inlines() {
            subject.declined(module, log, decision);
            return false;
        }
        let f = body(module, caller);
        let attrs = f.op(site.call).call().expect("a call").attrs.function(f.cx);
        let multiplier = number_attr(module, &[attrs], MULTIPLIER)
            .unwrap_or(1)
            .saturating_mul(self.tuning.multiplier);
        let count = self.tuning.count(module, f, &site).unwrap_or(0);
        match body::inline_call(module, caller, site.call, callee, self.tuning.adds_scopes) {
            Err(reason) => {
                subject.failed(module, log, reason, self.only_mandatory);
                return false;
            }
            Ok(Inlined { pairs, results }) => {
                profile::share_counts(module, caller, callee, count, &pairs);
                subject.inlined(module, log, Some(decision).filter(|_| !self.only_mandatory));
                self.count_uses(caller, callee, &pairs, &results);
                self.add_sites(site, callee, &pairs, multiplier);
            }
        }
        log.count(INLINED, 1);
        self.folded.extend(is_member.then_some(caller));
        self.discard_if_unused(callee);
        true
    }

    fn decide(
        &mut self,
        site: Site,
        callee: Global,
        is_recursive: &mut Option<bool>,
    ) -> Option<Decision> {
        let is_thorough = self.unit.outer.log.options().remarks.wants(Kind::Missed, TOPIC);
        let (module, uses) = self.unit.uses();
        let (f, inlined) = (body(module, site.caller), body(module, callee));
        if self.only_mandatory && !call_has(module, f, site.call, Attr::AlwaysInline) {
            return None;
        }
        if let Some(verdict) = attributes::verdict(module, f, site.call, inlined) {
            return Some(verdict.map_or_else(Decision::Never, |()| Decision::Always));
        }
        let calls_itself = || f.all_insts().any(|inst| f.direct_callee(inst) == Some(site.caller));
        let circumstances = Circumstances {
            allowance: self.tuning.allowance(module, f, &site, inlined),
            is_last_call: module[callee].linkage.is_local() && uses.of(callee) == 1,
            is_recursive_caller: *is_recursive.get_or_insert_with(calls_itself),
            is_for_size: attributes::function_attrs(module, site.caller).has(f.cx, Attr::MinSize),
        };
        let mut estimate = Estimate { is_thorough, ..Estimate::new(module, &self.tuning, inlined) };
        estimate.enter(f, site.call);
        let outcome = estimate.walk(&circumstances).and_then(|()| estimate.overrule(f, site.call));
        // A walk that stopped early has not seen all that could stand in the way.
        let Estimate { cost, threshold, is_complete, .. } = estimate;
        let cost = if is_complete { cost } else { cost.max(threshold).max(1) };
        Some(outcome.map_or_else(Decision::Never, |()| Decision::Weighed { cost, threshold }))
    }

    fn count_uses(
        &mut self,
        caller: Global,
        callee: Global,
        pairs: &[(Inst, Inst)],
        results: &[Value],
    ) {
        let (module, uses) = self.unit.uses();
        let f = body(module, caller);
        pairs.iter().for_each(|&(_, copy)| uses.add(module, caller, f.operands(copy)));
        // What the callee returns, or keeps as its personality, may be in the caller now too.
        uses.add(module, caller, results);
        module[caller]
            .operands()
            .filter_map(|routine| routine.as_global())
            .for_each(|routine| uses.pin(routine));
        uses.remove(caller, callee);
    }

    fn add_sites(&mut self, site: Site, callee: Global, pairs: &[(Inst, Inst)], multiplier: i64) {
        let module = &*self.unit.outer.module;
        let (cx, f) = (module.cx, body(module, site.caller));
        let target = |&(original, copy): &(Inst, Inst)| {
            Some((
                original,
                (copy, called_function(module, f, copy).filter(|&g| module.body(g).is_some())?),
            ))
        };
        let (originals, copies): (Vec<_>, Vec<_>) = pairs.iter().rev().filter_map(target).unzip();
        self.history.push((callee, site.origin));
        let origin = Some(self.history.len() - 1);
        for ((call, target), share) in
            copies.into_iter().zip(frequencies(&mut self.unit.outer, callee, &originals))
        {
            let new = Site { call, frequency: site.frequency * share, origin, ..site };
            self.sites.push(new);
            if !self.members.contains(&callee) && self.unit.were_in_one_cycle(callee, target) {
                self.add_attribute(
                    new,
                    Attribute::String(cx.symbol(MULTIPLIER), cx.symbol(multiplier.to_string())),
                );
            }
        }
    }

    fn add_attribute(&mut self, site: Site, attribute: Attribute) {
        let module = &mut *self.unit.outer.module;
        let cx = module.cx;
        if let Some(call) =
            module.body_mut(site.caller).and_then(|f| f.op_mut(site.call).call_mut())
        {
            let is_replaced = |old: &Attribute| matches!((old, attribute), (Attribute::String(a, _), Attribute::String(b, _)) if *a == b);
            let kept = call.attrs.function(cx).filter(cx, |old| !is_replaced(old));
            call.attrs = call.attrs.with_function(cx, kept.with(cx, [attribute]));
        }
    }

    fn discard_if_unused(&mut self, function: Global) {
        let (module, uses) = self.unit.uses();
        let data = &module[function];
        if uses.of(function) > 0
            || !is_discardable(data.linkage)
            || is_library_function(module, function)
        {
            return;
        }
        match data.comdat.is_some() && !data.linkage.is_local() {
            true => self.unused.push(function),
            false => self.discard(function),
        }
    }

    fn discard(&mut self, function: Global) {
        self.members.remove(&function);
        self.unit.discard(function);
        self.unit.outer.log.count(DELETED, 1);
    }

    fn discard_comdats(&mut self) {
        let unused: FxHashSet<_> = self.unused.iter().copied().collect();
        for function in std::mem::take(&mut self.unused) {
            let (module, uses) = self.unit.uses();
            if uses
                .comdat_of(module, function)
                .iter()
                .all(|&other| unused.contains(&other) && uses.of(other) == 0)
            {
                self.discard(function);
            }
        }
    }
}
