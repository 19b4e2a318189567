//! The flags that watch passes, in any tool that runs some.

use crate::remarks::RemarkFlags;
use crate::{Reported, Run, output};
use litkit_ir::Module;
use litkit_passes::{Finished, Options, Selection};
use litkit_tool::{Stream, flags};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
#[command(next_help_heading = "Pass Options")]
pub(crate) struct WatchFlags {
    /// Print the IR before these passes
    #[arg(long, value_name = "passes", value_delimiter = ',')]
    print_before: Vec<String>,
    /// Print the IR after these passes
    #[arg(long, value_name = "passes", value_delimiter = ',')]
    print_after: Vec<String>,
    /// Print the IR before each pass
    #[arg(long)]
    print_before_all: bool,
    /// Print the IR after each pass
    #[arg(long)]
    print_after_all: bool,
    /// Print only these functions
    #[arg(long, value_name = "functions", value_delimiter = ',')]
    filter_print_funcs: Vec<String>,
    /// Skip the optional passes after this many; with -1, only number them
    #[arg(long, value_name = "count", value_parser = flags::signed)]
    opt_bisect_limit: Option<i32>,
    /// Report the time of each pass and analysis
    #[arg(long)]
    time_passes: bool,
    /// Report what the passes counted
    #[arg(long)]
    stats: bool,
    /// Where those reports go (default: standard error)
    #[arg(long, value_name = "filename")]
    info_output_file: Option<PathBuf>,
    /// Print what these passes decide
    #[arg(long, value_name = "passes", value_delimiter = ',')]
    debug_only: Vec<String>,
    /// Print what every pass decides
    #[arg(long)]
    debug: bool,
    #[command(flatten)]
    remarks: RemarkFlags,
}

pub(crate) fn selection(names: &[String], all: bool) -> Selection {
    match names {
        _ if all => Selection::All,
        [] => Selection::Nothing,
        _ => Selection::Only(names.to_vec()),
    }
}

impl WatchFlags {
    pub(crate) fn options(&self, module: &Module) -> Options {
        Options {
            print_before: selection(&self.print_before, self.print_before_all),
            print_after: selection(&self.print_after, self.print_after_all),
            functions: selection(
                &self.filter_print_funcs,
                self.filter_print_funcs.iter().all(|name| name == "*"),
            ),
            bisect_limit: self.opt_bisect_limit.map(|limit| limit.try_into().unwrap_or(usize::MAX)),
            time: self.time_passes,
            statistics: self.stats,
            debug: selection(&self.debug_only, self.debug),
            remarks: self.remarks.policy(module),
            ..Options::default()
        }
    }

    /// Writes what the passes have left.
    pub(crate) fn finish(&self, run: &mut Run, finished: Finished) -> Result<(), Reported> {
        self.remarks.write(run, &finished.remarks)?;
        for (name, contents) in &finished.files {
            output::write(run, Path::new(OsStr::from_bytes(name)), |out| out.write_all(contents))?;
        }
        match &self.info_output_file {
            Some(path) => output::append(run, path, &finished.reports)?,
            None => run.host.print(Stream::Stderr, &finished.reports),
        }
        if finished.failed { Err(Reported) } else { Ok(()) }
    }
}
