//! Writes `.eh_frame` and its header for the new layout.
//!
//! Unwind information is a state that changes along the code. Each instruction keeps the state that
//! it had, so the new table has the difference wherever two new neighbours' states differ.

use super::code::Origin;
use super::exceptions;
use super::file::Added;
use crate::function::Function;
use crate::read::{Frame, STACK_POINTER};
use crate::{Program, Result};
use gimli::write::{
    Address, CallFrameInstruction as Change, EhFrame, EndianVec, FrameDescriptionEntry, FrameTable,
};
use gimli::{LittleEndian, Pointer, Register, constants as dw};
use litkit_emit::frames::{RELATIVE, common_entry, mark_key_b};
use smallvec::SmallVec;
use std::collections::BTreeMap;
use std::ops::Range;

#[derive(Clone, PartialEq)]
struct State<'f> {
    frame: (Register, i32),
    frame_expression: Option<&'f Change>,
    rules: SmallVec<[(Register, &'f Change); 12]>,
    is_signed: bool,
    arguments: u32,
}

impl<'f> State<'f> {
    fn initial() -> Self {
        State {
            frame: (STACK_POINTER, 0),
            frame_expression: None,
            rules: SmallVec::new(),
            is_signed: false,
            arguments: 0,
        }
    }

    fn apply(&mut self, change: &'f Change, remembered: &mut Vec<Self>) {
        match *change {
            Change::Cfa(register, offset) => {
                (self.frame, self.frame_expression) = ((register, offset), None)
            }
            Change::CfaRegister(register) => {
                (self.frame.0, self.frame_expression) = (register, None)
            }
            Change::CfaOffset(offset) => self.frame.1 = offset,
            Change::CfaExpression(_) => self.frame_expression = Some(change),
            Change::RememberState => remembered.push(self.clone()),
            Change::RestoreState if let Some(old) = remembered.pop() => {
                *self = State { arguments: self.arguments, ..old }
            }
            Change::ArgsSize(size) => self.arguments = size,
            Change::NegateRaState => self.is_signed ^= true,
            _ if let Some(register) = Frame::subject(change) => {
                self.rules.retain(|rule| rule.0 != register);
                self.rules
                    .extend((!matches!(change, Change::Restore(_))).then_some((register, change)));
            }
            _ => {}
        }
    }

    /// The changes that lead to another state.
    fn turn_into(&self, new: &Self, mut put: impl FnMut(Change)) {
        match (self.frame_expression, new.frame_expression) {
            (old, Some(expression)) if old != Some(expression) => put(expression.clone()),
            (_, Some(_)) => {}
            (None, None) if self.frame == new.frame => {}
            (None, None) if self.frame.0 == new.frame.0 => put(Change::CfaOffset(new.frame.1)),
            _ => put(Change::Cfa(new.frame.0, new.frame.1)),
        }
        let is_gone = |old: &&(Register, _)| new.rules.iter().all(|rule| rule.0 != old.0);
        self.rules.iter().filter(is_gone).for_each(|old| put(Change::Restore(old.0)));
        new.rules
            .iter()
            .filter(|rule| !self.rules.contains(rule))
            .for_each(|rule| put(rule.1.clone()));
        if self.is_signed != new.is_signed {
            put(Change::NegateRaState);
        }
        if self.arguments != new.arguments {
            put(Change::ArgsSize(new.arguments));
        }
    }
}

/// Each state with the offset from which it holds.
fn states(frame: &Frame) -> Vec<(u32, State<'_>)> {
    let (mut state, mut remembered) = (State::initial(), Vec::new());
    let mut all = vec![(0, state.clone())];
    for changes in frame.changes.chunk_by(|a, b| a.0 == b.0) {
        changes.iter().for_each(|(_, change)| state.apply(change, &mut remembered));
        all.push((changes[0].0, state.clone()));
    }
    all
}

struct Entry<'p> {
    frame: &'p Frame,
    code: Range<u64>,
    exception_table: Option<u64>,
    changes: Vec<(u32, Change)>,
}

pub(super) struct Frames<'p> {
    program: &'p Program<'p>,
    entries: Vec<Entry<'p>>,
    exception_tables: Added,
}

impl<'p> Frames<'p> {
    pub(super) fn new(program: &'p Program, address: u64) -> Self {
        Frames {
            program,
            entries: Vec::new(),
            exception_tables: Added::data(".gcc_except_table", address, Vec::new()),
        }
    }

    /// A debugger reads only one section, so that has what stays as well.
    pub(super) fn add_kept(&mut self, f: &'p Function) {
        let Some(frame) = &f.frame else { return };
        let (code, changes) = (f.address..f.end(), frame.changes.clone());
        self.entries.push(Entry { frame, code, exception_table: frame.exception_table, changes });
    }

    pub(super) fn add_moved(&mut self, f: &'p Function, origins: &[Vec<Origin>; 2]) {
        let Some(frame) = &f.frame else { return };
        let states = states(frame);
        for (part, origins) in origins.iter().enumerate().filter(|(_, origins)| !origins.is_empty())
        {
            let (mut changes, mut state, mut holds) = (Vec::new(), &states[0].1, 0..0);
            for (origin, new_offset) in origins.iter().zip((0..).step_by(4)) {
                let offset = 4 * (origin.index + u32::from(origin.is_after));
                if !holds.contains(&offset) {
                    let next = states.partition_point(|&(from, _)| from <= offset);
                    let (from, new) = &states[next - 1];
                    state.turn_into(new, |change| changes.push((new_offset, change)));
                    (state, holds) =
                        (new, *from..states.get(next).map_or(u32::MAX, |state| state.0));
                }
            }
            let exception_table = exceptions::write(f, part, origins, &mut self.exception_tables);
            self.entries.push(Entry {
                frame,
                code: f.placed[part].clone(),
                exception_table,
                changes,
            });
        }
    }

    /// The exception tables, the unwind table and its header.
    pub(super) fn finish(self) -> Result<Vec<Added>> {
        if self.program.unwind_entries.is_empty() {
            return Ok(Vec::new());
        }
        let start = self.exception_tables.end().next_multiple_of(8);
        // `gimli` takes the section to be at zero.
        let relative = |address: u64| Address::Constant(address.wrapping_sub(start));
        let (mut table, mut starts) = (FrameTable::default(), Vec::new());
        for Entry { frame, code, exception_table, changes } in self.entries {
            let personality = frame.personality.map(|pointer| match pointer {
                Pointer::Direct(address) => {
                    (RELATIVE, relative(self.program.functions.translate(address)))
                }
                Pointer::Indirect(address) => (dw::DW_EH_PE_indirect | RELATIVE, relative(address)),
            });
            let common = table.add_cie(common_entry(
                personality,
                exception_table.is_some(),
                frame.signs_with_key_b,
            ));
            let mut entry =
                FrameDescriptionEntry::new(relative(code.start), (code.end - code.start) as u32);
            entry.lsda = exception_table.map(relative);
            changes.into_iter().for_each(|(offset, change)| entry.add_instruction(offset, change));
            table.add_fde(common, entry);
            starts.push(code.start);
        }
        let mut section = EhFrame(EndianVec::new(LittleEndian));
        table
            .write_eh_frame(&mut section)
            .map_err(|error| format!("cannot write the unwind table: {error}"))?;
        let mut bytes = section.0.into_vec();
        mark_key_b(&mut bytes);

        // The old entries serve the old code.
        let old = self.program.unwind_entries.iter().map(|entry| (entry.code.start, entry.address));
        let new = starts.into_iter().zip(function_entries(&bytes).map(|offset| start + offset));
        let index: BTreeMap<u64, u64> = old.chain(new).collect();
        bytes.extend([0; 4]);
        let table = Added::data(".eh_frame", start, bytes);
        let header = Added::data(".eh_frame_hdr", table.end(), header(table.end(), start, &index));
        Ok(vec![self.exception_tables, table, header])
    }
}

/// The offsets of the entries that are not common ones.
fn function_entries(table: &[u8]) -> impl Iterator<Item = u64> {
    let word = |at: usize| table.get(at..)?.first_chunk().map(|&bytes| u32::from_le_bytes(bytes));
    let all = std::iter::successors(Some(0), move |&at| Some(at + 4 + word(at)? as usize));
    all.filter(move |&at| word(at + 4).is_some_and(|common| common != 0)).map(|at| at as u64)
}

/// The table in which an unwinder finds the entry for an address by bisection.
fn header(address: u64, table: u64, index: &BTreeMap<u64, u64>) -> Vec<u8> {
    let encodings = [RELATIVE, dw::DW_EH_PE_udata4, dw::DW_EH_PE_datarel | dw::DW_EH_PE_sdata4];
    let pairs =
        index.iter().flat_map(|(code, entry)| [code, entry]).map(|to| to.wrapping_sub(address));
    let words = [table.wrapping_sub(address + 4), index.len() as u64].into_iter().chain(pairs);
    let opening = [1].into_iter().chain(encodings.map(|encoding| encoding.0));
    opening.chain(words.flat_map(|word| (word as u32).to_le_bytes())).collect()
}
