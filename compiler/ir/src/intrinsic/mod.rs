//! Intrinsics: their names, types and attributes, from static tables.
//!
//! A row is a name, a signature and the function's attributes:
//!
//! ```text
//! "memset" "void(anyptr writeonly nocapture, i8, int, i1 immarg)" "nocallback nounwind arg:w"
//! ```
//!
//! [`signature`] has the notation for types. Attributes are their keywords, and these words:
//!
//! | Word | Means |
//! | --- | --- |
//! | `std` | `nocallback nofree nosync nounwind willreturn` |
//! | `pure` | `std none` |
//! | `math` | `pure speculatable nocreateundeforpoison` |
//! | `none` | `memory(none)` |
//! | `arg:r`, `hidden:w`, `all:rw`, … | its access to argument, inaccessible or all memory; to no other |
//! | `nocapture` | `captures(none)` |
//! | `align:N`, `dereferenceable:N`, `range:LOW:HIGH` | the attribute with its numbers |

mod signature;
mod table;
mod target_table;

pub use signature::SignatureMismatch;
pub use table::Intrinsic;

use crate::{
    Attr, AttrList, AttrSet, Attribute, Captures, Context, MemoryEffects, MemoryLocation, ModRef,
    Type, TypeKind,
};
use std::io::Write;

/// The name without `llvm.`, the signature and the attributes.
type Row = (&'static str, &'static str, &'static str);

const TARGETS: &[&str] = &[
    "aarch64",
    "amdgcn",
    "arm",
    "bpf",
    "dx",
    "hexagon",
    "loongarch",
    "mips",
    "nvvm",
    "ppc",
    "r600",
    "riscv",
    "s390",
    "spv",
    "ve",
    "wasm",
    "x86",
    "xcore",
];

impl Intrinsic {
    /// The intrinsic that a function's name stands for, whatever its suffix of types.
    pub fn find(name: &[u8]) -> Option<Intrinsic> {
        let full = name.strip_prefix(b"llvm.")?;
        let mut stem = full;
        loop {
            let search =
                |rows: &[Row]| rows.binary_search_by(|row| row.0.as_bytes().cmp(stem)).ok();
            let generic = search(table::ROWS).map(|index| Intrinsic::GENERIC[index]);
            let target = || search(target_table::ROWS).map(|index| Intrinsic::Target(index as u16));
            if let Some(found) = generic.or_else(target) {
                return (stem == full || found.is_overloaded()).then_some(found);
            }
            stem = &stem[..stem.iter().rposition(|&byte| byte == b'.')?];
        }
    }

    /// Whether a name is reserved for intrinsics and surely names none. The tables do not have
    /// all of any target's.
    pub fn is_unknown(name: &[u8]) -> bool {
        let of_target = |rest: &[u8]| {
            TARGETS.iter().any(|target| {
                rest.strip_prefix(target.as_bytes()).is_some_and(|rest| rest.starts_with(b"."))
            })
        };
        name.strip_prefix(b"llvm.").is_some_and(|rest| !of_target(rest))
            && Intrinsic::find(name).is_none()
    }

    /// Without `llvm.` and the suffix of types.
    pub fn name(self) -> &'static str {
        self.row().0
    }

    /// The function's name, given the types that it is overloaded on.
    pub fn mangled_name(self, cx: &Context, overloads: &[Type]) -> Vec<u8> {
        let mut name = format!("llvm.{}", self.name()).into_bytes();
        for &ty in overloads {
            name.push(b'.');
            mangle(cx, ty, &mut name);
        }
        name
    }

    /// Whether `name` is right for these types. A struct that has only a number cannot be spelled
    /// out, so with one among them the name must end in a number of its own.
    pub fn is_named(self, cx: &Context, overloads: &[Type], name: &[u8]) -> bool {
        let numbered = overloads.iter().any(|&ty| has_numbered_struct(cx, ty));
        match name.strip_prefix(&self.mangled_name(cx, overloads)[..]) {
            Some([]) => !numbered,
            Some([b'.', digits @ ..]) => numbered && digits.iter().all(u8::is_ascii_digit),
            _ => false,
        }
    }

    /// The attributes of its declaration, whose type is `ty`.
    pub fn attributes(self, cx: &Context, ty: Type) -> AttrList {
        let actual = cx.signature(ty);
        let (result, params) = self.slots();
        let set = |slot: &str, ty: Type| attribute_set(cx, slot.split(' ').skip(1), ty);
        let params: Vec<_> = params.zip(actual.params).map(|(slot, &ty)| set(slot, ty)).collect();
        let function = attribute_set(cx, self.row().2.split_whitespace(), ty);
        AttrList::new(cx, function, set(result, actual.result), &params)
    }
}

fn attribute_set<'a>(cx: &Context, words: impl Iterator<Item = &'a str>, ty: Type) -> AttrSet {
    let mut items = Vec::new();
    let mut memory = None;
    for word in words.flat_map(|word| expand(word).split(' ')) {
        let (key, value) = word.split_once(':').unwrap_or((word, ""));
        let number = |text: &str| text.parse::<i64>().expect("a number in the table");
        match (key, Attr::from_name(key.as_bytes())) {
            ("nocapture", _) => items.push(Attribute::Int(Attr::Captures, Captures::NONE.bits())),
            (_, Some(Attr::Range)) => {
                let (low, high) = value.split_once(':').expect("two bounds in the table");
                let bound = |text| cx.int(cx.scalar(ty), number(text));
                items.push(Attribute::Range(bound(low), bound(high)));
            }
            (_, Some(kind)) if value.is_empty() => items.push(Attribute::Flag(kind)),
            (_, Some(kind)) => items.push(Attribute::Int(kind, number(value) as u64)),
            _ => memory = Some(add_effect(memory.unwrap_or(MemoryEffects::NONE), key, value)),
        }
    }
    items.extend(memory.map(|memory| Attribute::Int(Attr::Memory, memory.bits())));
    AttrSet::new(cx, items)
}

fn expand(word: &str) -> &str {
    match word {
        "std" => "nocallback nofree nosync nounwind willreturn",
        "pure" => "nocallback nofree nosync nounwind willreturn none",
        "math" => {
            "nocallback nofree nosync nounwind willreturn none speculatable nocreateundeforpoison"
        }
        _ => word,
    }
}

fn add_effect(effects: MemoryEffects, location: &str, access: &str) -> MemoryEffects {
    let access =
        ModRef::ALL[usize::from(access.contains('r')) + 2 * usize::from(access.contains('w'))];
    match location {
        "none" | "all" => MemoryEffects::everywhere(access),
        "arg" => effects.with(MemoryLocation::Argument, access),
        "hidden" => effects.with(MemoryLocation::Inaccessible, access),
        "target0" => effects.with(MemoryLocation::Target0, access),
        "target1" => effects.with(MemoryLocation::Target1, access),
        _ => unreachable!("'{location}' is no word of the table"),
    }
}

fn has_numbered_struct(cx: &Context, ty: Type) -> bool {
    if ty.is_named_struct() {
        return cx.struct_name(ty).is_empty();
    }
    cx.subtypes(ty).any(|part| has_numbered_struct(cx, part))
}

/// Appends the short form that a type has in an intrinsic's name.
fn mangle(cx: &Context, ty: Type, out: &mut Vec<u8>) {
    let mut close = "";
    let _ = match cx.type_kind(ty) {
        _ if ty.is_named_struct() => {
            return out.extend([b"s_", cx.struct_name(ty), b"s"].concat());
        }
        TypeKind::Int(bits) => write!(out, "i{bits}"),
        TypeKind::Ptr(address_space) => write!(out, "p{address_space}"),
        TypeKind::Array { len, .. } => write!(out, "a{len}"),
        TypeKind::Vector { len, scalable, .. } => {
            write!(out, "{}v{len}", if scalable { "nx" } else { "" })
        }
        TypeKind::Struct { .. } | TypeKind::Opaque => {
            close = "s";
            write!(out, "sl_")
        }
        TypeKind::Function(signature) => {
            close = if signature.variadic { "varargf" } else { "f" };
            write!(out, "f_")
        }
        TypeKind::Target { name, types, ints } => {
            out.extend([b"t", cx.text(name)].concat());
            for &ty in types {
                out.push(b'_');
                mangle(cx, ty, out);
            }
            out.extend(ints.iter().flat_map(|int| format!("_{int}").into_bytes()));
            return out.push(b't');
        }
        TypeKind::Simple | TypeKind::Float => {
            let word = signature::SHORT_NAMES.iter().find(|row| row.1 == ty);
            write!(out, "{}", word.map_or("", |row| row.0))
        }
    };
    cx.subtypes(ty).for_each(|part| mangle(cx, part, out));
    out.extend(close.bytes());
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_row_can_be_found_and_read() {
        let cx = Context::new();
        let ty = cx.function_type(Type::I32, &[Type::I32; 16], false);
        let targets = (0..target_table::ROWS.len()).map(|index| Intrinsic::Target(index as u16));
        for id in Intrinsic::GENERIC.iter().copied().chain(targets) {
            assert_eq!(Intrinsic::find(&id.mangled_name(cx, &[])), Some(id));
            id.attributes(cx, ty);
        }
    }
}
