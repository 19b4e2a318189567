//! Gives the declarations of C library functions the attributes that the standard implies.

use litkit_ir::{
    AllocKind, Attr, AttrList, Attribute, CaptureParts, Captures, Context, MemoryEffects,
    MemoryLocation, ModRef, Module, Type,
};
use litkit_passes::{ModulePass, ModuleUnit, Preserved};

pub(crate) const PASS: ModulePass = ModulePass::new("inferattrs", "InferFunctionAttrsPass", run);

#[derive(Clone, Copy)]
enum Effect {
    /// It returns, and touches only what its arguments point at.
    OnArguments,
    /// The same, and it may set `errno`.
    Math,
    Allocates(AllocKind),
    /// It may do anything but unwind and free.
    Other,
}

/// Each parameter is a letter: `n` a number; `r` and `w` a pointer that is only read or only
/// written; `p` one that is both; in capitals, one that the result may point into.
const FUNCTIONS: &[(&str, &str, Effect)] = &[
    ("strlen", "r", Effect::OnArguments),
    ("strnlen", "rn", Effect::OnArguments),
    ("strcmp strspn strcspn", "rr", Effect::OnArguments),
    ("strncmp memcmp bcmp", "rrn", Effect::OnArguments),
    ("strchr strrchr", "Rn", Effect::OnArguments),
    ("memchr", "Rnn", Effect::OnArguments),
    ("strstr strpbrk", "Rr", Effect::OnArguments),
    ("strcpy", "Wr", Effect::OnArguments),
    ("strcat", "Pr", Effect::OnArguments),
    ("strncpy memcpy memmove", "Wrn", Effect::OnArguments),
    ("memset", "Wnn", Effect::OnArguments),
    ("frexp frexpf modf modff", "nw", Effect::OnArguments),
    (
        "sqrt sqrtf sin sinf cos cosf tan tanf asin asinf acos acosf \
         atan atanf exp expf exp2 exp2f log logf log2 log2f log10 log10f cbrt cbrtf",
        "n",
        Effect::Math,
    ),
    ("pow powf fmod fmodf atan2 atan2f ldexp ldexpf", "nn", Effect::Math),
    ("malloc", "n", Effect::Allocates(AllocKind::ALLOC.union(AllocKind::UNINITIALIZED))),
    ("calloc", "nn", Effect::Allocates(AllocKind::ALLOC.union(AllocKind::ZEROED))),
    ("realloc", "pn", Effect::Allocates(AllocKind::REALLOC)),
    ("free", "p", Effect::Allocates(AllocKind::FREE)),
    ("puts printf", "r", Effect::Other),
    ("putchar", "n", Effect::Other),
    ("fputs", "rp", Effect::Other),
    ("fprintf", "pr", Effect::Other),
    ("sprintf", "wr", Effect::Other),
    ("snprintf", "wnr", Effect::Other),
    ("fwrite", "rnnp", Effect::Other),
];

fn run(unit: &mut ModuleUnit) -> Preserved {
    let (module, mut changed) = (&*unit.module, false);
    for &(names, letters, effect) in FUNCTIONS {
        for data in
            names.split(' ').filter_map(|name| module.find(name)).map(|global| &module[global])
        {
            let (cx, old) = (module.cx, data.attrs());
            let is_own =
                [Attr::NoBuiltin, Attr::OptNone].iter().any(|&attr| old.function(cx).has(cx, attr));
            let fits = |params: &[Type]| {
                params.iter().map(|ty| ty.is_ptr()).eq(letters.chars().map(|letter| letter != 'n'))
            };
            if data.as_function().is_some()
                && data.is_declaration()
                && !is_own
                && fits(cx.signature(data.value_type).params)
            {
                data.set_attrs(described(
                    cx,
                    old,
                    letters,
                    effect,
                    cx.signature(data.value_type).result,
                ));
                changed |= data.attrs() != old;
            }
        }
    }
    Preserved::after_inner_passes(changed)
}

/// The attributes for a new declaration of one of these functions.
pub(crate) fn of_library_function(module: &Module, name: &[u8], ty: Type) -> Option<AttrList> {
    let is_listed = |names: &str| names.split(' ').any(|listed| listed.as_bytes() == name);
    let &(_, letters, effect) = FUNCTIONS.iter().find(|entry| is_listed(entry.0))?;
    Some(described(module.cx, AttrList::EMPTY, letters, effect, module.cx.signature(ty).result))
}

fn described(
    cx: &Context,
    mut attrs: AttrList,
    letters: &str,
    effect: Effect,
    result: Type,
) -> AttrList {
    let (flag, has) =
        (Attribute::Flag, |any: &str| letters.contains(|letter| any.contains(letter)));
    for (index, letter) in letters.chars().enumerate().filter(|&(_, letter)| letter != 'n') {
        let result =
            if letter.is_uppercase() { CaptureParts::all() } else { CaptureParts::empty() };
        let mut more =
            vec![Attribute::Int(Attr::Captures, Captures { result, ..Captures::NONE }.bits())];
        let old = attrs.param(cx, index);
        match letter.to_ascii_lowercase() {
            _ if [Attr::ReadNone, Attr::ReadOnly, Attr::WriteOnly]
                .iter()
                .any(|&attr| old.has(cx, attr)) => {}
            'r' => more.push(flag(Attr::ReadOnly)),
            'w' => more.push(flag(Attr::WriteOnly)),
            _ => {
                more.extend(matches!(effect, Effect::Allocates(_)).then_some(flag(Attr::AllocPtr)))
            }
        }
        attrs = attrs.with_param(cx, index, old.without(cx, Attr::Captures).with(cx, more));
    }
    let access = ModRef::ALL[usize::from(has("rRpP")) + 2 * usize::from(has("wWpP"))];
    let on_arguments = MemoryEffects::only(MemoryLocation::Argument, access);
    let mut more = vec![flag(Attr::NoUnwind)];
    let memory = match effect {
        Effect::OnArguments => on_arguments,
        Effect::Math => MemoryEffects::only(MemoryLocation::Errno, ModRef::Write),
        Effect::Allocates(kind) => {
            more.extend([
                Attribute::Int(Attr::AllocKind, kind.bits().into()),
                Attribute::String(cx.symbol("alloc-family"), cx.symbol("malloc")),
            ]);
            attrs = attrs.with_result(
                cx,
                attrs.result(cx).with(cx, result.is_ptr().then_some(flag(Attr::NoAlias))),
            );
            on_arguments.with(MemoryLocation::Inaccessible, ModRef::ReadWrite)
        }
        Effect::Other => MemoryEffects::UNKNOWN,
    } & attrs.function(cx).memory(cx);
    if !matches!(effect, Effect::Other) {
        more.extend([Attr::WillReturn, Attr::MustProgress, Attr::NoCallback].map(flag));
    }
    more.extend(
        (memory != MemoryEffects::UNKNOWN).then(|| Attribute::Int(Attr::Memory, memory.bits())),
    );
    more.extend(
        (!matches!(effect, Effect::Allocates(_)) || !has("p")).then_some(flag(Attr::NoFree)),
    );
    attrs.with_function(cx, attrs.function(cx).without(cx, Attr::Memory).with(cx, more))
}
