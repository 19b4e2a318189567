//! The other spellings that instructions have, and which of them LLVM prefers.

use crate::immediate::{self, mask};
use crate::{Cond, Inst, Op, Operand, Reg, Size};

/// An instruction whose operands at some positions are the zero register.
pub(crate) const WITH_ZERO: &[(Op, &[usize], &str)] = &[
    (Op::SubsImm, &[0], "cmp\t$1, $2"),
    (Op::AddsImm, &[0], "cmn\t$1, $2"),
    (Op::AndsImm, &[0], "tst\t$1, $2"),
    (Op::Subs, &[0], "cmp\t$1, $2$3"),
    (Op::Adds, &[0], "cmn\t$1, $2$3"),
    (Op::Ands, &[0], "tst\t$1, $2$3"),
    (Op::SubsExt, &[0], "cmp\t$1, $2$3"),
    (Op::AddsExt, &[0], "cmn\t$1, $2$3"),
    (Op::Sub, &[1], "neg\t$0, $2$3"),
    (Op::Subs, &[1], "negs\t$0, $2$3"),
    (Op::Sbc, &[1], "ngc\t$0, $2"),
    (Op::Orn, &[1], "mvn\t$0, $2$3"),
    (Op::Madd, &[3], "mul\t$0, $1, $2"),
    (Op::Msub, &[3], "mneg\t$0, $1, $2"),
    (Op::Smaddl, &[3], "smull\t$0, $1, $2"),
    (Op::Umaddl, &[3], "umull\t$0, $1, $2"),
];

/// A spelling whose operands are not simply those of the row.
pub(crate) struct Alias {
    pub op: Op,
    /// `$n` is an operand of the row, `#n` a plain number and `@n` a condition, both of `shown`.
    pub text: &'static str,
    /// The numbers to show, if this is the preferred spelling of the instruction.
    pub shown: fn(&Inst) -> Option<[i64; 2]>,
    /// Fills in the operands that the text leaves out.
    pub meant: fn(Inst, [i64; 2]) -> Option<Inst>,
}

fn when(holds: bool) -> Option<[i64; 2]> {
    holds.then_some([0, 0])
}

fn with(mut inst: Inst, position: usize, operand: impl Into<Operand>) -> Option<Inst> {
    inst.operands[position] = operand.into();
    Some(inst)
}

fn has_sp(inst: &Inst) -> bool {
    inst.regs().any(|(_, reg)| reg == Reg::SP)
}

/// The rotation, the top bit and the width of a bit-field instruction.
fn field(inst: &Inst) -> Option<(i64, i64, i64)> {
    Some((inst.number(2)?.into(), inst.number(3)?.into(), inst.size.bits().into()))
}

fn shown_extraction(inst: &Inst) -> Option<[i64; 2]> {
    field(inst).and_then(|(low, top, _)| (top >= low).then_some([low, top - low + 1]))
}

fn extraction(inst: Inst, [low, width]: [i64; 2]) -> Option<Inst> {
    let fits = (0..64).contains(&low) && (1..=64).contains(&width);
    fits.then(|| with(with(inst, 2, low)?, 3, low + width - 1))?
}

fn shown_insertion(inst: &Inst) -> Option<[i64; 2]> {
    field(inst).map(|(rotation, top, bits)| [bits - rotation, top + 1])
}

fn insertion(inst: Inst, [low, width]: [i64; 2]) -> Option<Inst> {
    let bits = i64::from(inst.size.bits());
    let fits = (0..bits).contains(&low) && (1..=bits - low).contains(&width);
    fits.then(|| with(with(inst, 2, (bits - low) % bits)?, 3, width - 1))?
}

fn shown_right_shift(inst: &Inst) -> Option<[i64; 2]> {
    field(inst).and_then(|(amount, top, bits)| (top == bits - 1).then_some([amount, 0]))
}

fn to_the_top(inst: &Inst, low: i64) -> [i64; 2] {
    [low, i64::from(inst.size.bits()).wrapping_sub(low)]
}

/// For `cinc` and the like, which state the opposite condition and one source.
fn shown_conditional(inst: &Inst, from_zero: bool) -> Option<[i64; 2]> {
    let is_alias =
        inst.operands[1] == inst.operands[2] && from_zero == (inst.reg(1) == Some(Reg::ZR));
    inst.number(3)
        .filter(|&cond| is_alias && cond < Cond::Al as i32)
        .map(|cond| [(cond ^ 1).into(), 0])
}

fn conditional(inst: Inst, source: Operand, cond: i64) -> Option<Inst> {
    with(with(with(inst, 1, source)?, 2, source)?, 3, cond ^ 1)
}

fn shown_move(inst: &Inst) -> Option<[i64; 2]> {
    let value = match inst.op {
        Op::OrrImm => immediate::logical_value(inst.number(2)? as u32, inst.size)?,
        Op::Movz => (inst.number(1)? as u64) << inst.number(2)?,
        _ => !((inst.number(1)? as u64) << inst.number(2)?),
    };
    let shown = [immediate::signed(value, inst.size.bits()), 0];
    let chosen = single_move(*inst, shown)?;
    ((chosen.op, chosen.operands) == (inst.op, inst.operands)).then_some(shown)
}

/// The instruction that an assembler picks for `mov`.
fn single_move(inst: Inst, [value, _]: [i64; 2]) -> Option<Inst> {
    let (size, to, all) = (inst.size, inst.operands[0], mask(inst.size.bits()));
    let wide = |op, value: u64| {
        let at = if value == 0 { 0 } else { value.trailing_zeros() & !15 };
        (value >> at <= 0xffff).then(|| Inst::new(op, size, (to, value >> at, at)))
    };
    let pattern = || {
        Some(Inst::new(Op::OrrImm, size, (to, Reg::ZR, immediate::logical(value as u64, size)?)))
    };
    let fits = size == Size::X || (i32::MIN.into()..=u32::MAX.into()).contains(&value);
    wide(Op::Movz, value as u64 & all)
        .or_else(|| wide(Op::Movn, !value as u64 & all))
        .or_else(pattern)
        .filter(|_| fits)
}

macro_rules! aliases {
    ($($op:ident $text:literal $shown:expr, $meant:expr;)*) => {
        /// Printing takes the first that applies.
        pub(crate) static ALIASES: &[Alias] = &[$(Alias { op: Op::$op, text: $text, shown: $shown, meant: $meant },)*];
    };
}

aliases! {
    Orr "mov\t$0, $2" |i| when(i.reg(1) == Some(Reg::ZR) && i.number(3) == Some(0)), |i, _| with(i, 1, Reg::ZR);
    AddImm "mov\t$0, $1" |i| when(i.number(2) == Some(0) && has_sp(i)), |i, _| has_sp(&i).then_some(i);
    Movz "mov\t$0, #0" shown_move, single_move;
    Movn "mov\t$0, #0" shown_move, single_move;
    OrrImm "mov\t$0, #0" shown_move, single_move;
    Ret "ret" |i| when(i.reg(0) == Some(Reg::LR)), |i, _| with(i, 0, Reg::LR);
    Sbfm "sxtb\t$0, %1" |i| when(matches!(field(i)?, (0, 7, _))), |i, _| extraction(i, [0, 8]);
    Sbfm "sxth\t$0, %1" |i| when(matches!(field(i)?, (0, 15, _))), |i, _| extraction(i, [0, 16]);
    Sbfm "sxtw\t$0, %1" |i| when(field(i)? == (0, 31, 64)), |i, _| extraction(i, [0, 32]);
    Ubfm "uxtb\t$0, %1" |i| when(field(i)? == (0, 7, 32)), |i, _| extraction(i, [0, 8]);
    Ubfm "uxth\t$0, %1" |i| when(field(i)? == (0, 15, 32)), |i, _| extraction(i, [0, 16]);
    Sbfm "asr\t$0, $1, #0" shown_right_shift, |i, [by, _]| extraction(i, to_the_top(&i, by));
    Ubfm "lsr\t$0, $1, #0" shown_right_shift, |i, [by, _]| extraction(i, to_the_top(&i, by));
    Ubfm "lsl\t$0, $1, #0" |i| shown_insertion(i).filter(|&shown| shown == to_the_top(i, shown[0])),
        |i, [by, _]| insertion(i, to_the_top(&i, by));
    Sbfm "sbfx\t$0, $1, #0, #1" shown_extraction, extraction;
    Ubfm "ubfx\t$0, $1, #0, #1" shown_extraction, extraction;
    Bfm "bfxil\t$0, $1, #0, #1" shown_extraction, extraction;
    Sbfm "sbfiz\t$0, $1, #0, #1" shown_insertion, insertion;
    Ubfm "ubfiz\t$0, $1, #0, #1" shown_insertion, insertion;
    Bfm "bfi\t$0, $1, #0, #1" shown_insertion, insertion;
    Extr "ror\t$0, $1, $3" |i| when(i.operands[1] == i.operands[2]), |i, _| with(i, 2, i.operands[1]);
    Csinc "cset\t$0, @0" |i| shown_conditional(i, true), |i, [cond, _]| conditional(i, Reg::ZR.into(), cond);
    Csinv "csetm\t$0, @0" |i| shown_conditional(i, true), |i, [cond, _]| conditional(i, Reg::ZR.into(), cond);
    Csinc "cinc\t$0, $1, @0" |i| shown_conditional(i, false), |i, [cond, _]| conditional(i, i.operands[1], cond);
    Csinv "cinv\t$0, $1, @0" |i| shown_conditional(i, false), |i, [cond, _]| conditional(i, i.operands[1], cond);
    Csneg "cneg\t$0, $1, @0" |i| shown_conditional(i, false), |i, [cond, _]| conditional(i, i.operands[1], cond);
    VOrr "mov\t$0, $1" |i| when(i.operands[1] == i.operands[2]), |i, _| with(i, 2, i.operands[1]);
    Umov "mov\t$0, $1[$2]" |i| when(i.size.bits() >= 32), |i, _| Some(i);
    VMvn "not\t$0, $1" |_| None, |i, _| Some(i);
    Ins "ins\t$0[$2], $1" |_| None, |i, _| Some(i);
    InsLane "ins\t$0[$2], $1[$3]" |_| None, |i, _| Some(i);
}

/// The pieces of a row's or an alias's text.
pub(crate) enum Piece {
    Literal(u8),
    Operand(usize),
    /// `%n`: a register operand as `w`.
    Narrow(usize),
    Number(usize),
    Cond(usize),
}

/// In a row's text, `#` is itself.
pub(crate) fn pieces(text: &str, is_alias: bool) -> impl Iterator<Item = Piece> {
    let mut bytes = text.bytes();
    std::iter::from_fn(move || {
        let piece: fn(usize) -> Piece = match bytes.next()? {
            b'$' => Piece::Operand,
            b'%' => Piece::Narrow,
            b'#' if is_alias => Piece::Number,
            b'@' => Piece::Cond,
            byte => return Some(Piece::Literal(byte)),
        };
        bytes.next().map(|digit| piece((digit - b'0').into()))
    })
}

/// What a placeholder in a mnemonic stands for.
pub(crate) fn size_suffix(placeholder: u8, size: Size) -> Option<&'static str> {
    Some(match (placeholder, size) {
        (b'?' | b'!', Size::B) => "b",
        (b'?' | b'!', Size::H) => "h",
        (b'!', _) => "w",
        (b'^', _) if size.is_full() => "2",
        (b'?' | b'^', _) => "",
        _ => return None,
    })
}
