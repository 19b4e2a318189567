//! `define` and `declare`, up to the body.

use super::attributes::Groups;
use super::finish::Definition;
use super::globals::placeholder;
use super::lexer::Token;
use super::types::can_be_result;
use super::{Id, Reader, Result, check, error, lossy};
use litkit_ir::{
    Attachments, Attr, AttrList, AttrSet, CallingConv, Constant, FunctionHeader, Global,
    GlobalData, GlobalKind, Linkage, Symbol, Type, UnnamedAddr,
};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;
use std::borrow::Cow;

pub(super) struct Param<'a> {
    pub(super) offset: usize,
    pub(super) ty: Type,
    pub(super) attrs: AttrSet,
    pub(super) name: Cow<'a, [u8]>,
    /// If it has no name.
    pub(super) number: u32,
}

pub(super) type Params<'a> = SmallVec<[Param<'a>; 6]>;

impl<'a> Reader<'a> {
    pub(super) fn function_declaration(&mut self) -> Result<()> {
        self.lex.advance();
        let attachments = self.function_attachments()?;
        let (global, mut data, groups, params) = self.function_header(false)?;
        let mut names = FxHashSet::default();
        if let Some(param) =
            params.iter().find(|param| !param.name.is_empty() && !names.insert(&param.name))
        {
            return error(
                param.offset,
                format!("redefinition of argument '%{}'", lossy(&param.name)),
            );
        }
        if let Some(&(_, at)) =
            self.found.block_addresses.get(&global).and_then(|labels| labels.first())
        {
            return error(at, "cannot take blockaddress inside a declaration");
        }
        data.attachments = attachments;
        self.add_definition(Definition::new(global, data, groups));
        Ok(())
    }

    pub(super) fn function_definition(&mut self) -> Result<()> {
        self.lex.advance();
        let (global, mut data, groups, params) = self.function_header(true)?;
        data.attachments = self.function_attachments()?;
        let body = Some(self.function_body(global, data.value_type, params)?);
        let call_groups = std::mem::take(&mut self.locals.call_groups);
        self.add_definition(Definition { global, data, groups, body, call_groups });
        Ok(())
    }

    fn function_attachments(&mut self) -> Result<Attachments> {
        let mut attachments = Vec::new();
        while self.lex.token == Token::MetadataName {
            attachments.push(self.attachment()?);
        }
        Ok(Attachments::new(self.cx, attachments))
    }

    fn function_header(
        &mut self,
        has_body: bool,
    ) -> Result<(Global, GlobalData, Groups, Params<'a>)> {
        let (linkage_at, mut data) = (self.lex.start, placeholder());
        self.linkage(&mut data)?;
        let mut header = FunctionHeader {
            convention: self.calling_convention()?,
            has_body,
            ..FunctionHeader::default()
        };
        let result_attrs = self.result_attributes()?;
        let (result_at, result) = (self.lex.start, self.type_or_void()?);
        check_function_linkage(data.linkage, has_body, linkage_at)?;
        Self::check_local_linkage(&data, linkage_at)?;
        check(can_be_result(result), result_at, "invalid function return type")?;

        let name_at = self.lex.start;
        check(
            matches!(self.lex.token, Token::Global | Token::NumberedGlobal),
            name_at,
            "expected function name",
        )?;
        let id = self.defined_id("function")?;
        check(self.lex.at(b'('), self.lex.start, "expected '(' in function argument list")?;
        let (params, variadic) = self.parameters()?;
        data.unnamed_addr = self.lex.keyword(UnnamedAddr::from_name);
        let space = self.address_space()?.unwrap_or(self.module.layout.program_address_space);
        let attrs = self.function_attributes()?;
        self.function_properties(id, &mut data, &mut header)?;
        if let Some(at) = attrs.builtin_at {
            return error(at, "'builtin' attribute not valid on function");
        }
        data.align = attrs.set.align(self.cx).or(data.align);
        let param_attrs: SmallVec<[AttrSet; 8]> = params.iter().map(|param| param.attrs).collect();
        data.set_attrs(AttrList::new(
            self.cx,
            attrs.set.without(self.cx, Attr::Align),
            result_attrs,
            &param_attrs,
        ));
        let has_sret = param_attrs.first().is_some_and(|first| first.has(self.cx, Attr::StructRet));
        check(
            !has_sret || result == Type::VOID,
            result_at,
            "functions with 'sret' argument must return void",
        )?;

        let types: SmallVec<[Type; 8]> = params.iter().map(|param| param.ty).collect();
        (data.kind, data.value_type) =
            (GlobalKind::Function(header), self.cx.function_type(result, &types, variadic));
        Ok((self.new_function(id, name_at, space)?, data, attrs.groups, params))
    }

    fn function_properties(
        &mut self,
        id: Id,
        data: &mut GlobalData,
        header: &mut FunctionHeader,
    ) -> Result<()> {
        data.section = self.string_after("section")?;
        data.partition = self.string_after("partition")?;
        data.comdat = self.comdat(if let Id::Name(name) = id { name } else { Symbol::EMPTY })?;
        data.align = self.lex.eat_word("align").then(|| self.lex.alignment(false)).transpose()?;
        header.gc = self.string_after("gc")?;
        header.prefix = self.constant_after("prefix")?;
        header.prologue = self.constant_after("prologue")?;
        header.personality = self.constant_after("personality")?;
        Ok(())
    }

    fn string_after(&mut self, keyword: &str) -> Result<Symbol> {
        if self.lex.eat_word(keyword) { self.symbol() } else { Ok(Symbol::EMPTY) }
    }

    fn constant_after(&mut self, keyword: &str) -> Result<Option<Constant>> {
        self.lex.eat_word(keyword).then(|| self.typed_constant()).transpose()
    }

    fn new_function(&mut self, id: Id, at: usize, space: u32) -> Result<Global> {
        let global = self.find_or_create_global(id, space);
        let name = || id.show(self.cx);
        if let Some(&earlier) = self.found.defined.get(&global) {
            return match self.found.definitions[earlier].data.kind {
                GlobalKind::Function(_) => {
                    error(at, format!("invalid redefinition of function '{}'", name()))
                }
                _ => error(at, format!("redefinition of function '@{}'", name())),
            };
        }
        let (actual, used) = (Type::ptr(space), self.cx.global_type(global));
        if actual == used {
            return Ok(global);
        }
        let types = format!("expected '{}' but was '{}'", self.show(actual), self.show(used));
        match (id, self.found.global_uses.iter().find(|first_use| first_use.0 == global)) {
            (Id::Name(_), Some(&(_, _, used_at))) => error(
                used_at,
                format!(
                    "invalid forward reference to function '{}' with wrong type: {types}",
                    name()
                ),
            ),
            _ => error(
                at,
                format!(
                    "type of definition and forward reference of '@{}' disagree: {types}",
                    name()
                ),
            ),
        }
    }

    pub(super) fn calling_convention(&mut self) -> Result<CallingConv> {
        match self.lex.word_text() {
            b"cc" => {
                self.lex.advance();
                let (at, number) = (self.lex.start, self.lex.u32()?);
                check(
                    number <= CallingConv::MAX.into(),
                    at,
                    "calling convention number is too large",
                )?;
                Ok(CallingConv(number as u16))
            }
            b"riscv_vls_cc" => {
                self.lex.advance();
                let bits =
                    if self.lex.at(b'(') { self.lex.parenthesised(|lex| lex.u32())? } else { 128 };
                CallingConv::riscv_vls(bits)
                    .map_or_else(|| self.lex.fail_here("unknown RISC-V ABI VLEN"), Ok)
            }
            _ => Ok(self.lex.keyword(CallingConv::from_name).unwrap_or_default()),
        }
    }

    /// A list in parentheses, and whether it ends in `...`.
    pub(super) fn parameters(&mut self) -> Result<(Params<'a>, bool)> {
        let (mut params, mut next_number) = (Params::new(), 0);
        self.lex.advance();
        let mut variadic = false;
        while !(params.is_empty() && self.lex.at(b')')) {
            variadic = self.lex.eat_token(Token::Ellipsis);
            if !variadic {
                params.push(self.parameter(&mut next_number)?);
            }
            if variadic || !self.lex.eat(b',') {
                break;
            }
        }
        self.lex.expect(b')', "expected ')' at end of argument list").map(|()| (params, variadic))
    }

    fn parameter(&mut self, next_number: &mut u64) -> Result<Param<'a>> {
        let (offset, ty, attrs) = (self.lex.start, self.ty()?, self.param_attributes()?);
        let name =
            if self.lex.token == Token::Local { self.lex.unescaped() } else { Cow::default() };
        let number =
            if self.lex.token == Token::NumberedLocal { self.lex.number } else { *next_number };
        if number < *next_number {
            return error(
                offset,
                format!("argument expected to be numbered '%{next_number}' or greater"),
            );
        }
        if matches!(self.lex.token, Token::Local | Token::NumberedLocal) {
            self.lex.advance();
        }
        *next_number = number + u64::from(name.is_empty());
        check(
            self.cx.is_first_class(ty) && ty != Type::LABEL,
            offset,
            "invalid type for function argument",
        )?;
        Ok(Param { offset, ty, attrs, name, number: number as u32 })
    }
}

fn check_function_linkage(linkage: Linkage, has_body: bool, at: usize) -> Result<()> {
    match linkage {
        Linkage::External => Ok(()),
        Linkage::ExternWeak => check(!has_body, at, "invalid linkage for function definition"),
        Linkage::Appending | Linkage::Common => error(at, "invalid function linkage type"),
        _ => check(has_body, at, "invalid linkage for function declaration"),
    }
}
