//! `float` and `double`.

use super::{Selector, word};
use litkit_aarch64::{Op, Reg, Size};
use litkit_ir::{self as ir, Flags, Opcode, Value};

impl Selector<'_> {
    pub(super) fn float_size(&self, value: Value) -> Size {
        Size::of_bits(self.bits(value))
    }

    /// The factors of an operand, if both it and its user may be fused.
    pub(super) fn as_fusable(&self, user: ir::Inst, operand: Value) -> Option<[Value; 2]> {
        let may_fuse = |inst| self.f.op(inst).flags.contains(Flags::CONTRACT);
        self.only_for_here(operand, Opcode::FMul)
            .filter(|_| may_fuse(user) && operand.as_inst().is_some_and(may_fuse))
    }

    /// A value without its `fneg`, and whether it had one.
    pub(super) fn without_sign(&self, value: Value) -> (Value, bool) {
        self.defined_by(value, Opcode::FNeg).map_or((value, false), |[source]| (source, true))
    }

    /// `±(one × other) ± addend`, rounded once.
    pub(super) fn fused(
        &mut self,
        values: [Value; 3],
        negates_product: bool,
        negates_addend: bool,
    ) -> Reg {
        let [one, other, addend] = values.map(|value| self.without_sign(value));
        let op = match (negates_product ^ one.1 ^ other.1, negates_addend ^ addend.1) {
            (false, false) => Op::Fmadd,
            (true, false) => Op::Fmsub,
            (true, true) => Op::Fnmadd,
            (false, true) => Op::Fnmsub,
        };
        let [one, other, addend] = [one, other, addend].map(|(value, _)| self.reg(value));
        self.make(op, self.float_size(values[0]), (one, other, addend))
    }

    pub(super) fn float_operation(&mut self, inst: ir::Inst) -> Reg {
        use Opcode::*;
        let (opcode, operands, result) =
            (self.f.opcode(inst), self.f.operands(inst), Value::from(inst));
        let (first, bits) = (operands[0], self.bits(result));
        let by_width = |bits: u32, ops: [Op; 2]| ops[usize::from(word(bits) == Size::X)];
        let (op, size) = match opcode {
            FAdd | FSub if let Some([one, other]) = self.as_fusable(inst, operands[1]) => {
                return self.fused([one, other, first], opcode == FSub, false);
            }
            FAdd | FSub if let Some([one, other]) = self.as_fusable(inst, first) => {
                return self.fused([one, other, operands[1]], false, opcode == FSub);
            }
            SiToFp | UiToFp => {
                let op = by_width(
                    self.bits(first),
                    if opcode == SiToFp {
                        [Op::ScvtfW, Op::ScvtfX]
                    } else {
                        [Op::UcvtfW, Op::UcvtfX]
                    },
                );
                let source = self.extended(first, opcode == SiToFp);
                return self.make(op, self.float_size(result), (source,));
            }
            FpToSi => (by_width(bits, [Op::FcvtzsW, Op::FcvtzsX]), first),
            FpToUi => (by_width(bits, [Op::FcvtzuW, Op::FcvtzuX]), first),
            FpExt | FpTrunc => ([Op::FcvtToH, Op::FcvtToS, Op::FcvtToD][bits as usize / 32], first),
            FNeg => (Op::Fneg, result),
            FAdd => (Op::Fadd, result),
            FSub => (Op::Fsub, result),
            FMul => (Op::Fmul, result),
            _ => (Op::Fdiv, result),
        };
        self.applied(op, self.float_size(size), operands)
    }

    /// An instruction on one or two values.
    pub(super) fn applied(&mut self, op: Op, size: Size, values: &[Value]) -> Reg {
        let first = self.reg(values[0]);
        match values.get(1).filter(|_| op.operand_count() > 2) {
            Some(&second) => {
                let second = self.reg(second);
                self.make(op, size, (first, second))
            }
            None => self.make(op, size, (first,)),
        }
    }
}
