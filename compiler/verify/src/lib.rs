//! The verifier: whether IR is well formed, and if not, why, in LLVM's words.
//!
//! A module is first *screened*: its functions are checked in any order, on any thread, and all
//! that counts is whether anything is amiss. Only then is it checked again, in order and on one
//! thread, to *explain*. So the messages do not depend on threads, and what only a message needs
//! (who uses a global, the numbers of nodes) costs a sound module nothing.

#[macro_use]
mod fault;

mod attachments;
mod attributes;
mod body;
mod calls;
mod checker;
mod constants;
mod convergence;
mod cycles;
mod debug_info;
mod exceptions;
mod functions;
mod globals;
mod instructions;
mod intrinsics;
mod memory;
mod metadata;
mod references;

use checker::{Checker, Mode, Shared};
use litkit_ir::{Function, Module};
use rayon::prelude::*;
use references::References;

/// Below this many instructions, starting threads takes longer than the work.
const PARALLEL_FROM: usize = 20_000;

/// The rules that are a tool's to choose.
#[derive(Clone, Copy, Default, Debug)]
pub struct Options {
    /// Debug types with one identifier are taken to be one type, as when modules are linked.
    pub merges_debug_types: bool,
    /// No `llvm.experimental.noalias.scope.decl` may dominate another of the same scope.
    pub scope_declaration_dominance: bool,
}

/// What is wrong with a module or a function.
#[derive(Debug)]
pub struct Broken {
    /// Each message on a line, followed by what it is about.
    pub messages: Vec<u8>,
    /// Removing the debug info may be enough to mend it.
    pub only_debug_info: bool,
}

/// Checks a whole module, all of whose bodies must be in it.
pub fn verify_module(module: &Module, options: Options) -> Result<(), Broken> {
    if passes_screening(module, options) {
        return Ok(());
    }
    let references = References::of(module);
    let shared = Shared::new(module, options, Mode::Explain(&references));
    let checker = Checker::new(&shared);
    for &function in module.functions() {
        checker.function(function, module.body(function));
    }
    checker.module_level();
    fault::render(module, None, &checker.into_faults())
}

/// Checks one function, whose body may be out of the module. Compile units, and the rules that
/// relate one function to another, are left to [`verify_module`].
pub fn verify_function(
    module: &Module,
    function: &Function,
    options: Options,
) -> Result<(), Broken> {
    let shared = Shared::new(module, options, Mode::OneFunction);
    let checker = Checker::new(&shared);
    checker.function(function.global(), Some(function));
    fault::render(module, Some(function), &checker.into_faults())
}

fn passes_screening(module: &Module, options: Options) -> bool {
    let shared = Shared::new(module, options, Mode::Screen);
    let passes = |functions: &[_]| {
        let checker = Checker::new(&shared);
        functions.iter().for_each(|&function| checker.function(function, module.body(function)));
        checker.fault_count() == 0
    };
    let (functions, size) = (module.functions(), module.bodies().map(Function::inst_bound));
    let functions_pass = if size.sum::<usize>() < PARALLEL_FROM {
        passes(functions)
    } else {
        // Few and long runs, since each starts with empty caches.
        functions.par_chunks(functions.len().div_ceil(4 * rayon::current_num_threads())).all(passes)
    };
    let checker = Checker::new(&shared);
    checker.module_level();
    functions_pass && checker.fault_count() == 0 && !shared.is_suspect()
}
