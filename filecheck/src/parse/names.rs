//! What is known about each variable while a check file is read.

use super::cursor::{Cursor, Errors};
use crate::number::Format;
use crate::variables::{Variable, Variables};
use rustc_hash::FxHashMap;

#[derive(Clone, Copy)]
pub(super) struct Numeric {
    pub variable: Variable,
    pub format: Format,
    /// The line of its first definition.
    pub line: Option<u32>,
}

#[derive(Default)]
pub(super) struct Names<'a> {
    /// Each with whether it has a definition yet.
    strings: FxHashMap<&'a [u8], (Variable, bool)>,
    numerics: FxHashMap<&'a [u8], Numeric>,
    pub variables: Variables,
}

impl<'a> Names<'a> {
    fn string(&mut self, name: &'a [u8]) -> &mut (Variable, bool) {
        self.strings.entry(name).or_insert_with(|| (self.variables.declare(name), false))
    }

    pub(super) fn use_string(&mut self, name: Cursor<'a>) -> Variable {
        self.string(name.rest).0
    }

    pub(super) fn define_string(&mut self, name: Cursor<'a>) -> Result<Variable, Errors> {
        if self.numerics.contains_key(name.rest) {
            return name.error(message!(
                "numeric variable with name '",
                name.rest,
                "' already exists"
            ));
        }
        let (variable, is_defined) = self.string(name.rest);
        *is_defined = true;
        Ok(*variable)
    }

    fn numeric(&mut self, name: &'a [u8], format: Format, line: Option<u32>) -> Numeric {
        let new = || Numeric { variable: self.variables.declare(name), format, line };
        *self.numerics.entry(name).or_insert_with(new)
    }

    /// A use before any definition fixes the format as unsigned.
    pub(super) fn use_numeric(&mut self, name: &'a [u8]) -> Numeric {
        self.numeric(name, Format::UNSIGNED, None)
    }

    /// Reads the `NAME` of `[[#NAME:]]`, and returns it with its variable.
    pub(super) fn define_numeric(
        &mut self,
        mut text: Cursor<'a>,
        format: Format,
        line: Option<u32>,
    ) -> Result<(Cursor<'a>, Variable), Errors> {
        let name = text.skip_blanks().take_name()?;
        if name.starts_with("@") {
            return name.error("definition of pseudo numeric variable unsupported");
        }
        if self.strings.get(name.rest).is_some_and(|&(_, is_defined)| is_defined) {
            return name.error(message!(
                "string variable with name '",
                name.rest,
                "' already exists"
            ));
        }
        if !text.skip_blanks().is_empty() {
            return text.error("unexpected characters after numeric variable name");
        }
        let known = self.numeric(name.rest, format, line);
        if known.format != format {
            return text.error("format different from previous variable definition");
        }
        Ok((name, known.variable))
    }
}
