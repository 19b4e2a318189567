//! `llvm-opt-report`: shows in the source what a file of remarks says.

use crate::{Reported, Run, output};
use litkit_remarks::{Damage, Style, read_outcomes};
use litkit_tool::source::without_bom;
use litkit_tool::{Host, describe, flags};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

#[derive(clap::Parser)]
#[command(
    about = "Show in the source what was inlined (I), unrolled (U) and vectorised (V)",
    after_help = "Example:\n  opt -O2 -disable-output -pass-remarks-output=a.yaml a.ll\n  llvm-opt-report a.yaml",
    next_help_heading = "llvm-opt-report Options"
)]
struct Flags {
    /// The remarks, as YAML
    #[arg(value_name = "input", default_value = "-")]
    input: PathBuf,
    /// Where the report goes
    #[arg(long = "o", value_name = "filename", default_value = "-")]
    output: PathBuf,
    /// The folder that the names of source files are relative to
    #[arg(long = "r", value_name = "folder")]
    root: Option<PathBuf>,
    /// Leave out unroll counts and vector widths
    #[arg(long = "s")]
    succinct: bool,
    /// Leave function names mangled
    #[arg(long)]
    no_demangle: bool,
    /// The format of the remarks: only yaml
    #[arg(long, value_name = "format", value_parser = crate::remarks::format)]
    format: Option<crate::remarks::Yaml>,
}

pub fn command() -> clap::Command {
    <Flags as clap::CommandFactory>::command()
}

pub fn main(args: &[OsString], host: &mut dyn Host) -> u8 {
    match flags::parse(args, host) {
        Ok(flags) => run(&mut Run::new(args, host), &flags).map_or(1, |()| 0),
        Err(code) => code,
    }
}

fn read(run: &mut Run, path: &Path) -> Result<Vec<u8>, Reported> {
    let contents = run.host.read_input(path);
    contents.map_err(|error| {
        run.fail(format!("error: Can't open file {}: {}", path.display(), describe(&error)))
    })
}

fn run(run: &mut Run, flags: &Flags) -> Result<(), Reported> {
    let (yaml, name) = (read(run, &flags.input)?, flags.input.display());
    if yaml.starts_with(b"RMRK") {
        return Err(
            run.fail(format!("{name}: error: the 'bitstream' format is not supported; use 'yaml'"))
        );
    }
    let files = read_outcomes(&String::from_utf8_lossy(without_bom(&yaml)))
        .map_err(|Damage { line, cause }| run.fail(format!("{name}:{line}: error: {cause}")))?;
    let style = Style { is_succinct: flags.succinct, demangles: !flags.no_demangle };
    let mut report = Vec::new();
    for (file, outcomes) in files {
        let path = flags.root.as_deref().unwrap_or(Path::new("")).join(file);
        let source = read(run, &path)?;
        let gap = if report.is_empty() { "" } else { "\n" };
        report.extend(format!("{gap}< {}\n", path.display()).bytes());
        outcomes.annotate(without_bom(&source), style, &mut report);
    }
    output::write(run, &flags.output, |out| out.write_all(&report))
}
