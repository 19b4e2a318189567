//! The flags that ask for optimisation remarks.

use crate::{Reported, Run, output};
use litkit_analysis::profile::Summary;
use litkit_ir::Module;
use litkit_passes::remarks::{Pattern, Policy};
use std::path::PathBuf;

#[derive(clap::Args)]
#[command(next_help_heading = "Remark Options")]
pub(crate) struct RemarkFlags {
    /// Show what these passes did
    #[arg(long, value_name = "pattern", value_parser = pattern("pass-remarks"))]
    pass_remarks: Option<Passes>,
    /// Show what these passes could not do
    #[arg(long, value_name = "pattern", value_parser = pattern("pass-remarks-missed"))]
    pass_remarks_missed: Option<Passes>,
    /// Show what these passes found out
    #[arg(long, value_name = "pattern", value_parser = pattern("pass-remarks-analysis"))]
    pass_remarks_analysis: Option<Passes>,
    /// Write all remarks to this file, as YAML
    #[arg(long, value_name = "filename")]
    pass_remarks_output: Option<PathBuf>,
    /// Limit that file to these passes
    #[arg(long, value_name = "pattern", value_parser = pattern("pass-remarks-filter"))]
    pass_remarks_filter: Option<Passes>,
    /// The format of that file: only yaml
    #[arg(long, value_name = "format", value_parser = format)]
    pass_remarks_format: Option<Yaml>,
    /// Say in each remark how often its code ran, by the profile
    #[arg(long)]
    pass_remarks_with_hotness: bool,
    /// Drop colder remarks; 'auto' keeps those that the profile calls hot
    #[arg(long, value_name = "count", value_parser = threshold, default_value = "0")]
    pass_remarks_hotness_threshold: Threshold,
}

/// An empty pattern counts as none.
#[derive(Clone)]
struct Passes(Option<Pattern>);

#[derive(Clone)]
pub(crate) struct Yaml;

#[derive(Clone, Copy, PartialEq)]
enum Threshold {
    Count(u64),
    Auto,
}

fn pattern(flag: &'static str) -> impl Fn(&str) -> Result<Passes, String> + Clone {
    move |text| {
        let pattern = (!text.is_empty()).then(|| Pattern::new(text)).transpose();
        pattern
            .map(Passes)
            .map_err(|cause| format!("Invalid regular expression '{text}' in -{flag}: {cause}"))
    }
}

pub(crate) fn format(name: &str) -> Result<Yaml, String> {
    match name {
        "" | "yaml" => Ok(Yaml),
        "bitstream" => Err("the 'bitstream' format is not supported; use 'yaml'".into()),
        _ => Err(format!("Unknown remark format: '{name}'")),
    }
}

fn threshold(text: &str) -> Result<Threshold, String> {
    match text.parse::<i64>() {
        Ok(count) => Ok(Threshold::Count(count.try_into().unwrap_or(0))),
        Err(_) if text == "auto" => Ok(Threshold::Auto),
        Err(_) => Err(format!("Invalid argument '{text}', only integer or 'auto' is supported.")),
    }
}

impl RemarkFlags {
    /// For [`litkit_passes::Options::remarks`].
    pub(crate) fn policy(&self, module: &Module) -> Policy {
        let pattern = |flag: &Option<Passes>| flag.clone()?.0;
        let threshold = self.pass_remarks_hotness_threshold;
        Policy {
            shown: [&self.pass_remarks, &self.pass_remarks_missed, &self.pass_remarks_analysis]
                .map(pattern),
            records: self.pass_remarks_output.is_some(),
            recorded: pattern(&self.pass_remarks_filter),
            with_hotness: self.pass_remarks_with_hotness || threshold != Threshold::Count(0),
            hotness_threshold: match threshold {
                Threshold::Count(count) => count,
                Threshold::Auto => Summary::of(module).map_or(u64::MAX, |summary| summary.hot),
            },
        }
    }

    /// Writes [`litkit_passes::Finished::remarks`], if a file was asked for.
    pub(crate) fn write(&self, run: &mut Run, yaml: &[u8]) -> Result<(), Reported> {
        let Some(path) = &self.pass_remarks_output else { return Ok(()) };
        output::write(run, path, |out| out.write_all(yaml))
    }
}
