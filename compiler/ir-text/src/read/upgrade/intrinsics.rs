//! Intrinsics whose names or parameters have changed.

use super::{Site, find_calls};
use litkit_ir::dwarf::op;
use litkit_ir::{
    Attr, AttrList, AttrSet, Attribute, Call, Constant, Detail, Function, FunctionHeader, Global,
    GlobalData, GlobalKind, Inst, Intrinsic, Module, Op, Opcode, Position, Record, RecordKind,
    Type, TypeKind, Value,
};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// Old names, by their start, and what stands in their place now.
const RENAMED: &[(&str, &str)] = &[
    ("aarch64.neon.frintn", "roundeven"),
    ("aarch64.neon.rbit", "bitreverse"),
    ("aarch64.thread.pointer", "thread.pointer"),
    ("arm.thread.pointer", "thread.pointer"),
    ("experimental.stepvector", "stepvector"),
    ("experimental.vector.deinterleave2", "vector.deinterleave2"),
    ("experimental.vector.extract.last", "experimental.vector.extract.last"),
    ("experimental.vector.extract", "vector.extract"),
    ("experimental.vector.insert", "vector.insert"),
    ("experimental.vector.interleave2", "vector.interleave2"),
    ("experimental.vector.partial.reduce.add", "vector.partial.reduce.add"),
    ("experimental.vector.reduce.v2", "vector.reduce"),
    ("experimental.vector.reduce", "vector.reduce"),
    ("experimental.vector.reverse", "vector.reverse"),
    ("experimental.vector.splice", "vector.splice"),
    ("flt.rounds", "get.rounding"),
    ("invariant.group.barrier", "launder.invariant.group"),
];

/// What happens to the calls of an old intrinsic.
#[derive(Clone, Copy)]
pub(super) enum Upgrade {
    /// They call this function instead, as they are.
    Redirect(Global),
    /// They call this intrinsic, which has another list of parameters or another result.
    Reshape(Intrinsic, Option<Global>, Change),
    /// They become debug records.
    Record(RecordKind, OldRecord),
    Remove,
}

#[derive(Clone, Copy)]
pub(super) enum Change {
    /// The missing arguments are zero.
    PadWithZeros,
    /// The argument at this index becomes the `align` of the pointer parameters.
    AlignToAttribute(usize),
    /// Only the arguments are kept.
    Plain,
    /// The size of a lifetime marker goes.
    DropSize,
    /// A signed offset becomes a direction and a distance.
    Splice,
    /// The named struct that it returns becomes a literal one.
    LiteralResult,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum OldRecord {
    Plain,
    /// `llvm.dbg.addr`
    Address,
}

pub(super) fn upgrade_all(module: &mut Module) {
    let mut upgrades = Vec::new();
    for old in module.functions().to_vec() {
        let (name, ty) = (module.name(old), module[old].value_type);
        if !name.starts_with(b"llvm.") || !module[old].is_declaration() {
            continue;
        }
        let id = module[old].intrinsic();
        if let Some((id, overloads)) =
            id.and_then(|id| Some((id, id.overloads(module.cx, ty).ok()?)))
            && id.is_named(module.cx, &overloads, name)
            && !name.starts_with(b"llvm.dbg.")
        {
            module[old].set_attrs(id.attributes(module.cx, ty));
            continue;
        }
        // The new function may want the old one's name.
        module.rename(old, b"");
        match Upgrade::plan(module, name, ty) {
            Some(upgrade) => upgrades.push((old, upgrade)),
            None => module.rename(old, name),
        }
        // A call may declare more, which must come before what the next function declares.
        if let Some(&(_, upgrade @ Upgrade::Reshape(_, None, _))) =
            upgrades.last().filter(|last| last.0 == old)
        {
            find_calls(module, std::iter::once(old))[&old]
                .iter()
                .rev()
                .for_each(|&site| upgrade.apply(module, site));
        }
    }
    let calls = find_calls(module, upgrades.iter().map(|&(old, _)| old));
    let mut replacements = FxHashMap::default();
    for &(old, upgrade) in &upgrades {
        match upgrade {
            Upgrade::Redirect(new) => drop(replacements.insert(old, Constant::from(new))),
            _ => {
                calls[&old].iter().rev().for_each(|&site| upgrade.apply(module, site));
                replacements.insert(old, module.cx.poison(module.cx.global_type(old)));
            }
        }
    }
    if !upgrades.is_empty() {
        module.replace_globals(&replacements);
        module.remove(&upgrades.iter().map(|&(old, _)| old).collect::<Vec<_>>());
    }
}

/// The declaration of an intrinsic, whose type is `ty`. One in its way is renamed.
pub(super) fn declare(module: &mut Module, id: Intrinsic, overloads: &[Type], ty: Type) -> Global {
    let mut name = id.mangled_name(module.cx, overloads);
    if !id.is_named(module.cx, overloads, &name) {
        let is_usable =
            |name: &Vec<u8>| module.find(name).is_none_or(|other| module[other].value_type == ty);
        name = (0..)
            .map(|number| [&name, format!(".{number}").as_bytes()].concat())
            .find(is_usable)
            .unwrap_or_default();
    }
    match module.find(&name) {
        Some(existing) if module[existing].value_type == ty => return existing,
        Some(existing) => module.rename(existing, &[&name[..], b".renamed"].concat()),
        None => {}
    }
    let data = GlobalData::new(GlobalKind::Function(FunctionHeader::default()), ty);
    if id.overloads(module.cx, ty).is_ok() {
        data.set_attrs(id.attributes(module.cx, ty));
    }
    module.add(&name, module.layout.program_address_space, data)
}

/// [`declare`], if the intrinsic can have this type.
fn declare_typed(
    module: &mut Module,
    id: Intrinsic,
    result: Type,
    params: &[Type],
) -> Option<Global> {
    let ty = module.cx.function_type(result, params, false);
    Some(declare(module, id, &id.overloads(module.cx, ty).ok()?, ty))
}

impl Upgrade {
    /// What to do about a function with this name and type, if it is an old or misnamed
    /// intrinsic. Declares what replaces it.
    pub(super) fn plan(module: &mut Module, name: &[u8], ty: Type) -> Option<Upgrade> {
        let (cx, stem) = (module.cx, name.strip_prefix(b"llvm.")?);
        let renamed = RENAMED.iter().find_map(|(old, new)| {
            Some([new.as_bytes(), stem.strip_prefix(old.as_bytes())?].concat())
        });
        let stem = renamed.as_deref().unwrap_or(stem);
        let (signature, id) = (cx.signature(ty), Intrinsic::find(&[b"llvm.", stem].concat()));
        match (stem, signature.params.len()) {
            (b"stackprotectorcheck", _) => return Some(Upgrade::Remove),
            (b"dbg.addr", 3) => {
                return Some(Upgrade::Record(RecordKind::Value, OldRecord::Address));
            }
            (b"dbg.declare", 3)
            | (b"dbg.value", 3 | 4)
            | (b"dbg.assign", 6)
            | (b"dbg.label", 1) => {
                return RecordKind::from_name(&stem[4..])
                    .map(|kind| Upgrade::Record(kind, OldRecord::Plain));
            }
            (_, 3)
                if id.is_none()
                    && stem.starts_with(b"vector.splice")
                    && signature.result.is_vector() =>
            {
                return Some(Upgrade::Reshape(Intrinsic::VectorSpliceLeft, None, Change::Splice));
            }
            _ => {}
        }
        let id = id?;
        match id.overloads(cx, ty) {
            Ok(overloads) if id == Intrinsic::ThreadPointer => {
                Some(Upgrade::Reshape(id, Some(declare(module, id, &overloads, ty)), Change::Plain))
            }
            Ok(overloads) => Some(Upgrade::Redirect(declare(module, id, &overloads, ty))),
            Err(_) => Upgrade::plan_reshape(module, id, signature.result, signature.params),
        }
    }

    fn plan_reshape(
        module: &mut Module,
        id: Intrinsic,
        result: Type,
        params: &[Type],
    ) -> Option<Upgrade> {
        use Intrinsic::*;
        let cx = module.cx;
        let padded = |more: &[Type]| (result, [params, more].concat(), Change::PadWithZeros);
        let without = |index: usize| {
            (
                result,
                [&params[..index], &params[index + 1..]].concat(),
                Change::AlignToAttribute(index),
            )
        };
        let (result, params, change) = match (id, params) {
            (LifetimeStart | LifetimeEnd, &[size, _]) => {
                // LLVM leaves this declaration behind, and the same bytes are wanted.
                declare(module, id, &[size], id.function_type(cx, &[size]));
                return Some(Upgrade::Reshape(id, None, Change::DropSize));
            }
            (Ctlz | Cttz, [_]) | (Objectsize, [_, _, _]) => padded(&[Type::I1]),
            (Objectsize, [_, _]) => padded(&[Type::I1; 2]),
            (PtrAnnotation | VarAnnotation, &[_, text, _, _]) => padded(&[text]),
            (CoroEnd, [_, _] | [_, _, _]) => {
                (Type::VOID, vec![Type::PTR, Type::I1, Type::TOKEN], Change::PadWithZeros)
            }
            (Memcpy | Memmove | Memset, [_, _, _, _, _]) => without(3),
            (MaskedLoad | MaskedGather, [_, _, _, _]) => without(1),
            (MaskedStore | MaskedScatter, [_, _, _, _]) => without(2),
            _ => match cx.type_kind(result) {
                TypeKind::Struct { fields, .. } => {
                    (cx.struct_type(fields, false), params.to_vec(), Change::LiteralResult)
                }
                _ => return None,
            },
        };
        Some(Upgrade::Reshape(id, Some(declare_typed(module, id, result, &params)?), change))
    }

    pub(super) fn apply(self, module: &mut Module, (function, inst): Site) {
        let Some(mut f) = module.take_body(function) else { return };
        match self {
            Upgrade::Redirect(new) => f.set_operand(inst, f.operands(inst).len() - 1, new),
            _ if f.opcode(inst) != Opcode::Call => {}
            Upgrade::Remove => f.erase(inst),
            Upgrade::Record(kind, old) => {
                if let Some(record) = record_for(&mut f, inst, kind, old) {
                    f.insert_record(record, Position::Before(inst));
                }
                f.erase(inst);
            }
            Upgrade::Reshape(id, callee, change) => {
                _ = reshape(module, &mut f, inst, id, callee, change)
            }
        }
        module.put_body(f);
    }
}

fn record_for(f: &mut Function, call: Inst, kind: RecordKind, old: OldRecord) -> Option<Record> {
    let cx = f.cx;
    let mut args = SmallVec::<[Value; 6]>::from_slice(f.call_args(call));
    // An older `llvm.dbg.value` has an offset, and is dropped unless that is zero.
    if kind == RecordKind::Value && args.len() == 4 && cx.as_u64(args.remove(1)) != Some(0) {
        return None;
    }
    let node = |index: usize| args.get(index)?.as_node();
    if kind == RecordKind::Label {
        return Some(Record::new(kind, node(0)?, f.location(call)));
    }
    let mut record = Record {
        expression: node(2),
        assign_id: node(3),
        address_expression: node(5),
        ..Record::new(kind, node(1)?, f.location(call))
    };
    if old == OldRecord::Address {
        let mut elements: Vec<u64> = cx.node(node(2)?).elements().collect();
        let computation = op::split(&elements)
            .take_while(|step| !matches!(step[0], op::FRAGMENT | op::STACK_VALUE));
        elements.insert(computation.map(<[u64]>::len).sum(), op::DEREF);
        record.expression = Some(cx.expression(&elements));
    }
    record.value = Some(f.unshared(args[0]));
    record.address = args.get(4).map(|&address| f.unshared(address));
    Some(record)
}

/// `None` if the call does not fit; it is then left for the verifier to report.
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
    let mut sets: Vec<AttrSet> = (0..args.len()).map(|index| old.attrs.param(cx, index)).collect();
    let mut keeps_attributes = false;
    match change {
        Change::PadWithZeros => {
            let missing = cx.signature(module[callee?].value_type).params.get(args.len()..)?;
            args.extend(missing.iter().map(|&ty| Value::from(cx.zero(ty))));
        }
        Change::AlignToAttribute(index) => {
            let bytes = cx.as_u64(*args.get(index)?)?;
            args.remove(index);
            sets.remove(index);
            keeps_attributes = index == 3;
            if !keeps_attributes {
                sets.fill(AttrSet::EMPTY);
            }
            let bytes = if bytes == 0 && !keeps_attributes {
                natural_lane_alignment(module, f, inst, id)
            } else {
                bytes
            };
            let align = bytes.is_power_of_two().then_some(Attribute::Int(Attr::Align, bytes));
            let pointers = if keeps_attributes {
                0..if id == Intrinsic::Memset { 1 } else { 2 }
            } else {
                index - 1..index
            };
            sets[pointers]
                .iter_mut()
                .for_each(|set| *set = set.without(cx, Attr::Align).with(cx, align));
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
        Change::LiteralResult => keeps_attributes = true,
        Change::Plain => {}
    }
    let types: Vec<Type> = args.iter().map(|&arg| f.ty(arg)).collect();
    let callee = callee.or_else(|| declare_typed(module, id, f.ty(inst), &types))?;
    let ty = module[callee].value_type;
    (cx.signature(ty).params == types).then_some(())?;
    let attrs = AttrList::new(cx, old.attrs.function(cx), old.attrs.result(cx), &sets);
    let is_masked = matches!(change, Change::AlignToAttribute(..3));
    let attrs = match () {
        _ if keeps_attributes => attrs,
        _ if is_masked => AttrList::new(cx, AttrSet::EMPTY, AttrSet::EMPTY, &sets),
        _ => AttrList::EMPTY,
    };
    let call = Call { attrs, tail: old.tail.filter(|_| is_masked), ..Call::plain(ty) };
    let new = f.builder(Position::Before(inst)).call(call, callee.into(), &args);
    if is_masked {
        f.set_attachments(new, f.attachments(inst));
    }
    let result = if f.ty(new) == f.ty(inst) { new.into() } else { repack(f, new, inst) };
    if !matches!(change, Change::Splice | Change::LiteralResult) {
        f.take_name(new, inst);
    }
    f.replace_all_uses(inst, result);
    f.erase(inst);
    Some(())
}

/// What an alignment of 0 meant in a masked access.
fn natural_lane_alignment(module: &Module, f: &Function, inst: Inst, id: Intrinsic) -> u64 {
    let ty = if f.ty(inst) == Type::VOID { f.ty(f.operand(inst, 0)) } else { f.ty(inst) };
    let by_lane = matches!(id, Intrinsic::MaskedGather | Intrinsic::MaskedScatter);
    module.layout.abi_align(if by_lane { f.cx.scalar(ty) } else { ty }).bytes()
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
