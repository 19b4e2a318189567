//! The printer. A [`Numbering`] is made once and shared; each [`Printer`] fills a buffer of its
//! own, so that pieces of a module are printed in parallel.

mod attributes;
mod comments;
mod constants;
mod functions;
mod globals;
mod instructions;
mod metadata;
mod module;
mod numbering;
mod struct_finder;

pub use comments::Annotations;
pub use module::print_module;
pub use numbering::Numbering;

use crate::is_name_byte;
use litkit_ir::{Context, EntityRef, Function, Global, Module, Type, TypeKind, Value, ValueKind};
use numbering::LocalNumbers;
use rustc_hash::FxHashMap;

/// A module of fewer lines is not worth starting threads for.
const PARALLEL_LINES: usize = 24_000;

type Comment<'a> = &'a (dyn Fn(&mut Printer, Value) + Sync);

/// Appends IR to [`Printer::out`].
pub struct Printer<'a> {
    pub out: Vec<u8>,
    pub annotations: Annotations,
    /// Writes lines after a block's label and before each instruction.
    pub comment: Option<Comment<'a>>,
    cx: &'static Context,
    module: &'a Module,
    numbering: &'a Numbering<'a>,
    /// The function whose local values can be printed.
    function: Option<&'a Function>,
    locals: LocalNumbers,
    /// Of the functions whose blocks have had their addresses printed.
    other_locals: FxHashMap<Global, LocalNumbers>,
}

/// A type as an error message shows it: a named struct comes with its definition.
pub(crate) fn type_name(module: &Module, ty: Type) -> String {
    let numbering = Numbering::empty(module);
    let mut printer = Printer::new(&numbering);
    printer.ty(ty);
    if ty.is_named_struct() {
        printer.put(" = type ").type_body(ty);
    }
    String::from_utf8_lossy(&printer.out).into_owned()
}

/// The bytes that a name may have without quotes. LLVM reads `$` so, but does not write it so.
static PLAIN_IN_NAME: [bool; 256] = {
    let (mut table, mut byte) = ([false; 256], 0);
    while byte < 256 {
        table[byte] = is_name_byte(byte as u8) && byte as u8 != b'$';
        byte += 1;
    }
    table
};

impl<'a> Printer<'a> {
    pub fn new(numbering: &'a Numbering<'a>) -> Self {
        let module = numbering.module;
        let (out, annotations, function, locals, other_locals) = Default::default();
        Printer {
            out,
            annotations,
            comment: None,
            cx: module.cx,
            module,
            numbering,
            function,
            locals,
            other_locals,
        }
    }

    /// Numbers a function's unnamed values, so that its blocks and instructions can be printed.
    pub fn enter(&mut self, function: &'a Function) {
        self.function = Some(function);
        self.locals.assign(function);
    }

    fn body(&self) -> &'a Function {
        self.function.expect("`enter` comes before anything local is printed")
    }

    #[inline]
    fn put(&mut self, text: &str) -> &mut Self {
        self.out.extend_from_slice(text.as_bytes());
        self
    }

    #[inline]
    fn put_if(&mut self, condition: bool, text: &str) -> &mut Self {
        if condition { self.put(text) } else { self }
    }

    #[inline]
    fn number(&mut self, number: impl itoa::Integer) -> &mut Self {
        self.put(itoa::Buffer::new().format(number))
    }

    /// Each item, with `separator` between them.
    #[inline]
    fn joined<T>(
        &mut self,
        separator: &str,
        items: impl IntoIterator<Item = T>,
        mut each: impl FnMut(&mut Self, T) -> &mut Self,
    ) -> &mut Self {
        for (index, item) in items.into_iter().enumerate() {
            each(self.put_if(index > 0, separator), item);
        }
        self
    }

    fn hex_escape(&mut self, byte: u8) {
        let digit = |nibble: u8| b"0123456789ABCDEF"[usize::from(nibble)];
        self.out.extend([b'\\', digit(byte >> 4), digit(byte & 15)]);
    }

    fn quoted(&mut self, mut text: &[u8]) -> &mut Self {
        let is_special = |byte: &u8| !matches!(byte, b' '..=b'~') | matches!(byte, b'"' | b'\\');
        self.out.push(b'"');
        // Without an early exit this test is vectorised, and most strings pass it.
        if text.iter().fold(false, |found, byte| found | is_special(byte)) {
            while let Some(at) = text.iter().position(is_special) {
                self.out.extend_from_slice(&text[..at]);
                match text[at] {
                    b'\\' => self.out.extend(b"\\\\"),
                    byte => self.hex_escape(byte),
                }
                text = &text[at + 1..];
            }
        }
        self.out.extend_from_slice(text);
        self.put("\"")
    }

    /// A name without its sigil, in quotes if it needs them.
    #[inline]
    fn name(&mut self, name: &[u8]) -> &mut Self {
        let plain = name.iter().fold(true, |plain, &byte| plain & PLAIN_IN_NAME[usize::from(byte)]);
        if plain && name.first().is_some_and(|first| !first.is_ascii_digit()) {
            self.out.extend_from_slice(name);
            self
        } else {
            self.quoted(name)
        }
    }

    /// A name, or else a number, after `sigil`.
    #[inline]
    fn reference(&mut self, sigil: &str, name: &[u8], number: Option<u32>) -> &mut Self {
        match number {
            _ if !name.is_empty() => self.put(sigil).name(name),
            Some(number) => self.put(sigil).number(number),
            None => self.put("<badref>"),
        }
    }

    fn global_name(&mut self, global: Global) -> &mut Self {
        let name = self.module.name(global);
        let number = name.is_empty().then(|| self.numbering.globals.get(&global).copied());
        self.reference("@", name, number.flatten())
    }

    fn address_space(&mut self, before: &str, space: u32) -> &mut Self {
        self.put(before).put("addrspace(").number(space).put(")")
    }

    #[inline]
    pub fn ty(&mut self, ty: Type) -> &mut Self {
        match ty {
            Type::PTR => self.put("ptr"),
            Type::I32 => self.put("i32"),
            Type::I64 => self.put("i64"),
            _ if ty.is_named_struct() => {
                let name = self.cx.struct_name(ty);
                let number =
                    name.is_empty().then(|| self.numbering.struct_numbers.get(&ty).copied());
                self.reference("%", name, number.flatten())
            }
            _ => self.type_body(ty),
        }
    }

    /// A named struct's fields; any other type as [`Printer::ty`] prints it.
    pub fn type_body(&mut self, ty: Type) -> &mut Self {
        match self.cx.type_kind(ty) {
            TypeKind::Simple | TypeKind::Float => self.put(ty.keyword().unwrap_or_default()),
            TypeKind::Int(bits) => self.put("i").number(bits),
            TypeKind::Ptr(0) => self.put("ptr"),
            TypeKind::Ptr(space) => self.address_space("ptr ", space),
            TypeKind::Vector { element, len, scalable } => self
                .put("<")
                .put_if(scalable, "vscale x ")
                .number(len)
                .put(" x ")
                .ty(element)
                .put(">"),
            TypeKind::Array { element, len } => {
                self.put("[").number(len).put(" x ").ty(element).put("]")
            }
            TypeKind::Struct { fields, packed } => self.braced(packed, fields, Self::ty),
            TypeKind::Opaque => self.put("opaque"),
            TypeKind::Function(signature) => {
                self.ty(signature.result).put(" (").joined(
                    ", ",
                    signature.params.iter().copied(),
                    Self::ty,
                );
                self.ellipsis(signature.variadic, !signature.params.is_empty()).put(")")
            }
            TypeKind::Target { name, types, ints } => {
                let name = self.cx.text(name);
                self.put("target(").quoted(name);
                self.joined("", types, |printer, &ty| printer.put(", ").ty(ty));
                self.joined("", ints, |printer, &int| printer.put(", ").number(int)).put(")")
            }
        }
    }

    fn ellipsis(&mut self, variadic: bool, after_others: bool) -> &mut Self {
        self.put_if(variadic && after_others, ", ").put_if(variadic, "...")
    }

    /// The fields of a struct type or constant.
    fn braced<T: Copy>(
        &mut self,
        packed: bool,
        items: &[T],
        each: fn(&mut Self, T) -> &mut Self,
    ) -> &mut Self {
        self.put_if(packed, "<").put("{").put_if(!items.is_empty(), " ");
        self.joined(", ", items.iter().copied(), each);
        self.put_if(!items.is_empty(), " ").put("}").put_if(packed, ">")
    }

    /// A value as an operand, without its type.
    #[inline]
    pub fn operand(&mut self, value: Value) -> &mut Self {
        let number = match value.kind() {
            ValueKind::Inst(inst) => self.locals.insts.get(inst.index()),
            ValueKind::Arg(arg) => self.locals.args.get(arg.index()),
            ValueKind::Block(block) => self.locals.blocks.get(block.index()),
            ValueKind::Constant(constant) => return self.constant(constant),
            ValueKind::Metadata(metadata) => return self.metadata(metadata),
            ValueKind::Wrapped(wrapped) => return self.wrapped(wrapped),
        };
        match number.copied().flatten() {
            Some(number) => self.put("%").number(number),
            None => self.reference("%", self.body().name(value), None),
        }
    }

    #[inline]
    pub fn typed_operand(&mut self, value: Value) -> &mut Self {
        let ty = match value.kind() {
            ValueKind::Constant(constant) => self.cx.constant_type(constant),
            ValueKind::Metadata(_) => Type::METADATA,
            _ => self.body().ty(value),
        };
        self.ty(ty).put(" ").operand(value)
    }
}

/// The words of `table` that spell `set`. A word comes before those that it implies.
fn words_of<F: bitflags::Flags + Copy>(
    table: &'static [(&'static str, F)],
    mut set: F,
) -> impl Iterator<Item = &'static str> {
    table.iter().filter_map(move |&(word, flags)| {
        let present = set.contains(flags);
        set.remove(if present { flags } else { F::empty() });
        present.then_some(word)
    })
}
