//! The symbols of globals. Whatever the back end has to name becomes a global too.

use crate::target::Target;
use litkit_emit::{Binding, Symbol, SymbolId, SymbolKind, Visibility};
use litkit_ir::{
    self as ir, CallingConv, EntityRef, FunctionHeader, Global, GlobalData, GlobalKind, Linkage,
    Module, Type, Variable,
};
use std::borrow::Cow;

pub(crate) fn symbol(global: Global) -> SymbolId {
    SymbolId(global.index() as u32)
}

/// The global of that name, which is made if there is none.
fn named(module: &Module, name: &[u8], kind: GlobalKind, linkage: Linkage) -> Global {
    module.find_or_create(name, 0, || {
        let ty = if matches!(kind, GlobalKind::Function(_)) {
            module.cx.function_type(Type::VOID, &[], false)
        } else {
            Type::PTR
        };
        let mut data = GlobalData::new(kind, ty);
        data.linkage = linkage;
        data.visibility = if linkage == Linkage::LinkOnceOdr {
            ir::Visibility::Hidden
        } else {
            ir::Visibility::Default
        };
        data.comdat = (linkage == Linkage::LinkOnceOdr).then(|| module.cx.symbol(name));
        data
    })
}

pub(crate) fn helper_function(module: &Module, name: &str, linkage: Linkage) -> Global {
    named(module, name.as_bytes(), GlobalKind::Function(FunctionHeader::default()), linkage)
}

pub(crate) fn helper_variable(module: &Module, name: &[u8], linkage: Linkage) -> Global {
    named(module, name, GlobalKind::Variable(Variable::default()), linkage)
}

pub(crate) fn library_function(module: &Module, name: &str) -> Global {
    helper_function(module, name, Linkage::External)
}

pub(crate) fn block_symbol(
    module: &Module,
    target: &Target,
    function: Global,
    block: ir::Block,
) -> Global {
    let prefix = if target.is_apple { "\x01L" } else { "" };
    helper_variable(
        module,
        format!("{prefix}blockaddress.{}.{}", target.number(function), block.index()).as_bytes(),
        Linkage::Private,
    )
}

/// The symbol of a group. It may be no more than the group's name.
pub(crate) fn group(module: &Module, target: &Target, global: Global) -> Option<SymbolId> {
    let comdat = module[global].comdat.filter(|comdat| {
        !target.is_apple && module.comdats.get(comdat) != Some(&ir::Selection::NoDeduplicate)
    })?;
    if comdat == module[global].name() {
        return Some(symbol(global));
    }
    let name = module.cx.text(comdat);
    Some(symbol(
        module.find(name).unwrap_or_else(|| {
            helper_variable(module, &[b"\x01", name].concat(), Linkage::Private)
        }),
    ))
}

/// As the linker sees it. `number` tells those without a name apart.
fn mangled(module: &Module, target: &Target, global: Global, number: usize) -> Cow<'static, [u8]> {
    let name = match module.name(global) {
        [1, literal @ ..] => return literal.into(),
        [] => format!("__unnamed_{number}").into_bytes().into(),
        name => Cow::Borrowed(name),
    };
    let prefix: &[u8] = match (module[global].linkage == Linkage::Private, target.is_apple) {
        (false, false) => return name,
        (true, false) => b".L",
        (false, true) => b"_",
        (true, true) => b"l_",
    };
    [prefix, &name].concat().into()
}

fn kind(module: &Module, data: &GlobalData) -> SymbolKind {
    match data.kind {
        GlobalKind::Function(header) if header.convention == CallingConv::AARCH64_VECTOR_PCS => {
            SymbolKind::VariantFunction
        }
        GlobalKind::IFunc(_) => SymbolKind::Resolver,
        _ if data.thread_local.is_some() => SymbolKind::ThreadLocal,
        _ if data.value_type.is_function() => SymbolKind::Function,
        GlobalKind::Alias(target)
            if target.as_global().is_some_and(|target| module[target].as_function().is_some()) =>
        {
            SymbolKind::Function
        }
        _ => SymbolKind::Object,
    }
}

/// One for each global that there is by now.
pub(crate) fn table(module: &Module, target: &Target) -> Vec<Symbol> {
    let mut numbers = vec![0; module.global_bound()];
    module
        .globals()
        .filter(|&global| module.name(global).is_empty())
        .zip(1..)
        .for_each(|(global, number)| numbers[global.index()] = number);
    let of = |(global, number): (Global, usize)| {
        let data = &module[global];
        let binding = match data.linkage {
            Linkage::Private => Binding::Private,
            Linkage::Internal => Binding::Local,
            Linkage::External
            | Linkage::Appending
            | Linkage::AvailableExternally
            | Linkage::Common => Binding::Global,
            _ => Binding::Weak,
        };
        let visibility = match data.visibility {
            ir::Visibility::Default => Visibility::Default,
            ir::Visibility::Hidden => Visibility::Hidden,
            ir::Visibility::Protected => Visibility::Protected,
        };
        Symbol {
            name: mangled(module, target, global, number),
            binding,
            visibility,
            kind: kind(module, data),
            number: target.number(global),
        }
    };
    (0..).map(Global::new).zip(numbers).map(of).collect()
}
