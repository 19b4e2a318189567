//! Inline assembly as a callee.

use super::lexer::Token;
use super::{Reader, Result, check, error};
use litkit_ir::{AsmFlags, Constraint, ConstraintRole, InlineAsm, Type, Value};

impl Reader<'_> {
    /// Its type is known only after the arguments.
    #[inline]
    pub(super) fn inline_asm(&mut self) -> Result<Option<InlineAsm>> {
        if !self.lex.eat_word("asm") {
            return Ok(None);
        }
        let flags = AsmFlags::WORDS
            .iter()
            .filter(|(word, _)| self.lex.eat_word(word))
            .map(|row| row.1)
            .collect();
        let text = self.symbol()?;
        self.lex.expect(b',', "expected comma in inline asm expression")?;
        check(self.lex.token == Token::String, self.lex.start, "expected constraint string")?;
        Ok(Some(InlineAsm { ty: Type::VOID, text, constraints: self.symbol()?, flags }))
    }

    pub(super) fn checked_inline_asm(&self, asm: InlineAsm, ty: Type, at: usize) -> Result<Value> {
        use ConstraintRole::*;
        let signature = self.cx.signature(ty);
        check(!signature.variadic, at, "inline asm cannot be variadic")?;
        let Some(constraints) = Constraint::parse_all(self.cx.text(asm.constraints)) else {
            return error(at, "failed to parse constraints");
        };
        let (mut outputs, mut params, mut seen_clobber, mut seen_other) = (0, 0, false, false);
        for constraint in constraints {
            match constraint.role {
                Output => check(
                    !seen_other,
                    at,
                    "output constraint occurs after input, clobber or label constraint",
                )?,
                Input => {
                    check(!seen_clobber, at, "input constraint occurs after clobber constraint")?
                }
                Label => {
                    check(!seen_clobber, at, "label constraint occurs after clobber constraint")?
                }
                Clobber => seen_clobber = true,
            }
            seen_other |= constraint.role != Output;
            outputs += u64::from(constraint.role == Output && !constraint.indirect);
            params += usize::from(constraint.has_argument());
        }
        let fields =
            self.cx.element_count(signature.result).filter(|_| signature.result.is_struct());
        match outputs {
            0 => check(
                signature.result == Type::VOID,
                at,
                "inline asm without outputs must return void",
            )?,
            1 => check(fields.is_none(), at, "inline asm with one output cannot return struct")?,
            _ => check(
                fields == Some(outputs),
                at,
                "number of output constraints does not match number of return struct elements",
            )?,
        }
        check(
            params == signature.params.len(),
            at,
            "number of input constraints does not match number of parameters",
        )?;
        Ok(self.cx.inline_asm(InlineAsm { ty, ..asm }).into())
    }
}
