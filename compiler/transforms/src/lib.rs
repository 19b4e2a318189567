//! The passes that change IR: one module for each, and in `utils` what they share.

mod dce;
mod function_attrs;
mod globaldce;
mod inline;
mod instcombine;
mod instsimplify;
mod lcssa;
mod loop_rotate;
mod loop_simplify;
mod loops;
mod mem2reg;
mod pipelines;
mod simplify_cfg;
mod sroa;
mod unroll;
mod utils;

use litkit_passes::Registry;

pub const REGISTRY: Registry = Registry {
    module: &[globaldce::PASS, globaldce::DROP_AVAILABLE, inline::ALWAYS],
    cycle: &[function_attrs::PASS, inline::PASS],
    function: &[
        dce::PASS,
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
        inline::SETTINGS,
        instcombine::SETTINGS,
        loop_rotate::SETTINGS,
        simplify_cfg::SETTINGS,
        unroll::SETTINGS,
    ],
};
