//! The nodes that `!0`, `!1`, … stand for. Readers on several threads share one table.

use litkit_ir::{Context, EntityRef, Node};
use rustc_hash::FxHashMap;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};

pub(super) struct NodeTable {
    cx: &'static Context,
    /// For the low numbers, each of which is the index of its node: the offset of the first
    /// mention, or 0.
    dense: Vec<AtomicU32>,
    /// The other numbers, each with its node and its first mention.
    sparse: Mutex<FxHashMap<u32, (Node, usize)>>,
}

impl NodeTable {
    /// The context must have no nodes yet.
    pub(super) fn new(cx: &'static Context, source: &[u8]) -> NodeTable {
        let reserve = |_| {
            cx.reserve_node();
            AtomicU32::new(0)
        };
        NodeTable {
            cx,
            dense: (0..likely_count(source)).map(reserve).collect(),
            sparse: Mutex::default(),
        }
    }

    #[inline]
    pub(super) fn mention(&self, number: u32, offset: usize) -> Node {
        let Some(first) = self.dense.get(number as usize) else {
            let mut sparse = self.sparse.lock().unwrap_or_else(PoisonError::into_inner);
            return sparse.entry(number).or_insert_with(|| (self.cx.reserve_node(), offset)).0;
        };
        if first.load(Relaxed) == 0 {
            first.store(offset as u32, Relaxed);
        }
        Node::new(number as usize)
    }

    /// Those that are mentioned and not defined: each with its first mention.
    pub(super) fn undefined(&self) -> Vec<(u32, Node, usize)> {
        let sparse = self.sparse.lock().unwrap_or_else(PoisonError::into_inner);
        let dense = (0..).zip(&self.dense).map(|(number, first)| {
            (number, Node::new(number as usize), first.load(Relaxed) as usize)
        });
        let all = dense.chain(sparse.iter().map(|(&number, &(node, first))| (number, node, first)));
        all.filter(|&(_, node, first)| first != 0 && !self.cx.is_filled(node)).collect()
    }
}

/// A printed module ends with its highest node. A node takes more than eight bytes of text.
fn likely_count(source: &[u8]) -> usize {
    let last_line =
        source.trim_ascii_end().rsplit(|&byte| byte == b'\n').next().unwrap_or_default();
    let digits =
        last_line.strip_prefix(b"!").and_then(|rest| rest.split(|&byte| byte == b' ').next());
    let highest = digits.and_then(|digits| str::from_utf8(digits).ok()?.parse::<usize>().ok());
    highest.filter(|&highest| highest < source.len() / 8).map_or(0, |highest| highest + 1)
}
