//! The top level of a module.

use super::lexer::{Lexer, Token};
use super::{ReadOptions, Reader, Result, check, error, lossy};
use litkit_ir::{DataLayout, Module, Selection, Symbol, Triple};

/// Reads the triple, the data layout and the source's name, and returns where they end.
pub(super) fn read_settings(
    source: &[u8],
    module: &mut Module,
    options: &ReadOptions,
) -> Result<usize> {
    let mut lex = Lexer::new(source, 0);
    let (offset, written) = settings(&mut lex, module).map_err(|error| lex.root_cause(error))?;
    if let Some(triple) = options
        .triple
        .as_ref()
        .or(options.default_triple.as_ref().filter(|_| module.triple.0.is_empty()))
    {
        module.triple = triple.clone();
    }
    let (offset, text) = match &options.data_layout {
        Some(text) => (0, text.clone()),
        None if written.is_empty() || options.default_triple.is_some() => {
            (0, module.triple.data_layout().unwrap_or_default())
        }
        None => (offset, written),
    };
    module.layout =
        DataLayout::parse(module.cx, &text).or_else(|message| error(offset, message))?;
    Ok(lex.start)
}

/// Returns the data layout and its offset.
fn settings(lex: &mut Lexer, module: &mut Module) -> Result<(usize, String)> {
    let mut layout = (0, String::new());
    loop {
        if lex.eat_word("source_filename") {
            lex.expect(b'=', "expected '=' after source_filename")?;
            module.source_filename = lex.string()?.into_owned();
        } else if !lex.eat_word("target") {
            return Ok(layout);
        } else if lex.eat_word("triple") {
            lex.expect(b'=', "expected '=' after target triple")?;
            module.triple = Triple(lossy(&lex.string()?).into_owned());
        } else {
            lex.expect_word("datalayout", "unknown target property")?;
            lex.expect(b'=', "expected '=' after target datalayout")?;
            layout = (lex.start, lossy(&lex.string()?).into_owned());
        }
    }
}

impl Reader<'_> {
    pub(super) fn entities(&mut self) -> Result<()> {
        while self.lex.token != Token::End {
            self.entity().map_err(|error| self.lex.root_cause(error))?;
        }
        Ok(())
    }

    pub(super) fn entity(&mut self) -> Result<()> {
        match (self.lex.token, self.lex.word_text()) {
            (Token::Punctuation(b'!'), _) => self.node_definition(),
            (Token::MetadataName, _) => self.named_metadata(),
            (Token::Local | Token::NumberedLocal, _) => self.type_definition(),
            (Token::Global | Token::NumberedGlobal, _) => self.global_definition(),
            (Token::Comdat, _) => self.comdat_definition(),
            (Token::Summary, _) => self.skip_summary_entry(),
            (_, b"define") => self.function_definition(),
            (_, b"declare") => self.function_declaration(),
            (_, b"attributes") => self.attribute_group(),
            (_, b"module") => self.module_asm(),
            (_, b"uselistorder") => self.use_list_order(),
            (_, b"uselistorder_bb") => self.block_use_list_order(),
            _ => self.lex.fail_here("expected top-level entity"),
        }
    }

    fn module_asm(&mut self) -> Result<()> {
        self.lex.advance();
        self.lex.expect_word("asm", "expected 'module asm'")?;
        let asm = &mut self.found.asm;
        asm.extend_from_slice(&self.lex.string()?);
        asm.extend(asm.last().is_some_and(|&last| last != b'\n').then_some(b'\n'));
        Ok(())
    }

    fn comdat_definition(&mut self) -> Result<()> {
        let (at, name) = (self.lex.start, self.cx.symbol(self.lex.unescaped()));
        self.lex.advance();
        self.lex.expect(b'=', "expected '=' here")?;
        self.lex.expect_word("comdat", "expected comdat type")?;
        let selection = self.lex.expect_keyword(Selection::from_name, "unknown selection kind")?;
        match self.found.comdats.insert(name, selection) {
            Some(_) => {
                error(at, format!("redefinition of comdat '${}'", lossy(self.cx.text(name))))
            }
            None => Ok(()),
        }
    }

    /// `comdat` or `comdat($name)`, for the global with this name.
    pub(super) fn comdat(&mut self, own_name: Symbol) -> Result<Option<Symbol>> {
        let (mut at, mut name) = (self.lex.start, own_name);
        if !self.lex.eat_word("comdat") {
            return Ok(None);
        }
        if self.lex.eat(b'(') {
            (at, name) = (self.lex.start, self.cx.symbol(self.lex.unescaped()));
            check(self.lex.eat_token(Token::Comdat), at, "expected comdat variable")?;
            self.lex.expect(b')', "expected ')' after comdat var")?;
        } else {
            check(!name.is_empty(), self.lex.start, "comdat cannot be unnamed")?;
        }
        self.found.comdat_uses.push((name, at));
        Ok(Some(name))
    }

    /// A ThinLTO summary is no part of the module.
    fn skip_summary_entry(&mut self) -> Result<()> {
        self.lex.colons_apart = true;
        self.lex.advance();
        self.lex.expect(b'=', "expected '=' here")?;
        let is_number = matches!(self.lex.word_text(), b"flags" | b"blockcount");
        let is_list = matches!(
            self.lex.word_text(),
            b"gv" | b"module" | b"typeid" | b"typeidCompatibleVTable"
        );
        let message = "Expected 'gv', 'module', 'typeid', 'flags' or 'blockcount' \
            at the start of summary entry";
        check(is_number || is_list, self.lex.start, message)?;
        self.lex.advance();
        self.lex.expect(
            b':',
            if is_list { "expected ':' at start of summary entry" } else { "expected ':' here" },
        )?;
        self.lex.colons_apart = false;
        if is_number {
            return self.lex.u64().map(drop);
        }
        self.lex.expect(b'(', "expected '(' at start of summary entry")?;
        let mut open = 1usize;
        while open > 0 {
            check(
                self.lex.token != Token::End,
                self.lex.start,
                "found end of file while parsing summary entry",
            )?;
            open = open + usize::from(self.lex.at(b'(')) - usize::from(self.lex.at(b')'));
            self.lex.advance();
        }
        Ok(())
    }
}
