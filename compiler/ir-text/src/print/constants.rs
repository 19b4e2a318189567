//! Constants.

use super::numbering::LocalNumbers;
use super::{Printer, words_of};
use litkit_ir::{
    AsmFlags, Block, Constant, ConstantExpr, ConstantKind, EntityRef, Global, Type, TypeKind, float,
};
use num_bigint::BigUint;

/// From here on every splat has the short form, lest a line of input fill a disk.
const SHORT_FORM_LANES: u64 = 1 << 20;

impl Printer<'_> {
    pub(crate) fn typed_constant(&mut self, constant: Constant) -> &mut Self {
        self.ty(self.cx.constant_type(constant)).put(" ").constant(constant)
    }

    fn typed_constants(&mut self, constants: &[Constant]) -> &mut Self {
        self.joined(", ", constants.iter().copied(), Self::typed_constant)
    }

    /// An integer constant as a signed number, even if it is an `i1`.
    #[inline]
    pub(super) fn signed(&mut self, constant: Constant) -> &mut Self {
        match self.cx.as_i64(constant) {
            Some(value) => self.number(value),
            None => self.joined("", self.cx.as_int(constant), |p, wide| {
                p.put(&wide.to_signed().to_string())
            }),
        }
    }

    pub fn constant(&mut self, constant: Constant) -> &mut Self {
        let cx = self.cx;
        let ty = cx.constant_type(constant);
        match cx.constant(constant) {
            ConstantKind::Global(global) => self.global_name(global),
            ConstantKind::Int(value) if ty == Type::I1 => {
                self.put(if value == 0 { "false" } else { "true" })
            }
            ConstantKind::Int(_) | ConstantKind::WideInt(_) => self.signed(constant),
            ConstantKind::Float(bits) => self.put(&float_text(ty, bits)),
            ConstantKind::Zero if ty.is_ptr() => self.put("null"),
            ConstantKind::Zero if ty == Type::TOKEN => self.put("none"),
            ConstantKind::Zero => self.put("zeroinitializer"),
            ConstantKind::Undef => self.put("undef"),
            ConstantKind::Poison => self.put("poison"),
            ConstantKind::Bytes(bytes) => self.put("c").quoted(bytes),
            ConstantKind::Aggregate(elements) => match cx.type_kind(ty) {
                TypeKind::Struct { packed, .. } => {
                    self.braced(packed, elements, Self::typed_constant)
                }
                TypeKind::Array { .. } => self.put("[").typed_constants(elements).put("]"),
                _ => self.put("<").typed_constants(elements).put(">"),
            },
            ConstantKind::Splat(lane) => self.splat(ty, lane),
            ConstantKind::Expr(expr) => self.constant_expr(ty, expr),
            ConstantKind::BlockAddress(function, block) => self.block_address(function, block),
            ConstantKind::DsoLocalEquivalent(global) => {
                self.put("dso_local_equivalent ").global_name(global)
            }
            ConstantKind::NoCfi(global) => self.put("no_cfi ").global_name(global),
            ConstantKind::PtrAuth(parts) => {
                let written = parts
                    .iter()
                    .rposition(|&part| !cx.is_zero(part))
                    .map_or(2, |last| last.max(1) + 1);
                self.put("ptrauth (").typed_constants(&parts[..written]).put(")")
            }
            ConstantKind::InlineAsm(asm) => {
                self.put("asm ").joined("", words_of(AsmFlags::WORDS, asm.flags), |p, word| {
                    p.put(word).put(" ")
                });
                self.quoted(cx.text(asm.text)).put(", ").quoted(cx.text(asm.constraints))
            }
        }
    }

    /// A shuffle's mask, which has no short form.
    pub(super) fn mask(&mut self, mask: Constant) -> &mut Self {
        let ty = self.cx.constant_type(mask);
        match (self.cx.constant(mask), self.cx.element_count(ty)) {
            (ConstantKind::Splat(lane), Some(len @ ..SHORT_FORM_LANES)) => {
                self.ty(ty).put(" ").lanes(lane, len)
            }
            _ => self.typed_constant(mask),
        }
    }

    fn lanes(&mut self, lane: Constant, len: u64) -> &mut Self {
        self.put("<").joined(", ", (0..len).map(|_| lane), Self::typed_constant).put(">")
    }

    /// Only numbers have the short form.
    fn splat(&mut self, ty: Type, lane: Constant) -> &mut Self {
        use ConstantKind::{Float, Int, WideInt};
        let cx = self.cx;
        match (cx.constant(lane), cx.element_count(ty)) {
            (Int(_) | WideInt(_) | Float(_), _) | (_, Some(SHORT_FORM_LANES..)) => {
                self.put("splat (").typed_constant(lane).put(")")
            }
            (_, Some(len)) => self.lanes(lane, len),
            (_, None) => {
                let (empty, mask) = (cx.poison(ty), cx.zero(cx.with_scalar(ty, Type::I32)));
                self.put("shufflevector (").ty(ty).put(" insertelement (");
                self.typed_constants(&[empty, lane, cx.zero(Type::I64)]).put("), ");
                self.typed_constants(&[empty, mask]).put(")")
            }
        }
    }

    fn constant_expr(&mut self, ty: Type, expr: ConstantExpr) -> &mut Self {
        self.put(expr.opcode.name()).flags(expr.flags);
        if let Some(bounds) = expr.in_range {
            self.put(" inrange(").joined(", ", bounds, Self::signed).put(")");
        }
        self.put(" (").joined("", expr.source_type, |p, source| p.ty(source).put(", "));
        self.typed_constants(expr.operands);
        if expr.opcode.is_cast() {
            self.put(" to ").ty(ty);
        }
        self.put(")")
    }

    fn block_address(&mut self, function: Global, block: Block) -> &mut Self {
        self.put("blockaddress(").global_name(function).put(", ");
        if self.function.is_some_and(|entered| entered.global() == function) {
            return self.operand(block.into()).put(")");
        }
        let Some(body) = self.module.body(function) else { return self.put("<badref>)") };
        let (name, mut number) = (body.name(block), None);
        if name.is_empty() {
            let numbers = self.other_locals.entry(function).or_insert_with(|| {
                let mut numbers = LocalNumbers::default();
                numbers.assign(body);
                numbers
            });
            number = numbers.blocks[block.index()];
        }
        self.reference("%", name, number).put(")")
    }
}

fn float_text(ty: Type, bits: u128) -> String {
    let (high, low) = ((bits >> 64) as u64, bits as u64);
    match ty {
        Type::HALF => format!("0xH{low:04X}"),
        Type::BFLOAT => format!("0xR{low:04X}"),
        Type::X86_FP80 => format!("0xK{high:04X}{low:016X}"),
        Type::FP128 => format!("0xL{low:016X}{high:016X}"),
        Type::PPC_FP128 => format!("0xM{low:016X}{high:016X}"),
        _ => {
            let double = float::widen(ty, low);
            short_decimal(f64::from_bits(double)).unwrap_or_else(|| format!("0x{double:X}"))
        }
    }
}

/// Six significant digits, if they give the value back.
fn short_decimal(value: f64) -> Option<String> {
    // The nearest six digits are the best chance, and are quick to try.
    if !value.is_finite() || format!("{value:.5e}").parse() != Ok(value) {
        return None;
    }
    let (digits, exponent) = if value == 0.0 { (0, 0) } else { six_digits(value.abs()) };
    let sign = if value.is_sign_negative() { "-" } else { "" };
    let text = format!("{sign}{}.{:05}0e{exponent:+03}", digits / 100_000, digits % 100_000);
    (text.parse() == Ok(value)).then_some(text)
}

/// The digits that LLVM writes, and the power of ten of the first. It cuts the exact expansion to
/// about twenty bits before it rounds. That may leave no digit to round by: 0.7, which is
/// 0.69999…, becomes 0.699999, and so is written in hexadecimal.
fn six_digits(value: f64) -> (u64, i64) {
    let (biased, fraction) = (value.to_bits() >> 52, value.to_bits() & ((1 << 52) - 1));
    let significand = fraction | u64::from(biased != 0) << 52;
    let twos = biased.max(1) as i32 - 1075 + significand.trailing_zeros() as i32;
    let factor = BigUint::from(if twos < 0 { 5u8 } else { 2 }).pow(twos.unsigned_abs());
    let exact = factor * (significand >> significand.trailing_zeros());
    let dropped = exact.bits().saturating_sub(20) * 59 / 196;
    let kept = u64::try_from(exact / BigUint::from(10u8).pow(dropped as u32)).unwrap_or(1);
    let exponent = i64::from(twos.min(0)) + dropped as i64 + i64::from(kept.ilog10());
    match (kept * 1_000_000 / 10u64.pow(kept.ilog10()) + 5) / 10 {
        1_000_000 => (100_000, exponent + 1),
        digits => (digits, exponent),
    }
}
