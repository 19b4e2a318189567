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

    let vectorize = if matches!(level, "O1" | "Oz") {
        ""
    } else {
        "if-changed(loop-vectorize,early-cse,instcombine),"
    };

    // Cleans up after the front end, so that constants can pass between functions.
    let early = ["lower-expect", "simplifycfg", "sroa", "early-cse"].join(",");
    // Runs on each function once its callees are inlined.
    let simplification = [
        "if-changed(sroa,early-cse)",
        "instcombine",
        cfg,
        &format!("loop({rotate},licm,indvars,loop-deletion)"),
        "if-changed(loop(loop-unroll-full),sroa)",
        "gvn",
        "jump-threading",
        "memcpyopt",
        "dse",
        merging_cfg,
        "compact",
    ]
    .join(",");
    // What would stand in the way of inlining and of further simplification.
    let late = [
        "instcombine",
        &format!("loop({rotate},licm)"),
        &format!("if-changed(loop-unswitch,{cfg},instcombine)"),
        &format!("{vectorize}if-changed(loop-unroll<{unroll_level}>,instcombine)"),
        "div-rem-pairs",
        last_cfg,
    ]
    .join(",");
    let all = [
        "inferattrs",
        &format!("function<eager-inv>({early},compact)"),
        "globalopt",
        "ipsccp",
        "always-inline",
        &format!(
            "cgscc<waves>(devirt<4>(inline<threshold={inline_threshold}>,\
             function<eager-inv;no-rerun>({simplification}),function-attrs))"
        ),
        "elim-avail-extern",
        "globaldce",
        &format!("function<eager-inv>({late})"),
        "globaldce",
    ];
    Some(all.join(","))
}
