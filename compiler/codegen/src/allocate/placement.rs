//! Where a value is better in a register and where on the stack, by frequency.
//!
//! Each stretch of a live range leans one way or the other, and each edge between two stretches
//! costs a move if they differ. Stretches follow their neighbours until none wants to change.

use crate::machine::{Block, Cfg, MachineFunction};
use cranelift_entity::EntityRef;
use litkit_aarch64::Op;

/// What a move costs on each edge.
pub(crate) struct Placement {
    /// By block, where its edges start.
    starts: Vec<u32>,
    edges: Vec<(Block, f32)>,
    /// By block, whether no move can be put on the edges into it, and on those out of it.
    pinned: Vec<(bool, bool)>,
}

/// A stretch that cannot have the register.
pub(super) const EXCLUDED: f32 = f32::NEG_INFINITY;

/// Stretches, by their positions.
#[derive(Default)]
pub(super) struct Network {
    /// What each gains by having the register.
    pub gains: Vec<f32>,
    pub links: Vec<(u32, u32, f32)>,
}

impl Placement {
    pub(super) fn new(f: &MachineFunction, cfg: &Cfg) -> Placement {
        let mut placement = Placement {
            starts: Vec::with_capacity(f.blocks.len() + 1),
            edges: Vec::new(),
            pinned: vec![(false, false); f.blocks.len()],
        };
        for (block, data) in &f.blocks {
            placement.starts.push(placement.edges.len() as u32);
            for &(to, share) in data.successors.iter().filter(|_| !cfg.after(block).is_empty()) {
                // Such an edge needs a block of its own, and so a jump.
                let is_critical = data.successors.len() > 1 && cfg.before(to).len() > 1;
                placement
                    .edges
                    .push((to, data.frequency * share * if is_critical { 1.8 } else { 1.0 }));
                if f.terminator(block).op == Op::Br && cfg.before(to).len() > 1 {
                    (placement.pinned[block.index()].1, placement.pinned[to.index()].0) =
                        (true, true);
                }
            }
        }
        placement.starts.push(placement.edges.len() as u32);
        placement
    }

    pub(super) fn edges(&self, from: Block) -> &[(Block, f32)] {
        &self.edges[self.starts[from.index()] as usize..self.starts[from.index() + 1] as usize]
    }

    pub(super) fn pinned(&self, block: Block) -> (bool, bool) {
        self.pinned[block.index()]
    }
}

impl Network {
    /// Which stretches get the register, and what that gains in all.
    pub(super) fn settle(&self) -> (Vec<bool>, f32) {
        let count = self.gains.len();
        let mut ends = vec![0u32; count + 2];
        self.links
            .iter()
            .for_each(|&(a, b, _)| [a, b].iter().for_each(|&end| ends[end as usize + 2] += 1));
        (2..ends.len()).for_each(|at| ends[at] += ends[at - 1]);
        let mut neighbours = vec![(0, 0.0); 2 * self.links.len()];
        for (own, other, cost) in
            self.links.iter().flat_map(|&(a, b, cost)| [(a, b, cost), (b, a, cost)])
        {
            neighbours[ends[own as usize + 1] as usize] = (other as usize, cost);
            ends[own as usize + 1] += 1;
        }

        // Those that have no leaning of their own start undecided, so that a decision can spread.
        let sign = |pull: f32| f32::from(i8::from(pull > 0.0) - i8::from(pull < 0.0));
        let mut sides: Vec<f32> = self.gains.iter().map(|&gain| sign(gain)).collect();
        let mut pending: std::collections::VecDeque<usize> =
            (0..count).filter(|&at| self.gains[at] != EXCLUDED).collect();
        let mut is_pending = vec![true; count];
        for _ in 0..12 * count {
            let Some(at) = pending.pop_front() else { break };
            is_pending[at] = false;
            let around = &neighbours[ends[at] as usize..ends[at + 1] as usize];
            let (pull, total) =
                around.iter().fold((self.gains[at], 0.0), |(pull, total), &(other, cost)| {
                    (pull + sides[other] * cost, total + cost)
                });
            let side = if pull.abs() > 1e-4 * total { sign(pull) } else { sides[at] };
            if std::mem::replace(&mut sides[at], side) != side {
                pending.extend(around.iter().map(|link| link.0).filter(|&other| {
                    sides[other] != side && !std::mem::replace(&mut is_pending[other], true)
                }));
            }
        }
        let chosen: Vec<bool> = sides.iter().map(|&side| side > 0.0).collect();
        let gained: f32 = self
            .gains
            .iter()
            .zip(&chosen)
            .filter(|(_, is_chosen)| **is_chosen)
            .map(|(gain, _)| gain)
            .sum();
        let cut: f32 = self
            .links
            .iter()
            .filter(|&&(a, b, _)| chosen[a as usize] != chosen[b as usize])
            .map(|link| link.2)
            .sum();
        (chosen, gained - cut)
    }
}
