//! The inliner. It runs on each cycle of the call graph, whose callees are already simplified, and
//! goes on with the calls that inlining brings in.

mod always;
mod attempt;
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
use attempt::{Caller, Done, Site, called_function};
use litkit_analysis::library::is_library_function;
use litkit_ir::Global;
use litkit_passes::{CycleLevel, CyclePass, CycleUnit, Preserved, Run, Statistic};
use remarks::TOPIC;
use rustc_hash::FxHashSet;
use std::collections::VecDeque;
use threshold::Tuning;

pub(crate) const PASS: CyclePass =
    CyclePass::with_parameters(TOPIC, "InlinerPass", "only-mandatory;threshold=N", make);

const DELETED: Statistic = Statistic {
    topic: TOPIC,
    description: "Number of functions deleted because all callers found",
};

const PLAIN_THRESHOLD: i64 = 225;
/// Up to this size, a cycle is looked at afresh after each of its functions.
const SMALL_CYCLE: usize = 32;
/// About how many passes' work inlining into a function is.
const WEIGHT: usize = 20;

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
        let tuning = Tuning::new(&mut unit.outer, threshold, only_mandatory);
        let members = unit.functions.iter().copied().collect();
        let (unused, folded, has_changed) = Default::default();
        Inliner { unit, tuning, members, unused, folded, has_changed }.run()
    }))
}

struct Inliner<'u, 'a> {
    unit: &'u mut CycleUnit<'a>,
    tuning: Tuning,
    members: FxHashSet<Global>,
    /// Functions that can go only together with the rest of their comdat.
    unused: Vec<Global>,
    /// The members that have taken in another.
    folded: Vec<Global>,
    has_changed: bool,
}

impl Inliner<'_, '_> {
    fn run(mut self) -> Preserved {
        let mut sites = self.start();
        while let Some(caller) = sites.front().map(|site| site.caller) {
            let (mut has_grown, mut is_recursive) = (false, None);
            while let Some(site) = sites.pop_front_if(|site| site.caller == caller) {
                has_grown |= self.members.contains(&caller)
                    && self.attempt(&site, &mut sites, &mut is_recursive).is_some();
            }
            if has_grown {
                self.unit.mark_changed(caller);
            }
            if has_grown && self.members.len() <= SMALL_CYCLE {
                self.unit.update();
                self.members.retain(|member| self.unit.functions.contains(member));
            }
        }
        self.folded.iter().for_each(|&caller| _ = self.unit.walk.folded.insert(caller));
        self.discard_comdats();
        Preserved::after_inner_passes(self.has_changed)
    }

    /// Finds the calls. In a wave, those of functions outside it are dealt with at once, side by side.
    fn start(&mut self) -> VecDeque<Site> {
        let (CycleUnit { outer, walk, functions, .. }, tuning, members) =
            (&mut *self.unit, &self.tuning, &self.members);
        // The counts must be taken while every body is in the module.
        walk.uses(outer.module);
        let results = outer.map_bodies(functions, WEIGHT, |unit| {
            let mut caller = Caller::new(unit.module, walk, tuning, unit.log, unit.function, None);
            let (mut sites, mut left, mut done) =
                (VecDeque::from(caller.sites()), Vec::new(), Vec::new());
            while let Some(site) = sites.pop_front() {
                match called_function(caller.module, caller.f, site.call) {
                    Some(callee) if walk.is_in_waves && !members.contains(&callee) => {
                        done.extend(caller.attempt(&site, &mut sites))
                    }
                    _ => left.push(site),
                }
            }
            (left, done)
        });
        let (mut sites, mut callees) = (VecDeque::new(), Vec::new());
        for (caller, (left, done)) in results {
            sites.extend(left);
            if !done.is_empty() {
                self.unit.mark_changed(caller);
            }
            callees.extend(done.into_iter().map(|done| self.settle(caller, done)));
        }
        let mut seen = FxHashSet::default();
        callees
            .into_iter()
            .filter(|&callee| seen.insert(callee))
            .for_each(|callee| self.discard_if_unused(callee));
        sites
    }

    fn attempt(
        &mut self,
        site: &Site,
        sites: &mut VecDeque<Site>,
        is_recursive: &mut Option<bool>,
    ) -> Option<()> {
        let (CycleUnit { outer, walk, .. }, caller) = (&mut *self.unit, site.caller);
        let is_member = self.members.contains(&called_function(
            outer.module,
            outer.module.body(caller)?,
            site.call,
        )?);
        let mut body = (!is_member || !walk.folded.contains(caller))
            .then(|| outer.module.take_body(caller))??;
        let mut into =
            Caller::new(outer.module, walk, &self.tuning, outer.log, &mut body, *is_recursive);
        *is_recursive = Some(into.calls_itself());
        let done = into.attempt(site, sites);
        outer.module.put_body(body);
        let callee = self.settle(caller, done?);
        self.folded.extend(is_member.then_some(caller));
        self.discard_if_unused(callee);
        Some(())
    }

    /// Returns the callee.
    fn settle(&mut self, caller: Global, Done { inlined, count, named }: Done) -> Global {
        let (module, uses) = self.unit.uses();
        inlined.settle(module, caller, count);
        named.into_iter().for_each(|function| uses.add(caller, function));
        module[caller]
            .operands()
            .filter_map(|routine| routine.as_global())
            .for_each(|routine| uses.pin(routine));
        uses.remove(caller, inlined.callee);
        self.has_changed = true;
        inlined.callee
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
