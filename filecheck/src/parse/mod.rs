//! Reads a check file.

mod cursor;
mod defines;
pub(crate) mod inspect;
mod names;
mod numeric;
mod pattern;
mod scan;

use crate::checks::{
    CHECK_TEXT, CheckFile, DEFINES_TEXT, Diagnostic, Directive, FIRST_IMPLICIT_TEXT, Kind,
    MAX_CHECK_FILE,
};
use crate::{Options, Text};
use bstr::BString;
use cursor::{Cursor, Errors, Style};
use names::Names;
use pattern::Patterns;
pub use pattern::block_length;
use scan::{Found, Scanner};
use std::ops::Range;

const IMPLICIT_OPENING: &str = "-implicit-check-not='";

/// Why a check file or the options cannot be used.
#[derive(Debug)]
pub struct ParseError {
    pub(crate) texts: Vec<Text>,
    pub(crate) diagnostics: Vec<Diagnostic>,
    exit_code: u8,
}

impl ParseError {
    /// What LLVM's FileCheck exits with: nearly always 2.
    pub fn exit_code(&self) -> u8 {
        self.exit_code
    }
}

impl CheckFile {
    pub fn parse(text: Text, options: &Options) -> Result<CheckFile, ParseError> {
        let (defines, define_spans) = defines::write_out(&options.defines);
        let mut texts = vec![text, defines];
        texts.extend(options.implicit_check_not.iter().map(|pattern| Text {
            name: "command line".into(),
            bytes: message!(IMPLICIT_OPENING, pattern, "'").into(),
        }));

        let mut parser = Parser {
            options,
            patterns: Patterns::new(options, Names::default()),
            directives: Vec::new(),
            diagnostics: Vec::new(),
        };
        let result = parser.read(&texts, &define_spans);
        let Parser { mut patterns, directives, diagnostics, .. } = parser;
        let line_variable = patterns.names.use_numeric(b"@LINE").variable;
        let Patterns {
            names: Names { variables, .. },
            parts,
            fragments,
            definitions,
            expressions,
            ..
        } = patterns;
        match result {
            Err(exit_code) => Err(ParseError { texts, diagnostics, exit_code }),
            Ok(()) => Ok(CheckFile {
                options: options.clone(),
                texts,
                directives,
                parts,
                fragments,
                definitions,
                expressions,
                variables,
                line_variable,
                warnings: diagnostics,
            }),
        }
    }
}

struct Parser<'a> {
    options: &'a Options,
    patterns: Patterns<'a>,
    directives: Vec<Directive>,
    diagnostics: Vec<Diagnostic>,
}

impl<'a> Parser<'a> {
    /// The error is an exit code, with its causes in the diagnostics.
    fn read(&mut self, texts: &'a [Text], define_spans: &[Range<usize>]) -> Result<(), u8> {
        if let Err(mut message) = self.options.validate() {
            message.pop();
            return Err(self.refuse(message));
        }
        if texts.iter().map(|text| text.bytes.len()).sum::<usize>() > MAX_CHECK_FILE {
            return Err(self.refuse("error: the check file is larger than 1 GiB".into()));
        }
        self.diagnostics =
            defines::define(&texts[DEFINES_TEXT], define_spans, &mut self.patterns.names);
        if !self.diagnostics.is_empty() {
            return Err(2);
        }
        for (index, text) in texts.iter().enumerate().skip(FIRST_IMPLICIT_TEXT) {
            if let Err(errors) = self.implicit_not(index, &text.bytes) {
                let is_fatal = errors.style == Style::Fatal;
                let exit_code = self.fail(errors, index);
                if is_fatal {
                    return Err(exit_code);
                }
            }
        }
        let mut is_used = vec![false; self.options.checking_prefixes().len()];
        self.directives(&texts[CHECK_TEXT], &mut is_used)
            .map_err(|errors| self.fail(errors, CHECK_TEXT))?;
        self.unused_prefixes(&is_used).map_or(Ok(()), |message| Err(self.refuse(message)))
    }

    fn fail(&mut self, errors: Errors, text: usize) -> u8 {
        let exit_code = if errors.style == Style::Fatal { 1 } else { 2 };
        self.diagnostics.extend(located(errors, text));
        exit_code
    }

    fn refuse(&mut self, message: BString) -> u8 {
        self.diagnostics.push(Diagnostic { place: None, message, spaced: false });
        2
    }

    fn implicit_not(&mut self, index: usize, text: &'a [u8]) -> Result<(), Errors> {
        let pattern = Cursor::new(text, IMPLICIT_OPENING.len()..text.len() - 1);
        let mut directive = Directive::new(Kind::Not, index, pattern.offset);
        let result = self.patterns.parse(&mut directive, pattern, b"IMPLICIT-CHECK");
        self.directives.push(directive);
        result
    }

    fn directives(&mut self, text: &'a Text, is_used: &mut [bool]) -> Result<(), Errors> {
        let mut scanner = Scanner::new(&text.bytes, self.options);
        let (mut line, mut counted) = (1, 0);
        let mut has_positive = false;
        while let Some(found) = scanner.next()? {
            is_used[found.prefix_index] = true;
            line += memchr::memchr_iter(b'\n', &text.bytes[counted..found.prefix.offset]).count();
            counted = found.pattern.end();
            self.directive(&found, line as u32, has_positive)?;
            has_positive |= !matches!(found.kind, Kind::Dag | Kind::Not);
        }
        let is_open_ended =
            self.directives.last().is_some_and(|last| matches!(last.kind, Kind::Dag | Kind::Not));
        if is_open_ended || !self.options.implicit_check_not.is_empty() {
            let mut end = Directive::new(Kind::EndOfFile, CHECK_TEXT, scanner.offset());
            end.prefix = Some(0);
            self.directives.push(end);
        }
        Ok(())
    }

    fn directive(
        &mut self,
        found: &Found<'a>,
        line: u32,
        has_positive: bool,
    ) -> Result<(), Errors> {
        let Found { prefix, kind, is_literal, mut pattern, .. } = *found;
        if !(self.options.match_full_lines && self.options.strict_whitespace) {
            pattern.skip_blanks();
        }
        let mut directive = Directive::new(kind, CHECK_TEXT, pattern.offset);
        directive.prefix = Some(found.prefix_index as u32);
        directive.line = Some(line);
        directive.is_literal = is_literal;
        self.patterns.parse(&mut directive, pattern, prefix.rest)?;
        self.patterns.check_place(&directive, found, has_positive)?;
        self.directives.push(directive);
        Ok(())
    }

    fn unused_prefixes(&self, is_used: &[bool]) -> Option<BString> {
        let mut unused = self.options.unused_prefixes(is_used);
        (!unused.is_empty()).then(|| {
            unused.sort();
            let plural = if unused.len() > 1 { "es" } else { "" };
            let names = bstr::join(":', '", unused);
            message!("error: no check strings found with prefix", plural, " '", names, ":'")
        })
    }
}

impl Patterns<'_> {
    /// Whether a directive of this kind may stand here, with this pattern.
    fn check_place(
        &self,
        directive: &Directive,
        found: &Found,
        has_positive: bool,
    ) -> Result<(), Errors> {
        let Found { prefix, kind, .. } = *found;
        if kind == Kind::Label && self.has_variable(directive) {
            return prefix.error(message!(
                "found '",
                prefix.rest,
                "-LABEL:' with variable definition or use"
            ));
        }
        if matches!(kind, Kind::Next | Kind::Same | Kind::Empty) && !has_positive {
            let name = message!(prefix.rest, kind.suffix());
            return prefix.error(message!(
                "found '",
                name,
                "' without previous '",
                prefix.rest,
                ": line"
            ));
        }
        Ok(())
    }
}

fn located(errors: Errors, text: usize) -> impl Iterator<Item = Diagnostic> {
    let spaced = errors.style == Style::Spaced;
    let list = errors.list.into_iter();
    list.map(move |(offset, message)| Diagnostic { place: Some((text, offset)), message, spaced })
}
