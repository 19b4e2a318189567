//! Gives a table entries of one or two bytes, if its targets are close enough to each other.

use crate::machine::LocalData;
use crate::{MachinePass, MachineUnit};
use cranelift_entity::EntityRef;
use litkit_aarch64::{Op, Size};
use litkit_passes::Preserved;

pub(crate) static PASS: MachinePass =
    MachinePass::new("aarch64-jump-tables", "AArch64 Compress Jump Tables", run);

/// Of the `adr` that finds the first target.
const REACH: i64 = 1 << 20;

fn run(unit: &mut MachineUnit) -> Preserved {
    let f = &mut *unit.f;
    if !f.data.iter().any(|data| matches!(data, LocalData::Table(_))) || !f.asms.is_empty() {
        return Preserved::ALL;
    }
    let (offsets, mut changed) = (f.block_offsets(), false);
    let jumps = f.order.iter().filter_map(|&block| {
        Some((
            block,
            *f.blocks[block].insts.iter().rev().take(3).find(|inst| inst.op == Op::TableJump)?,
        ))
    });
    for (block, jump) in jumps.collect::<Vec<_>>() {
        let (start, length) = (offsets[block.index()], 16 * f.blocks[block].insts.len() as i64);
        let (table, offset) =
            (f.table_mut(&jump), |block: &&crate::machine::Block| offsets[block.index()]);
        let (Some(first), Some(last)) =
            (table.targets.iter().min_by_key(offset), table.targets.iter().max_by_key(offset))
        else {
            continue;
        };
        let words = (offset(&last) - offset(&first)) / 4;
        let size = [Size::B, Size::H].into_iter().find(|size| {
            words >> size.bits() == 0 && (offset(&first) - start).abs() + length < REACH
        });
        table.compressed = size.map(|size| (size, *first));
        changed |= size.is_some();
    }
    Preserved::GRAPH.if_changed(changed)
}
