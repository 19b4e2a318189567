//! The names of arguments, blocks and instructions, which are unique in their function.

use super::Function;
use crate::{PrimaryMap, Value, ValueKind};
use hashbrown::HashTable;
use hashbrown::hash_table::Entry;
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;
use std::hash::BuildHasher;
use std::io::Write;

entity!(pub(super) Name);

#[derive(Clone)]
pub(super) struct Names {
    text: Vec<u8>,
    entries: PrimaryMap<Name, NameData>,
    /// Those in use.
    table: HashTable<Name>,
    /// The last suffix that was tried. As in LLVM, all names share one counter.
    last_suffix: u32,
    limit: usize,
}

#[derive(Clone, Copy)]
struct NameData {
    start: u32,
    end: u32,
    owner: Value,
}

impl Default for Names {
    fn default() -> Self {
        let (text, entries, table) = Default::default();
        Names { text, entries, table, last_suffix: 0, limit: Function::NAME_LIMIT }
    }
}

impl NameData {
    #[inline]
    fn of(self, text: &[u8]) -> &[u8] {
        &text[self.start as usize..self.end as usize]
    }
}

impl Names {
    #[inline]
    fn get(&self, name: Name) -> &[u8] {
        self.entries[name].of(&self.text)
    }

    #[inline]
    fn try_add(&mut self, wanted: &[u8], owner: Value) -> Option<Name> {
        let Names { text, entries, table, .. } = self;
        let matches = |&name: &Name| entries[name].of(text) == wanted;
        let rehash = |&name: &Name| FxBuildHasher.hash_one(entries[name].of(text));
        let Entry::Vacant(slot) = table.entry(FxBuildHasher.hash_one(wanted), matches, rehash)
        else {
            return None;
        };
        let start = text.len() as u32;
        text.extend_from_slice(wanted);
        Some(*slot.insert(entries.push(NameData { start, end: text.len() as u32, owner })).get())
    }

    fn add(&mut self, wanted: &[u8], owner: Value) -> Name {
        let mut base = &wanted[..wanted.len().min(self.limit)];
        if let Some(name) = self.try_add(base, owner) {
            return name;
        }
        loop {
            self.last_suffix += 1;
            let mut candidate = SmallVec::<[u8; 64]>::from_slice(base);
            let mut digits = std::io::Cursor::new([0; 10]);
            let _ = write!(digits, "{}", self.last_suffix);
            candidate.extend_from_slice(&digits.get_ref()[..digits.position() as usize]);
            let excess = candidate.len().saturating_sub(self.limit);
            if excess > 0 && excess < base.len() {
                base = &base[..base.len() - excess];
            } else if let Some(name) = self.try_add(&candidate, owner) {
                return name;
            }
        }
    }

    fn release(&mut self, name: Name) {
        let hash = FxBuildHasher.hash_one(self.get(name));
        if let Ok(entry) = self.table.find_entry(hash, |&other| other == name) {
            entry.remove();
        }
    }
}

impl Function {
    fn name_slot(&mut self, value: Value) -> Option<&mut Option<Name>> {
        match value.kind() {
            ValueKind::Inst(inst) => Some(&mut self.insts[inst].name),
            ValueKind::Arg(arg) => Some(&mut self.args[arg].name),
            ValueKind::Block(block) => Some(&mut self.blocks[block].name),
            _ => None,
        }
    }

    /// Empty if it has none, or is not local.
    #[inline]
    pub fn name(&self, value: impl Into<Value>) -> &[u8] {
        let name = match value.into().kind() {
            ValueKind::Inst(inst) => self.insts[inst].name,
            ValueKind::Arg(arg) => self.args[arg].name,
            ValueKind::Block(block) => self.blocks[block].name,
            _ => None,
        };
        name.map_or(&[], |name| self.names.get(name))
    }

    #[inline]
    pub fn find_name(&self, wanted: &[u8]) -> Option<Value> {
        let matches = |&name: &Name| self.names.get(name) == wanted;
        let name = self.names.table.find(FxBuildHasher.hash_one(wanted), matches)?;
        Some(self.names.entries[*name].owner)
    }

    /// Names a local value, adding a number if the name is taken. LLVM does that when a value
    /// enters the function, so name things in the order in which LLVM inserts them.
    pub fn set_name(&mut self, value: impl Into<Value>, name: impl AsRef<[u8]>) {
        let (value, name) = (value.into(), name.as_ref());
        if self.name(value) == name || !value.is_local() {
            return;
        }
        let new = (!name.is_empty()).then(|| self.names.add(name, value));
        if let Some(old) = self.name_slot(value).and_then(|slot| std::mem::replace(slot, new)) {
            self.names.release(old);
        }
    }

    /// Gives a value a name that is in the table already.
    pub(super) fn adopt_name(&mut self, value: Value, name: Option<Name>) {
        name.inspect(|&name| self.names.entries[name].owner = value);
        self.name_slot(value).into_iter().for_each(|slot| *slot = name);
    }

    pub fn clear_name(&mut self, value: impl Into<Value>) {
        self.set_name(value, "");
    }

    /// The name of `like` and then `suffix`, such as `x.lcssa`.
    pub fn derived_name(&self, like: impl Into<Value>, suffix: &str) -> SmallVec<[u8; 64]> {
        let mut name = SmallVec::from_slice(self.name(like));
        name.extend_from_slice(suffix.as_bytes());
        name
    }

    /// Gives `to` the name of `from`, or none, and leaves `from` without one.
    pub fn take_name(&mut self, to: impl Into<Value>, from: impl Into<Value>) {
        let (to, from) = (to.into(), from.into());
        let name = self.name_slot(from).and_then(Option::take);
        self.clear_name(to);
        match (name, self.name_slot(to)) {
            (Some(name), Some(slot)) => {
                *slot = Some(name);
                self.names.entries[name].owner = to;
            }
            (Some(name), None) => self.names.release(name),
            (None, _) => {}
        }
    }

    /// Later names are cut to this many bytes.
    pub fn set_name_limit(&mut self, limit: usize) {
        self.names.limit = limit.max(1);
    }
}
