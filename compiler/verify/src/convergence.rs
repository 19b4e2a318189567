//! Convergence control tokens: who makes and takes them, and how their regions nest.

use crate::body::Body;
use crate::calls::Site;
use crate::cycles::Cycles;
use crate::fault::Check;
use litkit_ir::{Attr, Block, Inst, Intrinsic, Intrinsic::*, Value};
use rustc_hash::FxHashMap;

#[derive(Default)]
pub(crate) struct Convergence {
    /// The block of the last convergent operation.
    last_block: Option<Block>,
    is_controlled: Option<bool>,
    /// The token that each call takes.
    tokens: FxHashMap<Inst, Inst>,
}

impl Body<'_> {
    fn control_intrinsic(&self, value: impl Into<Value>) -> Option<Intrinsic> {
        let intrinsic = self.intrinsic_of(&self.site(value.into().as_inst()?)?);
        intrinsic.filter(|id| matches!(id, ConvergenceEntry | ConvergenceAnchor | ConvergenceLoop))
    }

    fn control_token(&self, call: Inst) -> Check<Option<Inst>> {
        let mut bundles = self.bundles_tagged(call, "convergencectrl");
        let Some(operands) = bundles.next() else { return Ok(None) };
        ensure!(
            bundles.next().is_none(),
            "The 'convergencectrl' bundle can occur at most once on a call",
            call
        );
        let is_one_token = operands.len() == 1 && self.f.ty(operands[0]) == litkit_ir::Type::TOKEN;
        ensure!(is_one_token, "The 'convergencectrl' bundle requires exactly one token use.", call);
        ensure!(
            self.control_intrinsic(operands[0]).is_some(),
            "Convergence control tokens can only be produced by calls to the convergence control \
             intrinsics.",
            operands[0],
            call
        );
        Ok(operands[0].as_inst())
    }

    /// A call that is convergent, or that has bundles.
    pub(crate) fn convergent_call(&self, site: &Site, is_convergent: bool) -> Check {
        let (inst, block) = (site.inst, self.f.block_of(site.inst));
        let token = self.control_token(inst).unwrap_or_else(|fault| {
            self.report(Err(fault));
            None
        });
        let (intrinsic, mut state) = (self.control_intrinsic(inst), self.convergence.borrow_mut());
        state.tokens.extend(token.map(|token| (inst, token)));
        let is_first = state.last_block != Some(block);
        if intrinsic == Some(ConvergenceEntry) {
            let own = self.module[self.f.global()].attrs().function(self.cx);
            ensure!(
                own.has(self.cx, Attr::Convergent),
                "Entry intrinsic can occur only in a convergent function.",
                inst
            );
            ensure!(
                block == self.f.entry(),
                "Entry intrinsic can occur only in the entry block.",
                inst
            );
            ensure!(
                is_first,
                "Entry intrinsic cannot be preceded by a convergent operation in the same basic \
                 block.",
                inst
            );
        }
        if intrinsic == Some(ConvergenceLoop) {
            ensure!(
                token.is_some(),
                "Loop intrinsic must have a convergencectrl token operand.",
                inst
            );
            ensure!(
                is_first,
                "Loop intrinsic cannot be preceded by a convergent operation in the same basic \
                 block.",
                inst
            );
        } else {
            ensure!(
                intrinsic.is_none() || token.is_none(),
                "Entry or anchor intrinsic cannot have a convergencectrl token operand.",
                inst
            );
        }
        let is_controlled = token.is_some() || intrinsic.is_some();
        state.last_block = if is_convergent { Some(block) } else { state.last_block };
        if is_convergent || is_controlled {
            let is_alike = *state.is_controlled.get_or_insert(is_controlled) == is_controlled;
            ensure!(
                is_alike,
                "Cannot mix controlled and uncontrolled convergence in the same function.",
                inst
            );
        }
        Ok(())
    }

    /// The live tokens form a stack: to use one ends the regions of those above it.
    pub(crate) fn convergence_regions(&self) {
        let (f, state) = (self.f, self.convergence.borrow());
        if state.is_controlled != Some(true) {
            return;
        }
        let cycles = Cycles::new(f);
        let (mut live_in, mut hearts) =
            (FxHashMap::<Block, Vec<Inst>>::default(), FxHashMap::default());
        for &block in cycles.reverse_postorder() {
            let mut live = live_in.remove(&block).unwrap_or_default();
            for inst in f.insts(block) {
                if let Some(&token) = state.tokens.get(&inst) {
                    self.report(
                        self.nests(token, inst, &mut live)
                            .and_then(|()| self.cycle_heart(token, inst, &cycles, &mut hearts)),
                    );
                }
                live.extend(self.control_intrinsic(inst).and(Some(inst)));
            }
            for next in f.successors(block) {
                let dominates = |&token: &Inst| self.token_reaches(token, next);
                let shared = live_in
                    .entry(next)
                    .and_modify(|earlier| earlier.retain(|token| live.contains(token)));
                shared.or_insert_with(|| live.iter().copied().take_while(dominates).collect());
            }
        }
    }

    fn token_reaches(&self, token: Inst, block: Block) -> bool {
        self.f.placed_in(token).is_some_and(|home| self.dominators().dominates(home, block))
    }

    fn nests(&self, token: Inst, user: Inst, live: &mut Vec<Inst>) -> Check {
        ensure!(
            self.token_reaches(token, self.f.block_of(user)),
            "Convergence control token must dominate all its uses.",
            token,
            user
        );
        live.truncate(
            1 + require!(
                live.iter().rposition(|&other| other == token),
                "Convergence region is not well-nested.",
                token,
                user
            ),
        );
        Ok(())
    }

    /// A token enters a cycle only through the one loop intrinsic in its header.
    fn cycle_heart(
        &self,
        token: Inst,
        user: Inst,
        cycles: &Cycles,
        hearts: &mut FxHashMap<usize, Inst>,
    ) -> Check {
        let (home, block) = (self.f.block_of(token), self.f.block_of(user));
        let entered: Vec<_> = cycles
            .around(block)
            .take_while(|&cycle| !cycles.around(home).any(|other| other == cycle))
            .collect();
        let (Some(&inner), Some(&outer)) = (entered.first(), entered.last()) else { return Ok(()) };
        ensure!(
            self.control_intrinsic(user) == Some(ConvergenceLoop),
            "Convergence token used by an instruction other than \
             llvm.experimental.convergence.loop in a cycle that does not contain the token's \
             definition.",
            user,
            cycles.describe(inner)
        );

        ensure!(
            cycles.entries(outer) == [block],
            "Cycle heart must dominate all blocks in the cycle.",
            user,
            block,
            cycles.describe(outer)
        );
        let heart = *hearts.entry(outer).or_insert(user);
        ensure!(
            heart == user,
            "Two static convergence token uses in a cycle that does not contain either token's \
             definition.",
            user,
            heart,
            cycles.describe(outer)
        );
        Ok(())
    }
}
