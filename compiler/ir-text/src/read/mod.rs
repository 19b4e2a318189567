//! The reader: one pass of recursive descent, with LLVM's errors at LLVM's positions.
//!
//! Whatever is mentioned before its definition gets its handle at once and its content later, so
//! nothing is patched but local values. A [`Reader`] only shares the module, and leaves its
//! definitions in [`Findings`]; [`finish`] then puts them in place and checks what is missing.

mod attributes;
mod body;
mod calls;
mod constant_exprs;
mod constants;
mod control_flow;
mod debug_info;
mod finish;
mod functions;
mod globals;
mod inline_asm;
mod instructions;
mod lexer;
mod memory;
mod merge;
mod metadata;
mod module;
mod node_table;
mod parallel;
mod tokens;
mod types;
mod upgrade;
mod use_lists;

use body::Locals;
use finish::Findings;
use lexer::{Lexer, Token};
use litkit_ir::{
    AttrList, AttrSet, Attribute, Context, EntityRef, Function, Global, MdKind, Module,
    NESTING_LIMIT, Node, Symbol, Triple, Type,
};
use node_table::NodeTable;
use rustc_hash::{FxHashMap, FxHashSet};
use types::TypeTable;

pub struct ReadOptions {
    /// Replaces the module's triple.
    pub triple: Option<Triple>,
    /// For a module that is to be compiled: its triple if it has none. Its data layout is then the triple's.
    pub default_triple: Option<Triple>,
    /// Replaces the module's data layout.
    pub data_layout: Option<String>,
    /// The longest name that a local value may have.
    pub name_limit: usize,
    /// Declare globals that are not defined, and drop attachments that are not.
    pub allow_incomplete: bool,
    /// Make one type of the `DICompositeType`s that have the same `identifier`.
    pub merge_identified_types: bool,
}

impl Default for ReadOptions {
    fn default() -> Self {
        let name_limit = Function::NAME_LIMIT;
        ReadOptions {
            triple: None,
            default_triple: None,
            data_layout: None,
            name_limit,
            allow_incomplete: false,
            merge_identified_types: true,
        }
    }
}

#[derive(Debug)]
pub struct ReadError {
    /// In bytes from the start of the text.
    pub offset: usize,
    pub message: String,
}

type Result<T> = std::result::Result<T, Box<ReadError>>;

/// Reads a module, and upgrades old spellings in it. It is not verified. `id` is the file's name.
pub fn read(
    source: &[u8],
    id: &[u8],
    options: &ReadOptions,
) -> std::result::Result<Module, ReadError> {
    let in_pieces = source.len() >= parallel::WORTHWHILE_SIZE && rayon::current_num_threads() > 1;
    let quick = in_pieces.then(|| read_module(source, id, options, true).ok()).flatten();
    quick.map_or_else(|| read_module(source, id, options, false).map_err(|error| *error), Ok)
}

fn read_module(source: &[u8], id: &[u8], options: &ReadOptions, in_pieces: bool) -> Result<Module> {
    let mut module = Module::default();
    (module.id, module.source_filename) = (id.to_vec(), id.to_vec());
    let start = module::read_settings(source, &mut module, options)?;
    let nodes = NodeTable::new(module.cx, source);
    let mut reader = Reader::new(Lexer::new(source, start), &module, &nodes, options);
    let findings = if in_pieces {
        parallel::read_in_pieces(reader, source).map_or_else(|| error(0, "not in pieces"), Ok)?
    } else {
        reader.entities()?;
        reader.check_types()?;
        reader.found
    };
    finish::finish(&mut module, findings, &nodes, options)?;
    Ok(module)
}

#[cold]
fn error<T>(offset: usize, message: impl Into<String>) -> Result<T> {
    Err(Box::new(ReadError { offset, message: message.into() }))
}

#[inline]
fn check(condition: bool, offset: usize, message: &str) -> Result<()> {
    if condition { Ok(()) } else { error(offset, message) }
}

fn too_deep<T>(offset: usize) -> Result<T> {
    error(offset, format!("nested more than {NESTING_LIMIT} levels deep"))
}

fn lossy(text: &[u8]) -> std::borrow::Cow<'_, str> {
    String::from_utf8_lossy(text)
}

/// What follows a sigil.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Id {
    Name(Symbol),
    Number(u32),
}

impl Id {
    fn show(self, cx: &Context) -> String {
        match self {
            Id::Name(name) => lossy(cx.text(name)).into_owned(),
            Id::Number(number) => number.to_string(),
        }
    }

    /// Of several that are undefined, LLVM reports the least by this key.
    fn sort_key(self, cx: &Context) -> (Option<u32>, &'static [u8]) {
        match self {
            Id::Name(name) => (None, cx.text(name)),
            Id::Number(number) => (Some(number), b""),
        }
    }
}

type Cache<K, V> = FxHashMap<Box<[K]>, V>;

#[inline]
fn cached<K: Copy + Eq + std::hash::Hash, V: Copy>(
    cache: &mut Cache<K, V>,
    key: &[K],
    make: impl FnOnce() -> V,
) -> V {
    cache.get(key).copied().unwrap_or_else(|| *cache.entry(key.into()).or_insert(make()))
}

struct Reader<'a> {
    lex: Lexer<'a>,
    cx: &'static Context,
    module: &'a Module,
    nodes: &'a NodeTable,
    options: &'a ReadOptions,
    depth: u32,
    types: TypeTable<'a>,
    /// By their spelling: a cache in front of the module's table.
    named_globals: FxHashMap<&'a [u8], Global>,
    next_global_number: u64,
    seen_kinds: FxHashSet<MdKind>,
    /// These four are caches in front of the context, whose locks readers would contend for.
    attribute_sets: Cache<Attribute, AttrSet>,
    attribute_lists: Cache<AttrSet, AttrList>,
    function_types: Cache<Type, Type>,
    empty_expression: Option<Node>,
    /// The body that is being read; a stand-in between functions.
    f: Box<Function>,
    in_body: bool,
    locals: Locals<'a>,
    found: Findings,
}

impl<'a> Reader<'a> {
    fn new(
        lex: Lexer<'a>,
        module: &'a Module,
        nodes: &'a NodeTable,
        options: &'a ReadOptions,
    ) -> Self {
        Reader {
            lex,
            cx: module.cx,
            module,
            nodes,
            options,
            depth: 0,
            types: TypeTable::default(),
            named_globals: FxHashMap::default(),
            next_global_number: 0,
            seen_kinds: FxHashSet::default(),
            attribute_sets: Cache::default(),
            attribute_lists: Cache::default(),
            function_types: Cache::default(),
            empty_expression: None,
            f: Box::new(Function::new(module.cx, Global::new(0), Type::VOID)),
            in_body: false,
            locals: Locals::default(),
            found: Findings::default(),
        }
    }

    /// The name or number of the token, which stays.
    fn id(&self) -> Id {
        match self.lex.token {
            Token::NumberedLocal | Token::NumberedGlobal => Id::Number(self.lex.number as u32),
            _ => Id::Name(self.cx.symbol(self.lex.unescaped())),
        }
    }

    /// Takes a string, and interns it.
    fn symbol(&mut self) -> Result<Symbol> {
        Ok(self.cx.symbol(self.lex.string()?))
    }

    fn show(&self, ty: Type) -> String {
        crate::print::type_name(self.module, ty)
    }

    /// Reads something that may contain its own kind.
    #[inline]
    fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth >= NESTING_LIMIT {
            return too_deep(self.lex.start);
        }
        self.depth += 1;
        let result = read(self);
        self.depth -= 1;
        result
    }

    /// One or more items with commas between them.
    #[inline]
    fn comma_list(&mut self, mut item: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        item(self)?;
        while self.lex.eat(b',') {
            item(self)?;
        }
        Ok(())
    }

    /// Any number of items with commas between them, and then `close`.
    #[inline]
    fn list_until(
        &mut self,
        close: u8,
        message: &str,
        item: impl FnMut(&mut Self) -> Result<()>,
    ) -> Result<()> {
        if !self.lex.at(close) {
            self.comma_list(item)?;
        }
        self.lex.expect(close, message)
    }
}
