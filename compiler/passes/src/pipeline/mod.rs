//! A whole pipeline: made from LLVM's `-passes=` syntax, and run on a module.

mod build;
mod registry;
mod syntax;

pub use registry::{Known, Registry};

use crate::builtin::verify::{self, Verdict};
use crate::manager::{Step, run_all, text_of};
use crate::{Cache, Detail, Log, ModuleLevel, ModuleUnit, Options};
use bstr::BString;
use litkit_ir::{Module, SecondaryMap};
use std::io::Write;
use std::sync::Arc;

pub struct Pipeline {
    steps: Vec<Step<ModuleLevel>>,
    is_verified: bool,
}

/// What a run leaves for its caller to write.
pub struct Finished {
    pub failed: bool,
    /// The tables of statistics and times.
    pub reports: Vec<u8>,
    /// Names and contents.
    pub files: Vec<(BString, Vec<u8>)>,
    /// As YAML.
    pub remarks: Vec<u8>,
}

impl Pipeline {
    /// The error is in LLVM's words.
    pub fn parse(text: &str, registry: &Registry) -> Result<Pipeline, String> {
        let steps =
            if text.is_empty() { Vec::new() } else { registry.top_level(&syntax::parse(text)?)? };
        Ok(Pipeline { steps, is_verified: false })
    }

    /// Adds the verifier at the end. The module must have been verified before the run.
    pub fn verified(mut self) -> Pipeline {
        self.steps.extend(verify::MODULE.step("verify", &[]));
        Pipeline { is_verified: true, ..self }
    }

    /// With every adaptor written out.
    pub fn text(&self) -> String {
        text_of(&self.steps)
    }

    /// Traces and whatever else passes print go to `sink` as the run goes on.
    pub fn run(&self, module: &mut Module, options: Options, sink: &mut dyn Write) -> Finished {
        let mut cache = Cache::default();
        // A module that no pass changes needs no second look, unless a trace is to show that look.
        if self.is_verified && options.trace < Some(Detail::Analyses) {
            cache.insert::<ModuleLevel, _>(Arc::new(Verdict { is_valid: true }));
        }
        let log = Log::start(options);
        let function_caches = Box::leak(Box::new(SecondaryMap::new()));
        run_all(
            &self.steps,
            &mut ModuleUnit { module, log: &log, cache: &mut cache, function_caches, sink },
        );

        log.finish()
    }
}
