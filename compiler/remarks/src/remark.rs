//! One remark, and its line of text.

use bstr::BString;
use std::fmt::Display;
use std::io::Write;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Kind {
    Passed,
    Missed,
    Analysis,
}

#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Location {
    pub file: BString,
    pub line: u64,
    pub column: u64,
}

/// A piece of the message. Its key tells a program what it is.
#[derive(Clone, Debug)]
pub struct Argument {
    pub key: &'static str,
    pub value: BString,
    pub location: Option<Location>,
}

#[derive(Clone, Debug)]
pub struct Remark {
    pub kind: Kind,
    pub pass: &'static str,
    pub name: &'static str,
    pub function: BString,
    pub location: Option<Location>,
    /// How often the code ran, by the profile.
    pub hotness: Option<u64>,
    pub arguments: Vec<Argument>,
    /// So common that it is shown as text only when it has a hotness.
    pub is_verbose: bool,
}

impl Remark {
    pub fn new(kind: Kind, pass: &'static str, name: &'static str) -> Remark {
        let (function, location, hotness, arguments, is_verbose) = Default::default();
        Remark { kind, pass, name, function, location, hotness, arguments, is_verbose }
    }

    pub fn in_function(self, function: impl Into<BString>) -> Remark {
        Remark { function: function.into(), ..self }
    }

    pub fn at(self, location: Option<Location>) -> Remark {
        Remark { location, ..self }
    }

    pub fn with_hotness(self, hotness: Option<u64>) -> Remark {
        Remark { hotness, ..self }
    }

    pub fn verbose(self) -> Remark {
        Remark { is_verbose: true, ..self }
    }

    /// Appends plain words.
    pub fn text(self, words: impl Into<BString>) -> Remark {
        self.entity("String", words, None)
    }

    /// Appends a number, or something else that prints itself.
    pub fn value(self, key: &'static str, value: impl Display) -> Remark {
        self.entity(key, value.to_string(), None)
    }

    /// Appends a real number, written like `3.200000e+01`.
    pub fn real(self, key: &'static str, value: f64) -> Remark {
        let text = format!("{value:.6e}");
        let Some((digits, exponent)) = text.split_once('e') else { return self.value(key, text) };
        self.value(key, format_args!("{digits}e{:+03}", exponent.parse::<i32>().unwrap_or(0)))
    }

    /// Appends the name of something that has a place in the source.
    pub fn entity(
        mut self,
        key: &'static str,
        name: impl Into<BString>,
        location: Option<Location>,
    ) -> Remark {
        self.arguments.push(Argument { key, value: name.into(), location });
        self
    }

    pub(crate) fn write_text(&self, out: &mut Vec<u8>) {
        let unknown = Location { file: "<unknown>".into(), line: 0, column: 0 };
        let Location { file, line, column } = self.location.as_ref().unwrap_or(&unknown);
        out.extend([&b"remark: "[..], file].concat());
        let _ = write!(out, ":{line}:{column}: ");
        self.arguments.iter().for_each(|argument| out.extend_from_slice(&argument.value));
        if let Some(hotness) = self.hotness {
            let _ = write!(out, " (hotness: {hotness})");
        }
        out.push(b'\n');
    }
}
