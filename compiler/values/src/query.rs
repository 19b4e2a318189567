//! The place from which questions about values are asked, and the simplest of those questions.

use crate::{Float, Folder, Int, Kind, Operand, Term};
use litkit_analysis::Dominators;
use litkit_ir::{
    ApInt, Constant, ConstantKind, Context, Detail, Flags, Function, Inst, Module, Op, Opcode,
    Type, Value,
};

#[derive(Clone, Copy)]
pub struct Query<'a> {
    pub module: &'a Module,
    pub f: &'a Function,
    pub cx: &'static Context,
    pub dominators: Option<&'a Dominators>,
    /// Answers need only hold here, so they may use the branches and assumptions that lead to it.
    pub context: Option<Inst>,
    /// Whether `undef` may be taken for whichever value suits. Not if it is used again.
    pub(crate) picks_undef: bool,
    /// The one lane of vectors that known bits are asked for, if not all.
    pub(crate) lane: Option<u16>,
    /// How many operands deep the question is already.
    pub(crate) depth: u8,
    /// How many more simplifications may be tried inside each other.
    pub(crate) attempts: u8,
}

impl<'a> Query<'a> {
    #[inline]
    pub fn new(module: &'a Module, f: &'a Function) -> Query<'a> {
        Query {
            module,
            f,
            cx: f.cx,
            dominators: None,
            context: None,
            picks_undef: true,
            lane: None,
            depth: 0,
            attempts: 2,
        }
    }

    /// They must be up to date.
    #[inline]
    pub fn with_dominators(self, dominators: &'a Dominators) -> Query<'a> {
        Query { dominators: Some(dominators), ..self }
    }

    /// The instruction must be in a block.
    #[inline]
    pub fn at(self, inst: Inst) -> Query<'a> {
        Query { context: Some(inst), ..self }
    }

    /// For a question that is already this many operands deep, and so looks less far.
    pub fn at_depth(self, depth: u8) -> Query<'a> {
        Query { depth, ..self }
    }

    /// For simplifications that are only tried in passing.
    pub fn shallow(self) -> Query<'a> {
        Query { attempts: 0, depth: 5, ..self }
    }

    pub(crate) fn without_undef(self) -> Query<'a> {
        Query { picks_undef: false, ..self }
    }

    /// What rules call on whatever they are given.
    #[inline]
    pub fn query(&self) -> Query<'a> {
        *self
    }

    pub fn folder(&self) -> Folder<'a> {
        Folder::for_function(self.module, self.f.global())
    }

    /// The same, for asking about an operand, unless the question has gone far enough.
    #[inline]
    pub(crate) fn deeper(&self) -> Option<Query<'a>> {
        (self.depth < 6).then_some(Query { depth: self.depth + 1, ..*self })
    }

    #[inline]
    pub fn ty(&self, value: Value) -> Type {
        self.f.ty(value)
    }

    /// The width of a type's numbers or pointers; 0 if it has none.
    #[inline]
    pub fn bits_of(&self, ty: Type) -> u32 {
        ty.int_bits().unwrap_or_else(|| self.other_bits(ty))
    }

    fn other_bits(&self, ty: Type) -> u32 {
        match self.cx.scalar(ty).address_space() {
            Some(space) => self.module.layout.pointer_bits(space),
            None => self.cx.scalar_bits(ty).unwrap_or(0),
        }
    }

    #[inline]
    pub fn bits(&self, value: Value) -> u32 {
        self.bits_of(self.ty(value))
    }

    pub fn is_bool(&self, value: Value) -> bool {
        self.cx.scalar(self.ty(value)) == Type::I1
    }

    /// Whether it is an integer, or a vector of them, that an [`Int`] can hold.
    pub fn is_int(&self, value: Value) -> bool {
        self.cx.scalar(self.ty(value)).int_bits().is_some_and(|bits| bits <= Int::MAX_BITS)
    }

    /// Whether it has one use.
    pub fn is_one(&self, value: Value) -> bool {
        self.f.has_one_use(value)
    }

    pub fn flags(&self, value: Value) -> Flags {
        value.as_inst().map_or(Flags::empty(), |inst| self.f.op(inst).flags)
    }

    pub fn term(&self, value: Value) -> Term {
        let term = match (value.as_inst(), value.as_constant()) {
            (Some(inst), _) => self.term_of(self.f.op(inst), self.f.operands(inst)),
            (_, Some(constant)) if constant.interned_index().is_some() => {
                self.constant_term(constant)
            }
            _ => Term::new(Kind::Leaf, Flags::empty(), self.ty(value), &[]),
        };
        Term { value, ..term }
    }

    #[inline]
    pub(crate) fn term_of(&self, op: &Op, operands: &[Value]) -> Term {
        let kind = match op.detail {
            Detail::Predicate(predicate) => predicate.into(),
            Detail::Call(_) if op.opcode == Opcode::Call => {
                let callee = operands.last().and_then(|callee| callee.as_global());
                callee
                    .and_then(|callee| self.module[callee].intrinsic())
                    .map_or(Kind::Op(Opcode::Call), Kind::Call)
            }
            _ => Kind::Op(op.opcode),
        };
        Term::new(kind, op.flags, op.ty, operands)
    }

    fn constant_term(&self, constant: Constant) -> Term {
        let mut term = Term::new(Kind::Leaf, Flags::empty(), self.cx.constant_type(constant), &[]);
        if let ConstantKind::Expr(expr) = self.cx.constant(constant) {
            (term.kind, term.flags) = (Kind::Op(expr.opcode), expr.flags);
            term.args
                .iter_mut()
                .zip(expr.operands)
                .for_each(|(arg, &operand)| *arg = operand.into());
        }
        term
    }

    /// The operations that make its operands. For the others, any leaf.
    pub fn operand_terms(&self, root: &Term) -> [Term; 3] {
        let absent = Term::new(Kind::Leaf, Flags::empty(), Type::I1, &[]);
        let [a, b, c] = root.args;
        let of = |value: Value| {
            if value.as_inst().is_some()
                || value.as_constant().is_some_and(|constant| constant.interned_index().is_some())
            {
                self.term(value)
            } else {
                absent
            }
        };
        [of(a), of(b), of(c)]
    }

    /// The two conditions of an `and` or an `or` of `i1`s, or of a `select` that acts as one.
    pub fn as_logical(&self, term: &Term, is_and: bool) -> Option<Term> {
        let [a, b, c] = term.args;
        let opcode = if is_and { Opcode::And } else { Opcode::Or };
        let (other, fixed) = if is_and { (b, c) } else { (c, b) };
        let second = match term.kind {
            kind if kind == opcode => b,
            Kind::Op(Opcode::Select)
                if self.int(fixed) == Some(Int::bool(!is_and)) && self.ty(a) == term.ty =>
            {
                other
            }
            _ => return None,
        };
        (self.cx.scalar(term.ty) == Type::I1).then_some(Term { args: [a, second, c], ..*term })
    }

    /// What `value` is the bitwise complement of.
    pub fn as_not(&self, value: Value) -> Option<Value> {
        let &[a, b] = self.f.operands(self.f.as_opcode(value, Opcode::Xor)?) else { return None };
        [(a, b), (b, a)]
            .into_iter()
            .find(|&(_, mask)| self.int(mask).is_some_and(|mask| mask == -1))
            .map(|(a, _)| a)
    }

    /// The value in every lane of a vector that is made by broadcasting it.
    pub(crate) fn splat_value(&self, vector: Value) -> Option<Value> {
        if let Some(constant) = vector.as_constant() {
            return self.cx.splat_lane(constant).map(Value::from);
        }
        let shuffle = self.f.as_opcode(vector, Opcode::ShuffleVector)?;
        let insert = self.term(self.f.operand(shuffle, 0));
        let is_splat =
            self.cx.is_zero(self.f.op(shuffle).mask()?) && insert.kind == Opcode::InsertElement;
        (is_splat && self.cx.as_u64(insert.args[2]) == Some(0)).then_some(insert.args[1])
    }
}

/// Constants.
impl Query<'_> {
    /// What all lanes hold; if `lenient`, all that are not poison.
    fn lane(&self, value: Value, lenient: bool) -> Option<Constant> {
        let constant = value.as_constant()?;
        match self.cx.constant(constant) {
            ConstantKind::Aggregate(lanes) if lenient && self.ty(value).is_vector() => {
                let mut defined = lanes.iter().copied().filter(|&lane| !self.cx.is_poison(lane));
                defined.next().filter(|&first| defined.all(|lane| lane == first))
            }
            _ => self.cx.splat_lane(constant),
        }
    }

    /// The integer in every lane of a constant; if `lenient`, in all that are not poison.
    #[inline]
    pub fn int_lanes(&self, value: Value, lenient: bool) -> Option<Int> {
        self.int_of(value.as_constant()?, lenient)
    }

    fn int_of(&self, constant: Constant, lenient: bool) -> Option<Int> {
        match self.cx.constant(constant) {
            ConstantKind::Int(word) => {
                Some(Int::new(self.cx.constant_type(constant).int_bits()?, word.into()))
            }
            ConstantKind::Global(_) => None,
            _ => Int::from_ap(&self.cx.as_int(self.lane(constant.into(), lenient)?)?),
        }
    }

    /// The integer in every lane of a constant.
    #[inline]
    pub fn int(&self, value: Value) -> Option<Int> {
        self.int_lanes(value, false)
    }

    /// The number in every lane of a constant that is not poison.
    pub fn float(&self, value: Value) -> Option<Float> {
        self.folder().as_float(self.lane(value, true)?)
    }

    /// Whether it is a constant without addresses or expressions in it.
    #[inline]
    pub fn is_immediate(&self, value: Value) -> bool {
        value.as_constant().is_some_and(|constant| self.folder().is_immediate(constant))
    }

    /// Whether it is poison, or `undef` that may be taken for any value.
    pub fn is_undef(&self, value: Value) -> bool {
        value.as_constant().is_some_and(|constant| match self.cx.constant(constant) {
            ConstantKind::Undef => self.picks_undef,
            kind => kind == ConstantKind::Poison,
        })
    }

    pub fn is_poison(&self, value: Value) -> bool {
        value.as_constant().is_some_and(|constant| self.cx.is_poison(constant))
    }

    pub fn is_null(&self, value: Value) -> bool {
        value.as_constant().is_some_and(|constant| self.cx.is_zero(constant))
    }

    #[inline]
    pub fn is_literal(&self, value: Value, literal: Operand, lenient: bool) -> bool {
        value.as_constant().is_some() && self.constant_is(value, literal, lenient)
    }

    fn constant_is(&self, value: Value, literal: Operand, lenient: bool) -> bool {
        match (literal, self.int_lanes(value, lenient)) {
            (Operand::Undef, _) => self.is_undef(value),
            (Operand::Poison, _) => self.is_poison(value),
            (Operand::Literal(number), Some(int)) => int == number,
            (Operand::Int(wanted), Some(int)) => int == wanted,
            (Operand::SignedMin, Some(int)) => int.is_signed_min(),
            (Operand::SignedMax, Some(int)) => int.is_signed_max(),
            (Operand::SignIndex, Some(int)) => int.amount() == int.bits() - 1,
            (Operand::Float(number), _) => {
                self.float(value).is_some_and(|float| float == Float::of(float.ty, number))
            }
            (Operand::Literal(number), None) => self.lane(value, lenient).is_some_and(|lane| {
                let ty = self.cx.constant_type(lane);
                if ty.is_int() {
                    lane == self.cx.int(ty, number.into())
                } else {
                    number == 0 && self.cx.is_zero(lane)
                }
            }),
            _ => false,
        }
    }

    /// An integer in each lane of `shape`, or alone if that is no vector.
    pub fn constant(&self, shape: Type, value: Int) -> Value {
        self.folder().int(shape, value).into()
    }

    /// The value of a rule's operand. A literal gets the type `like`; a number, the lanes of `shape`.
    pub fn resolve(&self, operand: Operand, like: Type, shape: Type) -> Value {
        let cx = self.cx;
        Value::from(match operand {
            Operand::Value(value) => return value,
            Operand::Int(value) => self.folder().int(shape, value),
            Operand::Number(value) => cx.float(cx.with_scalar(shape, value.ty), value.bits),
            Operand::Literal(0) => cx.zero(like),
            Operand::Literal(value) => cx.int(like, value.into()),
            Operand::Float(value) if cx.scalar(like) == Type::PPC_FP128 => {
                cx.float(like, value.to_bits().into())
            }
            Operand::Float(value) => cx.float(like, Float::of(cx.scalar(like), value).bits),
            Operand::SignedMin => cx.ap_int(like, &ApInt::signed_min(self.bits_of(like))),
            Operand::SignedMax => cx.ap_int(like, &ApInt::signed_max(self.bits_of(like))),
            Operand::SignIndex => cx.int(like, (self.bits_of(like) - 1).into()),
            Operand::Undef => cx.undef(like),
            Operand::Poison => cx.poison(like),
        })
    }
}
