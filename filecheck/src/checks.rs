//! A parsed check file.

use crate::matcher::{Fragment, Piece};
use crate::number::{Expression, Format};
use crate::variables::{Variable, Variables};
use crate::{Options, Text};
use bstr::BString;
use std::ops::Range;

/// The size of a check file, so that offsets and counts in it fit in 32 bits.
pub(crate) const MAX_CHECK_FILE: usize = 1 << 30;

/// Bytes of the text that a directive or expression stands in, or some of a check file's parts.
#[derive(Clone, Copy, Default, Debug)]
pub(crate) struct Span(u32, u32);

impl Span {
    pub(crate) fn new(range: Range<usize>) -> Span {
        Span(range.start as u32, range.end as u32)
    }

    pub(crate) fn start(self) -> usize {
        self.0 as usize
    }

    pub(crate) fn range(self) -> Range<usize> {
        self.start()..self.1 as usize
    }

    pub(crate) fn of<T>(self, whole: &[T]) -> &[T] {
        &whole[self.range()]
    }
}

/// The directives of a check file, ready to be run against any number of inputs.
pub struct CheckFile {
    pub(crate) options: Options,
    /// The check file, then the text made from `-D` definitions, then each implicit `CHECK-NOT`.
    pub(crate) texts: Vec<Text>,
    /// The implicit `CHECK-NOT`s, then those of the file in their order.
    pub(crate) directives: Vec<Directive>,
    pub(crate) parts: Vec<Part>,
    pub(crate) fragments: Vec<Fragment>,
    pub(crate) definitions: Vec<Definition>,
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

/// What a directive asks of its pattern.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub enum Kind {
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
    pub fn suffix(self) -> &'static str {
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
    pub prefix: Option<u32>,
    /// An index into the texts.
    text: u32,
    /// Where the pattern starts.
    offset: u32,
    /// Whether the pattern is one [`Part::Text`] that is not read as a regular expression.
    pub is_fixed: bool,
    /// Whether it has the `{LITERAL}` modifier.
    pub is_literal: bool,
    /// The value of `@LINE`; `None` on the command line.
    pub line: Option<u32>,
    pub parts: Span,
}

impl Directive {
    pub(crate) fn new(kind: Kind, text: usize, offset: usize) -> Directive {
        let (text, offset) = (text as u32, offset as u32);
        let (prefix, is_fixed, is_literal, line, parts) = Default::default();
        Directive { kind, prefix, text, offset, is_fixed, is_literal, line, parts }
    }

    pub(crate) fn text(&self) -> usize {
        self.text as usize
    }

    pub(crate) fn offset(&self) -> usize {
        self.offset as usize
    }
}

pub(crate) enum Part {
    Text(Span),
    /// An index into the fragments.
    Regex(usize),
    Open(usize),
    Close(usize),
    /// Ends a group and defines a variable: an index into the definitions.
    Define(usize),
    Backref(usize),
    /// `[[name]]`
    Use(Variable, Span),
    /// `[[#…]]` with an expression: an index into the expressions.
    Number(usize),
}

pub(crate) struct Definition {
    pub group: usize,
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
    pub(crate) fn spanned(&self, directive: &Directive, span: Span) -> &[u8] {
        span.of(&self.texts[directive.text()].bytes)
    }

    pub(crate) fn parts(&self, directive: &Directive) -> &[Part] {
        directive.parts.of(&self.parts)
    }

    /// What the matcher takes for a part, unless that depends on a variable.
    #[inline]
    pub(crate) fn fixed_piece(&self, directive: &Directive, part: &Part) -> Option<Piece<'_>> {
        Some(match part {
            Part::Text(span) => Piece::Literal(self.spanned(directive, *span)),
            Part::Regex(index) => Piece::Regex(&self.fragments[*index]),
            Part::Open(group) => Piece::Open(*group),
            Part::Close(group) => Piece::Close(*group),
            Part::Define(index) => Piece::Close(self.definitions[*index].group),
            Part::Backref(group) => Piece::Backref(*group),
            Part::Use(..) | Part::Number(_) => return None,
        })
    }

    pub(crate) fn prefix(&self, directive: &Directive) -> &[u8] {
        directive
            .prefix
            .map_or(b"IMPLICIT-CHECK", |index| self.options.checking_prefixes()[index as usize])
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
