//! Adding calls to intrinsics.

use litkit_ir::{
    Align, Attr, AttrSet, Attribute, Call, Constant, Function, Inst, Intrinsic, Module, Position,
    Type, Value,
};

pub(crate) fn call_intrinsic(
    module: &Module,
    f: &mut Function,
    position: Position,
    id: Intrinsic,
    overloads: &[Type],
    args: &[Value],
) -> Inst {
    let callee = module.declare_intrinsic(f, id, overloads);
    f.builder(position).call(Call::plain(module[callee].value_type), callee.into(), args)
}

/// Says how a call's argument is aligned, or with `None` stops saying it.
pub(crate) fn set_argument_align(f: &mut Function, call: Inst, index: usize, align: Option<Align>) {
    let cx = f.cx;
    if let Some(Call { attrs, .. }) = f.op_mut(call).call_mut() {
        let set: AttrSet = attrs.param(cx, index).without(cx, Attr::Align);
        let align = align.map(|align| Attribute::Int(Attr::Align, align.bytes()));
        *attrs = attrs.with_param(cx, index, set.with(cx, align));
    }
}

/// A `memcpy`.
pub(crate) fn copy_memory(
    module: &Module,
    f: &mut Function,
    position: Position,
    (to, to_align): (Value, Option<Align>),
    (from, from_align): (Value, Option<Align>),
    size: Value,
    is_volatile: bool,
) -> Inst {
    let (types, args) =
        ([to, from, size].map(|v| f.ty(v)), [to, from, size, Constant::bool(is_volatile).into()]);
    let call = call_intrinsic(module, f, position, Intrinsic::Memcpy, &types, &args);
    set_argument_align(f, call, 0, to_align);
    set_argument_align(f, call, 1, from_align);
    call
}

/// A `memset`.
pub(crate) fn set_memory(
    module: &Module,
    f: &mut Function,
    position: Position,
    (to, align): (Value, Option<Align>),
    byte: Value,
    size: Value,
    is_volatile: bool,
) -> Inst {
    let (types, args) =
        ([f.ty(to), f.ty(size)], [to, byte, size, Constant::bool(is_volatile).into()]);
    let call = call_intrinsic(module, f, position, Intrinsic::Memset, &types, &args);
    set_argument_align(f, call, 0, align);
    call
}
