//! A `getelementptr`, whether an instruction or a constant, as a base and steps in bytes.

use crate::{Kind, Query, Term};
use litkit_analysis::effects::attribute_lists;
use litkit_ir::{
    Attr, ConstantKind, Flags, GlobalKind, Inst, Intrinsic, Module, Opcode, Type, TypeKind, Value,
};
use smallvec::SmallVec;

pub struct Address {
    pub source: Type,
    pub flags: Flags,
    /// The base, and then the indices.
    pub operands: SmallVec<[Value; 4]>,
}

#[derive(Clone, Copy)]
pub enum Step {
    Bytes(i64),
    /// An index and its stride.
    Scaled(Value, i64),
    /// An index whose stride is this times `vscale`.
    Scalable(Value, i64),
}

impl Address {
    pub fn base(&self) -> Value {
        self.operands[0]
    }

    pub fn is_in_bounds(&self) -> bool {
        self.flags.contains(Flags::INBOUNDS)
    }

    /// One for each index. Offsets wrap at 64 bits.
    pub fn steps(&self, module: &Module) -> impl Iterator<Item = Step> {
        let (cx, layout, source) = (module.cx, &module.layout, self.source);
        let mut outer: Option<Type> = None;
        self.operands[1..].iter().map(move |&index| {
            let number =
                cx.as_i64(index).or_else(|| cx.as_i64(cx.splat_lane(index.as_constant()?)?));
            if let Some(record) = outer
                && let TypeKind::Struct { fields, .. } = cx.type_kind(record)
            {
                let field = number.unwrap_or(0) as usize;
                outer = Some(fields[field]);
                let offset = layout.struct_layout(record).offsets[field] as i64;
                return match offset != 0 && cx.is_scalable(fields[0]) {
                    true => Step::Scalable(cx.int(Type::I64, 1).into(), offset),
                    false => Step::Bytes(offset),
                };
            }
            let is_lane = outer.is_some_and(Type::is_vector);
            let element = outer.and_then(|outer| cx.element_type(outer, 0)).unwrap_or(source);
            outer = Some(element);
            if element == Type::I8 {
                return number.map_or(Step::Scaled(index, 1), Step::Bytes);
            }
            let size =
                if is_lane { layout.store_size(element) } else { layout.alloc_size(element) };
            match number {
                _ if size.min == 0 || number == Some(0) => Step::Bytes(0),
                _ if size.scalable => Step::Scalable(index, size.min as i64),
                Some(number) => Step::Bytes(number.wrapping_mul(size.min as i64)),
                None => Step::Scaled(index, size.min as i64),
            }
        })
    }

    pub fn constant_offset(&self, module: &Module) -> Option<i64> {
        self.steps(module).try_fold(0i64, |sum, step| match step {
            Step::Bytes(bytes) => Some(sum.wrapping_add(bytes)),
            _ => None,
        })
    }

    pub(crate) fn of_constant(module: &Module, value: Value) -> Option<Address> {
        let ConstantKind::Expr(expr) = module.cx.constant(value.as_constant()?) else {
            return None;
        };
        let operands = expr.operands.iter().map(|&operand| operand.into()).collect();
        Some(Address { source: expr.source_type?, flags: expr.flags, operands })
    }
}

/// An offset as an address computation of a pointer type sees it.
pub(crate) fn wrap_offset(module: &Module, pointer: Type, offset: i64) -> i64 {
    let space = module.cx.scalar(pointer).address_space().unwrap_or(0);
    let unused = 64 - module.layout.index_bits(space).clamp(1, 64);
    offset << unused >> unused
}

/// How many steps are taken towards a pointer's object.
const MAX_STEPS: usize = 12;

impl Query<'_> {
    pub fn address(&self, value: Value) -> Option<Address> {
        let Some(inst) = value.as_inst() else { return Address::of_constant(self.module, value) };
        let op = self.f.op(inst);
        Some(Address {
            source: op.source_type()?,
            flags: op.flags,
            operands: SmallVec::from_slice(self.f.operands(inst)),
        })
    }

    /// The integers in which a pointer's offsets are computed.
    pub fn index_type(&self, pointer: Type) -> Type {
        let space = self.cx.scalar(pointer).address_space().unwrap_or(0);
        self.cx.with_scalar(pointer, Type::int(self.module.layout.index_bits(space)))
    }

    /// An offset as an address computation of a pointer type sees it.
    pub fn wrap_offset(&self, pointer: Type, offset: i64) -> i64 {
        wrap_offset(self.module, pointer, offset)
    }

    /// A pointer as another and a constant number of bytes.
    pub fn base_and_offset(&self, pointer: Value) -> (Value, i64) {
        self.strip_offsets(pointer, Flags::empty())
    }

    /// The same, through steps that have these flags.
    pub fn strip_offsets(&self, mut pointer: Value, flags: Flags) -> (Value, i64) {
        let mut offset = 0i64;
        for _ in 0..MAX_STEPS {
            let Some((base, bytes)) = self
                .constant_step(pointer, flags)
                .filter(|step| self.ty(step.0) == self.ty(pointer))
            else {
                break;
            };
            (pointer, offset) = (base, offset.wrapping_add(bytes));
        }
        (pointer, if offset == 0 { 0 } else { self.wrap_offset(self.ty(pointer), offset) })
    }

    #[inline]
    fn constant_step(&self, pointer: Value, flags: Flags) -> Option<(Value, i64)> {
        match pointer.as_inst().map(|inst| (self.f.op(inst), self.f.operands(inst))) {
            Some((op, &[source])) if op.opcode == Opcode::BitCast => Some((source, 0)),
            Some((op, _)) if op.opcode != Opcode::GetElementPtr || !op.flags.contains(flags) => {
                None
            }
            Some((op, &[base, index])) if op.source_type() == Some(Type::I8) && op.ty.is_ptr() => {
                Some((base, self.cx.as_i64(index)?))
            }
            _ => {
                let address =
                    self.address(pointer).filter(|address| address.flags.contains(flags))?;
                Some((address.base(), address.constant_offset(self.module)?))
            }
        }
    }

    /// The pointer that this one is the same as, or a copy of in another address space.
    pub fn forwarded_pointer(&self, pointer: Value) -> Option<Value> {
        if let Some(global) = pointer.as_global() {
            let GlobalKind::Alias(target) = self.module[global].kind else { return None };
            return (!self.module[global].linkage.is_interposable()).then_some(target.into());
        }
        let term = self.term(pointer);
        match (term.kind, pointer.as_inst()) {
            (Kind::Op(Opcode::BitCast | Opcode::AddrSpaceCast), _) => Some(term.args[0]),
            (Kind::Call(Intrinsic::LaunderInvariantGroup | Intrinsic::StripInvariantGroup), _) => {
                Some(term.args[0])
            }
            (Kind::Op(Opcode::Phi), Some(phi)) if self.f.operands(phi).len() == 1 => {
                Some(term.args[0])
            }
            (Kind::Op(Opcode::Call | Opcode::Invoke), Some(call)) => self.returned_argument(call),
            _ => None,
        }
        .filter(|&source| self.ty(source).is_ptr())
    }

    /// The argument that a call is marked to return.
    pub fn returned_argument(&self, call: Inst) -> Option<Value> {
        let lists = attribute_lists(self.module, self.f, call);
        let index = lists.iter().find_map(|list| {
            list.params(self.cx).iter().position(|set| set.has(self.cx, Attr::Returned))
        })?;
        self.f
            .call_args(call)
            .get(index)
            .copied()
            .filter(|&argument| self.ty(argument) == self.f.ty(call))
    }

    /// What a pointer is derived from, as far as that is plain to see.
    pub fn underlying_object(&self, mut pointer: Value) -> Value {
        for _ in 0..MAX_STEPS {
            let source = match pointer.as_inst().map(|inst| (self.f.opcode(inst), inst)) {
                Some((Opcode::GetElementPtr, inst)) => Some(self.f.operand(inst, 0)),
                Some((Opcode::Load | Opcode::Alloca, _)) => break,
                None if pointer.is_local() => break,
                _ => match self.term(pointer) {
                    Term {
                        kind:
                            Kind::Op(Opcode::GetElementPtr)
                            | Kind::Call(Intrinsic::Ptrmask | Intrinsic::ThreadlocalAddress),
                        args,
                        ..
                    } => Some(args[0]),
                    _ => self.forwarded_pointer(pointer),
                },
            };
            let Some(source) = source.filter(|&source| self.ty(source).is_ptr()) else { break };
            pointer = source;
        }
        pointer
    }
}
