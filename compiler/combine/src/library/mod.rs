//! Calls of the C library: computed where their arguments are constant, and otherwise made cheaper.

mod strings;

use crate::casts::narrow_float;
use crate::prelude::*;
use litkit_analysis::effects::{call_has, may_write_memory};
use litkit_analysis::library::builtin_callee;
use litkit_ir::{Align, Attr, AttrList, Attribute, Call, CallingConv, ConstantKind, Detail, Op};
use smallvec::SmallVec;

/// The result and parameters of the functions that are known: `p`ointer, `i`nt, si`z`e_t, any
/// i`n`teger, and `.` for more.
fn prototype(name: &[u8]) -> Option<&'static str> {
    Some(match name {
        b"strlen" => "zp",
        b"strnlen" => "zpz",
        b"strcmp" => "ipp",
        b"strncmp" | b"memcmp" | b"bcmp" => "ippz",
        b"strchr" | b"strrchr" => "ppi",
        b"memchr" | b"memrchr" | b"memset" => "ppiz",
        b"strcpy" | b"stpcpy" | b"strcat" | b"strstr" | b"strpbrk" => "ppp",
        b"memcpy" | b"memmove" | b"mempcpy" => "pppz",
        b"strspn" | b"strcspn" => "zpp",
        b"isdigit" | b"isascii" | b"toascii" | b"abs" => "ii",
        b"labs" | b"llabs" => "nn",
        b"ffs" | b"ffsl" | b"ffsll" => "in",
        b"puts" => "ip",
        b"fputs" => "ipp",
        b"printf" => "ip.",
        b"sprintf" | b"fprintf" => "ipp.",
        b"realloc" => "ppz",
        _ => return None,
    })
}

impl Combiner<'_> {
    fn size_type(&self) -> Type {
        self.query().index_type(Type::PTR)
    }

    fn size(&self, size: usize) -> Value {
        self.cx.int(self.size_type(), size as i64).into()
    }

    fn fits(&self, ty: Type, prototype: &str) -> bool {
        let signature = self.cx.signature(ty);
        let fits = |(&ty, letter): (&Type, char)| match letter {
            'p' => ty == Type::PTR,
            'i' => ty == Type::I32,
            'z' => ty == self.size_type(),
            _ => ty == Type::I32 || ty == Type::I64,
        };
        let fixed = prototype.trim_end_matches('.');
        signature.variadic == (fixed != prototype)
            && fixed.len() == signature.params.len() + 1
            && [&signature.result].into_iter().chain(signature.params).zip(fixed.chars()).all(fits)
    }

    /// The bytes from a pointer to the end of the constant array that it points into.
    fn constant_bytes(&self, pointer: Value) -> Option<Vec<u8>> {
        let folder = self.query().folder();
        let (contents, offset) = folder.pointee(pointer.as_constant()?)?;
        let (start, size) = (
            usize::try_from(offset).ok()?,
            self.query().store_size(self.cx.constant_type(contents))?,
        );
        match self.cx.constant(contents) {
            ConstantKind::Bytes(bytes) => bytes.get(start..).map(<[u8]>::to_vec),
            _ if size <= 1024 => {
                (start as u64..size).map(|offset| folder.byte_at(contents, offset)).collect()
            }
            _ => None,
        }
    }

    /// A constant string, without its terminator.
    fn text(&self, pointer: Value) -> Option<Vec<u8>> {
        let mut bytes = self.constant_bytes(pointer)?;
        bytes.truncate(bytes.iter().position(|&byte| byte == 0)?);
        Some(bytes)
    }

    /// Calls another function of the library, unless its name means something else here.
    fn call_library(&mut self, name: &str, result: Type, args: &[Value]) -> Option<Value> {
        let types: SmallVec<[Type; 4]> = args.iter().map(|&arg| self.f.ty(arg)).collect();
        let ty = self.cx.function_type(result, &types, false);
        let is_banned = self.module[self.f.global()]
            .attrs()
            .function(self.cx)
            .string(self.cx, &format!("no-builtin-{name}"))
            .is_some();
        let is_other = |global| {
            self.module[global].value_type != ty
                || self.module[global].linkage.is_local()
                || global == self.f.global()
        };
        if is_banned || self.module.find(name).is_some_and(is_other) {
            return None;
        }
        let callee = self.module.declare(self.f, name.as_bytes(), ty, AttrList::EMPTY);
        let operands: SmallVec<[Value; 6]> = args.iter().copied().chain([callee.into()]).collect();
        Some(
            self.insert(
                Op::new(Opcode::Call, result).with(Detail::Call(Call::plain(ty))),
                &operands,
            )
            .into(),
        )
    }

    /// A `memcpy`, `memmove` or `memset`, as an intrinsic.
    fn emit_transfer(
        &mut self,
        id: Intrinsic,
        target: Value,
        source: Value,
        length: Value,
    ) -> Option<Value> {
        let size = self.f.ty(length);
        let overloads: &[Type] = if id == Intrinsic::Memset {
            &[Type::PTR, size]
        } else {
            &[Type::PTR, Type::PTR, size]
        };
        let call = self
            .call_intrinsic(id, NONE, overloads, &[target, source, length, Constant::FALSE.into()])
            .as_inst()?;
        (0..overloads.len() - 1)
            .for_each(|index| _ = self.annotate(call, index, Attribute::Int(Attr::Align, 1)));
        Some(target)
    }

    fn first_byte(&mut self, pointer: Value) -> Value {
        let byte = self.plain_load(Type::I8, pointer, Align::ONE);
        self.resize(byte.into(), Type::I32, false)
    }

    /// A place in a string, or null.
    fn found(&mut self, start: Value, place: Option<usize>) -> Option<Value> {
        Some(place.map_or(self.cx.zero(Type::PTR).into(), |place| {
            self.offset_by(start, place as i64, Flags::INBOUNDS)
        }))
    }

    pub(crate) fn library_call(&mut self, inst: Inst) -> Option<Value> {
        let (callee, call) = (self.f.direct_callee(inst)?, self.f.op(inst).call()?);
        let (known, ty) = (prototype(self.module.name(callee)), self.f.ty(inst));
        if known.is_none() && !ty.is_float()
            || self.f.opcode(inst) != Opcode::Call
            || call.convention != CallingConv::default()
            || self.module[callee].linkage.is_local()
        {
            return None;
        }
        let name = builtin_callee(self.module, self.f, inst)?;
        let args: SmallVec<[Value; 4]> = self.f.call_args(inst).into();
        let result = match known {
            Some(known) if !self.fits(call.ty, known) => return None,
            Some(_) => self
                .string_function(inst, name, &args)
                .or_else(|| self.other_function(inst, name, &args)),
            None => self.math_function(inst, name, &args),
        };
        let Some(result) = result else { return self.annotate_strings(inst, name, &args) };
        if let Some(new) = result
            .as_inst()
            .filter(|new| !args.contains(&result) && self.f.opcode(*new) == Opcode::Call)
        {
            self.f.op_mut(new).call_mut()?.tail = call.tail;
        }
        if self.f.is_used(inst) {
            self.replace(inst, result);
        }
        if self.f.name(result).is_empty() && result.as_inst().is_some() && self.f.ty(result) == ty {
            self.f.take_name(result, inst);
        }
        self.erase(inst)
    }

    fn other_function(&mut self, inst: Inst, name: &[u8], args: &[Value]) -> Option<Value> {
        let (ty, is_ignored) = (self.f.ty(inst), !self.f.is_used(inst));
        let int = |value: i32| Int::of(32, value);
        let word = |c: &Self, value: usize| Value::from(c.cx.int(Type::I32, value as i64));
        match (name, args) {
            (b"memcpy", &[target, source, length]) => {
                self.emit_transfer(Intrinsic::Memcpy, target, source, length)
            }
            (b"memmove", &[target, source, length]) => {
                self.emit_transfer(Intrinsic::Memmove, target, source, length)
            }
            (b"mempcpy", &[target, source, length]) => self
                .emit_transfer(Intrinsic::Memcpy, target, source, length)
                .map(|_| self.offset(target, length, Flags::INBOUNDS)),
            (b"memset", &[target, value, length]) => Some(self.resize(value, Type::I8, false))
                .and_then(|byte| self.emit_transfer(Intrinsic::Memset, target, byte, length)),
            (b"realloc", &[old, size]) if self.query().is_null(old) => {
                self.call_library("malloc", ty, &[size])
            }
            (b"abs" | b"labs" | b"llabs", &[x]) if self.f.ty(x) == ty => {
                Some(self.apply(Intrinsic::Abs, NONE, &[x, Constant::TRUE.into()]))
            }
            (b"toascii", &[x]) => Some(self.with_int(Opcode::And, x, int(127))),
            (b"isdigit" | b"isascii", &[x]) => {
                let is_in = self.test_range(
                    x,
                    if name == b"isdigit" {
                        Range::new(int(48), int(57))
                    } else {
                        Range::new(int(0), int(127))
                    },
                );
                Some(self.resize(is_in, ty, false))
            }
            (b"ffs" | b"ffsl" | b"ffsll", &[x]) => {
                let zero = Int::zero(self.query().bits(x));
                let below = self.apply(Intrinsic::Cttz, NONE, &[x, Constant::TRUE.into()]);
                let place = Some(self.with_int(Opcode::Add, below, zero + 1))
                    .map(|place| self.resize(place, ty, false))?;
                let has_any = self.with_int(Predicate::Ne, x, zero);
                Some(self.apply(Opcode::Select, NONE, &[has_any, place, word(self, 0)]))
            }
            (b"puts", &[text]) if is_ignored && self.text(text)?.is_empty() => {
                self.call_library("putchar", ty, &[word(self, 10)])
            }
            (b"fputs", &[text, file])
                if is_ignored && !self.query().function_has(Attr::OptSize) =>
            {
                self.write(text, self.text(text)?.len(), file)
            }
            (b"printf", &[format, ref rest @ ..]) => match (&self.text(format)?[..], rest) {
                ([], _) => Some(word(self, 0)),
                _ if !is_ignored => None,
                (&[only] | &[only @ b'%', b'%'], _) => {
                    self.call_library("putchar", ty, &[word(self, only.into())])
                }
                (b"%c", &[byte]) if self.f.ty(byte) == ty => {
                    self.call_library("putchar", ty, &[byte])
                }
                (b"%s\n", &[text]) if self.f.ty(text) == Type::PTR => {
                    self.call_library("puts", ty, &[text])
                }
                _ => None,
            },
            (b"fprintf", &[file, format, ref rest @ ..]) if is_ignored => {
                match (&self.text(format)?[..], rest) {
                    (text, []) if !text.contains(&b'%') => self.write(format, text.len(), file),
                    (b"%c", &[byte]) if self.f.ty(byte) == ty => {
                        self.call_library("fputc", ty, &[byte, file])
                    }
                    (b"%s", &[text]) if self.f.ty(text) == Type::PTR => {
                        self.call_library("fputs", ty, &[text, file])
                    }
                    _ => None,
                }
            }
            (b"sprintf", &[target, format, ref rest @ ..]) => {
                let source = match (&self.text(format)?[..], rest) {
                    (text, []) if !text.contains(&b'%') => format,
                    (b"%s", &[text]) if self.f.ty(text) == Type::PTR => text,
                    _ => return None,
                };
                match self.text(source) {
                    Some(text) => self
                        .emit_transfer(Intrinsic::Memcpy, target, source, self.size(text.len() + 1))
                        .and(Some(word(self, text.len()))),
                    None => is_ignored
                        .then(|| self.call_library("strcpy", Type::PTR, &[target, source]))?,
                }
            }
            _ => None,
        }
    }

    /// Writes a constant text to a file, for a caller that ignores the result.
    fn write(&mut self, text: Value, length: usize, file: Value) -> Option<Value> {
        match self.constant_bytes(text)?[..length] {
            [] => Some(self.size(0)),
            [only] => self.call_library(
                "fputc",
                Type::I32,
                &[self.cx.int(Type::I32, (only as i8).into()).into(), file],
            ),
            _ => self.call_library(
                "fwrite",
                self.size_type(),
                &[text, self.size(length), self.size(1), file],
            ),
        }
    }

    fn math_function(&mut self, inst: Inst, name: &[u8], args: &[Value]) -> Option<Value> {
        use Intrinsic::*;
        let (ty, flags) = (self.f.ty(inst), self.f.op(inst).flags);
        let stem = if ty == Type::DOUBLE {
            name
        } else {
            name.strip_suffix(if ty == Type::FLOAT { b"f" } else { b"l" })?
        };
        if args.iter().any(|&arg| self.f.ty(arg) != ty)
            || call_has(self.module, self.f, inst, Attr::StrictFp)
        {
            return None;
        }
        let sets_no_error = !may_write_memory(self.module, self.f, inst);
        let is_exact_power = |&exponent: &Value| {
            [0.0, 1.0]
                .iter()
                .any(|&number| self.query().is_literal(exponent, Operand::Float(number), false))
        };
        let (id, more) = match (stem, args) {
            (b"fabs", [_]) => (Fabs, NONE),
            (b"floor", [_]) => (Floor, NONE),
            (b"ceil", [_]) => (Ceil, NONE),
            (b"trunc", [_]) => (Trunc, NONE),
            (b"round", [_]) => (Round, NONE),
            (b"roundeven", [_]) => (Roundeven, NONE),
            (b"rint", [_]) => (Rint, NONE),
            (b"nearbyint", [_]) => (Nearbyint, NONE),
            (b"copysign", [_, _]) => (Copysign, NONE),
            (b"fmin", [_, _]) => (Minnum, Flags::NSZ),
            (b"fmax", [_, _]) => (Maxnum, Flags::NSZ),
            (b"pow", [_, exponent])
                if is_exact_power(exponent)
                    || sets_no_error
                        && self.query().is_literal(*exponent, Operand::Float(2.0), false) =>
            {
                (Pow, NONE)
            }
            (b"sqrt", &[x])
                if ty == Type::DOUBLE
                    && self.f.is_used(inst)
                    && self.f.users(inst).all(|user| {
                        self.f.opcode(user) == Opcode::FpTrunc && self.f.ty(user) == Type::FLOAT
                    }) =>
            {
                let root = self.call_library(
                    "sqrtf",
                    Type::FLOAT,
                    &[narrow_float(&self.query(), x, Type::FLOAT)?],
                )?;
                return Some(self.cast_with(Opcode::FpExt, NONE, root, ty));
            }
            _ => return None,
        };
        Some(self.apply(id, flags | more, args))
    }
}
