//! What each of the callee's instructions would come to, once inlined.

use super::cost::{Circumstances, Estimate, Fact, INSTRUCTION, number_attr};
use super::frame::has_fixed_size;
use super::threshold::Allowance;
use crate::utils::cost::{is_free, is_real_call};
use crate::utils::emit::fold;
use crate::utils::terminators::is_only_unreachable;
use litkit_analysis::effects::{call_has, may_write_memory};
use litkit_ir::{
    Access, Arg, Attr, Constant, ConstantKind, EntityRef, Flags, Inst, Intrinsic, MdKind, Opcode,
    Predicate, Type, Value,
};
use litkit_values::{Int, Query};
use smallvec::SmallVec;

/// What a call that becomes direct may cost, to count as one that will be inlined too.
const INDIRECT_THRESHOLD: i64 = 100;
const MAX_DYNAMIC_FRAME: u64 = 65_536;

impl Estimate<'_> {
    /// Whether it adds nothing beyond what this has already put on the cost.
    pub(super) fn is_free(&mut self, inst: Inst) -> Result<bool, &'static str> {
        use Opcode::*;
        let (module, f) = (self.module, self.callee);
        let (op, operands) = (f.op(inst), f.operands(inst));
        if op.opcode == Phi {
            self.merge_facts(inst);
            return Ok(true);
        }
        let facts: SmallVec<[Fact; 4]> =
            operands.iter().map(|&operand| self.fact(operand)).collect();
        let constants: Option<SmallVec<[_; 4]>> = facts.iter().map(|fact| fact.constant).collect();
        if let Some(constant) = constants.and_then(|all| fold(module, op, &all)) {
            return Ok(self.learn_constant(inst, constant));
        }
        let is_settled = match (op.opcode, &facts[..]) {
            (Alloca, [count]) => return self.allocate(inst, *count).map(|()| false),
            (Call | Invoke | CallBr, _) => self.call(inst, &facts)?,
            (GetElementPtr, _) => self.address(inst, &facts),
            (BitCast | PtrToInt | IntToPtr, &[fact]) => {
                let bits = |ty| module.layout.size_in_bits(ty).min;
                let place = fact.place.filter(|_| bits(op.ty) == bits(f.ty(operands[0])));
                self.facts.insert(inst.into(), Fact { constant: None, place, ..fact });
                return Ok(op.opcode == BitCast || is_free(module, f, inst));
            }
            (ICmp, &[left, right]) => self.compare(inst, left, right),
            (Select, &[condition, yes, no]) => {
                match condition.constant.and_then(|c| f.cx.as_u64(c)) {
                    Some(holds) => self.learn(inst, if holds == 1 { yes } else { no }),
                    None => {
                        yes == no
                            && (yes.constant.is_some() || yes.place.is_some())
                            && self.learn(inst, yes)
                    }
                }
            }
            (Load, &[pointer]) => {
                return Ok(self.is_promoted(inst, pointer) || self.is_reloaded(inst));
            }
            (Store, &[value, pointer]) => {
                self.escape(value);
                let is_promoted = self.is_promoted(inst, pointer);
                self.clobber(!is_promoted);
                return Ok(is_promoted);
            }
            (Ret, _) => return Ok(!std::mem::replace(&mut self.has_return, true)),
            (Br, _) => {
                let is_implicit = f.attachment(inst, MdKind::MAKE_IMPLICIT).is_some();
                return Ok(facts.len() == 1 || facts[0].constant.is_some() || is_implicit);
            }
            (Switch, [condition, ..]) => {
                self.cost += if condition.constant.is_some() { 0 } else { self.switch_cost(inst) };
                return Ok(condition.constant.is_some());
            }
            (opcode, &[left, right]) if opcode.is_binary() => self.binary(inst, left, right),
            _ => false,
        };
        if is_settled || is_free(module, f, inst) {
            return Ok(true);
        }
        facts.into_iter().for_each(|fact| self.escape(fact));
        Ok(false)
    }

    fn learn(&mut self, inst: Inst, fact: Fact) -> bool {
        self.facts.insert(inst.into(), fact);
        true
    }

    fn learn_constant(&mut self, inst: Inst, constant: impl Into<Value>) -> bool {
        self.learn(inst, Fact { constant: Some(constant.into()), ..Fact::default() })
    }

    /// A slot will not be promoted after all.
    fn escape(&mut self, fact: Fact) {
        if let Some(saved) = fact.slot.and_then(|slot| self.savings.remove(&slot)) {
            self.cost += saved;
            self.clobber(true);
        }
    }

    fn clobber(&mut self, writes: bool) {
        if writes && self.loaded.take().is_some() {
            self.cost += self.reloads;
        }
    }

    fn is_promoted(&mut self, access: Inst, pointer: Fact) -> bool {
        let is_plain = self.callee.op(access).access().is_some_and(|a| a == Access::plain(a.align));
        let saved = pointer.slot.and_then(|slot| self.savings.get_mut(&slot)).filter(|_| is_plain);
        let is_promoted = saved.map(|saved| *saved += INSTRUCTION).is_some();
        if !is_promoted {
            self.escape(pointer);
        }
        is_promoted
    }

    fn is_reloaded(&mut self, load: Inst) -> bool {
        let is_repeated =
            self.loaded.as_mut().is_some_and(|all| !all.insert(self.callee.operand(load, 0)));
        let is_free = is_repeated && !may_write_memory(self.module, self.callee, load);
        self.reloads += if is_free { INSTRUCTION } else { 0 };
        is_free
    }

    fn merge_facts(&mut self, phi: Inst) {
        let (f, block) = (self.callee, self.callee.block_of(phi));
        let live = f
            .incoming(phi)
            .filter(|&(value, from)| value != phi.into() && !self.is_dead_edge(from, block));
        let mut facts = live.map(|(value, _)| self.fact(value));
        let first = facts.next().filter(|first| first.constant.is_some() || first.place.is_some());
        if let Some(shared) = first.filter(|&first| facts.all(|other| other == first)) {
            self.facts.insert(phi.into(), shared);
        }
    }

    fn allocate(&mut self, alloca: Inst, count: Fact) -> Result<(), &'static str> {
        let f = self.callee;
        let size = f
            .op(alloca)
            .alloca()
            .map_or(0, |details| self.module.layout.alloc_size(details.ty).min);
        let count = count.constant.and_then(|count| f.cx.as_u64(count)).ok_or("dynamic alloca")?;
        self.frame = self.frame.saturating_add(size.saturating_mul(count));
        let is_static = has_fixed_size(f, alloca) && f.block_of(alloca) == f.entry();
        let is_small_array =
            f.cx.as_u64(f.operand(alloca, 0)) != Some(1) && self.frame <= MAX_DYNAMIC_FRAME;
        if is_static || is_small_array { Ok(()) } else { Err("dynamic alloca") }
    }

    fn address(&mut self, gep: Inst, facts: &[Fact]) -> bool {
        let (base, query) = (facts[0], Query::new(self.module, self.callee));
        let indices: Option<SmallVec<[_; 4]>> =
            facts[1..].iter().map(|index| index.constant).collect();
        let Some((indices, mut address)) = indices.zip(query.address(gep.into())) else {
            self.escape(base);
            return false;
        };
        address.operands[1..].copy_from_slice(&indices);
        let is_in_bounds = self.callee.op(gep).flags.contains(Flags::INBOUNDS);
        let step = address.constant_offset(self.module).filter(|_| is_in_bounds);
        let place =
            base.place.zip(step).map(|((base, offset), step)| (base, offset.wrapping_add(step)));
        self.learn(
            gep,
            Fact { place, slot: base.slot, is_non_null: base.slot.is_some(), constant: None },
        )
    }

    fn compare(&mut self, inst: Inst, left: Fact, right: Fact) -> bool {
        let f = self.callee;
        let Some(predicate) = f.op(inst).predicate().filter(|_| f.ty(inst) == Type::I1) else {
            return false;
        };
        if let Some(((_, a), (_, b))) = left.place.zip(right.place).filter(|(a, b)| a.0 == b.0) {
            return self.learn_constant(
                inst,
                Constant::bool(Int::of(64, a).compare(predicate, Int::of(64, b))),
            );
        }
        let is_null = f.operand(inst, 1).as_constant().is_some_and(|c| f.cx.is_zero(c));
        let is_null_test = is_null && matches!(predicate, Predicate::Eq | Predicate::Ne);
        if is_null_test && left.is_non_null {
            return self.learn_constant(inst, Constant::bool(predicate == Predicate::Ne));
        }
        is_null_test
            && f.users(inst).all(|user| f.attachment(user, MdKind::MAKE_IMPLICIT).is_some())
    }

    fn binary(&mut self, inst: Inst, left: Fact, right: Fact) -> bool {
        use Opcode::*;
        let (cx, op) = (self.callee.cx, self.callee.op(inst));
        if let Some(((_, a), (_, b))) =
            left.place.zip(right.place).filter(|(a, b)| a.0 == b.0 && op.opcode == Sub)
        {
            return self.learn_constant(inst, cx.int(op.ty, a.wrapping_sub(b)));
        }
        let known = right.constant.or(left.constant.filter(|_| op.opcode.is_commutative()));
        match (op.opcode, known.and_then(|known| cx.as_i64(known))) {
            (And | Mul, Some(absorbing @ 0)) | (Or, Some(absorbing @ -1)) => {
                self.learn_constant(inst, cx.int(op.ty, absorbing))
            }
            (Add | Sub | Or | Xor | Shl | LShr | AShr, Some(0))
            | (And, Some(-1))
            | (Mul | UDiv | SDiv, Some(1)) => true,
            _ => false,
        }
    }

    fn switch_cost(&self, switch: Inst) -> i64 {
        let f = self.callee;
        let has_default =
            f.targets(switch).next().is_some_and(|default| !is_only_unreachable(f, default));
        let values = || f.switch_cases(switch).filter_map(|(value, _)| f.cx.as_i64(value));
        let cases = values().count() as i64;
        let span = values()
            .max()
            .zip(values().min())
            .map_or(0, |(high, low)| high.saturating_sub(low).saturating_add(1));
        let is_table = self.module.triple.is_aarch64() && cases >= 13 && span <= 10 * cases;
        INSTRUCTION
            * match cases {
                _ if is_table => span + 2 + 2 * i64::from(has_default),
                0..=3 => 2 * (cases - i64::from(!has_default)).max(0),
                _ => 2 * (3 * cases / 2 - 1),
            }
    }

    fn call(&mut self, call: Inst, facts: &[Fact]) -> Result<bool, &'static str> {
        use Intrinsic::*;
        let (module, f) = (self.module, self.callee);
        let (args, details) = (f.call_args(call), f.op(call).call().expect("a call"));
        let number = |key| number_attr(module, &[details.attrs.function(f.cx)], key);
        self.threshold += number("call-threshold-bonus").unwrap_or(0);
        if let Some(stated) = number("call-inline-cost") {
            self.cost += stated;
            return Ok(true);
        }
        self.forbids_copies |= call_has(module, f, call, Attr::NoDuplicate);
        let target = facts.last().and_then(|callee| callee.constant?.as_constant());
        match module.called_intrinsic(f, call) {
            Some(IsConstant) => {
                return Ok(self.learn_constant(call, Constant::bool(facts[0].constant.is_some())));
            }
            Some(Objectsize) if f.cx.as_u64(args[3]) == Some(0) => {
                let unknown = if f.cx.as_u64(args[1]) == Some(1) { 0 } else { -1 };
                return Ok(self.learn_constant(call, f.cx.int(f.ty(call), unknown)));
            }
            Some(LaunderInvariantGroup | StripInvariantGroup) => {
                return Ok(self.learn(call, Fact { slot: facts[0].slot, ..Fact::default() }));
            }
            // These do not keep a slot from being promoted.
            Some(Memcpy | Memmove | Memset) => {
                self.clobber(true);
                self.cost += INSTRUCTION;
                return Ok(true);
            }
            Some(LoadRelative) => self.cost += 3 * INSTRUCTION,
            Some(_) => {}
            None if target == Some(f.global().into()) => return Err("recursive"),
            None if !is_real_call(module, f, call) => {}
            None => {
                self.cost += INSTRUCTION * args.len() as i64;
                self.cost += match target.map(|target| f.cx.constant(target)) {
                    Some(ConstantKind::InlineAsm(asm)) => {
                        self.tuning.assembly * assembly_lines(f.cx.text(asm.text))
                    }
                    _ => self
                        .saving_if_inlined(call, facts)
                        .map_or(self.tuning.call, |saving| -saving),
                };
            }
        }
        self.clobber(may_write_memory(module, f, call) && !is_free(module, f, call));
        Ok(false)
    }

    /// For an indirect call whose target would be known.
    fn saving_if_inlined(&self, call: Inst, facts: &[Fact]) -> Option<i64> {
        let is_indirect = self.is_outermost && self.callee.callee(call).is_local();
        let target =
            self.module.body(facts.last()?.constant.filter(|_| is_indirect)?.as_global()?)?;
        (self.callee.op(call).call()?.ty == target.function_type()).then_some(())?;
        let mut inner =
            Estimate { is_outermost: false, ..Estimate::new(self.module, self.tuning, target) };
        inner.enter(self.callee, call);
        for (index, fact) in facts.iter().enumerate().take(target.args().len()) {
            inner.facts.entry(Arg::new(index).into()).or_default().constant = fact.constant;
        }
        let allowance = Allowance {
            threshold: INDIRECT_THRESHOLD,
            has_shape_bonuses: true,
            has_last_call_bonus: false,
        };
        inner
            .walk(&Circumstances {
                allowance,
                is_last_call: false,
                is_recursive_caller: false,
                is_for_size: false,
            })
            .ok()?;
        Some(inner.threshold - inner.cost).filter(|&saving| saving > 0)
    }
}

/// The lines that are instructions of the function's own section.
fn assembly_lines(text: &[u8]) -> i64 {
    let mut depth = 0;
    let mut is_instruction = |line: &[u8]| {
        let line = line.split(|&byte| byte == b'#').next().unwrap_or_default().trim_ascii();
        depth += i32::from(line.starts_with(b".pushsection"))
            - i32::from(line.starts_with(b".popsection"));
        depth == 0 && !line.is_empty() && !line.starts_with(b".") && !line.contains(&b':')
    };
    text.split(|&byte| byte == b'\n').filter(|line| is_instruction(line)).count() as i64
}
