//! Taking tokens: punctuation, keywords, numbers and strings.

use super::lexer::{Lexer, Token};
use super::{ReadError, Result, check, error};
use litkit_ir::Align;
use num_bigint::{BigInt, BigUint};
use std::borrow::Cow;

impl<'a> Lexer<'a> {
    /// An error at the token.
    #[cold]
    pub(super) fn fail_here<T>(&self, message: impl Into<String>) -> Result<T> {
        error(self.start, message)
    }

    /// The lexer's own error in place of the parser's, if it has one.
    pub(super) fn root_cause(&self, reported: Box<ReadError>) -> Box<ReadError> {
        self.error.map_or(reported, |(offset, message)| {
            Box::new(ReadError { offset, message: message.into() })
        })
    }

    #[inline]
    pub(super) fn at(&self, punctuation: u8) -> bool {
        self.token == Token::Punctuation(punctuation)
    }

    #[inline]
    pub(super) fn eat_token(&mut self, token: Token) -> bool {
        let found = self.token == token;
        if found {
            self.advance();
        }
        found
    }

    #[inline]
    pub(super) fn eat(&mut self, punctuation: u8) -> bool {
        self.eat_token(Token::Punctuation(punctuation))
    }

    #[inline]
    pub(super) fn expect(&mut self, punctuation: u8, message: &str) -> Result<()> {
        check(self.eat(punctuation), self.start, message)
    }

    /// The token's text if it is a word, and otherwise nothing.
    #[inline]
    pub(super) fn word_text(&self) -> &'a [u8] {
        if self.token == Token::Word { self.text } else { b"" }
    }

    #[inline]
    pub(super) fn at_word(&self, word: &str) -> bool {
        self.word_text() == word.as_bytes()
    }

    #[inline]
    pub(super) fn eat_word(&mut self, word: &str) -> bool {
        self.at_word(word) && self.eat_token(Token::Word)
    }

    #[inline]
    pub(super) fn expect_word(&mut self, word: &str, message: &str) -> Result<()> {
        check(self.eat_word(word), self.start, message)
    }

    /// Takes a word if `meaning` knows it.
    #[inline]
    pub(super) fn keyword<T>(&mut self, meaning: impl FnOnce(&[u8]) -> Option<T>) -> Option<T> {
        let meant = (self.token == Token::Word).then(|| meaning(self.text))??;
        self.advance();
        Some(meant)
    }

    #[inline]
    pub(super) fn expect_keyword<T>(
        &mut self,
        meaning: impl FnOnce(&[u8]) -> Option<T>,
        message: &str,
    ) -> Result<T> {
        self.keyword(meaning).map_or_else(|| self.fail_here(message), Ok)
    }

    /// Takes a word if it is in the table.
    pub(super) fn listed_word<T: Copy>(&mut self, table: &[(&str, T)]) -> Option<T> {
        self.keyword(|word| look_up(table, word))
    }

    pub(super) fn string(&mut self) -> Result<Cow<'a, [u8]>> {
        check(self.token == Token::String, self.start, "expected string constant")?;
        let text = self.unescaped();
        self.advance();
        Ok(text)
    }

    /// Whether the token is an integer that has a sign: `-1` or `s0x1`.
    #[inline]
    pub(super) fn is_signed(&self) -> bool {
        matches!(self.text, [b'-' | b's', ..])
    }

    /// The value of an integer token, which stays. The highest set bit of `s0x…` is its sign.
    pub(super) fn big_integer(&self) -> BigInt {
        match self.text {
            [sign @ (b'u' | b's'), _, _, digits @ ..] => {
                let bits = BigInt::from(BigUint::parse_bytes(digits, 16).unwrap_or_default());
                let negative = *sign == b's' && bits.bits() > 0;
                if negative { &bits - (BigInt::from(1) << bits.bits()) } else { bits }
            }
            digits => BigInt::parse_bytes(digits, 10).unwrap_or_default(),
        }
    }

    /// The value of an integer token without a sign, which stays: `Some(None)` if it is too large.
    #[inline]
    pub(super) fn unsigned(&self) -> Option<Option<u64>> {
        let value =
            || if self.fits { Some(self.number) } else { self.big_integer().try_into().ok() };
        (self.token == Token::Integer && !self.is_signed()).then(value)
    }

    pub(super) fn u64(&mut self) -> Result<u64> {
        let Some(value) = self.unsigned() else { return self.fail_here("expected integer") };
        self.advance();
        Ok(value.unwrap_or(u64::MAX))
    }

    #[inline]
    pub(super) fn u32(&mut self) -> Result<u32> {
        match self.unsigned().map(|value| u32::try_from(value?).ok()) {
            None => self.fail_here("expected integer"),
            Some(None) => self.fail_here("expected 32-bit integer (too large)"),
            Some(Some(value)) => {
                self.advance();
                Ok(value)
            }
        }
    }

    /// `( item )`
    pub(super) fn parenthesised<T>(
        &mut self,
        item: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        self.expect(b'(', "expected '('")?;
        let value = item(self)?;
        self.expect(b')', "expected ')'").map(|()| value)
    }

    /// The number after `align`.
    #[inline]
    pub(super) fn alignment(&mut self, allow_parentheses: bool) -> Result<Align> {
        let at = self.start;
        let parenthesised = allow_parentheses && self.eat(b'(');
        let bytes = self.u64()?;
        check(!parenthesised || self.eat(b')'), at, "expected ')'")?;
        match Align::new(bytes) {
            None => error(at, "alignment is not a power of two"),
            Some(align) if align > Align::MAX => error(at, "huge alignments are not supported yet"),
            Some(align) => Ok(align),
        }
    }
}

#[inline]
pub(super) fn look_up<T: Copy>(table: &[(&str, T)], word: &[u8]) -> Option<T> {
    table.iter().find(|row| row.0.as_bytes() == word).map(|row| row.1)
}
