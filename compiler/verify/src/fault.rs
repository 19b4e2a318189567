//! A broken rule as data, and its text.
//!
//! Rules that depend on each other stand in one function, which returns the first that is broken.
//! Whoever calls it decides whether to go on: see [`crate::checker::Checker::report`].

use crate::Broken;
use litkit_ir::{
    Arg, Block, Constant, DebugRecord, Function, Global, Inst, Metadata, Module, Node, Symbol,
    Type, Value, ValueKind,
};
use litkit_ir_text::{Numbering, Printer};

pub(crate) type Check<T = ()> = Result<T, Box<Fault>>;

pub(crate) struct Fault {
    message: String,
    subjects: Vec<Subject>,
    pub(crate) in_debug_info: bool,
    /// The function that the local subjects belong to.
    pub(crate) function: Option<Global>,
}

/// What is printed after a message.
#[derive(Clone)]
pub(crate) enum Subject {
    Nothing,
    Value(Value),
    Record(DebugRecord),
    /// A value or a record of another function.
    Foreign(Global, Box<Subject>),
    Metadata(Metadata),
    NamedMetadata(Symbol),
    Type(Type),
    /// Of a declaration: its type and position.
    Parameter(Type, usize),
    Number(i128),
    /// Words, each perhaps followed by a block's name.
    Blocks(Vec<(String, Option<Block>)>),
    Several(Vec<Subject>),
}

impl Fault {
    #[cold]
    #[inline(never)]
    pub(crate) fn new(message: impl Into<String>, subjects: Vec<Subject>) -> Box<Fault> {
        Box::new(Fault { message: message.into(), subjects, in_debug_info: false, function: None })
    }

    pub(crate) fn of_debug_info(mut self: Box<Fault>) -> Box<Fault> {
        self.in_debug_info = true;
        self
    }
}

/// A fault, from its message and its subjects.
macro_rules! fault {
    ($message:expr $(, $subject:expr)* $(,)?) => {
        $crate::fault::Fault::new($message, vec![$($crate::fault::Subject::from($subject)),*])
    };
}

/// Returns a fault unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($fault:tt)*) => {{
        let holds: bool = $condition;
        if !holds {
            return Err(fault!($($fault)*));
        }
    }};
}

/// As `ensure!`, for a rule that removing the debug info satisfies.
macro_rules! ensure_debug {
    ($condition:expr, $($fault:tt)*) => {{
        let holds: bool = $condition;
        if !holds {
            return Err(fault!($($fault)*).of_debug_info());
        }
    }};
}

/// What an `Option` holds; returns a fault if it is empty.
macro_rules! require {
    ($option:expr, $($fault:tt)*) => {
        match $option {
            Some(value) => value,
            None => return Err(fault!($($fault)*)),
        }
    };
}

macro_rules! subjects {
    ($($variant:ident: $($ty:ty),*;)*) => {$($(
        impl From<$ty> for Subject {
            fn from(subject: $ty) -> Subject {
                Subject::$variant(subject.into())
            }
        }
    )*)*};
}

subjects! {
    Value: Value, Inst, Arg, Block, Global, Constant;
    Record: DebugRecord;
    Metadata: Metadata, Node;
    Type: Type;
    Number: u32, u64, i64;
}

impl<T: Into<Subject>> From<Option<T>> for Subject {
    fn from(subject: Option<T>) -> Subject {
        subject.map_or(Subject::Nothing, T::into)
    }
}

pub(crate) fn foreign(function: Global, subject: impl Into<Subject>) -> Subject {
    Subject::Foreign(function, Box::new(subject.into()))
}

pub(crate) fn lossy(text: &[u8]) -> std::borrow::Cow<'_, str> {
    String::from_utf8_lossy(text)
}

/// `taken` is a body that may be out of the module.
pub(crate) fn render(
    module: &Module,
    taken: Option<&Function>,
    faults: &[Fault],
) -> Result<(), Broken> {
    if faults.is_empty() {
        return Ok(());
    }
    let mut numbering = Numbering::of_module(module, taken.as_slice());
    let mut functions: Vec<_> = faults
        .iter()
        .filter(|fault| !fault.subjects.is_empty())
        .filter_map(|fault| fault.function)
        .collect();
    functions.dedup();
    numbering.number_groups_for(
        functions.into_iter().filter_map(|function| taken.or(module.body(function))),
    );
    let mut writer = Writer { module, taken, printer: Printer::new(&numbering), entered: None };
    for fault in faults {
        writer.put(&fault.message);
        writer.put("\n");
        for subject in &fault.subjects {
            writer.subject(fault.function, subject);
        }
    }
    let only_debug_info = faults.iter().all(|fault| fault.in_debug_info);
    Err(Broken { messages: writer.printer.out, only_debug_info })
}

struct Writer<'a> {
    module: &'a Module,
    taken: Option<&'a Function>,
    printer: Printer<'a>,
    entered: Option<Global>,
}

impl Writer<'_> {
    fn put(&mut self, text: &str) {
        self.printer.out.extend_from_slice(text.as_bytes());
    }

    fn subject(&mut self, function: Option<Global>, subject: &Subject) {
        if self.entered != function
            && let Some(body) = self.taken.or_else(|| self.module.body(function?))
        {
            self.printer.enter(body);
            self.entered = function;
        }
        match *subject {
            Subject::Nothing | Subject::Metadata(Metadata::NULL) => return,
            Subject::Foreign(function, ref subject) => {
                return self.subject(Some(function), subject);
            }
            Subject::Several(ref all) => {
                return all.iter().for_each(|each| self.subject(function, each));
            }
            Subject::Type(ty) => return self.ty(ty),
            Subject::Value(value) => self.value(value),
            Subject::Record(record) => _ = self.printer.record(record),
            Subject::Metadata(metadata) => self.metadata(metadata),
            Subject::NamedMetadata(name) => {
                let named = self.module.named_metadata.iter().find(|named| named.name == name);
                named.inspect(|named| _ = self.printer.named_metadata(named));
            }
            Subject::Parameter(ty, index) => {
                self.printer.ty(ty);
                self.put(&format!(" %{index}"));
            }
            Subject::Number(number) => self.put(&number.to_string()),
            Subject::Blocks(ref pieces) => {
                for (words, block) in pieces {
                    self.put(words);
                    block.inspect(|&block| self.bare_name(block));
                }
            }
        }
        self.put("\n");
    }

    /// Only a number keeps its `%`.
    fn bare_name(&mut self, block: Block) {
        let start = self.printer.out.len();
        self.printer.operand(block.into());
        if !self.printer.out.get(start + 1).is_some_and(u8::is_ascii_digit) {
            self.printer.out.remove(start);
        }
    }

    /// Unlike everything else, a type has a space before it and no newline after it.
    fn ty(&mut self, ty: Type) {
        self.put(" ");
        self.printer.ty(ty);
        if ty.is_named_struct() {
            self.put(" = type ");
            self.printer.type_body(ty);
        }
    }

    fn value(&mut self, value: Value) {
        match value.kind() {
            ValueKind::Inst(inst) => _ = self.printer.inst(inst),
            ValueKind::Metadata(metadata) => self.metadata(metadata),
            ValueKind::Wrapped(_) => _ = self.printer.operand(value),
            _ => _ = self.printer.typed_operand(value),
        }
    }

    fn metadata(&mut self, metadata: Metadata) {
        match metadata.as_node() {
            Some(node) => self.printer.node_definition(node),
            None => self.printer.metadata(metadata),
        };
    }
}
