//! Moving what all predecessors of a block end with into that block, with phis for what differs.

use super::{Applied, Simplifier};
use crate::utils::blocks::split_edges;
use crate::utils::phis::{add_phi, phis_of};
use crate::utils::terminators::{as_jump, end_of};
use crate::utils::{ensure, is_same_operation, is_speculatable};
use litkit_analysis::effects::{argument_has, is_lifetime_marker};
use litkit_ir::{Attr, Block, ConstantKind, Inst, MdKind, Opcode, Position, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

/// One instruction of each predecessor.
type Row = SmallVec<[Inst; 4]>;

/// The operands of the first predecessor's instructions that are, or would be, a phi of these values.
type Choices = FxHashMap<(Inst, usize), SmallVec<[Value; 4]>>;

const MAX_ROWS: usize = 64;

impl Simplifier<'_> {
    pub(super) fn sink_common(&mut self, block: Block) -> Applied {
        let f = &*self.f;
        let sources: Vec<_> =
            f.predecessors(block).filter(|&from| as_jump(f, end_of(f, from)).is_some()).collect();
        ensure(sources.len() > 1 && !sources.contains(&block))?;
        let above = |row: &Row| row.iter().map(|&inst| f.prev_inst(inst)).collect::<Option<Row>>();
        let mut next = above(&sources.iter().map(|&from| end_of(f, from)).collect());
        next.as_ref().filter(|row| row.iter().all(|&inst| f.opcode(inst) == f.opcode(row[0])))?;
        let (mut rows, mut choices) = (Vec::new(), Choices::default());
        for phi in f.phis(block) {
            let values: FxHashMap<_, _> =
                f.incoming(phi).map(|(value, from)| (from, value)).collect();
            choices.insert(
                (phi, f.incoming_index(phi, sources[0])?),
                sources.iter().map(|from| values[from]).collect(),
            );
        }
        while let Some(row) =
            next.filter(|row| rows.len() < MAX_ROWS && self.can_sink(row, &mut choices))
        {
            next = above(&row);
            rows.push(row);
        }
        let is_dead_end = f.opcode(end_of(f, block)) == Opcode::Unreachable;
        while let Some(costly) = self.first_costly(&rows, &choices).filter(|_| !is_dead_end) {
            rows.truncate(costly);
        }
        let mut target = block;
        if f.predecessors(block).count() > sources.len() {
            // A new block is only worth it for what could not have been speculated instead.
            ensure(
                rows.iter()
                    .any(|row| is_dead_end || !is_speculatable(self.module, f, row[0], None)),
            )?;
            target = split_edges(self.f, block, &sources, ".sink.split")?;
        }
        rows.iter().for_each(|row| self.sink_row(row, &sources, target));
        ensure(!rows.is_empty())
    }

    fn can_sink(&self, row: &Row, choices: &mut Choices) -> bool {
        let (f, first) = (&*self.f, row[0]);
        let is_asm = |value: Value| {
            value
                .as_constant()
                .is_some_and(|c| matches!(f.cx.constant(c), ConstantKind::InlineAsm(_)))
        };
        let is_fixed = |inst: Inst| {
            matches!(f.opcode(inst), Opcode::Phi | Opcode::Alloca)
                || f.opcode(inst).is_eh_pad()
                || f.ty(inst) == Type::TOKEN
                || f.opcode(inst).is_call()
                    && (self.must_stay_apart(inst) || is_asm(f.callee(inst)))
        };
        let is_like_first = |&inst: &Inst| {
            !is_fixed(inst)
                && is_same_operation(f, first, inst)
                && f.attachment(inst, MdKind::MMRA) == f.attachment(first, MdKind::MMRA)
                && f.uses(inst).count() == f.uses(first).count()
        };
        let is_row = |values: &SmallVec<[Value; 4]>| {
            values.iter().copied().eq(row.iter().map(|&inst| inst.into()))
        };
        let is_merged =
            |operand| choices.get(&(f.user(operand), f.operand_index(operand))).is_some_and(is_row);
        if !row.iter().all(is_like_first) || !f.uses(first).all(is_merged) {
            return false;
        }
        (0..f.operands(first).len()).all(|index| {
            let values: SmallVec<[_; 4]> = row.iter().map(|&inst| f.operand(inst, index)).collect();
            let is_same = values.iter().all(|&value| value == values[0]);
            let can_vary = is_same || row.iter().all(|&inst| self.can_be_phi(inst, index));
            choices.extend((!is_same).then_some(((first, index), values)));
            can_vary
        })
    }

    fn can_be_phi(&self, inst: Inst, index: usize) -> bool {
        let (module, f, value) = (self.module, &*self.f, self.f.operand(inst, index));
        let is_swift_error = value
            .as_inst()
            .and_then(|inst| f.op(inst).alloca())
            .is_some_and(|slot| slot.swifterror)
            || value.as_arg().is_some_and(|arg| {
                module[f.global()]
                    .attrs()
                    .param(f.cx, litkit_ir::EntityRef::index(arg))
                    .has(f.cx, Attr::SwiftError)
            });
        if is_swift_error
            || matches!(f.ty(value), Type::TOKEN | Type::METADATA)
            || is_lifetime_marker(module, f, inst)
        {
            return false;
        }
        value.is_local()
            || match f.opcode(inst) {
                // A direct call must not become indirect, and a division by a constant is far cheaper.
                Opcode::Call => {
                    index < f.call_args(inst).len()
                        && !argument_has(module, f, inst, index, Attr::ImmArg)
                        && module.called_intrinsic(f, inst).is_none_or(|_| {
                            f.op(inst).call().is_some_and(|call| !f.cx.signature(call.ty).variadic)
                        })
                }
                Opcode::UDiv | Opcode::SDiv | Opcode::URem | Opcode::SRem => index == 0,
                Opcode::GetElementPtr => {
                    index < 2
                        || f.op(inst)
                            .source_type()
                            .and_then(|ty| f.cx.indexed_type(ty, &f.operands(inst)[1..index]))
                            .is_some_and(|ty| !ty.is_struct())
                }
                _ => true,
            }
    }

    /// A row may cost one phi, and not one that hides an address computation from its access.
    fn first_costly(&self, rows: &[Row], choices: &Choices) -> Option<usize> {
        let (f, sunk) = (
            &*self.f,
            rows.iter().flatten().map(|&inst| inst.into()).collect::<FxHashSet<Value>>(),
        );
        rows.iter().position(|row| {
            let count = f.operands(row[0]).len();
            let phi_at = |index| {
                choices
                    .get(&(row[0], index))
                    .filter(|values| !values.iter().all(|value| sunk.contains(value)))
            };
            let is_address = |&value: &Value| self.query().address(value).is_some();
            let is_access = matches!(f.opcode(row[0]), Opcode::Load | Opcode::Store);
            (0..count).filter_map(phi_at).count() > 1
                || is_access
                    && phi_at(count - 1).is_some_and(|values| values.iter().any(is_address))
        })
    }

    fn sink_row(&mut self, row: &Row, sources: &[Block], target: Block) {
        let (f, first) = (&mut *self.f, row[0]);
        let merging: SmallVec<[_; 4]> = phis_of(f, target)
            .into_iter()
            .filter(|&phi| f.incoming_value(phi, sources[0]) == Some(first.into()))
            .collect();
        for index in 0..f.operands(first).len() {
            let value = f.operand(first, index);
            if row.iter().any(|&inst| f.operand(inst, index) != value) {
                let phi = add_phi(
                    f,
                    Position::Start(target),
                    f.ty(value),
                    f.derived_name(value, ".sink"),
                );
                row.iter()
                    .zip(sources)
                    .for_each(|(&inst, &from)| f.add_incoming(phi, f.operand(inst, index), from));
                f.set_operand(first, index, phi);
            }
        }
        f.insert(first, f.insertion_point(target));
        for phi in merging {
            f.replace_all_uses(phi, first);
            f.erase(phi);
        }
        self.unite(row, true);
    }
}
