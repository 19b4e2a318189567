//! Finds a function's blocks and edges, and decides whether they are the whole story.

use super::jump_tables::{self, Bounds};
use crate::function::{Block, BlockId, Edge, Exit, Function, Index, Reason};
use crate::instruction::Kind;
use cranelift_entity::EntityRef;

/// Each round finds the jump tables in the cases of those found before.
const ROUNDS: usize = 32;

pub(super) fn build(f: &mut Function, bounds: &Bounds) {
    if f.is_data(0) {
        return;
    }
    connect(f);
    // A table's address depends on the edges, and they on the tables. So the search is repeated
    // until it finds just the tables that it has assumed.
    let dispatches = jump_tables::dispatches(f);
    for round in 0.. {
        let tables = jump_tables::resolve(f, &dispatches, bounds);
        if tables == f.tables {
            break;
        }
        if round == ROUNDS {
            f.keep(Reason::IndirectBranch);
            break;
        }
        f.tables = tables;
        connect(f);
    }
    if let Some(reason) = doubt(f) {
        f.keep(reason);
    }
}

/// By instruction, whether a block or a stretch of data starts there.
fn leaders(f: &Function) -> Vec<bool> {
    let mut leads = vec![false; f.code.len() + 1];
    let mut was_data = false;
    for (index, inst) in f.code.iter().enumerate() {
        let is_data = inst.kind == Kind::Data;
        leads[index] |= std::mem::replace(&mut was_data, is_data) != is_data;
        leads[index + 1] |= inst.ends_block();
        if matches!(inst.kind, Kind::Jump | Kind::Branch)
            && let Some(target) = f.instruction_at(inst.target)
        {
            leads[target as usize] = true;
        }
    }
    let pads = f.exceptions.iter().flat_map(|table| &table.sites).flat_map(|site| &site.pad);
    let cases = f.tables.iter().flat_map(|table| table.targets.iter().flatten());
    f.entries.iter().chain(pads).chain(cases).for_each(|&index| leads[index as usize] = true);
    leads[f.code.len()] = true;
    leads
}

fn connect(f: &mut Function) {
    f.blocks.clear();
    let (mut start, mut starting) = (0, vec![None; f.code.len() + 1]);
    for (end, _) in (0..).zip(leaders(f)).skip(1).filter(|&(_, leads)| leads) {
        if !f.is_data(start) {
            let is_entry = start == 0 || f.entries.binary_search(&start).is_ok();
            let block = Block { start, body_end: end, end, is_entry, ..Block::default() };
            starting[start as usize] = Some(f.blocks.push(block));
        }
        start = end;
    }
    f.blocks_read = f.blocks.len();
    f.layout.clear();
    for id in f.blocks.keys() {
        let added = f.blocks.len();
        link(f, id, &starting);
        f.layout.push(id);
        f.layout.extend((added..f.blocks.len()).rev().map(BlockId::new));
    }
}

/// Gives a block its exit and its edges.
fn link(f: &mut Function, id: BlockId, starting: &[Option<BlockId>]) {
    let Block { start, end, .. } = f.blocks[id];
    let (last, next) = (f.code[end as usize - 1], f.address_of(end));
    let inside = |f: &Function, address| starting[f.instruction_at(address)? as usize];
    let go = |address| match inside(f, address) {
        Some(to) => (Exit::Next, [Edge::to(to)].into_iter().collect()),
        None => (Exit::Leave(address), Default::default()),
    };
    let (exit, successors) = match last.kind {
        Kind::Branch if let Some(branch) = last.inst() => {
            // A conditional tail call is a branch to a block that makes the call.
            let edges = [last.target, next].into_iter().map(|address| {
                let leaving = Block::added(end, Exit::Leave(address));
                Edge::to(inside(f, address).unwrap_or_else(|| f.blocks.push(leaving)))
            });
            (Exit::Branch(branch), edges.collect())
        }
        Kind::Jump => go(last.target),
        Kind::IndirectJump
            if let Ok(table) = f.tables.binary_search_by_key(&(end - 1), |t| t.dispatch.jump) =>
        {
            let cases = f.tables[table].targets.iter().flatten();
            let mut cases: Vec<_> = cases.filter_map(|&case| starting[case as usize]).collect();
            cases.sort_unstable();
            cases.dedup();
            (Exit::Table(table), cases.into_iter().map(Edge::to).collect())
        }
        Kind::IndirectJump | Kind::Return => (Exit::Stop, Default::default()),
        Kind::Trap if inside(f, next).is_none() => (Exit::Stop, Default::default()),
        // A compiler ends a function with a call only if that does not return.
        _ if last.is_call() && next == f.end() && f.frame.is_some() => {
            (Exit::Stop, Default::default())
        }
        _ => go(next),
    };
    let sites = f.exceptions.iter().flat_map(|table| table.covering(start..end));
    let mut pads: smallvec::SmallVec<_> =
        sites.filter_map(|site| starting[site.pad? as usize]).collect();
    pads.sort_unstable();
    pads.dedup();
    pads.iter().for_each(|&pad| f.blocks[pad].is_pad = true);
    let block = &mut f.blocks[id];
    block.body_end -= Index::from(matches!(last.kind, Kind::Jump | Kind::Branch));
    block.jumps = last.kind == Kind::Jump && exit == Exit::Next;
    (block.exit, block.successors, block.pads) = (exit, successors, pads);
}

/// Why control may take a way that the edges do not show.
fn doubt(f: &mut Function) -> Option<Reason> {
    let reached = f.reachable();
    let (mut jumps_blindly, mut hides_code) = (false, false);
    for (id, block) in &f.blocks {
        if !reached[id.index()] {
            hides_code |= f.code[block.body()].iter().any(|inst| !inst.is_padding());
        } else if matches!(block.exit, Exit::Leave(address) if f.index_of(address).is_some()) {
            return Some(Reason::Data);
        }
        jumps_blindly |=
            block.exit == Exit::Stop && f.code[block.last() as usize].kind == Kind::IndirectJump;
    }
    // An indirect jump is a tail call if it has no way to learn an address in the function.
    let (mut names_itself, mut names_inner_code) = (false, false);
    for (index, inst) in (0..).zip(&f.code) {
        if matches!(inst.kind, Kind::Address | Kind::CodePage)
            && let Some(target) = f.index_of(inst.target)
            && !f.tables.iter().any(|table| table.dispatch.replaced().contains(&index))
        {
            names_itself = true;
            names_inner_code |=
                inst.kind == Kind::Address && inst.target != f.address && !f.is_data(target);
        }
    }
    let has_data = f.code.iter().any(|inst| inst.kind == Kind::Data);
    if jumps_blindly && (names_itself || hides_code || has_data)
        || f.tables.iter().any(|table| !table.is_certain)
    {
        return Some(Reason::IndirectBranch);
    }
    f.is_address_taken |= names_itself;
    names_inner_code.then_some(Reason::InnerAddress)
}
