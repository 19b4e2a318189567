//! Instructions that compute a value from their operands.

use super::lexer::Token;
use super::tokens::look_up;
use super::{Reader, Result, check, error};
use litkit_ir::{
    Constant, ConstantKind, Detail, Flags, Inst, Op, Opcode, Predicate, TailKind, Type, Value,
};
use smallvec::SmallVec;

pub(super) type Values = SmallVec<[Value; 8]>;

impl Reader<'_> {
    /// The instruction is in no block yet.
    pub(super) fn instruction(&mut self) -> Result<Inst> {
        use Opcode::*;
        let at = self.lex.start;
        let Some(opcode) = self.lex.keyword(Opcode::from_name) else { return self.tail_call() };
        let at = if opcode == Call { self.lex.start } else { at };
        let flags = self.flags(opcode);
        let inst = match opcode {
            Load => self.load(),
            Store => self.store(),
            Alloca => self.alloca(),
            GetElementPtr => self.address(),
            Fence => self.fence(),
            CmpXchg => self.compare_exchange(),
            AtomicRmw => self.read_modify_write(),
            Call | Invoke | CallBr => self.call(opcode, None),
            ICmp | FCmp => self.comparison(opcode),
            FNeg | Freeze => self.unary(opcode),
            Phi => self.phi(),
            Select => self.select(),
            VaArg => self.va_arg(),
            ExtractElement | InsertElement | ShuffleVector => self.vector_instruction(opcode),
            ExtractValue | InsertValue => self.aggregate_instruction(opcode),
            _ if opcode.is_binary() => self.binary(opcode),
            _ if opcode.is_cast() => self.cast(opcode),
            _ => self.control_flow(opcode),
        }?;
        self.set_flags(inst, flags, at)
    }

    fn tail_call(&mut self) -> Result<Inst> {
        check(
            self.lex.token != Token::End,
            self.lex.start,
            "found end of file when expecting more instructions",
        )?;
        let tail = self.lex.expect_keyword(TailKind::from_name, "expected instruction opcode")?;
        self.lex.expect_word("call", "expected 'tail call', 'musttail call', or 'notail call'")?;
        let (at, flags) = (self.lex.start, self.flags(Opcode::Call));
        let inst = self.call(Opcode::Call, Some(tail))?;
        self.set_flags(inst, flags, at)
    }

    #[inline]
    pub(super) fn flags(&mut self, opcode: Opcode) -> Flags {
        let (allowed, mut flags) = (opcode.allowed_flags(), Flags::empty());
        let meaning =
            |word: &[u8]| look_up(Flags::WORDS, word).filter(|&flag| allowed.contains(flag));
        while !allowed.is_empty()
            && let Some(flag) = self.lex.keyword(meaning)
        {
            flags |= flag;
        }
        flags
    }

    #[inline]
    fn set_flags(&mut self, inst: Inst, flags: Flags, at: usize) -> Result<Inst> {
        let op = self.f.op_mut(inst);
        op.flags = flags;
        let depends_on_type = matches!(op.opcode, Opcode::Call | Opcode::Phi | Opcode::Select);
        if !flags.is_empty() && depends_on_type && !self.cx.takes_fast_math(op.ty) {
            let name = op.opcode.name();
            return error(
                at,
                format!(
                    "fast-math-flags specified for {name} without floating-point scalar or vector return type"
                ),
            );
        }
        Ok(inst)
    }

    /// A typed value, and the comma after it.
    #[inline]
    pub(super) fn typed_value_then_comma(&mut self, message: &str) -> Result<Value> {
        let value = self.typed_value()?;
        self.lex.expect(b',', message).map(|()| value)
    }

    fn unary(&mut self, opcode: Opcode) -> Result<Inst> {
        let (at, value) = (self.lex.start, self.typed_value()?);
        let ty = self.f.ty(value);
        check(
            opcode == Opcode::Freeze || self.cx.scalar(ty).is_float(),
            at,
            "invalid operand type for instruction",
        )?;
        Ok(self.f.create(Op::new(opcode, ty), &[value]))
    }

    fn binary(&mut self, opcode: Opcode) -> Result<Inst> {
        use Opcode::*;
        let (at, logical) = (self.lex.start, matches!(opcode, And | Or | Xor));
        let left = self.typed_value_then_comma(if logical {
            "expected ',' in logical operation"
        } else {
            "expected ',' in arithmetic operation"
        })?;
        let ty = self.f.ty(left);
        let right = self.value(ty)?;
        let scalar = self.cx.scalar(ty);
        let fits = if matches!(opcode, FAdd | FSub | FMul | FDiv | FRem) {
            scalar.is_float()
        } else {
            scalar.is_int()
        };
        check(
            fits,
            at,
            if logical {
                "instruction requires integer or integer vector operands"
            } else {
                "invalid operand type for instruction"
            },
        )?;
        Ok(self.f.create(Op::new(opcode, ty), &[left, right]))
    }

    fn comparison(&mut self, opcode: Opcode) -> Result<Inst> {
        let is_float = opcode == Opcode::FCmp;
        let message = if is_float {
            "expected fcmp predicate (e.g. 'oeq')"
        } else {
            "expected icmp predicate (e.g. 'eq')"
        };
        let predicate = self.lex.expect_keyword(|word| Predicate::parse(opcode, word), message)?;
        let (at, left) =
            (self.lex.start, self.typed_value_then_comma("expected ',' after compare value")?);
        let ty = self.f.ty(left);
        let (right, scalar) = (self.value(ty)?, self.cx.scalar(ty));
        check(!is_float || scalar.is_float(), at, "fcmp requires floating point operands")?;
        check(
            is_float || scalar.is_int() || scalar.is_ptr(),
            at,
            "icmp requires integer operands",
        )?;
        let op =
            Op::new(opcode, self.cx.with_scalar(ty, Type::I1)).with(Detail::Predicate(predicate));
        Ok(self.f.create(op, &[left, right]))
    }

    fn cast(&mut self, opcode: Opcode) -> Result<Inst> {
        let (at, value) = (self.lex.start, self.typed_value()?);
        self.lex.expect_word("to", "expected 'to' after cast value")?;
        let ty = self.ty()?;
        self.check_cast(at, opcode, self.f.ty(value), ty)?;
        Ok(self.f.create(Op::new(opcode, ty), &[value]))
    }

    fn select(&mut self) -> Result<Inst> {
        let (at, condition) =
            (self.lex.start, self.typed_value_then_comma("expected ',' after select condition")?);
        let (if_true, if_false) =
            (self.typed_value_then_comma("expected ',' after select value")?, self.typed_value()?);
        let (cx, mask, ty) = (self.cx, self.f.ty(condition), self.f.ty(if_true));
        check(ty == self.f.ty(if_false), at, "both values to select must have same type")?;
        check(ty != Type::TOKEN, at, "select values cannot have token type")?;
        if mask.is_vector() {
            check(
                cx.scalar(mask) == Type::I1,
                at,
                "vector select condition element type must be i1",
            )?;
            check(ty.is_vector(), at, "selected values for vector select must be vectors")?;
            let message = "vector select requires selected vectors \
                to have the same vector length as select condition";
            check(cx.vector_len(mask) == cx.vector_len(ty), at, message)?;
        }
        check(cx.scalar(mask) == Type::I1, at, "select condition must be i1 or <n x i1>")?;
        Ok(self.f.create(Op::new(Opcode::Select, ty), &[condition, if_true, if_false]))
    }

    fn phi(&mut self) -> Result<Inst> {
        let (at, ty) = (self.lex.start, self.ty()?);
        check(self.cx.is_first_class(ty), at, "phi node must have first class type")?;
        let phi = self.f.create(Op::new(Opcode::Phi, ty), &[]);
        let mut more = self.lex.at(b'[');
        while more {
            self.lex.expect(b'[', "expected '[' in phi value list")?;
            let value = self.value(ty)?;
            self.lex.expect(b',', "expected ',' after insertelement value")?;
            let (at, from) = (self.lex.start, self.value(Type::LABEL)?);
            let Some(from) = from.as_block() else { return error(at, "expected a basic block") };
            self.lex.expect(b']', "expected ']' in phi value list")?;
            self.f.add_incoming(phi, value, from);
            more = self.more_operands();
        }
        Ok(phi)
    }

    fn va_arg(&mut self) -> Result<Inst> {
        let list = self.typed_value_then_comma("expected ',' after vaarg operand")?;
        let (at, ty) = (self.lex.start, self.ty()?);
        check(self.cx.is_first_class(ty), at, "va_arg requires operand with first class type")?;
        Ok(self.f.create(Op::new(Opcode::VaArg, ty), &[list]))
    }

    /// The type of an `extractelement`, `insertelement` or `shufflevector`, if its operands fit.
    pub(super) fn vector_result(&self, opcode: Opcode, operands: &[Value]) -> Option<Type> {
        let (cx, ty) = (self.cx, |index: usize| self.f.ty(operands[index]));
        let (vector, (len, scalable)) = (ty(0), cx.vector_len(ty(0))?);
        match opcode {
            Opcode::ExtractElement => ty(1).is_int().then(|| cx.scalar(vector)),
            Opcode::InsertElement => {
                (ty(1) == cx.scalar(vector) && ty(2).is_int()).then_some(vector)
            }
            _ => {
                let in_range = |lane: &Constant| {
                    cx.is_undef_or_poison(*lane)
                        || cx.as_u64(*lane).is_some_and(|lane| lane < 2 * u64::from(len))
                };
                let mask_fits = match cx.constant(operands[2].as_constant()?) {
                    ConstantKind::Zero | ConstantKind::Undef | ConstantKind::Poison => true,
                    ConstantKind::Splat(lane) => !scalable && in_range(&lane),
                    ConstantKind::Aggregate(lanes) => lanes.iter().all(in_range),
                    _ => false,
                };
                let shaped = ty(1) == vector
                    && cx.scalar(ty(2)) == Type::I32
                    && cx.vector_len(ty(2))?.1 == scalable;
                (shaped && mask_fits).then(|| cx.with_scalar(ty(2), cx.scalar(vector)))
            }
        }
    }

    fn vector_instruction(&mut self, opcode: Opcode) -> Result<Inst> {
        let (at, mut operands) = (self.lex.start, Values::new());
        let commas: &[&str] = match opcode {
            Opcode::ExtractElement => &["expected ',' after extract value"],
            Opcode::InsertElement => &["expected ',' after insertelement value"; 2],
            _ => &["expected ',' after shuffle mask", "expected ',' after shuffle value"],
        };
        for message in commas {
            operands.push(self.typed_value_then_comma(message)?);
        }
        operands.push(self.typed_value()?);
        let Some(ty) = self.vector_result(opcode, &operands) else {
            return error(at, format!("invalid {} operands", opcode.name()));
        };
        let mask =
            (opcode == Opcode::ShuffleVector).then(|| operands.pop()?.as_constant()).flatten();
        let detail =
            mask.map_or(Detail::None, |mask| Detail::Mask(self.undef_lanes_as_poison(mask)));
        Ok(self.f.create(Op::new(opcode, ty).with(detail), &operands))
    }

    fn undef_lanes_as_poison(&self, mask: Constant) -> Constant {
        let ty = self.cx.constant_type(mask);
        match self.cx.constant(mask) {
            ConstantKind::Undef => self.cx.poison(ty),
            ConstantKind::Aggregate(lanes) => self.cx.aggregate(
                ty,
                &lanes.iter().map(|&lane| self.undef_lanes_as_poison(lane)).collect::<Vec<_>>(),
            ),
            _ => mask,
        }
    }

    fn aggregate_instruction(&mut self, opcode: Opcode) -> Result<Inst> {
        let (at, aggregate) = (self.lex.start, self.typed_value()?);
        let mut inserted = None;
        if opcode == Opcode::InsertValue {
            self.lex.expect(b',', "expected comma after insertvalue operand")?;
            inserted = Some((self.lex.start, self.typed_value()?));
        }
        check(self.lex.at(b','), self.lex.start, "expected ',' as start of index list")?;
        let mut path = SmallVec::<[u32; 4]>::new();
        while self.more_operands() {
            path.push(self.lex.u32()?);
        }
        check(!path.is_empty(), self.lex.start, "expected index")?;
        let (ty, name) = (self.f.ty(aggregate), opcode.name());
        if !ty.is_aggregate() {
            return error(at, format!("{name} operand must be aggregate type"));
        }
        let Some(field) = self.cx.type_at(ty, &path) else {
            return error(at, format!("invalid indices for {name}"));
        };
        let detail = Detail::Path(self.cx.index_list(&path));
        match inserted {
            None => Ok(self.f.create(Op::new(opcode, field).with(detail), &[aggregate])),
            Some((_, value)) if self.f.ty(value) == field => {
                Ok(self.f.create(Op::new(opcode, ty).with(detail), &[aggregate, value]))
            }
            Some((at, value)) => {
                let (actual, field) = (self.show(self.f.ty(value)), self.show(field));
                error(
                    at,
                    format!(
                        "insertvalue operand and field disagree in type: '{actual}' instead of '{field}'"
                    ),
                )
            }
        }
    }
}
