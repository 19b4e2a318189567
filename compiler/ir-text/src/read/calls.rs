//! `call`, `invoke` and `callbr`.

use super::instructions::Values;
use super::lexer::Token;
use super::types::can_be_result;
use super::{Reader, Result, cached, check, error};
use litkit_ir::{
    AttrList, AttrSet, Bundles, Call, Detail, Inst, Op, Opcode, Symbol, TailKind, Type, Value,
};
use smallvec::SmallVec;

#[derive(Default)]
struct Arguments {
    values: Values,
    attrs: SmallVec<[AttrSet; 8]>,
    offsets: SmallVec<[usize; 8]>,
}

impl Reader<'_> {
    /// After the opcode and its flags.
    pub(super) fn call(&mut self, opcode: Opcode, tail: Option<TailKind>) -> Result<Inst> {
        let (at, convention, result_attrs) =
            (self.lex.start, self.calling_convention()?, self.result_attributes()?);
        let space = self.address_space()?.unwrap_or(self.module.layout.program_address_space);
        let (type_at, written) = (self.lex.start, self.type_or_void()?);
        let (callee_at, asm) = (self.lex.start, self.inline_asm()?);
        let is_debug_intrinsic =
            self.lex.token == Token::Global && self.lex.text.starts_with(b"llvm.dbg.");
        let callee = asm.is_none().then(|| self.value(Type::ptr(space))).transpose()?;
        let mut args = self.arguments(tail == Some(TailKind::MustTail))?;
        let attrs = self.function_attributes()?;
        let bundles = self.bundles(&mut args.values)?;
        self.call_targets(opcode, &mut args.values)?;

        let ty = self.callee_type(written, type_at, &args, at)?;
        let callee = match (callee, asm) {
            (_, Some(asm)) => self.checked_inline_asm(asm, ty, callee_at)?,
            (callee, None) => callee.expect("a callee that is not assembly"),
        };
        if is_debug_intrinsic {
            check(
                !self.found.has_records,
                at,
                "llvm.dbg intrinsic should not appear in a module using non-intrinsic debug info",
            )?;
            self.found.has_debug_intrinsics = true;
        }
        args.values.push(callee);
        args.attrs.extend([attrs.set, result_attrs]);
        let params = &args.attrs[..args.offsets.len()];
        let list = cached(&mut self.attribute_lists, &args.attrs, || {
            AttrList::new(self.cx, attrs.set, result_attrs, params)
        });
        let call = Call { ty, attrs: list, bundles, convention, tail };
        let result = if written.is_function() { self.cx.signature(ty).result } else { written };
        let inst = self.f.create(Op::new(opcode, result).with(Detail::Call(call)), &args.values);
        self.locals.call_groups.extend(attrs.groups.into_iter().map(|group| (inst, group)));
        Ok(inst)
    }

    /// The function type: as written, if the arguments fit it; or else made from the arguments.
    fn callee_type(
        &mut self,
        written: Type,
        type_at: usize,
        args: &Arguments,
        at: usize,
    ) -> Result<Type> {
        let types = args.values[..args.offsets.len()].iter().map(|&arg| self.f.ty(arg));
        if !written.is_function() {
            check(can_be_result(written), type_at, "Invalid result type for LLVM function")?;
            let key: SmallVec<[Type; 8]> = std::iter::once(written).chain(types).collect();
            return Ok(cached(&mut self.function_types, &key, || {
                self.cx.function_type(written, &key[1..], false)
            }));
        }
        let signature = self.cx.signature(written);
        for (index, (ty, &offset)) in types.zip(&args.offsets).enumerate() {
            match signature.params.get(index) {
                Some(&param) if param != ty => {
                    return error(
                        offset,
                        format!("argument is not of expected type '{}'", self.show(param)),
                    );
                }
                param => check(
                    param.is_some() || signature.variadic,
                    offset,
                    "too many arguments specified",
                )?,
            }
        }
        check(
            args.offsets.len() >= signature.params.len(),
            at,
            "not enough parameters specified for call",
        )
        .map(|()| written)
    }

    fn arguments(&mut self, must_tail: bool) -> Result<Arguments> {
        let mut args = Arguments::default();
        let forwards = must_tail && self.cx.signature(self.f.function_type()).variadic;
        self.lex.expect(b'(', "expected '(' in call")?;
        while !self.lex.at(b')') {
            check(
                args.values.is_empty() || self.lex.eat(b','),
                self.lex.start,
                "expected ',' in argument list",
            )?;
            let at = self.lex.start;
            if self.lex.eat_token(Token::Ellipsis) {
                check(must_tail, at, "unexpected ellipsis in argument list for non-musttail call")?;
                check(
                    forwards,
                    at,
                    "unexpected ellipsis in argument list for musttail call in non-varargs function",
                )?;
                return self
                    .lex
                    .expect(b')', "expected ')' at end of argument list")
                    .map(|()| args);
            }
            let ty = self.ty()?;
            check(
                self.cx.is_first_class(ty) && ty != Type::LABEL,
                at,
                "invalid type for function argument",
            )?;
            args.attrs.push(if ty == Type::METADATA {
                AttrSet::EMPTY
            } else {
                self.param_attributes()?
            });
            args.values.push(self.argument(ty)?);
            args.offsets.push(at);
        }
        check(
            !forwards,
            self.lex.start,
            "expected '...' at end of argument list for musttail call in varargs function",
        )?;
        self.lex.advance();
        Ok(args)
    }

    #[inline]
    fn argument(&mut self, ty: Type) -> Result<Value> {
        if ty == Type::METADATA { self.metadata_value() } else { self.value(ty) }
    }

    /// A typed value, which may be metadata.
    pub(super) fn typed_argument(&mut self) -> Result<Value> {
        let ty = self.ty()?;
        self.argument(ty)
    }

    fn bundles(&mut self, operands: &mut Values) -> Result<Bundles> {
        let at = self.lex.start;
        if !self.lex.eat(b'[') {
            return Ok(Bundles::default());
        }
        let mut bundles = SmallVec::<[(Symbol, u32); 2]>::new();
        self.list_until(b']', "expected ',' in input list", |r| {
            let (tag, before) = (r.symbol()?, operands.len());
            r.lex.expect(b'(', "expected '(' in operand bundle")?;
            r.list_until(b')', "expected ',' in input list", |r| {
                let (at, value) = (r.lex.start, r.typed_argument()?);
                operands.push(value);
                check(value.as_block().is_none(), at, "an operand bundle cannot hold a label")
            })?;
            bundles.push((tag, (operands.len() - before) as u32));
            Ok(())
        })?;
        check(!bundles.is_empty(), at, "operand bundle set must not be empty")?;
        Ok(self.cx.bundle_list(&bundles))
    }

    fn call_targets(&mut self, opcode: Opcode, operands: &mut Values) -> Result<()> {
        if opcode == Opcode::Call {
            return Ok(());
        }
        self.lex.expect_word(
            "to",
            if opcode == Opcode::Invoke {
                "expected 'to' in invoke"
            } else {
                "expected 'to' in callbr"
            },
        )?;
        operands.push(self.target()?);
        if opcode == Opcode::CallBr {
            self.lex.expect(b'[', "expected '[' in callbr")?;
            return self.targets_until_bracket(operands);
        }
        self.lex.expect_word("unwind", "expected 'unwind' in invoke")?;
        self.target().map(|target| operands.push(target))
    }
}
