//! Which section each thing goes into.

use crate::symbols::group;
use crate::target::Target;
use litkit_aarch64::Size;
use litkit_emit::SectionKind::{self, *};
use litkit_emit::{Datum, Section};
use litkit_ir::{ConstantKind, Global, GlobalKind, Linkage, Module, UnnamedAddr};
use rustc_hash::{FxHashMap, FxHashSet};
use std::borrow::Cow;

pub(super) struct Sections<'a> {
    module: &'a Module,
    target: &'a Target,
    /// What `llvm.used` lists.
    retained: FxHashSet<Global>,
    /// Of each section that globals name. One name cannot have two kinds.
    named: FxHashMap<litkit_ir::Symbol, SectionKind>,
}

/// What the name of a section says of it.
fn conventional(name: &[u8]) -> Option<SectionKind> {
    let known = [
        (".bss", Zeros),
        (".tbss", ThreadZeros),
        (".tdata", ThreadData),
        (".init_array", Constructors),
        (".fini_array", Destructors),
        (".note", Note),
        (".text", Text),
        (".data", Data),
    ];
    let is_of = |stem: &str| {
        name.strip_prefix(stem.as_bytes()).is_some_and(|rest| matches!(rest, [] | [b'.', ..]))
    };
    known.into_iter().find(|(stem, _)| is_of(stem)).map(|(_, kind)| kind)
}

impl<'a> Sections<'a> {
    pub(super) fn new(module: &'a Module, target: &'a Target) -> Self {
        let used =
            module.find("llvm.used").and_then(|list| module[list].as_variable()?.initializer);
        let retained = used
            .into_iter()
            .flat_map(|list| module.cx.constant_operands(list))
            .filter_map(|member| member.as_global())
            .collect();
        let mut named = FxHashMap::default();
        for data in module
            .globals()
            .map(|global| &module[global])
            .filter(|data| !data.section.is_empty() && !data.is_declaration())
        {
            let has_addresses = |initializer| {
                target.options.is_position_independent && refers_to_global(module, initializer)
            };
            let own = match data.kind {
                _ if data.thread_local.is_some() => ThreadData,
                GlobalKind::Variable(variable)
                    if variable.constant && !variable.initializer.is_some_and(has_addresses) =>
                {
                    ReadOnly
                }
                GlobalKind::Variable(_) => Data,
                _ => Text,
            };
            let kind = named.entry(data.section).or_insert(own);
            *kind = conventional(module.cx.text(data.section)).unwrap_or(if *kind == ReadOnly {
                own
            } else {
                *kind
            });
        }
        Sections { module, target, retained, named }
    }

    /// A global has one of its own if it is in a group, is kept by force, or the options say so.
    fn of(
        &self,
        global: Global,
        kind: SectionKind,
        [elf, apple]: [&'static str; 2],
        is_apart: bool,
    ) -> Section {
        let (data, is_apple) = (&self.module[global], self.target.is_apple);
        let (group, is_retained) =
            (group(self.module, self.target, global), !is_apple && self.retained.contains(&global));
        if let Some(&kind) = self.named.get(&data.section) {
            return Section {
                name: self.module.cx.text(data.section).into(),
                kind,
                group,
                is_retained: false,
            };
        }
        let name = match self.module.name(global) {
            _ if is_apple => Cow::Borrowed(apple.as_bytes()),
            name if is_apart || group.is_some() || is_retained => {
                [elf.as_bytes(), b".", name.strip_prefix(b"\x01").unwrap_or(name)].concat().into()
            }
            _ => elf.as_bytes().into(),
        };
        Section { name, kind, group, is_retained }
    }

    pub(super) fn of_code(&self, function: Global) -> Section {
        self.of(
            function,
            Text,
            [".text", "__TEXT,__text,regular,pure_instructions"],
            self.target.options.function_sections,
        )
    }

    /// For data that goes where its function goes.
    pub(super) fn beside(
        &self,
        function: Global,
        code: &Section,
        [elf, apple]: [&'static str; 2],
    ) -> Section {
        let is_apart = !self.target.is_apple
            && (code.group.is_some() || self.target.options.function_sections);
        let name = if is_apart {
            [elf.as_bytes(), b".", self.module.name(function)].concat().into()
        } else {
            if self.target.is_apple { apple } else { elf }.as_bytes().into()
        };
        Section { name, kind: ReadOnly, group: code.group, is_retained: false }
    }

    pub(super) fn of_constant(&self, size: Size) -> Section {
        let names = match size {
            Size::Q => [".rodata.cst16", "__TEXT,__literal16,16byte_literals"],
            Size::D => [".rodata.cst8", "__TEXT,__literal8,8byte_literals"],
            _ => [".rodata.cst4", "__TEXT,__literal4,4byte_literals"],
        };
        Section::named(
            names[usize::from(self.target.is_apple)],
            Constants(size.bytes().max(4) as u8),
        )
    }

    pub(super) fn of_variable(
        &self,
        global: Global,
        contents: &[Datum],
        align_log2: u32,
    ) -> Section {
        let (data, cx) = (&self.module[global], self.module.cx);
        let (is_constant, initializer) = data
            .as_variable()
            .map_or((false, None), |variable| (variable.constant, variable.initializer));
        let is_zero =
            initializer.is_none_or(|value| cx.is_zero(value) || cx.is_undef_or_poison(value));
        let is_string = matches!(initializer.map(|value| cx.constant(value)), Some(ConstantKind::Bytes([text @ .., 0])) if !text.contains(&0));
        let is_anonymous = data.unnamed_addr == Some(UnnamedAddr::Global)
            && data.linkage == Linkage::Private
            && data.comdat.is_none()
            && data.section.is_empty();
        let has_addresses =
            contents.iter().any(|datum| matches!(datum, Datum::Address { from: None, .. }));
        let (kind, names) = match () {
            _ if data.linkage == Linkage::Common => return Section::named("", Common),
            _ if data.thread_local.is_some() && is_zero => (ThreadZeros, [".tbss", ""]),
            _ if data.thread_local.is_some() => (ThreadData, [".tdata", ""]),
            _ if !is_constant
                && is_zero
                && !(self.target.is_apple
                    && data.linkage != Linkage::External
                    && !data.linkage.is_local()) =>
            {
                (Zeros, [".bss", ""])
            }
            _ if !is_constant => (Data, [".data", "__DATA,__data"]),
            _ if is_string
                && is_anonymous
                && align_log2 == 0
                && !self.retained.contains(&global) =>
            {
                return Section::named(
                    if self.target.is_apple {
                        "__TEXT,__cstring,cstring_literals"
                    } else {
                        ".rodata.str1.1"
                    },
                    Strings,
                );
            }
            // Even a program at a fixed address may point into a shared library.
            _ if has_addresses => (Data, [".data.rel.ro", "__DATA,__const"]),
            _ => (ReadOnly, [".rodata", "__TEXT,__const"]),
        };
        self.of(global, kind, names, self.target.options.data_sections)
    }
}

fn refers_to_global(module: &Module, constant: litkit_ir::Constant) -> bool {
    matches!(module.cx.constant(constant), ConstantKind::Global(_) | ConstantKind::BlockAddress(..))
        || module.cx.constant_operands(constant).any(|inner| refers_to_global(module, inner))
}
