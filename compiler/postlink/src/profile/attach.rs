//! Puts a profile's records on blocks and edges, and infers the counts that it lacks.

use super::{Branch, Place, Records};
use crate::Program;
use crate::function::{BlockId, Call, ENTRY, Exit, Function, Index};
use crate::instruction::Kind;
use crate::program::Functions;
use cranelift_entity::{EntityRef, SecondaryMap};

/// How many empty blocks may lie on an edge that a rewritten program had as one.
const MOST_FORWARDS: usize = 8;

/// What is known of a block besides its edges.
#[derive(Clone, Copy, Default)]
struct Evidence {
    /// From a call or an exception.
    arrivals: u64,
    /// From the call that it ends in.
    returns: u64,
}

struct Attacher<'p> {
    functions: &'p mut Functions,
    evidence: Vec<SecondaryMap<BlockId, Evidence>>,
    /// Whether the profile counts branches that were not taken.
    has_fall_throughs: bool,
}

pub(super) fn attach(program: &mut Program, records: &Records) {
    let evidence = vec![SecondaryMap::new(); program.functions.all.len()];
    let mut attacher =
        Attacher { functions: &mut program.functions, evidence, has_fall_throughs: false };
    let (mut matched, mut all) = (0, records.strays);
    let mut note =
        |fits: Option<()>| (matched, all) = (matched + usize::from(fits.is_some()), all + 1);
    let branches = records.branches.iter().filter(|branch| branch.from.or(branch.to).is_some());
    branches.for_each(|branch| note(attacher.branch(branch)));
    let has_branches = !records.branches.is_empty();
    for &(place, count) in
        records.samples.iter().filter(|(place, _)| place.is_some() && !has_branches)
    {
        note(attacher.sample(place, count));
    }
    let Attacher { evidence, has_fall_throughs, .. } = attacher;
    for (f, evidence) in
        program.functions.all.iter_mut().zip(&evidence).filter(|(f, _)| f.profile.is_some())
    {
        if has_branches {
            count_blocks(f, evidence, has_fall_throughs)
        } else {
            estimate_edges(f, records.measures_time)
        }
    }
    if !has_branches {
        estimate_calls(&mut program.functions);
    }
    report(program, matched, all);
}

fn report(program: &mut Program, matched: usize, all: usize) {
    let percent = |part: usize, whole: usize| (1000 * part / whole.max(1)) as f64 / 10.0;
    let profiled = || program.functions.named().filter(|f| f.profile.is_some());
    let (count, named) = (profiled().count(), program.functions.named().count());
    let kept = profiled().filter(|f| !f.moves()).count();
    program.notes.push(format!(
        "{count} out of {named} functions in the binary ({:.1}%) have non-empty execution profile",
        percent(count, named)
    ));
    if kept > 0 {
        program.notes.push(format!("{kept} functions with profile could not be optimized"));
    }
    let share = format!(
        "{:.1}% of the profile matches the binary ({matched} of {all} records)",
        percent(matched, all)
    );
    // A signal or a `longjmp` leaves a few records that fit no edge.
    if all == 0 {
        let causes =
            "it is empty, from another program, or has not had the load address subtracted";
        program.warnings.push(format!("0.0% of the profile matches the binary; {causes}"));
    } else if 100 * matched < 98 * all {
        program.warnings.push(format!(
            "only {share}; it is stale, from another build, or has not had the load address subtracted"
        ));
    } else {
        program.notes.push(share);
    }
}

/// The edges that lead from a block to an instruction, through empty blocks if need be.
fn path(f: &Function, from: BlockId, to: Index) -> Option<(usize, usize)> {
    let (goal, edges) = (f.block_at(to)?, &f.blocks[from].successors);
    let direct = match f.blocks[from].exit {
        Exit::Table(_) => edges.binary_search_by_key(&goal, |edge| edge.to).ok(),
        _ => edges.iter().position(|edge| edge.to == goal),
    };
    direct.map(|position| (position, 0)).or_else(|| {
        edges.iter().take(2).enumerate().find_map(|(position, edge)| {
            let mut onward = std::iter::successors(Some(edge.to), |&block| f.forwards(block))
                .take(MOST_FORWARDS);
            Some((position, onward.position(|block| block == goal)?))
        })
    })
}

impl Attacher<'_> {
    /// `Some(None)` is outside the program, and `None` where no instruction is.
    fn locate(&self, place: Place) -> Option<Option<(usize, Index, BlockId)>> {
        let Some((number, offset)) = place else { return Some(None) };
        let f = &self.functions.all[number];
        let index = f.instruction_at(f.address.checked_add(offset)?)?;
        Some(Some((number, index, f.block_of(index)?)))
    }

    fn sample(&mut self, place: Place, count: u64) -> Option<()> {
        let (number, _, block) = self.locate(place)??;
        let f = &mut self.functions.all[number];
        f.profile.get_or_insert_default();
        f.blocks[block].count += count;
        Some(())
    }

    /// `None` if the program has no such branch.
    fn branch(&mut self, branch: &Branch) -> Option<()> {
        let (from, to) = (self.locate(branch.from)?, self.locate(branch.to)?);
        if let (Some((number, index, block)), Some((other, target, _))) = (from, to)
            && let f = &mut self.functions.all[number]
            && number == other
            && index == f.blocks[block].last()
            && let Some((position, forwards)) = path(f, block, target)
        {
            self.has_fall_throughs |=
                target == index + 1 && f.code[index as usize].kind == Kind::Branch;
            let mut edge = &mut f.blocks[block].successors[position];
            edge.mispredicted += branch.mispredicted;
            for _ in 0..forwards {
                edge.count += branch.count;
                let next = edge.to;
                edge = &mut f.blocks[next].successors[0];
            }
            edge.count += branch.count;
            f.profile.get_or_insert_default();
            return Some(());
        }

        let kind =
            from.map(|(number, index, _)| self.functions.all[number].code[index as usize].kind);
        if let Some((number, index, _)) = from {
            let f = &self.functions.all[number];
            let inst = &f.code[index as usize];
            let leads_there = to.is_none_or(|(other, at, _)| {
                self.functions.all[other].address_of(at) == inst.target
            });
            match inst.kind {
                Kind::IndirectCall | Kind::IndirectJump | Kind::Return => {}
                Kind::Call if leads_there => {}
                Kind::Jump | Kind::Branch if leads_there && f.index_of(inst.target).is_none() => {}
                _ => return None,
            }
        }
        let mut callee = None;
        if let Some((number, index, block)) = to {
            let (f, evidence) = (&mut self.functions.all[number], &mut self.evidence[number]);
            let starts = f.blocks[block].start == index;
            if starts && f.blocks[block].is_entry && kind != Some(Kind::Return) {
                evidence[block].arrivals += branch.count;
                f.profile.get_or_insert_default().entered += branch.count;
                callee = Some(number);
            } else if starts && f.blocks[block].is_pad
                || kind == Some(Kind::IndirectJump) && !f.moves()
            {
                evidence[block].arrivals += branch.count;
            } else if index > 0 && f.code[index as usize - 1].is_call() {
                let caller = f.block_of(index - 1)?;
                evidence[caller].returns += if starts { branch.count } else { 0 };
                f.blocks[block].count = f.blocks[block].count.max(branch.count);
            } else if f.code[index as usize].is_call()
                && kind.is_none_or(|kind| kind == Kind::Return)
            {
                // In a rewritten program, a jump that was added after a call stands for the call.
            } else if kind.is_none_or(|kind| matches!(kind, Kind::IndirectCall | Kind::Return))
                || f.moves()
            {
                return None;
            }
            f.profile.get_or_insert_default();
        }
        if let Some((number, from, block)) = from {
            let (f, count) = (&mut self.functions.all[number], branch.count);
            let block = &mut f.blocks[block];
            block.count = block.count.max(count);
            if kind == Some(Kind::Branch) {
                block.successors[0].count += count;
                block.successors[0].mispredicted += branch.mispredicted;
            }
            f.profile.get_or_insert_default().calls.extend(callee.map(|callee| Call {
                from,
                callee,
                count,
            }));
        }
        Some(())
    }
}

/// What enters a block and takes no branch falls through. That only leads forward, so one pass does.
fn count_blocks(
    f: &mut Function,
    evidence: &SecondaryMap<BlockId, Evidence>,
    has_fall_throughs: bool,
) {
    let leaving = |f: &Function, id: BlockId| {
        f.blocks[id].successors.iter().map(|edge| edge.count).sum::<u64>()
    };
    let mut entering: Vec<u64> = f.blocks.keys().map(|block| evidence[block].arrivals).collect();
    for edge in f.blocks.values().flat_map(|block| &block.successors) {
        entering[edge.to.index()] += edge.count;
    }
    for position in 0..f.layout.len() {
        let id = f.layout[position];
        let (block, left) = (&f.blocks[id], leaving(f, id));
        let count = block.count.max(entering[id.index()]).max(left);
        if let Some(&edge) = block.onward().filter(|edge| edge.count == 0 && !block.jumps) {
            let unexplained = f.blocks[edge.to]
                .count
                .max(leaving(f, edge.to))
                .saturating_sub(entering[edge.to.index()]);
            let inferred = match evidence[id].returns {
                0 if has_fall_throughs => unexplained.min(count - left),
                0 => count - left,
                returns => returns,
            };
            entering[edge.to.index()] = entering[edge.to.index()].saturating_add(inferred);
            f.blocks[id].successors.last_mut().into_iter().for_each(|edge| edge.count = inferred);
        }
        f.blocks[id].count = count;
    }
}

/// With samples only, a block's count is a thousand for each, and is shared among its successors
/// by theirs.
fn estimate_edges(f: &mut Function, measures_time: bool) {
    for block in f.blocks.values_mut() {
        let length = if measures_time { (block.end - block.start).max(1) } else { 1 };
        block.count = (block.count.saturating_mul(1000) / u64::from(length)).min(1 << 56);
    }
    for id in f.layout.clone() {
        let (count, edges) = (f.blocks[id].count, f.blocks[id].successors.clone());
        // A short block may have had no sample although it runs as often as the one before.
        if let [only] = edges[..] {
            f.blocks[only.to].count = f.blocks[only.to].count.max(count);
        }
        let weight = |f: &Function, to: BlockId| u128::from(f.blocks[to].count);
        let total: u128 = edges.iter().map(|edge| weight(f, edge.to)).sum();
        for (position, edge) in edges.iter().enumerate() {
            f.blocks[id].successors[position].count =
                (u128::from(count) * weight(f, edge.to) / total.max(1)) as u64;
        }
    }
    f.blocks[ENTRY].count = f.blocks[ENTRY].count.max(1);
    f.profile.get_or_insert_default().entered = f.blocks[ENTRY].count;
}

/// With samples only, a direct call is made as often as its block runs.
fn estimate_calls(functions: &mut Functions) {
    for number in 0..functions.all.len() {
        let f = &functions.all[number];
        let blocks = f.blocks.values().filter(|block| block.count > 0);
        let sites =
            blocks.flat_map(|block| (block.start..block.end).map(|index| (index, block.count)));
        let call = |(from, count): (Index, u64)| {
            let inst = &f.code[from as usize];
            let callee = functions
                .find(inst.target)
                .filter(|_| matches!(inst.kind, Kind::Call | Kind::Jump))?;
            (callee != number).then_some(Call { from, callee, count })
        };
        let calls = sites.filter_map(call).collect();
        if let Some(profile) = &mut functions.all[number].profile {
            profile.calls = calls;
        }
    }
}
