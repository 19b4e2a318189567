//! Creating and inserting instructions in one step. Nothing is folded.

use crate::{
    Access, Align, Block, Call, Context, Detail, Flags, Function, Inst, Node, Op, Opcode, Position,
    Predicate, Type, TypeKind, Value,
};
use smallvec::SmallVec;

/// Adds instructions one after another.
pub struct Builder<'f> {
    pub function: &'f mut Function,
    pub position: Position,
    /// The `!dbg` of what it adds.
    pub location: Option<Node>,
}

impl Function {
    /// Before an instruction, new ones take its location.
    pub fn builder(&mut self, position: Position) -> Builder<'_> {
        let location = match position {
            Position::Before(inst) | Position::BeforeRecords(inst) => self.location(inst),
            _ => None,
        };
        Builder { function: self, position, location }
    }
}

impl Context {
    /// What a `getelementptr` points at after its indices, the first of which steps over `source`.
    pub fn indexed_type(&self, source: Type, indices: &[Value]) -> Option<Type> {
        indices.iter().skip(1).try_fold(source, |ty, index| match self.type_kind(ty) {
            TypeKind::Struct { fields, .. } => {
                let index = index.as_constant()?;
                let scalable = self.vector_len(self.constant_type(index)).is_some_and(|len| len.1);
                let field = self.as_int(self.splat_lane(index)?)?;
                fields
                    .get(field.to_u64()? as usize)
                    .copied()
                    .filter(|_| field.bits() == 32 && !scalable)
            }
            _ => self.element_type(ty, 0),
        })
    }

    /// The result of a `getelementptr` whose operands have these types: a vector if any is one.
    pub fn address_type(&self, base: Type, mut indices: impl Iterator<Item = Type>) -> Type {
        match indices.find(|index| index.is_vector()) {
            Some(shape) if !base.is_vector() => self.with_scalar(shape, base),
            _ => base,
        }
    }
}

impl Builder<'_> {
    pub fn add(&mut self, op: Op, operands: &[Value]) -> Inst {
        let inst = self.function.create(op, operands);
        self.function.set_location(inst, self.location);
        self.function.insert(inst, self.position);
        if let Position::After(_) | Position::Start(_) = self.position {
            self.position = Position::After(inst);
        }
        inst
    }

    pub fn binary(&mut self, opcode: Opcode, flags: Flags, left: Value, right: Value) -> Inst {
        self.add(Op::new(opcode, self.function.ty(left)).with_flags(flags), &[left, right])
    }

    pub fn cast(&mut self, opcode: Opcode, value: Value, ty: Type) -> Inst {
        self.add(Op::new(opcode, ty), &[value])
    }

    pub fn compare(&mut self, predicate: Predicate, left: Value, right: Value) -> Inst {
        let opcode = if predicate.is_float() { Opcode::FCmp } else { Opcode::ICmp };
        let ty = self.function.cx.with_scalar(self.function.ty(left), Type::I1);
        self.add(Op::new(opcode, ty).with(Detail::Predicate(predicate)), &[left, right])
    }

    pub fn select(&mut self, condition: Value, if_true: Value, if_false: Value) -> Inst {
        self.add(
            Op::new(Opcode::Select, self.function.ty(if_true)),
            &[condition, if_true, if_false],
        )
    }

    pub fn phi(&mut self, ty: Type) -> Inst {
        self.add(Op::new(Opcode::Phi, ty), &[])
    }

    pub fn load(&mut self, ty: Type, address: Value, align: Align) -> Inst {
        self.add(Op::new(Opcode::Load, ty).with(Detail::Access(Access::plain(align))), &[address])
    }

    pub fn store(&mut self, value: Value, address: Value, align: Align) -> Inst {
        let op = Op::new(Opcode::Store, Type::VOID).with(Detail::Access(Access::plain(align)));
        self.add(op, &[value, address])
    }

    /// `operands` is the base and then the indices.
    pub fn address(&mut self, source: Type, flags: Flags, operands: &[Value]) -> Inst {
        let f = &*self.function;
        let ty =
            f.cx.address_type(f.ty(operands[0]), operands[1..].iter().map(|&index| f.ty(index)));
        let op = Op::new(Opcode::GetElementPtr, ty).with(Detail::Source(source));
        self.add(op.with_flags(flags), operands)
    }

    pub fn call(&mut self, call: Call, callee: Value, args: &[Value]) -> Inst {
        let operands: SmallVec<[Value; 8]> = args.iter().copied().chain([callee]).collect();
        let result = self.function.cx.signature(call.ty).result;
        self.add(Op::new(Opcode::Call, result).with(Detail::Call(call)), &operands)
    }

    pub fn jump(&mut self, target: Block) -> Inst {
        self.add(Op::new(Opcode::Br, Type::VOID), &[target.into()])
    }

    pub fn branch(&mut self, condition: Value, if_true: Block, if_false: Block) -> Inst {
        self.add(Op::new(Opcode::Br, Type::VOID), &[condition, if_true.into(), if_false.into()])
    }

    pub fn unreachable(&mut self) -> Inst {
        self.add(Op::new(Opcode::Unreachable, Type::VOID), &[])
    }
}
