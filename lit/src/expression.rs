//! Boolean expressions over features: `linux && !({{x86.*}} || asan)`.

use crate::pattern::Pattern;
use crate::text::repr;
use std::collections::BTreeSet;

pub(crate) type Features = BTreeSet<String>;

/// How deep expressions, and `%if`, may nest.
pub(crate) const MAX_DEPTH: usize = 200;

pub(crate) fn evaluate(expression: &str, features: &Features) -> Result<bool, String> {
    let mut parser = Parser { rest: expression, token: None, features, depth: 0 };
    let whole = |parser: &mut Parser| {
        parser.advance()?;
        let value = parser.or()?;
        parser.token.map_or(Ok(value), |_| Err(parser.expected("<end of expression>")))
    };
    whole(&mut parser).map_err(|error| format!("{error}\nin expression: {}", repr(expression)))
}

/// The features, and patterns of features, that an expression names.
pub(crate) fn operands(mut expression: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let token;
        (token, expression) = next_token(expression).ok()??;
        Some(token)
    })
    .filter(|token| is_operand(token))
}

fn is_operand(token: &str) -> bool {
    !token.starts_with(['(', ')', '&', '|', '!'])
}

fn next_token(text: &str) -> Result<Option<(&str, &str)>, String> {
    let start = text.trim_start();
    if start.is_empty() {
        return Ok(None);
    }
    if let Some(operator) = ["(", ")", "&&", "||", "!"].iter().find(|op| start.starts_with(**op)) {
        return Ok(Some(start.split_at(operator.len())));
    }
    let mut rest = start;
    loop {
        rest = rest.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || "-+=._".contains(c));
        match split_pattern(rest) {
            Some((_, after)) => rest = after,
            None if rest.len() == start.len() => {
                return Err(format!("couldn't parse text: {}", repr(start)));
            }
            None => return Ok(Some((&start[..start.len() - rest.len()], rest))),
        }
    }
}

/// Splits `{{pattern}}rest`.
fn split_pattern(text: &str) -> Option<(&str, &str)> {
    let inner = text.strip_prefix("{{")?;
    let first = inner.chars().next()?.len_utf8();
    let end = first + inner[first..].find("}}")?;
    Some((&inner[..end], &inner[end + 2..]))
}

struct Parser<'a> {
    rest: &'a str,
    token: Option<&'a str>,
    features: &'a Features,
    depth: usize,
}

impl Parser<'_> {
    fn advance(&mut self) -> Result<(), String> {
        let next = next_token(self.rest)?;
        self.token = next.map(|(token, _)| token);
        self.rest = next.map_or("", |(_, rest)| rest);
        Ok(())
    }

    fn accept(&mut self, token: &str) -> Result<bool, String> {
        let found = self.token == Some(token);
        if found { self.advance().map(|()| true) } else { Ok(false) }
    }

    fn expected(&self, what: &str) -> String {
        format!("expected: {what}\nhave: {}", self.token.map_or("<end of expression>".into(), repr))
    }

    fn or(&mut self) -> Result<bool, String> {
        let mut value = self.and()?;
        while self.accept("||")? {
            value |= self.and()?;
        }
        Ok(value)
    }

    fn and(&mut self) -> Result<bool, String> {
        let mut value = self.unary()?;
        while self.accept("&&")? {
            value &= self.unary()?;
        }
        Ok(value)
    }

    fn unary(&mut self) -> Result<bool, String> {
        let mut negated = false;
        while self.accept("!")? {
            negated = !negated;
        }
        let value = if self.accept("(")? { self.group()? } else { self.operand()? };
        Ok(value != negated)
    }

    fn group(&mut self) -> Result<bool, String> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return Err(format!("parentheses nest more than {MAX_DEPTH} deep"));
        }
        let value = self.or()?;
        self.depth -= 1;
        if self.accept(")")? { Ok(value) } else { Err(self.expected("')'")) }
    }

    fn operand(&mut self) -> Result<bool, String> {
        let Some(token) = self.token.filter(|token| is_operand(token)) else {
            return Err(self.expected("'!', '(', '{{', or identifier"));
        };
        self.advance()?;
        if !token.contains("{{") {
            return Ok(token == "true" || self.features.contains(token));
        }
        let pattern = Pattern::checked(&to_regex(token))?;
        for feature in self.features.iter().map(String::as_str).chain(["true"]) {
            if pattern.is_match(feature.as_bytes())? {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

fn to_regex(mut token: &str) -> String {
    let mut regex = String::from("^");
    while let Some(start) = token.find("{{")
        && let Some((pattern, rest)) = split_pattern(&token[start..])
    {
        regex += &format!("{}(?:{pattern})", regex::escape(&token[..start]));
        token = rest;
    }
    regex + &regex::escape(token) + "$"
}
