//! Reads a check file for lint: as it was written, and past any error.

use super::cursor::Cursor;
use super::defines;
use super::names::Names;
use super::pattern::Patterns;
use super::scan::Scanner;
use crate::Options;
use crate::checks::{CHECK_TEXT, Directive, Kind, Part};
use crate::variables::Variable;
use bstr::BString;
use rustc_hash::FxHashSet;
use std::ops::Range;

pub(crate) struct Written {
    /// An index into the check prefixes.
    pub prefix: usize,
    /// Where the prefix starts.
    pub start: usize,
    pub kind: Kind,
    pub pattern: Range<usize>,
    pub is_literal: bool,
    /// With its offset.
    pub error: Option<(usize, BString)>,
    /// The names of the variables that have no value when it is searched for.
    pub undefined: Vec<Range<usize>>,
}

pub(crate) fn directives(text: &[u8], options: &Options) -> Vec<Written> {
    let (definitions, spans) = defines::write_out(&options.defines);
    let mut patterns = Patterns::new(options, Names::default());
    defines::define(&definitions, &spans, &mut patterns.names);
    let mut scanner = Scanner::new(text, options);
    let (mut all, mut has_positive) = (Vec::<Written>::new(), false);
    let (mut locals, mut globals) = (FxHashSet::default(), FxHashSet::default());
    // The uses in `CHECK-NOT`s, which are searched for after the match that follows them.
    let mut waiting: Vec<(usize, Variable, Range<usize>)> = Vec::new();
    let mut is_first_block = true;
    loop {
        let found = match scanner.next() {
            Ok(found) => found,
            Err(_) => continue,
        };
        let (mut defined, kind) = (Vec::new(), found.as_ref().map(|found| found.kind));
        if let Some(found) = found {
            let mut pattern: Cursor = found.pattern;
            if !(options.match_full_lines && options.strict_whitespace) {
                pattern.skip_blanks();
            }
            let mut directive = Directive::new(found.kind, CHECK_TEXT, pattern.offset);
            (directive.line, directive.is_literal) = (Some(all.len() as u32 + 1), found.is_literal);
            patterns.parts.clear();
            let result = patterns.parse(&mut directive, pattern, found.prefix.rest);
            let result =
                result.and_then(|()| patterns.check_place(&directive, &found, has_positive));
            has_positive |= !matches!(found.kind, Kind::Dag | Kind::Not);
            for part in &patterns.parts {
                match part {
                    Part::Use(variable, name) => waiting.push((all.len(), *variable, name.range())),
                    Part::Number(index) => waiting.extend(
                        patterns.expressions[*index]
                            .uses()
                            .map(|(v, name)| (all.len(), v, name.range())),
                    ),
                    Part::Define(index) => {
                        let definition = &patterns.definitions[*index];
                        defined.push((
                            definition.variable,
                            definition.name.of(text).starts_with(b"$"),
                        ));
                    }
                    _ => {}
                }
            }
            all.push(Written {
                prefix: found.prefix_index,
                start: found.prefix.offset,
                kind: found.kind,
                pattern: pattern.offset..pattern.end(),
                is_literal: found.is_literal,
                error: result.err().and_then(|errors| errors.list.into_iter().next()),
                undefined: Vec::new(),
            });
        }
        if kind != Some(Kind::Not) {
            for (index, variable, name) in waiting.drain(..) {
                let word = &text[name.clone()];
                let is_given = patterns.names.variables.get(variable).is_some()
                    && (is_first_block || word.starts_with(b"$"));
                let is_next =
                    all[index].kind == Kind::Not && defined.iter().any(|d| d.0 == variable);
                let is_known = locals.contains(&variable) || globals.contains(&variable);
                if !(is_given || is_next || is_known || word.starts_with(b"@")) {
                    all[index].undefined.push(name);
                }
            }
        }
        for (variable, is_global) in defined {
            if is_global { &mut globals } else { &mut locals }.insert(variable);
        }
        match kind {
            None => return all,
            Some(Kind::Label) if options.enable_var_scope => {
                locals.clear();
                is_first_block = false;
            }
            _ => {}
        }
    }
}
