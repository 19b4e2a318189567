//! A pattern as a flat list of items, mostly literals and repeated byte sets. The list says which
//! literals a match must contain, and is what [`chain`](super::chain) matches.

use super::byte_set::ByteSet;
use super::general::General;
use super::syntax::{self, Anchor, Error, Node, UNBOUNDED};
use std::ops::Range;
use std::sync::Arc;

#[derive(Clone)]
pub(super) enum Item {
    /// A range of the list's `bytes`.
    Literal(Range<usize>),
    Run {
        set: ByteSet,
        min: usize,
        max: usize,
    },
    Anchor(Anchor),
    Open(usize),
    Close(usize),
    Backref(usize),
    /// Anything else. With a matcher of its own if it is one step of the whole expression, and
    /// means the same without its neighbours.
    Other {
        crosses_lines: bool,
        step: Option<Arc<General>>,
    },
}

#[derive(Default)]
pub(super) struct Items {
    pub list: Vec<Item>,
    pub bytes: Vec<u8>,
}

/// What may lie between the start of a match and one of its items.
#[derive(Clone, Copy, Default)]
pub(super) struct Lead {
    pub min: usize,
    pub max: usize,
    pub crosses_lines: bool,
}

impl Items {
    pub(super) fn clear(&mut self) {
        self.list.clear();
        self.bytes.clear();
    }

    pub(super) fn push_literal(&mut self, text: &[u8]) {
        let start = self.bytes.len();
        self.bytes.extend_from_slice(text);
        match self.list.last_mut() {
            Some(Item::Literal(last)) => last.end = self.bytes.len(),
            _ if text.is_empty() => {}
            _ => self.list.push(Item::Literal(start..self.bytes.len())),
        }
    }

    pub(super) fn append(&mut self, other: &Items) {
        for item in &other.list {
            match item {
                Item::Literal(range) => self.push_literal(&other.bytes[range.clone()]),
                _ => self.list.push(item.clone()),
            }
        }
    }

    fn push_node(&mut self, node: &Node) {
        let run = |set, min, max| Item::Run { set, min, max };
        let item = match node {
            Node::Byte(byte) => return self.push_literal(&[*byte]),
            Node::Group(_, nodes) => return nodes.iter().for_each(|node| self.push_node(node)),
            Node::Set(set) => run(*set, 1, 1),
            Node::Anchor(anchor) if !anchor.is_about_words() => Item::Anchor(*anchor),
            &Node::Repeat { node: ref body, min, max } if let Some(set) = one_byte(body) => {
                run(set, min, max)
            }
            Node::Either(_) if let Some(set) = one_byte(node) => run(set, 1, 1),
            _ => Item::Other {
                crosses_lines: crosses_lines(node),
                step: General::for_step(node).map(Arc::new),
            },
        };
        self.list.push(item);
    }

    /// Each literal, and what may precede it in a match.
    pub(super) fn literals(&self) -> impl Iterator<Item = (&[u8], Lead)> {
        let mut lead = Lead::default();
        self.list.iter().filter_map(move |item| {
            let before = lead;
            let literal = match item {
                Item::Literal(range) => Some(&self.bytes[range.clone()]),
                _ => None,
            };
            let (min, max, crosses_lines) = match (item, literal) {
                (_, Some(text)) => (text.len(), text.len(), text.contains(&b'\n')),
                (Item::Run { set, min, max }, _) => (*min, *max, set.contains(b'\n')),
                (Item::Other { crosses_lines, .. }, _) => (0, UNBOUNDED, *crosses_lines),
                // It crosses lines only if its group does, and that has been counted.
                (Item::Backref(_), _) => (0, UNBOUNDED, false),
                _ => (0, 0, false),
            };
            lead.min += min;
            lead.max = lead.max.saturating_add(max);
            lead.crosses_lines |= crosses_lines;
            Some((literal?, before))
        })
    }
}

/// The set that a node stands for, if it always matches one byte.
fn one_byte(node: &Node) -> Option<ByteSet> {
    let only = |nodes: &[Node]| if let [node] = nodes { one_byte(node) } else { None };
    match node {
        Node::Byte(byte) => Some(ByteSet::of([*byte])),
        Node::Set(set) => Some(*set),
        Node::Group(_, nodes) => only(nodes),
        Node::Either(branches) => {
            branches.iter().try_fold(ByteSet::default(), |set, nodes| Some(set.union(only(nodes)?)))
        }
        _ => None,
    }
}

fn crosses_lines(node: &Node) -> bool {
    match node {
        Node::Byte(byte) => *byte == b'\n',
        Node::Set(set) => set.contains(b'\n'),
        Node::Anchor(_) | Node::Backref(_) => false,
        Node::Group(_, nodes) => nodes.iter().any(crosses_lines),
        Node::Either(branches) => branches.iter().flatten().any(crosses_lines),
        Node::Repeat { node, .. } => crosses_lines(node),
    }
}

/// A regular expression inside a pattern, parsed once however often it is used.
pub(crate) struct Fragment {
    pub(super) source: Box<[u8]>,
    /// `None` when its meaning depends on its neighbours, since a pattern is its pieces' text put
    /// together: `\1` counts the groups of the whole, and a last `{` may begin a count.
    pub(super) items: Option<Items>,
    pub(crate) groups: usize,
}

impl Fragment {
    pub(crate) fn source(&self) -> &[u8] {
        &self.source
    }

    pub(crate) fn new(source: &[u8], ignore_case: bool) -> Result<Fragment, Error> {
        let regex = syntax::parse(source, ignore_case)?;
        if regex.size > syntax::MAX_SIZE {
            return Err(syntax::TOO_LARGE);
        }
        let items = (!regex.has_backrefs && !source.ends_with(b"{")).then(|| {
            let mut items = Items::default();
            regex.nodes.iter().for_each(|node| items.push_node(node));
            items
        });
        Ok(Fragment { source: source.into(), items, groups: regex.groups })
    }
}
