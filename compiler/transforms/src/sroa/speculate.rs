//! Replacing a load through a phi or a select of pointers by a choice among loads.

use super::Splitter;
use crate::utils::emit::Emitter;
use crate::utils::phis::add_phi;
use crate::utils::terminators::{copy_attachments, end_of};
use litkit_analysis::effects::{always_continues, may_write_memory};
use litkit_ir::{
    Access, Align, Attr, Block, Detail, Function, Inst, MdKind, Op, Opcode, Position, Value,
};
use litkit_values::Query;
use rustc_hash::FxHashMap;

const ALIASING: &[MdKind] = &[MdKind::TBAA, MdKind::ALIAS_SCOPE, MdKind::NOALIAS];

fn plain_align(f: &Function, inst: Inst) -> Option<Align> {
    f.op(inst)
        .access()
        .filter(|&access| access == Access::plain(access.align))
        .map(|access| access.align)
}

impl Splitter<'_> {
    /// Whether `load` could read through another pointer at `at`, even if it was not going to.
    fn can_load(&self, load: Inst, pointer: Value, at: Inst) -> bool {
        let query = Query::new(self.module, self.f).at(at);
        let is_checked = [Attr::SanitizeAddress, Attr::SanitizeHwAddress]
            .iter()
            .any(|&attr| query.function_has(attr));
        plain_align(self.f, load).is_some_and(|align| {
            !is_checked && query.is_safe_to_load(pointer, self.f.ty(load), align)
        })
    }

    pub(super) fn can_speculate(&self, choice: Inst) -> bool {
        let f = &*self.f;
        if f.opcode(choice) == Opcode::Phi {
            return self.can_speculate_phi(choice);
        }
        f.users(choice).all(|user| match f.opcode(user) {
            _ if plain_align(f, user).is_none() => false,
            Opcode::Load => {
                self.may_branch
                    || f.operands(choice)[1..].iter().all(|&arm| self.can_load(user, arm, user))
            }
            opcode => {
                opcode == Opcode::Store && self.may_branch && f.operand(user, 0) != choice.into()
            }
        })
    }

    fn can_speculate_phi(&self, phi: Inst) -> bool {
        const WINDOW: usize = 256;
        let (module, f) = (self.module, &*self.f);
        let Some(first) = f.users(phi).next() else { return false };
        let is_alike = |user| f.opcode(user) == Opcode::Load && f.op(user) == f.op(first);
        let is_quiet =
            |&inst: &Inst| !may_write_memory(module, f, inst) && always_continues(module, f, inst);
        let early = f.insts(f.block_of(phi)).take(WINDOW).take_while(is_quiet);
        let loaded_early = early.filter(|&inst| is_alike(inst) && f.operand(inst, 0) == phi.into());
        let can_load_in = |(pointer, from): (Value, Block)| {
            let end = end_of(f, from);
            matches!(f.opcode(end), Opcode::Br | Opcode::Switch | Opcode::IndirectBr)
                && (f.targets(end).count() == 1 || self.can_load(first, pointer, end))
        };
        plain_align(f, first).is_some()
            && loaded_early.count() == f.users(phi).count()
            && f.incoming(phi).all(can_load_in)
    }

    pub(super) fn speculate(&mut self, choice: Inst) {
        let users: Vec<_> = self.f.users(choice).collect();
        if self.f.opcode(choice) == Opcode::Phi {
            self.speculate_phi(choice, &users);
        } else {
            users.into_iter().for_each(|user| self.speculate_select(choice, user));
        }
        self.dead.push(choice);
    }

    fn speculate_phi(&mut self, phi: Inst, loads: &[Inst]) {
        let (f, model) = (&mut *self.f, loads[0]);
        let new =
            add_phi(f, Position::Before(phi), f.ty(model), f.derived_name(phi, ".sroa.speculated"));
        let mut loaded = FxHashMap::default();
        for (pointer, from) in f.incoming(phi).collect::<Vec<_>>() {
            let load = *loaded.entry(from).or_insert_with(|| {
                let op = *f.op(model);
                let load = f.builder(Position::Before(end_of(f, from))).add(op, &[pointer]);
                f.set_name(load, [f.name(phi), b".sroa.speculate.load.", f.name(from)].concat());
                copy_attachments(f, model, load, if loads.len() == 1 { ALIASING } else { &[] });
                load
            });
            f.add_incoming(new, load, from);
        }
        for &load in loads {
            f.replace_all_uses(load, new);
            f.erase(load);
        }
    }

    fn speculate_select(&mut self, select: Inst, user: Inst) {
        let &[condition, yes, no] = self.f.operands(select) else { return };
        let is_load = self.f.opcode(user) == Opcode::Load;
        let is_safe = [yes, no].map(|arm| is_load && self.can_load(user, arm, user));
        if is_safe != [true; 2] {
            return self.branch_around(select, user, is_safe);
        }
        let mut out = Emitter::before(self.module, self.f, user);
        out.prefix = Some(out.f.derived_name(user, ".sroa.speculate"));
        let align = plain_align(out.f, user).unwrap_or_default();
        let op = Op::new(Opcode::Load, out.f.ty(user)).with(Detail::Access(Access::plain(align)));
        let [yes, no] = [(yes, ".load.true"), (no, ".load.false")].map(|(arm, name)| {
            let load = out.inst(op, &[arm], name);
            copy_attachments(out.f, user, load, ALIASING);
            load.into()
        });
        let chosen = out.inst(Op::new(Opcode::Select, op.ty), &[condition, yes, no], "d");
        copy_attachments(self.f, select, chosen, &[MdKind::PROF]);
        self.f.replace_all_uses(user, chosen);
        self.f.erase(user);
    }

    /// Gives each access that might fault a block of its own.
    fn branch_around(&mut self, select: Inst, user: Inst, is_safe: [bool; 2]) {
        let (head, f) = (self.f.block_of(user), &mut *self.f);
        let tail = f.split_block(Position::Before(user), f.derived_name(head, ".cont"));
        f.erase(end_of(f, head));
        let is_load = f.opcode(user) == Opcode::Load;
        let phi = is_load.then(|| add_phi(f, Position::Start(tail), f.ty(user), ""));
        let mut targets = [tail; 2];
        for (side, suffix) in [".then", ".else"].into_iter().enumerate() {
            let (copy, mut home) = (f.duplicate(user), head);
            if is_safe[side] {
                f.set_attachments(copy, litkit_ir::Attachments::EMPTY);
            } else {
                let suffix = if is_safe[0] { ".else" } else { suffix };
                home = f.add_block(f.derived_name(head, suffix), Some(tail));
                targets[side] = home;
            }
            f.set_operand(copy, usize::from(!is_load), f.operand(select, 1 + side));
            f.insert(copy, Position::End(home));
            if home != head {
                let jump = f.builder(Position::End(home)).jump(tail);
                f.set_location(jump, f.location(user));
            }
            if let Some(phi) = phi {
                f.set_name(copy, f.derived_name(user, &format!("{suffix}.val")));
                f.add_incoming(phi, copy, home);
            }
        }
        let condition = f.operand(select, 0);
        let branch = f.builder(Position::End(head)).branch(condition, targets[0], targets[1]);
        f.set_location(branch, f.location(user));
        copy_attachments(f, select, branch, &[MdKind::PROF]);
        if let Some(phi) = phi {
            f.take_name(phi, user);
            f.replace_all_uses(user, phi);
        }
        f.erase(user);
    }
}
