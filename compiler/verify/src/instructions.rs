//! The types that each opcode takes and gives. The reader enforces most of this; passes do not.

use crate::body::Body;
use crate::constants::ADDRESS_WIDTH;
use crate::fault::Check;
use litkit_ir::{ConstantKind, Inst, Op, Opcode, Type, Value};
use rustc_hash::FxHashSet;

impl Body<'_> {
    pub(crate) fn instruction(&self, inst: Inst) -> Check {
        use Opcode::*;
        let f = self.f;
        let (op, operands) = (f.op(inst), f.operands(inst));
        match (op.opcode, operands) {
            (Call, [_, ..]) => {
                self.report(self.call(inst));
                return self.must_tail(inst);
            }
            (Invoke, [.., _, _, _]) => self.invoke(inst)?,
            (CallBr, [.., _, _]) => self.call_branch(inst)?,
            (Load, &[address]) => self.load(inst, address)?,
            (Store, &[value, address]) => self.store(inst, value, address)?,
            (Alloca, &[count]) => self.alloca(inst, count)?,
            (GetElementPtr, [base, indices @ ..]) => self.element_pointer(inst, *base, indices)?,
            (Fence, []) => self.fence(inst)?,
            (CmpXchg, &[address, old, new]) => self.compare_exchange(inst, address, old, new)?,
            (AtomicRmw, &[address, value]) => self.read_modify_write(inst, address, value)?,
            (Ret, [] | [_]) => self.ret(inst, operands.first().copied())?,
            (Br, &[condition, _, _]) => ensure!(
                f.ty(condition) == Type::I1,
                "Branch condition is not 'i1' type!",
                inst,
                condition
            ),
            (Switch, [condition, _, cases @ ..]) => self.switch(inst, *condition, cases)?,
            (IndirectBr, &[address, ..]) => {
                ensure!(f.ty(address).is_ptr(), "Indirectbr operand must have pointer type!", inst)
            }
            (Br | VaArg, [_]) | (Unreachable, []) => {}
            (Resume, &[exception]) => self.resume(inst, exception)?,
            (LandingPad, _) => self.landing_pad(inst)?,
            (CatchPad, &[.., parent]) => self.catch_pad(inst, parent)?,
            (CleanupPad, &[.., parent]) => self.cleanup_pad(inst, parent)?,
            (CatchSwitch, &[parent, ..]) => self.catch_switch(inst, parent)?,
            (CatchRet | CleanupRet, &[pad, ..]) => self.funclet_return(inst, pad)?,
            (Phi, _) => self.phi(inst)?,
            (ICmp | FCmp, &[left, right]) => self.compare(inst, op, f.ty(left), f.ty(right))?,
            (_, &[left, right]) if op.opcode.is_binary() => {
                self.binary(inst, op, f.ty(left), f.ty(right))?
            }
            (_, &[source]) if op.opcode.is_cast() => self.cast(inst, op, f.ty(source))?,
            _ => self.data_movement(inst, op, operands)?,
        }
        ensure!(
            !op.opcode.is_terminator() || f.next_inst(inst).is_none(),
            "Terminator found in the middle of a basic block!",
            f.block_of(inst)
        );
        self.common(inst)
    }

    fn ret(&self, inst: Inst, value: Option<Value>) -> Check {
        let (expected, actual) = (self.f.return_type(), value.map(|value| self.f.ty(value)));
        match expected {
            Type::VOID => ensure!(
                value.is_none(),
                "Found return instr that returns non-void in Function of void return type!",
                inst,
                expected
            ),
            _ => ensure!(
                actual == Some(expected),
                "Function return type does not match operand type of return inst!",
                inst,
                expected
            ),
        }
        Ok(())
    }

    fn switch(&self, inst: Inst, condition: Value, cases: &[Value]) -> Check {
        let mut seen = FxHashSet::with_capacity_and_hasher(cases.len() / 2, Default::default());
        for &case in cases.iter().step_by(2) {
            ensure!(self.cx.as_int(case).is_some(), "Case value is not a constant integer.", inst);
            ensure!(
                self.f.ty(case) == self.f.ty(condition),
                "Switch constants must all be same type as switch value!",
                inst
            );
            ensure!(seen.insert(case), "Duplicate integer as switch case", inst, case);
        }
        Ok(())
    }

    fn phi(&self, inst: Inst) -> Check {
        let (f, ty) = (self.f, self.f.op(inst).ty);
        let is_grouped = f.prev_inst(inst).is_none_or(|before| f.opcode(before) == Opcode::Phi);
        ensure!(is_grouped, "PHI nodes not grouped at top of basic block!", inst, f.block_of(inst));
        ensure!(!self.is_token_like(ty), "PHI nodes cannot have token type!");
        ensure!(
            f.operands(inst).iter().all(|&value| f.ty(value) == ty),
            "PHI node operands are not the same type as the result!",
            inst
        );
        Ok(())
    }

    fn binary(&self, inst: Inst, op: &Op, left: Type, right: Type) -> Check {
        use Opcode::*;
        ensure!(
            left == right,
            "Both operands to a binary operator are not of the same type!",
            inst
        );
        let lane = self.cx.scalar(op.ty);
        let (fits, group, kind) = match op.opcode {
            FAdd | FSub | FMul | FDiv | FRem => {
                (lane.is_float(), "Floating-point arithmetic operators", "floating-point")
            }
            And | Or | Xor => (lane.is_int(), "Logical operators", "integral"),
            Shl | LShr | AShr => (lane.is_int(), "Shifts", "integral"),
            _ => (lane.is_int(), "Integer arithmetic operators", "integral"),
        };
        ensure!(fits, format!("{group} only work with {kind} types!"), inst);
        ensure!(
            op.ty == left,
            format!("{group} must have same type for operands and result!"),
            inst
        );
        Ok(())
    }

    fn compare(&self, inst: Inst, op: &Op, left: Type, right: Type) -> Check {
        let (lane, is_float) = (self.cx.scalar(left), op.opcode == Opcode::FCmp);
        let name = if is_float { "FCmp" } else { "ICmp" };
        ensure!(
            left == right,
            format!("Both operands to {name} instruction are not of the same type!"),
            inst
        );
        let fits = if is_float { lane.is_float() } else { lane.is_int() || lane.is_ptr() };
        ensure!(
            fits && op.ty == self.cx.with_scalar(left, Type::I1),
            format!("Invalid operand types for {name} instruction"),
            inst
        );
        let is_known = op.predicate().is_some_and(|predicate| predicate.is_float() == is_float);
        ensure!(is_known, format!("Invalid predicate in {name} instruction!"), inst);
        Ok(())
    }

    fn cast(&self, inst: Inst, op: &Op, from: Type) -> Check {
        ensure!(
            self.cx.is_valid_cast(op.opcode, from, op.ty),
            format!("Invalid {}", op.opcode.name()),
            inst
        );
        ensure!(
            op.opcode != Opcode::PtrToAddr || self.is_address_width(from, op.ty),
            ADDRESS_WIDTH,
            inst
        );
        Ok(())
    }

    /// The opcodes that pick, copy or rearrange values; and any that has too many or too few.
    fn data_movement(&self, inst: Inst, op: &Op, operands: &[Value]) -> Check {
        use Opcode::*;
        let (cx, f) = (self.cx, self.f);
        let at_path = |aggregate| cx.type_at(f.ty(aggregate), cx.indices(op.path()?));
        let lane = |vector| Some(f.ty(vector)).filter(|ty| ty.is_vector()).map(|ty| cx.scalar(ty));
        let (is_valid, message) = match (op.opcode, operands) {
            (FNeg, &[value]) => (
                f.ty(value) == op.ty && cx.scalar(op.ty).is_float(),
                "FNeg operator only works with float types!",
            ),
            (Freeze, &[value]) => (f.ty(value) == op.ty, "Invalid freeze operand!"),
            (Select, &[condition, yes, no]) => (
                [f.ty(yes), f.ty(no)] == [op.ty; 2]
                    && [Type::I1, cx.with_scalar(op.ty, Type::I1)].contains(&f.ty(condition)),
                "Invalid operands for select instruction!",
            ),
            (ExtractElement, &[vector, index]) => (
                lane(vector) == Some(op.ty) && f.ty(index).is_int(),
                "Invalid extractelement operands!",
            ),
            (InsertElement, &[vector, value, index]) => (
                f.ty(vector) == op.ty && lane(vector) == Some(f.ty(value)) && f.ty(index).is_int(),
                "Invalid insertelement operands!",
            ),
            (ShuffleVector, &[left, right]) => (
                f.ty(left) == f.ty(right) && self.mask_fits(op, f.ty(left)) == Some(true),
                "Invalid shufflevector operands!",
            ),
            (ExtractValue, &[aggregate]) => {
                (at_path(aggregate) == Some(op.ty), "Invalid ExtractValueInst operands!")
            }
            (InsertValue, &[aggregate, value]) => (
                f.ty(aggregate) == op.ty && at_path(aggregate) == Some(f.ty(value)),
                "Invalid InsertValueInst operands!",
            ),
            _ => {
                return Err(fault!(
                    format!("Wrong number of operands for {}!", op.opcode.name()),
                    f.block_of(inst)
                ));
            }
        };
        ensure!(is_valid, message, inst);
        Ok(())
    }

    fn mask_fits(&self, op: &Op, source: Type) -> Option<bool> {
        let (cx, mask) = (self.cx, op.mask()?);
        let lanes = 2 * u64::from(cx.vector_len(source)?.0);
        let is_in_range = |lane| cx.as_u64(lane).is_none_or(|lane| lane < lanes);
        let all_in_range = match cx.constant(mask) {
            ConstantKind::Aggregate(all) => all.iter().copied().all(is_in_range),
            ConstantKind::Splat(lane) => is_in_range(lane),
            _ => true,
        };
        Some(all_in_range && op.ty == cx.with_scalar(cx.constant_type(mask), cx.scalar(source)))
    }
}
