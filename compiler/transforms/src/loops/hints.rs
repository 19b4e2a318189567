//! Reading and changing what `!llvm.loop` asks for.

use crate::utils::scopes::self_referring;
use crate::utils::terminators::end_of;
use litkit_ir::{Block, Function, MdKind, Metadata, Node, NodeRef, Type};

#[derive(Clone, Copy)]
pub(crate) struct Hints<'a>(&'a Function, Option<Node>);

impl<'a> Hints<'a> {
    pub(crate) fn of(f: &'a Function, latch: Block) -> Hints<'a> {
        Hints(f, f.attachment(end_of(f, latch), MdKind::LOOP))
    }

    fn all(self) -> impl Iterator<Item = Metadata> {
        self.1.into_iter().flat_map(move |id| self.0.cx.node(id).operands().skip(1))
    }

    /// A hint's name, after `llvm.loop.`.
    fn name(self, hint: Metadata) -> Option<(&'static [u8], NodeRef)> {
        let node = self.0.cx.node(hint.as_node()?);
        let name = self.0.cx.as_text(node.operand(0))?;
        Some((name.strip_prefix(b"llvm.loop.").unwrap_or(name), node))
    }

    /// A hint without a value counts as 1.
    pub(crate) fn number(self, name: &str) -> Option<u64> {
        let (_, node) =
            self.all().filter_map(|hint| self.name(hint)).find(|hint| hint.0 == name.as_bytes())?;
        node.operand(1).as_constant().map_or(Some(1), |value| self.0.cx.as_u64(value))
    }

    pub(crate) fn has(self, name: &str) -> bool {
        self.number(name).is_some_and(|value| value != 0)
    }
}

/// Gives a loop a new id, without the hints whose names start with one of `dropped`.
pub(crate) fn replace_hints(
    f: &mut Function,
    latch: Block,
    dropped: &[&str],
    added: &[(&str, Option<i64>)],
) {
    let (cx, hints) = (f.cx, Hints::of(f, latch));
    let is_dropped = |hint| {
        hints
            .name(hint)
            .is_some_and(|(name, _)| dropped.iter().any(|start| name.starts_with(start.as_bytes())))
    };
    let new = added.iter().map(|&(name, value)| {
        let name = Some(cx.symbol(format!("llvm.loop.{name}")).into());
        cx.tuple(&Vec::from_iter(
            name.into_iter().chain(value.map(|value| cx.int(Type::I32, value).into())),
        ))
        .into()
    });
    let all: Vec<_> = hints.all().filter(|&hint| !is_dropped(hint)).chain(new).collect();
    f.set_attachment(end_of(f, latch), MdKind::LOOP, Some(self_referring(cx, &all)));
}
