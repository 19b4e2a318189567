//! Deciding on one call and inlining it. That changes only the caller's body, so callers can do it
//! side by side; what it means for the rest of the module is handed back.

use super::attributes::{function_attrs, verdict};
use super::body::{Inlined, inline_call};
use super::cost::{Circumstances, Estimate, number_attr};
use super::remarks::{Decision, Subject, TOPIC};
use super::threshold::Tuning;
use litkit_analysis::effects::call_has;
use litkit_analysis::profile::entry_count;
use litkit_analysis::{BlockFrequencies, visit_globals};
use litkit_ir::{Attr, Attribute, Function, FunctionHeader, Global, Inst, Module};
use litkit_passes::remarks::Kind;
use litkit_passes::{Log, Statistic, Walk};
use rustc_hash::FxHashMap;
use std::sync::Arc;

const INLINED: Statistic = Statistic { topic: TOPIC, description: "Number of functions inlined" };

/// The attribute by which a call into a recursion gets dearer each time that it is unrolled.
pub(super) const MULTIPLIER: &str = "function-inline-cost-multiplier";

#[derive(Clone)]
pub(super) struct Site {
    pub caller: Global,
    pub call: Inst,
    /// How often it runs for each time that the caller does.
    pub frequency: f64,
    origin: Option<Arc<Origin>>,
}

/// The function whose inlining brought a call in, and what brought in the call of that.
struct Origin(Global, Option<Arc<Origin>>);

impl Site {
    pub(super) fn new(f: &Function, call: Inst, frequencies: Option<&BlockFrequencies>) -> Site {
        Site { caller: f.global(), call, frequency: share(f, call, frequencies), origin: None }
    }

    /// How often it ran, if a profile says how often the caller did.
    pub(super) fn count(&self, module: &Module, f: &Function) -> Option<u64> {
        entry_count(module, f).map(|entries| (entries as f64 * self.frequency).round() as u64)
    }

    pub(super) fn subject(&self, module: &Module, f: &Function, callee: Global) -> Subject {
        Subject {
            caller: self.caller,
            callee,
            location: f.location(self.call),
            hotness: self.count(module, f),
        }
    }
}

fn share(f: &Function, inst: Inst, frequencies: Option<&BlockFrequencies>) -> f64 {
    frequencies.map_or(1.0, |all| {
        all.integer(f.block_of(inst)) as f64 / all.integer(f.entry()).max(1) as f64
    })
}

/// The function that an instruction calls, unless that is an intrinsic or has another type.
pub(super) fn called_function(module: &Module, f: &Function, inst: Inst) -> Option<Global> {
    let callee = f.direct_callee(inst).filter(|_| f.placed_in(inst).is_some())?;
    let data = &module[callee];
    (f.op(inst).call()?.ty == data.value_type
        && data.intrinsic().is_none()
        && data.as_function().is_some())
    .then_some(callee)
}

/// A function that calls are inlined into.
pub(super) struct Caller<'a> {
    pub module: &'a Module,
    pub walk: &'a Walk,
    pub tuning: &'a Tuning,
    pub log: &'a Log,
    pub f: &'a mut Function,
    header: FunctionHeader,
    /// What it has added to the module's counts of uses.
    uses: FxHashMap<Global, i64>,
    is_recursive: Option<bool>,
}

/// An inlining, as far as the module has yet to hear of it.
pub(super) struct Done {
    pub inlined: Inlined,
    /// How often the call ran.
    pub count: u64,
    /// The functions that the caller names once more each.
    pub named: Vec<Global>,
}

impl<'a> Caller<'a> {
    pub(super) fn new(
        module: &'a Module,
        walk: &'a Walk,
        tuning: &'a Tuning,
        log: &'a Log,
        f: &'a mut Function,
        is_recursive: Option<bool>,
    ) -> Self {
        let header = *module[f.global()].as_function().expect("a function");
        Caller { module, walk, tuning, log, f, header, uses: FxHashMap::default(), is_recursive }
    }

    pub(super) fn calls_itself(&mut self) -> bool {
        let f = &*self.f;
        *self.is_recursive.get_or_insert_with(|| {
            f.all_insts().any(|inst| f.direct_callee(inst) == Some(f.global()))
        })
    }

    /// Its calls of defined functions.
    pub(super) fn sites(&self) -> Vec<Site> {
        let (module, f) = (self.module, &*self.f);
        let remarks_on_all = self.log.options().remarks.wants(Kind::Missed, TOPIC);
        let callee = |inst| {
            called_function(module, f, inst)
                .filter(|&callee| remarks_on_all || !module[callee].is_declaration())
        };
        let calls: Vec<_> = f.all_insts().filter_map(|inst| Some((inst, callee(inst)?))).collect();
        let branches = calls.iter().any(|&(call, _)| f.block_of(call) != f.entry());
        let frequencies = branches.then(|| BlockFrequencies::of(module, f));
        let site = |(call, callee): (Inst, Global)| {
            let site = Site::new(f, call, frequencies.as_ref());
            if module[callee].is_declaration() {
                site.subject(module, f, callee).undefined(module, self.log);
            }
            (!module[callee].is_declaration()).then_some(site)
        };
        calls.into_iter().filter_map(site).collect()
    }

    /// The calls that it brings in are added to `sites`.
    pub(super) fn attempt(&mut self, site: &Site, sites: &mut impl Extend<Site>) -> Option<Done> {
        let (module, log) = (self.module, self.log);
        let callee = called_function(module, self.f, site.call)?;
        if std::iter::successors(site.origin.as_ref(), |origin| origin.1.as_ref())
            .any(|origin| origin.0 == callee)
        {
            self.add_attribute(site.call, Attribute::Flag(Attr::NoInline));
            return None;
        }
        let (subject, decision) =
            (site.subject(module, self.f, callee), self.decide(site, callee)?);
        if !decision.inlines() {
            subject.declined(module, log, decision);
            return None;
        }
        let attrs = self.f.op(site.call).call()?.attrs.function(module.cx);
        let multiplier = number_attr(module, &[attrs], MULTIPLIER)
            .unwrap_or(1)
            .saturating_mul(self.tuning.multiplier);
        let own = (callee == site.caller).then(|| self.f.clone());
        let (body, count) = (
            own.as_ref().or(module.body(callee))?,
            self.tuning.count(module, self.f, site).unwrap_or(0),
        );
        let outcome = inline_call(
            module,
            self.tuning,
            (self.f, &mut self.header),
            site.call,
            body,
            self.walk.is_simplified(callee),
        );
        let mut inlined = outcome
            .inspect_err(|reason| subject.failed(module, log, reason, self.tuning.only_mandatory))
            .ok()?;
        subject.inlined(module, log, Some(decision).filter(|_| !self.tuning.only_mandatory));
        log.count(INLINED, 1);
        sites.extend(self.new_sites(site, body, &inlined.pairs, multiplier));
        let named = self.count_uses(&inlined);
        inlined
            .pairs
            .retain(|&(original, _)| body.attachment(original, litkit_ir::MdKind::PROF).is_some());
        inlined.pairs.shrink_to_fit();
        Some(Done { inlined, count, named })
    }

    fn decide(&mut self, site: &Site, callee: Global) -> Option<Decision> {
        if self.tuning.only_mandatory
            && !call_has(self.module, self.f, site.call, Attr::AlwaysInline)
        {
            return None;
        }
        let is_recursive_caller = self.calls_itself();
        let (module, f) = (self.module, &*self.f);
        let body = if callee == site.caller { f } else { module.body(callee)? };
        if let Some(verdict) = verdict(module, self.tuning, f, site.call, body) {
            return Some(verdict.map_or_else(Decision::Never, |()| Decision::Always));
        }
        let uses =
            i64::from(self.walk.uses(module).of(callee)) + self.uses.get(&callee).unwrap_or(&0);
        let circumstances = Circumstances {
            allowance: self.tuning.allowance(module, f, site, body),
            is_last_call: module[callee].linkage.is_local() && uses == 1,
            is_recursive_caller,
            is_for_size: function_attrs(module, site.caller).has(f.cx, Attr::MinSize),
        };
        let is_thorough = self.log.options().remarks.wants(Kind::Missed, TOPIC);
        let mut estimate = Estimate { is_thorough, ..Estimate::new(module, self.tuning, body) };
        estimate.enter(f, site.call);
        let outcome = estimate.walk(&circumstances).and_then(|()| estimate.overrule(f, site.call));
        // A walk that stopped early has not seen all that could stand in the way.
        let Estimate { cost, threshold, is_complete, .. } = estimate;
        let cost = if is_complete { cost } else { cost.max(threshold).max(1) };
        Some(outcome.map_or_else(Decision::Never, |()| Decision::Weighed { cost, threshold }))
    }

    fn count_uses(&mut self, inlined: &Inlined) -> Vec<Global> {
        let (module, mut named) = (self.module, Vec::new());
        let operands = inlined
            .pairs
            .iter()
            .flat_map(|&(_, copy)| self.f.operands(copy))
            .chain(&inlined.results);
        for constant in operands.filter_map(|operand| operand.as_constant()) {
            visit_globals(module, constant, &mut |global| {
                named.extend(
                    module[global].as_function().filter(|header| header.has_body).map(|_| global),
                )
            });
        }
        named.iter().for_each(|&function| *self.uses.entry(function).or_default() += 1);
        *self.uses.entry(inlined.callee).or_default() -= 1;
        named
    }

    fn new_sites(
        &mut self,
        site: &Site,
        body: &Function,
        pairs: &[(Inst, Inst)],
        multiplier: i64,
    ) -> Vec<Site> {
        let (module, cx, callee) = (self.module, self.module.cx, body.global());
        let (mut sites, mut frequencies, mut origin) = (Vec::new(), None, None);
        for &(original, call) in pairs.iter().rev() {
            let Some(target) = called_function(module, self.f, call)
                .filter(|&target| !module[target].is_declaration())
            else {
                continue;
            };
            if body.block_of(original) != body.entry() {
                frequencies.get_or_insert_with(|| self.walk.frequencies(module, body));
            }
            let origin = Some(
                origin.get_or_insert_with(|| Arc::new(Origin(callee, site.origin.clone()))).clone(),
            );
            sites.push(Site {
                call,
                frequency: site.frequency * share(body, original, frequencies.as_deref()),
                origin,
                ..*site
            });
            if self.walk.were_in_one_cycle(callee, target) {
                self.add_attribute(
                    call,
                    Attribute::String(cx.symbol(MULTIPLIER), cx.symbol(multiplier.to_string())),
                );
            }
        }
        sites
    }

    fn add_attribute(&mut self, call: Inst, attribute: Attribute) {
        let cx = self.module.cx;
        if let Some(call) = self.f.op_mut(call).call_mut() {
            let is_replaced = |old: &Attribute| match (*old, attribute) {
                (Attribute::String(a, _), Attribute::String(b, _)) => a == b,
                _ => false,
            };
            let kept = call.attrs.function(cx).filter(cx, |old| !is_replaced(old));
            call.attrs = call.attrs.with_function(cx, kept.with(cx, [attribute]));
        }
    }
}
