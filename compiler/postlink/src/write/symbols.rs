//! Moves the symbols with their code, and names the cold parts.

use super::file::File;
use crate::Result;
use crate::elf::{LE, RawSymbol};
use object::elf::{self, SymbolInfo, SymbolSection};
use object::{U16, U32, U64};

/// The symbol in the output, unless its section is gone.
fn moved(file: &File, mut symbol: RawSymbol, marks_code: bool) -> Option<RawSymbol> {
    let (old, address) = (symbol.st_shndx.get(LE).0, symbol.st_value.get(LE));
    if old == 0 || old >= elf::SHN_LORESERVE {
        return Some(symbol);
    }
    let mut section = file.number(old.into())?;
    if let Some(f) =
        file.program.functions.at(address).filter(|f| f.moves() && f.section == usize::from(old))
        && let Some(index) = f.instruction_at(address)
        && !marks_code
        && symbol.st_info.st_type() != elf::STT_SECTION
    {
        let new = f.places[index as usize];
        section = file.added(b".text")?.0;
        symbol.st_value.set(LE, new);
        if index == 0 && symbol.st_info.st_type() != elf::STT_NOTYPE || symbol.st_size.get(LE) > 0 {
            symbol.st_size.set(LE, f.placed[0].end.saturating_sub(new));
        }
    }
    symbol.st_shndx.set(LE, SymbolSection(section as u16));
    Some(symbol)
}

pub(super) fn update(file: &mut File) -> Result<()> {
    let program = file.program;
    for section in program.elf.sections.iter().filter(|section| section.kind() == elf::SHT_DYNSYM) {
        let new: Vec<_> =
            section.entries().iter().map(|&old| moved(file, old, false).unwrap_or(old)).collect();
        section
            .entries_in(&mut file.old_contents)
            .iter_mut()
            .zip(new)
            .for_each(|(old, new)| *old = new);
    }
    let mut sections = program.elf.sections.iter().enumerate();
    let Some((old, table)) = sections.find(|(_, section)| section.kind() == elf::SHT_SYMTAB) else {
        return Ok(());
    };

    let all = program
        .elf
        .symbols
        .iter()
        .filter_map(|symbol| moved(file, *symbol.raw, symbol.starts_data().is_some()));
    let (mut locals, globals): (Vec<_>, Vec<_>) =
        all.partition(|symbol| symbol.st_info.st_bind() == elf::STB_LOCAL);
    let mut add = |file: &mut File,
                   name: &[&[u8]],
                   kind,
                   section: usize,
                   range: std::ops::Range<u64>| {
        locals.push(RawSymbol {
            st_name: U32::new(LE, file.add_string(table.header.sh_link.get(LE) as usize, name)?),
            st_info: SymbolInfo::new(elf::STB_LOCAL, kind),
            st_other: Default::default(),
            st_shndx: U16::new(LE, SymbolSection(section as u16)),
            st_value: U64::new(LE, range.start),
            st_size: U64::new(LE, range.end - range.start),
        });
        Result::Ok(())
    };
    // The symbols that are added belong to no source file.
    add(file, &[], elf::STT_FILE, elf::SHN_ABS.0.into(), 0..0)?;
    let [hot, cold] = [&b".text"[..], b".text.cold"].map(|name| file.added(name));
    for (section, range) in hot.iter().chain(&cold) {
        add(file, &[b"$x"], elf::STT_NOTYPE, *section, range.start..range.start)?;
    }
    for f in program.order.iter().map(|&number| &program.functions.all[number]) {
        if let Some((section, _)) = cold.as_ref().filter(|_| !f.placed[1].is_empty()) {
            let name = f.name().split('/').next().unwrap_or_default();
            add(
                file,
                &[name.as_bytes(), b".cold.0"],
                elf::STT_FUNC,
                *section,
                f.placed[1].clone(),
            )?;
        }
    }
    if let Some(number) = file.number(old).filter(|_| !table.is_loaded()) {
        let (header, bytes) = &mut file.sections[number];
        header.sh_info.set(LE, locals.len() as u32);
        *bytes = Some(object::bytes_of_slice(&[locals, globals].concat()).to_vec());
    }
    Ok(())
}
