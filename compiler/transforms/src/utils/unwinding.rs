//! Turning calls into invokes and back, and what kind of exception handling a function has.

use super::phis::remove_edge;
use super::terminators::end_of;
use litkit_analysis::profile::{branch_weights, branch_weights_node};
use litkit_ir::{
    Block, Call, Detail, Flags, Function, Global, Inst, MdKind, Module, Opcode, Position, Value,
};
use smallvec::SmallVec;
use std::ops::Range;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Personality {
    /// With landing pads, or not known.
    Plain,
    /// Microsoft's C++.
    Cxx,
    /// Windows' structured exceptions, which any instruction can raise.
    Asynchronous,
    /// Another that has funclets.
    Scoped,
}

pub(crate) fn personality(module: &Module, function: Global) -> Personality {
    let routine = module[function].as_function().and_then(|header| header.personality?.as_global());
    match routine.map_or(&b""[..], |routine| module.name(routine)) {
        b"__CxxFrameHandler3" => Personality::Cxx,
        b"_except_handler3" | b"_except_handler4" | b"__C_specific_handler" => {
            Personality::Asynchronous
        }
        b"ProcessCLRException" | b"__gxx_wasm_personality_v0" => Personality::Scoped,
        _ => Personality::Plain,
    }
}

/// Puts `new` in place of some of an instruction's operands.
pub(crate) fn splice_operands(f: &mut Function, inst: Inst, old: Range<usize>, new: &[Value]) {
    let rest: SmallVec<[_; 8]> = new.iter().chain(&f.operands(inst)[old.end..]).copied().collect();
    f.truncate_operands(inst, old.start);
    rest.into_iter().for_each(|value| f.push_operand(inst, value));
}

/// Makes a call an invoke that unwinds to `unwind`, whose phis the caller mends. What follows the
/// call goes into a new block.
pub(crate) fn call_to_invoke(f: &mut Function, call: Inst, unwind: Block) {
    let block = f.block_of(call);
    let normal = f.split_block(Position::After(call), f.derived_name(call, ".noexc"));
    f.erase(end_of(f, block));
    let op = f.op_mut(call);
    (op.opcode, op.flags) = (Opcode::Invoke, Flags::empty());
    op.call_mut().into_iter().for_each(|call| call.tail = None);
    let callee = f.operands(call).len() - 1;
    splice_operands(f, call, callee..callee, &[normal.into(), unwind.into()]);
}

/// Makes an invoke a call, with a jump after it.
pub(crate) fn invoke_to_call(f: &mut Function, invoke: Inst) {
    let (block, callee) = (f.block_of(invoke), f.operands(invoke).len() - 1);
    if let Some(weights) = branch_weights(f, invoke) {
        let total = Some(weights.iter().sum()).filter(|&total| total <= u32::MAX.into());
        f.set_attachment(invoke, MdKind::PROF, total.map(|all| branch_weights_node(f.cx, &[all])));
    }
    let targets: SmallVec<[_; 2]> = f.targets(invoke).collect();
    splice_operands(f, invoke, callee - 2..callee, &[]);
    f.op_mut(invoke).opcode = Opcode::Call;
    let jump = f.builder(Position::End(block)).jump(targets[0]);
    f.set_location(jump, f.location(invoke));
    remove_edge(f, block, targets[1]);
}

/// Makes a `cleanupret` or `catchswitch` unwind to a block, or to the caller. Phis are left alone.
pub(crate) fn set_unwind_target(f: &mut Function, inst: Inst, target: Option<Block>) {
    let old = 1..1 + f.unwind_target(inst).iter().len();
    splice_operands(f, inst, old, target.map(Value::from).as_slice());
    if f.opcode(inst) == Opcode::CatchSwitch {
        f.op_mut(inst).detail = if target.is_some() { Detail::HasUnwind } else { Detail::None };
    }
}

/// The operands of a call's bundle with this tag, by their place.
pub(crate) fn bundle_range(f: &Function, call: Inst, tag: &[u8]) -> Option<Range<usize>> {
    let mut end = f.call_args(call).len();
    f.bundles(call).find_map(|(other, operands)| {
        end += operands.len();
        (other == tag).then(|| end - operands.len()..end)
    })
}

/// Puts operands in front of those of a call's bundle, which is added if the call lacks it.
pub(crate) fn prepend_to_bundle(f: &mut Function, call: Inst, tag: &[u8], operands: &[Value]) {
    let (cx, Some(details)) = (f.cx, f.op(call).call()) else { return };
    let mut sizes = cx.bundles(details.bundles).to_vec();
    let end = f.call_args(call).len() + sizes.iter().map(|&(_, size)| size as usize).sum::<usize>();
    let at = bundle_range(f, call, tag).map_or(end, |range| range.start);
    match sizes.iter_mut().find(|(other, _)| cx.text(*other) == tag) {
        Some((_, size)) => *size += operands.len() as u32,
        None => sizes.push((cx.symbol(tag), operands.len() as u32)),
    }
    splice_operands(f, call, at..at, operands);
    f.op_mut(call).detail = Detail::Call(Call { bundles: cx.bundle_list(&sizes), ..details });
}

/// The pad of the funclet that a call is in.
pub(crate) fn funclet_of(f: &Function, call: Inst) -> Option<Inst> {
    f.bundles(call).find(|(tag, _)| *tag == b"funclet")?.1.first()?.as_inst()
}

/// Makes a block's terminator unwind to the caller.
pub(crate) fn remove_unwind_edge(f: &mut Function, block: Block) {
    let end = end_of(f, block);
    if f.opcode(end) == Opcode::Invoke {
        invoke_to_call(f, end);
    } else if let Some(target) = f.unwind_target(end) {
        remove_edge(f, block, target);
        set_unwind_target(f, end, None);
    }
}
