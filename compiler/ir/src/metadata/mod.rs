//! Metadata. Every node, whether a tuple or a debug-info node, is a kind and a row of
//! [`Metadata`] words; numbers are words too. So uniquing, walking and cloning are written once.

pub mod dwarf;
mod kinds;
mod schema;

pub use kinds::{Attachments, MdKind};
pub use schema::{Field, FieldSpec, FieldType, NodeKind};

use crate::value::tag;
use crate::{Constant, Context, Symbol, Value};
use std::num::NonZeroU32;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};

entity!(
    /// A metadata node.
    pub Node
);

/// An operand or a field of a node. The number 0, `false` and null are the same word.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default)]
pub struct Metadata(pub(crate) u32);

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum MetadataKind {
    Null,
    /// A field of a debug-info node that is not zero: read it with [`Context::as_number`].
    Number,
    String(Symbol),
    Constant(Constant),
    Node(Node),
}

impl Metadata {
    pub const NULL: Metadata = Metadata(0);

    #[inline]
    pub fn kind(self) -> MetadataKind {
        let Some(word) = NonZeroU32::new(self.0) else { return MetadataKind::Null };
        match self.0 >> tag::SHIFT {
            tag::STRING => MetadataKind::String(Symbol(self.0 & tag::PAYLOAD)),
            tag::GLOBAL.. => MetadataKind::Constant(Constant(word)),
            _ => Value(word).as_node().map_or(MetadataKind::Number, MetadataKind::Node),
        }
    }

    #[inline]
    pub fn is_null(self) -> bool {
        self == Metadata::NULL
    }

    #[inline]
    pub fn as_node(self) -> Option<Node> {
        Value(NonZeroU32::new(self.0)?).as_node()
    }

    #[inline]
    pub fn as_constant(self) -> Option<Constant> {
        Value(NonZeroU32::new(self.0)?).as_constant()
    }

    #[inline]
    pub fn as_string(self) -> Option<Symbol> {
        if let MetadataKind::String(symbol) = self.kind() { Some(symbol) } else { None }
    }
}

impl From<Node> for Metadata {
    #[inline]
    fn from(node: Node) -> Metadata {
        Metadata(Value::from(node).0.get())
    }
}

impl From<Option<Node>> for Metadata {
    #[inline]
    fn from(node: Option<Node>) -> Metadata {
        node.map_or(Metadata::NULL, Metadata::from)
    }
}

impl From<Constant> for Metadata {
    #[inline]
    fn from(constant: Constant) -> Metadata {
        Metadata(constant.0.get())
    }
}

impl From<Symbol> for Metadata {
    #[inline]
    fn from(symbol: Symbol) -> Metadata {
        Metadata(tag::pack(tag::STRING, symbol.0).get())
    }
}

/// Unset while the node is only reserved.
pub(crate) type NodeSlot = OnceLock<NodeData>;

pub(crate) struct NodeData {
    kind: NodeKind,
    distinct: AtomicBool,
    operands: &'static [AtomicU32],
}

impl NodeData {
    fn new(kind: NodeKind, distinct: bool, operands: &[Metadata]) -> NodeData {
        let operands = operands.iter().map(|operand| AtomicU32::new(operand.0)).collect();
        NodeData { kind, distinct: distinct.into(), operands: Box::leak(operands) }
    }

    fn equals(&self, kind: NodeKind, operands: &[Metadata]) -> bool {
        let own = self.operands.iter().map(|operand| Metadata(operand.load(Relaxed)));
        self.kind == kind && !self.distinct.load(Relaxed) && own.eq(operands.iter().copied())
    }
}

/// The content of a node.
#[derive(Clone, Copy)]
pub struct NodeRef {
    cx: &'static Context,
    pub kind: NodeKind,
    pub distinct: bool,
    operands: &'static [AtomicU32],
}

impl NodeRef {
    #[inline]
    pub fn len(&self) -> usize {
        self.operands.len()
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.operands.is_empty()
    }

    /// Null past the end.
    #[inline]
    pub fn operand(&self, index: usize) -> Metadata {
        self.operands.get(index).map_or(Metadata::NULL, |operand| Metadata(operand.load(Relaxed)))
    }

    /// A tuple's elements, an expression's numbers, or a debug-info node's fields. Those that are
    /// nodes come in the order in which the printer numbers them.
    #[inline]
    pub fn operands(
        &self,
    ) -> impl DoubleEndedIterator<Item = Metadata> + ExactSizeIterator + use<> {
        self.operands.iter().map(|operand| Metadata(operand.load(Relaxed)))
    }

    /// Null if this kind of node has no such field.
    #[inline]
    pub fn get(&self, field: Field) -> Metadata {
        self.kind.slot(field).map_or(Metadata::NULL, |slot| self.operand(slot))
    }

    #[inline]
    pub fn node(&self, field: Field) -> Option<Node> {
        self.get(field).as_node()
    }

    /// A number, flag or integer constant; 0 for anything else.
    #[inline]
    pub fn number(&self, field: Field) -> u64 {
        let value = self.get(field);
        let constant = || self.cx.as_u64(value.as_constant()?);
        self.cx.as_number(value).or_else(constant).unwrap_or(0)
    }

    /// Empty if it is not a string.
    pub fn string(&self, field: Field) -> &'static [u8] {
        self.cx.as_text(self.get(field)).unwrap_or_default()
    }

    /// The DWARF tag, whether it is written or implied; 0 if it has none.
    pub fn tag(&self) -> u64 {
        self.kind.implied_tag().unwrap_or_else(|| self.number(Field::Tag))
    }

    /// The operations and arguments of a `DIExpression`.
    pub fn elements(&self) -> impl ExactSizeIterator<Item = u64> + use<> {
        let cx = self.cx;
        self.operands().map(|element| cx.as_number(element).unwrap_or(0))
    }
}

impl Context {
    #[inline]
    pub fn number(&self, value: u64) -> Metadata {
        if value <= tag::PAYLOAD.into() {
            return Metadata(value as u32);
        }
        let numbers = &self.large_numbers;
        let index = numbers.find_or(value, |&other| other == value, || numbers.push(value));
        Metadata(tag::pack(tag::LARGE_NUMBER, index).get())
    }

    #[inline]
    pub fn as_number(&self, metadata: Metadata) -> Option<u64> {
        match metadata.0 >> tag::SHIFT {
            tag::NUMBER => Some(metadata.0.into()),
            tag::LARGE_NUMBER => Some(*self.large_numbers.get(metadata.0 & tag::PAYLOAD)),
            _ => None,
        }
    }

    /// The bytes of a metadata string.
    pub fn as_text(&self, metadata: Metadata) -> Option<&'static [u8]> {
        metadata.as_string().map(|symbol| self.text(symbol))
    }

    /// A node that is only reserved reads as an empty tuple.
    #[inline]
    pub fn node(&'static self, node: Node) -> NodeRef {
        match self.slot(node).get() {
            Some(&NodeData { kind, ref distinct, operands }) => {
                NodeRef { cx: self, kind, distinct: distinct.load(Relaxed), operands }
            }
            None => NodeRef { cx: self, kind: NodeKind::Tuple, distinct: false, operands: &[] },
        }
    }

    #[inline]
    fn slot(&self, node: Node) -> &NodeSlot {
        self.nodes.get(node.0.get() - 1)
    }

    /// A bound on the index of every node so far.
    pub fn node_count(&self) -> usize {
        self.nodes.len()
    }

    fn find_node(&self, kind: NodeKind, operands: &[Metadata], add: impl FnOnce() -> u32) -> Node {
        let is_equal = |slot: &NodeSlot| slot.get().is_some_and(|data| data.equals(kind, operands));
        Node::at(self.nodes.find_or((kind, operands), is_equal, add))
    }

    /// The one node with this content. For a debug-info node see [`NodeKind::row`].
    pub fn uniqued_node(&self, kind: NodeKind, operands: &[Metadata]) -> Node {
        let add = || self.nodes.push(NodeData::new(kind, false, operands).into());
        self.find_node(kind, operands, add)
    }

    pub fn distinct_node(&self, kind: NodeKind, operands: &[Metadata]) -> Node {
        Node::at(self.nodes.push(NodeData::new(kind, true, operands).into()))
    }

    pub fn tuple(&self, elements: &[Metadata]) -> Node {
        self.uniqued_node(NodeKind::Tuple, elements)
    }

    pub fn expression(&self, elements: &[u64]) -> Node {
        let elements: Vec<_> = elements.iter().map(|&element| self.number(element)).collect();
        self.uniqued_node(NodeKind::Expression, &elements)
    }

    pub fn location(&self, line: u32, column: u16, scope: Node, inlined_at: Option<Node>) -> Node {
        let row = NodeKind::Location.row(&[
            (Field::Line, self.number(line.into())),
            (Field::Column, self.number(column.into())),
            (Field::Scope, scope.into()),
            (Field::InlinedAt, inlined_at.into()),
        ]);
        self.uniqued_node(NodeKind::Location, &row)
    }

    /// A node that others can refer to before [`Context::fill_node`] gives it content.
    pub fn reserve_node(&self) -> Node {
        Node::at(self.nodes.push(NodeSlot::new()))
    }

    /// Returns the node that now stands for this content: `node`, or else an earlier one that
    /// must replace it. `None` if `node` had content already.
    pub fn fill_node(
        &self,
        node: Node,
        kind: NodeKind,
        distinct: bool,
        operands: &[Metadata],
    ) -> Option<Node> {
        self.slot(node).set(NodeData::new(kind, distinct, operands)).ok()?;
        Some(if distinct { node } else { self.find_node(kind, operands, || node.0.get() - 1) })
    }

    pub fn is_filled(&self, node: Node) -> bool {
        self.slot(node).get().is_some()
    }

    /// After its operands have changed, makes a node the one with its content, or returns the one
    /// that already is.
    pub fn intern_node(&'static self, node: Node) -> Node {
        let content = self.node(node);
        let operands: smallvec::SmallVec<[Metadata; 24]> = content.operands().collect();
        self.find_node(content.kind, &operands, || node.0.get() - 1)
    }

    /// A node that is not distinct must then go through [`Context::intern_node`].
    pub fn set_node_operand(&self, node: Node, index: usize, operand: Metadata) {
        if let Some(data) = self.slot(node).get() {
            data.operands[index].store(operand.0, Relaxed);
        }
    }

    /// Changes the constants in all nodes, in place. A node that thereby becomes the same as
    /// another is made distinct.
    pub(crate) fn map_node_constants(&'static self, mut map: impl FnMut(Constant) -> Metadata) {
        for node in (0..self.node_count() as u32).map(Node::at) {
            let (content, mut changed) = (self.node(node), false);
            for (index, old) in content.operands().enumerate() {
                if let Some(new) = old.as_constant().map(&mut map).filter(|&new| new != old) {
                    self.set_node_operand(node, index, new);
                    changed = true;
                }
            }
            if changed && !content.distinct && self.intern_node(node) != node {
                self.make_distinct(node);
            }
        }
    }

    /// For a node that has come to refer to itself.
    pub fn make_distinct(&self, node: Node) {
        if let Some(data) = self.slot(node).get() {
            data.distinct.store(true, Relaxed);
        }
    }
}

impl Node {
    fn at(index: u32) -> Node {
        crate::EntityRef::new(index as usize)
    }
}
