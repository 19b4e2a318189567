//! Numeric expressions and their formats. Numbers have any size.

use crate::checks::Span;
use crate::variables::{Value, Variable, Variables};
use num_bigint::{BigInt, BigUint, Sign};
use num_traits::{Signed, Zero};

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) struct Format {
    /// `u`, `d`, `x` or `X`.
    pub conversion: char,
    /// The least number of digits.
    pub precision: usize,
    /// Whether `0x` stands in front.
    pub alternate: bool,
}

impl Format {
    pub(crate) const UNSIGNED: Format = Format { conversion: 'u', precision: 0, alternate: false };

    pub(crate) fn is_hex(self) -> bool {
        matches!(self.conversion, 'x' | 'X')
    }

    fn prefix(self) -> &'static str {
        if self.alternate { "0x" } else { "" }
    }

    /// A regular expression for any number in this format.
    pub(crate) fn wildcard(self) -> String {
        let (sign, letters) = match self.conversion {
            'd' => ("-?", ""),
            'x' => ("", "a-f"),
            'X' => ("", "A-F"),
            _ => ("", ""),
        };
        let prefix = self.prefix();
        match self.precision {
            0 => format!("{prefix}{sign}[0-9{letters}]+"),
            digits => {
                format!("{prefix}{sign}([1-9{letters}][0-9{letters}]*)?[0-9{letters}]{{{digits}}}")
            }
        }
    }

    /// `None` for a negative value in a format without a sign.
    pub(crate) fn write(self, value: &BigInt) -> Option<String> {
        let digits = match self.conversion {
            'x' => format!("{:x}", value.magnitude()),
            'X' => format!("{:X}", value.magnitude()),
            _ => value.magnitude().to_string(),
        };
        let sign = if value.is_negative() { "-" } else { "" };
        let zeros = "0".repeat(self.precision.saturating_sub(digits.len()));
        (sign.is_empty() || self.conversion == 'd')
            .then(|| [sign, self.prefix(), &zeros, &digits].concat())
    }

    /// The value of text that matched this format.
    pub(crate) fn read(self, text: &[u8]) -> BigInt {
        let (sign, text) = text.strip_prefix(b"-").map_or((Sign::Plus, text), |t| (Sign::Minus, t));
        let text = text.strip_prefix(self.prefix().as_bytes()).unwrap_or(text);
        BigInt::from_biguint(sign, leading_number(text, if self.is_hex() { 16 } else { 10 }).0)
    }
}

/// The value of the digits at the start of a text, and how many they are.
pub(crate) fn leading_number(text: &[u8], radix: u32) -> (BigUint, usize) {
    let length = text.iter().take_while(|&&byte| char::from(byte).is_digit(radix)).count();
    (BigUint::parse_bytes(&text[..length], radix).unwrap_or_default(), length)
}

#[derive(Clone, Copy)]
pub(crate) enum Operator {
    Add,
    Sub,
    Mul,
    Div,
    Min,
    Max,
}

impl Operator {
    fn apply(self, left: BigInt, right: BigInt) -> Option<BigInt> {
        Some(match self {
            Operator::Add => left + right,
            Operator::Sub => left - right,
            Operator::Mul => left * right,
            Operator::Div if right.is_zero() => return None,
            Operator::Div => left / right,
            Operator::Min => left.min(right),
            Operator::Max => left.max(right),
        })
    }
}

pub(crate) enum Term {
    Constant(BigInt),
    Variable(Variable, Span),
    /// Applies to the two values before it.
    Operator(Operator),
}

pub(crate) struct Expression {
    /// In postfix order, so that a long sum needs no recursion.
    pub terms: Vec<Term>,
    pub format: Format,
    /// The whole inside of `[[#…]]`.
    pub span: Span,
}

/// Why a variable or expression has no value.
#[derive(Clone, Debug)]
pub(crate) enum Problem {
    Undefined(Span),
    /// A division by zero, or a negative value in a format without a sign.
    Overflow(Span),
}

impl Expression {
    pub(crate) fn variables(&self) -> impl Iterator<Item = Variable> {
        self.uses().map(|(variable, _)| variable)
    }

    /// Each variable with its name.
    pub(crate) fn uses(&self) -> impl Iterator<Item = (Variable, Span)> {
        self.terms.iter().filter_map(|term| match term {
            Term::Variable(variable, name) => Some((*variable, *name)),
            _ => None,
        })
    }

    /// The value, or `None` with every cause added to `problems`.
    pub(crate) fn evaluate(
        &self,
        variables: &Variables,
        problems: &mut Vec<Problem>,
    ) -> Option<BigInt> {
        let mut stack: Vec<Option<BigInt>> = Vec::new();
        for term in &self.terms {
            let result = match term {
                Term::Constant(value) => Ok(value.clone()),
                Term::Variable(variable, name) => match variables.get(*variable) {
                    Some(Value::Number(value)) => Ok(value.clone()),
                    _ => Err(Some(Problem::Undefined(*name))),
                },
                Term::Operator(operator) => match (stack.pop()?, stack.pop()?) {
                    (Some(right), Some(left)) => {
                        operator.apply(left, right).ok_or(Some(Problem::Overflow(self.span)))
                    }
                    _ => Err(None),
                },
            };
            stack.push(result.map_err(|problem| problems.extend(problem)).ok());
        }
        stack.pop()?
    }

    /// The text that the expression matches.
    pub(crate) fn text(
        &self,
        variables: &Variables,
        problems: &mut Vec<Problem>,
    ) -> Option<String> {
        let text = self.format.write(&self.evaluate(variables, problems)?);
        if text.is_none() {
            problems.push(Problem::Overflow(self.span));
        }
        text
    }
}
