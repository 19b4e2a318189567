//! Moves a loop's test from its top to its bottom, with a copy of it in front as a guard.
//!
//! ```text
//! while (test) body;      =>      if (test) do body; while (test);
//! ```

use crate::loops::hints::Hints;
use crate::loops::{Shape, insert_on_edge, is_visible_in, join_blocks, size_of, split_exit};
use crate::utils::branches::as_conditional;
use crate::utils::clone::{Copies, copy_inst, mapped};
use crate::utils::debug_info::replace_in_record;
use crate::utils::merging::{distinct_predecessors, fold_single_entry_phis};
use crate::utils::phis::{add_phi, phis_of, take_incoming};
use crate::utils::scopes::declared_list;
use crate::utils::ssa::block_of_use;
use crate::utils::terminators::{as_jump, copy_attachments, end_of, set_weights, target_for};
use crate::utils::{ensure, is_speculatable, simplified};
use litkit_analysis::Loops;
use litkit_analysis::effects::{
    always_continues, is_trivially_dead, may_read_memory, may_write_memory,
};
use litkit_analysis::profile::branch_weights;
use litkit_graph::Loop;
use litkit_ir::{Attr, Block, Function, Inst, MdKind, Module, Opcode, Position, Value};
use litkit_passes::{LoopLevel, LoopPass, LoopUnit, Preserved, Run, Setting};

pub(crate) const PASS: LoopPass = LoopPass::with_parameters(
    "loop-rotate",
    "LoopRotatePass",
    "[no-]header-duplication;[no-]prepare-for-lto",
    make,
);

const HEADER_SIZE: Setting =
    Setting::number("rotation-max-header-size", "The largest loop header to copy (16)");
const FOR_LTO: Setting = Setting::switch(
    "rotation-prepare-for-lto",
    "Copy no header with a call that may be inlined later",
);
pub(crate) const SETTINGS: &[Setting] = &[HEADER_SIZE, FOR_LTO];

fn make(parameters: &[&str]) -> Result<Run<LoopLevel>, String> {
    let (mut copies, mut is_for_lto) = (true, false);
    for &parameter in parameters {
        match parameter.strip_prefix("no-").map_or((parameter, true), |name| (name, false)) {
            ("header-duplication", is_on) => copies = is_on,
            ("prepare-for-lto", is_on) => is_for_lto = is_on,
            _ => return Err(format!("invalid LoopRotate pass parameter '{parameter}'")),
        }
    }
    Ok(Box::new(move |unit| run(unit, copies, is_for_lto)))
}

fn run(unit: &mut LoopUnit, copies: bool, is_for_lto: bool) -> Preserved {
    let (log, id, mut loops) = (unit.outer.log, unit.current, unit.outer.take::<Loops>());
    let (module, f) = (unit.outer.module, &mut *unit.outer.function);
    let is_small = module[f.global()].attrs().function(f.cx).has(f.cx, Attr::MinSize);
    let limit =
        if copies && !is_small { log.number(HEADER_SIZE).unwrap_or(16).cast_unsigned() } else { 0 };
    let mut rotator = Rotator {
        module,
        f,
        loops: &mut loops,
        id,
        limit,
        is_for_lto: log.switch(FOR_LTO).unwrap_or(is_for_lto),
    };
    let has_new_latch = rotator.fold_latch().is_some();
    let changed = rotator.rotate(has_new_latch).is_some() || has_new_latch;
    unit.outer.put(loops);
    Preserved::NONE.if_changed(changed)
}

struct Rotator<'a> {
    module: &'a Module,
    f: &'a mut Function,
    loops: &'a mut Loops,
    id: Loop,
    limit: u64,
    is_for_lto: bool,
}

impl Rotator<'_> {
    /// A latch that only increments, after a test, is moved in front of that test.
    fn fold_latch(&mut self) -> Option<()> {
        use Opcode::*;
        let (f, loops) = (&*self.f, &*self.loops);
        let latch = litkit_analysis::single_latch(f, loops, self.id)
            .filter(|&latch| !f.is_address_taken(latch))?;
        let (jump, before) = (end_of(f, latch), f.single_predecessor(latch)?);
        let (header, branch) = (as_jump(f, jump)?, end_of(f, before));
        ensure(
            as_conditional(f, branch)?.1.iter().any(|&target| !loops.contains(self.id, target))
                && loops.loop_of(before) == Some(self.id),
        )?;
        let is_cast = |inst: &Inst| matches!(f.opcode(*inst), Trunc | ZExt | SExt) || *inst == jump;
        let mut others = f.insts(latch).filter(|inst| !is_cast(inst));
        if let Some(step) = others.next() {
            let is_step = matches!(f.opcode(step), Add | Sub | And | Or | Xor | Shl | LShr | AShr)
                || f.opcode(step) == GetElementPtr
                    && f.operands(step)[1..].iter().all(|index| !index.is_local());
            let counter = f.operands(step).iter().copied().find(|operand| operand.is_local())?;
            let has_one_exit = loops.exit_edges(&litkit_analysis::Cfg(f), self.id).nth(1).is_none();
            let stays_inside =
                || f.users(counter).all(|user| loops.contains(self.id, f.block_of(user)));
            ensure(
                is_step
                    && others.next().is_none()
                    && is_speculatable(self.module, f, step, None)
                    && (has_one_exit || stays_inside()),
            )?;
        }
        drop(others);
        let f = &mut *self.f;
        copy_attachments(f, jump, branch, &[MdKind::LOOP]);
        f.erase(jump);
        f.splice(Position::Start(latch), Position::Before(branch));
        f.replace_target(branch, latch, header);
        f.rename_in_phis(header, latch, before);
        f.erase_block(latch);
        self.loops.remove_nodes(&[latch]);
        Some(())
    }

    fn rotate(&mut self, has_new_latch: bool) -> Option<()> {
        let (module, f, header) = (self.module, &*self.f, self.loops.header(self.id));
        let (_, targets) = as_conditional(f, end_of(f, header))?;
        let leaves = targets.iter().position(|&target| !self.loops.contains(self.id, target))?;
        let (exit, body) = (targets[leaves], targets[1 - leaves]);
        ensure(body != header && f.single_predecessor(body).is_some())?;
        let shape = Shape::of(f, self.loops, self.id)?;
        let only_leaves = |phi| f.users(phi).all(|user| f.block_of(user) == exit);
        ensure(
            !shape.is_exiting(f, shape.latch) || has_new_latch || f.phis(header).any(only_leaves),
        )?;
        let size = size_of(module, f, &[header])
            .filter(|size| !(size.is_convergent || size.has_calls && self.is_for_lto))?;
        ensure(
            size.cost <= self.limit
                || Hints::of(f, shape.latch).has("vectorize.enable") && size.cost <= 16,
        )?;
        ensure(
            !f.opcode(f.first_non_phi(header)?).is_eh_pad()
                && f.insts(header).all(|inst| declared_list(module, f, inst).is_none()),
        )?;

        fold_single_entry_phis(self.f, body);
        let copies = self.copy_header(&shape);
        self.give_body_its_values(&shape, body, &copies);
        self.loops.set_header(self.id, body);
        let (guard, f) = (end_of(self.f, shape.preheader), &mut *self.f);
        let is_guarded = target_for(f, guard, f.operand(guard, 0)) != Some(body);
        share_weights(f, guard, end_of(f, header), leaves, is_guarded);
        let (old_latch, new_latch) = (end_of(f, shape.latch), end_of(f, header));
        copy_attachments(f, old_latch, new_latch, &[MdKind::LOOP]);
        f.set_attachment(old_latch, MdKind::LOOP, None);
        if is_guarded {
            self.separate_guard(&shape, body, exit);
        } else {
            phis_of(f, exit)
                .into_iter()
                .for_each(|phi| _ = take_incoming(f, phi, |from| from == shape.preheader));
            f.builder(Position::Before(guard)).jump(body);
            f.erase(guard);
        }
        join_blocks(self.f, self.loops, [header]);
        Some(())
    }

    /// Lets the preheader do the header's first round. What is the same in every round just moves there.
    fn copy_header(&mut self, shape: &Shape) -> Copies {
        let (module, f, mut copies) = (self.module, &mut *self.f, Copies::default());
        let (entry, is_coroutine) = (
            end_of(f, shape.preheader),
            module[f.global()].attrs().function(f.cx).has(f.cx, Attr::PresplitCoroutine),
        );
        for inst in f.insts(shape.header).collect::<Vec<_>>() {
            if f.opcode(inst) == Opcode::Phi {
                let first = take_incoming(f, inst, |from| from == shape.preheader);
                copies.extend(first.iter().map(|&(value, _)| (inst.into(), value)));
                continue;
            }
            let is_pure = !may_read_memory(module, f, inst)
                && !may_write_memory(module, f, inst)
                && always_continues(module, f, inst);
            let can_move = is_pure
                && !is_coroutine
                && !f.opcode(inst).is_terminator()
                && f.opcode(inst) != Opcode::Alloca;
            if can_move
                && f.operands(inst).iter().all(|&operand| {
                    shape.is_invariant(f, operand) && operand.as_wrapped().is_none()
                })
            {
                f.insert(inst, Position::Before(entry));
                continue;
            }
            let copy = copy_inst(f, inst, Position::Before(entry), &copies);
            let value = simplified(module, f, copy)
                .filter(|&value| is_visible_in(f, self.loops, value, shape.preheader));
            copies.insert(inst.into(), value.unwrap_or(copy.into()));
            if value.is_some() && is_trivially_dead(module, f, copy) {
                f.erase(copy);
            } else {
                f.set_name(copy, f.derived_name(inst, ""));
            }
        }
        f.erase(entry);
        for phi in f.successors(shape.header).flat_map(|target| f.phis(target)).collect::<Vec<_>>()
        {
            f.incoming_value(phi, shape.header)
                .inspect(|&value| f.add_incoming(phi, mapped(&copies, value), shape.preheader));
        }
        copies
    }

    /// The rest of the loop gets each of the header's values from a phi, as it now has two sources.
    fn give_body_its_values(&mut self, shape: &Shape, body: Block, copies: &Copies) {
        let f = &mut *self.f;
        for inst in f.insts(shape.header).collect::<Vec<_>>() {
            let (old, first) = (Value::from(inst), mapped(copies, inst));
            let uses: Vec<_> =
                f.uses(inst).filter(|&operand| block_of_use(f, operand) != shape.header).collect();
            let phi = (!uses.is_empty())
                .then(|| add_phi(f, Position::Start(body), f.ty(inst), f.derived_name(inst, "")));
            if let Some(phi) = phi {
                uses.into_iter().for_each(|operand| f.set_use(operand, phi));
                f.add_incoming(phi, first, shape.preheader);
                f.add_incoming(phi, old, shape.header);
            }
            for record in f.records_using(inst).collect::<Vec<_>>() {
                let home = f.record_owner(record).map(|owner| f.block_of(owner));
                if let Some(phi) =
                    phi.filter(|_| home == Some(shape.header) && f.opcode(inst) == Opcode::Phi)
                {
                    let content = f.copy_record(record);
                    let copy = f.insert_record(content, f.insertion_point(body));
                    replace_in_record(f, copy, old, phi.into());
                } else if home != Some(shape.header) {
                    let known = phi.filter(|_| home.is_some_and(|home| shape.contains(home)));
                    replace_in_record(
                        f,
                        record,
                        old,
                        known.map_or(f.cx.poison(f.ty(inst)).into(), Value::from),
                    );
                }
            }
        }
    }

    /// Gives the loop a preheader and exits of its own again.
    fn separate_guard(&mut self, shape: &Shape, body: Block, exit: Block) {
        let (f, loops) = (&mut *self.f, &mut *self.loops);
        insert_on_edge(f, loops, shape.preheader, body, f.derived_name(body, ".lr.ph"));
        let mut others = distinct_predecessors(f, exit);
        others.retain(|from| shape.contains(*from) && *from != shape.header);
        let leaves_outer =
            loops.loop_of(shape.preheader).is_some_and(|outer| !loops.contains(outer, exit));
        for from in [shape.preheader, shape.header].into_iter().skip(usize::from(!leaves_outer)) {
            let new = insert_on_edge(
                f,
                loops,
                from,
                exit,
                [f.name(from), b".", f.name(exit), b"_crit_edge"].concat(),
            );
            f.place_block(new, Some(exit));
        }
        if !others.is_empty() {
            split_exit(f, loops, exit, &others, "split");
        }
    }
}

/// Divides the old test's weights between the guard and the latch. Few runs are taken to be empty.
fn share_weights(f: &mut Function, guard: Inst, latch: Inst, leaves: usize, is_guarded: bool) {
    const ENTERED_PER_SKIPPED: u64 = 127;
    let Some(weights) = branch_weights(f, latch) else { return };
    let (mut exits, mut rounds) = (weights[leaves], weights[1 - leaves]);
    let (skipped, entered, left, repeated) = match (exits, rounds) {
        (0, 0) => (1, 1, 1, 1),
        (0, _) => (0, 1, 0, rounds),
        (_, 0) => (1, 0, 1, 0),
        _ if !is_guarded => (0, exits, exits, rounds.saturating_sub(exits)),
        _ if rounds < exits => (exits - rounds, rounds, rounds, 0),
        _ => {
            while exits <= ENTERED_PER_SKIPPED && rounds < 1 << 31 {
                (exits, rounds) = (exits * 2, rounds * 2);
            }
            (1, exits - 1, exits - 1, rounds - (exits - 1))
        }
    };
    for (branch, mut weights) in [(guard, [skipped, entered]), (latch, [left, repeated])] {
        weights.rotate_left(leaves);
        set_weights(f, branch, &weights);
    }
}
