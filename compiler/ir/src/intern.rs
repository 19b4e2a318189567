//! An append-only arena with a hash index. Reading takes no lock; adding locks one shard.

use hashbrown::HashTable;
use hashbrown::hash_table::Entry;
use rustc_hash::FxBuildHasher;
use std::hash::{BuildHasher, Hash};
use std::sync::{Mutex, MutexGuard, PoisonError};

const SHARDS: usize = 16;

pub(crate) struct Interner<T> {
    items: boxcar::Vec<T>,
    /// Each index with its hash, so that growing a table reads no item.
    shards: [Mutex<HashTable<(u32, u32)>>; SHARDS],
}

impl<T> Default for Interner<T> {
    fn default() -> Self {
        Interner { items: boxcar::Vec::new(), shards: Default::default() }
    }
}

impl<T> Interner<T> {
    #[inline]
    pub(crate) fn get(&self, index: u32) -> &T {
        &self.items[index as usize]
    }

    pub(crate) fn len(&self) -> usize {
        self.items.count()
    }

    /// Adds an item that is equal to no other.
    pub(crate) fn push(&self, item: T) -> u32 {
        self.items.push(item) as u32
    }

    /// The index of the item that `is_equal` accepts, or else the index that `add` returns.
    #[inline]
    pub(crate) fn find_or(
        &self,
        key: impl Hash,
        is_equal: impl Fn(&T) -> bool,
        add: impl FnOnce() -> u32,
    ) -> u32 {
        let full_hash = FxBuildHasher.hash_one(key);
        let hash = full_hash as u32;
        let widen = |hash: u32| u64::from(hash) << 32 | u64::from(hash);
        let mut shard = lock(&self.shards[(full_hash >> 40) as usize % SHARDS]);
        let matches = |&(index, other): &(u32, u32)| other == hash && is_equal(self.get(index));
        match shard.entry(widen(hash), matches, |&(_, hash)| widen(hash)) {
            Entry::Occupied(entry) => entry.get().0,
            Entry::Vacant(entry) => entry.insert((add(), hash)).get().0,
        }
    }
}

/// Interned slices. Index 0 is the empty one.
pub(crate) struct Slices<T: 'static>(Interner<&'static [T]>);

impl<T> Default for Slices<T> {
    fn default() -> Self {
        Slices(Interner::default())
    }
}

impl<T: Copy + Eq + Hash> Slices<T> {
    #[inline]
    pub(crate) fn get(&self, index: u32) -> &'static [T] {
        index.checked_sub(1).map_or(&[], |index| *self.0.get(index))
    }

    #[inline]
    pub(crate) fn intern(&self, items: &[T]) -> u32 {
        if items.is_empty() {
            return 0;
        }
        1 + self.0.find_or(items, |other| *other == items, || self.0.push(leak(items)))
    }
}

/// A copy that lives as long as the context does.
pub(crate) fn leak<T: Copy>(items: &[T]) -> &'static [T] {
    Box::leak(items.into())
}

pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
