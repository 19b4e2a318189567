//! LLVM IR in memory.
//!
//! Everything is a 32-bit handle. Types, constants, attributes and metadata are interned in a
//! [`Context`], which any thread may add to; equal things have equal handles. A [`Function`] owns
//! its instructions, blocks, names and use lists, so functions are changed in parallel. A
//! [`Module`] holds the globals and their order.
//!
//! The number in an interned handle depends on which thread came first. Never order by it.

#[macro_use]
mod macros;

mod apint;
mod attribute;
mod builder;
mod constant;
mod constraint;
mod context;
mod data_layout;
pub mod float;
mod function;
mod intern;
mod intrinsic;
mod metadata;
mod module;
mod op;
mod triple;
mod types;
mod value;

pub use apint::ApInt;
pub use attribute::{
    AllocKind, Attr, AttrList, AttrSet, AttrShape, Attribute, CaptureParts, Captures, FpClass,
    MemoryEffects, MemoryLocation, ModRef, Placement,
};
pub use builder::Builder;
pub use constant::{AsmFlags, Constant, ConstantExpr, ConstantKind, InlineAsm};
pub use constraint::{Constraint, ConstraintRole};
pub use context::{Context, Indices, Symbol};
pub use cranelift_entity::{EntityRef, EntitySet, PrimaryMap, SecondaryMap};
pub use data_layout::{DataLayout, StructLayout, TypeSize};
pub use function::{DebugRecord, Function, Position, Record, RecordKind, Use};
pub use intrinsic::{Intrinsic, SignatureMismatch};
pub use metadata::{
    Attachments, Field, FieldSpec, FieldType, MdKind, Metadata, MetadataKind, Node, NodeKind,
    NodeRef, dwarf,
};
pub use module::{
    DllStorage, FunctionHeader, GlobalData, GlobalKind, Linkage, Module, NamedMetadata, Sanitizers,
    Selection, ThreadLocal, UnnamedAddr, Variable, Visibility,
};
pub use op::{
    Access, Align, Alloca, AtomicOrdering, Bundles, Call, CallingConv, Detail, Flags, Op, Opcode,
    Predicate, RmwOp, SyncScope, TailKind,
};
pub use triple::Triple;
pub use types::{FunctionType, TargetTypeUses, Type, TypeKind};
pub use value::{Arg, Block, Global, Inst, Value, ValueKind, Wrapped};

/// How deeply types, constants and inline metadata may nest, so that code may recurse on them.
pub const NESTING_LIMIT: u32 = 500;
