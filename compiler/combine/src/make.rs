//! Making operations, or their values where the operands are constants.

use crate::prelude::*;
use litkit_ir::{Call, Detail, Op};
use smallvec::SmallVec;

impl Combiner<'_> {
    /// An instruction, or a constant if all its operands are.
    pub(crate) fn emit(&mut self, op: Op, operands: &[Value]) -> Value {
        let constants: Option<SmallVec<[Constant; 4]>> =
            operands.iter().map(|operand| operand.as_constant()).collect();
        match constants.and_then(|constants| self.query().folder().fold(&op, &constants)) {
            Some(result) => result.into(),
            None => self.insert(op, operands).into(),
        }
    }

    /// What a rule's result is made with. `root` is the type of what it replaces.
    pub(crate) fn make(
        &mut self,
        root: Type,
        kind: Kind,
        flags: Flags,
        operands: &[Operand],
    ) -> Value {
        let q = self.query();
        let typed = |operand: &Operand| match *operand {
            Operand::Value(value) => Some(q.ty(value)),
            _ => None,
        };
        let like =
            operands[usize::from(kind == Opcode::Select)..].iter().find_map(typed).unwrap_or(root);
        let is_scalar_flag = |index| {
            index == 1
                && matches!(kind, Kind::Call(Intrinsic::Abs | Intrinsic::Ctlz | Intrinsic::Cttz))
        };
        let resolve = |(index, &operand)| {
            q.resolve(operand, like, if is_scalar_flag(index) { Type::I1 } else { like })
        };
        let values: SmallVec<[Value; 4]> = operands.iter().enumerate().map(resolve).collect();
        match kind {
            Kind::Op(opcode) if opcode.is_cast() => self.cast_with(
                opcode,
                flags,
                values[0],
                values.get(1).map_or(root, |&like| q.ty(like)),
            ),
            Kind::Call(id @ (Intrinsic::Scmp | Intrinsic::Ucmp)) => {
                self.call_intrinsic(id, NONE, &[root, like], &values)
            }
            _ => self.apply(kind, flags, &values),
        }
    }

    /// An operation whose type follows from its operands.
    pub(crate) fn apply(
        &mut self,
        kind: impl Into<Kind>,
        flags: Flags,
        operands: &[Value],
    ) -> Value {
        let (kind, first) = (kind.into(), self.f.ty(operands[0]));
        let ty = match kind {
            Kind::Call(id) => return self.call_intrinsic(id, flags, &[first], operands),
            Kind::ICmp(_) | Kind::FCmp(_) => self.cx.with_scalar(first, Type::I1),
            Kind::Op(Opcode::Select) => self.f.ty(operands[1]),
            Kind::Op(Opcode::ExtractElement) => self.cx.scalar(first),
            _ => first,
        };
        let is_plain = kind == Opcode::Select && !self.cx.takes_fast_math(ty);
        self.emit(
            Term::new(kind, when(!is_plain, flags & kind.opcode().allowed_flags()), ty, &[]).op(),
            operands,
        )
    }

    pub(crate) fn call_intrinsic(
        &mut self,
        id: Intrinsic,
        flags: Flags,
        overloads: &[Type],
        args: &[Value],
    ) -> Value {
        let ty = id.function_type(self.cx, overloads);
        let result = self.cx.signature(ty).result;
        let constants: Option<SmallVec<[Constant; 4]>> =
            args.iter().map(|arg| arg.as_constant()).collect();
        if let Some(folded) =
            constants.and_then(|constants| self.query().folder().intrinsic(id, result, &constants))
        {
            return folded.into();
        }
        let callee = self.module.declare_intrinsic(self.f, id, overloads);
        let operands: SmallVec<[Value; 6]> = args.iter().copied().chain([callee.into()]).collect();
        let op = Op::new(Opcode::Call, result).with(Detail::Call(Call::plain(ty)));
        self.insert(
            op.with_flags(when(self.cx.takes_fast_math(result), flags & Flags::FAST)),
            &operands,
        )
        .into()
    }

    pub(crate) fn cast_with(
        &mut self,
        opcode: Opcode,
        flags: Flags,
        value: Value,
        ty: Type,
    ) -> Value {
        if self.f.ty(value) == ty {
            value
        } else {
            self.emit(Op::new(opcode, ty).with_flags(flags & opcode.allowed_flags()), &[value])
        }
    }

    /// Extends or truncates an integer, if need be.
    pub(crate) fn resize(&mut self, value: Value, ty: Type, signed: bool) -> Value {
        self.cast_with(
            self.query().folder().resizing(self.f.ty(value), ty, signed),
            NONE,
            value,
            ty,
        )
    }

    /// An operation with a constant as its second operand.
    pub(crate) fn with_int(&mut self, kind: impl Into<Kind>, value: Value, int: Int) -> Value {
        let constant = self.query().constant(self.f.ty(value), int);
        self.apply(kind, NONE, &[value, constant])
    }

    pub(crate) fn not(&mut self, value: Value) -> Value {
        self.apply(Opcode::Xor, NONE, &[value, self.cx.int(self.f.ty(value), -1).into()])
    }

    /// A pointer some bytes further on.
    pub(crate) fn offset(&mut self, pointer: Value, bytes: Value, flags: Flags) -> Value {
        let ty = self.cx.address_type(self.f.ty(pointer), [self.f.ty(bytes)].into_iter());
        self.emit(
            Op::new(Opcode::GetElementPtr, ty).with(Detail::Source(Type::I8)).with_flags(flags),
            &[pointer, bytes],
        )
    }

    pub(crate) fn offset_by(&mut self, pointer: Value, bytes: i64, flags: Flags) -> Value {
        let offset = self.cx.int(self.query().index_type(self.f.ty(pointer)), bytes);
        if bytes == 0 { pointer } else { self.offset(pointer, offset.into(), flags) }
    }

    /// Whether an integer operation may change from one width to another: not to one that the
    /// target is worse at.
    pub(crate) fn may_resize(&self, from: Type, to: Type) -> bool {
        let (Some(from), Some(to)) = (from.int_bits(), to.int_bits()) else { return false };
        let is_native = |bits| bits == 1 || self.module.layout.native_ints.contains(&bits);
        let is_common = |bits| matches!(bits, 8 | 16 | 32);
        is_native(to)
            || to < from && is_common(to)
            || !is_native(from) && !is_common(from) && to <= from
    }
}
