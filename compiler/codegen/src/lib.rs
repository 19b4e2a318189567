//! The AArch64 back end.
//!
//! IR that the machine has no instructions for is first `expand`ed. Then instructions are `select`ed,
//! `improve`d and given registers (`allocate`), the `late` passes finish them, and `output` hands
//! them to [`litkit_emit`]. `pipeline` lists the passes. Functions are compiled in parallel, and the
//! result does not depend on the number of threads.

/// Appends formatted text to a `Vec<u8>`, which cannot fail.
macro_rules! put {
    ($out:expr, $($format:tt)*) => {{
        let _ = std::io::Write::write_fmt($out, format_args!($($format)*));
    }};
}

mod abi;
mod allocate;
mod data;
mod expand;
mod improve;
mod late;
mod machine;
mod output;
mod pipeline;
mod select;
mod shape;
mod symbols;
mod target;
mod unit;
mod verify;

use litkit_emit::{elf, text};
use litkit_ir::{Linkage, Module};
use litkit_passes::Log;
use output::Piece;
use std::io::{self, Write};
use target::Target;
use unit::{MachinePass, MachineUnit};

#[derive(Clone, Copy)]
pub struct Options {
    /// From 0 to 3. All above 0 are the same.
    pub level: u8,
    pub is_position_independent: bool,
    /// Otherwise assembly text.
    pub writes_object: bool,
    pub comments: bool,
    pub function_sections: bool,
    pub data_sections: bool,
    pub outlining: Outlining,
    /// Runs the verifier after each pass.
    pub verifies: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Outlining {
    Never,
    /// In functions with `minsize`.
    WhenSmall,
    Everywhere,
}

impl Options {
    /// The names of the passes that would run, and with `is_whole` how they nest.
    pub fn outline(&self, is_whole: bool) -> String {
        pipeline::outline(self, is_whole)
    }
}

/// A module that only has to be written. Its memory is left for the end of the process to free.
pub enum Compiled {
    Text(&'static litkit_emit::Unit, Vec<Vec<u8>>),
    Object(&'static elf::Object<'static>),
}

impl Compiled {
    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        match self {
            Compiled::Text(unit, functions) => text::write(unit, functions, out),
            Compiled::Object(object) => object.write(out),
        }
    }
}

/// Uses up the module's bodies. What the passes say goes to `sink`. The error is `None` if one of
/// them has said what is wrong.
pub fn compile(
    module: &mut Module,
    options: Options,
    log: &Log,
    sink: &mut dyn Write,
) -> Result<Compiled, Option<String>> {
    let target = Target::new(module, options)?;
    if target.is_apple && options.writes_object {
        return Err(Some(
            "Mach-O objects are not supported: emit assembly, with -filetype=asm".into(),
        ));
    }
    let mut bodies = module.take_bodies();
    bodies.retain(|body| module[body.global()].linkage != Linkage::AvailableExternally);
    let (unit, pieces) = pipeline::run(module, &target, bodies, log, sink).ok_or(None)?;
    let (unit, mut texts, mut encoded) = (Box::leak(Box::new(unit)), Vec::new(), Vec::new());
    pieces.into_iter().for_each(|piece| match piece {
        Piece::Text(text) => texts.push(text),
        Piece::Object(piece) => encoded.push(*piece),
    });
    Ok(if options.writes_object {
        Compiled::Object(Box::leak(Box::new(elf::assemble(unit, encoded)?)))
    } else {
        Compiled::Text(unit, texts)
    })
}
