//! Applies substitutions to a script's commands.

use super::directives::place;
use super::paths::{self, Builtin, PERCENT, Paths};
use super::{Command, Definition, Error, Step, conditional};
use crate::expression::Features;
use crate::pattern::Pattern;
use bstr::{BString, ByteSlice};
use serde::Deserialize;
use std::sync::LazyLock;

#[derive(Clone, Deserialize)]
pub(crate) struct Substitution {
    pub pattern: &'static Pattern,
    pub replacement: BString,
    pub style: Style,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
pub(crate) enum Style {
    /// May refer to the pattern's groups.
    Template,
    Text,
    /// Is quoted as its place needs.
    Path,
}

#[derive(Clone, Copy)]
enum Replacement<'a> {
    Given(&'a [u8], Style),
    /// Worked out only where it is used.
    Builtin(Builtin, &'a Paths),
}

pub(crate) struct Substituter<'a> {
    rules: Vec<(&'static Pattern, Replacement<'a>)>,
    features: &'a Features,
    recursion_limit: Option<u32>,
    assumed: Option<bool>,
    keeps_marks: bool,
}

impl<'a> Substituter<'a> {
    pub(crate) fn new(
        given: impl IntoIterator<Item = &'a Substitution>,
        features: &'a Features,
        recursion_limit: Option<u32>,
    ) -> Self {
        let rule = |s: &'a Substitution| (s.pattern, Replacement::Given(&s.replacement, s.style));
        Substituter {
            rules: given.into_iter().map(rule).collect(),
            features,
            recursion_limit,
            assumed: None,
            keeps_marks: false,
        }
    }

    /// Takes the same branch of every `%if`.
    pub(crate) fn assuming(self, assumed: Option<bool>) -> Self {
        Substituter { assumed, ..self }
    }

    /// Leaves `%%` and paths in a form that has no `%`, so that each one left is a substitution's.
    pub(crate) fn keeping_marks(self) -> Self {
        Substituter { keeps_marks: true, ..self }
    }

    pub(crate) fn with_builtins(mut self, paths: &'a Paths) -> Self {
        static BUILTINS: LazyLock<Vec<(&Pattern, Builtin)>> = LazyLock::new(|| {
            let all = paths::builtins().into_iter();
            all.map(|(name, builtin)| (Pattern::intern(name.as_bytes()), builtin)).collect()
        });
        self.rules.extend(BUILTINS.iter().map(|&(name, b)| (name, Replacement::Builtin(b, paths))));
        self
    }

    pub(crate) fn commands(
        mut self,
        steps: impl IntoIterator<Item = &'a Step>,
    ) -> Result<Vec<Command>, Error> {
        let mut commands = Vec::new();
        for step in steps {
            match step {
                Step::Define(definition) => {
                    self.define(definition).map_err(|why| Error::at(definition.lines.0, why))?;
                }
                Step::Run(command) => {
                    let failure = |message| Error { message, line: command.line() };
                    let text = self.expand(&command.text).map_err(failure)?;
                    commands.push(Command { label: command.label.clone(), text });
                }
            }
        }
        Ok(commands)
    }

    fn define(&mut self, definition: &'a Definition) -> Result<(), String> {
        let Definition { keyword, name, .. } = definition;
        let rule =
            (Pattern::intern(name.as_bytes()), Replacement::Given(&definition.value, Style::Text));
        let mut existing: Vec<_> = self
            .rules
            .iter_mut()
            .filter(|(pattern, _)| pattern.source.contains_str(name))
            .collect();
        let directive = format!("'{keyword}' directive {}", place(definition.lines));
        let problem = match (definition.is_new, &mut existing[..]) {
            (true, []) => {
                self.rules.insert(0, rule);
                return Ok(());
            }
            (false, [only]) if only.0.source == name.as_bytes() => {
                **only = rule;
                return Ok(());
            }
            (true, _) => format!(
                "Substitution whose pattern contains '{name}' is already defined before {directive}"
            ),
            (false, []) => format!("No substitution for '{name}' is defined before {directive}"),
            (false, [_]) => format!(
                "Existing substitution whose pattern contains '{name}' does not have the pattern \
                 specified by {directive}\nExpected pattern: {name}"
            ),
            (false, _) => format!(
                "Multiple substitutions whose patterns contain '{name}' are defined before {directive}"
            ),
        };
        let list =
            existing.iter().map(|(pattern, _)| format!("\nExisting pattern: {}", pattern.source));
        Err(problem + &list.collect::<String>())
    }

    fn expand(&self, original: &[u8]) -> Result<BString, String> {
        let mut text = self.expand_once(original)?;
        let finish =
            |text: Vec<u8>| if self.keeps_marks { text.into() } else { paths::unprotect(&text) };
        let Some(limit) = self.recursion_limit else { return Ok(finish(text)) };
        let mut is_settled = text == original.trim_ascii_end();
        for _ in 0..limit {
            if is_settled {
                break;
            }
            let next = self.expand_once(&text)?;
            is_settled = next == text;
            text = next;
        }
        if !is_settled {
            return Err(format!(
                "Recursive substitution of '{}' did not complete in the provided recursion limit \
                 ({limit})",
                original.trim_ascii().as_bstr()
            ));
        }
        Ok(finish(text))
    }

    fn expand_once(&self, text: &[u8]) -> Result<Vec<u8>, String> {
        let mut text =
            conditional::resolve(&text.replace("%%", PERCENT), self.features, self.assumed)?;
        for &(pattern, replacement) in &self.rules {
            if !pattern.may_match(&text) {
                continue;
            }
            let replaced = match replacement {
                Replacement::Builtin(builtin, paths) => {
                    pattern.replace(&text, &paths::protect(&builtin.value(paths)), false)
                }
                Replacement::Given(path, Style::Path) => {
                    pattern.replace(&text, &paths::protect(path), false)
                }
                Replacement::Given(new, style) => {
                    pattern.replace(&text, new, style == Style::Template)
                }
            };
            let blame = |why| format!("{why}\nin the substitution for '{}'", pattern.source);
            text = replaced.map_err(blame)?.replace("%%", PERCENT);
        }
        text.truncate(text.trim_ascii_end().len());
        Ok(text)
    }
}
