//! Whether a loop is unrolled, and how.

use crate::loops::hints::Hints;
use crate::loops::{Count, Evolution, Size, size_of};
use crate::utils::branches::as_conditional;
use crate::utils::ensure;
use crate::utils::terminators::{as_jump, end_of};
use litkit_ir::{Attr, Block};
use litkit_passes::{Log, Setting};

const THRESHOLD: Setting = Setting::number(
    "unroll-threshold",
    "The largest size of a wholly unrolled loop (150; 300 at -O3)",
);
const PARTIAL_THRESHOLD: Setting =
    Setting::number("unroll-partial-threshold", "The largest size of a partly unrolled loop (150)");
const BOOST: Setting = Setting::number(
    "unroll-max-percent-threshold-boost",
    "How far what unrolling simplifies may raise the threshold (400)",
);
const SIMULATED: Setting = Setting::number(
    "unroll-max-iteration-count-to-analyze",
    "The most rounds to look for such savings in (10)",
);
const COUNT: Setting = Setting::number("unroll-count", "Unroll every loop by this factor");
const MAX_COUNT: Setting =
    Setting::number("unroll-max-count", "The largest factor for partial unrolling");
const MAX_WHOLE: Setting =
    Setting::number("unroll-full-max-count", "The most rounds to unroll wholly");
const MAX_BOUND: Setting =
    Setting::number("unroll-max-upperbound", "The same, if only a bound is known (8)");
const PARTIAL: Setting =
    Setting::switch("unroll-allow-partial", "Unroll by a factor when the whole would be too large");
const REMAINDER: Setting = Setting::switch(
    "unroll-allow-remainder",
    "Allow a factor that does not divide the rounds (on)",
);
const RUNTIME: Setting =
    Setting::switch("unroll-runtime", "Unroll loops whose rounds are only known at run time");
const MANY_EXITS: Setting = Setting::switch(
    "unroll-runtime-multi-exit",
    "Also those that have other exits than their latch",
);
const PEELING: Setting = Setting::switch(
    "unroll-allow-peeling",
    "Peel first rounds where that simplifies the rest (on)",
);
const PEEL_NESTS: Setting =
    Setting::switch("unroll-allow-loop-nests-peeling", "Also peel loops that have inner ones");
const PEEL: Setting = Setting::number("unroll-peel-count", "Peel this many rounds off every loop");
const FORCE_PEEL: Setting =
    Setting::number("unroll-force-peel-count", "The same, for loops that can be peeled");
const MAX_PEEL: Setting = Setting::number("unroll-peel-max-count", "The most rounds to peel (7)");
const CHECK: Setting =
    Setting::switch("unroll-verify-domtree", "None: the pass keeps no dominator tree");

pub(crate) const SETTINGS: &[Setting] = &[
    THRESHOLD,
    PARTIAL_THRESHOLD,
    BOOST,
    SIMULATED,
    COUNT,
    MAX_COUNT,
    MAX_WHOLE,
    MAX_BOUND,
    PARTIAL,
    REMAINDER,
    RUNTIME,
    MANY_EXITS,
    PEELING,
    PEEL_NESTS,
    PEEL,
    FORCE_PEEL,
    MAX_PEEL,
    CHECK,
];

/// The comparison and the branch, which unrolling does not repeat.
const BACK_EDGE: u64 = 2;
const HINTED_THRESHOLD: u64 = 16 * 1024;
const DEFAULT_FACTOR: u64 = 8;
/// No request makes more instructions than this.
const MAX_SIZE: u64 = 1 << 22;

/// What the pass's parameters say. `None` leaves it to the flags and the target.
#[derive(Clone, Copy)]
pub(super) struct Permissions {
    threshold: u64,
    max_whole: Option<u64>,
    partial: Option<bool>,
    runtime: Option<bool>,
    upper_bound: Option<bool>,
    peeling: Option<bool>,
    pub only_full: bool,
}

impl Permissions {
    const DEFAULT: Permissions = Permissions {
        threshold: 150,
        max_whole: None,
        partial: None,
        runtime: None,
        upper_bound: None,
        peeling: None,
        only_full: false,
    };
    pub(super) const ONLY_FULL: Permissions =
        Permissions { upper_bound: Some(false), only_full: true, ..Self::DEFAULT };

    pub(super) fn parse(parameters: &[&str]) -> Result<Permissions, String> {
        let mut all = Permissions::DEFAULT;
        for &parameter in parameters {
            let (name, is_on) =
                parameter.strip_prefix("no-").map_or((parameter, true), |name| (name, false));
            match (name, parameter.strip_prefix("full-unroll-max=").map(str::parse)) {
                (_, Some(Ok(count))) => all.max_whole = Some(count),
                ("O0" | "O1" | "O2", _) if is_on => {}
                ("O3", _) if is_on => all.threshold = 300,
                ("partial", _) => all.partial = Some(is_on),
                ("runtime", _) => all.runtime = Some(is_on),
                ("upperbound", _) => all.upper_bound = Some(is_on),
                ("peeling", _) => all.peeling = Some(is_on),
                _ => return Err(format!("invalid LoopUnrollPass parameter '{parameter}'")),
            }
        }
        Ok(all)
    }
}

pub(super) enum Plan {
    Whole(u64),
    /// Each copy keeps the exits that it may take.
    Partial(u64),
    /// The rounds that are left over run in a copy of the loop.
    WithRemainder(u64, Box<Count>),
    Peel(u64),
}

/// The exits that are known to be taken in a certain round, counted from 0.
pub(super) struct Exits(Vec<(Block, u64)>);

impl Exits {
    /// Whether a copy of an exit is taken, if that is known. `period` is how many copies there are.
    pub(super) fn is_taken(&self, exiting: Block, copy: u64, period: Option<u64>) -> Option<bool> {
        let &(_, round) = self.0.iter().find(|exit| exit.0 == exiting)?;
        (period.map_or(round, |period| round % period) != copy).then_some(false)
    }
}

pub(super) struct Planner<'a> {
    pub evolution: Evolution<'a>,
    log: &'a Log,
    permissions: Permissions,
    hints: Hints<'a>,
    size: Size,
    is_innermost: bool,
    pub exits: Exits,
    /// How often the header runs, at most, by the exits whose round is known.
    rounds: Option<u64>,
    pub most_rounds: Option<u64>,
    pub is_explicit: bool,
}

impl<'a> Planner<'a> {
    pub(super) fn new(
        evolution: Evolution<'a>,
        log: &'a Log,
        permissions: Permissions,
        is_innermost: bool,
    ) -> Option<Self> {
        let Evolution { module, f, shape } = evolution;
        let (hints, end) = (Hints::of(f, shape.latch), end_of(f, shape.latch));
        let is_hinted =
            hints.has("unroll.enable") || hints.has("unroll.full") || hints.has("unroll.count");
        ensure(
            !hints.has("unroll.disable")
                && hints.number("unroll.count") != Some(1)
                && (is_hinted || !hints.has("disable_nonforced")),
        )?;
        ensure(
            as_jump(f, end).is_some()
                || as_conditional(f, end).is_some() && shape.is_exiting(f, shape.latch),
        )?;
        ensure(!shape.blocks.iter().any(|&block| f.is_address_taken(block)))?;
        let mut size = size_of(module, f, &shape.blocks)?;
        size.cost = size.cost.max(BACK_EDGE + 1);
        let counts: Vec<_> = shape
            .exiting(f)
            .into_iter()
            .map(|block| (block, evolution.exit_count(block)))
            .collect();
        let exits = Exits(
            counts.iter().filter_map(|(block, count)| Some((*block, count.exact?))).collect(),
        );
        let as_rounds = |back_edges: Option<u64>| {
            back_edges.filter(|&count| count < u32::MAX.into()).map(|count| count + 1)
        };
        let rounds = as_rounds(exits.0.iter().map(|exit| exit.1).min());
        let most_rounds = as_rounds(counts.iter().filter_map(|(_, count)| count.most).min());
        let is_explicit = is_hinted || log.number(COUNT).is_some();
        Some(Planner {
            evolution,
            log,
            permissions,
            hints,
            size,
            is_innermost,
            exits,
            rounds,
            most_rounds,
            is_explicit,
        })
    }

    fn number(&self, setting: Setting) -> Option<u64> {
        self.log.number(setting).map(i64::cast_unsigned)
    }

    fn unrolled_size(&self, count: u64) -> u64 {
        (self.size.cost - BACK_EDGE).saturating_mul(count).saturating_add(BACK_EDGE)
    }

    fn is_for_size(&self) -> bool {
        [Attr::OptSize, Attr::MinSize].iter().any(|&attr| self.evolution.query().function_has(attr))
    }

    fn threshold(&self, setting: Setting, plain: u64) -> u64 {
        let chosen = self.number(setting).unwrap_or(if self.is_for_size() { 0 } else { plain });
        let floor = if self.is_explicit && self.rounds.is_some() { HINTED_THRESHOLD } else { 0 };
        chosen.max(floor).max(if self.is_for_size() { self.size.cost + 1 } else { 0 })
    }

    pub(super) fn plan(&self) -> Option<Plan> {
        let plan = self
            .requested()
            .or_else(|| self.whole())
            .or_else(|| self.peeling())
            .or_else(|| self.by_factor())?;
        let (Plan::Whole(count)
        | Plan::Partial(count)
        | Plan::WithRemainder(count, _)
        | Plan::Peel(count)) = plan;
        let is_allowed =
            matches!(plan, Plan::Whole(_) | Plan::Peel(_)) || !self.permissions.only_full;
        (is_allowed && self.unrolled_size(count) < MAX_SIZE).then_some(plan)
    }

    pub(super) fn is_peeling_forced(&self) -> bool {
        [PEEL, FORCE_PEEL].into_iter().any(|setting| self.number(setting) > Some(0))
    }

    fn allows_remainder(&self) -> bool {
        !self.size.is_convergent && self.log.switch(REMAINDER).unwrap_or(true)
    }

    fn divides(&self, count: u64) -> bool {
        self.rounds.is_some_and(|rounds| rounds.is_multiple_of(count))
    }

    fn requested(&self) -> Option<Plan> {
        if let Some(count) = self.number(PEEL).filter(|&count| count > 0) {
            if self.number(COUNT).is_some() {
                self.log.fail(
                    "LLVM ERROR: Cannot specify both explicit peel count and explicit unroll count",
                );
            }
            return Some(Plan::Peel(count));
        }
        let threshold = self.number(THRESHOLD).unwrap_or(self.permissions.threshold);
        let given = self
            .number(COUNT)
            .filter(|&count| self.allows_remainder() && self.unrolled_size(count) < threshold);
        let hinted = self
            .hints
            .number("unroll.count")
            .filter(|&count| count > 0 && (self.allows_remainder() || self.divides(count)));
        let whole = self.rounds.filter(|_| self.hints.has("unroll.full"));
        let bounded = self
            .most_rounds
            .filter(|&most| self.hints.has("unroll.enable") && self.rounds.is_none() && most <= 8);
        let is_runtime = hinted.is_some()
            || self.permissions.runtime.or(self.log.switch(RUNTIME)).unwrap_or(false);
        self.with_factor(given.or(hinted).or(whole).or(bounded)?, is_runtime, true)
    }

    fn with_factor(&self, count: u64, is_runtime: bool, is_forced: bool) -> Option<Plan> {
        if let Some(most) = self.most_rounds.filter(|&most| most <= count) {
            return Some(Plan::Whole(most));
        }
        ensure(count > 1)?;
        let Evolution { f, shape, .. } = self.evolution;
        let formula = (is_runtime
            && self.rounds.is_none()
            && (shape.exiting(f) == [shape.latch] || self.log.switch(MANY_EXITS) == Some(true))
            && count.is_power_of_two())
        .then(|| self.evolution.exit_count(shape.latch).formula)
        .flatten()
        .filter(|formula| count.ilog2() < formula.bits());
        match formula {
            Some(formula) => Some(Plan::WithRemainder(count, Box::new(formula))),
            None => (is_forced || self.rounds.is_some()).then_some(Plan::Partial(count)),
        }
    }

    fn whole(&self) -> Option<Plan> {
        let has_bounds =
            self.permissions.upper_bound.unwrap_or(self.evolution.module.triple.is_aarch64());
        let bound = self
            .most_rounds
            .filter(|&most| has_bounds && most <= self.number(MAX_BOUND).unwrap_or(8));
        let count = self.rounds.or(bound)?;
        ensure(count <= self.permissions.max_whole.or(self.number(MAX_WHOLE)).unwrap_or(u64::MAX))?;
        let threshold = self.threshold(THRESHOLD, self.permissions.threshold);
        let saves_enough = || {
            let boost = self.number(BOOST).unwrap_or(if self.is_for_size() { 100 } else { 400 });
            ensure(self.is_innermost && count <= self.number(SIMULATED).unwrap_or(10))?;
            let (unrolled, rolled) =
                self.evolution.simulate(count, threshold.saturating_mul(boost) / 100)?;
            ensure(
                unrolled
                    < threshold.saturating_mul(
                        (100 * rolled).checked_div(unrolled).unwrap_or(boost).min(boost),
                    ) / 100,
            )
        };
        (self.unrolled_size(count) < threshold || saves_enough().is_some())
            .then(|| Plan::Whole(self.most_rounds.unwrap_or(count)))
    }

    fn peeling(&self) -> Option<Plan> {
        ensure(self.is_innermost || self.log.switch(PEEL_NESTS).unwrap_or(false))?;
        if let Some(count) = self.number(FORCE_PEEL) {
            return (count > 0).then_some(Plan::Peel(count));
        }
        ensure(self.permissions.peeling.or(self.log.switch(PEELING)).unwrap_or(true))?;
        let allowed = self
            .number(MAX_PEEL)
            .unwrap_or(7)
            .checked_sub(self.hints.number("peeled.count").unwrap_or(0))?;
        let affordable = (self.threshold(THRESHOLD, self.permissions.threshold) / self.size.cost)
            .checked_sub(1)?;
        let most = allowed
            .min(affordable)
            .min(self.most_rounds.map_or(u64::MAX, |most| most.saturating_sub(2).max(1)));
        Some(self.evolution.rounds_worth_peeling(most)).filter(|&count| count > 0).map(Plan::Peel)
    }

    fn by_factor(&self) -> Option<Plan> {
        let threshold = self.threshold(PARTIAL_THRESHOLD, 150);
        let most = self.number(MAX_COUNT).unwrap_or(u64::MAX);
        let halving = |first| {
            std::iter::successors(Some(first), |&count| Some(count / 2))
                .take_while(|&count| count > 1)
        };
        let fitting = |first| {
            halving(first)
                .find(|&count| self.unrolled_size(count) <= threshold)
                .map(|count| count.min(most))
        };
        if let Some(rounds) = self.rounds {
            ensure(
                self.is_explicit
                    || self.permissions.partial.or(self.log.switch(PARTIAL)).unwrap_or(false),
            )?;
            let largest = (threshold.saturating_sub(BACK_EDGE) / (self.size.cost - BACK_EDGE))
                .min(rounds)
                .min(most)
                .min(MAX_SIZE);
            let divisor = (2..=largest).rev().find(|&count| self.divides(count));
            return self.with_factor(
                divisor.or_else(|| fitting(DEFAULT_FACTOR).filter(|_| self.allows_remainder()))?,
                false,
                false,
            );
        }
        let is_wanted = self.hints.has("unroll.enable")
            || self.number(COUNT).is_some()
            || self.permissions.runtime.or(self.log.switch(RUNTIME)).unwrap_or(false);
        ensure(
            is_wanted
                && self.allows_remainder()
                && !self.hints.has("unroll.runtime.disable")
                && self.most_rounds.is_none_or(|most| most >= 8),
        )?;
        self.with_factor(fitting(self.number(COUNT).unwrap_or(DEFAULT_FACTOR))?, true, false)
    }
}
