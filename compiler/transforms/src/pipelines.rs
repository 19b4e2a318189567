//! The standard pipelines: `-O0` to `-Oz`, also written `default<O2>`.

/// The text of the pipeline for a level such as `O2`.
pub(crate) fn standard(level: &str) -> Option<String> {
    let (inline_threshold, unroll_level) = match level {
        "O0" => return Some("always-inline".into()),
        "O1" | "O2" => (225, level),
        "O3" => (250, level),
        "Os" => (50, "O2"),
        "Oz" => (5, "O2"),
        _ => return None,
    };
    let cfg = "simplifycfg<switch-range-to-icmp>";
    let merging_cfg = "simplifycfg<switch-range-to-icmp;hoist-common-insts;sink-common-insts>";
    let last_cfg = "simplifycfg<switch-range-to-icmp;forward-switch-cond;switch-to-lookup;no-keep-loops;\
        hoist-common-insts;sink-common-insts>";
    let rotate = if level == "Oz" { "loop-rotate<no-header-duplication>" } else { "loop-rotate" };

    // Cleans up after the front end, so that the inliner sees true sizes.
    let early = ["simplifycfg", "sroa", "early-cse"].join(",");
    // Runs on each function once its callees are inlined.
    let simplification = [
        "sroa",
        "early-cse",
        "correlated-propagation",
        cfg,
        "instcombine",
        &format!("loop({rotate},loop-unroll-full)"),
        "sroa",
        "gvn",
        "dse",
        "adce",
        "instcombine",
        merging_cfg,
    ]
    .join(",");
    // What would stand in the way of inlining and of further simplification.
    let late = [
        &format!("loop({rotate})"),
        last_cfg,
        &format!("loop-unroll<{unroll_level}>"),
        "instcombine",
        cfg,
    ]
    .join(",");
    let all = [
        &format!("function<eager-inv>({early})"),
        "ipsccp",
        &format!("function<eager-inv>(instcombine,{cfg})"),
        "always-inline",
        &format!(
            "cgscc(devirt<4>(inline<threshold={inline_threshold}>,\
             function<eager-inv;no-rerun>({simplification}),function-attrs))"
        ),
        "elim-avail-extern",
        "globaldce",
        &format!("function<eager-inv>({late})"),
        "globaldce",
    ];
    Some(all.join(","))
}
