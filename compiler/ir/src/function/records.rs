//! Debug records, and the wrappers through which metadata holds values.
//!
//! A record belongs to the instruction that follows it. It stays at its place in the program when
//! that instruction moves or goes.

use super::uses::Span;
use super::{Function, Position, Use};
use crate::{Block, EntityRef, Inst, Metadata, Node, Value, Wrapped};
use smallvec::SmallVec;

entity!(
    /// A `#dbg_…` line of a function.
    pub DebugRecord
);
entity!(pub(super) RecordList);

keywords! {
    RecordKind {
        Value = "value",
        Declare = "declare",
        DeclareValue = "declare_value",
        Assign = "assign",
        Label = "label",
    }
}

/// What a debug record says. Its values have type `metadata`: see [`Function::wrap`].
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Record {
    pub kind: RecordKind,
    /// The `DILocalVariable` or `DILabel`.
    pub variable: Node,
    /// The `DILocation`.
    pub location: Option<Node>,
    /// Of all but a label.
    pub value: Option<Value>,
    /// Of all but a label.
    pub expression: Option<Node>,
    /// Of an assignment.
    pub assign_id: Option<Node>,
    /// Of an assignment.
    pub address: Option<Value>,
    /// Of an assignment.
    pub address_expression: Option<Node>,
}

impl Record {
    /// With no value, expression or address.
    pub fn new(kind: RecordKind, variable: Node, location: Option<Node>) -> Record {
        let (value, expression, assign_id, address, address_expression) = Default::default();
        Record {
            kind,
            variable,
            location,
            value,
            expression,
            assign_id,
            address,
            address_expression,
        }
    }

    /// Its value and address, as far as it has them.
    pub fn operands(&self) -> impl Iterator<Item = Value> + use<> {
        self.value.into_iter().chain(self.address)
    }

    /// The nodes that it refers to, in the order in which it is printed.
    #[inline]
    pub fn nodes(&self) -> impl Iterator<Item = Node> + use<> {
        let (value, address) =
            (self.value.and_then(Value::as_node), self.address.and_then(Value::as_node));
        [
            value,
            Some(self.variable),
            self.expression,
            self.assign_id,
            address,
            self.address_expression,
            self.location,
        ]
        .into_iter()
        .flatten()
    }

    pub fn map_nodes(&mut self, map: &impl Fn(Node) -> Node) {
        self.variable = map(self.variable);
        let Record { location, expression, assign_id, address_expression, .. } = self;
        for node in [location, expression, assign_id, address_expression].into_iter().flatten() {
            *node = map(*node);
        }
        for value in [&mut self.value, &mut self.address].into_iter().flatten() {
            *value = value.as_node().map_or(*value, |node| map(node).into());
        }
    }
}

#[derive(Clone)]
pub(super) struct RecordData {
    pub(super) record: Record,
    /// `None` once it is erased.
    pub(super) list: Option<RecordList>,
}

/// The records at one place, and the instruction that they stand before.
#[derive(Clone, Default)]
pub(super) struct RecordListData {
    records: SmallVec<[DebugRecord; 4]>,
    owner: Option<Inst>,
}

#[derive(Clone, Copy)]
pub(super) struct WrappedData {
    values: Span,
    is_list: bool,
    record: Option<DebugRecord>,
}

/// Wrappers. Each belongs to the one call or record that has it as an operand.
impl Function {
    /// `metadata <ty> value`
    pub fn wrap(&mut self, value: impl Into<Value>) -> Value {
        self.new_wrapped(&[value.into()], false)
    }

    /// `metadata !DIArgList(values)`
    pub fn wrap_list(&mut self, values: &[Value]) -> Value {
        self.new_wrapped(values, true)
    }

    /// A node, a string or a constant as an operand.
    pub fn metadata_operand(&mut self, metadata: Metadata) -> Option<Value> {
        Value::from_metadata(metadata).or_else(|| Some(self.wrap(metadata.as_constant()?)))
    }

    fn new_wrapped(&mut self, values: &[Value], is_list: bool) -> Value {
        let values = self.allocate_operands(self.wrapped.next_key().into(), values);
        self.wrapped.push(WrappedData { values, is_list, record: None }).into()
    }

    /// The value itself, or a copy if it is a wrapper: for giving it to a second owner.
    pub fn unshared(&mut self, value: Value) -> Value {
        let Some(wrapped) = value.as_wrapped() else { return value };
        let values = SmallVec::<[Value; 4]>::from_slice(self.wrapped_values(wrapped));
        self.new_wrapped(&values, self.is_arg_list(wrapped))
    }

    pub(super) fn release_wrapped(&mut self, wrapped: Wrapped) {
        let values = std::mem::take(&mut self.wrapped[wrapped].values);
        self.release_operands(values);
    }

    #[inline]
    pub fn wrapped_values(&self, wrapped: Wrapped) -> &[Value] {
        &self.operands[self.wrapped[wrapped].values.range()]
    }

    pub fn set_wrapped_value(&mut self, wrapped: Wrapped, index: usize, value: impl Into<Value>) {
        let slot = self.wrapped[wrapped].values.range().nth(index).expect("an index in the list");
        self.set_use(Use::new(slot), value);
    }

    /// Whether any wrapper was ever made, as a quick way out.
    pub(crate) fn may_wrap_values(&self) -> bool {
        !self.wrapped.is_empty()
    }

    pub fn is_arg_list(&self, wrapped: Wrapped) -> bool {
        self.wrapped[wrapped].is_list
    }
}

/// Records.
impl Function {
    /// Those that stand just before an instruction.
    #[inline]
    pub fn records(&self, inst: Inst) -> &[DebugRecord] {
        self.places[inst].records.map_or(&[], |list| &self.record_lists[list].records)
    }

    /// Whether any record was ever made, as a quick way out.
    pub fn may_have_records(&self) -> bool {
        !self.records.is_empty()
    }

    #[inline]
    pub fn record(&self, record: DebugRecord) -> &Record {
        &self.records[record].record
    }

    /// The instruction that a record stands before.
    pub fn record_owner(&self, record: DebugRecord) -> Option<Inst> {
        self.record_lists[self.records[record].list?].owner
    }

    /// The records whose value or address holds `value`, once for each time that they do.
    pub fn records_using(&self, value: impl Into<Value>) -> impl Iterator<Item = DebugRecord> {
        self.debug_uses(value).filter_map(|wrapped| self.wrapped[wrapped].record)
    }

    /// The content of a record with wrappers of its own, for making another.
    pub fn copy_record(&mut self, record: DebugRecord) -> Record {
        let original = *self.record(record);
        let value = original.value.map(|value| self.unshared(value));
        Record { value, address: original.address.map(|value| self.unshared(value)), ..original }
    }

    pub fn insert_record(&mut self, content: Record, position: Position) -> DebugRecord {
        let record = self.records.push(RecordData { record: content, list: None });
        self.set_record(record, content);
        self.move_record(record, position);
        record
    }

    /// Wrappers that it no longer holds are dropped.
    pub fn set_record(&mut self, record: DebugRecord, content: Record) {
        let old = std::mem::replace(&mut self.records[record].record, content);
        let dropped = old.operands().filter(|&value| content.operands().all(|kept| kept != value));
        dropped.filter_map(Value::as_wrapped).for_each(|wrapped| self.release_wrapped(wrapped));
        for wrapped in content.operands().filter_map(Value::as_wrapped) {
            self.wrapped[wrapped].record = Some(record);
        }
    }

    pub fn move_record(&mut self, record: DebugRecord, position: Position) {
        self.unlist(record);
        let (block, owner, at_end) = self.resolve(position);
        let list = self.record_slot(block, owner).unwrap_or_else(|| {
            self.record_lists.push(RecordListData { records: SmallVec::new(), owner })
        });
        *self.record_slot(block, owner) = Some(list);
        let records = &mut self.record_lists[list].records;
        records.insert(if at_end { records.len() } else { 0 }, record);
        self.records[record].list = Some(list);
    }

    fn unlist(&mut self, record: DebugRecord) {
        if let Some(list) = self.records[record].list.take() {
            self.record_lists[list].records.retain(|other| *other != record);
        }
    }

    pub fn erase_record(&mut self, record: DebugRecord) {
        self.unlist(record);
        self.set_record(record, Record { value: None, address: None, ..*self.record(record) });
    }

    /// Erases those that stand just before an instruction.
    pub fn erase_records(&mut self, inst: Inst) {
        let list = self.places[inst].records.take();
        self.erase_list(list);
    }

    pub(super) fn erase_trailing_records(&mut self, block: Block) {
        let list = self.record_slot(block, None).take();
        self.erase_list(list);
    }

    fn erase_list(&mut self, list: Option<RecordList>) {
        let Some(list) = list else { return };
        for record in std::mem::take(&mut self.record_lists[list]).records {
            self.erase_record(record);
        }
    }

    /// Where the records before `next` are kept, or those at the end of the block.
    #[inline]
    pub(super) fn record_slot(
        &mut self,
        block: Block,
        next: Option<Inst>,
    ) -> &mut Option<RecordList> {
        next.map_or(&mut self.blocks[block].place.trailing, |inst| &mut self.places[inst].records)
    }

    /// Puts a list that has no place in front of the records before `next`.
    #[inline]
    pub(super) fn prepend_records(
        &mut self,
        list: Option<RecordList>,
        block: Block,
        next: Option<Inst>,
    ) {
        let Some(front) = list else { return };
        let joined =
            self.record_slot(block, next).map_or(front, |back| self.join_lists(front, back));
        self.record_lists[joined].owner = next;
        *self.record_slot(block, next) = Some(joined);
    }

    /// The shorter list moves into the longer, so that erasing a long run stays cheap.
    fn join_lists(&mut self, front: RecordList, back: RecordList) -> RecordList {
        let len = |list: RecordList| self.record_lists[list].records.len();
        let (kept, moved, at) =
            if len(front) >= len(back) { (front, back, len(front)) } else { (back, front, 0) };
        let records = std::mem::take(&mut self.record_lists[moved].records);
        for &record in &records {
            self.records[record].list = Some(kept);
        }
        self.record_lists[kept].records.insert_from_slice(at, &records);
        kept
    }
}
