//! The passes that change IR: one module for each, and in `utils` what they share.

mod adce;
mod dce;
mod dse;
mod early_cse;
mod function_attrs;
mod globaldce;
mod gvn;
mod inline;
mod instcombine;
mod instsimplify;
mod lcssa;
mod loop_rotate;
mod loop_simplify;
mod loops;
mod mem2reg;
mod pipelines;
mod sccp;
mod simplify_cfg;
mod sroa;
mod unroll;
mod utils;

use litkit_passes::Registry;

pub const REGISTRY: Registry = Registry {
    module: &[globaldce::PASS, globaldce::DROP_AVAILABLE, inline::ALWAYS, sccp::MODULE],
    cycle: &[function_attrs::PASS, inline::PASS],
    function: &[
        adce::PASS,
        dce::PASS,
        dse::PASS,
        early_cse::PASS,
        gvn::PASS,
        sccp::PASS,
        sccp::CORRELATED,
        instcombine::PASS,
        instsimplify::PASS,
        lcssa::PASS,
        loop_simplify::PASS,
        mem2reg::PASS,
        simplify_cfg::PASS,
        sroa::PASS,
        unroll::PASS,
    ],
    loops: &[loop_rotate::PASS, unroll::FULL],
    loop_nests: &[],
    loop_preparation: &[loop_simplify::PASS, lcssa::PASS],
    standard: Some(pipelines::standard),
    settings: &[
        adce::SETTINGS,
        dse::SETTINGS,
        gvn::SETTINGS,
        inline::SETTINGS,
        instcombine::SETTINGS,
        loop_rotate::SETTINGS,
        simplify_cfg::SETTINGS,
        unroll::SETTINGS,
    ],
};
