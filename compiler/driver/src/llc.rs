//! `llc`: compiles a module for AArch64.

use crate::input::{self, InputFlags};
use crate::target::TargetFlags;
use crate::verify::VerifyFlags;
use crate::watch::WatchFlags;
use crate::{Reported, Run, output};
use clap::ValueEnum;
use litkit_codegen::{Options, Outlining};
use litkit_ir::Module;
use litkit_passes::Log;
use litkit_tool::{Host, Stream, flags};
use std::ffi::OsString;
use std::path::PathBuf;

/// For a module that names none.
const DEFAULT_TRIPLE: &str = "aarch64-unknown-linux-gnu";

#[derive(clap::Parser)]
#[command(
    about = "Compile LLVM IR to AArch64 assembly or an ELF object",
    after_help = "Example:\n  llc -O2 -mtriple=aarch64-linux-gnu -filetype=obj input.ll -o output.o",
    next_help_heading = "llc Options"
)]
struct Flags {
    #[command(flatten)]
    input: InputFlags,
    /// Where the output goes (default: beside the input, or standard output)
    #[arg(long = "o", value_name = "filename")]
    output: Option<PathBuf>,
    /// How hard to optimise, from -O0 to -O3
    #[arg(short = 'O', value_name = "level", default_value = "2", value_parser = level)]
    level: u8,
    /// What to write
    #[arg(long, value_name = "kind", default_value = "asm")]
    filetype: FileType,
    /// Whether the code may be loaded at any address
    #[arg(long, value_name = "model", default_value = "static")]
    relocation_model: Relocation,
    /// How far code and data may be apart: only small
    #[arg(long, value_name = "model", value_parser = ["small"])]
    code_model: Option<String>,
    /// Add comments to assembly (default: on)
    #[arg(long, num_args = 0..=1, default_missing_value = "true", value_parser = flags::boolean)]
    asm_verbose: Option<bool>,
    /// Give each function a section of its own
    #[arg(long)]
    function_sections: bool,
    /// Give each variable a section of its own
    #[arg(long)]
    data_sections: bool,
    /// Make functions of repeated code everywhere, and not only under minsize
    #[arg(long, value_name = "when", num_args = 0..=1, default_missing_value = "always")]
    enable_machine_outliner: Option<Outliner>,
    /// Verify the machine code after each pass
    #[arg(long)]
    verify_machineinstrs: bool,
    /// Show the passes
    #[arg(long, value_name = "form", default_value = "Disabled")]
    debug_pass: Trace,
    /// Only =0, which asks for nothing
    #[arg(long, hide = true)]
    debugify_and_strip_all_safe: bool,
    #[command(flatten)]
    target: TargetFlags,
    #[command(flatten)]
    verify: VerifyFlags,
    #[command(flatten)]
    watch: WatchFlags,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum FileType {
    /// Assembly text
    Asm,
    /// An ELF object
    Obj,
    /// Nothing
    Null,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Relocation {
    /// Only in a program
    Static,
    /// Also in a shared library
    Pic,
}

#[derive(Clone, Copy, ValueEnum)]
enum Outliner {
    /// In every function
    Always,
    /// In none
    Never,
}

#[derive(Clone, Copy, PartialEq, PartialOrd, ValueEnum)]
#[value(rename_all = "verbatim")]
enum Trace {
    /// Not at all
    Disabled,
    /// Their names
    Arguments,
    /// Also how they nest
    Structure,
    /// Also each one as it runs
    Executions,
}

fn level(text: &str) -> Result<u8, String> {
    text.trim_start_matches('=')
        .parse()
        .ok()
        .filter(|&level| level <= 3)
        .ok_or_else(|| "invalid optimization level.".into())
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

impl Flags {
    fn options(&self) -> Options {
        let writes_object = self.filetype == FileType::Obj;
        Options {
            level: self.level,
            is_position_independent: self.relocation_model == Relocation::Pic,
            writes_object,
            comments: self.asm_verbose != Some(false) && !writes_object,
            function_sections: self.function_sections,
            data_sections: self.data_sections,
            outlining: match self.enable_machine_outliner {
                None => Outlining::WhenSmall,
                Some(Outliner::Always) => Outlining::Everywhere,
                Some(Outliner::Never) => Outlining::Never,
            },
            verifies: self.verify_machineinstrs,
        }
    }

    fn output(&self) -> PathBuf {
        let (input, extension) =
            (&self.input.input, if self.filetype == FileType::Obj { "o" } else { "s" });
        self.output.clone().unwrap_or_else(|| match input.extension() {
            _ if input.as_os_str() == "-" => input.clone(),
            Some(own) if own == "ll" => input.with_extension(extension),
            _ => input.with_added_extension(extension),
        })
    }
}

fn run(run: &mut Run, flags: &Flags) -> Result<(), Reported> {
    if flags.debugify_and_strip_all_safe {
        return Err(run.fail("error: -debugify-and-strip-all-safe is not supported"));
    }
    // The process is about to end: freeing the module would only take time.
    let module: &mut Module =
        Box::leak(Box::new(input::load(run, &flags.input, &flags.target, Some(DEFAULT_TRIPLE))?));
    flags.verify.check_input(run, module, &flags.input)?;
    let options = flags.options();
    if flags.debug_pass >= Trace::Arguments {
        run.host.print(Stream::Stderr, options.outline(flags.debug_pass >= Trace::Structure));
    }
    let log = Log::start(litkit_passes::Options {
        executions: flags.debug_pass == Trace::Executions,
        ..flags.watch.options(module)
    });
    let compiled = litkit_codegen::compile(module, options, &log, run.host.output(Stream::Stderr));
    flags.watch.finish(run, log.finish())?;
    let compiled = compiled
        .map_err(|cause| cause.map_or(Reported, |cause| run.fail(format!("error: {cause}"))))?;
    if flags.filetype == FileType::Null {
        return Ok(());
    }
    output::write(run, &flags.output(), |out| compiled.write(out))
}
