//! Reads the inside of `[[#FORMAT, NAME: == EXPRESSION]]`, of which every part is optional.

use super::cursor::{Cursor, Errors, Style};
use super::names::Names;
use crate::checks::Span;
use crate::matcher::MAX_NESTING;
use crate::number::{Expression, Format, Operator, Term, leading_number};
use crate::variables::Variable;
use bstr::BString;
use litkit_tool::flags::split_radix;
use num_bigint::{BigInt, Sign};

/// Far more digits than any number in a test has; more would only use up memory.
const MAX_PRECISION: usize = 1_000_000;

pub(super) struct Block {
    pub format: Format,
    /// The name and the variable that it defines.
    pub definition: Option<(Span, Variable)>,
    pub expression: Option<Expression>,
}

/// `line` is that of the directive. `is_legacy` is for `[[@LINE+1]]`, which has no `#`, and may
/// only add or subtract one decimal number.
pub(super) fn parse_block<'a>(
    mut text: Cursor<'a>,
    names: &mut Names<'a>,
    line: Option<u32>,
    is_legacy: bool,
) -> Result<Block, Errors> {
    let span = text.span();
    let (explicit, precision) = take_format(&mut text)?;
    let name = text.find(b':').map(|colon| text.take(colon));
    text.eat(":");
    let has_constraint = text.skip_blanks().eat("==");

    let mut parser = Parser { names, line, is_legacy, terms: Vec::new(), conflicts: Vec::new() };
    let implied = match text.skip_blanks().is_empty() {
        true if has_constraint => {
            return text.error("empty numeric expression should not have a constraint");
        }
        true => Implied::Any,
        false => parser.whole(*text.drop_trailing_blanks(), has_constraint)?,
    };
    let Parser { terms, conflicts, .. } = parser;
    let format = match (explicit, implied) {
        (Some(format), _) | (None, Implied::One(format)) => format,
        (None, Implied::Any) => Format { precision, ..Format::UNSIGNED },
        (None, Implied::Conflict) => return Err(Errors { list: conflicts, style: Style::Plain }),
    };
    let definition = name.map(|name| names.define_numeric(name, format, line)).transpose()?;
    Ok(Block {
        format,
        definition: definition.map(|(name, variable)| (name.span(), variable)),
        expression: (!terms.is_empty()).then_some(Expression { terms, format, span }),
    })
}

/// Takes `%#.8x,` off the front. Without a conversion, only the precision is known.
fn take_format(text: &mut Cursor) -> Result<(Option<Format>, usize), Errors> {
    const INVALID: &str = "invalid matching format specification in expression";
    let is_in_call = |comma| text.find(b'(').is_some_and(|call| call < comma);
    let Some(comma) = text.find(b',').filter(|&comma| !is_in_call(comma)) else {
        return Ok((None, 0));
    };
    let mut spec = text.take(comma);
    text.eat(",");
    if !spec.skip_blanks().drop_trailing_blanks().eat("%") {
        return spec.error(INVALID);
    }
    let flags = spec;
    let alternate = spec.eat("#");
    let precision = if spec.eat(".") { take_precision(&mut spec)? } else { 0 };
    let format = match spec.rest.first() {
        None => None,
        Some(&letter @ (b'u' | b'd' | b'x' | b'X')) => {
            spec.take(1);
            Some(Format { conversion: letter.into(), precision, alternate })
        }
        Some(_) => return spec.error("invalid format specifier in expression"),
    };
    if alternate && !format.is_some_and(Format::is_hex) {
        return flags.error("alternate form only supported for hex values");
    }
    if spec.skip_blanks().is_empty() { Ok((format, precision)) } else { spec.error(INVALID) }
}

fn take_precision(spec: &mut Cursor) -> Result<usize, Errors> {
    let (value, length) = leading_number(spec.rest, 10);
    match usize::try_from(value) {
        Ok(precision) if length > 0 && precision <= MAX_PRECISION => {
            spec.take(length);
            Ok(precision)
        }
        _ => spec.error("invalid precision in format specifier"),
    }
}

/// The format that an expression takes from its variables.
#[derive(Clone, Copy)]
enum Implied {
    Any,
    One(Format),
    Conflict,
}

/// A parsed expression, whose terms are already in the list.
#[derive(Clone, Copy)]
struct Operand<'a> {
    text: Cursor<'a>,
    format: Implied,
}

struct Parser<'p, 'a> {
    names: &'p mut Names<'a>,
    line: Option<u32>,
    is_legacy: bool,
    terms: Vec<Term>,
    /// Errors, unless the block has a format of its own.
    conflicts: Vec<(usize, BString)>,
}

impl<'a> Parser<'_, 'a> {
    fn whole(&mut self, start: Cursor<'a>, has_constraint: bool) -> Result<Implied, Errors> {
        let mut rest = start;
        let mut left = self.operand(&mut rest, 0, !has_constraint)?;
        while !rest.is_empty() {
            left = self.operation(left, start, &mut rest, 0)?;
            if self.is_legacy && !rest.is_empty() {
                let cause = "unexpected characters at end of expression '";
                return rest.error(message!(cause, rest.rest, "'"));
            }
        }
        Ok(left.format)
    }

    /// Reads `+ x` or `- x`. Messages quote the result from `start`.
    fn operation(
        &mut self,
        left: Operand<'a>,
        start: Cursor<'a>,
        rest: &mut Cursor<'a>,
        depth: usize,
    ) -> Result<Operand<'a>, Errors> {
        let sign = rest.skip_blanks().take(1);
        let operator = match sign.rest {
            b"+" => Operator::Add,
            b"-" => Operator::Sub,
            other => return sign.error(message!("unsupported operation '", other, "'")),
        };
        if rest.skip_blanks().is_empty() {
            return rest.error("missing operand in expression");
        }
        let right = match self.is_legacy {
            true if rest.starts_with("(") => {
                return rest.error("parenthesized expression not permitted here");
            }
            true => self.constant(rest, false)?,
            false => self.operand(rest, depth, false)?,
        };
        Ok(self.combine(operator, left, right, start.up_to(*rest)))
    }

    fn combine(
        &mut self,
        operator: Operator,
        left: Operand,
        right: Operand,
        text: Cursor<'a>,
    ) -> Operand<'a> {
        self.terms.push(Term::Operator(operator));
        let format = match (left.format, right.format) {
            (Implied::One(a), Implied::One(b)) if a != b => {
                let side = |of: Operand, format: Format| {
                    message!("'", of.text.rest, "' (%", format.conversion.to_string(), ")")
                };
                let message = message!(
                    "implicit format conflict between ",
                    side(left, a),
                    " and ",
                    side(right, b),
                    ", need an explicit format specifier"
                );
                self.conflicts.push((text.offset, message));
                Implied::Conflict
            }
            (_, Implied::Conflict) | (Implied::Any, _) => right.format,
            _ => left.format,
        };
        Operand { text, format }
    }

    fn operand(
        &mut self,
        rest: &mut Cursor<'a>,
        depth: usize,
        may_be_constraint: bool,
    ) -> Result<Operand<'a>, Errors> {
        if depth > MAX_NESTING {
            return rest.error(format!("expression nests more than {MAX_NESTING} deep"));
        }
        if rest.eat("(") {
            return self.parenthesised(rest, depth + 1);
        }
        let Ok(name) = rest.take_name() else { return self.constant(rest, may_be_constraint) };
        match { *rest }.skip_blanks().starts_with("(") {
            true if self.is_legacy => name.error("unexpected function call"),
            true => self.call(name, rest, depth + 1),
            false => self.variable(name),
        }
    }

    fn parenthesised(
        &mut self,
        rest: &mut Cursor<'a>,
        depth: usize,
    ) -> Result<Operand<'a>, Errors> {
        if rest.skip_blanks().is_empty() {
            return rest.error("missing operand in expression");
        }
        let mut inner = self.operand(rest, depth, false)?;
        while !rest.skip_blanks().is_empty() && !rest.starts_with(")") {
            inner = self.operation(inner, *rest, rest, depth)?;
        }
        if rest.eat(")") {
            Ok(inner)
        } else {
            rest.error("missing ')' at end of nested expression")
        }
    }

    fn call(
        &mut self,
        name: Cursor,
        rest: &mut Cursor<'a>,
        depth: usize,
    ) -> Result<Operand<'a>, Errors> {
        let operator = match name.rest {
            b"add" => Operator::Add,
            b"sub" => Operator::Sub,
            b"mul" => Operator::Mul,
            b"div" => Operator::Div,
            b"min" => Operator::Min,
            b"max" => Operator::Max,
            other => return name.error(message!("call to undefined function '", other, "'")),
        };
        rest.skip_blanks().eat("(");
        let mut arguments = Vec::new();
        let mut more = !rest.skip_blanks().starts_with(")");
        while more && !rest.skip_blanks().is_empty() {
            arguments.push(self.argument(rest, depth)?);
            more = rest.eat(",");
        }
        if !rest.eat(")") {
            return rest.error("missing ')' at end of call expression");
        }
        let [left, right] = arguments[..] else {
            let given = arguments.len().to_string();
            return name.error(message!(
                "function '",
                name.rest,
                "' takes 2 arguments but ",
                given,
                " given"
            ));
        };
        // LLVM's messages quote a call by what follows it.
        Ok(self.combine(operator, left, right, *rest))
    }

    fn argument(&mut self, rest: &mut Cursor<'a>, depth: usize) -> Result<Operand<'a>, Errors> {
        let is_over = |rest: Cursor| matches!(rest.rest, [] | [b',' | b')', ..]);
        if is_over(*rest) {
            return rest.error("missing argument");
        }
        let start = *rest;
        let mut argument = self.operand(rest, depth, false)?;
        while !is_over(*rest.skip_blanks()) {
            argument = self.operation(argument, start, rest, depth)?;
        }
        Ok(argument)
    }

    fn variable(&mut self, name: Cursor<'a>) -> Result<Operand<'a>, Errors> {
        if name.starts_with("@") && name.rest != b"@LINE" {
            return name.error(message!("invalid pseudo numeric variable '", name.rest, "'"));
        }
        let known = self.names.use_numeric(name.rest);
        if known.line.is_some() && known.line == self.line {
            let cause = "' defined earlier in the same CHECK directive";
            return name.error(message!("numeric variable '", name.rest, cause));
        }
        self.terms.push(Term::Variable(known.variable, name.span()));
        Ok(Operand { text: name, format: Implied::One(known.format) })
    }

    fn constant(
        &mut self,
        rest: &mut Cursor<'a>,
        may_be_constraint: bool,
    ) -> Result<Operand<'a>, Errors> {
        let start = *rest;
        let sign = if rest.eat("-") { Sign::Minus } else { Sign::Plus };
        let (digits, radix) = if self.is_legacy { (rest.rest, 10) } else { split_radix(rest.rest) };
        let (magnitude, length) = leading_number(digits, radix);
        let length = length + rest.rest.len() - digits.len();
        if length == 0 || digits.is_empty() {
            let or = if may_be_constraint { "matching constraint or " } else { "" };
            return start.error(message!("invalid ", or, "operand format"));
        }
        rest.take(length);
        self.terms.push(Term::Constant(BigInt::from_biguint(sign, magnitude)));
        Ok(Operand { text: start.up_to(*rest), format: Implied::Any })
    }
}
