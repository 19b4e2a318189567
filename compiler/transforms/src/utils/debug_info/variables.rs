//! When a stack slot becomes SSA values, the source variables in it are told each of those values.

use super::elements;
use super::locations::without_line;
use litkit_ir::dwarf::op;
use litkit_ir::{
    Context, DebugRecord, Field, Function, Inst, MdKind, Module, Node, NodeKind, Position, Record,
    RecordKind, Type, Value,
};
use rustc_hash::FxHashMap;

/// A variable, the call that it is inlined at, and which of its bits are meant.
type Piece = (Node, Option<Node>, Option<[u64; 2]>);

/// What the debug records of a function say about its stack slots.
pub(crate) struct Described {
    /// For each slot that has any, the records that give it as a variable's address.
    addresses: FxHashMap<Inst, Vec<DebugRecord>>,
    /// The `#dbg_assign`s for each `!DIAssignID`.
    assignments: FxHashMap<Node, Vec<DebugRecord>>,
}

impl Described {
    pub(crate) fn new(f: &Function) -> Described {
        let mut assignments = FxHashMap::<_, Vec<_>>::default();
        for &record in
            f.all_insts().take_while(|_| f.may_have_records()).flat_map(|inst| f.records(inst))
        {
            f.record(record)
                .assign_id
                .inspect(|&id| assignments.entry(id).or_default().push(record));
        }
        Described { addresses: FxHashMap::default(), assignments }
    }

    fn assignments_by(&mut self, f: &Function, inst: Inst) -> Vec<DebugRecord> {
        f.attachment(inst, MdKind::DI_ASSIGN_ID)
            .and_then(|id| self.assignments.remove(&id))
            .unwrap_or_default()
    }

    /// Notes a slot that is about to be promoted.
    pub(crate) fn add(&mut self, f: &Function, alloca: Inst) {
        let is_address = |&record: &DebugRecord| match f.record(record) {
            Record { kind: RecordKind::Value, expression, .. } => {
                elements(f.cx, *expression).starts_with(&[op::DEREF])
            }
            other => other.kind == RecordKind::Declare,
        };
        let mut records: Vec<_> = f.records_using(alloca).filter(is_address).collect();
        records.extend(self.assignments_by(f, alloca));
        if !records.is_empty() {
            self.addresses.insert(alloca, records);
        }
    }

    /// Before a store to a slot is erased.
    pub(crate) fn at_store(
        &mut self,
        module: &Module,
        f: &mut Function,
        alloca: Inst,
        store: Inst,
    ) {
        let mut told = Vec::new();
        for record in self.assignments_by(f, store) {
            let old = *f.record(record);
            let plain = Record::new(RecordKind::Value, old.variable, old.location);
            f.set_record(record, Record { value: old.value, expression: old.expression, ..plain });
            told.push(piece(f.cx, &old));
        }
        for &record in self.addresses.get(&alloca).into_iter().flatten() {
            let (old, stored) = (*f.record(record), f.operand(store, 0));
            if !told.contains(&piece(f.cx, &old)) {
                // Part of a variable has changed, and it is not known which.
                let value = if describes(module, f, &old, alloca, f.ty(stored)) {
                    stored
                } else {
                    f.cx.poison(f.ty(stored)).into()
                };
                tell(f, &old, value, Position::Before(store));
            }
        }
    }

    /// When a phi has been added for a slot.
    pub(crate) fn at_phi(&self, module: &Module, f: &mut Function, alloca: Inst, phi: Inst) {
        let block = f.block_of(phi);
        let has_room = f
            .first_non_phi(block)
            .is_some_and(|first| f.opcode(first) != litkit_ir::Opcode::CatchSwitch);
        for &record in self.addresses.get(&alloca).into_iter().flatten().filter(|_| has_room) {
            let old = *f.record(record);
            let is_told =
                f.records_using(phi).any(|other| piece(f.cx, f.record(other)) == piece(f.cx, &old));
            if !is_told && describes(module, f, &old, alloca, f.ty(phi)) {
                tell(f, &old, phi.into(), f.insertion_point(block));
            }
        }
    }

    /// Before a slot is erased.
    pub(crate) fn remove(&mut self, f: &mut Function, alloca: Inst) {
        self.addresses
            .remove(&alloca)
            .into_iter()
            .flatten()
            .for_each(|record| f.erase_record(record));
    }
}

fn piece(cx: &'static Context, record: &Record) -> Piece {
    let inlined_at = record.location.and_then(|location| cx.node(location).node(Field::InlinedAt));
    let fragment = match op::split(&elements(cx, record.expression)).last() {
        Some(&[op::FRAGMENT, offset, bits]) => Some([offset, bits]),
        _ => None,
    };
    (record.variable, inlined_at, fragment)
}

/// Adds a `#dbg_value` for the variable of a record that gives its address.
fn tell(f: &mut Function, address: &Record, value: Value, position: Position) {
    let cx = f.cx;
    let expression = match address.kind {
        RecordKind::Value => Some(cx.expression(&elements(cx, address.expression)[1..])),
        _ => address.expression,
    };
    let plain =
        Record::new(RecordKind::Value, address.variable, without_line(cx, address.location));
    let value = Some(f.wrap(value));
    f.insert_record(Record { value, expression, ..plain }, position);
}

/// Whether a value of a type, in a slot, is all of what a record describes.
fn describes(module: &Module, f: &Function, record: &Record, alloca: Inst, ty: Type) -> bool {
    let expression = elements(f.cx, record.expression);
    if expression.starts_with(&[op::DEREF]) {
        return expression.len() == 1 || record.kind == RecordKind::Value;
    }
    let size = |ty| module.layout.alloc_size(ty).fixed().map(|bytes| bytes.saturating_mul(8));
    let of_slot =
        || size(f.op(alloca).alloca()?.ty)?.checked_mul(f.cx.as_u64(f.operand(alloca, 0))?);
    let needed = piece(f.cx, record)
        .2
        .map(|[_, bits]| bits)
        .or_else(|| variable_bits(f.cx, record.variable))
        .or_else(of_slot);
    size(ty).is_none() || needed.is_some_and(|needed| Some(needed) <= size(ty))
}

/// A typedef or a qualified type has the size of its base.
fn variable_bits(cx: &'static Context, variable: Node) -> Option<u64> {
    const MAX_CHAIN: usize = 100;
    let base = |&ty: &Node| {
        cx.node(ty).node(Field::BaseType).filter(|_| cx.node(ty).kind == NodeKind::DerivedType)
    };
    let types = std::iter::successors(cx.node(variable).node(Field::Type), base).take(MAX_CHAIN);
    types.map(|ty| cx.node(ty).number(Field::Size)).find(|&bits| bits > 0)
}

/// Gives the variables that live in `alloca` to its pieces, each with its offset and size in bytes.
pub(crate) fn split_declaration(
    module: &Module,
    f: &mut Function,
    alloca: Inst,
    pieces: &[(Inst, u64, u64)],
) {
    let cx = f.cx;
    for record in f.records_using(alloca).collect::<Vec<_>>() {
        let old = *f.record(record);
        let whole = variable_bits(cx, old.variable);
        let (start, bits) = match (old.kind, &elements(cx, old.expression)[..]) {
            (RecordKind::Declare, []) => (0, whole),
            (RecordKind::Declare, &[op::FRAGMENT, start, bits]) => (start, Some(bits)),
            _ => continue,
        };
        for &(piece, offset, size) in pieces {
            let ty = f.op(piece).alloca().map_or(Type::I8, |alloca| alloca.ty);
            let room = bits.unwrap_or(u64::MAX).saturating_sub(offset * 8);
            let size = module.layout.size_in_bits(ty).min.min(size * 8).min(room);
            let is_all = offset == 0
                && bits.is_none_or(|bits| bits == size)
                && (bits.is_some() || pieces.len() == 1);
            let fragment = cx.expression(&[op::FRAGMENT, start + offset * 8, size]);
            let expression = if is_all { old.expression } else { Some(fragment) };
            if size > 0 {
                let value = Some(f.wrap(piece));
                f.insert_record(Record { value, expression, ..old }, Position::Before(alloca));
            }
        }
    }
}
