//! Tokens. The lexer holds one at a time, and copies nothing unless a string has escapes.

use crate::is_name_byte;
use litkit_ir::Type;
use memchr::{memchr, memchr2, memmem};
use std::borrow::Cow;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) enum Token {
    End,
    /// Something that is no token; [`Lexer::error`] may say why.
    Invalid,
    /// A keyword, or what looks like one.
    Word,
    /// `i32`, with its width in `number`.
    IntType,
    /// `name:`, `"name":`, and `1:` with its number.
    Label,
    NumberedLabel,
    Local,
    NumberedLocal,
    Global,
    NumberedGlobal,
    Comdat,
    /// `!name`; a `!` before anything else is a token of its own.
    MetadataName,
    /// `#1`
    AttributeGroup,
    /// `^1`
    Summary,
    String,
    /// In decimal, or `u0x…` or `s0x…`. If `fits`, `number` has its magnitude.
    Integer,
    Float,
    Ellipsis,
    Punctuation(u8),
}

pub(super) struct Lexer<'a> {
    source: &'a [u8],
    position: usize,
    pub(super) token: Token,
    /// Where the token starts.
    pub(super) start: usize,
    /// The token without its sigil, quotes or colon.
    pub(super) text: &'a [u8],
    pub(super) number: u64,
    pub(super) fits: bool,
    /// It outranks whatever the parser makes of the invalid token.
    pub(super) error: Option<(usize, &'static str)>,
    /// Where `word:` is a word and a colon, not a label.
    pub(super) colons_apart: bool,
}

const STRAY_BYTE: &str =
    "only a string or a comment may hold a control character, or one that is not ASCII";

const NAME: u8 = 1;
const KEYWORD: u8 = 2;

static CLASSES: [u8; 256] = {
    let (mut table, mut index) = ([0; 256], 0);
    while index < 256 {
        let byte = index as u8;
        let in_keyword = byte.is_ascii_alphanumeric() || byte == b'_';
        table[index] = is_name_byte(byte) as u8 * NAME + in_keyword as u8 * KEYWORD;
        index += 1;
    }
    table
};

impl<'a> Lexer<'a> {
    /// Stands on the first token at or after `position`.
    pub(super) fn new(source: &'a [u8], position: usize) -> Self {
        let (number, fits, error, colons_apart) = Default::default();
        let (token, text) = (Token::End, &[][..]);
        let mut lexer = Lexer {
            source,
            position,
            token,
            start: position,
            text,
            number,
            fits,
            error,
            colons_apart,
        };
        lexer.advance();
        lexer
    }

    /// The token's text with its escapes resolved.
    #[inline]
    pub(super) fn unescaped(&self) -> Cow<'a, [u8]> {
        let raw =
            self.source[self.start..].iter().take(2).all(|&byte| byte != b'"' && byte != b'!');
        if raw || memchr(b'\\', self.text).is_none() {
            self.text.into()
        } else {
            unescape(self.text).into()
        }
    }

    /// What follows the token.
    pub(super) fn rest(&self) -> &'a [u8] {
        &self.source[self.position..]
    }

    /// 0 past the end.
    #[inline]
    fn byte(&self, at: usize) -> u8 {
        self.source.get(at).copied().unwrap_or(0)
    }

    #[inline]
    fn skip(&self, mut at: usize, accept: impl Fn(u8) -> bool) -> usize {
        while self.source.get(at).is_some_and(|&byte| accept(byte)) {
            at += 1;
        }
        at
    }

    #[inline]
    fn skip_class(&self, at: usize, class: u8) -> usize {
        self.skip(at, |byte| CLASSES[usize::from(byte)] & class != 0)
    }

    /// Ends the token at `end`, with `from..to` as its text.
    #[inline]
    fn finish(&mut self, token: Token, from: usize, to: usize, end: usize) -> Token {
        (self.text, self.position) = (&self.source[from..to], end);
        token
    }

    #[cold]
    fn fail(&mut self, message: &'static str) -> Token {
        self.error.get_or_insert((self.start, message));
        self.position = self.source.len();
        Token::Invalid
    }

    pub(super) fn advance(&mut self) {
        self.token = loop {
            let start =
                self.skip(self.position, |byte| matches!(byte, b' ' | b'\n' | b'\t' | b'\r' | 0));
            (self.start, self.position) = (start, start + 1);
            let Some(&byte) = self.source.get(start) else {
                self.position = start;
                break Token::End;
            };
            break match byte {
                b'a'..=b'z' | b'A'..=b'Z' | b'_' => self.word(),
                b'0'..=b'9' | b'-' | b'+' => self.numeric(),
                b'%' => self.variable(Token::Local, Token::NumberedLocal),
                b'@' => self.variable(Token::Global, Token::NumberedGlobal),
                b'!' => self.exclamation(),
                b'"' => self.string_or_label(),
                b'#' if self.byte(start + 1).is_ascii_digit() => {
                    self.numbered(Token::AttributeGroup)
                }
                b'^' => self.numbered(Token::Summary),
                b'$' => {
                    self.label().unwrap_or_else(|| self.variable(Token::Comdat, Token::Invalid))
                }
                b'.' => self.label().unwrap_or_else(|| self.ellipsis()),
                b'=' | b',' | b'*' | b'[' | b']' | b'{' | b'}' | b'<' | b'>' | b'(' | b')'
                | b'|' | b':' | b'#' => Token::Punctuation(byte),
                b';' => {
                    let rest = &self.source[start..];
                    self.position = start + memchr2(b'\n', b'\r', rest).unwrap_or(rest.len());
                    continue;
                }
                b'/' if self.byte(start + 1) == b'*' => {
                    match memmem::find(&self.source[start + 2..], b"*/") {
                        Some(len) => {
                            self.position = start + len + 4;
                            continue;
                        }
                        None => self.fail("unterminated comment"),
                    }
                }
                0x7f.. | ..=0x1f => self.fail(STRAY_BYTE),
                _ => Token::Invalid,
            };
        };
    }

    fn ellipsis(&mut self) -> Token {
        let (start, found) = (self.start, self.source[self.start..].starts_with(b"..."));
        if found { self.finish(Token::Ellipsis, start, start, start + 3) } else { Token::Invalid }
    }

    /// The label that starts here, if one does.
    #[inline]
    fn label(&mut self) -> Option<Token> {
        self.label_beyond(self.start)
    }

    /// [`Lexer::label`], given that the bytes before `known` may stand in one.
    #[inline]
    fn label_beyond(&mut self, known: usize) -> Option<Token> {
        let end = self.skip_class(known, NAME);
        (self.byte(end) == b':' && !self.colons_apart)
            .then(|| self.finish(Token::Label, self.start, end, end + 1))
    }

    #[inline]
    fn word(&mut self) -> Token {
        let start = self.start;
        let end = self.skip_class(start + 1, KEYWORD);
        if let Some(label) = self.label_beyond(end) {
            return label;
        }
        match self.source[start..end] {
            [b'i', b'0'..=b'9', ..] => {
                self.position = self.digits(start + 1);
                let in_range = self.fits && (1..=Type::MAX_INT_BITS.into()).contains(&self.number);
                if in_range {
                    Token::IntType
                } else {
                    self.fail("bitwidth for integer type out of range")
                }
            }
            [b'c', b'c', b'0'..=b'9', ..] => self.finish(Token::Word, start, start + 2, start + 2),
            [b'u' | b's', b'0', b'x', ref digits @ ..] if !digits.is_empty() => {
                self.fits = false;
                let token = if digits.iter().all(u8::is_ascii_hexdigit) {
                    Token::Integer
                } else {
                    Token::Invalid
                };
                self.finish(token, start, end, end)
            }
            _ => self.finish(Token::Word, start, end, end),
        }
    }

    /// Reads decimal digits into `number`, and returns where they end.
    #[inline]
    fn digits(&mut self, start: usize) -> usize {
        let (mut at, mut number) = (start, 0u64);
        while let digit @ 0..=9 = self.byte(at).wrapping_sub(b'0') {
            (at, number) = (at + 1, number.wrapping_mul(10).wrapping_add(digit.into()));
        }
        let parses = |digits| str::from_utf8(digits).is_ok_and(|text| text.parse::<u64>().is_ok());
        (self.number, self.fits) = (number, at - start < 20 || parses(&self.source[start..at]));
        at
    }

    /// A sigil and a number.
    #[inline]
    fn numbered(&mut self, token: Token) -> Token {
        self.position = self.digits(self.start + 1);
        if self.position == self.start + 1 { Token::Invalid } else { self.small_number(token) }
    }

    #[inline]
    fn small_number(&mut self, token: Token) -> Token {
        match self.fits {
            false => self.fail("constant bigger than 64 bits detected"),
            true if self.number > u32::MAX.into() => self.fail("invalid value number (too large)"),
            true => token,
        }
    }

    #[inline]
    fn variable(&mut self, named: Token, numbered: Token) -> Token {
        let first = self.start + 1;
        match self.byte(first) {
            b'0'..=b'9' => self.numbered(numbered),
            b'"' => match self.quoted(first) {
                Some(()) => self.checked_name(named),
                None if named == Token::Comdat => self.fail("end of file in COMDAT variable name"),
                None => self.fail("end of file in global variable name"),
            },
            _ => {
                let end = self.skip_class(first, NAME);
                self.finish(if end > first { named } else { Token::Invalid }, first, end, end)
            }
        }
    }

    fn checked_name(&mut self, token: Token) -> Token {
        if self.unescaped().contains(&0) {
            self.fail("NUL character is not allowed in names")
        } else {
            token
        }
    }

    fn quoted(&mut self, quote: usize) -> Option<()> {
        let end = quote + 1 + memchr(b'"', &self.source[quote + 1..])?;
        self.finish(Token::String, quote + 1, end, end + 1);
        Some(())
    }

    fn string_or_label(&mut self) -> Token {
        match self.quoted(self.start) {
            None => self.fail("end of file in string constant"),
            Some(()) if self.byte(self.position) == b':' => {
                self.position += 1;
                self.checked_name(Token::Label)
            }
            Some(()) => Token::String,
        }
    }

    #[inline]
    fn exclamation(&mut self) -> Token {
        let first = self.start + 1;
        let in_name = |byte: u8| CLASSES[usize::from(byte)] != 0 || byte == b'\\';
        if self.byte(first).is_ascii_digit() || !in_name(self.byte(first)) {
            return Token::Punctuation(b'!');
        }
        let end = self.skip(first, in_name);
        self.finish(Token::MetadataName, first, end, end)
    }

    #[inline]
    fn numeric(&mut self) -> Token {
        let (start, sign) = (self.start, self.byte(self.start));
        let first = start + usize::from(!sign.is_ascii_digit());
        let end = self.digits(first);
        let next = self.byte(end);
        if CLASSES[usize::from(next)] == 0 && next != b':' && end > first && sign != b'+' {
            return self.finish(Token::Integer, start, end, end);
        }
        if next == b':' && first == start {
            self.position = end + 1;
            return self.small_number(Token::NumberedLabel);
        }
        match self.label() {
            Some(label) => label,
            None if end == first => Token::Invalid,
            None if next == b'.' => self.decimal_float(end + 1),
            None if sign == b'+' => Token::Invalid,
            None if self.source[start..].starts_with(b"0x") => self.hex_float(),
            None => self.finish(Token::Integer, start, end, end),
        }
    }

    fn decimal_float(&mut self, fraction: usize) -> Token {
        let mut end = self.skip(fraction, |byte| byte.is_ascii_digit());
        let exponent = end + 1 + usize::from(matches!(self.byte(end + 1), b'+' | b'-'));
        if matches!(self.byte(end), b'e' | b'E') && self.byte(exponent).is_ascii_digit() {
            end = self.skip(exponent, |byte| byte.is_ascii_digit());
        }
        self.finish(Token::Float, self.start, end, end)
    }

    fn hex_float(&mut self) -> Token {
        let (start, letter) = (self.start, self.byte(self.start + 2));
        let first = start + 2 + usize::from(matches!(letter, b'H' | b'R' | b'K' | b'L' | b'M'));
        let end = self.skip(first, |byte| byte.is_ascii_hexdigit());
        let significant = end - self.skip(first, |byte| byte == b'0');
        match letter {
            _ if end == first => Token::Invalid,
            b'H' if significant > 4 => {
                self.fail("hexadecimal constant too large for half (16-bit)")
            }
            b'R' if significant > 4 => {
                self.fail("hexadecimal constant too large for bfloat (16-bit)")
            }
            b'K' | b'L' | b'M' => self.finish(Token::Float, start, end, end),
            _ if significant > 16 => self.fail("constant bigger than 64 bits detected"),
            _ => self.finish(Token::Float, start, end, end),
        }
    }
}

fn unescape(mut text: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(text.len());
    let nibble = |digit: u8| (digit as char).to_digit(16).unwrap_or(0) as u8;
    loop {
        let (byte, rest) = match text {
            [] => return bytes,
            [b'\\', b'\\', rest @ ..] => (b'\\', rest),
            [b'\\', high, low, rest @ ..]
                if high.is_ascii_hexdigit() && low.is_ascii_hexdigit() =>
            {
                (nibble(*high) << 4 | nibble(*low), rest)
            }
            [byte, rest @ ..] => (*byte, rest),
        };
        bytes.push(byte);
        text = rest;
    }
}
