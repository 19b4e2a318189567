//! Rewriting one call of an old intrinsic.

use super::Site;
use super::intrinsics::{Change, OldRecord, Upgrade, declare_typed};
use litkit_ir::dwarf::op;
use litkit_ir::{
    Attr, AttrList, AttrSet, Attribute, Call, Detail, Function, Global, Inst, Intrinsic, Module,
    Op, Opcode, Position, Record, RecordKind, Type, Value,
};
use smallvec::SmallVec;

impl Upgrade {
    /// `None` if the call does not fit. It is then left as it is.
    pub(super) fn apply(self, module: &mut Module, (function, inst): Site) -> Option<()> {
        let mut f = module.take_body(function)?;
        let done = self.rewrite(module, &mut f, inst);
        module.put_body(f);
        done
    }

    fn rewrite(self, module: &mut Module, f: &mut Function, inst: Inst) -> Option<()> {
        match self {
            Upgrade::Redirect(new) => f.set_operand(inst, f.operands(inst).len() - 1, new),
            _ if f.opcode(inst) != Opcode::Call => return None,
            Upgrade::Remove => f.erase(inst),
            Upgrade::Record(kind, old) => replace_by_record(f, inst, kind, old)?,
            Upgrade::Reshape(id, callee, change) => reshape(module, f, inst, id, callee, change)?,
        }
        Some(())
    }
}

fn replace_by_record(f: &mut Function, call: Inst, kind: RecordKind, old: OldRecord) -> Option<()> {
    let mut args = SmallVec::<[Value; 6]>::from_slice(f.call_args(call));
    // An older `llvm.dbg.value` has an offset, and is dropped unless that is zero.
    let offset = (kind == RecordKind::Value && args.len() == 4).then(|| args.remove(1));
    if offset.is_none_or(|offset| f.cx.as_u64(offset) == Some(0)) {
        let record = record_for(f, &args, kind, old)?;
        f.insert_record(Record { location: f.location(call), ..record }, Position::Before(call));
    }
    f.erase(call);
    Some(())
}

fn record_for(
    f: &mut Function,
    args: &[Value],
    kind: RecordKind,
    old: OldRecord,
) -> Option<Record> {
    let cx = f.cx;
    let (value, variable, expression, assignment) = match (kind, args) {
        _ if args.iter().any(|&arg| f.ty(arg) != Type::METADATA) => return None,
        (RecordKind::Label, [label]) => return Some(Record::new(kind, label.as_node()?, None)),
        (RecordKind::Assign, &[value, variable, expression, id, address, offset]) => {
            (value, variable, expression, Some((id, address, offset)))
        }
        (RecordKind::Value | RecordKind::Declare, &[value, variable, expression]) => {
            (value, variable, expression, None)
        }
        _ => return None,
    };
    // The verifier reports what is not a node of the right kind.
    let node = |value: Value| Some(value.as_node().unwrap_or_else(|| cx.tuple(&[])));
    let mut record = Record {
        value: Some(f.unshared(value)),
        expression: node(expression),
        ..Record::new(kind, node(variable)?, None)
    };
    if let Some((id, address, offset)) = assignment {
        (record.assign_id, record.address, record.address_expression) =
            (node(id), Some(f.unshared(address)), node(offset));
    }
    if old == OldRecord::Address {
        let mut elements: Vec<u64> = cx.node(node(expression)?).elements().collect();
        let computation = op::split(&elements)
            .take_while(|step| !matches!(step[0], op::FRAGMENT | op::STACK_VALUE));
        elements.insert(computation.map(<[u64]>::len).sum(), op::DEREF);
        record.expression = Some(cx.expression(&elements));
    }
    Some(record)
}

fn reshape(
    module: &mut Module,
    f: &mut Function,
    inst: Inst,
    mut id: Intrinsic,
    callee: Option<Global>,
    change: Change,
) -> Option<()> {
    let (cx, old) = (f.cx, f.op(inst).call()?);
    let mut args = f.call_args(inst).to_vec();
    let (mut attrs, mut tail) = (AttrList::EMPTY, None);
    match change {
        Change::Plain => {}
        Change::LiteralResult => attrs = old.attrs,
        Change::PadWithZeros => {
            let missing = cx.signature(module[callee?].value_type).params.get(args.len()..)?;
            args.extend(missing.iter().map(|&ty| Value::from(cx.zero(ty))));
        }
        Change::CopyAlignment => attrs = copy_attributes(f, &mut args, old.attrs)?,
        Change::MaskedAlignment(index) => {
            (attrs, tail) = (masked_attributes(module, f, inst, &mut args, index)?, old.tail)
        }
        Change::DropSize => {
            args = vec![strip_pointer_casts(f, *args.get(1)?)];
            if f.as_opcode(args[0], Opcode::Alloca).is_none() {
                f.erase(inst);
                return Some(());
            }
        }
        Change::Splice => {
            let offset = cx.as_i64(*args.get(2)?)?;
            id =
                if offset < 0 { Intrinsic::VectorSpliceRight } else { Intrinsic::VectorSpliceLeft };
            args[2] = cx.int(Type::I32, offset.wrapping_abs()).into();
        }
    }
    let types: Vec<Type> = args.iter().map(|&arg| f.ty(arg)).collect();
    let callee = callee.or_else(|| declare_typed(module, id, f.ty(inst), &types))?;
    let (ty, signature) = (module[callee].value_type, cx.signature(module[callee].value_type));
    let repacks = matches!(change, Change::LiteralResult)
        && cx.subtypes(f.ty(inst)).eq(cx.subtypes(signature.result));
    (signature.params == types && (repacks || signature.result == f.ty(inst) || !f.is_used(inst)))
        .then_some(())?;

    let new = f.builder(Position::Before(inst)).call(
        Call { attrs, tail, ..Call::plain(ty) },
        callee.into(),
        &args,
    );
    if matches!(change, Change::MaskedAlignment(_)) {
        f.set_attachments(new, f.attachments(inst));
    }
    if !matches!(change, Change::Splice | Change::LiteralResult) && signature.result != Type::VOID {
        f.take_name(new, inst);
    }
    let result = if repacks { repack(f, new, inst) } else { new.into() };
    if f.ty(result) == f.ty(inst) {
        f.replace_all_uses(inst, result);
    }
    f.erase(inst);
    Some(())
}

fn aligned(f: &Function, set: AttrSet, bytes: u64) -> AttrSet {
    let align = bytes.is_power_of_two().then_some(Attribute::Int(Attr::Align, bytes));
    set.without(f.cx, Attr::Align).with(f.cx, align)
}

/// Takes the alignment from the arguments of a `memcpy`, `memmove` or `memset`.
fn copy_attributes(f: &Function, args: &mut Vec<Value>, old: AttrList) -> Option<AttrList> {
    let (cx, bytes) = (f.cx, f.cx.as_u64(*args.get(3)?)?);
    args.remove(3);
    let set = |(&arg, index): (&Value, usize)| match old.param(cx, index) {
        set if f.ty(arg).is_ptr() => aligned(f, set, bytes),
        set => set,
    };
    let sets: Vec<_> = args.iter().zip([0, 1, 2, 4]).map(set).collect();
    Some(AttrList::new(cx, old.function(cx), old.result(cx), &sets))
}

/// Takes the alignment from the arguments of a masked access. 0 meant that of the data.
fn masked_attributes(
    module: &Module,
    f: &Function,
    inst: Inst,
    args: &mut Vec<Value>,
    index: usize,
) -> Option<AttrList> {
    let (cx, written) = (f.cx, f.cx.as_u64(*args.get(index)?)?);
    args.remove(index);
    let data = if f.ty(inst) == Type::VOID { f.ty(args[0]) } else { f.ty(inst) };
    let unit = if f.ty(args[index - 1]).is_vector() { cx.scalar(data) } else { data };
    let bytes = if written == 0 { module.layout.abi_align(unit).bytes() } else { written };
    Some(AttrList::EMPTY.with_param(cx, index - 1, aligned(f, AttrSet::EMPTY, bytes)))
}

fn strip_pointer_casts(f: &Function, mut value: Value) -> Value {
    // Unreachable code may be circular.
    for _ in 0..f.inst_bound() {
        let Some(inst) = value.as_inst() else { break };
        let is_zero = |index: &Value| index.as_constant().is_some_and(|index| f.cx.is_zero(index));
        value = match (f.opcode(inst), f.operands(inst)) {
            (Opcode::BitCast | Opcode::AddrSpaceCast, &[source]) => source,
            (Opcode::GetElementPtr, [base, indices @ ..]) if indices.iter().all(is_zero) => *base,
            _ => break,
        };
    }
    value
}

/// The fields of `from` in a struct of the type of `old`, built before it.
fn repack(f: &mut Function, from: Inst, old: Inst) -> Value {
    let (cx, ty) = (f.cx, f.ty(old));
    let mut builder = f.builder(Position::Before(old));
    cx.subtypes(ty).zip(0..).fold(cx.poison(ty).into(), |packed, (field, index)| {
        let path = Detail::Path(cx.index_list(&[index]));
        let value = builder.add(Op::new(Opcode::ExtractValue, field).with(path), &[from.into()]);
        builder.add(Op::new(Opcode::InsertValue, ty).with(path), &[packed, value.into()]).into()
    })
}
