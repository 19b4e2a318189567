//! One view of instructions, intrinsics and constant expressions, which rules match on.

use crate::{Comparison, Int};
use litkit_ir::{Constant, Detail, Flags, Inst, Intrinsic, Op, Opcode, Predicate, Type, Value};

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Kind {
    /// An argument, or a constant that is no expression.
    Leaf,
    Op(Opcode),
    ICmp(Predicate),
    FCmp(Predicate),
    Call(Intrinsic),
}

impl Kind {
    #[inline]
    pub fn predicate(self) -> Option<Predicate> {
        if let Kind::ICmp(predicate) | Kind::FCmp(predicate) = self {
            Some(predicate)
        } else {
            None
        }
    }

    /// The predicate of what is known to be a comparison.
    #[inline]
    pub fn compared(self) -> Predicate {
        self.predicate().unwrap_or(Predicate::False)
    }

    /// With `flip` 1, the comparison for exchanged operands.
    #[inline]
    pub fn flipped(self, flip: usize) -> Kind {
        match self {
            Kind::ICmp(predicate) if flip == 1 => Kind::ICmp(predicate.swapped()),
            Kind::FCmp(predicate) if flip == 1 => Kind::FCmp(predicate.swapped()),
            _ => self,
        }
    }

    #[inline]
    pub fn opcode(self) -> Opcode {
        match self {
            Kind::Op(opcode) => opcode,
            Kind::ICmp(_) => Opcode::ICmp,
            Kind::FCmp(_) => Opcode::FCmp,
            Kind::Call(_) => Opcode::Call,
            Kind::Leaf => Opcode::Unreachable,
        }
    }

    /// Whether its first two operands can be exchanged, with nothing else changed.
    pub fn commutes(self) -> bool {
        use Intrinsic::*;
        match self {
            Kind::Op(opcode) => opcode.is_commutative(),
            Kind::Call(Smin | Smax | Umin | Umax | UaddSat | SaddSat | Fma | Fmuladd) => true,
            Kind::Call(Minnum | Maxnum | Minimum | Maximum | Minimumnum | Maximumnum) => true,
            Kind::Call(
                UaddWithOverflow | SaddWithOverflow | UmulWithOverflow | SmulWithOverflow,
            ) => true,
            Kind::Call(SmulFix | UmulFix | SmulFixSat | UmulFixSat) => true,
            _ => false,
        }
    }

    /// For an integer minimum or maximum, the strict predicate by which it picks its first operand.
    pub fn picks_by(self) -> Option<Predicate> {
        Some(match self {
            Kind::Call(Intrinsic::Smin) => Predicate::Slt,
            Kind::Call(Intrinsic::Smax) => Predicate::Sgt,
            Kind::Call(Intrinsic::Umin) => Predicate::Ult,
            Kind::Call(Intrinsic::Umax) => Predicate::Ugt,
            _ => return None,
        })
    }

    /// The minimum or maximum that picks its first operand where an ordering predicate holds.
    pub fn picking(predicate: Predicate) -> Kind {
        Kind::Call(match (predicate.is_signed(), predicate.is_less()) {
            (true, true) => Intrinsic::Smin,
            (true, false) => Intrinsic::Smax,
            (false, true) => Intrinsic::Umin,
            (false, false) => Intrinsic::Umax,
        })
    }

    /// The operation of a `with.overflow` or `sat` intrinsic, and whether it is signed.
    pub fn checked_operation(self) -> Option<(Opcode, bool)> {
        use Intrinsic::*;
        let Kind::Call(id) = self else { return None };
        let opcode = match id {
            UaddWithOverflow | SaddWithOverflow | UaddSat | SaddSat => Opcode::Add,
            UsubWithOverflow | SsubWithOverflow | UsubSat | SsubSat => Opcode::Sub,
            UmulWithOverflow | SmulWithOverflow => Opcode::Mul,
            _ => return None,
        };
        Some((opcode, id.name().starts_with('s')))
    }
}

impl From<Opcode> for Kind {
    fn from(opcode: Opcode) -> Kind {
        Kind::Op(opcode)
    }
}

impl From<Intrinsic> for Kind {
    fn from(id: Intrinsic) -> Kind {
        Kind::Call(id)
    }
}

impl From<Predicate> for Kind {
    #[inline]
    fn from(predicate: Predicate) -> Kind {
        if predicate.is_float() { Kind::FCmp(predicate) } else { Kind::ICmp(predicate) }
    }
}

impl PartialEq<Opcode> for Kind {
    #[inline]
    fn eq(&self, opcode: &Opcode) -> bool {
        matches!(self, Kind::Op(own) if own == opcode)
    }
}

impl PartialEq<Intrinsic> for Kind {
    #[inline]
    fn eq(&self, id: &Intrinsic) -> bool {
        matches!(self, Kind::Call(own) if own == id)
    }
}

/// An operation and its first three operands.
#[derive(Clone, Copy, Debug)]
pub struct Term {
    pub kind: Kind,
    pub flags: Flags,
    pub ty: Type,
    /// Those that it lacks are `false`.
    pub args: [Value; 3],
    /// `false` if it is only being considered.
    pub value: Value,
}

impl Term {
    /// One that is only being considered.
    #[inline]
    pub fn new(kind: impl Into<Kind>, flags: Flags, ty: Type, operands: &[Value]) -> Term {
        let none = Constant::FALSE.into();
        let args = match *operands {
            [] => [none; 3],
            [a] => [a, none, none],
            [a, b] => [a, b, none],
            [a, b, c, ..] => [a, b, c],
        };
        Term { kind: kind.into(), flags, ty, args, value: none }
    }

    /// The operation of an instruction that is not a call, and needs no further detail.
    pub fn op(&self) -> Op {
        let op = Op::new(self.kind.opcode(), self.ty).with_flags(self.flags);
        op.with(self.kind.predicate().map_or(Detail::None, Detail::Predicate))
    }

    /// The operand of a binary operation that is not `one`, if `one` is an operand.
    pub fn other(&self, one: Value) -> Option<Value> {
        let [a, b, _] = self.args;
        if a == one { Some(b) } else { (b == one).then_some(a) }
    }
}

/// What a rule can give as an operand or a result. A literal takes its type from its place.
#[derive(Clone, Copy)]
pub enum Operand {
    Value(Value),
    Int(Int),
    Number(crate::Float),
    Literal(i32),
    Float(f64),
    SignedMin,
    SignedMax,
    SignIndex,
    Undef,
    Poison,
}

/// What Rust code in a rule can evaluate to. `None` abandons the rule.
pub trait Outcome {
    fn operand(self) -> Option<Operand>;
}

impl<T: Outcome> Outcome for Option<T> {
    #[inline]
    fn operand(self) -> Option<Operand> {
        self?.operand()
    }
}

macro_rules! outcomes {
    ($($ty:ty => $make:expr,)*) => {$(
        impl Outcome for $ty {
            #[inline]
            fn operand(self) -> Option<Operand> {
                Some($make(self))
            }
        }
    )*};
}

outcomes! {
    Value => Operand::Value,
    Int => Operand::Int,
    crate::Float => Operand::Number,
    Constant => |constant: Constant| Operand::Value(constant.into()),
    Inst => |inst: Inst| Operand::Value(inst.into()),
    bool => |value| Operand::Int(Int::bool(value)),
    u32 => |count| Operand::Literal(count as i32),
}
