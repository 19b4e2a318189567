//! A function's body: blocks, and the names and numbers of local values.

use super::functions::Params;
use super::lexer::Token;
use super::{Id, Reader, Result, check, error, lossy};
use litkit_ir::{
    Attachments, Block, Function, Global, Inst, MdKind, Node, Op, Opcode, Position, Record, Type,
    Value,
};
use memchr::{memchr_iter, memmem};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::borrow::Cow;
use std::collections::BTreeMap;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum LocalId<'a> {
    Name(Cow<'a, [u8]>),
    Number(u32),
}

impl LocalId<'_> {
    fn show(&self) -> String {
        match self {
            LocalId::Name(name) => format!("%{}", lossy(name)),
            LocalId::Number(number) => format!("%{number}"),
        }
    }
}

#[derive(Default)]
pub(super) struct Locals<'a> {
    /// In rising order. Numbers may be skipped, but seldom are.
    numbered: Vec<(u32, Value)>,
    /// What was used and is not yet defined, and where: a block, or a stand-in for a value.
    forward: FxHashMap<LocalId<'a>, (Value, usize)>,
    /// The attribute groups that calls refer to.
    pub(super) call_groups: Vec<(Inst, u32)>,
    /// Whether the instruction that was just read took the comma before its attachments.
    pub(super) took_comma: bool,
    records: Vec<Record>,
    /// How far the search for the end of a body has looked.
    searched_to: usize,
}

impl Locals<'_> {
    fn next_number(&self) -> u64 {
        self.numbered.last().map_or(0, |&(number, _)| u64::from(number) + 1)
    }

    #[inline]
    fn by_number(&self, number: u32) -> Option<Value> {
        match self.numbered.get(number as usize) {
            Some(&(found, value)) if found == number => Some(value),
            _ if u64::from(number) >= self.next_number() => None,
            _ => Some(
                self.numbered[self.numbered.binary_search_by_key(&number, |entry| entry.0).ok()?].1,
            ),
        }
    }
}

const NAME_TOO_LONG: &str = "name is too long which can result in name collisions, \
    consider making the name smaller or increasing -non-global-value-max-name-size";

impl<'a> Reader<'a> {
    #[inline]
    fn local_id(&self) -> LocalId<'a> {
        match self.lex.token {
            Token::NumberedLocal | Token::NumberedLabel => LocalId::Number(self.lex.number as u32),
            _ => LocalId::Name(self.lex.unescaped()),
        }
    }

    #[inline]
    pub(super) fn value(&mut self, ty: Type) -> Result<Value> {
        match self.lex.token {
            Token::Local | Token::NumberedLocal if self.in_body => self.local(ty),
            _ => self.constant(ty).map(Value::from),
        }
    }

    #[inline]
    pub(super) fn typed_value(&mut self) -> Result<Value> {
        let ty = self.ty()?;
        self.value(ty)
    }

    /// `label %name`
    pub(super) fn target(&mut self) -> Result<Value> {
        let (at, value) = (self.lex.start, self.typed_value()?);
        check(value.as_block().is_some(), at, "expected a basic block").map(|()| value)
    }

    /// Takes `%name`, whose type must be `ty`.
    #[inline]
    pub(super) fn local(&mut self, ty: Type) -> Result<Value> {
        let defined = match self.lex.token {
            Token::NumberedLocal => self.locals.by_number(self.lex.number as u32),
            _ => self.f.find_name(&self.lex.unescaped()),
        };
        let value = defined
            .map_or_else(|| self.forward_reference(self.local_id(), ty, self.lex.start), Ok)?;
        if self.f.ty(value) != ty {
            return self.wrong_type(self.lex.start, &self.local_id().show(), self.f.ty(value), ty);
        }
        self.lex.advance();
        Ok(value)
    }

    fn forward_reference(&mut self, id: LocalId<'a>, ty: Type, at: usize) -> Result<Value> {
        check(!ty.is_function(), at, "functions are not values, refer to them as pointers")?;
        check(self.cx.is_first_class(ty), at, "invalid use of a non-first-class type")?;
        check(
            !matches!(&id, LocalId::Name(name) if name.len() > self.options.name_limit),
            at,
            NAME_TOO_LONG,
        )?;
        let stand_in = || match ty {
            Type::LABEL => (self.f.create_block().into(), at),
            _ => (self.f.create(Op::new(Opcode::Freeze, ty), &[]).into(), at),
        };
        Ok(self.locals.forward.entry(id).or_insert_with(stand_in).0)
    }

    /// Without a name or a number, a value has the next number.
    #[inline]
    fn settle_id(
        &self,
        id: Option<LocalId<'a>>,
        at: usize,
        what: &str,
        sigil: &str,
    ) -> Result<LocalId<'a>> {
        let next = self.locals.next_number();
        match id {
            Some(LocalId::Number(number)) if u64::from(number) < next => {
                error(at, format!("{what} expected to be numbered '{sigil}{next}' or greater"))
            }
            Some(LocalId::Number(number)) => Ok(LocalId::Number(number)),
            Some(LocalId::Name(name)) if !name.is_empty() => {
                check(name.len() <= self.options.name_limit, at, NAME_TOO_LONG)
                    .map(|()| LocalId::Name(name))
            }
            _ => u32::try_from(next)
                .map(LocalId::Number)
                .or_else(|_| error(at, "invalid value number (too large)")),
        }
    }

    /// Whether the name was free.
    #[inline]
    fn bind(&mut self, id: &LocalId, value: Value) -> bool {
        match id {
            LocalId::Number(number) => self.locals.numbered.push((*number, value)),
            LocalId::Name(name) => self.f.set_name(value, name),
        }
        !matches!(id, LocalId::Name(name) if self.f.name(value) != &**name)
    }

    pub(super) fn function_body(
        &mut self,
        global: Global,
        ty: Type,
        params: Params<'a>,
    ) -> Result<Box<Function>> {
        let outside = std::mem::replace(&mut self.f, Box::new(Function::new(self.cx, global, ty)));
        self.f.set_name_limit(self.options.name_limit);
        self.locals.numbered.clear();
        for (arg, param) in self.f.args().zip(params) {
            let id = if param.name.is_empty() {
                LocalId::Number(param.number)
            } else {
                LocalId::Name(param.name)
            };
            if !self.bind(&id, arg.into()) {
                return error(param.offset, format!("redefinition of argument '{}'", id.show()));
            }
        }
        self.reserve_for_body();
        self.lex.expect(b'{', "expected '{' in function body")?;
        self.in_body = true;
        self.create_promised_blocks(global)?;
        let at_end = |r: &Self| r.lex.at(b'}') || r.lex.at_word("uselistorder");
        check(!at_end(self), self.lex.start, "function body requires at least one basic block")?;
        while !at_end(self) {
            self.block()?;
        }
        while !self.lex.eat(b'}') {
            self.use_list_order()?;
        }
        self.in_body = false;
        match self.locals.forward.iter().min_by_key(|entry| entry.0) {
            Some((id, &(_, at))) => error(at, format!("use of undefined value '{}'", id.show())),
            None => Ok(std::mem::replace(&mut self.f, outside)),
        }
    }

    /// Counting a body's lines is cheaper than growing its arenas, and leaves no slack in them.
    fn reserve_for_body(&mut self) {
        if self.lex.start >= self.locals.searched_to {
            let rest = self.lex.rest();
            let len = memmem::find(rest, b"\n}");
            self.locals.searched_to = self.lex.start + len.unwrap_or(rest.len());
            self.f.reserve(memchr_iter(b'\n', &rest[..len.unwrap_or(0)]).count());
        }
    }

    /// The blocks that an earlier `blockaddress` has named.
    fn create_promised_blocks(&mut self, function: Global) -> Result<()> {
        for (label, at) in self.found.block_addresses.remove(&function).unwrap_or_default() {
            let id = match label {
                Id::Name(name) => LocalId::Name(self.cx.text(name).into()),
                Id::Number(number) => LocalId::Number(number),
            };
            let block =
                self.forward_reference(id, Type::LABEL, at)?.as_block().expect("a new block");
            self.f.set_address_taken(block, true);
        }
        Ok(())
    }

    fn block_label(&mut self) -> Result<Block> {
        let at = self.lex.start;
        let label =
            matches!(self.lex.token, Token::Label | Token::NumberedLabel).then(|| self.local_id());
        if label.is_some() {
            self.lex.advance();
        }
        let id = self.settle_id(label, at, "label", "")?;
        let block = self
            .locals
            .forward
            .remove(&id)
            .map_or_else(|| Some(self.f.create_block()), |(used, _)| used.as_block());
        match block.filter(|&block| self.bind(&id, block.into())) {
            Some(block) => Ok(block),
            None => match id {
                LocalId::Name(name)
                    if self.f.find_name(&name).is_some_and(|old| old.as_block().is_some()) =>
                {
                    error(at, format!("redefinition of label '%{}'", lossy(&name)))
                }
                LocalId::Name(name) => {
                    error(at, format!("unable to create block named '{}'", lossy(&name)))
                }
                LocalId::Number(number) => {
                    error(at, format!("unable to create block numbered '{number}'"))
                }
            },
        }
    }

    fn block(&mut self) -> Result<()> {
        let block = self.block_label()?;
        self.f.place_block(block, None);
        loop {
            while self.lex.at(b'#') {
                let record = self.debug_record()?;
                self.locals.records.push(record);
            }
            let at = self.lex.start;
            let id = matches!(self.lex.token, Token::Local | Token::NumberedLocal)
                .then(|| self.local_id());
            if let Some(id) = &id {
                self.lex.advance();
                let numbered = matches!(id, LocalId::Number(_));
                self.lex.expect(
                    b'=',
                    if numbered {
                        "expected '=' after instruction id"
                    } else {
                        "expected '=' after instruction name"
                    },
                )?;
            }
            let inst = self.instruction()?;
            self.f.insert(inst, Position::End(block));
            if std::mem::take(&mut self.locals.took_comma) || self.lex.eat(b',') {
                self.instruction_attachments(inst)?;
            }
            self.name_instruction(inst, id, at)?;
            for record in self.locals.records.drain(..) {
                self.f.insert_record(record, Position::Before(inst));
            }
            if self.f.opcode(inst).is_terminator() {
                return Ok(());
            }
        }
    }

    #[inline]
    fn name_instruction(&mut self, inst: Inst, id: Option<LocalId<'a>>, at: usize) -> Result<()> {
        let ty = self.f.op(inst).ty;
        if ty == Type::VOID {
            return check(id.is_none(), at, "instructions returning void cannot have a name");
        }
        let id = self.settle_id(id, at, "instruction", "%")?;
        if let Some((stand_in, _)) = self.locals.forward.remove(&id) {
            if self.f.ty(stand_in) != ty {
                return error(
                    at,
                    format!(
                        "instruction forward referenced with type '{}'",
                        self.show(self.f.ty(stand_in))
                    ),
                );
            }
            self.f.replace_all_uses(stand_in, inst);
        }
        if self.bind(&id, inst.into()) {
            return Ok(());
        }
        error(at, format!("multiple definition of local value named '{}'", &id.show()[1..]))
    }

    fn instruction_attachments(&mut self, inst: Inst) -> Result<()> {
        let mut others = SmallVec::<[(MdKind, Node); 4]>::new();
        self.comma_list(|r| {
            check(
                r.lex.token == Token::MetadataName,
                r.lex.start,
                "expected metadata after comma",
            )?;
            match r.attachment()? {
                (MdKind::DBG, location) => r.f.set_location(inst, Some(location)),
                other => others.push(other),
            }
            Ok(())
        })?;
        if !others.is_empty() {
            // Of two of a kind, the later one counts.
            let intern = |others: &SmallVec<_>| {
                Attachments::new(self.cx, others.iter().copied().collect::<BTreeMap<_, _>>())
            };
            self.f.set_attachments(
                inst,
                *self.found.attachments.entry(others).or_insert_with_key(intern),
            );
        }
        Ok(())
    }

    /// Takes a comma if more operands follow. One before attachments is taken and remembered.
    #[inline]
    pub(super) fn more_operands(&mut self) -> bool {
        let comma = self.lex.eat(b',');
        self.locals.took_comma |= comma && self.lex.token == Token::MetadataName;
        comma && !self.locals.took_comma
    }
}
