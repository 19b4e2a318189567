//! From the bytes of a program to functions with blocks.

mod blocks;
mod constants;
mod discover;
mod exceptions;
mod jump_tables;
mod references;
mod unwind;

pub(crate) use exceptions::Exceptions;
pub(crate) use jump_tables::JumpTable;
pub(crate) use references::Pointer;
pub(crate) use unwind::{Frame, STACK_POINTER, UnwindEntry};

use crate::elf::Elf;
use crate::function::Reason;
use crate::{Program, Result};
use std::collections::BTreeMap;

/// What the section of old code is called in the output.
pub(crate) const OLD_PREFIX: &str = ".bolt.org";

pub(crate) fn is_rewritten(elf: &Elf) -> bool {
    elf.sections.iter().any(|section| section.name.starts_with(OLD_PREFIX.as_bytes()))
}

fn check_usable(elf: &Elf) -> Result<()> {
    let fault = if is_rewritten(elf) {
        "it has been rewritten already; give the original program, and to use a profile of this one, \
         translate that first with -aggregate-only"
    } else if !elf.symbols.iter().any(|symbol| symbol.starts_data().is_some()) {
        "it is stripped of its symbols; link it without -s or -x, and use llvm-strip after rewriting"
    } else if !elf.link_records().any(|(section, _)| section.is_code()) {
        "it has no relocations; link it with -Wl,--emit-relocs"
    } else if elf.sections.iter().any(|s| s.kind() == object::elf::SHT_ANDROID_RELA) {
        "its dynamic relocations are packed for Android; link it with --pack-dyn-relocs=relr or none"
    } else {
        return Ok(());
    };
    Err(fault.into())
}

impl<'a> Program<'a> {
    pub fn read(bytes: &'a [u8]) -> Result<Self> {
        let elf = Elf::parse(bytes)?;
        check_usable(&elf)?;
        let (unwind_entries, frames) = unwind::read(&elf)?;
        let mut functions = discover::functions(&elf, &unwind_entries)?;
        unwind::attach(&elf, &mut functions, &unwind_entries, frames);
        references::in_code(&elf, &mut functions);
        let bounds = jump_tables::Bounds::new(&elf);
        for f in functions.all.iter_mut().filter(|f| f.is_named()) {
            blocks::build(f, &bounds);
        }
        let pointers = references::in_data(&elf, &mut functions);
        references::keep_what_kept_code_needs(&mut functions);
        let order = (0..functions.all.len()).filter(|&f| functions.all[f].moves()).collect();
        let mut program = Program {
            elf,
            functions,
            pointers,
            unwind_entries,
            order,
            placement: Default::default(),
            notes: Vec::new(),
            warnings: Vec::new(),
        };
        program.summarise();
        Ok(program)
    }

    fn summarise(&mut self) {
        let mut kept: BTreeMap<Reason, Vec<&str>> = BTreeMap::new();
        for f in self.functions.named() {
            if let Some(reason) = f.kept {
                kept.entry(reason).or_default().push(f.name());
            }
        }
        let (all, moved) = (self.functions.named().count(), self.order.len());
        self.notes.push(format!(
            "{moved} out of {all} functions are rewritten, and {} left as they are",
            all - moved
        ));
        for (reason, names) in kept {
            let more = if names.len() > 3 { ", ..." } else { "" };
            let (count, some) = (names.len(), names[..names.len().min(3)].join(", "));
            self.notes.push(format!("  {count} because {}: {some}{more}", reason.text()));
        }
    }
}
