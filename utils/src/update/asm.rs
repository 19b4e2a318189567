//! Checks for assembly, and for the analyses that `opt` prints: a block for each function.

use super::pattern::{Check, Token, chain, tidy};
use super::style::Style;
use super::{Reading, text};
use bstr::{BString, ByteSlice};
use filecheck::Kind;
use rustc_hash::FxHashSet;

pub(super) struct Function<'a> {
    pub name: &'a [u8],
    /// Of the output, with the one that ends it.
    pub lines: std::ops::Range<usize>,
    /// What its label's check is to match.
    label: Vec<u8>,
    /// The lines since the last function's label.
    before: Vec<&'a [u8]>,
    body: Vec<&'a [u8]>,
}

fn unquoted(name: &[u8]) -> &[u8] {
    name.trim_with(|c| c == '"')
}

/// A function's label has a `.type` directive, or a comment with its name in the IR.
pub(super) fn functions(output: &[u8]) -> Vec<Function<'_>> {
    let lines: Vec<_> = output.lines().collect();
    let typed = lines.iter().filter_map(|line| {
        let (name, kind) = line.trim_ascii().strip_prefix(b".type")?.rsplit_once_str(",")?;
        kind.ends_with(b"function").then(|| name.trim_ascii())
    });
    let begun = lines
        .iter()
        .filter_map(|line| Some(line.split_once_str("-- Begin function ")?.1.trim_ascii()));
    let (typed, begun): (FxHashSet<_>, FxHashSet<_>) = (typed.collect(), begun.collect());
    let (mut functions, mut since) = (Vec::new(), 0);
    for (index, line) in lines
        .iter()
        .enumerate()
        .filter(|(_, line)| !line.starts_with(b"\t") && !line.starts_with(b" "))
    {
        let Some((symbol, comment)) = line.split_once_str(":") else { continue };
        let named = comment.split_once_str(" @").map(|(_, name)| unquoted(name.trim_ascii()));
        let name = match named.filter(|name| begun.contains(name)) {
            Some(name) => name,
            None if typed.contains(symbol) && !symbol.ends_with(b"$local") => unquoted(symbol),
            None => continue,
        };
        let is_end = |line: &&[u8]| {
            let line = line.trim_ascii_start();
            let endings = [".cfi_endproc", ".seh_endproc", ".size", ".Lfunc_end", "Lfunc_end"];
            endings.iter().any(|ending| line.starts_with_str(ending))
                || line.ends_with(b"-- End function")
                || line.starts_with(b".type")
                    && line.ends_with(b"function")
                    && !line.contains_str("$local")
        };
        let mut body: Vec<_> =
            lines[index + 1..].iter().copied().take_while(|line| !is_end(line)).collect();
        // Where nothing ends a function, these already belong to the next.
        let openers = [".section", ".text", ".globl", ".weak", ".hidden", ".p2align"];
        while body
            .pop_if(|line| openers.iter().any(|word| line.trim_ascii_start().starts_with_str(word)))
            .is_some()
        {}
        let label = [if symbol.ends_with(name) { name } else { symbol }, b":"].concat();
        functions.push(Function {
            name,
            lines: index..index + body.len() + 2,
            label,
            before: lines[since..index].to_vec(),
            body,
        });
        since = index + 1;
    }
    functions
}

/// `Printing analysis 'Name' for function 'f':`
pub(super) fn analyses(output: &[u8]) -> Vec<Function<'_>> {
    let mut functions: Vec<Function> = Vec::new();
    for (index, line) in output.lines().enumerate() {
        let named = line
            .strip_prefix(b"Printing analysis ")
            .and_then(|rest| rest.rsplit_once_str(" for function '"));
        match (named.and_then(|(_, name)| name.strip_suffix(b"':")), functions.last_mut()) {
            (Some(name), _) => {
                functions.push(Function {
                    name,
                    lines: index..index + 1,
                    label: [b"'", name, b"'"].concat(),
                    before: Vec::new(),
                    body: Vec::new(),
                });
            }
            (None, Some(function)) => {
                function.body.push(line);
                function.lines.end += 1;
            }
            (None, None) => {}
        }
    }
    for function in &mut functions {
        while function.body.pop_if(|line| line.is_empty()).is_some() {}
    }
    functions
}

impl Function<'_> {
    pub(super) fn checks(
        &self,
        reading: &Reading,
        style: &Style,
        folders: &[BString],
    ) -> Vec<Check> {
        let is_analysis = self.label.starts_with(b"'");
        let mut label = vec![Token::Text(self.label.clone().into())];
        if reading.options.match_full_lines {
            label.insert(0, Token::Regex(if is_analysis { ".*" } else { "^_?" }));
            label.push(Token::Regex(".*"));
        } else if self.before.iter().any(|line| line.contains_str(&self.label)) {
            label.insert(0, Token::Regex("^_?"));
        }
        let starts_frame =
            self.body.first().is_some_and(|line| line.trim_ascii() == b".cfi_startproc");
        let line = |line: &&[u8]| {
            let text = tidy(line, &reading.options);
            let is_checked =
                style.keeps(line) && (line.is_empty() || !text.trim_ascii().is_empty());
            // Constants in hexadecimal are no addresses here.
            let has_path = folders.iter().any(|folder| line.contains_str(folder));
            is_checked.then(|| match has_path {
                true => text::tokens(&text, folders),
                false => Vec::from_iter((!text.is_empty()).then(|| Token::Text(text.into()))),
            })
        };
        let is_tight = is_analysis || !style.is_llvm && !starts_frame;
        let body = chain(self.body[usize::from(starts_frame)..].iter().map(line), is_tight);
        [vec![Check { kind: Kind::Label, tokens: label }], body].concat()
    }
}
