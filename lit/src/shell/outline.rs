//! The commands of a line and where their words are, for those who read or rewrite a line without
//! running it. It takes any shell's syntax, as far as its own words and operators go.

use super::parse::{Lacking, Lexer, Token, lacking_command};
use bstr::{BString, ByteSlice};
use std::ops::Range;

pub(crate) struct Placed {
    pub span: Range<usize>,
    pub text: BString,
    pub lacking: Option<Lacking>,
}

#[derive(Default)]
pub(crate) struct Outline {
    pub words: Vec<Placed>,
    /// Each with its descriptor and operator, as in `2>&`.
    pub redirects: Vec<(String, Placed)>,
    /// The operators before and after it; empty at the ends of the line.
    pub before: &'static str,
    pub after: &'static str,
}

impl Outline {
    /// The words from the program's name on, past any `env`, `not` and the like.
    pub(crate) fn call(&self) -> &[Placed] {
        let mut words = &self.words[..];
        while let [first, rest @ ..] = words {
            words = match first.text.as_slice() {
                b"-u" => rest.get(1..).unwrap_or_default(),
                b"env" | b"!" | b"(" | b"{" | b"then" | b"do" | [b'-', ..] => rest,
                word if word.contains(&b'=') || file_name(word) == b"not" => rest,
                _ => break,
            };
        }
        words
    }

    pub(crate) fn program(&self) -> &[u8] {
        self.call().first().map_or(b"", |word| file_name(&word.text))
    }

    /// Also under a version's name, such as `FileCheck-22`.
    pub(crate) fn is_file_check(&self) -> bool {
        let version = self.program().strip_prefix(b"FileCheck");
        version.is_some_and(|version| version.iter().all(|byte| b"-.0123456789".contains(byte)))
    }

    /// Whether the test needs it to succeed, and does not read what it says.
    pub(crate) fn is_verdict(&self) -> bool {
        let prefixes = &self.words[..self.words.len() - self.call().len()];
        let is_negated = prefixes.iter().any(|w| w.text == "!" || file_name(&w.text) == b"not");
        !is_negated
            && !["|", "||"].contains(&self.after)
            && self.redirects.iter().all(|(operator, _)| operator == "<")
    }

    /// The call's words, without the bracket that closes a subshell.
    pub(crate) fn args(&self) -> Vec<BString> {
        let mut args: Vec<_> = self.call().iter().map(|word| word.text.clone()).collect();
        if let Some(last) = args.last_mut().filter(|last| !last.contains(&b'('))
            && self.words.last().is_some_and(|word| word.span.len() == word.text.len())
        {
            last.pop_if(|byte| *byte == b')');
        }
        args.pop_if(|last| last.is_empty());
        args
    }

    /// The files that it writes by a redirection or by `-o`.
    pub(crate) fn outputs(&self) -> Vec<BString> {
        let redirected =
            self.redirects.iter().filter(|(sign, _)| sign.contains('>')).map(|(_, file)| file);
        let named = self.words.windows(2).filter(|pair| pair[0].text == "-o").map(|pair| &pair[1]);
        redirected.chain(named).map(|word| word.text.clone()).collect()
    }

    pub(crate) fn all_words(&self) -> impl Iterator<Item = &Placed> {
        self.words.iter().chain(self.redirects.iter().map(|(_, target)| target))
    }
}

fn file_name(path: &[u8]) -> &[u8] {
    path.rsplit_str("/").next().unwrap_or(path)
}

pub(crate) fn outline(text: &[u8]) -> Vec<Outline> {
    let mut lexer = Lexer { rest: text, lacking: None };
    let (mut all, mut command, mut operator) = (Vec::new(), Outline::default(), None);
    loop {
        let start = text.len() - lexer.rest.trim_ascii_start().len();
        match lexer.token() {
            Ok(Some(Token::Word(word))) => {
                let is_first = command.words.is_empty() && operator.is_none();
                let lacking = is_first.then(|| lacking_command(&word.text)).flatten();
                let (span, lacking) =
                    (start..text.len() - lexer.rest.len(), lacking.or(lexer.lacking.take()));
                let word = Placed { span, text: word.text, lacking };
                match operator.take() {
                    Some(operator) => command.redirects.push((operator, word)),
                    None => command.words.push(word),
                }
            }
            Ok(Some(Token::Redirect(descriptor, sign))) => {
                operator =
                    Some(descriptor.map(|number| number.to_string()).unwrap_or_default() + sign);
            }
            Ok(Some(Token::Control(after))) => {
                all.push(Outline { after, ..command });
                command = Outline { before: after, ..Outline::default() };
            }
            Ok(None) | Err(_) => {
                all.push(command);
                return all;
            }
        }
    }
}

/// A text with some spans replaced.
pub fn spliced(text: &[u8], mut edits: Vec<(Range<usize>, BString)>) -> BString {
    edits.sort_by_key(|(span, _)| (span.start, span.end));
    let (mut result, mut at) = (Vec::with_capacity(text.len()), 0);
    for (span, new) in edits {
        if span.start >= at {
            result.extend([&text[at..span.start], &new].concat());
            at = span.end;
        }
    }
    result.extend(&text[at..]);
    result.into()
}
