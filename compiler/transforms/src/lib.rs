//! The passes that change IR: one module for each, and in `utils` what they share.

mod adce;
mod analyses;
mod compact;
mod dce;
mod div_rem_pairs;
mod dse;
mod early_cse;
mod function_attrs;
mod globaldce;
mod globalopt;
mod gvn;
mod indvars;
mod infer_attrs;
mod inline;
mod instcombine;
mod instsimplify;
mod jump_threading;
mod lcssa;
mod licm;
mod loop_deletion;
mod loop_rotate;
mod loop_simplify;
mod loops;
mod lower_expect;
mod mem2reg;
mod memcpyopt;
mod pipelines;
mod sccp;
mod simplify_cfg;
mod sroa;
mod unroll;
mod unswitch;
mod utils;
mod vectorize;

use litkit_passes::Registry;

pub const REGISTRY: Registry = Registry {
    module: &[
        globaldce::DROP_AVAILABLE,
        globaldce::PASS,
        infer_attrs::PASS,
        inline::ALWAYS,
        globalopt::PASS,
        sccp::MODULE,
    ],
    cycle: &[function_attrs::PASS, inline::PASS],
    function: &[
        adce::PASS,
        analyses::PRINT_ASSUMPTIONS,
        analyses::PRINT_MEMORY_SSA,
        analyses::VERIFY_MEMORY_SSA,
        compact::PASS,
        dce::PASS,
        div_rem_pairs::PASS,
        dse::PASS,
        early_cse::PASS,
        gvn::PASS,
        jump_threading::PASS,
        memcpyopt::PASS,
        instcombine::PASS,
        instsimplify::PASS,
        lcssa::PASS,
        loop_simplify::PASS,
        lower_expect::PASS,
        mem2reg::PASS,
        sccp::CORRELATED,
        sccp::PASS,
        simplify_cfg::PASS,
        sroa::PASS,
        unroll::PASS,
        unswitch::PASS,
        vectorize::PASS,
    ],
    loops: &[indvars::PASS, licm::PASS, loop_deletion::PASS, loop_rotate::PASS, unroll::FULL],
    loop_nests: &[],
    loop_preparation: &[loop_simplify::PASS, lcssa::PASS],
    module_analyses: analyses::OF_MODULES,
    function_analyses: analyses::OF_FUNCTIONS,
    standard: Some(pipelines::standard),
    settings: &[
        adce::SETTINGS,
        analyses::SETTINGS,
        dse::SETTINGS,
        gvn::SETTINGS,
        jump_threading::SETTINGS,
        inline::SETTINGS,
        instcombine::SETTINGS,
        licm::SETTINGS,
        loop_rotate::SETTINGS,
        simplify_cfg::SETTINGS,
        unroll::SETTINGS,
        vectorize::SETTINGS,
    ],
};
