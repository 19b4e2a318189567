//! The flags of `llvm-bolt`.

use clap::ValueEnum;
use litkit_postlink::{BlockOrder, Format, FunctionOrder, Options};
use litkit_tool::flags;
use regex::Regex;
use std::path::{Path, PathBuf};

#[derive(clap::Parser)]
#[command(
    about = "Lay the code of a linked AArch64 program out again, by a profile",
    after_help = "Example:\n  llvm-bolt app -o app.bolt -data app.fdata -reorder-blocks=ext-tsp \
                  -reorder-functions=cdsort -split-functions -split-all-cold",
    next_help_heading = "BOLT Options"
)]
pub(super) struct Flags {
    /// A program or shared library, linked with --emit-relocs
    #[arg(value_name = "executable")]
    pub input: PathBuf,
    /// Where the output goes
    #[arg(long = "o", value_name = "filename")]
    pub output: PathBuf,
    /// A profile in the .fdata format
    #[arg(long, alias = "b", value_name = "filename")]
    data: Option<PathBuf>,
    /// A pre-aggregated profile, with -pa
    #[arg(long = "p", alias = "perfdata", value_name = "filename")]
    events: Option<PathBuf>,
    /// The profile of -p is pre-aggregated text
    #[arg(long)]
    pa: bool,
    /// Only translate the profile of -p into .fdata for the original program
    #[arg(long)]
    pub aggregate_only: bool,
    /// How to order the blocks of a function
    #[arg(long, value_name = "order", default_value = "none")]
    reorder_blocks: Blocks,
    /// How to order the functions
    #[arg(long, value_name = "order", default_value = "none")]
    reorder_functions: Functions,
    /// Move the blocks that never ran away from their functions, where they are worth it
    #[arg(long)]
    split_functions: bool,
    /// With -split-functions, move them however few they are
    #[arg(long)]
    split_all_cold: bool,
    /// With -split-functions, also move landing pads and the calls that throw to them
    #[arg(long)]
    split_eh: bool,
    /// Record the way from new addresses back to old ones, for -aggregate-only
    #[arg(long)]
    pub enable_bat: bool,
    /// Make debug info follow the code (default: on); with =0 it is removed
    #[arg(long, num_args = 0..=1, default_missing_value = "true", value_parser = flags::boolean)]
    pub update_debug_sections: Option<bool>,
    /// A profile says by itself whether it has only samples
    #[arg(long, hide = true, alias = "ba")]
    nl: bool,
    /// Only =1: relocations are always used
    #[arg(long, hide = true, num_args = 0..=1, default_missing_value = "true", value_parser = flags::boolean)]
    relocs: Option<bool>,
    /// Only =0: functions without a profile are rewritten too
    #[arg(long, hide = true)]
    lite: bool,
    /// Print the functions as they were read
    #[arg(long)]
    print_cfg: bool,
    /// Print the functions after their blocks are reordered
    #[arg(long)]
    print_reordered: bool,
    /// Print the functions after they are split
    #[arg(long)]
    print_split: bool,
    /// Print the functions as they are written
    #[arg(long)]
    print_finalized: bool,
    /// Print the functions after each pass
    #[arg(long)]
    print_all: bool,
    /// Print and draw only the functions that these expressions match
    #[arg(long, value_name = "functions", value_delimiter = ',', value_parser = whole_name)]
    print_only: Vec<Regex>,
    /// Print the loops of the functions
    #[arg(long)]
    pub print_loops: bool,
    /// Print what the profiled run executes, before and after
    #[arg(long)]
    pub dyno_stats: bool,
    /// Write a Graphviz file for each function after each pass
    #[arg(long)]
    pub dump_dot_all: bool,
    /// Trace the passes as opt does
    #[arg(long)]
    pub debug_pass_manager: bool,
    /// Trace the passes as llc does
    #[arg(long, value_name = "form", value_parser = ["Executions"])]
    pub debug_pass: Option<String>,
    /// Report the time of each pass
    #[arg(long, alias = "time-opts")]
    pub time_passes: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Blocks {
    /// As they are
    None,
    /// The entry, and then the others backwards
    Reverse,
    /// So that the most frequent edges fall through
    Normal,
    /// Also so that the other jumps are short
    ExtTsp,
}

#[derive(Clone, Copy, ValueEnum)]
enum Functions {
    /// As they are
    None,
    /// The most often called first
    ExecCount,
    /// Each behind its most frequent caller
    Hfsort,
    /// So that frequent calls are short
    Cdsort,
}

fn whole_name(pattern: &str) -> Result<Regex, String> {
    Regex::new(&format!("^(?:{pattern})$"))
        .map_err(|_| format!("'{pattern}' is not a regular expression"))
}

impl Flags {
    /// Refuses flags that do not go together.
    pub(super) fn profile(&self) -> Result<Option<(&Path, Format)>, &'static str> {
        match (&self.data, &self.events) {
            _ if self.relocs == Some(false) => {
                Err("-relocs=0 is not supported; link with --emit-relocs")
            }
            _ if self.lite => Err("-lite is not supported; leave it out to rewrite all functions"),
            (Some(_), Some(_)) => Err("give either -data or -p, not both"),
            (_, Some(path)) if self.pa => Ok(Some((path, Format::PreAggregated))),
            (_, Some(_)) => Err(
                "perf.data is not read; give a pre-aggregated profile with -pa -p, or .fdata with -data",
            ),
            _ if self.pa || self.aggregate_only => {
                Err("give the pre-aggregated profile with -pa -p FILE")
            }
            (path, None) => Ok(path.as_deref().map(|path| (path, Format::Fdata))),
        }
    }

    pub(super) fn options(&self) -> Options {
        Options {
            blocks: match self.reorder_blocks {
                Blocks::None => BlockOrder::None,
                Blocks::Reverse => BlockOrder::Reverse,
                Blocks::Normal => BlockOrder::Normal,
                Blocks::ExtTsp => BlockOrder::ExtTsp,
            },
            functions: match self.reorder_functions {
                Functions::None => FunctionOrder::None,
                Functions::ExecCount => FunctionOrder::ExecCount,
                Functions::Hfsort => FunctionOrder::Hfsort,
                Functions::Cdsort => FunctionOrder::Cdsort,
            },
            splits: self.split_functions,
            splits_all_cold: self.split_all_cold,
            splits_exceptions: self.split_eh,
        }
    }

    pub(super) fn prints_after(&self, stage: &str) -> bool {
        self.print_all
            || match stage {
                super::FIRST_STAGE => self.print_cfg,
                "reorder-blocks" => self.print_reordered,
                "split-functions" => self.print_split,
                "finalize-functions" => self.print_finalized,
                _ => false,
            }
    }

    /// A local function's name matches with or without its number.
    pub(super) fn shows(&self, name: &str) -> bool {
        let plain = name.split('/').next().unwrap_or(name);
        self.print_only.is_empty()
            || self.print_only.iter().any(|only| only.is_match(name) || only.is_match(plain))
    }
}
