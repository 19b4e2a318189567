//! Rewrites the IR that the machine has no instructions for into IR that it has.
//!
//! A rule is written once for all widths, and for scalars and vectors alike. What it produces is
//! looked at again, so a rule may use what another rule expands.

mod bits;
mod build;
mod floats;
mod integers;
mod intrinsics;
mod memory;
pub(crate) mod stack_protector;
mod vectors;

use crate::shape::{self, width};
use crate::target::Target;
use crate::{MachinePass, MachineUnit};
use build::Build;
use litkit_ir::{Context, EntityRef, Function, Inst, Module, Op, Opcode, Position, Type, Value};
use litkit_passes::Preserved;
use smallvec::SmallVec;

pub(crate) use vectors::is_native_vector_intrinsic;

pub(crate) static PASS: MachinePass =
    MachinePass::new("expand-ir-insts", "Expand IR instructions", run).required();

/// What becomes of an instruction.
enum Outcome {
    Native,
    Replaced(Value),
    Erased,
    /// With the name of the construct.
    Refused(String),
}

impl From<Option<Value>> for Outcome {
    fn from(replacement: Option<Value>) -> Outcome {
        replacement.map_or(Outcome::Native, Outcome::Replaced)
    }
}

/// The instruction that is being expanded.
struct Site {
    inst: Inst,
    op: Op,
    /// Of a call, its arguments.
    operands: SmallVec<[Value; 4]>,
}

fn run(unit: &mut MachineUnit) -> Preserved {
    let (module, target) = (unit.module, unit.target);
    let Some(f) = unit.ir.as_deref_mut() else { return Preserved::ALL };
    let refused = f
        .args()
        .find_map(|arg| shape::refusal(f.cx, f.ty(arg)))
        .or(shape::refusal(f.cx, f.return_type()));
    let checked =
        target.traits(module, f.global()).and(refused.map_or(Ok(()), |name| Err(name.into())));
    match checked.and_then(|()| expand_all(module, target, f)) {
        Ok(changed) => Preserved::NONE.if_changed(changed),
        Err(construct) => unit.refuse(&construct),
    }
}

/// The last instruction comes first, so that splitting a block moves few.
fn expand_all(module: &Module, target: &Target, f: &mut Function) -> Result<bool, String> {
    let mut pending: Vec<_> =
        f.all_insts().filter(|&inst| !is_plainly_native(module, f, inst)).collect();
    let mut changed = false;
    while let Some(inst) = pending.pop() {
        let operands = if f.opcode(inst).is_call() { f.call_args(inst) } else { f.operands(inst) };
        let (site, first_new) =
            (Site { inst, op: *f.op(inst), operands: operands.into() }, f.inst_bound());
        match expand(&Build::new(module, target, f, Position::Before(inst), Some(inst)), &site) {
            Outcome::Native => continue,
            Outcome::Refused(construct) => return Err(construct),
            // Code that cannot be reached may use its own result.
            Outcome::Replaced(value) if value == inst.into() => {
                f.replace_all_uses(inst, f.cx.poison(site.op.ty))
            }
            Outcome::Replaced(value) => f.replace_all_uses(inst, value),
            Outcome::Erased => {}
        }
        if site.op.opcode == Opcode::Invoke {
            go_on_normally(f, inst);
        }
        f.erase(inst);
        pending.extend(
            (first_new..f.inst_bound())
                .map(Inst::new)
                .filter(|&new| f.placed_in(new).is_some() && !is_plainly_native(module, f, new)),
        );
        changed = true;
    }
    Ok(changed)
}

/// Puts a jump before an `invoke` that is to go.
fn go_on_normally(f: &mut Function, invoke: Inst) {
    let [normal, unwind] = [0, 1].map(|at| f.targets(invoke).nth(at).expect("two targets"));
    for phi in f.phis(unwind).collect::<Vec<_>>() {
        f.incoming_index(phi, f.block_of(invoke)).inspect(|&index| f.remove_incoming(phi, index));
    }
    f.builder(Position::Before(invoke)).jump(normal);
}

#[inline]
fn is_plain(ty: Type) -> bool {
    matches!(
        ty,
        Type::PTR
            | Type::VOID
            | Type::I1
            | Type::I8
            | Type::I16
            | Type::I32
            | Type::I64
            | Type::FLOAT
            | Type::DOUBLE
    )
}

/// Nearly every instruction is, so this comes first and is quick.
#[inline]
fn is_plainly_native(module: &Module, f: &Function, inst: Inst) -> bool {
    use Opcode::*;
    let op = f.op(inst);
    let is_simple = || op.access().is_some_and(|access| !access.is_atomic());
    is_plain(op.ty)
        && match op.opcode {
            Load => is_simple(),
            Store => is_simple() && is_plain(f.ty(f.operand(inst, 0))),
            Br | Ret | Unreachable | Phi | Select | GetElementPtr | Add | Sub | Mul | And | Or
            | Xor | Shl | LShr | AShr => true,
            ICmp | Trunc | ZExt | SExt | Switch => is_plain(f.ty(f.operand(inst, 0))),
            Call => {
                module.called_intrinsic(f, inst).is_none()
                    && f.call_args(inst).iter().all(|&arg| is_plain(f.ty(arg)))
            }
            _ => false,
        }
}

fn expand(b: &Build, site: &Site) -> Outcome {
    use Opcode::*;
    let cx = b.cx;
    let types =
        || [site.op.ty].into_iter().chain(site.operands.iter().map(|&operand| b.ty(operand)));
    if let Some(name) = types().find_map(|ty| shape::refusal(cx, ty)) {
        return Outcome::Refused(name.into());
    }
    if let Some(intrinsic) = b.intrinsic_of(site.inst) {
        return intrinsics::expand(b, site, intrinsic);
    }
    match site.op.opcode {
        Call | Invoke | CallBr
            if types().any(|ty| matches!(ty, Type::TOKEN | Type::METADATA | Type::LABEL)) =>
        {
            Outcome::Refused("passing a token, metadata or a label".into())
        }
        CleanupPad | CatchPad | CatchSwitch | CleanupRet | CatchRet => {
            Outcome::Refused("exception handling with funclets".into())
        }
        Load | Store | AtomicRmw | CmpXchg | VaArg | Alloca => memory::expand(b, site),
        Resume => {
            let is_pair = cx.element_count(b.ty(site.operands[0])) > Some(0)
                && b.ty(site.operands[0]).is_aggregate();
            let exception = if is_pair { b.member(site.operands[0], 0) } else { site.operands[0] };
            b.library("_Unwind_Resume", Type::VOID, &[exception]);
            b.add(Op::new(Unreachable, Type::VOID), &[]);
            Outcome::Erased
        }
        Call | Invoke | CallBr | Ret | Phi | ExtractValue | InsertValue | Freeze => Outcome::Native,
        _ if types().any(Type::is_vector) => vectors::expand(b, site).into(),
        _ if types().any(Type::is_float) => floats::expand(b, site).into(),
        UDiv | SDiv | URem | SRem if width(site.op.ty) > 64 => {
            Outcome::Replaced(integers::divide(b, site))
        }
        _ => Outcome::Native,
    }
}

/// Of a scalar, or of a vector's lanes.
fn lane_width(cx: &Context, ty: Type) -> u32 {
    width(cx.scalar(ty))
}
