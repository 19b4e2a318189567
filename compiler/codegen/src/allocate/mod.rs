//! Register allocation.
//!
//! Each instruction has two points: one where it reads and one where it writes. A virtual register
//! is live at a set of points. The allocator cuts those sets into pieces and gives each a machine
//! register or the stack; moves between pieces are added last.

mod coalesce;
mod greedy;
mod intervals;
mod moves;
mod occupancy;
mod placement;
mod points;
mod rewrite;
mod split;

pub(crate) use intervals::Intervals;
pub(crate) use placement::Placement;
pub(crate) use rewrite::Traffic;

use crate::machine::{Cfg, Class, copy};
use crate::{MachinePass, MachineUnit};
use litkit_aarch64::{Inst, Marks};
use litkit_passes::Preserved;

pub(crate) static ORDER_COPIES: MachinePass = MachinePass::new(
    "phi-node-elimination",
    "Eliminate PHI nodes for register allocation",
    order_copies,
)
.required();

pub(crate) static INTERVALS: MachinePass =
    MachinePass::new("liveintervals", "Live Interval Analysis", |unit| {
        let cfg = unit.analyses.cfg.get_or_insert_with(|| Cfg::new(unit.f));
        unit.analyses.intervals = Some(Intervals::new(unit.f, cfg));
        unit.analyses.unallocated = unit.target.options.verifies.then(|| unit.f.blocks.clone());
        Preserved::ALL
    })
    .analysis();

pub(crate) static COALESCE: MachinePass =
    MachinePass::new("register-coalescer", "Register Coalescer", |unit| {
        Preserved::GRAPH.if_changed(
            unit.analyses
                .intervals
                .as_mut()
                .is_some_and(|intervals| coalesce::run(unit.f, intervals)),
        )
    });

pub(crate) static PLACEMENT: MachinePass =
    MachinePass::new("spill-code-placement", "Spill Code Placement Analysis", |unit| {
        unit.analyses.placement = unit.analyses.cfg.as_ref().map(|cfg| Placement::new(unit.f, cfg));
        Preserved::ALL
    })
    .analysis();

pub(crate) static GREEDY: MachinePass =
    MachinePass::new("greedy", "Greedy Register Allocator", allocate).required();

/// The same without frequencies: what finds no register at once lives on the stack.
pub(crate) static FAST: MachinePass =
    MachinePass::new("regallocfast", "Fast Register Allocator", allocate).required();

fn allocate(unit: &mut MachineUnit) -> Preserved {
    let analyses = &mut unit.analyses;
    let (Some(intervals), Some(cfg)) = (analyses.intervals.take(), analyses.cfg.take()) else {
        return Preserved::ALL;
    };
    let Some(allocation) = greedy::run(unit.f, intervals, analyses.placement.take()) else {
        return unit.refuse("an instruction that needs more registers than are left");
    };
    let traffic = rewrite::run(unit.f, &cfg, &allocation);
    unit.report_spills(traffic);
    unit.analyses.forget_graph();
    Preserved::NONE
}

/// The copies on an edge take effect at once. This puts them in an order that does the same.
fn order_copies(unit: &mut MachineUnit) -> Preserved {
    let (f, mut changed) = (&mut *unit.f, false);
    let is_parallel = |inst: &Inst| inst.marks.contains(Marks::PARALLEL);
    for position in 0..f.order.len() {
        let block = f.order[position];
        let Some(start) = f.blocks[block].insts.iter().position(is_parallel) else { continue };
        let mut insts = std::mem::take(&mut f.blocks[block].insts);
        let end = insts.iter().rposition(is_parallel).map_or(start, |last| last + 1);
        let mut ordered = Vec::with_capacity(end - start);
        for run in insts[start..end].chunk_by(|a, b| is_parallel(a) == is_parallel(b)) {
            if !is_parallel(&run[0]) {
                ordered.extend_from_slice(run);
                continue;
            }
            let spare =
                |like: &Inst| f.new_reg(like.reg(0).map_or(Class::General, |reg| f.class(reg)));
            moves::in_order(
                run.iter().map(|inst| Inst {
                    origin: inst.origin,
                    ..copy(inst.size, inst.operands[0], inst.operands[1])
                }),
                spare,
                &mut ordered,
            );
        }
        insts.splice(start..end, ordered);
        (f.blocks[block].insts, changed) = (insts, true);
    }
    Preserved::GRAPH.if_changed(changed)
}
