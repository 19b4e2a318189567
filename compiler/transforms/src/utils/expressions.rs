//! Keys that are equal for instructions that compute the same.

use litkit_analysis::effects::{call_has, may_read_memory, may_write_memory};
use litkit_ir::{Attr, AttrList, Detail, Flags, Inst, Op, Opcode, Type, Value, ValueKind};
use litkit_values::{Address, Comparison, Query};
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;
use std::hash::BuildHasher;

/// An operation without its promises, and its operands in a fixed order where that is free.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Expression {
    op: Op,
    operands: SmallVec<[Value; 4]>,
}

impl Expression {
    pub(crate) fn new(op: &Op, operands: &[Value], commutes: bool) -> Expression {
        let (mut op, mut operands) =
            (op.with_flags(Flags::empty()), SmallVec::from_slice(operands));
        if let Some(call) = op.call_mut() {
            (call.attrs, call.tail) = (AttrList::EMPTY, None);
        }
        // Any order will do, as only equality of keys is ever asked.
        if (commutes || op.predicate().is_some())
            && FxBuildHasher.hash_one(operands[0]) > FxBuildHasher.hash_one(operands[1])
        {
            operands.swap(0, 1);
            op.detail = op
                .predicate()
                .map_or(op.detail, |predicate| Detail::Predicate(predicate.swapped()));
        }
        Expression { op, operands }
    }

    pub(crate) fn of(q: &Query, inst: Inst) -> Expression {
        Expression::with_operands(q, inst, q.f.operands(inst))
    }

    pub(crate) fn with_operands(q: &Query, inst: Inst, operands: &[Value]) -> Expression {
        let op = q.f.op(inst);
        match (op.opcode, operands) {
            (Opcode::GetElementPtr, &[base, ..])
                if op.source_type() != Some(Type::I8)
                    && op.ty.is_ptr()
                    && operands[1..].iter().all(|index| index.as_constant().is_some())
                    && let Some(bytes) = (Address {
                        source: op.source_type().unwrap_or(Type::I8),
                        flags: op.flags,
                        operands: operands.into(),
                    })
                    .constant_offset(q.module) =>
            {
                Expression::new(
                    &op.with(Detail::Source(Type::I8)),
                    &[base, q.cx.int(q.index_type(op.ty), bytes).into()],
                    false,
                )
            }
            (Opcode::Call, _) => Expression::new(op, operands, q.term(inst.into()).kind.commutes()),
            (Opcode::Select, &[condition, a, b]) if let Some(opposite) = q.as_not(condition) => {
                Expression::new(op, &[opposite, b, a], false)
            }
            (opcode, _) => Expression::new(op, operands, opcode.is_commutative()),
        }
    }

    /// The opposite of a comparison.
    pub(crate) fn inverse(mut self) -> Option<Expression> {
        self.op.detail = Detail::Predicate(self.op.predicate()?.inverse());
        Some(self)
    }
}

/// What an instruction's result depends on.
#[derive(PartialEq)]
pub(crate) enum Purity {
    Operands,
    /// A call that also reads memory.
    Memory,
    /// No other instruction can stand for it by its key alone.
    None,
}

/// Constrained arithmetic whose rounding is stated, and whose exceptions need not be counted.
fn is_repeatable_constrained(q: &Query, call: Inst) -> bool {
    let is_fixed = |operand: &Value| match operand.kind() {
        ValueKind::Metadata(mode) => {
            !matches!(q.cx.as_text(mode), Some(b"round.dynamic" | b"fpexcept.strict"))
        }
        _ => true,
    };
    q.module
        .called_intrinsic(q.f, call)
        .is_some_and(|id| id.name().starts_with("experimental.constrained."))
        && q.f.call_args(call).iter().all(is_fixed)
}

pub(crate) fn purity(q: &Query, inst: Inst) -> Purity {
    use Opcode::*;
    let (module, f) = (q.module, q.f);
    match f.opcode(inst) {
        Call if is_repeatable_constrained(q, inst) => Purity::Operands,
        Call if f.ty(inst) == Type::TOKEN || may_write_memory(module, f, inst) => Purity::None,
        Call if call_has(module, f, inst, Attr::Convergent)
            || call_has(module, f, inst, Attr::NoMerge)
            || q.function_has(Attr::PresplitCoroutine) =>
        {
            Purity::None
        }
        Call if f
            .op(inst)
            .call()
            .is_some_and(|call| call.tail == Some(litkit_ir::TailKind::MustTail)) =>
        {
            Purity::None
        }
        Call if may_read_memory(module, f, inst) => Purity::Memory,
        Load | Store | Alloca | Phi | VaArg | Fence | CmpXchg | AtomicRmw => Purity::None,
        opcode if opcode.is_terminator() || opcode.is_eh_pad() => Purity::None,
        _ => Purity::Operands,
    }
}
