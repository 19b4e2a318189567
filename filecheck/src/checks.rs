//! A parsed check file.

use crate::matcher::Fragment;
use crate::number::{Expression, Format};
use crate::variables::{Variable, Variables};
use crate::{Options, Text};
use bstr::BString;
use std::ops::Range;

/// Bytes of the text that a directive or expression stands in.
pub(crate) type Span = Range<usize>;

/// The directives of a check file, ready to be run against any number of inputs.
pub struct CheckFile {
    pub(crate) options: Options,
    /// The check file, then the text made from `-D` definitions, then each implicit `CHECK-NOT`.
    pub(crate) texts: Vec<Text>,
    /// The implicit `CHECK-NOT`s, then those of the file in their order.
    pub(crate) directives: Vec<Directive>,
    pub(crate) parts: Vec<Part>,
    pub(crate) fragments: Vec<Fragment>,
    pub(crate) expressions: Vec<Expression>,
    /// As the command line defines them.
    pub(crate) variables: Variables,
    /// `@LINE`
    pub(crate) line_variable: Variable,
    /// Errors in implicit `CHECK-NOT`s. As in LLVM, what stands before the error is still used.
    pub(crate) warnings: Vec<Diagnostic>,
}

pub(crate) const CHECK_TEXT: usize = 0;
pub(crate) const DEFINES_TEXT: usize = 1;
pub(crate) const FIRST_IMPLICIT_TEXT: usize = 2;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Kind {
    /// `CHECK`, or `CHECK-COUNT-n` with a larger count.
    Plain {
        count: u32,
    },
    Next,
    Same,
    Empty,
    Not,
    Dag,
    Label,
    /// Matches the end of the input, to close the range of the `CHECK-NOT`s before it.
    EndOfFile,
}

impl Kind {
    pub(crate) fn suffix(self) -> &'static str {
        match self {
            Kind::Plain { count: 1 } | Kind::EndOfFile => "",
            Kind::Plain { .. } => "-COUNT",
            Kind::Next => "-NEXT",
            Kind::Same => "-SAME",
            Kind::Empty => "-EMPTY",
            Kind::Not => "-NOT",
            Kind::Dag => "-DAG",
            Kind::Label => "-LABEL",
        }
    }

    /// How often the pattern must match.
    pub(crate) fn count(self) -> u32 {
        if let Kind::Plain { count } = self { count } else { 1 }
    }
}

pub(crate) struct Directive {
    pub kind: Kind,
    /// An index into the check prefixes; `None` for an implicit `CHECK-NOT`.
    pub prefix: Option<usize>,
    /// An index into the texts.
    pub text: usize,
    /// Where the pattern starts.
    pub offset: usize,
    /// Whether the pattern is one [`Part::Text`] that is not read as a regular expression.
    pub is_fixed: bool,
    /// Whether it has the `{LITERAL}` modifier.
    pub is_literal: bool,
    /// The value of `@LINE`; `None` on the command line.
    pub line: Option<usize>,
    pub parts: Range<usize>,
}

impl Directive {
    pub(crate) fn new(kind: Kind, offset: usize) -> Directive {
        Directive {
            kind,
            prefix: None,
            text: CHECK_TEXT,
            offset,
            is_fixed: false,
            is_literal: false,
            line: None,
            parts: 0..0,
        }
    }
}

pub(crate) enum Part {
    Text(Span),
    /// An index into the fragments.
    Regex(usize),
    Open(usize),
    /// Ends a group, and defines a variable if it has one.
    Close(usize, Option<Definition>),
    Backref(usize),
    /// `[[name]]`
    Use(Variable, Span),
    /// `[[#…]]` with an expression: an index into the expressions.
    Number(usize),
}

pub(crate) struct Definition {
    pub variable: Variable,
    pub name: Span,
    /// For a numeric variable.
    pub format: Option<Format>,
}

#[derive(Debug)]
pub(crate) struct Diagnostic {
    /// An index into the texts, and an offset.
    pub place: Option<(usize, usize)>,
    pub message: BString,
    /// LLVM follows some of its errors with an empty line.
    pub spaced: bool,
}

impl CheckFile {
    pub(crate) fn spanned(&self, directive: &Directive, span: &Span) -> &[u8] {
        &self.texts[directive.text].bytes[span.clone()]
    }

    pub(crate) fn parts(&self, directive: &Directive) -> &[Part] {
        &self.parts[directive.parts.clone()]
    }

    pub(crate) fn prefix(&self, directive: &Directive) -> &[u8] {
        directive.prefix.map_or(b"IMPLICIT-CHECK", |index| self.options.checking_prefixes()[index])
    }

    /// What messages call a directive, such as `CHECK-NEXT`.
    pub(crate) fn describe(&self, directive: &Directive) -> BString {
        if directive.kind == Kind::EndOfFile {
            return "implicit EOF".into();
        }
        let modifier = if directive.is_literal { "{LITERAL}" } else { "" };
        message!(self.prefix(directive), directive.kind.suffix(), modifier)
    }
}
