//! Files and lines, from the module's debug info.

use crate::machine::MachineFunction;
use crate::symbols::symbol;
use litkit_emit::{CompileUnit, Item, SourceFile, Subprogram, Unit};
use litkit_ir::{Context, Field, Global, MdKind, Module, Node, NodeKind};
use rustc_hash::FxHashMap;

/// The number of the file of each scope.
#[derive(Default)]
pub(super) struct Files(FxHashMap<Node, u32>);

/// Of a function whose unit asks for any debug info.
fn subprogram(module: &Module, function: Global) -> Option<Node> {
    let node = module[function].attachments.get(module.cx, MdKind::DBG)?;
    (module.cx.node(module.cx.node(node).node(Field::Unit)?).number(Field::EmissionKind) != 0)
        .then_some(node)
}

/// Of a location, or else the node itself.
fn scope(cx: &'static Context, node: Node) -> Node {
    Some(cx.node(node))
        .filter(|own| own.kind == NodeKind::Location)
        .and_then(|location| location.node(Field::Scope))
        .unwrap_or(node)
}

impl Files {
    /// For a location or a function.
    pub(super) fn line(
        &self,
        cx: &'static Context,
        node: Node,
        ends_prologue: bool,
    ) -> Option<Item> {
        let (file, own) = (*self.0.get(&scope(cx, node))?, cx.node(node));
        let line = if own.kind == NodeKind::Location {
            own.number(Field::Line)
        } else {
            own.number(Field::ScopeLine).max(own.number(Field::Line))
        };
        Some(Item::Line {
            file,
            line: line as u32,
            column: own.number(Field::Column) as u32,
            ends_prologue,
        })
    }

    pub(super) fn start_of(&self, module: &Module, function: Global) -> Option<Item> {
        self.line(module.cx, subprogram(module, function)?, false)
    }
}

/// Lists the files, and adds the sections that name the functions. Several units become one.
pub(super) fn describe<'f>(
    module: &Module,
    functions: impl Iterator<Item = &'f MachineFunction>,
    unit: &mut Unit,
) -> Files {
    let (cx, mut files, mut numbers, mut described) =
        (module.cx, Files::default(), FxHashMap::default(), None);
    let mut number = |scope: Node| {
        *files.0.entry(scope).or_insert_with(|| {
            let text = |field| {
                cx.node(scope)
                    .node(Field::File)
                    .map_or(&b""[..], |file| cx.node(file).string(field))
            };
            let file = SourceFile {
                directory: text(Field::Directory),
                name: Some(text(Field::Filename))
                    .filter(|name| !name.is_empty())
                    .unwrap_or(b"<unknown>"),
            };
            *numbers.entry(file).or_insert_with(|| {
                unit.files.push(file);
                unit.files.len() as u32 - 1
            })
        })
    };
    for (f, node) in functions.filter_map(|f| Some((f, subprogram(module, f.global)?))) {
        let own = cx.node(node);
        let described = described.get_or_insert_with(|| {
            let first = own.node(Field::Unit).unwrap_or(node);
            number(first);
            CompileUnit {
                producer: cx.node(first).string(Field::Producer),
                language: cx.node(first).number(Field::Language) as u16,
                functions: Vec::new(),
            }
        });
        let (name, linkage_name) = (
            own.string(Field::Name),
            Some(own.string(Field::LinkageName)).filter(|name| !name.is_empty()),
        );
        let (file, line) = (number(node), own.number(Field::Line) as u32);
        described.functions.push(Subprogram {
            symbol: symbol(f.global),
            name,
            linkage_name: linkage_name.unwrap_or(name),
            file,
            line,
        });
        f.locations.iter().for_each(|&location| _ = number(scope(cx, location)));
    }
    described.inspect(|described| unit.describe(described));
    files
}
