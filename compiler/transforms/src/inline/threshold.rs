//! How much a call may cost to be inlined, by attributes, profile and flags.

use super::attempt::Site;
use super::attributes::function_attrs;
use litkit_analysis::profile::{Summary, entry_count, total_weight};
use litkit_ir::{Attr, Function, Module, Opcode};
use litkit_passes::{ModuleUnit, ProfileSummary, Setting};

const THRESHOLD: Setting =
    Setting::number("inline-threshold", "Inline calls that cost less than this (225)");
const HINTED: Setting =
    Setting::number("inlinehint-threshold", "The same for a callee with inlinehint (325)");
const COLD: Setting = Setting::number("inlinecold-threshold", "The same for a cold callee (45)");
const COLD_SITE: Setting =
    Setting::number("inline-cold-callsite-threshold", "The same for a cold call (45)");
const HOT_SITE: Setting =
    Setting::number("hot-callsite-threshold", "The same for a hot call (3000)");
const BUSY_SITE: Setting = Setting::number(
    "locally-hot-callsite-threshold",
    "The same for a call that is hot in its caller (525 at -O3)",
);
const CALL: Setting = Setting::number("inline-call-penalty", "What a call adds to the cost (25)");
const ASSEMBLY: Setting =
    Setting::number("inline-asm-instr-cost", "What a line of assembly adds to the cost (0)");
const STACK: Setting =
    Setting::number("inline-max-stacksize", "Inline no callee with a larger frame");
const RECURSIVE_STACK: Setting =
    Setting::number("recursive-inline-max-stacksize", "The same for a recursive caller (1024)");
const MULTIPLIER: Setting = Setting::number(
    "intra-scc-cost-multiplier",
    "How much dearer each further round of a recursion is (2)",
);
const SCOPES: Setting = Setting::switch(
    "enable-noalias-to-md-conversion",
    "Keep noalias parameters as alias scopes (on)",
);
const ALIGNMENTS: Setting = Setting::switch(
    "preserve-alignment-assumptions-during-inlining",
    "Keep the alignment of parameters as assumptions",
);
const FEWER_BUILTINS: Setting = Setting::switch(
    "inline-caller-superset-nobuiltin",
    "Inline into a caller that forbids more builtins than the callee (on)",
);

pub(crate) const SETTINGS: &[Setting] = &[
    THRESHOLD,
    HINTED,
    COLD,
    COLD_SITE,
    HOT_SITE,
    BUSY_SITE,
    CALL,
    ASSEMBLY,
    STACK,
    RECURSIVE_STACK,
    MULTIPLIER,
    SCOPES,
    ALIGNMENTS,
    FEWER_BUILTINS,
];

pub(super) struct Tuning {
    plain: i64,
    hinted: i64,
    cold: Option<i64>,
    cold_site: i64,
    hot_site: i64,
    busy_site: Option<i64>,
    /// `optsize` and `minsize` lower the threshold.
    heeds_size: bool,
    pub only_mandatory: bool,
    pub call: i64,
    pub assembly: i64,
    pub stack: Option<u64>,
    pub recursive_stack: u64,
    pub multiplier: i64,
    pub adds_scopes: bool,
    pub assumes_alignments: bool,
    pub allows_fewer_builtins: bool,
    pub summary: Option<Summary>,
}

/// What one call may cost.
#[derive(Default)]
pub(super) struct Allowance {
    pub threshold: i64,
    /// More for a callee without branches, and for one that is mostly vector code.
    pub has_shape_bonuses: bool,
    /// Far more if the callee goes away.
    pub has_last_call_bonus: bool,
}

impl Tuning {
    /// `plain` is the threshold of the optimisation level.
    pub(super) fn new(unit: &mut ModuleUnit, plain: i64, only_mandatory: bool) -> Tuning {
        let log = unit.log;
        let (given, or) =
            (log.number(THRESHOLD), |setting, default| log.number(setting).unwrap_or(default));
        Tuning {
            plain: given.unwrap_or(plain),
            hinted: or(HINTED, 325),
            cold: log.number(COLD).or(given.is_none().then_some(45)),
            cold_site: or(COLD_SITE, 45),
            hot_site: or(HOT_SITE, 3000),
            busy_site: log.number(BUSY_SITE).or((plain > super::PLAIN_THRESHOLD).then_some(525)),
            only_mandatory,
            heeds_size: given.is_none(),
            call: or(CALL, 25),
            assembly: or(ASSEMBLY, 0),
            stack: log.number(STACK).map(i64::cast_unsigned),
            recursive_stack: or(RECURSIVE_STACK, 1024).cast_unsigned(),
            multiplier: or(MULTIPLIER, 2),
            adds_scopes: log.switch(SCOPES).unwrap_or(true),
            assumes_alignments: log.switch(ALIGNMENTS).unwrap_or(false),
            allows_fewer_builtins: log.switch(FEWER_BUILTINS).unwrap_or(true),
            summary: unit.get::<ProfileSummary>().0,
        }
    }

    /// How often a call ran, by the profile.
    pub(super) fn count(&self, module: &Module, f: &Function, site: &Site) -> Option<u64> {
        match self.summary {
            Some(Summary { is_sampled: true, .. }) => total_weight(f, site.call),
            _ => site.count(module, f),
        }
    }

    pub(super) fn allowance(
        &self,
        module: &Module,
        f: &Function,
        site: &Site,
        callee: &Function,
    ) -> Allowance {
        let after = f.targets(site.call).next().unwrap_or(f.block_of(site.call));
        if f.terminator(after).is_some_and(|end| f.opcode(end) == Opcode::Unreachable) {
            return Allowance::default();
        }
        let has = |body: &Function, attr| function_attrs(module, body.global()).has(f.cx, attr);
        let bonuses = |threshold, is_on| Allowance {
            threshold,
            has_shape_bonuses: is_on,
            has_last_call_bonus: is_on,
        };
        let capped = |limit: i64| if self.heeds_size { self.plain.min(limit) } else { self.plain };
        if has(f, Attr::MinSize) {
            return Allowance { has_shape_bonuses: false, ..bonuses(capped(5), true) };
        }
        let base = if has(f, Attr::OptSize) { capped(50) } else { self.plain };
        let base = if has(callee, Attr::InlineHint) { base.max(self.hinted) } else { base };
        let (count, entries) = (self.count(module, f, site), entry_count(module, callee));
        let is_hot = |count: Option<u64>| {
            self.summary.zip(count).is_some_and(|(summary, count)| count >= summary.hot)
        };
        let is_cold = |count: Option<u64>| {
            self.summary.zip(count).is_some_and(|(summary, count)| count <= summary.cold)
        };
        let hot = is_hot(count)
            .then_some(self.hot_site)
            .or(self.busy_site.filter(|_| site.frequency >= 60.0));
        let is_cold_site = match self.summary {
            Some(summary) => {
                is_cold(count)
                    || count.is_none() && summary.is_sampled && entry_count(module, f).is_some()
            }
            None => site.frequency < 0.02,
        };
        match hot.filter(|_| !has(f, Attr::OptSize)) {
            Some(threshold) => bonuses(threshold, true),
            None if is_cold_site => bonuses(base.min(self.cold_site), false),
            None if is_hot(entries) => bonuses(base.max(self.hinted), true),
            None if is_cold(entries) || has(callee, Attr::Cold) => {
                bonuses(base.min(self.cold.unwrap_or(base)), false)
            }
            None => bonuses(base, true),
        }
    }
}
