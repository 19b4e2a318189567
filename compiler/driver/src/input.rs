//! From a file's name to a module.

use crate::target::TargetFlags;
use crate::{Reported, Run};
use litkit_ir::{Function, Module, Triple};
use litkit_ir_text::{ReadError, ReadOptions};
use litkit_tool::color::{Colored, shows_color};
use litkit_tool::source::{Severity, Source, without_bom};
use litkit_tool::{Host, Stream, describe, flags};
use memmap2::Mmap;
use std::fs::{self, File};
use std::io;
use std::ops::Deref;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

/// Offsets in a text, and the handles of what it holds, have 28 bits or more.
const SIZE_LIMIT: usize = 1 << 30;
/// A smaller file is copied faster than it is mapped.
const MAPPED_SIZE: u64 = 128 << 10;
pub(crate) const DEBUG_INFO_VERSION: u64 = 3;

#[derive(clap::Args)]
pub(crate) struct InputFlags {
    #[arg(value_name = "input file", default_value = "-")]
    pub(crate) input: PathBuf,
    /// Declare the globals that the input lacks, and drop the attachments that it lacks
    #[arg(long)]
    allow_incomplete_ir: bool,
    /// Keep debug-info types apart even if they have the same identifier
    #[arg(long)]
    pub(crate) disable_debug_info_type_map: bool,
    /// Keep a vector of equal integers as one value, as is done in any case
    #[arg(long, hide = true, alias = "use-constant-int-for-scalable-splat")]
    use_constant_int_for_fixed_length_splat: bool,
    /// Keep a vector of equal floating-point numbers as one value, as is done in any case
    #[arg(long, hide = true, alias = "use-constant-fp-for-scalable-splat")]
    use_constant_fp_for_fixed_length_splat: bool,
    /// The longest name that a local value may have
    #[arg(long, value_name = "bytes", value_parser = flags::signed)]
    non_global_value_max_name_size: Option<i32>,
}

/// Reads the input and applies the target's flags to it. The module is not verified.
pub(crate) fn load(
    run: &mut Run,
    flags: &InputFlags,
    target: &TargetFlags,
    default_triple: Option<&str>,
) -> Result<Module, Reported> {
    let path = &flags.input;
    let bytes = contents(run.host, path).map_err(|error| {
        run.fail(format!(
            "{}: error: Could not open input file: {}",
            path.display(),
            describe(&error)
        ))
    })?;
    let name = if path.as_os_str() == "-" { b"<stdin>" } else { path.as_os_str().as_bytes() };
    if let Some(cause) = refusal(&bytes) {
        return Err(run.fail(format!("{}: error: {cause}", String::from_utf8_lossy(name))));
    }
    let limit = flags.non_global_value_max_name_size;
    let options = ReadOptions {
        triple: target.triple(),
        default_triple: default_triple.map(Triple::normalized),
        data_layout: target.data_layout(),
        name_limit: limit
            .map_or(Function::NAME_LIMIT, |limit| limit.try_into().unwrap_or(usize::MAX)),
        allow_incomplete: flags.allow_incomplete_ir,
        merge_identified_types: !flags.disable_debug_info_type_map,
    };
    let text = without_bom(&bytes);
    let mut module = litkit_ir_text::read(text, name, &options)
        .map_err(|error| report(run, &Source::new(name, text), &error))?;
    drop_outdated_debug_info(run, &mut module);
    target.apply(run, &mut module)?;
    Ok(module)
}

fn contents(host: &mut dyn Host, path: &Path) -> io::Result<Box<dyn Deref<Target = [u8]>>> {
    let file = host.resolve(path);
    let is_large = |file: fs::Metadata| file.is_file() && file.len() >= MAPPED_SIZE;
    if path.as_os_str() == "-" || !fs::metadata(&file).is_ok_and(is_large) {
        return Ok(Box::new(host.read_input(path)?));
    }
    // SAFETY: only another program that writes to the file while it is being read could change
    // these bytes. Copying them instead adds a tenth to the time of `opt -S`.
    Ok(Box::new(unsafe { Mmap::map(&File::open(file)?) }?))
}

/// Why these bytes are not worth reading as IR, if they are not.
fn refusal(bytes: &[u8]) -> Option<&'static str> {
    match bytes {
        [b'B', b'C', 0xC0, 0xDE, ..] | [0xDE, 0xC0, 0x17, 0x0B, ..] => {
            Some("this is LLVM bitcode, and only textual IR is read: run llvm-dis on it first")
        }
        [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..] => Some("this is UTF-16 text: save it as UTF-8"),
        _ if bytes.len() > SIZE_LIMIT => Some("the input is larger than the limit of 1 GiB"),
        _ => None,
    }
}

fn report(run: &mut Run, source: &Source, error: &ReadError) -> Reported {
    let mut text = format!("{}: ", run.program).into_bytes();
    let mut out = Colored::new(&mut text, shows_color(run.host, Stream::Stderr));
    // Writing to memory cannot fail.
    let _ = source.report(&mut out, Severity::Error, error.offset, 0..0, error.message.as_bytes());
    run.host.print(Stream::Stderr, text);
    Reported
}

pub(crate) fn debug_info_version(module: &Module) -> u64 {
    let flag = module.flag("Debug Info Version").and_then(|flag| flag.as_constant());
    flag.and_then(|version| module.cx.as_u64(version)).unwrap_or(0)
}

fn drop_outdated_debug_info(run: &mut Run, module: &mut Module) {
    let version = debug_info_version(module);
    if version != DEBUG_INFO_VERSION && module.strip_debug_info() {
        let name = String::from_utf8_lossy(&module.id);
        let warning =
            format!("warning: ignoring debug info with an invalid version ({version}) in {name}\n");
        run.host.print(Stream::Stderr, warning);
    }
}
