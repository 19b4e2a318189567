//! `opt`: reads a module, changes it, and prints it.

use crate::input::{self, InputFlags};
use crate::pipeline::PipelineFlags;
use crate::target::TargetFlags;
use crate::verify::VerifyFlags;
use crate::{Reported, Run, output};
use litkit_ir::Module;
use litkit_ir_text::{Annotations, print_module};
use litkit_tool::{Host, flags};
use std::ffi::OsString;
use std::path::PathBuf;

#[derive(clap::Parser)]
#[command(
    about = "Read LLVM IR, run passes on it, and print it",
    after_help = "Example:\n  opt -S input.ll -o output.ll",
    next_help_heading = "opt Options"
)]
struct Flags {
    #[command(flatten)]
    input: InputFlags,
    /// Where the output goes
    #[arg(long = "o", value_name = "filename", default_value = "-")]
    output: PathBuf,
    /// Write text, as is done in any case
    #[arg(long = "S")]
    text: bool,
    /// Write even to a terminal, as is done in any case
    #[arg(long = "f")]
    force: bool,
    /// Write no module
    #[arg(long)]
    disable_output: bool,
    /// Show each instruction's source position in a comment
    #[arg(long)]
    print_inst_debug_locs: bool,
    /// Show the content of each `!prof` beside it
    #[arg(long)]
    print_prof_data: bool,
    /// Show a number that identifies each instruction in its function
    #[arg(long)]
    print_inst_addrs: bool,
    /// Remove debug info before anything else
    #[arg(long)]
    strip_debug: bool,
    /// Remove named metadata before anything else
    #[arg(long)]
    strip_named_metadata: bool,
    #[command(flatten)]
    target: TargetFlags,
    #[command(flatten)]
    verify: VerifyFlags,
    #[command(flatten)]
    pipeline: PipelineFlags,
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

fn run(run: &mut Run, flags: &Flags) -> Result<(), Reported> {
    let Some(pipeline) = flags.pipeline.build(run, !flags.verify.disable_verify)? else {
        return Ok(());
    };
    // The process is about to end: freeing the module would only take time.
    let module: &mut Module =
        Box::leak(Box::new(input::load(run, &flags.input, &flags.target, None)?));
    flags.verify.check_input(run, module, &flags.input)?;
    if flags.strip_debug {
        module.strip_debug_info();
    }
    if flags.strip_named_metadata {
        module.named_metadata.clear();
    }
    flags.pipeline.run(run, &pipeline, module, flags.verify.options(&flags.input))?;
    if flags.disable_output {
        return Ok(());
    }
    flags.pipeline.announce_output(run);
    let annotations = Annotations {
        locations: flags.print_inst_debug_locs,
        profiles: flags.print_prof_data,
        identities: flags.print_inst_addrs,
    };
    output::write(run, &flags.output, |out| print_module(module, annotations, out))
}
