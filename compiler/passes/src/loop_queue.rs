//! The loops of a function that are still to be visited, inner ones first.
//!
//! A pass may leave the loops around the one that it changed out of date. Finding all loops again
//! takes a walk over the function, so once that has been done a few times, those outer loops wait
//! until no other is left.

use crate::{FunctionUnit, Preserved, Unit};
use litkit_analysis::Loops;
use litkit_graph::Loop;
use litkit_ir::Block;
use rustc_hash::FxHashSet;

const PROMPT_REPAIRS: usize = 8;

/// Puts a function's loops in the form that loop passes expect.
pub type Repair = fn(&mut FunctionUnit) -> bool;

/// It holds loops by their headers, which outlast a repair.
pub struct LoopQueue {
    /// The next one last.
    pending: Vec<Block>,
    /// Until the next repair, the next one first. With `true`, the loops inside it too.
    waiting: Vec<(Block, bool)>,
    outdated: FxHashSet<Loop>,
    repairs: usize,
    repair: Repair,
}

impl LoopQueue {
    pub fn new(loops: &Loops, only_outermost: bool) -> Self {
        let nest = |&root: &_| if only_outermost { vec![root] } else { loops.inside_out(root) };
        let mut pending: Vec<_> =
            loops.roots().iter().rev().flat_map(nest).map(|of| loops.header(of)).collect();
        pending.reverse();
        LoopQueue {
            pending,
            waiting: Vec::new(),
            outdated: FxHashSet::default(),
            repairs: 0,
            repair: |_| false,
        }
    }

    pub fn next(&mut self, unit: &mut FunctionUnit) -> Option<Loop> {
        loop {
            if self.pending.is_empty() && !self.outdated.is_empty() {
                self.run_repair(unit);
            }
            let header = self.pending.pop()?;
            match unit.get::<Loops>().headed_by(header) {
                Some(of) if self.outdated.contains(&of) => self.waiting.push((header, false)),
                Some(of) => return Some(of),
                None => {}
            }
        }
    }

    /// Says that some loops are out of date, and that the nests at `new_headers` need a visit.
    pub fn outdate(
        &mut self,
        unit: &mut FunctionUnit,
        loops: Vec<Loop>,
        new_headers: Vec<Block>,
        repair: Repair,
    ) {
        self.repair = repair;
        self.outdated.extend(loops);
        self.waiting.extend(new_headers.into_iter().map(|header| (header, true)));
        if self.repairs < PROMPT_REPAIRS || unit.log.options().verify_analyses {
            self.run_repair(unit);
        }
    }

    fn run_repair(&mut self, unit: &mut FunctionUnit) {
        unit.invalidate(&Preserved::NONE);
        (self.repair)(unit);
        let loops = unit.get::<Loops>();
        for (header, is_nest) in self.waiting.drain(..).rev() {
            let nest = loops
                .headed_by(header)
                .map(|of| if is_nest { loops.inside_out(of) } else { vec![of] });
            self.pending.extend(nest.into_iter().flatten().rev().map(|of| loops.header(of)));
        }
        self.outdated.clear();
        self.repairs += 1;
    }
}
