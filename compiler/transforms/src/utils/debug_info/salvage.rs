//! When an instruction goes, a debugger can often still compute its value from its operands.

use super::{elements, replace_in_record};
use litkit_ir::dwarf::{ENCODING, OPERATION, op};
use litkit_ir::{
    DebugRecord, Function, Inst, Module, Opcode, Predicate, Record, RecordKind, Type, TypeKind,
    Value,
};

/// Past these sizes a description costs more than it is worth.
const MAX_VALUES: usize = 16;
const MAX_ELEMENTS: usize = 128;

/// Rewrites the records that use an instruction in terms of its operands, where that is possible.
/// Erasing the instruction then gives the others poison.
pub(crate) fn salvage(module: &Module, f: &mut Function, inst: Inst) {
    let mut records: Vec<_> = f.records_using(inst).collect();
    records.dedup();
    for record in records {
        salvage_address(module, f, inst, record);
        salvage_value(module, f, inst, record);
    }
}

fn values(f: &Function, operand: Option<Value>) -> Vec<Value> {
    operand
        .and_then(Value::as_wrapped)
        .map_or(Vec::new(), |wrapped| f.wrapped_values(wrapped).to_vec())
}

fn salvage_address(
    module: &Module,
    f: &mut Function,
    inst: Inst,
    record: DebugRecord,
) -> Option<()> {
    let old = Some(*f.record(record)).filter(|old| values(f, old.address) == [inst.into()])?;
    let recipe = Recipe::of(module, f, inst, 0).filter(|recipe| recipe.more.is_empty())?;
    let expression =
        f.cx.expression(&spliced(&elements(f.cx, old.address_expression), &recipe.steps, 0, false));
    let address = Some(f.wrap(f.operand(inst, 0)));
    f.set_record(record, Record { address, address_expression: Some(expression), ..old });
    Some(())
}

fn salvage_value(module: &Module, f: &mut Function, inst: Inst, record: DebugRecord) -> Option<()> {
    let old = *f.record(record);
    let (mut list, mut expression) = (values(f, old.value), elements(f.cx, old.expression));
    let (is_value, known) = (old.kind != RecordKind::Declare, list.len());
    list.iter().position(|&value| value == inst.into())?;
    for index in 0..known {
        if list[index] == inst.into() {
            let is_listed = op::split(&expression).any(|operation| operation[0] == op::ARG);
            let recipe = Recipe::of(module, f, inst, if is_listed { list.len() } else { 0 })?;
            expression = spliced(&expression, &recipe.steps, index, is_value);
            list[index] = f.operand(inst, 0);
            list.extend(recipe.more);
        }
    }
    if expression.len() > MAX_ELEMENTS || list.len() > MAX_VALUES || list.len() > known && !is_value
    {
        return None;
    }
    let value = if list.len() > known { Some(f.wrap_list(&list)) } else { old.value };
    f.set_record(record, Record { value, expression: Some(f.cx.expression(&expression)), ..old });
    if list.len() == known && values(f, old.address) != [inst.into()] {
        replace_in_record(f, record, inst.into(), f.operand(inst, 0));
    }
    Some(())
}

/// An expression with `steps` applied to one of its arguments first.
fn spliced(expression: &[u64], steps: &[u64], argument: usize, is_value: bool) -> Vec<u64> {
    let has = |wanted| op::split(expression).any(|operation| operation[0] == wanted);
    let mut needs_marker = is_value && !steps.is_empty() && !has(op::STACK_VALUE);
    let mut result = if has(op::ARG) { Vec::new() } else { steps.to_vec() };
    for operation in op::split(expression) {
        if operation[0] == op::FRAGMENT && std::mem::take(&mut needs_marker) {
            result.push(op::STACK_VALUE);
        }
        result.extend(operation);
        if operation == [op::ARG, argument as u64] {
            result.extend(steps);
        }
    }
    result.extend(needs_marker.then_some(op::STACK_VALUE));
    result
}

/// How to get an instruction's value from its first operand.
struct Recipe {
    steps: Vec<u64>,
    /// The further values that the steps use.
    more: Vec<Value>,
    /// How many arguments the expression names already.
    arguments: usize,
}

impl Recipe {
    fn of(module: &Module, f: &Function, inst: Inst, arguments: usize) -> Option<Recipe> {
        let mut recipe = Recipe { steps: Vec::new(), more: Vec::new(), arguments };
        match f.opcode(inst) {
            Opcode::GetElementPtr => recipe.address(module, f, inst),
            Opcode::ICmp => recipe.comparison(f, inst),
            opcode if opcode.is_binary() => recipe.arithmetic(f, inst),
            opcode if opcode.is_cast() => recipe.cast(module, f, inst),
            _ => None,
        }?;
        Some(recipe)
    }

    fn push(&mut self, operation: &str) {
        self.steps.push(OPERATION.of(operation));
    }

    fn push_value(&mut self, value: Value) {
        if self.arguments == 0 {
            self.steps.splice(..0, [op::ARG, 0]);
            self.arguments = 1;
        }
        self.steps.extend([op::ARG, (self.arguments + self.more.len()) as u64]);
        self.more.push(value);
    }

    fn add_offset(&mut self, offset: i64) {
        match offset {
            0 => {}
            1.. => self.steps.extend([op::PLUS_UCONST, offset.unsigned_abs()]),
            _ => self.steps.extend([op::CONSTU, offset.unsigned_abs(), OPERATION.of("minus")]),
        }
    }

    /// Pushes the second operand; a constant with `literal`.
    fn push_right(&mut self, f: &Function, inst: Inst, literal: u64) -> Option<()> {
        let right = f.operand(inst, 1);
        match f.cx.as_int(right) {
            Some(constant) if constant.bits() <= 64 => {
                self.steps.extend([literal, constant.to_i64()?.cast_unsigned()])
            }
            Some(_) => return None,
            None => self.push_value(right),
        }
        Some(())
    }

    fn cast(&mut self, module: &Module, f: &Function, inst: Inst) -> Option<()> {
        use Opcode::*;
        let bits = |ty: Type| {
            ty.int_bits().or_else(|| Some(module.layout.pointer_bits(ty.address_space()?)))
        };
        let sizes = bits(f.ty(f.operand(inst, 0))).zip(bits(f.ty(inst)));
        match (f.opcode(inst), sizes) {
            (BitCast, _) => {}
            (PtrToInt | IntToPtr, Some((from, to))) if from == to => {}
            (opcode @ (Trunc | ZExt | SExt | PtrToInt | IntToPtr), Some((from, to))) => {
                let encoding = ENCODING.of(if opcode == SExt { "signed" } else { "unsigned" });
                self.steps.extend([
                    op::CONVERT,
                    from.into(),
                    encoding,
                    op::CONVERT,
                    to.into(),
                    encoding,
                ]);
            }
            _ => return None,
        }
        Some(())
    }

    fn arithmetic(&mut self, f: &Function, inst: Inst) -> Option<()> {
        let constant =
            f.cx.as_int(f.operand(inst, 1))
                .filter(|constant| constant.bits() <= 64)
                .and_then(|c| c.to_i64());
        if let (opcode @ (Opcode::Add | Opcode::Sub), Some(offset)) = (f.opcode(inst), constant) {
            self.add_offset(if opcode == Opcode::Add { offset } else { offset.wrapping_neg() });
            return Some(());
        }
        let operation = match f.opcode(inst) {
            Opcode::Add => "plus",
            Opcode::Sub => "minus",
            Opcode::Mul => "mul",
            Opcode::SDiv => "div",
            Opcode::SRem => "mod",
            Opcode::Or => "or",
            Opcode::And => "and",
            Opcode::Xor => "xor",
            Opcode::Shl => "shl",
            Opcode::LShr => "shr",
            Opcode::AShr => "shra",
            _ => return None,
        };
        self.push_right(f, inst, op::CONSTU).map(|()| self.push(operation))
    }

    fn comparison(&mut self, f: &Function, inst: Inst) -> Option<()> {
        let predicate = f.op(inst).predicate()?;
        let is_signed = predicate >= Predicate::Sgt;
        self.push_right(f, inst, if is_signed { op::CONSTS } else { op::CONSTU })?;
        self.push(predicate.name().trim_start_matches(['s', 'u']));
        Some(())
    }

    fn address(&mut self, module: &Module, f: &Function, inst: Inst) -> Option<()> {
        let (cx, layout) = (f.cx, &module.layout);
        let (mut ty, mut offset) =
            (f.op(inst).source_type().filter(|_| f.ty(inst).is_ptr())?, 0i64);
        for (position, &index) in f.operands(inst)[1..].iter().enumerate() {
            let constant = cx.as_i64(index);
            if let (1.., TypeKind::Struct { fields, .. }) = (position, cx.type_kind(ty)) {
                let field = constant? as usize;
                offset = offset.wrapping_add(layout.struct_layout(ty).offsets[field].cast_signed());
                ty = fields[field];
                continue;
            }
            ty = if position == 0 { ty } else { cx.element_type(ty, 0)? };
            match (constant, layout.alloc_size(ty).fixed()?) {
                (Some(count), size) => {
                    offset = offset.wrapping_add(count.wrapping_mul(size.cast_signed()))
                }
                (None, 0) => {}
                (None, size) => {
                    self.push_value(index);
                    self.steps.extend([
                        op::CONSTU,
                        size,
                        OPERATION.of("mul"),
                        OPERATION.of("plus"),
                    ]);
                }
            }
        }
        self.add_offset(offset);
        Some(())
    }
}
