//! `%if FEATURES %{ … %} %else %{ … %}`.

use crate::expression::{self, Features, MAX_DEPTH};
use bstr::ByteSlice;

/// `assumed` is the value of every condition, in the place of its own.
pub(super) fn resolve(
    text: &[u8],
    features: &Features,
    assumed: Option<bool>,
) -> Result<Vec<u8>, String> {
    let mut parser = Parser { rest: text, features, assumed };
    let mut result = Vec::new();
    while let Some((before, after)) = parser.rest.split_once_str("%if ") {
        result.extend(before);
        parser.rest = after;
        result.extend(parser.conditional(1)?);
    }
    result.extend(parser.rest);
    Ok(result)
}

struct Parser<'a> {
    rest: &'a [u8],
    features: &'a Features,
    assumed: Option<bool>,
}

impl Parser<'_> {
    /// Reads what follows an `%if`, and returns the branch that holds.
    fn conditional(&mut self, depth: usize) -> Result<Vec<u8>, String> {
        if depth > MAX_DEPTH {
            return Err(format!("%if nests more than {MAX_DEPTH} deep"));
        }
        let condition;
        (condition, self.rest) =
            self.rest.split_once_str("%{").ok_or("'%{' is missing for %if substitution")?;
        let then = self.branch("%if", depth)?;
        let mut otherwise = Vec::new();
        if let Some(rest) = self.rest.trim_ascii_start().strip_prefix(b"%else") {
            self.rest = rest
                .trim_ascii_start()
                .strip_prefix(b"%{")
                .ok_or("'%{' is missing for %else substitution")?;
            otherwise = self.branch("%else", depth)?;
        }
        let holds = expression::evaluate(&condition.to_str_lossy(), self.features)?;
        Ok(if self.assumed.unwrap_or(holds) { then } else { otherwise })
    }

    fn branch(&mut self, keyword: &str, depth: usize) -> Result<Vec<u8>, String> {
        let mut result = Vec::new();
        loop {
            if let Some(rest) = self.rest.strip_prefix(b"%}") {
                self.rest = rest;
                return Ok(result);
            } else if let Some(rest) = self.rest.strip_prefix(b"%if ") {
                self.rest = rest;
                result.extend(self.conditional(depth + 1)?);
            } else {
                let missing = || format!("'%}}' is missing for {keyword} substitution");
                result.push(*self.rest.split_off_first().ok_or_else(missing)?);
            }
        }
    }
}
