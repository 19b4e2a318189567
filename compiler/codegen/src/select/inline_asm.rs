//! Inline assembly. Its operands get machine registers here, and the allocator sees only copies.

use super::{Parts, Selector};
use crate::machine::{AsmPiece, Block, Class, Implicit, NEXT};
use crate::shape::{Lanes, leaf_parts, width};
use crate::symbols::symbol;
use bstr::ByteSlice;
use litkit_aarch64::immediate::{self, is_arithmetic};
use litkit_aarch64::{Cond, Inst, Marks, Op, Reg, RegSet, Size};
use litkit_ir::{
    self as ir, Attr, Constraint, ConstraintRole, Global, InlineAsm, Opcode, Type, Value,
};

/// Those that need not be saved come first.
const GENERAL: [u32; 26] =
    [8, 9, 10, 11, 12, 13, 14, 15, 0, 1, 2, 3, 4, 5, 6, 7, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28];

/// What `$n` stands for.
#[derive(Clone)]
enum Bound {
    /// With the type of the value that they hold.
    Regs(Parts, Type),
    Memory(Reg),
    Number(i64),
    Symbol(Global, i64),
    Label(Block),
    Flag(Cond),
}

/// An error is the name of what is not supported.
type Outcome<T> = Result<T, String>;

fn explicit(code: &[u8]) -> Option<Reg> {
    let name = code.strip_prefix(b"{")?.strip_suffix(b"}")?.to_str().ok()?.to_lowercase();
    Reg::from_name(&name.strip_prefix('r').map_or(name.clone(), |number| format!("x{number}")))
        .map(|(reg, _)| reg)
}

fn is_in_range(code: u8, number: i64) -> bool {
    let is_one_move = |value: u64| immediate::load(Reg::x(0), value).len() == 1;
    match code {
        b'I' => is_arithmetic(number as u64),
        b'J' => is_arithmetic(number.wrapping_neg() as u64),
        b'K' => immediate::logical(number as u64, Size::W).is_some(),
        b'L' => immediate::logical(number as u64, Size::X).is_some(),
        b'M' => is_one_move(u64::from(number as u32)),
        b'N' => is_one_move(number as u64),
        b'z' | b'Z' => number == 0,
        _ => matches!(code, b'i' | b'n' | b'X'),
    }
}

#[derive(Default)]
struct Statement {
    taken: RegSet,
    implicit: Implicit,
    operands: Vec<Bound>,
    /// To be done last, once all inputs are computed.
    moves: Vec<(Reg, Reg)>,
}

impl Statement {
    /// Registers in a row. Two general ones start at an even number.
    fn choose(&mut self, class: Class, count: usize, bound: u32) -> Outcome<Parts> {
        let starts: Vec<_> = if class == Class::General {
            GENERAL.into()
        } else {
            (0..8).chain(16..31).chain(8..16).collect()
        };
        let reg = if class == Class::General { Reg::x } else { Reg::v };
        let is_usable = |number: u32| {
            number < bound && starts.contains(&number) && !self.taken.has(reg(number))
        };
        let start = starts.iter().find(|&&start| {
            (count < 2 || start % 2 == 0) && (start..start + count as u32).all(is_usable)
        });
        let regs: Parts = start
            .map(|&start| (start..start + count as u32).map(reg).collect())
            .ok_or("inline assembly that needs so many registers")?;
        self.taken |= regs.iter().copied().collect();
        Ok(regs)
    }
}

impl Selector<'_> {
    pub(super) fn inline_asm(&mut self, inst: ir::Inst, asm: InlineAsm) -> Parts {
        self.try_inline_asm(inst, asm).unwrap_or_else(|construct| {
            self.refuse(construct);
            if self.f.opcode(inst) != Opcode::Call {
                self.end(Inst::plain(Op::Unreachable, ()), []);
            }
            self.new_parts(self.f.op(inst).ty)
        })
    }

    /// How many registers of a file a type takes.
    fn register_count(&self, ty: Type, is_general: bool) -> Outcome<usize> {
        let bits = if ty.is_vector() {
            Lanes::of(self.cx, ty).map(|lanes| 8 * lanes.bytes())
        } else {
            (!ty.is_aggregate()).then(|| width(ty))
        };
        let count = bits.map(|bits| bits.div_ceil(if is_general { 64 } else { 128 }) as usize);
        count
            .filter(|&count| count <= 1 + usize::from(is_general))
            .ok_or_else(|| "an operand of this type in inline assembly".into())
    }

    /// An integer type of the same size, or a vector type.
    fn carrier(&self, ty: Type, is_general: bool) -> Type {
        let bits = self.module.layout.store_size(ty).min as u32 * 8;
        match (is_general, leaf_parts(self.cx, ty).0 == Class::General) {
            (true, false) => Type::int(bits),
            (false, true) => self.cx.vector_type(Type::I8, bits / 8, false),
            _ => ty,
        }
    }

    fn registers_for(
        &self,
        statement: &mut Statement,
        constraint: &Constraint,
        ty: Type,
    ) -> Outcome<Parts> {
        for &code in &constraint.codes {
            let (class, bound) = match code {
                b"r" | b"g" => (Class::General, 31),
                b"X" => (leaf_parts(self.cx, ty).0, 31),
                b"w" => (Class::Vector, 32),
                b"x" => (Class::Vector, 16),
                b"y" => (Class::Vector, 8),
                _ if let Some(first) =
                    explicit(code).filter(|&reg| reg != Reg::SP && reg != Reg::ZR) =>
                {
                    let count = self.register_count(ty, !first.is_vector())?;
                    return Ok([first, Reg::x(first.number() + 1)][..count].into());
                }
                _ => continue,
            };
            return statement.choose(
                class,
                self.register_count(ty, class == Class::General)?,
                bound,
            );
        }
        Err(format!(
            "the constraint '{}' for this operand of inline assembly",
            constraint.codes.concat().as_bstr()
        ))
    }

    fn immediate(&self, constraint: &Constraint, value: Value) -> Option<Bound> {
        let has = |test: &dyn Fn(u8) -> bool| {
            constraint.codes.iter().any(|code| matches!(**code, [code] if test(code)))
        };
        if let Some(number) =
            self.number(value).map(|number| if self.bits(value) == 1 { number & 1 } else { number })
        {
            let is_zero_register = number == 0 && has(&|code| matches!(code, b'z' | b'Z'));
            return has(&|code| is_in_range(code, number)).then(|| {
                if is_zero_register {
                    Bound::Regs(Parts::from_elem(Reg::ZR, 1), self.f.ty(value))
                } else {
                    Bound::Number(number)
                }
            });
        }
        let folded = self
            .fold(value.as_constant()?)
            .filter(|folded| folded.minus.is_none() && has(&|code| b"iSsX".contains(&code)))?;
        Some(Bound::Symbol(folded.base?, folded.offset))
    }

    fn give(&mut self, statement: &mut Statement, regs: Parts, value: Value) -> Bound {
        let ty = self.f.ty(value);
        let parts = if ty == Type::I1 {
            self.passed(value, Default::default())
        } else {
            self.bit_cast(value, self.carrier(ty, !regs[0].is_vector()))
        };
        statement.moves.extend(regs.iter().copied().zip(parts));
        statement.implicit.reads |= regs.iter().copied().collect();
        Bound::Regs(regs, ty)
    }

    fn try_inline_asm(&mut self, inst: ir::Inst, asm: InlineAsm) -> Outcome<Parts> {
        let (f, cx, result) = (self.f, self.cx, self.f.op(inst).ty);
        if f.opcode(inst) == Opcode::Invoke {
            return Err("inline assembly that unwinds".into());
        }
        let constraints = Constraint::parse_all(cx.text(asm.constraints)).unwrap_or_default();
        // This idiom only hides a value from the optimiser, and any register will do for it.
        if let (b"=r,0" | b"=w,0", b"", &[value]) =
            (cx.text(asm.constraints), cx.text(asm.text), f.call_args(inst))
            && f.opcode(inst) == Opcode::Call
            && f.ty(value) == result
            && f.is_used(inst)
        {
            return Ok(self.parts(value));
        }
        let named = |constraint: &Constraint| {
            constraint.codes.iter().filter_map(|code| explicit(code)).collect::<RegSet>()
        };
        let mut statement = Statement { taken: self.out.traits.reserved, ..Statement::default() };
        constraints.iter().for_each(|constraint| statement.taken |= named(constraint));
        let mut results =
            if result.is_struct() { cx.subtypes(result).collect() } else { vec![result] }
                .into_iter();
        let (mut args, mut outputs) = (f.call_args(inst).iter().copied().enumerate(), Vec::new());
        let labels: Vec<_> = constraints
            .iter()
            .filter(|constraint| constraint.role == ConstraintRole::Label)
            .map(|_| self.new_block())
            .collect();
        let mut next_label = labels.iter();
        for constraint in &constraints {
            let (position, arg) = constraint.has_argument().then(|| args.next()).flatten().unzip();
            let is_memory =
                constraint.codes.iter().any(|code| matches!(*code, b"m" | b"Q" | b"o" | b"Ump"));
            let flag = constraint.codes.iter().find_map(|code| {
                Cond::from_name(code.strip_prefix(b"{@cc")?.strip_suffix(b"}")?.to_str().ok()?)
            });
            let bound = match (constraint.role, arg) {
                (ConstraintRole::Clobber, _) => {
                    statement.implicit.writes |= named(constraint) - RegSet::of(Reg::SP);
                    continue;
                }
                (ConstraintRole::Label, _) => {
                    Bound::Label(*next_label.next().expect("a block for each label"))
                }
                (_, Some(pointer))
                    if is_memory
                        && (constraint.indirect
                            || constraint.codes.len() == 1 && f.ty(pointer).is_ptr()) =>
                {
                    let regs = statement.choose(Class::General, 1, 31)?;
                    self.give(&mut statement, regs.clone(), pointer);
                    Bound::Memory(regs[0])
                }
                (ConstraintRole::Output, pointer) => {
                    let pointee =
                        || f.op(inst).call()?.attrs.param(cx, position?).ty(cx, Attr::ElementType);
                    let ty = if pointer.is_some() { pointee() } else { results.next() }
                        .ok_or("an output of inline assembly without a type")?;
                    let bound = flag.map_or_else(
                        || {
                            self.registers_for(&mut statement, constraint, ty)
                                .map(|regs| Bound::Regs(regs, ty))
                        },
                        |cond| Ok(Bound::Flag(cond)),
                    )?;
                    if let Bound::Regs(regs, _) = &bound {
                        statement.implicit.results |= regs.iter().copied().collect();
                    }
                    outputs.push((bound.clone(), pointer));
                    bound
                }
                (_, Some(value)) if !constraint.indirect => {
                    match constraint.tied_output().map(|at| statement.operands[at].clone()) {
                        Some(Bound::Regs(regs, _)) => self.give(&mut statement, regs, value),
                        _ if let Some(immediate) = self.immediate(constraint, value) => immediate,
                        _ => {
                            let regs =
                                self.registers_for(&mut statement, constraint, f.ty(value))?;
                            self.give(&mut statement, regs, value)
                        }
                    }
                }
                _ => {
                    return Err("an indirect input of inline assembly that is not in memory".into());
                }
            };
            statement.operands.push(bound);
        }

        let pieces = self.substitute(cx.text(asm.text), &statement.operands)?;
        statement.moves.iter().for_each(|&(to, from)| self.copy_to(to, from));
        self.out.asms.push(pieces);
        let mut written = Inst::plain(
            Op::Asm,
            (self.out.asms.len() - 1, self.out.add_implicit(statement.implicit)),
        );
        if f.opcode(inst) == Opcode::Call {
            self.push(written);
            return Ok(self.take_outputs(&outputs));
        }
        if outputs.iter().any(|(bound, _)| matches!(bound, Bound::Flag(_))) {
            return Err("a flag as an output of asm goto".into());
        }
        // Each target takes the outputs for itself, so they are like a phi.
        let (homes, next) = (self.demand(inst.into()), self.new_block());
        self.out.phis.extend(homes.iter().map(|&home| (home, next)));
        self.out.traits.optimizes &= homes.is_empty();
        let edges: Vec<_> = [next].into_iter().chain(labels).zip(self.weights(inst)).collect();
        for (&(block, _), target) in edges.iter().zip(f.targets(inst)) {
            self.out.blocks[block].live_in = statement.implicit.results;
            self.within(block, |this| {
                this.take_outputs(&outputs)
                    .into_iter()
                    .zip(&homes)
                    .for_each(|(part, &home)| this.copy_to(home, part));
                this.go_to(target);
            });
        }
        written.operands[NEXT] = next.into();
        self.end(written, edges);
        Ok(Parts::new())
    }

    fn take_outputs(&mut self, outputs: &[(Bound, Option<Value>)]) -> Parts {
        let take = |(bound, _): &(Bound, _)| match bound {
            Bound::Regs(regs, ty) => {
                let class = leaf_parts(self.cx, self.carrier(*ty, !regs[0].is_vector())).0;
                let parts = regs.iter().map(|&reg| self.copy_of(reg, class)).collect();
                (self.reinterpret(parts, *ty), *ty)
            }
            Bound::Flag(cond) => (Parts::from_elem(self.flag(*cond), 1), Type::I32),
            _ => unreachable!("an output is in registers or flags"),
        };
        let (taken, mut results): (Vec<_>, _) = (outputs.iter().map(take).collect(), Parts::new());
        for ((parts, ty), (_, pointer)) in taken.into_iter().zip(outputs) {
            match *pointer {
                Some(pointer) => {
                    let address = self.address(pointer, None);
                    self.store_pieces(&self.pieces(ty), &parts, address, Marks::empty());
                }
                None => results.extend(parts),
            }
        }
        results
    }

    fn substitute(&self, template: &[u8], operands: &[Bound]) -> Outcome<Vec<AsmPiece>> {
        let (mut pieces, mut rest) = (Vec::new(), template);
        let text = |text: &str| AsmPiece::Text(text.into());
        while let Some((before, after)) = rest.split_once_str("$") {
            pieces.push(AsmPiece::Text(before.into()));
            let length = match after.first() {
                Some(b'{') => after.find_byte(b'}').map_or(after.len(), |end| end + 1),
                _ => after
                    .iter()
                    .take_while(|byte| byte.is_ascii_digit())
                    .count()
                    .max(1)
                    .min(after.len()),
            };
            let (name, refusal) = (after[..length].to_str_lossy(), || {
                format!("'${}' in inline assembly", after[..length].as_bstr())
            });
            rest = &after[length..];
            let name = name.trim_matches(['{', '}']);
            match name.split_once(':').unwrap_or((name, "")) {
                ("$", _) => pieces.push(text("$")),
                // Of several dialects, the first is ours.
                ("(" | ")", _) => {}
                ("|", _) => rest = rest.split_once_str("$)").map_or(b"", |(_, after)| after),
                ("", "uid") => pieces.push(text(&format!(
                    "{}_{}",
                    self.target.number(self.f.global()),
                    self.out.asms.len()
                ))),
                ("", "comment") => pieces.push(text(if self.target.is_apple { ";" } else { "//" })),
                ("", "private") => pieces.push(text(if self.target.is_apple { "L" } else { ".L" })),
                (number, modifier) => match number
                    .parse()
                    .ok()
                    .and_then(|number: usize| operands.get(number))
                    .ok_or_else(refusal)?
                {
                    &Bound::Label(block) => pieces.push(AsmPiece::Block(block)),
                    &Bound::Symbol(global, offset) => {
                        pieces.push(AsmPiece::Symbol(symbol(global)));
                        pieces.extend((offset != 0).then(|| text(&format!("{offset:+}"))));
                    }
                    operand => pieces.push(text(&spelled(operand, modifier).ok_or_else(refusal)?)),
                },
            }
        }
        pieces.push(AsmPiece::Text(rest.into()));
        Ok(pieces)
    }
}

fn spelled(operand: &Bound, modifier: &str) -> Option<String> {
    let letter = modifier.chars().next();
    Some(match (operand, modifier) {
        (Bound::Number(0), "w" | "x") => Reg::ZR.name(letter),
        (Bound::Number(number), "n") => number.wrapping_neg().to_string(),
        (Bound::Number(number), "" | "c" | "w" | "x") => number.to_string(),
        (Bound::Memory(reg), "" | "a") => format!("[{}]", reg.name(None)),
        (Bound::Regs(regs, _), "a") => format!("[{}]", regs[0].name(None)),
        (Bound::Regs(regs, _), "H") => regs.get(1)?.name(None),
        (Bound::Regs(regs, ty), "") if regs[0] == Reg::ZR => {
            Reg::ZR.name((width(*ty) <= 32).then_some('w'))
        }
        (Bound::Regs(regs, _), "") => regs[0].name(None),
        (Bound::Regs(regs, _), "w" | "x") if !regs[0].is_vector() => regs[0].name(letter),
        (Bound::Regs(regs, _), "b" | "h" | "s" | "d" | "q") if regs[0].is_vector() => {
            regs[0].name(letter)
        }
        _ => return None,
    })
}
