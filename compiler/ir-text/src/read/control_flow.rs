//! Terminators and exception pads.

use super::instructions::Values;
use super::lexer::Token;
use super::{Reader, Result, check, error};
use litkit_ir::{Detail, Inst, Op, Opcode, Type, Value};
use rustc_hash::FxHashSet;
use smallvec::smallvec;

impl Reader<'_> {
    pub(super) fn control_flow(&mut self, opcode: Opcode) -> Result<Inst> {
        let mut op = Op::new(opcode, if opcode.is_eh_pad() { Type::TOKEN } else { Type::VOID });
        let operands = match opcode {
            Opcode::Ret => self.returned()?,
            Opcode::Br => self.branch()?,
            Opcode::Switch => self.switch()?,
            Opcode::IndirectBr => self.indirect_branch()?,
            Opcode::Resume => smallvec![self.typed_value()?],
            Opcode::CleanupRet | Opcode::CatchRet => self.pad_exit(opcode)?,
            Opcode::CatchSwitch => self.catch_switch(&mut op)?,
            Opcode::CatchPad | Opcode::CleanupPad => self.funclet_pad(opcode)?,
            Opcode::LandingPad => self.landing_pad(&mut op)?,
            _ => Values::new(),
        };
        Ok(self.f.create(op, &operands))
    }

    fn returned(&mut self) -> Result<Values> {
        let (at, ty) = (self.lex.start, self.type_or_void()?);
        let value = (ty != Type::VOID).then(|| self.value(ty)).transpose()?;
        if ty != self.f.return_type() {
            return error(
                at,
                format!(
                    "value doesn't match function result type '{}'",
                    self.show(self.f.return_type())
                ),
            );
        }
        Ok(value.into_iter().collect())
    }

    fn branch(&mut self) -> Result<Values> {
        let (at, first) = (self.lex.start, self.typed_value()?);
        if first.as_block().is_some() {
            return Ok(smallvec![first]);
        }
        check(self.f.ty(first) == Type::I1, at, "branch condition must have 'i1' type")?;
        self.lex.expect(b',', "expected ',' after branch condition")?;
        let if_true = self.target()?;
        self.lex.expect(b',', "expected ',' after true destination")?;
        Ok(smallvec![first, if_true, self.target()?])
    }

    fn switch(&mut self) -> Result<Values> {
        let (at, condition) =
            (self.lex.start, self.typed_value_then_comma("expected ',' after switch condition")?);
        let mut operands: Values = smallvec![condition, self.target()?];
        self.lex.expect(b'[', "expected '[' with switch table")?;
        check(self.f.ty(condition).is_int(), at, "switch condition must have integer type")?;
        let mut seen = FxHashSet::default();
        while !self.lex.eat(b']') {
            let (at, case) =
                (self.lex.start, self.typed_value_then_comma("expected ',' after case value")?);
            operands.extend([case, self.target()?]);
            check(seen.insert(case), at, "duplicate case value in switch")?;
            check(self.cx.as_int(case).is_some(), at, "case value is not a constant integer")?;
        }
        Ok(operands)
    }

    fn indirect_branch(&mut self) -> Result<Values> {
        let (at, address) =
            (self.lex.start, self.typed_value_then_comma("expected ',' after indirectbr address")?);
        self.lex.expect(b'[', "expected '[' with indirectbr")?;
        check(self.f.ty(address).is_ptr(), at, "indirectbr address must have pointer type")?;
        let mut operands = smallvec![address];
        self.targets_until_bracket(&mut operands).map(|()| operands)
    }

    pub(super) fn targets_until_bracket(&mut self, operands: &mut Values) -> Result<()> {
        self.list_until(b']', "expected ']' at end of block list", |r| {
            r.target().map(|target| operands.push(target))
        })
    }

    /// `to caller`, or a block.
    fn unwind_destination(&mut self, name: &str) -> Result<Option<Value>> {
        if !self.lex.eat_word("to") {
            return self.target().map(Some);
        }
        self.lex.expect_word("caller", &format!("expected 'caller' in {name}")).map(|()| None)
    }

    fn pad_exit(&mut self, opcode: Opcode) -> Result<Values> {
        self.lex.expect_word("from", &format!("expected 'from' after {}", opcode.name()))?;
        let pad = self.value(Type::TOKEN)?;
        if opcode == Opcode::CatchRet {
            self.lex.expect_word("to", "expected 'to' in catchret")?;
            return Ok(smallvec![pad, self.target()?]);
        }
        self.lex.expect_word("unwind", "expected 'unwind' in cleanupret")?;
        Ok(std::iter::once(pad).chain(self.unwind_destination("cleanupret")?).collect())
    }

    /// `within …`
    fn parent_pad(&mut self, opcode: Opcode) -> Result<Value> {
        self.lex.expect_word("within", &format!("expected 'within' after {}", opcode.name()))?;
        let is_local = matches!(self.lex.token, Token::Local | Token::NumberedLocal);
        if !is_local && (opcode == Opcode::CatchPad || !self.lex.at_word("none")) {
            return self.lex.fail_here(format!("expected scope value for {}", opcode.name()));
        }
        self.value(Type::TOKEN)
    }

    fn catch_switch(&mut self, op: &mut Op) -> Result<Values> {
        let mut operands: Values = smallvec![self.parent_pad(op.opcode)?];
        self.lex.expect(b'[', "expected '[' with catchswitch labels")?;
        self.comma_list(|r| r.target().map(|handler| operands.push(handler)))?;
        self.lex.expect(b']', "expected ']' after catchswitch labels")?;
        self.lex.expect_word("unwind", "expected 'unwind' after catchswitch scope")?;
        if let Some(destination) = self.unwind_destination("catchswitch")? {
            operands.insert(1, destination);
            op.detail = Detail::HasUnwind;
        }
        Ok(operands)
    }

    fn funclet_pad(&mut self, opcode: Opcode) -> Result<Values> {
        let (parent, mut operands) = (self.parent_pad(opcode)?, Values::new());
        self.lex.expect(b'[', "expected '[' in catchpad/cleanuppad")?;
        self.list_until(b']', "expected ',' in argument list", |r| {
            r.typed_argument().map(|arg| operands.push(arg))
        })?;
        operands.push(parent);
        Ok(operands)
    }

    fn landing_pad(&mut self, op: &mut Op) -> Result<Values> {
        op.ty = self.ty()?;
        if self.lex.eat_word("cleanup") {
            op.detail = Detail::Cleanup;
        }
        let mut clauses = Values::new();
        while let Some(is_filter) = self.lex.listed_word(&[("catch", false), ("filter", true)]) {
            let (at, clause) = (self.lex.start, self.typed_value()?);
            let message = if is_filter {
                "'filter' clause has an invalid type"
            } else {
                "'catch' clause has an invalid type"
            };
            check(self.f.ty(clause).is_array() == is_filter, at, message)?;
            check(clause.as_constant().is_some(), at, "clause argument must be a constant")?;
            clauses.push(clause);
        }
        Ok(clauses)
    }
}
