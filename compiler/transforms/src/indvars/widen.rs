//! Counts in 64 bits where a narrower counter is extended to that, as an index is.
//!
//! ```text
//! %i = phi i32 [0], [%next]           %i.wide = phi i64 [0], [%next.wide]
//! %j = add nsw i32 %i, -1        =>   %x = add nsw i64 %i.wide, -1
//! %x = sext i32 %j to i64
//! ```

use crate::loops::{Evolution, Shape};
use crate::utils::cost::is_native;
use crate::utils::emit::Emitter;
use crate::utils::ensure;
use crate::utils::erase::erase_if_unused;
use crate::utils::phis::add_phi;
use crate::utils::terminators::end_of;
use litkit_ir::{Flags, Function, Inst, Module, Op, Opcode, Position, Type, Value};
use litkit_values::Comparison;
use rustc_hash::FxHashMap;

/// Of arithmetic between the counter and its extension.
const MAX_DEPTH: u32 = 4;

struct Widener<'a> {
    module: &'a Module,
    f: &'a mut Function,
    shape: &'a Shape,
    is_signed: bool,
    /// The phi and its step.
    counter: [Inst; 2],
    wide: FxHashMap<Value, Value>,
}

pub(super) fn widen(module: &Module, f: &mut Function, shape: &Shape, phi: Inst) -> Option<()> {
    ensure(f.ty(phi).int_bits()? < 64 && is_native(module, Type::I64))?;
    let (start, next) = shape.start_and_next(f, phi)?;
    let step = f.as_opcode(next, Opcode::Add).filter(|&step| f.operand(step, 0) == phi.into())?;
    let by = f.cx.as_i64(f.operand(step, 1))?;
    let [is_unsigned, is_signed] = Evolution { module, f, shape }.of(phi.into())?.is_exact;
    ensure(is_signed || is_unsigned && by > 0)?;
    let counter = [phi, step];
    let mut widener = Widener { module, f, shape, is_signed, counter, wide: FxHashMap::default() };
    let mut extensions = Vec::new();
    for value in counter {
        widener.find_extensions(value, is_unsigned && by > 0, MAX_DEPTH, &mut extensions);
    }
    ensure(!extensions.is_empty())?;

    let first = widener.widened(start);
    let name = widener.f.derived_name(phi, ".wide");
    let wide_phi = add_phi(widener.f, Position::Start(shape.header), Type::I64, name);
    let flags = widener.flags() | if is_unsigned && by > 0 { Flags::NUW } else { Flags::empty() };
    let mut out = Emitter::before(module, widener.f, step);
    let wide_step = out.flagged(Opcode::Add, flags, wide_phi.into(), out.int(Type::I64, by), "");
    widener.f.add_incoming(wide_phi, first, shape.preheader);
    widener.f.add_incoming(wide_phi, wide_step, shape.latch);
    widener.wide.extend([(phi.into(), wide_phi.into()), (next, wide_step)]);
    for &extension in &extensions {
        let wide = widener.widened(widener.f.operand(extension, 0));
        widener.f.replace_all_uses(extension, wide);
    }
    counter.into_iter().for_each(|value| widener.widen_tests(value));

    let lossless = if is_signed { Flags::NSW } else { Flags::NUW };
    let top = f.first_non_phi(shape.header)?;
    for (narrow, wide, place) in [(phi, wide_phi.into(), top), (step, wide_step, step)] {
        let op = Op::new(Opcode::Trunc, f.ty(narrow)).with_flags(lossless);
        let low = Emitter::before(module, f, place).value(op, &[wide], "");
        f.replace_all_uses(narrow, low);
    }
    extensions.into_iter().chain(counter).for_each(|old| erase_if_unused(module, f, old.into()));
    Some(())
}

impl Widener<'_> {
    /// What holds for arithmetic that was exact in fewer bits.
    fn flags(&self) -> Flags {
        if self.is_signed { Flags::NSW } else { Flags::NSW | Flags::NUW }
    }

    /// The extensions that `value` leads to, by arithmetic that does not wrap.
    fn find_extensions(&self, value: Inst, is_unsigned: bool, depth: u32, found: &mut Vec<Inst>) {
        use Opcode::*;
        let (f, exact) = (&*self.f, if self.is_signed { Flags::NSW } else { Flags::NUW });
        for user in f.users(value).filter(|&user| !self.counter.contains(&user)) {
            let (op, operands) = (f.op(user), f.operands(user));
            let invariants = operands.iter().filter(|&&v| self.shape.is_invariant(f, v)).count();
            match op.opcode {
                SExt if self.is_signed && op.ty == Type::I64 => found.push(user),
                ZExt if op.ty == Type::I64
                    && (!self.is_signed
                        || op.flags.contains(Flags::NNEG)
                        || is_unsigned && self.starts_from_constant()) =>
                {
                    found.push(user)
                }
                Shl if operands[1].is_local() => {}
                Add | Sub | Mul | Shl
                    if depth > 0
                        && invariants == 1
                        && op.flags.contains(exact)
                        && self.shape.contains(f.block_of(user)) =>
                {
                    self.find_extensions(user, false, depth - 1, found)
                }
                _ => {}
            }
        }
    }

    /// One that is zero or more, so that both extensions of a rising counter agree.
    fn starts_from_constant(&self) -> bool {
        let start = self.f.incoming_value(self.counter[0], self.shape.preheader);
        start.and_then(|start| self.f.cx.as_i64(start)) >= Some(0)
    }

    /// For an invariant, the counter, or arithmetic that `find_extensions` has passed.
    fn widened(&mut self, narrow: Value) -> Value {
        if let Some(&wide) = self.wide.get(&narrow) {
            return wide;
        }
        let wide = if let Some(inst) = self.shape.inner(self.f, narrow) {
            let [a, b] = [0, 1].map(|index| self.widened(self.f.operand(inst, index)));
            let (opcode, flags) = (self.f.opcode(inst), self.flags());
            Emitter::before(self.module, self.f, inst).flagged(opcode, flags, a, b, "")
        } else {
            let end = end_of(self.f, self.shape.preheader);
            Emitter::before(self.module, self.f, end).resize(narrow, Type::I64, self.is_signed, "")
        };
        self.wide.insert(narrow, wide);
        wide
    }

    /// Extending by the sign keeps both orders, and extending with zeros the unsigned one.
    fn widen_tests(&mut self, value: Inst) {
        let f = &*self.f;
        let keeps_order = |&test: &Inst| {
            f.op(test).predicate().is_some_and(|order| self.is_signed || !order.is_signed())
                && self.shape.contains(f.block_of(test))
                && f.operands(test).iter().any(|&other| self.shape.is_invariant(f, other))
        };
        for test in f.users(value).filter(keeps_order).collect::<Vec<_>>() {
            let wide = [0, 1].map(|index| self.widened(self.f.operand(test, index)));
            (0..).zip(wide).for_each(|(index, operand)| self.f.set_operand(test, index, operand));
            self.f.op_mut(test).flags = Flags::empty();
        }
    }
}
