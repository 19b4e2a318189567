//! The callee's stack frame: its `byval` copies, its allocas and how long they live.

use super::attributes::function_attrs;
use super::body::Inlining;
use crate::utils::calls::{call_intrinsic, copy_memory};
use litkit_analysis::effects::is_lifetime_marker;
use litkit_ir::{
    Align, Alloca, Arg, Attr, Call, Constant, Detail, EntityRef, Function, Inst, Intrinsic, MdKind,
    Module, Op, Opcode, Position, TailKind, Type, Value,
};

/// A slot that is to get a copy of what an argument points at.
pub(super) struct ByValue {
    slot: Inst,
    source: Value,
    source_align: Option<Align>,
}

/// Whether an alloca has a fixed place in the frame, if it stands in the entry block.
pub(super) fn has_fixed_size(f: &Function, inst: Inst) -> bool {
    f.op(inst)
        .alloca()
        .is_some_and(|alloca| !alloca.inalloca && f.operand(inst, 0).as_constant().is_some())
}

/// What stands for each of the callee's parameters.
pub(super) fn arguments(
    module: &Module,
    callee: &Function,
    f: &mut Function,
    call: Inst,
) -> (Vec<Value>, Vec<ByValue>) {
    let (cx, mut args, mut copies) = (f.cx, f.call_args(call).to_vec(), Vec::new());
    let declared = module[callee.global()].attrs();
    let own = f.op(call).call().expect("a call").attrs;
    let only_reads = !function_attrs(module, callee.global()).memory(cx).overall().writes();
    for index in callee.args().map(Arg::index) {
        let sets = [own, declared].map(|list| list.param(cx, index));
        let Some(ty) = sets.iter().find_map(|set| set.ty(cx, Attr::ByVal)) else { continue };
        let (source, wanted) = (args[index], sets[1].align(cx).unwrap_or(Align::ONE));
        if only_reads && raise_alignment(f, source, wanted) {
            continue;
        }
        let align = module.layout.preferred_align(ty).max(wanted);
        let alloca = Alloca { ty, align, inalloca: false, swifterror: false };
        let op = Op::new(Opcode::Alloca, f.ty(source)).with(Detail::Alloca(alloca));
        let slot = f.builder(Position::Start(f.entry())).add(op, &[cx.int(Type::I32, 1).into()]);
        f.set_name(slot, f.derived_name(source, ""));
        copies.push(ByValue { slot, source, source_align: sets[1].align(cx) });
        args[index] = slot.into();
    }
    (args, copies)
}

/// Whether a pointer has an alignment, or is an alloca that could be given it.
fn raise_alignment(f: &mut Function, pointer: Value, wanted: Align) -> bool {
    let alloca = pointer.as_inst().and_then(|inst| f.op_mut(inst).alloca_mut());
    alloca.map(|alloca| alloca.align = alloca.align.max(wanted)).is_some() || wanted == Align::ONE
}

impl Inlining<'_> {
    /// Fills the slots of `byval` arguments, and returns them.
    pub(super) fn copy_in(&mut self, copies: &[ByValue]) -> Vec<Inst> {
        let (module, cx) = (self.module, self.f.cx);
        let scope = module[self.callee.global()].attachments.get(cx, MdKind::DBG);
        for &ByValue { slot, source, source_align } in copies {
            let Alloca { ty, align, .. } = self.f.op(slot).alloca().expect("a slot");
            let size = cx.int(Type::I64, module.layout.store_size(ty).min.cast_signed()).into();
            let (to, from) = ((slot.into(), Some(align)), (source, source_align));
            let copy =
                copy_memory(module, self.f, Position::Start(self.first), to, from, size, false);
            self.f.set_location(copy, scope.map(|scope| cx.location(0, 0, scope, None)));
        }
        // The slots are the caller's now, which a `tail` call may not touch.
        for (_, call) in if copies.is_empty() { Vec::new() } else { self.new_calls() } {
            if let Some(call) = self.f.op_mut(call).call_mut() {
                call.tail = call.tail.filter(|&kind| kind != TailKind::Tail);
            }
        }
        copies.iter().map(|copy| copy.slot).collect()
    }

    /// Moves the allocas of fixed size to the start of the caller, and returns them.
    pub(super) fn hoist_allocas(&mut self) -> Vec<Inst> {
        let f = &mut *self.f;
        let mut slots: Vec<_> =
            f.insts(self.first).filter(|&i| f.opcode(i) == Opcode::Alloca).collect();
        let start = Position::BeforeRecords(f.first_inst(f.entry()).expect("a terminator"));
        slots.retain(|&slot| {
            let stays = f.is_used(slot) && has_fixed_size(f, slot);
            if stays {
                f.insert(slot, start);
            } else if !f.is_used(slot) {
                f.erase(slot);
            }
            stays
        });
        self.pairs.retain(|&(_, copy)| f.placed_in(copy).is_some());
        slots
    }

    /// Says that the callee's frame lives from its start until `returns`.
    pub(super) fn bound_lifetimes(&mut self, slots: &[Inst], returns: &[Inst]) {
        let (module, f) = (self.module, &mut *self.f);
        let start = Position::BeforeRecords(f.first_inst(self.first).expect("a terminator"));
        for &slot in slots {
            let is_marked = f.users(slot).any(|user| is_lifetime_marker(module, f, user));
            let is_special = f.op(slot).alloca().is_some_and(|alloca| alloca.swifterror);
            if is_marked || is_special || f.cx.as_u64(f.operand(slot, 0)) == Some(0) {
                continue;
            }
            let (types, args) = ([f.ty(slot)], [slot.into()]);
            call_intrinsic(module, f, start, Intrinsic::LifetimeStart, &types, &args);
            for &ret in returns {
                call_intrinsic(
                    module,
                    f,
                    Position::Before(ret),
                    Intrinsic::LifetimeEnd,
                    &types,
                    &args,
                );
            }
        }
        let is_dynamic = |&(_, copy): &(Inst, Inst)| {
            f.opcode(copy) == Opcode::Alloca && f.block_of(copy) != f.entry()
        };
        if self.pairs.iter().any(is_dynamic) {
            let types = [Type::ptr(module.layout.alloca_address_space)];
            let start = Position::BeforeRecords(f.first_inst(self.first).expect("a terminator"));
            let saved = call_intrinsic(module, f, start, Intrinsic::Stacksave, &types, &[]);
            f.set_name(saved, "savedstack");
            for &ret in returns {
                let at = Position::Before(ret);
                call_intrinsic(module, f, at, Intrinsic::Stackrestore, &types, &[saved.into()]);
            }
        }
    }
}

/// Says before a call how the callee's parameters are aligned, where the caller does not know it.
pub(super) fn assume_alignments(module: &Module, callee: &Function, f: &mut Function, call: Inst) {
    let (cx, attrs) = (f.cx, module[callee.global()].attrs());
    for (index, param) in callee.args().enumerate().filter(|&(_, param)| callee.is_used(param)) {
        let (set, pointer) = (attrs.param(cx, index), f.call_args(call)[index]);
        let is_copy =
            [Attr::ByVal, Attr::InAlloca, Attr::Preallocated].iter().any(|&attr| set.has(cx, attr));
        let is_news =
            |&align: &_| litkit_values::Query::new(module, f).at(call).known_align(pointer) < align;
        if !is_copy
            && callee.ty(param).is_ptr()
            && let Some(align) = set.align(cx).filter(is_news)
        {
            let assume = module.declare_intrinsic(f, Intrinsic::Assume, &[]);
            let bundles = cx.bundle_list(&[(cx.symbol("align"), 2)]);
            let bytes = cx.int(Type::I64, align.bytes().cast_signed());
            let detail = Call { bundles, ..Call::plain(module[assume].value_type) };
            let operands = [Constant::bool(true).into(), pointer, bytes.into()];
            f.builder(Position::Before(call)).call(detail, assume.into(), &operands);
        }
    }
}
