//! The pass's parameters, and the flags that overrule them.

use litkit_passes::{Log, Setting};

pub(super) const PARAMETERS: &str = "bonus-inst-threshold=N;[no-]forward-switch-cond;[no-]switch-range-to-icmp;\
    [no-]switch-to-lookup;[no-]keep-loops;[no-]hoist-common-insts;[no-]sink-common-insts;[no-]speculate-blocks;\
    [no-]simplify-cond-branch";

const BONUS: Setting =
    Setting::number("bonus-inst-threshold", "Instructions to copy when merging two branches (1)");
const KEEP_LOOPS: Setting =
    Setting::switch("keep-loops", "Keep the empty blocks around loop headers (on)");
const RANGES: Setting =
    Setting::switch("switch-range-to-icmp", "Turn a switch on one range into a comparison");
const TABLES: Setting =
    Setting::switch("switch-to-lookup", "Turn a switch among constants into a table");
const FORWARD: Setting =
    Setting::switch("forward-switch-cond", "Give phis a switch's condition instead of its cases");
const HOIST: Setting =
    Setting::switch("hoist-common-insts", "Hoist what all successors start with");
const SINK: Setting = Setting::switch("sink-common-insts", "Sink what all predecessors end with");
const SPECULATION: Setting =
    Setting::number("phi-node-folding-threshold", "What one speculated block may cost (2)");
const DIAMOND: Setting =
    Setting::number("two-entry-phi-node-folding-threshold", "What both arms of an if may cost (4)");
const SKIP: Setting =
    Setting::number("simplifycfg-hoist-common-skip-limit", "Instructions to hoist past (20)");
const SMALL: Setting =
    Setting::number("simplifycfg-max-small-block-size", "The largest block to thread through (10)");
const CHECK: Setting = Setting::switch(
    "simplifycfg-require-and-preserve-domtree",
    "None: the pass keeps no dominator tree",
);

pub(crate) const SETTINGS: &[Setting] = &[
    BONUS,
    KEEP_LOOPS,
    RANGES,
    TABLES,
    FORWARD,
    HOIST,
    SINK,
    SPECULATION,
    DIAMOND,
    SKIP,
    SMALL,
    CHECK,
];

#[derive(Clone, Copy)]
pub(super) struct Options {
    pub bonus: u32,
    pub keeps_loops: bool,
    pub makes_ranges: bool,
    pub makes_tables: bool,
    pub forwards_conditions: bool,
    pub hoists: bool,
    pub sinks: bool,
    pub speculates: bool,
    pub simplifies_branches: bool,
    pub speculation_budget: u32,
    pub diamond_budget: u32,
    pub skip_limit: u32,
    pub small_block: u32,
}

impl Options {
    pub(super) fn parse(parameters: &[&str]) -> Result<Options, String> {
        let mut options = Options {
            bonus: 1,
            keeps_loops: true,
            makes_ranges: false,
            makes_tables: false,
            forwards_conditions: false,
            hoists: false,
            sinks: false,
            speculates: true,
            simplifies_branches: true,
            speculation_budget: 2,
            diamond_budget: 4,
            skip_limit: 20,
            small_block: 10,
        };
        for &parameter in parameters {
            let (name, is_on) =
                parameter.strip_prefix("no-").map_or((parameter, true), |name| (name, false));
            match (name, parameter.strip_prefix("bonus-inst-threshold=").map(str::parse)) {
                (_, Some(Ok(bonus))) => options.bonus = bonus,
                ("keep-loops", _) => options.keeps_loops = is_on,
                ("switch-range-to-icmp", _) => options.makes_ranges = is_on,
                ("switch-to-lookup", _) => options.makes_tables = is_on,
                ("forward-switch-cond", _) => options.forwards_conditions = is_on,
                ("hoist-common-insts", _) => options.hoists = is_on,
                ("sink-common-insts", _) => options.sinks = is_on,
                ("speculate-blocks", _) => options.speculates = is_on,
                ("simplify-cond-branch", _) => options.simplifies_branches = is_on,
                (
                    "switch-to-arithmetic"
                    | "hoist-loads-stores-with-cond-faulting"
                    | "speculate-unpredictables",
                    _,
                ) if !is_on => {}
                _ => return Err(format!("invalid SimplifyCFG pass parameter '{parameter}'")),
            }
        }
        Ok(options)
    }

    pub(super) fn with_flags(self, log: &Log) -> Options {
        let number = |setting, old: u32| log.number(setting).map_or(old, |new| new.max(0) as u32);
        let switch = |setting, old| log.switch(setting).unwrap_or(old);
        Options {
            bonus: number(BONUS, self.bonus),
            keeps_loops: switch(KEEP_LOOPS, self.keeps_loops),
            makes_ranges: switch(RANGES, self.makes_ranges),
            makes_tables: switch(TABLES, self.makes_tables),
            forwards_conditions: switch(FORWARD, self.forwards_conditions),
            hoists: switch(HOIST, self.hoists),
            sinks: switch(SINK, self.sinks),
            speculation_budget: number(SPECULATION, self.speculation_budget),
            diamond_budget: number(DIAMOND, self.diamond_budget),
            skip_limit: number(SKIP, self.skip_limit),
            small_block: number(SMALL, self.small_block),
            ..self
        }
    }
}
