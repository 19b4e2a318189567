//! The flags that choose `opt`'s passes, and those that only they can be watched with.

use crate::settings::SettingFlags;
use crate::watch::{WatchFlags, selection};
use crate::{Reported, Run};
use litkit_ir::Module;
use litkit_passes::{Changes, Detail, Options, Pipeline};
use litkit_tool::Stream;
use litkit_transforms::REGISTRY;

#[derive(clap::Args)]
#[command(next_help_heading = "Pass Options")]
pub(crate) struct PipelineFlags {
    /// The passes to run, such as 'function(mem2reg,dce)'
    #[arg(long, alias = "p", value_name = "pipeline", default_value = "")]
    passes: String,
    #[command(flatten)]
    level: LevelFlags,
    /// List the passes and analyses, and stop
    #[arg(long)]
    print_passes: bool,
    /// Print the pipeline with its adaptors written out, and stop
    #[arg(long)]
    print_pipeline_passes: bool,
    /// Trace each pass and analysis as it runs
    #[arg(long, value_name = "detail", num_args = 0..=1, default_missing_value = "")]
    debug_pass_manager: Option<Trace>,
    /// Print the IR after each pass that changes it
    #[arg(long, value_name = "form", num_args = 0..=1, default_missing_value = "")]
    print_changed: Option<Changed>,
    /// Limit -print-changed to these passes
    #[arg(long, value_name = "passes", value_delimiter = ',')]
    filter_passes: Vec<String>,
    /// Print the whole module, whatever a pass ran on
    #[arg(long)]
    print_module_scope: bool,
    /// Print the whole function for a loop pass
    #[arg(long)]
    print_loop_func_scope: bool,
    /// Use only these alias analyses
    #[arg(long, value_name = "names", value_delimiter = ',', value_parser = ["", "default", "basic-aa", "globals-aa", "tbaa", "scoped-noalias-aa"])]
    aa_pipeline: Option<Vec<String>>,
    /// Verify the IR after each pass
    #[arg(long)]
    verify_each: bool,
    /// Check the cached dominators and loops after each pass
    #[arg(long, aliases = ["verify-loop-info", "verify-analysis-invalidation", "earlycse-debug-hash"])]
    verify_dom_info: bool,
    /// What the names of dot-cfg's files start with
    #[arg(long, value_name = "prefix", default_value = "")]
    cfg_dot_filename_prefix: String,
    /// Make dot-cfg draw only functions with this in their name
    #[arg(long, value_name = "text", default_value = "")]
    cfg_func_name: String,
    /// Make dot-cfg label edges with their probabilities
    #[arg(long)]
    cfg_weights: bool,
    /// LLVM's checks of its own structures, which litkit does not keep
    #[arg(long, hide = true, aliases = ["verify-scev", "verify-scev-strict", "verify-loop-lcssa"])]
    verify_memoryssa: bool,
    #[command(flatten)]
    watch: WatchFlags,
    #[command(flatten)]
    settings: SettingFlags,
}

#[derive(clap::Args)]
struct LevelFlags {
    /// Only inline what must be inlined
    #[arg(long = "O0")]
    none: bool,
    /// Optimise, without vectorising
    #[arg(long = "O1")]
    one: bool,
    /// Optimise: the same as -passes='default<O2>'
    #[arg(long = "O2")]
    two: bool,
    /// Also inline and unroll more
    #[arg(long = "O3")]
    three: bool,
    /// Optimise for size
    #[arg(long = "Os")]
    small: bool,
    /// Optimise for size at any cost
    #[arg(long = "Oz")]
    smallest: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Trace {
    #[value(name = "")]
    Plain,
    /// Leave out analyses
    Quiet,
    /// Also show managers and adaptors
    Verbose,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Changed {
    #[value(name = "")]
    Plain,
    /// Say nothing of the other passes
    Quiet,
    /// As a diff
    Diff,
    /// Both
    DiffQuiet,
    /// As a diff in colour
    Cdiff,
    /// As a diff in colour, and nothing of the other passes
    CdiffQuiet,
}

impl PipelineFlags {
    /// `None` if the flags only asked a question, which is now answered.
    pub(crate) fn build(&self, run: &mut Run, verify: bool) -> Result<Option<Pipeline>, Reported> {
        if self.print_passes {
            run.host.print(Stream::Stdout, REGISTRY.listing());
            return Ok(None);
        }
        let pipeline = self.text().and_then(|text| Pipeline::parse(&text, &REGISTRY));
        let pipeline = pipeline.map_err(|cause| run.fail(cause))?;
        let pipeline = if verify { pipeline.verified() } else { pipeline };
        if self.print_pipeline_passes {
            run.host.print(Stream::Stdout, pipeline.text() + "\n");
            return Ok(None);
        }
        Ok(Some(pipeline))
    }

    fn text(&self) -> Result<String, String> {
        let LevelFlags { none, one, two, three, small, smallest } = self.level;
        let levels = [
            (none, "O0"),
            (one, "O1"),
            (two, "O2"),
            (three, "O3"),
            (small, "Os"),
            (smallest, "Oz"),
        ];
        match Vec::from_iter(levels.into_iter().filter(|level| level.0))[..] {
            [] => Ok(self.passes.clone()),
            [(_, level)] if self.passes.is_empty() => Ok(format!("default<{level}>")),
            [_] => Err(
                "Cannot specify -O# and --passes=/--foo-pass, use -passes='default<O#>,other-pass'"
                    .into(),
            ),
            _ => Err("Cannot specify multiple -O#".into()),
        }
    }

    pub(crate) fn run(
        &self,
        run: &mut Run,
        pipeline: &Pipeline,
        module: &mut Module,
        verifier: litkit_verify::Options,
    ) -> Result<(), Reported> {
        let options = self.options(module, verifier);
        let finished = pipeline.run(module, options, run.host.output(Stream::Stderr));
        self.watch.finish(run, finished)
    }

    /// A trace counts the writing of the module as the last pass.
    pub(crate) fn announce_output(&self, run: &mut Run) {
        if self.debug_pass_manager.is_some() {
            run.host.print(Stream::Stderr, "Running pass: PrintModulePass on [module]\n");
        }
    }

    fn options(&self, module: &Module, verifier: litkit_verify::Options) -> Options {
        use Changed::*;
        Options {
            trace: self.debug_pass_manager.map(|trace| match trace {
                Trace::Quiet => Detail::Passes,
                Trace::Plain => Detail::Analyses,
                Trace::Verbose => Detail::Everything,
            }),
            print_changed: self.print_changed.map(|form| Changes {
                quiet: matches!(form, Quiet | DiffQuiet | CdiffQuiet),
                as_diff: !matches!(form, Plain | Quiet),
                in_color: matches!(form, Cdiff | CdiffQuiet),
            }),
            changed_by: selection(&self.filter_passes, self.filter_passes.is_empty()),
            module_scope: self.print_module_scope,
            loop_function_scope: self.print_loop_func_scope,
            verifier,
            verify_each: self.verify_each,
            alias_pipeline: self.aa_pipeline.clone(),
            verify_analyses: self.verify_dom_info,
            dot_prefix: self.cfg_dot_filename_prefix.clone(),
            dot_function: self.cfg_func_name.clone(),
            dot_probabilities: self.cfg_weights,
            settings: self.settings.0.clone(),
            ..self.watch.options(module)
        }
    }
}
