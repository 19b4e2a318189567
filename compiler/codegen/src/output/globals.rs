//! Variables, aliases, and the lists of constructors.

use super::sections::Sections;
use crate::data::{Contents, Folded, fold, name_of};
use crate::symbols::{group, symbol};
use crate::target::{Target, module_flag};
use litkit_emit::{Alias, Data, DataName, Datum, Place, Section, SectionKind, Unit};
use litkit_ir::{Constant, Global, GlobalKind, Linkage, Module, Visibility};

const DEFAULT_PRIORITY: u64 = 65535;
const LARGEST: u64 = 1 << 32;

/// The error names a global, and what of it is not supported.
pub(super) fn add(
    module: &Module,
    target: &Target,
    sections: &Sections,
    unit: &mut Unit,
) -> Result<(), (Global, String)> {
    for global in module.globals() {
        let (data, within) = (&module[global], |construct| (global, construct));
        match (&data.kind, module.name(global)) {
            _ if data.is_declaration() || data.linkage == Linkage::AvailableExternally => {
                let is_special =
                    data.linkage == Linkage::ExternWeak || data.visibility != Visibility::Default;
                let is_variant = data.as_function().is_some_and(|header| {
                    header.convention == litkit_ir::CallingConv::AARCH64_VECTOR_PCS
                });
                unit.declared.extend((is_special || is_variant).then_some(symbol(global)));
            }
            (GlobalKind::Variable(list), name @ (b"llvm.global_ctors" | b"llvm.global_dtors")) => {
                unit.data.extend(list.initializer.into_iter().flat_map(|list| {
                    structors(module, target, list, name == b"llvm.global_ctors")
                }));
            }
            _ if module.cx.text(data.section) == b"llvm.metadata"
                || data.linkage == Linkage::Appending => {}
            (GlobalKind::Variable(_), _) => {
                unit.data.push(variable(module, target, sections, global).map_err(within)?)
            }
            (GlobalKind::IFunc(_), _) if target.is_apple => {
                return Err(within("an ifunc on Apple's systems".into()));
            }
            (&(GlobalKind::Alias(aliasee) | GlobalKind::IFunc(aliasee)), _) => {
                unit.aliases.push(alias(module, target, global, aliasee).map_err(within)?)
            }
            (GlobalKind::Function(_), _) => {}
        }
    }
    unit.data.extend(protection_note(module).filter(|_| !target.is_apple));
    Ok(())
}

fn variable(
    module: &Module,
    target: &Target,
    sections: &Sections,
    global: Global,
) -> Result<Data, String> {
    let (data, layout) = (&module[global], &module.layout);
    let (size, preferred) =
        (layout.alloc_size(data.value_type).min, layout.preferred_align(data.value_type));
    let mut contents = Contents { module, target, data: Vec::new() };
    data.as_variable()
        .and_then(|variable| variable.initializer)
        .into_iter()
        .try_for_each(|value| contents.add(value, size.max(u64::from(target.is_apple))))?;
    let align_log2 = data.align.unwrap_or(preferred).log2();
    let section = sections.of_variable(global, &contents.data, align_log2);
    match () {
        _ if size > LARGEST && !section.kind.is_zeros() => {
            Err("a variable of more than 4 GiB with contents".into())
        }
        _ => Ok(Data {
            name: DataName::Symbol(symbol(global)),
            section,
            align_log2,
            contents: contents.data,
        }),
    }
}

fn alias(
    module: &Module,
    target: &Target,
    global: Global,
    mut aliasee: Constant,
) -> Result<Alias, String> {
    let (ty, mut total) = (module[global].value_type, 0i64);
    loop {
        let Some(Folded { base: Some(base), minus: None, offset }) = fold(module, target, aliasee)
        else {
            return Err(name_of(module.cx, aliasee));
        };
        total = total.wrapping_add(offset);
        match module[base].kind {
            GlobalKind::Alias(next) => aliasee = next,
            _ => {
                let size =
                    if module.cx.is_sized(ty) { module.layout.alloc_size(ty).min } else { 0 };
                return Ok(Alias {
                    symbol: symbol(global),
                    target: symbol(base),
                    offset: total,
                    size,
                });
            }
        }
    }
}

/// An entry that belongs to a global is dropped with that global's group.
fn structors(module: &Module, target: &Target, list: Constant, constructs: bool) -> Vec<Data> {
    let (cx, base) = (module.cx, |member: Option<Constant>| fold(module, target, member?)?.base);
    let entry = |entry: Constant| {
        Some((
            cx.as_u64(cx.element(entry, 0)?)?,
            base(cx.element(entry, 1))?,
            base(cx.element(entry, 2)),
        ))
    };
    let mut entries: Vec<_> = cx
        .constant_operands(list)
        .filter_map(entry)
        .filter(|entry| entry.2.is_none_or(|key| !module[key].is_declaration()))
        .collect();
    entries.sort_by_key(|entry| entry.0);
    let (elf, apple, kind) = match constructs {
        true => (".init_array", "__DATA,__mod_init_func,mod_init_funcs", SectionKind::Constructors),
        false => (".fini_array", "__DATA,__mod_term_func,mod_term_funcs", SectionKind::Destructors),
    };
    let data = |(priority, function, key): (u64, Global, Option<Global>)| {
        let name = if target.is_apple {
            apple.into()
        } else if priority == DEFAULT_PRIORITY {
            elf.into()
        } else {
            format!("{elf}.{priority}")
        };
        let section = Section {
            name: name.into_bytes().into(),
            kind,
            group: key.and_then(|key| group(module, target, key)),
            is_retained: false,
        };
        Data {
            name: DataName::Nothing,
            section,
            align_log2: 3,
            contents: vec![Datum::address(8, Place::Symbol(symbol(function)))],
        }
    };
    entries.into_iter().map(data).collect()
}

/// A linker turns the protection on only if every object says that it is ready for it.
fn protection_note(module: &Module) -> Option<Data> {
    const PROPERTIES: u64 = 5;
    const FEATURES: u64 = 0xc000_0000;
    let features: u64 = (0..)
        .zip(["branch-target-enforcement", "sign-return-address"])
        .map(|(bit, key)| u64::from(module_flag(module, key) != 0) << bit)
        .sum();
    let contents =
        [4, 16, PROPERTIES, u32::from_le_bytes(*b"GNU\0").into(), FEATURES, 4, features, 0]
            .map(|word| Datum::Int(4, word))
            .into();
    (features != 0).then(|| Data {
        name: DataName::Nothing,
        section: Section::named(".note.gnu.property", SectionKind::Note),
        align_log2: 3,
        contents,
    })
}
