//! Instructions.

use super::{Printer, words_of};
use litkit_ir::{
    Access, AtomicOrdering, Call, Detail, Flags, Inst, Opcode, SyncScope, TailKind, Type, Value,
};

/// What starts the second line of an `invoke`, `callbr` or `landingpad`.
const CONTINUATION: &str = "\n          ";

impl Printer<'_> {
    /// An instruction of the entered function, indented and without a newline.
    pub fn inst(&mut self, inst: Inst) -> &mut Self {
        let f = self.body();
        let (op, operands) = (f.op(inst), f.operands(inst));
        self.put("  ");
        if op.ty != Type::VOID {
            self.operand(inst.into()).put(" = ");
        }
        if let Some(tail) = op.call().and_then(|call| call.tail) {
            self.put(tail.name()).put(" ");
        }
        self.put(op.opcode.name()).flags(op.flags);
        match op.detail {
            Detail::Call(call) => self.call(inst, &call),
            Detail::Access(access) => self.access(inst, &access),
            Detail::Predicate(predicate) => {
                self.put(" ").put(predicate.name()).same_typed(operands)
            }
            Detail::Source(source) => self.put(" ").ty(source).put(", ").typed_operands(operands),
            Detail::Mask(mask) => self.put(" ").typed_operands(operands).put(", ").mask(mask),
            Detail::Path(path) => {
                let path = self.cx.indices(path);
                self.put(" ")
                    .typed_operands(operands)
                    .joined("", path, |p, &index| p.put(", ").number(index))
            }
            Detail::Alloca(alloca) => {
                self.put(" ")
                    .put_if(alloca.inalloca, "inalloca ")
                    .put_if(alloca.swifterror, "swifterror ");
                self.ty(alloca.ty);
                if operands[0] != self.cx.int(Type::I32, 1).into() {
                    self.put(", ").typed_operand(operands[0]);
                }
                self.put(", align ").number(alloca.align.bytes());
                self.joined("", op.ty.address_space().filter(|&space| space != 0), |p, space| {
                    p.address_space(", ", space)
                })
            }
            Detail::None | Detail::Cleanup | Detail::HasUnwind => self.plain_operands(inst),
        };
        if let Some(location) = f.location(inst) {
            self.put(", !dbg ").metadata(location.into());
        }
        self.attachments(", ", f.attachments(inst)).comments(inst)
    }

    #[inline]
    pub(super) fn flags(&mut self, flags: Flags) -> &mut Self {
        if flags.is_empty() {
            return self;
        }
        self.joined("", words_of(Flags::WORDS, flags), |p, word| p.put(" ").put(word))
    }

    fn typed_operands(&mut self, values: &[Value]) -> &mut Self {
        self.joined(", ", values.iter().copied(), Self::typed_operand)
    }

    /// The type once, if all share it.
    fn same_typed(&mut self, values: &[Value]) -> &mut Self {
        let f = self.body();
        match *values {
            [a, b] if f.ty(a) == f.ty(b) => self.put(" ").typed_operand(a).put(", ").operand(b),
            _ => self.put(" ").typed_operands(values),
        }
    }

    fn unwind_target(&mut self, inst: Inst) -> &mut Self {
        match self.body().unwind_target(inst) {
            Some(target) => self.put(" unwind ").typed_operand(target.into()),
            None => self.put(" unwind to caller"),
        }
    }

    fn plain_operands(&mut self, inst: Inst) -> &mut Self {
        use Opcode::*;
        let f = self.body();
        let op = f.op(inst);
        match (op.opcode, f.operands(inst)) {
            (Ret, []) => self.put(" void"),
            (Phi, _) => self.put(" ").ty(op.ty).put(" ").joined(
                ", ",
                f.incoming(inst),
                |p, (value, block)| {
                    p.put("[ ").operand(value).put(", ").operand(block.into()).put(" ]")
                },
            ),
            (LandingPad, clauses) => {
                self.put(" ").ty(op.ty);
                if op.detail == Detail::Cleanup {
                    self.put(CONTINUATION).put("cleanup");
                }
                self.joined("", clauses, |p, &clause| {
                    let keyword = if f.ty(clause).is_array() { "filter " } else { "catch " };
                    p.put(CONTINUATION).put(keyword).typed_operand(clause)
                })
            }
            (Switch, [condition, default, cases @ ..]) => {
                self.put(" ").typed_operands(&[*condition, *default]).put(" [");
                self.joined("", cases.chunks(2), |p, case| p.put("\n    ").typed_operands(case))
                    .put("\n  ]")
            }
            (IndirectBr, [address, targets @ ..]) => {
                self.put(" ").typed_operand(*address).put(", [").typed_operands(targets).put("]")
            }
            (CatchSwitch, &[parent, ..]) => {
                self.put(" within ").operand(parent).put(" [");
                self.joined(", ", f.handlers(inst).map(Value::from), Self::typed_operand);
                self.put("]").unwind_target(inst)
            }
            (CatchPad | CleanupPad, [args @ .., parent]) => {
                self.put(" within ").operand(*parent).put(" [").typed_operands(args).put("]")
            }
            (CatchRet, &[pad, target]) => {
                self.put(" from ").operand(pad).put(" to ").typed_operand(target)
            }
            (CleanupRet, &[pad, ..]) => self.put(" from ").operand(pad).unwind_target(inst),
            (VaArg, &[list]) => self.put(" ").typed_operand(list).put(", ").ty(op.ty),
            (opcode, &[value]) if opcode.is_cast() => {
                self.put(" ").typed_operand(value).put(" to ").ty(op.ty)
            }
            (opcode, operands) if opcode.is_binary() => self.same_typed(operands),
            (_, []) => self,
            (_, operands) => self.put(" ").typed_operands(operands),
        }
    }

    fn access(&mut self, inst: Inst, access: &Access) -> &mut Self {
        let f = self.body();
        let (op, operands) = (f.op(inst), f.operands(inst));
        self.put_if(
            access.is_atomic() && matches!(op.opcode, Opcode::Load | Opcode::Store),
            " atomic",
        );
        self.put_if(access.weak, " weak").put_if(access.volatile, " volatile");
        match op.opcode {
            Opcode::Load => self.put(" ").ty(op.ty).put(","),
            Opcode::AtomicRmw => self.put(" ").put(access.operation.name()),
            _ => self,
        };
        self.put_if(!operands.is_empty(), " ").typed_operands(operands);
        if access.is_atomic() {
            if access.scope != SyncScope::default() {
                let scope = self.cx.sync_scope_name(access.scope);
                self.put(" syncscope(").quoted(scope).put(")");
            }
            self.put(" ").put(access.ordering.name());
            if access.failure_ordering != AtomicOrdering::NotAtomic {
                self.put(" ").put(access.failure_ordering.name());
            }
        }
        if op.opcode == Opcode::Fence {
            self
        } else {
            self.put(", align ").number(access.align.bytes())
        }
    }

    fn call(&mut self, inst: Inst, call: &Call) -> &mut Self {
        let (cx, f) = (self.cx, self.body());
        let (callee, args, signature) = (f.callee(inst), f.call_args(inst), cx.signature(call.ty));
        self.calling_convention(" ", call.convention, "").spaced_attributes(call.attrs.result(cx));
        if f.opcode(inst) != Opcode::CallBr {
            self.code_address_space(f.ty(callee));
        }
        self.put(" ").ty(if signature.variadic { call.ty } else { signature.result });
        self.put(" ").operand(callee).put("(");
        let mut sets = call.attrs.params(cx).iter().copied();
        self.joined(", ", args, |p, &arg| {
            p.ty(f.ty(arg)).spaced_attributes(sets.next().unwrap_or_default()).put(" ").operand(arg)
        });
        let forwards =
            call.tail == Some(TailKind::MustTail) && cx.signature(f.function_type()).variadic;
        self.ellipsis(forwards, !args.is_empty()).put(")").group_reference(call.attrs.function(cx));
        if call.bundles != Default::default() {
            self.put(" [ ");
            self.joined(", ", f.bundles(inst), |p, (tag, values)| {
                p.quoted(tag).put("(").typed_operands(values).put(")")
            });
            self.put(" ]");
        }
        if f.opcode(inst) == Opcode::Call {
            return self;
        }
        let mut targets = f.targets(inst).map(Value::from);
        self.put(CONTINUATION).put("to ").joined("", targets.next(), Self::typed_operand);
        match f.opcode(inst) {
            Opcode::Invoke => self.unwind_target(inst),
            _ => self.put(" [").joined(", ", targets, Self::typed_operand).put("]"),
        }
    }
}
