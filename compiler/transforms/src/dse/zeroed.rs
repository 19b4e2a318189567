//! An allocation that a `memset` then clears becomes one of zeroed memory, such as `calloc`.

use crate::utils::branches::as_conditional;
use crate::utils::ensure;
use litkit_analysis::effects::attribute_lists;
use litkit_analysis::library::builtin_callee;
use litkit_ir::{
    AllocKind, Attr, AttrList, Attribute, Call, Function, Inst, Module, Opcode, Position,
    Predicate, Value,
};
use litkit_memory::dependence::any_between;
use litkit_memory::{Aliasing, Location, Transfer, allocations};
use litkit_values::{Kind, Query};

const SANITIZERS: [Attr; 3] =
    [Attr::SanitizeAddress, Attr::SanitizeHwAddress, Attr::SanitizeMemory];
const VARIANT: &str = "alloc-variant-zeroed";

/// The `memset` is still there afterwards, and has nothing left to do.
pub(super) fn allocate_zeroed(
    module: &Module,
    f: &mut Function,
    aliasing: &Aliasing,
    memset: Inst,
) -> Option<()> {
    let (q, cx) = (Query::new(module, f), f.cx);
    let set = Transfer::of(&q, memset).filter(|set| set.is_set() && q.is_null(set.source))?;
    let old = f.as_opcode(set.target, Opcode::Call).filter(|&call| {
        allocations::kind(&q, call).contains(AllocKind::ALLOC | AllocKind::UNINITIALIZED)
    })?;
    let (attrs, call) = (attribute_lists(module, f, old)[1], f.op(old).call()?);
    let variant = attrs.function(cx).string(cx, VARIANT);
    let mut args = f.call_args(old).to_vec();
    ensure(args.first() == Some(&set.length) && f.bundles(old).next().is_none())?;
    let name = match variant {
        Some(name) => name,
        None => {
            ensure(builtin_callee(module, f, old)? == b"malloc" && args.len() == 1)?;
            let own = module[f.global()].attrs().function(cx);
            ensure(own.string(cx, "no-builtin-calloc").is_none())?;
            args.insert(0, cx.int(f.ty(set.length), 1).into());
            b"calloc"
        }
    };
    let place = Location::of_argument(&q, memset, 0);
    ensure(
        module.name(f.global()) != name
            && !SANITIZERS.iter().any(|&attr| q.function_has(attr))
            && follows_success(&q, old, memset)
            && !any_between(&q, old, memset, 100, |other| aliasing.may_write(&q, other, &place)),
    )?;

    let params: Vec<_> = args.iter().map(|&arg| f.ty(arg)).collect();
    let ty = cx.function_type(f.ty(old), &params, false);
    ensure(
        module.find(name).is_none_or(|known| {
            module[known].value_type == ty && !module[known].linkage.is_local()
        }),
    )?;
    let attrs = match variant {
        Some(_) => as_zeroing(&q, attrs),
        None => crate::infer_attrs::of_library_function(module, name, ty)?,
    };
    let callee = module.declare(f, name, ty, attrs);
    let call = Call { ty, attrs: variant.map_or(AttrList::EMPTY, |_| call.attrs), ..call };
    let new = f.builder(Position::Before(old)).call(call, callee.into(), &args);
    f.set_name(new, name);
    f.set_location(new, f.location(old));
    f.replace_all_uses(old, new);
    f.erase(old);
    Some(())
}

/// Whether the `memset` runs whenever the allocation has succeeded, so that no clearing is wasted.
fn follows_success(q: &Query, allocation: Inst, memset: Inst) -> bool {
    let (home, there) = (q.f.block_of(allocation), q.f.block_of(memset));
    let on_success = || {
        let (condition, targets) = as_conditional(q.f, q.f.terminator(home)?)?;
        let test = q.term(condition);
        ensure(test.args[0] == Value::from(allocation) && q.is_null(test.args[1]))?;
        match test.kind {
            Kind::ICmp(Predicate::Ne) => Some(targets[0]),
            Kind::ICmp(Predicate::Eq) => Some(targets[1]),
            _ => None,
        }
    };
    home == there || q.f.single_predecessor(there).is_some() && on_success() == Some(there)
}

fn as_zeroing(q: &Query, attrs: AttrList) -> AttrList {
    let (cx, own) = (q.cx, attrs.function(q.cx));
    let kind = AllocKind::from_bits_truncate(own.int(cx, Attr::AllocKind).unwrap_or(0) as u8);
    let kind = (kind - AllocKind::UNINITIALIZED) | AllocKind::ZEROED;
    let rest = own.without(cx, Attr::AllocKind).filter(cx, |attribute| {
        !matches!(*attribute, Attribute::String(key, _) if cx.text(key) == VARIANT.as_bytes())
    });
    attrs.with_function(cx, rest.with(cx, [Attribute::Int(Attr::AllocKind, kind.bits().into())]))
}
