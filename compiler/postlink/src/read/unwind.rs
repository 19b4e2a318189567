//! Reads `.eh_frame`.

use super::exceptions;
use crate::Result;
use crate::elf::{Elf, damaged};
use crate::function::Reason;
use crate::program::Functions;
use gimli::write::{CallFrameInstruction as Change, Expression};
use gimli::{
    BaseAddresses, CallFrameInstruction as Read, CallFrameInstructionIter, CieOrFde, EhFrame,
    EndianSlice, FrameDescriptionEntry, LittleEndian, Pointer, Register, UnwindSection,
};
use std::ops::Range;

pub(crate) const STACK_POINTER: Register = gimli::AArch64::SP;

type Bytes<'a> = EndianSlice<'a, LittleEndian>;

/// An entry of the input's table, which stays right for the old code.
pub(crate) struct UnwindEntry {
    pub code: Range<u64>,
    pub address: u64,
}

/// How to unwind out of a function.
pub(crate) struct Frame {
    pub personality: Option<Pointer>,
    pub exception_table: Option<u64>,
    pub signs_with_key_b: bool,
    /// Each with the offset from which it holds. Before the first, the frame is the stack pointer.
    pub changes: Vec<(u32, Change)>,
}

/// Each entry, and what it says if that is understood.
pub(super) fn read(elf: &Elf) -> Result<(Vec<UnwindEntry>, Vec<Option<Frame>>)> {
    let Some(section) = elf.section(".eh_frame") else { return Ok(Default::default()) };
    // `gimli` knows neither the letter for the B key nor that for tagged frames. They take no data.
    let mut bytes = section.bytes.to_vec();
    for letter in *b"BG" {
        litkit_emit::frames::replace_letter(&mut bytes, letter, b'S');
    }
    let mut table = EhFrame::new(&bytes, LittleEndian);
    table.set_address_size(8);
    table.set_vendor(gimli::Vendor::AArch64);
    let bases = BaseAddresses::default().set_eh_frame(section.address);
    let fault = |error| damaged(format_args!(".eh_frame: {error}"));
    let (mut entries, mut found) = (table.entries(&bases), (Vec::new(), Vec::new()));
    while let Some(entry) = entries.next().map_err(fault)? {
        let CieOrFde::Fde(partial) = entry else { continue };
        let entry = partial.parse(EhFrame::cie_from_offset).map_err(fault)?;
        let code = entry.initial_address()..entry.initial_address().saturating_add(entry.len());
        if elf
            .at(code.start)
            .is_some_and(|(_, rest)| (1..=rest.len() as u64).contains(&entry.len()))
        {
            let letters = section.bytes[entry.cie().offset() + 9..].split(|&byte| byte == 0).next();
            found.0.push(UnwindEntry { code, address: section.address + entry.offset() as u64 });
            found.1.push(frame(&table, &bases, &entry, letters.unwrap_or_default()));
        }
    }
    Ok(found)
}

fn frame(
    table: &EhFrame<Bytes>,
    bases: &BaseAddresses,
    entry: &FrameDescriptionEntry<Bytes>,
    letters: &[u8],
) -> Option<Frame> {
    let common = entry.cie();
    if common.return_address_register() != gimli::AArch64::X30
        || letters.iter().any(|letter| b"SG".contains(letter))
    {
        return None;
    }
    let mut initial = changes(table, entry, common.instructions(table, bases))?;
    let mut own = changes(table, entry, entry.instructions(table, bases))?;
    // To restore a register is to go back to the common entry's rule, and the new one has none.
    for (_, change) in &mut own {
        if let Change::Restore(register) = *change
            && let Some((_, rule)) =
                initial.iter().rfind(|(_, c)| Frame::subject(c) == Some(register))
        {
            *change = rule.clone();
        }
    }
    if initial.first() == Some(&(0, Change::Cfa(STACK_POINTER, 0))) {
        initial.remove(0);
    }
    own.splice(..0, initial);
    let exception_table = match entry.lsda() {
        Some(Pointer::Indirect(_)) => return None,
        Some(Pointer::Direct(address)) => Some(address).filter(|&address| address != 0),
        None => None,
    };
    let (personality, signs_with_key_b) = (entry.personality(), letters.contains(&b'B'));
    let is_sound = own.is_sorted_by_key(|change| change.0);
    is_sound.then_some(Frame { personality, exception_table, signs_with_key_b, changes: own })
}

fn changes(
    table: &EhFrame<Bytes>,
    entry: &FrameDescriptionEntry<Bytes>,
    mut instructions: CallFrameInstructionIter<Bytes>,
) -> Option<Vec<(u32, Change)>> {
    let common = entry.cie();
    // The new table counts in units of four bytes.
    let scaled = |units: i64| {
        i32::try_from(units.checked_mul(common.data_alignment_factor())?)
            .ok()
            .filter(|n| n % 4 == 0)
    };
    let copy = |expression: gimli::UnwindExpression<usize>| {
        Some(Expression::raw(expression.get(table).ok()?.0.to_vec()))
    };
    let (mut offset, mut all) = (0u32, Vec::new());
    while let Some(instruction) = instructions.next().ok()? {
        let change = match instruction {
            Read::Nop => continue,
            Read::SetLoc { .. } => return None,
            Read::AdvanceLoc { delta } => {
                let step = delta.checked_mul(common.code_alignment_factor().try_into().ok()?)?;
                offset = offset.checked_add(step)?;
                continue;
            }
            Read::DefCfa { register, offset } => Change::Cfa(register, offset.try_into().ok()?),
            Read::DefCfaSf { register, factored_offset } => {
                Change::Cfa(register, scaled(factored_offset)?)
            }
            Read::DefCfaRegister { register } => Change::CfaRegister(register),
            Read::DefCfaOffset { offset } => Change::CfaOffset(offset.try_into().ok()?),
            Read::DefCfaOffsetSf { factored_offset } => Change::CfaOffset(scaled(factored_offset)?),
            Read::DefCfaExpression { expression } => Change::CfaExpression(copy(expression)?),
            Read::Undefined { register } => Change::Undefined(register),
            Read::SameValue { register } => Change::SameValue(register),
            Read::Offset { register, factored_offset: units } => {
                Change::Offset(register, scaled(units as i64)?)
            }
            Read::OffsetExtendedSf { register, factored_offset: units } => {
                Change::Offset(register, scaled(units)?)
            }
            Read::ValOffset { register, factored_offset: units } => {
                Change::ValOffset(register, scaled(units as i64)?)
            }
            Read::ValOffsetSf { register, factored_offset: units } => {
                Change::ValOffset(register, scaled(units)?)
            }
            Read::Register { dest_register, src_register } => {
                Change::Register(dest_register, src_register)
            }
            Read::Expression { register, expression } => {
                Change::Expression(register, copy(expression)?)
            }
            Read::ValExpression { register, expression } => {
                Change::ValExpression(register, copy(expression)?)
            }
            Read::Restore { register } => Change::Restore(register),
            Read::RememberState => Change::RememberState,
            Read::RestoreState => Change::RestoreState,
            Read::ArgsSize { size } => Change::ArgsSize(size.try_into().ok()?),
            Read::NegateRaState => Change::NegateRaState,
        };
        all.push((offset, change));
    }
    Some(all)
}

impl Frame {
    /// The register that a change gives a rule for.
    pub(crate) fn subject(change: &Change) -> Option<Register> {
        match *change {
            Change::Restore(register)
            | Change::Undefined(register)
            | Change::SameValue(register)
            | Change::Offset(register, _)
            | Change::ValOffset(register, _)
            | Change::Register(register, _)
            | Change::Expression(register, _)
            | Change::ValExpression(register, _) => Some(register),
            _ => None,
        }
    }
}

/// Gives each function its frame and its exception table.
pub(super) fn attach(
    elf: &Elf,
    functions: &mut Functions,
    entries: &[UnwindEntry],
    frames: Vec<Option<Frame>>,
) {
    for (entry, frame) in entries.iter().zip(frames) {
        let Some(number) = functions.find(entry.code.start) else { continue };
        let f = &mut functions.all[number];
        if entry.code != (f.address..f.end()) || frame.is_none() || f.frame.is_some() {
            let mut address = entry.code.start;
            while let Some(number) = functions.find(address).filter(|_| address < entry.code.end) {
                functions.all[number].keep(Reason::Unwinding);
                address = functions.all[number].end();
            }
            continue;
        }
        if let Some(address) = frame.as_ref().and_then(|frame| frame.exception_table) {
            f.exceptions = exceptions::read(elf, f, address);
            if f.exceptions.is_none() {
                f.keep(Reason::Exceptions);
            }
        }
        f.frame = frame;
    }
}
