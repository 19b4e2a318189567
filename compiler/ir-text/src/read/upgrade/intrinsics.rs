//! Intrinsics whose names or parameters have changed.

use super::{count_uses, find_calls};
use litkit_ir::{
    Constant, FunctionHeader, Global, GlobalData, GlobalKind, Intrinsic, Module, RecordKind, Type,
    TypeKind,
};
use rustc_hash::FxHashMap;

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
    /// The fourth argument becomes the `align` of the pointers.
    CopyAlignment,
    /// The argument at this index becomes the `align` of the one before it.
    MaskedAlignment(usize),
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
    let declarations =
        module.functions().iter().copied().filter(|&global| module[global].is_declaration());
    let old: Vec<_> = declarations
        .filter(|&global| module.name(global).starts_with(b"llvm.") && !refresh(module, global))
        .collect();
    let calls = find_calls(module, old.iter().copied());
    let (mut redirected, mut rewritten) = (FxHashMap::default(), Vec::new());
    for global in old {
        // The new function may want the old one's name.
        let name = module.name(global);
        module.rename(global, b"");
        match Upgrade::plan(module, name, module[global].value_type) {
            None => module.rename(global, name),
            Some(Upgrade::Redirect(new)) => {
                let old = module[global].as_function().copied();
                if let Some((header, old)) = module[new].as_function_mut().zip(old) {
                    header.convention = old.convention;
                }
                redirected.insert(global, Constant::from(new));
            }
            Some(upgrade) => {
                calls[&global].iter().for_each(|&site| _ = upgrade.apply(module, site));
                rewritten.push((global, name));
            }
        }
    }
    module.replace_globals(&redirected);
    // What is still used has a use that did not fit, which the verifier will report.
    let uses = if rewritten.is_empty() { FxHashMap::default() } else { count_uses(module) };
    let (kept, unused): (Vec<_>, Vec<_>) =
        rewritten.into_iter().partition(|&(global, _)| uses.contains_key(&global.into()));
    kept.into_iter().for_each(|(global, name)| module.rename(global, name));
    module.remove(
        &redirected
            .into_keys()
            .chain(unused.into_iter().map(|(global, _)| global))
            .collect::<Vec<_>>(),
    );
}

/// Gives a declaration its intrinsic's attributes, if it needs nothing else.
fn refresh(module: &Module, global: Global) -> bool {
    let (cx, name, data) = (module.cx, module.name(global), &module[global]);
    let is_right = |id: &Intrinsic| {
        id.overloads(cx, data.value_type).is_ok_and(|overloads| id.is_named(cx, &overloads, name))
    };
    let id = data.intrinsic().filter(|id| is_right(id) && !name.starts_with(b"llvm.dbg."));
    id.inspect(|id| data.set_attrs(id.attributes(cx, data.value_type))).is_some()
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
pub(super) fn declare_typed(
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
        let without = |index: usize, change| {
            (result, [&params[..index], &params[index + 1..]].concat(), change)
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
            (CoroEnd, [_, _]) => {
                (Type::VOID, vec![Type::PTR, Type::I1, Type::TOKEN], Change::PadWithZeros)
            }
            (Memcpy | Memmove | Memset, [_, _, _, _, _]) => without(3, Change::CopyAlignment),
            (MaskedLoad | MaskedGather, [_, _, _, _]) => without(1, Change::MaskedAlignment(1)),
            (MaskedStore | MaskedScatter, [_, _, _, _]) => without(2, Change::MaskedAlignment(2)),
            _ => match cx.type_kind(result) {
                TypeKind::Struct { fields, .. } => {
                    (cx.struct_type(fields, false), params.to_vec(), Change::LiteralResult)
                }
                _ => return None,
            },
        };
        Some(Upgrade::Reshape(id, Some(declare_typed(module, id, result, &params)?), change))
    }
}
