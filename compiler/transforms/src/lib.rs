//! The passes that change IR: one module for each, and in `utils` what they share.

mod dce;
mod instsimplify;
mod lcssa;
mod loop_simplify;
mod mem2reg;
mod utils;

use litkit_passes::Registry;

pub const REGISTRY: Registry = Registry {
    module: &[],
    cycle: &[],
    function: &[dce::PASS, instsimplify::PASS, lcssa::PASS, loop_simplify::PASS, mem2reg::PASS],
    loops: &[],
    loop_nests: &[],
    loop_preparation: &[loop_simplify::PASS, lcssa::PASS],
    settings: &[],
};
