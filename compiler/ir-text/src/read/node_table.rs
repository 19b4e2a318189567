//! The nodes that `!0`, `!1`, … stand for. Readers on several threads share one table.

use litkit_ir::{Context, Node};
use memchr::memmem;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock, PoisonError};

pub(super) struct NodeTable {
    dense: Vec<Slot>,
    /// The numbers beyond `dense`, which only a file with gaps in its numbering has.
    sparse: Mutex<BTreeMap<u32, Slot>>,
}

#[derive(Default)]
struct Slot {
    /// With the offset of its first mention.
    node: OnceLock<(Node, u32)>,
    defined: AtomicBool,
}

impl NodeTable {
    pub(super) fn for_source(source: &[u8]) -> NodeTable {
        let lines = memmem::find_iter(source, b"\n!").count();
        NodeTable { dense: (0..lines).map(|_| Slot::default()).collect(), sparse: Mutex::default() }
    }

    #[inline]
    fn with_slot<T>(&self, number: u32, action: impl FnOnce(&Slot) -> T) -> T {
        match self.dense.get(number as usize) {
            Some(slot) => action(slot),
            None => action(
                self.sparse
                    .lock()
                    .unwrap_or_else(PoisonError::into_inner)
                    .entry(number)
                    .or_default(),
            ),
        }
    }

    #[inline]
    pub(super) fn mention(&self, cx: &Context, number: u32, offset: usize) -> Node {
        self.with_slot(number, |slot| {
            slot.node.get_or_init(|| (cx.reserve_node(), offset as u32)).0
        })
    }

    /// Whether this is the first definition.
    #[inline]
    pub(super) fn define(&self, number: u32) -> bool {
        self.with_slot(number, |slot| !slot.defined.swap(true, Relaxed))
    }

    /// Those that are mentioned and not defined, by rising number: each with its first mention.
    pub(super) fn undefined(&self) -> Vec<(u32, Node, usize)> {
        let sparse = self.sparse.lock().unwrap_or_else(PoisonError::into_inner);
        let all = (0..).zip(&self.dense).chain(sparse.iter().map(|(&number, slot)| (number, slot)));
        let open = all.filter(|(_, slot)| !slot.defined.load(Relaxed));
        open.filter_map(|(number, slot)| {
            slot.node.get().map(|&(node, at)| (number, node, at as usize))
        })
        .collect()
    }
}
