//! Memory as one variable in SSA form: each write makes a new version of it, each read uses one, and
//! a phi joins the versions where paths meet.

use crate::{Aliasing, Location};
use litkit_analysis::effects::{may_read_memory, may_write_memory};
use litkit_analysis::{Cfg, Dominators};
use litkit_ir::{Block, EntitySet, Inst, Intrinsic, SecondaryMap};
use litkit_values::Query;

/// How many writes a read is followed past.
const MAX_SKIPPED: usize = 100;

/// Writes are numbered from 1 in the order of the text, and then phis.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Version(pub u32);

impl Version {
    /// What the function is called with.
    pub const ON_ENTRY: Version = Version(0);
}

#[derive(Clone, Copy, PartialEq)]
pub struct Access {
    /// What a write replaces, or the last version that may matter to a read.
    pub takes: Version,
    /// `None` for a read.
    pub makes: Option<Version>,
}

#[derive(Clone, PartialEq)]
pub struct Phi {
    pub makes: Version,
    pub incoming: Vec<(Block, Version)>,
}

#[derive(Default, PartialEq)]
pub struct MemorySsa {
    pub accesses: SecondaryMap<Inst, Option<Access>>,
    pub phis: SecondaryMap<Block, Option<Phi>>,
}

impl MemorySsa {
    pub fn new(q: &Query, dominators: &Dominators, aliasing: &Aliasing) -> MemorySsa {
        let mut ssa = MemorySsa::default();
        let writes = ssa.number(q, dominators);
        ssa.link(q, dominators);
        q.f.all_insts().for_each(|inst| _ = ssa.skip_other_writes(q, aliasing, &writes, inst));
        ssa
    }

    /// Finds the accesses and the phis. Returns the writes, in the order of their versions.
    fn number(&mut self, q: &Query, dominators: &Dominators) -> Vec<Inst> {
        let (module, f) = (q.module, q.f);
        let (mut writes, mut writing) = (Vec::new(), EntitySet::new());
        // These only claim to write, so that they are not erased.
        let is_marker = |inst| {
            matches!(
                module.called_intrinsic(f, inst),
                Some(Intrinsic::Assume | Intrinsic::NoaliasScopeDecl | Intrinsic::Pseudoprobe)
            )
        };
        for inst in f.all_insts().filter(|&inst| !is_marker(inst)) {
            let makes = may_write_memory(module, f, inst).then(|| {
                writes.push(inst);
                writing.insert(f.block_of(inst));
                Version(writes.len() as u32)
            });
            self.accesses[inst] = (makes.is_some() || may_read_memory(module, f, inst))
                .then_some(Access { takes: Version::ON_ENTRY, makes });
        }
        let blocks: Vec<_> = dominators.preorder().collect();
        let joins = litkit_graph::meeting_points(&Cfg(f), dominators, &blocks, |block| {
            writing.contains(block)
        });
        for (join, number) in joins.into_iter().zip(writes.len() as u32 + 1..) {
            self.phis[join] = Some(Phi { makes: Version(number), incoming: Vec::new() });
        }
        writes
    }

    /// Gives each access and each phi the versions that reach it.
    fn link(&mut self, q: &Query, dominators: &Dominators) {
        let mut at_end: SecondaryMap<Block, Version> = SecondaryMap::new();
        for block in dominators.preorder() {
            let inherited = dominators.parent(block).map_or(Version::ON_ENTRY, |up| at_end[up]);
            let mut current = self.phis[block].as_ref().map_or(inherited, |phi| phi.makes);
            for inst in q.f.insts(block) {
                if let Some(access) = &mut self.accesses[inst] {
                    access.takes = current;
                    current = access.makes.unwrap_or(current);
                }
            }
            at_end[block] = current;
        }
        let unreachable = q.f.blocks().filter(|&block| !dominators.is_reachable(block));
        for block in dominators.preorder().chain(unreachable) {
            for next in q.f.successors(block) {
                if let Some(phi) = &mut self.phis[next] {
                    phi.incoming.push((block, at_end[block]));
                }
            }
        }
    }

    /// Lets a load look past the writes to other places, as far as the next phi.
    fn skip_other_writes(
        &mut self,
        q: &Query,
        aliasing: &Aliasing,
        writes: &[Inst],
        load: Inst,
    ) -> Option<()> {
        let mut takes = self.accesses[load].filter(|access| access.makes.is_none())?.takes;
        let place = Location::of(q, load)?;
        for _ in 0..MAX_SKIPPED {
            match takes.0.checked_sub(1).and_then(|index| writes.get(index as usize)) {
                Some(&write) if !aliasing.may_write(q, write, &place) => {
                    takes = self.accesses[write]?.takes
                }
                _ => break,
            }
        }
        self.accesses[load] = Some(Access { takes, makes: None });
        Some(())
    }
}
