//! A loop with several back edges becomes two nested loops, or gets a block that joins them.

use super::{Simplifier, TOPIC};
use crate::utils::phis::{merge_through, phis_of};
use crate::utils::terminators::copy_attachments;
use litkit_analysis::Cfg;
use litkit_analysis::effects::call_has;
use litkit_graph::Loop;
use litkit_ir::{Attr, Block, Inst, MdKind, Opcode, Position};
use litkit_passes::Statistic;
use rustc_hash::FxHashSet;

const SEPARATED: Statistic =
    Statistic { topic: TOPIC, description: "Number of nested loops split out" };

/// With this many back edges, looking for nested loops takes too long.
const MANY: usize = 8;

impl Simplifier<'_> {
    /// A phi that keeps its value on some back edges shows that those are an inner loop's.
    pub(super) fn separate_nested_loop(&mut self, of: Loop) -> Option<Loop> {
        let header = self.loops.header(of);
        // Moving a convergent call to another loop would change which threads meet at it.
        let is_convergent = |inst| call_has(self.module, self.f, inst, Attr::Convergent);
        if self.loops.latches(&Cfg(self.f), of).count() >= MANY
            || self.loops.nodes(of).iter().flat_map(|&block| self.f.insts(block)).any(is_convergent)
        {
            return None;
        }
        let phi = phis_of(self.f, header)
            .into_iter()
            .find(|&phi| !self.erase_if_trivial(phi) && self.keeps_itself(phi, of))?;
        let changes = self
            .f
            .incoming(phi)
            .filter(|&(value, from)| value != phi.into() || !self.loops.contains(of, from));
        let outer_sources: Vec<_> = changes.map(|(_, from)| from).collect();
        let outer_header = self.split(header, &outer_sources, ".outer")?;
        self.place_after_a_source(outer_header, &outer_sources, of);

        let mut inner = FxHashSet::from_iter([header]);
        let mut pending: Vec<_> =
            self.f.predecessors(header).filter(|&from| from != outer_header).collect();
        while let Some(block) = pending.pop() {
            if inner.insert(block) {
                pending.extend(self.f.predecessors(block));
            }
        }
        let outer = self.loops.wrap(of, header, |block| inner.contains(&block));
        self.dedicate_exits(of);
        self.log.count(SEPARATED, 1);
        Some(outer)
    }

    fn keeps_itself(&self, phi: Inst, of: Loop) -> bool {
        self.f
            .incoming(phi)
            .any(|(value, from)| value == phi.into() && self.loops.contains(of, from))
    }

    pub(super) fn merge_back_edges(&mut self, of: Loop, preheader: Block) {
        let (f, header) = (&mut *self.f, self.loops.header(of));
        let sources = f.predecessors(header).filter(|&from| from != preheader);
        let branches: Vec<_> = sources.filter_map(|from| f.terminator(from)).collect();
        let Some(&last) = branches.last() else { return };
        if branches.iter().any(|&branch| f.opcode(branch) == Opcode::IndirectBr) {
            return;
        }
        let latch =
            f.add_block(f.derived_name(header, ".backedge"), f.next_block(f.block_of(last)));
        let jump = f.builder(Position::End(latch)).jump(header);
        f.set_location(jump, f.first_non_phi(header).and_then(|first| f.location(first)));
        for phi in phis_of(f, header) {
            let (initial, later): (Vec<_>, Vec<_>) =
                f.incoming(phi).partition(|&(_, from)| from == preheader);
            f.truncate_operands(phi, 0);
            initial.into_iter().for_each(|(value, from)| f.add_incoming(phi, value, from));
            merge_through(f, phi, &later, latch, ".be");
        }
        for &branch in branches.iter().rev() {
            copy_attachments(f, branch, jump, &[MdKind::LOOP]);
        }
        let mut seen = FxHashSet::default();
        for branch in branches.into_iter().filter(|&branch| seen.insert(branch)) {
            f.set_attachment(branch, MdKind::LOOP, None);
            f.replace_target(branch, header, latch);
        }
        self.loops.add_node(latch, Some(of));
        self.added(latch);
    }
}
