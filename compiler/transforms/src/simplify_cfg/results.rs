//! A switch that only picks constants for phis, and the selects that can do so instead.

use super::{Applied, Simplifier};
use crate::utils::clone::{Copies, mapped};
use crate::utils::emit::{Emitter, fold};
use crate::utils::ensure;
use crate::utils::phis::{remove_edge, take_incoming};
use crate::utils::terminators::{as_jump, is_only_unreachable};
use litkit_ir::{Block, ConstantKind, Inst, Opcode, Position, Predicate, Value};
use litkit_values::Int;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// A constant for each phi of the block where the arms meet.
pub(super) type Row = SmallVec<[Value; 2]>;

pub(super) struct Results {
    pub join: Block,
    pub cases: Vec<(Int, Row)>,
    pub default: Option<Row>,
}

impl Simplifier<'_> {
    pub(super) fn results_of(&self, block: Block, switch: Inst) -> Option<Results> {
        let (f, query, mut join) = (&*self.f, self.query(), None);
        // Each phi's values by block, so that a large switch is not searched once for each case.
        let mut values = None;
        let mut row = |case: Option<Value>, target| {
            let (from, to, known) = self.run_arm(block, switch, case, target)?;
            ensure(*join.get_or_insert(to) == to)?;
            let by_block = |phi| {
                f.incoming(phi).map(|(value, from)| (from, value)).collect::<FxHashMap<_, _>>()
            };
            let values = values.get_or_insert_with(|| Vec::from_iter(f.phis(to).map(by_block)));
            let constant = |phi: &FxHashMap<Block, Value>| {
                Some(mapped(&known, *phi.get(&from)?)).filter(|&value| self.fits_in_table(value))
            };
            values.iter().map(constant).collect::<Option<Row>>().filter(|row| !row.is_empty())
        };
        let case = |(case, target): (litkit_ir::Constant, _)| {
            Some((query.int(case.into())?, row(Some(case.into()), target)?))
        };
        let cases = f.switch_cases(switch).map(case).collect::<Option<_>>()?;
        let default = row(None, f.targets(switch).next()?);
        Some(Results { join: join?, cases, default })
    }

    fn fits_in_table(&self, value: Value) -> bool {
        use ConstantKind::*;
        value.as_constant().is_some_and(|constant| match self.f.cx.constant(constant) {
            Global(global) => {
                self.module[global].thread_local.is_none()
                    && self.module[global].dll_storage.is_none()
            }
            kind => matches!(kind, Int(_) | WideInt(_) | Float(_) | Zero | Undef | Poison),
        })
    }

    /// The edge on which an arm ends, and the constants that it computes on its way.
    fn run_arm(
        &self,
        block: Block,
        switch: Inst,
        case: Option<Value>,
        arm: Block,
    ) -> Option<(Block, Block, Copies)> {
        const MAX_SIZE: usize = 8;
        let f = &*self.f;
        let mut known = Copies::from_iter(case.map(|case| (f.operand(switch, 0), case)));
        for inst in f.insts(arm).take(MAX_SIZE) {
            if let Some(next) = as_jump(f, inst) {
                return Some((arm, next, known));
            }
            let value = |&operand: &Value| mapped(&known, operand);
            let Some(result) =
                fold(self.module, f.op(inst), &Vec::from_iter(f.operands(inst).iter().map(value)))
            else {
                break;
            };
            let stays_near = |operand| crate::utils::ssa::block_of_use(f, operand) == arm;
            ensure(f.uses(inst).all(stays_near))?;
            known.insert(inst.into(), result);
        }
        Some((block, arm, known))
    }

    pub(super) fn switch_to_select(&mut self, block: Block, switch: Inst) -> Applied {
        const MAX_CASES: usize = 16;
        ensure(self.f.switch_cases(switch).nth(MAX_CASES).is_none())?;
        let Results { join, cases, default } = self.results_of(block, switch)?;
        let (value, phi) = (self.f.operand(switch, 0), self.f.phis(join).next()?);
        ensure(
            cases.first()?.1.len() == 1
                && (default.is_some()
                    || is_only_unreachable(self.f, self.f.targets(switch).next()?)),
        )?;
        let (ty, default, first) = (self.f.ty(value), default.map(|row| row[0]), cases[0].1[0]);
        let least = cases.iter().map(|case| case.0).min_by_key(|case| case.signed())?;
        let spread = cases.iter().fold(Int::zero(least.bits()), |all, case| all | (case.0 - least));
        let is_one_result = cases.iter().all(|case| case.1[0] == first);
        let is_cube = cases.len().is_power_of_two() && spread.count_ones() == cases.len().ilog2();
        let query = self.query();
        let [a, b, least, mask] =
            [cases[0].0, cases.last()?.0, least, !spread].map(|number| query.constant(ty, number));
        let mut out = Emitter::before(self.module, self.f, switch);
        let choose = |out: &mut Emitter, value, case, yes, no| {
            let test = out.compare(Predicate::Eq, value, case, "switch.selectcmp");
            out.select(test, yes, no, "switch.select")
        };
        let result = match (is_one_result, default) {
            (false, _) if cases.len() == 2 => {
                let second = cases[1].1[0];
                let rest =
                    default.map_or(second, |default| choose(&mut out, value, b, second, default));
                choose(&mut out, value, a, first, rest)
            }
            (true, Some(default)) if is_cube => {
                let zero = out.int(ty, 0);
                let shifted =
                    if least == zero { value } else { out.binary(Opcode::Sub, value, least, "") };
                let masked = out.binary(Opcode::And, shifted, mask, "switch.and");
                let test = out.compare(Predicate::Eq, masked, zero, "switch.selectcmp");
                out.select(test, first, default, "")
            }
            (true, Some(default)) if cases.len() == 2 => {
                let tests = [(a, "switch.selectcmp.case1"), (b, "switch.selectcmp.case2")];
                let [a, b] =
                    tests.map(|(case, name)| out.compare(Predicate::Eq, value, case, name));
                let either = out.binary(Opcode::Or, a, b, "switch.selectcmp");
                out.select(either, first, default, "")
            }
            _ => return None,
        };
        let f = &mut *self.f;
        f.builder(Position::Before(switch)).jump(join);
        take_incoming(f, phi, |from| from == block);
        f.add_incoming(phi, result, block);
        let others: Vec<_> = f.targets(switch).filter(|&target| target != join).collect();
        others.into_iter().for_each(|other| remove_edge(f, block, other));
        f.erase(switch);
        Some(())
    }
}
