//! Builds IR in nested expressions. A constant takes its type from the value beside it.

use super::lane_width;
use crate::target::Target;
use litkit_ir::{
    Align, ApInt, AttrList, Block, Call, Context, Detail, Flags, Function, Inst, Intrinsic, Module,
    Node, Op, Opcode, Position, Predicate, Type, Value,
};
use smallvec::SmallVec;
use std::cell::{Cell, RefCell, RefMut};

pub(super) struct Build<'a> {
    pub module: &'a Module,
    pub target: &'a Target,
    pub cx: &'static Context,
    function: RefCell<&'a mut Function>,
    pub position: Cell<Position>,
    location: Option<Node>,
}

/// A value, or a number that is to have the type of one.
pub(super) trait Beside: Copy {
    fn beside(self, b: &Build, other: Value) -> Value;
}

impl Beside for Value {
    fn beside(self, _: &Build, _: Value) -> Value {
        self
    }
}

impl Beside for i64 {
    fn beside(self, b: &Build, other: Value) -> Value {
        b.int(b.ty(other), self)
    }
}

impl Beside for &ApInt {
    fn beside(self, b: &Build, other: Value) -> Value {
        b.wide(b.ty(other), self)
    }
}

macro_rules! binary {
    ($($method:ident $opcode:ident)*) => {
        impl Build<'_> {$(
            pub(super) fn $method(&self, left: Value, right: impl Beside) -> Value {
                self.binary(Opcode::$opcode, left, right.beside(self, left))
            }
        )*}
    };
}

binary!(plus Add minus Sub times Mul and And or Or xor Xor shl Shl lshr LShr ashr AShr urem URem);

impl<'a> Build<'a> {
    pub(super) fn new(
        module: &'a Module,
        target: &'a Target,
        f: &'a mut Function,
        position: Position,
        like: Option<Inst>,
    ) -> Self {
        let location = like.and_then(|inst| f.location(inst));
        Build {
            module,
            target,
            cx: module.cx,
            function: RefCell::new(f),
            position: Cell::new(position),
            location,
        }
    }

    pub(super) fn f(&self) -> RefMut<'_, &'a mut Function> {
        self.function.borrow_mut()
    }

    pub(super) fn ty(&self, value: Value) -> Type {
        self.f().ty(value)
    }

    /// Of a value's lanes.
    pub(super) fn bits(&self, value: Value) -> u32 {
        lane_width(self.cx, self.ty(value))
    }

    pub(super) fn len(&self, value: Value) -> u32 {
        self.cx.vector_len(self.ty(value)).map_or(1, |(len, _)| len)
    }

    /// The type of a value, with other lanes.
    pub(super) fn like(&self, value: Value, scalar: Type) -> Type {
        self.cx.with_scalar(self.ty(value), scalar)
    }

    pub(super) fn intrinsic_of(&self, inst: Inst) -> Option<Intrinsic> {
        self.module.called_intrinsic(&self.f(), inst)
    }

    pub(super) fn add(&self, op: Op, operands: &[Value]) -> Value {
        let mut f = self.f();
        let inst = f.create(op, operands);
        f.set_location(inst, self.location);
        f.insert(inst, self.position.get());
        inst.into()
    }

    pub(super) fn wide(&self, ty: Type, value: &ApInt) -> Value {
        let lane = self.cx.ap_int(self.cx.scalar(ty), value);
        if ty.is_vector() { self.cx.splat(ty, lane) } else { lane }.into()
    }

    pub(super) fn int(&self, ty: Type, value: i64) -> Value {
        self.wide(ty, &ApInt::from_signed(lane_width(self.cx, ty), value))
    }

    pub(super) fn zero(&self, ty: Type) -> Value {
        self.cx.zero(ty).into()
    }

    pub(super) fn poison(&self, ty: Type) -> Value {
        self.cx.poison(ty).into()
    }

    pub(super) fn binary(&self, opcode: Opcode, left: Value, right: Value) -> Value {
        self.add(Op::new(opcode, self.ty(left)), &[left, right])
    }

    pub(super) fn not(&self, value: Value) -> Value {
        self.xor(value, -1)
    }

    pub(super) fn negative(&self, value: Value) -> Value {
        self.minus(0.beside(self, value), value)
    }

    pub(super) fn is(&self, left: Value, predicate: Predicate, right: impl Beside) -> Value {
        let opcode = if predicate.is_float() { Opcode::FCmp } else { Opcode::ICmp };
        self.add(
            Op::new(opcode, self.like(left, Type::I1)).with(Detail::Predicate(predicate)),
            &[left, right.beside(self, left)],
        )
    }

    pub(super) fn select(&self, condition: Value, if_true: impl Beside, if_false: Value) -> Value {
        self.add(
            Op::new(Opcode::Select, self.ty(if_false)),
            &[condition, if_true.beside(self, if_false), if_false],
        )
    }

    pub(super) fn cast(&self, opcode: Opcode, value: Value, ty: Type) -> Value {
        if self.ty(value) == ty { value } else { self.add(Op::new(opcode, ty), &[value]) }
    }

    /// An integer at another width.
    pub(super) fn resize(&self, value: Value, bits: u32, signed: bool) -> Value {
        let opcode = if bits < self.bits(value) {
            Opcode::Trunc
        } else if signed {
            Opcode::SExt
        } else {
            Opcode::ZExt
        };
        self.cast(opcode, value, self.like(value, Type::int(bits)))
    }

    /// The bits of each lane, as an integer.
    pub(super) fn as_int(&self, value: Value) -> Value {
        let opcode = if self.cx.scalar(self.ty(value)).is_ptr() {
            Opcode::PtrToInt
        } else {
            Opcode::BitCast
        };
        self.cast(opcode, value, self.like(value, Type::int(self.bits(value))))
    }

    pub(super) fn reinterpret(&self, int: Value, ty: Type) -> Value {
        self.cast(
            if self.cx.scalar(ty).is_ptr() { Opcode::IntToPtr } else { Opcode::BitCast },
            int,
            ty,
        )
    }

    /// A scalar is its own lane.
    pub(super) fn lane(&self, value: Value, index: u32) -> Value {
        let ty = self.ty(value);
        match value.as_constant() {
            _ if !ty.is_vector() => value,
            Some(vector) if let Some(lane) = self.cx.element(vector, index.into()) => lane.into(),
            _ => self.add(
                Op::new(Opcode::ExtractElement, self.cx.scalar(ty)),
                &[value, self.int(Type::I64, index.into())],
            ),
        }
    }

    pub(super) fn with_lane(&self, vector: Value, index: u32, lane: Value) -> Value {
        self.add(
            Op::new(Opcode::InsertElement, self.ty(vector)),
            &[vector, lane, self.int(Type::I64, index.into())],
        )
    }

    pub(super) fn vector(&self, ty: Type, mut lane: impl FnMut(u32) -> Value) -> Value {
        let len = self.cx.vector_len(ty).map_or(0, |(len, _)| len);
        (0..len).fold(self.poison(ty), |vector, index| self.with_lane(vector, index, lane(index)))
    }

    pub(super) fn shuffle(
        &self,
        left: Value,
        right: Value,
        lanes: impl Iterator<Item = u32>,
    ) -> Value {
        let lanes: Vec<_> = lanes.map(|lane| self.cx.int(Type::I32, lane.into())).collect();
        let shaped = |element| self.cx.vector_type(element, lanes.len() as u32, false);
        let mask = Detail::Mask(self.cx.aggregate(shaped(Type::I32), &lanes));
        self.add(
            Op::new(Opcode::ShuffleVector, shaped(self.cx.scalar(self.ty(left)))).with(mask),
            &[left, right],
        )
    }

    pub(super) fn member(&self, aggregate: Value, index: u32) -> Value {
        let ty = self.cx.type_at(self.ty(aggregate), &[index]).expect("a member");
        self.add(
            Op::new(Opcode::ExtractValue, ty).with(Detail::Path(self.cx.index_list(&[index]))),
            &[aggregate],
        )
    }

    pub(super) fn aggregate(&self, ty: Type, members: &[Value]) -> Value {
        (0..).zip(members).fold(self.poison(ty), |aggregate, (index, &member)| {
            self.add(
                Op::new(Opcode::InsertValue, ty).with(Detail::Path(self.cx.index_list(&[index]))),
                &[aggregate, member],
            )
        })
    }

    fn signature(&self, result: Type, args: &[Value]) -> Type {
        self.cx.function_type(
            result,
            &args.iter().map(|&arg| self.ty(arg)).collect::<SmallVec<[_; 4]>>(),
            false,
        )
    }

    fn call(&self, ty: Type, callee: Value, args: &[Value]) -> Value {
        let operands: SmallVec<[_; 4]> = args.iter().copied().chain([callee]).collect();
        self.add(
            Op::new(Opcode::Call, self.cx.signature(ty).result).with(Detail::Call(Call::plain(ty))),
            &operands,
        )
    }

    pub(super) fn library(&self, name: &str, result: Type, args: &[Value]) -> Value {
        let ty = self.signature(result, args);
        let callee = self.module.declare(&mut self.f(), name.as_bytes(), ty, AttrList::default());
        self.call(ty, callee.into(), args)
    }

    pub(super) fn intrinsic(&self, id: Intrinsic, result: Type, args: &[Value]) -> Value {
        let ty = self.signature(result, args);
        let Ok(overloads) = id.overloads(self.cx, ty) else {
            unreachable!("the intrinsic's signature")
        };
        let callee = self.module.declare_intrinsic(&mut self.f(), id, &overloads);
        self.call(ty, callee.into(), args)
    }

    /// One whose result is like its first argument.
    pub(super) fn apply(&self, id: Intrinsic, args: &[Value]) -> Value {
        self.intrinsic(id, self.ty(args[0]), args)
    }

    pub(super) fn offset(&self, address: Value, bytes: Value) -> Value {
        let ty = self.cx.address_type(self.ty(address), [self.ty(bytes)].into_iter());
        self.add(
            Op::new(Opcode::GetElementPtr, ty)
                .with(Detail::Source(Type::I8))
                .with_flags(Flags::empty()),
            &[address, bytes],
        )
    }

    pub(super) fn load(&self, ty: Type, address: Value) -> Value {
        self.f().builder(self.position.get()).load(ty, address, Align::ONE).into()
    }

    pub(super) fn store(&self, value: Value, address: Value) {
        self.f().builder(self.position.get()).store(value, address, Align::ONE);
    }

    /// Room in the frame for a value.
    pub(super) fn temporary(&self, ty: Type) -> Value {
        let alloca = litkit_ir::Alloca {
            ty,
            align: Align::at_least(16),
            inalloca: false,
            swifterror: false,
        };
        let (one, mut f) = (self.int(Type::I32, 1), self.f());
        let start = Position::Start(f.entry());
        f.builder(start)
            .add(Op::new(Opcode::Alloca, Type::PTR).with(Detail::Alloca(alloca)), &[one])
            .into()
    }

    /// Ends the block here. Returns it, a new empty one, and the one that has the rest.
    pub(super) fn split(&self) -> [Block; 3] {
        let mut f = self.f();
        let rest = f.split_block(self.position.get(), "");
        let first = f.prev_block(rest).expect("the block that was split");
        f.terminator(first).inspect(|&jump| f.erase(jump));
        [first, f.add_block("", Some(rest)), rest]
    }

    pub(super) fn at<T>(&self, position: Position, build: impl FnOnce() -> T) -> T {
        let before = self.position.replace(position);
        let result = build();
        self.position.set(before);
        result
    }

    fn end(&self, block: Block, operands: &[Value]) {
        self.at(Position::End(block), || self.add(Op::new(Opcode::Br, Type::VOID), operands));
    }

    fn phi(&self, block: Block, incoming: &[(Value, Block)]) -> Inst {
        let (ty, mut f) = (self.ty(incoming[0].0), self.f());
        let phi = f.builder(Position::Start(block)).phi(ty);
        incoming.iter().for_each(|&(value, from)| f.add_incoming(phi, value, from));
        phi
    }

    /// `otherwise`, unless the condition holds: then what `body` makes of it.
    pub(super) fn when(
        &self,
        condition: Value,
        otherwise: Option<Value>,
        body: impl FnOnce() -> Option<Value>,
    ) -> Option<Value> {
        let [first, inner, rest] = self.split();
        self.end(first, &[condition, inner.into(), rest.into()]);
        let result = self.at(Position::End(inner), body);
        self.end(inner, &[rest.into()]);
        Some(self.phi(rest, &[(otherwise?, first), (result?, inner)]).into())
    }

    /// A loop. `body` gives the next state and whether to go on. Returns the last state.
    pub(super) fn repeat<const N: usize>(
        &self,
        state: [Value; N],
        body: impl FnOnce([Value; N]) -> ([Value; N], Value),
    ) -> [Value; N] {
        let [first, inner, rest] = self.split();
        self.end(first, &[inner.into()]);
        let phis = state.map(|value| self.phi(inner, &[(value, first)]));
        let (next, goes_on) = self.at(Position::End(inner), || body(phis.map(Value::from)));
        self.end(inner, &[goes_on, inner.into(), rest.into()]);
        phis.into_iter()
            .zip(next)
            .for_each(|(phi, value)| self.f().add_incoming(phi, value, inner));
        next
    }
}
