//! Adding instructions, or their values where the operands are constant.

use super::calls::call_intrinsic;
use litkit_ir::{
    Detail, Flags, Function, Inst, Intrinsic, Module, Node, Op, Opcode, Position, Predicate, Type,
    Value,
};
use litkit_values::Folder;
use smallvec::SmallVec;

pub(crate) struct Emitter<'a> {
    pub module: &'a Module,
    pub f: &'a mut Function,
    pub position: Position,
    pub location: Option<Node>,
    /// What each name starts with. Without it, nothing gets a name.
    pub prefix: Option<SmallVec<[u8; 64]>>,
}

/// The value of an operation that has no effect, if all of its operands are constants.
pub(crate) fn fold(module: &Module, op: &Op, operands: &[Value]) -> Option<Value> {
    let is_pure = op.access().is_none_or(|access| op.opcode == Opcode::Load && !access.is_atomic());
    let is_value = is_pure
        && !op.opcode.is_terminator()
        && !op.opcode.is_eh_pad()
        && !matches!(op.opcode, Opcode::Phi | Opcode::Alloca);
    let constants: SmallVec<[_; 4]> = operands
        .iter()
        .map(|value| value.as_constant())
        .collect::<Option<_>>()
        .filter(|_| is_value)?;
    let is_intrinsic = || module[constants.last()?.as_global()?].intrinsic();
    if op.opcode == Opcode::Call && (op.ty == Type::VOID || is_intrinsic().is_none()) {
        return None;
    }
    Folder::new(module).fold(op, &constants).map(Value::from)
}

impl<'a> Emitter<'a> {
    /// What it adds has the location of `inst`.
    pub(crate) fn before(module: &'a Module, f: &'a mut Function, inst: Inst) -> Self {
        let (position, location) = (Position::Before(inst), f.location(inst));
        Emitter { module, f, position, location, prefix: Some(SmallVec::new()) }
    }

    /// Adds an instruction in any case.
    pub(crate) fn inst(&mut self, op: Op, operands: &[Value], name: &str) -> Inst {
        let mut builder = self.f.builder(self.position);
        builder.location = self.location;
        let inst = builder.add(op, operands);
        self.position = builder.position;
        if let Some(prefix) = self.prefix.as_mut().filter(|_| !name.is_empty()) {
            prefix.extend_from_slice(name.as_bytes());
            self.f.set_name(inst, &prefix);
            prefix.truncate(prefix.len() - name.len());
        }
        inst
    }

    pub(crate) fn value(&mut self, op: Op, operands: &[Value], name: &str) -> Value {
        fold(self.module, &op, operands).unwrap_or_else(|| self.inst(op, operands, name).into())
    }

    pub(crate) fn int(&self, ty: Type, value: i64) -> Value {
        self.f.cx.int(ty, value).into()
    }

    pub(crate) fn binary(
        &mut self,
        opcode: Opcode,
        left: Value,
        right: Value,
        name: &str,
    ) -> Value {
        self.flagged(opcode, Flags::empty(), left, right, name)
    }

    pub(crate) fn flagged(
        &mut self,
        opcode: Opcode,
        flags: Flags,
        left: Value,
        right: Value,
        name: &str,
    ) -> Value {
        self.value(Op::new(opcode, self.f.ty(left)).with_flags(flags), &[left, right], name)
    }

    /// Nothing is added if the value has that type.
    pub(crate) fn cast(&mut self, opcode: Opcode, value: Value, ty: Type, name: &str) -> Value {
        if self.f.ty(value) == ty { value } else { self.value(Op::new(opcode, ty), &[value], name) }
    }

    /// Extends or truncates an integer.
    pub(crate) fn resize(&mut self, value: Value, ty: Type, signed: bool, name: &str) -> Value {
        let extend = if signed { Opcode::SExt } else { Opcode::ZExt };
        let narrows = self.f.cx.scalar_bits(self.f.ty(value)) > self.f.cx.scalar_bits(ty);
        self.cast(if narrows { Opcode::Trunc } else { extend }, value, ty, name)
    }

    pub(crate) fn compare(
        &mut self,
        predicate: Predicate,
        left: Value,
        right: Value,
        name: &str,
    ) -> Value {
        let ty = self.f.cx.with_scalar(self.f.ty(left), Type::I1);
        let opcode = if predicate.is_float() { Opcode::FCmp } else { Opcode::ICmp };
        self.value(Op::new(opcode, ty).with(Detail::Predicate(predicate)), &[left, right], name)
    }

    pub(crate) fn select(&mut self, condition: Value, yes: Value, no: Value, name: &str) -> Value {
        self.value(Op::new(Opcode::Select, self.f.ty(yes)), &[condition, yes, no], name)
    }

    /// A minimum or a maximum.
    pub(crate) fn pick(&mut self, which: Intrinsic, a: Value, b: Value) -> Value {
        let (ty, folder) = (self.f.ty(a), Folder::new(self.module));
        let folded = a
            .as_constant()
            .zip(b.as_constant())
            .and_then(|(a, b)| folder.intrinsic(which, ty, &[a, b]));
        folded.map_or_else(
            || call_intrinsic(self.module, self.f, self.position, which, &[ty], &[a, b]).into(),
            Value::from,
        )
    }

    pub(crate) fn not(&mut self, value: Value, name: &str) -> Value {
        self.binary(Opcode::Xor, value, self.int(self.f.ty(value), -1), name)
    }

    /// `operands` is the base and then the indices, which are no vectors.
    pub(crate) fn address(
        &mut self,
        source: Type,
        flags: Flags,
        operands: &[Value],
        name: &str,
    ) -> Value {
        let op =
            Op::new(Opcode::GetElementPtr, self.f.ty(operands[0])).with(Detail::Source(source));
        self.value(op.with_flags(flags), operands, name)
    }

    /// A pointer some bytes further on in the same object.
    pub(crate) fn offset(&mut self, pointer: Value, bytes: u64, name: &str) -> Value {
        let bits = self.module.layout.index_bits(self.f.ty(pointer).address_space().unwrap_or(0));
        let operands = [pointer, self.int(Type::int(bits), bytes.cast_signed())];
        if bytes == 0 { pointer } else { self.address(Type::I8, Flags::INBOUNDS, &operands, name) }
    }

    /// A lane of -1 is poison.
    pub(crate) fn shuffle(
        &mut self,
        left: Value,
        right: Option<Value>,
        lanes: &[i64],
        name: &str,
    ) -> Value {
        let (cx, ty, len) = (self.f.cx, self.f.ty(left), lanes.len() as u32);
        let lane =
            |&lane: &i64| if lane < 0 { cx.poison(Type::I32) } else { cx.int(Type::I32, lane) };
        let mask = cx.aggregate(
            cx.vector_type(Type::I32, len, false),
            &Vec::from_iter(lanes.iter().map(lane)),
        );
        let op = Op::new(Opcode::ShuffleVector, cx.vector_type(cx.scalar(ty), len, false));
        self.value(
            op.with(Detail::Mask(mask)),
            &[left, right.unwrap_or(cx.poison(ty).into())],
            name,
        )
    }

    pub(crate) fn splat(&mut self, value: Value, len: u32, name: &str) -> Value {
        let ty = self.f.cx.vector_type(self.f.ty(value), len, false);
        let operands = [self.f.cx.poison(ty).into(), value, self.int(Type::I64, 0)];
        let first = self.value(
            Op::new(Opcode::InsertElement, ty),
            &operands,
            &format!("{name}.splatinsert"),
        );
        self.shuffle(first, None, &vec![0; len as usize], &format!("{name}.splat"))
    }
}

/// The alignment of a place some bytes after an aligned one.
pub(crate) fn align_at(align: litkit_ir::Align, offset: u64) -> litkit_ir::Align {
    litkit_ir::Align::at_least(1 << offset.trailing_zeros().min(align.log2()))
}
