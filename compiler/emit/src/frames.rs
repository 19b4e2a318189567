//! What the unwind tables of objects and of rewritten programs have in common.

use gimli::write::{Address, CallFrameInstruction, CommonInformationEntry};
use gimli::{DW_EH_PE_pcrel, DW_EH_PE_sdata4, DwEhPe, Encoding, Format, Register};
use litkit_aarch64::Reg;

/// How every pointer is written.
pub const RELATIVE: DwEhPe = DwEhPe(DW_EH_PE_pcrel.0 | DW_EH_PE_sdata4.0);

pub(crate) fn encoding(version: u16) -> Encoding {
    Encoding { address_size: 8, format: Format::Dwarf32, version }
}

pub(crate) fn register(reg: Reg) -> Register {
    Register(reg.number() as u16 + if reg.is_vector() { 64 } else { 0 })
}

/// What functions of one kind share. The written table needs [`mark_key_b`].
pub fn common_entry(
    personality: Option<(DwEhPe, Address)>,
    has_table: bool,
    signs_with_key_b: bool,
) -> CommonInformationEntry {
    let mut entry = CommonInformationEntry::new(encoding(1), 1, -4, register(Reg::LR));
    entry.fde_address_encoding = RELATIVE;
    entry.signal_trampoline = signs_with_key_b;
    entry.lsda_encoding = has_table.then_some(RELATIVE);
    entry.personality = personality;
    entry.add_instruction(CallFrameInstruction::Cfa(register(Reg::SP), 0));
    entry
}

/// `gimli` has no letter for the B key, so it is given that of a signal handler, which also takes no
/// data. This puts the right one in its place.
pub fn mark_key_b(table: &mut [u8]) {
    replace_letter(table, b'S', b'B');
}

/// Changes a letter in the augmentation of each common entry.
pub fn replace_letter(mut entries: &mut [u8], old: u8, new: u8) {
    while let Some((length, rest)) = entries.split_first_chunk_mut()
        && let Some((entry, rest)) = rest.split_at_mut_checked(u32::from_le_bytes(*length) as usize)
    {
        entries = rest;
        if let [0, 0, 0, 0, _version, letters @ ..] = entry {
            letters
                .iter_mut()
                .take_while(|letter| **letter != 0)
                .filter(|letter| **letter == old)
                .for_each(|letter| *letter = new);
        }
    }
}
