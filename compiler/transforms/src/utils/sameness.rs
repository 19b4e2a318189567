//! Letting one instruction stand for several that do the same.

use litkit_ir::{
    Attachments, Attr, AttrList, AttrSet, Attribute, Call, Context, Detail, Function, Inst, MdKind,
    Module,
};
use litkit_values::{Query, metadata};

/// Whether an attribute only promises something, and so may be dropped.
fn is_promise(attribute: &Attribute) -> bool {
    use Attr::*;
    attribute.kind().is_some_and(|kind| {
        matches!(
            kind,
            NoAlias
                | NoUndef
                | NonNull
                | Align
                | Dereferenceable
                | DereferenceableOrNull
                | Range
                | NoFpClass
                | Captures
                | ReadNone
                | ReadOnly
                | WriteOnly
                | Writable
                | Returned
                | Initializes
                | DeadOnUnwind
                | DeadOnReturn
                | Memory
                | NoUnwind
                | WillReturn
                | NoReturn
                | NoFree
                | NoSync
                | NoRecurse
                | NoCallback
                | MustProgress
                | Cold
                | Hot
                | Speculatable
                | AllocAlign
                | AllocPtr
        )
    })
}

/// What two calls both promise. `None` if they differ in more than promises.
fn common_attrs(cx: &Context, a: AttrList, b: AttrList) -> Option<AttrList> {
    let common = |a: AttrSet, b: AttrSet| {
        let is_copied = a.has(cx, Attr::ByVal);
        let binding = |set: AttrSet| {
            set.filter(cx, |item| {
                !is_promise(item) || is_copied && item.kind() == Some(Attr::Align)
            })
        };
        let weaker = |&item: &Attribute| match (item, item.kind().and_then(|kind| b.get(cx, kind)))
        {
            (
                Attribute::Int(kind @ (Attr::Memory | Attr::Captures), x),
                Some(Attribute::Int(_, y)),
            ) => Some(Attribute::Int(kind, x | y)),
            (
                Attribute::Int(
                    kind @ (Attr::Align | Attr::Dereferenceable | Attr::DereferenceableOrNull),
                    x,
                ),
                Some(Attribute::Int(_, y)),
            ) => Some(Attribute::Int(kind, x.min(y))),
            _ => b.items(cx).contains(&item).then_some(item),
        };
        (binding(a) == binding(b)).then(|| AttrSet::new(cx, a.items(cx).iter().filter_map(weaker)))
    };
    if a == b {
        return Some(a);
    }
    let count = a.params(cx).len().max(b.params(cx).len());
    let params: Vec<_> = (0..count)
        .map(|index| common(a.param(cx, index), b.param(cx, index)))
        .collect::<Option<_>>()?;
    Some(AttrList::new(
        cx,
        common(a.function(cx), b.function(cx))?,
        common(a.result(cx), b.result(cx))?,
        &params,
    ))
}

/// Whether two instructions would do the same with the same operands, apart from their promises.
pub(crate) fn is_same_operation(f: &Function, a: Inst, b: Inst) -> bool {
    let (x, y, types) =
        (f.op(a), f.op(b), |inst| f.operands(inst).iter().map(|&operand| f.ty(operand)));
    let same_details = match (x.detail, y.detail) {
        (Detail::Call(x), Detail::Call(y)) => {
            x == Call { attrs: x.attrs, ..y } && common_attrs(f.cx, x.attrs, y.attrs).is_some()
        }
        (x, y) => x == y,
    };
    (x.opcode, x.ty) == (y.opcode, y.ty) && same_details && types(a).eq(types(b))
}

/// Weakens what `kept` promises until it holds for `other` too.
pub(crate) fn absorb(module: &Module, f: &mut Function, kept: Inst, other: Inst, has_moved: bool) {
    let (cx, theirs) = (f.cx, *f.op(other));
    f.op_mut(kept).flags &= theirs.flags;
    if let Some((own, theirs)) = f.op_mut(kept).call_mut().zip(theirs.call()) {
        own.attrs = common_attrs(cx, own.attrs, theirs.attrs).unwrap_or(own.attrs);
    }
    f.set_attachments(kept, metadata::combined(&Query::new(module, f), kept, other, has_moved));
    share_assignment(f, kept, other);
}

/// Links the `#dbg_assign`s of `other`, which follow it closely, to `kept`.
fn share_assignment(f: &mut Function, kept: Inst, other: Inst) {
    let Some(old) = f.attachment(other, MdKind::DI_ASSIGN_ID) else { return };
    let id = f.attachment(kept, MdKind::DI_ASSIGN_ID).unwrap_or(old);
    f.set_attachment(kept, MdKind::DI_ASSIGN_ID, Some(id));
    let near = std::iter::successors(f.next_inst(other), |&inst| f.next_inst(inst)).take(8);
    let linked = near
        .flat_map(|inst| f.records(inst))
        .filter(|&&record| f.record(record).assign_id == Some(old));
    for record in linked.copied().collect::<Vec<_>>() {
        f.set_record(record, litkit_ir::Record { assign_id: Some(id), ..*f.record(record) });
    }
}

/// For an instruction that will run where it did not.
pub(crate) fn drop_guarantees(f: &mut Function, inst: Inst) {
    let cx = f.cx;
    let kept = f.attachments(inst).items(cx).iter().copied();
    let is_harmless = |kind| {
        matches!(
            kind,
            MdKind::ANNOTATION
                | MdKind::RANGE
                | MdKind::NONNULL
                | MdKind::ALIGN
                | MdKind::PROF
                | MdKind::FPMATH
        )
    };
    f.set_attachments(inst, Attachments::new(cx, kept.filter(|item| is_harmless(item.0))));
    if let Some(call) = f.op_mut(inst).call_mut() {
        let weak = |set: AttrSet| {
            [Attr::NoUndef, Attr::Dereferenceable, Attr::DereferenceableOrNull]
                .iter()
                .fold(set, |set, &attr| set.without(cx, attr))
        };
        let params: Vec<_> = call.attrs.params(cx).iter().map(|&set| weak(set)).collect();
        call.attrs =
            AttrList::new(cx, call.attrs.function(cx), weak(call.attrs.result(cx)), &params);
    }
}
