//! Checks for LLVM IR: a block for each function, with variables for the names that may change.

use super::pattern::{Check, Token, chain, is_reserved, push_text, tidy};
use super::style::{Globals, Style};
use super::text;
use bstr::{BString, ByteSlice};
use filecheck::{Kind, Options};
use rustc_hash::{FxHashMap, FxHashSet};

const PLAIN: Kind = Kind::Plain { count: 1 };
const ATTACHMENTS: [(&str, &str); 7] = [
    ("!dbg ", "DBG"),
    ("!tbaa ", "TBAA"),
    ("!prof ", "PROF"),
    ("!range ", "RNG"),
    ("!llvm.loop ", "LOOP"),
    ("!tbaa.struct ", "TBAA_STRUCT"),
    ("!llvm.access.group ", "ACC_GRP"),
];

fn is_name(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || b"-$._".contains(byte)
}

/// The name in a `define` line, and where its `(` is.
pub(super) fn defined_name(line: &[u8]) -> Option<(&[u8], usize)> {
    line.trim_ascii_start()
        .strip_prefix(b"define")
        .filter(|rest| rest.first().is_some_and(u8::is_ascii_whitespace))?;
    let start = line.find_byte(b'@')? + 1;
    let (name, length) = match &line[start..] {
        [b'"', rest @ ..] => rest.find_byte(b'"').map(|end| (&rest[..end], end + 2))?,
        rest => {
            Some(rest.iter().take_while(|byte| is_name(byte)).count()).map(|n| (&rest[..n], n))?
        }
    };
    Some((name, start + length))
}

pub(super) fn is_ir(output: &[u8]) -> bool {
    output.lines().any(|line| {
        line.starts_with(b"; ModuleID = ") || line.starts_with(b"define ") && line.ends_with(b"{")
    })
}

/// The lines of each function, from its `define` to its `}`.
pub(super) fn spans(lines: &[&[u8]]) -> Vec<std::ops::Range<usize>> {
    let is_start =
        |&index: &usize| lines[index].starts_with(b"define ") && lines[index].ends_with(b"{");
    let span = |start: usize| {
        start..start + 1 + lines[start..].iter().take_while(|line| **line != b"}").count()
    };
    (0..lines.len()).filter(is_start).map(span).collect()
}

pub(super) fn without_comment(line: &[u8]) -> &[u8] {
    let mut is_quoted = false;
    let end = line.iter().position(|&byte| {
        is_quoted ^= byte == b'"';
        byte == b';' && !is_quoted
    });
    line[..end.unwrap_or(line.len())].trim_ascii_end()
}

fn label(line: &[u8]) -> Option<&[u8]> {
    without_comment(line)
        .strip_suffix(b":")
        .filter(|name| !name.is_empty() && name.iter().all(is_name))
}

/// The length of what, in debug information, depends on the compiler's build, on where the test is,
/// or on its very checks.
fn unsteady(before: &[u8], rest: &[u8], style: &Style) -> Option<usize> {
    let value = &rest[..rest.find_byte(b'"')?];
    let follows = |words: &str| before.ends_with(words.as_bytes());
    let length = match () {
        _ if follows("clang version ") => value.len(),
        _ if style.version < 4 => 0,
        _ if follows("checksum: \"") || follows("directory: \"") => value.len(),
        _ if follows("filename: \"") => value.rfind_byte(b'/').map_or(0, |slash| slash + 1),
        _ => 0,
    };
    (length > 0).then_some(length)
}

/// Gives variables to the names in lines of IR.
pub(super) struct Scope<'a> {
    style: &'a Style,
    options: &'a Options,
    prefixes: &'a [BString],
    folders: &'a [BString],
    /// By what they stand for: `%x`, `#0`, `!0`, `@0`, or a label without its `%`.
    variables: FxHashMap<BString, String>,
    /// Those of the values that end with the function.
    locals: Vec<BString>,
    pub taken: FxHashSet<String>,
    /// The blocks of the function, if they get variables, and whether anything refers to each.
    labels: FxHashMap<BString, bool>,
    /// Types are no values, and keep their names.
    types: FxHashSet<&'a [u8]>,
}

impl<'a> Scope<'a> {
    pub(super) fn new(
        output: &'a [u8],
        style: &'a Style,
        options: &'a Options,
        prefixes: &'a [BString],
        folders: &'a [BString],
    ) -> Self {
        let types = output.lines().filter(|line| line.starts_with(b"%") && !style.is_llvm);
        let types = types.filter_map(|line| Some(line.split_once_str(" = type ")?.0)).collect();
        let (variables, locals, taken, labels) = Default::default();
        Scope { style, options, prefixes, folders, variables, locals, taken, labels, types }
    }

    pub(super) fn end_function(&mut self) {
        for value in self.locals.drain(..) {
            self.variables.remove(&value).map(|name| self.taken.remove(&name));
        }
        self.labels.clear();
    }

    /// Gives a value a variable, unless it has one.
    pub(super) fn bind(&mut self, value: &[u8], name: String) {
        if !self.variables.contains_key(value) {
            self.locals.extend((!b"#!@".contains(&value[0])).then(|| value.into()));
            self.taken.insert(name.clone());
            self.variables.insert(value.into(), name);
        }
    }

    /// Gives a variable a value, in the place of any other that either had.
    pub(super) fn rebind(&mut self, value: &[u8], name: String) {
        let is_stale =
            |local: &&BString| *local == value || self.variables.get(*local) == Some(&name);
        let stale: Vec<_> = self.locals.iter().filter(is_stale).cloned().collect();
        stale.iter().for_each(|local| drop(self.variables.remove(local)));
        self.bind(value, name);
    }

    fn variable(&mut self, value: &[u8], stem: &str, regex: &'static str) -> Token {
        if !self.variables.contains_key(value) {
            let is_global = b"#!@".contains(&value[0]);
            let word =
                if value[0] == b'%' || is_global { &value[1..] } else { value }.to_str_lossy();
            let is_number = word.bytes().all(|byte| byte.is_ascii_digit());
            let word = word.strip_prefix('.').map_or(word.to_string(), |rest| format!("DOT{rest}"));
            let mut name = word.replace(['.', '-', '$'], "_").to_uppercase();
            let is_like =
                |stem| name.strip_prefix(stem).is_some_and(|n: &str| n.parse::<u32>().is_ok());
            if is_number || name.starts_with(|c: char| c.is_ascii_digit()) {
                name.insert_str(0, stem);
            } else if is_like("TMP") {
                name.insert_str(0, &self.style.name_prefix);
            } else if ["ATTR", "META", "GLOB"]
                .into_iter()
                .chain(ATTACHMENTS.map(|a| a.1))
                .any(is_like)
                && !self.style.is_llvm
            {
                name.push('_');
            }
            if is_global && self.options.enable_var_scope {
                name.insert(0, '$');
            }
            let others = if self.prefixes.len() > 1 { self.prefixes } else { &[] };
            if is_reserved(name.as_bytes(), others) {
                name.push('_');
            }
            while self.taken.contains(&name) {
                name.push('_');
            }
            self.bind(value, name);
        }
        Token::Variable(self.variables[value].clone(), regex)
    }

    /// `before` is what stands before the text on its line.
    pub(super) fn tokens(&mut self, before: &[u8], text: &[u8]) -> Vec<Token> {
        let mut tokens = Vec::new();
        let is_label = |scope: &Self, name: &[u8]| {
            scope.labels.contains_key(name) || scope.variables.contains_key(name)
        };
        if let Some(name) = label(text).filter(|name| before.is_empty() && is_label(self, name)) {
            let is_used = self.labels.get(name) != Some(&false);
            tokens.push(self.variable(name, "BB", if is_used { ".*" } else { ".*:" }));
            push_text(&mut tokens, if is_used { b":" } else { b"" });
            return tokens;
        }
        let (mut at, mut is_quoted) = (0, before.find_iter("\"").count() % 2 == 1);
        while let Some(&byte) = text.get(at) {
            let word =
                &text[at..=at + text[at + 1..].iter().take_while(|byte| is_name(byte)).count()];
            let is_number = word.len() > 1 && word[1..].iter().all(u8::is_ascii_digit);
            let has_path =
                byte == b'/' && self.folders.iter().any(|folder| text[at..].starts_with(folder));
            is_quoted ^= byte == b'"';
            let (kept, token, length) = match byte {
                _ if is_quoted
                    && let Some(length) = unsteady(&text[..at], &text[at..], self.style) =>
                {
                    (0, Some(Token::Regex(".*")), length)
                }
                b'/' if has_path
                    && let Some(length) = text::folder(&text[at..], self.folders, true) =>
                {
                    (0, Some(Token::Regex(".*")), length)
                }
                _ if is_quoted || word.len() == 1 => (1, None, 1),
                b'%' if self.style.preserves_names || self.types.contains(word) => (1, None, 1),
                b'%' if is_label(self, &word[1..]) => {
                    (1, Some(self.variable(&word[1..], "BB", ".*")), word.len())
                }
                b'%' => (0, Some(self.variable(word, "TMP", "%.*")), word.len()),
                b'#' if is_number => (1, Some(self.variable(word, "ATTR", "[0-9]+")), word.len()),
                b'@' if is_number => (1, Some(self.variable(word, "GLOB", "[0-9]+")), word.len()),
                b'!' if is_number => {
                    let lead = [before, &text[..at]].concat();
                    let stem = ATTACHMENTS
                        .iter()
                        .find(|(kind, _)| lead.ends_with(kind.as_bytes()))
                        .map(|a| a.1);
                    // LLVM's script has come to give more kinds of metadata a variable.
                    let is_plain = stem.is_none()
                        && self.style.version < 4
                        && !self.variables.contains_key(word)
                        && lead.trim_ascii_end().rsplit_str(" ").next().is_some_and(|kind| {
                            kind.starts_with(b"!")
                                && !kind.ends_with(b",")
                                && !lead.starts_with(b"!")
                        });
                    match is_plain {
                        true => (1, None, 1),
                        false => (
                            0,
                            Some(self.variable(word, stem.unwrap_or("META"), "![0-9]+")),
                            word.len(),
                        ),
                    }
                }
                _ => (1, None, 1),
            };
            push_text(&mut tokens, &text[at..at + kept]);
            tokens.extend(token);
            at += length;
        }
        tokens
    }

    /// None for a line that goes unchecked.
    pub(super) fn line(&mut self, line: &[u8]) -> Option<Vec<Token>> {
        let mut code = without_comment(line);
        if let Some((front, number)) =
            code.rsplit_once_str(" #").filter(|_| self.style.scrubs_attributes)
        {
            code = if number.iter().all(u8::is_ascii_digit) { front } else { code };
        }
        if code.is_empty() || !self.style.keeps(line) {
            return None;
        }
        let mut text = tidy(code, self.options);
        if code.starts_with(b"    ")
            && !self.options.strict_whitespace
            && (self.style.version >= 4 || code.contains_str("#dbg_"))
        {
            text = [&code[..code.len() - code.trim_ascii_start().len()], text.trim_ascii_start()]
                .concat();
        }
        let mut tokens = self.tokens(b"", &text);
        tokens
            .extend((self.options.match_full_lines && code != line).then_some(Token::Regex(".*")));
        Some(tokens)
    }

    fn header(&mut self, line: &[u8], earlier: &[&[u8]]) -> Vec<Check> {
        let style = self.style;
        let Some((_, open)) = defined_name(line) else { return Vec::new() };
        let at = line.find_byte(b'@').unwrap_or(0);
        let text = |text: &[u8]| Token::Text(text.into());
        let any_define = [text(b"define "), Token::Regex("[^@]+")];
        let label = |tokens| Check { kind: Kind::Label, tokens };
        if self.options.match_full_lines {
            return vec![label(vec![text(&line[..=open]), Token::Regex(".*")])];
        } else if style.version < 2 && !style.has_signatures {
            // The label would match a call in the function before.
            let is_called = earlier.iter().any(|other| other.contains_str(&line[at..=open]));
            return vec![label(
                [if is_called { &any_define[..] } else { &[] }, &[text(&line[at..=open])]].concat(),
            )];
        }
        let mut line = line;
        if style.scrubs_attributes {
            line = &line[..line.rfind_byte(b')').map_or(line.len(), |close| close + 1)];
        }
        let split = open + usize::from(style.version >= 3);
        let rest = self.tokens(&line[..split], &line[split..]);
        let has_variables = rest.iter().any(|token| !matches!(token, Token::Text(_)));
        let end = if has_variables { split } else { line.len() };
        let head = match style.version {
            1 => [&any_define[..], &[text(&line[at..end])]].concat(),
            _ => vec![text(&line[..end])],
        };
        let same = has_variables.then_some(Check { kind: Kind::Same, tokens: rest });
        [label(head)].into_iter().chain(same).collect()
    }

    /// The checks of each function for which `is_wanted` holds, by name.
    pub(super) fn functions<'t>(
        &mut self,
        output: &'t [u8],
        is_wanted: &dyn Fn(&[u8]) -> bool,
    ) -> Vec<(&'t [u8], Vec<Check>)> {
        let lines: Vec<_> = output.lines().collect();
        let (mut functions, mut since) = (Vec::new(), 0);
        for span in spans(&lines) {
            let (index, line, body) =
                (span.start, lines[span.start], &lines[span.start + 1..span.end - 1]);
            let Some((name, _)) = defined_name(line).filter(|(name, _)| is_wanted(name)) else {
                continue;
            };
            self.end_function();
            if self.style.version >= 5 && !self.style.preserves_names {
                let words =
                    body.iter().flat_map(|line| without_comment(line).split_str("%").skip(1));
                let used: FxHashSet<_> = words
                    .map(|word| &word[..word.iter().take_while(|b| is_name(b)).count()])
                    .collect();
                self.labels = body
                    .iter()
                    .filter_map(|line| label(line))
                    .map(|l| (l.into(), used.contains(l)))
                    .collect();
            }
            let attributes = lines[..index].last().and_then(|line| line.strip_prefix(b"; "));
            let attributes = attributes.filter(|text| {
                self.style.checks_attributes && text.starts_with(b"Function Attrs:")
            });
            let mut checks = Vec::from_iter(
                attributes
                    .map(|text| Check { kind: PLAIN, tokens: vec![Token::Text(text.into())] }),
            );
            checks.extend(self.header(line, &lines[since..index]));
            checks.extend(chain(body.iter().map(|line| self.line(line)), true));
            functions.push((name, checks));
            since = index + 1;
        }
        self.end_function();
        functions
    }

    /// The checks of the lines outside functions that start so: all, or those that a check names.
    pub(super) fn globals(&mut self, output: &[u8], start: &str, mode: Globals) -> Vec<Check> {
        let is_definition = |line: &&[u8]| {
            line.starts_with_str(start)
                && (start != "!" || line.get(1).is_some_and(u8::is_ascii_digit))
        };
        let lines: Vec<_> = output.lines().filter(is_definition).collect();
        let key = |line: &[u8]| {
            BString::from(
                line.strip_prefix(b"attributes ")
                    .unwrap_or(line)
                    .split_str(" ")
                    .next()
                    .unwrap_or_default(),
            )
        };
        let places: FxHashMap<_, _> =
            lines.iter().enumerate().map(|(index, line)| (key(line), index)).collect();
        let is_wanted = |index: &usize| {
            mode == Globals::All
                || mode == Globals::Used && self.variables.contains_key(&key(lines[*index]))
        };
        let mut waiting: Vec<_> = (0..lines.len()).filter(is_wanted).collect();
        let mut wanted: std::collections::BTreeSet<_> = waiting.iter().copied().collect();
        while let Some(index) = waiting.pop() {
            let words = lines[index]
                .split(|byte| !is_name(byte) && *byte != b'!')
                .filter(|word| word.starts_with(b"!"));
            waiting.extend(
                words
                    .filter_map(|word| places.get(word).copied())
                    .filter(|&other| wanted.insert(other)),
            );
        }
        let check = |index: usize| Check {
            kind: PLAIN,
            tokens: self.tokens(b"", &tidy(lines[index], self.options)),
        };
        wanted.into_iter().map(check).collect()
    }
}
