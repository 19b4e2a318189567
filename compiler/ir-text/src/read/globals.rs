//! References to globals; variables, aliases and ifuncs.

use super::finish::Definition;
use super::lexer::Token;
use super::types::can_be_pointee;
use super::{Id, Reader, Result, check, error, lossy};
use litkit_ir::{
    Attachments, AttrList, AttrSet, DllStorage, Global, GlobalData, GlobalKind, Linkage,
    Sanitizers, Symbol, ThreadLocal, Type, UnnamedAddr, Variable, Visibility,
};

const CODE_MODELS: [&str; 5] = ["tiny", "small", "kernel", "medium", "large"];

/// What stands for a global until it is defined.
pub(super) fn placeholder() -> GlobalData {
    GlobalData::new(GlobalKind::Variable(Variable::default()), Type::I8)
}

impl Reader<'_> {
    pub(super) fn find_or_create_global(&mut self, id: Id, address_space: u32) -> Global {
        let create = |name| self.module.find_or_create(name, address_space, placeholder);
        match id {
            Id::Name(name) => create(self.cx.text(name)),
            Id::Number(number) => {
                *self.found.numbered_globals.entry(number).or_insert_with(|| create(b""))
            }
        }
    }

    /// Takes `@name`, whose type must be `ty`.
    pub(super) fn global_reference(&mut self, ty: Type) -> Result<Global> {
        let at = self.lex.start;
        let Some(space) = ty.address_space() else {
            return error(at, "global variable reference must have pointer type");
        };
        let spelling = (self.lex.token == Token::Global).then_some(self.lex.text);
        let known = spelling.and_then(|spelling| self.named_globals.get(spelling)).copied();
        let global = known.unwrap_or_else(|| {
            let id = self.id();
            let global = self.find_or_create_global(id, space);
            self.found.global_uses.push((global, id, at));
            self.named_globals.extend(spelling.map(|spelling| (spelling, global)));
            global
        });
        if self.cx.global_type(global) != ty {
            return self.wrong_type(
                at,
                &format!("@{}", self.id().show(self.cx)),
                self.cx.global_type(global),
                ty,
            );
        }
        self.lex.advance();
        Ok(global)
    }

    #[cold]
    pub(super) fn wrong_type<T>(
        &self,
        at: usize,
        name: &str,
        actual: Type,
        expected: Type,
    ) -> Result<T> {
        if expected == Type::LABEL {
            return error(at, format!("'{name}' is not a basic block"));
        }
        error(
            at,
            format!(
                "'{name}' defined with type '{}' but expected '{}'",
                self.show(actual),
                self.show(expected)
            ),
        )
    }

    /// Takes the name that a global is being given. Without one it gets the next number.
    pub(super) fn defined_id(&mut self, what: &str) -> Result<Id> {
        let id = match self.id() {
            Id::Name(Symbol::EMPTY) => Id::Number(self.next_global_number as u32),
            id => id,
        };
        if let Id::Number(number) = id {
            if u64::from(number) < self.next_global_number {
                let next = self.next_global_number;
                return self
                    .lex
                    .fail_here(format!("{what} expected to be numbered '@{next}' or greater"));
            }
            self.next_global_number = u64::from(number) + 1;
        }
        self.lex.advance();
        Ok(id)
    }

    pub(super) fn add_definition(&mut self, definition: Definition) {
        self.found.defined.insert(definition.global, self.found.definitions.len());
        self.found.definitions.push(definition);
    }

    /// Linkage, preemption, visibility and DLL storage; also whether a linkage was written.
    pub(super) fn linkage(&mut self, data: &mut GlobalData) -> Result<bool> {
        let linkage = self.lex.keyword(Linkage::from_name);
        data.linkage = linkage.unwrap_or_default();
        data.dso_local =
            self.lex.listed_word(&[("dso_local", true), ("dso_preemptable", false)]) == Some(true);
        data.visibility = self.lex.keyword(Visibility::from_name).unwrap_or_default();
        data.dll_storage = self.lex.keyword(DllStorage::from_name);
        let imported = data.dll_storage == Some(DllStorage::Import);
        check(
            !(data.dso_local && imported),
            self.lex.start,
            "dso_location and DLL-StorageClass mismatch",
        )?;
        Ok(linkage.is_some())
    }

    pub(super) fn check_local_linkage(data: &GlobalData, at: usize) -> Result<()> {
        let local = data.linkage.is_local();
        check(
            !local || data.visibility == Visibility::Default,
            at,
            "symbol with local linkage must have default visibility",
        )?;
        check(
            !local || data.dll_storage.is_none(),
            at,
            "symbol with local linkage cannot have a DLL storage class",
        )
    }

    fn thread_local(&mut self) -> Result<Option<ThreadLocal>> {
        if !self.lex.eat_word("thread_local") {
            return Ok(None);
        }
        if !self.lex.eat(b'(') {
            return Ok(Some(ThreadLocal::GeneralDynamic));
        }
        let model = self.lex.expect_keyword(
            ThreadLocal::from_name,
            "expected localdynamic, initialexec or localexec",
        )?;
        self.lex.expect(b')', "expected ')' after thread local model").map(|()| Some(model))
    }

    /// `@name = …`
    pub(super) fn global_definition(&mut self) -> Result<()> {
        let (at, numbered) = (self.lex.start, self.lex.token == Token::NumberedGlobal);
        let id = self.defined_id("global")?;
        self.lex.expect(
            b'=',
            if numbered { "expected '=' after name" } else { "expected '=' in global variable" },
        )?;
        let mut data = placeholder();
        let has_linkage = self.linkage(&mut data)?;
        data.thread_local = self.thread_local()?;
        data.unnamed_addr = self.lex.keyword(UnnamedAddr::from_name);
        match self.lex.listed_word(&[("alias", true), ("ifunc", false)]) {
            Some(is_alias) => self.alias_or_ifunc(id, at, data, is_alias),
            None => self.variable(id, at, data, has_linkage),
        }
    }

    fn new_global(
        &mut self,
        id: Id,
        at: usize,
        space: u32,
        mismatch: (usize, &str),
    ) -> Result<Global> {
        let global = self.find_or_create_global(id, space);
        if self.found.defined.contains_key(&global) {
            return error(at, format!("redefinition of global '@{}'", id.show(self.cx)));
        }
        if self.cx.global_type(global) != Type::ptr(space) {
            return error(
                mismatch.0,
                format!("forward reference and definition of {} have different types", mismatch.1),
            );
        }
        Ok(global)
    }

    fn variable(
        &mut self,
        id: Id,
        at: usize,
        mut data: GlobalData,
        has_linkage: bool,
    ) -> Result<()> {
        Self::check_local_linkage(&data, at)?;
        let space = self.address_space()?.unwrap_or(0);
        let mut variable = Variable {
            externally_initialized: self.lex.eat_word("externally_initialized"),
            ..Variable::default()
        };
        let Some(constant) = self.lex.listed_word(&[("constant", true), ("global", false)]) else {
            return self.lex.fail_here("expected 'global' or 'constant'");
        };
        let (type_at, ty) = (self.lex.start, self.ty()?);
        (variable.constant, data.value_type) = (constant, ty);
        if !has_linkage || !matches!(data.linkage, Linkage::External | Linkage::ExternWeak) {
            variable.initializer = Some(self.constant(ty)?);
        }
        check(
            !ty.is_function() && can_be_pointee(ty),
            type_at,
            "invalid type for global variable",
        )?;
        let global = self.new_global(id, at, space, (type_at, "global"))?;
        data.attachments =
            self.properties(true, |r| r.variable_property(global, &mut data, &mut variable))?;
        data.kind = GlobalKind::Variable(variable);
        let attrs = self.function_attributes()?;
        data.set_attrs(AttrList::new(self.cx, attrs.set, AttrSet::EMPTY, &[]));
        self.add_definition(Definition::new(global, data, attrs.groups));
        Ok(())
    }

    fn variable_property(
        &mut self,
        global: Global,
        data: &mut GlobalData,
        variable: &mut Variable,
    ) -> Result<()> {
        if self.lex.eat_word("align") {
            data.align = Some(self.lex.alignment(false)?);
        } else if self.lex.eat_word("section") {
            data.section = self.property_string("expected global section string")?;
        } else if self.lex.eat_word("partition") {
            data.partition = self.property_string("expected partition string")?;
        } else if self.lex.eat_word("code_model") {
            let known = CODE_MODELS.contains(&&*lossy(self.lex.text));
            check(known, self.lex.start, "expected global code model string")?;
            variable.code_model = self.property_string("expected global code model string")?;
        } else if let Some(sanitizer) = self.lex.listed_word(Sanitizers::WORDS) {
            variable.sanitizers |= sanitizer;
        } else {
            data.comdat = self.comdat(self.module[global].name())?;
            check(data.comdat.is_some(), self.lex.start, "unknown global variable property!")?;
        }
        Ok(())
    }

    fn property_string(&mut self, message: &str) -> Result<Symbol> {
        check(self.lex.token == Token::String, self.lex.start, message)?;
        self.symbol()
    }

    /// `, property` as often as it stands there. `other` reads those that are not attachments.
    fn properties(
        &mut self,
        has_attachments: bool,
        mut other: impl FnMut(&mut Self) -> Result<()>,
    ) -> Result<Attachments> {
        let mut attachments = Vec::new();
        while self.lex.eat(b',') {
            if has_attachments && self.lex.token == Token::MetadataName {
                attachments.push(self.attachment()?);
            } else {
                other(self)?;
            }
        }
        Ok(Attachments::new(self.cx, attachments))
    }

    fn alias_or_ifunc(
        &mut self,
        id: Id,
        at: usize,
        mut data: GlobalData,
        is_alias: bool,
    ) -> Result<()> {
        let declares =
            matches!(data.linkage, Linkage::Common | Linkage::Appending | Linkage::ExternWeak);
        check(!(is_alias && declares), at, "invalid linkage type for alias")?;
        Self::check_local_linkage(&data, at)?;
        let type_at = self.lex.start;
        data.value_type = self.ty()?;
        self.lex.expect(b',', "expected comma after alias or ifunc's type")?;
        let target_at = self.lex.start;
        let target = match self.lex.word_text() {
            b"bitcast" | b"getelementptr" | b"addrspacecast" | b"inttoptr" => {
                self.self_typed_constant()?
            }
            _ => self.typed_constant()?,
        };
        let Some(space) = self.cx.constant_type(target).address_space() else {
            return error(target_at, "An alias or ifunc must have pointer type");
        };
        data.kind = if is_alias { GlobalKind::Alias(target) } else { GlobalKind::IFunc(target) };
        let global = self.new_global(id, at, space, (type_at, "alias"))?;
        data.attachments = self.properties(!is_alias, |r| {
            r.lex.expect_word("partition", "unknown alias or ifunc property!")?;
            r.property_string("expected partition string").map(|name| data.partition = name)
        })?;
        self.add_definition(Definition::new(global, data, Default::default()));
        Ok(())
    }
}
