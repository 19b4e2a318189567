//! The internal shell's grammar: pipelines joined by `&&`, `||` and `;`.

use bstr::{BString, ByteSlice};

#[derive(Clone, Default)]
pub(super) struct Word {
    pub text: BString,
    /// If it has a bare `*` or `?`: the text with its quoted characters escaped.
    pub glob: Option<BString>,
}

pub(super) struct Redirect {
    pub descriptor: Option<u32>,
    pub operator: &'static str,
    pub target: Word,
}

#[derive(Default)]
pub(super) struct Simple {
    pub words: Vec<Word>,
    pub redirects: Vec<Redirect>,
}

/// A pipeline and the operator before it. All operators bind alike, from the left.
pub(super) struct Pipeline {
    pub after: &'static str,
    pub commands: Vec<Simple>,
}

pub(super) struct Line {
    pub pipelines: Vec<Pipeline>,
    /// Syntax of a full shell that the line seems to count on, and what to write in its place.
    pub lacking: Option<Lacking>,
}

pub(crate) type Lacking = (&'static str, &'static str);

pub(super) enum Token {
    Word(Word),
    Control(&'static str),
    Redirect(Option<u32>, &'static str),
}

pub(super) const OPEN_QUOTE: &str = "a closing quote is missing";
const USE_SH: &str = "put the command in sh -c '...'";

pub(super) fn parse(text: &[u8]) -> Result<Line, String> {
    let mut lexer = Lexer { rest: text, lacking: None };
    let mut pipelines = vec![Pipeline { after: ";", commands: Vec::new() }];
    loop {
        let (command, control) = lexer.command()?;
        pipelines.last_mut().expect("starts with one").commands.push(command);
        match control {
            None => return Ok(Line { pipelines, lacking: lexer.lacking }),
            Some("|") => {}
            Some("&") => {
                return Err(format!("the internal shell has no background jobs (&); {USE_SH}"));
            }
            Some(after) => pipelines.push(Pipeline { after, commands: Vec::new() }),
        }
    }
}

pub(crate) fn syntax_error(text: &[u8]) -> Option<String> {
    parse(text).err().filter(|_| !text.trim_ascii().is_empty())
}

/// Splits a string into words, as for `LIT_OPTS`.
pub fn split_words(text: &[u8]) -> Result<Vec<BString>, String> {
    let mut lexer = Lexer { rest: text.trim_ascii_start(), lacking: None };
    let mut words = Vec::new();
    while !lexer.rest.is_empty() {
        words.push(lexer.word(b"")?.text);
        lexer.rest = lexer.rest.trim_ascii_start();
    }
    Ok(words)
}

pub(super) struct Lexer<'a> {
    pub rest: &'a [u8],
    pub lacking: Option<Lacking>,
}

impl Lexer<'_> {
    /// One command, and the operator that ends it.
    fn command(&mut self) -> Result<(Simple, Option<&'static str>), String> {
        let mut command = Simple::default();
        loop {
            let control = match self.token()? {
                Some(Token::Word(word)) => {
                    if command.words.is_empty() {
                        self.lacking = lacking_command(&word.text).or(self.lacking);
                    }
                    command.words.push(word);
                    continue;
                }
                Some(Token::Redirect(descriptor, operator)) => {
                    let target = self.target(operator)?;
                    command.redirects.push(Redirect { descriptor, operator, target });
                    continue;
                }
                Some(Token::Control(control)) => Some(control),
                None => None,
            };
            if command.words.is_empty() {
                let place = control.map_or("at the end".into(), |c| format!("before '{c}'"));
                return Err(format!("a command is missing {place}"));
            }
            return Ok((command, control));
        }
    }

    fn target(&mut self, operator: &str) -> Result<Word, String> {
        if operator == "<<" {
            self.lacking = Some(("here-documents (<<)", "use split-file, or echo and a pipe"));
        }
        match self.token()? {
            Some(Token::Word(word)) => Ok(word),
            _ if operator == "<<" => Err(format!("the internal shell has no <<<; {USE_SH}")),
            _ => Err(format!("a file name is missing after '{operator}'")),
        }
    }

    pub(super) fn token(&mut self) -> Result<Option<Token>, String> {
        self.rest = self.rest.trim_ascii_start();
        let digits = self.rest.iter().take_while(|byte| byte.is_ascii_digit()).count();
        let (number, after) = self.rest.split_at(digits);
        let starts = |text: &[u8], all: &[&'static str]| {
            all.iter().copied().find(|operator| text.starts_with(operator.as_bytes()))
        };
        let redirect = starts(after, &[">>", ">&", ">", "<<", "<&", "<"]);
        if let Some(operator) = redirect.or(starts(self.rest, &["&>"])) {
            self.rest = &after[operator.len()..];
            if self.rest.starts_with(b"(") {
                self.lacking = Some(("process substitution, <(...)", "use a file such as %t"));
            }
            return Ok(Some(Token::Redirect(number.to_str_lossy().parse().ok(), operator)));
        }
        if let Some(operator) = starts(self.rest, &["&&", "||", "&", "|", ";"]) {
            self.rest = &self.rest[operator.len()..];
            return Ok(Some(Token::Control(operator)));
        }
        if self.rest.is_empty() {
            return Ok(None);
        }
        self.word(b"|&;<>").map(|word| Some(Token::Word(word)))
    }

    fn word(&mut self, delimiters: &[u8]) -> Result<Word, String> {
        let length = self.rest.find_byte(b' ').unwrap_or(self.rest.len()).min(256);
        let mut text = BString::new(Vec::with_capacity(length));
        // The places of the characters that a glob must take as they are.
        let (mut literals, mut is_glob, mut quote) = (Vec::new(), false, None);
        // In lit's commands, a backslash that starts a word is only a backslash.
        if let Some(rest) = self.rest.strip_prefix(b"\\").filter(|_| !delimiters.is_empty()) {
            (text, literals, self.rest) = ("\\".into(), vec![0], rest);
        }
        while let [byte, rest @ ..] = self.rest {
            let (mut byte, mut is_literal) = (*byte, quote.is_some());
            if quote.is_none() && (byte.is_ascii_whitespace() || delimiters.contains(&byte)) {
                break;
            }
            self.rest = rest;
            match (quote, byte, rest.first()) {
                (None, b'\'' | b'"', _) => {
                    quote = Some(byte);
                    continue;
                }
                _ if quote == Some(byte) => {
                    quote = None;
                    continue;
                }
                (None, b'\\', Some(&next))
                | (Some(b'"'), b'\\', Some(&next @ (b'"' | b'\\' | b'$'))) => {
                    (byte, is_literal, self.rest) = (next, true, &rest[1..]);
                }
                (None, b'*' | b'?', _) => is_glob = true,
                (None | Some(b'"'), b'$', Some(b'(')) | (None, b'`', _) => {
                    self.lacking = Some((
                        "command substitution, $(...)",
                        "write the output to %t and use %{readfile:%t}, or use sh -c '...'",
                    ));
                }
                (None | Some(b'"'), b'$', Some(b'A'..=b'Z' | b'{' | b'?')) => {
                    self.lacking.get_or_insert(("variables, $NAME", "use DEFINE:, or sh -c '...'"));
                }
                _ => {}
            }
            if is_literal && b"*?[]\\".contains(&byte) {
                literals.push(text.len());
            }
            text.push(byte);
        }
        match quote {
            Some(_) => Err(OPEN_QUOTE.into()),
            None => Ok(Word { glob: is_glob.then(|| escape_at(&text, &literals)), text }),
        }
    }
}

fn escape_at(text: &[u8], places: &[usize]) -> BString {
    let escaped =
        |(place, &byte)| places.binary_search(&place).ok().map(|_| b'\\').into_iter().chain([byte]);
    text.iter().enumerate().flat_map(escaped).collect::<Vec<_>>().into()
}

pub(super) fn lacking_command(name: &[u8]) -> Option<Lacking> {
    let is_name = |text: &[u8]| text.iter().all(|&b| b.is_ascii_alphanumeric() || b == b'_');
    Some(match name {
        b"for" | b"while" | b"until" => ("loops (for, while, until)", USE_SH),
        b"if" | b"case" => ("conditionals (if, case)", "use %if, or && and ||, or sh -c '...'"),
        b"{" | [b'(', ..] => ("subshells or groups, (...) and {...}", USE_SH),
        b"unset" => ("unset", "write env -u NAME before the command"),
        b"set" | b"source" | b"." | b"exit" | b"exec" | b"eval" => {
            ("set, source, exit, exec or eval", USE_SH)
        }
        _ if name.split_once_str("=").is_some_and(|(variable, _)| is_name(variable)) => {
            ("assignments, VAR=x cmd", "write env VAR=x cmd, or export VAR=x")
        }
        _ => return None,
    })
}
