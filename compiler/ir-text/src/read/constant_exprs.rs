//! The constants that spell out their own type: expressions, strings and booleans.

use super::{Reader, Result, check, error};
use litkit_ir::{Constant, ConstantExpr, Opcode, Type, Value};
use smallvec::SmallVec;

/// Whether an opcode had a constant expression in earlier versions of the language.
fn was_expression(opcode: Opcode) -> bool {
    use Opcode::*;
    opcode.is_binary()
        || opcode.is_cast()
        || matches!(opcode, FNeg | ICmp | FCmp | Select | ExtractValue | InsertValue)
}

impl Reader<'_> {
    pub(super) fn self_typed_constant(&mut self) -> Result<Constant> {
        let at = self.lex.start;
        if let Some(value) = self.lex.listed_word(&[("true", true), ("false", false)]) {
            return Ok(Constant::bool(value));
        }
        if self.lex.eat_word("c") {
            check(self.lex.token == super::Token::String, self.lex.start, "expected string")?;
            return Ok(self.cx.bytes(&self.lex.string()?));
        }
        if self.lex.eat_word("ptrauth") {
            return self.ptr_auth(at);
        }
        match self
            .lex
            .keyword(Opcode::from_name)
            .filter(|&opcode| was_expression(opcode) || ConstantExpr::supports(opcode))
        {
            None => error(at, "expected value token"),
            Some(opcode) if !ConstantExpr::supports(opcode) => {
                error(at, format!("{} constexprs are no longer supported", opcode.name()))
            }
            Some(opcode) if opcode.is_cast() => self.cast_expr(at, opcode),
            Some(opcode) if opcode.is_binary() => self.binary_expr(at, opcode),
            Some(Opcode::GetElementPtr) => self.address_expr(at),
            Some(opcode) => self.vector_expr(at, opcode),
        }
    }

    fn cast_expr(&mut self, at: usize, opcode: Opcode) -> Result<Constant> {
        self.lex.expect(b'(', "expected '(' after constantexpr cast")?;
        let source = self.typed_constant()?;
        self.lex.expect_word("to", "expected 'to' in constantexpr cast")?;
        let ty = self.ty()?;
        self.lex.expect(b')', "expected ')' at end of constantexpr cast")?;
        self.check_cast(at, opcode, self.cx.constant_type(source), ty)?;
        Ok(self.cx.cast_expr(opcode, source, ty))
    }

    pub(super) fn check_cast(&self, at: usize, opcode: Opcode, from: Type, to: Type) -> Result<()> {
        if self.cx.is_valid_cast(opcode, from, to) {
            return Ok(());
        }
        error(
            at,
            format!(
                "invalid cast opcode for cast from '{}' to '{}'",
                self.show(from),
                self.show(to)
            ),
        )
    }

    fn binary_expr(&mut self, at: usize, opcode: Opcode) -> Result<Constant> {
        let flags = self.flags(opcode);
        self.lex.expect(b'(', "expected '(' in binary constantexpr")?;
        let left = self.typed_constant()?;
        self.lex.expect(b',', "expected comma in binary constantexpr")?;
        let right = self.typed_constant()?;
        self.lex.expect(b')', "expected ')' in binary constantexpr")?;
        let ty = self.cx.constant_type(left);
        check(ty == self.cx.constant_type(right), at, "operands of constexpr must have same type")?;
        check(
            self.cx.scalar(ty).is_int(),
            at,
            "constexpr requires integer or integer vector operands",
        )?;
        Ok(self.cx.expr(ty, ConstantExpr { flags, ..ConstantExpr::new(opcode, &[left, right]) }))
    }

    /// The bounds of an `inrange`, as wide as any index may be.
    fn in_range(&mut self) -> Result<[Constant; 2]> {
        self.lex.expect(b'(', "expected '('")?;
        let start = self.bound(256, false)?;
        self.lex.expect(b',', "expected ','")?;
        let end = self.bound(256, false)?;
        self.lex.expect(b')', "expected ')'").map(|()| [start, end])
    }

    fn address_expr(&mut self, at: usize) -> Result<Constant> {
        let cx = self.cx;
        let flags = self.flags(Opcode::GetElementPtr);
        let mut in_range = self.lex.eat_word("inrange").then(|| self.in_range()).transpose()?;
        self.lex.expect(b'(', "expected '(' in constantexpr")?;
        let source = self.ty()?;
        self.lex.expect(b',', "expected comma after getelementptr's type")?;
        let operands = self.constants()?;
        self.lex.expect(b')', "expected ')' in constantexpr")?;

        let base = operands.first().map_or(Type::VOID, |&base| cx.constant_type(base));
        let Some(space) = cx.scalar(base).address_space() else {
            return error(at, "base of getelementptr must be a pointer");
        };
        if let Some(bounds) = &mut in_range {
            let bits = self.module.layout.index_bits(space);
            let narrow = bounds.map(|bound| cx.as_int(bound).map(|bound| bound.sext(bits)));
            let ordered =
                matches!(&narrow, [Some(start), Some(end)] if start.cmp_signed(end).is_lt());
            check(ordered, at, "expected end to be larger than start")?;
            *bounds = narrow
                .map(|bound| bound.map_or(bounds[0], |bound| cx.ap_int(Type::int(bits), &bound)));
        }
        let index_types = || operands[1..].iter().map(|&index| cx.constant_type(index));
        let ty = cx.address_type(base, index_types());
        for index in index_types() {
            check(cx.scalar(index).is_int(), at, "getelementptr index must be an integer")?;
            let fits = !index.is_vector() || cx.vector_len(index) == cx.vector_len(ty);
            check(fits, at, "getelementptr vector index has a wrong number of elements")?;
        }
        check(
            operands.len() == 1 || cx.is_sized(source),
            at,
            "base element of getelementptr must be sized",
        )?;
        check(!cx.is_scalable(source), at, "invalid base element for constant getelementptr")?;
        let indices: SmallVec<[Value; 8]> =
            operands[1..].iter().map(|&index| index.into()).collect();
        check(cx.indexed_type(source, &indices).is_some(), at, "invalid getelementptr indices")?;
        let (opcode, source_type) = (Opcode::GetElementPtr, Some(source));
        Ok(cx.expr(ty, ConstantExpr { opcode, flags, operands: &operands, source_type, in_range }))
    }

    fn vector_expr(&mut self, at: usize, opcode: Opcode) -> Result<Constant> {
        self.lex.expect(b'(', "expected '(' in constantexpr")?;
        let operands = self.constants()?;
        self.lex.expect(b')', "expected ')' in constantexpr")?;
        let (count, word) =
            if opcode == Opcode::ExtractElement { (2, "two") } else { (3, "three") };
        if operands.len() != count {
            return error(at, format!("expected {word} operands to {}", opcode.name()));
        }
        let values: SmallVec<[Value; 3]> = operands.iter().map(|&operand| operand.into()).collect();
        match self.vector_result(opcode, &values) {
            Some(ty) => Ok(self.cx.expr(ty, ConstantExpr::new(opcode, &operands))),
            None if opcode == Opcode::ShuffleVector => {
                error(at, "invalid operands to shufflevector")
            }
            None => error(at, format!("invalid {} operands", opcode.name())),
        }
    }
}
