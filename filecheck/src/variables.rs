//! The values of variables. Names are resolved to indices when the check file is parsed.

use crate::checks::Span;
use num_bigint::BigInt;
use std::ops::Range;

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(crate) struct Variable(u32);

#[derive(Clone)]
pub(crate) enum Value {
    /// A range of the input.
    Captured(Range<usize>),
    /// A range of the text of the `-D` definitions.
    Defined(Span),
    Number(BigInt),
}

#[derive(Clone, Default)]
pub(crate) struct Variables {
    values: Vec<Option<Value>>,
    is_global: Vec<bool>,
    /// Those that have a value and are not global, so that ending a scope costs no more than it held.
    locals: Vec<Variable>,
}

impl Variables {
    pub(crate) fn declare(&mut self, name: &[u8]) -> Variable {
        self.values.push(None);
        self.is_global.push(name.starts_with(b"$"));
        Variable(self.values.len() as u32 - 1)
    }

    pub(crate) fn get(&self, variable: Variable) -> Option<&Value> {
        self.values[variable.0 as usize].as_ref()
    }

    pub(crate) fn set(&mut self, variable: Variable, value: Value) {
        if self.values[variable.0 as usize].replace(value).is_none()
            && !self.is_global[variable.0 as usize]
        {
            self.locals.push(variable);
        }
    }

    pub(crate) fn end_scope(&mut self) {
        for variable in self.locals.drain(..) {
            self.values[variable.0 as usize] = None;
        }
    }
}
