//! The intrinsics that the machine has instructions for.

use super::integers::{ADDS, SUBS};
use super::{Parts, Selector, word};
use crate::machine::Class;
use crate::shape::Lanes;
use litkit_aarch64::immediate::is_arithmetic;
use litkit_aarch64::{Cond, Op, Operand, Reg, Shift, Size, system_register};
use litkit_ir::Intrinsic::{self, *};
use litkit_ir::{self as ir, Opcode, Value};
use smallvec::smallvec;

const X: Size = Size::X;

/// The instruction that does an intrinsic on each lane, or across them.
pub(crate) fn vector_instruction(id: Intrinsic) -> Option<Op> {
    Some(match id {
        Abs => Op::VAbs,
        Smax => Op::VSmax,
        Smin => Op::VSmin,
        Umax => Op::VUmax,
        Umin => Op::VUmin,
        SaddSat => Op::VSqadd,
        UaddSat => Op::VUqadd,
        SsubSat => Op::VSqsub,
        UsubSat => Op::VUqsub,
        Ctlz => Op::VClz,
        Ctpop => Op::VCnt,
        Bitreverse => Op::VRbit,
        Fabs => Op::VFabs,
        Sqrt => Op::VFsqrt,
        Fma | Fmuladd => Op::VFmla,
        Floor => Op::VFrintm,
        Ceil => Op::VFrintp,
        Trunc => Op::VFrintz,
        Rint => Op::VFrintx,
        Nearbyint => Op::VFrinti,
        Round => Op::VFrinta,
        Roundeven => Op::VFrintn,
        Minnum => Op::VFminnm,
        Maxnum => Op::VFmaxnm,
        Minimum => Op::VFmin,
        Maximum => Op::VFmax,
        VectorReduceAdd => Op::VAddv,
        VectorReduceSmax => Op::VSmaxv,
        VectorReduceSmin => Op::VSminv,
        VectorReduceUmax => Op::VUmaxv,
        VectorReduceUmin => Op::VUminv,
        _ => return None,
    })
}

fn float_instruction(id: Intrinsic, is_wide: bool) -> Option<Op> {
    let by_width = |ops: [Op; 2]| ops[usize::from(is_wide)];
    Some(match id {
        Fabs => Op::Fabs,
        Sqrt => Op::Fsqrt,
        Floor => Op::Frintm,
        Ceil => Op::Frintp,
        Trunc => Op::Frintz,
        Rint => Op::Frintx,
        Nearbyint => Op::Frinti,
        Round => Op::Frinta,
        Roundeven => Op::Frintn,
        Minnum => Op::Fminnm,
        Maxnum => Op::Fmaxnm,
        Minimum => Op::Fmin,
        Maximum => Op::Fmax,
        Lround | Llround => by_width([Op::FcvtasW, Op::FcvtasX]),
        FptosiSat | Lrint | Llrint => by_width([Op::FcvtzsW, Op::FcvtzsX]),
        FptouiSat => by_width([Op::FcvtzuW, Op::FcvtzuX]),
        _ => return None,
    })
}

pub(super) fn named(name: &str) -> u32 {
    system_register(name).expect("a known register")
}

impl Selector<'_> {
    pub(super) fn intrinsic(&mut self, inst: ir::Inst, id: Intrinsic) -> Parts {
        let args = self.f.call_args(inst);
        match id {
            LifetimeStart | LifetimeEnd => {}
            Memcpy | Memmove | Memset | MemcpyInline | MemsetInline => {
                self.memory_intrinsic(id, args)
            }
            Target(_) => return self.target_intrinsic(inst, id.name()),
            UaddWithOverflow | UsubWithOverflow | SaddWithOverflow | SsubWithOverflow
            | UmulWithOverflow | SmulWithOverflow => {
                let (result, overflows) = self.checked_arithmetic(inst, true);
                return smallvec![result, self.flag(overflows)];
            }
            _ if let Some(lanes) =
                args.first().and_then(|&first| Lanes::of(self.cx, self.f.ty(first))) =>
            {
                return self.vector_intrinsic(inst, id, lanes);
            }
            _ if self.f.op(inst).ty == ir::Type::VOID => self.statement(id, args),
            _ => return smallvec![self.scalar_intrinsic(inst, id)],
        }
        Parts::new()
    }

    fn memory_intrinsic(&mut self, id: Intrinsic, args: &[Value]) {
        const LONGEST_FORCED: u64 = 1 << 20;
        let is_volatile = self.number(args[3]) != Some(0);
        let length = match id {
            MemcpyInline | MemsetInline => {
                self.cx.as_u64(args[2]).filter(|&bytes| bytes <= LONGEST_FORCED)
            }
            _ => self.inline_length(args[2], if id == Memmove { 2 } else { 1 }),
        };
        let Some(bytes) = length else {
            if matches!(id, MemcpyInline | MemsetInline) {
                self.refuse(format!(
                    "llvm.{} of a length that is unknown or above 1 MiB",
                    id.name()
                ));
            }
            let regs =
                [self.reg(args[0]), self.reg(args[1]), self.extended_limbs(args[2], false, 1)[0]];
            return self.call_library(id.name(), &regs);
        };
        let to = self.address(args[0], None);
        if matches!(id, Memset | MemsetInline) {
            return self.fill_memory(to, args[1], bytes, is_volatile);
        }
        let from = self.address(args[1], None);
        self.copy_memory(to, from, bytes, id == Memmove, is_volatile);
    }

    fn vector_intrinsic(&mut self, inst: ir::Inst, id: Intrinsic, lanes: Lanes) -> Parts {
        let (args, op) =
            (self.f.call_args(inst), vector_instruction(id).expect("it has been expanded"));
        if op == Op::VFmla {
            return self.fused_vectors(lanes, [args[0], args[1]], args[2], false);
        }
        let parts = self.lanewise(lanes, op, args);
        if self.f.op(inst).ty.is_vector() {
            parts
        } else {
            smallvec![self.general_lane(lanes.lane, parts[0], 0)]
        }
    }

    /// The call of this block whose overflow a value is.
    pub(super) fn as_overflow(&self, value: Value) -> Option<ir::Inst> {
        let [pair] = self
            .defined_by(value, Opcode::ExtractValue)
            .filter(|_| self.f.ty(value) == ir::Type::I1)?;
        let call = self
            .f
            .as_opcode(pair, Opcode::Call)
            .filter(|&call| self.f.block_of(call) == self.source)?;
        self.module
            .called_intrinsic(self.f, call)
            .filter(|id| id.name().ends_with(".with.overflow"))
            .map(|_| call)
    }

    /// The result, unless only the flags are wanted, and the condition for an overflow.
    pub(super) fn checked_arithmetic(&mut self, call: ir::Inst, wants_result: bool) -> (Reg, Cond) {
        let (id, left, right) = (
            self.module.called_intrinsic(self.f, call),
            self.f.operand(call, 0),
            self.f.operand(call, 1),
        );
        let (size, first) = (word(self.bits(left)), self.reg(left));
        let (forms, overflows) = match id {
            Some(UaddWithOverflow) => (ADDS, Cond::Hs),
            Some(SaddWithOverflow) => (ADDS, Cond::Vs),
            Some(UsubWithOverflow) => (SUBS, Cond::Lo),
            Some(SsubWithOverflow) => (SUBS, Cond::Vs),
            _ => {
                let (second, signed) = (self.reg(right), id == Some(SmulWithOverflow));
                let product = self.make(Op::Madd, X, (first, second, Reg::ZR));
                let high =
                    self.make(if signed { Op::Smulh } else { Op::Umulh }, X, (first, second));
                self.put(
                    Op::Subs,
                    X,
                    (Reg::ZR, high, if signed { product } else { Reg::ZR }, Shift::Asr.by(63)),
                );
                return (product, Cond::Ne);
            }
        };
        let (op, second, modifier) =
            match self.number(right).filter(|&number| is_arithmetic(number as u64)) {
                Some(number) => (forms[0], number.into(), Operand::default()),
                None => {
                    let (op, reg, modifier) = self.second_operand(right, forms);
                    (op, Operand::from(reg), modifier)
                }
            };
        let result = if wants_result { self.new_reg(Class::General) } else { Reg::ZR };
        self.put(op, size, (result, first, second, modifier));
        (result, overflows)
    }

    fn scalar_intrinsic(&mut self, inst: ir::Inst, id: Intrinsic) -> Reg {
        let (args, size) = (self.f.call_args(inst), word(self.bits(inst.into())));
        match id {
            Lrint | Llrint => {
                let rounded = self.applied(Op::Frintx, self.float_size(args[0]), args);
                self.make(
                    if size == X { Op::FcvtzsX } else { Op::FcvtzsW },
                    self.float_size(args[0]),
                    (rounded,),
                )
            }
            _ if let Some(op) = float_instruction(id, size == X) => {
                self.applied(op, self.float_size(args[0]), args)
            }
            Fma | Fmuladd => self.fused([args[0], args[1], args[2]], false, false),
            Ctlz => self.applied(Op::Clz, size, args),
            Bitreverse => self.applied(Op::Rbit, size, args),
            Bswap => self.applied(if size == X { Op::RevX } else { Op::RevW }, size, args),
            Cttz => {
                let reversed = self.applied(Op::Rbit, size, args);
                self.make(Op::Clz, size, (reversed,))
            }
            Ctpop => {
                let bytes = self.applied(Op::FmovFromGeneral, size, args);
                // The move clears the rest of the 8 bytes.
                let counts = self.make(Op::VCnt, Size::B8, (bytes,));
                let sum = self.make(Op::VAddv, Size::B8, (counts,));
                self.make(Op::FmovToGeneral, Size::W, (sum,))
            }
            Fshl | Fshr => self.funnel(id == Fshl, args, size),
            EhTypeidFor => {
                let position = args[0].as_constant().map_or(0, |ty| self.exception_type(ty));
                self.int(position as u64 + 1)
            }
            _ => self.machine_state(id, args),
        }
    }

    fn funnel(&mut self, is_left: bool, args: &[Value], size: Size) -> Reg {
        let (high, low) = (self.reg(args[0]), self.reg(args[1]));
        match self.number(args[2]).map(|amount| amount as u32 % size.bits()) {
            Some(0) => {
                if is_left {
                    high
                } else {
                    low
                }
            }
            Some(amount) => self.make(
                Op::Extr,
                size,
                (high, low, if is_left { size.bits() - amount } else { amount }),
            ),
            None => {
                let amount = self.shift_amount(args[2], size);
                let amount =
                    if is_left { self.make(Op::Sub, size, (Reg::ZR, amount)) } else { amount };
                self.make(Op::Ror, size, (high, amount))
            }
        }
    }
}
