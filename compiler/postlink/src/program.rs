//! Everything that is known of the input, and where its code goes.

use crate::Result;
use crate::elf::Elf;
use crate::function::{Function, Reason};
use crate::passes::Placement;
use crate::read::{Pointer, UnwindEntry};

pub struct Program<'a> {
    pub(crate) elf: Elf<'a>,
    pub(crate) functions: Functions,
    /// The words in data that hold the address of a function.
    pub(crate) pointers: Vec<Pointer>,
    pub(crate) unwind_entries: Vec<UnwindEntry>,
    /// The functions that move, in their new order.
    pub(crate) order: Vec<usize>,
    pub(crate) placement: Placement,
    /// Lines for the user: what was done, and what could not be.
    pub notes: Vec<String>,
    pub warnings: Vec<String>,
}

/// In the order of their addresses. Together they cover all sections of code.
#[derive(Default)]
pub(crate) struct Functions {
    pub all: Vec<Function>,
    starts: Vec<u64>,
}

impl Functions {
    pub(crate) fn new(all: Vec<Function>) -> Self {
        Functions { starts: all.iter().map(|f| f.address).collect(), all }
    }

    /// The number of the one that an address is in.
    pub(crate) fn find(&self, address: u64) -> Option<usize> {
        let number = self.starts.partition_point(|&start| start <= address).checked_sub(1)?;
        (address < self.all[number].end()).then_some(number)
    }

    pub(crate) fn at(&self, address: u64) -> Option<&Function> {
        self.find(address).map(|number| &self.all[number])
    }

    pub(crate) fn named(&self) -> impl Iterator<Item = &Function> {
        self.all.iter().filter(|f| f.is_named())
    }

    pub(crate) fn moving(&mut self) -> impl Iterator<Item = &mut Function> {
        self.all.iter_mut().filter(|f| f.moves())
    }

    pub(crate) fn keep_at(&mut self, address: u64, reason: Reason) {
        if let Some(number) = self.find(address) {
            self.all[number].keep(reason);
        }
    }

    /// Where what was at an address is now. Data in code never moves.
    pub(crate) fn translate(&self, address: u64) -> u64 {
        let moved = |f: &Function| f.places.get(f.instruction_at(address)? as usize).copied();
        self.at(address).and_then(moved).unwrap_or(address)
    }
}

impl Program<'_> {
    /// Fails if a pass has left a function's graph inconsistent.
    pub fn check(&self) -> Result<()> {
        self.functions.all.iter().filter(|f| f.moves()).try_for_each(|f| {
            f.check().map_err(|fault| format!("internal error in function {}: {fault}", f.name()))
        })
    }
}
