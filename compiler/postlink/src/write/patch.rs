//! Changes the references to moved code in what the program had.

use super::code::{address_in, aimed, far_jump, jump, with_low_part};
use crate::elf::{LE, RawRelocation};
use crate::function::{Function, Index};
use crate::instruction::{Kind, word};
use crate::{Program, Result};
use litkit_aarch64::{Inst, Op};
use object::{LittleEndian, elf};

struct Patcher<'p> {
    program: &'p Program<'p>,
    bytes: Vec<u8>,
}

/// The loaded part of the input, as it is in the output.
pub(super) fn old_contents(program: &Program) -> Result<Vec<u8>> {
    let ends = program.elf.loads().map(|s| (s.p_offset.get(LE) + s.p_filesz.get(LE)) as usize);
    let end = ends.max().unwrap_or(0).max(size_of::<crate::elf::Header>());
    let mut patcher = Patcher { program, bytes: program.elf.bytes[..end].to_vec() };
    for f in &program.functions.all {
        if f.moves() { patcher.forward(f) } else { patcher.kept_code(f)? }
    }
    patcher.data()?;
    patcher.loader_tables();
    // Debug info for the old file must not be found for the new one.
    if let Some(note) = program
        .elf
        .section(".note.gnu.build-id")
        .filter(|note| note.is_loaded() && !note.bytes.is_empty())
    {
        patcher.bytes[note.offset + note.bytes.len() - 1] ^= 1;
    }
    Ok(patcher.bytes)
}

impl Patcher<'_> {
    fn put(&mut self, f: &Function, index: Index, words: &[u32]) {
        let section = &self.program.elf.sections[f.section];
        let start = section.offset + (f.address_of(index) - section.address) as usize;
        for (bytes, word) in self.bytes[start..].as_chunks_mut().0.iter_mut().zip(words) {
            *bytes = word.to_le_bytes();
        }
    }

    /// Sends whatever still comes to an old entry on to the new one: a branch that cannot reach
    /// further, or a linker's veneer. Where there is no room for that, the old code does the work.
    fn forward(&mut self, f: &Function) {
        for &index in [0].iter().chain(&f.entries) {
            let lands = f.code[index as usize].is_landing();
            let mut words = if lands { vec![word(Inst::plain(Op::BtiJc, ()))] } else { Vec::new() };
            let (from, to) =
                (f.address_of(index) + 4 * words.len() as u64, f.places[index as usize]);
            match (jump(from, to), far_jump(from, to)) {
                (Ok(near), _) => words.push(near),
                (_, Ok(far)) if lands || !self.program.elf.guards_branches() => words.extend(far),
                _ => continue,
            }
            let is_code =
                |index: usize| f.code.get(index).is_some_and(|inst| inst.kind != Kind::Data);
            if words.len() == 1 || f.entries.is_empty() && (0..words.len()).all(is_code) {
                self.put(f, index, &words);
            }
        }
    }

    fn kept_code(&mut self, f: &Function) -> Result<()> {
        for (index, inst) in
            (0..).zip(&f.code).filter(|(_, inst)| inst.target != 0 && inst.kind != Kind::Page)
        {
            let (here, target) =
                (f.address_of(index), self.program.functions.translate(inst.target));
            match inst.kind {
                _ if target == inst.target => {}
                Kind::CodePage => self.put(f, index, &[aimed(inst.op, inst.word, here, target)?]),
                Kind::CodeLow => self.put(f, index, &[with_low_part(inst, target)]),
                Kind::Address if inst.was_pair => {
                    self.put(f, index - 1, &address_in(inst.register(), here - 4, target)?)
                }
                _ => self.put(
                    f,
                    index,
                    &[aimed(inst.op, inst.word, here, target).unwrap_or(inst.word)],
                ),
            }
        }
        Ok(())
    }

    fn data(&mut self) -> Result<()> {
        for pointer in &self.program.pointers {
            let moved =
                self.program.functions.translate(pointer.function).wrapping_sub(pointer.function);
            let old = &self.program.elf.bytes[pointer.offset..][..pointer.size];
            let value = old.iter().rfold(0, |value, &byte| value << 8 | u64::from(byte));
            if pointer.size == 4 && value == pointer.function && value + moved > u32::MAX.into() {
                return Err(format!(
                    "a pointer of 32 bits cannot hold the new address of {value:#x}"
                ));
            }
            let new = value.wrapping_add(moved).to_le_bytes();
            self.bytes[pointer.offset..][..pointer.size].copy_from_slice(&new[..pointer.size]);
        }
        Ok(())
    }

    fn loader_tables(&mut self) {
        let Program { elf, functions, .. } = self.program;
        for section in elf.dynamic_relocations() {
            for relocation in section.entries_in::<RawRelocation>(&mut self.bytes) {
                if matches!(
                    relocation.r_type(LE, false),
                    elf::R_AARCH64_RELATIVE | elf::R_AARCH64_IRELATIVE
                ) {
                    relocation
                        .r_addend
                        .set(LE, functions.translate(relocation.r_addend.get(LE) as u64) as i64);
                }
            }
        }
        for section in elf.sections.iter().filter(|section| section.kind() == elf::SHT_DYNAMIC) {
            for entry in section.entries_in::<elf::Dyn64<LittleEndian>>(&mut self.bytes) {
                if matches!(entry.d_tag.get(LE), elf::DT_INIT | elf::DT_FINI) {
                    entry.d_val.set(LE, functions.translate(entry.d_val.get(LE)));
                }
            }
        }
    }
}
