//! Making a load's value from the bytes of another value.

use crate::utils::emit::Emitter;
use litkit_ir::{Function, Inst, Module, Opcode, Type, Value};
use litkit_memory::dependence::Source;
use litkit_values::{Folder, Query, metadata};

/// The value that `load` has, made before `place` where it takes any instructions.
pub(super) fn materialize(
    module: &Module,
    f: &mut Function,
    source: Source,
    load: Inst,
    place: Inst,
) -> Value {
    let ty = f.ty(load);
    let (whole, offset) = match source {
        Source::Constant(constant) => return constant.into(),
        Source::Stored(store, offset) => (f.operand(store, 0), offset),
        Source::Loaded(earlier, offset) => {
            // What it promises of all its bytes must not make the part poison.
            let kept = match f.ty(earlier) == ty
                || f.attachment(earlier, litkit_ir::MdKind::NOUNDEF).is_some()
            {
                true if f.ty(earlier) != ty => f.attachments(earlier),
                true => metadata::combined(&Query::new(module, f), earlier, load, false),
                false => litkit_ir::Attachments::new(
                    f.cx,
                    f.attachments(earlier)
                        .items(f.cx)
                        .iter()
                        .copied()
                        .filter(|item| metadata::describes_access(item.0)),
                ),
            };
            f.set_attachments(earlier, kept);
            (earlier.into(), offset)
        }
        Source::Filled(set) => {
            let (byte, word) =
                (f.operand(set, 1), Type::int(8 * module.layout.store_size(ty).min as u32));
            let ones = (0..word.int_bits().unwrap_or(8) / 8)
                .fold(litkit_ir::ApInt::zero(word.int_bits().unwrap_or(8)), |ones, _| {
                    ones.shl(8).or(&litkit_ir::ApInt::new(ones.bits(), 1))
                });
            let factor = f.cx.ap_int(word, &ones).into();
            let mut emitter = Emitter::before(module, f, place);
            let wide = emitter.resize(byte, word, false, "");
            (if word == Type::I8 { wide } else { emitter.binary(Opcode::Mul, wide, factor, "") }, 0)
        }
    };
    match whole
        .as_constant()
        .and_then(|constant| Folder::new(module).load_from(constant, offset as i64, ty))
    {
        _ if f.ty(whole) == ty => whole,
        Some(constant) => constant.into(),
        None => extract(&mut Emitter::before(module, f, place), whole, offset, ty),
    }
}

/// The bytes of a value from an offset on, as a type.
fn extract(emitter: &mut Emitter, whole: Value, offset: u64, ty: Type) -> Value {
    let (cx, layout, from) = (emitter.f.cx, &emitter.module.layout, emitter.f.ty(whole));
    // Pointers become integers of their size before their bits can be rearranged.
    let as_numbers = |ty: Type| {
        cx.scalar(ty)
            .address_space()
            .map_or(ty, |space| cx.with_scalar(ty, Type::int(layout.pointer_bits(space))))
    };
    let [from_bits, bits] = [from, ty].map(|ty| layout.size_in_bits(ty).min as u32);
    let mut value = emitter.cast(Opcode::PtrToInt, whole, as_numbers(from), "");
    if from_bits != bits {
        let skipped = if layout.big_endian {
            layout.store_size(from).min - layout.store_size(ty).min - offset
        } else {
            offset
        };
        value = emitter.cast(Opcode::BitCast, value, Type::int(from_bits), "");
        if skipped > 0 {
            value = emitter.binary(
                Opcode::LShr,
                value,
                emitter.int(Type::int(from_bits), 8 * skipped as i64),
                "",
            );
        }
        value = emitter.cast(Opcode::Trunc, value, Type::int(bits), "");
    }
    value = emitter.cast(Opcode::BitCast, value, as_numbers(ty), "");
    emitter.cast(Opcode::IntToPtr, value, ty, "")
}
