//! The comments that may follow an instruction.

use super::Printer;
use litkit_ir::{EntityRef, Field, Inst, Intrinsic, MdKind, Node, Opcode, Type};
use rustc_hash::FxHashSet;

/// What to spell out beside each instruction, to spare the reader a search for metadata.
#[derive(Clone, Copy, Default)]
pub struct Annotations {
    /// The file, line and column of its `!dbg`.
    pub locations: bool,
    /// The content of its `!prof`, and of a function's.
    pub profiles: bool,
    /// Its index in its function, which stays the same while passes run.
    pub identities: bool,
}

impl Printer<'_> {
    #[inline]
    pub(super) fn comments(&mut self, inst: Inst) -> &mut Self {
        let f = self.body();
        if f.opcode(inst) == Opcode::Call && f.op(inst).ty != Type::VOID {
            self.relocation_comment(inst);
        }
        if self.annotations.locations
            && let Some(location) = f.location(inst)
        {
            self.put(" ; ").source_position(location);
        }
        if self.annotations.profiles
            && let Some(profile) = f.attachment(inst, MdKind::PROF)
        {
            self.put(" ; ").node_definition(profile);
        }
        if self.annotations.identities {
            self.put(&format!(" ; {:#x}", inst.index()));
        }
        self
    }

    /// `file:line:column`, and in brackets those of the calls that it was inlined through.
    pub(crate) fn source_position(&mut self, location: Node) -> &mut Self {
        let (cx, mut seen) = (self.cx, FxHashSet::default());
        let chain =
            std::iter::successors(Some(location), |&inner| cx.node(inner).node(Field::InlinedAt));
        self.joined(
            " @[ ",
            chain.take_while(|&node| seen.insert(node)).map(|node| cx.node(node)),
            |p, location| {
                let file =
                    location.node(Field::Scope).and_then(|scope| cx.node(scope).node(Field::File));
                p.out.extend_from_slice(
                    file.map_or(b"", |file| cx.node(file).string(Field::Filename)),
                );
                let column = Some(location.number(Field::Column)).filter(|&column| column != 0);
                p.put(":")
                    .number(location.number(Field::Line))
                    .joined("", column, |p, column| p.put(":").number(column))
            },
        );
        self.put(&" ]".repeat(seen.len() - 1))
    }

    /// After a `gc.relocate`, the base and the derived pointer that its indices stand for.
    fn relocation_comment(&mut self, inst: Inst) -> &mut Self {
        let f = self.body();
        let (Some(Intrinsic::GcRelocate), &[token, base, derived]) =
            (self.module.called_intrinsic(f, inst), f.call_args(inst))
        else {
            return self;
        };
        let statepoint = token.as_inst().and_then(|source| match f.opcode(source) {
            Opcode::LandingPad => f.terminator(f.predecessors(f.placed_in(source)?).next()?),
            _ => Some(source),
        });
        let live = statepoint.filter(|&call| f.opcode(call).is_call()).map_or(&[][..], |call| {
            f.bundles(call)
                .find(|bundle| bundle.0 == b"gc-live")
                .map_or(f.call_args(call), |bundle| bundle.1)
        });
        let pointer = |index| live.get(f.cx.as_u64(index)? as usize).copied();
        let pointers =
            [base, derived].map(|index| pointer(index).unwrap_or(f.cx.undef(Type::PTR).into()));
        self.put(" ; (").joined(", ", pointers, Self::operand).put(")")
    }
}
