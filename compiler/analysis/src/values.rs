//! What is known about a value from how it is made and used.

use crate::effects::{always_continues, argument_has, call_has, result_has};
use litkit_ir::{
    Attr, AttrSet, Constant, ConstantKind, Context, EntityRef, Flags, Function, Inst, Linkage,
    MdKind, Module, Opcode, Value, ValueKind,
};
use smallvec::{SmallVec, smallvec};

/// How many operands deep a question is followed, and how many instructions on.
const MAX_DEPTH: u32 = 6;
const MAX_SCAN: usize = 32;

fn argument_attributes(module: &Module, f: &Function, arg: litkit_ir::Arg) -> AttrSet {
    module[f.global()].attrs().param(f.cx, arg.index())
}

/// Whether a pointer is never null.
pub fn is_never_null(module: &Module, f: &Function, pointer: Value) -> bool {
    let is_default_space = f.ty(pointer).address_space() == Some(0);
    match pointer.kind() {
        ValueKind::Arg(arg) => argument_attributes(module, f, arg).has(f.cx, Attr::NonNull),
        ValueKind::Inst(inst) => {
            f.opcode(inst) == Opcode::Alloca && is_default_space
                || f.attachment(inst, MdKind::NONNULL).is_some()
                || result_has(module, f, inst, Attr::NonNull)
        }
        _ => pointer.as_global().is_some_and(|global| {
            is_default_space && module[global].linkage != Linkage::ExternWeak
        }),
    }
}

/// Whether a value is never poison, in a run of the program that is defined. It may be `undef`.
pub fn is_never_poison(module: &Module, f: &Function, value: Value) -> bool {
    never_poison(module, f, value, 0, false)
}

/// Whether it is never `undef` either.
pub fn is_well_defined(module: &Module, f: &Function, value: Value) -> bool {
    never_poison(module, f, value, 0, true)
}

/// Whether no part of it is `undef` or poison.
pub fn is_defined_constant(cx: &Context, constant: Constant) -> bool {
    !may_hold_poison(cx, constant, true)
}

fn never_poison(module: &Module, f: &Function, value: Value, depth: u32, or_undef: bool) -> bool {
    let promises = [Attr::NoUndef, Attr::Dereferenceable, Attr::DereferenceableOrNull];
    match value.kind() {
        _ if depth == MAX_DEPTH => false,
        ValueKind::Constant(constant) => !may_hold_poison(f.cx, constant, or_undef),
        ValueKind::Arg(arg) => {
            promises.iter().any(|&attr| argument_attributes(module, f, arg).has(f.cx, attr))
                || poison_is_fatal(module, f, value, f.first_inst(f.entry()), or_undef)
        }
        ValueKind::Inst(inst) => {
            let is_promised = matches!(f.opcode(inst), Opcode::Freeze | Opcode::Alloca)
                || promises.iter().any(|&attr| result_has(module, f, inst, attr))
                || [MdKind::NOUNDEF, MdKind::DEREFERENCEABLE, MdKind::DEREFERENCEABLE_OR_NULL]
                    .iter()
                    .any(|&kind| f.attachment(inst, kind).is_some());
            let inputs =
                if f.opcode(inst).is_call() { f.call_args(inst) } else { f.operands(inst) };
            is_promised
                || !can_create_poison(module, f, inst)
                    && inputs.len() <= 4
                    && inputs.iter().all(|&input| {
                        input == value || never_poison(module, f, input, depth + 1, or_undef)
                    })
                || poison_is_fatal(module, f, value, f.next_inst(inst), or_undef)
        }
        _ => false,
    }
}

/// Whether `second` is poison whenever `first` is.
pub fn implies_poison(module: &Module, f: &Function, first: Value, second: Value) -> bool {
    let second_inputs = second
        .as_inst()
        .filter(|&inst| passes_poison_on(f.opcode(inst)))
        .map_or(&[][..], |inst| f.operands(inst));
    let is_covered = |&value: &Value| {
        value == second || second_inputs.contains(&value) || is_never_poison(module, f, value)
    };
    is_covered(&first)
        || first.as_inst().is_some_and(|inst| {
            !can_create_poison(module, f, inst) && f.operands(inst).iter().all(is_covered)
        })
}

/// Whether the result is poison if any operand is.
pub fn passes_poison_on(opcode: Opcode) -> bool {
    use Opcode::*;
    opcode.is_binary() || opcode.is_cast() || matches!(opcode, FNeg | ICmp | FCmp | GetElementPtr)
}

fn may_hold_poison(cx: &Context, constant: Constant, or_undef: bool) -> bool {
    match cx.constant(constant) {
        ConstantKind::Expr(expr)
            if expr.opcode == Opcode::GetElementPtr && expr.flags.is_empty() =>
        {
            expr.operands.iter().any(|&operand| may_hold_poison(cx, operand, or_undef))
        }
        ConstantKind::Poison | ConstantKind::Expr(_) => true,
        ConstantKind::Undef => or_undef,
        ConstantKind::Splat(lane) => may_hold_poison(cx, lane, or_undef),
        ConstantKind::Aggregate(elements) => {
            elements.iter().any(|&element| may_hold_poison(cx, element, or_undef))
        }
        _ => false,
    }
}

/// Whether the result can be poison although no operand is.
pub fn can_create_poison(module: &Module, f: &Function, inst: Inst) -> bool {
    use Opcode::*;
    let op = f.op(inst);
    match op.opcode {
        _ if op.flags.intersects(Flags::NNAN | Flags::NINF | !Flags::FAST) => true,
        Shl | LShr | AShr => {
            let amount = f
                .operand(inst, 1)
                .as_constant()
                .and_then(|amount| f.cx.as_u64(f.cx.splat_lane(amount)?));
            amount.is_none_or(|amount| Some(amount) >= f.cx.scalar_bits(op.ty).map(u64::from))
        }
        FpToUi | FpToSi | AddrSpaceCast => true,
        Call => {
            !call_has(module, f, inst, Attr::NoCreateUndefOrPoison)
                || !f.attachments(inst).items(f.cx).is_empty()
                || op.call().is_some_and(|call| !call.attrs.result(f.cx).is_empty())
        }
        FNeg | Phi | Select | ICmp | FCmp | GetElementPtr | ExtractValue | InsertValue => false,
        other => !other.is_binary() && !other.is_cast(),
    }
}

/// Whether what is sure to run from `next` on would be undefined if the value were poison, or even `undef`.
fn poison_is_fatal(
    module: &Module,
    f: &Function,
    value: Value,
    mut next: Option<Inst>,
    or_undef: bool,
) -> bool {
    use Opcode::*;
    let mut poisoned: SmallVec<[Value; 8]> = smallvec![value];
    let mut entered: SmallVec<[_; 4]> =
        next.and_then(|inst| f.placed_in(inst)).into_iter().collect();
    for _ in 0..MAX_SCAN {
        let Some(inst) = next else { break };
        let (opcode, operands) = (f.opcode(inst), f.operands(inst));
        let is_poisoned =
            |index: usize| operands.get(index).is_some_and(|operand| poisoned.contains(operand));
        let is_fatal = match opcode {
            Load | CmpXchg | AtomicRmw | Br | Switch => is_poisoned(0),
            Store | UDiv | SDiv | URem | SRem => is_poisoned(1) && (opcode == Store || !or_undef),
            Ret => {
                is_poisoned(0) && module[f.global()].attrs().result(f.cx).has(f.cx, Attr::NoUndef)
            }
            Call | Invoke => (0..f.call_args(inst).len()).any(|index| {
                is_poisoned(index) && argument_has(module, f, inst, index, Attr::NoUndef)
            }),
            _ => false,
        };
        if is_fatal {
            return true;
        }
        if !or_undef
            && (passes_poison_on(opcode) && (0..operands.len()).any(is_poisoned)
                || opcode == Select && is_poisoned(0))
        {
            poisoned.push(inst.into());
        }
        next = match (opcode, operands) {
            (Br, &[target]) => {
                target.as_block().filter(|block| !entered.contains(block)).and_then(|block| {
                    entered.push(block);
                    f.first_non_phi(block)
                })
            }
            _ => f.next_inst(inst).filter(|_| always_continues(module, f, inst)),
        };
    }
    false
}

/// The value that a phi always has, if there is one. `is_available` says whether an instruction
/// strictly dominates the phi; that matters where it stands in for `undef` or poison.
pub fn simplify_phi(
    module: &Module,
    f: &Function,
    phi: Inst,
    is_available: impl FnOnce(Inst) -> bool,
) -> Option<Value> {
    let (mut common, mut has_undef, mut has_poison) = (None, false, false);
    for &value in f.operands(phi).iter().filter(|&&value| value != phi.into()) {
        match value.as_constant().map(|constant| f.cx.constant(constant)) {
            Some(ConstantKind::Undef) => has_undef = true,
            Some(ConstantKind::Poison) => has_poison = true,
            _ if *common.get_or_insert(value) != value => return None,
            _ => {}
        }
    }
    let Some(common) = common else {
        return Some(if has_undef { f.cx.undef(f.ty(phi)) } else { f.cx.poison(f.ty(phi)) }.into());
    };
    let can_stand_in = || {
        (!has_undef || is_never_poison(module, f, common))
            && common.as_inst().is_none_or(is_available)
    };
    (!has_undef && !has_poison || can_stand_in()).then_some(common)
}
